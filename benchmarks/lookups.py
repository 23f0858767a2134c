"""One look-up in a kept index, against the scan that a user would write instead."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import duckgower
from benchmarks.harness import Connection, Figure, Ratio, best_time
from benchmarks.tables import is_number, synthetic

_LOOKUPS, _SCANS = 500, 5


def _scan(con: Connection) -> str:
    """The five most similar rows of `r`, with a parameter for each column. Every range is 1."""
    terms = [
        f"1 - abs({name} - ${name})" if quantitative else f"({name} = ${name})::DOUBLE"
        for name, quantitative in is_number(con, "r").items()
    ]
    return f"SELECT *, ({' + '.join(terms)}) / {len(terms)} AS g FROM r ORDER BY g DESC LIMIT 5"


def _scanned(con: Connection, query: str, row: dict[str, Any]) -> list[float]:
    return [found[-1] for found in con.execute(query, row).fetchall()]


def lookups(con: Connection, _: Path, rows: int = 1_000_000) -> Iterator[Ratio | Figure]:
    synthetic(con, "r", rows)
    synthetic(con, "l", _LOOKUPS)
    wanted = con.sql("SELECT * EXCLUDE (id) FROM l").to_arrow_table().to_pylist()
    index, query = duckgower.Index(con, "r"), _scan(con)
    for row in wanted[:_SCANS]:
        found = index.knn(row)["similarity"].to_pylist()
        np.testing.assert_allclose(found, _scanned(con, query, row), rtol=0, atol=1e-9)

    ours = best_time(lambda: [index.knn(row) for row in wanted]) / _LOOKUPS
    theirs = best_time(lambda: [_scanned(con, query, row) for row in wanted[:_SCANS]]) / _SCANS
    yield Ratio(f"`Index.knn`, one dict in {rows:,} rows", "`ORDER BY ... LIMIT`", ours, theirs)
    building = best_time(lambda: duckgower.Index(con, "r"))
    yield Figure(f"building an `Index` of {rows:,} rows", f"{building:.2f} s")
