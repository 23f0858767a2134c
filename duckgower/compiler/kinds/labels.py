"""The kind `qualitative`. A label's value keeps the column's type, and its place is its text."""

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.kinds.base import Kind, Side
from duckgower.compiler.kinds.cells import is_missing
from duckgower.compiler.nodes import Node
from duckgower.schema.attributes import Attribute


def _read(dialect: Dialect, attribute: Attribute, column: Node) -> Side:
    cells, is_folded = attribute.missing_values, attribute.scale == "folded"

    def value_of(column: Node) -> Node:
        return sql.case((is_missing(dialect, column, cells), sql.NULL), otherwise=column)

    def text_of(column: Node, name: Node) -> Node:
        text = dialect.exact_text(column)
        label = dialect.folded(column, name) if is_folded else text
        label = sql.case((sql.among(text, cells), sql.NULL), otherwise=label)
        return sql.case((dialect.is_text_label(column), label))

    value = dialect.shared(("label", cells), [column], value_of)
    text = dialect.shared(("text", cells, is_folded), [column, sql.text(attribute.name)], text_of)
    return Side.of(column, value, text)


def _similarity(dialect: Dialect, attribute: Attribute, left: Side, right: Side) -> Node:
    def same(a: Node, b: Node, x: Node, y: Node, x_text: Node, y_text: Node) -> Node:
        texts = dialect.is_text_label(a), dialect.is_text_label(b)
        known = sql.both(sql.not_null(x), sql.not_null(y))
        return sql.case(
            (sql.both(*texts), sql.equal(dialect.exact_text(x_text), dialect.exact_text(y_text))),
            (sql.either(*texts), sql.case((known, dialect.spells(a, b)))),
            otherwise=dialect.same_value(x, y),
        )

    parts = [left.column, right.column, left.value, right.value, left.place, right.place]
    # Where few pairs agree, a branch costs less than the arithmetic of `indicator`.
    return sql.case((dialect.shared("same label", parts, same), 1.0), otherwise=0.0)


QUALITATIVE = Kind(_read, _similarity, needs_value=True)
