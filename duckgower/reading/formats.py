"""How text is read as a number or a time, given the `format` cell of a schema.

The format of a number shows how the column writes 1234.5, as in `$1,234.5` or `1.234,5 kg`. The
format of a time is a strptime pattern, with %q for a quarter. Each becomes one DuckDB expression,
which the joins, the scalar functions and the compiled macros all use, so they cannot read a text in
different ways.
"""

import re
from functools import lru_cache

from duckgower.database import fixed_sql
from duckgower.errors import GowerError

DECIMAL_POINT, DECIMAL_COMMA = "1,234.5", "1.234,5"

MONTHS = {
    "jan": "january|januar|janner|janvier|janv|enero|ene|gennaio|gen|janeiro|januari",
    "feb": "february|februar|fevrier|fevr|fev|febrero|febbraio|fevereiro|februari",
    "mar": "march|marz|maerz|mrz|mars|marzo|marco|maart|mrt",
    "apr": "april|avril|avr|abril|abr|aprile",
    "may": "mai|mayo|maggio|mag|maio|mei|maj",
    "jun": "june|juni|juin|junio|giugno|giu|junho",
    "jul": "july|juli|juillet|juil|julio|luglio|lug|julho",
    "aug": "august|aout|agosto|ago|augustus|augusti",
    "sep": "september|sept|septembre|septiembre|settembre|set|setembro",
    "oct": "october|oktober|okt|octobre|octubre|ottobre|ott|outubro|out",
    "nov": "november|novembre|noviembre|novembro",
    "dec": "december|dezember|dez|decembre|diciembre|dic|dicembre|dezembro",
}
"""What strptime calls each month, and its names in western European languages, without accents."""

FILLERS = (
    r"(?:\b|(\d))(?:st|nd|rd|th|er|de|of|at|utc|gmt"
    r"|(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?)\b"
)
"""Words that add nothing to a date. Group 1 is the digit that they may hang on."""

CLOCK = r"(?i)T?(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)\s*(?:([ap])\.?m\b\.?)?\s*(?:Z\b|([-+]\d\d:?\d*))?"
"""A time of day. Its groups are the digits, the a or p of AM or PM, and the offset from UTC."""

QUARTER = r"(?i)(?:1[89]|20)\d\d[ :./-]?Q[1-4]|(?:Q[1-4]|[1-4]Q)[ ./-]?(?:1[89]|20)\d\d"

_MAGNITUDES = {"k": "e3", "K": "e3", "M": "e6", "bn": "e9", "B": "e9"}
MAGNITUDE = "|".join(_MAGNITUDES)
"""What may follow an amount of money, as in $1.5M."""

DEFAULT_CENTURY = 1969
"""The first of the hundred years that strptime takes two digits to mean."""

_NUMBER_FORMAT = re.compile(r"([^\d%]*?)\s*1[.,' ]?234([.,])5\s*(\D*)")
_TIME_FORMAT = re.compile(r"(.*%[a-zA-Z].*?)(?: from (\d{4}))?")
_SECONDS_FROM_1900 = 2_208_988_800  # strptime puts a time without a date on 1 January 1900.
_SIGNS, _PLAIN_SIGNS = "\u00a0\u202f\u2009\u2212\u2013\u2019", "   --'"


def _quoted(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def _replaced(text: str, pattern: str, replacement: str) -> str:
    return f"regexp_replace({text}, {_quoted(pattern)}, {_quoted(replacement)}, 'g')"


_VALUE = f"translate(value, {_quoted(_SIGNS)}, {_quoted(_PLAIN_SIGNS)})"
"""The text, with the spaces, dashes and apostrophes of a keyboard for those of a typesetter."""


def _number_sql(before: str, decimal: str, after: str) -> str:
    """Thousands may be marked in threes or in India's way. (5) and 5- are an accountant's -5."""
    marks = ",' " if decimal == "." else ".' "
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{marks}]\d\d)*(?:[{marks}]\d{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?|[{decimal}]\d+"
    unit = before or after
    bare = f"replace({_VALUE}, {_quoted(unit)}, '')" if unit else _VALUE
    for letters, exponent in _MAGNITUDES.items() if before else ():
        bare = f"replace({bare}, '{letters}', '{exponent}')"
    pattern = _quoted(rf"^\s*[-+(]?\s*({digits})\s*[-)]?\s*$")
    plain = f"translate(regexp_extract({bare}, {pattern}, 1), {_quoted(decimal + marks)}, '.')"
    sign = rf"CASE WHEN regexp_matches({bare}, '^\s*[-(]|\d\s*-\s*$') THEN -1 ELSE 1 END"
    readings = [f"TRY_CAST({plain} AS DOUBLE) * {sign}", f"TRY_CAST({bare} AS DOUBLE)"]
    if unit:
        zero = _quoted(rf"^\s*{re.escape(unit)}\s*-\s*$")  # as a spreadsheet's accounts show it
        readings.append(f"CASE WHEN regexp_matches({_VALUE}, {zero}) THEN 0 END")
    return f"coalesce({', '.join(readings)})"


def _strptime_sql(text: str, pattern: str, century: int) -> str:
    """Seconds since 1970, or NULL."""
    time = f"try_strptime({text}, {_quoted(pattern)})"
    if "%Y" in pattern:  # It would take 16 as the year 16.
        return rf"CASE WHEN regexp_matches({text}, '\d{{4}}') THEN epoch({time}) END"
    if "%y" in pattern and century != DEFAULT_CENTURY:
        centuries = f"floor((year({time}) - {century}) * 0.01)::INTEGER"
        return f"epoch({time} - to_years(100 * {centuries}))"
    is_dated = re.search("%-?[yGcx]", pattern)
    return f"epoch({time})" if is_dated else f"epoch({time}) + {_SECONDS_FROM_1900}"


def _clock_sql() -> str:
    """The seconds of the time of day in the text, or NULL."""
    digits, half, offset = (f"regexp_extract({_VALUE}, {_quoted(CLOCK)}, {n})" for n in (1, 2, 3))
    seconds = f"epoch(TRY_CAST({digits} AS TIME))"
    return (
        f"CASE lower({half}) WHEN 'a' THEN {seconds} % 43200 "
        f"WHEN 'p' THEN {seconds} % 43200 + 43200 ELSE {seconds} END + CASE {offset} WHEN '' "
        f"THEN 0 ELSE epoch(TRY_CAST('1970-01-01 00:00:00' || {offset} AS TIMESTAMPTZ)) END"
    )


def _loose_time_sql(pattern: str, century: int) -> str:
    """Reads the fields in the pattern's order, whatever stands between them, and any clock.

    One column often holds 3/4/21 beside 3/4/2021 9:30, or Sep beside Sept.
    """
    fields = re.findall(r"%-?([dmbByY])", pattern.replace("%B", "%b"))
    if not fields:
        is_clock = f"regexp_full_match(trim({_VALUE}), {_quoted(CLOCK)})"
        return f"CASE WHEN {is_clock} THEN {_clock_sql()} END"
    date = f"lower(strip_accents({_replaced(_VALUE, CLOCK, ' ')}))"
    date = _replaced(date, FILLERS, r"\1 ")
    for month, names in MONTHS.items() if "b" in fields else ():
        date = _replaced(date, rf"\b({names})\b", month)
    date = _replaced(date, "[^a-z0-9]+", " ")
    spaced = " ".join(f"%{field}" for field in fields)
    patterns = [spaced]
    if fields[-1] in "yY":
        patterns = [spaced[:-1] + "y", spaced[:-1] + "Y"]
    day = f"coalesce({', '.join(_strptime_sql(date, each, century) for each in patterns)})"
    return f"{day} + CASE WHEN regexp_matches(value, '\\d:\\d') THEN {_clock_sql()} ELSE 0 END"


def _quarter_sql() -> str:
    """The start of the quarter, however it is written."""
    year = r"TRY_CAST(regexp_extract(value, '(\d{4})(\D|$)', 1) AS INTEGER)"
    others = _replaced("value", r"\d{4}(\D|$)|\D", "")
    start = f"epoch(make_date({year}, 3 * TRY_CAST({others} AS INTEGER) - 2, 1))"
    return f"CASE WHEN regexp_full_match(trim({_VALUE}), {_quoted(QUARTER)}) THEN {start} END"


def _time_sql(pattern: str, century: int) -> str:
    iso = r"regexp_matches(value, '^\s*\d{4}-\d\d-\d\d')"
    plain = f"CASE WHEN {iso} THEN\n{format_sql(None)}\nEND"
    if "%q" in pattern:
        return f"coalesce({_quarter_sql()}, {plain})"
    readings = _strptime_sql("value", pattern, century), plain, _loose_time_sql(pattern, century)
    # Without a digit, strptime would still take the words epoch and infinity.
    return rf"CASE WHEN regexp_matches(value, '\d') THEN coalesce({', '.join(readings)}) END"


def is_format(text: str) -> bool:
    return bool(_NUMBER_FORMAT.fullmatch(text) or _TIME_FORMAT.fullmatch(text))


@lru_cache(maxsize=256)
def format_sql(format: str | None) -> str:
    """A DuckDB expression that reads the text `value` as a DOUBLE, or gives NULL.

    Any format also reads the plain spelling, 1234.5 or 2021-04-03, where it has no other meaning.
    """
    if format is None:
        return fixed_sql("text_as_number")
    if number := _NUMBER_FORMAT.fullmatch(format):
        return _number_sql(*number.groups())
    if time := _TIME_FORMAT.fullmatch(format):
        return _time_sql(time[1], int(time[2] or DEFAULT_CENTURY))
    raise GowerError(
        f"format {format!r} is unknown; show how the column writes 1234.5, like '$1,234.5' or "
        "'1.234,5', or give a strptime pattern, like '%d/%m/%Y'"
    )
