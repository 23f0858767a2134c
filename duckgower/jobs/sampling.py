"""Fits a schema to tables that are too large to hold, with the result of fitting them whole.

Most of a schema depends on few rows: each column's extremes, its distinct texts, and whether any
value repeats. A sample that has those rows settles it. A column that needs more, such as its
mean, is then read whole, one at a time.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckgower.arrays import Flags, Integers, is_null, to_arrow, to_numpy
from duckgower.database import evaluate
from duckgower.jobs.columns import compared_names
from duckgower.jobs.prepare import fitted_entries
from duckgower.jobs.request import Request
from duckgower.memory import release_memory
from duckgower.reading.columns import Column, among
from duckgower.reading.tables import Table, name_key
from duckgower.schema.entry import Entry
from duckgower.schema.gaps import find_markers
from duckgower.schema.scales import DOMAIN, needed_cells
from duckgower.work import checkpoint, in_parallel

EVEN_ROWS = 1 << 16
"""The rows taken at even steps, for the rules that ask what most values look like."""
MOST_TEXTS = 1 << 14
"""Of a column with more distinct texts than this, the sample does not hold them all."""
_END_ROWS = 10  # Titles and totals stand among the first and the last rows.
_EXTREMES = 6  # Up to four of the most extreme values may be codes for a gap, such as 999.
_SURVEY_CODES = (-1, -7, -8, -9)  # Whether these are gaps depends on how often they occur.


class Stored(Protocol):
    """A table that is read a part at a time."""

    outline: Table
    names: list[str]
    """The columns that have values."""
    allowance: float
    """The bytes that the part in use may take."""

    @property
    def row_bytes(self) -> float: ...

    def read(self, start: int, stop: int, only: Collection[str] | None = None) -> Table: ...


def segments(table: Stored, extra_row_bytes: float = 0) -> list[range]:
    """The table's rows, in runs of about equal length that each fit the allowance."""
    rows = table.outline.rows
    count = min(rows, int(rows * (table.row_bytes + extra_row_bytes) / table.allowance) + 1)
    return [range(rows * at // count, rows * (at + 1) // count) for at in range(count)]


def _first_and_last(codes: Integers, wanted: Flags) -> Integers:
    """For each wanted code, its first and its last row. The code -1 is never wanted."""
    rows = np.flatnonzero(np.append(wanted, False)[codes])
    ends = np.full((2, len(wanted)), -1)
    ends[0, codes[rows[::-1]]], ends[1, codes[rows]] = rows[::-1], rows
    return ends[ends >= 0]


def _extreme_rows(column: Column) -> Integers:
    numbers = column.numbers()
    distinct = np.unique(numbers[~np.isnan(numbers)])
    if not len(distinct):
        return np.empty(0, np.int64)
    low, high = distinct[:_EXTREMES][-1], distinct[-_EXTREMES:][0]
    rows = np.flatnonzero((numbers <= low) | (numbers >= high))
    values, codes = np.unique(numbers[rows], return_inverse=True)
    return rows[_first_and_last(codes, np.ones(len(values), np.bool_))]


class _Survey:
    """Finds the telling rows of one column, segment by segment."""

    def __init__(self) -> None:
        self.has_all_texts = True
        self._seen = pa.nulls(0, pa.large_string())

    def _text_rows(self, column: Column) -> Integers:
        texts, indexes = column.texts
        wanted = among(texts, find_markers(column))
        self.has_all_texts &= len(texts) <= MOST_TEXTS
        if self.has_all_texts:
            is_new = is_null(pc.index_in(texts, value_set=self._seen)) & (column.text_counts > 0)
            self._seen = pa.concat_arrays([self._seen, texts.filter(to_arrow(is_new))])
            self.has_all_texts = len(self._seen) <= MOST_TEXTS
            wanted = wanted | is_new
        return _first_and_last(indexes, wanted)

    def rows(self, column: Column) -> Integers:
        if column.is_text:
            return self._text_rows(column)
        if column.family in ("number", "time", "flag"):
            return _extreme_rows(column)
        return np.flatnonzero(~is_null(column.values))[:1]


def _hashes(table: Stored, name: str) -> Iterator[tuple[Integers, Integers]]:
    """For each segment, the rows that have a value in this column, and the values' hashes."""
    for rows in segments(table):
        checkpoint()
        column = table.read(rows.start, rows.stop, [name]).columns[name]
        known = np.flatnonzero(~column.missing(find_markers(column)))
        hashes = to_numpy(evaluate("hash(value)", column.values)).view(np.int64)
        yield rows.start + known, hashes[known]


def _repeated_rows(table: Stored, name: str) -> Integers:
    """Two rows that have the same value, if there are any."""
    hashes, count = np.empty(table.outline.rows, np.int64), 0
    for _, some in _hashes(table, name):
        hashes[count : count + len(some)] = some
        count += len(some)
    hashes = hashes[:count]
    hashes.sort()
    repeats: Integers = hashes[1:][hashes[1:] == hashes[:-1]][:_END_ROWS]  # Two may collide.
    if not len(repeats):
        return repeats
    found = [rows[np.isin(some, repeats)][: 2 * _END_ROWS] for rows, some in _hashes(table, name)]
    return np.concatenate(found)


def _may_be_key(column: Column) -> bool:
    """Whether the values of a sample all differ, and are not plainly measurements."""
    if column.family not in ("text", "number"):
        return False
    if column.is_text:
        return bool(
            column.text_counts[~among(column.texts[0], find_markers(column))].max(initial=0) < 2
        )
    numbers = column.numbers()
    numbers = numbers[~np.isnan(numbers)]
    return not (numbers % 1).any() and len(np.unique(numbers)) == len(numbers)


def _taken(table: Stored, parts: dict[str, list[pa.Array]], order: Integers) -> Table:
    columns = dict(table.outline.columns)
    for name, chunks in parts.items():
        values = Column(name, chunks).values.take(to_arrow(order))
        columns[name] = Column(name, [values], columns[name].sql_type)
    return replace(table.outline, rows=len(order), columns=columns)


def sample(table: Stored, threads: int, finds_keys: bool) -> tuple[Table, set[str]]:
    """The telling rows, in the table's order, and the columns that have more texts than they."""
    size, surveys = table.outline.rows, {name: _Survey() for name in table.names}
    if size <= EVEN_ROWS and len(segments(table)) <= 1:
        return table.read(0, size), set()
    ends = np.arange(min(size, _END_ROWS))
    even = np.concatenate([ends, size - 1 - ends, np.arange(0, size, -(-size // EVEN_ROWS))])
    parts: dict[str, list[pa.Array]] = {name: [] for name in table.names}
    positions: list[Integers] = []

    def keep(part: Table, start: int, rows: Integers) -> None:
        positions.append(start + rows)
        for name, chunks in parts.items():
            values = part.columns[name].values.take(to_arrow(rows))
            chunks.append(values.cast(pa.large_string()) if values.type == pa.string() else values)

    def assembled() -> Table:
        return _taken(table, parts, np.unique(np.concatenate(positions), return_index=True)[1])

    for rows in segments(table):
        part = table.read(rows.start, rows.stop)
        columns = [part.columns[name] for name in table.names]
        telling = in_parallel(lambda column: surveys[column.name].rows(column), columns, threads)
        evenly = even[(even >= rows.start) & (even < rows.stop)] - rows.start
        keep(part, rows.start, np.unique(np.concatenate([evenly, *telling])))
        del part, columns
        release_memory()
    for name, column in assembled().columns.items() if finds_keys else ():
        if name in parts and _may_be_key(column):
            for row in _repeated_rows(table, name).tolist():
                keep(table.read(row, row + 1), row, np.zeros(1, np.int64))
    return assembled(), {name for name, survey in surveys.items() if not survey.has_all_texts}


def _needs_every_row(entry: Entry, given: Entry, table: Table, has_all_texts: bool) -> bool:
    """Whether an entry that was fitted on the sample may differ from that of the whole table."""
    if entry.weight == 0 or entry.kind is None:
        return False
    if entry.kind == "point":
        return given.radius is None
    blanks = set(given.blanks(needed_cells(entry.kind, entry.scale)))
    if blanks - {*DOMAIN, "levels"} or (blanks and not has_all_texts):
        return True
    if not blanks & set(DOMAIN):
        return False
    is_first = name_key(entry.attribute) == name_key(next(iter(table.columns)))
    may_count_rows = is_first and entry.min in (0, 1) and (entry.max or 0) >= table.rows / 2
    has_codes = any(str(code) in (entry.missing_values or ()) for code in _SURVEY_CODES)
    return may_count_rows or has_codes or entry.min in _SURVEY_CODES


def fit_stored(request: Request, left: Stored, right: Stored) -> tuple[list[Entry], Table, Table]:
    """The fitted entries, and the samples of the left and the right table."""
    some_right, crowded = sample(right, request.threads, finds_keys=request.entries is None)
    some_left = some_right if left is right else sample(left, request.threads, finds_keys=False)[0]
    entries = fitted_entries(request, some_left, some_right)
    given = {name_key(entry.attribute): entry for entry in request.entries or ()}
    names = compared_names(request, some_left)
    for at, entry in enumerate(entries if some_right.rows < right.outline.rows else ()):
        name, key = entry.attribute, name_key(entry.attribute)
        if _needs_every_row(entry, given.get(key, Entry(name)), some_right, name not in crowded):
            checkpoint()
            whole = right.read(0, right.outline.rows, [name])
            others = (*request.exclude, *(each for each in names if name_key(each) != key))
            alone = replace(request, exclude=others)
            (entries[at],) = fitted_entries(alone, whole if left is right else some_left, whole)
            del whole
    return entries, some_left, some_right
