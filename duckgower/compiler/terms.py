"""What one attribute of a pair of rows adds to the sums behind the measures."""

from collections.abc import Callable
from dataclasses import dataclass

from duckgower.compiler import nodes as sql
from duckgower.compiler import rulers
from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.kinds import KINDS, Side
from duckgower.compiler.kinds.base import graded
from duckgower.compiler.nodes import ONE, ZERO, Node
from duckgower.schema.attributes import Attribute


def has_ends(attribute: Attribute) -> bool:
    """Whether a gap hides a value between two ends, so that ls may be above 0."""
    return attribute.ruler.domain is not None and not attribute.compares_gaps


def _has_gap(x: Node, y: Node) -> Node:
    return sql.either(sql.is_null(x), sql.is_null(y))


@dataclass(frozen=True)
class Term:
    """Each method gives a number that is never NULL, before the weight."""

    dialect: Dialect
    attribute: Attribute
    left: Side
    right: Side

    def comparable(self) -> Node:
        """1 if the attribute counts in G."""
        if self.attribute.compares_gaps:
            return self.not_both_absent()
        if self._can_be_absent:
            return self.dialect.indicator(sql.below(0.0, self._present()))
        return self.both_known()

    def similarity(self) -> Node:
        """s, or 0 if the attribute is not comparable."""
        kind = KINDS[self.attribute.kind]
        similarity = kind.similarity(self.dialect, self.attribute, self.left, self.right)
        if not self.attribute.compares_gaps:
            return similarity
        known = sql.either(self.left.known, self.right.known)
        return sql.case((known, similarity), otherwise=1.0)

    def left_known(self) -> Node:
        """1 if the left row has no gap. An absent flag or an empty set is known."""
        return self._known(self.left)

    def both_known(self) -> Node:
        """1 if neither row has a gap."""
        return sql.times(self._known(self.left), self._known(self.right))

    def not_both_absent(self) -> Node:
        """1 if the attribute counts in the lower bound."""
        if not self._can_be_absent:
            return ONE
        return sql.minus(1.0, self.dialect.indicator(sql.equal(self._present(), 0.0)))

    def hopeful_gap(self) -> Node:
        """1 if a gap could hide a perfect match, which it cannot against an absence."""
        if self.attribute.compares_gaps:
            return ZERO
        if not self._can_be_absent:
            return sql.minus(1.0, self.both_known())

        def hopeful(x: Node, y: Node) -> Node:
            known = sql.call("coalesce", self._size(x), self._size(y), 1.0)
            return self.dialect.indicator(sql.both(_has_gap(x, y), sql.below(0.0, known)))

        return self._with_places(hopeful)

    def least_similarity(self) -> Node:
        """ls if a value is missing, else 0."""
        if not has_ends(self.attribute):
            return ZERO
        dialect, ruler = self.dialect, self.attribute.ruler
        ends = [sql.number(end) for end in rulers.ends(ruler)]

        def least(x: Node, y: Node) -> Node:
            # Two gaps may hide the two ends, so either end can stand in for one of them.
            known = sql.call("coalesce", x, y, ends[0])
            farthest = dialect.greatest(*(rulers.distance(dialect, ruler, known, e) for e in ends))
            least = graded(dialect, self.attribute, farthest)
            return sql.case((_has_gap(x, y), least), otherwise=0.0)

        return self._with_places(least)

    @property
    def _can_be_absent(self) -> bool:
        return KINDS[self.attribute.kind].size is not None

    def _known(self, side: Side) -> Node:
        return ONE if self.attribute.compares_gaps else self.dialect.indicator(side.known)

    def _size(self, place: Node) -> Node:
        size = KINDS[self.attribute.kind].size
        assert size is not None
        return size(self.dialect, place)

    def _present(self) -> Node:
        return sql.plus(self._size(self.left.place), self._size(self.right.place))

    def _with_places(self, body: Callable[[Node, Node], Node]) -> Node:
        return self.dialect.let([self.left.place, self.right.place], body)
