"""The neighbours that vote, and the count of their votes. All is sorted by left row."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from duckgower.arrays import Floats, Integers
from duckgower.joins import Join, nearest
from duckgower.runs import place_in_run, runs

NOBODY = -1


class Voters(NamedTuple):
    """The neighbours of the left rows before `stop` that were not yet given, nearest first."""

    stop: int
    left: Integers
    right: Integers
    measure: Floats


class Votes(NamedTuple):
    """How many votes each label has from each left row's voters. Its winner comes first."""

    left: Integers
    label: Integers
    times: Integers


def nearest_others(join: Join, k: int, own: Integers) -> Iterator[Voters]:
    """Each left row's k nearest, without the right row that is itself. `own` may be NOBODY."""
    for found in nearest(join, k + bool((own != NOBODY).any())):
        others = np.flatnonzero(found.right != own[found.left])
        others = others[place_in_run(found.left[others]) < k]
        yield Voters(found.stop, found.left[others], found.right[others], found.measure[others])


def neighbour_grid(join: Join, k: int, own: Integers) -> Integers:
    """`nearest_others` as [left rows, k], with NOBODY where they run out."""
    grid = np.full((join.left.size, k), NOBODY)
    for voters in nearest_others(join, k, own):
        grid[voters.left, place_in_run(voters.left)] = voters.right
    return grid


def ballots(left: Integers, labels: Integers) -> tuple[Integers, Integers, Integers]:
    """Number each pair of left row and label, in their order. Return the first vote of each such
    ballot, the ballot of each vote, and the votes of each ballot."""
    keys = left * (labels.max(initial=0) + 1) + labels
    return np.unique(keys, return_index=True, return_inverse=True, return_counts=True)[1:]


def by_popularity(left: Integers, labels: Integers) -> tuple[Integers, Integers]:
    """The nearest voter of each ballot and its votes: the commonest first, then the nearest."""
    first, _, times = ballots(left, labels)
    order = np.lexsort((first, -times, left[first]))
    return first[order], times[order]


def commonest(left: Integers, values: Floats) -> Integers:
    """For each left row, the nearest voter among those with the commonest value."""
    first, _ = by_popularity(left, np.unique(values, return_inverse=True)[1])
    return first[runs(left[first])[0]]


def lower_median(left: Integers, values: Floats) -> Integers:
    starts, lengths = runs(left)
    return np.lexsort((values, left)).take(starts + (lengths - 1) // 2)
