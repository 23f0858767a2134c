"""gower.pairs."""

import math
from collections.abc import Iterator
from dataclasses import replace

from duckgower.errors import GowerError
from duckgower.jobs.batches import Batch, score_columns
from duckgower.jobs.prepare import prepare
from duckgower.jobs.request import Request, optional, share
from duckgower.jobs.sampling import Stored
from duckgower.jobs.segments import SegmentedJoin
from duckgower.joins import Join, Matches, reaching
from duckgower.reading.tables import Table

CHECKS = {"min_overlap": optional(share)}

_FEW_LEFT_ROWS = 1e-3  # as a share of the right rows
_MANY_RIGHT_CELLS = 8e6  # Holding and indexing them takes a quarter of a gigabyte.
_SMALL_SEGMENT_BYTES = 20e6


def allowance(left: Table, right: Table) -> float:
    """The bytes worth holding at a time, given the tables' sizes.

    DuckDB keeps a hash table of all right rows while pairs stream. With few left rows, segments
    add little to the search, so they are used even where memory_limit leaves room.
    """
    is_large = right.rows * len(right.columns) > _MANY_RIGHT_CELLS
    is_lopsided = left.rows <= _FEW_LEFT_ROWS * right.rows
    return _SMALL_SEGMENT_BYTES if is_large and is_lopsided else math.inf


def least_overlap(request: Request) -> float:
    """The bounds already allow for gaps, and a threshold of 0 asks for every pair."""
    if (given := request.options["min_overlap"]) is not None:
        return float(given)
    return 0.5 if request.threshold and request.measure in ("similarity", "corrected") else 0.0


def _threshold(request: Request) -> float:
    if request.threshold is None:
        raise GowerError(
            "threshold is NULL; pairs needs a number from 0 to 1, as in threshold := 0.9"
        )
    return request.threshold


def _with_overlap(join: Join, request: Request) -> Join:
    return replace(join, min_overlap=least_overlap(request), overlap_of_fuller=True)


def _batch(progress: float, matches: Matches) -> Batch:
    columns = {"left_position": matches.left, "right_position": matches.right}
    return Batch.of(progress, columns | score_columns(matches.scores))


def run(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    threshold, rows = _threshold(request), left.rows
    join = _with_overlap(prepare(request, left, right)[1], request)
    found = reaching(join, threshold, whole_rows=False)
    return (_batch(matches.stop / rows, matches) for matches in found)


def run_in_segments(request: Request, left: Stored, right: Stored) -> Iterator[Batch]:
    threshold, segmented = _threshold(request), SegmentedJoin(request, left, right)
    segmented.join = _with_overlap(segmented.join, request)
    return (_batch(progress, matches) for progress, matches in segmented.reaching(threshold))
