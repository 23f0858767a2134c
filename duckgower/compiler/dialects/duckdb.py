"""DuckDB. Its optimiser drops the branches that test for another type than a column has."""

from collections.abc import Sequence

from sqlglot import exp

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import WHITE_SPACE, Body, Dialect
from duckgower.compiler.nodes import Node
from duckgower.database import fixed_sql
from duckgower.reading.formats import format_sql

NUMBER_TYPES = r"U?[A-Z]*INT(EGER)?|BIGNUM|DECIMAL\([\d,]+\)|FLOAT|DOUBLE"
_MEASURED_TYPES = f"{NUMBER_TYPES}|BOOLEAN|DATE|TIME[A-Z_ ]*|INTERVAL"
_FLOATS = ("FLOAT", "DOUBLE")
_DATES = ("DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS")
_ZONED = "TIMESTAMP WITH TIME ZONE"
_SPACES = "[" + "".join(rf"\x{{{code:X}}}" for code in WHITE_SPACE) + "]+"
_SPELLED_TYPES = (
    *(("BOOLEAN",), ("FLOAT",), ("DOUBLE",), ("UUID",), ("INTERVAL",), ("DATE",), (_ZONED,)),
    *(("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS"), ("TIMESTAMP_NS",)),
    *(("TIME_NS", "TIME"), ("TIME WITH TIME ZONE",)),
)
"""Beside a label of one of these types, text is cast to the first type of its group."""


def has_type(value: Node, pattern: str) -> Node:
    return sql.call("regexp_full_match", sql.call("typeof", value), sql.text(pattern))


def each(items: Node, variable: str, body: Body) -> Node:
    """The list of what the body makes of each item."""
    result = body(exp.Column(this=sql.name(variable)))
    function = exp.Lambda(this=result, expressions=[sql.name(variable)], colon=True)
    return sql.call("list_transform", items, function)


def one_line(file: str) -> str:
    """The expression in a file of sql/, without its comments."""
    lines = fixed_sql(file).splitlines()
    return " ".join(line.strip() for line in lines if not line.startswith("--"))


def spliced(expression: str, value: Node) -> Node:
    """One of the expressions over `value` that the joins evaluate too."""
    return _apply("value", value, lambda _: sql.keyword(expression))


def _is_one_of(value: Node, *types: str) -> Node:
    return sql.among(sql.call("typeof", value), types)


def _replace_types(value: Node, types: Sequence[str], by: str) -> Node:
    for name in types:
        value = sql.call("replace_type", value, sql.cast(sql.NULL, name), sql.cast(sql.NULL, by))
    return value


# Under disable_timestamptz_casts, a cast that adds or drops a zone is refused even in a branch
# that is never taken. These two take such values through text.
def _as_unzoned(value: Node) -> Node:
    return sql.try_cast(_replace_types(value, [_ZONED], "VARCHAR"), "TIMESTAMP")


def _as_zoned(value: Node) -> Node:
    return sql.try_cast(_replace_types(value, _DATES, "VARCHAR"), _ZONED)


def _epoch(value: Node, type_name: str) -> Node:
    return sql.call("epoch", sql.try_cast(value, type_name))


def _list(items: Sequence[Node]) -> Node:
    return sql.call("list_value", *items)


def _apply(variable: str, value: Node, body: Body) -> Node:
    return sql.call("list_extract", each(_list([value]), variable, body), 1)


class DuckDB(Dialect):
    name = "duckdb"
    reads_formats = True
    most_places = 0  # A lambda costs more than reading twice.

    def bind(self, variable: str, values: Sequence[Node], body: Body) -> Node:
        # A lambda, as a subquery may not stand in every join condition.
        def unpacked(row: Node) -> Node:
            return body(*(sql.call("struct_extract", row, at + 1) for at in range(len(values))))

        if len(values) == 1:
            return _apply(variable, values[0], body)
        return _apply(variable, sql.call("row", *values), unpacked)

    def let_numbers(self, values: Sequence[Node], body: Body) -> Node:
        # Reading one field of a struct takes time for all of its fields; a list has no such cost.
        def unpacked(numbers: Node) -> Node:
            return body(*(sql.call("list_extract", numbers, at + 1) for at in range(len(values))))

        return self.let([_list(values)], unpacked)

    def is_text(self, value: Node) -> Node:
        return sql.negated(has_type(value, _MEASURED_TYPES))

    def is_text_label(self, value: Node) -> Node:
        return sql.negated(has_type(value, f"{_MEASURED_TYPES}|UUID"))

    def is_single(self, value: Node) -> Node:
        return _is_one_of(value, "FLOAT")

    def is_boolean(self, value: Node) -> Node:
        return _is_one_of(value, "BOOLEAN")

    def as_number(self, value: Node, otherwise: Body) -> Node:
        def seconds(value: Node) -> Node:
            with_offset = sql.joined(sql.text("1970-01-01 "), self.as_text(value))
            return sql.case(
                (_is_one_of(value, *_DATES), sql.call("epoch", _as_unzoned(value))),
                (_is_one_of(value, _ZONED), sql.call("epoch", _as_zoned(value))),
                (_is_one_of(value, "TIME", "TIME_NS"), _epoch(value, "TIME")),
                (_is_one_of(value, "TIME WITH TIME ZONE"), _epoch(with_offset, "TIMESTAMPTZ")),
                (_is_one_of(value, "INTERVAL"), _epoch(value, "INTERVAL")),
                otherwise=otherwise(value),
            )

        plain = has_type(value, f"{NUMBER_TYPES}|BOOLEAN")
        return sql.case(
            (plain, sql.try_cast(value, "DOUBLE")), otherwise=self.let([value], seconds)
        )

    def parse(self, text: Node, format: str | None = None) -> Node:
        plain = "text_as_number"  # Any format may hold it.
        return spliced(format_sql(format).replace(fixed_sql(plain), one_line(plain)), text)

    def not_finite(self, value: Node) -> Node:
        finite = sql.case(
            (_is_one_of(value, *_FLOATS), self.is_finite(sql.try_cast(value, "DOUBLE"))),
            (_is_one_of(value, *_DATES, _ZONED), self.is_finite(_as_unzoned(value))),
            otherwise=sql.TRUE,
        )
        return sql.negated(finite)

    def fail(self, message: Node) -> Node:
        return sql.call("error", message)

    def trimmed(self, text: Node) -> Node:
        # Most text starts and ends with a printed ASCII character, which is quick to see.
        codes = (sql.call("unicode", end) for end in (text, sql.call("array_extract", text, -1)))
        low, high = sql.number(ord("!")), sql.number(ord("~"))
        printed = (exp.Between(this=code, low=low, high=high) for code in codes)
        ends = sql.text(f"^{_SPACES}|{_SPACES}$")
        trimmed = sql.call("regexp_replace", text, ends, sql.text(""), sql.text("g"))
        return self.exact_text(sql.case((sql.both(*printed), text), otherwise=trimmed))

    def folded(self, value: Node, name: Node) -> Node:
        text = self.exact_text(value)
        folded = sql.call("lower", sql.call("nfc_normalize", self.trimmed(text)))
        return sql.case((has_type(value, r"(?s)VARCHAR|JSON|ENUM.*\)"), folded), otherwise=text)

    def same_value(self, first: Node, second: Node) -> Node:
        # Two texts never get here, but `=` would not bind if their collations differed.
        return sql.equal(_replace_types(first, ["VARCHAR"], "BLOB"), second)

    def spells(self, first: Node, second: Node) -> Node:
        def from_texts(type_name: Node, *texts: Node) -> Node:
            def equal_as(cast: str) -> Node:
                return sql.equal(*(sql.try_cast(text, cast) for text in texts))

            # A cast alone would round 7.4 to 7, and would read the code 12E3 as a number.
            digits = sql.call("regexp_full_match", sql.joined(*texts), sql.text(r"[-+.\d\s]*"))
            whole = sql.call("coalesce", equal_as("HUGEINT"), sql.TRUE)
            return sql.case(
                *((sql.among(type_name, types), equal_as(types[0])) for types in _SPELLED_TYPES),
                otherwise=sql.both(digits, sql.both(equal_as("DOUBLE"), whole)),
            )

        first_type, second_type = (sql.call("typeof", each) for each in (first, second))
        type_name = sql.case((self.is_text_label(first), second_type), otherwise=first_type)
        texts = (sql.call("trim", self.exact_text(each)) for each in (first, second))
        return self.let([type_name, *texts], from_texts)

    def position(self, value: Node, items: Sequence[str | float]) -> Node:
        options = _list([sql.constant(item) for item in items])
        return sql.minus(sql.call("list_position", options, value), 1.0)

    def item(self, items: Sequence[float], index: Node) -> Node:
        options = _list([sql.number(float(item)) for item in items])
        return sql.call("list_extract", options, sql.plus(sql.cast(index, "BIGINT"), 1))

    def is_finite(self, value: Node) -> Node:
        return sql.call("isfinite", value)

    def indicator(self, condition: Node) -> Node:
        never_null = isinstance(condition, exp.Is)
        return sql.cast(condition if never_null else sql.is_(condition, sql.TRUE), "DOUBLE")

    def ratio(self, numerator: Node, denominator: Node) -> Node:
        # nullif would compute the denominator twice, and some settings make 0 / 0 an error. These
        # crumbs change no other quotient, but make that one too large for the cast in `floor`.
        return sql.over(sql.plus(numerator, 1e-290), sql.plus(denominator, 1e-300))

    def floor(self, value: Node) -> Node:
        return sql.try_cast(super().floor(value), "BIGINT")

    def members(self, value: Node) -> Node:
        return sql.call("list_distinct", value)

    def size(self, members: Node) -> Node:
        return sql.call("array_length", members)
