"""Searches a batch of left rows, each distinct one once, and writes out their matches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from duckgower.arrays import Floats, Integers, Singles
from duckgower.kernels.indexes.axes import project
from duckgower.kernels.indexes.index import Index
from duckgower.kernels.indexes.splits import split, splitter
from duckgower.kernels.indexes.twins import distinct
from duckgower.kernels.jit import kernel
from duckgower.kernels.references import by_reference
from duckgower.kernels.search.collector import RIGHT, UNRANKED, Wanted, grouped, new_collector
from duckgower.kernels.search.descend import search_index
from duckgower.kernels.search.exhaustive import search_all
from duckgower.kernels.search.labels import search_lists
from duckgower.kernels.search.workspace import Search
from duckgower.kernels.simd.lanes import LANES
from duckgower.measures import COMPARED
from duckgower.rows import Model, Rows

MOST_MATCHES = 1 << 16
"""About how many matches are held or handed on at once."""


class Matches(NamedTuple):
    """The matches of some left rows, in the order in which these were searched. `start` and `stop`
    count the rows in that order, which is the table's unless the join allows another."""

    start: int
    stop: int
    left: Integers
    right: Integers
    rank: Integers
    measure: Floats
    scores: Floats
    """[COMPARED + 1, matches]"""


class Lefts(NamedTuple):
    """Left rows that are searched together."""

    rows: Rows
    positions: Integers
    """In their table."""
    first: int
    """How many rows are searched before them."""


class Stretch(NamedTuple):
    """Right rows that are scored without an index."""

    table: Rows
    rows: range


@by_reference
class Found(NamedTuple):
    """What the search found for a batch. Twins share their records."""

    positions: Integers
    first: int
    records: Floats
    starts: Integers
    """[left rows]"""
    sizes: Integers


def _projected(model: Model, index: Index, left: Rows) -> Singles:
    projected = np.empty((len(index.axes), left.size), np.float32)
    project(model, index.axes, left, range(left.size), projected)
    return projected


def _sorted(index: Index, projected: Singles, rows: Integers, run: int) -> Integers:
    order = rows.astype(np.int32)
    split(splitter(index.axes, projected), order, run)
    return order.astype(np.int64)


def alike_together(model: Model, index: Index, left: Rows, run: int) -> Integers:
    """An order of the rows in which each run of about so many are alike."""
    return _sorted(index, _projected(model, index, left), np.arange(left.size), max(run, LANES))


def search_batch(
    model: Model,
    batch: Lefts,
    thresholds: Floats,
    among: Index | Stretch,
    wanted: Wanted,
) -> Found | None:
    """Search the right rows through their index, or score a stretch of them. Unranked, the result
    is None if there are over MOST_MATCHES."""
    left = batch.rows
    is_even = (thresholds == thresholds[0]).all()
    twins = distinct(left.values) if is_even else distinct(left.values, thresholds)
    order = twins.first
    if isinstance(among, Index):
        projected = _projected(model, among, left)
        if len(order) > LANES:  # Alike queries read the same leaves, which then stay in the cache.
            order = _sorted(among, projected, order, LANES)
    queries, collector = left.take(order), new_collector(wanted, thresholds[order], MOST_MATCHES)
    if isinstance(among, Index):
        is_settled = np.zeros(len(order), np.bool_)
        search = Search(model, among, queries, projected.take(order, axis=1), collector, is_settled)
        if search_lists(search) < len(order):
            search_index(search)
    else:
        search_all(model, queries, among.table, among.rows, collector)
    if collector.sizes[-1] > MOST_MATCHES:
        return None
    query = np.empty(left.size, np.int64)
    query[order] = np.arange(len(order))
    query, (records, starts) = query[twins.first][twins.group], grouped(collector)
    return Found(batch.positions, batch.first, records, starts[query], collector.sizes[query])


@kernel
def _write(
    found: Found, start: int, stop: int, k: int, is_self: bool, numbers: Integers, scores: Floats
) -> int:
    count = 0
    for row in range(start, stop):
        left, rank = found.positions[row], 0
        for at in range(found.starts[row], found.starts[row] + found.sizes[row]):
            right = int(found.records[at, RIGHT])
            # In a self-join no row meets itself, and an unranked pair has its earlier row left.
            if is_self and (right <= left if k == UNRANKED else right == left or rank == k - 1):
                continue
            rank += 1
            numbers[0, count], numbers[1, count], numbers[2, count] = left, right, rank
            for field in range(COMPARED + 1):
                scores[field, count] = found.records[at, field]
            count += 1
    return count


def written(found: Found, wanted: Wanted, is_self: bool) -> Iterator[Matches]:
    """The matches of every left row. In a self-join, k is one more than is wanted, in case a row
    is among its own nearest."""
    before, start = np.append(0, np.cumsum(found.sizes)), 0
    while start < len(found.sizes):
        stop = max(start + 1, int(before.searchsorted(before[start] + MOST_MATCHES, "right")) - 1)
        room = before[stop] - before[start]
        numbers, scores = np.empty((3, room), np.int64), np.empty((COMPARED + 1, room))
        count = _write(found, start, stop, wanted.k, is_self, numbers, scores)
        (left, right, rank), scores = numbers[:, :count], scores[:, :count]
        first, measure = found.first, scores[wanted.measure]
        yield Matches(first + start, first + stop, left, right, rank, measure, scores)
        start = stop
