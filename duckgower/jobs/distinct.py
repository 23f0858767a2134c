"""Finds equal rows, so that a job can do its work once for all of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Integers
from duckgower.kernels.indexes.twins import first_twins
from duckgower.work import checkpoint


class Distinct(NamedTuple):
    """Groups of equal rows, numbered in the order of their first rows."""

    first: Integers
    """For each group, its first row."""
    counts: Integers
    group: Integers
    """For each row, its group."""


def distinct(*values: NDArray[Any]) -> Distinct:
    """The distinct rows of arrays that are each [rows] or [rules, rows], and hold 64-bit numbers.
    Gaps are equal."""
    twins = first_twins(np.ascontiguousarray(np.vstack(values)))
    checkpoint()
    is_first = twins == np.arange(len(twins))
    group = (np.cumsum(is_first) - 1)[twins]
    return Distinct(np.flatnonzero(is_first), np.bincount(group), group)
