"""What inference looks at: the distinct texts of a column, a sample of its numbers, its name."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckgower.arrays import Flags, Floats, Integers, to_arrow, to_numpy
from duckgower.errors import warn
from duckgower.reading.columns import Column, among
from duckgower.schema.entry import Entry

ROWS_TO_BE_SURE = 20
"""In fewer rows, values may all differ, or form a run, by chance."""
_SAMPLE = 500
"""Enough values to tell what most of a column looks like, at a cost that does not grow with it."""
_SPACES = "[\\s\u00a0\u202f]*"


def _spread(size: int) -> Integers:
    """Up to _SAMPLE indexes, evenly spaced."""
    return np.linspace(0, size - 1, min(size, _SAMPLE)).astype(np.int64)


@dataclass(frozen=True)
class Texts:
    """Distinct texts, and the number of rows that hold each."""

    values: pa.Array
    counts: Integers

    @classmethod
    def of(cls, column: Column, without: tuple[str, ...] = ()) -> "Texts":
        texts = cls(column.texts[0], column.text_counts)
        used = texts.counts > 0
        return texts.where(used & ~among(texts.values, without) if without else used)

    def __add__(self, other: "Texts") -> "Texts":
        values = pa.concat_arrays([self.values, other.values])
        return Texts(values, np.concatenate([self.counts, other.counts]))

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    def to_list(self) -> list[str]:
        return list(self.values.to_pylist())

    def first(self) -> str:
        return str(self.values[0].as_py())

    def where(self, kept: Flags) -> "Texts":
        return self if kept.all() else Texts(self.values.filter(to_arrow(kept)), self.counts[kept])

    def sample(self) -> "Texts":
        kept = _spread(len(self))
        return Texts(self.values.take(to_arrow(kept)), self.counts[kept])

    def matches(self, pattern: str) -> Flags:
        """Which texts are this pattern, but for spaces at either end."""
        whole = f"^{_SPACES}(?:{pattern}){_SPACES}$"
        return to_numpy(pc.match_substring_regex(self.values, whole)).astype(np.bool_)

    def matching(self, pattern: str) -> "Texts":
        return self.where(self.matches(pattern))

    def all_match(self, pattern: str) -> bool:
        return len(self) > 0 and bool(self.matches(pattern).all())

    def mostly(self, pattern: str) -> bool:
        """Whether more than half of the rows match."""
        return 2 * int(self.counts[self.matches(pattern)].sum()) > self.rows


def sample(column: Column) -> Column:
    """Rows from all through a column."""
    rows = column.values.take(to_arrow(_spread(len(column))))
    return Column(column.name, [rows], column.sql_type)


def cell(column: Column, row: int) -> str | None:
    """One value as text, without the spaces around it. None for a null or a blank."""
    value = pa.chunked_array(column.chunks)[row]
    return (str(value).strip() or None) if value.is_valid else None


def is_lone(column: Column, row: int) -> bool:
    """Whether no other row holds this row's text."""
    return bool(column.text_counts[column.texts[1][row]] == 1)


def known(numbers: Floats) -> Floats:
    gaps = np.isnan(numbers)
    return numbers[~gaps] if gaps.any() else numbers


def name_words(name: str) -> str:
    """`CustomerID`, `customer_id` and `Customer ID` all give `customer id`."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return " ".join(re.findall(r"[^\W_]+|[#°]", spaced.lower()))


def sql_text(text: str) -> str:
    """A text as a message shows it, ready to be pasted into SQL."""
    return "'{}'".format(text.replace("'", "''"))


def sql_name(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def with_kinds(name: str, kind: str) -> str:
    """The remedy that settles one column, from gower.fit or from any other function."""
    return f"use the schema from gower.fit(..., kinds := {{{sql_text(name)}: {sql_text(kind)}}})"


def noted(entry: Entry, note: str) -> Entry:
    return replace(entry, note="; ".join(filter(None, (entry.note, note))))


def doubted(entry: Entry, note: str) -> Entry:
    """Note a choice between two readings, and warn of it."""
    warn(f"{entry.attribute}: {note}")
    return noted(entry, note)


def with_gaps(entry: Entry, gaps: list[str]) -> Entry:
    return replace(entry, missing_values=(*dict.fromkeys([*(entry.missing_values or ()), *gaps]),))
