"""A shortcut through the lowest nodes: all their rows are screened, at a byte for each value.

Each attribute's values are sorted into bins. For one left row and limit, a table holds the least
that each bin adds to the excess, in whole units. A row's excess is at least the sum of its
look-ups. A second table does the same for the overlap that gaps take away.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Integers, aligned
from duckgower.kernels.bounds import Terms, box_cost
from duckgower.kernels.jit import inlined, kernel
from duckgower.kernels.marks import FULL_SIGNATURE, Marks
from duckgower.kernels.simd.lanes import (
    BYTES,
    COARSE,
    Lanes,
    add_capped,
    bits_from,
    is_nan,
    lane,
    load,
    lowest_bit,
    maximum,
    minimum,
    repeat,
    select,
    store,
    to_bytes,
    widen,
)
from duckgower.kernels.simd.lookup import TABLE, look_up
from duckgower.kernels.tree import Tree
from duckgower.rows import Model
from duckgower.schema.scales import Shape

Bytes = NDArray[np.uint8]

_GAP = TABLE - 1  # The last bin holds the missing values.
_SAMPLED_LEAVES = 128
_RUN = 12  # So many look-ups are summed in a byte, before the sum is widened.
_UNITS_PER_ATTRIBUTE = 12
_EXCESS, _LOST = range(2)


class Screen(NamedTuple):
    """The rows below each lowest node, dealt into sheets of BYTES lanes."""

    bins: Bytes
    """By sheet, attribute and lane."""
    rows: NDArray[np.int32]
    """By sheet and lane. A spare lane has -1."""
    sheets: Integers
    """Where each node's sheets start, and where the last one's stop."""
    boxes: Marks
    """By attribute, end and bin: the box around the bin's marks."""


NO_SCREEN = Screen(
    bins=np.empty((0, 0, BYTES), np.uint8),
    rows=np.empty((0, BYTES), np.int32),
    sheets=np.zeros(1, np.int64),
    boxes=np.empty((0, 2, TABLE), np.float32),
)


def _edges(marks: Marks) -> Marks:
    """The marks that part the bins, so that each has as many distinct values as any other."""
    values = np.unique(marks[marks == marks])
    if len(values) >= _GAP:
        values = values[np.arange(1, _GAP) * len(values) // _GAP - 1]
    return np.append(values, np.full(_GAP - 1 - len(values), np.inf, np.float32))


@kernel
def _fill(tree: Tree, edges: Marks, starts: Integers, sizes: Integers, screen: Screen) -> None:
    for leaf in range(len(starts)):
        for at in range(sizes[leaf]):
            screen.rows[divmod(starts[leaf] + at, BYTES)] = tree.rows[leaf, at]
        for index in range(len(edges)):
            lows, highs = tree.blocks[leaf, index], tree.blocks[leaf, tree.axes[index].upper_row]
            marks, box = load(lows, 0), screen.boxes[index]
            bins = select(is_nan(marks), _GAP, 0.0)
            for edge in edges[index]:
                bins = select(marks > edge, bins + 1.0, bins)
            for at in range(sizes[leaf]):
                (sheet, spot), found = divmod(starts[leaf] + at, BYTES), int(lane(bins, at))
                screen.bins[sheet, index, spot] = found
                box[0, found] = box[0, found] if box[0, found] < lows[at] else lows[at]
                box[1, found] = box[1, found] if box[1, found] > highs[at] else highs[at]


def build_screen(model: Model, tree: Tree) -> Screen:
    leaves, attributes = len(tree.rows), len(model.rules)
    sizes = np.log2(tree.filled[:leaves] + 1).astype(np.int64)
    firsts = tree.first_child[tree.first_child < leaves]
    sheets = np.append(0, np.cumsum(-(-np.add.reduceat(sizes, firsts) // BYTES)))
    starts = np.cumsum(sizes) - sizes
    starts += np.repeat(sheets[:-1] * BYTES - starts[firsts], np.diff(firsts, append=leaves))
    screen = Screen(
        bins=aligned((sheets[-1], attributes, BYTES), np.uint8),
        rows=np.full((sheets[-1], BYTES), -1, np.int32),
        sheets=sheets,
        boxes=np.full((attributes, 2, TABLE), np.nan, np.float32),
    )
    screen.bins[sheets[1:] - 1] = 0
    sample = tree.blocks[: leaves : -(-leaves // _SAMPLED_LEAVES)]
    edges = np.array([_edges(sample[:, index]) for index in range(attributes)])
    _fill(tree, edges, starts, sizes, screen)
    # Signatures have no order, so a bin with several may hold any.
    lows, highs = screen.boxes[:, 0], screen.boxes[:, 1]
    mixed = (model.rules["shape"] == Shape.SET)[:, None] & (lows < highs)
    lows[mixed], highs[mixed] = 0, FULL_SIGNATURE
    return screen


def new_tables(model: Model) -> Bytes:
    tables = aligned((2, len(model.rules), TABLE), np.uint8)
    tables.fill(0)
    return tables


@inlined
def _allowance(attributes: int) -> int:
    """The units that a row may use up. Each look-up is rounded down, so more need finer ones."""
    units = _UNITS_PER_ATTRIBUTE * attributes
    return 254 if units < 254 else units if units < 65_000 else 65_000


@inlined
def _units(amounts: Lanes, allowed: float, attributes: int) -> Lanes:
    scale = (_allowance(attributes) + 0.5) / (allowed if allowed > 1e-30 else 1e-30)
    return to_bytes(minimum(maximum(amounts * scale, 0.0), 255.0))


@inlined
def tabulate(screen: Screen, terms: Terms, constant: float, spare: float, tables: Bytes) -> None:
    """Fill the tables from priced terms. `constant` and `spare` are as for `sift`."""
    attributes, allowed = tables.shape[1], -constant
    # Units cannot be negative, so what a gap would save is granted to all, and charged to the rest.
    for group in range(len(terms.counts)):
        for at in range(terms.counts[group]):
            hole = terms.groups[group, at].hole
            allowed -= hole if hole < 0 else 0.0
    for group in range(len(terms.counts)):
        for at in range(terms.counts[group]):
            term = terms.groups[group, at]
            saving, box = -term.hole if term.hole < 0 else 0.0, screen.boxes[term.row]
            for start in range(0, TABLE, COARSE):
                cost = box_cost(term, group, load(box, start), load(box, TABLE + start)) + saving
                store(tables[_EXCESS, term.row], start, _units(cost, allowed, attributes))
            tables[_LOST, term.row, _GAP] = lane(_units(repeat(term.share), spare, attributes), 0)


@inlined
def _affordable(tables: Bytes, sheet: Bytes) -> Lanes:
    """The lanes of a sheet whose look-ups stay within the allowance."""
    total, index = widen(repeat(np.uint8(0))), 0
    while index < len(tables):
        run, stop = repeat(np.uint8(0)), index + _RUN if index + _RUN < len(tables) else len(tables)
        while index < stop:
            run = add_capped(run, look_up(tables, index * TABLE, load(sheet, index * BYTES)))
            index += 1
        total = add_capped(total, widen(run))
    return total <= _allowance(len(tables))


@inlined
def screen_node(screen: Screen, tables: Bytes, node: int, rows: Integers) -> int:
    """Put a node's rows that may pass into `rows`. Return how many, or -1 if they do not fit."""
    count = 0
    for sheet in range(np.uint64(screen.sheets[node]), np.uint64(screen.sheets[node + 1])):
        passing = _affordable(tables[_EXCESS], screen.bins[sheet])
        if not bits_from(passing, 0) | bits_from(passing, 1):
            continue
        passing = passing & _affordable(tables[_LOST], screen.bins[sheet])
        for word in range(BYTES // 64):
            lanes = bits_from(passing, word)
            while lanes:
                if count == len(rows):
                    return -1
                rows[count] = screen.rows[sheet, 64 * word + lowest_bit(lanes)]
                count += rows[count] >= 0
                lanes &= lanes - 1
    return count
