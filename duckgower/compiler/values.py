"""Reads a column of any type as what its attribute compares: a number, index, label or set."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.nodes import Branch, Node
from duckgower.reading.text import GAP_MARKERS, TRUTH_WORDS, cell_numbers
from duckgower.schema.attributes import Attribute

NUMERIC_KINDS = ("quantitative", "circular")


def refuse(dialect: Dialect, name: Node, value: Node, problem: str) -> Node:
    """An error that names the attribute and the value."""
    place = sql.joined(sql.joined(name, sql.text(": '")), dialect.as_text(value))
    return dialect.fail(sql.joined(place, sql.text(f"' {problem}")))


def _numbers(cells: tuple[str, ...], single: bool = False) -> dict[float, int]:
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


def _by_width(
    dialect: Dialect, value: Node, cells: tuple[str, ...], use: Callable[[dict[float, int]], Node]
) -> Node:
    """Uses the cells' numbers, rounded as the column's own type rounds them."""
    doubles, singles = _numbers(cells), _numbers(cells, single=True)
    if doubles == singles:
        return use(doubles)
    return sql.case((dialect.is_single(value), use(singles)), otherwise=use(doubles))


def _typed_number(dialect: Dialect, value: Node) -> Node:
    return dialect.as_number(value, lambda _: sql.NULL)


def _is_missing(dialect: Dialect, attribute: Attribute, value: Node) -> Node:
    """Whether a label or level that is not NULL stands for a gap."""
    cells = attribute.missing_values
    missing = dialect.not_finite(value)
    if _numbers(cells):
        number = _typed_number(dialect, value)
        listed = _by_width(dialect, value, cells, lambda numbers: sql.among(number, numbers))
        missing = sql.either(missing, listed)
    if not cells:
        return missing
    as_text = sql.among(dialect.as_text(value), cells)
    return sql.case((dialect.is_text(value), as_text), otherwise=missing)


def _lookup(dialect: Dialect, key: Node, keys: Sequence[str | float], to: Sequence[float]) -> Node:
    if not keys:
        return sql.NULL
    if list(keys) == list(to) == [0, 1]:
        return sql.case((sql.among(key, keys), key))
    position = dialect.position(key, keys)
    return position if list(to) == list(range(len(to))) else dialect.item(to, position)


def _number(dialect: Dialect, attribute: Attribute, value: Node, name: Node) -> Node:
    cells = attribute.missing_values
    problem = "is not a number or a time; correct it, or list it in missing_values"

    def from_text(value: Node) -> Node:
        text = dialect.as_text(value)
        gap = sql.either(sql.is_null(value), sql.among(dialect.trimmed(text), GAP_MARKERS))
        parsed = sql.call("coalesce", dialect.parse(text), refuse(dialect, name, value, problem))
        gap = sql.either(gap, sql.among(text, cells)) if cells else gap
        return sql.case((gap, sql.NULL), otherwise=parsed)

    number = dialect.as_number(value, from_text)
    if not _numbers(cells):
        return number

    def without(numbers: dict[float, int]) -> Node:
        return dialect.let(
            [number], lambda x: sql.case((sql.among(x, numbers), sql.NULL), otherwise=x)
        )

    return _by_width(dialect, value, cells, without)


def _level(dialect: Dialect, attribute: Attribute, value: Node, name: Node) -> Node:
    levels, text = attribute.levels, dialect.as_text(value)
    if levels:
        problem = "is not among the levels; add it to levels, or list it in missing_values"
        from_text = dialect.position(text, levels)
    else:
        problem = "is not a truth value; set levels to [absent, present], or use missing_values"
        word = sql.call("lower", dialect.trimmed(text))
        from_text = _lookup(dialect, word, list(TRUTH_WORDS), list(TRUTH_WORDS.values()))
    number = _typed_number(dialect, value)
    from_number = _by_width(
        dialect,
        value,
        levels or ("0", "1"),
        lambda numbers: _lookup(dialect, number, list(numbers), list(numbers.values())),
    )
    index = sql.case((dialect.is_text(value), from_text), otherwise=from_number)
    gap = sql.either(sql.is_null(value), _is_missing(dialect, attribute, value))
    checked = sql.call("coalesce", index, refuse(dialect, name, value, problem))
    branches: list[Branch] = [(gap, sql.NULL)]
    if not levels and not _numbers(attribute.missing_values):
        branches.insert(0, (dialect.is_boolean(value), number))
    return sql.case(*branches, otherwise=checked)


def _label(dialect: Dialect, attribute: Attribute, value: Node, name: Node) -> Node:
    return sql.case((_is_missing(dialect, attribute, value), sql.NULL), otherwise=value)


_READERS = {
    **dict.fromkeys(NUMERIC_KINDS, _number),
    **dict.fromkeys(("ordinal", "dichotomous"), _level),
    "qualitative": _label,
}


def read(dialect: Dialect, attribute: Attribute, column: Node) -> Node:
    """The column's value. A gap is NULL, or for the numeric kinds also NaN or infinite."""
    if attribute.kind == "set":
        return dialect.members(column)
    reader = _READERS[attribute.kind]
    return dialect.shared(
        (reader, attribute.levels, attribute.missing_values),
        [column, sql.text(attribute.name)],
        lambda value, name: reader(dialect, attribute, value, name),
    )
