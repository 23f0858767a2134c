"""Scores every pair. With few rows on either side, that costs less than an index would."""

import numpy as np

from duckgower.arrays import Floats
from duckgower.kernels.jit import kernel
from duckgower.kernels.scoring.score import new_scores, new_tile, score
from duckgower.kernels.search.collector import Collector, has_overflowed, offer, qualifying
from duckgower.kernels.simd.lanes import DOUBLES, lowest_bit
from duckgower.rows import Model, Rows
from duckgower.work import checkpoint

_CALL_WORK = 2e7  # Values compared between two chances to stop: a few hundredths of a second.


@kernel
def _score_all(
    model: Model,
    queries: Rows,
    right: Floats,
    start: int,
    stop: int,
    tile: Rows,
    scores: Floats,
    collector: Collector,
) -> bool:
    for first in range(start, stop, DOUBLES):
        count = min(DOUBLES, stop - first)
        for rule in range(len(right)):
            for at in range(count):
                tile.values[rule, at] = right[rule, np.uint64(first + at)]
        for query in range(len(collector.goals)):
            score(model, queries, query, False, tile, 0, count, scores)
            passing = qualifying(collector, query, scores, count)
            while passing:
                at = lowest_bit(passing)
                offer(collector, query, scores, at, float(first + at))
                passing &= passing - 1
    return has_overflowed(collector)


def search_all(model: Model, queries: Rows, right: Rows, part: range, collector: Collector) -> None:
    """Offer every query each of these right rows, unless the collector overflows."""
    tile, scores = new_tile(right), new_scores(model)
    step = DOUBLES * max(1, int(_CALL_WORK / (DOUBLES * queries.size * right.numbers_per_row)))
    for start in part[::step]:
        checkpoint()
        stop = min(part.stop, start + step)
        if _score_all(model, queries, right.values, start, stop, tile, scores, collector):
            return
