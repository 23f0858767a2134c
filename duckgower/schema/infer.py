"""Decides how one column is read: its kind, the scale of its labels, its format and its gaps."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckgower.arrays import is_null, to_numpy
from duckgower.errors import GowerError
from duckgower.reading.columns import Column
from duckgower.reading.labels import folded
from duckgower.schema.entry import Entry
from duckgower.schema.evidence import Texts, doubted, noted, with_gaps, with_kinds
from duckgower.schema.gaps import DASH, MARKER, NUMBER_GAP, find_markers, gap_markers
from duckgower.schema.notation import Survey
from duckgower.schema.quantities import as_quantity
from duckgower.schema.scales import NUMERIC_KINDS
from duckgower.schema.ties import Habits

_LEAST_VECTOR = 3
"""Two floats are as likely a point or a range."""
_MOST_CASE_CODES = 100
"""Labels that only their case tells apart are few."""


@dataclass(frozen=True)
class Sides:
    """One column in the tables of a join."""

    own: Column
    """In the right table, which the schema is fitted to."""
    other: Column | None
    """In the left table. It adds its gaps, and must be read by the same format."""
    habits: Habits
    threads: int = 1

    @property
    def columns(self) -> list[Column]:
        return [self.own] if self.other is None else [self.own, self.other]


def _case_matters(labels: Texts) -> bool:
    """Whether case is all that tells the labels apart, as in the genotypes AA, Aa and aa."""
    if len(labels) > _MOST_CASE_CODES:
        return False
    groups = set(folded(labels.values).to_pylist())
    spellings = {"".join(label.split()) for label in labels.to_list() if label.isascii()}
    are_genotypes = all(re.fullmatch(r"((\w)/?\2)+", group) for group in groups)
    is_mixed = any(not (each.isupper() or each.islower()) for each in spellings)
    return len(spellings) > len(groups) and (len(groups) == 1 or (are_genotypes and is_mixed))


def _with_label_scale(entry: Entry, sides: Sides) -> Entry:
    """Text labels are folded, unless that would lose all that they say."""
    if entry.scale or entry.kind != "qualitative" or sides.own.family != "text":
        return entry
    if _case_matters(Texts.of(sides.own, entry.missing_values or ())):
        return noted(replace(entry, scale="exact"), "only their case tells the labels apart")
    return replace(entry, scale="folded")


def left_markers(entry: Entry, left: Column, right: Column) -> list[str]:
    """The gap markers that a left column adds to a fitted entry."""
    if entry.kind in NUMERIC_KINDS:
        return [*find_markers(left, NUMBER_GAP)]
    return gap_markers(left, right, entry.levels)


def _with_label_gaps(entry: Entry, sides: Sides) -> Entry:
    if entry.missing_values is not None:
        return entry
    # The right table judges what is a code, so that left rows stay independent.
    found = [gap_markers(column, sides.own, entry.levels) for column in sides.columns]
    entry = with_gaps(entry, [marker for markers in found for marker in markers])
    if not sides.own.is_text or len(sides.own.texts[0]) == len(sides.own) > _MOST_CASE_CODES:
        return entry
    doubts = Texts.of(sides.own, (*(entry.missing_values or ()), *(entry.levels or ())))
    for text in doubts.matching(f"NA|{DASH}").to_list():
        if text.strip() == "NA":
            entry = doubted(
                entry,
                "'NA' stays a label, as it stands among codes and may be Namibia or North America; "
                "if it is a gap, add it to missing_values in the schema from gower.fit",
            )
        elif text in sides.habits.gaps and not doubts.matches(r"\+").any():
            entry = noted(with_gaps(entry, [text]), f"{text!r} is a gap, as it is among numbers")
    return entry


def _list_kind(entry: Entry, column: Column) -> Entry:
    items = column.type.value_type
    if not (pa.types.is_floating(items) or (pa.types.is_decimal(items) and items.scale > 0)):
        return replace(entry, kind="set")
    lengths = pc.list_value_length(column.values)
    sizes = np.unique(to_numpy(lengths)[~is_null(lengths)])
    if len(sizes) > 1 or (sizes < _LEAST_VECTOR).any():
        shown = " and ".join(map(str, sizes[:2]))
        raise GowerError(
            f"lists of {shown} floats are not plainly vectors, which have one length of "
            f"{_LEAST_VECTOR} or more; for sets, {with_kinds(entry.attribute, 'set')}"
            + ("; for vectors, say 'vector' there" if len(sizes) == 1 else "")
        )
    return replace(entry, kind="vector")


def _has_leading_zeros(texts: Texts) -> bool:
    """Whether the texts are codes like 007, which no number would be written as."""
    if not texts.matches(r"0\d+").any():
        return False
    return not texts.matches(r".*\d[.,/:-]\d.*").any()


def _holds_seasons(texts: Texts) -> bool:
    """2008/09 and 2009/10 each span two years, and are not September and October."""
    seasons = texts.where(~texts.matches(MARKER))
    if len(seasons) < 2 or not seasons.all_match(r"\d{4}[-/]\d\d"):
        return False
    return all(int(each[2:4]) + 1 == int(each[5:]) for each in map(str.strip, seasons.to_list()))


def _holds_lists(texts: Texts) -> bool:
    sample = texts.sample()
    has_list = any(text.startswith("[") and "," in text for text in sample.to_list())
    return has_list and sample.all_match(rf"\[.*\]|{MARKER}")


def _text_kind(entry: Entry, sides: Sides) -> Entry:
    texts, labels = Texts.of(sides.own), replace(entry, kind="qualitative")
    if Survey(texts, NUMBER_GAP).has_quantities:
        if _has_leading_zeros(texts):
            return noted(labels, "digits with leading zeros are codes")
        if _holds_seasons(texts.sample()):
            return noted(labels, "seasons that span two years are labels")
        if texts.sample().all_match(rf"\d+-|{MARKER}"):
            return labels  # Age groups, and not an accountant's losses.
        return as_quantity(entry, sides.own, sides.other, sides.habits)
    if _holds_lists(texts):
        remedy = "in a view, cast them to VARCHAR[] for sets, or to FLOAT[] for vectors"
        return doubted(labels, f"lists held as text are labels; {remedy}")
    return labels


def _with_kind(entry: Entry, sides: Sides) -> Entry:
    column = sides.own
    match column.family:
        case "other":
            return noted(entry, f"type {column.sql_type or column.type} is not compared")
        case "point":
            return replace(entry, kind="point")
        case "list":
            return _list_kind(entry, column)
        case "text" if column.sql_type in ("VARCHAR", "", "JSON"):
            return _text_kind(entry, sides)
        case "number" | "time":
            return as_quantity(entry, column, sides.other, sides.habits)
    return replace(entry, kind="qualitative")


def with_reading(entry: Entry, sides: Sides, is_settled: bool = False) -> Entry:
    """The entry with its kind, its format and its gap markers. `kinds` may have settled it."""
    is_chosen = is_settled or entry.kind is None
    if entry.kind is None:
        entry = _with_kind(entry, sides)
    elif entry.kind in NUMERIC_KINDS:
        entry = as_quantity(entry, sides.own, sides.other, sides.habits, is_settled)
    elif entry.kind == "ordinal" and entry.levels is None and entry.missing_values is None:
        # Without levels, its text can only be whole numbers, or the members of an ENUM.
        is_enum = pa.types.is_dictionary(sides.own.type)
        entry = entry if is_enum else with_gaps(entry, [*find_markers(sides.own, NUMBER_GAP)])
    if entry.kind in (None, "set", "point", "vector"):
        return with_gaps(entry, [])
    entry = _with_label_gaps(entry, sides)
    return _with_label_scale(entry, sides) if is_chosen else entry


def guess_kind(column: Column, missing_values: tuple[str, ...]) -> Entry:
    """How a column is read, judged on its own."""
    return _with_kind(
        Entry(column.name, missing_values=missing_values), Sides(column, None, Habits())
    )
