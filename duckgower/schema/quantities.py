"""Decides how a column of text is read as numbers or times, or that it holds labels after all.

notation.py lists the readings. Here, one table of rules chooses among those that read the same
rows, and another says what the texts that are left over mean.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from duckgower.errors import GowerError
from duckgower.reading.columns import Column
from duckgower.reading.tables import Table
from duckgower.reading.text import TRUTH_WORDS
from duckgower.schema.entry import Entry
from duckgower.schema.evidence import Texts, doubted, noted, sql_text, with_gaps, with_kinds
from duckgower.schema.gaps import GAP_WORD, NUMBER_GAP, find_markers
from duckgower.schema.notation import CURRENCY, Reading, Survey, readings

_FEW_LABELS = 25
"""So few distinct texts may be a scale with an open end, like 0, 1, 2, 3+."""
_MOST_GAPS = 10_000
"""The texts that fitting may add to one missing_values."""
_RARE_STRAYS = 0.02
"""Below this share of the rows, codes among numbers may as well be slips of the keyboard."""
_DAY = 86400


def _rivals(found: list[Reading]) -> list[Reading]:
    """The best reading, and those that read the same texts in another way."""
    best = found[0]
    same = [each for each in found if np.array_equal(each.failed, best.failed)]
    return [each for each in same if each is best or each.order != "plain"]


class Habits:
    """How a table's other columns write things. It settles what one column leaves open."""

    def __init__(self, tables: Sequence[Table] = ()) -> None:
        columns = [column for table in tables for column in table.columns.values()]
        self._columns = [column for column in columns if column.family == "text"]

    @cached_property
    def _quantities(self) -> list[tuple[tuple[str, ...], Texts, Survey]]:
        gaps = [find_markers(column, NUMBER_GAP) for column in self._columns]
        texts = [Texts.of(*pair) for pair in zip(self._columns, gaps, strict=True)]
        surveyed = zip(gaps, texts, map(Survey, texts), strict=True)
        return [each for each in surveyed if each[2].has_quantities]

    @cached_property
    def gaps(self) -> set[str]:
        """The markers that stand among numbers or times."""
        return {marker for markers, _, _ in self._quantities for marker in markers}

    @cached_property
    def orders(self) -> set[str]:
        """The decimal marks and the orders of dates that some column leaves no doubt about."""
        orders = set()
        for _, texts, survey in self._quantities:
            best, *others = _rivals(readings(texts, survey))
            if not others and not best.failed.any() and (best.format or texts.mostly(r".*\..*")):
                orders.add(best.order.lower())
        return orders

    @cached_property
    def has_decimal_commas(self) -> bool:
        starts = (text for column in self._columns for text in column.texts[0][:20].to_pylist())
        return any(re.search(r"\d,\d", text) for text in starts) and "," in self.orders


@dataclass(frozen=True)
class _Tie:
    """Readings that read the same texts as different values."""

    rivals: list[Reading]
    texts: Texts
    habits: Habits
    entry: Entry

    def only(self, test: Callable[[Reading], bool]) -> Reading | None:
        passed = [reading for reading in self.rivals if test(reading)]
        return passed[0] if len(passed) == 1 else None

    def of(self, *orders: str) -> Reading | None:
        return self.only(lambda reading: reading.order.lower() in orders)

    @property
    def doubtful(self) -> int:
        """The index of a text that the first two read differently."""
        first, second = self.rivals[:2]
        return int(((first.numbers != second.numbers) & ~first.failed).argmax())


def _within_the_domain(tie: _Tie) -> Reading | None:
    """The schema may already have a min and a max."""
    least, greatest = tie.entry.min, tie.entry.max
    if least is None or greatest is None:
        return None
    return tie.only(lambda each: not ((each.numbers < least) | (each.numbers > greatest)).any())


def _like_other_columns(tie: _Tie) -> Reading | None:
    return tie.of(*tie.habits.orders)


def _commas_mark_thousands(tie: _Tie) -> Reading | None:
    """A column seldom has three decimals in every value that has any."""
    return tie.of(".") if tie.texts.matches(".*,.*").any() else None


def _points_mark_thousands(tie: _Tie) -> Reading | None:
    """1.250 beside 750, or 1.250 €."""
    return tie.of(",") if tie.texts.matches(rf"\D*\d{{3}}\D*|.*\d.?(?:{CURRENCY})").any() else None


def _points_mark_decimals(tie: _Tie) -> Reading | None:
    return tie.of(".")


def _first_of_each_month(tie: _Tie) -> Reading | None:
    """1/1, 2/1 and 3/1 are three months, rather than three days of January."""

    def is_monthly(reading: Reading) -> bool:
        days = (reading.numbers[~reading.failed] // _DAY).astype("datetime64[D]")
        return len(days) > 2 and bool((days == days.astype("datetime64[M]")).all())

    return tie.only(is_monthly)


def _year_first_if_close(tie: _Tie) -> Reading | None:
    """21-03-02 to 21-04-28 are two months, rather than 26 years."""
    spans = {each.order: np.ptp(each.numbers[~each.failed]) for each in tie.rivals}
    return tie.of("ymd") if 4 * spans.pop("ymd", np.inf) < min(spans.values()) else None


def _year_last(tie: _Tie) -> Reading | None:
    return tie.only(lambda reading: reading.order != "ymd")


def _day_first_with_dots(tie: _Tie) -> Reading | None:
    return tie.of("dmy") if tie.texts.mostly(r"\d+\..*") else None


def _month_first_with_am_or_pm(tie: _Tie) -> Reading | None:
    return tie.of("mdy") if tie.texts.mostly(r".*[AP]M") else None


_NUMBER_TIES = (
    _within_the_domain,
    _like_other_columns,
    _commas_mark_thousands,
    _points_mark_thousands,
    _points_mark_decimals,
)
_TIME_TIES = (
    _within_the_domain,
    _year_first_if_close,
    _like_other_columns,
    _first_of_each_month,
    _year_last,
    _day_first_with_dots,
    _month_first_with_am_or_pm,
)
"""The first rule that names a reading decides."""


def _shown(reading: Reading, index: int) -> str:
    number = reading.numbers[index]
    return str(np.datetime64(int(number // _DAY), "D")) if reading.is_time else f"{number:.12g}"


def _break_tie(tie: _Tie) -> tuple[Entry, Reading]:
    entry = tie.entry
    rules = _TIME_TIES if tie.rivals[0].is_time else _NUMBER_TIES
    chosen = next((found for rule in rules if (found := rule(tie)) is not None), None)
    first = chosen or tie.rivals[0]
    second = next(reading for reading in tie.rivals if reading is not first)
    index = replace(tie, rivals=[first, second]).doubtful
    text = tie.texts.values[index].as_py()
    other = with_kinds(entry.attribute, second.format or "1,234.5")
    if chosen is None:
        raise GowerError(
            f"{text!r} may be {_shown(first, index)} or {_shown(second, index)}, and no value "
            f"tells which; for the first, {with_kinds(entry.attribute, first.format or '')}; "
            f"for the second, {other}"
        )
    if chosen.format is None or (chosen.order == "." and re.search(r"[$£¥₹]", text)):
        return entry, chosen  # Nobody doubts 1.234 or $1,234.
    doubt = f"{text!r} is read as {_shown(first, index)}; if it is {_shown(second, index)}, {other}"
    return doubted(entry, doubt), chosen


@dataclass(frozen=True)
class _Strays:
    """The texts that the best reading fails on, beside those that it reads."""

    texts: Texts
    read: Texts
    reading: Reading


def _are_codes(strays: _Strays) -> bool:
    """A1 and PC 1790 among whole numbers, or X and Y."""
    is_whole = (not strays.reading.is_time and strays.read.mostly(r"\d+")) or not len(strays.read)
    code = r".*\pL.*\d.*|.*\d.*\pL.*|\p{Lu}{1,4}|\d+(?:[-/ ]\d+)+|\d+(?:\.\d+){2,}"
    amount = r"\d+[.,]\d+.?\pL+"
    return is_whole and strays.texts.mostly(code) and not strays.texts.matches(amount).any()


def _are_open_ends(strays: _Strays) -> bool:
    """3+ beside 0, 1 and 2, or `< 1 year` beside `2 years`."""
    is_few = len(strays.texts) + len(strays.read) <= _FEW_LABELS
    has_decimals = strays.read.matches(r".*\d[.,]\d.*").any() or "/" in strays.read.first()
    return (
        is_few
        and not has_decimals
        and strays.texts.all_match(r"[<>≤≥].*|.*\d\+.*|\d+ ?- ?\d+[^-]*")
    )


def _only_resemble_quantities(strays: _Strays) -> bool:
    """Seasons like 2012-13, versions like 1.0.3, addresses like 10.0.0.1 or 5 Elm Road."""
    if strays.reading.is_time:
        is_weak = strays.reading.order in ("Ym", "mY") or "y" in strays.reading.order
        return is_weak and not strays.read.mostly(".*[/a-z].*") and strays.texts.mostly(r"[\d./-]+")
    is_amount = strays.texts.mostly(rf".*(?:{CURRENCY}|%).*|\d+[.,]\d+(?:.?\pL+)?")
    return strays.texts.rows >= strays.read.rows and not is_amount


_SIGNS_OF_LABELS = (_are_codes, _are_open_ends, _only_resemble_quantities)


def _are_impossible_dates(strays: _Strays, found: list[Reading]) -> bool:
    """30 February is a slip. 25/12 beside 12/25 is not: another order would read it."""
    other_orders = [each.failed for each in found if each.order != strays.reading.order]
    is_read_otherwise = any((strays.reading.failed & ~failed).any() for failed in other_orders)
    return (
        strays.reading.is_time
        and strays.texts.all_match(r"-?\d+[-/.]\d+[-/.]\d+(?:[ T][\d:]+)?")
        and strays.texts.rows < strays.read.rows
        and not is_read_otherwise
    )


def _as_gaps(entry: Entry, strays: Texts, what: str) -> Entry:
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


def _as_labels(entry: Entry, strays: _Strays) -> Entry:
    entry = replace(entry, kind="qualitative")
    note = f"{strays.texts.first()!r} is no number or date, so all are labels"
    if strays.texts.rows > _RARE_STRAYS * strays.read.rows:
        return noted(entry, note)
    remedy = with_kinds(entry.attribute, "quantitative")
    return doubted(entry, f"{note}; to take such values as gaps, {remedy}")


def _refusal(entry: Entry, strays: _Strays) -> GowerError:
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


def _with_strays(
    entry: Entry,
    strays: _Strays,
    found: list[Reading],
    is_own: bool,
    is_open: bool,
    is_settled: bool,
) -> Entry:
    """Strays of the left table alone, or against a schema's kind, are for the reader to refuse."""
    if is_open and _are_impossible_dates(strays, found):
        return _as_gaps(entry, strays.texts, "a date that does not exist")
    if is_settled and len(strays.read):
        return _as_gaps(entry, strays.texts, "text that cannot be read")
    if entry.kind is None and is_own:
        raise _refusal(entry, strays)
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
    parts = [
        Texts.of(each, entry.missing_values or ()) for each in columns if each.family == "text"
    ]
    if not any(map(len, parts)):
        return replace(entry, kind=kind)
    texts = sum(parts[1:], parts[0])
    found = _candidates(entry, texts)
    best = found[0]
    if best.failed.any():
        _check_one_format(found, len(parts[0]))
        strays = _Strays(texts.where(best.failed), texts.where(~best.failed), best)
        is_own = own.family == "text" and bool(best.failed[: len(parts[0])].any())
        may_be_codes = own.family == "text" or pa.types.is_integer(own.type)
        signs = _SIGNS_OF_LABELS if is_own else (_are_codes,) if may_be_codes else ()
        if entry.kind is None and any(sign(strays) for sign in signs):
            return _as_labels(unread, strays)
        entry = _with_strays(entry, strays, found, is_own, is_open, is_settled)
    if len(rivals := _rivals(found)) > 1:
        entry, best = _break_tie(_Tie(rivals, texts, habits, entry))
    if entry.kind is None and own.family == "text":
        entry = noted(entry, "numbers or dates held as text")
    entry = _with_doubtful_words(entry) if is_open else entry
    return replace(entry, kind=kind, format=best.format)
