"""Reads relations by name through the user's connection, for the functions called from Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

import duckdb
import pyarrow as pa

from duckgower.errors import GowerError
from duckgower.reading.tables import Table, from_structs
from duckgower.reading.text import evaluate, fixed_sql, text_array


def setting(con: duckdb.DuckDBPyConnection, name: str) -> Any:
    return con.execute(f"SELECT current_setting('{name}')").fetchall()[0][0]


@contextmanager
def _seeing_callers_frames(con: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Let a name stand for a data frame of our caller, as it would in the caller's own query."""
    if setting(con, "python_scan_all_frames") or setting(con, "lock_configuration"):
        yield
        return
    con.execute("SET python_scan_all_frames = true")
    try:
        yield
    finally:
        con.execute("SET python_scan_all_frames = false")


@lru_cache
def _table_literal(name: str) -> str:
    quoted = evaluate(fixed_sql("table_name"), text_array([name]), "_gower_name")[0].as_py()
    return "'{}'".format(quoted.replace("'", "''"))


def _fetch(_con: duckdb.DuckDBPyConnection, _select: str, _name: str) -> pa.Table:
    # The underscores keep these names from hiding a data frame of the caller's.
    if not isinstance(_name, str):
        raise GowerError(f"a table is passed by its name, as text; got a {type(_name).__name__}")
    _source = f"query_table({_table_literal(_name)})"
    with _seeing_callers_frames(_con):
        return _con.sql(_select.format(_source)).to_arrow_table()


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
