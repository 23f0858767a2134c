"""gower.knn."""

from collections.abc import Iterator

from duckgower.jobs.batches import Batch, score_columns
from duckgower.jobs.prepare import prepare
from duckgower.jobs.request import Request
from duckgower.joins import nearest
from duckgower.reading.tables import Table


def run(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    _, join = prepare(request, left, right)
    return (
        Batch.of(
            matches.stop / join.left.size,
            {"left_position": matches.left, "right_position": matches.right, "rank": matches.rank}
            | score_columns(matches.scores),
        )
        for matches in nearest(join, request.k, request.threshold or 0.0)
    )
