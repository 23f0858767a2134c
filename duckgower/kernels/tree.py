"""The index of the right table: a tree of blocks, each with COARSE lanes.

A leaf's lanes are distinct rows. A node's lanes are boxes around its children: it takes two
blocks, one of lower marks and one of upper marks.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Floats, Integers, aligned
from duckgower.kernels.marks import Marks, mark, origins, upper_rows
from duckgower.kernels.simd.lanes import COARSE
from duckgower.kernels.splits import gather, split
from duckgower.kernels.twins import next_twins
from duckgower.rows import Model, Rows
from duckgower.schema.scales import Shape

_AXIS = np.dtype([("upper_row", np.int64), ("has_gaps", np.bool_)], align=True)


class Tree(NamedTuple):
    blocks: Marks
    """By block, row of marks and lane. Leaves come first, and the root last."""
    gaps: NDArray[np.uint32]
    """By node and row of marks: the lanes whose box holds a missing value."""
    filled: Integers
    """By block: the lanes in use, as bits."""
    first_child: Integers
    """By node: the child in lane 0. The others follow it."""
    rows: Integers
    """By leaf and lane: the first row of the table with these values."""
    next_twin: Integers
    places: Floats
    right: Rows
    axes: NDArray[Any]
    ends: Marks
    """The marks of both ends of each domain."""
    origin: Floats
    height: int


def _lanes(starts: Integers, total: int) -> tuple[Integers, Integers]:
    """Deal items into blocks. Spare lanes repeat the last item, which leaves boxes as they are."""
    stops = np.append(starts[1:], total)
    items = np.minimum(starts[:, None] + np.arange(COARSE), stops[:, None] - 1)
    return items, (1 << (stops - starts)) - 1


def _enclose(blocks: Marks, is_set: NDArray[np.bool_], upper: bool) -> Marks:
    """One side of the box around each block. For a set: the bits in every lane, or in any."""
    fold, fold_bits = (np.fmax, np.bitwise_or) if upper else (np.fmin, np.bitwise_and)
    sides: Marks = fold.reduceat(blocks.ravel(), np.arange(0, blocks.size, COARSE))
    sides = sides.reshape(blocks.shape[:2])
    for index in np.flatnonzero(is_set):
        signatures = np.nan_to_num(blocks[:, index], nan=0 if upper else -1).astype(np.int32)
        sides[:, index] = fold_bits.reduce(signatures, axis=1) + 0 * sides[:, index]  # keeps NaN
    return sides


def _as_bits(flags: NDArray[np.bool_]) -> NDArray[np.uint32]:
    packed = np.packbits(flags, axis=None, bitorder="little")
    return packed.view(np.uint32).reshape(flags.shape[:2])


def _levels(cuts: Integers) -> list[tuple[Integers, Integers]]:
    """From the leaves up: each node's children on the level below, and its lanes in use."""
    levels = []
    while len(cuts) > 1:
        starts = gather(cuts)
        levels.append(_lanes(starts, len(cuts)))
        cuts = cuts[starts]
    return levels


def _fill_nodes(model: Model, tree: Tree, levels: list[tuple[Integers, Integers]]) -> None:
    """Draw the boxes level by level, around leaves that are filled already."""
    blocks, leaves, is_set = tree.blocks, len(tree.rows), model.rules["shape"] == Shape.SET
    lows = highs = blocks[:leaves]
    lacking = _as_bits(np.isnan(lows)) != 0
    node, below, stride = 0, 0, 1
    for children, lanes in levels:
        level = slice(node, node + len(children))
        start, stop = leaves + 2 * level.start, leaves + 2 * level.stop
        for side, enclosed in enumerate((lows, highs)):
            sides = _enclose(enclosed, is_set, upper=bool(side))
            blocks[start + side : stop : 2] = sides[children].transpose(0, 2, 1)
        tree.gaps[level] = _as_bits(lacking[children].transpose(0, 2, 1))
        tree.filled[start:stop:2], tree.first_child[level] = lanes, below + stride * children[:, 0]
        lows, highs = blocks[start:stop:2], blocks[start + 1 : stop : 2]
        lacking, node, below, stride = tree.gaps[level] != 0, level.stop, start, 2
    tree.axes["upper_row"], tree.axes["has_gaps"] = upper_rows(model), lacking[0, : len(is_set)]


def build_tree(model: Model, right: Rows, previous: Integers | None, sort: bool) -> Tree:
    """Index at least one row, given its chains of twins if they are known.

    Unsorted, the tree prunes little, but it costs next to nothing and its leaves are full.
    """
    places = right.values
    rules, origin = model.rules, origins(model, places)
    marks = mark(model, right, origin)
    if previous is None:
        previous = np.full(places.shape[1], -1)
    order = np.flatnonzero(previous < 0)
    if sort:
        order, starts, cuts = split(model, marks, order)
    else:
        starts = np.arange(0, len(order), COARSE)
        cuts = -(starts & -starts)  # The rounder the number, the shallower the cut.
    (items, lanes), levels = _lanes(starts, len(order)), _levels(cuts)
    nodes = sum(len(children) for children, _ in levels)
    domains = np.where(rules["has_ends"], [rules["first"], rules["last"]], np.nan).T
    tree = Tree(
        blocks=aligned((len(items) + 2 * nodes, len(marks), COARSE), np.float32),
        gaps=np.zeros((nodes, len(marks)), np.uint32),
        filled=np.append(lanes, np.zeros(2 * nodes, np.int64)),
        first_child=np.empty(nodes, np.int64),
        rows=order[items],
        next_twin=next_twins(previous),
        places=places,
        right=right,
        axes=np.empty(len(rules), _AXIS),
        ends=mark(model, Rows(domains), origin),
        origin=origin,
        height=len(levels) + 1,
    )
    for index in range(len(marks)):
        tree.blocks[: len(items), index] = marks[index][tree.rows]
    del marks
    _fill_nodes(model, tree, levels)
    return tree


def divide(tree: Tree, most: float) -> Integers:
    """The tree as rows of (block, lanes), with about this many leaves below each."""
    leaves, most = len(tree.rows), max(COARSE, most)
    root = len(tree.blocks) - (2 if leaves > 1 else 1)
    if leaves <= most:
        return np.array([(root, tree.filled[root])])
    # Take the nodes two levels above the leaves, a few lanes at a time.
    lowest = np.count_nonzero(tree.first_child < leaves)
    parts = []
    for node in np.flatnonzero((tree.first_child - leaves) // 2 < lowest)[lowest:]:
        block, lanes, size = leaves + 2 * node, 0, 0
        for lane in range(int(tree.filled[block]).bit_count()):
            if size >= most:
                parts.append((block, lanes))
                lanes = size = 0
            lanes |= 1 << lane
            size += int(tree.filled[tree.first_child[node] + 2 * lane]).bit_count()
        parts.append((block, lanes))
    return np.array(parts)
