"""Picks one match for each left row. Matches are sorted by left row, then by rank."""

import numpy as np

from duckgower.arrays import Floats, Integers


def runs(keys: Integers) -> tuple[Integers, Integers]:
    """Where each run of equal keys starts, and its length."""
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return starts, np.diff(starts, append=len(keys))


def ballots(left: Integers, labels: Floats) -> Integers:
    """A number for each pair of left row and label, in their order."""
    distinct, codes = np.unique(labels, return_inverse=True)
    return np.unique(left * len(distinct) + codes, return_inverse=True)[1]


def commonest(left: Integers, labels: Floats) -> Integers:
    """The nearest match among those with the commonest labels."""
    ballot = ballots(left, labels)
    return np.lexsort((-np.bincount(ballot)[ballot], left))[runs(left)[0]]


def lower_median(left: Integers, values: Floats) -> Integers:
    starts, lengths = runs(left)
    return np.lexsort((values, left)).take(starts + (lengths - 1) // 2)
