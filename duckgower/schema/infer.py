"""Guesses what a column is: its kind, its gap markers, and whether it only identifies rows."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from duckgower.arrays import Flags, to_numpy
from duckgower.errors import GowerError
from duckgower.reading.columns import Column, among, is_marker
from duckgower.reading.labels import label_codes

_ROWS_TO_BE_SURE = 20
_KINDS = {
    "number": "quantitative",
    "time": "quantitative",
    "flag": "qualitative",
    "text": "qualitative",
    "list": "set",
}
_KEY_NAME = re.compile(r"(?i:_id)$|[a-z0-9]Id$")

_DIGITS = r"(\d+|\d{1,3}([.,'’ \x{a0}\x{202f}]\d{2,3})+)([.,]\d+)?([eE][-+]?\d+)?|[.,]\d+"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"([ T]\d\d?:\d\d.*)?"
_QUANTITY = (
    rf"^\s*(\(?[-+−]?[$€£¥]?\s?-?({_DIGITS})[\s\x{{a0}}]?[%$€£¥]?\)?-?"
    rf"|(\d\d?[-/.]\d\d?[-/.](\d\d|\d{{4}})|\d{{4}}[-/.]\d\d?[-/.]\d\d?){_CLOCK}"
    rf"|(\d\d?[- ]{_MONTH}[- ]|{_MONTH} \d\d?,? )\d{{2,4}}{_CLOCK}"
    r"|\d+:\d\d(:\d\d(\.\d+)?)?([-+][\d:]+| ?[AaPp][Mm])?)\s*$"
)
"""Text that a person would read as a number, an amount, a date or a time."""


@dataclass(frozen=True)
class Guess:
    kind: str | None
    note: str | None = None
    is_doubtful: bool = False
    """The note deserves a warning."""


def _matching(column: Column, pattern: str) -> Flags:
    return to_numpy(pc.match_substring_regex(column.texts[0], pattern)).astype(np.bool_)


def _known_counts(column: Column, missing_values: tuple[str, ...]) -> np.ndarray:
    """For each distinct text, the rows that hold it; 0 if it stands for a gap."""
    return np.where(among(column.texts[0], missing_values), 0, column.text_counts)


def find_markers(column: Column) -> tuple[str, ...]:
    """The texts in a column that commonly stand for a gap."""
    if not column.is_text:
        return ()
    texts = column.texts[0]
    used = np.flatnonzero(is_marker(texts) & (column.text_counts > 0))
    return tuple(sorted(texts[int(at)].as_py() for at in used))


def _has_codes(column: Column) -> bool:
    """Whether most labels are upper-case codes, among which NA may be Namibia."""
    if not column.is_text:
        return False
    texts = column.texts[0]
    labels = ~is_marker(texts) & (column.text_counts > 0)
    if any(among(texts, truths)[labels].all() for truths in (("TRUE", "FALSE"), ("YES", "NO"))):
        return False
    return bool(_matching(column, r"^[A-Z]{2,}$")[labels].mean() > 0.5)


def gap_markers(column: Column, judge: Column, levels: tuple[str, ...] | None = None) -> list[str]:
    """The markers in a column that are neither levels nor, by the labels of `judge`, a code."""
    markers = [marker for marker in find_markers(column) if marker not in (levels or ())]
    if "NA" in markers and not levels and _has_codes(judge):
        markers.remove("NA")
    return markers


def _lookalikes(column: Column, used: Flags) -> str | None:
    folded = pc.dictionary_encode(
        pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(column.texts[0], "NFKC")))
    )
    groups = to_numpy(folded.indices)
    shared = np.flatnonzero(np.bincount(groups[used]) > 1)
    if not len(shared):
        return None
    pair = np.flatnonzero(used & (groups == shared[0]))[:2]
    first, second = (column.texts[0][int(at)].as_py() for at in pair)
    return (
        f"{first!r} and {second!r} differ only in case, spaces or Unicode form, and stay "
        "different labels; to merge them, use lower(trim(nfc_normalize(...)))"
    )


def _guess_text(column: Column, missing_values: tuple[str, ...]) -> Guess:
    counts = _known_counts(column, missing_values)
    used = counts > 0
    if counts[_matching(column, _QUANTITY)].sum() > counts.sum() / 2:
        if counts[_matching(column, r"^0\d+$")].any() and _matching(column, r"^\d+$")[used].all():
            return Guess("qualitative", "digits with leading zeros are taken as codes")
        if (failed := column.parsed[1] & used).any():
            raise GowerError(
                "mostly numbers or dates, but "
                f"{column.texts[0][int(failed.argmax())].as_py()!r} does not parse; give read_csv "
                "the options that read it (decimal_separator, thousands, dateformat, nullstr, "
                "or skip for lines above the headings), "
                "or set kind to 'qualitative' in a schema"
            )
        return Guess("quantitative", "text that is all numbers or dates")
    if counts.max(initial=0) == 1 and counts.sum() >= _ROWS_TO_BE_SURE:
        return Guess("qualitative")
    if used.any() and _matching(column, r"^\[.*\]$")[used].all():
        return Guess(
            "qualitative", "lists held as text are labels; for sets, cast to VARCHAR[]", True
        )
    note = _lookalikes(column, used)
    return Guess("qualitative", note, note is not None)


def guess_kind(column: Column, missing_values: tuple[str, ...]) -> Guess:
    if column.family == "other":
        return Guess(None, f"type {column.sql_type or column.type} is not compared")
    if column.family == "text" and column.sql_type in ("VARCHAR", ""):
        return _guess_text(column, missing_values)
    return Guess(_KINDS[column.family])


def known_values(column: Column, missing_values: tuple[str, ...]) -> tuple[int, bool]:
    """How many values are known, and whether they all differ."""
    if column.is_text:
        counts = _known_counts(column, missing_values)
        return int(counts.sum()), bool(counts.max(initial=0) <= 1)
    (codes,) = label_codes([column], missing_values)
    known = np.sort(codes[~np.isnan(codes)])
    return len(known), not (known[1:] == known[:-1]).any()


def _numbers_rows(column: Column) -> bool:
    numbers = column.numbers()
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) < 2 or numbers.min() not in (0, 1) or np.ptp(numbers) != len(numbers) - 1:
        return False
    # In a short table, a shuffled run of numbers may well be data.
    return bool(
        (np.diff(np.sort(numbers) if len(numbers) >= _ROWS_TO_BE_SURE else numbers) == 1).all()
    )


def is_free_text(column: Column, missing_values: tuple[str, ...]) -> bool:
    known, all_differ = known_values(column, missing_values)
    return all_differ and known >= _ROWS_TO_BE_SURE


def guess_role(
    column: Column, is_first: bool, missing_values: tuple[str, ...]
) -> tuple[Guess, bool]:
    """The kind of a column that no schema lists, and whether it is worth comparing."""
    if column.name.strip().lower() == "id":
        return Guess(_KINDS.get(column.family), "named id, so an identifier"), False
    is_key = column.sql_type == "UUID" or _KEY_NAME.search(column.name.strip())
    if is_key and column.family not in ("list", "other"):
        if known_values(column, missing_values)[1]:
            return Guess("qualitative", "a key whose values all differ, so an identifier"), False
        return Guess("qualitative", "a key whose values repeat, so a label"), True
    guess = guess_kind(column, missing_values)
    if guess.kind == "qualitative" and column.is_text and is_free_text(column, missing_values):
        return Guess(guess.kind, "text whose values all differ, so an identifier"), False
    if (
        is_first
        and guess.kind == "quantitative"
        and column.family != "time"
        and _numbers_rows(column)
    ):
        return Guess(guess.kind, "numbers the rows, so an identifier"), False
    return guess, guess.kind is not None
