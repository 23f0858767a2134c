"""The four measures in float64, for DOUBLES pairs of rows at a time."""

import numpy as np

from duckgower.arrays import Floats, aligned
from duckgower.kernels.jit import inlined
from duckgower.kernels.scoring.distances import (
    distance,
    farther_end,
    is_allowed,
    is_plain,
    plain_distance,
)
from duckgower.kernels.simd.lanes import (
    DOUBLES,
    Lanes,
    bits,
    floor,
    is_nan,
    load,
    maximum,
    repeat,
    select,
    store,
)
from duckgower.measures import (
    COMPARED,
    CORRECTED,
    CORRECTION_MARGIN,
    DECIMALS,
    HALF,
    LOWER_BOUND,
    SIMILARITY,
    UPPER_BOUND,
)
from duckgower.rows import Model, Rows

SHARED, LEFT_KNOWN, RIGHT_KNOWN, _LEASTS = range(COMPARED + 1, COMPARED + 5)
"""The rows of `new_scores` after the reported ones. SHARED is the weight that both rows know, or
-inf if they break a constraint, and the next two are the weight that each knows. From _LEASTS on
there is a row of working space for each rule."""


def new_scores(model: Model) -> Floats:
    """[_LEASTS + rules, DOUBLES]"""
    return aligned((_LEASTS + len(model.rules), DOUBLES), np.float64)


@inlined
def rounded(measure: Lanes) -> Lanes:
    return floor(measure * DECIMALS + HALF) / DECIMALS


@inlined
def _corrected(model: Model, first: int, total: Lanes, weight: Lanes, out: Floats) -> Lanes:
    """G′: G, with each gap whose least similarity exceeds G counted at that similarity."""
    bar = total / weight + CORRECTION_MARGIN
    for index in range(first, len(model.rules)):
        least = load(out, (_LEASTS + index) * DOUBLES)
        counted = select(least > bar, model.rules[index].weight, 0.0)
        total += counted * least
        weight += counted
    return total / weight


@inlined
def _values(
    left: Rows, left_at: int, side_by_side: bool, right: Rows, right_at: int, rule: int
) -> tuple[Lanes, Lanes]:
    y = load(right.values, rule * right.values.shape[1] + right_at)
    if side_by_side:
        return load(left.values, rule * left.values.shape[1] + left_at), y
    return repeat(left.values[np.uint64(rule), np.uint64(left_at)]), y


@inlined
def score(
    model: Model,
    left: Rows,
    left_at: int,
    side_by_side: bool,
    right: Rows,
    right_at: int,
    count: int,
    out: Floats,
) -> None:
    """Score the `count` right rows from `right_at` on, into an array from `new_scores`.

    They are compared with the row `left_at`, or side by side with as many rows from there on.
    DOUBLES values are read whatever the count. An undefined measure is NaN.
    """
    # Up to the first gap or rarer shape, this loop gives just what the next would, but faster.
    total, whole, first = repeat(0.0), 0.0, 0
    while first < len(model.rules):
        rule = model.rules[np.uint64(first)]
        x, y = _values(left, left_at, side_by_side, right, right_at, first)
        if rule.weight == 0 or not is_plain(rule) or bits(is_nan(x - y)):
            break
        total += rule.weight * (1.0 - plain_distance(rule, x, y))
        whole, first = whole + rule.weight, first + 1

    weight = shared = left_known = right_known = repeat(whole)
    gap_total = gap_weight = hopeful_weight = best_least = repeat(0.0)
    compared = repeat(float(first))
    for index in range(first, len(model.rules)):
        rule = model.rules[index]
        x, y = _values(left, left_at, side_by_side, right, right_at, index)
        store(out, (_LEASTS + index) * DOUBLES, repeat(0.0))
        if rule.weight == 0:
            shared = select(is_allowed(model, rule, left, right, x, y, count), shared, -np.inf)
            continue
        similarity = 1.0 - distance(model, rule, left, right, x, y, count)
        left_gap, right_gap = is_nan(x), is_nan(y)
        if rule.compares_gaps:
            both = select(left_gap & right_gap, 1.0, 0.0)
            similarity = select(left_gap | right_gap, both, similarity)
            left_gap = right_gap = left_gap & False
        gap = left_gap | right_gap
        skipped = gap | ((x == 0.0) & (y == 0.0)) if rule.has_absence else gap
        total = select(skipped, total, total + rule.weight * similarity)
        weight = select(skipped, weight, weight + rule.weight)
        compared = select(skipped, compared, compared + 1.0)
        shared = select(gap, shared, shared + rule.weight)
        left_known = select(left_gap, left_known, left_known + rule.weight)
        right_known = select(right_gap, right_known, right_known + rule.weight)
        gap_weight = select(gap, gap_weight + rule.weight, gap_weight)
        # All gaps so far are tested, and not this attribute's, which would be harder to predict.
        if not bits(gap_weight > 0.0):
            continue
        known = select(left_gap, y, x)
        hopeful = gap & ~(known == 0.0) if rule.has_absence else gap
        hopeful_weight = select(hopeful, hopeful_weight + rule.weight, hopeful_weight)
        if rule.has_ends:
            # Of two missing values, one may lie at an end of the domain.
            known = select(is_nan(known), rule.first, known)
            end = farther_end(model, rule, known, count)
            least = select(gap, 1.0 - distance(model, rule, left, right, known, end, count), 0.0)
            gap_total += least * rule.weight
            best_least = maximum(best_least, least)
            store(out, (_LEASTS + index) * DOUBLES, least)

    gower = total / weight
    reported = lower = upper = corrected = rounded(gower)
    if bits(gap_weight > 0.0):
        lower = rounded((total + gap_total) / (weight + gap_weight))
        upper = rounded((total + hopeful_weight) / (weight + hopeful_weight))
        upper = select(is_nan(upper) & (gap_weight > 0.0), 0.0, upper)
    if bits(best_least > gower + CORRECTION_MARGIN):
        corrected = rounded(_corrected(model, first, total, weight, out))
    store(out, SIMILARITY * DOUBLES, reported)
    store(out, LOWER_BOUND * DOUBLES, lower)
    store(out, UPPER_BOUND * DOUBLES, upper)
    store(out, CORRECTED * DOUBLES, corrected)
    store(out, COMPARED * DOUBLES, compared)
    store(out, SHARED * DOUBLES, shared)
    store(out, LEFT_KNOWN * DOUBLES, left_known)
    store(out, RIGHT_KNOWN * DOUBLES, right_known)


def new_tile(rows: Rows) -> Rows:
    """Room to score DOUBLES of a table's rows that do not lie side by side."""
    values = aligned((len(rows.values), DOUBLES), np.float64)
    values.fill(np.nan)
    return rows._replace(values=values)
