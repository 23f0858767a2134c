"""Rules out rows and boxes that cannot reach a measure, COARSE at a time and in float32.

Every measure is a weighted mean of 1 - d over the attributes that count. So it reaches 1 - limit
only if the excess, the sum of w·(d - limit) over those attributes, is at most 0. The excess is a
plain sum whatever the gaps do to the denominator, and each of its terms has a lower bound.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Integers
from duckgower.kernels.jit import inlined
from duckgower.kernels.marks import Marks
from duckgower.kernels.simd.lanes import (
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
from duckgower.kernels.tree import Tree
from duckgower.measures import CORRECTED, LOWER_BOUND, SIMILARITY, UPPER_BOUND
from duckgower.rows import Model, Rows
from duckgower.schema.scales import Shape

_TERM = np.dtype(
    [
        ("row", np.int32),  # of marks
        ("upper_row", np.int32),
        ("shape", np.int32),
        ("point", np.float32),  # the left row's mark
        ("low", np.float32),  # the same, widened by what rounding may have taken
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

# Terms are grouped by the work they take, so that each group has a loop without branches. For the
# first two, d is min(1, |x - y|); the first has no gaps on the right. The last needs no right row.
_PLAIN, _GAPPED, _GENERAL, _CONSTANT = range(4)

_EPSILON = 2.4e-7  # Four times the relative error of one rounding to float32.
_KEY_COST = 4.0  # Weights add up to 1, so no other terms make up for this.
_MANTISSA = 2.0**23


class Terms(NamedTuple):
    groups: NDArray[Any]
    counts: Integers


def new_terms(model: Model) -> Terms:
    return Terms(
        np.zeros((_CONSTANT + 1, len(model.rules)), _TERM), np.zeros(_CONSTANT + 1, np.int64)
    )


@inlined
def _widened(rule: Any, low: float, high: float) -> tuple[float, float]:
    """The marks of a value, moved apart until no distance from them can come out too large."""
    if rule.shape == Shape.LABEL or rule.shape == Shape.FLAG or rule.shape == Shape.SET:
        return low, high  # Equal places have equal marks, and other places are 1 apart anyway.
    error = _EPSILON * (abs(low) + abs(high) + 2 * (rule.shape == Shape.CIRCLE))
    if rule.shape == Shape.STEPS:
        # The 1 in Podani's numerator; held to the level's own width, so that d(x, x) stays 0.
        error -= rule.inverse if rule.inverse < high - low else high - low
    return low - error, high + error


@inlined
def _group(rule: Any, has_gaps: bool, is_known: bool, measure: int) -> int:
    if not is_known:
        if rule.compares_gaps:
            return _GAPPED
        return _GENERAL if measure == LOWER_BOUND and rule.has_ends else _CONSTANT
    if rule.shape == Shape.POINT or rule.shape == Shape.VECTOR:
        return _GAPPED
    is_binary = rule.shape == Shape.LABEL or rule.shape == Shape.FLAG
    if is_binary or (rule.shape == Shape.LINE and rule.power == 1):
        return _GAPPED if has_gaps else _PLAIN
    return _GENERAL


@inlined
def aim_terms(
    model: Model, tree: Tree, left: Rows, marks: Marks, row: int, measure: int, terms: Terms
) -> float:
    """Set up the terms for a left row. Return the weight that it knows; -1 if it lacks a key."""
    known = 0.0
    for group in range(len(terms.counts)):
        terms.counts[group] = 0
    for index in range(len(model.rules)):
        rule, axis, point = model.rules[index], tree.axes[index], marks[index, row]
        is_known = point == point
        if not is_known and rule.weight == 0:
            return -1.0
        group = _group(rule, axis.has_gaps, is_known, measure)
        term = terms.groups[group, terms.counts[group]]
        terms.counts[group] += 1
        term.row, term.upper_row, term.shape = index, axis.upper_row, rule.shape
        term.point, term.power = point, rule.power
        term.low = term.high = term.least = 0.0
        term.share = rule.weight if is_known and not rule.compares_gaps else 0.0
        known += rule.weight if is_known or rule.compares_gaps else 0.0
        if is_known:
            term.low, term.high = _widened(rule, point, marks[axis.upper_row, row])
            if rule.shape == Shape.SET:
                value = int(left.values[index, row])
                start, stop = left.offsets[value], left.offsets[value + 1]
                term.least = stop - start
                term.shape = Shape.SET if stop > start else Shape.FLAG
        elif group == _GENERAL:
            # With its ends swapped, an interval's distance is that to the farther end.
            term.high = _widened(rule, tree.ends[index, 0], tree.ends[axis.upper_row, 0])[1]
            term.low = _widened(rule, tree.ends[index, 1], tree.ends[axis.upper_row, 1])[0]
            term.least = (term.low - term.high) / 2 if rule.shape == Shape.LINE else 0.0
    return known


@inlined
def _farthest(tree: Tree, rule: Any, term: Any, other_is_missing: bool) -> float:
    """At most the 1 - ls of the left value against a gap, or of a left gap against any value."""
    if not rule.has_ends:
        return 1.0
    first, last = tree.ends[term.upper_row, 0], tree.ends[term.row, 1]
    if term.point == term.point:
        apart = term.low - first if term.low - first > last - term.high else last - term.high
    elif other_is_missing:
        apart = last - first
    else:
        apart = (last - first) / 2 if rule.shape == Shape.LINE else 0.0
    apart -= _EPSILON * (abs(first) + abs(last) + 1)
    apart = 0.0 if apart < 0 else 1.0 if apart > 1 else apart
    return float(apart if rule.power == 1 else apart**rule.power)


@inlined
def price_terms(model: Model, tree: Tree, measure: int, limit: float, terms: Terms) -> float:
    """Set the slopes and holes for a limit. Return the part of the excess that is constant."""
    constant = magnitude = error = 0.0
    for group in range(len(terms.counts)):
        for at in range(terms.counts[group]):
            term = terms.groups[group, at]
            rule = model.rules[term.row]
            matched, mismatched = -rule.weight * limit, rule.weight * (1 - limit)
            # A known right value adds offset + slope·d, and a missing one adds hole.
            offset, slope, hole = matched, rule.weight, 0.0
            if rule.weight == 0:
                slope = hole = _KEY_COST
            elif rule.compares_gaps:
                hole = mismatched
                if term.point != term.point:
                    offset, slope, hole = mismatched, 0.0, matched
            elif measure == UPPER_BOUND:
                hole = matched
            elif measure != SIMILARITY:
                hole = matched + rule.weight * _farthest(tree, rule, term, group != _CONSTANT)
                if measure == CORRECTED and hole > 0:
                    hole = 0.0  # G′ takes a gap only where that raises the mean.
            if group == _CONSTANT:
                offset, slope = hole, 0.0
            elif rule.has_absence and term.point == 0:
                # Against an absence, another absence does not count: only d = 1 does.
                offset, slope, hole = 0.0, mismatched, hole if hole > 0 else 0.0
            term.slope, term.hole = slope, hole - offset
            constant += offset
            magnitude += abs(offset) - (hole if hole < 0 else 0.0)
            error += slope * (term.high - term.low) if group <= _GAPPED else 0.0
    # The positive terms of a row that passes add up to no more than the negative ones.
    return constant - error - magnitude * _EPSILON * (len(model.rules) + 8) - 1e-30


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
    if term.power == 1 or term.shape == Shape.FLAG:
        return distance
    return distance * distance if term.power == 2 else _least_power(distance, term.power)


@inlined
def _box_distance(term: Any, group: int, low: Lanes, high: Lanes) -> Lanes:
    if group == _GENERAL:
        return _least_distance(term, low, high)
    return minimum(maximum(maximum(low - term.high, term.low - high), 0.0), 1.0)


@inlined
def box_cost(term: Any, group: int, low: Lanes, high: Lanes) -> Lanes:
    """At most what a term adds for a known value in a box, or for a gap if the box has none."""
    return select(is_nan(low), term.hole, _box_distance(term, group, low, high) * term.slope)


@inlined
def _add_group(
    tree: Tree, terms: Terms, group: int, block: int, is_leaf: bool, sums: tuple[Lanes, Lanes]
) -> tuple[Lanes, Lanes]:
    """Add a group's terms to the excess and the lost overlap. Constant flags fold away."""
    excess, lost = sums
    other = repeat(np.float32(0))  # Two sums take turns, so that no addition waits for the last.
    size = tree.blocks.shape[1] * COARSE
    lows, highs = block * size, block * size + (0 if is_leaf else size)
    node = np.uint64(block - len(tree.rows)) >> np.uint64(1)
    for at in range(terms.counts[group]):
        term = terms.groups[group, np.uint64(at)]
        low = load(tree.blocks, lows + term.row * COARSE)
        if is_leaf and group != _GENERAL:
            distance = minimum(abs(low - term.low), 1.0)
        else:
            high = load(tree.blocks, highs + term.upper_row * COARSE)
            distance = _box_distance(term, group, low, high)
        if group == _PLAIN:
            excess, other = other, multiply_add(distance, term.slope, excess)
            continue
        cost = select(is_nan(low), term.hole, distance * term.slope)
        if not is_leaf:
            may_lack = as_mask(tree.gaps[node, np.uint32(term.row)])
            cost = select(may_lack, minimum(cost, term.hole), cost)
        excess += cost
        lost = select(is_nan(low), lost + term.share, lost)
    return excess + other, lost


@inlined
def sift(tree: Tree, terms: Terms, block: int, constant: float, spare: float) -> Lanes:
    """A lower bound on each lane's excess; infinite where more than `spare` overlap is lost."""
    sums = repeat(np.float32(constant)), repeat(np.float32(0))
    is_leaf = block < len(tree.rows)
    if is_leaf:
        sums = _add_group(tree, terms, _PLAIN, block, True, sums)
        sums = _add_group(tree, terms, _GAPPED, block, True, sums)
    else:
        sums = _add_group(tree, terms, _PLAIN, block, False, sums)
        sums = _add_group(tree, terms, _GAPPED, block, False, sums)
    excess, lost = _add_group(tree, terms, _GENERAL, block, is_leaf, sums)
    return select(lost > spare, np.inf, excess)
