"""What one attribute of a pair of rows adds to the sums behind the measures."""

from collections.abc import Callable
from dataclasses import dataclass

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.nodes import ONE, ZERO, Node
from duckgower.compiler.places import Side, ends
from duckgower.compiler.values import NUMERIC_KINDS
from duckgower.schema.attributes import Attribute
from duckgower.schema.scales import Shape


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
        ruler = self.attribute.ruler
        if self.attribute.compares_gaps:
            return self._with_places(
                lambda x, y: sql.case(
                    (sql.both(sql.is_null(x), sql.is_null(y)), 1.0),
                    otherwise=self._similarity(x, y),
                )
            )
        if ruler.shape == Shape.LINE and ruler.warp is None:
            # The cap makes a distance of 1 from every form of gap, so no branch is needed.
            return self._similarity(self.left.value, self.right.value)
        if ruler.shape in (Shape.LINE, Shape.LABEL, Shape.FLAG):
            return self._similarity(self.left.place, self.right.place)
        return self._with_places(self._similarity)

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
        low, high = map(sql.number, ends(self.attribute.ruler))

        def least(x: Node, y: Node) -> Node:
            # Two gaps may hide the two ends, so either end can stand in for one of them.
            known = sql.call("coalesce", x, y, low)
            farthest = self.dialect.greatest(*(self._distance(known, end) for end in (low, high)))
            return sql.case((_has_gap(x, y), self._graded(farthest)), otherwise=0.0)

        return self._with_places(least)

    @property
    def _can_be_absent(self) -> bool:
        return self.attribute.ruler.shape in (Shape.FLAG, Shape.SET)

    def _known(self, side: Side) -> Node:
        if self.attribute.compares_gaps:
            return ONE
        if self.attribute.kind in NUMERIC_KINDS and side.value is not side.place:
            return self.dialect.indicator(self.dialect.is_finite(side.value))
        return self.dialect.indicator(sql.negated(sql.is_null(side.value)))

    def _size(self, place: Node) -> Node:
        return self.dialect.size(place) if self.attribute.ruler.shape == Shape.SET else place

    def _present(self) -> Node:
        return sql.plus(self._size(self.left.place), self._size(self.right.place))

    def _with_places(self, body: Callable[[Node, Node], Node]) -> Node:
        return self.dialect.let([self.left.place, self.right.place], body)

    def _similarity(self, x: Node, y: Node) -> Node:
        match self.attribute.ruler.shape:
            case Shape.LABEL:
                return self.dialect.indicator(self.dialect.same_label(x, y))
            case Shape.FLAG:
                return self.dialect.indicator(sql.equal(sql.plus(x, y), 2.0))
        return self._graded(self._distance(x, y))

    def _graded(self, distance: Node) -> Node:
        """1 - d^power, and 0 for NULL."""
        capped, power = self.dialect.capped(distance), self.attribute.power
        return sql.minus(1.0, capped if power == 1 else self.dialect.power(capped, power))

    def _distance(self, x: Node, y: Node) -> Node:
        """d before the cap. NULL if there is none."""
        dialect, ruler = self.dialect, self.attribute.ruler
        if ruler.shape == Shape.SET:
            common = dialect.common(x, y)
            sizes = sql.plus(dialect.size(x), dialect.size(y))
            union = sql.minus(sizes, common)
            jaccard = sql.over(sql.times(1.0, sql.minus(union, common)), union)
            return sql.case((sql.below(0, sizes), jaccard))
        apart = sql.call("abs", sql.minus(x, y))
        if ruler.shape == Shape.CIRCLE:
            apart = dialect.least(apart, sql.call("abs", sql.minus(2 * ruler.spread, apart)))
        elif ruler.shape == Shape.STEPS:
            between = sql.minus(
                dialect.item(ruler.below, dialect.greatest(x, y)),
                dialect.item(ruler.below[1:], dialect.least(x, y)),
            )
            apart = sql.case(
                (sql.equal(apart, 0.0), 0.0), (sql.below(0.0, apart), sql.plus(1.0, between))
            )
        return sql.over(apart, float(ruler.spread))
