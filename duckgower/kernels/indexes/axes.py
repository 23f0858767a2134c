"""Axes: rows as float32 numbers, from whose differences a lower bound on each d follows.

Most rules have one axis, on which a difference of 1 is a distance of 1. A point has three. A set
or a vector has one that tells only whether it is known, so the tree has no bound for it. A set
of dummies shares one.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Floats, Singles
from duckgower.kernels.indexes.dummies import Dummies, find_dummies, mark_of
from duckgower.kernels.jit import inlined, kernel
from duckgower.kernels.scoring.distances import level_rows
from duckgower.measures import EARTH_RADIUS
from duckgower.rows import Model, Rows
from duckgower.schema.scales import Shape

AXIS = np.dtype(
    [
        ("rule", np.int64),
        ("shape", np.int64),
        ("coordinate", np.int64),  # which of a point's three
        ("dummies", np.int64),  # how many rules from `rule` on it stands for, if they are dummies
        ("marks", np.int64),  # those of Dummies
        ("origin", np.float64),  # A value x lies at (x - origin)·scale.
        ("scale", np.float64),
        ("weight", np.float64),  # its part of the rule's weight; 0 for a constraint
        ("slope", np.float64),  # A difference t costs min(weight, slope·t), before the power.
        ("power", np.float32),
        ("is_straight", np.bool_),  # The cost is just that: no circle, and no power.
        ("has_gaps", np.bool_),  # among the right rows
        ("is_listed", np.bool_),  # It is a label of so many values that it gets posting lists.
    ],
    align=True,
)

Axes = NDArray[Any]

STEEP = 1e30
"""As a slope: any difference at all costs the whole weight."""
POINT_SCALE = math.sqrt(3)
"""A chord is at least the mean of its three coordinates' differences, each times this."""

_FARTHEST = 1e30  # Numbers are held within this, so that their differences stay finite.
_ORIGIN_SAMPLE = 64


def _line(rule: Any) -> list[dict[str, float]]:
    return [{"scale": rule["inverse"], "is_straight": rule["power"] == 1}]


def _label(rule: Any) -> list[dict[str, float]]:
    return [{"scale": 1, "slope": STEEP * rule["weight"], "is_straight": True}]


def _circle(rule: Any) -> list[dict[str, float]]:
    return [{"scale": rule["inverse"], "is_straight": False}]


def _point(rule: Any) -> list[dict[str, float]]:
    scale = min(POINT_SCALE * EARTH_RADIUS * float(rule["inverse"]), 1e300)
    weight, is_straight = rule["weight"] / 3, rule["power"] == 1
    cells = {"scale": scale, "weight": weight, "slope": weight, "is_straight": is_straight}
    return [cells | {"coordinate": coordinate} for coordinate in range(3)]


def _unbounded(_: Any) -> list[dict[str, float]]:
    return [{"scale": 0, "is_straight": True}]


_AXES: dict[int, Callable[[Any], list[dict[str, float]]]] = {
    Shape.LINE: _line,
    Shape.STEPS: _line,
    Shape.LABEL: _label,
    Shape.FLAG: _label,
    Shape.CIRCLE: _circle,
    Shape.POINT: _point,
    Shape.SET: _unbounded,
    Shape.VECTOR: _unbounded,
}
"""For each shape, the cells of its axes that differ from the rule's own."""


def _cells(index: int, rule: Any) -> list[dict[str, float]]:
    shape, weight = int(rule["shape"]), rule["weight"]
    common = {"rule": index, "shape": shape, "weight": weight, "slope": weight}
    axes = [common | {"power": rule["power"]} | cells for cells in _AXES[shape](rule)]
    if weight == 0:  # A limit is measured in its own reach, so that splits can judge it.
        kilometres = EARTH_RADIUS if shape == Shape.POINT else 1.0
        scale = kilometres / rule["reach"] if 1e-300 < rule["reach"] < np.inf else 1.0
        return [each | {"scale": scale, "is_straight": True} for each in axes]
    return axes


def _dummy_cells(index: int, rule: Any, dummies: Dummies) -> list[dict[str, float]]:
    """They are indexed as a label. Rows with different marks differ in two of them."""
    cells = {"rule": index, "shape": Shape.LABEL, "weight": 2 * rule["weight"], "power": 1}
    return [cells | _label(rule)[0] | {"dummies": dummies.size, "marks": dummies.marks}]


def _origin(axis: Any, right: Rows) -> float:
    """A typical value. Measured from there, most rows keep their precision in float32."""
    sample = right.values[axis["rule"], :: max(1, right.size // _ORIGIN_SAMPLE)]
    known = sample[sample == sample]
    if axis["shape"] == Shape.POINT:
        known = right.coordinates[known.astype(np.int64) + axis["coordinate"]]
    has_origin = axis["shape"] in (Shape.LINE, Shape.POINT) and len(known)
    return float(np.sort(known)[len(known) // 2]) if has_origin else 0.0


def axes_of(model: Model, right: Rows) -> Axes:
    """The axes of all rules, in order. Whoever builds an index fills in the last two fields."""
    cells: list[dict[str, float]] = []
    found, index = find_dummies(model, right), 0
    while index < len(model.rules):
        rule, dummies = model.rules[index], found.get(index)
        cells += _dummy_cells(index, rule, dummies) if dummies else _cells(index, rule)
        index += dummies.size if dummies else 1
    axes = np.array([tuple(each.get(name, 0) for name in AXIS.names or ()) for each in cells], AXIS)
    axes["origin"] = [_origin(axis, right) for axis in axes]
    return axes


@inlined
def on_line(axis: Any, value: float) -> float:
    """Where a number lies on an axis. NaN stays NaN."""
    at = (value - axis.origin) * axis.scale
    return float(_FARTHEST if at > _FARTHEST else -_FARTHEST if at < -_FARTHEST else at)


@kernel
def _project(model: Model, axes: Axes, rows: Rows, start: int, stop: int, out: Singles) -> None:
    for index in range(len(axes)):
        axis = axes[index]
        values, projected = rows.values[axis.rule, start:stop], out[index, start:stop]
        if axis.dummies:
            for dummy in range(axis.dummies):
                values, mark = rows.values[axis.rule + dummy, start:stop], mark_of(axis, dummy)
                for row in range(len(values)):
                    before = projected[row] if dummy else np.nan
                    projected[row] = dummy if values[row] == mark else before
            continue
        if axis.shape != Shape.POINT and axis.shape != Shape.STEPS:
            for row in range(len(values)):
                projected[row] = on_line(axis, values[row])
            continue
        for row in range(len(values)):
            value = values[row]
            if value == value and axis.shape == Shape.POINT:
                value = rows.coordinates[int(value) + axis.coordinate]
            elif value == value:
                value = level_rows(model, model.rules[axis.rule], value)[0]
            projected[row] = on_line(axis, value)


def project(model: Model, axes: Axes, rows: Rows, part: range, out: Singles) -> None:
    """Put some of the rows on the axes, into [axes, rows]. A gap is NaN."""
    _project(model, axes, rows, part.start, part.stop, out)


def cover_levels(model: Model, axes: Axes, highs: Singles) -> None:
    """Raise the upper sides of boxes, [..., axes, lanes], to the tops of Podani's levels.

    Such a level covers a span of ranks, but is projected to the lowest of them alone.
    """
    starts = np.append(model.rules["start"][model.rules["shape"] == Shape.STEPS], 2**62)
    for index in np.flatnonzero(axes["shape"] == Shape.STEPS):
        start = model.rules[axes[index]["rule"]]["start"]
        below: Floats = model.rows_below[start : starts[starts > start].min()]
        edges = (below * axes[index]["scale"]).astype(np.float32)
        sides = highs[..., index, :]
        tops = edges[np.searchsorted(edges, sides, "right").clip(max=len(edges) - 1)]
        sides[...] = np.where(np.isfinite(sides), tops, sides)
