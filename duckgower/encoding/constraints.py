"""`match_on` keys and `within` limits, as attributes of weight 0 that a pair must agree on."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from duckgower.arrays import Floats
from duckgower.database import evaluate
from duckgower.encoding.kinds import KINDS, Encoded, Fitted, Kind, Sides
from duckgower.encoding.vocabulary import fit_labels
from duckgower.errors import GowerError, warn
from duckgower.reading.columns import Column
from duckgower.reading.tables import Table, name_key
from duckgower.schema.attributes import Attribute
from duckgower.schema.entry import Entry
from duckgower.schema.fit import fill_schema
from duckgower.schema.scales import Ruler, Shape

_SECONDS_IN_A_DAY = 86_400
_JUDGED_ROWS = 1000


def _constraint(name: str, kind: str, shape: Shape) -> Attribute:
    return Attribute(name, kind, 0.0, 1.0, Ruler(shape), (), (), compares_gaps=False)


def key_attribute(name: str) -> Attribute:
    return _constraint(name, "key", Shape.LABEL)


def _key(_: Attribute, sides: Sides) -> Fitted:
    """Unlike a label, a key has no gap but NULL: under `=`, even NaN equals itself."""
    codes, labels = fit_labels(sides.right, sides.left, False, sides.time_zone)
    return Fitted(Encoded(codes), lambda left: Encoded(labels.encode(left)))


def _described(column: Column, table: Table, known: Iterable[Attribute | Entry]) -> Entry:
    """How a column is read: as the schema says, and if it is silent on text, as fitting would."""
    entry = Entry(column.name)
    for each in known:
        name = each.name if isinstance(each, Attribute) else each.attribute
        if name_key(name) == name_key(column.name):
            entry = replace(
                entry, kind=each.kind, missing_values=each.missing_values, format=each.format
            )
            if isinstance(each, Attribute):
                return entry
            break
    is_open = entry.kind in (None, "quantitative") and column.family == "text"
    return fill_schema([entry], table, table.title)[0] if is_open else entry


def limit_attribute(name: str, table: Table, known: Iterable[Attribute | Entry]) -> Attribute:
    """`known` are the compared attributes, and then any entries of the schema."""
    column = table.column(name)
    entry = _described(column, table, known)
    if entry.kind == "point" or column.family == "point":
        return _constraint(name, "point", Shape.POINT)
    if entry.kind == "circular":
        raise GowerError(
            "a limit does not go round a circular attribute; limit a plain number or time, "
            "or compare a coarser column in match_on"
        )
    if not (column.family in ("number", "time") or entry.kind == "quantitative" or column.is_void):
        what = f"of kind {entry.kind!r}" if entry.kind else f"of type {column.sql_type}"
        raise GowerError(
            f"a limit needs a number, a time or a point, but this column is {what}; "
            "to require equal values, use match_on"
        )
    limit = _constraint(name, "limit", Shape.LINE)
    return replace(limit, missing_values=entry.missing_values or (), format=entry.format)


def counts_days(column: Column, seconds: Floats) -> bool:
    """Whether a column holds dates without a time of day, judged by its first rows."""
    known = seconds[:_JUDGED_ROWS][~np.isnan(seconds[:_JUDGED_ROWS])]
    is_time = column.family in ("time", "text")
    return bool(is_time and known.any() and not (known % _SECONDS_IN_A_DAY).any())


def warn_of_unit(name: str, reach: float) -> None:
    """For a column that counts days: its limit may have been meant in days too."""
    if 0 < reach < _SECONDS_IN_A_DAY:
        warn(
            f"{name}: within allows {reach:g} seconds, but the column holds whole days; "
            f"if you meant days, write INTERVAL {reach:g} DAY, or in Python a timedelta"
        )


def _has_zone(kind: pa.DataType) -> bool | None:
    """None for what is no point in time."""
    if pa.types.is_timestamp(kind):
        return kind.tz is not None
    return False if pa.types.is_date(kind) else None


def _limit(attribute: Attribute, sides: Sides) -> Fitted:
    """The plain numbers. As when SQL subtracts, a time without a zone is in the session's."""
    fitted = KINDS["quantitative"](attribute, sides)
    read, has_zone, time_zone = fitted.read_left, _has_zone(sides.right.type), sides.time_zone

    def read_left(left: Column) -> Encoded:
        if {_has_zone(left.type), has_zone} == {True, False}:
            cast = "CAST(value AS TIMESTAMP)" + ("::TIMESTAMPTZ" if has_zone else "")
            left = Column(left.name, [evaluate(cast, left.values, time_zone=time_zone)])
        return read(left)

    return fitted._replace(read_left=read_left)


CONSTRAINTS: dict[str, Kind] = {"key": _key, "limit": _limit}
