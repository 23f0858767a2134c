"""Leaves: blocks of LANES rows, with each value quantised to a byte.

In each leaf, an axis's values are sorted into up to 60 bins, and a row stores only its bin's
code. A box around each bin and each block bounds the values that were lost.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from duckgower.arrays import Bytes, Integers, Singles, aligned
from duckgower.kernels.indexes.layout import Layout
from duckgower.kernels.jit import inlined, kernel
from duckgower.kernels.simd.lanes import (
    LANES,
    Lanes,
    as_mask,
    bits,
    convert,
    first_lanes,
    floor,
    is_nan,
    load,
    repeat,
    select,
    smallest,
    store,
)
from duckgower.kernels.simd.lookup import QUARTER, TABLE
from duckgower.work import in_parallel

LOW, HIGH = range(2)
"""The sides of a box. One that holds no known value runs from +inf to -inf."""
GAP = TABLE - 1
"""The code of a missing value."""
AXES_AT_ONCE = 4
"""The scan takes axes in fours, so codes are padded with zeros to a multiple of this."""

_PLACES = QUARTER - 1  # in a quarter of a table; the last one is GAP's alone
_BINS = 4 * _PLACES
_SAMPLE = 256  # rows of a leaf from which the edges of its bins are chosen


class Leaves(NamedTuple):
    codes: Bytes
    """[blocks, padded axes, LANES]"""
    bins: Singles
    """[leaves, axes, 2, TABLE]: the box around each bin."""
    boxes: Singles
    """[leaves, axes, 2, LANES]: the box around each block."""
    gaps: Integers
    """[leaves, axes]: as bits, the blocks that hold a missing value."""


def padded(axes: int) -> int:
    return axes + -axes % AXES_AT_ONCE


def empty_boxes(count: int, axes: int) -> Singles:
    boxes: Singles = aligned((count, axes, 2, LANES), np.float32)
    boxes[:, :, LOW], boxes[:, :, HIGH] = np.inf, -np.inf
    return boxes


@inlined
def _choose_edges(sample: Singles) -> int:
    """Put the tops of the bins first in a sorted sample, and return how many there are.

    Each bin gets as many distinct values as any other, so a common value takes up only one.
    """
    distinct = 0
    for at in range(len(sample)):
        value = sample[at]
        is_new = value == value and (distinct == 0 or value > sample[distinct - 1])
        sample[distinct] = value
        distinct += is_new
    if distinct < _BINS:
        return distinct
    for at in range(_BINS - 1):
        sample[at] = sample[(at + 1) * distinct // _BINS - 1]
    return _BINS - 1


@inlined
def _codes(values: Lanes, edges: Singles) -> Lanes:
    """Neighbouring bins get the same place in different quarters of a table, so that folding it
    merges only those, and merges none if the bins are few."""
    bins = repeat(np.float32(0))
    for edge in edges:
        bins = select(values > edge, bins + 1.0, bins)
    place = floor((bins + 0.5) * (_PLACES / max(_PLACES, len(edges) + 1)))
    quarter = bins - floor(bins / 4.0) * 4.0
    return convert(select(is_nan(values), GAP, quarter * QUARTER + place), np.uint8)


@kernel
def _quantise(
    projected: Singles, starts: Integers, firsts: Integers, samples: Singles, leaves: Leaves
) -> None:
    for leaf in range(len(firsts) - 1):
        for axis in range(len(projected)):
            edges = samples[axis, leaf, : _choose_edges(samples[axis, leaf])]
            bins, box = leaves.bins[leaf, axis], leaves.boxes[leaf, axis]
            for block in range(firsts[leaf], firsts[leaf + 1]):
                start, size = starts[block], starts[block + 1] - starts[block]
                values = load(projected[axis], start)
                store(leaves.codes[block, axis], 0, _codes(values, edges))
                for at in range(size):
                    code, value = leaves.codes[block, axis, at], projected[axis, start + at]
                    bins[LOW, code] = value if value < bins[LOW, code] else bins[LOW, code]
                    bins[HIGH, code] = value if value > bins[HIGH, code] else bins[HIGH, code]
                missing, lane = bits(is_nan(values)), block - firsts[leaf]
                known = as_mask(first_lanes(size) & ~missing)
                box[LOW, lane] = smallest(select(known, values, np.inf))
                box[HIGH, lane] = -smallest(select(known, 0.0 - values, np.inf))
                leaves.gaps[leaf, axis] |= np.int64(first_lanes(size) & missing != 0) << lane


def _quantise_part(projected: Singles, leaves: Leaves, part: Layout) -> None:
    # A last block is read whole, so some rows follow it.
    ordered = projected.take(np.append(part.order, np.zeros(LANES, np.int32)), axis=1)
    edges = part.block_starts[part.first_blocks]
    picks = edges[:-1, None] + np.arange(_SAMPLE) * np.diff(edges)[:, None] // _SAMPLE
    samples, own = np.sort(ordered.take(picks, axis=1)), part.leaves
    out = Leaves(leaves.codes[part.blocks], leaves.bins[own], leaves.boxes[own], leaves.gaps[own])
    _quantise(ordered, part.block_starts, part.first_blocks, samples, out)


def build_leaves(projected: Singles, layout: Layout, threads: int) -> Leaves:
    count, axes = len(layout.cuts), len(projected)
    codes = aligned((len(layout.block_starts) - 1, padded(axes), LANES), np.uint8)
    codes[:, axes:] = 0
    gaps = np.zeros((count, axes), np.int64)
    leaves = Leaves(codes, empty_boxes(count, axes), empty_boxes(count, axes), gaps)
    list(in_parallel(partial(_quantise_part, projected, leaves), layout.parts(threads), threads))
    return leaves
