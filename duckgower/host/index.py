"""An index of one table, kept in memory for many small look-ups."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

from duckgower import joins
from duckgower.arrays import Floats, Integers, to_arrow
from duckgower.database import evaluate, fixed_sql
from duckgower.encoding import Encoder, NeedsOwnEncoder
from duckgower.errors import GowerError, Problems, suggest
from duckgower.host.lookups import as_column, as_fitted, read_lookups, takeable
from duckgower.host.relations import fetch, read_rows, read_table, setting
from duckgower.jobs.batches import score_columns
from duckgower.jobs.columns import check_names
from duckgower.jobs.prepare import checked_attributes, fitted_entries
from duckgower.jobs.request import parse_request
from duckgower.measures import COMPARED
from duckgower.reading.columns import Column
from duckgower.reading.tables import Table, name_key
from duckgower.rows import Rows

_RESTORED_TYPES = ("HUGEINT", "UHUGEINT", "INTERVAL", "TIME WITH TIME ZONE", "BIT")
"""These reach Python as text, and are cast back for the result."""
_NO_ROWS, _NO_SCORES = np.empty(0, np.int64), np.empty((COMPARED + 1, 0))


class _Search(NamedTuple):
    encoder: Encoder
    built: joins.Index | None


def _as_result(column: Column) -> pa.Array:
    if column.sql_type in _RESTORED_TYPES:
        return evaluate(f"TRY_CAST(value AS {column.sql_type})", column.values)
    values = takeable(column.values)
    is_widened = values.type == pa.large_string() and values.nbytes < np.iinfo(np.int32).max
    return values.cast(pa.string()) if is_widened else values


def _collations(
    con: duckdb.DuckDBPyConnection, source: str, right: Table, keys: Sequence[str]
) -> dict[str, str]:
    """By collated key, the SQL expression that gives what `=` compares."""
    names = {key.name for key in map(right.column, keys) if key.sql_type == "VARCHAR"}
    if not names:
        return {}
    positions = [(at, name) for at, name in enumerate(right.columns, start=1) if name in names]
    probes = ", ".join(f"coalesce(any_value(#{at}), 'É')" for at, _ in positions)
    query = f"SELECT {fixed_sql('collation')} FROM (SELECT {probes} FROM (FROM {{}} LIMIT 0))"
    found = zip(positions, fetch(con, query, source).columns, strict=True)
    return {name: each[0].as_py() for (_, name), each in found if each[0].is_valid}


def _struct(fields: Mapping[str, pa.Array]) -> pa.StructArray:
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))


class Index:
    """A snapshot of a table, fitted and indexed. It needs the connection no further.

    The arguments mean what they do in gower.knn. Any number of threads may call `knn` at once.
    """

    def __init__(
        self,
        con: duckdb.DuckDBPyConnection,
        source: str,
        schema: str | None = None,
        match_on: Sequence[str] = (),
        exclude: Sequence[str] = (),
    ) -> None:
        rows = None if schema is None else read_rows(con, schema)
        arguments = {"match_on": match_on, "exclude": exclude}
        self._request = request = parse_request(arguments, schema, rows, setting(con, "threads"))
        right = replace(read_table(con, source), title="the indexed table")
        check_names(request, right, right)
        self._entries = fitted_entries(request, right, right)
        self._attributes = checked_attributes(request, self._entries, right)
        self._right_rows = _struct({name: _as_result(each) for name, each in right.columns.items()})
        self._result_types = {field.name: field.type for field in self._right_rows.type}

        self._collations = _collations(con, source, right, request.match_on)
        self._right = right = self._collated(right)

        # By compared column: its entry, and whether the schema left its missing_values open.
        given = request.entries or ()
        fixed = {name_key(each.attribute) for each in given if each.missing_values is not None}
        self._compared = {
            column.name: (entry, name_key(entry.attribute) not in fixed)
            for entry in self._entries
            if entry.weight != 0 and (column := right.get(entry.attribute)) is not None
        }
        self._searches = {frozenset[str](): [self._build({}, right)]}
        self._lock = threading.Lock()

    def _collated(self, table: Table) -> Table:
        keys = {
            name: Column(name, [evaluate(expression, table.columns[name].values)])
            for name, expression in self._collations.items()
            if table.columns[name].is_text
        }
        return replace(table, columns=table.columns | keys) if keys else table

    def _build(self, limits: Mapping[str, float], like: Table) -> _Search:
        """The limits only guide the index's layout. It serves limits of any size."""
        request = self._request
        encoder = Encoder(
            *(self._attributes, self._right, request.subject, request.match_on, sorted(limits)),
            threads=request.threads,
            entries=[*self._entries, *(request.entries or ())],
            like=like,
        )
        return _Search(
            encoder, joins.indexed(encoder.model(limits), encoder.right, request.threads)
        )

    def _try_searches(self, left: Table, limited: frozenset[str]) -> tuple[_Search, Rows] | None:
        for search in self._searches.get(limited, ()):
            with suppress(NeedsOwnEncoder):
                return search, search.encoder.encode(left)
        return None

    def _encode(self, left: Table, limits: Mapping[str, float]) -> tuple[_Search, Rows]:
        """The search that suits these rows and limited columns, built if it is new."""
        limited = frozenset(limits)
        if found := self._try_searches(left, limited):
            return found
        with self._lock:
            if found := self._try_searches(left, limited):
                return found
            search = self._build(limits, left)
            self._searches[limited] = [*self._searches.get(limited, ()), search]
        return search, search.encoder.encode(left)

    def _column_name(self, typed: str, user: str) -> str:
        if (column := self._right.get(typed)) is None:
            remedy = suggest(typed, self._right.columns)
            raise GowerError(f"{user} names {typed!r}, which the indexed table lacks; {remedy}")
        return column.name

    def _check_columns(self, given: Mapping[str, pa.Array]) -> None:
        """As in gower.knn, other columns may ride along beside all those of a given schema."""
        if self._request.entries is None or not self._compared.keys() <= given.keys():
            for name in given:
                self._column_name(name, "the look-up")

    def _left_table(self, arrays: Mapping[str, pa.Array], rows: int) -> Table:
        columns, problems = {}, Problems(self._request.subject)
        for name, values in arrays.items():
            columns[name] = column = as_column(name, values)
            if column.family == "text" and name in self._compared:
                with problems.at(name):
                    columns[name] = as_fitted(
                        column, self._right.columns[name], *self._compared[name]
                    )
        problems.check()
        return self._collated(Table("the look-up", rows, columns, self._right.time_zone))

    def knn(
        self,
        rows: Any,
        k: int = 5,
        measure: str = "similarity",
        threshold: float | None = None,
        min_overlap: float = 0.5,
        within: Mapping[str, Any] | None = None,
    ) -> pa.Table:
        """The columns of gower.knn, in the order of left row and rank.

        `rows` is a dict, a list of dicts, a data frame or an Arrow table. A column that is left
        out is a gap. The first call that limits a new set of columns builds an index for them.
        """
        arguments = {"k": k, "measure": measure, "threshold": threshold, "min_overlap": min_overlap}
        request = parse_request(arguments | {"within": within}, None, None, self._request.threads)
        limits = {self._column_name(name, "within"): most for name, most in request.within.items()}
        count, given = read_lookups(rows, self._right)
        self._check_columns(given)
        arrays = {
            name: given[name] if name in given else pa.nulls(count, kind)
            for name, kind in self._result_types.items()
        } | given
        search, left = self._encode(self._left_table(arrays, count), limits)
        join = joins.Join(
            *(search.encoder.model(limits), left, search.encoder.right),
            *(request.measure, request.min_overlap, request.threads),
            index=search.built,
        )
        found = [
            (each.left, each.right, each.rank, each.scores)
            for each in joins.nearest(join, request.k, request.threshold or 0.0)
        ] or [(_NO_ROWS, _NO_ROWS, _NO_ROWS, _NO_SCORES)]
        left_rows = _struct(arrays)
        return pa.Table.from_batches([self._batch(left_rows, *each) for each in found])

    def _batch(
        self, left_rows: pa.Array, left: Integers, right: Integers, rank: Integers, scores: Floats
    ) -> pa.RecordBatch:
        columns = {
            "left_row": left_rows.take(to_arrow(left)),
            "right_row": self._right_rows.take(to_arrow(right)),
            "rank": to_arrow(rank),
            **{name: to_arrow(values) for name, values in score_columns(scores).items()},
        }
        return pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
