"""Distances as NumPy arrays, for libraries that cluster or embed."""

from collections.abc import Callable

import numpy as np

from duckgower.arrays import Floats, Integers
from duckgower.joins import Join, nearest
from duckgower.kernels.scoring.dense import Distances
from duckgower.measures import MEASURES, as_distance
from duckgower.work import in_parallel

_TASK_WORK = 20_000_000  # in attributes compared


Report = Callable[[float], None]
"""Is told what share of the work is done."""


def _unreported(share: float) -> None:
    pass


def distances(join: Join, square: bool = False, report: Report = _unreported) -> Floats:
    """1 - measure between the left rows, or 1 where it is undefined; condensed unless `square`."""
    rows = join.left.size
    matrix = Distances(join.model, join.left, MEASURES.index(join.measure), square)
    step = max(1, _TASK_WORK // max(1, join.left.values.size))
    parts = (range(at, min(rows, at + step)) for at in range(0, rows, step))
    for done, _ in enumerate(in_parallel(matrix.fill, parts, join.threads), start=1):
        report(min(1.0, done * step / rows))
    if not square:
        return matrix.values
    matrix.values[:: rows + 1] = 0
    return matrix.values.reshape(rows, rows)


def graph(join: Join, k: int, report: Report = _unreported) -> tuple[Integers, Floats]:
    """Each row and its k - 1 nearest others in a self-join; -1 and infinity where they run out."""
    rows = join.left.size
    indices, apart = np.full((rows, k), -1), np.full((rows, k), np.inf)
    indices[:, 0], apart[:, 0] = np.arange(rows), 0
    for matches in nearest(join, k - 1) if k > 1 else ():
        indices[matches.left, matches.rank] = matches.right
        apart[matches.left, matches.rank] = as_distance(matches.measure)
        report(matches.stop / rows)
    return indices, apart
