"""Joins of tables that are too large to hold: each segment is read, searched and dropped.

The matches are those of the whole join, ties included. Each left row's best so far are carried
from one segment of the right table to the next, and only what could displace them is sought.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from duckgower.arrays import Flags, Floats
from duckgower.jobs.prepare import encoded, prepare
from duckgower.jobs.request import Request
from duckgower.jobs.sampling import Stored, fit_stored, segments
from duckgower.joins import Join, Matches, nearest, reaching
from duckgower.measures import COMPARED, LOWER_BOUND
from duckgower.memory import release_memory
from duckgower.reading.tables import Table

_MEASURE, _RIGHT = COMPARED + 1, COMPARED + 2
_FIELDS = _RIGHT + 1
"""A match is kept as its scores, then the measure that ranks it, then its right position."""
_EMPTY = -1.0  # Below every measure, so an empty place ranks last.
_BATCH_MATCHES = 1 << 16


class Best:
    """The k best matches of each left row, among the segments that were added so far."""

    def __init__(self, rows: int, k: int) -> None:
        self._kept = np.full((rows, k, _FIELDS), _EMPTY)

    @property
    def thresholds(self) -> Floats:
        """For each left row, the measure that a further match must reach."""
        last: Floats = self._kept[:, -1, _MEASURE]
        return np.maximum(last, 0)

    def add(self, matches: Matches, first_right_position: int) -> None:
        """Take a batch from `nearest`, for a segment that starts at this position."""
        k, is_first = self._kept.shape[1], matches.rank == 1
        rows = matches.left[is_first]
        both = np.full((len(rows), 2 * k, _FIELDS), _EMPTY)
        both[:, :k] = self._kept[rows]
        found = np.vstack([matches.scores, matches.measure, matches.right + first_right_position])
        both[np.cumsum(is_first) - 1, k + matches.rank - 1] = found.T
        order = np.lexsort((both[..., _RIGHT], -both[..., LOWER_BOUND], -both[..., _MEASURE]))
        self._kept[rows] = both[np.arange(len(rows))[:, None], order[:, :k]]

    def matches(self, first_left_position: int = 0, is_self: bool = False) -> Iterator[Matches]:
        """In a self-join, k must be one more than is wanted, as a row may be among its own best."""
        rows, k, _ = self._kept.shape
        step = max(1, _BATCH_MATCHES // k)
        for start in range(0, rows, step):
            kept, first = self._kept[start : start + step], first_left_position + start
            left = np.arange(first, first + len(kept))
            is_match = kept[..., _MEASURE] != _EMPTY
            if is_self:
                is_match &= kept[..., _RIGHT] != left[:, None]
            ranks = np.cumsum(is_match, axis=1)
            is_match &= ranks <= k - is_self
            fields = kept[is_match].T.copy()
            yield Matches(
                start=first,
                stop=first + len(kept),
                left=np.repeat(left, is_match.sum(axis=1)),
                right=fields[_RIGHT].astype(np.int64),
                rank=ranks[is_match],
                measure=fields[_MEASURE],
                scores=fields[:_MEASURE],
            )


def _some(matches: Matches, wanted: Flags) -> Matches:
    columns: list[Any] = [each[..., wanted] for each in matches[2:]]
    return Matches(matches.start, matches.stop, *columns)


class SegmentedJoin:
    """Both searches yield the share that is done, and any matches that are final by then."""

    def __init__(self, request: Request, left: Stored, right: Stored) -> None:
        self._request, self._left, self._right = request, left, right
        self._entries, some_left, some_right = fit_stored(request, left, right)
        self._attributes, self.join = prepare(request, some_left, some_right, self._entries)
        """The join of the samples. Those of the segments take their settings from it."""

    def _read(self, table: Stored, rows: range) -> Table:
        request = self._request
        names = [each.name for each in self._attributes] + [*request.match_on, *request.within]
        return table.read(rows.start, rows.stop, table.outline.names(names))

    def _joined(self, left: Table, segment: range) -> Join:
        release_memory()
        model, (left_rows, right_rows) = encoded(
            self._request, self._entries, self._attributes, [left, self._read(self._right, segment)]
        )
        release_memory()
        return replace(self.join, model=model, left=left_rows, right=right_rows, is_self=False)

    def _done(self, block: range, segment: range, matches: Matches) -> float:
        """The share of all pairs of rows that the search has passed."""
        lefts, rights = self._left.outline.rows, self._right.outline.rows
        passed = block.start * rights + len(block) * segment.start + matches.stop * len(segment)
        return passed / (lefts * rights)

    def nearest(self, k: int, threshold: float) -> Iterator[tuple[float, Matches | None]]:
        rights, is_self = self._right.outline.rows, self._left is self._right
        k = min(k, rights) + is_self
        for block in segments(self._left, extra_row_bytes=k * _FIELDS * 8) if rights else ():
            left, best = self._read(self._left, block), Best(len(block), k)
            for segment in segments(self._right):
                thresholds = np.maximum(best.thresholds, threshold)
                for matches in nearest(self._joined(left, segment), k, thresholds):
                    best.add(matches, segment.start)
                    yield self._done(block, segment, matches), None
            for matches in best.matches(block.start, is_self):
                yield block.stop / self._left.outline.rows, matches
            del left, best

    def reaching(self, threshold: float) -> Iterator[tuple[float, Matches]]:
        is_self = self._left is self._right
        for block in segments(self._left):
            left = self._read(self._left, block)
            for segment in segments(self._right):
                if is_self and segment.stop <= block.start:
                    continue
                for found in reaching(self._joined(left, segment), threshold, whole_rows=False):
                    matches = found._replace(
                        left=found.left + block.start, right=found.right + segment.start
                    )
                    if is_self:
                        matches = _some(matches, matches.left < matches.right)
                    yield self._done(block, segment, found), matches
