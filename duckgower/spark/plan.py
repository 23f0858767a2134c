"""On the driver: the Spark plan that deals rows into cells, searches them and ranks the results."""

import math
import re
from dataclasses import replace

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sql
from pyspark.sql.types import StringType, StructField, StructType

from duckgower.errors import GowerError
from duckgower.jobs.columns import check_names, listed_entries
from duckgower.jobs.request import Request
from duckgower.measures import MEASURES
from duckgower.reading.tables import Table, from_structs
from duckgower.schema.attributes import Attribute, to_attributes
from duckgower.spark.cells import LEFT_TITLE, RIGHT_TITLE, Search

_MOST_RANKS = 2**31 - 1  # Spark's row_number is a 32-bit integer.


def _outline(title: str, frame: DataFrame) -> Table:
    """The frame's names and types, with no rows."""
    empty = frame.limit(0).select(sql.struct("*")).toArrow()
    return from_structs(title, empty.column(0).combine_chunks())


def _attributes(request: Request) -> tuple[Attribute, ...]:
    """Blanks are refused, not filled: each task would fill them from rows of its own."""
    attributes = to_attributes(listed_entries(request), request.subject)
    if not attributes:
        raise GowerError(
            f"nothing to compare in {request.subject}; give a weight above 0 to an attribute "
            "that is in neither exclude nor match_on"
        )
    return attributes


def _check_collations(request: Request, frame: DataFrame, outline: Table) -> None:
    """Python gets text without its collation, and would miss keys that Spark takes for equal."""
    for name in outline.names(request.match_on):
        type_ = frame.schema[name].dataType
        if isinstance(type_, StringType) and type_.collation != "UTF8_BINARY":
            raise GowerError(
                f"match_on names {name!r}, which has the collation {type_.collation} in "
                f"{outline.title}; match on a plain copy, such as collate(lower({name}), "
                "'UTF8_BINARY')"
            )


def _time_zone(frame: DataFrame) -> str:
    """The session's zone as DuckDB spells it, which for an offset such as +05:30 is GMT+05:30."""
    zone = frame.sparkSession.conf.get("spark.sql.session.timeZone")
    offset = re.fullmatch(r"(?:UTC|UT|GMT|Z)?([+-][\d:]+)?", zone)
    return zone if offset is None else f"GMT{offset[1] or ''}"


def _blocks(request: Request, frame: DataFrame) -> int:
    rows: int = frame.count()
    return max(1, math.ceil(rows / int(request.options["block_rows"])))


def _dealt(frame: DataFrame, row: str, blocks: int, other_blocks: int) -> DataFrame:
    """Each row with its `position` and `block`, once for every `other` block that it must meet."""
    numbered = frame.select(
        sql.monotonically_increasing_id().alias("position"), sql.struct("*").alias(row)
    )
    return numbered.select(
        "*",
        sql.pmod(sql.hash("position"), sql.lit(blocks)).alias("block"),
        sql.explode(sql.sequence(sql.lit(0), sql.lit(other_blocks - 1))).alias("other"),
    )


def _in_cell(dealt: DataFrame, is_right: Column) -> DataFrame:
    return dealt.withColumns(
        {
            "is_right": is_right,
            "left_block": sql.when(is_right, dealt["other"]).otherwise(dealt["block"]),
            "right_block": sql.when(is_right, dealt["block"]).otherwise(dealt["other"]),
        }
    ).drop("block", "other")


def _cells(request: Request, left: DataFrame, right: DataFrame | None) -> tuple[DataFrame, int]:
    """The rows of all cells, and the number of right blocks."""
    blocks = _blocks(request, left)
    if right is None:
        # One reading serves both sides, as a second might give the rows other positions.
        dealt = _dealt(left, "left_row", blocks, blocks)
        return _in_cell(dealt, dealt["block"] > dealt["other"]), blocks
    right_blocks = _blocks(request, right)
    lefts = _in_cell(_dealt(left, "left_row", blocks, right_blocks), sql.lit(False))
    rights = _in_cell(_dealt(right, "right_row", right_blocks, blocks), sql.lit(True))
    return lefts.unionByName(rights, allowMissingColumns=True), right_blocks


def _searched(search: Search, cells: DataFrame) -> DataFrame:
    columns = StructType()
    for side in ("left", "right"):
        row = cells.schema["left_row" if search.is_self else f"{side}_row"]
        columns.add(f"{side}_position", "long").add(StructField(f"{side}_row", row.dataType))
    columns.add("rank", "long")
    for measure in MEASURES:
        columns.add(measure, "double")
    columns.add("compared", "integer")
    # Spark sends timestamps in the session's time zone, but takes them back only in UTC.
    result = cells.sparkSession.createDataFrame([], columns).limit(0).toArrow().schema

    cell = "left_block", "right_block"
    # The kernel breaks ties by the order in which it is given the rows.
    ordered = cells.repartition(*cell).sortWithinPartitions(*cell, "is_right", "position")
    return ordered.mapInArrow(replace(search, result=result).partition, columns)


def _best(candidates: DataFrame, request: Request) -> DataFrame:
    order = sql.desc(request.measure), sql.desc("lower_bound"), sql.asc("right_position")
    rank = sql.row_number().over(Window.partitionBy("left_position").orderBy(*order))
    best = candidates.withColumn("rank", rank).where(sql.col("rank") <= min(request.k, _MOST_RANKS))
    return best.withColumn("rank", best["rank"].cast("long"))


def join(request: Request, left: DataFrame, right: DataFrame | None, is_ranked: bool) -> DataFrame:
    """The result of knn if `is_ranked`, or else of pairs."""
    frames = {LEFT_TITLE: left, RIGHT_TITLE: left if right is None else right}
    outlines = [_outline(title, frame) for title, frame in frames.items()]
    check_names(request, *outlines)
    for frame, outline in zip(frames.values(), outlines, strict=True):
        _check_collations(request, frame, outline)
    attributes = _attributes(request)
    search = Search(attributes, request, is_ranked, right is None, _time_zone(left))
    # Joining no rows reports a wrong name or type here, and not from deep in an executor.
    search.join(*outlines)

    cells, right_blocks = _cells(request, left, right)
    found = _searched(search, cells)
    if not is_ranked:
        found = found.drop("rank")
    elif right_blocks > 1:
        found = _best(found, request)
    return found.drop("left_position", "right_position")
