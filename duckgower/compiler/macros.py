"""A schema as DuckDB macros that need neither Python nor the schema table."""

from collections.abc import Hashable, Sequence
from functools import partial
from string import Template

from sqlglot import exp

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import Body
from duckgower.compiler.dialects.duckdb import DuckDB
from duckgower.compiler.measures import FORMULAS, Pair, pair_of
from duckgower.compiler.nodes import Node
from duckgower.compiler.places import Side, side
from duckgower.compiler.terms import Term
from duckgower.errors import GowerError
from duckgower.reading.text import fixed_sql
from duckgower.schema.attributes import MEASURES, Attribute

_NARROW = 40
"""Up to this many attributes, a scalar is written for speed; beyond it, to be quick to bind."""


class _Script(DuckDB):
    """DuckDB's dialect, gathering statements. What attributes share becomes a helper macro."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix
        self._helpers: dict[Hashable, str] = {}
        self.statements: list[str] = []

    def public(self, suffix: str) -> str:
        return self.write(sql.name(f"{self._prefix}_{suffix}"))

    def private(self, suffix: str) -> str:
        return self.write(sql.name(f"_gower_{self._prefix}_{suffix}"))

    def define(self, macro: str, parameters: Sequence[str], body: Body) -> None:
        # Not columns, which `let` would repeat: an argument may be costly.
        written = self.write(body(*map(sql.keyword, parameters)))
        self.statements.append(
            f"CREATE OR REPLACE MACRO {macro}({', '.join(parameters)}) AS\n{written};\n"
        )

    def shared(self, key: Hashable, arguments: Sequence[Node], body: Body) -> Node:
        if key not in self._helpers:
            self._helpers[key] = self.private(f"helper{len(self._helpers) + 1}")
            parameters = [f"_gower_argument{index}" for index in range(len(arguments))]
            self.define(self._helpers[key], parameters, body)
        return sql.call(self._helpers[key], *arguments)

    def fill(self, template: str, **parts: str) -> None:
        self.statements.append(Template(fixed_sql(template)).substitute(parts))


def _field(row: Node, name: str) -> Node:
    return sql.call("struct_extract", row, sql.text(name))


def _scalar(
    script: _Script, attributes: Sequence[Attribute], measure: str, a: Node, b: Node
) -> Node:
    def formula(*rows: Node) -> Node:
        columns = (partial(_field, row) for row in rows)
        return FORMULAS[measure](pair_of(script, attributes, *columns))

    if len(attributes) <= _NARROW:
        return formula(a, b)
    # Each mention of a table alias spells out all of its columns.
    return script.let([a], lambda left: script.let([b], lambda right: formula(left, right)))


def _stored_pair(script: _Script, attributes: Sequence[Attribute], *tables: str) -> Pair:
    """The pair of two rows whose places are columns already."""
    terms = []
    for index, attribute in enumerate(attributes):
        places = (sql.column(table, f"p{index}") for table in tables)
        terms.append(Term(script, attribute, *(Side(place, place) for place in places)))
    return Pair(script, terms)


def _joins(script: _Script, attributes: Sequence[Attribute]) -> None:
    def listed(columns: dict[str, Node]) -> str:
        named = (exp.Alias(this=node, alias=sql.name(name)) for name, node in columns.items())
        return ",\n        ".join(map(script.write, named))

    places = {
        f"p{index}": side(script, each, sql.column("_gower_source", each.name)).place
        for index, each in enumerate(attributes)
    }
    pair = _stored_pair(script, attributes, "_gower_l", "_gower_r")
    with_itself = _stored_pair(script, attributes, "_gower_l", "_gower_l")
    compared = sql.cast(sql.total([term.comparable() for term in pair.terms]), "INTEGER")
    script.fill(
        "compiled_joins",
        knn=script.public("knn"),
        pairs=script.public("pairs"),
        placed=script.private("placed"),
        checked=script.private("checked"),
        places=listed(places),
        compared=script.write(compared),
        overlap=script.write(pair.weighted(Term.both_known)),
        known=script.write(with_itself.weighted(Term.both_known)),
        **{measure: script.write(FORMULAS[measure](pair)) for measure in MEASURES},
    )


def compile_macros(attributes: Sequence[Attribute], name: str) -> str:
    """CREATE MACRO statements for the five scalars, NAME_knn and NAME_pairs."""
    if not isinstance(name, str) or not name:
        raise GowerError(f"name is {name!r}; give a prefix for the macros, such as 'people'")
    script = _Script(name)
    for measure in FORMULAS:
        body = partial(_scalar, script, attributes, measure)
        script.define(script.public(measure), ("a", "b"), body)
    _joins(script, attributes)
    return "\n".join(script.statements)
