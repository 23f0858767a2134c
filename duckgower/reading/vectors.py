"""Reads lists of numbers as vectors, of which only the direction counts."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from duckgower.arrays import Flags, Floats, is_null, to_numpy
from duckgower.errors import GowerError
from duckgower.reading.columns import Column
from duckgower.reading.lists import list_sizes
from duckgower.rows import vector_record
from duckgower.work import in_parallel

MAX_VECTOR_SIZE = 65_536
"""Several times the size of the largest embeddings in use."""

_RUN_NUMBERS = 1 << 19  # 4 MB, so that a run stays in the cache while it is measured.
_SAFE_SQUARE = 1e200


def vector_size(column: Column) -> int:
    """How many numbers the first vector has, or 0 if there is none."""
    if column.is_void:
        return 0
    items = Column("", [column.chunks[0].values]) if column.family == "list" else None
    if items is None or not (items.family == "number" or pa.types.is_null(items.type)):
        raise GowerError(
            f"a vector needs a list of numbers, not {column.sql_type or column.type}; "
            "cast the column, as in column::FLOAT[], or change the kind"
        )
    sizes = (int(size) for lists in column.chunks for size in list_sizes(lists) if size)
    if (size := next(sizes, 0)) > MAX_VECTOR_SIZE:
        raise GowerError(
            f"a vector has {size:,} numbers, over the limit of {MAX_VECTOR_SIZE:,}; "
            "use a shorter embedding"
        )
    return size


def _runs(column: Column, size: int) -> Iterator[tuple[int, pa.Array]]:
    """The column in runs that a thread takes at a time, each with its first row."""
    step, row = max(1, _RUN_NUMBERS // size), 0
    for chunk in column.chunks:
        for start in range(0, len(chunk), step):
            yield row + start, chunk.slice(start, step)
        row += len(chunk)


def _check_sizes(lists: pa.Array, size: int) -> Flags:
    """Which lists are not empty."""
    sizes = list_sizes(lists)
    if (wrong := (sizes != size) & (sizes > 0)).any():
        at = int(wrong.argmax())
        start = ", ".join(str(item) for item in lists[at].values[:3])
        raise GowerError(
            f"the vector [{start}{', ...' if sizes[at] > 3 else ''}] has {sizes[at]:,} numbers, "
            f"but another has {size:,}; make all of one length, or set kind to 'set'"
        )
    return sizes > 0


def _numbers(items: pa.Array) -> Floats:
    """A copy, with NaN for a NULL."""
    if not pa.types.is_floating(items.type):
        return Column("", [items]).numbers()
    numbers = to_numpy(items).astype(np.float64)
    if items.null_count:
        numbers[is_null(items)] = np.nan
    return numbers


def _squared_lengths(vectors: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", vectors, vectors)
    return squares


def _scales(vectors: Floats) -> Floats:
    """What brings each vector to length 1, or 0 if it has no direction.

    Near the ends of a DOUBLE's range, squares overflow or vanish. Such vectors are first brought
    nearer to length 1 in place.
    """
    squares = _squared_lengths(vectors)
    if (is_odd := ~((squares > 1 / _SAFE_SQUARE) & (squares < _SAFE_SQUARE))).any():
        odd = vectors[is_odd]
        peaks = np.abs(odd).max(axis=1, keepdims=True)
        has_direction = (peaks > 0) & (peaks < np.inf)
        vectors[is_odd] = odd = np.divide(odd, peaks, np.zeros_like(odd), where=has_direction)
        squares[is_odd] = _squared_lengths(odd)
    return np.where(squares > 0, squares, np.inf) ** -0.5


def read_vectors(column: Column, size: int, threads: int) -> tuple[Floats, Floats]:
    """Where each row's vector starts, or NaN for a gap; and the pool that holds the vectors."""
    starts = np.full(len(column), np.nan)
    if not vector_size(column):
        return starts, np.empty(0)
    is_single = column.type.value_type == pa.float32()
    records = np.zeros(len(column), vector_record(size, is_single))
    pool = records.view(np.float64)

    def read(run: tuple[int, pa.Array]) -> None:
        first, lists = run
        rows = first + np.flatnonzero(_check_sizes(lists, size))
        vectors, out = _numbers(lists.flatten()).reshape(-1, size), records[first:][: len(rows)]
        out["scale"], out["is_single"] = _scales(vectors), is_single
        out["numbers"][:, :size] = vectors
        known = np.flatnonzero(out["scale"])
        starts[rows[known]] = len(pool) // len(records) * (first + known)

    list(in_parallel(read, _runs(column, size), threads))
    return starts, pool
