"""The kinds `ordinal` and `dichotomous`, whose values are indexes into a list of levels."""

from duckgower.compiler import nodes as sql
from duckgower.compiler import rulers
from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.kinds.base import Kind, Side, along_ruler, read_once
from duckgower.compiler.kinds.cells import is_missing, numbers_of, typed_number, with_numbers
from duckgower.compiler.nodes import Branch, Node
from duckgower.schema.attributes import Attribute


def _index(dialect: Dialect, attribute: Attribute, column: Node, name: Node) -> Node:
    """Where the value stands among the levels. Without levels, 0 for false and 1 for true."""
    levels, missing_values = attribute.levels, attribute.missing_values
    if levels:
        problem = "is not among the levels; add it to levels, or list it in missing_values"
        from_text = dialect.position(dialect.exact_text(column), levels)
    else:
        problem = "is not a truth value; set levels to [absent, present], or use missing_values"
        from_text = dialect.truth(column)
    number = typed_number(dialect, column)
    from_number = with_numbers(
        dialect, column, levels or ("0", "1"), lambda indexes: dialect.lookup(number, indexes)
    )
    index = sql.case((dialect.is_text(column), from_text), otherwise=from_number)
    gap = sql.either(sql.is_null(column), is_missing(dialect, column, missing_values))
    checked = sql.call("coalesce", index, dialect.refuse(name, column, problem))
    branches: list[Branch] = [(gap, sql.NULL)]
    if not levels and not numbers_of(missing_values):
        branches.insert(0, (dialect.is_boolean(column), number))  # It needs no check.
    return sql.case(*branches, otherwise=checked)


def _read(dialect: Dialect, attribute: Attribute, column: Node) -> Side:
    index = read_once(dialect, attribute, column, _index)
    place = rulers.place(dialect, attribute.ruler, index, sql.text(attribute.name))
    return Side.of(column, index, place)


def _both_present(dialect: Dialect, attribute: Attribute, left: Side, right: Side) -> Node:
    return dialect.indicator(sql.equal(sql.plus(left.place, right.place), 2.0))


ORDINAL = Kind(_read, along_ruler)
DICHOTOMOUS = Kind(_read, _both_present, size=lambda dialect, flag: flag)
