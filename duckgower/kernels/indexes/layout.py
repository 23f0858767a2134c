"""Decides where each distinct row goes: in which block of LANES rows, and in which leaf."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from duckgower.arrays import Integers, Singles
from duckgower.kernels.indexes.axes import Axes
from duckgower.kernels.indexes.splits import Order, Runs, group, split, splitter
from duckgower.kernels.simd.lanes import LANES
from duckgower.work import in_parallel

TASK_ROWS = 1 << 17
"""One thread takes about this many rows at a time, and can be stopped in between."""

_MOST_BOXED_AXES = 24
"""A split narrows one axis, so with more than this the box around a block rules out little. It
then pays to fill each block, whatever splits it straddles."""


class Layout(NamedTuple):
    """Some consecutive leaves, or all of them."""

    order: Order
    """[distinct rows]: their positions in the table."""
    block_starts: Integers
    """[blocks + 1]: where each block starts in the order."""
    first_blocks: Integers
    """[leaves + 1]"""
    cuts: Integers
    """[leaves]: the depth of the split before each."""
    leaves: slice
    """Which leaves of the whole index these are,"""
    blocks: slice
    """and which blocks."""

    def parts(self, threads: int, rows: int = TASK_ROWS) -> list["Layout"]:
        """The leaves in runs that a thread can take at a time, of about so many rows at most."""
        count = len(self.cuts)
        size = min(max(1, rows // (LANES * LANES)), -(-count // threads))
        return [self._part(start, min(count, start + size)) for start in range(0, count, size)]

    def _part(self, start: int, stop: int) -> "Layout":
        firsts = self.first_blocks[start : stop + 1]
        starts = self.block_starts[firsts[0] : firsts[-1] + 1]
        order, cuts = self.order[starts[0] : starts[-1]], self.cuts[start:stop]
        leaves, blocks = slice(start, stop), slice(firsts[0], firsts[-1])
        return Layout(order, starts - starts[0], firsts - firsts[0], cuts, leaves, blocks)

    def seats(self) -> Integers:
        """For each row, its block · LANES + its lane."""
        shifts = np.arange(len(self.block_starts) - 1) * LANES - self.block_starts[:-1]
        return np.arange(len(self.order)) + np.repeat(shifts, np.diff(self.block_starts))

    def leaf_of_rows(self) -> Integers:
        return np.repeat(np.arange(len(self.cuts)), np.diff(self.block_starts[self.first_blocks]))


def _split_into_blocks(axes: Axes, projected: Singles, order: Order, threads: int) -> Runs:
    """Split the rows into a few subtrees, and then each subtree on a thread of its own."""
    data = splitter(axes, projected)
    subtrees = split(data, order, max(LANES * LANES, min(TASK_ROWS, len(order) // (2 * threads))))
    orders = np.split(order, subtrees.starts[1:])
    parts = list(in_parallel(lambda rows: split(data, rows, LANES), orders, threads))
    for part, start, cut in zip(parts, *subtrees, strict=True):
        part.starts[:] += start
        part.cuts[:] += subtrees.cuts.max()
        part.cuts[0] = cut
    return Runs(*map(np.concatenate, zip(*parts, strict=True)))


def lay_out(axes: Axes, projected: Singles, order: Order, leaf_blocks: int, threads: int) -> Layout:
    """Sort these rows in place, into leaves of at most this many blocks."""
    starts, cuts = _split_into_blocks(axes, projected, order, threads)
    starts = np.append(starts, len(order))
    if len(axes) <= _MOST_BOXED_AXES:
        firsts = group(cuts, leaf_blocks)
        first_blocks = np.append(firsts, len(cuts))
    else:
        firsts = group(cuts, leaf_blocks * LANES, starts)
        full = [np.arange(*rows, LANES) for rows in pairwise([*starts[firsts], len(order)])]
        starts, first_blocks = np.concatenate([*full, starts[-1:]]), np.cumsum([0, *map(len, full)])
    return Layout(order, starts, first_blocks, cuts[firsts], slice(0, None), slice(0, None))
