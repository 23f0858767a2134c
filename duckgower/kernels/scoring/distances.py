"""The distance d of two values, for each shape of attribute, and the test of a constraint.

`left` and `right` are the tables whose pools hold the values `x` and `y`. Only the first `count`
lanes matter. A lane with a gap gives some number in [0, 1].
"""

import math
from typing import Any

import numpy as np

from duckgower.arrays import Floats
from duckgower.kernels.jit import inlined, subroutine
from duckgower.kernels.scoring.vectors import squared_chord
from duckgower.kernels.simd.lanes import (
    LANES,
    Lanes,
    as_mask,
    bits,
    count_bits,
    first_lanes,
    lane,
    load_some,
    maximum,
    minimum,
    repeat,
    select,
    sqrt,
    with_lane,
)
from duckgower.measures import EARTH_RADIUS
from duckgower.rows import Model, Rows
from duckgower.schema.scales import Shape

# A limit is inclusive, and 0.4 - 0.3 is a little more than 0.1 in binary.
_RELATIVE_ROUNDING = 4e-16
_KILOMETRES_OF_ROUNDING = 1e-9


@inlined
def level_rows(model: Model, rule: Any, level: float) -> tuple[float, float]:
    """The rows below a level of Podani's scale, without and with its own."""
    at = rule.start + int(level)
    return model.rows_below[at], model.rows_below[at + 1]


@inlined
def _steps(model: Model, rule: Any, x: float, y: float) -> float:
    above_lower = level_rows(model, rule, x if x < y else y)[1]
    below_higher = level_rows(model, rule, y if x < y else x)[0]
    return 0.0 if x == y else float((1 + below_higher - above_lower) * rule.inverse)


@inlined
def _jaccard(left: Rows, right: Rows, x: int, y: int) -> float:
    first, first_stop = left.offsets[x], left.offsets[x + 1]
    second, second_stop = right.offsets[y], right.offsets[y + 1]
    sizes, common = first_stop - first + second_stop - second, 0
    # The right members are taken LANES at a time, and each left one is sought among its own lot.
    for start in range(second, second_stop, LANES):
        count = min(LANES, second_stop - start)
        lot, last = (
            load_some(right.members, start, as_mask(first_lanes(count))),
            right.members[start + count - 1],
        )
        is_shared = as_mask(0)
        while first < first_stop and left.members[np.uint64(first)] <= last:
            is_shared = is_shared | (lot == left.members[np.uint64(first)])
            first += 1
        common += count_bits(bits(is_shared) & first_lanes(count))
    return float(1 - common / (sizes - common)) if sizes else 0.0


@inlined
def _kilometres(left: Floats, right: Floats, x: Lanes, y: Lanes, count: int) -> Lanes:
    """Along the ground, between points. A gap gives NaN."""
    squares = abs(x - y)
    # The first loop is kept this plain so that its reads from memory overlap.
    for at in range(count):
        if lane(squares, at) >= 0:
            first, second, chord = int(lane(x, at)), int(lane(y, at)), 0.0
            for axis in range(3):
                chord += (left[first + axis] - right[second + axis]) ** 2
            squares = with_lane(squares, chord, at)
    angles = minimum(1.0, sqrt(squares) / 2)
    for at in range(count):
        angles = with_lane(angles, math.asin(lane(angles, at)), at)
    return angles * (2 * EARTH_RADIUS)


@subroutine
def _one_by_one(
    model: Model, rule: Any, left: Rows, right: Rows, x: Lanes, y: Lanes, count: int
) -> Lanes:
    """For the shapes that look their values up. Between points, the result is in kilometres."""
    if rule.shape == Shape.POINT:
        return _kilometres(left.coordinates, right.coordinates, x, y, count)
    distances = abs(x - y)
    for at in range(count):
        if not lane(distances, at) >= 0:  # a gap, which stays NaN
            continue
        first, second = int(lane(x, at)), int(lane(y, at))
        if rule.shape == Shape.STEPS:
            distance = _steps(model, rule, lane(x, at), lane(y, at))
        elif rule.shape == Shape.SET:
            distance = _jaccard(left, right, first, second)
        elif rule.shape == Shape.VECTOR:
            chord = squared_chord(left.coordinates, right.coordinates, first, second, rule.width)
            distance = chord / 2
        else:
            raise ValueError("a rule has a shape that the kernels cannot score")
        distances = with_lane(distances, distance, at)
    return distances


@inlined
def is_plain(rule: Any) -> bool:
    return bool(rule.shape == Shape.LABEL or (rule.shape == Shape.LINE and rule.power == 1))


@inlined
def plain_distance(rule: Any, x: Lanes, y: Lanes) -> Lanes:
    """d on a line, or between labels or flags."""
    apart = abs(x - y)
    if rule.shape == Shape.LINE:
        return minimum(apart * rule.inverse, 1.0)
    return select(apart > 0.0, 1.0, 0.0)


@inlined
def distance(
    model: Model, rule: Any, left: Rows, right: Rows, x: Lanes, y: Lanes, count: int
) -> Lanes:
    """d to the attribute's power."""
    if rule.shape == Shape.LINE or rule.shape == Shape.LABEL or rule.shape == Shape.FLAG:
        d = plain_distance(rule, x, y)
    elif rule.shape == Shape.CIRCLE:
        apart = abs(x - y)
        d = minimum(abs(minimum(apart, rule.last - apart)) * rule.inverse, 1.0)
    else:
        d = _one_by_one(model, rule, left, right, x, y, count)
        d = minimum(d * rule.inverse if rule.shape == Shape.POINT else d, 1.0)
    if rule.power == 1:
        return d
    if rule.power == 2:
        return d * d
    if rule.power == 0.5:
        return sqrt(d)
    for at in range(count):
        d = with_lane(d, lane(d, at) ** rule.power, at)
    return d


@inlined
def farther_end(model: Model, rule: Any, x: Lanes, count: int) -> Lanes:
    """The end of the domain that is farther from each value."""
    if rule.shape == Shape.LINE:
        return select(x - rule.first > rule.last - x, rule.first, rule.last)
    ends = repeat(rule.last)
    above_first = level_rows(model, rule, rule.first)[1]
    below_last = level_rows(model, rule, rule.last)[0]
    for at in range(count):
        below, above = level_rows(model, rule, lane(x, at))
        if below - above_first > below_last - above:
            ends = with_lane(ends, rule.first, at)
    return select(x == rule.first, rule.last, select(x == rule.last, rule.first, ends))


@inlined
def is_allowed(
    model: Model, rule: Any, left: Rows, right: Rows, x: Lanes, y: Lanes, count: int
) -> Lanes:
    """Whether the values meet a constraint. A gap does not."""
    if rule.shape == Shape.POINT:
        kilometres = _one_by_one(model, rule, left, right, x, y, count)
        return kilometres <= rule.reach + _KILOMETRES_OF_ROUNDING
    rounding = _RELATIVE_ROUNDING if rule.reach > 0 else 0.0
    return abs(x - y) <= rule.reach + rounding * maximum(abs(x), abs(y))
