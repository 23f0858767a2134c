"""Stage 6: what each table macro does, from a request and its tables to batches of results."""
