"""What the presets share: a sample of the table, its distances, and the blanks of the schema."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from duckgower.arrays import Floats, Integers, to_arrow
from duckgower.encoding import encode
from duckgower.jobs.request import Request
from duckgower.kernels.scoring.dense import similarities_on
from duckgower.reading.columns import Column
from duckgower.reading.tables import Table, name_key
from duckgower.rows import Model, Rows
from duckgower.schema.attributes import to_attributes
from duckgower.schema.entry import Entry
from duckgower.schema.evidence import noted
from duckgower.work import checkpoint

_SAMPLE_ROWS = 12_000
_SAMPLE_CELLS = 6_000_000  # A wider table gives fewer rows.
_WEIGHT_DIGITS = 3  # A sample supports no more, and a reader wants no more.


def sample_of(table: Table, rows: Integers, entries: list[Entry]) -> tuple[Table, Integers]:
    """These entries' columns for some of the rows, in a random order; and which rows they are."""
    size = min(len(rows), _SAMPLE_ROWS, _SAMPLE_CELLS // len(entries))
    rows = np.random.default_rng(0).choice(rows, size, replace=False)
    columns = {}
    for entry in entries:
        checkpoint()
        if (column := table.get(entry.attribute)) is not None:
            values = column.values.take(to_arrow(rows))
            columns[column.name] = Column(column.name, [values], column.sql_type)
    return replace(table, rows=size, columns=columns), rows


def encoded_sample(request: Request, table: Table, entries: list[Entry]) -> tuple[Model, Rows]:
    sample, _ = sample_of(table, np.arange(table.rows), entries)
    model, [rows] = encode(to_attributes(entries, request.subject), [sample], request.subject)
    return model, rows


def distances(model: Model, rows: Rows, rule: int, first: Integers, second: Integers) -> Floats:
    """One attribute's distance in each pair of rows; NaN for a gap, and 0 for two absences."""
    apart = 1 - similarities_on(rule, model, rows, first, second)
    is_known = ~np.isnan(rows.values[rule])
    apart[np.isnan(apart) & is_known[first] & is_known[second]] = 0
    return apart


def as_given(request: Request, entries: Iterable[Entry]) -> list[Entry]:
    """Each entry as the user wrote it, with its blanks. Without a schema, all is blank."""
    given = {name_key(entry.attribute): entry for entry in request.entries or ()}
    return [given.get(name_key(entry.attribute), Entry(entry.attribute)) for entry in entries]


def to_be_weighed(request: Request, entries: list[Entry]) -> list[Entry]:
    """The compared entries whose weight the user left blank."""
    pairs = zip(entries, as_given(request, entries), strict=True)
    return [entry for entry, given in pairs if entry.weight and given.weight is None]


def weighed(entries: list[Entry], weights: Mapping[str, tuple[float, str]]) -> list[Entry]:
    """Give some entries a weight, and a note of the reason. These weights are scaled to average 1,
    so that a weight which the user gave counts as that many ordinary attributes."""
    total = sum(weight for weight, _ in weights.values())

    def changed(entry: Entry) -> Entry:
        weight, reason = weights[entry.attribute]
        scaled = float(f"{weight and weight * len(weights) / total:.{_WEIGHT_DIGITS}g}")
        return noted(replace(entry, weight=scaled), reason)

    return [changed(entry) if entry.attribute in weights else entry for entry in entries]
