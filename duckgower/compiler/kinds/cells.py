"""Matches a column with the texts in `levels` and `missing_values`: exactly, or by number."""

import math
from collections.abc import Callable

import numpy as np

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.nodes import Node
from duckgower.reading.text import GAP_MARKERS, cell_numbers


def numbers_of(cells: tuple[str, ...], single: bool = False) -> dict[float, int]:
    """The numbers that cells stand for in a column that is not text, each with its first index."""
    numbers = cell_numbers(cells)
    if single:
        with np.errstate(over="ignore"):
            numbers = tuple(np.array(numbers, dtype=np.float32).tolist())
    found: dict[float, int] = {}
    for index, number in enumerate(numbers):
        if math.isfinite(number):
            found.setdefault(number, index)
    return found


def with_numbers(
    dialect: Dialect, value: Node, cells: tuple[str, ...], use: Callable[[dict[float, int]], Node]
) -> Node:
    """Uses the cells' numbers, rounded as the column's own type rounds them."""
    doubles, singles = numbers_of(cells), numbers_of(cells, single=True)
    if doubles == singles:
        return use(doubles)
    return sql.case((dialect.is_single(value), use(singles)), otherwise=use(doubles))


def typed_number(dialect: Dialect, value: Node) -> Node:
    """A number, truth value or time as a double. NULL for text."""
    return dialect.as_number(value, lambda _: sql.NULL)


def is_marker(dialect: Dialect, value: Node) -> Node:
    """Whether the value's text, such as NA, stands for a gap wherever a number is expected."""
    return sql.among(dialect.trimmed(dialect.exact_text(value)), GAP_MARKERS)


def is_missing(dialect: Dialect, value: Node, missing_values: tuple[str, ...]) -> Node:
    """Whether a value that is not NULL stands for a gap."""
    missing = dialect.not_finite(value)
    if numbers_of(missing_values):
        number = typed_number(dialect, value)
        listed = with_numbers(dialect, value, missing_values, lambda each: sql.among(number, each))
        missing = sql.either(missing, listed)
    if not missing_values:
        return missing
    as_text = sql.among(dialect.exact_text(value), missing_values)
    return sql.case((dialect.is_text(value), as_text), otherwise=missing)
