"""Where a number lies on its attribute's ruler, and how far apart two such places are."""

import math
import sys
from collections.abc import Sequence
from functools import cache, partial
from itertools import pairwise
from typing import assert_never

import numpy as np
from numpy.polynomial import chebyshev

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.nodes import Branch, Node
from duckgower.schema.scales import Logarithm, Lookup, Normal, Piecewise, Ruler, Shape

_FAR = 9.0
"""Beyond this many standard deviations, Φ is within 1e-18 of 0 or 1."""
_BEND = 4.5
"""With _FAR, makes t = 3a / (a + _BEND) - 1 run from -1 to 1."""


@cache
def _tail_coefficients() -> tuple[float, ...]:
    """Φ(-a)·exp(a²/2) as a polynomial in t, highest power first. It is smooth, unlike Φ's tail."""

    def scaled_tail(t: float) -> float:
        a = _BEND * (1 + t) / (2 - t)
        return math.erfc(a / math.sqrt(2)) / 2 * math.exp(a * a / 2)

    series = chebyshev.chebinterpolate(np.vectorize(scaled_tail), 16)
    # Rounding takes off the noise that would make the SQL differ from one machine to the next.
    return tuple(round(float(each), 15) for each in chebyshev.cheb2poly(series)[::-1])


def _phi(dialect: Dialect, z: Node) -> Node:
    def from_tail(z: Node, a: Node, t: Node) -> Node:
        first, *rest = _tail_coefficients()
        polynomial = sql.number(first)
        for coefficient in rest:
            polynomial = sql.plus(sql.times(polynomial, t), coefficient)
        tail = sql.times(polynomial, sql.call("exp", sql.times(sql.times(a, a), -0.5)))
        return sql.plus(0.5, sql.times(sql.minus(0.5, tail), sql.call("sign", z)))

    a = dialect.least(sql.call("abs", z), _FAR)
    t = sql.minus(sql.over(sql.times(3.0, a), sql.plus(a, _BEND)), 1.0)
    return dialect.let([z, a, t], from_tail)


def _interpolate(x: Node, points: Sequence[float], cdf: Sequence[float]) -> Node:
    pieces: list[Branch] = [(sql.below(x, points[0]), 0.0)]
    for (start, low), (end, high) in pairwise(zip(points, cdf, strict=True)):
        rise = sql.times(sql.over(sql.minus(x, start), end - start), high - low)
        pieces.append((sql.below(x, end), sql.plus(low, rise)))
    return sql.search([*pieces, (sql.at_most(x, points[-1]), cdf[-1]), (sql.TRUE, 1.0)])


def place(dialect: Dialect, ruler: Ruler, x: Node, name: Node) -> Node:
    """Where a finite number or a level's index lies. `name` is the attribute's, for errors."""
    match ruler.warp:
        case None if ruler.shape == Shape.CIRCLE:
            period = 2 * ruler.spread
            return sql.minus(x, sql.times(period, sql.call("floor", sql.over(x, period))))
        case None:
            return x
        case Logarithm():
            problem = "is not positive; use another scale than log, or list it in missing_values"
            refusal = dialect.refuse(name, x, problem)
            return sql.case((sql.below(0.0, x), sql.call("ln", x)), otherwise=refusal)
        case Normal(mean, stddev):
            z = sql.over(sql.minus(x, mean), stddev)
            return dialect.shared(_phi, [z], partial(_phi, dialect))
        case Piecewise(points, cdf):
            return _interpolate(x, points, cdf)
        case Lookup(places):
            return dialect.item(places, x)
        case unknown:
            assert_never(unknown)


def ends(ruler: Ruler) -> list[float]:
    """The places of the two ends of the domain, if there is one."""
    domain = ruler.domain or ()
    match ruler.warp:
        case None:
            return list(domain)
        case Logarithm():
            return [math.log(end) for end in domain]
        case Normal(mean, stddev):
            return [math.erfc((mean - end) / stddev / math.sqrt(2)) / 2 for end in domain]
        case Piecewise(points, cdf):
            return [float(np.interp(end, points, cdf, left=0, right=1)) for end in domain]
        case Lookup(places):
            return [places[int(end)] for end in domain]
        case unknown:
            assert_never(unknown)


def _apart(x: Node, y: Node) -> Node:
    return sql.call("abs", sql.minus(x, y))


def _around(dialect: Dialect, ruler: Ruler, x: Node, y: Node) -> Node:
    return dialect.least(_apart(x, y), _apart(sql.number(2 * ruler.spread), _apart(x, y)))


def _steps(dialect: Dialect, ruler: Ruler, x: Node, y: Node) -> Node:
    between = sql.minus(
        dialect.item(ruler.below, dialect.greatest(x, y)),
        dialect.item(ruler.below[1:], dialect.least(x, y)),
    )
    return sql.case((sql.equal(x, y), 0.0), (sql.below(0.0, _apart(x, y)), sql.plus(1.0, between)))


def distance(dialect: Dialect, ruler: Ruler, x: Node, y: Node) -> Node:
    """d between two places, before the cap at 1. NULL or at least 1 if either is NULL."""
    match ruler.shape:
        case Shape.LABEL:
            return sql.case((sql.equal(x, y), 0.0), otherwise=1.0)
        case Shape.LINE:
            length = _apart(x, y)
        case Shape.CIRCLE:
            length = dialect.let([x, y], partial(_around, dialect, ruler))
        case Shape.STEPS:
            length = dialect.let([x, y], partial(_steps, dialect, ruler))
        case unknown:
            raise ValueError(f"two single numbers have no distance of the shape {unknown!r}")
    return sql.times(length, min(1 / ruler.spread, sys.float_info.max))  # Faster than dividing.
