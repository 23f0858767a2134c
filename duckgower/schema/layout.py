"""Finds what a file holds besides its table, and what DuckDB misread before we saw the text.

None of these can be mended by a schema, so each message gives the view that reads the file well.
"""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from duckgower.arrays import Floats
from duckgower.errors import GowerError
from duckgower.reading.columns import Column
from duckgower.reading.tables import Table
from duckgower.reading.text import text_array
from duckgower.schema.entry import Entry
from duckgower.schema.evidence import Texts, doubted, known, sample, sql_name, sql_text
from duckgower.schema.identifiers import is_made_up
from duckgower.schema.quantities import Habits

_MOST_TITLE_ROWS = 10
_MOST_FOOTER_ROWS = 3
_LEAST_ADDENDS = 3
"""Two numbers often add up to a third by chance."""
_TOTAL = (
    r"(?i:(?:.{0,30}[ -])?(?:(?:sub)?tota(?:l|ls|le|les|al|ux)|sum|summe|suma|somme|soma|summa)"
    r"(?:[ :(].*)?|all(?: \w+)?|overall|average|mean|(?:ins)?gesamt\w*|ensemble|razem|yhteensä"
    r"|totalt|i alt|итого|всего|合計|合计|总计|Σ):?"
)
_YEAR_100 = -59_011_459_200.0
"""In seconds. A date before it was written with two digits for its year."""


def _cell(column: Column, row: int) -> str | None:
    value = pa.chunked_array(column.chunks)[row]
    return (str(value).strip() or None) if value.is_valid else None


def _headings_row(columns: Sequence[Column], rows: int) -> int | None:
    """The first row that is nearly full, if it holds words that come nowhere else."""
    for row in range(min(rows - 1, _MOST_TITLE_ROWS)):
        cells = [(column, cell) for column in columns if (cell := _cell(column, row))]
        if 2 * len(cells) > len(columns):
            if not all(column.family == "text" for column, _ in cells):
                return None
            are_lone = all(each.text_counts[each.texts[1][row]] == 1 for each, _ in cells)
            words = sum(any(map(str.isalpha, cell)) for _, cell in cells)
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
    if 2 * len(given) > len(names) or len(names) == 2 and given == names[1:]:
        return
    loaded = [each for each in table.columns.values() if len(each) == table.rows]
    row = _headings_row(loaded, table.rows) if loaded else 0
    if row is not None and len(loaded) != 1 and (given or row > 0):
        title = given[0] if given else next(filter(None, (_cell(c, 0) for c in loaded)), "")
        raise GowerError(
            f"{table.title} seems to have a title, {title!r}, above the headings; skip the lines "
            f"above them in a view, as in FROM read_csv(..., skip := {row + bool(given)}), and "
            "pass the view's name"
        )


def _label_of_totals(table: Table, row: int) -> tuple[str, str] | None:
    """The column and the cell that call this row a total."""
    columns = [each for each in table.columns.values() if each.is_text and len(each) > row]
    cells = [_cell(column, row) or "" for column in columns]
    named = np.flatnonzero(Texts(text_array(cells), np.ones(len(cells), np.int64)).matches(_TOTAL))
    return (columns[named[0]].name, columns[named[0]].values[row].as_py()) if len(named) else None


def _adds_up(numbers: Floats, row: int, skipped: list[int]) -> bool:
    rest = known(np.delete(numbers, skipped))
    is_enough = np.count_nonzero(rest) >= _LEAST_ADDENDS - 1
    return is_enough and math.isclose(rest.sum(), numbers[row], rel_tol=1e-3)


def _is_average(numbers: Floats, row: int, skipped: list[int]) -> bool:
    rest = known(np.delete(numbers, skipped))
    is_varied = len(rest) >= _LEAST_ADDENDS and np.ptp(rest) > 0
    return bool(is_varied and abs(rest.mean() - numbers[row]) < 0.005 * np.ptp(rest))


def _at_an_end(column: Column, entry: Entry, row: int) -> bool:
    """Whether a row holds the greatest value, as a total of positive numbers does."""
    cell = Column(
        column.name,
        [pa.chunked_array(column.chunks)[row : row + 1].combine_chunks()],
        column.sql_type,
    )
    return bool(cell.numbers(entry.missing_values or (), entry.format)[0] == entry.max)


def _totals(table: Table, entries: Sequence[Entry]) -> Iterator[tuple[str, str]]:
    """For each row of totals, a column and the value in it that tells the row from the others."""
    amounts = [
        (column, entry)
        for entry in entries
        if entry.kind == "quantitative" and entry.weight != 0 and entry.min != entry.max
        if (column := table.get(entry.attribute)) is not None and column.family != "time"
    ]
    last = table.rows - 1
    rows = sorted({0, *range(max(0, last + 1 - _MOST_FOOTER_ROWS), last + 1)}, reverse=True)
    labels = {row: label for row in rows if (label := _label_of_totals(table, row))}
    for row in dict.fromkeys([*labels, last]):
        greatest = [each for each in amounts if _at_an_end(*each, row)]
        skipped = sorted({row, *labels})
        suspects = amounts if row in labels else greatest
        columns = [column.numbers(e.missing_values or (), e.format) for column, e in suspects]
        sums = [
            each
            for each, numbers in zip(suspects, columns, strict=True)
            if _adds_up(numbers, row, skipped)
        ]
        if row in labels:
            word = labels[row][1].strip(" :").lower()
            is_plain_total = row == last and word in ("total", "grand total") and greatest
            is_average = word in ("average", "mean") and any(
                _is_average(each, row, skipped) for each in columns
            )
            if sums or is_plain_total or is_average:
                yield labels[row]
        elif (
            sums and last >= _LEAST_ADDENDS and _is_unlabelled_total(table, len(sums), len(amounts))
        ):
            yield sums[0][0].name, str(sums[0][0].values[row])


def _is_unlabelled_total(table: Table, sums: int, amounts: int) -> bool:
    """The last row adds up some columns. It must lack its labels, or add up several."""
    texts = [each for each in table.columns.values() if each.is_text and len(each)]
    lacks_labels = any(_cell(each, -1) is None and each.values.null_count == 1 for each in texts)
    return lacks_labels or (sums > 1 and 2 * sums > amounts and table.rows > _LEAST_ADDENDS + 1)


def find_totals(table: Table, entries: Sequence[Entry]) -> str | None:
    """What to tell the user about a row of totals, which would stretch every range."""
    found = list(_totals(table, entries)) if table.rows > 2 else []
    if not found:
        return None
    tests = " AND ".join(
        f"{sql_name(name)} IS DISTINCT FROM {sql_text(cell)}" for name, cell in found
    )
    return (
        f"{table.title} has a row of totals, with {found[0][1]!r} in {found[0][0]}; leave it out "
        f"in a view, with WHERE {tests}, and pass the view's name"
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
        if (
            len(seconds)
            and seconds.max() < _YEAR_100
            and seconds.max() > _YEAR_100 - 99 * 31_556_952
        ):
            raise GowerError(
                f"dates with two-digit years were read as ancient; {_as_text(column.name)}"
            )


def holds_dates(entry: Entry, column: Column) -> bool:
    """Whether a column of text is read as dates."""
    if column.family != "text":
        return False
    is_patterned = bool(re.search("%[yY]", entry.format or ""))
    return is_patterned or Texts.of(column).sample().matches(r"\d{4}-\d\d-.*").any()


def _with_doubtful_points(entry: Entry, column: Column, habits: Habits) -> Entry:
    """DuckDB reads 1.250 as a decimal, also where it stands beside 750 and means 1250."""
    numbers = known(sample(column).numbers())
    broken, thousandths = numbers[numbers % 1 > 0], np.round(numbers * 1000, 6)
    if not len(broken) or broken.min() < 1 or (thousandths % 1).any():
        return entry
    doubt = f"{broken[0]:.3f} is read as a decimal; if its point marks thousands, {_as_text(column.name)}"
    is_apart = broken.max() < 100 and (np.round(broken * 10, 6) % 1 > 0).any()
    is_apart = (
        is_apart
        and (np.round(broken * 100, 6) % 1 > 0).any()
        and (numbers >= 100).sum() == (numbers % 1 == 0).sum()
    )
    return doubted(entry, doubt) if is_apart or "," in habits.orders else entry


def _with_doubtful_dates(entry: Entry, column: Column) -> Entry:
    """As numbers, 20201231 and 20210101 are far apart."""
    digits = known(sample(column).numbers(entry.missing_values or ()))
    months, days = digits // 100 % 100, digits % 100
    if not ((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31) & (digits % 1 == 0)).all():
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
