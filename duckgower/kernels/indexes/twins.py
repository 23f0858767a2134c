"""Finds twins, which are identical rows, so that each is indexed and searched once."""

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Floats, Integers
from duckgower.kernels.jit import kernel

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which scatters bits well
_HASHED_AT_ONCE = 2048  # So many hashes stay in the cache while every column is mixed in.

Words = NDArray[np.uint64]


@kernel
def _find_first(words: Words, hashes: Words, table: NDArray[np.int32], first: Integers) -> None:
    for start in range(0, len(hashes), _HASHED_AT_ONCE):
        some = hashes[start : start + _HASHED_AT_ONCE]
        for index in range(len(words)):
            column = words[index, start : start + _HASHED_AT_ONCE]
            for row in range(len(some)):
                mixed = some[row] ^ column[row]
                mixed = (mixed ^ (mixed >> np.uint64(32))) * _MIXER
                some[row] = mixed ^ (mixed >> np.uint64(29))
    last_slot = len(table) - 1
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
            table[slot] = row
        first[row] = table[slot]


def first_twins(values: Floats) -> Integers:
    """For each row of [rules, rows], the earliest row with the same bits, which may be itself."""
    rows = values.shape[1]
    first = np.empty(rows, np.int64)
    table = np.full(1 << (2 * rows).bit_length(), -1, np.int32)
    _find_first(values.view(np.uint64), np.zeros(rows, np.uint64), table, first)
    return first


@kernel
def _chain(first: Integers, following: NDArray[np.int32]) -> None:
    for row in range(len(first) - 1, -1, -1):
        if first[row] != row:
            following[row], following[first[row]] = following[first[row]], row


def next_twins(first: Integers) -> NDArray[np.int32]:
    """For each row, the next row with the same bits, or -1."""
    following = np.full(len(first), -1, np.int32)
    _chain(first, following)
    return following
