"""What the texts mean that stand among numbers or dates, and cannot be read as one.

They may show that the column holds labels, or be gaps, or be a fault that the user must settle.
"""

from dataclasses import dataclass, replace

from duckgower.errors import GowerError
from duckgower.reading.text import TRUTH_WORDS
from duckgower.schema.entry import Entry
from duckgower.schema.evidence import Texts, doubted, noted, sql_text, with_gaps, with_kinds
from duckgower.schema.notation import CURRENCY, Reading

_FEW_LABELS = 25
"""So few distinct texts may be a scale with an open end, like 0, 1, 2, 3+."""
_MOST_GAPS = 10_000
"""The texts that fitting may add to one missing_values."""
_RARE_STRAYS = 0.02
"""Below this share of the rows, codes among numbers may as well be slips of the keyboard."""


@dataclass(frozen=True)
class Strays:
    """The texts that the best reading fails on, beside those that it reads."""

    texts: Texts
    read: Texts
    reading: Reading


def _has_decimals(texts: Texts) -> bool:
    return bool(texts.matches(r".*\d[.,/]\d.*").any())


def are_codes(strays: Strays) -> bool:
    """A1 and PC 1790 among whole numbers, or X and Y."""
    is_whole = not strays.reading.is_time and strays.read.all_match(r"\d+(?:[eE]\d+)?")
    code = r".*\pL.*\d.*|.*\d.*\pL.*|\p{Lu}{1,4}|\d+(?:[-/ ]\d+)+|\d+(?:\.\d+){2,}"
    is_coded = strays.texts.mostly(code) and not strays.texts.matches(r"\d+[.,]\d+.?\pL+").any()
    return is_coded and (is_whole or not len(strays.read))


def _are_open_ends(strays: Strays) -> bool:
    """3+ beside 0, 1 and 2, or `< 1 year` beside `2 years`."""
    is_few = len(strays.texts) + len(strays.read) <= _FEW_LABELS
    open_end = r"[<>≤≥].*|.*\d\+.*|\d+ ?- ?\d+[^-]*|(?i:.*\b(?:less|more|fewer|over|under)\b.*)"
    return is_few and not _has_decimals(strays.read) and bool(strays.texts.matches(open_end).any())


def _only_resemble_quantities(strays: Strays) -> bool:
    """Seasons like 2012-13, versions like 1.0.3, addresses like 10.0.0.1 or 5 Elm Road."""
    if strays.reading.is_time:
        is_weak = strays.reading.order in ("Ym", "mY", "Yq") or "y" in strays.reading.order
        return is_weak and not strays.read.mostly(".*[/a-z].*") and strays.texts.mostly(r"[\d./-]+")
    is_amount = strays.texts.mostly(rf".*(?:{CURRENCY}|%).*|\d+[.,]\d+(?:.?\pL+)?")
    return strays.texts.rows >= strays.read.rows and not is_amount


SIGNS_OF_LABELS = (are_codes, _are_open_ends, _only_resemble_quantities)


def are_impossible_dates(strays: Strays, found: list[Reading]) -> bool:
    """30 February is a slip. 25/12 beside 12/25 is not: another order would read it."""
    other_orders = [each.failed for each in found if each.order != strays.reading.order]
    is_read_otherwise = any((strays.reading.failed & ~failed).any() for failed in other_orders)
    return (
        strays.reading.is_time
        and strays.texts.all_match(r"-?\d+[-/.]\d+[-/.]\d+(?:[ T][\d:]+)?")
        and strays.texts.rows < strays.read.rows
        and not is_read_otherwise
    )


def as_gaps(entry: Entry, strays: Texts, what: str) -> Entry:
    texts = strays.to_list()
    # In missing_values, `no` would also stand for the number 0.
    if len(texts) > _MOST_GAPS or any(text.strip().lower() in TRUTH_WORDS for text in texts):
        raise GowerError(
            f"{strays.rows:,} rows hold {what}, such as {texts[0]!r}; replace them with NULL, or "
            f"{with_kinds(entry.attribute, 'qualitative')}"
        )
    rows = "1 row" if strays.rows == 1 else f"{strays.rows:,} rows"
    doubt = (
        f"{what}, such as {texts[0]!r}, is taken as a gap in {rows}; to compare labels instead, "
        + with_kinds(entry.attribute, "qualitative")
    )
    return doubted(with_gaps(entry, texts), doubt)


def as_labels(entry: Entry, strays: Strays) -> Entry:
    entry = replace(entry, kind="qualitative")
    note = f"{strays.texts.first()!r} is no number or date, so all are labels"
    if strays.texts.rows > _RARE_STRAYS * strays.read.rows:
        return noted(entry, note)
    remedy = with_kinds(entry.attribute, "quantitative")
    return doubted(entry, f"{note}; to take such values as gaps, {remedy}")


def refusal(entry: Entry, strays: Strays) -> GowerError:
    name, stray = entry.attribute, strays.texts.first()
    if stray.strip() == name.strip():
        return GowerError(
            f"the heading {stray!r} comes again among the rows; leave those rows out in a view, "
            f"with WHERE ... IS DISTINCT FROM {sql_text(stray)}"
        )
    like = f" like {strays.read.first()!r}" if len(strays.read) else ""
    return GowerError(
        f"mostly {'times' if strays.reading.is_time else 'numbers'}{like}, but {stray!r} cannot "
        f"be read in the same way; to take such values as gaps, {with_kinds(name, 'quantitative')}"
        f"; to compare labels, {with_kinds(name, 'qualitative')}"
    )
