"""The distinct rows of a join, and the score that says how surely two are the same thing."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Flags, Floats, Integers
from duckgower.joins import Join
from duckgower.kernels.indexes.twins import distinct
from duckgower.kernels.scoring.dense import score_pairs
from duckgower.measures import LOWER_BOUND, SIMILARITY
from duckgower.rows import Rows
from duckgower.schema.scales import Shape
from duckgower.work import in_parallel

Hashes = NDArray[np.uint64]

GAP_HASH = np.uint64(0)
SCORE_DECIMALS = 9
"""Scores and their means are rounded, so that an exact 4/5 reaches a threshold of 0.8."""
SURE_DOUBLE = 0.7
"""A pair that is this alike is left out when strangers are measured."""
_COPY_SCORE = 2 / 3
"""What a row scores with its copy if it knows half the typical weight. Such copies always merge."""
_CHANCE_PAIRS, _CHANCE_CELLS = 50_000, 2_000_000
_CELLS_AT_ONCE = 1 << 17  # The values gathered for one call of the kernel stay in the cache.


def scrambled(numbers: NDArray[Any]) -> Hashes:
    """Hash 64-bit numbers by the finaliser of SplitMix64."""
    bits: Any = numbers.view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    hashes: Hashes = bits ^ (bits >> 31)
    return hashes


def value_hashes(rule: Any, rows: Rows, values: Floats) -> Hashes:
    """Hashes that are equal where the values are, also between two tables."""
    is_gap = np.isnan(values)
    if rule["shape"] == Shape.SET:
        totals = np.append(GAP_HASH, np.cumsum(scrambled(rows.members.astype(np.int64))))
        hashes = scrambled(np.diff(totals[rows.offsets]))[np.nan_to_num(values).astype(np.int64)]
    elif rule["shape"] in (Shape.POINT, Shape.VECTOR):
        hashes = np.zeros(len(values), np.uint64)
        for coordinate in rows.directions(rule, values[~is_gap]):
            hashes[~is_gap] = scrambled(hashes[~is_gap] ^ scrambled(coordinate))
    else:
        hashes = scrambled(values + 0.0)  # The sum turns -0.0 into 0.0.
    return np.where(is_gap, GAP_HASH, hashes)


class Side(NamedTuple):
    """One table, with each set of exact copies reduced to one record."""

    rows: Rows
    record_of: Integers
    """[rows of the table]"""
    hashes: Hashes
    """[rules, records]"""
    known: Flags
    """[rules, records]"""


def _side(rules: NDArray[Any], rows: Rows) -> Side:
    hashes = np.empty(rows.values.shape, np.uint64)
    whole = np.zeros(rows.size, np.uint64)
    for index, rule in enumerate(rules):
        hashes[index] = value_hashes(rule, rows, rows.values[index])
        whole = scrambled(whole ^ hashes[index])
    twins = distinct(whole)
    hashes = hashes.take(twins.first, axis=1)
    known = (hashes != GAP_HASH) | rules["compares_gaps"][:, None]
    return Side(rows.take(twins.first), twins.group, hashes, known)


class Records:
    """A join of distinct rows. `left` and `right` are one object in a self-join."""

    def __init__(self, join: Join) -> None:
        rules = join.model.rules
        self.right = _side(rules, join.right)
        self.left = self.right if join.is_self else _side(rules, join.left)
        self.join = replace(join, left=self.left.rows, right=self.right.rows, index=None)
        self.weights: Floats = rules["weight"]
        self.keys = np.flatnonzero(self.weights == 0)
        shares = [
            side.known.sum(axis=1) / max(side.rows.size, 1) for side in (self.left, self.right)
        ]
        self._typical_weight = float((self.weights * np.minimum(*shares)).sum())

    def measures(self, left: Integers, right: Integers) -> Floats:
        """The four measures and `compared` of these pairs of records."""
        join = self.join
        return score_pairs(join.model, join.left.take(left), join.right.take(right))

    def discounted(self, similarity: Floats, left: Integers, right: Integers) -> Floats:
        """The score: G, where the weight that a pair lacks of the typical counts half against.

        G alone would make a nearly empty row the double of many. The score is never above G, and
        is 0 for a pair that differs in a `match_on` key.
        """
        shared = np.zeros(len(left))
        for weight, ours, theirs in zip(
            self.weights, self.left.known, self.right.known, strict=True
        ):
            shared += weight * (ours[left] & theirs[right])
        lacking = np.maximum(self._typical_weight - shared, 0)
        with np.errstate(invalid="ignore"):
            scores: Floats = np.nan_to_num(similarity * shared / (shared + lacking / 2))
        scores.round(SCORE_DECIMALS, out=scores)
        for key in self.keys:
            scores *= self.left.rows.values[key][left] == self.right.rows.values[key][right]
        return scores

    def similarities(self, left: Integers, right: Integers) -> Floats:
        """G of any number of pairs."""
        step = max(_CELLS_AT_ONCE // max(len(self.weights), 1), 64)

        def of_part(at: int) -> Floats:
            part: Floats = self.measures(left[at : at + step], right[at : at + step])[SIMILARITY]
            return part

        parts = in_parallel(of_part, range(0, len(left), step), self.join.threads)
        return np.concatenate([np.empty(0), *parts])

    def scores(self, left: Integers, right: Integers) -> Floats:
        return self.discounted(self.similarities(left, right), left, right)

    def random_pairs(self, count: int) -> tuple[Integers, Integers]:
        """Pairs drawn at random, the same on every run. A self-join pairs different records."""
        draw, rights = np.random.default_rng(0).integers, self.join.right.size
        left = draw(self.join.left.size, size=count)
        return left, (left + draw(int(self.join.is_self), max(rights, 2), count)) % rights

    def chance_scores(self) -> Floats:
        """The lower bounds of made-up pairs, which take each attribute from other strangers."""
        count = min(_CHANCE_PAIRS, _CHANCE_CELLS // len(self.weights))
        join, (left, right) = self.join, self.random_pairs(count)
        strangers = np.flatnonzero(self.scores(left, right) < SURE_DOUBLE)
        if not len(strangers):
            return np.zeros(1)
        drawn = np.random.default_rng(1).choice(strangers, (len(self.weights), count))
        sides = [
            rows._replace(values=np.take_along_axis(rows.values, records[drawn], axis=1))
            for rows, records in ((join.left, left), (join.right, right))
        ]
        bounds: Floats = np.nan_to_num(score_pairs(join.model, *sides)[LOWER_BOUND])
        return bounds

    def copies_merge(self, records: Integers, threshold: float) -> Flags:
        """Whether each of these records, of a self-join, says enough to identify its copies."""
        scores = self.scores(records, records)
        return (scores > 0) & (scores >= min(threshold, _COPY_SCORE))
