"""Arrays that are sorted by a key, such as matches by their left row, are runs of equal keys."""

import numpy as np

from duckgower.arrays import Integers


def runs(keys: Integers) -> tuple[Integers, Integers]:
    """Where each run starts, and its length."""
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return starts, np.diff(starts, append=len(keys))


def place_in_run(keys: Integers) -> Integers:
    """For each key, how many equal ones come before it."""
    return np.arange(len(keys)) - np.repeat(*runs(keys))


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """The indexes of these runs, one run after another."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
