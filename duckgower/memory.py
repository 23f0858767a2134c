"""Gives freed memory back to the system. Each allocator would keep it for its own use."""

import ctypes
import sys

import pyarrow as pa

# Only glibc has this. NumPy's arrays, and the chunks that DuckDB hands over, lie on its heap.
_trim_heap = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_memory() -> None:
    pa.default_memory_pool().release_unused()
    if _trim_heap:
        _trim_heap(0)
