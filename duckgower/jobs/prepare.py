"""What every job starts with: fit the schema, and encode both tables."""

import warnings
from dataclasses import replace

from duckgower.encoding import encode
from duckgower.errors import GowerError, GowerWarning
from duckgower.jobs.columns import compared_names
from duckgower.jobs.request import Request
from duckgower.joins import Join
from duckgower.reading.tables import Table
from duckgower.schema.attributes import Attribute, to_attributes
from duckgower.schema.entry import Entry
from duckgower.schema.fit import NO_KNOWN_VALUE, fill_schema, infer_schema
from duckgower.schema.infer import gap_markers


def fitted_entries(request: Request, left: Table, right: Table) -> list[Entry]:
    names = compared_names(request, left)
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


def prepare(
    request: Request, left: Table, right: Table, entries: list[Entry] | None = None
) -> tuple[tuple[Attribute, ...], Join]:
    """The attributes and the encoded join. A self-join is given the same table twice."""
    if entries is None:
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
    model, places = encode(attributes, tables, request.subject, request.match_on, request.within)
    return attributes, Join(
        model=model,
        left=places[0],
        right=places[-1],
        measure=request.measure,
        min_overlap=request.min_overlap,
        threads=request.threads,
        is_self=left is right,
    )
