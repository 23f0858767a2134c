"""Puts a value on its attribute's ruler, through the warp if there is one."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.nodes import Branch, Node
from duckgower.compiler.values import NUMERIC_KINDS, read, refuse
from duckgower.schema.attributes import Attribute
from duckgower.schema.scales import Logarithm, Lookup, Normal, Piecewise, Ruler, Shape

_FAR = 9.0
"""Beyond this many standard deviations, Φ is within 1e-18 of 0 or 1."""
_BEND = 4.5
"""With _FAR, makes t = 3a / (a + _BEND) - 1 run from -1 to 1."""


class Side(NamedTuple):
    """One attribute of one row."""

    value: Node
    """Before the warp, so cheap. A numeric gap may be NaN or infinite."""
    place: Node
    """After the warp. Every gap is NULL."""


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


def _place_number(dialect: Dialect, ruler: Ruler, x: Node, name: Node) -> Node:
    match ruler.warp:
        case Logarithm():
            problem = "is not positive; use another scale than log, or list it in missing_values"
            refusal = refuse(dialect, name, x, problem)
            return sql.case((sql.below(0.0, x), sql.call("ln", x)), otherwise=refusal)
        case Normal(mean, stddev):
            z = sql.over(sql.minus(x, mean), stddev)
            return dialect.shared(_phi, [z], lambda z: _phi(dialect, z))
        case Piecewise(points, cdf):
            return _interpolate(x, points, cdf)
    if ruler.shape == Shape.CIRCLE:
        period = 2 * ruler.spread
        return sql.minus(x, sql.times(period, sql.call("floor", sql.over(x, period))))
    return x


def _place(dialect: Dialect, attribute: Attribute, value: Node) -> Node:
    ruler = attribute.ruler
    if isinstance(ruler.warp, Lookup):
        return dialect.item(ruler.warp.places, value)
    if attribute.kind not in NUMERIC_KINDS:
        return value

    def place_known(value: Node, name: Node) -> Node:
        return dialect.let(
            [value],
            lambda x: sql.case((dialect.is_finite(x), _place_number(dialect, ruler, x, name))),
        )

    key = (ruler.warp, ruler.spread if ruler.shape == Shape.CIRCLE else None)
    return dialect.shared(key, [value, sql.text(attribute.name)], place_known)


def side(dialect: Dialect, attribute: Attribute, column: Node) -> Side:
    value = read(dialect, attribute, column)
    return Side(value, _place(dialect, attribute, value))


def ends(ruler: Ruler) -> list[float]:
    """The places of the two ends of the domain, if there is one."""
    domain = ruler.domain or ()
    match ruler.warp:
        case Logarithm():
            return [math.log(end) for end in domain]
        case Normal(mean, stddev):
            return [math.erfc((mean - end) / stddev / math.sqrt(2)) / 2 for end in domain]
        case Piecewise(points, cdf):
            return [float(np.interp(end, points, cdf, left=0, right=1)) for end in domain]
        case Lookup(places):
            return [places[int(end)] for end in domain]
    return list(domain)
