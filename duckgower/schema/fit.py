"""Fills the blanks of a schema from a table, or infers a whole schema."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa

from duckgower.arrays import Floats
from duckgower.errors import GowerError, Problems, warn
from duckgower.reading.columns import Column
from duckgower.reading.formats import is_format
from duckgower.reading.labels import EXACT_INTEGERS, flags, level_indexes
from duckgower.reading.tables import Table, name_key
from duckgower.schema import layout
from duckgower.schema.attributes import TRUTH_LEVELS
from duckgower.schema.entry import MAX_LEVELS, Entry
from duckgower.schema.evidence import known, noted, with_kinds
from duckgower.schema.identifiers import Suspect, find_role, is_free_text, is_made_up
from duckgower.schema.infer import Sides, guess_kind, with_reading
from duckgower.schema.parse import faults, kind_name
from duckgower.schema.places import with_point_notes, with_radius
from duckgower.schema.quantities import as_quantity
from duckgower.schema.scales import NUMERIC_KINDS, SCALES, measure_cells, needed_cells, scale_name
from duckgower.schema.sentinels import with_sentinels
from duckgower.schema.ties import Habits
from duckgower.schema.totals import find_totals
from duckgower.work import in_parallel

_ROWS_WORTH_THREADS = 50_000
"""Below this a column is mostly Python's work, which two threads do no faster than one."""


def _without_values(entry: Entry) -> Entry:
    return noted(replace(entry, weight=0.0), "no known value")


def _implied_kind(entry: Entry) -> str | None:
    """The kind that the other cells leave no doubt about."""
    owners = [kind for kind, scales in SCALES.items() if entry.scale and entry.scale in scales]
    signs = (
        ("circular", entry.period is not None),
        ("point", entry.radius is not None),
        ("ordinal", entry.levels),
        (owners[0] if owners else None, len(owners) == 1),
        ("quantitative", entry.format),
    )
    return next((kind for kind, is_implied in signs if is_implied), None)


def _with_ordinal_levels(entry: Entry, sides: Sides, is_open: bool) -> Entry:
    column, missing_values = sides.own, entry.missing_values or ()
    if pa.types.is_dictionary(column.type):
        members = column.texts[0].to_pylist()
        return replace(entry, levels=tuple(each for each in members if each not in missing_values))
    if column.family == "flag":
        return replace(entry, levels=TRUTH_LEVELS[0])
    if column.family == "number" or guess_kind(column, missing_values).kind == "quantitative":
        numbers = known(column.numbers(missing_values))
        entry, numbers = (
            with_sentinels(entry, numbers, column, sides.other) if is_open else (entry, numbers)
        )
        least, greatest = int(numbers.min()), int(numbers.max())
        if not (numbers % 1 > 0).any() and greatest - least < MAX_LEVELS:
            return replace(entry, levels=tuple(map(str, range(least, greatest + 1))))
    raise GowerError(
        "an ordinal needs levels, lowest first, like [low, mid, high], in a schema; they are "
        f"inferred only from an ENUM, or from whole numbers less than {MAX_LEVELS:,} apart"
    )


def _check_resolution(column: Column, values: Floats) -> None:
    """Refuse integers that lie so close together, for their size, that a DOUBLE blurs them."""
    if pa.types.is_floating(column.type) or column.family == "time":
        return
    largest = max(-values.min(), values.max())
    is_blurred = largest >= EXACT_INTEGERS and np.ptp(values) < np.spacing(largest) * 1e9
    if is_blurred and len(column.texts[0]) > 1:
        raise GowerError(
            f"values near {largest:.3g} are too close together for a DOUBLE to tell apart; "
            f"subtract an offset, or {with_kinds(column.name, 'qualitative')}"
        )


def _with_statistics(entry: Entry, kind: str, sides: Sides, is_open: bool) -> Entry:
    blanks, column = entry.blanks(needed_cells(kind, entry.scale)), sides.own
    if not blanks:
        return entry
    if kind == "ordinal":
        values = known(level_indexes(column, entry.levels or (), entry.missing_values or ()))
    else:
        values = known(column.numbers(entry.missing_values or (), entry.format))
    if len(values) == 0:
        return _without_values(entry)
    if is_open and "min" in blanks and "max" in blanks:
        entry, values = with_sentinels(entry, values, column, sides.other)
    _check_resolution(column, values)
    return replace(entry, **measure_cells(entry, blanks, values))


def _measured(entry: Entry, kind: str, sides: Sides, is_open: bool, is_guessed: bool) -> Entry:
    """`is_open` says that missing_values was blank, and `is_guessed` that the kind was."""
    column, missing_values = sides.own, entry.missing_values or ()
    if kind == "quantitative":
        return _with_statistics(entry, kind, sides, is_open)
    needs_values = is_guessed or entry.blanks(needed_cells(kind, entry.scale))
    if needs_values and column.is_all_missing(missing_values):
        return _without_values(entry)
    if kind == "point" and entry.radius is None:
        return with_radius(entry, column, sides.threads) or _without_values(entry)
    if kind == "dichotomous" and entry.levels is None:
        flags(column, missing_values)
        return replace(entry, levels=TRUTH_LEVELS[column.family == "number"])
    if kind == "ordinal" and entry.levels is None:
        entry = _with_ordinal_levels(entry, sides, is_open)
    return _with_statistics(entry, kind, sides, is_open)


def _checked(entry: Entry) -> Entry:
    if problems := faults(entry):
        raise GowerError("; ".join(problems))
    return entry


def _fill(entry: Entry, sides: Sides, is_settled: bool = False) -> Entry:
    entry = replace(entry, attribute=sides.own.name, kind=entry.kind or _implied_kind(entry))
    is_open, is_guessed = entry.missing_values is None, entry.kind is None
    entry = with_reading(_checked(entry), sides, is_settled)
    if entry.kind is None:
        if entry.weight is not None:
            raise GowerError(f"{entry.note}; cast the column, or set its weight to 0")
        return replace(entry, weight=0.0)
    return _checked(
        _measured(_checked(entry), entry.kind, sides, is_open, is_guessed or is_settled)
    )


def _inferred(sides: Sides, table: Table) -> Entry:
    """The entry of a column that no schema lists. It may be left out."""
    column, names = sides.own, list(islice(table.columns, 2))
    entry = Entry(column.name)
    has_headings = len(names) > 1 and not is_made_up(names[1])
    if role := find_role(Suspect(column, column.name == names[0], has_headings)):
        if role.is_compared:
            return _fill(noted(replace(entry, kind="qualitative"), role.note), sides, True)
        entry = replace(entry, kind=role.kind(column), weight=0.0, missing_values=())
        return noted(entry, role.note)
    entry = _fill(entry, sides)
    if entry.kind == "quantitative":
        return layout.with_doubtful_digits(entry, column, sides.habits)
    if entry.kind == "qualitative" and is_free_text(column, entry.missing_values or ()):
        return noted(replace(entry, weight=0.0), "text whose values all differ, so an identifier")
    return entry


def _settled(entry: Entry, word: str) -> Entry:
    """The entry as `kinds` wants it: with this kind, or as numbers or times in this format."""
    kind, format = ("quantitative", word) if is_format(word) else (kind_name(word), None)
    if entry.kind is None or (entry.kind == kind and entry.weight != 0 and format is None):
        return replace(entry, kind=kind, format=format or entry.format, weight=entry.weight or None)
    return Entry(entry.attribute, kind, entry.weight or None, format=format)


def _is_frozen(entry: Entry) -> bool:
    if entry.weight == 0 or entry.kind is None:
        return entry.weight == 0
    levels = ("levels",) if entry.kind == "dichotomous" else ()
    return not entry.blanks(("missing_values", *levels, *needed_cells(entry.kind, entry.scale)))


def _with_defaults(entry: Entry) -> Entry:
    return replace(
        entry,
        weight=1.0 if entry.weight is None else entry.weight,
        scale=scale_name(entry.kind, entry.scale) if entry.kind else entry.scale,
        power=entry.power or 1.0,
        if_missing=entry.if_missing or "skip",
    )


class Fitter:
    """Fits entries to the right table. The left table of a join must be read in the same way."""

    def __init__(
        self,
        right: Table,
        left: Table | None = None,
        kinds: Mapping[str, str] | None = None,
        threads: int = 1,
    ) -> None:
        self._right, self._left = right, None if left is right else left
        self._tables = [right] if self._left is None else [right, self._left]
        self._kinds = {name_key(name): word for name, word in (kinds or {}).items()}
        self._threads = threads if right.rows >= _ROWS_WORTH_THREADS else 1
        self._habits = Habits(self._tables)

    def _sides(self, own: Column) -> Sides:
        other = None if self._left is None else self._left.get(own.name)
        sides = Sides(own, other, self._habits, self._threads)
        for column in sides.columns:
            layout.check_years(column)
        return sides

    def _listed(self, entry: Entry) -> Entry:
        if (word := self._kinds.get(name_key(entry.attribute))) is not None:
            entry = _checked(_settled(entry, word))
        if not _is_frozen(entry):
            return _fill(entry, self._sides(self._right.column(entry.attribute)), word is not None)
        column = self._right.get(entry.attribute)
        if entry.weight == 0 or entry.kind not in NUMERIC_KINDS or column is None:
            return entry
        # A schema that was fitted on numbers has no format, and may now meet them as text.
        other = self._sides(column).other
        return entry if entry.format else as_quantity(entry, column, other, self._habits)

    def _unlisted(self, entry: Entry) -> Entry:
        name = entry.attribute
        column = self._right.column(name, f"leave it out with exclude := [{name!r}]")
        if name_key(name) in self._kinds:
            return self._listed(entry)
        return replace(_inferred(self._sides(column), self._right), attribute=column.name)

    def _each(
        self, fit: Callable[[Entry], Entry], entries: Sequence[Entry], problems: Problems
    ) -> list[Entry]:
        def attempt(entry: Entry) -> Entry | GowerError:
            try:
                return _with_defaults(fit(entry))
            except GowerError as error:
                return error

        fitted = []
        for entry, result in zip(
            entries, in_parallel(attempt, entries, self._threads), strict=True
        ):
            if isinstance(result, GowerError):
                problems.add(entry.attribute, str(result))
            else:
                fitted.append(result)
        return fitted

    def fill(self, entries: Sequence[Entry], subject: str) -> list[Entry]:
        """The entries with their blanks filled."""
        for table in self._tables:
            if all(table.get(entry.attribute) is None for entry in entries):
                layout.check_headings(table)
        problems = Problems(subject)
        filled = self._each(self._listed, entries, problems)
        problems.check()
        measured = [new for old, new in zip(entries, filled, strict=True) if old.max is None]
        if totals := find_totals(self._right, measured):
            warn(totals)
        return filled

    def infer(self, names: Iterable[str]) -> list[Entry]:
        """A fitted schema for these columns."""
        for table in self._tables:
            layout.check_headings(table)
        problems = Problems(self._right.title if self._left is None else "the two tables")
        inferred = self._each(self._unlisted, [Entry(name) for name in names], problems)
        if totals := find_totals(self._right, inferred):
            raise GowerError(totals)  # It may be the cause of the other problems.
        problems.check()
        return with_point_notes(inferred)


def fill_schema(entries: Sequence[Entry], table: Table, subject: str) -> list[Entry]:
    """The entries with their blanks filled from one table."""
    return Fitter(table).fill(entries, subject)
