"""Names for the NumPy arrays that pass between stages, and their way in and out of Arrow.

The conversions go through buffers, because pyarrow's own import pandas where it is installed,
which would double the time of a process's first join.
"""

import math
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Singles = NDArray[np.float32]
Bytes = NDArray[np.uint8]

_CACHE_LINE = 64


def _unpack(bitmap: pa.Buffer, array: pa.Array) -> Flags:
    packed = np.frombuffer(bitmap, np.uint8)
    bits = np.unpackbits(packed, count=array.offset + len(array), bitorder="little")
    return bits[array.offset :].view(np.bool_)


def is_null(array: pa.Array) -> Flags:
    if array.null_count in (0, len(array)):
        return np.full(len(array), array.null_count > 0)
    return ~_unpack(array.buffers()[0], array)


@cache
def _dtype(kind: pa.DataType) -> np.dtype[Any]:
    is_unsigned = pa.types.is_unsigned_integer(kind)
    letter = "f" if pa.types.is_floating(kind) else "u" if is_unsigned else "i"
    return np.dtype(f"{letter}{kind.byte_width}")


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """A view of a boolean, numeric or temporal array. What stands in place of a null is junk."""
    is_boolean = pa.types.is_boolean(array.type)
    if array.null_count == len(array):
        return np.zeros(len(array), np.bool_ if is_boolean else np.int64)
    if is_boolean:
        return _unpack(array.buffers()[1], array)
    dtype = _dtype(array.type)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)


def to_arrow(values: NDArray[Any], null: Flags | None = None) -> pa.Array:
    """Booleans or numbers as Arrow. Unless told where the nulls are, NaN becomes null."""
    if null is None and values.dtype.kind == "f":
        null = np.isnan(values)
    valid = None
    if null is not None and null.any():
        valid = pa.py_buffer(np.packbits(~null, bitorder="little"))
    data = np.packbits(values, bitorder="little") if values.dtype.kind == "b" else values
    buffers = [valid, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def aligned(shape: tuple[int, ...], dtype: type[np.generic]) -> NDArray[Any]:
    """An empty array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    skip = -memory.ctypes.data % _CACHE_LINE
    return memory[skip : skip + size].view(dtype).reshape(shape)
