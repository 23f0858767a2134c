"""One call of a table macro: what it asks for, which columns it needs, and the job's results."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path

import pyarrow as pa

from duckgower.host.loader import Loader
from duckgower.jobs.batches import Batch
from duckgower.jobs.columns import check_names, guessed_columns, needed_columns, pooled_columns
from duckgower.jobs.request import parse_request
from duckgower.reading.tables import Table, from_structs
from duckgower.schema.gaps import find_markers
from duckgower.schema.identifiers import is_free_text

_SHARE_OF_LIMIT = 1 / 6
"""Of DuckDB's memory_limit, what each table may take in Python. Two tables and the search's
buffers then stay within half of it."""
_RESERVED_BYTES = 1.4e9  # Half of this goes to Python, Numba and what allocators keep back.
_LEAST_ALLOWANCE = 64e6  # Less would save little beside the interpreter.


class NeedsWholeText(Exception):
    """A column that was sent as digests turned out to be compared."""


def _outline(title: str, side: pa.StructScalar, time_zone: str) -> Table:
    """A table's size, names and types, with no values."""
    sample, types = side["sample"].values.slice(0, 0), dict(side["types"].as_py())
    empty = from_structs(title, sample, [types[name] for name in sample.type.names])
    return Table(title, side["rows"].as_py(), empty.columns, time_zone)


def _collated_keys(
    keys: Iterable[str], tables: Sequence[Table], collations: Sequence[Mapping[str, str | None]]
) -> list[dict[str, str]]:
    """For each table, the SQL expression that gives what `=` compares of each collated key.

    As in SQL, a collation on one side of the comparison holds for both.
    """
    expressions: list[dict[str, str]] = [{} for _ in tables]
    for key in keys:
        columns = [table.column(key) for table in tables]
        found = (
            of_table.get(column.name)
            for column, of_table in zip(columns, collations, strict=True)
            if column.sql_type == "VARCHAR"
        )
        expression = next(filter(None, found), None)
        if expression and all(column.family == "text" for column in columns):
            for column, of_table in zip(columns, expressions, strict=True):
                of_table[column.name] = expression
    return expressions


class Call:
    """Reads the struct `_gower_call` of sql/steps.sql, and refuses bad arguments.

    Besides `run`, a job's module may have `CHECKS` for its own arguments, `run_in_segments` for
    tables that are too large to hold, an `allowance` that makes smaller ones count as such, and
    `COMPARES_UNIQUE_TEXT` if it needs every long text whole.
    """

    def __init__(self, call: pa.StructScalar) -> None:
        self.job: str = call["job"].as_py()
        self._module = import_module(f"duckgower.jobs.{self.job}")
        self.request = parse_request(
            call["arguments"].as_py(),
            call["schema"].as_py(),
            call["schema_rows"].as_py(),
            call["threads"].as_py(),
            own_checks=getattr(self._module, "CHECKS", None),
        )
        titles = {"left": "the left table", "right": "the right table"}
        if call["is_self"].as_py():
            titles = {"left": "the table"}
        zone = call["time_zone"].as_py()
        self._outlines = [_outline(title, call[side], zone) for side, title in titles.items()]
        check_names(self.request, self._outlines[0], self._outlines[-1])
        self._has_segments = hasattr(self._module, "run_in_segments")
        folder = call["temp_directory"].as_py()
        self._folder = Path(folder) if folder and self._has_segments else None
        limit = call["memory_limit"].as_py() or math.inf
        self._allowance = max(_LEAST_ALLOWANCE, (limit - _RESERVED_BYTES) * _SHARE_OF_LIMIT)
        if own_allowance := getattr(self._module, "allowance", None):
            sides = self._outlines[0], self._outlines[-1]
            self._allowance = min(self._allowance, own_allowance(*sides))
        self._keys = _collated_keys(
            self.request.match_on,
            self._outlines,
            [call[side]["collations"].as_py() for side in titles],
        )

    def loaders(self, takes_digests: bool) -> list[Loader]:
        request, left = self.request, self._outlines[0]
        takes_digests &= not getattr(self._module, "COMPARES_UNIQUE_TEXT", False)
        return [
            Loader(
                side,
                needed_columns(request, left, side),
                guessed_columns(request, left, side) if takes_digests else (),
                pooled_columns(request, side),
                keys,
                self._allowance,
                self._folder,
            )
            for side, keys in zip(self._outlines, self._keys, strict=True)
        ]

    def run(self, loaders: list[Loader]) -> Iterator[Batch]:
        left, right = loaders[0], loaders[-1]
        for name in left.digested | right.digested:
            if not _identifies_rows(right, name):
                raise NeedsWholeText
        if self._has_segments and (left.is_large or right.is_large):
            segmented: Iterator[Batch] = self._module.run_in_segments(self.request, left, right)
            return segmented
        tables = [loader.table() for loader in loaders]
        batches: Iterator[Batch] = self._module.run(self.request, tables[0], tables[-1])
        return batches


def _identifies_rows(loader: Loader, typed: str) -> bool:
    for name in loader.outline.names([typed]) & set(loader.names):
        column = loader.read(0, loader.outline.rows, [name]).columns[name]
        return is_free_text(column, find_markers(column))
    return False
