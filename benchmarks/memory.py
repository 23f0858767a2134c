"""The peak memory of joins that exceed memory_limit, or whose result would."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Connection, Figure, join_query
from benchmarks.scaling import in_new_process
from benchmarks.tables import LEVELS


def _tables(left_rows: int, right_rows: int) -> str:
    """SQL for the tables l and r, with the usual columns. Python could not hold them."""
    columns = ", ".join(
        [f"1 + hash(id, {at}) % 1000003 / 1000003 AS x{at}" for at in range(6)]
        + [f"'label ' || hash(id, 1{at}) % {size} AS c{at}" for at, size in enumerate(LEVELS)]
        + [f"hash(id, 2{at}) % 10 < 3 AS f{at}" for at in range(2)]
    )
    return f"""
        CREATE TABLE l AS SELECT id, {columns} FROM range({-left_rows}, 0) t(id);
        CREATE TABLE r AS SELECT id, {columns} FROM range({right_rows}) t(id)"""


def _figure(what: str, setup: str, query: str) -> Figure:
    _, peak = in_new_process(setup, query)
    return Figure(f"peak memory, {what}", f"{peak:.2f} GB")


def memory_limit(_: Connection, __: Path) -> Iterator[Figure]:
    for rows in (10_000_000, 40_000_000):
        with tempfile.TemporaryDirectory() as folder:
            setup = f"SET memory_limit = '2GB'; SET temp_directory = '{folder}';"
            yield _figure(
                f"100,000 × {rows:,} under `memory_limit = '2GB'`",
                setup + _tables(100_000, rows),
                join_query("gower.knn('l', 'r')"),
            )


def first_pairs(_: Connection, __: Path) -> Iterator[Figure]:
    call = "gower.pairs('l', 'r', threshold := 0.1)"
    for stored, query in (("ids", join_query(call)), ("whole rows", f"FROM {call}")):
        what = f"`pairs` of 500 × 2,000,000 at 0.1 with `LIMIT 10`, {stored}"
        yield _figure(what, _tables(500, 2_000_000), f"{query} LIMIT 10")
