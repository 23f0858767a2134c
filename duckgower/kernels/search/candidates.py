"""Scores candidates, the rows that no bound rules out, and tightens the query's limit.

The limit is the greatest distance that can still match: 1 - the threshold at first, and that of
the k-th best match once there are k.
"""

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Floats, Integers
from duckgower.kernels.indexes.index import NEXT_TWIN, POSITION, VALUES
from duckgower.kernels.jit import inlined, subroutine
from duckgower.kernels.scoring.score import score
from duckgower.kernels.search.collector import Collector, offer, qualifying
from duckgower.kernels.simd.lanes import lowest_bit
from duckgower.measures import DECIMALS
from duckgower.rows import Model, Rows


@subroutine
def score_candidates(
    model: Model,
    queries: Rows,
    query: int,
    candidates: Integers,
    rows: Floats,
    next_twin: NDArray[np.int32],
    tile: Rows,
    scores: Floats,
    collector: Collector,
) -> None:
    for at in range(len(candidates)):
        row = rows[np.uint64(candidates[at])]
        for rule in range(len(tile.values)):
            tile.values[rule, at] = row[VALUES + rule]
    score(model, queries, query, False, tile, 0, len(candidates), scores)
    passing = qualifying(collector, query, scores, len(candidates))
    while passing:
        at = lowest_bit(passing)
        passing &= passing - 1
        position, twin = rows[candidates[at], POSITION], int(rows[candidates[at], NEXT_TWIN])
        # Once a row is refused, its later twins would rank lower still.
        while offer(collector, query, scores, at, position) and twin >= 0:
            position, twin = float(twin), int(next_twin[twin])


@inlined
def limit_of(goal: float) -> float:
    return min(1 - goal + 2 / DECIMALS, 1.0)  # A measure may be rounded up to the goal.
