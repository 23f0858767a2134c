"""Copies plain columns of pairs straight out of Arrow's buffers.

The scalar functions get 2,048 pairs at a time, so few that a NumPy call for each column would
cost more than scoring them. This is only a shortcut: it takes the columns that need no reading,
and says so when it meets texts that it cannot judge.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from duckgower.arrays import Flags, Floats, Integers
from duckgower.kernels.jit import inlined, kernel

FLOAT64, FLOAT32, INT64, INT32, INT16, INT8, BOOLEAN = range(7)
"""Layouts whose values are copied as numbers."""
INT64_LABEL, EXACT_TEXT, FOLDED_TEXT = range(7, 10)
"""Layouts whose values are compared: the left one becomes 0, and the right one 1 if it differs."""

_SPACE, _LAST_ASCII, _CASE_BIT = 0x20, 0x7F, 0x20


@intrinsic  # type: ignore[untyped-decorator]
def _pointer(_: Any, address: Any, dtype: Any) -> Any:
    """The memory at an address, to be indexed as values of this type."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(dtype.instance_type)(address, dtype), emit


@inlined
def _copy(source: Any, out: Floats) -> None:
    for at in range(len(out)):
        out[at] = source[at] if abs(np.float64(source[at])) < np.inf else np.nan


@inlined
def _copy_numbers(layout: int, address: int, out: Floats) -> None:
    if layout == FLOAT64:
        _copy(_pointer(address, np.float64), out)
    elif layout == FLOAT32:
        _copy(_pointer(address, np.float32), out)
    elif layout == INT64:
        _copy(_pointer(address, np.int64), out)
    elif layout == INT32:
        _copy(_pointer(address, np.int32), out)
    elif layout == INT16:
        _copy(_pointer(address, np.int16), out)
    elif layout == INT8:
        _copy(_pointer(address, np.int8), out)
    else:
        out[:] = 1.0
        _fill_unset(address, 0.0, out)


@inlined
def _fill_unset(address: int, fill: float, out: Floats) -> None:
    """Overwrite the values whose bit is 0. Whole words of bits make a loop that vectorises."""
    whole = len(out) // 64
    words = _pointer(address, np.int64)
    for word in range(whole):
        bits, run = words[word], out[64 * word : 64 * word + 64]
        for at in range(64):
            run[at] = run[at] if bits >> at & 1 else fill
    bitmap = _pointer(address, np.uint8)
    for at in range(64 * whole, len(out)):
        out[at] = out[at] if bitmap[at >> 3] >> (at & 7) & 1 else fill


@inlined
def _is_visible(byte: int) -> bool:
    return _SPACE < byte <= _LAST_ASCII


@inlined
def _compare_texts(left: Integers, right: Integers, is_folded: bool, out: Floats) -> bool:
    """Whether all pairs could be judged.

    Two texts still differ when folded if they first part at visible ASCII characters that are
    not one letter in two cases, or where one ends and the other goes on with such a character.
    """
    left_ends = _pointer(left[1], np.int32)
    right_ends = _pointer(right[1], np.int32)
    lefts = _pointer(left[2], np.uint8)
    rights = _pointer(right[2], np.uint8)
    for row in range(len(out)):
        x, x_end, y, y_end = (
            left_ends[row],
            left_ends[row + 1],
            right_ends[row],
            right_ends[row + 1],
        )
        while x < x_end and y < y_end and lefts[x] == rights[y]:
            x, y = x + 1, y + 1
        out[row] = (x < x_end) | (y < y_end)
        if is_folded:
            if (x < x_end and not _is_visible(lefts[x])) or (
                y < y_end and not _is_visible(rights[y])
            ):
                return False
            if x < x_end and y < y_end and lefts[x] ^ rights[y] == _CASE_BIT:
                return False
    return True


@kernel
def copy_pairs(plan: Integers, addresses: Integers, out: Floats, unjudged: Flags) -> None:
    """Fill `out`, which is [2 sides, rules, pairs], and flag the rules that could not be filled.

    `plan` is [columns, 5]: a rule's index, and for each side a layout and where the column's
    buffers start in `addresses`. As in Arrow, the first says which values are not NULL, or is 0.
    """
    for column in range(len(plan)):
        rule, layout = plan[column, 0], plan[column, 1]
        left, right = addresses[plan[column, 2] :], addresses[plan[column, 4] :]
        lefts, rights = out[0, rule], out[1, rule]
        if layout < INT64_LABEL:
            for side in range(2):
                at = 1 + 2 * side
                _copy_numbers(
                    plan[column, at], addresses[plan[column, at + 1] + 1], out[side, rule]
                )
        elif layout == INT64_LABEL:
            x = _pointer(left[1], np.int64)
            y = _pointer(right[1], np.int64)
            for at in range(len(lefts)):
                lefts[at], rights[at] = 0.0, x[at] != y[at]
        else:
            lefts[:] = 0.0
            unjudged[rule] = not _compare_texts(left, right, layout == FOLDED_TEXT, rights)
        if left[0]:
            _fill_unset(left[0], np.nan, lefts)
        if right[0]:
            _fill_unset(right[0], np.nan, rights)
