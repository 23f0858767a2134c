"""Stage 5: exact joins of encoded rows, as a stream of matches in the order of the left rows."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from duckgower.arrays import Floats, Integers
from duckgower.kernels.heap import LEFT, MEASURE, RIGHT
from duckgower.kernels.marks import mark
from duckgower.kernels.screen import NO_SCREEN, build_screen
from duckgower.kernels.search import search
from duckgower.kernels.simd import lookup
from duckgower.kernels.tree import Tree, build_tree, divide
from duckgower.kernels.twins import previous_twins
from duckgower.kernels.walk import UNRANKED, Index, Queries
from duckgower.measures import MEASURES
from duckgower.rows import Model, Rows
from duckgower.work import Workers

MAX_TASK_ROWS = 16_384
"""The most left rows in one call of the kernel."""
_MAX_TASK_WORK = 2e10  # in attributes compared if nothing is pruned: about a second
_MAX_TASK_MATCHES = 1 << 17
_ROWS_WORTH_A_TREE = 200  # Sorting a right row costs about as much as sifting it this often.
_LEAVES_WORTH_A_PROBE, _PROBES = 100, 8
_PROBED_MATCHES = 5
_UNSCREENED_BLOCKS = 60  # A search that sifts no more than these gains nothing from a screen.
_SIFTS_WORTH_A_SCREEN = 50  # Binning a leaf costs about as much as sifting it this often.
_CACHE_BYTES = 400_000


@dataclass(frozen=True)
class Join:
    model: Model
    left: Rows
    right: Rows
    measure: str
    min_overlap: float
    threads: int
    is_self: bool = False
    """The two sides are one table, and no row meets itself."""
    overlap_of_fuller: bool = False
    """`min_overlap` is a share of what the fuller row of a pair knows, not of what the left does."""
    index: Tree | None = None
    """From `indexed`, for this model and these right rows. Without it, each search builds one."""

    def of_rows(self, left: Integers | None = None, right: Integers | None = None) -> "Join":
        """The join of some rows of either side. A row may now meet itself."""
        return replace(
            self,
            left=self.left if left is None else self.left.take(left),
            right=self.right if right is None else self.right.take(right),
            is_self=False,
            index=self.index if right is None else None,
        )


class Matches(NamedTuple):
    """All matches of the left rows from `start` to `stop`."""

    start: int
    stop: int
    left: Integers
    right: Integers
    rank: Integers
    measure: Floats
    scores: Floats
    """One row for each of MEASURES, then `compared`."""


def _task(join: Join, index: Index, queries: Queries, start: int, stop: int) -> Matches:
    records, offsets, _ = search(join.model, index, queries, start, stop, _MAX_TASK_MATCHES)
    left, right = records[:, LEFT].astype(np.int64), records[:, RIGHT].astype(np.int64)
    firsts = offsets[left - start]
    rank = np.arange(1, len(records) + 1) - firsts
    if join.is_self:
        if queries.k == UNRANKED:
            wanted = right > left
        else:  # One more was found, in case a row is among its own nearest.
            own = np.cumsum(np.append(False, left == right))
            rank -= own[1:] - own[firsts]
            wanted = (left != right) & (rank < queries.k)
        kept = np.flatnonzero(wanted)
        records, left, right, rank = records.take(kept, axis=0), left[kept], right[kept], rank[kept]
    columns = records[:, : MEASURE + 1].T.copy()
    stop = start + len(offsets) - 1
    return Matches(start, stop, left, right, rank, columns[MEASURE], columns[:MEASURE])


def _probe(model: Model, tree: Tree, queries: Queries) -> float:
    """How many blocks a left row reads, judged from a few of them."""
    rows, index = len(queries.thresholds), Index(tree, NO_SCREEN, divide(tree, np.inf))
    queries = queries._replace(k=_PROBED_MATCHES) if queries.k == UNRANKED else queries
    probes = range(rows // (2 * _PROBES), rows, rows // _PROBES)
    return float(np.mean([search(model, index, queries, at, at + 1, 1).sifted for at in probes]))


def _plan(join: Join, k: int, thresholds: float | Floats) -> tuple[Index, Queries]:
    """Index the right rows in the way that suits this join."""
    model, rows, weights = join.model, join.left.size, join.model.rules["weight"]
    twins, is_sorted = previous_twins(join.left.values), rows >= _ROWS_WORTH_A_TREE
    right_twins = (
        twins if join.is_self else previous_twins(join.right.values) if is_sorted else None
    )
    tree = join.index or build_tree(model, join.right, right_twins, is_sorted)
    queries = Queries(
        places=join.left,
        marks=mark(model, join.left, tree.origin),
        previous_twin=twins,
        thresholds=np.full(rows, thresholds, np.float64),
        k=k,
        measure=MEASURES.index(join.measure),
        min_overlap=float(join.min_overlap),
        least_weight=weights[weights > 0].min(),
        fuller_overlap=float(join.min_overlap * join.overlap_of_fuller),
    )
    leaves = len(tree.rows)
    if leaves < _LEAVES_WORTH_A_PROBE or join.index:
        return Index(tree, NO_SCREEN, divide(tree, np.inf)), queries
    sifted = _probe(model, tree, queries) if is_sorted else leaves
    if is_sorted and sifted > 0.95 * leaves:  # Sorting gained nothing, and left many lanes empty.
        tree = build_tree(model, join.right, right_twins, sort=False)
    screen, size = NO_SCREEN, tree.blocks.nbytes
    if lookup.IS_FAST and rows * (sifted - _UNSCREENED_BLOCKS) > _SIFTS_WORTH_A_SCREEN * leaves:
        screen = build_screen(model, tree)
        size = screen.bins.nbytes
    # Where little is pruned, each left row would pull the whole of a large tree through the cache.
    overflows = k != UNRANKED and sifted > leaves / 3 and size > 4 * _CACHE_BYTES
    most_leaves = len(tree.rows) * _CACHE_BYTES / size if overflows else np.inf
    return Index(tree, screen, divide(tree, most_leaves)), queries


def _stream(join: Join, k: int, thresholds: float | Floats) -> Iterator[Matches]:
    rows = join.left.size
    if not (rows and join.right.size and join.model.rules["weight"].any()):
        return
    index, queries = _plan(join, k, thresholds)
    tree = index.tree
    evenly = max(-(-rows // (8 * join.threads)), int(2e7 / tree.blocks.size))
    step = max(1, min(MAX_TASK_ROWS, evenly, int(_MAX_TASK_WORK / tree.blocks.size)))

    pool = Workers(join.threads)
    running: deque[tuple[Future[Matches], int]] = deque()

    def submit(start: int, stop: int) -> tuple[Future[Matches], int]:
        return pool.submit(_task, join, index, queries, start, stop), stop

    start = 0
    try:
        while running or start < rows:
            while start < rows and len(running) < 2 * join.threads - 1:
                running.append(submit(start, min(rows, start + step)))
                start += step
            future, stop = running.popleft()
            matches = future.result()
            if matches.stop < stop:  # It ran out of room, so take fewer rows from now on.
                running.appendleft(submit(matches.stop, stop))
                step = max(1, min(step, (matches.stop - matches.start) * 3 // 4))
            yield matches
    finally:
        pool.close()


def indexed(model: Model, right: Rows, threads: int) -> Tree | None:
    """An index of the right rows that any number of joins and threads may share."""
    return build_tree(model, right, previous_twins(right.values), True) if right.size else None


def nearest(join: Join, k: int, thresholds: float | Floats = 0.0) -> Iterator[Matches]:
    """Each left row's k best matches, in rank order."""
    return _stream(join, min(k, join.right.size) + join.is_self, thresholds)


def reaching(join: Join, thresholds: float | Floats) -> Iterator[Matches]:
    """All matches that reach a threshold. In a self-join, each pair once, earlier row left."""
    return _stream(join, UNRANKED, thresholds)
