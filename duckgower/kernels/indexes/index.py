"""Builds the index of a table's rows. It never changes afterwards, so threads may share it."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Bytes, Floats, Integers, Singles
from duckgower.kernels.indexes.axes import Axes, axes_of, cover_levels, project
from duckgower.kernels.indexes.details import (
    Details,
    Seats,
    detailed_rules,
    fill_details,
    new_arrays,
    vector_bytes,
)
from duckgower.kernels.indexes.leaves import HIGH, Leaves, new_leaves, quantise
from duckgower.kernels.indexes.postings import join_lists
from duckgower.kernels.indexes.splits import Order, Runs, group, split, splitter
from duckgower.kernels.indexes.tree import Tree, build_tree
from duckgower.kernels.indexes.twins import first_twins, next_twins
from duckgower.kernels.jit import kernel
from duckgower.kernels.simd.lanes import LANES, prefetch
from duckgower.rows import Model, Rows
from duckgower.work import in_parallel

POSITION, NEXT_TWIN, VALUES = range(3)
"""The columns of Index.rows: a row's position in the table, that of the next row with the same
values or -1, and then its values."""

_LEAF_VECTOR_BYTES = 400_000  # A leaf's vectors fit in a core's own cache, with room to spare.
_FEWEST_BLOCKS = 4  # in a leaf of very long vectors
_MOST_BOXED_AXES = 24
"""A split narrows one axis, so with more than this the box around a block rules out little. It then
pays to fill each block, whatever splits it straddles."""
_TASK_ROWS = 1 << 17  # One thread takes about this many rows at a time, and can stop in between.
_AHEAD = 8  # A row's place in Index.rows is fetched this many rows before it is written.


class Index(NamedTuple):
    axes: Axes
    tree: Tree
    bins: Singles
    codes: Bytes
    """These two are those of Leaves."""
    details: Details
    starts: Integers
    """[blocks + 1]: where each block's rows start in `rows`."""
    rows: Floats
    """[distinct rows, VALUES + rules], in the order of the blocks."""
    next_twin: NDArray[np.int32]
    """[rows of the table]"""
    positions: NDArray[np.int32]
    """[distinct rows + LANES]: the POSITION of each, to be read a block at a time."""
    largest_set: int


class _Layout(NamedTuple):
    """The distinct rows in order, cut into blocks and leaves. Starts end with the last stop."""

    order: Order
    block_starts: Integers
    first_blocks: Integers
    leaf_cuts: Integers


def _ranges(total: int, size: int) -> list[range]:
    return [range(start, min(total, start + size)) for start in range(0, total, size)]


def _run_all(tasks: Iterable[Callable[[], Any]], threads: int) -> list[Any]:
    return list(in_parallel(lambda task: task(), tasks, threads))


def _lay_out(axes: Axes, projected: Singles, order: Order, leaf: int, threads: int) -> _Layout:
    """Split the rows into a few subtrees, and then each subtree on a thread of its own."""
    data = splitter(axes, projected)
    subtrees = split(data, order, max(LANES * LANES, min(_TASK_ROWS, len(order) // (2 * threads))))
    spans = list(pairwise([*subtrees.starts, len(order)]))
    parts: list[Runs] = _run_all(
        (partial(split, data, order[a:b], LANES) for a, b in spans), threads
    )
    for part, (start, _), cut in zip(parts, spans, subtrees.cuts, strict=True):
        part.starts[:] += start
        part.cuts[:] += subtrees.cuts.max()
        part.cuts[0] = cut
    starts, cuts = map(np.concatenate, zip(*parts, strict=True))
    starts = np.append(starts, len(order))
    if len(axes) <= _MOST_BOXED_AXES:
        firsts = group(cuts, leaf)
        return _Layout(order, starts, np.append(firsts, len(cuts)), cuts[firsts])
    firsts = group(cuts, leaf * LANES, starts)
    full = [np.arange(*rows, LANES) for rows in pairwise([*starts[firsts], len(order)])]
    first_blocks = np.cumsum([0, *map(len, full)])
    return _Layout(order, np.concatenate([*full, [len(order)]]), first_blocks, cuts[firsts])


@kernel
def _scatter(
    values: Floats, places: Order, next_twin: Order, start: int, stop: int, rows: Floats
) -> None:
    for position in range(start, stop):
        coming = places[min(position + _AHEAD, stop - 1)] * rows.shape[1]
        prefetch(rows, coming)
        prefetch(rows, coming + rows.shape[1] - 1)
        if places[position] >= 0:
            row = rows[places[position]]
            row[POSITION], row[NEXT_TWIN] = position, next_twin[position]
            for rule in range(len(values)):
                row[VALUES + rule] = values[rule, position]


def _row_by_row(right: Rows, order: Order, next_twin: Order, threads: int) -> Floats:
    """Index.rows. Scoring a candidate then reads a line or two of memory, and not one a rule."""
    rows = np.empty((len(order), VALUES + len(right.values)))
    places = np.full(right.size, -1, np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    scatter = partial(_scatter, right.values, places, next_twin)
    parts = _ranges(right.size, min(_TASK_ROWS, -(-right.size // threads)))
    _run_all((partial(scatter, part.start, part.stop, rows) for part in parts), threads)
    return rows


def _quantise_leaves(projected: Singles, layout: _Layout, some: range, leaves: Leaves) -> None:
    firsts = layout.first_blocks[some.start : some.stop + 1]
    starts = layout.block_starts[firsts[0] : firsts[-1] + 1]
    order, codes = layout.order[starts[0] : starts[-1]], leaves.codes[firsts[0] : firsts[-1]]
    own = slice(some.start, some.stop)
    out = Leaves(codes, leaves.bins[own], leaves.boxes[own], leaves.gaps[own])
    quantise(projected, order, starts - starts[0], firsts - firsts[0], out)


def _seats(layout: _Layout, some: range) -> Seats:
    firsts = layout.first_blocks[some.start : some.stop + 1]
    starts = layout.block_starts[firsts[0] : firsts[-1] + 1]
    shifts = np.arange(firsts[0], firsts[-1]) * LANES - starts[:-1]
    seat = np.arange(starts[0], starts[-1]) + np.repeat(shifts, np.diff(starts))
    leaf = np.repeat(some, np.diff(layout.block_starts[firsts]))
    return Seats(
        layout.order[starts[0] : starts[-1]], seat, leaf, seat - layout.first_blocks[leaf] * LANES
    )


def _details(
    model: Model, right: Rows, axes: Axes, projected: Singles, layout: _Layout, threads: int
) -> Details:
    rules = detailed_rules(model, axes, right)
    planes, vectors = new_arrays(model, rules, len(layout.block_starts) - 1)

    def fill(rule: Any, some: range) -> Any:
        return fill_details(model, right, projected, rule, _seats(layout, some), planes, vectors)

    ranges = _leaf_ranges(layout, threads)
    lists = [list(in_parallel(partial(fill, rule), ranges, threads)) for rule in rules]
    return Details(rules, planes, vectors, join_lists([each for each in lists if each[0]]))


def _leaf_ranges(layout: _Layout, threads: int) -> list[range]:
    leaves = len(layout.leaf_cuts)
    return _ranges(leaves, min(_TASK_ROWS // (LANES * LANES), -(-leaves // threads)))


def build_index(model: Model, right: Rows, threads: int) -> Index:
    """Index at least one row."""
    axes = axes_of(model, right)
    projected = np.empty((len(axes), right.size), np.float32)
    parts = _ranges(right.size, _TASK_ROWS)
    projections = (partial(project, model, axes, right, part, projected) for part in parts)
    first, *_ = _run_all([partial(first_twins, right.values), *projections], threads)
    distinct = np.flatnonzero(first == np.arange(right.size)).astype(np.int32)
    next_twin = next_twins(first)

    fitting = _LEAF_VECTOR_BYTES // (LANES * max(1, vector_bytes(model)))
    leaf_blocks = int(np.clip(fitting, _FEWEST_BLOCKS, LANES))
    layout = _lay_out(axes, projected, distinct, leaf_blocks, threads)
    leaves = new_leaves(len(layout.leaf_cuts), len(layout.block_starts) - 1, len(axes))
    fill = partial(_quantise_leaves, projected, layout)
    _run_all((partial(fill, some, leaves) for some in _leaf_ranges(layout, threads)), threads)
    details = _details(model, right, axes, projected, layout, threads)
    del first, projected, fill

    for boxes in (leaves.bins, leaves.boxes):
        cover_levels(model, axes, boxes[:, :, HIGH])
    tree = build_tree(leaves, layout.first_blocks[:-1], layout.leaf_cuts)
    axes["has_gaps"] = tree.gaps[-1] != 0
    rows = _row_by_row(right, layout.order, next_twin, threads)
    return Index(
        axes,
        tree,
        leaves.bins,
        leaves.codes,
        details,
        layout.block_starts,
        rows,
        next_twin,
        np.append(layout.order, np.zeros(LANES, np.int32)),
        right.largest_set,
    )
