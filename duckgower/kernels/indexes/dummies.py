"""Finds dummies: neighbouring columns of 0 and 1 that spell out one label, as one-hot codes do.

Each has a value that marks a row, and no row is marked by two. So one axis serves them all. It
holds the number of the dummy that marks a row, or a gap if none does.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Flags, Floats
from duckgower.kernels.jit import inlined
from duckgower.rows import Model, Rows
from duckgower.schema.scales import Shape

_FEWEST = 3  # Any two columns that are each other's opposite would pass, and gain little.
_MOST = 62  # So each has a bit in one word.
_SAMPLE = 256  # So many rows rule out nearly all columns that are no dummies.


class Dummies(NamedTuple):
    size: int
    """How many rules they are."""
    marks: int
    """As bits, the value that marks a row in each."""


def _possible_dummies(rules: NDArray[Any]) -> Flags:
    """The rules by which 0 and 1 are wholly different, and each equal to itself."""
    spans_both = (rules["inverse"] == 1) & (rules["first"] == 0) & (rules["last"] == 1)
    is_plain = (rules["shape"] == Shape.LABEL) | (rules["shape"] == Shape.LINE) & spans_both
    is_plain &= (rules["weight"] > 0) & (rules["power"] == 1) & ~rules["compares_gaps"]
    return np.asarray(is_plain)


def _leading_dummies(columns: Floats) -> Dummies:
    """As many of these [columns, rows] as belong together, from the first on."""
    is_marked, marks = np.zeros(columns.shape[1], np.bool_), 0
    for at, values in enumerate(columns):
        holders = values == 0, values == 1
        counts = [np.count_nonzero(each) for each in holders]
        free = [mark for mark in (0, 1) if not (holders[mark] & is_marked).any()]
        if not free or sum(counts) < len(values):
            return Dummies(at, marks)
        mark = min(free, key=counts.__getitem__)
        is_marked, marks = is_marked | holders[mark], marks | mark << at
    return Dummies(len(columns), marks)


def find_dummies(model: Model, right: Rows) -> dict[int, Dummies]:
    """Each set of dummies, by its first rule. They have one weight, and no gaps."""
    weights = np.where(_possible_dummies(model.rules), model.rules["weight"], np.nan)
    found, first = {}, 0
    while first < len(weights):
        size = int(np.append(weights[first : first + _MOST] == weights[first], False).argmin())
        for step in (max(1, right.size // _SAMPLE), 1):
            if size >= _FEWEST:
                size, marks = _leading_dummies(right.values[first : first + size, ::step])
        if size >= _FEWEST:
            found[first] = Dummies(size, marks)
        first += size if size >= _FEWEST else 1
    return found


@inlined
def mark_of(axis: Any, dummy: int) -> float:
    return float(axis.marks >> dummy & 1)
