"""The best matches of one left row so far: records in a heap, with the worst on top."""

from duckgower.arrays import Floats
from duckgower.kernels.jit import inlined
from duckgower.kernels.simd.lanes import EXACT, load, store
from duckgower.measures import COMPARED, LOWER_BOUND

MEASURE, RIGHT, LEFT = range(COMPARED + 1, EXACT)
"""A record is one vector: the scores up to COMPARED, and then these."""


@inlined
def outranks(records: Floats, first: int, second: int) -> bool:
    if records[first, MEASURE] != records[second, MEASURE]:
        return bool(records[first, MEASURE] > records[second, MEASURE])
    if records[first, LOWER_BOUND] != records[second, LOWER_BOUND]:
        return bool(records[first, LOWER_BOUND] > records[second, LOWER_BOUND])
    return bool(records[first, RIGHT] < records[second, RIGHT])


@inlined
def swap(records: Floats, first: int, second: int) -> None:
    held = load(records, first * EXACT)
    store(records, first * EXACT, load(records, second * EXACT))
    store(records, second * EXACT, held)


@inlined
def rise(records: Floats, slot: int) -> None:
    """Restore the heap after a record was added at its end."""
    while slot and outranks(records, (slot - 1) >> 1, slot):
        swap(records, (slot - 1) >> 1, slot)
        slot = (slot - 1) >> 1


@inlined
def replace_worst(records: Floats, size: int) -> None:
    """Swap the top with the record just past the heap's end, and restore the heap."""
    slot, child = size - size, size
    while True:
        swap(records, slot, child)
        slot = child if child < size else slot
        child = 2 * slot + 1
        child += child + 1 < size and outranks(records, child, child + 1)
        if child >= size or not outranks(records, slot, child):
            return
