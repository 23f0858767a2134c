"""Warns where the two tables of a join seem to hold the same things, but will not match."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckgower.errors import warn
from duckgower.reading.columns import Column
from duckgower.reading.formats import DECIMAL_COMMA
from duckgower.reading.labels import folded
from duckgower.reading.text import TRUTH_WORDS
from duckgower.schema.entry import Entry
from duckgower.schema.evidence import Texts, known, sample
from duckgower.schema.gaps import gap_markers
from duckgower.schema.identifiers import is_free_text

_FEW_LABELS = 12
"""Among more labels, such as cities, two tables may well share none."""


def _few_labels(column: Column, entry: Entry) -> dict[str | float, str]:
    """The labels, by what makes them equal; or none, if there are many."""
    if column.family not in ("text", "flag", "number"):
        return {}
    if not column.is_text:
        column = Column(column.name, [pc.unique(column.values)[: _FEW_LABELS + 2]])
    texts = Texts.of(column, entry.missing_values or ())
    if len(texts) > _FEW_LABELS:
        return {}
    keys = (folded(texts.values) if entry.scale == "folded" else texts.values).to_pylist()
    return dict(zip(keys, texts.to_list(), strict=True))


def _typed(label: str | float) -> str | float:
    """A label as it meets a column of numbers or of flags."""
    try:
        return TRUTH_WORDS.get(str(label).strip().lower()) or float(label)
    except ValueError:
        return TRUTH_WORDS.get(str(label).strip().lower(), label)


def _warn_of_spelling(entry: Entry, left: Column, right: Column) -> None:
    if not (left.is_text or right.is_text):
        return
    theirs = _few_labels(right, entry)
    ours = _few_labels(left, entry) if len(theirs) > 1 else {}
    key = (lambda label: label) if left.is_text and right.is_text else _typed
    if not ours or set(map(key, ours)) & set(map(key, theirs)):
        return
    # One label may just be new, unless it is plainly another's short form, as m is of male.
    lone = next(iter(ours.values())).strip().lower()
    others = [label.strip().lower() for label in theirs.values()]
    is_short_form = any(lone.startswith(each) or each.startswith(lone) for each in others)
    is_set = len(ours) > 1 and (len(right) > len(theirs) or len(theirs) == 2)
    if is_set or is_short_form or (not left.is_text and len(theirs) == 2):
        shown = [", ".join(map(repr, sorted(each.values())[:4])) for each in (ours, theirs)]
        warn(
            f"{entry.attribute}: the left table has {shown[0]} and the right table {shown[1]}, so "
            "no two rows agree on it; spell them alike in a view, or exclude the column"
        )


def _warn_of_unlisted_markers(entry: Entry, left: Column, right: Column) -> None:
    for marker in gap_markers(left, right):
        if marker not in (entry.missing_values or ()):
            warn(
                f"{entry.attribute}: {marker!r} in the left table is compared as a label, because "
                "the schema's missing_values does not list it"
            )
            return


def _warn_of_magnitude(entry: Entry, left: Column, right: Column) -> None:
    """12% is read as 12 where the other table may hold 0.12, and DuckDB reads 1.250 as 1.25."""
    format = entry.format or ""
    if left.is_text == right.is_text or not (format.endswith("%") or DECIMAL_COMMA in format):
        return
    text, typed = (left, right) if left.is_text else (right, left)
    written, held = (
        np.abs(known(sample(each).numbers(entry.missing_values or (), format)))
        for each in (text, typed)
    )
    if len(written) and len(held) and (held % 1).any() and 20 * held.max() < np.median(written):
        if held.min() >= written.min() > 0:
            return  # They are small, but within the other table's range.
        warn(
            f"{entry.attribute}: one table has numbers like {np.median(written):g}, written as "
            f"{format!r}, and the other none above {held.max():g}; if they are the same thing, "
            "bring them to one unit in a view"
        )


def warn_of_mismatch(entry: Entry, left: Column, right: Column) -> None:
    """For an attribute that is compared."""
    if entry.kind == "qualitative":
        _warn_of_unlisted_markers(entry, left, right)
        _warn_of_spelling(entry, left, right)
    elif entry.kind == "quantitative":
        _warn_of_magnitude(entry, left, right)


def shared_key(entry: Entry, left: Column, right: Column) -> str | None:
    """What to say of a column that inference left out, if the tables share one of its texts."""
    if not (left.is_text and right.is_text and is_free_text(right, entry.missing_values or ())):
        return None
    ours = Texts.of(left, entry.missing_values or ())
    if ours.sample().mostly(r"\d+"):  # Two tables that number their rows share those numbers.
        return None
    spellings = pa.concat_arrays([ours.values, folded(ours.values).cast(ours.values.type)])
    shared = right.texts[0].filter(pc.is_in(right.texts[0], spellings))
    if not len(shared):
        return None
    return (
        f"{entry.attribute}: it is left out as an identifier, yet both tables hold "
        f"{shared[0].as_py()[:60]!r}; to find the rows that are the same thing, use gower.link; "
        "to look for other rows alike, exclude the column"
    )
