"""Lower bounds on a query's distance from the rows in a box, LANES boxes at a time, in float32.

A measure is a weighted mean of 1 - d over the attributes that count, so with gaps its denominator
differs from pair to pair. But a mean stays within a limit just if it does so with the limit itself
in place of each attribute that does not count. So a pair reaches 1 - limit only if

    Σ w·(d if the attribute counts, else limit) ≤ limit,

which is a plain sum whatever the gaps. Its terms are called costs, and each has a lower bound.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Integers, Singles
from duckgower.kernels.indexes.axes import STEEP, Axes, on_line
from duckgower.kernels.indexes.dummies import mark_of
from duckgower.kernels.indexes.leaves import HIGH, LOW
from duckgower.kernels.indexes.tree import Tree
from duckgower.kernels.jit import inlined, subroutine
from duckgower.kernels.scoring.distances import level_rows
from duckgower.kernels.search.collector import Wanted
from duckgower.kernels.simd.lanes import (
    LANES,
    Lanes,
    as_mask,
    convert,
    floor,
    load,
    maximum,
    minimum,
    reinterpret,
    repeat,
    select,
    store,
)
from duckgower.measures import (
    CORRECTED,
    EARTH_RADIUS,
    LOWER_BOUND,
    OVERLAP_TOLERANCE,
    SIMILARITY,
    UPPER_BOUND,
)
from duckgower.rows import Model, Rows
from duckgower.schema.scales import Shape

TERM = np.dtype(
    [
        ("low", np.float32),  # the query's place on the axis, widened by what rounding may take
        ("high", np.float32),
        ("slope", np.float32),  # A known right value at a difference t costs slope·t,
        ("least", np.float32),  # but no less than this,
        ("most", np.float32),  # and no more than this. It is 0 if the right value has no say.
        ("gap", np.float32),  # A missing right value costs this,
        ("share", np.float32),  # and takes this much weight from the overlap.
        ("is_absent", np.bool_),  # The query has an absent flag or an empty set.
        ("gap_distance", np.float64),  # The d of a gap that counts; infinite if it never does.
        ("counted", np.float64),  # The weight that the limit may be spent on.
        ("floor", np.float64),  # Of dummies: what every row costs, which the others leave out.
    ],
    align=True,
)
"""One axis's cost, for one query. `least` and `gap` depend on the limit."""

Terms = NDArray[Any]

EPSILON = 2.4e-7
"""Four times the relative error of one rounding to float32."""

_FORBIDDEN = 4.0  # The cost of breaking a constraint, which is above any limit.
_MANTISSA = 2.0**23


@inlined
def _interval(model: Model, axis: Any, value: float, projected: float) -> tuple[float, float]:
    """A value's place, widened until no distance from it can come out too large."""
    rule = model.rules[axis.rule]
    if axis.shape == Shape.LABEL or axis.shape == Shape.FLAG:
        return projected, projected  # Equal values are equal in float32 too.
    high, error = projected, EPSILON * (2 * abs(projected) + 2 * (axis.shape == Shape.CIRCLE))
    if axis.shape == Shape.STEPS:
        high = on_line(axis, level_rows(model, rule, value)[1])
        # Podani's numerator has a 1. It is held to the level's width, so that d(x, x) stays 0.
        error = 2 * EPSILON * high - min(axis.scale, high - projected)
    elif axis.weight == 0:
        is_point = axis.shape == Shape.POINT
        reach = rule.reach / EARTH_RADIUS + 1e-12 if is_point else rule.reach + 1e-15 * abs(value)
        error += reach * axis.scale * (1 + 2 * EPSILON)
    return projected - error, high + error


@inlined
def _gap_distance(
    rule: Any, axis: Any, low: float, high: float, ends: tuple[float, float], measure: int
) -> float:
    """At most the d that a measure takes for a gap against this interval."""
    if rule.compares_gaps:
        return 1.0
    if measure == SIMILARITY or measure == UPPER_BOUND:
        return np.inf if measure == SIMILARITY else 0.0
    if not rule.has_ends:
        return 1.0
    apart = max(low - ends[0], ends[1] - high) - EPSILON * (abs(ends[0]) + abs(ends[1]) + 1)
    apart = 0.0 if apart < 0 else 1.0 if apart > 1 else apart
    return float(apart if axis.power == 1 else apart**rule.power)


@inlined
def _inner_ends(model: Model, rule: Any, axis: Any) -> tuple[float, float]:
    """Where the domain's first value stops on the axis, and where its last one starts."""
    first, last = rule.first, rule.last
    if axis.shape == Shape.STEPS and rule.has_ends:
        first, last = level_rows(model, rule, first)[1], level_rows(model, rule, last)[0]
    return on_line(axis, first), on_line(axis, last)


@inlined
def _set_gap_term(rule: Any, axis: Any, ends: tuple[float, float], measure: int, term: Any) -> None:
    """The term of an axis on which the query has a gap."""
    # No value is nearer than the middle to the farther end of the domain.
    middle = (ends[0] + ends[1]) / 2
    term.gap_distance = _gap_distance(rule, axis, middle, middle, ends, measure)
    if axis.shape == Shape.STEPS and 0 < term.gap_distance < np.inf and not rule.compares_gaps:
        term.gap_distance = 0.0  # One level may span the whole middle.
    term.low = term.high = term.slope = term.most = term.share = 0.0
    if rule.compares_gaps:
        term.low, term.high, term.slope, term.most = np.inf, -np.inf, STEEP, axis.weight
        term.gap_distance = 0.0
    elif measure == LOWER_BOUND and rule.has_ends and axis.shape == Shape.LINE:
        # With its ends swapped, an interval's distance is that to the farther end.
        error = EPSILON * (abs(ends[0]) + abs(ends[1]) + 1)
        term.low, term.high = ends[1] - error, ends[0] + error
        term.slope, term.most = axis.slope, axis.weight


@inlined
def _set_dummy_term(
    axis: Any, weight: float, queries: Rows, query: int, measure: int, term: Any
) -> int:
    """The term of dummies of this weight each. Return how many of them the query knows.

    A mark changes the distance of a row that has none. The least change is taken as it is, and
    every other as the second least. That is exact if the query is marked once or never.
    """
    known, unmarked, best, least, second = 0, 0.0, -1, 0.0, 1.0
    for dummy in range(axis.dummies):
        value, mark, change = queries.values[axis.rule + dummy, query], mark_of(axis, dummy), 0.0
        if value == value:
            apart = min(abs(value - (1 - mark)), 1.0)
            known, unmarked, change = known + 1, unmarked + apart, min(abs(value - mark), 1) - apart
        if change < least:
            second = min(second, least) if best >= 0 else second
            best, least = dummy, change
        else:
            second = min(second, change)
    # Against 0 or 1, a gap counts as 1 away in the lower bound, and as 0 in the upper.
    gaps = axis.dummies - known if measure in (LOWER_BOUND, UPPER_BOUND) else 0
    term.counted = weight * (known + gaps)
    term.floor = weight * (unmarked + least + gaps * (measure == LOWER_BOUND))
    term.low = term.high = best
    term.slope, term.most, term.gap = axis.slope, weight * (second - least), -weight * least
    return known


@inlined
def set_terms(
    model: Model,
    axes: Axes,
    queries: Rows,
    projected: Singles,
    query: int,
    wanted: Wanted,
    terms: Terms,
) -> float:
    """Set up a query's terms. Return at least how much of the weight that it knows a match may
    lack, which is negative if nothing can match."""
    known, lightest, needs_ends = 0.0, 1.0, wanted.measure in (LOWER_BOUND, CORRECTED)
    for index in range(len(axes)):
        axis, term = axes[index], terms[index]
        rule, value = model.rules[axis.rule], queries.values[axis.rule, query]
        if axis.dummies:
            count = _set_dummy_term(axis, rule.weight, queries, query, wanted.measure, term)
            known, lightest = known + count * rule.weight, min(lightest, rule.weight)
            continue
        ends = _inner_ends(model, rule, axis) if needs_ends else (0.0, 0.0)
        term.is_absent = rule.has_absence and value == 0
        if value == value or rule.compares_gaps:
            known += axis.weight
            lightest = axis.weight if 0 < axis.weight < lightest else lightest
        if value != value:
            if axis.weight == 0:
                return -1.0
            _set_gap_term(rule, axis, ends, wanted.measure, term)
            continue
        low, high = _interval(model, axis, value, np.float64(projected[index, query]))
        term.low, term.high, term.slope, term.most = low, high, axis.slope, axis.weight
        term.share = 0.0 if rule.compares_gaps else axis.weight
        term.gap_distance = _gap_distance(rule, axis, low, high, ends, wanted.measure)
        if term.is_absent and term.gap_distance == 0:
            term.gap_distance = np.inf  # The upper bound skips a gap that faces an absence.
    needed = wanted.min_overlap * known * OVERLAP_TOLERANCE
    if wanted.measure == SIMILARITY or wanted.measure == CORRECTED:
        needed = max(needed, lightest)  # They are undefined unless some attribute is shared.
    return -1.0 if known < needed else (known - needed) * 1.001 + known * 1e-6


@inlined
def set_limit(model: Model, axes: Axes, measure: int, limit: float, terms: Terms) -> float:
    """Set the costs that depend on the limit. Return the budget: the most that the costs of a
    match can add up to, in float32, on the axes where the right row has a say."""
    budget = savings = 0.0
    for index in range(len(axes)):
        axis, term = axes[index], terms[index]
        if axis.weight == 0:
            term.slope, term.least, term.most, term.gap = STEEP, 0.0, _FORBIDDEN, _FORBIDDEN
            continue
        if axis.dummies:
            budget, savings = budget + term.counted * limit, savings - term.floor
            continue
        # G′ takes a gap only where that raises the mean.
        is_optional = measure == CORRECTED and not model.rules[axis.rule].compares_gaps
        is_skipped = term.gap_distance > (limit if is_optional else 1.0)
        gap = axis.weight * (limit if is_skipped else term.gap_distance)
        term.counted = axis.weight if term.most else 0.0
        if term.most == 0:
            savings += axis.weight * limit - gap
            term.least = term.gap = 0.0
        else:
            budget += axis.weight * limit
            # An absence is 1 away from a presence, and does not count against another absence.
            term.least, term.gap = axis.weight * limit if term.is_absent else 0.0, gap
    return budget + savings + (budget + abs(savings)) * EPSILON * (len(axes) + 8) + 1e-30


@inlined
def least_power(base: Lanes, power: float) -> Lanes:
    """At most base ** power, and within a few percent of it.

    A float's bits are its log2, drawn with straight lines between the powers of two. Each
    parabola below bends that line towards the curve without crossing it.
    """
    if power == 1 or power == 2:
        return base if power == 1 else base * base
    logarithm = convert(reinterpret(base, np.int32), np.float32) * (1 / _MANTISSA) - 127.0
    fraction = logarithm - floor(logarithm)
    exponent = maximum((logarithm + fraction * (1.0 - fraction) * 0.278 - 1e-4) * power, -126.0)
    fraction = exponent - floor(exponent)
    exponent -= fraction * (1.0 - fraction) * 0.387 + 1e-4
    raised = reinterpret(convert((exponent + 127.0) * _MANTISSA, np.int32), np.float32)
    return select(base > 1e-30, raised, 0.0)


@subroutine
def _curved_cost(axis: Any, term: Any, boxes: Singles, at: int, out: Singles) -> None:
    low, high = load(boxes, at + LOW * LANES), load(boxes, at + HIGH * LANES)
    apart = maximum(low - term.high, term.low - high)
    if axis.shape == Shape.CIRCLE and term.low <= term.high:
        apart = minimum(apart, 2.0 - maximum(high - term.low, term.high - low))
    apart = minimum(maximum(apart, 0.0), 1.0)
    most = np.float64(term.most)
    if axis.shape == Shape.POINT and axis.power > 1:
        most *= 3.0 ** (1 - axis.power)  # The power of a mean of three is at least this much.
    cost = least_power(apart, axis.power) * most
    store(out, 0, select(low > high, term.most, cost))


@inlined
def known_cost(axis: Any, term: Any, boxes: Singles, at: int, scratch: Singles) -> Lanes:
    """At most the cost of any known value in each of the boxes that start at this offset."""
    if not axis.is_straight:
        _curved_cost(axis, term, boxes, at, scratch)
        return load(scratch, 0)
    low, high = load(boxes, at + LOW * LANES), load(boxes, at + HIGH * LANES)
    apart = maximum(low - term.high, term.low - high)
    return maximum(minimum(apart * term.slope, term.most), term.least)


@inlined
def child_costs(
    tree: Tree,
    axes: Axes,
    terms: Terms,
    node: int,
    holders: Integers,
    may_lack: float,
    scratch: Singles,
) -> Lanes:
    """At most the summed costs of any row below each child of a node; infinite if all of a
    child's rows lack more of the query's weight than they may. `holders` has, for each axis,
    the bits of the children that may hold the query's value."""
    total = lacking = repeat(np.float32(0))
    for index in range(len(axes)):
        axis, term, at = axes[index], terms[index], (node * len(axes) + index) * 2 * LANES
        cost = known_cost(axis, term, tree.boxes, at, scratch)
        if holders[index] != -1:
            cost = select(as_mask(holders[index]), cost, term.most)
        if axis.has_gaps or axis.dummies:
            has_gap = as_mask(tree.gaps[np.uint64(node), index])
            cost = select(has_gap, minimum(cost, term.gap), cost)
            is_all_gaps = load(tree.boxes, at + LOW * LANES) == np.inf
            lacking = select(is_all_gaps, lacking + term.share, lacking)
        total += cost
    return select(lacking > may_lack, np.inf, total)
