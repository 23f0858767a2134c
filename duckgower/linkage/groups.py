"""Groups the records of one table by average linkage over their candidate pairs."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from duckgower.arrays import Flags, Floats, Integers
from duckgower.linkage.candidates import CLOSE, Pairs, Search
from duckgower.linkage.records import SCORE_DECIMALS, Records, scrambled
from duckgower.linkage.threshold import LOWEST_THRESHOLD, choose_threshold
from duckgower.work import checkpoint

_RANKED_DECIMALS = 2
"""Means that agree this far merge in a scrambled order, so that a long chain needs few rounds."""
_SAMPLED_FELLOWS = 4000
_CROWD_PAIRS = 500_000
"""The most pairs that are added within crowds: all those of a crowd of 700."""


def components(records: int, pairs: Pairs) -> Integers:
    """A label for each record, shared by those that the pairs connect."""
    edges = np.ones(len(pairs.first), np.int8), (pairs.first, pairs.second)
    labels: Integers = connected_components(coo_array(edges, (records, records)), directed=False)[1]
    return labels


def mutually_best(records: int, first: Integers, second: Integers, ranks: Integers) -> Flags:
    """Which pairs have the greatest rank at both of their records. All ranks differ."""
    best = np.full(records, np.iinfo(np.int64).min)
    np.maximum.at(best, first, ranks)
    np.maximum.at(best, second, ranks)
    is_best: Flags = (best[first] == ranks) & (best[second] == ranks)
    return is_best


def _ranks(means: Floats) -> Integers:
    """Distinct numbers in the order of the means."""
    shuffled = np.arange(len(means)) * 2654435761 & 0xFFFFFFFF  # Odd, so one to one.
    ranks: Integers = (means * 10**_RANKED_DECIMALS).astype(np.int64) << 32 | shuffled
    return ranks


def _joined(parts: list[Pairs]) -> Pairs:
    first, second, score = (np.concatenate(each) for each in zip(*parts, strict=True))
    return Pairs(first, second, score)


def _added_up(groups: int, first: Integers, second: Integers, totals: Floats) -> Pairs:
    """The same edges, with those between the same two groups made one."""
    ends = np.minimum(first, second), np.maximum(first, second)
    summed = coo_array((totals, ends), (groups, groups)).tocsr()
    rows = np.repeat(np.arange(groups), np.diff(summed.indptr))
    return Pairs(rows, summed.indices.astype(np.int64), summed.data)


def merges(records: int, pairs: Pairs) -> Pairs:
    """The dendrogram: a record of each of two groups, and the score at which the groups merge.

    Two groups score the mean over all their pairs, where a pair that is no candidate counts as 0.
    In each round, all groups merge that are each other's best.
    """
    first, second, totals = pairs
    sizes, formed = np.ones(records), np.ones(records)
    leaders, rounds = np.arange(records), [pairs.take(np.empty(0, np.int64))]
    while True:
        checkpoint()
        groups = len(leaders)
        means = totals / (sizes[first] * sizes[second])
        chosen = mutually_best(groups, first, second, _ranks(means)) & (means >= LOWEST_THRESHOLD)
        if not chosen.any():
            return _joined(rounds)
        kept, gone = first[chosen], second[chosen]
        # No group merges at a higher score than it formed at, so every threshold cuts cleanly.
        formed[kept] = np.minimum(means[chosen], np.minimum(formed[kept], formed[gone]))
        rounds.append(Pairs(leaders[kept], leaders[gone], formed[kept].round(SCORE_DECIMALS)))
        sizes[kept] += sizes[gone]
        stays = np.ones(groups, np.bool_)
        stays[gone] = False
        numbers = np.cumsum(stays) - 1
        numbers[gone] = numbers[kept]
        leaders, sizes, formed = leaders[stays], sizes[stays], formed[stays]
        ends = numbers[first[~chosen]], numbers[second[~chosen]]
        first, second, totals = _added_up(len(leaders), *ends, totals[~chosen])


def _with_crowds(records: Records, pairs: Pairs, is_crowded: Flags) -> Pairs:
    """The pairs, and more within each crowd, whose records have too many doubles to list."""
    count = len(is_crowded)
    touches = is_crowded[pairs.first] | is_crowded[pairs.second]
    crowds = components(count, pairs.take(touches & (pairs.score >= CLOSE)))
    order = _shuffled_within(crowds)
    order = order[np.bincount(crowds)[crowds[order]] > 1]
    if not len(order):
        return pairs
    keys = [np.empty(0, np.int64)]
    for apart in range(1, min(_CROWD_PAIRS // len(order), np.bincount(crowds).max())):
        ends = np.stack([order[:-apart], order[apart:]])
        ends = ends[:, crowds[ends[0]] == crowds[ends[1]]]
        keys.append(ends.min(axis=0) * count + ends.max(axis=0))
    listed = pairs.take(crowds[pairs.first] == crowds[pairs.second])
    new = np.setdiff1d(
        np.concatenate(keys), listed.first * count + listed.second, assume_unique=True
    )
    first, second = np.divmod(new, count)
    return _joined([pairs, Pairs(first, second, records.scores(first, second))])


def _shuffled_within(labels: Integers) -> Integers:
    """The records in the order of their labels, and at random within each."""
    return np.lexsort((scrambled(np.arange(len(labels))), labels))


def _fellows(labels: Integers) -> tuple[Integers, Integers]:
    """Some records that are not alone, and for each another of its group, drawn at random."""
    order = _shuffled_within(labels)
    places = np.flatnonzero(np.diff(labels[order]) == 0)
    places = places[:: 1 + len(places) // _SAMPLED_FELLOWS]
    return order[places], order[places + 1]


def group(records: Records, search: Search, threshold: float | None) -> tuple[Integers, float]:
    """A label for each record, and the threshold, which is chosen if it is not given."""
    count = records.join.right.size
    pairs = search.pairs()
    tree = merges(count, _with_crowds(records, pairs, search.crowded()))

    def labels_at(level: float) -> Integers:
        return components(count, tree.take(tree.score >= level))

    def coherence(level: float) -> float:
        """The F1 score between "reach this level" and "are in one group at this level"."""
        labels, reaching = labels_at(level), pairs.take(pairs.score >= level)
        recall = np.mean(labels[reaching.first] == labels[reaching.second])
        precision = np.mean(records.scores(*_fellows(labels)) >= level)
        return float(2 * recall * precision / (recall + precision))

    if threshold is None:
        threshold = choose_threshold(tree.score, records, coherence)
    return labels_at(threshold), threshold
