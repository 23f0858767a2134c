"""Searches a batch of left rows: each distinct one once, and those that are alike in turn."""

from typing import NamedTuple

import numpy as np

from duckgower.arrays import Floats, Integers
from duckgower.kernels.heap import LEFT, replace_worst
from duckgower.kernels.jit import kernel
from duckgower.kernels.simd.lanes import COARSE, EXACT, load, store
from duckgower.kernels.splits import split
from duckgower.kernels.walk import UNRANKED, Index, Queries, Workspace, new_workspace, walk
from duckgower.rows import Model


class Found(NamedTuple):
    records: Floats
    offsets: Integers
    """Where each searched left row's records start, and where the last one's stop."""
    sifted: int
    """How many blocks were read."""


class _Heaps(NamedTuple):
    """The matches of the distinct rows of a batch, which begins at the left row `first`."""

    first: int
    records: Floats
    starts: Integers
    sizes: Integers


@kernel
def _search(
    model: Model, index: Index, queries: Queries, lefts: Integers, work: Workspace, heaps: _Heaps
) -> None:
    """If the records run out, the row that they ran out on is left with a size of -1."""
    is_ranked = queries.k != UNRANKED
    for part in range(len(index.parts)):
        start = 0
        for left in lefts:
            at, records = left - heaps.first, heaps.records[start:]
            size = walk(model, index, part, queries, left, work, records, heaps.sizes[at])
            heaps.starts[at], heaps.sizes[at] = start, size
            if size < 0:
                return
            start += queries.k + 1 if is_ranked else size
            if is_ranked and part == len(index.parts) - 1:
                for last in range(size - 1, 0, -1):
                    replace_worst(records, last)


@kernel
def _collect(heaps: _Heaps, previous_twin: Integers, found: Floats, offsets: Integers) -> int:
    """Copy out each left row's matches in the order of the rows. Return how many rows fit."""
    for at in range(len(heaps.sizes)):
        twin = previous_twin[heaps.first + at] - heaps.first
        if twin >= 0:
            heaps.starts[at], heaps.sizes[at] = heaps.starts[twin], heaps.sizes[twin]
        offsets[at + 1] = offsets[at] + heaps.sizes[at]
        if heaps.sizes[at] < 0 or offsets[at + 1] > len(found):
            return at
        for match in range(heaps.sizes[at]):
            record = load(heaps.records, (heaps.starts[at] + match) * EXACT)
            store(found, (offsets[at] + match) * EXACT, record)
            found[offsets[at] + match, LEFT] = heaps.first + at
    return len(heaps.sizes)


def search(model: Model, index: Index, queries: Queries, start: int, stop: int, room: int) -> Found:
    """Search left rows from `start` until `stop`, or until about `room` records are found."""
    if queries.k != UNRANKED:
        stop = min(stop, start + max(1, room // queries.k))
        room = (stop - start) * (queries.k + 1)
    lefts = np.flatnonzero(queries.previous_twin[start:stop] < start)
    if queries.k != UNRANKED and len(lefts) > COARSE:
        # Rows that are alike read the same blocks, which are then still in the cache.
        lefts = split(model, np.ascontiguousarray(queries.marks[:, start:stop]), lefts)[0]
    while True:
        work, offsets = (
            new_workspace(model, index.tree, queries.places),
            np.zeros(stop - start + 1, np.int64),
        )
        heaps = _Heaps(start, np.empty((room, EXACT)), *np.zeros((2, stop - start), np.int64))
        _search(model, index, queries, start + lefts, work, heaps)
        found = np.empty((room, EXACT))
        if done := _collect(heaps, queries.previous_twin, found, offsets):
            return Found(found[: offsets[done]], offsets[: done + 1], int(work.sifted[0]))
        room *= 8
