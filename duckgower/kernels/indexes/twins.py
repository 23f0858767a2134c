"""Finds twins, which are identical rows, so that work is done once for all of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Integers
from duckgower.kernels.jit import kernel
from duckgower.work import checkpoint

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which scatters bits well
_HASHED_AT_ONCE = 2048  # So many hashes stay in the cache while every column is mixed in.

Words = NDArray[np.uint64]


@dataclass(frozen=True)
class Distinct:
    """Groups of twins, numbered in the order of their first rows."""

    first: Integers
    """For each group, its first row."""
    group: Integers
    """For each row, its group."""

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.group)


@kernel
def _group(
    words: Words, hashes: Words, table: NDArray[np.int32], first: Integers, group: Integers
) -> int:
    for start in range(0, len(hashes), _HASHED_AT_ONCE):
        some = hashes[start : start + _HASHED_AT_ONCE]
        for index in range(len(words)):
            column = words[index, start : start + _HASHED_AT_ONCE]
            for row in range(len(some)):
                mixed = some[row] ^ column[row]
                mixed = (mixed ^ (mixed >> np.uint64(32))) * _MIXER
                some[row] = mixed ^ (mixed >> np.uint64(29))
    last_slot, groups = len(table) - 1, 0
    for row in range(len(hashes)):
        slot = np.int64(hashes[row]) & last_slot
        while table[slot] >= 0:
            other, agreeing = table[slot], 0
            if hashes[other] == hashes[row]:
                while agreeing < len(words) and words[agreeing, other] == words[agreeing, row]:
                    agreeing += 1
                if agreeing == len(words):
                    break
            slot = (slot + 1) & last_slot
        if table[slot] < 0:
            table[slot], first[groups], group[row] = row, row, groups
            groups += 1
        group[row] = group[table[slot]]
    return groups


def distinct(*values: NDArray[Any]) -> Distinct:
    """The distinct rows of arrays of 64-bit numbers that are each [rows] or [rules, rows]. Their
    bits are compared, so gaps are equal."""
    words = np.ascontiguousarray(np.vstack(values) if values[1:] else np.atleast_2d(values[0]))
    rows = words.shape[1]
    table = np.full(1 << (2 * rows).bit_length(), -1, np.int32)
    first, group = np.empty(rows, np.int64), np.empty(rows, np.int64)
    groups = _group(words.view(np.uint64), np.zeros(rows, np.uint64), table, first, group)
    checkpoint()
    return Distinct(first[:groups], group)


@kernel
def _chain(firsts: Integers, group: Integers, following: NDArray[np.int32]) -> None:
    for row in range(len(following) - 1, -1, -1):
        first = firsts[group[row]]
        if first != row:
            following[row], following[first] = following[first], row


def next_twins(rows: Distinct) -> NDArray[np.int32]:
    """For each row, its next twin or -1."""
    following = np.full(len(rows.group), -1, np.int32)
    _chain(rows.first, rows.group, following)
    return following
