"""Rules out rows and boxes that cannot reach a measure, COARSE at a time and in float32.

Every measure is a weighted mean of 1 - d over the attributes that count. So it reaches 1 - limit
only if the excess, the sum of w·(d - limit) over those attributes, is at most 0. The excess is a
plain sum whatever the gaps do to the denominator, and each of its terms has a lower bound.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from duckgower.encoding import Model
from duckgower.kernels.jit import inlined
from duckgower.kernels.lanes import (
    COARSE,
    Lanes,
    as_mask,
    count_bits,
    float_bits,
    floor,
    from_bits,
    is_nan,
    load,
    maximum,
    minimum,
    multiply_add,
    repeat,
    select,
    to_float,
    to_integer,
)
from duckgower.kernels.marks import Marks
from duckgower.kernels.score import CORRECTED, LOWER_BOUND, SIMILARITY, UPPER_BOUND, span
from duckgower.kernels.tree import Tree
from duckgower.schema.scales import Shape

TERM = np.dtype(
    [
        ("row", np.int32),  # of marks
        ("upper_row", np.int32),
        ("shape", np.int32),
        ("is_plain", np.bool_),  # for a right row, d is min(1, |mark - point|)
        ("has_gaps", np.bool_),
        ("point", np.float32),
        ("low", np.float32),  # the left value, widened by what rounding may have taken
        ("high", np.float32),
        ("least", np.float32),  # d is at least this; for a set, the left set's size
        ("power", np.float32),
        ("slope", np.float32),  # a known right value adds slope·d to the excess,
        ("hole", np.float32),  # and a missing one adds this,
        ("share", np.float32),  # and takes this from the overlap
    ],
    align=True,
)
"""One attribute's part in the excess, for one left row."""

_EPSILON = 2.4e-7  # Four times the relative error of one rounding to float32.
_KEY_COST = 4.0  # Weights add up to 1, so no other terms make up for this.
_MANTISSA = 2.0**23


@inlined
def _aim(term: Any, rule: Any, low: float, high: float) -> None:
    """Point a term at the marks from `low` to `high`."""
    error = _EPSILON * (abs(low) + abs(high) + 2 * (rule.shape == Shape.CIRCLE))
    if rule.shape == Shape.LABEL or rule.shape == Shape.FLAG or rule.shape == Shape.SET:
        error = 0.0  # Equal places have equal marks, and other places are 1 apart anyway.
    if rule.shape == Shape.STEPS:
        # The 1 in Podani's numerator; held to the level's own width, so that d(x, x) stays 0.
        error -= rule.inverse if rule.inverse < high - low else high - low
    term.low, term.high = low - error, high + error


@inlined
def aim_terms(
    model: Model, tree: Tree, places: Any, marks: Marks, row: int, measure: int, terms: NDArray[Any]
) -> tuple[int, float]:
    """Set up the terms for a left row. Return their number, and the weight that the row knows."""
    count, known = 0, 0.0
    for index in range(len(model.rules)):
        rule, axis, term = model.rules[index], tree.axes[index], terms[count]
        term.row, term.upper_row, term.has_gaps = index, axis.upper_row, axis.has_gaps
        term.shape, term.power, term.least = rule.shape, rule.power, 0.0
        term.point = marks[index, row]
        term.is_plain = rule.shape <= Shape.FLAG and rule.power == 1
        term.share = 0.0 if rule.compares_gaps or term.point != term.point else rule.weight
        known += rule.weight if rule.compares_gaps or term.point == term.point else 0.0
        if term.point == term.point:
            _aim(term, rule, term.point, marks[axis.upper_row, row])
            if rule.shape == Shape.SET:
                start, stop = span(model, rule, places[index, row])
                term.least = stop - start
                term.shape = Shape.SET if stop > start else Shape.FLAG
        elif measure == LOWER_BOUND and rule.has_ends and not rule.compares_gaps:
            # With its ends swapped, an interval's distance is that to the farther end.
            _aim(term, rule, tree.ends[index, 0], tree.ends[axis.upper_row, 0])
            high = term.high
            _aim(term, rule, tree.ends[index, 1], tree.ends[axis.upper_row, 1])
            term.high, term.is_plain = high, False
            term.least = (term.low - high) / 2 if rule.shape == Shape.LINE else 0.0
        else:
            term.shape, term.is_plain, term.low, term.high = Shape.LABEL, True, 0.0, 0.0
            if measure == SIMILARITY and not rule.compares_gaps:
                continue
        count += 1
    return count, known


@inlined
def _farthest(tree: Tree, rule: Any, term: Any) -> float:
    """At most 1 - ls of the left value; if that is missing, at most 1 - ls of any right value."""
    if not rule.has_ends:
        return 1.0
    first, last = tree.ends[term.upper_row, 0], tree.ends[term.row, 1]
    apart = (last - first) / 2
    if term.point == term.point:
        apart = term.low - first if term.low - first > last - term.high else last - term.high
    elif rule.shape == Shape.STEPS:
        apart = 0.0
    apart -= _EPSILON * (abs(first) + abs(last) + 1)
    apart = 0.0 if apart < 0 else 1.0 if apart > 1 else apart
    return float(apart if rule.power == 1 else apart**rule.power)


@inlined
def price_terms(model: Model, tree: Tree, measure: int, limit: float, terms: NDArray[Any]) -> float:
    """Set the slopes and holes for a limit. Return the part of the excess that is constant."""
    constant = magnitude = error = 0.0
    for at in range(len(terms)):
        term = terms[at]
        rule = model.rules[term.row]
        is_known = term.point == term.point
        matched, mismatched = -rule.weight * limit, rule.weight * (1 - limit)
        # A known right value adds offset + slope·d, and a missing one adds hole.
        offset, slope, hole = matched, rule.weight, 0.0
        if rule.weight == 0:
            slope = hole = _KEY_COST
        elif rule.compares_gaps:
            hole = mismatched if is_known else matched
            if not is_known:
                offset, slope = mismatched, 0.0
        else:
            if measure == UPPER_BOUND:
                hole = matched
            elif measure != SIMILARITY:
                hole = matched + rule.weight * _farthest(tree, rule, term)
                if measure == CORRECTED and hole > 0:
                    hole = 0.0  # G′ takes a gap only where that raises the mean.
            if not is_known and term.is_plain:
                offset, slope = hole, 0.0
        if rule.has_absence and term.point == 0:
            # Against an absence, another absence does not count: only d = 1 does.
            offset, slope = 0.0, mismatched
            hole = hole if hole > 0 else 0.0
        term.slope, term.hole = slope, hole - offset
        constant += offset
        magnitude += abs(offset) + (abs(hole) if hole < 0 else 0.0)
        error += slope * (term.high - term.low) if term.is_plain else 0.0
    # The positive terms of a row that passes add up to no more than the negative ones.
    return constant - error - magnitude * _EPSILON * (len(terms) + 8) - 1e-30


@inlined
def _least_power(base: Lanes, power: float) -> Lanes:
    """At most base ** power, and within a few percent of it.

    A float's bits are its log2, drawn with straight lines between the powers of two. Each
    parabola below bends that line towards the curve without crossing it.
    """
    logarithm = to_float(float_bits(base)) * (1 / _MANTISSA) - 127.0
    fraction = logarithm - floor(logarithm)
    exponent = maximum((logarithm + fraction * (1.0 - fraction) * 0.278 - 1e-4) * power, -126.0)
    fraction = exponent - floor(exponent)
    exponent -= fraction * (1.0 - fraction) * 0.387 + 1e-4
    return select(base > 1e-30, from_bits(to_integer((exponent + 127.0) * _MANTISSA)), 0.0)


@inlined
def _least_distance(term: Any, low: Lanes, high: Lanes) -> Lanes:
    """At most the d of any value whose marks lie between `low` and `high`."""
    if term.shape == Shape.SET:
        # A bit in some right set only is an unshared member. So is a left bit in no right set.
        signature = to_integer(repeat(term.point))
        unshared = to_float(count_bits(signature & ~to_integer(maximum(high, 0.0))))
        added = to_float(count_bits(to_integer(maximum(low, 0.0)) & ~signature))
        distance = (unshared + added) / (term.least + added)
    else:
        distance = maximum(low - term.high, term.low - high)
        if term.shape == Shape.CIRCLE:
            distance = minimum(distance, 2.0 - maximum(high - term.low, term.high - low))
        distance = minimum(maximum(distance, maximum(repeat(term.least), 0.0)), 1.0)
    if term.power == 1 or term.shape == Shape.LABEL or term.shape == Shape.FLAG:
        return distance
    return distance * distance if term.power == 2 else _least_power(distance, term.power)


@inlined
def sift(tree: Tree, terms: NDArray[Any], block: int, constant: float, spare: float) -> Lanes:
    """A lower bound on each lane's excess; infinite where more than `spare` overlap is lost."""
    size = tree.blocks.shape[1] * COARSE
    is_leaf = block < len(tree.rows)
    lows, highs = block * size, block * size + (0 if is_leaf else size)
    excess, lost = repeat(np.float32(constant)), repeat(np.float32(0))
    for at in range(len(terms)):
        term = terms[np.uint64(at)]
        low = load(tree.blocks, lows + term.row * COARSE)
        if is_leaf and term.is_plain:
            distance = minimum(abs(low - term.low), 1.0)
        else:
            distance = _least_distance(
                term, low, load(tree.blocks, highs + term.upper_row * COARSE)
            )
        if not term.has_gaps:
            excess = multiply_add(distance, term.slope, excess)
            continue
        cost = select(is_nan(low), term.hole, distance * term.slope)
        if not is_leaf:
            may_lack = as_mask(tree.gaps[(block - len(tree.rows)) >> 1, term.row])
            cost = select(may_lack, minimum(cost, term.hole), cost)
        excess += cost
        lost = select(is_nan(low), lost + term.share, lost)
    return select(lost > spare, np.inf, excess)
