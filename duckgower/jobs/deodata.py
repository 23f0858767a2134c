"""Alb's deodata: all the right rows in a left row's best group of measures vote.

A group can hold much of the table. So equal rows are scored once, and where a group is a ball in
the numbers, k-d trees count its voters without listing them.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from duckgower.arrays import Flags, Floats, Integers
from duckgower.jobs.votes import NOBODY, Votes, ballots, nearest_others
from duckgower.joins import Join, indexed, reaching
from duckgower.kernels.indexes.twins import distinct
from duckgower.measures import DECIMALS
from duckgower.rows import Rows
from duckgower.runs import ranges, runs
from duckgower.schema.scales import Shape
from duckgower.work import checkpoint, in_parallel

_LAST_DECIMAL = 1 / DECIMALS
_BLOCK_ROWS, _BLOCK_VOTES = 1 << 15, 1 << 22  # Left rows are settled in blocks of at most these.
_PROBED_ROWS = 32
_VOTERS_WORTH_A_BALL = 100  # Counting one label in one group costs as much as listing these.
_LEAF_ROWS = 64  # of a tree; larger than SciPy's default, as a ball's edge cuts many leaves
_LEAST_DEEPENING = (
    64  # Under large weights, a tie's next search still goes 1/128 of a measure down.
)
_COUNTED_ROWS = 256  # at a time


class _Heard(NamedTuple):
    """Voters, sorted by left row: how many of them hold a label and lie in a group."""

    left: Integers
    label: Integers
    times: Integers
    group: Floats


class _Counters(NamedTuple):
    trees: list[Any]
    """For each label, a k-d tree of the rows that hold it and have no gap."""
    others: Integers
    join_of_others: Join


class _Electorate:
    """The right rows that differ in a value or in their label."""

    def __init__(self, join: Join, labels: Integers) -> None:
        self.rows = distinct(join.right.values, labels.astype(np.float64))
        self.labels, self.holders = labels[self.rows.first], np.bincount(labels)
        self.join = _with_index(join.of_rows(right=self.rows.first))

    def coordinates(self, rows: Rows) -> Floats:
        """[rows, rules], whose L1 distance is Gower's wherever it is below the least weight."""
        rules = self.join.model.rules
        is_line = rules["shape"] == Shape.LINE
        with np.errstate(over="ignore", invalid="ignore"):
            scale = np.where(is_line, rules["weight"] * rules["inverse"], 1)
            return np.asarray((rows.values.T - rules["first"] * is_line) * scale)

    @cached_property
    def counters(self) -> _Counters:
        from scipy.spatial import KDTree

        points = self.coordinates(self.join.right)
        is_complete = np.isfinite(points).all(axis=1)
        complete = np.flatnonzero(is_complete).repeat(self.rows.counts[is_complete])

        def tree(label: int) -> Any:
            holders = complete[self.labels[complete] == label]
            return KDTree(points[holders], _LEAF_ROWS, balanced_tree=False)

        trees = list(in_parallel(tree, range(len(self.holders)), self.join.threads))
        others = np.flatnonzero(~is_complete)
        join = _with_index(self.join.of_rows(right=others))
        return _Counters(trees, others, replace(join, threads=1))


def _with_index(join: Join) -> Join:
    return replace(join, index=indexed(join.model, join.right, join.threads))


def _unbeaten(heard: _Heard, first: Integers, ballot: Integers) -> Flags:
    """Which ballots still tie after every group had its say, from the best group down."""
    starts, sizes = runs(heard.left[first])
    alive, unread = np.ones(len(first), np.bool_), np.arange(len(ballot))
    while len(unread):
        checkpoint()
        groups, (firsts, lengths) = heard.group[unread], runs(heard.left[unread])
        on_top = groups == np.repeat(np.maximum.reduceat(groups, firsts), lengths)
        read = unread[on_top]
        counts = np.where(alive, np.bincount(ballot[read], heard.times[read], len(alive)), -1)
        alive = counts == np.repeat(np.maximum.reduceat(counts, starts), sizes)
        tied = alive & np.repeat(np.add.reduceat(alive, starts) > 1, sizes)
        unread = unread[~on_top & tied[ballot[unread]]]
    return alive


class _Election:
    """The votes for some left rows. `own` is the row of the electorate that holds each, if any."""

    def __init__(self, voters: _Electorate, left: Rows, own: Integers, total_weight: float) -> None:
        self._voters, self._join = voters, replace(voters.join, left=left)
        self._own, self._own_label = own, np.where(own == NOBODY, NOBODY, voters.labels[own])
        self._total_weight, self._best = total_weight, np.full(left.size, np.nan)
        self._settled = [np.empty((3, 0), np.int64)]

    def _group(self, measure: Floats) -> Floats:  # The allowance undoes the rounding of a measure.
        return np.floor(2 * self._total_weight * (measure + 0.6 * _LAST_DECIMAL) + 0.5)

    def _least_measure(self, group: Floats) -> Floats:
        return (group - 0.5) / (2 * self._total_weight)

    def _hear(self, rows: Integers, depth: int, join: Join, ids: Integers) -> Iterator[_Heard]:
        """As `_poll`, by a join whose right rows are the rows `ids` of the electorate."""
        thresholds = self._least_measure(self._best[rows] - depth) - 2 * _LAST_DECIMAL
        for found in reaching(replace(join, left=self._join.left.take(rows)), thresholds):
            left, right, groups = rows[found.left], ids[found.right], self._group(found.measure)
            times = self._voters.rows.counts[right] - (right == self._own[left])
            kept = np.flatnonzero((groups >= self._best[left] - depth) & (times > 0))
            yield _Heard(left[kept], self._voters.labels[right[kept]], times[kept], groups[kept])

    def _countable(self, rows: Integers, depth: int) -> Integers:
        """The rows whose groups to this depth are balls, if these are worth counting."""
        rules = self._join.model.rules
        is_plain = np.isin(rules["shape"], (Shape.LINE, Shape.LABEL)) & (rules["power"] == 1)
        if not is_plain.all():
            return rows[:0]
        least = self._least_measure(self._best - depth) - 2 * _LAST_DECIMAL
        is_complete = np.isfinite(self._voters.coordinates(self._join.left.take(rows))).all(axis=1)
        rows = rows[is_complete & (1 - least[rows] < rules["weight"].min())]
        probes = rows[:: len(rows) // _PROBED_ROWS + 1]
        listed = sum(len(each.left) for each in reaching(self._join.of_rows(probes), least[probes]))
        balls = len(probes) * len(self._voters.holders) * (depth + 1)
        chosen: Integers = rows if listed > _VOTERS_WORTH_A_BALL * balls else rows[:0]
        return chosen

    def _count(self, counters: _Counters, depth: int, rows: Integers) -> _Heard:
        """As `_hear`, for countable rows."""
        centres = self._voters.coordinates(self._join.left.take(rows))
        parts = list(self._hear(rows, depth, counters.join_of_others, counters.others))
        for label, tree in enumerate(counters.trees):
            nearer = (self._own_label[rows] == label).astype(np.int64)
            for groups in self._best[rows] - np.arange(depth + 1)[:, None]:
                checkpoint()
                radii = 1 - self._least_measure(groups) + _LAST_DECIMAL
                inside = tree.query_ball_point(centres, radii, p=1, return_length=True)
                parts.append(_Heard(rows, np.full(len(rows), label), inside - nearer, groups))
                nearer = inside
        heard = _Heard(*map(np.concatenate, zip(*parts, strict=True)))
        order = np.argsort(heard.left, kind="stable")
        return _Heard._make(column[order] for column in heard)

    def _poll(self, rows: Integers, depth: int) -> Iterator[_Heard]:
        """Each row's voters, from its best group down through `depth` more."""
        if len(countable := self._countable(rows, depth)):
            chunks = np.array_split(countable, len(countable) // _COUNTED_ROWS + 1)
            count = partial(self._count, self._voters.counters, depth)
            yield from in_parallel(count, chunks, self._join.threads)
        everyone = np.arange(self._join.right.size)
        yield from self._hear(np.setdiff1d(rows, countable), depth, self._join, everyone)

    def _settle(self, heard: _Heard, depth: int) -> Integers:
        """Record the outcomes. Return the left rows whose tie a lower group might break."""
        first, ballot, _ = ballots(heard.left, heard.label)
        left, label = heard.left[first], heard.label[first]
        alive = _unbeaten(heard, first, ballot)
        others = self._voters.holders[label] - (label == self._own_label[left])
        has_more = alive & (others > np.bincount(ballot, heard.times)) & (self._best[left] > depth)
        starts, sizes = runs(left)
        is_open = (np.add.reduceat(alive, starts) > 1) & np.logical_or.reduceat(has_more, starts)
        votes = np.bincount(ballot, heard.times * (heard.group == self._best[heard.left]))
        kept = np.flatnonzero((votes > 0) & ~np.repeat(is_open, sizes))
        kept = kept[np.lexsort((-votes[kept], ~alive[kept], left[kept]))]
        self._settled.append(np.array([left[kept], label[kept], votes[kept]], np.int64))
        return left[starts[is_open]]

    def votes(self) -> Votes:
        is_alone = self._voters.rows.counts[self._own] == 1
        for nearest in nearest_others(self._join, 1, np.where(is_alone, self._own, NOBODY)):
            self._best[nearest.left] = self._group(nearest.measure)
        rows, depth = np.flatnonzero(~np.isnan(self._best)), 0
        while len(rows):
            still_open = [self._settle(heard, depth) for heard in self._poll(rows, depth)]
            rows = np.sort(np.concatenate(still_open))
            depth = max(2 * depth, 1, int(self._total_weight / _LEAST_DEEPENING))
        settled = np.concatenate(self._settled, axis=1)
        return Votes(*settled[:, np.argsort(settled[0], kind="stable")])


def deodata_votes(
    join: Join, labels: Integers, own: Integers, total_weight: float
) -> Iterator[tuple[int, Votes]]:
    """The votes of the left rows, a block at a time, each with the row at which it stops."""
    voters = _Electorate(join, labels)
    own = np.where(own == NOBODY, NOBODY, voters.rows.group[own])
    size = int(np.clip(_BLOCK_VOTES // len(voters.holders), 1, _BLOCK_ROWS))
    for start in range(0, join.left.size, size):
        block = np.arange(start, min(start + size, join.left.size))
        alike = distinct(join.left.take(block).values, own[block].astype(np.float64))
        first = block[alike.first]
        votes = _Election(voters, join.left.take(first), own[first], total_weight).votes()
        lengths = np.bincount(votes.left, minlength=len(first))
        copies = ranges((lengths.cumsum() - lengths)[alike.group], lengths[alike.group])
        left = block.repeat(lengths[alike.group])
        yield start + len(block), Votes(left, votes.label[copies], votes.times[copies])
