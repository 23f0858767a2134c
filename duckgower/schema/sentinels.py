"""Finds the numbers and dates that stand for a gap, such as -9999, and spares the real ones."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np

from duckgower.arrays import Floats
from duckgower.reading.columns import Column
from duckgower.schema.entry import Entry
from duckgower.schema.evidence import ROWS_TO_BE_SURE, Texts, doubted, known, name_words, with_gaps
from duckgower.schema.notation import CURRENCY

_HIGH_CODE = re.compile(r"9{2,}(\.9+)?|9+[678]|8{2,}|7{2,}|32767|65535|2147483647|4294967295")
"""Runs of one digit, and the greatest integers of 16 and 32 bits."""
_LOW_CODE = re.compile(rf"-([1789]|32768|2147483648|{_HIGH_CODE.pattern})")
_PRICE = re.compile(r"price|cost|amount|fee\b|fare\b|charge|msrp|\bmrp|preis|prix|precio|prezzo")
_DEAREST_PRICE = 10_000
"""Shops charge 99, 999 and 9999. Longer runs of nines are sentinels even among prices."""
_DAY = 86400
_ROWS_TO_SHOW_A_RANGE = 4
"""Fewer values cannot show that 99 or -9, which are often real, lie outside their range."""
_MOST_CODES = 4
"""A survey may have several, as in 997 for refused, 998 for not asked and 999 for no answer."""
_NO_DATE = {
    datetime.fromisoformat(date).replace(tzinfo=UTC).timestamp(): date
    for date in ("0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "2999-12-31", "9999-12-31")
}
"""What databases and spreadsheets write for no date, by its seconds."""


def _distance(codes: Floats, rest: Floats) -> float:
    return float(max(codes.min() - rest.max(), rest.min() - codes.max()))


def _is_far_out(codes: Floats, rest: Floats) -> bool:
    """999 among ages. Two digits must lie further out, as they are often real."""
    least = np.abs(codes).min()
    spreads = 2 if least >= 100 else 3
    is_far = _distance(codes, rest) >= spreads * np.ptp(rest) and least >= 10
    return bool(is_far and (codes[0] < 0 or least > 2 * rest.max()) and len(codes) > 1)


def _is_lone_negative(codes: Floats, rest: Floats) -> bool:
    """-999 among incomes, which is not far out beside a million."""
    return bool(rest.min() >= 0 and codes.max() <= (-77 if len(codes) > 1 else -777))


def _is_survey_code(codes: Floats, rest: Floats) -> bool:
    """-1 or -9 below answers that start at 0 or above, and that it does not continue."""
    if codes[0] > 0 or rest.min() < 0 or len(codes) < 2:
        return False
    distance = _distance(codes, rest)
    if distance >= 8 or len(rest) < ROWS_TO_BE_SURE:
        return distance >= 8 and not (rest % 1).any()
    is_pile = len(codes) > 3 * (rest == rest.min()).sum() + 5 and rest.max() >= ROWS_TO_BE_SURE
    return bool(distance >= 2 or is_pile)


_SENTINEL_RULES = (_is_far_out, _is_lone_negative, _is_survey_code)


def _cell(number: float) -> str:
    return str(int(number)) if number.is_integer() else f"{number:.7g}"


def _peeled(values: Floats, end: Callable[[Floats], float], code: re.Pattern[str]) -> list[str]:
    """The codes at one end of the values, if together they meet a rule."""
    found: list[str] = []
    cells: list[str] = []
    rest, codes = values, values[:0]
    while len(cells) < _MOST_CODES and code.fullmatch(_cell(last := float(end(rest)))):
        cells.append(_cell(last))
        rest, codes = rest[rest != last], np.append(codes, rest[rest == last])
        if len(rest) == 0 or np.ptp(rest) == 0:
            break
        if abs(last) < 100 and len(rest) < _ROWS_TO_SHOW_A_RANGE:
            continue
        if any(rule(codes, rest) for rule in _SENTINEL_RULES):
            found = cells.copy()
    return found


def _date_sentinels(values: Floats) -> list[str]:
    found = []
    for end in (values.min(), values.max()):
        date = _NO_DATE.get(end - end % _DAY)
        rest = values[values != end] if date else values[:0]
        if len(rest) and _distance(np.array([end]), rest) > max(np.ptp(rest) / 4, 3650 * _DAY):
            clock = datetime.fromtimestamp(end % _DAY, UTC).time()
            found.append(f"{date} {clock}" if end % _DAY else str(date))
    return found


def _holds_dates(entry: Entry, column: Column) -> bool:
    if column.family != "text" or entry.format:
        return column.family == "time" or bool(re.search("%[yY]", entry.format or ""))
    return Texts.of(column, entry.missing_values or ()).sample().mostly(r"\d{4}-\d\d-.*")


def _sentinels(entry: Entry, column: Column, values: Floats) -> list[str]:
    """The cells for missing_values."""
    if _holds_dates(entry, column):
        return _date_sentinels(values)
    low = _peeled(values, np.min, _LOW_CODE)
    if low:
        values = values[values > float(low[-1]) + 0.01]  # A FLOAT holds -999.9 only roughly.
    high = _peeled(values, np.max, _HIGH_CODE)
    is_price = _PRICE.search(name_words(column.name)) or re.search(CURRENCY, entry.format or "")
    return low if high and is_price and float(high[0]) < _DEAREST_PRICE else low + high


def with_sentinels(
    entry: Entry, values: Floats, own: Column, other: Column | None
) -> tuple[Entry, Floats]:
    """The entry with the sentinels of both tables as gaps, and the known values that remain."""

    def without(column: Column, cells: list[str]) -> Floats:
        return known(column.numbers((*(entry.missing_values or ()), *cells), entry.format))

    if cells := _sentinels(entry, own, values):
        values = without(own, cells)
    others = values[:0] if other is None else without(other, cells)
    if len(others) and (others.min() < values.min() or others.max() > values.max()):
        more = _sentinels(entry, own, np.append(values, others))
        # What the right table holds is judged by that table alone.
        if more and len(without(own, cells + more)) == len(values):
            cells += more
    if not cells:
        return entry, values
    doubt = (
        f"{' or '.join(cells)} is taken as a gap, as it lies apart from the other values; if it "
        "is real, set missing_values to [] and min and max to NULL in the schema from gower.fit"
    )
    return doubted(with_gaps(entry, cells), doubt), values
