"""Stage 5: exact joins of encoded rows, as a stream of matches, left row by left row."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from duckgower.arrays import Floats, Integers
from duckgower.kernels.indexes.index import Index, build_index
from duckgower.kernels.search.batch import (
    MOST_MATCHES,
    Found,
    Lefts,
    Matches,
    alike_together,
    search_batch,
    written,
)
from duckgower.kernels.search.collector import UNRANKED, Wanted
from duckgower.measures import MEASURES
from duckgower.memory import release_memory
from duckgower.rows import Model, Rows
from duckgower.work import in_parallel

__all__ = ["Index", "Join", "Matches", "indexed", "nearest", "reaching"]

MAX_TASK_ROWS = 1 << 16
"""The most left rows that a thread searches at a time. The more, the more alike they can be."""
_MAX_TASK_RECORDS = 1 << 16  # and the most matches that it keeps for them
_FIRST_TASK_WORK = 4e9  # values compared, if nothing is pruned
_TASK_SECONDS = 0.25  # Later tasks are sized to take this long, so that results keep coming.
_TASKS_PER_THREAD = 3  # So that no thread is left with much to do when the others are done.
_TASKS_WORTH_SORTING = 8  # With fewer, each task reads most of the index however they are dealt.
_INDEX_BYTES_WORTH_SORTING = 1 << 20  # A smaller index stays in the cache anyway.
_SORTED_ROWS = 1 << 19  # at a time, between two chances to stop

_VALUES_WORTH_RELEASING = 8e6  # For fewer, taking the memory back costs more than it saves.
_FEW_LEFT_ROWS = 24  # Indexing a row costs about as much as scoring it this many times.
_FEW_RIGHT_ROWS = 64  # Bounding a query's costs takes about as long as scoring so many rows.
_SMALL_JOIN = 2e6  # So many values are scored in the millisecond that any index takes.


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
    """`min_overlap` is a share of what the fuller row of a pair knows, and not the left one."""
    in_any_order: bool = False
    """Alike left rows may be searched together, which keeps a large index in the cache. Only each
    row's own matches then stay in order."""
    index: Index | None = None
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


def indexed(model: Model, right: Rows, threads: int) -> Index | None:
    """An index of the right rows, which any number of joins and threads may share."""
    if right.values.size > _VALUES_WORTH_RELEASING:
        release_memory()  # The tables as they were read are gone, and the index needs their room.
    return build_index(model, right, threads) if right.values.size else None


def _is_worth_an_index(join: Join) -> bool:
    left, right = join.left.size, join.right.size
    is_small = left * right * join.right.numbers_per_row < _SMALL_JOIN
    return left > _FEW_LEFT_ROWS and right > _FEW_RIGHT_ROWS and not is_small


@dataclass
class _Stream:
    """A join under way. It deals the left rows into tasks, whose size it learns as it goes."""

    join: Join
    wanted: Wanted
    thresholds: Floats
    order: Integers
    """The left rows, as they are searched."""
    whole_rows: bool
    task_rows: int
    most_task_rows: int

    def _search(self, rows: range, among: Index | range) -> Found | None:
        join, some = self.join, self.order[rows.start : rows.stop]
        left, thresholds = Lefts(join.left.take(some), some, rows.start), self.thresholds[some]
        return search_batch(join.model, left, thresholds, join.right, among, self.wanted)

    def _task(self, rows: range) -> tuple[range, Found | None]:
        started = time.perf_counter()
        found = self._search(rows, self.join.index or range(self.join.right.size))
        growth = _TASK_SECONDS / (time.perf_counter() - started + 1e-6)
        if self.wanted.k == UNRANKED:  # Aim to fill half of the room.
            growth = min(growth, MOST_MATCHES / (2 * len(found.records) + 1)) if found else 1 / 8
        self.task_rows = max(1, min(int(len(rows) * growth), self.most_task_rows))
        return rows, found

    def _tasks(self, rows: range, most: int) -> Iterator[range]:
        while rows:
            size = min(most, self.task_rows)
            yield rows[:size]
            rows = rows[size:]

    def _crowded_row(self, rows: range) -> Iterator[Matches]:
        """The matches of one left row that has too many to hold. No index would rule out much."""
        right = range(self.join.right.size)
        for start in right[::MOST_MATCHES]:
            if found := self._search(rows, right[start : start + MOST_MATCHES]):
                yield from written(found, self.wanted, self.join.is_self)

    def matches(self, rows: range, most: int) -> Iterator[Matches]:
        for some, found in in_parallel(self._task, self._tasks(rows, most), self.join.threads):
            if found:
                yield from written(found, self.wanted, self.join.is_self)
            elif len(some) > 1:
                yield from self.matches(some, len(some) // 2)
            elif self.whole_rows:
                columns = zip(*(part[2:] for part in self._crowded_row(some)), strict=True)
                yield Matches(some.start, some.stop, *map(np.hstack, columns))
            else:
                yield from self._crowded_row(some)


def _search_order(join: Join, task_rows: int) -> Integers:
    order, index = np.arange(join.left.size), join.index
    if not (join.in_any_order and index and len(order) > _TASKS_WORTH_SORTING * task_rows):
        return order
    if index.rows.nbytes < _INDEX_BYTES_WORTH_SORTING:
        return order

    def sort(rows: Integers) -> Integers:
        return rows[alike_together(join.model, index, join.left.take(rows), task_rows // 2)]

    parts = np.array_split(order, -(-len(order) // _SORTED_ROWS))
    return np.concatenate([*in_parallel(sort, parts, join.threads)])


def _stream(join: Join, k: int, thresholds: float | Floats, whole_rows: bool) -> Iterator[Matches]:
    rows = join.left.size
    if not (rows and join.right.size and join.model.rules["weight"].any()):
        return
    if join.index is None and _is_worth_an_index(join):
        join = replace(join, index=indexed(join.model, join.right, join.threads))
    measure = MEASURES.index(join.measure)
    wanted = Wanted(k, measure, float(join.min_overlap), join.overlap_of_fuller)
    work = join.right.size * join.right.numbers_per_row
    even = max(-(-rows // (_TASKS_PER_THREAD * join.threads)), int(_SMALL_JOIN / work))
    most = max(1, min(MAX_TASK_ROWS, even, rows if k == UNRANKED else _MAX_TASK_RECORDS // k))
    first = max(1, min(most, int(_FIRST_TASK_WORK / work)))
    each = np.broadcast_to(np.asarray(thresholds, np.float64), rows)
    order = _search_order(join, most)
    yield from _Stream(join, wanted, each, order, whole_rows, first, most).matches(
        range(rows), most
    )


def nearest(join: Join, k: int, thresholds: float | Floats = 0.0) -> Iterator[Matches]:
    """Each left row's k best matches that reach a threshold, in rank order."""
    return _stream(join, int(min(k, join.right.size) + join.is_self), thresholds, True)


def reaching(join: Join, thresholds: float | Floats, whole_rows: bool = True) -> Iterator[Matches]:
    """All matches that reach a threshold. In a self-join, each pair once, earlier row left.

    Without `whole_rows`, a left row with very many matches is spread over several batches.
    """
    return _stream(join, UNRANKED, thresholds, whole_rows)
