"""Vectors quantised to a byte for each coordinate, with the error that this leaves."""

import math

import numpy as np

from duckgower.arrays import Bytes, Floats, Integers, Singles
from duckgower.kernels.jit import inlined, kernel
from duckgower.kernels.simd.lanes import DOUBLES, LANES, lane, load, maximum, repeat
from duckgower.kernels.simd.products import GROUP

ZERO = 128
"""The byte of a right row's coordinate of 0. The left row's bytes have a sign instead."""

_LARGEST = 127


def byte_width(width: int) -> int:
    return width + -width % GROUP


@inlined
def quantise_vector(vector: Floats, zero: int, out: Bytes, stride: int) -> tuple[float, float]:
    """Write a vector as whole steps from `zero`, with `stride` bytes from one group to the next.

    Return the size of a step, and the length of the difference between the two vectors.
    """
    whole, largest, sizes = len(vector) - len(vector) % DOUBLES, 0.0, repeat(0.0)
    for at in range(0, whole, DOUBLES):
        sizes = maximum(sizes, abs(load(vector, at)))
    for at in range(DOUBLES):
        largest = max(largest, lane(sizes, at))
    for at in range(whole, len(vector)):
        largest = max(largest, abs(vector[at]))
    per_step, squares = _LARGEST / largest, 0.0
    for at in range(np.uint64(len(vector))):
        exact = vector[at] * per_step
        steps = np.floor(exact + 0.5)
        squares += (exact - steps) ** 2
        group, within = divmod(at, np.uint64(GROUP))
        out[group * np.uint64(stride) + within] = zero + np.int64(steps)
    return 1 / per_step, math.sqrt(squares) / per_step


@kernel
def quantise_vectors(
    coordinates: Floats,
    width: int,
    values: Floats,
    seats: Integers,
    out: Bytes,
    out_at: int,
    details: Singles,
    details_at: int,
) -> None:
    """Write each value at its seat (block · LANES + lane): its bytes into [blocks, bytes] from
    `out_at` on, and its step and error into two planes of [blocks, planes, LANES]."""
    for row in range(len(values)):
        if values[row] == values[row]:
            start, (block, at) = int(values[row]), divmod(seats[row], LANES)
            step, error = quantise_vector(
                coordinates[start : start + width],
                ZERO,
                out[block, out_at + GROUP * at :],
                GROUP * LANES,
            )
            details[block, details_at, at], details[block, details_at + 1, at] = step, error
