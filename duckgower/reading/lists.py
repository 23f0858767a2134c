"""What sets and vectors share: both are read from lists."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckgower.arrays import Integers, is_null, to_numpy


def list_sizes(lists: pa.Array) -> Integers:
    """How many items each list has; none if it is NULL."""
    sizes = pc.list_value_length(lists)
    return np.where(is_null(sizes), 0, to_numpy(sizes)).astype(np.int64)
