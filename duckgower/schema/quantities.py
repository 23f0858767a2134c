"""Decides how a column of text is read as numbers or times, or that it holds labels after all.

notation.py lists the readings, strays.py judges the texts that the best one leaves over, and
ties.py chooses among those that are equally good.
"""

import re
from dataclasses import replace

import pyarrow as pa

from duckgower.errors import GowerError
from duckgower.reading.columns import Column
from duckgower.reading.text import GAP_MARKERS
from duckgower.schema.entry import Entry
from duckgower.schema.evidence import Texts, doubted, noted, with_gaps
from duckgower.schema.gaps import GAP_WORD, NUMBER_GAP, find_markers
from duckgower.schema.notation import Reading, Survey, readings
from duckgower.schema.strays import (
    SIGNS_OF_LABELS,
    Strays,
    are_codes,
    are_impossible_dates,
    as_gaps,
    as_labels,
    refusal,
)
from duckgower.schema.ties import Habits, Tie, break_tie, find_rivals


def _with_strays(
    entry: Entry,
    strays: Strays,
    found: list[Reading],
    is_own: bool,
    is_open: bool,
    is_settled: bool,
) -> Entry:
    """Strays of the left table alone, or against a schema's kind, are for the reader to refuse."""
    if is_open and are_impossible_dates(strays, found):
        return as_gaps(entry, strays.texts, "a date that does not exist")
    if is_settled and len(strays.read):
        return as_gaps(entry, strays.texts, "text that cannot be read")
    if entry.kind is None and is_own:
        raise refusal(entry, strays)
    return entry


def _with_gap_markers(entry: Entry, columns: list[Column]) -> Entry:
    return with_gaps(entry, [gap for each in columns for gap in find_markers(each, NUMBER_GAP)])


def _with_doubtful_words(entry: Entry) -> Entry:
    for gap in entry.missing_values or ():
        if re.fullmatch(GAP_WORD, gap.strip()):
            return doubted(
                entry, f"{gap!r} is taken as a gap; if it is a number, replace it in a view"
            )
    return entry


def _check_one_format(found: list[Reading], split: int) -> None:
    """Refuse two tables that can each be read, but not in one way. The right one's texts lead."""
    right, left = (
        next((each for each in found if not each.failed[part].any()), None)
        for part in (slice(split), slice(split, None))
    )
    if left and right and left.format and right.format and left.is_time:
        raise GowerError(
            f"the left table writes it as {left.format!r} and the right one as {right.format!r}; "
            "make one of them dates in a view, with strptime or read_csv's dateformat"
        )


def _candidates(entry: Entry, texts: Texts) -> list[Reading]:
    """A schema that has measured plain text goes on reading it as such, and keeps its answers."""
    if entry.format or entry.max is not None:
        given = Reading.of(texts, entry.format)
        if entry.format or not given.failed.any():
            return [given]
    return readings(texts, Survey(texts))


def as_quantity(
    entry: Entry, own: Column, other: Column | None, habits: Habits, is_settled: bool = False
) -> Entry:
    """The entry with the format and the gaps that read a column in both tables.

    If its kind is blank, the column may turn out to hold labels. If `kinds` has settled it,
    then whatever cannot be read is a gap.
    """
    columns = [each for each in (own, other) if each is not None and each.is_text]
    unread, is_open, kind = entry, entry.missing_values is None, entry.kind or "quantitative"
    entry = _with_gap_markers(entry, columns) if is_open else entry
    gaps = (*(entry.missing_values or ()), *GAP_MARKERS)
    parts = [Texts.of(each, gaps) for each in columns if each.family == "text"]
    if not any(map(len, parts)):
        return replace(entry, kind=kind)
    texts = sum(parts[1:], parts[0])
    found = _candidates(entry, texts)
    best = found[0]
    if best.failed.any():
        _check_one_format(found, len(parts[0]))
        strays = Strays(texts.where(best.failed), texts.where(~best.failed), best)
        is_own = own.family == "text" and bool(best.failed[: len(parts[0])].any())
        may_be_codes = own.family == "text" or pa.types.is_integer(own.type)
        signs = SIGNS_OF_LABELS if is_own else (are_codes,) if may_be_codes else ()
        if entry.kind is None and any(sign(strays) for sign in signs):
            return as_labels(unread, strays)
        entry = _with_strays(entry, strays, found, is_own, is_open, is_settled)
    if len(rivals := find_rivals(found)) > 1:
        entry, best = break_tie(Tie(rivals, texts, habits, entry))
    if entry.kind is None and own.family == "text":
        entry = noted(entry, "numbers or dates held as text")
    entry = _with_doubtful_words(entry) if is_open else entry
    return replace(entry, kind=kind, format=best.format)
