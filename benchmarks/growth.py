"""How each function's time grows when one thing about its input is ten times as large."""

from collections.abc import Callable, Iterator
from pathlib import Path

import duckgower
from benchmarks.harness import Connection, Figure, best_time, time_query
from benchmarks.tables import synthetic

_ROWS = 5_000
_SCALAR = "SELECT count({}(a, b{})) FROM (FROM r LIMIT 40) a, r b"
_QUERIES = {
    "fit": "FROM gower.fit('r')",
    "knn": "SELECT left_row.id, similarity FROM gower.knn('r', k := {k})",
    "pairs": "SELECT left_row.id, similarity FROM gower.pairs('r', threshold := 0.99)",
    "match": "SELECT left_row.id, similarity FROM gower.match('l', 'r', k := {k})",
    "dedupe": "SELECT entity FROM gower.dedupe('r')",
    "link": "SELECT left_row.id FROM gower.link('l', 'r')",
    "cluster": "SELECT cluster FROM gower.cluster('r', {k})",
    "impute": "FROM gower.impute('r', k := {k})",
    "predict": "SELECT vote FROM gower.predict('l', 'r', 'f0', k := {k})",
    "deodata": "SELECT vote FROM gower.predict('l', 'r', 'f0', method := 'deodata')",
    "similarity": _SCALAR.format("gower.similarity", ", 'fitted'"),
    "explain": _SCALAR.format("gower.explain", ", 'fitted'"),
    "compiled knn": "WITH t AS (FROM l LIMIT 40) SELECT rank FROM grown_knn('t', 'r', k := {k})",
}
_FUNCTIONS: dict[str, Callable[[Connection, int], object]] = {
    "neighbor_graph": lambda con, k: duckgower.neighbor_graph(con, "r", k),
    "distance_matrix": lambda con, _: duckgower.distance_matrix(con, "l"),
    "Index": lambda con, k: duckgower.Index(con, "r").knn({"x0": 1.5}, k),
}


def _times(
    con: Connection, rows: int = 1, columns: int = 1, k: int = 1, values: int = 1
) -> list[float]:
    shape = {"numbers": 4 * columns, "labels": (5 * values, 30 * values) * columns, "flags": 1}
    synthetic(con, "l", _ROWS * rows // 50, 0.1, **shape)
    synthetic(con, "r", _ROWS * rows, 0.1, **shape)
    con.execute("CREATE OR REPLACE TABLE fitted AS FROM gower.fit('r')")
    con.execute(duckgower.compile_schema(con, "fitted", name="grown"))
    return [
        *(time_query(con, query.format(k=3 * k)) for query in _QUERIES.values()),
        *(best_time(lambda call=call: call(con, 3 * k)) for call in _FUNCTIONS.values()),
    ]


def growth(con: Connection, _: Path) -> Iterator[Figure]:
    base = _times(con)
    grown = [_times(con, **{what: 10}) for what in ("rows", "columns", "k", "values")]
    for name, seconds, *others in zip([*_QUERIES, *_FUNCTIONS], base, *grown, strict=True):
        factors = " / ".join(f"{other / seconds:.1f}×" for other in others)
        yield Figure(f"{name}: 10× rows / columns / k / values", f"{seconds:.2f} s; {factors}")
