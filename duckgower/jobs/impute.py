"""gower.impute: for each gap, the donor whose value fills it, or else the text of a new value."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa

from duckgower.arrays import Floats, Integers, to_arrow
from duckgower.encoding import read_values
from duckgower.errors import warn
from duckgower.jobs.batches import Batch
from duckgower.jobs.donors import Donors
from duckgower.jobs.prepare import prepare
from duckgower.jobs.request import Request, choice
from duckgower.jobs.spelling import spelled, texts_at
from duckgower.jobs.votes import commonest, lower_median
from duckgower.joins import Join
from duckgower.kernels.indexes.twins import distinct
from duckgower.reading.columns import Column
from duckgower.reading.tables import Table
from duckgower.reading.text import text_array
from duckgower.runs import runs
from duckgower.schema.attributes import Attribute
from duckgower.work import checkpoint

CHECKS = {"method": choice("median", "mean")}

_FEWEST_WARNED = 3  # Fewer fills are no pattern: one typed row with a gap is "most of a column".


class _Filler:
    """Turns the donors of one attribute into its fills."""

    def __init__(
        self, attribute: Attribute, column: Column, source: Column, codes: Floats, method: str
    ) -> None:
        self._format, self._column, self._source = attribute.format, column, source
        self.is_ordered = attribute.kind in ("quantitative", "ordinal")
        is_amount = attribute.kind in ("quantitative", "circular")
        # Scaled values would not do for a median: beyond a distribution's tails they are all equal.
        self._values = read_values(attribute, source) if self.is_ordered or is_amount else codes
        self._codes = codes
        takes_any_amount = not pa.types.is_dictionary(column.type) and column.type != pa.bool_()
        self._averages = method == "mean" and attribute.kind == "quantitative" and takes_any_amount
        # A cast knows nothing of a format, so it cannot carry a value into or out of such text.
        self._respells = is_amount and bool(attribute.format) and column.is_text != source.is_text

    @cached_property
    def _example(self) -> str:
        """The first value that the donors' column knows, as text."""
        first = np.flatnonzero(~np.isnan(self._values))[:1]
        return str(texts_at(self._source, first)[0].as_py())

    def fills(self, takers: Integers, donors: Integers) -> tuple[Integers, pa.Array]:
        """One of each taker's matches, and the text that replaces that donor's value, if any."""
        values = self._values[donors]
        if self.is_ordered:
            chosen = lower_median(takers, values)
        else:
            chosen = commonest(takers, self._codes[donors])
        fills, is_new = values[chosen], np.full(len(chosen), self._respells)
        if self._averages:
            starts, sizes = runs(takers)
            offsets = np.add.reduceat(values - fills.repeat(sizes), starts) / sizes
            fills, is_new = fills + offsets, is_new | (offsets != 0)
        if not is_new.any():
            return chosen, pa.nulls(len(chosen), pa.large_string())
        texts = spelled(fills, self._column, self._format, self._example).cast(pa.large_string())
        return chosen, texts.take(to_arrow(np.arange(len(chosen)), null=~is_new))


def _codes(join: Join, rule: int) -> Floats:
    """A number for each right row that is equal where the attribute's values are."""
    values, width = join.right.values[rule], join.model.rules["width"][rule]
    if not width:
        return np.asarray(values)
    known, codes = np.flatnonzero(~np.isnan(values)), values.copy()
    coordinates = join.right.directions(join.model.rules[rule], values[known])
    codes[known] = distinct(np.stack([*coordinates])).group
    return np.asarray(codes)


def _warn_if_mostly_filled(name: str, filled: int, rows: int) -> None:
    if filled >= _FEWEST_WARNED and filled > rows / 2:
        warn(
            f"{name}: impute filled {filled:,} of its {rows:,} rows, so most of it is now "
            f'guessed; if a gap there means "none", add {name!r} to exclude'
        )


def run(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    attributes, join = prepare(request, left, right)
    if not right.rows:
        return
    right_numbers = {name: number for number, name in enumerate(right.columns, start=1)}
    donors = Donors(join, min(request.k, right.rows))
    for rule, attribute in enumerate(attributes):
        checkpoint()
        if not np.isnan(join.left.values[rule]).any():
            continue
        column, source = left.column(attribute.name), right.column(attribute.name)
        filler = _Filler(attribute, column, source, _codes(join, rule), request.options["method"])
        filled = 0
        for takers, givers in donors.of(rule, by_rank=not filler.is_ordered):
            chosen, texts = filler.fills(takers, givers)
            filled += len(chosen)
            columns = {
                "left_position": to_arrow(takers[chosen]),
                "right_position": to_arrow(givers[chosen]),
                "left_column": text_array([column.name] * len(chosen)),
                "right_column": to_arrow(np.full(len(chosen), right_numbers[source.name])),
                "text": texts,
            }
            yield Batch(rule / len(attributes), columns)
        _warn_if_mostly_filled(column.name, filled, left.rows)
