"""Similar rows in mixed tables, from inside DuckDB SQL, with honest bounds for the gaps."""

from duckgower.errors import GowerError, GowerWarning

__all__ = ["GowerError", "GowerWarning"]
