"""A column of Arrow data, and the ways in which an attribute may read it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckgower.arrays import Flags, Floats, Integers, is_null, to_numpy
from duckgower.database import evaluate
from duckgower.errors import GowerError
from duckgower.reading.text import GAP_MARKERS, cell_numbers, parse_numbers, text_array

Family = Literal["number", "time", "flag", "text", "list", "point", "other"]

_SENT_AS_TEXT: dict[str, Family] = {
    "HUGEINT": "number",
    "UHUGEINT": "number",
    "BIGNUM": "number",
    "INTERVAL": "time",
    "TIME WITH TIME ZONE": "time",
    "BIT": "other",
    "VARIANT": "other",
}
"""The types that sql/plain_row.sql turns into text, because Arrow would lose part of them."""

_TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_MOST_STRING_BYTES = 2**31 - 1  # in one array that is not a large_string
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
_LIST_TYPES = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)
LATITUDE_NAMES, LONGITUDE_NAMES = ("lat", "latitude"), ("lon", "lng", "long", "longitude")


def point_fields(kind: pa.DataType) -> tuple[str, str] | None:
    """The names of a struct's latitude and longitude, if it has both."""
    names = kind.names if pa.types.is_struct(kind) else []
    latitudes = [name for name in names if name.lower() in LATITUDE_NAMES]
    longitudes = [name for name in names if name.lower() in LONGITUDE_NAMES]
    return (latitudes[0], longitudes[0]) if latitudes and longitudes else None


def _family(kind: pa.DataType) -> Family:
    if kind in _TEXT_TYPES or pa.types.is_dictionary(kind):
        return "text"
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        return "number"
    if pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return "flag"
    if pa.types.is_temporal(kind):
        return "time"
    if isinstance(kind, _LIST_TYPES) and not pa.types.is_map(kind):
        return "other" if pa.types.is_nested(kind.value_type) else "list"
    return "point" if point_fields(kind) else "other"


def plain(values: pa.Array) -> pa.Array:
    """The values without the wrappers that DuckDB's Arrow settings may add."""
    if isinstance(values.type, pa.BaseExtensionType):
        is_flag = values.type.extension_name == "arrow.bool8"
        return values.storage.cast(pa.bool_()) if is_flag else plain(values.storage)
    return values.cast(pa.large_string()) if values.type == pa.string_view() else values


def _seconds(values: pa.Array) -> Floats:
    ticks = to_numpy(values)
    if pa.types.is_date32(values.type):
        seconds: Floats = ticks * 86400.0
    else:
        seconds = ticks / _TICKS_PER_SECOND[getattr(values.type, "unit", "ms")]
    seconds[np.abs(ticks) == np.iinfo(ticks.dtype).max] = np.nan  # DuckDB's ±infinity
    return seconds


class Column:
    def __init__(self, name: str, chunks: Sequence[pa.Array], sql_type: str = "") -> None:
        self.name, self.sql_type = name, sql_type
        self.chunks = [*chunks] if plain(chunks[0]) is chunks[0] else [*map(plain, chunks)]
        self.type = self.chunks[0].type
        family = "point" if sql_type.startswith("GEOMETRY") else _family(self.type)
        self.is_text = family == "text"
        self.family: Family = _SENT_AS_TEXT.get(sql_type) or family
        self._parsed: dict[str | None, tuple[Floats, Flags]] = {}

    def __len__(self) -> int:
        return sum(map(len, self.chunks))

    @property
    def is_void(self) -> bool:
        """It holds nulls only, so its type says nothing."""
        return all(chunk.null_count == len(chunk) for chunk in self.chunks)

    @property
    def values(self) -> pa.Array:
        if len(self.chunks) > 1:
            whole = pa.chunked_array(self.chunks)
            whole = whole.cast(pa.large_string()) if self.type == pa.string() else whole
            self.chunks = [whole.combine_chunks()]
        return self.chunks[0]

    @cached_property
    def texts(self) -> tuple[pa.Array, Integers]:
        """The distinct values as text (all members of an ENUM), and each row's index or -1."""
        chunks = self.chunks
        if not self.is_text:
            chunks = [evaluate("CAST(value AS VARCHAR)", self.values)]
        if not pa.types.is_dictionary(self.type):
            whole = pa.chunked_array(chunks)
            if whole.type != pa.string() or whole.get_total_buffer_size() > _MOST_STRING_BYTES:
                whole = whole.cast(pa.large_string())
            chunks = pc.dictionary_encode(whole).chunks or [pc.dictionary_encode(chunks[0])]
        # The chunks share one dictionary: an ENUM's members, or the one that was just made.
        indices = pa.concat_arrays([chunk.indices for chunk in chunks])
        indexes = to_numpy(indices).astype(np.int64)
        if indices.null_count:
            indexes[is_null(indices)] = -1
        return chunks[-1].dictionary.cast(pa.large_string()), indexes

    @cached_property
    def text_counts(self) -> Integers:
        """The rows that hold each distinct text."""
        texts, indexes = self.texts
        if not any(chunk.null_count for chunk in self.chunks):
            return np.bincount(indexes, minlength=len(texts))
        return np.bincount(indexes + 1, minlength=len(texts) + 1)[1:]

    def parsed(self, format: str | None = None) -> tuple[Floats, Flags]:
        """The distinct texts as numbers, and which are neither a number nor a gap marker."""
        format = format if self.family == "text" else None
        if format not in self._parsed:
            numbers, failed = parse_numbers(self.texts[0], format)
            self._parsed[format] = numbers, failed & ~is_marker(self.texts[0])
        return self._parsed[format]

    def _raw_numbers(self, format: str | None = None) -> Floats:
        if self.is_text:
            return np.append(self.parsed(format)[0], np.nan)[self.texts[1]]
        if self.family in ("list", "point", "other"):
            raise GowerError(
                f"a column of type {self.sql_type or self.type} cannot be read as this kind; "
                "cast the column, or change the kind"
            )
        values = self.values
        if pa.types.is_decimal(self.type):
            values = values.cast(pa.string()).cast(pa.float64())  # A direct cast may be a bit off.
        numbers = _seconds(values) if self.family == "time" else to_numpy(values).astype(np.float64)
        if values.null_count:
            numbers[is_null(values)] = np.nan
        return numbers

    def _as_stored(self, cells: tuple[str, ...]) -> Floats:
        numbers = np.array(cell_numbers(cells))
        with np.errstate(over="ignore"):
            return (
                numbers.astype(np.float32).astype(float) if self.type == pa.float32() else numbers
            )

    def numbers(self, missing_values: tuple[str, ...] = (), format: str | None = None) -> Floats:
        """Each row as a number, times in seconds, and NaN where it is missing."""
        numbers = self._raw_numbers(format)
        if self.is_text:
            texts, indexes = self.texts
            listed = among(texts, missing_values)
            if (failed := self.parsed(format)[1] & ~listed).any():
                expected = f"in the format {format!r}" if format else "a number or a date"
                self.refuse(
                    np.append(failed, False)[indexes],
                    f"is not {expected}; correct it, or change the attribute's missing_values, "
                    "format or kind in a schema from gower.fit",
                )
            numbers[np.append(listed, False)[indexes]] = np.nan
        unknown = np.isinf(numbers)
        if missing_values:
            unknown |= np.isin(numbers, self._as_stored(missing_values))
        numbers[unknown] = np.nan
        return numbers

    def missing(self, missing_values: tuple[str, ...] = ()) -> Flags:
        if self.family in ("number", "time", "flag"):
            return np.isnan(self.numbers(missing_values))
        if not self.is_text and (self.family in ("list", "point") or not missing_values):
            return is_null(self.values)
        texts, indexes = self.texts
        return np.append(among(texts, missing_values), True)[indexes]

    def is_all_missing(self, missing_values: tuple[str, ...] = ()) -> bool:
        if self.is_text:
            return bool(among(self.texts[0], missing_values)[self.text_counts > 0].all())
        if self.family in ("list", "point", "other") or self.is_void:
            return self.is_void
        first = Column(self.name, self.chunks[:1], self.sql_type)  # This mostly settles it.
        return bool(first.missing(missing_values).all() and self.missing(missing_values).all())

    def find(self, levels: tuple[str, ...]) -> Integers:
        """Each row's index among the levels, which are read in the column's type; or -1."""
        if self.family in ("text", "point", "other"):
            texts, indexes = self.texts
            found = pc.index_in(texts, value_set=text_array(levels))
            return np.append(np.where(is_null(found), -1, to_numpy(found)), -1)[indexes]
        wanted, numbers = self._as_stored(levels), self._raw_numbers()
        order = np.argsort(wanted)
        if len(twice := np.flatnonzero(np.diff(wanted[order]) == 0)):
            first, second = (levels[at] for at in order[twice[0] : twice[0] + 2])
            raise GowerError(f"levels lists one value twice, as {first!r} and {second!r}; keep one")
        nearest = order[np.searchsorted(wanted[order], numbers).clip(max=len(order) - 1)]
        return np.where(wanted[nearest] == numbers, nearest, -1)

    def refuse(self, rows: Flags, reason: str) -> None:
        """Raise an error that shows the first of these rows, if there is one."""
        if rows.any():
            value = self.values[int(rows.argmax())]
            shown = repr(value.as_py()) if self.is_text else str(value)
            raise GowerError(f"the value {shown[:80]} {reason}")


def among(texts: pa.Array, choices: Sequence[str]) -> Flags:
    return to_numpy(pc.is_in(texts, value_set=text_array(choices))).astype(np.bool_)


def is_marker(texts: pa.Array) -> Flags:
    return among(pc.utf8_trim_whitespace(texts), GAP_MARKERS)
