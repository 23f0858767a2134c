"""A table as its columns, found by name as people type names."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from duckgower.errors import GowerError, suggest
from duckgower.reading.columns import Column


def name_key(name: str) -> str:
    return name.strip().casefold()


@dataclass(frozen=True)
class Table:
    title: str
    """What errors call it, such as `the right table`."""
    rows: int
    columns: dict[str, Column]
    """In the table's order. A column that is not needed may be empty."""
    time_zone: str = "UTC"
    """The session's, in which SQL's `=` reads a time without a zone beside one that has one."""

    @cached_property
    def _by_key(self) -> dict[str, Column]:
        return {name_key(name): column for name, column in reversed(self.columns.items())}

    def get(self, name: str) -> Column | None:
        return self.columns[name] if name in self.columns else self._by_key.get(name_key(name))

    def column(self, name: str, remedy: str = "") -> Column:
        column = self.get(name)
        if column is None:
            remedy = remedy or suggest(name, self.columns)
            raise GowerError(f"{self.title} has no column {name!r}; {remedy}")
        return column

    def names(self, typed: Iterable[str]) -> set[str]:
        """The true names of those columns that the table has."""
        return {column.name for name in typed if (column := self.get(name)) is not None}


def struct_fields(rows: pa.StructArray) -> dict[str, pa.Array]:
    # Not flatten(), which aborts the process on a UNION. DuckDB nulls a null row's fields anyway.
    return {name: rows.field(index) for index, name in enumerate(rows.type.names)}


def from_structs(title: str, rows: pa.StructArray, sql_types: Iterable[str] = ()) -> Table:
    types = dict(zip(rows.type.names, sql_types, strict=False))
    fields = struct_fields(rows).items()
    columns = {name: Column(name, [values], types.get(name, "")) for name, values in fields}
    return Table(title, len(rows), columns)
