"""gower.pairs."""

from collections.abc import Iterator
from dataclasses import replace

from duckgower.errors import GowerError
from duckgower.jobs.batches import Batch, score_columns
from duckgower.jobs.prepare import prepare
from duckgower.jobs.request import Request, optional, share
from duckgower.joins import reaching
from duckgower.reading.tables import Table

CHECKS = {"min_overlap": optional(share)}


def least_overlap(request: Request) -> float:
    """The bounds already allow for gaps, and a threshold of 0 asks for every pair."""
    if (given := request.options["min_overlap"]) is not None:
        return float(given)
    return 0.5 if request.threshold and request.measure in ("similarity", "corrected") else 0.0


def run(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    if request.threshold is None:
        raise GowerError(
            "threshold is NULL; pairs needs a number from 0 to 1, as in threshold := 0.9"
        )
    _, join = prepare(request, left, right)
    join = replace(join, min_overlap=least_overlap(request), overlap_of_fuller=True)
    return (
        Batch.of(
            matches.stop / join.left.size,
            {"left_position": matches.left, "right_position": matches.right}
            | score_columns(matches.scores),
        )
        for matches in reaching(join, request.threshold, whole_rows=False)
    )
