"""Fills the blanks of a schema from a table, or infers a whole schema."""

import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from duckgower.errors import GowerError, GowerWarning, Problems
from duckgower.reading.columns import Column
from duckgower.reading.labels import EXACT_INTEGERS, flags, level_indexes
from duckgower.reading.tables import Table
from duckgower.schema.attributes import TRUTH_LEVELS
from duckgower.schema.entry import MAX_LEVELS, Entry
from duckgower.schema.infer import Guess, find_markers, gap_markers, guess_kind, guess_role
from duckgower.schema.parse import check_width, faults
from duckgower.schema.scales import SCALES, measure_cells, needed_cells, scale_name

NO_KNOWN_VALUE = "no known value"


def _noted(entry: Entry, note: str | None, warn: bool = False) -> Entry:
    if note and warn:
        warnings.warn(f"{entry.attribute}: {note}", GowerWarning, stacklevel=1)
    return replace(entry, note="; ".join(filter(None, (entry.note, note)))) if note else entry


def _with_markers(entry: Entry, column: Column) -> Entry:
    if entry.missing_values is not None:
        return entry
    markers = gap_markers(column, column, entry.levels)
    if not entry.levels and "NA" not in markers and "NA" in find_markers(column):
        doubt = (
            "'NA' stays a label, as it stands among upper-case codes and may be Namibia; "
            "if it is a gap, add it to missing_values"
        )
        entry = _noted(entry, doubt, warn=True)
    return replace(entry, missing_values=tuple(markers))


def _with_guess(entry: Entry, guess: Guess) -> Entry:
    return _noted(replace(entry, kind=guess.kind), guess.note, guess.is_doubtful)


def _implied_kind(entry: Entry) -> str | None:
    """The kind that the other cells leave no doubt about."""
    if entry.period is not None:
        return "circular"
    owners = [kind for kind, scales in SCALES.items() if entry.scale and entry.scale in scales]
    return "ordinal" if entry.levels else owners[0] if len(owners) == 1 else None


def _ordinal_levels(column: Column, missing_values: tuple[str, ...]) -> tuple[str, ...]:
    if pa.types.is_dictionary(column.type):
        return tuple(each for each in column.texts[0].to_pylist() if each not in missing_values)
    if column.family == "flag":
        return TRUTH_LEVELS[0]
    if column.family == "number" or guess_kind(column, missing_values).kind == "quantitative":
        numbers = column.numbers(missing_values)
        least, greatest = int(np.nanmin(numbers)), int(np.nanmax(numbers))
        if not (numbers % 1 > 0).any() and greatest - least < MAX_LEVELS:
            return tuple(map(str, range(least, greatest + 1)))
    raise GowerError(
        "an ordinal needs levels, lowest first, like [low, mid, high]; they are inferred only "
        f"from an ENUM, or from whole numbers less than {MAX_LEVELS:,} apart"
    )


def _check_resolution(column: Column, known: np.ndarray) -> None:
    """Refuse integers that lie so close together, for their size, that a DOUBLE blurs them."""
    if pa.types.is_floating(column.type) or column.family == "time":
        return
    largest = max(-known.min(), known.max())
    is_blurred = largest >= EXACT_INTEGERS and np.ptp(known) < np.spacing(largest) * 1e9
    if is_blurred and len(column.texts[0]) > 1:
        raise GowerError(
            f"values near {largest:.3g} are too close together for a DOUBLE to tell apart; "
            "subtract an offset, or set kind to 'qualitative'"
        )


def _measured(entry: Entry, kind: str, column: Column) -> Entry:
    missing_values = entry.missing_values or ()
    if kind == "dichotomous" and entry.levels is None:
        flags(column, missing_values)
        return replace(entry, levels=TRUTH_LEVELS[column.family == "number"])
    if kind == "ordinal" and entry.levels is None:
        entry = replace(entry, levels=_ordinal_levels(column, missing_values))
    blanks = entry.blanks(needed_cells(kind, entry.scale))
    if not blanks:
        return entry
    if kind == "ordinal":
        values = level_indexes(column, entry.levels or (), missing_values)
    else:
        values = column.numbers(missing_values)
    known = values[~np.isnan(values)]
    if len(known) == 0:
        return _noted(replace(entry, weight=0.0), NO_KNOWN_VALUE)
    _check_resolution(column, known)
    return replace(entry, **measure_cells(entry, blanks, known))


def _with_defaults(entry: Entry) -> Entry:
    return replace(
        entry,
        weight=1.0 if entry.weight is None else entry.weight,
        scale=scale_name(entry.kind, entry.scale) if entry.kind else entry.scale,
        power=entry.power or 1.0,
        if_missing=entry.if_missing or "skip",
    )


def _fill(entry: Entry, column: Column, is_guessed: bool) -> Entry:
    entry = _with_markers(replace(entry, attribute=column.name), column)
    entry = replace(entry, kind=entry.kind or _implied_kind(entry))
    if entry.kind is None:
        entry, is_guessed = _with_guess(entry, guess_kind(column, entry.missing_values or ())), True
    if entry.kind is None:
        if entry.weight is not None:
            raise GowerError(f"{entry.note}; cast the column, or set its weight to 0")
        return replace(entry, weight=0.0)
    kind = entry.kind
    if not (problems := faults(entry)):
        needs_values = is_guessed or entry.blanks(needed_cells(kind, entry.scale))
        if needs_values and column.missing(entry.missing_values or ()).all():
            return _noted(replace(entry, weight=0.0), NO_KNOWN_VALUE)
        entry = _measured(entry, kind, column)
    if problems := problems or faults(entry):
        raise GowerError("; ".join(problems))
    return entry


def _is_frozen(entry: Entry) -> bool:
    if entry.weight == 0 or entry.kind is None:
        return entry.weight == 0
    levels = ("levels",) if entry.kind == "dichotomous" else ()
    return not entry.blanks(("missing_values", *levels, *needed_cells(entry.kind, entry.scale)))


def fill_schema(entries: Sequence[Entry], table: Table, subject: str) -> list[Entry]:
    """The entries with their blanks filled. One with no blanks does not look at the table."""
    problems, filled = Problems(subject), []
    for entry in entries:
        with problems.at(entry.attribute):
            if not _is_frozen(entry):
                entry = _fill(entry, table.column(entry.attribute), is_guessed=False)
            filled.append(_with_defaults(entry))
    problems.check()
    return filled


def infer_schema(names: Iterable[str], table: Table) -> list[Entry]:
    """A fitted schema for these columns."""
    names = list(names)
    check_width(len(names), table.title)
    problems, inferred = Problems(table.title), []
    first = next(iter(table.columns.values()))
    if len(table.columns) == 1 and first.is_text and re.search(r"\w[,;\t|]\w", first.name):
        raise GowerError(
            f"{table.title} has the single column {first.name!r}, so its file was not split into "
            "columns; remove stray lines, or give read_csv a delim and null_padding := true"
        )
    for name in names:
        with problems.at(name):
            column = table.column(name, f"leave it out with exclude := [{name!r}]")
            entry = _with_markers(Entry(name), column)
            guess, is_compared = guess_role(column, column is first, entry.missing_values or ())
            entry = _with_guess(entry, guess)
            if is_compared:
                entry = _fill(entry, column, is_guessed=True)
            inferred.append(_with_defaults(entry if is_compared else replace(entry, weight=0.0)))
    problems.check()
    return inferred
