"""Lookalikes: rows that differ only in labels with posting lists, such as a customer's number.

To a query that shares none of these labels with a row, each earlier lookalike of that row is at
least as near, and wins a tie. So a row with k earlier lookalikes is among the top k only of queries
that share a label with it. The same holds for a query that shares just one label, and for the
lookalikes that have that label too. Without this, each of thousands of them would be scored.
"""

from typing import NamedTuple

import numpy as np

from duckgower.arrays import Bytes, Integers
from duckgower.kernels.indexes.axes import Axes
from duckgower.kernels.indexes.layout import Layout
from duckgower.kernels.indexes.tree import Tree
from duckgower.kernels.indexes.twins import Distinct, distinct
from duckgower.kernels.jit import kernel
from duckgower.kernels.references import by_reference
from duckgower.kernels.simd.lanes import LANES
from duckgower.rows import Rows
from duckgower.work import in_parallel

MOST_EARLIER = 255
"""Counts stop here. Unless one gets this far, lookalikes are too few to count them by label."""


@by_reference
class Lookalikes(NamedTuple):
    """Both are empty if no label has posting lists."""

    of_rows: Bytes
    """[blocks, 1 + listed labels, LANES]: how many earlier lookalikes each row has: in all, and
    with its own value of each label."""
    of_children: Bytes
    """[nodes, LANES]: the fewest that any row below each child has in all."""


@kernel
def _count(groups: Integers, seen: Bytes, counts: Bytes) -> None:
    for row in range(len(groups)):
        counts[row] = seen[groups[row]]
        seen[groups[row]] += counts[row] < MOST_EARLIER


def _earlier_twins(rows: Distinct) -> Bytes:
    counts = np.empty(len(rows.group), np.uint8)
    _count(rows.group, np.zeros(len(rows.first), np.uint8), counts)
    return counts


def _counts(right: Rows, listed: Integers, threads: int) -> list[Bytes]:
    values = right.values.copy()
    values[listed] = np.isnan(values[listed])
    alike = distinct(values)
    in_all = _earlier_twins(alike)

    def by_label(rule: int) -> Bytes:
        return _earlier_twins(distinct(alike.group, right.values[rule]))

    # With a single label, lookalikes that share it are twins.
    rules = listed if len(listed) > 1 and in_all.max() == MOST_EARLIER else ()
    return [in_all, *in_parallel(by_label, rules, threads)]


def find_lookalikes(
    right: Rows, axes: Axes, layout: Layout, tree: Tree, threads: int
) -> Lookalikes:
    """A count that is left at 0 rules nothing out."""
    listed, blocks = axes["rule"][axes["is_listed"]], len(layout.block_starts) - 1
    if not len(listed):
        return Lookalikes(np.empty((0, 0, LANES), np.uint8), np.empty((0, LANES), np.uint8))
    of_rows = np.zeros((blocks, 1 + len(listed), LANES), np.uint8)
    of_rows[:, 0] = MOST_EARLIER  # for the lanes without a row
    is_row = np.arange(LANES) < np.diff(layout.block_starts)[:, None]
    for plane, counts in enumerate(_counts(right, listed, threads)):
        of_rows[:, plane][is_row] = counts.take(layout.order)
    of_children = np.full((len(tree.children), LANES), MOST_EARLIER, np.uint8)
    for node, (first, count) in enumerate(zip(tree.first_child, tree.children, strict=True)):
        below = of_rows[:, 0] if node < tree.leaves else of_children
        of_children[node, :count] = below[first : first + count].min(axis=1)
    return Lookalikes(of_rows, of_children)
