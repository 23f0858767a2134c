"""What every job starts with: choose the columns, fit the schema, and encode both tables."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa
from numpy.typing import NDArray

from duckgower.arrays import to_arrow
from duckgower.encoding import encode
from duckgower.errors import GowerError, GowerWarning, suggest
from duckgower.jobs.request import Request
from duckgower.joins import Join
from duckgower.reading.tables import Table, name_key
from duckgower.schema.attributes import Attribute, to_attributes
from duckgower.schema.entry import Entry
from duckgower.schema.fit import NO_KNOWN_VALUE, fill_schema, infer_schema
from duckgower.schema.infer import gap_markers


class Batch(NamedTuple):
    progress: float
    """The share of the job that is done."""
    rows: dict[str, pa.Array]
    """Result columns by name. A batch without any only reports progress."""

    @classmethod
    def of(cls, progress: float, columns: Mapping[str, NDArray[Any]]) -> "Batch":
        return cls(progress, {name: to_arrow(values) for name, values in columns.items()})


def _special(request: Request) -> tuple[str, ...]:
    """The columns that a job reads but does not compare."""
    return (*request.match_on, *([] if request.target is None else [request.target]))


def _compared_names(request: Request, left: Table) -> list[str]:
    set_aside = (*request.exclude, *_special(request))
    if request.entries is None:
        unwanted = left.names(set_aside)
        return [name for name in left.columns if name not in unwanted]
    keys = set(map(name_key, set_aside))
    return [each.attribute for each in request.entries if name_key(each.attribute) not in keys]


def needed_columns(request: Request, left: Table, side: Table) -> set[str]:
    """The columns of one side that a job will read. It needs only the tables' names for this."""
    weightless = {entry.attribute for entry in request.entries or () if entry.weight == 0}
    compared = [name for name in _compared_names(request, left) if name not in weightless]
    return side.names([*compared, *_special(request)])


def guessed_columns(request: Request, left: Table, side: Table) -> set[str]:
    """The columns of one side that are read only if inference finds them worth comparing."""
    return side.names(_compared_names(request, left) if request.entries is None else ())


def check_names(request: Request, left: Table, right: Table) -> None:
    """Refuse arguments that name no column."""
    listed = [entry.attribute for entry in request.entries or ()]
    known = dict.fromkeys([*left.columns, *right.columns, *listed])
    keys = set(map(name_key, known))
    for name in request.exclude:
        if name_key(name) not in keys:
            raise GowerError(f"exclude names {name!r}, which is no column; {suggest(name, known)}")
    for argument, names, tables in (
        ("match_on", request.match_on, (left, right)),
        ("target", _special(request)[len(request.match_on) :], (right,)),
    ):
        for name, table in ((name, table) for name in names for table in tables):
            if table.get(name) is None:
                raise GowerError(
                    f"{argument} names {name!r}, which {table.title} lacks; "
                    + suggest(name, table.columns)
                )


def fitted_entries(request: Request, left: Table, right: Table) -> list[Entry]:
    names = _compared_names(request, left)
    if request.entries is None:
        return infer_schema(names, right)
    wanted = set(names)
    return fill_schema(
        [e for e in request.entries if e.attribute in wanted], right, request.subject
    )


def _with_left_markers(entry: Entry, is_open: bool, left: Table, right: Table) -> Entry:
    """Deal with gap markers that only the left table has, which fitting could not see."""
    column, other = left.get(entry.attribute), right.get(entry.attribute)
    if column is None or other is None or entry.weight == 0 or entry.kind == "set":
        return entry
    # The right table judges what is a code, so that left rows stay independent.
    found = gap_markers(column, other, entry.levels)
    markers = [marker for marker in found if marker not in (entry.missing_values or ())]
    if is_open:
        return replace(entry, missing_values=(*(entry.missing_values or ()), *markers))
    if markers and entry.kind == "qualitative":
        warnings.warn(
            f"{entry.attribute}: {markers[0]!r} in {left.title} is compared as a label, because "
            "the schema's missing_values does not list it",
            GowerWarning,
            stacklevel=1,
        )
    return entry


def prepare(request: Request, left: Table, right: Table) -> tuple[tuple[Attribute, ...], Join]:
    """The attributes and the encoded join. A self-join is given the same table twice."""
    entries = fitted_entries(request, left, right)
    if left is not right:
        fixed = {e.attribute for e in request.entries or () if e.missing_values is not None}
        entries = [_with_left_markers(e, e.attribute not in fixed, left, right) for e in entries]
    attributes = to_attributes(entries, request.subject)
    is_void = right.rows == 0 or any(NO_KNOWN_VALUE in (entry.note or "") for entry in entries)
    if not attributes and not is_void:
        reasons = [f"{each.attribute}: {each.note or 'weight 0'}" for each in entries[:5]]
        raise GowerError(
            f"nothing to compare in {request.subject} ({'; '.join(reasons) or 'all is excluded'}); "
            "give an attribute a weight above 0, or check how the file was read"
        )
    tables = [left] if left is right else [left, right]
    model, places = encode(attributes, tables, request.subject, request.match_on)
    return attributes, Join(
        model=model,
        left=places[0],
        right=places[-1],
        measure=request.measure,
        min_overlap=request.min_overlap,
        threads=request.threads,
        is_self=left is right,
    )
