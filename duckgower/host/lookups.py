"""Turns the rows that Python passes to an Index into columns like those of the indexed table."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa

from duckgower.arrays import to_arrow
from duckgower.database import evaluate
from duckgower.errors import GowerError
from duckgower.reading.columns import Column
from duckgower.reading.tables import Table
from duckgower.reading.text import text_array
from duckgower.schema.entry import Entry
from duckgower.schema.gaps import find_markers
from duckgower.schema.infer import left_markers
from duckgower.schema.quantities import as_quantity
from duckgower.schema.scales import NUMERIC_KINDS
from duckgower.schema.ties import Habits

_NONE = type(None)
_OWN_TYPES: dict[pa.DataType, set[type]] = {
    pa.float64(): {float, int, _NONE},
    pa.float32(): {float, int, _NONE},
    **{kind: {int, _NONE} for kind in (pa.int8(), pa.int16(), pa.int32(), pa.int64())},
    pa.bool_(): {bool, _NONE},
    pa.string(): {str, _NONE},
    pa.large_string(): {str, _NONE},
    pa.date32(): {date, _NONE},
    pa.time64("us"): {time, _NONE},
}
"""The Python values that a column of each type takes as they are. Others keep their own type."""


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    return str(value) if isinstance(value, UUID) else value


def _inferred(values: list[Any]) -> pa.Array:
    values = [*map(_plain, values)]
    if any(isinstance(value, datetime) for value in values):  # Arrow would cut them to dates.
        values = [datetime(*x.timetuple()[:3]) if type(x) is date else x for x in values]
    try:
        return pa.array(values, from_pandas=True)
    except OverflowError:
        return pa.array([Decimal(value) if isinstance(value, int) else value for value in values])


def _fits(values: list[Any], kind: pa.DataType) -> bool:
    own = {Decimal, int, _NONE} if pa.types.is_decimal(kind) else _OWN_TYPES.get(kind, {_NONE})
    return set(map(type, values)) <= own


def _array(name: str, values: list[Any], like: Column | None) -> pa.Array:
    if like is not None and _fits(values, like.type):
        try:
            return pa.array(values, like.type)
        except (ValueError, OverflowError):
            pass  # The number has too many digits for the column, so it keeps its own type.
    try:
        return _inferred(values)
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise GowerError(
            f"the values of {name!r} are not of one SQL type ({error}); pass numbers, texts, "
            "dates, lists, or for a point {'lat': ..., 'lon': ...}"
        ) from None


def _from_dicts(rows: Sequence[Any], right: Table) -> dict[str, pa.Array]:
    if not all(isinstance(row, Mapping) for row in rows):
        raise GowerError("a row to look up is a dict by column, like {'area': 140, 'city': 'Lyon'}")
    cells: dict[str, list[Any]] = {}
    for position, row in enumerate(rows):
        for typed, value in row.items():
            column = right.get(str(typed))
            name = str(typed) if column is None else column.name
            if name not in cells:
                cells[name] = [None] * len(rows)
            cells[name][position] = value
    return {name: _array(name, values, right.get(name)) for name, values in cells.items()}


def _from_frame(frame: Any, right: Table) -> tuple[int, dict[str, pa.Array]]:
    if hasattr(frame, "iloc"):  # pandas would pass its row labels as one more column.
        frame = frame.reset_index(drop=True)
    try:
        table = pa.table(frame)
    except (pa.ArrowException, ValueError) as error:
        raise GowerError(f"the rows to look up cannot be read as a table: {error}") from None
    arrays = {}
    for typed, chunks in zip(table.column_names, table.columns, strict=True):
        column = right.get(typed)
        arrays[typed if column is None else column.name] = chunks.combine_chunks()
    return table.num_rows, {name: takeable(values) for name, values in arrays.items()}


def takeable(values: pa.Array) -> pa.Array:
    """The values in DuckDB's ordinary Arrow types. Arrow cannot pick rows out of a view."""
    if values.type == pa.string_view():  # all text of Polars
        return values.cast(pa.large_string())
    is_unusual = "_view" in str(values.type) or isinstance(values.type, pa.BaseExtensionType)
    return evaluate("value", values) if is_unusual else values


def read_lookups(rows: Any, right: Table) -> tuple[int, dict[str, pa.Array]]:
    """How many rows there are, and their columns, named as in `right` where it has them."""
    if hasattr(rows, "iloc") and rows.ndim == 1:  # one row of a pandas frame
        rows = rows.to_dict()
    if isinstance(rows, Mapping):
        return 1, _from_dicts([rows], right)
    if isinstance(rows, list | tuple):
        return len(rows), _from_dicts(rows, right)
    if not hasattr(rows, "__arrow_c_stream__"):
        raise GowerError(
            "the rows to look up must be a dict, a list of dicts, a data frame or an Arrow table; "
            f"got a {type(rows).__name__}"
        )
    return _from_frame(rows, right)


def as_column(name: str, values: pa.Array) -> Column:
    """The column as a join would get it from DuckDB."""
    if pa.types.is_dictionary(values.type):  # A frame's categories need not be text.
        values = takeable(values.dictionary).take(values.indices)
    if values.type == pa.month_day_nano_interval():
        return Column(name, [evaluate("CAST(value AS VARCHAR)", values)], "INTERVAL")
    return Column(name, [values])


@lru_cache(maxsize=4096)
def _is_marker(text: str | None) -> bool:
    return text is not None and bool(find_markers(Column("", [text_array([text])])))


def as_fitted(left: Column, right: Column, entry: Entry, is_open: bool) -> Column:
    """A column of text, after what fitting would have learnt from it in a join.

    That is its format, and its gap markers too if the schema left missing_values open.
    """
    if entry.kind in NUMERIC_KINDS:
        gaps = (
            *(entry.missing_values or ()),
            *(left_markers(entry, left, right) if is_open else ()),
        )
        format = entry.format
        if format is None and right.family != "text" and left.parsed()[1].any():
            listed = Entry(entry.attribute, entry.kind, missing_values=gaps)
            format = (as_quantity(listed, right, left, Habits()) or listed).format
        return Column(left.name, [to_arrow(left.numbers(gaps, format))])
    if not is_open or (len(left) == 1 and not _is_marker(left.values[0].as_py())):
        return left
    if not (markers := left_markers(entry, left, right)):
        return left
    kept = to_arrow(np.arange(len(left)), left.missing(tuple(markers)))
    return Column(left.name, [left.values.take(kept)])
