"""SQLite. A type belongs to each value, dates are text, and there are no lists and no NaN."""

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import UNFOLDABLE, WHITE_SPACE, Body, Dialect
from duckgower.compiler.nodes import Node, Operand

_INFINITY = sql.keyword("9e999")

FOLDABLE = (
    *((0x0001, 0x017F), (0x0218, 0x021B)),  # Latin
    *((0x0388, 0x03CE), (0x0386, 0x0386), (0x0400, 0x045F), (0x0490, 0x0491)),  # Greek, Cyrillic
    *((0x05D0, 0x05EA), (0x0621, 0x064A)),  # Hebrew and Arabic letters
    *((0x2010, 0x2027), (0x20A0, 0x20BF), (0x2122, 0x2122)),  # punctuation and currency signs
    *((0x3000, 0x3029), (0x3041, 0x3096), (0x30A1, 0x30FF), (0x4E00, 0x9FFF)),  # kana, Han
    (0xAC00, 0xD7A3),  # Hangul
)
"""Ranges of code points in which all text is in composed form (NFC). SQLite cannot compose text."""

_CAPITALS = "".join(
    letter
    for first, last in FOLDABLE
    for letter in map(chr, range(max(first, 0x80), last + 1))
    if letter != letter.lower()
)
"""SQLite's own `lower` knows ASCII alone."""


def _is_one_of(value: Node, *types: str) -> Node:
    return sql.among(sql.call("typeof", value), types)


class SQLite(Dialect):
    name = "sqlite"
    binary_collation = "BINARY"

    def is_text(self, value: Node) -> Node:
        return _is_one_of(value, "text")

    def is_single(self, value: Node) -> Node:
        return sql.FALSE

    def as_number(self, value: Node, otherwise: Body) -> Node:
        plain = _is_one_of(value, "integer", "real")
        return sql.case((plain, sql.cast(value, "REAL")), otherwise=otherwise(value))

    def parse(self, text: Node, format: str | None = None) -> Node:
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

    def trimmed(self, text: Node) -> Node:
        return sql.call("trim", text, sql.call("char", *WHITE_SPACE))

    def folded(self, value: Node, name: Node) -> Node:
        text = self.exact_text(value)

        def from_lower(label: Node) -> Node:
            ranges = (code for first, last in FOLDABLE for code in (first, ord("-"), last))
            other = sql.call("char", *map(ord, "*[^"), *ranges, *map(ord, "]*"))
            sizes = sql.call("length", label), sql.call("length", sql.cast(label, "BLOB"))
            return sql.case(
                (sql.equal(*sizes), label),
                (sql.call("glob", other, label), self.refuse(name, text, UNFOLDABLE)),
                otherwise=self._letter_by_letter(label),
            )

        return self.let([sql.call("lower", self.trimmed(text))], from_lower)

    def _letter_by_letter(self, label: Node) -> Node:
        small, letter = "".join(each.lower()[0] for each in _CAPITALS), "substr(rest, 1, 1)"
        lowered = f"substr('{small}' || {letter}, instr('{_CAPITALS}' || {letter}, {letter}), 1)"
        return sql.keyword(
            f"(WITH RECURSIVE _gower_fold(done, rest) AS (SELECT '', {self.write(label)} UNION ALL "
            f"SELECT done || {lowered}, substr(rest, 2) FROM _gower_fold WHERE rest <> '') "
            "SELECT done FROM _gower_fold WHERE rest = '')"
        )

    def spells(self, first: Node, second: Node) -> Node:
        def number(value: Node) -> Node:
            # Comparing converts the text only if all of it is a number.
            text, converted = self.as_text(value), sql.cast(value, "NUMERIC")
            is_code = sql.call("glob", sql.text("*[eE]*"), text)
            is_digits = sql.both(sql.equal(converted, text), sql.negated(is_code))
            return sql.case((sql.negated(self.is_text(value)), value), (is_digits, converted))

        return sql.equal(number(first), number(second))

    def is_finite(self, value: Node) -> Node:
        return sql.below(sql.call("abs", value), _INFINITY)

    def least(self, first: Operand, second: Operand) -> Node:
        return sql.call("min", first, second)

    def greatest(self, first: Operand, second: Operand) -> Node:
        return sql.call("max", first, second)

    def capped(self, distance: Node) -> Node:
        return sql.call("coalesce", super().capped(distance), 1.0)
