"""The kinds `quantitative` and `circular`: numbers, times, and text that spells either."""

from duckgower.compiler import nodes as sql
from duckgower.compiler import rulers
from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.kinds.base import Kind, Side, along_ruler, read_once
from duckgower.compiler.kinds.cells import is_marker, numbers_of, with_numbers
from duckgower.compiler.nodes import Node
from duckgower.schema.attributes import Attribute
from duckgower.schema.scales import Shape


def _number(dialect: Dialect, attribute: Attribute, column: Node, name: Node) -> Node:
    """The column as a double. A gap is NULL, NaN or infinite."""
    cells = attribute.missing_values
    problem = "is not a number or a time; correct it, or list it in missing_values"

    def from_text(value: Node) -> Node:
        text = dialect.exact_text(value)
        gap = sql.either(sql.is_null(value), is_marker(dialect, value))
        gap = sql.either(gap, sql.among(text, cells)) if cells else gap
        parsed = dialect.parse(text, attribute.format)
        checked = sql.call("coalesce", parsed, dialect.refuse(name, value, problem))
        return sql.case((gap, sql.NULL), otherwise=checked)

    number = dialect.as_number(column, from_text)
    if not numbers_of(cells):
        return number

    def unlisted(x: Node) -> Node:
        listed = with_numbers(dialect, column, cells, lambda numbers: sql.among(x, numbers))
        return sql.case((listed, sql.NULL), otherwise=x)

    return dialect.let([number], unlisted)


def _read(dialect: Dialect, attribute: Attribute, column: Node) -> Side:
    ruler = attribute.ruler

    def place_of(value: Node, name: Node) -> Node:
        return dialect.let(
            [value],
            lambda x: sql.case((dialect.is_finite(x), rulers.place(dialect, ruler, x, name))),
        )

    value = read_once(dialect, attribute, column, _number)
    key = (ruler.warp, ruler.spread if ruler.shape == Shape.CIRCLE else None)
    place = dialect.shared(key, [value, sql.text(attribute.name)], place_of)
    return Side(column, value, place, dialect.is_finite(value))


def _similarity(dialect: Dialect, attribute: Attribute, left: Side, right: Side) -> Node:
    if attribute.ruler.shape == Shape.LINE and attribute.ruler.warp is None:
        # The cap makes a distance of 1 from every form of gap, so none need be made NULL first.
        left, right = (side._replace(place=side.value) for side in (left, right))
    return along_ruler(dialect, attribute, left, right)


QUANTITATIVE = Kind(_read, _similarity)
CIRCULAR = Kind(_read, along_ruler)
