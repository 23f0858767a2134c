"""Similar rows in mixed tables, from inside DuckDB SQL, with honest bounds for the gaps."""

from duckgower import spark
from duckgower.errors import GowerError, GowerWarning
from duckgower.host.api import compile_expression, compile_schema, distance_matrix, neighbor_graph
from duckgower.host.register import connect, register

__all__ = [
    "GowerError",
    "GowerWarning",
    "compile_expression",
    "compile_schema",
    "connect",
    "distance_matrix",
    "neighbor_graph",
    "register",
    "spark",
]
