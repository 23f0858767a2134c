"""Drops rows that can at best tie with a query's k-th match, and would lose the tie.

On labels alone, thousands of rows may score just the same. No bound rules a tie out, but there the
measures come in steps: a row whose cost is within one step of the budget cannot be better.
"""

from typing import NamedTuple

import numpy as np

from duckgower.kernels.indexes.axes import Axes
from duckgower.kernels.indexes.index import Index
from duckgower.kernels.jit import inlined
from duckgower.kernels.search.bounds import Terms
from duckgower.kernels.search.collector import MEASURE, RIGHT, Collector, worst_record
from duckgower.kernels.simd.lanes import Lanes, bits, load
from duckgower.measures import DECIMALS, LOWER_BOUND
from duckgower.rows import Model, Rows
from duckgower.schema.scales import Shape

_ROUNDING = 1e-6  # A step is shortened by more than float32 can move a cost.


class Steps(NamedTuple):
    """The least by which a better match must undercut the budget; 0 where that is not known."""

    from_zero: float
    """If the k-th match has nothing in common with the query."""
    otherwise: float


def steps_of(model: Model, axes: Axes, queries: Rows, largest_set: int) -> Steps:
    rules = model.rules[model.rules["weight"] > 0]
    is_label, is_set = rules["shape"] == Shape.LABEL, rules["shape"] == Shape.SET
    if not (is_label | is_set).all():
        return Steps(0.0, 0.0)
    # Two sets that share a member have a similarity of at least 1 / their members.
    members = queries.largest_set + largest_set if is_set.any() else 1
    least = np.where(is_set, np.minimum(rules["power"], 1) / max(1, members), 1)
    from_zero = float((least * rules["weight"]).min())
    # Shares of n labels differ by 1 / n, or by 1 / n² if gaps make their denominators differ.
    otherwise = from_zero / len(rules) if axes["has_gaps"].any() else from_zero
    if is_set.any() or np.ptp(rules["weight"]):
        otherwise = 0.0
    return Steps(max(0.0, from_zero - _ROUNDING), max(0.0, otherwise - _ROUNDING))


@inlined
def losing_ties(
    steps: Steps,
    collector: Collector,
    query: int,
    index: Index,
    terms: Terms,
    start: int,
    savings: Lanes,
) -> int:
    """As bits, the rows from `start` on that cannot outrank the query's k-th match, given the most
    by which each may undercut the budget."""
    if collector.sizes[query] < collector.wanted.k:
        return 0
    worst, known = collector.records[worst_record(collector, query)], 0.0
    for at in range(len(index.axes)):
        known += terms[at].counted
    # Ties go to the greater lower bound first. On labels, none is above the measure times `known`.
    step = steps.otherwise if worst[MEASURE] else steps.from_zero
    if step == 0 or worst[LOWER_BOUND] < worst[MEASURE] * known - 2 / DECIMALS:
        return 0
    return int(bits((savings < step) & (load(index.positions, start) > np.int32(worst[RIGHT]))))
