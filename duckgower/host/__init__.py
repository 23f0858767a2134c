"""The edge: the only code that knows a DuckDB connection or is called by one."""
