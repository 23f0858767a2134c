"""Finds headings that are not where DuckDB took them to be, and what else it misread.

None of these can be mended by a schema, so each message gives the view that reads the file well.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from duckgower.arrays import Flags, Floats
from duckgower.errors import GowerError, warn
from duckgower.reading.columns import Column, among
from duckgower.reading.tables import Table
from duckgower.reading.text import GAP_MARKERS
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
_YEAR_HEADING = r"(19|20)\d\d(\.0)?"
_DIGITS = r"[-\d.,]+"
_TELLING_COLUMNS = 3
"""Fewer cells may count from 0, or repeat their headings, by chance."""


def _first_full_row(columns: Sequence[Column]) -> int | None:
    for row in range(min(len(columns[0]) - 1, _MOST_TITLE_ROWS)):
        if 2 * sum(cell(column, row) is not None for column in columns) > len(columns):
            return row
    return None


def _is_word(text: str) -> bool:
    return any(map(str.isalpha, text)) and text not in GAP_MARKERS


def _holds_headings(columns: Sequence[Column], row: int) -> bool:
    """Whether a row's cells are years, or words that come nowhere else in their columns."""
    cells = [(column, text) for column in columns if (text := cell(column, row))]
    return any(column.is_text for column, _ in cells) and all(
        re.fullmatch(_YEAR_HEADING, text)
        or (column.is_text and _is_word(text) and is_lone(column, row))
        for column, text in cells
    )


def _loaded(table: Table) -> list[Column]:
    return [each for each in table.columns.values() if len(each) == table.rows]


def _starts_with_headings(table: Table) -> bool:
    """DuckDB takes headings for a row if each has its column's type, as a year or a blank has."""
    columns = _loaded(table)
    if len(columns) < 2 or table.rows < 2 or not all(map(is_made_up, table.columns)):
        return False
    filled = [(column, text) for column in columns if (text := cell(column, 0))]
    numbers = [text.removesuffix(".0") for column, text in filled if not column.is_text]
    if len(numbers) >= _TELLING_COLUMNS and numbers == [*map(str, range(len(numbers)))]:
        return any(each.type == pa.float64() for each in columns)  # pandas numbered the columns.
    if not _holds_headings(columns, 0) or all(
        each.is_text and not each.is_void for each in columns
    ):
        return False
    if numbers:
        rows = (Texts.of(sample(column)) for column, _ in filled if not column.is_text)
        return len(numbers) > 1 and not any(each.mostly(_YEAR_HEADING) for each in rows)
    has_row_names = cell(columns[0], 0) is None and columns[0].values.null_count == 1
    return has_row_names or columns[-1].is_void


def _lacks_headings(table: Table) -> bool:
    """DuckDB takes the first line for headings if all columns are text."""
    columns = _loaded(table)
    if len(columns) < _TELLING_COLUMNS or all(len(each.name) == 1 for each in columns):
        return False  # Columns a, b and c may well hold those letters.
    return all(
        each.is_text and among(each.texts[0], [re.sub(r"_\d+$", "", each.name)]).any()
        for each in columns
    )


def _lines_above_headings(table: Table) -> int:
    """A title takes the place of the headings, and leaves the columns to its right unnamed."""
    *names, last = table.columns
    given = [name for name in table.columns if not is_made_up(name)]
    is_mostly_unnamed = 2 * len(given) <= len(table.columns)
    if not names or not (is_made_up(last) or 2 * len(given) < len(table.columns)):
        return 0
    if (
        len(loaded := _loaded(table)) < 2
    ):  # No name matched the other table's or the schema's, so none was read.
        return int(not loaded and is_mostly_unnamed and bool(given))
    row = _first_full_row(loaded)
    if row is None or not _holds_headings(loaded, row):
        return 0
    is_all_text = all(each.is_text for each in loaded)
    if not is_all_text:  # Under headings like 2020, DuckDB takes the title for a row.
        return 0 if given else row
    tops_numbers = any(Texts.of(each).mostly(_DIGITS) for each in loaded)
    # A comma at the end of every line leaves the last column unnamed too, but also empty.
    has_repeats = any(len(each.texts[0]) < len(each) for each in loaded) and not loaded[-1].is_void
    return row + 1 if row or tops_numbers or (given and (is_mostly_unnamed or has_repeats)) else 0


def check_headings(table: Table) -> None:
    """Refuse a table whose columns have lost their names, or were never split."""
    first = next(iter(table.columns.values()))
    if len(table.columns) == 1 and first.is_text and re.search(r"\w[,;\t|]\w", first.name):
        raise GowerError(
            f"{table.title} has the single column {first.name!r}, so its file was not split into "
            "columns; remove stray lines, or give read_csv a delim and null_padding := true"
        )
    if _starts_with_headings(table):
        raise GowerError(
            f"{table.title} seems to have its headings in its first row; say so in a view, as in "
            "FROM read_csv(..., header := true), and pass the view's name"
        )
    if _lacks_headings(table):
        warn(
            f"the headings of {table.title}, such as {first.name!r}, also occur in its rows; if "
            "the file has no headings, pass a view with read_csv(..., header := false)"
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


def _has_void(numbers: Floats, is_small: Flags) -> bool:
    """Whether several large numbers are all ten times any small one."""
    small, large = numbers[is_small], np.unique(numbers[~is_small])
    return len(small) > 0 and len(large) > 1 and bool(large[0] > 10 * small.max())


def _with_doubtful_points(entry: Entry, column: Column, habits: Habits) -> Entry:
    """DuckDB reads 1.250 as a decimal, also where it stands beside 750 and means 1250."""
    numbers = known(sample(column).numbers())
    is_whole = numbers % 1 == 0
    thousandths = np.round(numbers[~is_whole] * 1000, 6)
    if is_whole.all() or thousandths.min() < 1000 or (thousandths % 1).any():
        return entry
    is_small = numbers < 100
    doubt = (
        f"{thousandths[0] / 1000:.3f} is read as a decimal; if its point marks thousands, "
        + _as_text(column.name)
    )
    if is_small[~is_whole].all() and not is_small.all() and habits.has_decimal_commas:
        remedy = with_kinds(column.name, "quantitative")
        raise GowerError(f"other columns have decimal commas, yet {doubt}; if not, {remedy}")
    # Round sums, such as 1.200 and 1.000, show only in the void between them and 850.
    is_apart = is_whole[~is_small].all() and (
        ((thousandths % 10).any() and np.array_equal(is_whole, ~is_small))
        or (len(thousandths) > 1 and (numbers >= 1).all() and _has_void(numbers, is_small))
    )
    return doubted(entry, doubt) if is_apart or habits.has_decimal_commas else entry


def _with_doubtful_dates(entry: Entry, column: Column, has_days: bool) -> Entry:
    """As numbers, 20201231 and 20210101 are far apart, and so are 202012 and 202101."""
    digits = known(sample(column).numbers(entry.missing_values or ()))
    dates = digits if has_days else digits * 100 + 1
    months, days = dates // 100 % 100, dates % 100
    are_dates = np.isin(months, range(1, 13)) & np.isin(days, range(1, 32))
    if not (len(digits) and are_dates.all()) or (digits % 1).any():
        return entry
    name, pattern = sql_name(column.name), "%Y%m%d" if has_days else "%Y%m"
    return doubted(
        entry,
        f"{digits[0]:.0f} is compared as a number; if it is a date, use a view with "
        f"SELECT * REPLACE (try_strptime({name}::VARCHAR, '{pattern}') AS {name})",
    )


def with_doubtful_digits(entry: Entry, column: Column, habits: Habits) -> Entry:
    """Warn of numbers that may be something else. The entry has its min and max."""
    least, greatest = entry.min or 0, entry.max or 0
    is_double = column.type == pa.float64()
    if is_double and greatest < 1000 and (greatest >= 100 or habits.has_decimal_commas):
        return _with_doubtful_points(entry, column, habits)
    has_days = 1850_00_00 < least < greatest < 2100_00_00
    has_months = 1850_00 < least < greatest < 2100_00 and least // 100 < greatest // 100
    if column.family != "time" and entry.format is None and (has_days or has_months):
        return _with_doubtful_dates(entry, column, has_days)
    return entry
