"""The tree above the leaves. Each node holds the boxes around up to LANES children."""

from typing import NamedTuple

import numpy as np

from duckgower.arrays import Integers, Singles, aligned
from duckgower.kernels.indexes.leaves import HIGH, LOW, Leaves, empty_boxes
from duckgower.kernels.indexes.splits import group
from duckgower.kernels.references import by_reference
from duckgower.kernels.simd.lanes import LANES


@by_reference
class Tree(NamedTuple):
    """Nodes are numbered level by level: the leaves come first, and the root last."""

    boxes: Singles
    """[nodes, axes, 2, LANES]: the box around each child."""
    gaps: Integers
    """[nodes, axes]: as bits, the children that hold a missing value."""
    first_child: Integers
    """[nodes]: the child in lane 0, which the others follow. A leaf's children are blocks."""
    children: Integers
    """[nodes]: how many there are."""
    leaves: int
    height: int


def _parents(boxes: Singles, gaps: Integers, firsts: Integers) -> tuple[Singles, Integers]:
    """The boxes and gaps of the level above, whose nodes start at these children."""
    parent = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(boxes)))
    lane = np.arange(len(boxes)) - firsts[parent]
    above = empty_boxes(len(firsts), boxes.shape[1])
    above[parent, :, LOW, lane] = boxes[:, :, LOW].min(axis=2)
    above[parent, :, HIGH, lane] = boxes[:, :, HIGH].max(axis=2)
    return above, np.bitwise_or.reduceat((gaps != 0).astype(np.int64) << lane[:, None], firsts)


def build_tree(leaves: Leaves, firsts: Integers, cuts: Integers) -> Tree:
    """`firsts` is each leaf's first block, and `cuts` the depth of the split before it."""
    boxes, gaps, first_child = [leaves.boxes], [leaves.gaps], [firsts]
    children, below = [np.diff(firsts, append=len(leaves.codes))], 0
    while len(cuts) > 1:
        firsts = group(cuts, LANES)
        level_boxes, level_gaps = _parents(boxes[-1], gaps[-1], firsts)
        boxes.append(level_boxes)
        gaps.append(level_gaps)
        first_child.append(below + firsts)
        children.append(np.diff(firsts, append=len(cuts)))
        below, cuts = below + len(cuts), cuts[firsts]
    all_boxes = aligned((below + 1, *leaves.boxes.shape[1:]), np.float32)
    return Tree(
        np.concatenate(boxes, out=all_boxes),
        np.concatenate(gaps),
        np.concatenate(first_child),
        np.concatenate(children),
        leaves=len(leaves.boxes),
        height=len(boxes),
    )
