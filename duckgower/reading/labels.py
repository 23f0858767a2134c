"""Reads flags, levels and labels."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckgower.arrays import Flags, Floats, Integers, is_null, to_numpy
from duckgower.reading.columns import Column
from duckgower.reading.text import TRUTH_WORDS

EXACT_INTEGERS = 2.0**53


def _truths(column: Column) -> Floats:
    """0 or 1 for each row; NaN for a null or any other value."""
    if column.family != "text":
        numbers = column.numbers()
        return np.where((numbers == 0) | (numbers == 1), numbers, np.nan)
    texts, indexes = column.texts
    truths = [TRUTH_WORDS.get(text.strip().lower(), np.nan) for text in texts.to_pylist()]
    return np.array([*truths, np.nan])[indexes]


def flags(column: Column, missing_values: tuple[str, ...]) -> Floats:
    truths, missing = _truths(column), column.missing(missing_values)
    column.refuse(
        np.isnan(truths) & ~missing,
        "is neither true nor false; give levels as [absent, present], or add it to missing_values",
    )
    return np.where(missing, np.nan, truths)


def level_indexes(
    column: Column, levels: tuple[str, ...], missing_values: tuple[str, ...]
) -> Floats:
    indexes, missing = column.find(levels), column.missing(missing_values)
    column.refuse(
        (indexes < 0) & ~missing,
        f"is not among the levels {list(levels[:12])}; add it to levels or to missing_values",
    )
    return np.where(missing, np.nan, indexes)


def folded(texts: pa.Array) -> pa.Array:
    """The texts without what the scale `folded` ignores: case, outer spaces and composition."""
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(texts))
    is_ascii = not pc.string_is_ascii(texts).false_count
    return texts if is_ascii else pc.utf8_normalize(texts, "NFD")


def distinct_values(column: Column) -> tuple[pa.Array, Integers]:
    """The values other than NULL, each once, and each row's index among them or -1.

    Values of a nested or binary type come as text.
    """
    if column.is_void:
        return pa.nulls(0, pa.large_string()), np.full(len(column), -1)
    is_typed = not column.is_text and column.family in ("number", "time", "flag")
    if len(column) == 1 and (is_typed or column.type in (pa.string(), pa.large_string())):
        return column.values, np.zeros(1, np.int64)
    if not is_typed:
        return column.texts
    coded = pc.dictionary_encode(column.values)
    indexes = to_numpy(coded.indices).astype(np.int64)
    if coded.null_count:
        indexes[is_null(coded.indices)] = -1
    return coded.dictionary, indexes


def marked_gaps(column: Column, missing_values: tuple[str, ...]) -> Flags | None:
    """Which labels are gaps, or None if only a NULL can be one."""
    can_be_infinite = pa.types.is_floating(column.type) or pa.types.is_temporal(column.type)
    return column.missing(missing_values) if missing_values or can_be_infinite else None
