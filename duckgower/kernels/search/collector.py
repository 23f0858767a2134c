"""Collects the matches of a batch of queries, which are distinct left rows.

A match is a record of DOUBLES numbers, so that it moves as one vector. In a top-k search each
query keeps its best records in a heap, with the worst on top. Otherwise they are all appended.
"""

from typing import NamedTuple

import numpy as np

from duckgower.arrays import Floats, Integers, aligned
from duckgower.kernels.jit import inlined, kernel
from duckgower.kernels.references import by_reference
from duckgower.kernels.scoring.score import LEFT_KNOWN, RIGHT_KNOWN, SHARED
from duckgower.kernels.simd.lanes import DOUBLES, bits, load, maximum, store, with_lane
from duckgower.measures import COMPARED, LOWER_BOUND, OVERLAP_TOLERANCE

MEASURE, RIGHT, QUERY = range(COMPARED + 1, DOUBLES)
"""A record holds the scores up to COMPARED, and then these."""

UNRANKED = 2**62
"""As k: every match, in no set order."""


class Wanted(NamedTuple):
    k: int
    measure: int
    min_overlap: float
    overlap_of_fuller: bool


@by_reference
class Collector(NamedTuple):
    wanted: Wanted
    goals: Floats
    """[queries]: the least measure that can still match. It rises once a heap is full."""
    sizes: Integers
    """[queries + 1]: how many records each has, and lastly how many were appended in all."""
    records: Floats
    """[queries · (k + 1), DOUBLES], each heap followed by room for a newcomer; or, unranked, as
    many records as there is room for and one that takes all later ones."""


def new_collector(wanted: Wanted, thresholds: Floats, room: int) -> Collector:
    queries = len(thresholds)
    records = room + 1 if wanted.k == UNRANKED else queries * (wanted.k + 1)
    sizes = np.zeros(queries + 1, np.int64)
    return Collector(wanted, thresholds.copy(), sizes, aligned((records, DOUBLES), np.float64))


@inlined
def has_overflowed(collector: Collector) -> bool:
    return bool(collector.sizes[-1] >= len(collector.records))


@inlined
def worst_record(collector: Collector, query: int) -> int:
    """The top of a query's heap."""
    return query * (collector.wanted.k + 1)


@inlined
def _outranks(heap: Floats, first: int, second: int) -> bool:
    one, other = heap[np.uint64(first)], heap[np.uint64(second)]
    if one[MEASURE] != other[MEASURE]:
        return bool(one[MEASURE] > other[MEASURE])
    if one[LOWER_BOUND] != other[LOWER_BOUND]:
        return bool(one[LOWER_BOUND] > other[LOWER_BOUND])
    return bool(one[RIGHT] < other[RIGHT])


@inlined
def _move(records: Floats, source: int, target: int) -> None:
    store(records, target * DOUBLES, load(records, source * DOUBLES))


@inlined
def _rise(heap: Floats, newcomer: int, size: int) -> None:
    """Add a record to the end of a heap, from where it moves up past all better ones."""
    slot = size
    while slot and _outranks(heap, (slot - 1) >> 1, newcomer):
        _move(heap, (slot - 1) >> 1, slot)
        slot = (slot - 1) >> 1
    _move(heap, newcomer, slot)


@inlined
def _sink(heap: Floats, newcomer: int, size: int) -> None:
    """Put a record in place of the top of a heap, from where it moves down past all worse ones."""
    child = 1
    while child < size:
        worse = child + (child + 1 < size and _outranks(heap, child, child + 1))
        if not _outranks(heap, newcomer, worse):
            break
        _move(heap, worse, (worse - 1) >> 1)
        child = 2 * worse + 1
    _move(heap, newcomer, (child - 1) >> 1)


@inlined
def qualifying(collector: Collector, query: int, scores: Floats, count: int) -> int:
    """As bits, the scored pairs that reach the goal, overlap enough and meet the constraints."""
    wanted, known = collector.wanted, load(scores, LEFT_KNOWN * DOUBLES)
    if wanted.overlap_of_fuller:
        known = maximum(known, load(scores, RIGHT_KNOWN * DOUBLES))
    overlaps = load(scores, SHARED * DOUBLES) >= known * (wanted.min_overlap * OVERLAP_TOLERANCE)
    reaches = load(scores, wanted.measure * DOUBLES) >= collector.goals[query]
    return int(bits(overlaps & reaches) & ((1 << count) - 1))


@inlined
def offer(collector: Collector, query: int, scores: Floats, at: int, position: float) -> bool:
    """Offer the pair in one lane of the scores. Return whether it was kept."""
    k, size, measure = collector.wanted.k, collector.sizes[query], collector.wanted.measure
    if scores[measure, at] < collector.goals[query]:
        return False
    record = load(scores, 0)
    for field in range(MEASURE):
        record = with_lane(record, scores[field, at], field)
    record = with_lane(with_lane(record, scores[measure, at], MEASURE), position, RIGHT)
    record = with_lane(record, query, QUERY)
    if k == UNRANKED:
        slot = min(collector.sizes[-1], len(collector.records) - 1)
        store(collector.records, slot * DOUBLES, record)
        collector.sizes[query], collector.sizes[-1] = size + 1, slot + 1
        return True
    heap = collector.records[worst_record(collector, query) :]
    store(heap, k * DOUBLES, record)
    if size < k:
        _rise(heap, k, size)
        collector.sizes[query] = size + 1
    elif _outranks(heap, k, 0):
        _sink(heap, k, size)
    else:
        return False
    if size + 1 >= k:
        collector.goals[query] = heap[0, MEASURE]
    return True


@kernel
def _sort_heaps(collector: Collector) -> None:
    k = collector.wanted.k
    for query in range(len(collector.goals)):
        heap = collector.records[worst_record(collector, query) :]
        for last in range(collector.sizes[query] - 1, 0, -1):
            store(heap, k * DOUBLES, load(heap, last * DOUBLES))
            store(heap, last * DOUBLES, load(heap, 0))
            _sink(heap, k, last)


def grouped(collector: Collector) -> tuple[Floats, Integers]:
    """The records query by query, best first if they are ranked, and where each query's start."""
    sizes, k = collector.sizes[:-1], collector.wanted.k
    if k != UNRANKED:
        _sort_heaps(collector)
        return collector.records, np.arange(len(sizes)) * (k + 1)
    records = collector.records[: collector.sizes[-1]]
    order = np.argsort(records[:, QUERY] * 2**32 + records[:, RIGHT])
    return records.take(order, axis=0), np.cumsum(sizes) - sizes
