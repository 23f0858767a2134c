"""Links the records of two tables one to one, from their candidate pairs."""

from functools import partial

import numpy as np

from duckgower.arrays import Flags, Floats, Integers
from duckgower.linkage.candidates import Pairs
from duckgower.linkage.groups import components, mutually_best
from duckgower.linkage.records import SURE_DOUBLE, Records
from duckgower.linkage.threshold import choose_threshold
from duckgower.runs import place_in_run
from duckgower.work import checkpoint

_RIVALS = 5
"""A record's crowding is the mean score of its best few pairs."""
_LEAST_LINKS = 100
"""Fewer links say too little about strangers, or about their own lead over the runners-up."""
_MIDDLE_DECILES = np.arange(2, 9) / 10
_CHANCE_LEAD, _LEAD_ERROR = 1.3, 9
"""A little above 1.2, and room for noise, which is divided by the root of the number of links."""
_DOUBTFUL_SHARE = 0.1
"""Where most links are true, the worst tenth are still mostly leftovers that were paired off."""


def _ranks(records: int, pairs: Pairs) -> Integers:
    """The order in which pairs are linked, last first: by how far they stand out for their records.

    A record that resembles many, such as a product with a vague name, would otherwise take the
    partners of others. This is cross-domain similarity local scaling (CSLS).
    """
    order = np.argsort(-pairs.score, kind="stable")
    crowding = np.zeros(records)
    for ends in (pairs.first, pairs.second):
        by_record = order[np.argsort(ends[order], kind="stable")]
        own = ends[by_record]
        is_rival = place_in_run(own) < _RIVALS
        crowding += np.bincount(own[is_rival], pairs.score[by_record[is_rival]], records) / _RIVALS
    standing = pairs.score - (crowding[pairs.first] + crowding[pairs.second]) / 2
    standing[pairs.score == 1] += 1
    ranks = np.empty(len(order), np.int64)
    # Ties in the order of the rows could form one long chain, and take a round for each link.
    shuffled = np.random.default_rng(0).permutation(len(order))
    ranks[shuffled[np.argsort(-standing[shuffled], kind="stable")]] = -np.arange(len(order))
    return ranks


def _one_to_one(records: int, pairs: Pairs, ranks: Integers, is_allowed: Flags) -> Flags:
    """Which pairs are linked if the best goes first, and no record is used twice."""
    is_linked, is_taken = np.zeros(len(ranks), np.bool_), np.zeros(records, np.bool_)
    open_pairs = np.flatnonzero(is_allowed)
    while len(open_pairs):
        checkpoint()
        first, second = pairs.first[open_pairs], pairs.second[open_pairs]
        chosen = mutually_best(records, first, second, ranks[open_pairs])
        is_linked[open_pairs[chosen]] = is_taken[first[chosen]] = is_taken[second[chosen]] = True
        open_pairs = open_pairs[~(is_taken[first] | is_taken[second])]
    return is_linked


def _coherence(lefts: int, records: int, pairs: Pairs, links: Pairs, level: float) -> float:
    """The share of the links that reach a level whose surroundings are a closed group.

    It is closed if at least half its possible pairs reach the level, as they do where a table
    holds a thing twice. Strangers form chains.
    """
    reaching = pairs.take(pairs.score >= level)
    labels = components(records, reaching)
    found, left, right = (
        np.bincount(each, minlength=records)
        for each in (labels[reaching.first], labels[:lefts], labels[lefts:])
    )
    return float(np.mean((2 * found >= left * right)[labels[links.first[links.score >= level]]]))


def _hidden_links(records: int, pairs: Pairs, ranks: Integers) -> Floats:
    """The scores of the links among these pairs, if most are true though none stands out.

    The records are linked four times, each time by other pairs. The gaps between the greatest of
    many draws shrink as 1, 1/2, 1/3, so among strangers the first linking leads the second by 1.2
    times what the second leads the fourth. A far longer lead comes from true partners.
    """
    is_allowed, linkings = np.ones(len(ranks), np.bool_), []
    for _ in range(4):
        is_linked = _one_to_one(records, pairs, ranks, is_allowed)
        linkings.append(pairs.score[is_linked])
        is_allowed &= ~is_linked
    if min(map(len, linkings)) < _LEAST_LINKS:
        return np.empty(0)
    best, second, _, fourth = (np.quantile(each, _MIDDLE_DECILES).mean() for each in linkings)
    chance_lead = _CHANCE_LEAD + _LEAD_ERROR / np.sqrt(len(linkings[0]))
    return linkings[0] if best - second > chance_lead * (second - fourth) > 0 else np.empty(0)


def pair_off(records: Records, pairs: Pairs, threshold: float | None) -> tuple[Pairs, float]:
    """The links, and the threshold, which is chosen if it is not given."""
    lefts = records.join.left.size
    count = lefts + records.join.right.size
    ranks = _ranks(count, pairs)
    is_linked = _one_to_one(count, pairs, ranks, pairs.score > 0)
    links = pairs.take(is_linked)
    if threshold is None:
        coherence = partial(_coherence, lefts, count, pairs, links)
        is_few = len(links.score) < _LEAST_LINKS
        rivals = pairs.score[~is_linked & (pairs.score < SURE_DOUBLE)] if is_few else None
        threshold = choose_threshold(links.score, records, coherence, rivals)
        is_free, sure = np.ones(count, np.bool_), links.take(links.score >= threshold)
        is_free[sure.first] = is_free[sure.second] = False
        is_open = is_free[pairs.first] & is_free[pairs.second]
        if len(hidden := _hidden_links(count, pairs.take(is_open), ranks[is_open])):
            threshold = min(threshold, round(float(np.quantile(hidden, _DOUBTFUL_SHARE)), 2))
    return links.take(links.score >= threshold), threshold
