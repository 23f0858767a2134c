"""Reads relations by name through the user's connection, for the functions called from Python."""

import sys
from collections.abc import Callable, Collection
from functools import cache, lru_cache
from typing import Any

import duckdb
import pyarrow as pa

from duckgower.database import evaluate, fixed_sql
from duckgower.errors import GowerError
from duckgower.reading.columns import Column
from duckgower.reading.tables import Table, from_structs
from duckgower.reading.text import text_array

_BATCH_ROWS = 2048  # Arrow allows 2 GB of text in each column of a batch.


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


def fetch(con: duckdb.DuckDBPyConnection, select: str, name: str) -> pa.Table:
    """The result of a query in which `{}` stands for the named table."""
    if not isinstance(name, str):
        raise GowerError(f"a table is passed by its name, as text; got a {type(name).__name__}")
    query = select.format(f"({_table_query(name)})")
    # DuckDB looks for data frames among the variables of whoever calls it. Lend it our caller's.
    variables = _callers_variables() | {"_gower_con": con, "_gower_query": query}
    return eval(f"_gower_con.sql(_gower_query).to_arrow_table({_BATCH_ROWS})", variables)


def _structs(
    con: duckdb.DuckDBPyConnection, name: str, columns: str = "*", limit: int | None = None
) -> pa.ChunkedArray:
    """A table's rows. Numbering them keeps their order, whatever preserve_insertion_order says."""
    rows = (
        f"SELECT {fixed_sql('plain_row')}, row_number() OVER () FROM (SELECT {columns} FROM {{}})"
    )
    return fetch(con, f"{rows} _gower_row LIMIT {'ALL' if limit is None else limit}", name).column(
        0
    )


def read_rows(con: duckdb.DuckDBPyConnection, name: str) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = _structs(con, name).to_pylist()
    return rows


def count_rows(con: duckdb.DuckDBPyConnection, name: str) -> int:
    return int(fetch(con, "SELECT count(*) FROM {}", name).column(0)[0].as_py())


def read_table(
    con: duckdb.DuckDBPyConnection,
    name: str,
    needed: Callable[[Table], Collection[str]] = lambda outline: outline.columns,
    limit: int | None = None,
) -> Table:
    """A table, in one pass. `needed` sees its names and types, and says which columns to fill."""
    types = fetch(con, "SELECT column_type FROM (DESCRIBE FROM {})", name).column(0).to_pylist()
    outline = from_structs("the table", pa.nulls(0, _structs(con, name, limit=0).type), types)
    wanted = needed(outline)
    places = {column: at for at, column in enumerate(outline.columns, 1) if column in wanted}
    rows = _structs(con, name, ", ".join(f"#{at}" for at in places.values()) or "#1", limit)
    columns = dict(outline.columns)
    for field, column in enumerate(places if len(rows) else ()):
        chunks = [chunk.field(field) for chunk in rows.chunks]
        columns[column] = Column(column, chunks, columns[column].sql_type)
    return Table(outline.title, len(rows), columns, setting(con, "TimeZone"))


@cache
def usable_memory() -> int:
    """The bytes that DuckDB would allow itself: 80% of the machine's or the container's memory."""
    with duckdb.connect() as fresh:
        query = "SELECT parse_formatted_bytes(current_setting('memory_limit'))"
        return int(fresh.execute(query).fetchall()[0][0])
