"""Reads the rows of a schema table, however they were typed, and reports all that is wrong."""

import difflib
import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

from duckgower.errors import GowerError, Problems, suggest
from duckgower.reading.text import cell_numbers, parse_list, parse_numbers, text_array
from duckgower.schema.entry import CELLS, MAX_ATTRIBUTES, MAX_LEVELS, Entry
from duckgower.schema.scales import SCALES

_EVERYDAY_KINDS = {
    "numeric": "quantitative",
    "continuous": "quantitative",
    "categorical": "qualitative",
    "nominal": "qualitative",
    "ordered": "ordinal",
}
_MISTAKEN_HEADINGS = {
    "type": "kind",
    "minimum": "min",
    "maximum": "max",
    "sd": "stddev",
    "std": "stddev",
    "missing": "missing_values",
    "na_values": "missing_values",
    "range": "max",
}
_NEVER_MISSPELT = ("note", "format", "radius")
"""A heading that resembles one of these, such as `notes` or `formula`, is the user's own."""
_DECIMAL_COMMA = re.compile(r"(?![-+]?[1-9]\d{0,2},\d{3}$)[-+]?\d+,\d+")  # not 1,000


def _text(cell: object) -> str:
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _word(cell: object) -> str:
    return _text(cell).strip().lower()


def kind_name(cell: object) -> str:
    """A kind as it was typed, by its proper name."""
    return _EVERYDAY_KINDS.get(_word(cell), _word(cell))


def _number(cell: object) -> float:
    text = _text(cell).strip()
    try:
        number = float(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
    except ValueError:
        number = cell_numbers((text,))[0] if text[:1].isdigit() else math.nan
    if not math.isfinite(number):
        raise GowerError(f"is {cell!r}; use a finite number, written like 1234.5")
    return number


def _items(cell: object) -> Sequence[object]:
    if isinstance(cell, list | tuple):
        return cell
    text = _text(cell).strip()
    items = parse_list(text) if re.search(r"[\[\],;]", text) else (text,)
    if items is None:
        raise GowerError(f"is {text!r}; write a list like [a, b]")
    return items


def _texts(cell: object) -> tuple[str, ...]:
    return tuple("NULL" if item is None else _text(item) for item in _items(cell))


def _numbers(cell: object) -> tuple[float, ...] | None:
    return tuple(map(_number, _items(cell))) or None


_READERS: dict[str, Callable[[object], object]] = {
    **dict.fromkeys(CELLS, _number),
    **dict.fromkeys(("attribute", "note"), _text),
    **dict.fromkeys(("scale", "if_missing"), _word),
    **dict.fromkeys(("counts", "points", "cdf"), _numbers),
    "kind": kind_name,
    "format": lambda cell: _text(cell).strip(),
    "levels": lambda cell: _texts(cell) or None,
    "missing_values": _texts,
}


def _headings(names: Sequence[str], problems: Problems) -> dict[str, str]:
    """For each cell that the schema has, the name of its column."""
    headings: dict[str, str] = {}
    for name in names:
        word = re.sub(r"[\s-]+", "_", _word(name))
        alike = [cell for cell in CELLS if cell[0] == word[:1] and cell not in _NEVER_MISSPELT]
        close = difflib.get_close_matches(word, alike, n=1, cutoff=0.74)
        if word in headings:
            problems.add(f"column {name!r}", f"repeats column {headings[word]!r}; keep one")
        elif word in CELLS:
            headings[word] = name
        elif meant := _MISTAKEN_HEADINGS.get(word) or next(iter(close), None):
            problems.add(f"column {name!r}", f"is not read; did you mean {meant!r}?")
    if "attribute" not in headings:
        problems.add(
            "attribute",
            f"no such column among {', '.join(map(repr, names[:8]))}; name the column that lists "
            "what to compare 'attribute'; in a file, put the headings on the first line",
        )
    return headings


def _word_faults(entry: Entry) -> Iterator[str]:
    if entry.kind == "binary":
        yield (
            "kind 'binary' is ambiguous; use 'qualitative' if two absences are a match, "
            "or 'dichotomous' if two absences say nothing"
        )
    elif entry.kind is not None and entry.kind not in SCALES:
        yield f"unknown kind {entry.kind!r}; {suggest(entry.kind, SCALES)}"
    elif entry.scale is not None:
        kinds = [entry.kind] if entry.kind else SCALES
        scales = dict.fromkeys(scale for kind in kinds for scale in SCALES[kind] if scale)
        if entry.scale not in scales:
            remedy = f"{suggest(entry.scale, scales)} (NULL is the default)"
            owner = f"kind {entry.kind!r}" if entry.kind else "any kind"
            yield (
                f"scale {entry.scale!r} does not belong to {owner}; "
                f"{remedy if scales else 'set scale to NULL'}"
            )
    if entry.if_missing not in (None, "skip", "compare"):
        yield f"if_missing is {entry.if_missing!r}; use 'skip' or 'compare'"


def _number_faults(entry: Entry) -> Iterator[str]:
    for cell in ("weight", "stddev", "iqr"):
        if (value := getattr(entry, cell)) is not None and not 0 <= value < math.inf:
            yield f"{cell} is {value:g}; use a finite number of at least 0"
    for cell in ("power", "period", "radius"):
        if (value := getattr(entry, cell)) is not None and value < sys.float_info.min:
            yield f"{cell} is {value:g}; use a number above 0"
    if entry.kind == "circular" and entry.period is None:
        yield "a circular attribute needs a period, such as 24 for hours or 360 for degrees"
    if entry.min is not None and entry.max is not None:
        if entry.min > entry.max:
            yield f"min ({entry.min:g}) is above max ({entry.max:g}); correct one of them"
        elif math.isinf(entry.max - entry.min):
            yield "max - min overflows; rescale the column, or list a sentinel in missing_values"
    least = entry.max if entry.min is None else entry.min
    if entry.scale == "log" and least is not None and least <= 0:
        yield f"the log scale needs positive values, but meets {least:g}; use another scale"


def _list_faults(entry: Entry) -> Iterator[str]:
    levels, counts, points, cdf = entry.levels, entry.counts, entry.points, entry.cdf
    if twice := [level for level, times in Counter(levels).items() if times > 1]:
        yield f"levels lists {twice[0]!r} twice; list each level once"
    if levels and len(levels) > MAX_LEVELS:
        yield f"levels has {len(levels):,} items, over the limit of {MAX_LEVELS:,}; use a scale"
    if levels and entry.kind == "dichotomous" and len(levels) != 2:
        yield f"levels has {len(levels)} items; a dichotomous attribute takes [absent, present]"
    if counts and len(counts) != len(levels or ()):
        yield "counts and levels differ in length; give one count a level, or set counts to NULL"
    if counts and (min(counts) < 0 or not 0 < sum(counts) < math.inf):
        yield "counts must be at least 0, and not all 0; or set counts to NULL and fit again"
    if len(points or ()) != len(cdf or ()):
        yield "points and cdf differ in length; give one cdf value a point, or set both to NULL"
    if any(first >= second for first, second in pairwise(points or ())):
        yield "points is not sorted; list the points in increasing order, each once"
    if any(first > second for first, second in pairwise(cdf or ())):
        yield "cdf falls; each value must be at least the one before it"
    if cdf and (min(cdf) < 0 or max(cdf) > 1):
        yield "cdf leaves [0, 1]; give shares, not percentages or counts"
    if entry.kind in ("set", "point", "vector") and entry.missing_values:
        yield f"a {entry.kind} has no missing_values; make such values NULL in the table"


@lru_cache(maxsize=256)
def _format_faults(format: str | None) -> tuple[str, ...]:
    try:
        if format is not None:
            parse_numbers(text_array(["1"]), format)
    except GowerError as error:
        return (str(error),)
    return ()


def faults(entry: Entry) -> list[str]:
    """What is wrong with the cells of an entry, each with its remedy."""
    found = [*_word_faults(entry), *_number_faults(entry), *_list_faults(entry)]
    return [*found, *_format_faults(entry.format)]


def _entry(cells: Mapping[str, object], place: str, problems: Problems) -> Entry:
    read: dict[str, Any] = {}
    for cell, value in cells.items():
        try:
            read[cell] = _READERS[cell](value)
        except GowerError as error:
            problems.add(place, f"{cell} {error}")
    # gower.fit always fills missing_values, and copies a column's name to the letter.
    if "missing_values" not in read:
        read["attribute"] = read["attribute"].strip()
    entry = Entry(**read)
    if entry.kind != "qualitative" and entry.kind and entry.scale in SCALES["qualitative"]:
        # gower.fit wrote this scale for labels, and then the user changed the kind.
        entry = replace(entry, scale=None)
    for fault in faults(entry):
        problems.add(place, fault)
    return entry


def parse_schema(rows: Sequence[Mapping[str, object]] | None, subject: str) -> tuple[Entry, ...]:
    """The entries of a schema. `subject` names it in errors, like `schema "people_schema"`."""
    if not rows:
        raise GowerError(f"{subject} has no rows; give it one row for each attribute")
    problems = Problems(subject)
    headings = _headings(list(rows[0]), problems)
    entries: dict[bytes, Entry] = {}
    for number, row in enumerate(rows if "attribute" in headings else (), start=1):
        cells = {cell: row[name] for cell, name in headings.items()}
        cells = {
            cell: value
            for cell, value in cells.items()
            if value is not None and not (isinstance(value, str) and not value.strip())
        }
        if "attribute" in cells:
            place = _text(cells["attribute"]).strip()
            entry = _entry(cells, place, problems)
            # Like DuckDB, take ASCII letters alone as the same in either case.
            if entries.setdefault(entry.attribute.encode().lower(), entry) is not entry:
                problems.add(place, "is listed twice; keep one row")
        elif set(cells) - {"note"}:
            problems.add(f"row {number}", "attribute is blank; name a column, or delete the row")
    problems.check()
    if not entries:
        raise GowerError(f"{subject} has only blank rows; give it one row for each attribute")
    check_width(sum(entry.weight != 0 for entry in entries.values()), subject)
    return tuple(entries.values())


def check_width(attributes: int, subject: str) -> None:
    if attributes > MAX_ATTRIBUTES:
        raise GowerError(
            f"{subject} has {attributes:,} attributes, over the limit of {MAX_ATTRIBUTES:,}; "
            "compare fewer columns"
        )
