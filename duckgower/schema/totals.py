"""Finds a row of totals, which would stretch the range of every amount."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from duckgower.arrays import Floats
from duckgower.reading.columns import Column
from duckgower.reading.tables import Table
from duckgower.reading.text import text_array
from duckgower.schema.entry import Entry
from duckgower.schema.evidence import Texts, cell, is_lone, known, sql_name, sql_text

_FOOTER_ROWS = 4
"""Totals stand in the first row, or in one of the last, above a blank row and a note."""
_ROWS_TO_ADD_UP, _SMALL_SUM = 3, 10
"""Fewer or smaller numbers often add up to the next by chance."""
_ROWS_FOR_SUBTOTALS = 4
_ROUNDING = 1e-3
_TOTAL = (
    r"(?i:(?:.{0,30}[ -])?(?:(?:sub)?tota(?:l|ls|le|les|al|ux|is)|sum|summe|suma|somme|soma|summa)"
    r"(?:[ :(].*)?|all(?: \w+)?|overall|average|mean|(?:ins)?gesamt\w*|ensemble|razem|yhteensä"
    r"|totalt|i alt|итого|всего|合計|合计|总计|Σ):?"
)


@dataclass(frozen=True)
class _Amount:
    """A quantitative column."""

    column: Column
    entry: Entry

    def _read(self, column: Column) -> Floats:
        return column.numbers(self.entry.missing_values or (), self.entry.format)

    @cached_property
    def _numbers(self) -> Floats:
        return self._read(self.column)

    def peaks_at(self, row: int) -> bool:
        """Whether the row holds the greatest value, as a total does. This reads just that row."""
        if self.column.is_text:
            return bool(self._numbers[row] == self.entry.max)
        value = pa.chunked_array(self.column.chunks)[row : row + 1].combine_chunks()
        return bool(self._read(Column("", [value]))[0] == self.entry.max)

    def adds_up_to(self, row: int, totals: list[int]) -> bool:
        rest = known(np.delete(self._numbers, totals))
        is_sum = math.isclose(rest.sum(), self._numbers[row], rel_tol=_ROUNDING)
        return is_sum and int(np.count_nonzero(rest)) > 1

    def averages_to(self, row: int, totals: list[int]) -> bool:
        rest = known(np.delete(self._numbers, totals))
        return bool(len(rest) > 2 and abs(rest.mean() - self._numbers[row]) < 0.01 * np.ptp(rest))


def _label(texts: list[Column], row: int) -> Column | None:
    """The column whose cell calls this row a total."""
    cells = text_array([cell(column, row) or "" for column in texts])
    named = np.flatnonzero(Texts(cells, np.ones(len(texts), np.int64)).matches(_TOTAL))
    return texts[named[0]] if len(named) else None


def _labelled(
    texts: list[Column], amounts: list[_Amount], rows: int
) -> Iterator[tuple[Column, int]]:
    """The label alone is not enough, as Total is also an oil company."""
    ends = dict.fromkeys([*range(rows - 1, max(0, rows - 1 - _FOOTER_ROWS), -1), 0])
    labels = {row: column for row in ends if (column := _label(texts, row)) is not None}
    for row, column in labels.items():
        word = (cell(column, row) or "").strip(" :").lower()
        if word in ("average", "mean"):
            is_total = is_lone(column, row) and any(
                each.averages_to(row, list(labels)) for each in amounts
            )
        else:
            is_total = any(each.adds_up_to(row, list(labels)) for each in amounts)
        # Subtotals above it, or rows that were left out, keep a total from adding up.
        if word in ("total", "grand total") and row == rows - 1 >= _ROWS_FOR_SUBTOTALS:
            is_total |= 2 * sum(each.peaks_at(row) for each in amounts) > len(amounts)
        if is_total:
            yield column, row


def _unlabelled(columns: list[Column], amounts: list[_Amount]) -> Iterator[tuple[Column, int]]:
    """A last row that adds up most amounts, or adds up one and is alone in lacking a label."""
    last = len(columns[0]) - 1
    sums = [each for each in amounts if each.peaks_at(last) and each.adds_up_to(last, [last])]
    if not sums:
        return
    labels = [columns[0], *(each for each in columns if each.is_text)]
    is_bare = any(not cell(each, last) and each.values.null_count == 1 for each in labels)
    is_large = last >= _ROWS_TO_ADD_UP and any((each.entry.max or 0) > _SMALL_SUM for each in sums)
    is_most = 2 * len(sums) > len(amounts)
    if (is_bare and (is_large or is_most)) or (is_large and is_most and len(sums) > 1):
        yield sums[0].column, last


def find_totals(table: Table, entries: Sequence[Entry]) -> str | None:
    """What to tell the user of a row of totals, given entries that were measured on the table."""
    amounts = [
        _Amount(column, entry)
        for entry in entries
        if entry.kind == "quantitative" and entry.weight != 0 and entry.min != entry.max
        if (column := table.column(entry.attribute)).family != "time"
    ]
    if table.rows < 3 or not amounts:
        return None
    columns = [each for each in table.columns.values() if len(each)]
    texts = [each for each in columns if each.is_text]
    found = [*_labelled(texts, amounts, table.rows)] or [*_unlabelled(columns, amounts)]
    if not found:
        return None
    cells = [(column.name, str(column.values[row])) for column, row in found]
    tests = [f"{sql_name(name)} IS DISTINCT FROM {sql_text(value)}" for name, value in cells]
    return (
        f"{table.title} has a row of totals, with {cells[0][1]!r} in {cells[0][0]}; leave it out "
        f"in a view, with WHERE {' AND '.join(tests)}, and pass the view's name"
    )
