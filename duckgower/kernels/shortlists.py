"""Keeps each row's best few partners, out of pairs that are offered in any order and repeatedly."""

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Flags, Floats, Integers
from duckgower.kernels.jit import kernel

Partners = NDArray[np.int32]
"""[rows, places], best first, and -1 in an empty place. The scores have the same shape."""


@kernel
def find_unlisted(partners: Partners, rows: Integers, others: Integers, out: Flags) -> None:
    for at in range(len(rows)):
        is_listed = False
        for place in range(partners.shape[1]):
            is_listed |= partners[rows[at], place] == others[at]
        out[at] = not is_listed


@kernel
def offer(
    partners: Partners, scores: Floats, rows: Integers, others: Integers, offered: Floats
) -> None:
    """List each of `others` for its row, if it beats the row's last and is not listed yet."""
    last = partners.shape[1] - 1
    for at in range(len(rows)):
        row, score = rows[at], offered[at]
        if score <= scores[row, last]:
            continue
        is_listed = False
        for place in range(last):
            is_listed |= partners[row, place] == others[at]
        if is_listed:
            continue
        place = last
        while place > 0 and scores[row, place - 1] < score:
            partners[row, place] = partners[row, place - 1]
            scores[row, place] = scores[row, place - 1]
            place -= 1
        partners[row, place], scores[row, place] = others[at], score
