"""Numbers labels: those of the right table from 0, and any other past them."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckgower.arrays import Floats, Integers, to_numpy
from duckgower.reading.columns import Column
from duckgower.reading.equality import Equality, equality, label_keys
from duckgower.reading.labels import distinct_values

_FEW_KEYS = 256
"""Up to this many keys are found sooner in a Python dict than by hashing a vocabulary anew."""


class NeedsOwnEncoder(Exception):
    """Beside these left rows, other right labels are equal than when the encoder was fitted."""


class Vocabulary:
    """Distinct keys, numbered in the order in which they first came. It never changes."""

    def __init__(self, keys: pa.Array | None = None) -> None:
        self._keys = keys
        self._is_reused = False

    def extended(self, keys: pa.Array) -> tuple[Integers, "Vocabulary"]:
        """The number of each key, and a vocabulary that also has the new ones."""
        if not len(keys):
            return np.empty(0, np.int64), self
        coded = pc.dictionary_encode(pa.concat_arrays([self._keys, keys]) if self._keys else keys)
        return to_numpy(coded.indices)[-len(keys) :].astype(np.int64), Vocabulary(coded.dictionary)

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {key: at for at, key in enumerate(self._keys.to_pylist() if self._keys else ())}

    def numbers(self, keys: pa.Array) -> Integers:
        """The number of each key, as `extended` gives it."""
        # The dict pays for itself in an index that answers many look-ups, but not in one join.
        is_reused, self._is_reused = self._is_reused, True
        if len(keys) > _FEW_KEYS or not is_reused:
            return self.extended(keys)[0]
        known, new = self._numbers, dict[Any, int]()
        found = [
            known[key] if key in known else new.setdefault(key, len(known) + len(new))
            for key in keys.to_pylist()
        ]
        return np.array(found, np.int64)


def by_row(numbers: Integers, indexes: Integers) -> Floats:
    """The numbers of distinct values, spread to the rows that hold them. Index -1 gives NaN."""
    return np.concatenate((numbers, (np.nan,))).take(indexes)


class _Numbering(NamedTuple):
    vocabulary: Vocabulary
    fits: bool
    """It gives the right labels the numbers that their rows were encoded with."""


class Labels:
    """The distinct labels of a right column, numbered for left columns of the type of `left`.

    The type matters: '7' and '007' are two labels beside text, and one beside an integer.
    """

    def __init__(self, labels: Column, left: Column, is_folded: bool, time_zone: str) -> None:
        self._labels, self._is_folded, self._time_zone = labels, is_folded, time_zone
        rule = self._equality(left)
        self.numbers, vocabulary = self._numbered(rule)
        self._numberings = {rule: _Numbering(vocabulary, True)}

    def _equality(self, left: Column) -> Equality:
        return equality(left, self._labels, self._is_folded, self._time_zone)

    def _numbered(self, rule: Equality) -> tuple[Integers, Vocabulary]:
        return Vocabulary().extended(label_keys(self._labels.values, rule))

    def _numbering(self, rule: Equality) -> _Numbering:
        if rule not in self._numberings:  # Two threads may both get here, with the same result.
            numbers, vocabulary = self._numbered(rule)
            self._numberings[rule] = _Numbering(vocabulary, np.array_equal(numbers, self.numbers))
        return self._numberings[rule]

    def encode(self, left: Column) -> Floats:
        """Each row's number, or NaN for a NULL."""
        values, indexes = distinct_values(left)
        if not len(values):
            return np.full(len(left), np.nan)
        rule = self._equality(left)
        vocabulary, fits = self._numbering(rule)
        if not fits:
            raise NeedsOwnEncoder
        return by_row(vocabulary.numbers(label_keys(values, rule)), indexes)


def fit_labels(
    right: Column, left: Column, is_folded: bool, time_zone: str
) -> tuple[Floats, Labels]:
    """Each right row's number, or NaN for a NULL; and what numbers left rows alike."""
    values, indexes = distinct_values(right)
    labels = Labels(Column(right.name, [values], right.sql_type), left, is_folded, time_zone)
    return by_row(labels.numbers, indexes), labels
