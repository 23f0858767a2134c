"""PostgreSQL. It refuses casts between unrelated types, so values travel through text."""

from sqlglot import exp

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import WHITE_SPACE, Body, Dialect
from duckgower.compiler.nodes import Node

_NUMBER = r"^\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)\s*$"
_DATE = r"^\s*\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?\s*$"
_NUMBERS = ("smallint", "integer", "bigint", "numeric")
_FLOATS = ("real", "double precision")
_ZONED, _UNZONED = "timestamp with time zone", "timestamp without time zone"
_TIMES = {
    "TIMESTAMP": ("date", _UNZONED),
    "TIMESTAMPTZ": (_ZONED,),
    "INTERVAL": ("interval", "time without time zone"),
    "TIMETZ": ("time with time zone",),
}
_FRACTIONAL = (*_FLOATS, "numeric", "date", _ZONED, _UNZONED)
_SPACES = "[" + "".join(rf"\u{code:04X}" for code in WHITE_SPACE) + "]+"
_MEMBER = sql.column("_gower_set", "member")


def _is_one_of(value: Node, *types: str) -> Node:
    base = sql.call("coalesce", value, sql.NULL)  # This turns a domain into its base type.
    return sql.among(sql.cast(sql.call("pg_typeof", base), "TEXT"), types)


def _iso_text(value: Node) -> Node:
    """A time as JSON spells it, which DateStyle does not change."""
    return sql.call("btrim", sql.cast(sql.call("to_jsonb", value), "TEXT"), sql.text('"'))


def _convert(text: Node, type_name: str) -> Node:
    # Without the subquery, the planner would convert a constant even in a branch never taken.
    return sql.cast(exp.Subquery(this=exp.Select(expressions=[text])), type_name)


def _epoch(text: Node, type_name: str) -> Node:
    return sql.call("date_part", sql.text("epoch"), _convert(text, type_name))


def _unnested(members: Node, condition: Node) -> exp.Select:
    alias = exp.TableAlias(this=sql.name("_gower_set"), columns=[sql.name("member")])
    return exp.Select(
        expressions=[_MEMBER],
        from_=exp.From(this=exp.Table(this=sql.call("unnest", members), alias=alias)),
        where=exp.Where(this=condition),
    )


class Postgres(Dialect):
    name = "postgres"

    def fenced(self, select: exp.Select) -> exp.Select:
        return select.offset(0, copy=False)

    def is_text(self, value: Node) -> Node:
        times = (type_name for types in _TIMES.values() for type_name in types)
        return sql.negated(_is_one_of(value, *_NUMBERS, *_FLOATS, "boolean", *times))

    def is_single(self, value: Node) -> Node:
        return _is_one_of(value, "real")

    def as_number(self, value: Node, otherwise: Body) -> Node:
        text, time = self.as_text(value), _iso_text(value)
        return sql.case(
            (_is_one_of(value, *_NUMBERS), _convert(text, "FLOAT8")),
            (_is_one_of(value, *_FLOATS), self._float(value)),
            (_is_one_of(value, "boolean"), self.position(text, ("false", "true"))),
            *((_is_one_of(value, *types), _epoch(time, to)) for to, types in _TIMES.items()),
            otherwise=otherwise(value),
        )

    def _float(self, value: Node) -> Node:
        """A float of either width, from its bits. extra_float_digits may round its text."""
        # A row of one field is sent as 12 bytes of header, then the value. A real is padded.
        sent = sql.call("substr", sql.call("record_send", sql.call("ROW", value)), 13)
        digits = sql.joined(sql.text("x"), sql.call("encode", sent, sql.text("hex")))
        bits = sql.cast(sql.cast(digits, "BIT(64)"), "BIGINT")
        # How many bits stand below the exponent, and the exponent that stands for 1.
        layout = (
            sql.case((self.is_single(value), a), otherwise=b) for a, b in ((55, 52), (127, 1023))
        )

        def decoded(*names: Node) -> Node:
            bits, width, bias = map(self.write, names)
            exponent = f"(({bits} >> {width}) & (2 * {bias} + 1))"
            unit = f"(CAST(1 AS BIGINT) << {width})"
            fraction = f"({bits} & ({unit} - 1)) + least({exponent}, 1) * {unit}"
            scale = f"power(CAST(2 AS FLOAT8), greatest({exponent}, 1) - {bias} - {width})"
            return sql.keyword(
                f"CASE WHEN {exponent} <= 2 * {bias} THEN ({fraction}) * {scale} * sign({bits}) END"
            )

        number = self.let([bits, *layout], decoded)
        return sql.case((sql.not_null(value), number))

    def parse(self, text: Node, format: str | None = None) -> Node:
        return sql.case(
            (exp.RegexpILike(this=text, expression=sql.text(_NUMBER)), _convert(text, "FLOAT8")),
            (exp.RegexpILike(this=text, expression=sql.text(_DATE)), _epoch(text, "TIMESTAMP")),
        )

    def not_finite(self, value: Node) -> Node:
        spelled = sql.among(
            sql.call("lower", self.as_text(value)), ("nan", "infinity", "-infinity")
        )
        return sql.both(_is_one_of(value, *_FRACTIONAL), spelled)

    def fail(self, message: Node) -> Node:
        # Plain SQL cannot raise, but a failed cast quotes its input.
        return _convert(message, "FLOAT8")

    def trimmed(self, text: Node) -> Node:
        ends = sql.text(f"^{_SPACES}|{_SPACES}$")
        return sql.call("regexp_replace", text, ends, sql.text(""), sql.text("g"))

    def folded(self, value: Node, name: Node) -> Node:
        text = self.exact_text(value)
        # The database's own locale may know no letter beyond ASCII, and ICU's root locale does.
        letters = self.without_special_capitals(sql.call("normalize", self.trimmed(text)))
        return self.exact_text(sql.call("lower", sql.collated(letters, "und-x-icu")))

    def spells(self, first: Node, second: Node) -> Node:
        return sql.FALSE  # Such a query is refused, as `=` does not take text beside another type.

    def power(self, distance: Node, exponent: float) -> Node:
        # A result that underflows is an error here.
        smallest = 1e-100 ** (1 / exponent) if exponent > 1 else 0.0
        return super().power(self.greatest(distance, smallest), exponent)

    def ratio(self, numerator: Node, denominator: Node) -> Node:
        # Literals are NUMERIC, and so is a sum of nothing else.
        return super().ratio(sql.cast(numerator, "FLOAT8"), denominator)

    def members(self, value: Node) -> Node:
        distinct = _unnested(value, sql.not_null(_MEMBER)).distinct(copy=False)
        return sql.case((sql.not_null(value), sql.call("ARRAY", distinct)))

    def common(self, first: Node, second: Node) -> Node:
        shared = _unnested(first, sql.equal(_MEMBER, sql.call("ANY", second)))
        return self.size(sql.call("ARRAY", shared))
