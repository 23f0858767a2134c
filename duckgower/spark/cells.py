"""On an executor: searches the cells of one partition, and streams their matches back to Spark."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import TaskContext

from duckgower.arrays import Integers, to_arrow, to_numpy
from duckgower.encoding import encode
from duckgower.jobs.batches import score_columns
from duckgower.jobs.request import Request
from duckgower.joins import Join, nearest, reaching
from duckgower.reading.tables import Table, from_structs
from duckgower.schema.attributes import Attribute

LEFT_TITLE, RIGHT_TITLE = "the left frame", "the right frame"

Cell = tuple[int, int]
"""The numbers of a left block and a right block."""


class Block(NamedTuple):
    positions: Integers
    """Ascending: where each row stands in its frame."""
    rows: pa.StructArray

    @classmethod
    def of(cls, part: pa.Table, column: str) -> "Block":
        return cls(to_numpy(part["position"].combine_chunks()), part[column].combine_chunks())


def _runs(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[Cell, pa.RecordBatch]]:
    """The batches, cut wherever the cell changes."""
    for batch in batches:
        cells = np.stack([to_numpy(batch["left_block"]), to_numpy(batch["right_block"])])
        starts = np.flatnonzero(np.diff(cells, prepend=-1).any(axis=0)).tolist()
        for start, stop in pairwise([*starts, len(batch)]):
            yield tuple(cells[:, start]), batch[start:stop]


@dataclass(frozen=True)
class Search:
    """What every task must know of a join."""

    attributes: tuple[Attribute, ...]
    request: Request
    is_ranked: bool
    """Whether this is knn, and not pairs."""
    is_self: bool
    time_zone: str
    result: pa.Schema = None
    """The columns that Spark expects back."""

    def join(self, left: Table, right: Table, *, threads: int = 1) -> Join:
        """The encoded join. A block that is searched for its own rows is given twice."""
        request, sides = self.request, [left] if left is right else [left, right]
        tables = [replace(table, time_zone=self.time_zone) for table in sides]
        keys, limits, entries = request.match_on, request.within, request.entries or ()
        model, rows = encode(
            self.attributes, tables, request.subject, keys, limits, threads, entries
        )
        return Join(
            model=model,
            left=rows[0],
            right=rows[-1],
            measure=request.measure,
            min_overlap=request.min_overlap,
            threads=threads,
            is_self=left is right,
            overlap_of_fuller=not self.is_ranked,
        )

    def _matches(self, left: Block, right: Block) -> Iterator[pa.RecordBatch]:
        left_table = from_structs(LEFT_TITLE, left.rows)
        right_table = left_table if left is right else from_structs(RIGHT_TITLE, right.rows)
        join = self.join(left_table, right_table, threads=TaskContext.get().cpus())
        threshold = self.request.threshold or 0.0
        if self.is_ranked:
            stream = nearest(join, self.request.k, threshold)
        else:
            stream = reaching(join, threshold, whole_rows=False)
        for found in stream:
            columns = {"rank": found.rank, **score_columns(found.scores)}
            batch = {name: to_arrow(values) for name, values in columns.items()}
            for side, block, places in (("left", left, found.left), ("right", right, found.right)):
                batch[f"{side}_position"] = to_arrow(block.positions[places])
                batch[f"{side}_row"] = block.rows.take(to_arrow(places))
            yield pa.record_batch(batch).select(self.result.names).cast(self.result)

    def _cell(self, cell: Cell, rows: pa.Table) -> Iterator[pa.RecordBatch]:
        split = len(rows) - rows["is_right"].combine_chunks().true_count
        left = Block.of(rows[:split], "left_row")
        right = Block.of(rows[split:], "left_row" if self.is_self else "right_row")
        if not self.is_self:
            yield from self._matches(left, right)
        elif cell[0] == cell[1]:
            yield from self._matches(left, left)
        elif self.is_ranked:  # Two blocks of one frame share one cell, which serves both ways.
            yield from self._matches(left, right)
            yield from self._matches(right, left)
        else:
            for batch in self._matches(left, right):
                yield from _earlier_row_left(batch)

    def partition(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """The matches among rows that are sorted by cell, then left before right, then position."""
        for cell, runs in groupby(_runs(batches), key=itemgetter(0)):
            yield from self._cell(cell, pa.Table.from_batches([run for _, run in runs]))


def _earlier_row_left(pairs: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """The pairs, with sides swapped where needed. All measures are symmetric."""
    is_in_order = to_numpy(pairs["left_position"]) < to_numpy(pairs["right_position"])
    yield pairs.filter(is_in_order)
    left_position, left_row, right_position, right_row, *scores = pairs.filter(~is_in_order).columns
    swapped = [right_position, right_row, left_position, left_row, *scores]
    yield pa.record_batch(swapped, schema=pairs.schema)
