"""gower.knn and gower.pairs."""

from collections.abc import Iterator

import numpy as np

from duckgower.errors import GowerError
from duckgower.jobs.prepare import Batch, prepare
from duckgower.jobs.request import Request
from duckgower.joins import Matches, nearest, within
from duckgower.reading.tables import Table
from duckgower.schema.attributes import MEASURES


def _batches(stream: Iterator[Matches], left_rows: int) -> Iterator[Batch]:
    for matches in stream:
        columns = {
            "left_position": matches.left,
            "right_position": matches.right,
            "rank": matches.rank,
            **dict(zip(MEASURES, matches.scores, strict=False)),
            "compared": matches.scores[-1].astype(np.int32),
        }
        yield Batch.of(matches.stop / left_rows, columns)


def knn(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    _, join = prepare(request, left, right)
    return _batches(nearest(join, request.k, request.threshold or 0.0), left.rows)


def pairs(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    if request.threshold is None:
        raise GowerError(
            "threshold is NULL; pairs needs a number from 0 to 1, as in threshold := 0.9"
        )
    _, join = prepare(request, left, right)
    return _batches(within(join, request.threshold), left.rows)
