"""gower.predict: for each left row, a right row that holds the winning target."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow.compute as pc

from duckgower.arrays import Floats, Integers, to_numpy
from duckgower.errors import GowerError
from duckgower.jobs.batches import Batch
from duckgower.jobs.prepare import prepare
from duckgower.jobs.request import Request, choice
from duckgower.jobs.votes import ballots, commonest, runs
from duckgower.joins import Join, Matches, nearest, reaching
from duckgower.measures import DECIMALS
from duckgower.reading.columns import Column
from duckgower.reading.labels import label_codes
from duckgower.reading.tables import Table, name_key
from duckgower.schema.infer import gap_markers, guess_kind

CHECKS = {"method": choice("knn", "deodata")}


def _read_target(request: Request, column: Column) -> tuple[Floats, Floats]:
    """Each row's target as a label that sorts as the target does, and as a number."""
    gaps = tuple(gap_markers(column, column))
    for entry in request.entries or ():
        if name_key(entry.attribute) == name_key(column.name) and entry.missing_values is not None:
            gaps = entry.missing_values
    is_number = column.family == "number"
    with suppress(GowerError):  # Text with a stray word among its numbers makes good labels.
        is_number |= column.is_text and guess_kind(column, gaps).kind == "quantitative"
    numbers = column.numbers(gaps) if is_number else np.full(len(column), np.nan)
    if is_number or column.family in ("time", "flag"):
        return (numbers if column.is_text else label_codes([column], gaps)[0]), numbers
    texts, indexes = column.texts
    return np.where(
        column.missing(gaps), np.nan, np.append(to_numpy(pc.rank(texts)), 0)[indexes]
    ), numbers


class _Tally:
    """The outcome for each left row so far."""

    def __init__(self, rows: int, labels: Floats, numbers: Floats) -> None:
        self.labels, self._numbers = labels, numbers
        self.winner = np.full(rows, -1)
        self.support, self.mean = np.full(rows, np.nan), np.full(rows, np.nan)

    def record(self, left: Integers, voters: Integers, winners: Integers) -> None:
        starts, sizes = runs(left)
        agree = self.labels[voters] == np.repeat(self.labels[winners], sizes)
        self.winner[left[starts]] = winners
        self.support[left[starts]] = np.add.reduceat(agree, starts) / sizes
        self.mean[left[starts]] = np.add.reduceat(self._numbers[voters], starts) / sizes


def _by_nearest(join: Join, k: int, tally: _Tally) -> Iterator[float]:
    for matches in nearest(join, k):
        chosen = commonest(matches.left, tally.labels[matches.right])
        tally.record(matches.left, matches.right, matches.right[chosen])
        yield matches.stop / len(tally.winner)


def _unbeaten(left: Integers, ballot: Integers, groups: Floats) -> Integers:
    """One match for each label that still ties after every group had its say, smallest first."""
    samples = np.unique(ballot, return_index=True)[1]
    starts, sizes = runs(left[samples])
    alive, unread = np.ones(len(samples), np.bool_), np.arange(len(left))
    while len(unread):
        firsts, lengths = runs(left[unread])
        on_top = groups[unread] == np.repeat(np.maximum.reduceat(groups[unread], firsts), lengths)
        counts = np.where(alive, np.bincount(ballot[unread[on_top]], minlength=len(alive)), -1)
        alive = counts == np.repeat(np.maximum.reduceat(counts, starts), sizes)
        tied = alive & np.repeat(np.add.reduceat(alive, starts) > 1, sizes)
        unread = unread[~on_top & tied[ballot[unread]]]
    return samples[alive]


def _by_deodata(join: Join, total_weight: float, tally: _Tally) -> Iterator[float]:
    def group(measure: Floats) -> Floats:  # The allowance undoes the rounding of the measure.
        return np.floor(2 * total_weight * (measure + 0.6 / DECIMALS) + 0.5)

    def settle(matches: Matches, rows: Integers) -> Integers:
        """Record the leaders. Return the left rows whose tie a lower group might break."""
        left, groups = rows[matches.left], group(matches.measure)
        whole = groups >= lowest[left]
        left, right, groups = left[whole], matches.right[whole], groups[whole]
        ballot = ballots(left, tally.labels[right])
        leaders = _unbeaten(left, ballot, groups)
        starts, tied = runs(left[leaders])
        voters = groups == best[left]
        tally.record(left[voters], right[voters], right[leaders[starts]])
        unseen = frequency[right[leaders]] > np.bincount(ballot)[ballot[leaders]]
        is_open = (tied > 1) & np.logical_or.reduceat(unseen, starts)
        undecided: Integers = left[leaders[starts[is_open]]]
        return undecided

    _, codes, counts = np.unique(tally.labels, return_inverse=True, return_counts=True)
    frequency, best = counts[codes], np.full(len(tally.winner), np.nan)
    for matches in nearest(join, 1):
        best[matches.left] = group(matches.measure)
        yield matches.stop / len(best) / 2
    rows, depth = np.flatnonzero(~np.isnan(best)), 0.0
    while len(rows):
        lowest, undecided = best - depth, [np.empty(0, np.int64)]
        thresholds = (lowest[rows] - 0.5) / (2 * total_weight) - 2 / DECIMALS
        for matches in reaching(join.of_rows(left=rows), thresholds):
            undecided.append(settle(matches, rows))
            yield 1 - (len(rows) - matches.stop) / len(best) / 2
        rows = np.concatenate(undecided)
        rows, depth = rows[lowest[rows] > 0], max(2 * depth, 1, total_weight // 64)


def run(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    if left is right:
        raise GowerError("right_table is NULL; name the table whose rows hold the known targets")
    attributes, join = prepare(request, left, right)
    labels, numbers = _read_target(request, right.column(request.target or ""))
    known = np.flatnonzero(~np.isnan(labels))
    join, tally = join.of_rows(right=known), _Tally(left.rows, labels[known], numbers[known])
    if request.options["method"] == "knn":
        steps = _by_nearest(join, request.k, tally)
    else:
        steps = _by_deodata(join, sum(attribute.weight for attribute in attributes), tally)
    yield from (Batch(progress, {}) for progress in steps)
    columns = {
        "left_position": np.arange(left.rows),
        "right_position": np.append(known, -1)[tally.winner],
        "support": tally.support,
        "mean": tally.mean,
    }
    yield Batch.of(1.0, columns)
