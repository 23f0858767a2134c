"""The four measures, and the distance, as sums of terms."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Self

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.kinds import KINDS, Side
from duckgower.compiler.nodes import ZERO, Node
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

_LEAST_WEIGHT = 1e-250
"""Relative to the greatest. It leaves room for the smaller numbers that `Dialect.ratio` may add."""

Row = Sequence[Side]


def read_row(
    dialect: Dialect, attributes: Sequence[Attribute], column: Callable[[str], Node]
) -> Row:
    """A row, from a function that gives the column of each name."""
    return [KINDS[each.kind].read(dialect, each, column(each.name)) for each in attributes]


def stored(attributes: Sequence[Attribute], row: Row) -> list[Node]:
    """What to compute once for a row that will be compared many times."""
    sides = zip(attributes, row, strict=True)
    return [node for each, side in sides for node in KINDS[each.kind].stored(side)]


def restored(attributes: Sequence[Attribute], names: Sequence[Node]) -> Row:
    """The row again, from the names under which its `stored` parts are held."""
    kinds, remaining = [KINDS[each.kind] for each in attributes], iter(names)
    return [kind.restored(*islice(remaining, kind.width)) for kind in kinds]


@dataclass(frozen=True)
class Pair:
    """Two rows, as the measures see them."""

    dialect: Dialect
    attributes: Sequence[Attribute]
    parts: Callable[[Part], list[Node]]
    """One part of each attribute."""
    sums: Mapping[Part, Node] = field(default_factory=dict)
    """The weighted sums that are computed already."""

    @classmethod
    def of(cls, dialect: Dialect, attributes: Sequence[Attribute], left: Row, right: Row) -> Self:
        terms = [Term(dialect, *each) for each in zip(attributes, left, right, strict=True)]
        return cls(dialect, attributes, lambda part: [*map(part, terms)])

    @cached_property
    def weights(self) -> list[float]:
        """With the greatest at 1, so that no sum overflows."""
        greatest = max(each.weight for each in self.attributes)
        return [max(each.weight / greatest, _LEAST_WEIGHT) for each in self.attributes]

    def weighted(self, part: Part) -> Node:
        """Σ w·part, with one multiplication for each different weight."""
        if part in self.sums:
            return self.sums[part]
        by_weight: dict[float, list[Node]] = {}
        for weight, node in zip(self.weights, self.parts(part), strict=True):
            if node is not ZERO:
                by_weight.setdefault(weight, []).append(node)
        sums = {weight: sql.total(nodes) for weight, nodes in by_weight.items()}
        return sql.total([node if w == 1 else sql.times(w, node) for w, node in sums.items()])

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
            sql.times(pair.weights[index], pair.dialect.indicator(sql.below(bar, least)))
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
