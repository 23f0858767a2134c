"""What defines a kind, and the pieces that most kinds are made of."""

from collections.abc import Callable
from typing import NamedTuple, Self

from duckgower.compiler import nodes as sql
from duckgower.compiler import rulers
from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.nodes import Node
from duckgower.schema.attributes import Attribute


class Side(NamedTuple):
    """One attribute of one row."""

    column: Node
    """A short expression of the column's own type, for tests of that type."""
    value: Node
    """What was read from the column."""
    place: Node
    """What is compared, such as a number after its warp, or a text's bigrams."""
    known: Node
    """True unless this is a gap, and then false or NULL. It need not compute the place."""

    @classmethod
    def of(cls, column: Node, value: Node, place: Node) -> Self:
        """A side whose value is NULL for every gap."""
        return cls(column, value, place, sql.not_null(value))


class Kind(NamedTuple):
    read: Callable[[Dialect, Attribute, Node], Side]
    """Takes a column of any type."""
    similarity: Callable[[Dialect, Attribute, Side, Side], Node]
    """s, or 0 if the two sides are not comparable. Never NULL."""
    size: Callable[[Dialect, Node], Node] | None = None
    """For a kind in which two absences are not comparable: how much of a place is present."""
    is_known: Callable[[Node], Node] = sql.not_null
    """Tells a gap from the last of the `stored` parts."""
    needs_value: bool = False
    """Whether `similarity` needs the value beside the place, even once a row has been read."""
    dialects: tuple[str, ...] = ("duckdb", "postgres", "spark", "sqlite")
    """Those that can compute it."""

    @property
    def width(self) -> int:
        """How many parts are `stored`."""
        return 2 if self.needs_value else 1

    def stored(self, side: Side) -> list[Node]:
        """What to compute once for a row that will be compared many times."""
        return [side.place, side.value][: self.width]

    def restored(self, *stored: Node) -> Side:
        """The side again, from the names under which its `stored` parts are held."""
        return Side(stored[-1], stored[-1], stored[0], self.is_known(stored[-1]))


def read_once(
    dialect: Dialect, attribute: Attribute, column: Node, reader: Callable[..., Node]
) -> Node:
    """reader(dialect, attribute, column, name), shared by all attributes that read alike."""
    key = reader, attribute.levels, attribute.missing_values, attribute.format
    return dialect.shared(
        key,
        [column, sql.text(attribute.name)],
        lambda value, name: reader(dialect, attribute, value, name),
    )


def graded(dialect: Dialect, attribute: Attribute, distance: Node) -> Node:
    """1 - min(1, d)^power, and 0 for NULL."""
    capped, power = dialect.capped(distance), attribute.power
    return sql.minus(1.0, capped if power == 1 else dialect.power(capped, power))


def along_ruler(dialect: Dialect, attribute: Attribute, left: Side, right: Side) -> Node:
    """The similarity of two places that are single numbers."""
    distance = rulers.distance(dialect, attribute.ruler, left.place, right.place)
    return graded(dialect, attribute, distance)
