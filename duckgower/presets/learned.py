"""The learned preset: scales and weights under which a row's neighbours share its target.

This is neighbourhood components analysis. Each of some anchor rows lets its nearest rows vote, with
a say of exp(-distance), and L-BFGS finds the weights that give the true targets the most votes.
The neighbours are then found anew under those weights, for a few rounds.

A number's range is cut into segments that each get a weight of their own. Their running sum is the
cdf of an `empirical` scale, which thus sets values far apart where the target changes.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from duckgower.arrays import Flags, Floats, Integers
from duckgower.encoding import encode, read_values
from duckgower.errors import GowerError
from duckgower.jobs.prepare import fitted_entries
from duckgower.jobs.request import Request
from duckgower.jobs.targets import Target, read_target
from duckgower.jobs.votes import NOBODY, neighbour_grid
from duckgower.joins import Join
from duckgower.presets.sampling import as_given, distances, sample_of, weighed
from duckgower.reading.tables import Table, name_key
from duckgower.schema.attributes import to_attributes
from duckgower.schema.entry import Entry
from duckgower.work import checkpoint

_LEAST_ROWS = 10  # Fewer known targets teach nothing.
_REACHES = (1.5, 1.0, 0.6, 0.3)
"""How far each round may move a log weight. Its neighbours were found under the weights before it,
and say nothing of the rows that very different weights would bring near."""
_STEPS = 8  # of L-BFGS in a round
_ANCHORS, _NEIGHBOURS = 3_500, 48
_MOST_DISTANCES = 30_000_000  # held at once, so a wider table has fewer anchors
_SEGMENTS, _ALL_SEGMENTS = 6, 200  # at most, for one number and for all together
_FIRST_WEIGHT = 2.0  # At first, a neighbour that differs in one label has a seventh of a say.
_WEIGHT_PRIOR, _SEGMENT_PRIOR = 1.0, 2.0
"""How firmly log weights are held to their mean, and segments to the shares of their rows."""
_SMOOTHING = 0.02  # This share of the votes follows chance, so that no anchor's loss is infinite.
_RANK_REACH = 0.1  # Numeric targets agree as far as they lie within about this share of the rows.
_NEGLIGIBLE = 0.1  # An attribute that cannot change a neighbour's say by more is left out.
_TELLING_GAPS = 3.0  # in standard errors

Singles = NDArray[np.float32]


class _Part(NamedTuple):
    """An attribute, with its known numbers cut into segments if its scale is to be learned."""

    entry: Entry
    shares: Floats
    """[segments]: the share of the attribute's weight that each segment starts with."""
    knots: Floats | None = None
    """[segments + 1]"""
    numbers: Floats | None = None

    def with_weights(self, weights: Floats) -> Entry:
        entry = replace(self.entry, weight=float(weights.sum()))
        if self.knots is None:
            return entry
        cdf = np.append(0, weights.cumsum() / weights.sum()).round(4)
        points = tuple(self.knots.tolist())
        return replace(entry, scale="empirical", points=points, cdf=tuple(cdf.tolist()))


class _Outcomes:
    """The targets of the sample."""

    def __init__(self, target: Target, labels: Integers) -> None:
        self._labels, shares = labels, np.bincount(labels) / len(labels)
        is_graded = target.amounts is not None and target.entry.kind != "qualitative"
        self._ranks = (shares.cumsum() - shares / 2)[labels] if is_graded else None
        self.chance = np.maximum(shares, _RANK_REACH * is_graded)[labels]
        """For each row, about how far a random row agrees with it."""

    def agreement(self, first: Integers, second: Integers) -> Floats:
        if self._ranks is None:
            return np.equal(self._labels[first], self._labels[second]).astype(np.float64)
        nearness: Floats = np.exp(-np.abs(self._ranks[first] - self._ranks[second]) / _RANK_REACH)
        return nearness

    def differ_in(self, rows: Flags) -> bool:
        """Whether these rows' targets differ from the others' by more than chance."""
        if self._ranks is None:
            counts = np.bincount(self._labels)
            sums = np.bincount(self._labels, rows) - rows.mean() * counts
            variances = np.where(counts > _LEAST_ROWS, counts * (1 - counts / len(rows)), np.inf)
        else:
            sums = (self._ranks[rows] - self._ranks.mean()).sum()
            variances = self._ranks.var() * len(rows)
        return bool(
            (rows.var() > 0) and np.any(sums**2 > _TELLING_GAPS**2 * variances * rows.var())
        )


def _segmented(entry: Entry, numbers: Floats, segments: int) -> _Part:
    """Segments of about equally many rows. A value that most rows share counts for only one."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if len(values) < 3:
        return _Part(entry, np.ones(1))
    capped = np.minimum(counts, counts.sum() / segments)
    middles = capped.cumsum() - capped / 2
    cuts = np.unique(np.searchsorted(middles, np.linspace(middles[0], middles[-1], segments + 1)))
    shares = np.diff(middles[cuts])
    return _Part(entry, shares / shares.sum(), values[cuts], numbers)


def _parts(
    request: Request, entries: list[Entry], sample: Table, outcomes: _Outcomes
) -> list[_Part]:
    attributes = to_attributes(entries, request.subject)
    _, [rows] = encode(attributes, [sample], request.subject)
    numbers = sum(entry.kind == "quantitative" for entry in entries)
    segments = int(np.clip(_ALL_SEGMENTS // max(1, numbers), 1, _SEGMENTS))
    parts = []
    for entry, given, attribute, values in zip(
        entries, as_given(request, entries), attributes, rows.values, strict=True
    ):
        checkpoint()
        if given.if_missing is None and outcomes.differ_in(np.isnan(values)):
            entry = replace(entry, if_missing="compare")
        has_scale = given.scale or given.points or given.cdf or entry.power != 1
        if entry.kind == "quantitative" and not has_scale:
            column = sample.column(entry.attribute)
            parts.append(_segmented(entry, read_values(attribute, column), segments))
        else:
            parts.append(_Part(entry, np.ones(1)))
    return parts


def _segment_distances(
    parts: list[_Part], join: Join, anchors: Integers, grid: Integers
) -> Singles:
    """[segments, anchors, neighbours]. A gap that is skipped stands for the usual distance."""
    result = np.empty((sum(len(part.shares) for part in parts), *grid.shape), np.float32)
    start = 0
    for rule, part in enumerate(parts):
        checkpoint()
        apart = result[start : (start := start + len(part.shares))]
        if part.knots is None or part.numbers is None:
            first = anchors.repeat(grid.shape[1])
            apart[0] = distances(join.model, join.right, rule, first, grid.ravel()).reshape(
                grid.shape
            )
        else:
            for segment, out in enumerate(apart):
                places = np.interp(part.numbers, part.knots[segment : segment + 2], (0, 1))
                places = places.astype(np.float32)
                np.abs(places.take(grid) - places[anchors, None], out=out)
        if (has_gap := np.isnan(apart[0])).any():
            is_gap = np.isnan(join.right.values[rule])
            for out in apart:
                if part.entry.if_missing == "compare":
                    np.copyto(out, is_gap[grid] != is_gap[anchors, None], where=has_gap)
                else:
                    out[has_gap] = 0 if has_gap.all() else out[~has_gap].mean()
    return result


class _Weights:
    """Each segment's weight, as its share times the exponentials of two parameters: one for its
    attribute and one of its own."""

    def __init__(self, parts: list[_Part]) -> None:
        self._parts, sizes = parts, [len(part.shares) for part in parts]
        self._owners = np.repeat(np.arange(len(parts)), sizes)
        self._first = _FIRST_WEIGHT * np.concatenate([part.shares for part in parts])
        self._logs = np.zeros(len(parts) + len(self._owners))
        self.segments = len(self._owners)

    def _of(self, logs: Floats) -> Floats:
        return self._first * np.exp(logs[self._owners] + logs[len(self._parts) :])

    def entries(self) -> list[Entry]:
        weights = np.split(self._of(self._logs), np.flatnonzero(np.diff(self._owners)) + 1)
        return list(map(_Part.with_weights, self._parts, weights))

    def improve(
        self, apart: Singles, agreement: Singles, chance: Floats, absent: Flags, reach: float
    ) -> None:
        def loss(logs: Floats) -> tuple[float, Floats]:
            checkpoint()
            weights = self._of(logs)
            # Not BLAS, whose sums may depend on the number of threads.
            distance = np.einsum("s,san->an", weights.astype(np.float32), apart)
            distance[absent] = np.inf
            say = np.exp(distance.min(axis=1, keepdims=True) - distance)
            say /= say.sum(axis=1, keepdims=True)
            support = (say * agreement).sum(axis=1, keepdims=True)
            likelihood = support + _SMOOTHING * chance[:, None]
            pull = (say * (agreement - support) / likelihood).astype(np.float32)
            slopes = np.einsum("san,an->s", apart, pull) * weights
            shared, own = np.split(logs, [len(self._parts)])
            shared = shared - shared.mean()
            prior = _WEIGHT_PRIOR * (shared**2).sum() + _SEGMENT_PRIOR * (own**2).sum()
            return prior / 2 - np.log(likelihood).sum(), np.append(
                np.bincount(self._owners, slopes) + _WEIGHT_PRIOR * shared,
                slopes + _SEGMENT_PRIOR * own,
            )

        bounds = self._logs[:, None] + (-reach, reach)
        self._logs = minimize(
            loss,
            self._logs,
            method="L-BFGS-B",
            jac=True,
            bounds=bounds,
            options={"maxiter": _STEPS},
        ).x


def _learn(request: Request, parts: list[_Part], sample: Table, outcomes: _Outcomes) -> list[Entry]:
    weights, random = _Weights(parts), np.random.default_rng(0)
    count = min(sample.rows, _ANCHORS, _MOST_DISTANCES // (weights.segments * _NEIGHBOURS))
    for reach in _REACHES:
        attributes = to_attributes(weights.entries(), request.subject)
        model, [rows] = encode(attributes, [sample], request.subject)
        anchors = random.permutation(sample.rows)[:count]
        join = Join(model, rows.take(anchors), rows, "similarity", 0.5, request.threads)
        grid = neighbour_grid(join, min(_NEIGHBOURS, sample.rows - 1), anchors)
        has_voters = grid[:, 0] != NOBODY
        anchors, grid = anchors[has_voters], grid[has_voters]
        if len(anchors):
            weights.improve(
                _segment_distances(parts, join, anchors, grid),
                outcomes.agreement(anchors[:, None], grid).astype(np.float32),
                outcomes.chance[anchors],
                absent=grid == NOBODY,
                reach=reach,
            )
    return weights.entries()


def _reason(before: Entry, after: Entry, share: float, target: str) -> str:
    if not share:
        return f"learned: it does not help to predict {target}"
    findings = [f"learned: it has {share:.1%} of the weight in predicting {target}"]
    if after.scale != before.scale:
        findings.append("cdf rises fastest where the target changes")
    if after.if_missing != before.if_missing:
        findings.append("a gap tells of the target")
    return ", ".join(findings)


def learned_entries(request: Request, left: Table, right: Table, target: Target) -> list[Entry]:
    """The schema without the target."""
    entries = fitted_entries(request, left, right)
    compared = [entry for entry in entries if entry.weight]
    if not compared or len(target.rows) < _LEAST_ROWS or len(target.holders) < 2:
        return entries
    sample, rows = sample_of(right, target.rows, compared)
    outcomes = _Outcomes(target, target.labels[np.searchsorted(target.rows, rows)])
    learned = _learn(request, _parts(request, compared, sample, outcomes), sample, outcomes)

    found = np.array([entry.weight for entry in learned])
    found[found < min(_NEGLIGIBLE, found.max())] = 0
    changed, weights = {}, {}
    for before, after, given, share in zip(
        compared, learned, as_given(request, compared), found / found.sum(), strict=True
    ):
        if share:
            changed[before.attribute] = replace(after, weight=before.weight)
        if given.weight is None:
            weights[before.attribute] = share, _reason(before, after, share, target.entry.attribute)
    return weighed([changed.get(entry.attribute, entry) for entry in entries], weights)


def fit(request: Request, left: Table, right: Table) -> list[Entry]:
    if request.target is None:
        raise GowerError(
            "target is NULL; the learned preset needs a column to predict, as in target := 'churn'"
        )
    target = read_target(request, right)
    entries = learned_entries(request, left, right, target)
    entries.append(replace(target.entry, weight=0.0, note="the target"))
    listed = [entry.attribute for entry in request.entries] if request.entries else right.columns
    places = {name_key(name): place for place, name in enumerate(listed)}
    return sorted(entries, key=lambda entry: places.get(name_key(entry.attribute), len(places)))
