"""The identity preset: compares what names a thing, weighted by how well agreement identifies it.

As in Fellegi and Sunter's model, agreement is worth log₂(1 / u) bits, where u is the chance that
two strangers agree. Columns that repeat one another share their bits. If a sample holds duplicates,
each weight is then corrected by how well its attribute parts them from their nearest strangers.
"""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from duckgower.jobs.columns import compared_names
from duckgower.jobs.prepare import fitted_entries, prepare
from duckgower.jobs.request import Request
from duckgower.joins import Join
from duckgower.linkage.records import Records
from duckgower.linkage.weights import weigh
from duckgower.presets.sampling import as_given, encoded_sample, to_be_weighed, weighed
from duckgower.reading.columns import Column
from duckgower.reading.tables import Table, name_key
from duckgower.schema.entry import Entry
from duckgower.schema.evidence import ROWS_TO_BE_SURE

_SAMPLE_ROWS = 4000
_MOST_LABELS, _LABEL_REPEATS, _LONGEST_LABEL = 12, 3, 10
"""So few and so short values, each so often on average, were picked from a list and not typed."""
_LONG_NUMBER = 10_000
"""A whole number from here on, such as a phone number, is still recognised with one wrong digit."""
_SECONDS_A_DAY = 86_400
_SHARP_POWER = 0.25
"""Measurements identify only if they nearly agree. Under this power, 1% apart scores 0.68."""


def _is_serial(column: Column, is_first: bool) -> bool:
    """Whether the values count the rows, as 1, 2, 4 or C001, C002, C004 do."""
    if column.family not in ("number", "text"):
        return False
    if len(column) < ROWS_TO_BE_SURE and not (is_first or name_key(column.name).endswith("id")):
        return False
    if column.family == "number":
        numbers = column.numbers()
    elif len(column.texts[0]) < len(column):
        return False
    else:
        digits = pc.extract_regex(column.texts[0], r"^\D*(?P<digits>\d{1,15})\D*$")
        if digits.null_count:
            return False
        numbers = Column(column.name, [digits.field(0).cast("double")]).numbers()
    is_dense = len(numbers) > 1 and np.ptp(numbers) < 2 * len(numbers)
    return bool(is_dense and not (numbers % 1).any() and len(np.unique(numbers)) == len(numbers))


def _is_listed(column: Column) -> bool:
    counts = column.text_counts
    is_few = bool(np.count_nonzero(counts) <= min(_MOST_LABELS, counts.sum() / _LABEL_REPEATS))
    return is_few and all(len(text) <= _LONGEST_LABEL for text in column.texts[0].to_pylist())


def _is_digest(column: Column) -> bool:
    """Whether it holds UUIDs or hashes, which nobody types and of which a part means nothing."""
    texts = column.texts[0][:ROWS_TO_BE_SURE].to_pylist()
    return all(re.fullmatch(r"[0-9a-fA-F-]{24,}", text) for text in texts)


def _row_key_note(column: Column, is_first: bool) -> str | None:
    """Why a column names its row and not the thing that the row describes, if it does."""
    if _is_serial(column, is_first):
        return "numbers the rows, so an identifier"
    if column.family == "text" and _is_digest(column) and column.text_counts.max() == 1:
        return "a UUID or hash that no two rows share, so an identifier"
    return None


def _kind(column: Column) -> str | None:
    """How a column identifies. None leaves it to inference."""
    if name_key(column.name) == "id" or column.is_void:
        return None
    if column.family == "text":
        return "qualitative" if _is_listed(column) or _is_digest(column) else "text"
    if column.family not in ("number", "time"):
        return None
    numbers = np.nan_to_num(column.numbers())
    if column.family == "time":
        is_date = column.sql_type != "INTERVAL" and not (numbers % _SECONDS_A_DAY).any()
        return "text" if is_date else None
    if (numbers % 1).any():
        return None
    return "text" if np.abs(numbers).max() >= _LONG_NUMBER else "qualitative"


def _unweighted(request: Request, left: Table, right: Table) -> list[Entry]:
    """The fitted entries, with this preset's kinds, scales and powers where those were blank."""
    settled = set(map(name_key, request.kinds))
    settled |= {
        name_key(entry.attribute)
        for entry in request.entries or ()
        if entry.kind or entry.scale or entry.levels or entry.period or entry.weight == 0
    }
    names = [name for name in compared_names(request, left) if name_key(name) not in settled]
    columns = [column for name in names if (column := right.get(name)) is not None]
    kinds = {column.name: kind for column in columns if (kind := _kind(column))}
    first = next(iter(right.columns))
    left_out = {
        column.name: note
        for column in (columns if request.entries is None else ())
        if column.name in kinds and (note := _row_key_note(column, column.name == first))
    }
    entries = fitted_entries(replace(request, kinds={**kinds, **request.kinds}), left, right)

    def adjusted(entry: Entry, given: Entry) -> Entry:
        if entry.attribute in left_out:
            return replace(entry, weight=0.0, note=left_out[entry.attribute])
        if entry.weight == 0 or entry.kind not in ("quantitative", "point"):
            return entry
        scale = given.scale or ("empirical" if entry.kind == "quantitative" else None)
        return replace(entry, scale=scale, power=given.power or _SHARP_POWER)

    entries = list(map(adjusted, entries, as_given(request, entries)))
    return fitted_entries(replace(request, entries=tuple(entries), kinds={}), left, right)


def fit(request: Request, left: Table, right: Table) -> list[Entry]:
    entries = _unweighted(request, left, right)
    blank = to_be_weighed(request, entries)
    if not blank or right.rows < 2:
        return entries
    model, rows = encoded_sample(request, right, blank)
    rows = rows.take(np.arange(min(rows.size, _SAMPLE_ROWS)))
    weights = weigh(Join(model, rows, rows, "similarity", 0.0, request.threads, is_self=True))
    return weighed(
        entries, {entry.attribute: each for entry, each in zip(blank, weights, strict=True)}
    )


def identified(request: Request, left: Table, right: Table) -> Records:
    """The records that `dedupe` and `link` work on: under the given schema, or else this preset."""
    entries = fit(request, left, right) if request.entries is None else None
    return Records(prepare(request, left, right, entries)[1])
