"""Finds equal rows, so that a job can do its work once for all of them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckgower.arrays import Floats, Integers, to_numpy
from duckgower.work import checkpoint


class Distinct(NamedTuple):
    """Groups of equal rows, numbered in the order of their first rows."""

    first: Integers
    """For each group, its first row."""
    counts: Integers
    group: Integers
    """For each row, its group."""


def distinct(*values: Floats) -> Distinct:
    """The distinct rows of arrays that are each [rows] or [rules, rows]. Gaps are equal."""
    records = np.ascontiguousarray(np.vstack(values).T)
    record_type = pa.binary(records.shape[1] * records.itemsize)
    as_bytes = pa.Array.from_buffers(record_type, len(records), [None, pa.py_buffer(records)])
    checkpoint()
    group = to_numpy(pc.dictionary_encode(as_bytes).indices).astype(np.int64)
    checkpoint()
    first = np.flatnonzero(np.diff(np.maximum.accumulate(group), prepend=-1))
    return Distinct(first, np.bincount(group), group)
