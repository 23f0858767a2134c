"""Timing, and the line that each case reports."""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import duckdb

Connection = duckdb.DuckDBPyConnection


class Ratio(NamedTuple):
    work: str
    against: str
    ours: float
    theirs: float

    @property
    def value(self) -> float:
        return self.theirs / self.ours

    def __str__(self) -> str:
        ratio = f"{self.value:,.0f}" if self.value >= 10 else f"{self.value:.2f}"
        times = f"{self.ours:.3g} s | {self.theirs:,.{0 if self.theirs >= 100 else 3}f} s"
        return f"| {self.work} | {self.against} | {times} | {ratio}× |"


class Figure(NamedTuple):
    """A measurement that has no peer."""

    what: str
    value: str

    def __str__(self) -> str:
        return f"| {self.what} | {self.value} |"


Case = Callable[[Connection, Path], Iterator[Ratio | Figure]]


def best_time(work: Callable[[], object], fewest_runs: int = 1) -> float:
    """The least of three runs, or of fewer if they take over ten seconds each."""
    times: list[float] = []
    while len(times) < fewest_runs or (len(times) < 3 and min(times) < 10):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def weakest(ratios: Iterable[Ratio]) -> Ratio:
    return min(ratios, key=lambda ratio: ratio.value)


def time_query(con: Connection, query: str) -> float:
    """The time to store a query's rows in the table `result`. The first run may compile."""
    statement = f"CREATE OR REPLACE TABLE result AS {query}"
    return best_time(lambda: con.execute(statement), fewest_runs=2)


def join_query(call: str) -> str:
    return f"SELECT left_row.id AS a, right_row.id AS b, similarity FROM {call}"


def time_join(con: Connection, call: str) -> float:
    return time_query(con, join_query(call))
