"""How each kind is read: one function for each, listed in KINDS.

Such a function takes an attribute and its two columns. It returns the right column encoded, and
a reader for left columns. Of the left column that it is given, it looks at the type alone.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from duckgower.arrays import Floats, Integers, is_null, to_arrow, to_numpy
from duckgower.encoding.rules import warped
from duckgower.encoding.sets import blocks, pool_sets
from duckgower.encoding.vocabulary import Vocabulary, by_row, fit_labels
from duckgower.errors import GowerError
from duckgower.reading.bigrams import MAX_TEXT_LENGTH, bigrams
from duckgower.reading.columns import Column
from duckgower.reading.labels import flags, level_indexes, marked_gaps
from duckgower.reading.lists import list_sizes
from duckgower.reading.points import unit_vectors
from duckgower.reading.vectors import read_vectors, vector_size
from duckgower.schema.attributes import Attribute
from duckgower.schema.scales import Logarithm, Shape


class Encoded(NamedTuple):
    """One column, with pools of its own. The fields mean what they do in `Rows`."""

    values: Floats
    sets: tuple[Integers, NDArray[np.int32]] | None = None
    """The offsets and the members."""
    coordinates: Floats | None = None


class Sides(NamedTuple):
    left: Column
    right: Column
    time_zone: str
    threads: int


class Fitted(NamedTuple):
    right: Encoded
    read_left: Callable[[Column], Encoded]
    width: int = 0
    """How many coordinates a value has."""


Kind = Callable[[Attribute, Sides], Fitted]


def _with_gaps(values: Floats, column: Column, missing_values: tuple[str, ...]) -> Floats:
    if (gaps := marked_gaps(column, missing_values)) is not None:
        values[gaps] = np.nan
    return values


# Numbers, times, levels and flags


def read_values(attribute: Attribute, column: Column) -> Floats:
    """The numbers, level indexes or flags of a column, before any scale is applied."""
    if attribute.levels and attribute.kind in ("ordinal", "dichotomous"):
        return level_indexes(column, attribute.levels, attribute.missing_values)
    if attribute.kind == "dichotomous":
        return flags(column, attribute.missing_values)
    return column.numbers(attribute.missing_values, attribute.format)


def _scaled(attribute: Attribute, sides: Sides) -> Fitted:
    ruler = attribute.ruler

    def read(column: Column) -> Encoded:
        values = read_values(attribute, column)
        if isinstance(ruler.warp, Logarithm):
            column.refuse(values <= 0, "is not positive, as the log scale needs; use another scale")
        if ruler.shape == Shape.CIRCLE:
            return Encoded(values - 2 * ruler.spread * np.floor(values / (2 * ruler.spread)))
        return Encoded(warped(values, ruler.warp))

    return Fitted(read(sides.right), read)


# Labels


def _label(attribute: Attribute, sides: Sides) -> Fitted:
    is_folded, missing_values = attribute.scale == "folded", attribute.missing_values
    codes, labels = fit_labels(sides.right, sides.left, is_folded, sides.time_zone)
    return Fitted(
        Encoded(_with_gaps(codes, sides.right, missing_values)),
        lambda left: Encoded(_with_gaps(labels.encode(left), left, missing_values)),
    )


# Sets


def _items(column: Column) -> Column:
    """The items of all lists in a row."""
    if column.is_void:
        return Column(column.name, [pa.nulls(0)])
    if column.family != "list":
        raise GowerError(
            f"a set needs a list of plain values, not {column.sql_type or column.type}; "
            "cast the column, as in column::VARCHAR[], or change the kind"
        )
    return Column(column.name, [column.values.flatten()], column.sql_type.rpartition("[")[0])


def _sets(column: Column, items: Column, codes: Floats) -> Encoded:
    is_member = ~np.isnan(_with_gaps(codes, items, ()))
    sizes = np.zeros(len(column), np.int64) if column.is_void else list_sizes(column.values)
    # Where each list starts, once the items that are gaps are gone.
    starts = np.append(0, np.cumsum(is_member))[np.append(0, np.cumsum(sizes))]
    members, sizes = codes[is_member].astype(np.int64), np.diff(starts)
    lists = ((members[starts[run.start] : starts[run.stop]], sizes[run]) for run in blocks(sizes))
    values, offsets, pooled = pool_sets(lists)
    return Encoded(np.where(is_null(column.values), np.nan, values), (offsets, pooled))


def _set(_: Attribute, sides: Sides) -> Fitted:
    items = _items(sides.right)
    codes, labels = fit_labels(items, _items(sides.left), False, sides.time_zone)

    def read_left(left: Column) -> Encoded:
        items = _items(left)
        return _sets(left, items, labels.encode(items))

    return Fitted(_sets(sides.right, items, codes), read_left)


# Texts


def _texts(column: Column) -> tuple[pa.Array, Integers, Integers]:
    """The distinct texts, their lengths, and each row's index among them."""
    if column.family not in ("text", "number", "time", "flag") and not column.is_void:
        raise GowerError(
            f"a column of type {column.sql_type or column.type} is no text; cast the column, "
            "as in array_to_string(column, ' '), or change the kind"
        )
    texts, indexes = column.texts
    lengths = to_numpy(pc.utf8_length(texts))
    if lengths.max(initial=0) > MAX_TEXT_LENGTH:
        column.refuse(
            indexes == lengths.argmax(),
            f"... has {lengths.max():,} characters, over the limit of {MAX_TEXT_LENGTH:,}; "
            "compare its beginning, as in left(column, 1000)",
        )
    return texts, lengths, indexes


def _bigram_sets(
    attribute: Attribute, column: Column, known: Vocabulary
) -> tuple[Encoded, Vocabulary]:
    """The column's texts as sets, and the vocabulary with the bigrams that were new."""
    texts, lengths, indexes = _texts(column)

    def lists() -> Iterator[tuple[Integers, Integers]]:
        nonlocal known
        for run in blocks(lengths):
            keys, sizes = bigrams(texts[run])
            members, known = known.extended(to_arrow(keys))
            yield members, sizes

    numbers, offsets, members = pool_sets(lists())
    values = _with_gaps(by_row(numbers, indexes), column, attribute.missing_values)
    values[values == 0] = np.nan  # Without a letter or a digit, a text is a gap.
    return Encoded(values, (offsets, members)), known


def _text(attribute: Attribute, sides: Sides) -> Fitted:
    right, known = _bigram_sets(attribute, sides.right, Vocabulary())
    return Fitted(right, lambda left: _bigram_sets(attribute, left, known)[0])


# Points and vectors

_SPACE_DIMENSIONS = 3


def _point(_: Attribute, sides: Sides) -> Fitted:
    threads = sides.threads  # The reader must not keep the columns.

    def read(column: Column) -> Encoded:
        indexes, units = unit_vectors(column, threads)
        return Encoded(indexes * _SPACE_DIMENSIONS, coordinates=units.ravel())

    return Fitted(read(sides.right), read, _SPACE_DIMENSIONS)


def _vector(_: Attribute, sides: Sides) -> Fitted:
    size, threads = vector_size(sides.right), sides.threads

    def read(column: Column) -> Encoded:
        starts, coordinates = read_vectors(column, size or vector_size(column), threads)
        return Encoded(starts, coordinates=coordinates)

    return Fitted(read(sides.right), read, max(size, 1))


KINDS: dict[str, Kind] = {
    "quantitative": _scaled,
    "circular": _scaled,
    "ordinal": _scaled,
    "dichotomous": _scaled,
    "qualitative": _label,
    "set": _set,
    "text": _text,
    "point": _point,
    "vector": _vector,
}
