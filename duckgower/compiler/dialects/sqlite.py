"""SQLite. A type belongs to each value, dates are text, and there are no lists and no NaN."""

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import Body, Dialect
from duckgower.compiler.nodes import Node, Operand

_INFINITY = sql.keyword("9e999")


def _is_one_of(value: Node, *types: str) -> Node:
    return sql.among(sql.call("typeof", value), types)


class SQLite(Dialect):
    name = "sqlite"
    has_lists = False

    def is_text(self, value: Node) -> Node:
        return _is_one_of(value, "text")

    def is_single(self, value: Node) -> Node:
        return sql.FALSE

    def as_number(self, value: Node, otherwise: Body) -> Node:
        plain = _is_one_of(value, "integer", "real")
        return sql.case((plain, sql.cast(value, "REAL")), otherwise=otherwise(value))

    def parse(self, text: Node) -> Node:
        # The cast takes any prefix. Comparing converts the text only if all of it is a number.
        number = sql.cast(text, "REAL")
        is_date = sql.call("glob", sql.text("[0-9][0-9][0-9][0-9]-*"), text)
        minute = sql.call("strftime", sql.text("%Y-%m-%d %H:%M"), text)
        seconds = sql.plus(
            sql.call("strftime", sql.text("%s"), minute), sql.call("strftime", sql.text("%f"), text)
        )
        return sql.case((sql.equal(number, text), number), (is_date, seconds))

    def not_finite(self, value: Node) -> Node:
        return sql.both(_is_one_of(value, "real"), sql.negated(self.is_finite(value)))

    def fail(self, message: Node) -> Node:
        # Only a trigger can raise, but the error for a bad JSON path quotes the path.
        return sql.call("json_extract", sql.text("{}"), message)

    def is_finite(self, value: Node) -> Node:
        return sql.below(sql.call("abs", value), _INFINITY)

    def least(self, first: Operand, second: Operand) -> Node:
        return sql.call("min", first, second)

    def greatest(self, first: Operand, second: Operand) -> Node:
        return sql.call("max", first, second)

    def capped(self, distance: Node) -> Node:
        return sql.call("coalesce", super().capped(distance), 1.0)
