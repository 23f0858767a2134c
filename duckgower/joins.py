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
    Stretch,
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


def _stretches(right: Rows) -> list[Stretch]:
    """Runs of rows so short that there is room for all of them to match."""
    rows = range(right.size)
    return [Stretch(right, rows[start : start + MOST_MATCHES]) for start in rows[::MOST_MATCHES]]


def _is_worth_sorting(join: Join, index: Index, task_rows: int) -> bool:
    is_large = index.rows.nbytes >= _INDEX_BYTES_WORTH_SORTING
    return join.in_any_order and is_large and join.left.size > _TASKS_WORTH_SORTING * task_rows


def _left_rows(join: Join, task_rows: int) -> tuple[Rows | Index, Integers]:
    """What to take the left rows from, and the order in which to search them."""
    order, index = np.arange(join.left.size), join.index
    if not (index and _is_worth_sorting(join, index, task_rows)):
        return join.left, order
    if join.is_self:  # The index holds these very rows, with alike ones together.
        return index, np.sort(index.places.astype(np.int64) * len(order) + order) % len(order)

    def sort(rows: Integers) -> Integers:
        return rows[alike_together(join.model, index, join.left.take(rows), task_rows // 2)]

    parts = np.array_split(order, -(-len(order) // _SORTED_ROWS))
    return join.left, np.concatenate([*in_parallel(sort, parts, join.threads)])


class _Stream:
    """A join under way. It deals the left rows into tasks, whose size it learns as it goes.

    It keeps no table that it can read from the index.
    """

    def __init__(self, join: Join, k: int, thresholds: float | Floats, whole_rows: bool) -> None:
        rows, measure = join.left.size, MEASURES.index(join.measure)
        self._model, self._threads, self._is_self = join.model, join.threads, join.is_self
        self._wanted = Wanted(k, measure, float(join.min_overlap), join.overlap_of_fuller)
        self._thresholds = np.broadcast_to(np.asarray(thresholds, np.float64), rows)
        self._whole_rows = whole_rows
        work = join.right.size * join.right.numbers_per_row
        even = max(-(-rows // (_TASKS_PER_THREAD * join.threads)), int(_SMALL_JOIN / work))
        most = rows if k == UNRANKED else _MAX_TASK_RECORDS // k
        self._most_task_rows = max(1, min(MAX_TASK_ROWS, even, most))
        self._task_rows = max(1, min(self._most_task_rows, int(_FIRST_TASK_WORK / work)))
        self._left, self._order = _left_rows(join, self._most_task_rows)
        self._among = join.index or Stretch(join.right, range(join.right.size))
        self._stretches = _stretches(join.right) if k == UNRANKED else []

    def _search(self, rows: range, among: Index | Stretch) -> Found | None:
        some = self._order[rows.start : rows.stop]
        left = Lefts(self._left.take(some), some, rows.start)
        return search_batch(self._model, left, self._thresholds[some], among, self._wanted)

    def _task(self, rows: range) -> tuple[range, Found | None]:
        started = time.perf_counter()
        found = self._search(rows, self._among)
        growth = _TASK_SECONDS / (time.perf_counter() - started + 1e-6)
        if self._wanted.k == UNRANKED:  # Aim to fill half of the room.
            growth = min(growth, MOST_MATCHES / (2 * len(found.records) + 1)) if found else 1 / 8
        self._task_rows = max(1, min(int(len(rows) * growth), self._most_task_rows))
        return rows, found

    def _tasks(self, rows: range, most: int) -> Iterator[range]:
        while rows:
            size = min(most, self._task_rows)
            yield rows[:size]
            rows = rows[size:]

    def _crowded_row(self, rows: range) -> Iterator[Matches]:
        """The matches of one left row that has too many to hold. No index would rule out much."""
        for stretch in self._stretches:
            if found := self._search(rows, stretch):
                yield from written(found, self._wanted, self._is_self)

    def _matches(self, rows: range, most: int) -> Iterator[Matches]:
        for some, found in in_parallel(self._task, self._tasks(rows, most), self._threads):
            if found:
                yield from written(found, self._wanted, self._is_self)
            elif len(some) > 1:
                yield from self._matches(some, len(some) // 2)
            elif self._whole_rows:
                columns = zip(*(part[2:] for part in self._crowded_row(some)), strict=True)
                yield Matches(some.start, some.stop, *map(np.hstack, columns))
            else:
                yield from self._crowded_row(some)

    def __iter__(self) -> Iterator[Matches]:
        return self._matches(range(len(self._order)), self._most_task_rows)


def _stream(join: Join, k: int, thresholds: float | Floats, whole_rows: bool) -> Iterator[Matches]:
    if not (join.left.size and join.right.size and join.model.rules["weight"].any()):
        return
    if join.index is None and _is_worth_an_index(join):
        join = replace(join, index=indexed(join.model, join.right, join.threads))
    stream = _Stream(join, k, thresholds, whole_rows)
    del join
    yield from stream


def nearest(join: Join, k: int, thresholds: float | Floats = 0.0) -> Iterator[Matches]:
    """Each left row's k best matches that reach a threshold, in rank order."""
    return _stream(join, int(min(k, join.right.size) + join.is_self), thresholds, True)


def reaching(join: Join, thresholds: float | Floats, whole_rows: bool = True) -> Iterator[Matches]:
    """All matches that reach a threshold. In a self-join, each pair once, earlier row left.

    Without `whole_rows`, a left row with very many matches is spread over several batches.
    """
    return _stream(join, UNRANKED, thresholds, whole_rows)
