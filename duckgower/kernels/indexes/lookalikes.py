"""Lookalikes: rows that differ only in labels with posting lists, such as a customer's number.

To a query that shares none of these labels with a row, each earlier lookalike of that row is at
least as near, and wins a tie. So a row with k earlier lookalikes is among the top k only of queries
that share a label with it. The same holds for a query that shares just one label, and for the
lookalikes that have that label too. Without this, each of thousands of them would be scored.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from duckgower.arrays import Bytes, Integers
from duckgower.kernels.indexes.axes import Axes
from duckgower.kernels.indexes.layout import Layout
from duckgower.kernels.indexes.tree import Tree
from duckgower.kernels.indexes.twins import distinct
from duckgower.kernels.references import by_reference
from duckgower.kernels.simd.lanes import LANES
from duckgower.rows import Rows
from duckgower.runs import place_in_run
from duckgower.work import checkpoint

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


def _count_earlier(groups: Integers) -> Integers:
    """For each row, how many earlier ones are in its group."""
    keys, counts = np.sort(groups << 32 | np.arange(len(groups))), np.empty_like(groups)
    counts[keys & 0xFFFF_FFFF] = place_in_run(keys >> 32)
    return counts.clip(max=MOST_EARLIER)


def _counts(right: Rows, listed: Integers) -> Iterator[Integers]:
    values = right.values.copy()
    values[listed] = np.isnan(values[listed])
    groups = distinct(values).group
    yield (in_all := _count_earlier(groups))
    for rule in listed if len(listed) > 1 and in_all.max() == MOST_EARLIER else ():
        checkpoint()
        yield _count_earlier(distinct(groups, right.values[rule]).group)


def find_lookalikes(right: Rows, axes: Axes, layout: Layout, tree: Tree) -> Lookalikes:
    """A count that is left at 0 rules nothing out."""
    listed, blocks = axes["rule"][axes["is_listed"]], len(layout.block_starts) - 1
    if not len(listed):
        return Lookalikes(np.empty((0, 0, LANES), np.uint8), np.empty((0, LANES), np.uint8))
    of_rows, seats = np.zeros((blocks, 1 + len(listed), LANES), np.uint8), layout.seats()
    of_rows[:, 0] = MOST_EARLIER
    for plane, counts in enumerate(_counts(right, listed)):
        of_rows[seats // LANES, plane, seats % LANES] = counts[layout.order]
    of_children = np.full((len(tree.children), LANES), MOST_EARLIER, np.uint8)
    for node, (first, count) in enumerate(zip(tree.first_child, tree.children, strict=True)):
        below = of_rows[:, 0] if node < tree.leaves else of_children
        of_children[node, :count] = below[first : first + count].min(axis=1)
    return Lookalikes(of_rows, of_children)
