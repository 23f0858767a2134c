"""Orders rows as a k-d tree does, so that neighbours in the order are alike, and cuts them up."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Floats, Integers, Singles
from duckgower.kernels.indexes.axes import Axes
from duckgower.kernels.jit import inlined, kernel
from duckgower.kernels.references import by_reference
from duckgower.kernels.simd.lanes import LANES
from duckgower.schema.scales import Shape

Order = NDArray[np.int32]

_SAMPLE = 32  # rows by which a split is chosen; half as many in a small run
_LABEL_SAMPLE = 256  # rows by which the spread of a label's codes is measured
_LABEL_SPAN = 2.5  # A run's codes span about this many of their mean deviations.
_LISTED_SHARE = 1e-12  # Posting lists find a label wherever it lies, so it is split last of all.
_KEY_GAIN = 1e6  # No attribute gains as much from a split as a key does.
_SLACK_LIMIT = 0.25  # Rows that deviate by less than this share of a limit mostly meet it.
_DEEPEST = 128  # Below this depth runs are halved as they lie, which ends any descent.
_STACK = 3 * (_DEEPEST + 64)  # Each split leaves up to three runs, and halving takes 64 at most.


class Runs(NamedTuple):
    """Consecutive runs of an order of rows."""

    starts: Integers
    cuts: Integers
    """The depth of the split that parts each run from the one before. Shallow ones part more."""


@by_reference
class Splitter(NamedTuple):
    projected: Singles
    """[axes, rows]"""
    axes: Axes
    label_spreads: Floats
    """[axes]: the mean deviation of a label's codes over all rows, and 0 for other axes."""


def splitter(axes: Axes, projected: Singles) -> Splitter:
    sample = projected[:, :: max(1, projected.shape[1] // _LABEL_SAMPLE)]
    known = np.maximum(1, np.count_nonzero(sample == sample, axis=1))
    means = np.nansum(sample, axis=1, dtype=np.float64) / known
    deviations = np.nansum(np.abs(sample - means[:, None]), axis=1) / known + 1e-9
    return Splitter(projected, axes, np.where(axes["shape"] == Shape.LABEL, deviations, 0))


@inlined
def _gain(data: Splitter, index: int, sample: Singles, pivot: Any) -> float:
    """How far a split would put the sampled rows from the other side, in all."""
    axis, known, above, deviation = data.axes[index], len(sample), 0, np.float32(0)
    for at in range(known):
        above += sample[at] > pivot
        deviation += abs(sample[at] - pivot)
    if not 0 < above < known:
        return 0.0
    if axis.weight == 0:
        return _KEY_GAIN if axis.shape == Shape.LABEL else float(deviation - _SLACK_LIMIT * known)
    if axis.shape == Shape.LABEL:
        # Labels on the other side are all 1 away. But the fewer of an attribute's labels a run
        # holds, the more of its visitors have none of them, and gain nothing.
        share = _LABEL_SPAN * deviation / known / data.label_spreads[index]
        share = min(share, 1.0) * (_LISTED_SHARE if axis.is_listed else 1.0)
        return float(axis.weight * 2 * above * (known - above) / known * share)
    # A visitor on the other side is, on average, only this far from the pivot.
    return float(axis.weight * min(deviation, known / 2) / 2)


@inlined
def _best_split(data: Splitter, rows: Order, picks: Order, sample: Singles) -> tuple[int, Any]:
    """The axis and pivot with the greatest gain on a sample of the rows; -1 if none gains."""
    size = _SAMPLE if len(rows) > 8 * _SAMPLE else _SAMPLE // 2
    for at in range(size):
        picks[at] = rows[(2 * at + 1) * len(rows) // (2 * size)]
    best, best_gain, best_pivot = -1, 0.0, np.float32(0)
    for index in range(len(data.axes)):
        known, total = 0, np.float32(0)
        for at in range(size):
            sample[known] = value = data.projected[index, np.uint32(picks[at])]
            total += value if value == value else np.float32(0)
            known += value == value
        pivot = total / np.float32(known)
        gain = _gain(data, index, sample[:known], pivot)
        if gain > best_gain:
            best, best_gain, best_pivot = index, gain, pivot
    return best, best_pivot


@inlined
def _partition(values: Singles, pivot: float, rows: Order, scratch: Order) -> tuple[int, int]:
    """Sort rows into low, high and missing; return how many are low and how many high."""
    low = high = missing = np.uint64(0)
    last = np.uint64(len(rows))
    for at in range(len(rows)):
        # Each row is written to all three places and kept in one, as a branch would be a coin toss.
        row = rows[at]
        rows[low] = scratch[high] = scratch[last - missing] = row
        value = values[np.uint32(row)]
        low += np.uint64(value <= pivot)
        high += np.uint64(value > pivot)
        missing += np.uint64(value != value)
    for done in range(high):
        rows[low + done] = scratch[done]
    for done in range(missing):
        rows[low + high + done] = scratch[last - done]
    return np.int64(low), np.int64(high)  # type: ignore[return-value]


@kernel
def _split(
    data: Splitter,
    order: Order,
    most: int,
    scratch: Order,
    sample: Singles,
    stack: Integers,
    runs: Runs,
) -> int:
    # A run on the stack is its start, its stop, its depth, and the depth of the cut before it.
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, len(order), 0, 0
    height, count = 1, 0
    while height:
        height -= 1
        start, stop = stack[height, 0], stack[height, 1]
        depth, cut = stack[height, 2], stack[height, 3]
        if stop - start <= most:
            runs.starts[count], runs.cuts[count] = start, cut
            count += 1
            continue
        rows, low, high = order[start:stop], 0, 0
        index, pivot = _best_split(data, rows, scratch, sample)
        if index >= 0 and depth < _DEEPEST:
            low, high = _partition(data.projected[index], pivot, rows, scratch)
        if low == 0 or high == 0:
            low = (len(rows) + LANES) // (2 * LANES) * LANES
            high = len(rows) - low
        for first in (start + low + high, start + low, start):
            if first < stop:
                stack[height, 0], stack[height, 1] = first, stop
                stack[height, 2], stack[height, 3] = depth + 1, depth + 1 if first > start else cut
                height, stop = height + 1, first
    return count


def split(data: Splitter, order: Order, most: int) -> Runs:
    """Reorder the rows in place, into runs of at most this many, which is at least LANES."""
    runs = Runs(*np.empty((2, len(order)), np.int64))
    scratch, sample = np.empty(len(order) + 1, np.int32), np.empty(_SAMPLE, np.float32)
    count = _split(data, order, most, scratch, sample, np.empty((_STACK, 4), np.int64), runs)
    return Runs(runs.starts[:count], runs.cuts[:count])


def group(cuts: Integers, most: int, before: Integers | None = None) -> Integers:
    """Where each group of runs starts, when the shallowest cuts part them.

    A group has at most `most` runs; or that many rows, given the rows before each run and in all.
    """
    starts, pending = [], [(0, len(cuts))]
    while pending:
        start, stop = pending.pop()
        if (stop - start if before is None else before[stop] - before[start]) <= most:
            starts.append(start)
            continue
        middle = start + 1 + int(cuts[start + 1 : stop].argmin())
        pending += [(middle, stop), (start, middle)]
    return np.array(starts)
