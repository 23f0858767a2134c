"""Finds identical rows, so that each is indexed and searched once."""

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Floats, Integers
from duckgower.kernels.jit import kernel

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@kernel
def _link(
    words: NDArray[np.uint64], hashes: NDArray[np.uint64], latest: Integers, previous: Integers
) -> None:
    for index in range(len(words)):
        for row in range(len(hashes)):
            mixed = hashes[row] ^ words[index, row]
            mixed = (mixed ^ (mixed >> np.uint64(32))) * _MIXER
            hashes[row] = mixed ^ (mixed >> np.uint64(29))
    last_slot = len(latest) - 1
    for row in range(len(hashes)):
        slot = np.int64(hashes[row]) & last_slot
        while latest[slot] >= 0:
            other, agreeing = latest[slot], 0
            if hashes[other] == hashes[row]:
                while agreeing < len(words) and words[agreeing, other] == words[agreeing, row]:
                    agreeing += 1
                if agreeing == len(words):
                    break
            slot = (slot + 1) & last_slot
        previous[row] = latest[slot]
        latest[slot] = row


def previous_twins(places: Floats) -> Integers:
    """For each row, the nearest earlier row with the same bits, or -1."""
    rows = places.shape[1]
    previous = np.empty(rows, np.int64)
    latest = np.full(1 << (rows * 3 // 2).bit_length(), -1)
    _link(places.view(np.uint64), np.zeros(rows, np.uint64), latest, previous)
    return previous


def next_twins(previous: Integers) -> Integers:
    """The same chains, followed from earlier rows to later ones."""
    following = np.full(len(previous), -1)
    repeats = np.flatnonzero(previous >= 0)
    following[previous[repeats]] = repeats
    return following
