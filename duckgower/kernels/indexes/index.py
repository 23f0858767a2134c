"""Builds the index of a table's rows. It never changes afterwards, so threads may share it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Bytes, Floats, Integers, Singles
from duckgower.kernels.indexes.axes import Axes, axes_of, cover_levels, project
from duckgower.kernels.indexes.details import Details, build_details, is_listed, vector_bytes
from duckgower.kernels.indexes.labels import LabelLists, build_label_lists
from duckgower.kernels.indexes.layout import TASK_ROWS, lay_out
from duckgower.kernels.indexes.leaves import HIGH, build_leaves
from duckgower.kernels.indexes.lookalikes import Lookalikes, find_lookalikes
from duckgower.kernels.indexes.splits import Order
from duckgower.kernels.indexes.tree import Tree, build_tree
from duckgower.kernels.indexes.twins import distinct, next_twins
from duckgower.kernels.jit import kernel
from duckgower.kernels.references import by_reference
from duckgower.kernels.simd.lanes import LANES
from duckgower.rows import Model, Rows
from duckgower.work import in_parallel

POSITION, NEXT_TWIN, VALUES = range(3)
"""The columns of Index.rows: a row's position in the table, that of the next row with the same
values or -1, and then its values."""

_LEAF_VECTOR_BYTES = 400_000  # A leaf's vectors fit in a core's own cache, with room to spare.
_FEWEST_BLOCKS = 4  # in a leaf of very long vectors


@by_reference
class Index(NamedTuple):
    axes: Axes
    tree: Tree
    bins: Singles
    codes: Bytes
    """These two are those of Leaves."""
    details: Details
    label_lists: LabelLists
    lookalikes: Lookalikes
    starts: Integers
    """[blocks + 1]: where each block's rows start in `rows`."""
    rows: Floats
    """[distinct rows, VALUES + rules], in the order of the blocks."""
    next_twin: NDArray[np.int32]
    """[rows of the table]"""
    positions: NDArray[np.int32]
    """[distinct rows + LANES]: the POSITION of each, to be read a block at a time."""
    places: NDArray[np.int32]
    """[rows of the table]: where each, or its first twin, is in `rows`."""
    pools: Rows
    """The table, without any of its rows."""
    numbers_per_row: float
    largest_set: int

    def take(self, positions: Integers) -> Rows:
        """Some of the table's rows."""
        rows = self.rows.take(self.places[positions], axis=0)
        return self.pools._replace(values=rows[:, VALUES:].T.copy())


def _parts(rows: int, threads: int) -> list[range]:
    size = min(TASK_ROWS, -(-rows // threads))
    return [range(start, min(rows, start + size)) for start in range(0, rows, size)]


@kernel
def _scatter(
    values: Floats, places: Order, next_twin: Order, start: int, stop: int, rows: Floats
) -> None:
    for position in range(start, stop):
        if places[position] >= 0:
            row = rows[places[position]]
            row[POSITION], row[NEXT_TWIN] = position, next_twin[position]
            for rule in range(len(values)):
                row[VALUES + rule] = values[rule, position]


@kernel
def _pass_on(places: Order, next_twin: Order) -> None:
    for position in range(len(places)):
        if next_twin[position] >= 0:
            places[next_twin[position]] = places[position]


def _row_by_row(right: Rows, order: Order, next_twin: Order, threads: int) -> tuple[Floats, Order]:
    """Index.rows and Index.places. Scoring a candidate then reads a line or two of memory, and not
    one a rule."""
    rows = np.empty((len(order), VALUES + len(right.values)))
    places = np.full(right.size, -1, np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)

    def scatter(part: range) -> None:
        _scatter(right.values, places, next_twin, part.start, part.stop, rows)

    list(in_parallel(scatter, _parts(right.size, threads), threads))
    _pass_on(places, next_twin)
    return rows, places


def _survey(model: Model, axes: Axes, right: Rows, threads: int) -> tuple[Singles, Order, Order]:
    """The rows on the axes, the positions of the distinct ones, and each row's next twin."""
    projected = np.empty((len(axes), right.size), np.float32)
    tasks: list[Callable[[], Any]] = [partial(distinct, right.values)]
    tasks += [
        partial(project, model, axes, right, part, projected) for part in _parts(right.size, 1)
    ]
    twins, *_ = in_parallel(lambda task: task(), tasks, threads)
    return projected, twins.first.astype(np.int32), next_twins(twins)


def build_index(model: Model, right: Rows, threads: int) -> Index:
    """Index at least one row."""
    axes = axes_of(model, right)
    axes["is_listed"] = [is_listed(axis, right) for axis in axes]
    projected, firsts, next_twin = _survey(model, axes, right, threads)
    fitting = _LEAF_VECTOR_BYTES // (LANES * max(1, vector_bytes(model)))
    layout = lay_out(axes, projected, firsts, min(max(fitting, _FEWEST_BLOCKS), LANES), threads)
    leaves = build_leaves(projected, layout, threads)
    details = build_details(model, right, axes, projected, layout, threads)
    del projected  # The rows below need the room.
    for boxes in (leaves.bins, leaves.boxes):
        cover_levels(model, axes, boxes[:, :, HIGH])
    tree = build_tree(leaves, layout.first_blocks[:-1], layout.cuts)
    axes["has_gaps"] = (tree.gaps[-1] != 0) & (axes["dummies"] == 0)
    label_lists = build_label_lists(model, right, layout.order, details)
    lookalikes = find_lookalikes(right, axes, layout, tree, threads)
    rows, places = _row_by_row(right, layout.order, next_twin, threads)
    return Index(
        axes=axes,
        tree=tree,
        bins=leaves.bins,
        codes=leaves.codes,
        details=details,
        label_lists=label_lists,
        lookalikes=lookalikes,
        starts=layout.block_starts,
        rows=rows,
        next_twin=next_twin,
        positions=np.append(layout.order, np.zeros(LANES, np.int32)),
        places=places,
        pools=right.take(np.arange(0)),
        numbers_per_row=right.numbers_per_row,
        largest_set=right.largest_set,
    )
