"""Reads a vector from its table's pool, where it is kept as `rows.vector_record` says."""

from duckgower.arrays import Floats
from duckgower.kernels.jit import inlined
from duckgower.kernels.simd.lanes import DOUBLES, Lanes, lane, load, load_singles, repeat
from duckgower.rows import IS_SINGLE, NUMBERS, SCALE


@inlined
def direction(pool: Floats, vector: int, at: int) -> Lanes:
    """DOUBLES coordinates of the vector at length 1, from a multiple of DOUBLES on."""
    if pool[vector + IS_SINGLE]:
        return load_singles(pool, vector + NUMBERS + at // 2) * pool[vector + SCALE]
    return load(pool, vector + NUMBERS + at) * pool[vector + SCALE]


@inlined
def total_of(lanes: Lanes) -> float:
    total = 0.0
    for at in range(DOUBLES):
        total += lane(lanes, at)
    return total


@inlined
def squared_chord(left: Floats, right: Floats, x: int, y: int, width: int) -> float:
    """Between two directions. It is 2·(1 - cosine), and stays precise when they are close."""
    squares = repeat(0.0)
    for at in range(0, width, DOUBLES):
        difference = direction(left, x, at) - direction(right, y, at)
        squares += difference * difference
    return total_of(squares)
