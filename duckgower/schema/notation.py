"""Finds the formats that read a column of text as numbers or as times."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from duckgower.arrays import Flags, Floats
from duckgower.reading.formats import (
    CLOCK,
    DECIMAL_COMMA,
    DECIMAL_POINT,
    DEFAULT_CENTURY,
    FILLERS,
    MAGNITUDE,
    MONTHS,
    QUARTER,
)
from duckgower.reading.text import parse_numbers
from duckgower.schema.evidence import Texts
from duckgower.work import checkpoint

CURRENCY = (
    r"[A-Z]{0,2}[$€£¥₹₩₽₺₪₫฿₱₦₴¢]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF"
    r"|BRL|MXN|ZAR|AED|SGD|(?:Rs|Rp|kr|Fr)\.?|zł|Kč|Ft|円|元"
)
_UNIT = (
    rf"{CURRENCY}|%|‰|°[CF]?|[kcm]?m[²³23]?|[km]?g|m[lL]|l|lbs?|oz|ft|mph|km/h|kWh?|cc|hp|[KMGT]B"
    r"|min|sec|ms|hrs?|yrs?|years|sqft"
)
"""What may follow a number without a space. Other letters make it a code, like 12A."""
_DIGITS = r"[.,]?\d(?:[\d.,'’ ]*\d)?(?:[eE][-+]?\d+)?(?:[.,]-?)?"
_SIGNS = "[-+\u2212\u2013( ]*"
_AMOUNT = re.compile(
    rf"{_SIGNS}(?P<before>{CURRENCY})?{_SIGNS}{_DIGITS}(?(before)(?:{MAGNITUDE})?)\)?"
    rf"(?: ?(?P<after>{_UNIT})| (?P<word>[^\W\d][^\d]{{0,11}}?))?[-) ]*"
)
_MONTH = "|".join(f"{month}|{names}" for month, names in MONTHS.items())
_FIELDS = {"d": r"\d\d?", "m": r"\d\d?", "b": _MONTH, "y": r"\d\d", "Y": r"[12]\d{3}|9999|0001"}
_ORDERS = (
    *("Ymd", "dmY", "mdY", "dmy", "mdy", "ymd"),
    *("dbY", "dby", "bdY", "bdy", "Ybd"),
    *("Ym", "mY", "bY", "Yb", "by"),
)
"""The orders in which people write the fields of a date, as strptime names them."""
_RUN_TOGETHER = {
    r"[12]\d{7}T\d{6}": ("Ymd", "%Y%m%dT%H%M%S"),
    r"[12]\d{7}T\d{6}Z": ("Ymd", "%Y%m%dT%H%M%SZ"),
    r"[12]\d{3}M[01]\d": ("Ym", "%YM%m"),
    r"[12]\d{3}m[01]?\d": ("Ym", "%Ym%m"),
}
"""Times with no marks between their fields: ISO's basic form, and the months of statisticians."""
_DURATION = re.compile(r"-?\d+(:\d\d(:\d\d(\.\d+)?)?| (year|month|day)s?( .*\d.*)?)")
_FIRST_FUTURE_YEAR = 2050
"""A two-digit year that falls here or later is rather one of the century before."""
_GLANCE = 20
"""Most columns of text hold words. So many texts are enough to see that."""
_YEAR = 365.25 * 86400


class Reading(NamedTuple):
    format: str | None
    numbers: Floats
    """For each text, what it stands for."""
    failed: Flags
    order: str = ""
    """Of a date, as in _ORDERS, or `Yq`; `clock` for a time of day; a number's decimal mark."""

    @classmethod
    def of(cls, texts: Texts, format: str | None, order: str = "") -> "Reading":
        return cls(format, *parse_numbers(texts.values, format), order)

    @property
    def is_time(self) -> bool:
        return self.order.isalpha()


def _plain(text: str) -> str:
    """Without the spaces of a typesetter."""
    return " ".join(text.split())


def _clock_pattern(clock: re.Match[str]) -> str:
    digits, half, offset = clock.groups()
    pattern = ("%I:%M" if half else "%H:%M") + ":%S" * (digits.count(":") - 1)
    return pattern + ".%f" * ("." in digits) + " %p" * bool(half) + "%z" * bool(offset)


def _time_formats(text: str) -> Iterator[tuple[str, str]]:
    """Each order that the text's fields might be in, with its strptime pattern."""
    yield from (found for shape, found in _RUN_TOGETHER.items() if re.fullmatch(shape, text))
    if re.fullmatch(QUARTER, text):
        yield "Yq", re.sub(r"\d", "%q", re.sub(r"\d{4}(?!\d)", "%Y", text))
    clock = re.search(CLOCK, text)
    date = unicodedata.normalize("NFD", re.sub(CLOCK, " ", text).lower())
    date = re.sub(FILLERS, r"\1", re.sub("[\u0300-\u036f]", "", date))
    fields = re.findall(r"\d+|[a-z]+", date)
    separators = re.split(r"\d+|[a-z]+", date.strip(" ,"))
    if clock and not fields:
        yield "clock", _clock_pattern(clock)
    is_dashed = all(re.fullmatch("[-/年月] ?", each) for each in separators[1:-1])
    if separators[0] or not re.fullmatch("[.日月]?", separators[-1]):
        return
    if not re.search("[a-z]", date) and not (
        is_dashed or len(fields) == date.count(".", 0, -1) + 1 == 3
    ):
        return  # Digits between spaces or commas are a number, and so is 2021.10.
    for order in _ORDERS:
        if order == "by" and separators[1:2] == [" "]:
            continue  # May 12 is a day.
        if order == "bdy" and separators[1:3] == [" ", "-"]:
            continue  # May 12-14 is three days.
        if len(order) == len(fields) and all(
            map(re.fullmatch, [_FIELDS[each] for each in order], fields)
        ):
            parts = zip(order, fields, separators[1:], strict=True)
            pattern = "".join(
                f"%{'B' if letter == 'b' and len(field) > 3 else letter}{re.sub(' +', ' ', after)}"
                for letter, field, after in parts
            )
            yield order, f"{pattern} {_clock_pattern(clock)}" if clock else pattern


def _shape(text: str) -> str | None:
    """Whether a text looks like a `time`, a `duration` or a `number`."""
    if len(text) > 60 or not re.search(r"\d", text):
        return None
    if _DURATION.fullmatch(text):
        return "duration"
    amount = _AMOUNT.fullmatch(text)
    if not re.fullmatch(r"[-+]?\d*\.?\d*", text) and any(_time_formats(text)):
        return "time"
    return "number" if amount else None


class Survey:
    """What a sample of a column's texts looks like."""

    def __init__(self, texts: Texts, gaps: str | None = None) -> None:
        """`gaps` is the pattern of the texts to pass over."""
        sample = texts.sample()
        self.shapes: dict[str | None, list[str]] = {}
        self._rows = Counter[str | None]()
        with_digits = (text for text in sample.to_list() if re.search(r"\d", text))
        if not any(_shape(_plain(text)) for text in islice(with_digits, _GLANCE)):
            return
        sample = sample.where(~sample.matches(gaps)) if gaps else sample
        for text, rows in zip(map(_plain, sample.to_list()), sample.counts, strict=True):
            shape = _shape(text)
            self.shapes.setdefault(shape, []).append(text)
            self._rows[shape] += int(rows)

    @property
    def has_quantities(self) -> bool:
        """Whether most rows look like numbers or times."""
        return 2 * self._rows[None] < self._rows.total()

    @property
    def has_times(self) -> bool:
        return self._rows["time"] > self._rows["number"]

    def units(self) -> list[tuple[str, str]]:
        """What stands before and after the numbers, commonest first."""
        texts = [*self.shapes.get("number", ()), *self.shapes.get("duration", ())]
        amounts = [amount for amount in map(_AMOUNT.fullmatch, texts) if amount]
        words = {amount["word"] for amount in amounts}
        if len(words) == 1 and None not in words:  # An unknown word is a unit if all share it.
            return [("", f" {words.pop()}")]
        units = Counter(
            (amount["before"], "") if amount["before"] else ("", amount["after"])
            for amount in amounts
            if amount["before"] or amount["after"]
        )
        return [unit for unit, _ in units.most_common()]

    def formats(self) -> dict[str, str]:
        """The formats that are worth trying, by their order or their decimal mark."""
        if self.has_times or (self._rows["time"] and not self._rows["number"]):
            # The longest texts come last, so that a pattern has a clock if any text has one.
            texts = sorted(self.shapes["time"], key=lambda text: (text.count(":"), len(text)))
            found = dict(pair for text in texts for pair in _time_formats(text))
            return {order: found[order] for order in (*_ORDERS, "Yq", "clock") if order in found}
        before, after = (self.units() or [("", "")])[0]
        after = f" {after}" if after[:1] not in " %°" else after
        return {".": before + DECIMAL_POINT + after, ",": before + DECIMAL_COMMA + after}


def _in_its_century(reading: Reading, texts: Texts) -> Reading:
    """Births in 55 and in 85 are 30 years apart, though strptime starts its century with 69."""
    years = np.unique(np.floor(1970 + reading.numbers[~reading.failed] / _YEAR))
    if "y" not in reading.order or not len(years) or years[-1] < _FIRST_FUTURE_YEAR:
        return reading
    # The century starts in the middle of the longest run of years that do not occur.
    years = np.append(years[years > 2000] - 100, years[years <= 2000][:1])
    years = np.sort(np.append(years, 1900))
    longest = int(np.diff(years).argmax())
    start = min(int(years[longest] + years[longest + 1]) // 2 + 1, _FIRST_FUTURE_YEAR - 100)
    format = f"{reading.format} from {min(start, DEFAULT_CENTURY)}"
    return Reading.of(texts, format, reading.order)


def _agree(first: Reading, second: Reading) -> bool:
    return np.array_equal(first.numbers, second.numbers, equal_nan=True)


def readings(texts: Texts, survey: Survey) -> list[Reading]:
    """Each different way to read the texts, starting with those that read the most rows."""
    numbers, failed = parse_numbers(texts.values)
    is_timed = survey.has_times or "duration" in survey.shapes
    if survey.has_times:  # 44197 among dates is not a second of 1 January 1970.
        failed |= texts.matches(r"[-+]?[\d.]+")
        numbers[failed] = np.nan
    plain = Reading(None, numbers, failed, "plain" if is_timed else ".")
    could_be_thousands = texts.all_match(r"-?[1-9]\d{0,2}(\.\d{3})?")
    if not failed.any() and not could_be_thousands and (survey.has_times or not survey.units()):
        return [plain]
    found = [plain]
    for order, format in survey.formats().items():
        checkpoint()
        reading = _in_its_century(Reading.of(texts, format, order), texts)
        if not any(_agree(reading, other) for other in found):
            found.append(reading)
    if len(found) > 1 and is_timed:  # `36 months` is rather 36 than so many seconds.
        found.append(found.pop(0))
    return sorted(found, key=lambda reading: int(texts.counts[reading.failed].sum()))
