"""Vectors quantised to a byte for each coordinate, with the error that this leaves."""

import math

import numpy as np

from duckgower.arrays import Bytes, Floats, Integers, Singles
from duckgower.kernels.jit import inlined, kernel
from duckgower.kernels.scoring.vectors import direction, total_of
from duckgower.kernels.simd.lanes import (
    DOUBLES,
    LANES,
    convert,
    floor,
    lane,
    maximum,
    repeat,
    smallest,
)
from duckgower.kernels.simd.products import GROUP, LARGEST_SIGNED

ZERO = 128
"""The byte of a right row's coordinate of 0. The left row's bytes have a sign instead."""

_LARGEST = 127


@inlined
def quantise_vector(
    pool: Floats, vector: int, width: int, zero: int, out: Bytes, stride: int
) -> tuple[float, float]:
    """Write a direction as whole steps from `zero`, with `stride` bytes from one group to the next.

    Return the size of a step, and the length of the difference between the two vectors.
    """
    sizes, squares = repeat(0.0), repeat(0.0)
    for first in range(0, width, DOUBLES):
        sizes = maximum(sizes, abs(direction(pool, vector, first)))
    per_step = (_LARGEST if zero else LARGEST_SIGNED) / -smallest(0.0 - sizes)
    for first in range(0, width, DOUBLES):
        exact = direction(pool, vector, first) * per_step
        steps = floor(exact + 0.5)
        squares += (exact - steps) * (exact - steps)
        codes = convert(steps + zero, np.uint8)
        for at in range(DOUBLES):
            out[np.uint64((first // GROUP + at // GROUP) * stride + at % GROUP)] = lane(codes, at)
    return 1 / per_step, math.sqrt(total_of(squares)) / per_step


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
            codes = out[block, out_at + GROUP * at :]
            step, error = quantise_vector(coordinates, start, width, ZERO, codes, GROUP * LANES)
            details[block, details_at, at], details[block, details_at + 1, at] = step, error
