"""The matrix, the compiled macros and the scalar UDFs, against what a user would write instead."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.spatial.distance import pdist

import duckgower
from benchmarks.harness import Connection, Ratio, best_time, time_join, time_query
from benchmarks.peers import check_distances
from benchmarks.tables import is_number, one_hot, synthetic


def _hand_written(con: Connection) -> str:
    """G over the aliases a and b. Every range is 1."""
    terms = [
        f"1 - abs(a.{name} - b.{name}) / 1e0" if quantitative else f"(a.{name} = b.{name})::DOUBLE"
        for name, quantitative in is_number(con, "r").items()
    ]
    total = " + ".join(f"coalesce({term}, 0)" for term in terms)
    known = " + ".join(f"(({term}) IS NOT NULL)::INTEGER" for term in terms)
    return f"({total}) / nullif({known}, 0)"


def _nothing(a: pa.ChunkedArray, b: pa.ChunkedArray) -> pa.Array:
    return pa.array(np.zeros(len(a)))


def _mean(con: Connection, expression: str) -> tuple[float, float]:
    seconds = time_query(con, f"SELECT avg({expression}) FROM l a, r b")
    return seconds, con.execute("FROM result").fetchall()[0][0]


def matrix(con: Connection, _: Path) -> Iterator[Ratio]:
    synthetic(con, "r", 6_000)
    (vectors,), attributes = one_hot(con, "r")
    ours = best_time(lambda: duckgower.distance_matrix(con, "r"))
    theirs = best_time(lambda: pdist(vectors, "cityblock"))
    expected = pdist(vectors, "cityblock") / attributes
    np.testing.assert_allclose(duckgower.distance_matrix(con, "r"), expected, rtol=0, atol=1e-9)
    yield Ratio("`distance_matrix`, 6,000 rows", "SciPy `pdist`", ours, theirs)


def expressions(con: Connection, _: Path) -> Iterator[Ratio]:
    synthetic(con, "l", 500, 0.1)
    synthetic(con, "r", 20_000, 0.1)
    con.execute("CREATE OR REPLACE TABLE fitted AS FROM gower.fit('r')")
    con.execute(duckgower.compile_schema(con, "fitted", name="folded"))
    con.execute("UPDATE fitted SET scale = 'exact' WHERE kind = 'qualitative'")
    con.execute(duckgower.compile_schema(con, "fitted", name="compiled"))
    con.create_function("nothing", _nothing, None, "DOUBLE", type="arrow", null_handling="special")
    formula = _hand_written(con)

    by_hand, expected = _mean(con, formula)
    compiled, mean = _mean(con, "compiled_similarity(a, b)")
    np.testing.assert_allclose(mean, expected, rtol=1e-9)
    yield Ratio("compiled scalar with exact labels", "hand-written formula", compiled, by_hand)

    folded, _ = _mean(con, "folded_similarity(a, b)")
    yield Ratio(
        "compiled scalar with folded labels", "hand-written formula, exact", folded, by_hand
    )

    udf, mean = _mean(con, "gower.similarity(a, b, 'fitted')")
    np.testing.assert_allclose(mean, expected, rtol=1e-9)
    idle, _ = _mean(con, '"nothing"(a, b)')
    yield Ratio("scalar UDF, cross join", "a UDF that does nothing", udf, idle)

    nearest = time_query(
        con,
        f"SELECT a.id AS a, 1 - {formula} AS d FROM l a JOIN r b NEAREST 5 BY SIMILARITY {formula}",
    )
    distances = con.sql("SELECT d FROM result ORDER BY a, d").fetchnumpy()["d"].reshape(-1, 5)
    ours = time_join(con, "compiled_knn('l', 'r', min_overlap := 0)")
    check_distances(con, distances, 1e-9)
    yield Ratio("compiled `_knn`, 500 × 20,000", "`JOIN ... NEAREST`", ours, nearest)
