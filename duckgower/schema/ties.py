"""Chooses between readings that give the same texts different values, as with 03/04/2021."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from duckgower.errors import GowerError
from duckgower.reading.tables import Table
from duckgower.schema.entry import Entry
from duckgower.schema.evidence import Texts, doubted, with_kinds
from duckgower.schema.gaps import NUMBER_GAP, find_markers
from duckgower.schema.notation import CURRENCY, Reading, Survey, readings

_DAY = 86400


def find_rivals(found: list[Reading]) -> list[Reading]:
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
            best, *others = find_rivals(readings(texts, survey))
            if not others and not best.failed.any() and (best.format or texts.mostly(r".*\..*")):
                orders.add(best.order.lower())
        return orders

    @cached_property
    def has_decimal_commas(self) -> bool:
        starts = (text for column in self._columns for text in column.chunks[0][:50].to_pylist())
        return any(re.search(r"\d,\d", text or "") for text in starts) and "," in self.orders


@dataclass(frozen=True)
class Tie:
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


def _within_the_domain(tie: Tie) -> Reading | None:
    """The schema may already have a min and a max."""
    least, greatest = tie.entry.min, tie.entry.max
    if least is None or greatest is None:
        return None
    return tie.only(lambda each: not ((each.numbers < least) | (each.numbers > greatest)).any())


def _like_other_columns(tie: Tie) -> Reading | None:
    return tie.of(*tie.habits.orders)


def _commas_mark_thousands(tie: Tie) -> Reading | None:
    """A column seldom has three decimals in every value that has any."""
    return tie.of(".") if tie.texts.matches(".*,.*").any() else None


def _points_mark_thousands(tie: Tie) -> Reading | None:
    """1.250 beside 750, or 1.250 €."""
    return tie.of(",") if tie.texts.matches(rf"\D*\d{{3}}\D*|.*\d.?(?:{CURRENCY})").any() else None


def _points_mark_decimals(tie: Tie) -> Reading | None:
    return tie.of(".")


def _first_of_each_month(tie: Tie) -> Reading | None:
    """1/1, 2/1 and 3/1 are three months, rather than three days of January."""

    def is_monthly(reading: Reading) -> bool:
        days = (reading.numbers[~reading.failed] // _DAY).astype("datetime64[D]")
        return len(days) > 2 and bool((days == days.astype("datetime64[M]")).all())

    return tie.only(is_monthly)


def _year_first_if_close(tie: Tie) -> Reading | None:
    """21-03-02 to 21-04-28 are two months, rather than 26 years."""
    spans = {each.order: np.ptp(each.numbers[~each.failed]) for each in tie.rivals}
    return tie.of("ymd") if 4 * spans.pop("ymd", np.inf) < min(spans.values()) else None


def _year_last(tie: Tie) -> Reading | None:
    return tie.only(lambda reading: reading.order != "ymd")


def _day_first_with_dots(tie: Tie) -> Reading | None:
    return tie.of("dmy") if tie.texts.mostly(r"\d+\..*") else None


def _month_first_with_am_or_pm(tie: Tie) -> Reading | None:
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


def break_tie(tie: Tie) -> tuple[Entry, Reading]:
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
