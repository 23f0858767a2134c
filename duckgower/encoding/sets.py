"""Turns lists of numbered members into a pool of distinct, sorted sets."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from duckgower.arrays import Integers, to_numpy
from duckgower.work import checkpoint

_BLOCK_MEMBERS = 1 << 18
"""Sets are sorted this many members at a time, which keeps the working arrays small."""
_MEMBER_BITS = 32
_MEMBER_BYTES = _MEMBER_BITS // 8


def blocks(sizes: Integers) -> Iterator[slice]:
    """Runs of lists that hold about a block of members each."""
    ends = np.cumsum(sizes)
    total = int(ends[-1]) if len(ends) else 0
    cuts = np.searchsorted(ends, range(_BLOCK_MEMBERS, total, _BLOCK_MEMBERS)).tolist()
    for start, stop in pairwise(dict.fromkeys([0, *cuts, len(sizes)])):
        checkpoint()
        yield slice(start, stop)


def _as_bytes(members: Integers, sizes: Integers) -> pa.Array:
    """Each list's members, sorted and without repeats, as one binary value."""
    firsts = np.arange(len(sizes) + 1) << _MEMBER_BITS
    owned = np.repeat(firsts[:-1], sizes) | members
    owned.sort()
    is_first = np.ones(len(owned), np.bool_)
    is_first[1:] = owned[1:] != owned[:-1]
    owned = owned[is_first]
    offsets = np.searchsorted(owned, firsts) * _MEMBER_BYTES
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(owned.astype(np.int32))]
    return pa.Array.from_buffers(pa.large_binary(), len(sizes), buffers)


_EMPTY_SET = _as_bytes(np.empty(0, np.int64), np.zeros(1, np.int64))


def pool_sets(
    lists: Iterable[tuple[Integers, Integers]],
) -> tuple[Integers, Integers, NDArray[np.int32]]:
    """Each list's value, and the offsets and members that `Rows` describes.

    The lists come in blocks: the members of some lists in a row, and how many each list has.
    """
    sets = pa.chunked_array([_EMPTY_SET, *(_as_bytes(*block) for block in lists)])
    coded = pc.dictionary_encode(sets).chunks  # They share one dictionary.
    distinct, values = coded[0].dictionary, pa.concat_arrays([each.indices for each in coded])
    _, offset_bytes, member_bytes = distinct.buffers()
    offsets = np.frombuffer(offset_bytes, np.int64, len(distinct) + 1) // _MEMBER_BYTES
    members = np.frombuffer(member_bytes or b"", np.int32, offsets[-1])
    return to_numpy(values)[1:].astype(np.int64), offsets, members
