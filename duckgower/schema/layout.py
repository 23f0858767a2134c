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
    is_lone,
    known,
    sample,
    sql_name,
    sql_text,
    with_kinds,
)
from duckgower.schema.identifiers import is_made_up
from duckgower.schema.ties import Habits

_MOST_TITLE_ROWS = 10
_YEAR = 365.2425 * 86400


def _first_full_row(columns: Sequence[Column]) -> int | None:
    for row in range(min(len(columns[0]) - 1, _MOST_TITLE_ROWS)):
        if 2 * sum(cell(column, row) is not None for column in columns) > len(columns):
            return row
    return None


def _holds_headings(columns: Sequence[Column], row: int) -> bool:
    """Whether a row's cells are years, or words that come nowhere else in their columns."""
    cells = [(column, text) for column in columns if (text := cell(column, row))]
    return any(column.is_text for column, _ in cells) and all(
        re.fullmatch(r"(19|20)\d\d(\.0)?", text)
        or (column.is_text and any(map(str.isalpha, text)) and is_lone(column, row))
        for column, text in cells
    )


def _lines_above_headings(table: Table) -> int:
    """A title takes the place of the headings, and leaves the columns to its right unnamed."""
    *names, last = table.columns
    given = [name for name in table.columns if not is_made_up(name)]
    is_mostly_unnamed = 2 * len(given) <= len(table.columns)
    if not names or not (is_made_up(last) or 2 * len(given) < len(table.columns)):
        return 0
    loaded = [each for each in table.columns.values() if len(each) == table.rows]
    if len(loaded) < 2:  # No name matched the other table's or the schema's, so none was read.
        return int(not loaded and is_mostly_unnamed and bool(given))
    row = _first_full_row(loaded)
    if row is None or not _holds_headings(loaded, row):
        return 0
    is_all_text = all(each.is_text for each in loaded)
    if not is_all_text:  # Under headings like 2020, DuckDB takes the title for a row.
        return 0 if given else row
    tops_numbers = any(Texts.of(each).mostly(r"[-\d.,]+") for each in loaded)
    # A comma at the end of every line leaves the last column unnamed too, but also empty.
    has_repeats = any(len(each.texts[0]) < len(each) for each in loaded) and not loaded[-1].is_void
    return row + 1 if row or tops_numbers or (given and (is_mostly_unnamed or has_repeats)) else 0


def check_headings(table: Table) -> None:
    """Refuse a table whose columns have lost their names to a title, or were never split."""
    first = next(iter(table.columns.values()))
    if len(table.columns) == 1 and first.is_text and re.search(r"\w[,;\t|]\w", first.name):
        raise GowerError(
            f"{table.title} has the single column {first.name!r}, so its file was not split into "
            "columns; remove stray lines, or give read_csv a delim and null_padding := true"
        )
    if lines := _lines_above_headings(table):
        raise GowerError(
            f"{table.title} seems to have a title or an empty line above the headings; skip all "
            f"lines above them in a view, as in FROM read_csv(..., skip := {lines}, "
            "header := true), and pass the view's name"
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
