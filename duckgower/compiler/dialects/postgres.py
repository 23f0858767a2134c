"""PostgreSQL. It refuses casts between unrelated types, so values travel through text."""

from sqlglot import exp

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import Body, Dialect
from duckgower.compiler.nodes import Node

_NUMBER = r"^\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)\s*$"
_DATE = r"^\s*\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?\s*$"
_NUMBERS = ("smallint", "integer", "bigint", "numeric", "double precision")
_ZONED, _UNZONED = "timestamp with time zone", "timestamp without time zone"
_TIMES = {
    "TIMESTAMP": ("date", _UNZONED),
    "TIMESTAMPTZ": (_ZONED,),
    "INTERVAL": ("interval", "time without time zone"),
    "TIMETZ": ("time with time zone",),
}
_FRACTIONAL = ("real", "double precision", "numeric", "date", _ZONED, _UNZONED)
_MEMBER = sql.column("_gower_set", "member")


def _is_one_of(value: Node, *types: str) -> Node:
    return sql.among(sql.cast(sql.call("pg_typeof", value), "TEXT"), types)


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
        return sql.negated(_is_one_of(value, *_NUMBERS, "real", "boolean", *times))

    def is_single(self, value: Node) -> Node:
        return _is_one_of(value, "real")

    def as_number(self, value: Node, otherwise: Body) -> Node:
        text = self.as_text(value)
        return sql.case(
            (_is_one_of(value, *_NUMBERS), _convert(text, "FLOAT8")),
            (self.is_single(value), sql.cast(_convert(text, "REAL"), "FLOAT8")),
            (_is_one_of(value, "boolean"), self.position(text, ("false", "true"))),
            *((_is_one_of(value, *types), _epoch(text, to)) for to, types in _TIMES.items()),
            otherwise=otherwise(value),
        )

    def parse(self, text: Node) -> Node:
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

    def power(self, distance: Node, exponent: float) -> Node:
        # A result that underflows is an error here.
        smallest = 1e-100 ** (1 / exponent) if exponent > 1 else 0.0
        return super().power(self.greatest(distance, smallest), exponent)

    def ratio(self, numerator: Node, denominator: Node) -> Node:
        # Literals are NUMERIC, and so is a sum of nothing else.
        return super().ratio(sql.cast(numerator, "FLOAT8"), denominator)

    def members(self, value: Node) -> Node:
        distinct = _unnested(value, sql.negated(sql.is_null(_MEMBER))).distinct(copy=False)
        return sql.case((sql.negated(sql.is_null(value)), sql.call("ARRAY", distinct)))

    def common(self, first: Node, second: Node) -> Node:
        shared = _unnested(first, sql.equal(_MEMBER, sql.call("ANY", second)))
        return self.size(sql.call("ARRAY", shared))
