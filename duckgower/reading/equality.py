"""When two labels are equal: as under SQL's `=`, whatever the types of their two columns.

The two types alone decide, so an answer never depends on other rows. Each value is turned into a
key, a whole number or a text, and two values are equal just where their keys are.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckgower.arrays import to_arrow, to_numpy
from duckgower.database import evaluate
from duckgower.errors import GowerError
from duckgower.reading.columns import Column
from duckgower.reading.labels import folded

_LADDERS = (
    ("DOUBLE", "FLOAT", "DECIMAL", "BIGINT", "BOOLEAN"),
    ("TIMESTAMP_NS", "TIMESTAMPTZ", "TIMESTAMP", "DATE"),
    ("TIMETZ", "TIME_NS", "TIME"),
    ("INTERVAL",),
    ("UUID",),
)
"""Two types of one ladder are compared as the earlier one. Text is read as the other type.
DECIMAL stands for every exact number that may not fit a BIGINT."""

_SENT_AS_TEXT = {
    **dict.fromkeys(("HUGEINT", "UHUGEINT", "BIGNUM"), "DECIMAL"),
    "TIME WITH TIME ZONE": "TIMETZ",
    "INTERVAL": "INTERVAL",
    "UUID": "UUID",
}
_NUMPY_TYPES = {"DOUBLE": np.float64, "FLOAT": np.float32, "BIGINT": np.int64, "BOOLEAN": np.int64}

_TEXT = "CAST(value AS VARCHAR)"
_FLOATING = "replace(CAST(TRY_CAST(value AS {}) + 0 AS VARCHAR), '-nan', 'nan')"  # -0 + 0 is 0.
_CANONICAL = {
    "DOUBLE": _FLOATING.format("DOUBLE"),
    "FLOAT": _FLOATING.format("FLOAT"),
    "BOOLEAN": f"TRY_CAST(trim({_TEXT}) AS BOOLEAN)",
    # By its digits, as no one type holds them all. A cast would take 7.4 or the code 7E0 for 7.
    "DECIMAL": rf"""CASE
        WHEN regexp_full_match({_TEXT}, '\s*[-+]?(0+\.?0*|\.0+)\s*') THEN '0'
        WHEN regexp_full_match({_TEXT}, '\s*[-+]?(\d+\.?\d*|\.\d+)\s*')
            THEN regexp_replace({_TEXT}, '^\s*\+?(-?)0*(\d*)\.?(\d*?)0*\s*$', '\10\2.\3')
        END""",
    # In microseconds. Under `=`, a month has 30 days and a day 24 hours.
    "INTERVAL": """list_transform([TRY_CAST(value AS INTERVAL)], lambda span:
        ((((year(span)::HUGEINT * 12 + month(span)) * 30 + day(span)) * 24 + hour(span)) * 60
            + minute(span)) * 60_000_000 + microsecond(span))[1] || ' microseconds'""",
}
"""One spelling for all values that are equal as a type, where a plain cast does not give it."""


class Equality(NamedTuple):
    as_type: str
    """The type that both sides are compared as."""
    needs_cast: bool = False
    """DuckDB must cast both sides to it."""
    is_folded: bool = False
    time_zone: str = "UTC"


@cache
def _arrow_type_name(kind: pa.DataType) -> str | None:
    if pa.types.is_timestamp(kind):
        return "TIMESTAMPTZ" if kind.tz else "TIMESTAMP_NS" if kind.unit == "ns" else "TIMESTAMP"
    if pa.types.is_time(kind):
        return "TIME_NS" if kind.unit == "ns" else "TIME"
    tests = (
        ("BOOLEAN", pa.types.is_boolean),
        ("DECIMAL", lambda kind: pa.types.is_decimal(kind) or pa.types.is_uint64(kind)),
        ("BIGINT", pa.types.is_integer),
        ("DOUBLE", pa.types.is_float64),
        ("FLOAT", pa.types.is_floating),
        ("DATE", pa.types.is_date),
        ("INTERVAL", pa.types.is_temporal),
    )
    return next((name for name, test in tests if test(kind)), None)


def _type_name(column: Column) -> str | None:
    """The column's place on the ladders. Text and nested types have none."""
    return _SENT_AS_TEXT.get(column.sql_type) or _arrow_type_name(column.type)


def equality(left: Column, right: Column, is_folded: bool, time_zone: str) -> Equality:
    """How the labels of two columns are compared. One that holds only NULL has no say."""
    columns = [column for column in (left, right) if not column.is_void] or [right]
    names = [_type_name(column) for column in columns]
    typed = {name for name in names if name is not None}
    is_folded &= any(each.is_text and not name for each, name in zip(columns, names, strict=True))
    if not typed:
        return Equality("VARCHAR", is_folded=is_folded)
    ladder = next((ladder for ladder in _LADDERS if typed <= set(ladder)), None)
    if ladder is None:
        raise GowerError(
            f"one side is of type {left.sql_type or left.type} and the other of type "
            f"{right.sql_type or right.type}, which are never equal; cast one of them"
        )
    as_type = min(typed, key=ladder.index)
    is_uniform = columns[0].type == columns[-1].type and names[0] == names[-1]
    if (is_uniform and as_type != "INTERVAL") or all(name in _NUMPY_TYPES for name in names):
        return Equality(as_type)
    return Equality("DECIMAL" if as_type == "BIGINT" else as_type, True, is_folded, time_zone)


def _cast_keys(values: pa.Array, rule: Equality) -> pa.Array:
    """A value that is none of that type keeps its own text, and so equals no value that is."""
    if pa.types.is_timestamp(values.type) and _arrow_type_name(values.type) != rule.as_type:
        # DuckDB has casts between a plain TIMESTAMP and all others, but not among those.
        values = evaluate("CAST(value AS TIMESTAMP)", values, time_zone=rule.time_zone)
    elif pa.types.is_boolean(values.type):
        values = values.cast(pa.int8())
    canonical = _CANONICAL.get(rule.as_type, f"TRY_CAST(value AS {rule.as_type})")
    expression = f"coalesce(CAST({canonical} AS VARCHAR), {_TEXT})"
    return evaluate(expression, values, time_zone=rule.time_zone)


def _own_keys(values: pa.Array, as_type: str) -> pa.Array:
    if as_type in ("DOUBLE", "FLOAT"):
        floats = to_numpy(values).astype(_NUMPY_TYPES[as_type]).astype(np.float64)
        # SQL has one NaN, which equals itself, and one zero.
        return to_arrow(np.where(np.isnan(floats), np.nan, floats + 0.0).view(np.int64))
    if pa.types.is_primitive(values.type):
        return to_arrow(to_numpy(values).astype(np.int64))
    return values


def label_keys(values: pa.Array, rule: Equality) -> pa.Array:
    """A key for each value. None may be NULL, and those of a nested type come as text."""
    keys = _cast_keys(values, rule) if rule.needs_cast else _own_keys(values, rule.as_type)
    if keys.type not in (pa.int64(), pa.large_string()):
        keys = pc.cast(keys, pa.large_string())
    return folded(keys) if rule.is_folded else keys
