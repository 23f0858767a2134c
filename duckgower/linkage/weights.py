"""Estimates, with no labels, how much the agreement of each attribute says about identity."""

from dataclasses import replace

import numpy as np

from duckgower.arrays import Floats, Integers
from duckgower.joins import Join
from duckgower.kernels.scoring.dense import similarities_on
from duckgower.linkage.candidates import Search
from duckgower.linkage.groups import group
from duckgower.linkage.records import SURE_DOUBLE, Records
from duckgower.rows import normalised
from duckgower.schema.scales import Shape
from duckgower.work import checkpoint

_RANDOM_PAIRS, _RANDOM_CELLS = 40_000, 1_000_000  # A wide table gives fewer pairs.
_LEAST_POPULATION = 256
"""A value that no two strangers share is taken to single out one of at least this many."""
_AGREEMENT = 0.999
_LEAST_BITS = 0.1  # Even a value that all rows share counts against a row that lacks it.
_NOTABLE_REPEATS = 1.5
_MEASUREMENT = 1 / 3
"""Prices, balances and times of entry change from one record of a thing to the next."""
_EXAMPLES, _LEAST_STRANGERS = 4000, 50
_PRIOR_EXAMPLES = 5  # An attribute that few of the examples know is taken to be like the rest.
_LEAST_SEPARATION = 0.002
_DOUBLES_TO_TRUST = 30
"""With this many doubles, what they show counts half."""


def _similarities(records: Records, first: Integers, second: Integers) -> Floats:
    """[attributes, pairs], NaN where an attribute is not comparable."""
    model, rows = records.join.model, records.join.right
    return np.array(
        [similarities_on(at, model, rows, first, second) for at in range(len(model.rules))]
    )


def _chances(similarities: Floats) -> Floats:
    """How often strangers agree: pairs that are less than half alike in the other attributes."""
    is_known, filled = ~np.isnan(similarities), np.nan_to_num(similarities)
    others, others_known = filled.sum(axis=0) - filled, is_known.sum(axis=0) - is_known
    counts = is_known & (2 * others <= others_known)
    # Where nearly all rows are half alike, as they are on a few flags, every pair has to count.
    counts |= is_known & (4 * counts.sum(axis=1) < is_known.sum(axis=1))[:, None]
    chances: Floats = (counts & (filled > _AGREEMENT)).sum(axis=1) / counts.sum(axis=1).clip(min=1)
    return chances


def _correlations(similarities: Floats) -> Floats:
    """[attributes, attributes] among strangers, less two standard errors, and never below 0."""
    is_known = ~np.isnan(similarities)
    is_double = np.nansum(similarities, axis=0) > SURE_DOUBLE * is_known.sum(axis=0)
    known = (is_known & ~is_double).astype(np.float64)
    filled = np.nan_to_num(similarities) * known
    centred = (filled - (filled.sum(axis=1) / known.sum(axis=1).clip(min=1))[:, None]) * known

    def products(ours: Floats, theirs: Floats) -> Floats:
        # Unlike a matrix product, this adds up in the same order on any number of threads.
        sums: Floats = np.einsum("ip,jp->ij", ours, theirs)
        return sums

    squares = products(centred**2, known)
    correlations: Floats = products(centred, centred) / np.sqrt(squares * squares.T).clip(min=1e-9)
    correlations -= 2 / np.sqrt(products(known, known).clip(min=1))
    np.fill_diagonal(correlations, 1)
    return correlations.clip(0, 1)


def _reweighted(join: Join, weights: Floats) -> Records:
    rules = join.model.rules.copy()
    rules["weight"] = weights
    return Records(replace(join, model=join.model._replace(rules=normalised(rules))))


def _separations(records: Records) -> tuple[Floats, int]:
    """How much more alike each attribute is in doubles than in the nearest strangers; and how many
    doubles that rests on."""
    search = Search(records)
    for _ in search:
        checkpoint()
    labels, threshold = group(records, search, None)
    pairs = search.pairs()
    is_double = labels[pairs.first] == labels[pairs.second]
    if threshold == 1 or is_double.all():
        return np.ones(len(records.weights)), 0
    doubles, strangers = np.flatnonzero(is_double), np.flatnonzero(~is_double)
    doubles = doubles[:: 1 + len(doubles) // _EXAMPLES]
    strangers = strangers[np.argsort(-pairs.score[strangers], kind="stable")]

    def means(examples: Integers) -> Floats:
        each = _similarities(records, pairs.first[examples], pairs.second[examples])
        totals = np.nansum(each, axis=1) + _PRIOR_EXAMPLES * np.nanmean(each)
        mean: Floats = totals / (np.sum(~np.isnan(each), axis=1) + _PRIOR_EXAMPLES)
        return mean

    gaps = means(doubles) - means(strangers[: max(len(doubles), _LEAST_STRANGERS)])
    return gaps.clip(min=_LEAST_SEPARATION), len(labels) - len(np.unique(labels))


def weigh(join: Join) -> list[tuple[float, str]]:
    """For each attribute of a self-join, its weight and the reason."""
    records = Records(join)
    count = records.join.right.size
    pairs = min(_RANDOM_PAIRS, _RANDOM_CELLS // len(records.weights))
    first, second = np.sort(records.random_pairs(pairs), axis=0)
    random = _similarities(records, *np.divmod(np.unique(first * count + second), count))
    chances = _chances(random) + 1 / max(count, _LEAST_POPULATION)
    repeats = _correlations(random).sum(axis=1)
    is_measured = np.isin(join.model.rules["shape"], (Shape.LINE, Shape.POINT))
    weights = np.maximum(-np.log2(chances), _LEAST_BITS) / repeats
    weights[is_measured] *= _MEASUREMENT
    separations, doubles = _separations(_reweighted(join, weights))
    # The root takes half a step, as the nearest strangers change with the weights.
    weights *= separations ** (doubles / (doubles + _DOUBLES_TO_TRUST) / 2)

    def reason(at: int) -> str:
        facts = [f"identity: about 1 pair of strangers in {max(1 / chances[at], 1):,.0f} agrees"]
        if repeats[at] >= _NOTABLE_REPEATS:
            facts.append(f"it shares its say with columns that repeat it, {repeats[at]:.1f} ways")
        if is_measured[at]:
            facts.append("a measurement counts a third, as it often differs between records")
        if doubles:
            facts.append(
                f"it is {separations[at]:.2f} more alike in duplicates than in near misses"
            )
        return ", and ".join(facts)

    return [(float(weight), reason(at)) for at, weight in enumerate(weights)]
