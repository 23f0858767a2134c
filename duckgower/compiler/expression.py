"""One measure as one expression, for DuckDB or another engine."""

from collections.abc import Sequence
from functools import partial

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects import DIALECTS, Dialect
from duckgower.compiler.kinds import KINDS
from duckgower.compiler.measures import FORMULAS, Pair, read_row, restored, stored
from duckgower.compiler.nodes import Node
from duckgower.errors import GowerError, Problems, suggest
from duckgower.schema.attributes import Attribute


def _measure(dialect: Dialect, attributes: Sequence[Attribute], measure: str, *tables: str) -> Node:
    rows = [read_row(dialect, attributes, partial(sql.column, table)) for table in tables]
    left, right = (stored(attributes, row) for row in rows)
    if len(left) + len(right) > dialect.most_places:
        return FORMULAS[measure](Pair.of(dialect, attributes, *rows))

    def from_names(*names: Node) -> Node:
        rows = restored(attributes, names[: len(left)]), restored(attributes, names[len(left) :])
        return FORMULAS[measure](Pair.of(dialect, attributes, *rows))

    return dialect.let([*left, *right], from_names)


def _check_support(dialect: Dialect, attributes: Sequence[Attribute]) -> None:
    problems = Problems(f"dialect {dialect.name!r}")
    for each in attributes:
        if dialect.name not in KINDS[each.kind].dialects:
            problems.add(each.name, f"kind {each.kind!r} is not supported; give it weight 0")
        elif each.format is not None and not dialect.reads_formats:
            problems.add(
                each.name,
                f"format {each.format!r} is not supported; store the column as numbers or times, "
                "and set format to NULL",
            )
    problems.check()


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
    _check_support(writer, attributes)
    return f"({writer.write(_measure(writer, attributes, measure, left, right))})"
