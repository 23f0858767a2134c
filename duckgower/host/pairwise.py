"""Encodes a chunk of pairs for the scalar functions, where each microsecond per column counts.

The joins' encoder reads the columns. Only those that it would leave as they are, plain numbers
and labels of one type, are copied by a kernel instead.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from duckgower.encoding import encode
from duckgower.encoding.rules import build_model
from duckgower.kernels.scoring import arrow
from duckgower.reading.columns import Column
from duckgower.reading.tables import Table
from duckgower.rows import Model, Rows
from duckgower.schema.attributes import Attribute

_TITLES = ("the first row (a)", "the second row (b)")
_NUMBER_LAYOUTS = {
    pa.float64(): arrow.FLOAT64,
    pa.float32(): arrow.FLOAT32,
    pa.int64(): arrow.INT64,
    pa.int32(): arrow.INT32,
    pa.int16(): arrow.INT16,
    pa.int8(): arrow.INT8,
    pa.bool_(): arrow.BOOLEAN,
}
_LABEL_LAYOUTS = _NUMBER_LAYOUTS | {pa.int64(): arrow.INT64_LABEL, pa.string(): arrow.EXACT_TEXT}


class Signature(NamedTuple):
    """What Arrow does not say about a query's pairs."""

    sql_types: tuple[tuple[tuple[int, str], ...], ...]
    """For either side, the fields that may have come as text: their positions and SQL types."""
    time_zone: str


def _layouts(attribute: Attribute, kinds: list[pa.DataType]) -> list[int | None]:
    """How the kernel takes the column of either side. None means that it has to be read."""
    layouts: Mapping[pa.DataType, int] = {}
    if attribute.kind == "quantitative" and attribute.ruler.warp is None:
        layouts = _NUMBER_LAYOUTS
    elif attribute.kind == "dichotomous" and not attribute.levels:
        layouts = {pa.bool_(): arrow.BOOLEAN}
    elif attribute.kind == "qualitative" and kinds[0] == kinds[1]:
        folding = {pa.string(): arrow.FOLDED_TEXT} if attribute.scale == "folded" else {}
        layouts = _LABEL_LAYOUTS | folding
    return [None if attribute.missing_values else layouts.get(kind) for kind in kinds]


def _has_views(kind: pa.DataType) -> bool:
    """A view has a varying number of buffers, so those after it cannot be found by position."""
    kind = getattr(kind, "storage_type", kind)
    parts = (kind.field(at).type for at in range(kind.num_fields))
    return kind in (pa.string_view(), pa.binary_view()) or any(map(_has_views, parts))


class PairEncoder:
    """For one schema, and rows of one type on either side."""

    def __init__(
        self,
        attributes: tuple[Attribute, ...],
        subject: str,
        signature: Signature,
        a: pa.StructArray,
        b: pa.StructArray,
    ) -> None:
        self.types = (a.type, b.type, signature)
        self._attributes, self._subject = attributes, subject
        self._time_zone, self._sql_types = signature.time_zone, [*map(dict, signature.sql_types)]
        self._model = build_model(attributes)
        # For either side, where each attribute's field is, or None if the row lacks it.
        self._fields = [self._find_fields(side, rows) for side, rows in enumerate((a, b))]
        self._plan = np.array(self._copied(a, b), np.int64).reshape(-1, 5)
        self._needs_reading = ~np.isin(np.arange(len(attributes)), self._plan[:, 0])

    def _table(self, side: int, rows: pa.StructArray, fields: list[int]) -> Table:
        names, sql_types = rows.type.names, self._sql_types[side]
        columns = (Column(names[at], [rows.field(at)], sql_types.get(at, "")) for at in fields)
        table = Table(_TITLES[side], len(rows), {column.name: column for column in columns})
        return replace(table, time_zone=self._time_zone)

    def _find_fields(self, side: int, rows: pa.StructArray) -> list[int | None]:
        table = self._table(side, rows, list(range(rows.type.num_fields)))
        columns = [table.get(attribute.name) for attribute in self._attributes]
        return [None if each is None else rows.type.get_field_index(each.name) for each in columns]

    def _copied(self, a: pa.StructArray, b: pa.StructArray) -> list[tuple[int, ...]]:
        """The plan for `copy_pairs`."""
        if _has_views(a.type) or _has_views(b.type):
            return []
        firsts = []  # A struct has one buffer of its own, followed by those of its fields.
        for rows, start in ((a, 1), (b, len(a.buffers()) + 1)):
            counts = (len(rows.field(at).buffers()) for at in range(rows.type.num_fields))
            firsts.append(list(accumulate(counts, initial=start)))
        plan: list[tuple[int, ...]] = []
        for index, (x, y) in enumerate(zip(*self._fields, strict=True)):
            if x is None or y is None or x in self._sql_types[0] or y in self._sql_types[1]:
                continue
            left, right = _layouts(self._attributes[index], [a.type[x].type, b.type[y].type])
            if left is not None and right is not None:
                plan.append((index, left, firsts[0][x], right, firsts[1][y]))
        return plan

    def __call__(self, a: pa.StructArray, b: pa.StructArray) -> tuple[Model, Rows, Rows]:
        """The two arrays are as DuckDB makes them: not slices of others."""
        values, unread = np.empty((2, len(self._attributes), len(a))), self._needs_reading.copy()
        addresses = [each.address if each else 0 for each in a.buffers() + b.buffers()]
        arrow.copy_pairs(self._plan, np.array(addresses, np.int64), values, unread)
        if not len(indexes := unread.nonzero()[0]):
            return self._model, Rows(values[0]), Rows(values[1])
        tables = [
            self._table(side, rows, [at for i in indexes if (at := fields[i]) is not None])
            for side, (rows, fields) in enumerate(zip((a, b), self._fields, strict=True))
        ]
        model, (left, right) = encode([self._attributes[i] for i in indexes], tables, self._subject)
        values[0, indexes], values[1, indexes] = left.values, right.values
        rules = self._model.rules.copy()
        rules["width"][indexes] = model.rules["width"]
        left, right = left._replace(values=values[0]), right._replace(values=values[1])
        return self._model._replace(rules=rules), left, right
