"""A schema as DuckDB macros that need neither Python nor the schema table."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from string import Template

from sqlglot import exp

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import Body
from duckgower.compiler.dialects.duckdb import DuckDB
from duckgower.compiler.kinds import KINDS
from duckgower.compiler.measures import FORMULAS, PARTS, Pair, Part, Row, read_row, restored, stored
from duckgower.compiler.nodes import Node
from duckgower.compiler.terms import Term
from duckgower.database import fixed_sql
from duckgower.errors import GowerError
from duckgower.measures import MEASURES, OVERLAP_TOLERANCE
from duckgower.schema.attributes import Attribute

_NARROW = 100
"""Up to this many attributes, scalars mention a row wherever they need it, which runs fastest.

DuckDB spells out all of a table's columns for each mention, so planning that is quadratic.
"""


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


def _narrow(script: _Script, attributes: Sequence[Attribute], measure: str, *rows: Node) -> Node:
    sides = (read_row(script, attributes, partial(_field, row)) for row in rows)
    return FORMULAS[measure](Pair.of(script, attributes, *sides))


def _all_parts(script: _Script, attributes: Sequence[Attribute], a: Node, b: Node) -> Node:
    """One list of every part of every attribute, which mentions each row only once."""

    def from_names(attribute: Attribute, *names: Node) -> Node:
        left, right = restored([attribute, attribute], names)
        term = Term(script, attribute, left, right)
        return sql.call("list_value", *(part(term) for part in PARTS))

    def read(attribute: Attribute, row: Node) -> list[Node]:
        # A lambda for each stored part: one around them all would nest deeper, and plan slowly.
        kind = KINDS[attribute.kind]

        def part(at: int, column: Node) -> Node:
            return kind.stored(kind.read(script, attribute, column))[at]

        field = _field(row, attribute.name)
        return [script.let([field], partial(part, at)) for at in range(kind.width)]

    def from_rows(left: Node, right: Node) -> Node:
        lists = (
            script.let([*read(each, left), *read(each, right)], partial(from_names, each))
            for each in attributes
        )
        return sql.call("flatten", sql.call("list_value", *lists))

    return script.let([a, b], from_rows)


def _wide(script: _Script, attributes: Sequence[Attribute], measure: str, *rows: Node) -> Node:
    def formula(numbers: Node) -> Node:
        def parts(part: Part) -> list[Node]:
            indexes = range(PARTS.index(part), len(PARTS) * len(attributes), len(PARTS))
            return [sql.call("list_extract", numbers, index + 1) for index in indexes]

        return FORMULAS[measure](Pair(script, attributes, parts))

    numbers = script.shared(_all_parts, rows, partial(_all_parts, script, attributes))
    return script.let([numbers], formula)


def _listed(script: _Script, columns: Mapping[str, Node]) -> str:
    named = (exp.Alias(this=node, alias=sql.name(name)) for name, node in columns.items())
    return ",\n        ".join(map(script.write, named))


def _joins(script: _Script, attributes: Sequence[Attribute]) -> None:
    source = read_row(script, attributes, partial(sql.column, "_gower_source"))
    places = {f"place{at}": node for at, node in enumerate(stored(attributes, source), start=1)}

    def row(table: str, prefix: str = "") -> Row:
        return restored(attributes, [sql.column(table, prefix + name) for name in places])

    joined = Pair.of(script, attributes, row("_gower_l"), row("_gower_r"))
    # The sum of similarities takes longest to plan, so it is written once and then named.
    pair = Pair.of(script, attributes, row("_gower_rows", "left_"), row("_gower_rows", "right_"))
    pair = replace(pair, sums={Term.similarity: sql.column("_gower_rows", "similarities")})
    script.fill(
        "compiled_joins",
        **{macro: script.public(macro) for macro in ("knn", "pairs")},
        **{macro: script.private(macro) for macro in ("placed", "scored", "checked")},
        table_query=fixed_sql("table_query"),
        overlap_tolerance=script.write(sql.number(OVERLAP_TOLERANCE)),
        places=_listed(script, places),
        similarities=script.write(joined.weighted(Term.similarity)),
        measures=_listed(script, {measure: FORMULAS[measure](pair) for measure in MEASURES}),
        compared=script.write(sql.total(pair.parts(Term.comparable))),
        known_in_both=script.write(pair.weighted(Term.both_known)),
        known=script.write(joined.weighted(Term.left_known)),
    )


def compile_macros(attributes: Sequence[Attribute], name: str) -> str:
    """CREATE MACRO statements for the five scalars, NAME_knn and NAME_pairs."""
    if not isinstance(name, str) or not name:
        raise GowerError(f"name is {name!r}; give a prefix for the macros, such as 'people'")
    script = _Script(name)
    scalar = _narrow if len(attributes) <= _NARROW else _wide
    for measure in FORMULAS:
        body = partial(scalar, script, attributes, measure)
        script.define(script.public(measure), ("a", "b"), body)
    _joins(script, attributes)
    return "\n".join(script.statements)
