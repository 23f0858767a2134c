"""Scores pairs without a search: rows side by side, or every row with every other."""

import numpy as np

from duckgower.arrays import Floats, Integers
from duckgower.kernels.jit import kernel
from duckgower.kernels.scoring.score import SHARED, new_scores, rounded, score
from duckgower.kernels.simd.lanes import DOUBLES, lane, load, maximum, store
from duckgower.measures import SIMILARITY
from duckgower.rows import Model, Rows
from duckgower.work import checkpoint


def _padded(rows: Rows, spare: int) -> Rows:
    if not spare:
        return rows._replace(values=np.ascontiguousarray(rows.values))
    padded = np.full((len(rows.values), rows.size + spare), np.nan)
    padded[:, :-spare] = rows.values
    return rows._replace(values=padded)


@kernel
def _score_pairs(model: Model, left: Rows, right: Rows, scores: Floats, out: Floats) -> None:
    for at in range(0, left.values.shape[1], DOUBLES):
        score(model, left, at, True, right, at, DOUBLES, scores)
        for row in range(len(out)):
            store(out, row * out.shape[1] + at, load(scores, row * DOUBLES))


def score_pairs(model: Model, left: Rows, right: Rows) -> Floats:
    """The four measures and `compared`, of each left row and the right row in the same column."""
    pairs = left.size
    spare = -pairs % DOUBLES
    out = np.empty((SHARED, pairs + spare))
    _score_pairs(model, _padded(left, spare), _padded(right, spare), new_scores(model), out)
    return out[:, :pairs]


def similarities_on(
    rule: int, model: Model, rows: Rows, first: Integers, second: Integers
) -> Floats:
    """One attribute's similarity in these pairs of rows; NaN where it is not comparable."""
    checkpoint()
    alone = rows.of_rules([rule])
    scores = score_pairs(model.of_rules([rule]), alone.take(first), alone.take(second))
    return np.asarray(scores[SIMILARITY])


@kernel
def _fill_distances(
    model: Model,
    table: Rows,
    measure: int,
    start: int,
    stop: int,
    square: bool,
    scores: Floats,
    out: Floats,
) -> None:
    rows = table.values.shape[1] - DOUBLES
    for row in range(start, stop):
        origin = row * rows - (0 if square else (row + 1) * (row + 2) // 2)
        for other in range(0 if square else row + 1, rows, DOUBLES):
            score(model, table, row, False, table, other, DOUBLES, scores)
            distances = rounded(1.0 - maximum(load(scores, measure * DOUBLES), 0.0))
            if other + DOUBLES <= rows:
                store(out, origin + other, distances)
            else:
                for at in range(rows - other):
                    out[origin + other + at] = lane(distances, at)


class Distances:
    """1 - measure between all rows, or 1 if undefined: square, or condensed as in SciPy."""

    def __init__(self, model: Model, table: Rows, measure: int, square: bool) -> None:
        rows = table.size
        self.values = np.empty(rows * rows if square else rows * (rows - 1) // 2)
        self._model, self._table = model, _padded(table, DOUBLES)
        self._measure, self._square = measure, square

    def fill(self, rows: range) -> None:
        """Compute the distances from these rows. Threads may fill different rows at once."""
        model = self._model
        _fill_distances(
            *(model, self._table, self._measure, rows.start, rows.stop, self._square),
            *(new_scores(model), self.values),
        )
