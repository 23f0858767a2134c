"""gower.predict: for each left row, the targets of the right rows that vote for it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from duckgower.arrays import Floats, Integers, to_arrow
from duckgower.jobs.batches import Batch
from duckgower.jobs.deodata import deodata_votes
from duckgower.jobs.prepare import prepare
from duckgower.jobs.request import Request, choice, optional, whole
from duckgower.jobs.spelling import texts_at
from duckgower.jobs.targets import Target, read_target
from duckgower.jobs.votes import (
    NOBODY,
    Votes,
    ballots,
    by_popularity,
    nearest_others,
    neighbour_grid,
)
from duckgower.joins import Join, indexed
from duckgower.reading.tables import Table
from duckgower.runs import place_in_run

CHECKS = {"method": choice("knn", "deodata"), "k": optional(whole(1))}

_K_CHOICES = np.array([1, 3, 5, 7, 11, 15, 21, 31, 45, 65, 99])
"""Odd, so that two labels cannot tie, and too far apart for chance to decide among them."""
_JUDGED_ROWS = 3_000
_MOST_CLASSES = 20  # A number with more distinct values is predicted by its mean.


def _squared_errors(target: Target, truths: Integers, grid: Integers) -> Floats:
    """[rows, k]: the error when each row's first k voters predict it. Of a label, it is the Brier
    score of the shares, which chance moves less than it does the accuracy."""
    is_voter, labels = grid != NOBODY, target.labels[grid]
    voters = is_voter.cumsum(axis=1)
    if target.amounts is not None and len(target.amounts) > _MOST_CLASSES:
        amounts = target.amounts / abs(target.amounts).max()
        means = (amounts[labels] * is_voter).cumsum(axis=1) / voters
        return np.asarray((means - amounts[truths, None]) ** 2)
    _, ballot, _ = ballots(np.arange(len(grid)).repeat(grid.shape[1]), labels.ravel())
    order = np.argsort(ballot, kind="stable")
    earlier = np.empty(grid.shape)
    earlier.flat[order] = place_in_run(ballot[order])
    squares = ((2 * earlier + 1) * is_voter).cumsum(axis=1)  # (n + 1)² = n² + 2n + 1
    hits = ((labels == truths[:, None]) & is_voter).cumsum(axis=1)
    return np.asarray(1 - 2 * hits / voters + squares / voters**2)


def _best_k(join: Join, target: Target) -> int:
    """The k under which some right rows are best predicted from the others."""
    rows = np.random.default_rng(0).choice(
        join.right.size, min(join.right.size, _JUDGED_ROWS), replace=False
    )
    grid = neighbour_grid(replace(join, left=join.right.take(rows)), int(_K_CHOICES[-1]), rows)
    has_voters = grid[:, 0] != NOBODY
    errors = _squared_errors(target, target.labels[rows[has_voters]], grid[has_voters])
    return int(_K_CHOICES[errors.sum(axis=0)[_K_CHOICES - 1].argmin()])


def _knn_votes(
    join: Join, target: Target, own: Integers, k: int | None
) -> Iterator[tuple[int, Votes]]:
    if k is None:
        join = replace(join, index=indexed(join.model, join.right, join.threads))
        k = _best_k(join, target)
    for voters in nearest_others(join, k, own):
        labels = target.labels[voters.right]
        first, times = by_popularity(voters.left, labels)
        yield voters.stop, Votes(voters.left[first], labels[first], times)


def _outcomes(target: Target, start: int, stop: int, votes: Votes) -> dict[str, pa.Array]:
    """The result for each of these left rows, also for those without voters."""
    left, rows = votes.left - start, stop - start
    offsets = np.searchsorted(left, np.arange(rows + 1)).astype(np.int32)
    has_voters, mean = offsets[1:] > offsets[:-1], np.full(rows, np.nan)
    voters = np.bincount(left, votes.times, rows)
    shares = votes.times / voters[left]
    if target.has_mean and target.amounts is not None:
        sums = np.bincount(left, votes.times * target.amounts[votes.label], rows)
        np.divide(sums, voters, out=mean, where=has_voters)
    winners = np.where(has_voters, offsets[:-1], len(left))
    labels, indexes = np.unique(votes.label, return_inverse=True)
    texts = texts_at(target.column, target.holders[labels]).take(to_arrow(indexes))
    return {
        "left_position": to_arrow(np.arange(start, stop)),
        "right_position": to_arrow(np.append(target.holders[votes.label], NOBODY)[winners]),
        "support": to_arrow(np.append(shares, np.nan)[winners]),
        "mean": to_arrow(mean),
        "shares": pa.MapArray.from_arrays(
            to_arrow(offsets), texts, to_arrow(shares), mask=to_arrow(~has_voters)
        ),
    }


def run(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    target, is_knn = read_target(request, right), request.options["method"] == "knn"
    entries = None
    if is_knn and request.entries is None:
        from duckgower.presets.learned import learned_entries  # It loads SciPy.

        entries = learned_entries(request, left, right, target)
    attributes, join = prepare(request, left, right, entries)
    join, own = join.of_rows(right=target.rows), np.full(left.rows, NOBODY)
    if left is right:
        own[target.rows] = np.arange(len(target.rows))

    start = 0
    if attributes and len(target.rows):
        total_weight = sum(attribute.weight for attribute in attributes)
        for stop, votes in (
            _knn_votes(join, target, own, request.options["k"])
            if is_knn
            else deodata_votes(join, target.labels, own, total_weight)
        ):
            yield Batch(stop / left.rows, _outcomes(target, start, stop, votes))
            start = stop
    if start < left.rows:
        yield Batch(1.0, _outcomes(target, start, left.rows, Votes(*np.empty((3, 0), np.int64))))
