"""Every kind and scale: which cells it needs, how they are fitted, and the ruler that they give.

A ruler says where a value lies and how far apart two places are. The kernels and the SQL
compiler know rulers only, so a new scale is one more row of SCALES.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from duckgower.arrays import Floats
from duckgower.schema.entry import Entry

MAX_FITTED_POINTS = 1024


class Shape(IntEnum):
    """How two places x and y give a distance d."""

    LINE = 0  # min(1, |x - y| / spread)
    LABEL = 1  # 0 if x = y, else 1
    FLAG = 2  # as LABEL on 0 and 1, but two zeros are not comparable
    CIRCLE = 3  # the shorter way round, over spread, which is half the period
    STEPS = 4  # 0 if x = y, else (1 + the rows on the levels between x and y) / spread
    SET = 5  # Jaccard's; two empty sets are not comparable
    POINT = 6  # min(1, great-circle km / spread)
    VECTOR = 7  # min(1, 1 - cosine)


@dataclass(frozen=True)
class Logarithm:
    """x lies at ln x."""


@dataclass(frozen=True)
class Normal:
    """x lies at Φ((x - mean) / stddev)."""

    mean: float
    stddev: float


@dataclass(frozen=True)
class Piecewise:
    """x lies at F(x), which is linear between the points, 0 below them and 1 above them."""

    points: tuple[float, ...]
    cdf: tuple[float, ...]


@dataclass(frozen=True)
class Lookup:
    """The level with index x lies at places[x]."""

    places: tuple[float, ...]


Warp = Logarithm | Normal | Piecewise | Lookup


@dataclass(frozen=True)
class Ruler:
    shape: Shape
    spread: float = 1.0
    warp: Warp | None = None
    """Takes a number, or a level's index, to its place. None leaves it where it is."""
    domain: tuple[float, float] | None = None
    """The two ends, before the warp. Without them, the least similarity to a gap is 0."""
    below: tuple[float, ...] = ()
    """For STEPS: the rows below each level, and lastly all rows."""


class Scale(NamedTuple):
    ruler: Callable[[Any], Ruler]
    """Takes an entry whose needed cells are filled."""
    needs: tuple[str, ...] = ()


def _line(spread: float, domain: tuple[Any, Any], warp: Warp | None = None) -> Ruler:
    if spread == 0:
        return Ruler(Shape.LABEL)
    return Ruler(Shape.LINE, spread, warp, None if None in domain else domain)


def _range(entry: Any) -> Ruler:
    return _line(entry.max - entry.min, (entry.min, entry.max))


def _log(entry: Any) -> Ruler:
    # The warp stays on a spread of zero too, where it still refuses what is not positive.
    spread = math.log(entry.max) - math.log(entry.min)
    if spread == 0:
        return Ruler(Shape.LABEL, warp=Logarithm())
    return _line(spread, (entry.min, entry.max), Logarithm())


def _iqr(entry: Any) -> Ruler:
    return _line(entry.iqr, (entry.min, entry.max))


def _normal(entry: Any) -> Ruler:
    warp = Normal(entry.mean, entry.stddev)
    return _line(float(entry.stddev > 0), (entry.min, entry.max), warp)


def _empirical(entry: Any) -> Ruler:
    warp = Piecewise(entry.points, entry.cdf)
    return _line(float(len(entry.points) > 1), (entry.min, entry.max), warp)


def _rank(entry: Any) -> Ruler:
    last = len(entry.levels) - 1.0
    return _line(last, (0.0, last))


def _middles(counts: tuple[float, ...]) -> tuple[float, ...]:
    """For each level, the rows below it and half of its own: its average rank less a half."""
    return tuple(upto - count / 2 for upto, count in zip(accumulate(counts), counts, strict=True))


def _bins(entry: Any) -> Ruler:
    last = len(entry.levels) - 1.0
    return _line(sum(entry.counts) if last else 0, (0.0, last), Lookup(_middles(entry.counts)))


def _midrank(entry: Any) -> Ruler:
    middles = _middles(entry.counts)
    return _line(middles[-1] - middles[0], (0.0, len(middles) - 1.0), Lookup(middles))


def _podani(entry: Any) -> Ruler:
    last = len(entry.levels) - 1.0
    if not last:
        return Ruler(Shape.LABEL)
    below = (0.0, *accumulate(entry.counts))
    return Ruler(Shape.STEPS, 1 + sum(entry.counts[1:-1]), domain=(0.0, last), below=below)


DOMAIN = ("min", "max")

SCALES: dict[str, dict[str | None, Scale]] = {
    "quantitative": {
        "range": Scale(_range, DOMAIN),
        "log": Scale(_log, DOMAIN),
        "iqr": Scale(_iqr, ("iqr",)),
        "normal": Scale(_normal, ("mean", "stddev")),
        "empirical": Scale(_empirical, ("points", "cdf")),
    },
    "ordinal": {
        "rank": Scale(_rank, ("levels",)),
        "empirical": Scale(_bins, ("levels", "counts")),
        "midrank": Scale(_midrank, ("levels", "counts")),
        "podani": Scale(_podani, ("levels", "counts")),
    },
    "qualitative": dict.fromkeys(("exact", "folded"), Scale(lambda _: Ruler(Shape.LABEL))),
    "dichotomous": {None: Scale(lambda _: Ruler(Shape.FLAG))},
    "circular": {None: Scale(lambda entry: Ruler(Shape.CIRCLE, entry.period / 2), ("period",))},
    "set": {None: Scale(lambda _: Ruler(Shape.SET))},
    "text": {None: Scale(lambda _: Ruler(Shape.SET))},
    "point": {None: Scale(lambda entry: Ruler(Shape.POINT, entry.radius), ("radius",))},
    "vector": {None: Scale(lambda _: Ruler(Shape.VECTOR))},
}
"""By kind, then by name. The first scale of a kind is its default."""

NUMERIC_KINDS = ("quantitative", "circular")
"""The kinds that read their column as numbers or times."""


def scale_name(kind: str, scale: str | None) -> str | None:
    return scale or next(iter(SCALES[kind]))


def needed_cells(kind: str, scale: str | None, bounds: bool = True) -> tuple[str, ...]:
    """The cells that a scale reads. The lower bound and G′ also read a quantitative domain."""
    domain = DOMAIN if bounds and kind == "quantitative" else ()
    return tuple(dict.fromkeys(SCALES[kind][scale_name(kind, scale)].needs + domain))


def _stddev(known: Floats) -> float:
    # A constant column must give exactly 0, which rounding in the mean would spoil.
    return float(known.std(ddof=1)) if known.min() < known.max() else 0.0


def _distribution(known: Floats) -> dict[str, Any]:
    points, counts = np.unique(known, return_counts=True)
    cdf = (np.cumsum(counts) - counts / 2) / len(known)
    if len(points) > MAX_FITTED_POINTS:
        # Keeping the point on either side of each step of F leaves neighbours that are either
        # adjacent in the data or less than one step apart.
        steps = np.linspace(cdf[0], cdf[-1], MAX_FITTED_POINTS // 2)
        after = np.searchsorted(cdf, steps)
        kept = np.unique(np.clip([after - 1, after], 0, len(points) - 1))
        points, cdf = points[kept], cdf[kept]
    return {"points": tuple(points.tolist()), "cdf": tuple(cdf.tolist())}


_STATISTICS: dict[str, Callable[[Floats], float]] = {
    "min": np.min,
    "max": np.max,
    "mean": np.mean,
    "stddev": _stddev,
    "iqr": lambda known: np.subtract(*np.quantile(known, [0.75, 0.25])),
}


def measure_cells(entry: Entry, cells: list[str], known: Floats) -> dict[str, Any]:
    """Values for blank cells, from a column's known numbers or level indexes."""
    with np.errstate(over="ignore", invalid="ignore"):
        measured: dict[str, Any] = {
            cell: float(_STATISTICS[cell](known)) for cell in cells if cell in _STATISTICS
        }
    if "points" in cells:
        measured |= _distribution(known)
    if "counts" in cells:
        counts = np.bincount(known.astype(np.int64), minlength=len(entry.levels or ()))
        measured["counts"] = tuple(map(float, counts))
    return measured
