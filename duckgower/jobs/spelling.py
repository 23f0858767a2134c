"""Writes numbers and times as text that a column can take, and that its attribute reads back."""

import re

import numpy as np
import pyarrow as pa

from duckgower.arrays import Floats, Integers, to_arrow
from duckgower.database import evaluate
from duckgower.reading.columns import Column
from duckgower.reading.text import text_array

_DAY = 86_400
_TEXT_DIGITS = 13  # A mean of decimals has a tail of rounding errors beyond these.
_DIGITS = re.compile(r"1[.,' ]?234([.,])5")
"""The part of a number's format that stands for the number."""
_DATE, _CLOCK = "%Y-%m-%d", "%H:%M:%S.%f"
_PATTERN_BY_TYPE = {
    "DATE": _DATE,
    "TIME": _CLOCK,
    "TIME_NS": _CLOCK,
    "TIME WITH TIME ZONE": f"{_CLOCK}+00",
    "TIMESTAMP WITH TIME ZONE": f"{_DATE} {_CLOCK}+00",
}
_PATTERN_BY_EXAMPLE = {
    r"\s*\d{4}[-/]\d.*:[\d.]+\s*([-+]\d|Z)": f"{_DATE} {_CLOCK}+00",
    r"\s*\d{4}[-/]\d.*:": f"{_DATE} {_CLOCK}",
    r"\s*\d{4}[-/]\d": _DATE,
}
_DURATION = r"\s*-?\d+(:\d\d| (year|month|day))"


def texts_at(column: Column, rows: Integers) -> pa.Array:
    """The values of these rows, as DuckDB spells them."""
    return evaluate("CAST(value AS VARCHAR)", column.values.take(to_arrow(rows)))


def _numbers(values: Floats, format: str) -> pa.Array:
    before, decimal, after = _DIGITS.split(format, maxsplit=1)
    plain = (
        np.format_float_positional(x, _TEXT_DIGITS, fractional=False, trim="-") for x in values
    )
    return text_array([before + digits.replace(".", decimal) + after for digits in plain])


def _microseconds(seconds: Floats) -> pa.Array:
    return to_arrow(np.rint(seconds * 1e6).astype(np.int64))


def _times(seconds: Floats, pattern: str) -> pa.Array:
    """Without a time of day in the pattern, a time goes to the nearest day."""
    if not re.search("%-?[HIXc]", pattern):
        seconds = np.rint(seconds / _DAY) * _DAY
    time, quoted = "make_timestamp(value)", pattern.replace("'", "''").replace("%q", "%%q")
    written = f"replace(strftime({time}, '{quoted}'), '%q', quarter({time})::VARCHAR)"
    return evaluate(written, _microseconds(seconds))


def _durations(seconds: Floats) -> pa.Array:
    return evaluate("CAST(to_microseconds(value) AS VARCHAR)", _microseconds(seconds))


def spelled(values: Floats, column: Column, format: str | None, example: str) -> pa.Array:
    """The values for this column. Text without a format is spelled like the example."""
    if column.sql_type == "INTERVAL":
        return _durations(values)
    if column.family == "time":
        return _times(values, _PATTERN_BY_TYPE.get(column.sql_type, f"{_DATE} {_CLOCK}"))
    if column.family == "number":
        return to_arrow(values).cast(pa.string())
    if format is not None:
        if _DIGITS.search(format):
            return _numbers(values, format)
        return _times(values, re.sub(r" from \d{4}$", "", format))
    for spelling, pattern in _PATTERN_BY_EXAMPLE.items():
        if re.match(spelling, example):
            return _times(values, pattern)
    return _durations(values) if re.match(_DURATION, example) else _numbers(values, "1234.5")
