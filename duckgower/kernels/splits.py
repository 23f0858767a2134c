"""Orders rows so that neighbours in the order are alike, and cuts them into leaves and nodes."""

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Floats, Integers
from duckgower.kernels.jit import inlined, kernel
from duckgower.kernels.marks import Marks
from duckgower.kernels.simd.lanes import COARSE
from duckgower.rows import Model
from duckgower.schema.scales import Shape

_SAMPLE = 32
_LABEL_REACH = 2.5
_KEY_WEIGHT = 1e6
_DEEPEST = 128  # Below this depth parts are halved as they lie, which ends any descent.
_STACK = 3 * (_DEEPEST + 64)


@inlined
def _best_split(
    marks: Marks, weights: Floats, scatters: Floats, rows: NDArray[np.int32], sample: Marks
) -> tuple[int, float]:
    """The attribute and pivot that put a sample of the rows farthest from the other side."""
    size = _SAMPLE if len(rows) > 8 * _SAMPLE else _SAMPLE // 2
    best, best_gain, best_pivot = -1, 0.0, 0.0
    for index in range(len(weights)):
        known, total = 0, 0.0
        for at in range(size):
            sample[known] = marks[index, rows[(2 * at + 1) * len(rows) // (2 * size)]]
            is_known = sample[known] == sample[known]
            total += sample[known] if is_known else 0.0
            known += is_known
        pivot, above, deviation = total / (known + (known == 0)), 0, 0.0
        for at in range(known):
            above += sample[at] > pivot
            deviation += abs(sample[at] - pivot)
        if scatters[index] and deviation:
            # Labels on the other side are all 1 away. But the fewer of an attribute's labels a
            # part holds, the more of its visitors have none of them, and gain nothing.
            share = _LABEL_REACH * deviation / known / scatters[index]
            deviation = 2 * above * (known - above) / known * (share if share < 1 else 1)
        else:  # A visitor on the other side is, on average, only this far from the pivot.
            deviation = (deviation if deviation < known / 2 else known / 2) / 2
        gain = weights[index] * deviation
        if gain > best_gain:
            best, best_gain, best_pivot = index, gain, pivot
    return best, best_pivot


@inlined
def _partition(
    values: Marks, pivot: float, rows: NDArray[np.int32], spare: NDArray[np.int32]
) -> tuple[int, int]:
    """Sort rows into low, high and missing; return how many are low and how many high."""
    low = high = missing = 0
    for at in range(len(rows)):
        row = rows[at]
        rows[low] = spare[high] = spare[len(rows) - missing] = row
        low += values[row] <= pivot
        high += values[row] > pivot
        missing += values[row] != values[row]
    for at in range(high):
        rows[low + at] = spare[at]
    for at in range(missing):
        rows[low + high + at] = spare[len(rows) - at]
    return low, high


@kernel
def _split(
    marks: Marks,
    weights: Floats,
    scatters: Floats,
    order: NDArray[np.int32],
    spare: NDArray[np.int32],
    sample: Marks,
    stack: Integers,
    leaves: Integers,
) -> int:
    # A part on the stack is its start, its stop, its depth and the depth of the cut before it.
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, len(order), 0, 0
    height, count = 1, 0
    while height:
        height -= 1
        start, stop, depth, cut = (
            stack[height, 0],
            stack[height, 1],
            stack[height, 2],
            stack[height, 3],
        )
        if stop - start <= COARSE:
            if count == 0 or stop - leaves[count - 1, 0] > COARSE:
                leaves[count, 0], leaves[count, 1] = start, cut
                count += 1
            continue
        rows, low, high = order[start:stop], 0, 0
        index, pivot = _best_split(marks, weights, scatters, rows, sample)
        if index >= 0 and depth < _DEEPEST:
            low, high = _partition(marks[index], pivot, rows, spare)
        if low == 0 or high == 0:
            low = (len(rows) + COARSE) // (2 * COARSE) * COARSE
            high = len(rows) - low
        for first, last in ((low + high, len(rows)), (low, low + high), (low - low, low)):
            if first < last:
                stack[height, 0], stack[height, 1] = start + first, start + last
                stack[height, 2], stack[height, 3] = depth + 1, depth + 1 if first else cut
                height += 1
    return count


def _scatters(model: Model, marks: Marks) -> Floats:
    """The mean deviation of each label's or set's marks; 0 for the other attributes."""
    sample = marks[: len(model.rules), :: max(1, marks.shape[1] // 256)]
    known = np.maximum(1, np.count_nonzero(sample == sample, axis=1))
    means = np.nansum(sample, axis=1, dtype=np.float64) / known
    deviations = np.nansum(np.abs(sample - means[:, None]), axis=1) / known
    deviations = np.where(model.rules["weight"] == 0, 0, deviations) + 1e-9  # Keys always gain.
    return np.where(np.isin(model.rules["shape"], (Shape.LABEL, Shape.SET)), deviations, 0)


def split(model: Model, marks: Marks, rows: Integers) -> tuple[Integers, Integers, Integers]:
    """The rows in their new order, where each leaf starts, and the depth of the cut before it."""
    weights = np.where(model.rules["weight"] == 0, _KEY_WEIGHT, model.rules["weight"])
    scatters = _scatters(model, marks)
    order = rows.astype(np.int32)
    # Any two leaves side by side hold more than COARSE rows, or they would be one.
    leaves = np.empty((2 * len(rows) // COARSE + 2, 2), np.int64)
    spare, sample = np.empty(len(rows) + 1, np.int32), np.empty(_SAMPLE, np.float32)
    stack = np.empty((_STACK, 4), np.int64)
    count = _split(marks, weights, scatters, order, spare, sample, stack, leaves)
    return order.astype(np.int64), leaves[:count, 0], leaves[:count, 1]


def gather(cuts: Integers) -> Integers:
    """Where each run of at most COARSE blocks starts, when the shallowest cuts part the runs."""
    starts, pending = [], [(0, len(cuts))]
    while pending:
        start, stop = pending.pop()
        if stop - start <= COARSE:
            starts.append(start)
            continue
        margin = max(2, (stop - start) // 16)  # No run of one, and no long chain of small ones.
        middle = start + margin + int(cuts[start + margin : stop - margin + 1].argmin())
        pending += [(middle, stop), (start, middle)]
    return np.array(starts)
