"""The four measures in float64, for EXACT pairs of rows at a time."""

import math
from typing import Any

import numpy as np

from duckgower.arrays import Floats
from duckgower.kernels.jit import inlined
from duckgower.kernels.simd.lanes import (
    EXACT,
    Lanes,
    bits,
    floor,
    is_nan,
    lane,
    load,
    maximum,
    minimum,
    repeat,
    select,
    sqrt,
    store,
    with_lane,
)
from duckgower.measures import (
    COMPARED,
    CORRECTED,
    CORRECTION_MARGIN,
    DECIMALS,
    EARTH_RADIUS,
    HALF,
    LOWER_BOUND,
    SIMILARITY,
    UPPER_BOUND,
)
from duckgower.rows import Model, Rows
from duckgower.schema.scales import Shape

SHARED, RIGHT_KNOWN, SCORES = range(COMPARED + 1, COMPARED + 4)


@inlined
def span(model: Model, rule: Any, place: float) -> tuple[float, float]:
    at = rule.start + int(place)
    return model.rows_below[at], model.rows_below[at + 1]


@inlined
def _chord(rule: Any, lefts: Rows, rights: Rows, left: float, right: float) -> float:
    total = 0.0
    for at in range(rule.width):
        total += (lefts.coordinates[int(left) + at] - rights.coordinates[int(right) + at]) ** 2
    return total


@inlined
def _kilometres(chord: float) -> float:
    return 2 * EARTH_RADIUS * math.asin(math.sqrt(chord if chord < 4 else 4.0) / 2)


@inlined
def _tabled_distance(
    model: Model, rule: Any, lefts: Rows, rights: Rows, left: float, right: float
) -> float:
    if not abs(left - right) >= 0:
        return 0.0
    if rule.shape == Shape.STEPS:
        first_stop = span(model, rule, left if left < right else right)[1]
        second_start = span(model, rule, right if left < right else left)[0]
        return 0.0 if left == right else float((1 + second_start - first_stop) * rule.inverse)
    if rule.shape != Shape.SET:
        chord = _chord(rule, lefts, rights, left, right)
        apart = chord / 2 if rule.shape == Shape.VECTOR else _kilometres(chord) * rule.inverse
        return apart if apart < 1 else 1.0
    first, first_stop = lefts.offsets[int(left)], lefts.offsets[int(left) + 1]
    second, second_stop = rights.offsets[int(right)], rights.offsets[int(right) + 1]
    sizes, common = first_stop - first + second_stop - second, 0
    while first < first_stop and second < second_stop:
        order = lefts.members[first] - rights.members[second]
        common += order == 0
        first += order <= 0
        second += order >= 0
    return 1 - common / (sizes - common) if sizes else 0.0


@inlined
def _distance(
    model: Model, rule: Any, lefts: Rows, rights: Rows, left: Lanes, right: Lanes, count: int
) -> Lanes:
    """d to the attribute's power. A lane with a gap holds some number in [0, 1]."""
    apart = abs(left - right)
    if rule.shape == Shape.LINE:
        distance = minimum(apart * rule.inverse, 1.0)
    elif rule.shape == Shape.LABEL or rule.shape == Shape.FLAG:
        distance = select(apart > 0.0, 1.0, 0.0)
    elif rule.shape == Shape.CIRCLE:
        distance = minimum(abs(minimum(apart, rule.last - apart)) * rule.inverse, 1.0)
    else:
        distance = repeat(0.0)
        for at in range(count):
            tabled = _tabled_distance(model, rule, lefts, rights, lane(left, at), lane(right, at))
            distance = with_lane(distance, tabled, at)
    if rule.power == 1:
        return distance
    if rule.power == 2:
        return distance * distance
    if rule.power == 0.5:
        return sqrt(distance)
    for at in range(count):
        distance = with_lane(distance, lane(distance, at) ** rule.power, at)
    return distance


@inlined
def _farther_end(model: Model, rule: Any, place: Lanes, count: int) -> Lanes:
    """The end of the domain that is farther from each place."""
    if rule.shape == Shape.LINE:
        return select(place - rule.first > rule.last - place, rule.first, rule.last)
    ends = repeat(rule.last)
    for at in range(count):
        start, stop = span(model, rule, lane(place, at))
        if start - span(model, rule, rule.first)[1] > span(model, rule, rule.last)[0] - stop:
            ends = with_lane(ends, rule.first, at)
    return select(place == rule.first, rule.last, select(place == rule.last, rule.first, ends))


@inlined
def rounded(measure: Lanes) -> Lanes:
    return floor(measure * DECIMALS + HALF) / DECIMALS


@inlined
def score(
    model: Model, left: Rows, left_at: int, right: Rows, right_at: int, count: int, out: Floats
) -> None:
    """Score `count` pairs of rows, which start at these columns of `left` and `right`.

    `out` is from `new_scores`. An undefined measure is NaN.
    """
    total = weight = compared = shared = right_known = repeat(0.0)
    gap_total = gap_weight = hopeful_weight = best_least = repeat(0.0)
    gapped = 0
    for index in range(len(model.rules)):
        rule = model.rules[index]
        x = load(left.values, index * left.values.shape[1] + left_at)
        y = load(right.values, index * right.values.shape[1] + right_at)
        if rule.weight == 0:
            apart = abs(x - y)
            if rule.shape == Shape.POINT:
                for at in range(count):
                    if lane(apart, at) >= 0:
                        chord = _chord(rule, left, right, lane(x, at), lane(y, at))
                        apart = with_lane(apart, _kilometres(chord) - 1e-9, at)
            elif rule.reach > 0:
                apart -= 4e-16 * maximum(abs(x), abs(y))
            shared = select(apart <= rule.reach, shared, -np.inf)
            continue
        similarity = 1.0 - _distance(model, rule, left, right, x, y, count)
        gap, least = is_nan(x) | is_nan(y), repeat(0.0)
        store(out, (SCORES + index) * EXACT, least)
        gapped |= bits(gap)
        right_known += select(is_nan(y) & (not rule.compares_gaps), 0.0, rule.weight)
        if not (gapped or rule.has_absence):  # What follows comes to the same, but slower.
            total, weight = total + rule.weight * similarity, weight + rule.weight
            compared, shared = compared + 1.0, shared + rule.weight
            continue
        if rule.compares_gaps:
            similarity = select(gap, select(is_nan(x) & is_nan(y), 1.0, 0.0), similarity)
            gap = gap & False
        comparable = ~(gap | ((x == 0.0) & (y == 0.0) & rule.has_absence))
        counted = select(comparable, rule.weight, 0.0)
        total += counted * similarity
        weight += counted
        compared += select(comparable, 1.0, 0.0)
        shared += select(gap, 0.0, rule.weight)
        if gapped:
            known = select(is_nan(x), y, x)
            if rule.has_ends:
                # Of two missing values, one may lie at an end of the domain.
                known = select(is_nan(known), rule.first, known)
                farther = _farther_end(model, rule, known, count)
                least = select(
                    gap, 1.0 - _distance(model, rule, left, right, known, farther, count), 0.0
                )
            gap_total += least * rule.weight
            gap_weight += select(gap, rule.weight, 0.0)
            hopeful_weight += select(gap & ~((known == 0.0) & rule.has_absence), rule.weight, 0.0)
            best_least = maximum(best_least, least)
            store(out, (SCORES + index) * EXACT, least)

    gower = total / weight
    reported = lower = upper = corrected = rounded(gower)
    if bits(gap_weight > 0.0):
        lower = rounded((total + gap_total) / (weight + gap_weight))
        upper = rounded((total + hopeful_weight) / (weight + hopeful_weight))
        upper = select(is_nan(upper) & (gap_weight > 0.0), 0.0, upper)
    if bits(best_least > gower + CORRECTION_MARGIN):
        for index in range(len(model.rules)):
            least = load(out, (SCORES + index) * EXACT)
            counted = select(least > gower + CORRECTION_MARGIN, model.rules[index].weight, 0.0)
            total += counted * least
            weight += counted
        corrected = rounded(total / weight)
    store(out, SIMILARITY * EXACT, reported)
    store(out, LOWER_BOUND * EXACT, lower)
    store(out, UPPER_BOUND * EXACT, upper)
    store(out, CORRECTED * EXACT, corrected)
    store(out, COMPARED * EXACT, compared)
    store(out, SHARED * EXACT, shared)
    store(out, RIGHT_KNOWN * EXACT, right_known)


def new_scores(model: Model) -> Floats:
    """A block of scores, followed by a row of working space for each attribute."""
    return np.zeros((SCORES + len(model.rules), EXACT))


def new_tile(model: Model) -> Floats:
    """Room for EXACT rows."""
    return np.zeros((len(model.rules), EXACT))


@inlined
def fill_tile(tile: Floats, places: Floats, row: int) -> None:
    """Put one row into every column of a tile."""
    for index in range(len(tile)):
        store(tile, index * EXACT, repeat(places[index, row]))
