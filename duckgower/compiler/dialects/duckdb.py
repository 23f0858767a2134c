"""DuckDB. Its optimiser drops the branches that test for another type than a column has."""

from collections.abc import Sequence

from sqlglot import exp

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import Body, Dialect
from duckgower.compiler.nodes import Node
from duckgower.database import fixed_sql

_FLOATS = ("FLOAT", "DOUBLE")
_DATES = ("DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS")
_ZONED = "TIMESTAMP WITH TIME ZONE"


def _has_type(value: Node, pattern: str) -> Node:
    return sql.call("regexp_full_match", sql.call("typeof", value), sql.text(pattern))


def _is_one_of(value: Node, *types: str) -> Node:
    return sql.among(sql.call("typeof", value), types)


def _epoch(value: Node, type_name: str) -> Node:
    return sql.call("epoch", sql.try_cast(value, type_name))


def _list(items: Sequence[Node]) -> Node:
    return sql.call("list_value", *items)


def _apply(variable: str, value: Node, body: Node) -> Node:
    function = exp.Lambda(this=body, expressions=[sql.name(variable)], colon=True)
    return sql.call("list_extract", sql.call("list_transform", _list([value]), function), 1)


class DuckDB(Dialect):
    name = "duckdb"
    most_places = 0  # A lambda costs more than reading twice.

    def bind(self, variable: str, values: Sequence[Node], body: Body) -> Node:
        # A lambda, as a subquery may not stand in every join condition.
        bound = exp.Column(this=sql.name(variable))
        if len(values) == 1:
            return _apply(variable, values[0], body(bound))
        fields = (sql.call("struct_extract", bound, index + 1) for index in range(len(values)))
        return _apply(variable, sql.call("row", *values), body(*fields))

    def let_numbers(self, values: Sequence[Node], body: Body) -> Node:
        # Reading one field of a struct takes time for all of its fields; a list has no such cost.
        def unpacked(numbers: Node) -> Node:
            return body(*(sql.call("list_extract", numbers, at + 1) for at in range(len(values))))

        return self.let([_list(values)], unpacked)

    def is_text(self, value: Node) -> Node:
        return _has_type(value, r"(?s)VARCHAR.*|JSON|UUID|ENUM.*")

    def is_single(self, value: Node) -> Node:
        return _is_one_of(value, "FLOAT")

    def is_boolean(self, value: Node) -> Node:
        return _is_one_of(value, "BOOLEAN")

    def as_number(self, value: Node, otherwise: Body) -> Node:
        def seconds(value: Node) -> Node:
            with_offset = sql.joined(sql.text("1970-01-01 "), self.as_text(value))
            return sql.case(
                (_is_one_of(value, *_DATES), _epoch(value, "TIMESTAMP")),
                (_is_one_of(value, _ZONED), _epoch(value, "TIMESTAMPTZ")),
                (_is_one_of(value, "TIME", "TIME_NS"), _epoch(value, "TIME")),
                (_is_one_of(value, "TIME WITH TIME ZONE"), _epoch(with_offset, "TIMESTAMPTZ")),
                (_is_one_of(value, "INTERVAL"), _epoch(value, "INTERVAL")),
                otherwise=otherwise(value),
            )

        plain = _has_type(value, r"U?[A-Z]*INT(EGER)?|FLOAT|DOUBLE|BOOLEAN|BIGNUM|DECIMAL.*\)")
        return sql.case(
            (plain, sql.try_cast(value, "DOUBLE")), otherwise=self.let([value], seconds)
        )

    def parse(self, text: Node) -> Node:
        lines = fixed_sql("text_as_number").splitlines()
        reading = " ".join(line.strip() for line in lines if not line.startswith("--"))
        return _apply("value", text, sql.keyword(reading))

    def not_finite(self, value: Node) -> Node:
        def as_(type_name: str) -> Node:
            return sql.negated(self.is_finite(sql.try_cast(value, type_name)))

        return sql.case(
            (_is_one_of(value, *_FLOATS), as_("DOUBLE")),
            (_is_one_of(value, *_DATES, _ZONED), as_("TIMESTAMP")),
            otherwise=sql.FALSE,
        )

    def fail(self, message: Node) -> Node:
        return sql.call("error", message)

    def trimmed(self, text: Node) -> Node:
        return sql.call("trim", text, sql.keyword(r"e' \t\n\r' || chr(160)"))

    def position(self, value: Node, items: Sequence[str | float]) -> Node:
        options = _list([sql.constant(item) for item in items])
        return sql.minus(sql.call("list_position", options, value), 1.0)

    def item(self, items: Sequence[float], index: Node) -> Node:
        options = _list([sql.number(float(item)) for item in items])
        return sql.call("list_extract", options, sql.plus(sql.cast(index, "BIGINT"), 1))

    def same_label(self, first: Node, second: Node) -> Node:
        # A column of bare NULLs may be INTEGER, to which = would fail to cast the other's text.
        alike = sql.equal(sql.call("typeof", first), sql.call("typeof", second))
        known = sql.negated(sql.either(sql.is_null(first), sql.is_null(second)))
        return sql.case((sql.either(alike, known), sql.equal(first, second)))

    def is_finite(self, value: Node) -> Node:
        return sql.call("isfinite", value)

    def indicator(self, condition: Node) -> Node:
        return sql.cast(sql.is_(condition, sql.TRUE), "DOUBLE")

    def ratio(self, numerator: Node, denominator: Node) -> Node:
        # nullif would compute the denominator twice.
        return sql.over(numerator, denominator)

    def floor(self, value: Node) -> Node:
        return sql.try_cast(super().floor(value), "BIGINT")

    def members(self, value: Node) -> Node:
        return sql.call("list_distinct", value)

    def size(self, members: Node) -> Node:
        return sql.call("array_length", members)
