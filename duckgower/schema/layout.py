"""Finds a title above the headings, and what DuckDB misread before we saw the text.

None of these can be mended by a schema, so each message gives the view that reads the file well.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from duckgower.errors import GowerError
from duckgower.reading.columns import Column
from duckgower.reading.tables import Table
from duckgower.schema.entry import Entry
from duckgower.schema.evidence import (
    Texts,
    cell,
    doubted,
    known,
    sample,
    sql_name,
    sql_text,
    with_kinds,
)
from duckgower.schema.identifiers import is_made_up
from duckgower.schema.quantities import Habits

_MOST_TITLE_ROWS = 10
_YEAR = 365.2425 * 86400


def _headings_row(columns: Sequence[Column], rows: int) -> int | None:
    """The first row that is nearly full, if it holds words that come nowhere else."""
    for row in range(min(rows - 1, _MOST_TITLE_ROWS)):
        cells = [(column, text) for column in columns if (text := cell(column, row))]
        if 2 * len(cells) > len(columns):
            if not all(column.family == "text" for column, _ in cells):
                return None
            are_lone = all(each.text_counts[each.texts[1][row]] == 1 for each, _ in cells)
            words = sum(any(map(str.isalpha, text)) for _, text in cells)
            return row if are_lone and 2 * words >= len(cells) else None
    return None


def check_headings(table: Table) -> None:
    """Refuse a table whose columns have lost their names to a title, or were never split."""
    names = list(table.columns)
    first = table.columns[names[0]]
    if len(names) == 1 and first.is_text and re.search(r"\w[,;\t|]\w", first.name):
        raise GowerError(
            f"{table.title} has the single column {first.name!r}, so its file was not split into "
            "columns; remove stray lines, or give read_csv a delim and null_padding := true"
        )
    given = [name for name in names if not is_made_up(name)]
    if 2 * len(given) > len(names) or (len(names) == 2 and given == names[1:]):
        return
    loaded = [each for each in table.columns.values() if len(each) == table.rows]
    row = _headings_row(loaded, table.rows) if loaded else 0
    if row is None or len(loaded) == 1:
        return
    # A file without headings has none of these signs.
    if given or row > 0 or any(Texts.of(each).mostly(r"[-\d.,]+") for each in loaded):
        title = f"the title {given[0]!r}" if given else "a title or an empty line"
        raise GowerError(
            f"{table.title} seems to have {title} above the headings; skip all lines above them "
            f"in a view, as in FROM read_csv(..., skip := {row + 1}), and pass the view's name"
        )


def _as_text(name: str) -> str:
    return (
        f"keep it as text in a view, with read_csv(..., types := {{{sql_text(name)}: 'VARCHAR'}}), "
        "and pass the view's name"
    )


def check_years(column: Column) -> None:
    """DuckDB reads 31-01-16 as a day of the year 31."""
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        seconds = known(Column(column.name, [column.chunks[0][:100]]).numbers())
        years = 1970 + seconds / _YEAR
        # The first day of the year 1 is what some programs write for no date.
        if len(years) and 1.001 < years.max() < 100 and years.min() > 0:
            raise GowerError(f"its two-digit years were read as ancient; {_as_text(column.name)}")


def _with_doubtful_points(entry: Entry, column: Column, habits: Habits) -> Entry:
    """DuckDB reads 1.250 as a decimal, also where it stands beside 750 and means 1250."""
    numbers = known(sample(column).numbers())
    is_whole = numbers % 1 == 0
    thousandths = np.round(numbers[~is_whole] * 1000, 6)
    if is_whole.all() or thousandths.min() < 1000 or (thousandths % 1).any():
        return entry
    doubt = (
        f"{thousandths[0] / 1000:.3f} is read as a decimal; if its point marks thousands, "
        + _as_text(column.name)
    )
    is_small = numbers < 100
    if is_small[~is_whole].all() and habits.has_decimal_commas:
        remedy = with_kinds(column.name, "quantitative")
        raise GowerError(f"other columns have decimal commas, yet {doubt}; if not, {remedy}")
    is_apart = (thousandths % 10).any() and np.array_equal(is_whole, ~is_small)
    return doubted(entry, doubt) if is_apart or habits.has_decimal_commas else entry


def _with_doubtful_dates(entry: Entry, column: Column) -> Entry:
    """As numbers, 20201231 and 20210101 are far apart."""
    digits = known(sample(column).numbers(entry.missing_values or ()))
    months, days = digits // 100 % 100, digits % 100
    are_dates = np.isin(months, range(1, 13)) & np.isin(days, range(1, 32))
    if not (len(digits) and are_dates.all()):
        return entry
    name = sql_name(column.name)
    return doubted(
        entry,
        f"{digits[0]:.0f} is compared as a number; if it is a date, use a view with "
        f"SELECT * REPLACE (try_strptime({name}::VARCHAR, '%Y%m%d') AS {name})",
    )


def with_doubtful_digits(entry: Entry, column: Column, habits: Habits) -> Entry:
    """Warn of numbers that may be something else. The entry has its min and max."""
    least, greatest = entry.min or 0, entry.max or 0
    if column.type == pa.float64() and 100 <= greatest < 1000:
        return _with_doubtful_points(entry, column, habits)
    if column.family == "number" and 1850_00_00 < least < greatest < 2100_00_00:
        return _with_doubtful_dates(entry, column)
    return entry
