"""The four measures, and the distance, as sums of terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.nodes import ZERO, Node
from duckgower.compiler.places import side
from duckgower.compiler.terms import Term
from duckgower.schema.attributes import Attribute

_MARGIN = 1e-9
"""G′ jumps where ls = G, so rounding errors must not decide which side a pair falls on."""


@dataclass(frozen=True)
class Pair:
    """Two rows, as one term for each attribute."""

    dialect: Dialect
    terms: Sequence[Term]

    def weighted(self, part: Callable[[Term], Node]) -> Node:
        """Σ w·part."""
        parts = ((term.attribute.weight, part(term)) for term in self.terms)
        return sql.total(
            [
                part if weight == 1 else sql.times(weight, part)
                for weight, part in parts
                if part is not ZERO
            ]
        )

    def rounded(self, value: Node) -> Node:
        """To 12 decimals, so that equal fractions tie."""
        return sql.over(self.dialect.floor(sql.plus(sql.times(value, 1e12), 0.501)), 1e12)

    def share(self, numerator: Node, denominator: Node) -> Node:
        """The rounded quotient, or NULL for 0 / 0."""
        return self.rounded(self.dialect.ratio(numerator, denominator))


def pair_of(
    dialect: Dialect, attributes: Sequence[Attribute], *rows: Callable[[str], Node]
) -> Pair:
    """The pair of two rows, each given as the way to one of its columns."""
    terms = [
        Term(dialect, each, *(side(dialect, each, row(each.name)) for row in rows))
        for each in attributes
    ]
    return Pair(dialect, terms)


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
    graded = [term for term in pair.terms if term.has_ends]
    if not graded:
        return _similarity(pair)

    def raised(scored: Node, weight: Node, *leasts: Node) -> Node:
        bar = sql.plus(sql.over(scored, sql.call("nullif", weight, 0.0)), _MARGIN)
        added = [
            sql.times(term.attribute.weight, pair.dialect.indicator(sql.below(bar, least)))
            for term, least in zip(graded, leasts, strict=True)
        ]
        gained = list(map(sql.times, added, leasts))
        return pair.share(sql.total([scored, *gained]), sql.total([weight, *added]))

    sums = map(pair.weighted, (Term.similarity, Term.comparable))
    return pair.dialect.let_numbers([*sums, *map(Term.least_similarity, graded)], raised)


FORMULAS: dict[str, Callable[[Pair], Node]] = {
    "similarity": _similarity,
    "distance": _distance,
    "lower_bound": _lower_bound,
    "upper_bound": _upper_bound,
    "corrected": _corrected,
}
