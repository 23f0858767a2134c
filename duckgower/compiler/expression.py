"""One measure as one expression, for DuckDB or another engine."""

from collections.abc import Sequence
from functools import partial

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects import DIALECTS, Dialect
from duckgower.compiler.measures import FORMULAS, Pair
from duckgower.compiler.nodes import Node
from duckgower.compiler.places import side
from duckgower.errors import GowerError, Problems, suggest
from duckgower.schema.attributes import Attribute


def _measure(dialect: Dialect, attributes: Sequence[Attribute], measure: str, *tables: str) -> Node:
    def from_places(*places: Node) -> Node:
        pair = Pair.of_places(dialect, attributes, places[::2], places[1::2])
        return FORMULAS[measure](pair)

    if 2 * len(attributes) > dialect.most_places:
        rows = (partial(sql.column, table) for table in tables)
        return FORMULAS[measure](Pair.of_rows(dialect, attributes, *rows))
    sides = (
        side(dialect, each, sql.column(table, each.name)) for each in attributes for table in tables
    )
    return dialect.let([each.place for each in sides], from_places)


def compile_measure(
    attributes: Sequence[Attribute], measure: str, dialect: str, left: str, right: str
) -> str:
    """The measure between the current rows of the table aliases `left` and `right`."""
    if measure not in FORMULAS:
        raise GowerError(f"unknown measure {measure!r}; {suggest(str(measure), FORMULAS)}")
    if dialect not in DIALECTS:
        raise GowerError(f"dialect {dialect!r} is not supported; {suggest(str(dialect), DIALECTS)}")
    for argument, alias in (("left", left), ("right", right)):
        if not isinstance(alias, str) or not alias:
            raise GowerError(f"{argument} is {alias!r}; give the alias of a table, such as 'a'")
    writer = DIALECTS[dialect]()
    problems = Problems(f"dialect {dialect!r}")
    for attribute in attributes:
        if attribute.kind == "set" and not writer.has_lists:
            problems.add(attribute.name, "kind 'set' is not supported; give it weight 0")
    problems.check()
    return f"({writer.write(_measure(writer, attributes, measure, left, right))})"
