"""What the compiler asks of an engine, with the answers that most engines share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import count
from typing import ClassVar

from sqlglot import exp

from duckgower.compiler import nodes as sql
from duckgower.compiler.nodes import Branch, Node, Operand
from duckgower.reading.text import TRUTH_WORDS

Body = Callable[..., Node]
"""Builds an expression from the nodes that stand for its variables."""

WHITE_SPACE = (
    *(*range(0x09, 0x0E), *range(0x1C, 0x21), 0x85, 0xA0, 0x1680),
    *(*range(0x2000, 0x200B), 0x2028, 0x2029, 0x202F, 0x205F, 0x3000),
)
"""The code points that are trimmed off labels and gap markers, as by Python's `strip`."""

UNFOLDABLE = "has a character that this engine cannot fold; set scale to 'exact'"


class Dialect(ABC):
    """Writes one piece of SQL. No column's type is known, so every method must suit any type."""

    name: ClassVar[str]
    text_type: ClassVar[str] = "TEXT"
    binary_collation: ClassVar[str] = "C"
    reads_formats: ClassVar[bool] = False
    most_places: ClassVar[int] = 1600
    """How many places one `let` may name up front. More are written out wherever they are used."""

    def __init__(self) -> None:
        self._serials = count(1)

    def write(self, node: Node) -> str:
        return node.sql(self.name, copy=False, normalize_functions=False)

    # Naming values

    def let(self, values: Sequence[Node], body: Body) -> Node:
        """The body, with each of the values written and computed only once."""
        if all(isinstance(value, exp.Column | exp.Dot) for value in values):
            return body(*values)
        return self.bind(f"_gower_{next(self._serials)}", values, body)

    def let_numbers(self, values: Sequence[Node], body: Body) -> Node:
        """As `let`, for any count of doubles."""
        return self.let(values, body)

    def bind(self, variable: str, values: Sequence[Node], body: Body) -> Node:
        fields = [f"v{index}" for index in range(len(values))]
        named = [
            exp.Alias(this=value, alias=sql.name(field))
            for value, field in zip(values, fields, strict=True)
        ]
        row = exp.Subquery(
            this=self.fenced(exp.Select(expressions=named)),
            alias=exp.TableAlias(this=sql.name(variable)),
        )
        result = body(*(sql.column(variable, field) for field in fields))
        return exp.Subquery(this=exp.Select(expressions=[result], from_=exp.From(this=row)))

    def fenced(self, select: exp.Select) -> exp.Select:
        """A subquery that the planner will not merge into the query around it."""
        return select

    def shared(self, key: Hashable, arguments: Sequence[Node], body: Body) -> Node:
        """The body on these arguments. Equal keys promise equal bodies, which may be stored."""
        return body(*arguments)

    # Reading a column

    @abstractmethod
    def is_text(self, value: Node) -> Node:
        """Whether the value is known by its text, as it is no number, truth value or time."""

    @abstractmethod
    def is_single(self, value: Node) -> Node:
        """Whether the value is a 32-bit float."""

    @abstractmethod
    def as_number(self, value: Node, otherwise: Body) -> Node:
        """A number or truth value as a double, a time as seconds, or else `otherwise` of it."""

    @abstractmethod
    def parse(self, text: Node, format: str | None = None) -> Node:
        """The number that the text spells, or NULL. There is no format unless `reads_formats`."""

    @abstractmethod
    def not_finite(self, value: Node) -> Node:
        """Whether a value of any type is NaN or an infinite number or date."""

    @abstractmethod
    def fail(self, message: Node) -> Node:
        """Stops the query, but only if a row reaches it."""

    def is_boolean(self, value: Node) -> Node:
        """True only if the value is a truth value."""
        return sql.FALSE

    def refuse(self, name: Node, value: Node, problem: str) -> Node:
        """An error that names the attribute and the value."""
        place = sql.joined(sql.joined(name, sql.text(": '")), self.as_text(value))
        return self.fail(sql.joined(place, sql.text(f"' {problem}")))

    # Text

    def as_text(self, value: Node) -> Node:
        return sql.cast(value, self.text_type)

    def exact_text(self, value: Node) -> Node:
        """The value as text that equals only the same characters, whatever its collation."""
        return sql.collated(self.as_text(value), self.binary_collation)

    @abstractmethod
    def trimmed(self, text: Node) -> Node:
        """Exact text without the WHITE_SPACE at its ends."""

    @abstractmethod
    def folded(self, value: Node, name: Node) -> Node:
        """The value's text trimmed, composed (NFC) and lowered letter by letter; or an error."""

    def without_special_capitals(self, text: Node) -> Node:
        """Lowers the capitals that some engines lower by their context or language."""
        return sql.call("translate", text, sql.text("IİΣ"), sql.text("ii" + "Σ".lower()))

    def truth(self, value: Node) -> Node:
        """1 or 0 if the value's text is a word for true or false, else NULL."""
        return self.lookup(sql.call("lower", self.trimmed(self.exact_text(value))), TRUTH_WORDS)

    # Labels

    def is_text_label(self, value: Node) -> Node:
        """Whether a label is compared by its text, and not by `same_value`."""
        return self.is_text(value)

    def same_value(self, first: Node, second: Node) -> Node:
        """Whether two labels are equal, neither of which is text."""
        return sql.equal(first, second)

    @abstractmethod
    def spells(self, first: Node, second: Node) -> Node:
        """Whether the one of two labels that is text spells the other."""

    # Lists of constants

    def lookup(self, key: Node, numbers: Mapping[str, float] | Mapping[float, int]) -> Node:
        """The number under this key, or NULL."""
        keys: list[str | float] = [*numbers]
        found = list(numbers.values())
        if not keys:
            return sql.NULL
        if keys == found == [0, 1]:
            return sql.case((sql.among(key, keys), key))
        position = self.position(key, keys)
        return position if found == list(range(len(found))) else self.item(found, position)

    def position(self, value: Node, items: Sequence[str | float]) -> Node:
        """Where the value first stands among the items, from 0, or NULL."""
        ifs = [
            exp.If(this=sql.constant(item), true=sql.number(float(index)))
            for index, item in enumerate(items)
        ]
        return exp.Case(this=value, ifs=ifs)

    def item(self, items: Sequence[float], index: Node) -> Node:
        """The item at an index from 0, or NULL for NULL."""

        def pick(index: Node) -> Node:
            pieces: list[Branch] = [
                (sql.at_most(index, at), float(item)) for at, item in enumerate(items)
            ]
            return sql.search([*pieces, (sql.TRUE, sql.NULL)])

        return self.let([index], pick)

    # Arithmetic

    def is_finite(self, value: Node) -> Node:
        return sql.below(sql.call("abs", value), sql.cast(sql.text("Infinity"), "FLOAT8"))

    def indicator(self, condition: Node) -> Node:
        """1 if the condition holds, and 0 if it is false or NULL."""
        return sql.case((condition, 1.0), otherwise=0.0)

    def least(self, first: Operand, second: Operand) -> Node:
        return sql.call("least", first, second)

    def greatest(self, first: Operand, second: Operand) -> Node:
        return sql.call("greatest", first, second)

    def capped(self, distance: Node) -> Node:
        """At most 1, and 1 for NULL and NaN."""
        return self.least(distance, 1.0)

    def power(self, distance: Node, exponent: float) -> Node:
        return sql.call("power", distance, exponent)

    def ratio(self, numerator: Node, denominator: Node) -> Node:
        """The quotient, where `floor` makes NULL of 0 / 0."""
        return sql.over(numerator, sql.call("nullif", denominator, 0.0))

    def floor(self, value: Node) -> Node:
        return sql.call("floor", value)

    # Sets

    def members(self, value: Node) -> Node:
        """A list without its NULLs and repeats."""
        raise NotImplementedError

    def size(self, members: Node) -> Node:
        return sql.call("cardinality", members)

    def common(self, first: Node, second: Node) -> Node:
        """How many members two sets share."""
        return self.size(sql.call("array_intersect", first, second))
