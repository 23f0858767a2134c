"""Similar rows in mixed tables, from inside DuckDB SQL, with honest bounds for the gaps."""

from typing import TYPE_CHECKING

from duckgower import spark
from duckgower.errors import GowerError, GowerWarning
from duckgower.host.api import compile_expression, compile_schema, distance_matrix, neighbor_graph
from duckgower.host.register import connect, register

if TYPE_CHECKING:
    from duckgower.host.index import Index

__all__ = [
    "GowerError",
    "GowerWarning",
    "Index",
    "compile_expression",
    "compile_schema",
    "connect",
    "distance_matrix",
    "neighbor_graph",
    "register",
    "spark",
]


def __getattr__(name: str) -> "type[Index]":
    """Index is imported on first use, because it loads Numba."""
    if name != "Index":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from duckgower.host.index import Index

    return Index
