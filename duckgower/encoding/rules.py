"""Turns attributes into the rules that kernels follow."""

from collections.abc import Sequence
from typing import Any, assert_never

import numpy as np

from duckgower.arrays import Floats
from duckgower.rows import RULE, Model, normalised
from duckgower.schema.attributes import Attribute
from duckgower.schema.scales import Logarithm, Lookup, Normal, Piecewise, Shape, Warp


def normal_cdf(values: Floats, mean: float | Floats, stddev: float | Floats) -> Floats:
    from scipy.special import ndtr  # SciPy is slow to load, and no other scale needs it.

    with np.errstate(all="ignore"):
        return np.asarray(ndtr((values - mean) / stddev))


def warped(values: Floats, warp: Warp | None) -> Floats:
    """Where numbers or level indexes lie on their attribute's scale."""
    match warp:
        case None:
            return values
        case Logarithm():
            return np.log(values)
        case Normal(mean, stddev):
            return normal_cdf(values, mean, stddev)
        case Piecewise(points, cdf):
            return np.interp(values, points, cdf, left=0, right=1)
        case Lookup(places):
            return np.array([*places, np.nan])[np.nan_to_num(values, nan=-1).astype(np.int64)]
    assert_never(warp)


def _rule(attribute: Attribute, start: int) -> tuple[Any, ...]:
    ruler = attribute.ruler
    first, last = 0.0, 2 * ruler.spread
    if ruler.domain:
        first, last = warped(np.array(ruler.domain), ruler.warp)
    fields = {
        "shape": Shape(ruler.shape),
        "weight": attribute.weight,
        "power": attribute.power,
        "inverse": min(1 / ruler.spread, 1e308),
        "first": first,
        "last": last,
        "start": start,
        "has_ends": ruler.domain is not None,
        "has_absence": attribute.kind in ("dichotomous", "set"),
        "compares_gaps": attribute.compares_gaps,
    }
    return tuple(fields.get(name, 0) for name in RULE.names or ())


def build_model(attributes: Sequence[Attribute]) -> Model:
    """The rules, but for what the rows and the arguments add: each `width` and `reach`."""
    rules: list[tuple[Any, ...]] = []
    rows_below: list[float] = []
    for attribute in attributes:
        rules.append(_rule(attribute, len(rows_below)))
        rows_below += attribute.ruler.below
    return Model(normalised(np.array(rules, RULE)), np.array(rows_below, np.float64))
