"""The functions that take a connection and return SQL text or NumPy arrays.

Each imports its machinery when called, so that importing duckgower loads neither Numba nor sqlglot.
"""

import math
from collections.abc import Sequence
from typing import Any

import duckdb

from duckgower.arrays import Floats, Integers
from duckgower.errors import GowerError
from duckgower.host.relations import count_rows, read_rows, read_table, setting, usable_memory
from duckgower.jobs.request import Request, parse_request, schema_subject
from duckgower.measures import BOUNDLESS
from duckgower.reading.tables import Table
from duckgower.schema.attributes import read_attributes

Connection = duckdb.DuckDBPyConnection

_GRAPH_CELL_BYTES = 16  # an index and a distance


def compile_schema(con: Connection, schema: str, name: str = "gower") -> str:
    """CREATE MACRO statements in pure SQL: NAME_similarity, NAME_knn and the rest."""
    from duckgower.compiler.macros import compile_macros

    return compile_macros(read_attributes(read_rows(con, schema), schema_subject(schema)), name)


def compile_expression(
    con: Connection,
    schema: str,
    measure: str = "similarity",
    dialect: str = "duckdb",
    left: str = "a",
    right: str = "b",
) -> str:
    """One SQL expression for a measure, over two table aliases."""
    from duckgower.compiler.expression import compile_measure

    rows, bounds = read_rows(con, schema), measure not in BOUNDLESS
    attributes = read_attributes(rows, schema_subject(schema), bounds)
    return compile_measure(attributes, measure, dialect, left, right)


def _self_join(
    con: Connection, source: str, schema: str | None, limit: int | None = None, **arguments: Any
) -> tuple[Request, Table]:
    from duckgower.jobs.columns import check_names, needed_columns

    rows = None if schema is None else read_rows(con, schema)
    request = parse_request(arguments, schema, rows, setting(con, "threads"))

    def needed(outline: Table) -> set[str]:
        check_names(request, outline, outline)
        return needed_columns(request, outline, outline)

    return request, read_table(con, source, needed, limit)


def _too_large(rows: int) -> GowerError:
    return GowerError(
        f"the distance matrix of {rows:,} rows takes {rows * (rows - 1) * 4 / 1e9:,.1f} GB, which "
        "does not fit in memory; use duckgower.neighbor_graph, or gower.cluster in SQL"
    )


def distance_matrix(
    con: Connection,
    source: str,
    schema: str | None = None,
    measure: str = "similarity",
    exclude: Sequence[str] = (),
) -> Floats:
    """1 - measure for all pairs of rows, condensed in SciPy's order; 1 where it is undefined."""
    from duckgower.host.runner import run_beside
    from duckgower.jobs.matrix import distances
    from duckgower.jobs.prepare import prepare

    most_rows = math.isqrt(usable_memory() // 4)
    request, table = _self_join(
        con, source, schema, most_rows + 1, measure=measure, exclude=exclude
    )
    if table.rows > most_rows:
        raise _too_large(max(table.rows, count_rows(con, source)))  # A stream is partly used up.
    try:
        return run_beside(
            con,
            "distance_matrix",
            lambda report: distances(prepare(request, table, table)[1], report=report),
        )
    except MemoryError:
        raise _too_large(table.rows) from None


def neighbor_graph(
    con: Connection,
    source: str,
    k: int = 15,
    schema: str | None = None,
    measure: str = "similarity",
    min_overlap: float = 0.5,
    exclude: Sequence[str] = (),
) -> tuple[Integers, Floats]:
    """(indices, distances), each n x k, as UMAP takes them.

    Each row is its own first neighbour. Where neighbours run out there are -1 and infinity.
    """
    from duckgower.host.runner import run_beside
    from duckgower.jobs.matrix import graph
    from duckgower.jobs.prepare import prepare

    request, table = _self_join(
        con, source, schema, k=k, measure=measure, min_overlap=min_overlap, exclude=exclude
    )
    size = max(1, table.rows) * request.k * _GRAPH_CELL_BYTES
    too_large = GowerError(
        f"k is {request.k:,}; so many neighbours for each of {table.rows:,} rows do not fit in "
        "memory, so use a smaller k"
    )
    if size > usable_memory():
        raise too_large
    try:
        return run_beside(
            con,
            "neighbor_graph",
            lambda report: graph(prepare(request, table, table)[1], request.k, report),
        )
    except MemoryError:
        raise too_large from None
