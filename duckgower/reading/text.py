"""What text may stand for: a gap, a truth value, a number or a list."""

from collections.abc import Sequence
from functools import lru_cache

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckgower.arrays import Flags, Floats, is_null, to_numpy
from duckgower.database import evaluate
from duckgower.errors import GowerError
from duckgower.reading.formats import format_sql

GAP_MARKERS = (
    *("", "NA", "N/A", "NaN", "NULL", "?", "n/a", "nan", "null", "<NA>", "NaT"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
)
"""Text that stands for a missing value, once surrounding spaces are taken off."""

TRUTH_WORDS = {
    **dict.fromkeys(("false", "f", "no", "n", "0"), 0.0),
    **dict.fromkeys(("true", "t", "yes", "y", "1"), 1.0),
}
"""How a flag is spelled in text, in lower case."""


_PLAIN_NUMBER = r"^-?\d{1,15}(\.\d+)?$"
_FEW_TEXTS = 16


def parse_numbers(texts: pa.Array, format: str | None = None) -> tuple[Floats, Flags]:
    """Each text as a number or as seconds, and which texts are neither. Those become NaN."""
    if format is not None:
        return _parsed_in_sql(texts, format)
    # One NA makes text of a column of numbers, and a query for each such column would take long.
    is_plain = pc.match_substring_regex(texts, _PLAIN_NUMBER)
    others, rest = texts.filter(pc.invert(is_plain)), ~to_numpy(is_plain)
    numbers, failed = np.empty(len(texts)), np.zeros(len(texts), np.bool_)
    numbers[~rest] = to_numpy(texts.filter(is_plain).cast(pa.float64()))
    is_few = len(others) <= _FEW_TEXTS
    numbers[rest], failed[rest] = (
        _remembered(tuple(others.to_pylist())) if is_few else _parsed_in_sql(others, None)
    )
    return numbers, failed


@lru_cache(maxsize=256)
def _remembered(texts: tuple[str, ...]) -> tuple[Floats, Flags]:
    return _parsed_in_sql(text_array(texts), None)


def _parsed_in_sql(texts: pa.Array, format: str | None) -> tuple[Floats, Flags]:
    try:
        parsed = evaluate(format_sql(format), texts)
    except (duckdb.InvalidInputException, duckdb.BinderException) as error:
        reason = str(error).splitlines()[0].partition("Error: ")[2]
        raise GowerError(f"format {format!r} is no strptime pattern ({reason})") from None
    failed = is_null(parsed)
    return np.where(failed, np.nan, to_numpy(parsed)), failed


def text_array(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
    return pa.LargeStringArray.from_buffers(len(encoded), *buffers)


@lru_cache(maxsize=4096)
def cell_numbers(texts: tuple[str, ...]) -> tuple[float, ...]:
    """Cells of a schema as the numbers that they are in a column that is not text, or NaN."""
    if not texts:
        return ()
    numbers, _ = parse_numbers(text_array(texts))
    truths = (TRUTH_WORDS.get(text.strip().lower()) for text in texts)
    pairs = zip(numbers.tolist(), truths, strict=True)
    return tuple(number if truth is None else truth for number, truth in pairs)


@lru_cache(maxsize=4096)
def parse_list(text: str) -> tuple[str | None, ...] | None:
    """The items of a list as a CSV holds it, `[a, b]`; None if the text is no list."""
    items = evaluate("TRY_CAST(value AS VARCHAR[])", text_array([text]))[0].as_py()
    return None if items is None else tuple(items)
