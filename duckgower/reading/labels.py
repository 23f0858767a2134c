"""Numbers for labels, levels, flags and sets, so that equal values get equal numbers."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckgower.arrays import Floats, Integers, is_null, to_numpy
from duckgower.errors import GowerError
from duckgower.reading.columns import Column
from duckgower.reading.text import TRUTH_WORDS

EXACT_INTEGERS = 2.0**53


def _codes_of_texts(columns: Sequence[Column]) -> list[Floats]:
    dictionaries = [column.texts[0] for column in columns]
    codes = to_numpy(pc.dictionary_encode(pa.concat_arrays(dictionaries)).indices)
    parts = np.split(codes, np.cumsum([len(each) for each in dictionaries[:-1]], dtype=np.int64))
    pairs = zip(parts, columns, strict=True)
    return [np.append(part, np.nan)[column.texts[1]] for part, column in pairs]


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


def label_codes(columns: Sequence[Column], missing_values: tuple[str, ...] = ()) -> list[Floats]:
    """A number for each row of each column, equal just where the values are; NaN if missing."""
    families = {column.family for column in columns if not column.is_void}
    if families <= {"text", "other", "list"}:
        codes = _codes_of_texts(columns)
    elif families == {"text", "flag"}:
        return [flags(column, missing_values) for column in columns]
    elif families >= {"time", "number"} or families >= {"time", "flag"}:
        raise GowerError("one side holds times and the other does not; cast one of them")
    else:
        codes = [column.numbers(missing_values) for column in columns]
        rounded = any(
            (np.abs(numbers) >= EXACT_INTEGERS).any() or column.sql_type.startswith("TIMESTAMP_NS")
            for numbers, column in zip(codes, columns, strict=True)
        )
        if not rounded or any(pa.types.is_floating(column.type) for column in columns):
            return codes
        codes = _codes_of_texts(columns)
    for each, column in zip(codes, columns, strict=True):
        if missing_values or column.family != "text":
            each[column.missing(missing_values)] = np.nan
    return codes


def _sorted_members(lists: Sequence[Column]) -> tuple[Integers, Integers]:
    """The empty set, then every row's list as a sorted set: all members, and the offsets."""
    items = [Column(each.name, [each.values.flatten()]) for each in lists]
    codes = np.concatenate([[], *(label_codes(items) if items else ())])
    sizes = [Column(each.name, [each.values.value_lengths()]).numbers() for each in lists]
    lengths = np.nan_to_num(np.concatenate([[0], *sizes])).astype(np.int64)
    owners = np.repeat(np.arange(len(lengths)), lengths)[~np.isnan(codes)]
    universe, members = np.unique(codes[~np.isnan(codes)], return_inverse=True)
    owners, members = np.divmod(np.unique(owners * len(universe) + members), max(1, len(universe)))
    return members, np.searchsorted(owners, np.arange(len(lengths) + 1))


def set_codes(columns: Sequence[Column]) -> tuple[list[Floats], Integers, Integers]:
    """A number for each distinct set, 0 for the empty one; then the sets' members and offsets."""
    for column in columns:
        if column.family != "list" and not column.is_void:
            raise GowerError(
                f"a set needs a list of plain values, not {column.sql_type or column.type}; "
                "cast the column, as in column::VARCHAR[], or change the kind"
            )
    members, offsets = _sorted_members([column for column in columns if not column.is_void])

    # A set's sorted members, taken as bytes, are a label that Arrow can number.
    size = members.itemsize
    buffers = [None, pa.py_buffer(offsets * size), pa.py_buffer(members)]
    sets = pc.dictionary_encode(pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers))
    _, offset_bytes, member_bytes = sets.dictionary.buffers()
    offsets = np.frombuffer(offset_bytes, np.int64, len(sets.dictionary) + 1) // size

    codes, start = [np.full(len(column), np.nan) for column in columns], 1
    for each, column in zip(codes, columns, strict=True):
        if not column.is_void:
            numbers = to_numpy(sets.indices)[start : start + len(column)]
            np.copyto(each, numbers, where=~is_null(column.values))
            start += len(column)
    return codes, np.frombuffer(member_bytes or b"", np.int64, offsets[-1]), offsets
