"""Finds the values that stand for a gap: markers such as NA, and sentinels such as -9999."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np

from duckgower.arrays import Floats
from duckgower.reading.columns import Column
from duckgower.reading.text import GAP_MARKERS
from duckgower.schema.evidence import ROWS_TO_BE_SURE, Texts, name_words

_ERROR_CELL = r"#¡?[\p{Lu}/ ]+0?[!?]|#N/?[ABDV]|#{3,}|Err:5\d\d"  # in any language
MARKER = "|".join([*map(re.escape, GAP_MARKERS), _ERROR_CELL, r"\\N|\((?:null|blank)\)"])
"""A gap in any column."""

DASH = r"[-.–—_*?/]{1,4}"
"""A gap among numbers. Among labels it may be one of them, as - is beside +."""
_ABBREVIATION = r"(?i:n[./]? ?[acdrs]\.?|[ks][./] ?[ad]\.?|nan|null|None|\.[a-z]|0000-00-00[ 0:]*)"
GAP_WORD = (
    r"(?i:unknown|unk|missing|none|nil|blank|empty|error|undefined|refused|pending|tb[acd]|dk|x+"
    r"|don't know|no (?:data|answer|response|value)|prefer not to \w+|not \w+"
    r"|unbekannt|keine angabe|inconnue?|desconocido|sin datos?)"
)
"""A gap among numbers, though `none` may as well mean 0. So it gets a warning."""
NUMBER_GAP = "|".join([MARKER, DASH, _ABBREVIATION, GAP_WORD])

_REGIONS = r"EMEA|APAC|LATAM|EU"


def find_markers(column: Column, pattern: str = MARKER) -> tuple[str, ...]:
    """The texts in a column that stand for a gap."""
    return tuple(sorted(Texts.of(column).matching(pattern).to_list())) if column.is_text else ()


def na_may_be_a_label(column: Column) -> bool:
    """Among codes of countries it may be Namibia, and among those of regions North America."""
    if not column.is_text or re.search(r"\b(state|province)\b", name_words(column.name)):
        return False
    labels = Texts.of(column).sample()
    labels = labels.where(~labels.matches(MARKER))
    return 2 * len(labels.matching("[A-Z]{2}")) > len(labels) or labels.matches(_REGIONS).any()


def gap_markers(column: Column, judge: Column, levels: tuple[str, ...] | None = None) -> list[str]:
    """The markers among labels that are neither levels nor, by the labels of `judge`, a code."""
    markers = [marker for marker in find_markers(column) if marker not in (levels or ())]
    others = [marker for marker in markers if marker.strip() != "NA"]
    return others if others != markers and not levels and na_may_be_a_label(judge) else markers


# Sentinels

_HIGH_CODE = re.compile(r"9{2,}(\.9+)?|9+[678]|8{2,}|7{2,}")
_LOW_CODE = re.compile(rf"-([1789]|{_HIGH_CODE.pattern})")
_PRICE = re.compile(r"price|cost|amount|fee\b|fare\b|charge|msrp|\bmrp|preis|prix|precio|prezzo")
_DEAREST_PRICE = 10_000
"""Shops charge 99, 999 and 9999. Longer runs of nines are sentinels even among prices."""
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
    cells, rest, codes = [], values, values[:0]
    while len(cells) < _MOST_CODES and code.fullmatch(_cell(last := float(end(rest)))):
        cells.append(_cell(last))
        rest, codes = rest[rest != last], np.append(codes, rest[rest == last])
        if len(rest) == 0 or np.ptp(rest) == 0:
            break
        if any(rule(codes, rest) for rule in _SENTINEL_RULES):
            found = cells.copy()
    return found


def _date_sentinels(values: Floats) -> list[str]:
    found = []
    for end in (values.min(), values.max()):
        if (date := _NO_DATE.get(end - end % 86400)) and len(rest := values[values != end]):
            if _distance(np.array([end]), rest) > max(np.ptp(rest) / 4, 10 * 365 * 86400):
                clock = datetime.fromtimestamp(end % 86400, UTC).time()
                found.append(f"{date} {clock}" if end % 86400 else date)
    return found


def find_sentinels(name: str, values: Floats, is_time: bool) -> list[str]:
    """The cells for missing_values that stand for a gap among a column's known numbers."""
    if is_time:
        return _date_sentinels(values)
    low = _peeled(values, np.min, _LOW_CODE)
    if low:
        values = values[values > float(low[-1]) + 0.01]  # A FLOAT holds -999.9 only roughly.
    high = _peeled(values, np.max, _HIGH_CODE)
    if high and _PRICE.search(name_words(name)) and float(high[0]) < _DEAREST_PRICE:
        return low
    return low + high
