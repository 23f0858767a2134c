"""Encoded rows and the rules for comparing them: what the encoder gives and the kernels take."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Floats, Integers
from duckgower.schema.scales import Shape

RULE = np.dtype(
    [
        ("shape", np.int64),  # a schema.scales.Shape
        ("weight", np.float64),  # The weights add up to 1. A constraint has 0.
        ("power", np.float64),
        ("inverse", np.float64),  # 1 / spread; for a point, 1 / radius in km
        ("first", np.float64),  # the values at the domain's ends; a circle ends at its period
        ("last", np.float64),
        ("reach", np.float64),  # of a constraint: the greatest difference allowed, km for a point
        ("start", np.int64),  # of Podani's steps: where its part of Model.rows_below starts
        ("width", np.int64),  # of a point (3) or a vector: how many coordinates a value has
        ("has_ends", np.bool_),
        ("has_absence", np.bool_),  # the value 0 is not comparable with itself
        ("compares_gaps", np.bool_),
    ],
    align=True,
)
"""How one column is compared.

A rule of weight 0 is a constraint, which a pair must meet and a gap never does. A `match_on` key
is a LABEL, and a `within` limit a LINE of unscaled numbers, or a POINT.
"""


SCALE, IS_SINGLE, NUMBERS = range(3)
"""Where the fields of a `vector_record` start, counted in float64."""


def padded_width(width: int) -> int:
    """Kernels read a vector eight numbers at a time, so zeros fill up the last eight."""
    return width + -width % 8


def vector_record(width: int, is_single: bool) -> np.dtype[np.void]:
    """How a pool keeps a vector: its numbers, and the scale that brings them to length 1.

    Most embeddings come as float32. Scaled, they would need twice the room to stay exact.
    """
    numbers = np.float32 if is_single else np.float64, padded_width(width)
    return np.dtype([("scale", np.float64), ("is_single", np.float64), ("numbers", numbers)])


class Model(NamedTuple):
    rules: NDArray[Any]
    """One RULE for each attribute, then one for each constraint."""
    rows_below: Floats = np.empty(0)
    """For each attribute on Podani's scale: the rows below each level, and lastly all rows."""

    def of_rules(self, indexes: Sequence[int] | Integers) -> "Model":
        """The model of some of the rules."""
        return self._replace(rules=normalised(self.rules[indexes]))


def normalised(rules: NDArray[Any]) -> NDArray[Any]:
    """The same rules, after their weights were scaled in place to add up to 1."""
    weights = rules["weight"]
    if (weighted := weights > 0).any():
        shares = weights[weighted] / weights.max()
        weights[weighted] = np.maximum(shares / shares.sum(), np.finfo(float).tiny)
    return rules


class Rows(NamedTuple):
    """The rows of one table. Every array is contiguous and writable, as Numba tells those apart.

    Most values are one number. A set, a text, a point or a vector is more, so its value only says
    where to look in this table's pools. Such values mean nothing beside another table's.
    """

    values: Floats
    """[rules, rows], NaN for a gap. A label is a whole number below 2**24 where that is possible:
    those of the right table count from 0, and one that it lacks is numbered past them."""
    offsets: Integers = np.zeros(2, np.int64)
    """[sets + 1]. The value v of a set or text stands for members[offsets[v] : offsets[v + 1]].
    The value 0 is the empty set."""
    members: NDArray[np.int32] = np.empty(0, np.int32)
    """Ascending within a set. Each attribute numbers its own members, as it would labels."""
    coordinates: Floats = np.empty(0)
    """The value v of a point stands for coordinates[v : v + 3], of length 1. That of a vector
    stands for the `vector_record` that starts at coordinates[v]."""

    @property
    def size(self) -> int:
        """How many rows there are."""
        return int(self.values.shape[1])

    @property
    def numbers_per_row(self) -> float:
        """About how many numbers a row has, with those in the pools: a measure of work."""
        coordinates = len(self.coordinates) / max(1, self.size)
        return len(self.values) * (1 + self.members_per_set) + coordinates

    @property
    def members_per_set(self) -> float:
        return len(self.members) / len(self.offsets)

    @property
    def largest_set(self) -> int:
        """The most members that a set or text in the pool has."""
        return int(np.diff(self.offsets).max())

    def directions(self, rule: Any, values: Floats) -> Iterator[Floats]:
        """Each coordinate in turn of some points or vectors, at length 1. None may be a gap."""
        pool, starts, scales = self.coordinates, values.astype(np.int64), np.ones(1)
        numbers: NDArray[Any] = pool
        if rule["shape"] == Shape.VECTOR:
            is_single, scales = pool[starts + IS_SINGLE].any(), pool[starts + SCALE]
            numbers = pool.view(np.float32) if is_single else pool
            starts = (starts + NUMBERS) * (pool.itemsize // numbers.itemsize)
        return (numbers[starts + axis] * scales for axis in range(rule["width"]))

    def take(self, rows: Integers) -> "Rows":
        """Some of the rows. They share the pools."""
        return self._replace(values=self.values.take(rows, axis=1))

    def of_rules(self, indexes: Sequence[int] | Integers) -> "Rows":
        """The values for `Model.of_rules`."""
        return self._replace(values=self.values.take(indexes, axis=0))
