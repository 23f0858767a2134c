"""gower.knn."""

from collections.abc import Iterator
from dataclasses import replace

from duckgower.jobs.batches import Batch, score_columns
from duckgower.jobs.prepare import prepare
from duckgower.jobs.request import Request
from duckgower.jobs.sampling import Stored
from duckgower.jobs.segments import SegmentedJoin
from duckgower.joins import Matches, nearest
from duckgower.reading.tables import Table


def _batch(progress: float, matches: Matches | None) -> Batch:
    if matches is None:
        return Batch(progress, {})
    columns = {"left_position": matches.left, "right_position": matches.right, "rank": matches.rank}
    return Batch.of(progress, columns | score_columns(matches.scores))


def run(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    join = replace(prepare(request, left, right)[1], in_any_order=True)
    found, rows = nearest(join, request.k, request.threshold or 0.0), left.rows
    return (_batch(matches.stop / rows, matches) for matches in found)


def run_in_segments(request: Request, left: Stored, right: Stored) -> Iterator[Batch]:
    found = SegmentedJoin(request, left, right).nearest(request.k, request.threshold or 0.0)
    return (_batch(progress, matches) for progress, matches in found)
