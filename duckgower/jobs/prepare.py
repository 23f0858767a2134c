"""What every job starts with: fit the schema, and encode both tables."""

from collections.abc import Sequence

from duckgower.encoding import encode
from duckgower.errors import GowerError, warn
from duckgower.jobs.columns import compared_names, listed_entries
from duckgower.jobs.request import Request
from duckgower.joins import Join
from duckgower.reading.tables import Table
from duckgower.rows import Model, Rows
from duckgower.schema.attributes import Attribute, to_attributes
from duckgower.schema.entry import Entry
from duckgower.schema.fit import Fitter
from duckgower.schema.mismatches import shared_key, warn_of_mismatch


def fitted_entries(request: Request, left: Table, right: Table) -> list[Entry]:
    """The schema under the `gower` preset, measured on the right table and able to read both."""
    fitter = Fitter(right, left, request.kinds, request.threads)
    if request.entries is None:
        return fitter.infer(compared_names(request, left))
    return fitter.fill(listed_entries(request), request.subject)


def _warn_of_mismatches(entries: list[Entry], left: Table, right: Table, is_inferred: bool) -> None:
    for entry in entries if left is not right else ():
        ours, theirs = left.get(entry.attribute), right.get(entry.attribute)
        if ours is None or theirs is None:
            continue
        if entry.weight != 0:
            warn_of_mismatch(entry, ours, theirs)
        elif is_inferred and (message := shared_key(entry, ours, theirs)):
            warn(message)


def _is_void(entries: list[Entry], right: Table) -> bool:
    """Whether the right table lacks values, so that an empty answer is the true one."""
    columns = [(right.get(entry.attribute), entry.missing_values or ()) for entry in entries]
    return right.rows == 0 or any(
        column is not None and len(column) > 0 and column.is_all_missing(missing_values)
        for column, missing_values in columns
    )


def checked_attributes(
    request: Request, entries: list[Entry], right: Table
) -> tuple[Attribute, ...]:
    """The attributes of fitted entries. It is an error if they compare nothing."""
    attributes = to_attributes(entries, request.subject)
    if not attributes and not _is_void(entries, right):
        reasons = [f"{each.attribute}: {each.note or 'weight 0'}" for each in entries[:5]]
        raise GowerError(
            f"nothing to compare in {request.subject} ({'; '.join(reasons) or 'all is excluded'}); "
            "give an attribute a weight above 0 in the schema from gower.fit, name its kind there "
            "with kinds, or check how the file was read"
        )
    return attributes


def encoded(
    request: Request, entries: list[Entry], attributes: Sequence[Attribute], tables: list[Table]
) -> tuple[Model, list[Rows]]:
    """The tables' attributes as numbers, with the request's constraints after them."""
    return encode(
        attributes,
        tables,
        request.subject,
        request.match_on,
        request.within,
        request.threads,
        [*entries, *(request.entries or ())],
    )


def prepare(
    request: Request, left: Table, right: Table, entries: list[Entry] | None = None
) -> tuple[tuple[Attribute, ...], Join]:
    """The attributes and the encoded join. A self-join is given the same table twice."""
    is_inferred = entries is None and request.entries is None
    entries = fitted_entries(request, left, right) if entries is None else entries
    _warn_of_mismatches(entries, left, right, is_inferred)
    attributes = checked_attributes(request, entries, right)
    model, places = encoded(
        request, entries, attributes, [left] if left is right else [left, right]
    )
    return attributes, Join(
        model=model,
        left=places[0],
        right=places[-1],
        measure=request.measure,
        min_overlap=request.min_overlap,
        threads=request.threads,
        is_self=left is right,
    )
