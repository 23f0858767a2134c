"""The four measures, and the distance, as sums of terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.nodes import ZERO, Node
from duckgower.compiler.places import Side, side
from duckgower.compiler.terms import Term, has_ends
from duckgower.measures import CORRECTION_MARGIN, DECIMALS, HALF
from duckgower.schema.attributes import Attribute

Part = Callable[[Term], Node]
PARTS: tuple[Part, ...] = (
    Term.similarity,
    Term.comparable,
    Term.least_similarity,
    Term.not_both_absent,
    Term.hopeful_gap,
)
"""All that the measures read."""


@dataclass(frozen=True)
class Pair:
    """Two rows, as the measures see them."""

    dialect: Dialect
    attributes: Sequence[Attribute]
    parts: Callable[[Part], list[Node]]
    """One part of each attribute."""

    @classmethod
    def of_terms(cls, dialect: Dialect, terms: Sequence[Term]) -> Self:
        return cls(dialect, [term.attribute for term in terms], lambda part: [*map(part, terms)])

    @classmethod
    def of_rows(
        cls, dialect: Dialect, attributes: Sequence[Attribute], *rows: Callable[[str], Node]
    ) -> Self:
        """Each row is a function from a column's name to its value."""
        terms = [
            Term(dialect, each, *(side(dialect, each, row(each.name)) for row in rows))
            for each in attributes
        ]
        return cls.of_terms(dialect, terms)

    @classmethod
    def of_places(
        cls, dialect: Dialect, attributes: Sequence[Attribute], *rows: Sequence[Node]
    ) -> Self:
        """Each row has been read already, and is one place for each attribute."""
        terms = [
            Term(dialect, each, Side(left, left), Side(right, right))
            for each, left, right in zip(attributes, *rows, strict=True)
        ]
        return cls.of_terms(dialect, terms)

    def weighted(self, part: Part) -> Node:
        """Σ w·part."""
        return sql.total(
            [
                node if each.weight == 1 else sql.times(each.weight, node)
                for each, node in zip(self.attributes, self.parts(part), strict=True)
                if node is not ZERO
            ]
        )

    def rounded(self, value: Node) -> Node:
        """To 12 decimals, so that equal fractions tie."""
        return sql.over(self.dialect.floor(sql.plus(sql.times(value, DECIMALS), HALF)), DECIMALS)

    def share(self, numerator: Node, denominator: Node) -> Node:
        """The rounded quotient, or NULL for 0 / 0."""
        return self.rounded(self.dialect.ratio(numerator, denominator))


def _similarity(pair: Pair) -> Node:
    return pair.share(pair.weighted(Term.similarity), pair.weighted(Term.comparable))


def _distance(pair: Pair) -> Node:
    return pair.rounded(sql.minus(1.0, _similarity(pair)))


def _lower_bound(pair: Pair) -> Node:
    scored = sql.plus(pair.weighted(Term.similarity), pair.weighted(Term.least_similarity))
    return pair.share(scored, pair.weighted(Term.not_both_absent))


def _upper_bound(pair: Pair) -> Node:
    scored, weight, hope = map(pair.weighted, (Term.similarity, Term.comparable, Term.hopeful_gap))
    bound = pair.share(sql.plus(scored, hope), sql.plus(weight, hope))
    # With nothing to divide by, a gap against an absence still makes the bound 0.
    anything = sql.below(0.0, pair.weighted(Term.not_both_absent))
    return sql.call("coalesce", bound, sql.case((anything, 0.0)))


def _corrected(pair: Pair) -> Node:
    graded = [index for index, each in enumerate(pair.attributes) if has_ends(each)]
    if not graded:
        return _similarity(pair)

    def raised(scored: Node, weight: Node, *leasts: Node) -> Node:
        bar = sql.plus(sql.over(scored, sql.call("nullif", weight, 0.0)), CORRECTION_MARGIN)
        added = [
            sql.times(pair.attributes[index].weight, pair.dialect.indicator(sql.below(bar, least)))
            for index, least in zip(graded, leasts, strict=True)
        ]
        gained = list(map(sql.times, added, leasts))
        return pair.share(sql.total([scored, *gained]), sql.total([weight, *added]))

    sums = map(pair.weighted, (Term.similarity, Term.comparable))
    leasts = pair.parts(Term.least_similarity)
    return pair.dialect.let_numbers([*sums, *(leasts[index] for index in graded)], raised)


FORMULAS: dict[str, Callable[[Pair], Node]] = {
    "similarity": _similarity,
    "distance": _distance,
    "lower_bound": _lower_bound,
    "upper_bound": _upper_bound,
    "corrected": _corrected,
}
