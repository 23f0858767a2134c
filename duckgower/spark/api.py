"""The two public functions. They check their arguments on the driver, before any task starts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from duckgower.errors import GowerError
from duckgower.jobs.request import Check, Request, parse_request, whole

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

BLOCK_ROWS = 250_000
"""Enough that the search outweighs the shuffle, and few enough for an executor's default memory."""


def _request(
    frames: Mapping[str, Any], arguments: Mapping[str, Any], checks: Mapping[str, Check]
) -> Request:
    for name, frame in frames.items():
        if not hasattr(frame, "sparkSession") and not (name == "right_df" and frame is None):
            raise GowerError(
                f"{name} is a {type(frame).__name__}; use a Spark data frame, "
                "as from spark.table or spark.createDataFrame"
                + (" of the result of gower.fit" if name == "schema_df" else "")
            )
    schema_rows = [row.asDict() for row in frames["schema_df"].collect()]
    return parse_request(arguments, "schema_df", schema_rows, 1, {"block_rows": whole(1), **checks})


def knn(
    left_df: "DataFrame",
    right_df: "DataFrame | None" = None,
    schema_df: "DataFrame | None" = None,
    k: int = 5,
    measure: str = "similarity",
    min_overlap: float = 0.5,
    threshold: float | None = None,
    match_on: Sequence[str] = (),
    exclude: Sequence[str] = (),
    within: Mapping[str, float | timedelta] | None = None,
    *,
    block_rows: int = BLOCK_ROWS,
) -> "DataFrame":
    """The k most similar right rows for each left row: the rows and columns of gower.knn.

    Without `right_df`, each left row is compared with the other left rows. The schema is required
    and must be fitted. A task holds about `block_rows` rows of each side.
    """
    from duckgower.spark import plan

    request = _request(
        {"left_df": left_df, "right_df": right_df, "schema_df": schema_df},
        {"k": k, "measure": measure, "min_overlap": min_overlap, "threshold": threshold}
        | {"match_on": match_on, "exclude": exclude, "within": within, "block_rows": block_rows},
        {},
    )
    return plan.join(request, left_df, right_df, is_ranked=True)


def pairs(
    left_df: "DataFrame",
    right_df: "DataFrame | None" = None,
    schema_df: "DataFrame | None" = None,
    threshold: float | None = None,
    measure: str = "similarity",
    min_overlap: float | None = None,
    match_on: Sequence[str] = (),
    exclude: Sequence[str] = (),
    within: Mapping[str, float | timedelta] | None = None,
    *,
    block_rows: int = BLOCK_ROWS,
) -> "DataFrame":
    """All pairs whose measure reaches the threshold: the rows and columns of gower.pairs.

    Without `right_df`, each pair of left rows comes once, with the earlier row on the left. The
    threshold and a fitted schema are required. A task holds about `block_rows` rows of each side.
    """
    from duckgower.jobs.pairs import CHECKS, least_overlap
    from duckgower.spark import plan

    request = _request(
        {"left_df": left_df, "right_df": right_df, "schema_df": schema_df},
        {"threshold": threshold, "measure": measure, "min_overlap": min_overlap}
        | {"match_on": match_on, "exclude": exclude, "within": within, "block_rows": block_rows},
        CHECKS,
    )
    if request.threshold is None:
        raise GowerError("threshold is None; pairs needs a number from 0 to 1, as in threshold=0.9")
    request = replace(request, min_overlap=least_overlap(request))
    return plan.join(request, left_df, right_df, is_ranked=False)
