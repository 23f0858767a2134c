"""Spark SQL. It refuses casts between unrelated types, so values travel through text."""

from collections.abc import Sequence

from sqlglot import exp

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import UNFOLDABLE, Body, Dialect
from duckgower.compiler.nodes import Node
from duckgower.reading.text import TRUTH_WORDS

_DATE = r"^\s*\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d+)?)?\s*$"
_NUMBER = r"(?i)^\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)\s*$"
_DIGITS = r"^\s*[-+]?\d*\.?\d*\s*$"
_EXACT_TYPES = "[a-z]*int|decimal.*"
_SPACE = r"[\t-\r\x1C-\x1F\x85\p{Z}]"  # base.WHITE_SPACE, in few letters
COMPOSABLE = (
    r"[\p{M}\p{Cn}\u0374\u037E\u0387\u0958-\u095F\u09DC-\u09DF\u0A33-\u0A5E\u0B5C\u0B5D"
    r"\u0F43-\u0F69\u1100-\u11FF\u1F71-\u1FFD\u2000\u2001\u2126\u212A\u212B\u2329\u232A\u2ADC"
    r"\uF900-\uFB4E\x{1D15E}-\x{1D1C0}\x{2F800}-\x{2FA1D}]"
)
"""Text without these characters is in composed form (NFC) already. Spark cannot compose text."""
_WITH_OFFSET = "yyyy-MM-dd HH:mm:ss.SSSSSSXXXXX"
_MIDNIGHT = sql.text("$1 00:00:00")


def _matches(text: Node, pattern: str) -> Node:
    return sql.call("regexp_like", text, sql.text(pattern))


def _has_type(value: Node, pattern: str) -> Node:
    return _matches(sql.call("typeof", value), f"^({pattern})$")


def _double(text: Node) -> Node:
    # A bare cast would take Java's literals too, such as 1d and 0x1p3.
    return sql.case((_matches(text, _NUMBER), sql.try_cast(text, "DOUBLE")))


def _seconds(timestamp: Node) -> Node:
    return sql.over(sql.call("unix_micros", timestamp), 1e6)


def _seconds_in_utc(text: Node) -> Node:
    # Only a date that has a time may have a zone.
    full = sql.call("regexp_replace", sql.call("trim", text), sql.text(r"^(.{10})$"), _MIDNIGHT)
    return _seconds(sql.try_cast(sql.joined(full, sql.text("Z")), "TIMESTAMP_LTZ"))


class Spark(Dialect):
    name = "spark"
    text_type = "STRING"

    def bind(self, variable: str, values: Sequence[Node], body: Body) -> Node:
        bound = exp.Column(this=sql.name(variable))
        fields = [f"v{index}" for index in range(len(values))]
        named = (part for pair in zip(map(sql.text, fields), values, strict=True) for part in pair)
        result = body(*(exp.Dot(this=bound, expression=sql.name(field)) for field in fields))
        function = exp.Lambda(this=result, expressions=[sql.name(variable)])
        row = sql.call("array", sql.call("named_struct", *named))
        return sql.call("element_at", sql.call("transform", row, function), 1)

    def is_text(self, value: Node) -> Node:
        return _has_type(value, "(string|varchar|char).*")

    def is_single(self, value: Node) -> Node:
        return _has_type(value, "float")

    def is_boolean(self, value: Node) -> Node:
        return _has_type(value, "boolean")

    def as_number(self, value: Node, otherwise: Body) -> Node:
        text = self.as_text(value)
        # A zoned timestamp's text is in local time, which repeats an hour when the clocks go back.
        options = sql.call("map", sql.text("timestampFormat"), sql.text(_WITH_OFFSET))
        zoned = sql.call(
            "get_json_object",
            sql.call("to_json", sql.call("array", value), options),
            sql.text("$[0]"),
        )
        return sql.case(
            (_has_type(value, f"{_EXACT_TYPES}|double"), sql.try_cast(text, "DOUBLE")),
            (self.is_single(value), sql.cast(sql.try_cast(text, "FLOAT"), "DOUBLE")),
            (self.is_boolean(value), self.position(text, ("false", "true"))),
            (_has_type(value, "date|timestamp_ntz"), _seconds_in_utc(text)),
            (_has_type(value, "timestamp"), _seconds(sql.try_cast(zoned, "TIMESTAMP_LTZ"))),
            otherwise=otherwise(value),
        )

    def parse(self, text: Node, format: str | None = None) -> Node:
        return sql.case((_matches(text, _DATE), _seconds_in_utc(text)), otherwise=_double(text))

    def not_finite(self, value: Node) -> Node:
        spelled = sql.among(self.as_text(value), ("NaN", "Infinity", "-Infinity"))
        return sql.both(_has_type(value, "float|double"), spelled)

    def fail(self, message: Node) -> Node:
        return sql.call("raise_error", message)

    def exact_text(self, value: Node) -> Node:
        return sql.call("collate", self.as_text(value), sql.text("UTF8_BINARY"))

    def trimmed(self, text: Node) -> Node:
        return sql.call("regexp_replace", text, sql.text(rf"^{_SPACE}+|{_SPACE}+\z"), sql.text(""))

    def truth(self, value: Node) -> Node:
        # Two patterns, as Spark runs out of memory on hundreds of the usual chains of CASE.
        def spells(truth: float) -> Node:
            words = "|".join(word for word, meant in TRUTH_WORDS.items() if meant == truth)
            return _matches(self.exact_text(value), rf"(?i)^{_SPACE}*({words}){_SPACE}*\z")

        return sql.case((spells(1.0), 1.0), (spells(0.0), 0.0))

    def folded(self, value: Node, name: Node) -> Node:
        text = self.exact_text(value)
        trimmed = self.trimmed(text)
        return sql.case(
            (_matches(trimmed, COMPOSABLE), self.refuse(name, text, UNFOLDABLE)),
            otherwise=sql.call("lower", self.without_special_capitals(trimmed)),
        )

    def spells(self, first: Node, second: Node) -> Node:
        def either(pattern: str) -> Node:
            return sql.either(_has_type(first, pattern), _has_type(second, pattern))

        def same(read: Body) -> Node:
            return sql.equal(read(self.exact_text(first)), read(self.exact_text(second)))

        def digits(text: Node) -> Node:
            return sql.case((_matches(text, _DIGITS), sql.try_cast(text, "DECIMAL(38, 18)")))

        return sql.case(
            (either("boolean"), sql.equal(self.truth(first), self.truth(second))),
            (either(_EXACT_TYPES), same(digits)),
            (either("float|double"), same(_double)),
            otherwise=sql.equal(first, second),
        )

    def is_finite(self, value: Node) -> Node:
        return sql.below(sql.call("abs", value), sql.cast(sql.text("Infinity"), "DOUBLE"))

    def members(self, value: Node) -> Node:
        return sql.call("array_distinct", sql.call("array_compact", value))

    def size(self, members: Node) -> Node:
        return sql.call("array_size", members)
