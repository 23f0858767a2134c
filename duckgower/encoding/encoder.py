"""Fits an encoder on the right table, and encodes left tables to go with it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Floats
from duckgower.encoding.constraints import (
    CONSTRAINTS,
    counts_days,
    key_attribute,
    limit_attribute,
    warn_of_unit,
)
from duckgower.encoding.kinds import KINDS, Encoded, Sides
from duckgower.encoding.rules import build_model
from duckgower.errors import GowerError, Problems
from duckgower.reading.columns import Column
from duckgower.reading.tables import Table
from duckgower.rows import Model, Rows
from duckgower.schema.attributes import Attribute
from duckgower.schema.entry import Entry
from duckgower.work import in_parallel

_FITTERS = KINDS | CONSTRAINTS
_ROWS_WORTH_THREADS = 100_000
"""Below this, starting threads takes longer than reading a column."""


def _place(attribute: Attribute) -> str:
    """What errors call an attribute or a constraint."""
    if attribute.weight:
        return attribute.name
    return f"{'match_on' if attribute.kind == 'key' else 'within'} {attribute.name!r}"


def _column(table: Table, attribute: Attribute) -> Column:
    remedy = "correct the attribute's name, or leave it out with weight 0 or exclude"
    return table.column(attribute.name, remedy if attribute.weight else "")


def _joined(pools: list[NDArray[Any]], dtype: type[np.generic]) -> NDArray[Any]:
    """The pools end to end, in writable memory. A single one is not copied if it need not be."""
    if len(pools) == 1 and pools[0].flags.writeable:
        return pools[0]
    return np.concatenate(pools, dtype=dtype) if pools else np.empty(0, dtype)


def _assemble(columns: Iterable[Encoded | None], rules: int, rows: int) -> Rows:
    """Join the columns' pools, and point their values into the joined ones."""
    values = np.empty((rules, rows))
    offsets = [np.zeros(2, np.int64)]
    members: list[NDArray[np.int32]] = []
    coordinates: list[Floats] = []
    for column, out in zip(columns, values, strict=True):
        if column is None:
            continue
        out[:] = column.values
        if column.sets is not None:
            out[out > 0] += sum(map(len, offsets)) - 2  # All share the empty set, whose value is 0.
            offsets.append(column.sets[0][2:] + sum(map(len, members)))
            members.append(column.sets[1])
        if column.coordinates is not None:
            out += sum(map(len, coordinates))
            coordinates.append(column.coordinates)
    pools = _joined(offsets, np.int64), _joined(members, np.int32), _joined(coordinates, np.float64)
    return Rows(values, *pools)


class Encoder:
    """The right table encoded, and what it takes to encode any left table to go with it.

    Any number of threads may call `encode` at once.

    `keys` are columns that must be equal, and `limited` those that `model` takes limits for.
    `entries` may say how a limited column is read that is not among the attributes. `like` is a
    table with the types that the left ones will have, if these differ from the right table's.
    """

    def __init__(
        self,
        attributes: Sequence[Attribute],
        right: Table,
        subject: str,
        keys: Sequence[str] = (),
        limited: Sequence[str] = (),
        threads: int = 1,
        entries: Sequence[Entry] = (),
        like: Table | None = None,
    ) -> None:
        self._subject, self._threads = subject, threads
        self._attributes = [*attributes, *map(key_attribute, keys)]
        problems = Problems(subject)
        for name in limited:
            with problems.at(f"within {name!r}"):
                self._attributes.append(limit_attribute(name, right, [*attributes, *entries]))
        problems.check()
        self._limited = tuple(limited)
        self._model = build_model(self._attributes)
        self._readers: dict[int, Callable[[Column], Encoded]] = {}

        def fit(index: int) -> Encoded:
            attribute = self._attributes[index]
            columns = _column(like or right, attribute), _column(right, attribute)
            fitted = _FITTERS[attribute.kind](attribute, Sides(*columns, right.time_zone, threads))
            self._readers[index] = fitted.read_left
            self._model.rules["width"][index] = fitted.width
            return fitted.right

        self.right = self._rows(fit, right.rows)
        limits = zip(limited, self.right.values[len(attributes) + len(keys) :], strict=True)
        self._in_days = [name for name, values in limits if counts_days(right.column(name), values)]

    def _rows(self, read: Callable[[int], Encoded], rows: int) -> Rows:
        """Read every column, and report all that cannot be read."""
        errors: dict[int, GowerError] = {}

        def attempt(index: int) -> Encoded | None:
            try:
                return read(index)
            except GowerError as error:
                errors[index] = error
                return None

        rules = len(self._attributes)
        threads = self._threads if rows >= _ROWS_WORTH_THREADS else 1
        encoded = _assemble(in_parallel(attempt, range(rules), threads), rules, rows)
        problems = Problems(self._subject)
        for index in sorted(errors):
            problems.add(_place(self._attributes[index]), str(errors[index]))
        problems.check()
        return encoded

    def model(self, limits: Mapping[str, float] | None = None) -> Model:
        """The rules, with the greatest difference allowed in each limited column."""
        if not limits:
            return self._model
        rules = self._model.rules.copy()
        rules["reach"][-len(self._limited) :] = [limits[name] for name in self._limited]
        for name in self._in_days:
            warn_of_unit(name, limits[name])
        return self._model._replace(rules=rules)

    def encode(self, left: Table) -> Rows:
        """Raises NeedsOwnEncoder if the table's types are too unlike those of `like`."""
        attributes, readers = self._attributes, self._readers
        return self._rows(lambda at: readers[at](_column(left, attributes[at])), left.rows)


def encode(
    attributes: Sequence[Attribute],
    tables: Sequence[Table],
    subject: str,
    keys: Sequence[str] = (),
    limits: Mapping[str, float] | None = None,
    threads: int = 1,
    entries: Sequence[Entry] = (),
) -> tuple[Model, list[Rows]]:
    """The model, and the rows of one table, or of a left and a right table."""
    *lefts, right = tables
    limited = list(limits or ())
    encoder = Encoder(attributes, right, subject, keys, limited, threads, entries, tables[0])
    return encoder.model(limits), [*map(encoder.encode, lefts), encoder.right]
