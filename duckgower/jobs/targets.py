"""Reads the column that is to be predicted."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from duckgower.arrays import Floats, Integers, to_numpy
from duckgower.encoding import encode
from duckgower.errors import GowerError
from duckgower.jobs.request import Request
from duckgower.jobs.spelling import texts_at
from duckgower.kernels.indexes.twins import distinct
from duckgower.reading.columns import Column
from duckgower.reading.tables import Table, name_key
from duckgower.schema.attributes import to_attributes
from duckgower.schema.entry import Entry
from duckgower.schema.fit import Fitter
from duckgower.work import checkpoint


class Target(NamedTuple):
    entry: Entry
    column: Column
    rows: Integers
    """The rows whose target is known."""
    labels: Integers
    """For each of those rows. The distinct targets are numbered from the smallest."""
    holders: Integers
    """For each label, the first row of the table that holds it."""
    amounts: Floats | None
    """For each label, its number or its time in seconds; None if the target is neither."""
    has_mean: bool


def _entry(request: Request, table: Table, name: str) -> Entry:
    """How the target is read: as the schema says, and otherwise as inference would."""
    given = [each for each in request.entries or () if name_key(each.attribute) == name_key(name)]
    entry = replace(given[0], weight=None) if given else Entry(name)
    fitter = Fitter(table, kinds=request.kinds)
    with suppress(GowerError):  # Text with a stray word among its numbers makes good labels.
        return fitter.fill([entry], request.subject)[0]
    as_labels = Entry(name, "qualitative", missing_values=entry.missing_values)
    return fitter.fill([as_labels], request.subject)[0]


def _codes(request: Request, table: Table, column: Column, entry: Entry) -> Floats:
    """A number for each row that is equal where the targets are, and NaN for a gap."""
    if column.family == "list":
        return np.where(column.missing(), np.nan, column.texts[1])
    scale = entry.scale if entry.kind == "qualitative" else None
    as_labels = Entry(column.name, "qualitative", scale=scale, missing_values=entry.missing_values)
    attributes = to_attributes([as_labels], request.subject)
    codes: Floats = encode(attributes, [table], request.subject)[1][0].values[0]
    return codes


def read_target(request: Request, table: Table) -> Target:
    column = table.column(request.target or "")
    entry = _entry(request, table, column.name)
    is_written_amount = column.is_text and entry.kind == "quantitative"
    amounts = None
    if is_written_amount or column.family in ("number", "time"):
        amounts = column.numbers(entry.missing_values or (), entry.format)
    # Typed numbers are taken as labels, because a DOUBLE cannot tell long integers apart.
    codes = (
        amounts if column.is_text and amounts is not None else _codes(request, table, column, entry)
    )
    rows = np.flatnonzero(~np.isnan(codes))
    alike = distinct(codes[rows])
    holders = rows[alike.first]
    checkpoint()
    if amounts is None:
        order = to_numpy(pc.sort_indices(texts_at(column, holders))).astype(np.int64)
    else:
        order = np.argsort(amounts[holders], kind="stable")
    checkpoint()
    return Target(
        entry=entry,
        column=column,
        rows=rows,
        labels=np.argsort(order)[alike.group],
        holders=holders[order],
        amounts=None if amounts is None else amounts[holders[order]],
        has_mean=is_written_amount or column.family == "number",
    )
