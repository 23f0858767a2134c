"""gower.knn for Spark data frames.

Both sides are dealt into blocks. Spark brings every left block together with every right block,
the kernel searches each such cell, and a window keeps the best k of each left row's candidates.
Spark and Numba are imported late, so that importing duckgower needs neither.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from duckgower.arrays import to_arrow
from duckgower.encoding import encode
from duckgower.errors import GowerError
from duckgower.jobs.request import Request, parse_request
from duckgower.measures import MEASURES
from duckgower.reading.columns import Column
from duckgower.reading.tables import Table, from_structs
from duckgower.schema.attributes import Attribute, read_attributes

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

__all__ = ["knn"]

_SUBJECT = "the schema"
_LEFT, _RIGHT = "the left frame", "the right frame"


def _search_cell(
    attributes: Sequence[Attribute], request: Request, left: pa.Table, right: pa.Table
) -> pa.Table:
    """On an executor: each left row's k best within one right block."""
    from pyspark import TaskContext

    from duckgower.joins import Join, nearest

    right = right.sort_by("right_position")  # The kernel breaks ties by the order it is given.
    tables = [
        from_structs(_LEFT, left["left_row"].combine_chunks()),
        from_structs(_RIGHT, right["right_row"].combine_chunks()),
    ]
    model, (left_places, right_places) = encode(attributes, tables, _SUBJECT)
    threads = TaskContext.get().cpus()
    join = Join(model, left_places, right_places, request.measure, request.min_overlap, threads)
    found = list(nearest(join, request.k))

    nobody = np.empty(0, np.int64)
    left = left.take(np.concatenate([nobody, *(matches.left for matches in found)]))
    right = right.take(np.concatenate([nobody, *(matches.right for matches in found)]))
    scores = np.hstack([np.empty((len(MEASURES) + 1, 0)), *(matches.scores for matches in found)])
    return pa.table(
        {
            **{name: left[name] for name in ("left_position", "left_row")},
            **{name: right[name] for name in ("right_position", "right_row")},
            **dict(zip(MEASURES, map(to_arrow, scores), strict=False)),
            "compared": to_arrow(scores[-1].astype(np.int32)),
        }
    )


def _dealt(frame: "DataFrame", side: str, other: str, blocks: dict[str, int]) -> "DataFrame":
    """Each row with its position and its block, once for every block of the other side."""
    from pyspark.sql import functions as sql

    position = f"{side}_position"
    numbered = frame.select(
        sql.monotonically_increasing_id().alias(position), sql.struct("*").alias(f"{side}_row")
    )
    return numbered.select(
        "*",
        sql.pmod(sql.hash(position), sql.lit(blocks[side])).alias(f"{side}_block"),
        sql.explode(sql.sequence(sql.lit(0), sql.lit(blocks[other] - 1))).alias(f"{other}_block"),
    )


def _candidates(
    attributes: Sequence[Attribute], request: Request, left: "DataFrame", right: "DataFrame"
) -> "DataFrame":
    """Each left row's k best from every right block."""
    from pyspark.sql.types import StructType

    columns = StructType()
    for side, frame in (("left", left), ("right", right)):
        columns.add(f"{side}_position", "long").add(frame.schema[f"{side}_row"])
    for measure in MEASURES:
        columns.add(measure, "double")
    columns.add("compared", "integer")
    # Spark sends timestamps in the session's time zone, but takes them back only in UTC.
    accepted = left.sparkSession.createDataFrame([], columns).limit(0).toArrow().schema

    def search(left_block: pa.Table, right_block: pa.Table) -> pa.Table:
        return _search_cell(attributes, request, left_block, right_block).cast(accepted)

    cell = "left_block", "right_block"
    return left.groupBy(*cell).cogroup(right.groupBy(*cell)).applyInArrow(search, columns)


def _best(candidates: "DataFrame", request: Request) -> "DataFrame":
    from pyspark.sql import Window
    from pyspark.sql import functions as sql

    order = sql.desc(request.measure), sql.desc("lower_bound"), sql.asc("right_position")
    rank = sql.row_number().over(Window.partitionBy("left_position").orderBy(*order))
    best = candidates.withColumn("rank", rank).where(sql.col("rank") <= min(request.k, 2**31 - 1))
    return best.select("left_row", "right_row", best["rank"].cast("long"), *MEASURES, "compared")


def _outline(title: str, frame: "DataFrame") -> Table:
    return Table(title, 0, {name: Column(name, [pa.nulls(0)]) for name in frame.columns})


def _check_frames(**frames: object) -> None:
    for name, frame in frames.items():
        if not hasattr(frame, "sparkSession"):
            raise GowerError(
                f"{name} is a {type(frame).__name__}; use a Spark data frame, "
                "as from spark.table or spark.createDataFrame"
            )


def knn(
    left_df: "DataFrame",
    right_df: "DataFrame",
    schema_df: "DataFrame",
    k: int = 5,
    measure: str = "similarity",
    min_overlap: float = 0.5,
    *,
    block_rows: int = 250_000,
) -> "DataFrame":
    """The k most similar right rows for each left row: the rows and columns of gower.knn.

    The schema must be fitted, and is all that the driver collects. A task holds about `block_rows`
    rows of each side, and k matches for each of its left rows.
    """
    _check_frames(left_df=left_df, right_df=right_df, schema_df=schema_df)
    if not isinstance(block_rows, int) or block_rows < 1:
        raise GowerError(f"block_rows is {block_rows!r}; use a whole number of at least 1")
    arguments = {"k": k, "measure": measure, "min_overlap": min_overlap}
    request = parse_request(arguments, None, None, threads=1)
    attributes = read_attributes([row.asDict() for row in schema_df.collect()], _SUBJECT)
    # Encoding no rows reports a misnamed column here, and not from deep in an executor.
    encode(attributes, [_outline(_LEFT, left_df), _outline(_RIGHT, right_df)], _SUBJECT)

    blocks = {
        side: max(1, math.ceil(frame.count() / block_rows))
        for side, frame in (("left", left_df), ("right", right_df))
    }
    left, right = (
        _dealt(left_df, "left", "right", blocks),
        _dealt(right_df, "right", "left", blocks),
    )
    return _best(_candidates(attributes, request, left, right), request)
