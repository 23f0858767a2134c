"""Bounds the costs of a block's LANES rows from their codes, by look-up tables of bytes.

For one query, leaf and limit, a table holds the least cost of each of an axis's bins, rounded down
to whole units. The work is then the same for every scale and power. A second set of tables does
the same for the overlap that gaps take away, and for the constraints.

With AVX2, a block is first tried on folded tables of costs, which have a quarter of the bins.
"""

from typing import Any

import numpy as np

from duckgower.arrays import Bytes, Singles, aligned
from duckgower.kernels.indexes.axes import Axes
from duckgower.kernels.indexes.leaves import AXES_AT_ONCE, GAP, padded
from duckgower.kernels.jit import inlined
from duckgower.kernels.search.bounds import Terms, known_cost
from duckgower.kernels.simd.lanes import (
    LANES,
    Lanes,
    add_capped,
    bits,
    convert,
    load,
    minimum,
    repeat,
    store,
    with_lane,
)
from duckgower.kernels.simd.lookup import FOLDING_PAYS, TABLE, fold, look_up, look_up_folded

COSTS, BARS, FOLDED = range(3)
"""The sets of tables."""
MOST_UNITS = 65_535.0
"""Where a sum stops growing."""

_FULL = 255.0  # the largest entry of a table
_UNITS_PER_AXIS = 16  # Each look-up loses half a unit on average, so this loses 3% of a budget.


def new_tables(axes: int) -> Bytes:
    """[3, padded axes, TABLE]"""
    tables: Bytes = aligned((3, padded(axes), TABLE), np.uint8)
    tables.fill(0)
    return tables


@inlined
def units_per_cost(axes: int, heaviest: float, budget: float) -> float:
    """How finely to count. A byte should hold two mismatches, unless one is over the budget."""
    units = min(_UNITS_PER_AXIS * axes, _FULL / 2 * budget / heaviest, MOST_UNITS / 2)
    return (max(units, _FULL - 1) + 0.5) / max(budget, 1e-30)


@inlined
def _entries(units: Lanes) -> Lanes:
    return convert(minimum(units, _FULL), np.uint8)


@inlined
def tabulate(
    axes: Axes, terms: Terms, bins: Singles, leaf: int, per_cost: float, tables: Bytes, scratch: Any
) -> None:
    """Fill the tables of costs, and those of the constraints, for one leaf."""
    for index in range(len(axes)):
        axis, term = axes[index], terms[index]
        cost = known_cost(axis, term, bins, (leaf * len(axes) + index) * 2 * TABLE, scratch)
        cost = with_lane(cost, term.gap, GAP)
        if axis.weight == 0:
            store(tables[BARS], index * TABLE, _entries(cost * _FULL))
        else:
            entries = _entries(cost * per_cost)
            store(tables[COSTS], index * TABLE, entries)
            if FOLDING_PAYS:
                store(tables[FOLDED], index * TABLE, fold(entries))


@inlined
def tabulate_overlap(axes: Axes, terms: Terms, may_lack: float, tables: Bytes) -> bool:
    """Fill the tables of lost overlap. Return whether any row could be barred."""
    per_weight, most = (_FULL - 0.5) / max(may_lack, 1e-30), 0.0
    for index in range(len(axes)):
        if axes[index].weight == 0:
            most = np.inf
        elif axes[index].has_gaps:
            most += terms[index].share
            tables[BARS, index, GAP] = min(terms[index].share * per_weight, _FULL)
    return most > may_lack


@inlined
def entries_of(tables: Bytes, codes: Bytes, block: int, axis: int, folded: bool = False) -> Lanes:
    """What each row of a block looks up on one axis."""
    own = load(codes, (block * codes.shape[1] + axis) * LANES)
    if folded:
        return look_up_folded(tables, axis * TABLE, own)
    return look_up(tables, axis * TABLE, own)


@inlined
def row_costs(tables: Bytes, codes: Bytes, block: int, folded: bool = False) -> Lanes:
    """In units, at most the summed costs of each row of a block."""
    total = repeat(np.uint16(0))
    for first in range(0, codes.shape[1], AXES_AT_ONCE):
        some = entries_of(tables, codes, block, first, folded)
        for later in range(1, AXES_AT_ONCE):
            some = add_capped(some, entries_of(tables, codes, block, first + later, folded))
        total = add_capped(total, convert(some, np.uint16))
    return total


@inlined
def is_plainly_over(tables: Bytes, codes: Bytes, block: int, allowance: int) -> bool:
    """Whether the folded tables are enough to put all rows of a block over the allowance."""
    if not FOLDING_PAYS or allowance == MOST_UNITS:
        return False
    return not bits(row_costs(tables[FOLDED], codes, block, True) <= allowance)


@inlined
def unbarred_rows(tables: Bytes, codes: Bytes, block: int) -> int:
    """As bits, the rows of a block that may overlap enough and meet the constraints."""
    total = repeat(np.uint8(0))
    for axis in range(codes.shape[1]):
        total = add_capped(total, entries_of(tables, codes, block, axis))
    return int(bits(total < _FULL))
