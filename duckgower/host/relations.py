"""Reads relations by name through the user's connection, for the functions called from Python."""

import sys
from functools import cache, lru_cache
from typing import Any

import duckdb
import pyarrow as pa

from duckgower.database import evaluate, fixed_sql
from duckgower.errors import GowerError
from duckgower.reading.tables import Table, from_structs
from duckgower.reading.text import text_array


def setting(con: duckdb.DuckDBPyConnection, name: str) -> Any:
    return con.execute(f"SELECT current_setting('{name}')").fetchall()[0][0]


def _callers_variables() -> dict[str, Any]:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return {**frame.f_globals, **frame.f_locals}


@lru_cache
def _table_query(name: str) -> str:
    return str(evaluate(fixed_sql("table_query"), text_array([name]), "_gower_name")[0].as_py())


def _fetch(con: duckdb.DuckDBPyConnection, select: str, name: str) -> pa.Table:
    if not isinstance(name, str):
        raise GowerError(f"a table is passed by its name, as text; got a {type(name).__name__}")
    query = select.format(f"({_table_query(name)})")
    # DuckDB looks for data frames among the variables of whoever calls it. Lend it our caller's.
    variables = _callers_variables() | {"_gower_con": con, "_gower_query": query}
    return eval("_gower_con.sql(_gower_query).to_arrow_table()", variables)


def read_rows(con: duckdb.DuckDBPyConnection, name: str) -> list[dict[str, Any]]:
    select = f"SELECT {fixed_sql('plain_row')} FROM {{}} _gower_row"
    rows: list[dict[str, Any]] = _fetch(con, select, name).column(0).to_pylist()
    return rows


def count_rows(con: duckdb.DuckDBPyConnection, name: str) -> int:
    return int(_fetch(con, "SELECT count(*) FROM {}", name).column(0)[0].as_py())


def read_table(con: duckdb.DuckDBPyConnection, name: str) -> Table:
    types = _fetch(con, "SELECT column_type FROM (DESCRIBE FROM {})", name)
    rows = _fetch(con, f"SELECT {fixed_sql('plain_row')} FROM {{}} _gower_row", name).column(0)
    return from_structs("the table", rows.combine_chunks(), types.column(0).to_pylist())


@cache
def usable_memory() -> int:
    """The bytes that DuckDB would allow itself: 80% of the machine's or the container's memory."""
    with duckdb.connect() as fresh:
        query = "SELECT parse_formatted_bytes(current_setting('memory_limit'))"
        return int(fresh.execute(query).fetchall()[0][0])
