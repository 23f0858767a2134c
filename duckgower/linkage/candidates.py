"""Finds each record's likeliest doubles: exactly in small tables, and by sorting in large ones."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np

from duckgower.arrays import Flags, Floats, Integers
from duckgower.joins import Join, nearest
from duckgower.kernels.shortlists import find_unlisted, offer
from duckgower.linkage.records import GAP_HASH, Hashes, Records, Side, scrambled
from duckgower.measures import SIMILARITY
from duckgower.schema.scales import Shape
from duckgower.work import checkpoint, in_parallel

SHORTLIST = 16
"""How many partners a record keeps."""
CLOSE = 0.5
"""Two records with this score are so alike that one's partners are worth trying on the other."""
MAX_EXACT_PAIRS = 400_000_000
"""Up to here an exact join takes about as long as the sorting would."""
SEARCH_SHARE = 0.7
"""About how much of a job's time goes on the search, for the report of its progress."""
_LEAST_ORDERS, _RECORDS_FOR_LEAST = 12, 32_000
"""Each doubling of the records from there takes two more orders, as more strangers come between."""
_LEAST_WINDOW, _WIDEST_WINDOW = 2, 32
_PAIRS_IN_AN_ORDER = 150_000  # A table with fewer records can afford a wider window.
_VALUE_BITS, _MEMBER_BITS, _KEY_BITS = 20, 11, 16  # of a sort key's 64
_INTRODUCERS = 4  # of a record's best partners, whose own partners it is tried with
_RECORDS_AT_ONCE = 1 << 14


class Pairs(NamedTuple):
    """Scored pairs of records, each once. Right records are numbered after the left in a link."""

    first: Integers
    second: Integers
    score: Floats

    def take(self, which: Flags | Integers) -> "Pairs":
        return Pairs(self.first[which], self.second[which], self.score[which])


def _rare_members(side: Side, index: int, frequencies: Integers, seed: int) -> Hashes:
    """A weighted MinHash: two sets are as likely to give the same as they share rare members."""
    rows = side.rows
    draws = np.random.default_rng(seed).exponential(size=len(frequencies)) * frequencies
    ranks = np.argsort(np.argsort(draws))
    least = np.minimum.reduceat(np.append(ranks[rows.members], 0), rows.offsets[:-1])
    sets = np.nan_to_num(rows.values[index]).astype(np.int64)
    return np.where(sets > 0, scrambled(least)[sets], GAP_HASH)


def _member_frequencies(records: Records, index: int) -> Integers:
    """How many of some right records hold each member of this attribute, plus one."""
    rows = records.right.rows
    sets = np.nan_to_num(rows.values[index, :: 1 + rows.size // 2000]).astype(np.int64)
    held = [rows.members[rows.offsets[at] : rows.offsets[at + 1]] for at in sets]
    most = max(side.rows.members.max(initial=0) for side in (records.left, records.right))
    return np.bincount(np.concatenate(held), minlength=most + 1) + 1


class _Orders:
    """Ways to sort the records so that doubles tend to be neighbours.

    A sort key strings together the hashes of a few attributes, the weighty ones first. A typo
    changes a text's hash, so every other order takes rare bigrams of a text in place of the whole.
    """

    def __init__(self, records: Records) -> None:
        self._records, self._shapes = records, records.join.model.rules["shape"]
        self._compared = np.flatnonzero(records.weights)
        most = max(records.join.left.size, records.join.right.size)
        self.count = _LEAST_ORDERS + int(2 * math.log2(max(most / _RECORDS_FOR_LEAST, 1)))
        self._frequencies = {
            index: _member_frequencies(records, index)
            for index in self._compared.tolist()
            if self._shapes[index] == Shape.SET
        }

    def _attributes(self, number: int) -> Iterator[int]:
        """Each attribute leads its share of the orders, and the rest follow by a weighted draw."""
        weights = self._records.weights[self._compared]
        turns = np.random.default_rng(number).exponential(size=len(weights)) / weights
        turns[np.searchsorted(np.cumsum(weights), (number + 0.5) / self.count)] = -1
        return cycle(self._compared[np.argsort(turns)])

    def _part(self, side: Side, index: int, number: int, used: int) -> tuple[Hashes, int]:
        """What an attribute adds to the keys, in the upper bits, and how many bits that is."""
        values = side.rows.values[index]
        if number % 2 and index in self._frequencies:
            seed = number * 64 + used
            return _rare_members(side, index, self._frequencies[index], seed), _MEMBER_BITS
        if number % 2 and self._shapes[index] in (Shape.LINE, Shape.POINT):
            return self._places(side, index, values), _MEMBER_BITS
        return side.hashes[index], _VALUE_BITS

    def _places(self, side: Side, index: int, values: Floats) -> Hashes:
        """Numbers, or points along one axis, as keys that keep near values near."""
        is_known = ~np.isnan(values)
        if self._shapes[index] == Shape.POINT:
            shares = (side.rows.coordinates[values[is_known].astype(np.int64)] + 1) / 2
        else:
            rule = self._records.join.model.rules[index]
            shares = (values[is_known] - rule["first"]) / (rule["last"] - rule["first"] or 1)
        places = np.zeros(len(values), np.uint64)
        places[is_known] = (shares.clip(0, 1 - 1e-9) * 2.0**64).astype(np.uint64)
        return places

    def keys(self, side: Side, number: int) -> Hashes:
        keys, used = np.zeros(side.rows.size, np.uint64), 0
        for key in self._records.keys:
            keys, used = scrambled(keys ^ side.hashes[key]), _KEY_BITS
        keys &= np.uint64(2**64 - 2 ** (64 - used))
        for index in self._attributes(number):
            part, bits = self._part(side, index, number, used)
            keys |= (part & np.uint64(2**64 - 2 ** (64 - bits))) >> used
            if (used := used + bits) >= 64:
                break
        return keys


class Search:
    """Iterate to search, which yields the share that is done. Then read `pairs`."""

    def __init__(self, records: Records) -> None:
        self._records, join = records, records.join
        self._shift = 0 if join.is_self else join.left.size
        self._partners = np.full((self._shift + join.right.size, SHORTLIST), -1, np.int32)
        self._scores = np.zeros(self._partners.shape)

    def __iter__(self) -> Iterator[float]:
        join = self._records.join
        is_small = join.left.size * join.right.size <= MAX_EXACT_PAIRS
        return self._by_joining() if is_small else self._by_sorting()

    def _offer(self, left: Integers, right: Integers, scores: Floats) -> None:
        offer(self._partners, self._scores, left, right + self._shift, scores)
        offer(self._partners, self._scores, right + self._shift, left, scores)

    def _by_joining(self) -> Iterator[float]:
        # The lower bound ranks nearly as the score does, as it also holds a gap against a pair.
        join = replace(self._records.join, measure="lower_bound", min_overlap=0.0)
        joins: list[Join] = [join]
        if not join.is_self:
            joins.append(replace(join, left=join.right, right=join.left))
        for number, each in enumerate(joins):
            for found in nearest(each, SHORTLIST):
                left, right = (found.right, found.left) if number else (found.left, found.right)
                similarity = found.scores[SIMILARITY]
                self._offer(left, right, self._records.discounted(similarity, left, right))
                yield (number + found.stop / each.left.size) / len(joins)

    def _neighbours(self, orders: _Orders, number: int) -> list[tuple[Integers, Integers]]:
        """The pairs that are close together in one order, a part at a time."""
        records = self._records
        few, many = sorted((records.left, records.right), key=lambda side: side.rows.size)
        window = min(max(_PAIRS_IN_AN_ORDER // few.rows.size, _LEAST_WINDOW), _WIDEST_WINDOW)
        keys = orders.keys(many, number)
        order = np.argsort(keys, kind="stable")
        if few is many:
            probes, places, steps = order, np.arange(len(order)), np.arange(1, window + 1)
        else:
            own = orders.keys(few, number)
            probes = np.argsort(own, kind="stable")
            places, steps = np.searchsorted(keys[order], own[probes]), np.arange(-window, window)
        parts = []
        for at in range(0, len(probes), _RECORDS_AT_ONCE):
            beside = places[at : at + _RECORDS_AT_ONCE, None] + steps
            exists = (beside >= 0) & (beside < len(order))
            pair = probes[at + np.nonzero(exists)[0]], order[beside[exists]]
            parts.append(pair if few is records.left else pair[::-1])
        return parts

    def _try(self, left: Integers, right: Integers) -> None:
        """Score and offer those of these pairs that are not listed already."""
        checkpoint()
        is_new = np.empty(len(left), np.bool_)
        find_unlisted(self._partners, left, right + self._shift, is_new)
        left, right = left[is_new], right[is_new]
        self._offer(left, right, self._records.scores(left, right))

    def _try_partners_of_partners(self) -> None:
        """Two doubles of one record are doubles too, though no order put them side by side."""
        count = len(self._partners)
        for at in range(0, count, _RECORDS_AT_ONCE):
            rows = np.arange(at, min(at + _RECORDS_AT_ONCE, count))
            row, place = np.nonzero(self._scores[rows, :_INTRODUCERS] >= CLOSE)
            introducers = self._partners[rows[row], place]
            pair, place = np.nonzero(self._scores[introducers] >= CLOSE)
            keys = np.sort(rows[row[pair]] * count + self._partners[introducers[pair], place])
            left, right = np.divmod(keys[np.diff(keys, prepend=-1) > 0], count)
            self._try(left[left != right], right[left != right])

    def _by_sorting(self) -> Iterator[float]:
        join = self._records.join
        orders = _Orders(self._records)
        found = in_parallel(partial(self._neighbours, orders), range(orders.count), join.threads)
        for number, parts in enumerate(found):
            for left, right in parts:
                self._try(left, right)
            yield (number + 1) / orders.count
        if join.is_self:
            self._try_partners_of_partners()

    def crowded(self) -> Flags:
        """Which records have a full shortlist of close partners, and so perhaps more of them."""
        is_crowded: Flags = self._scores[:, -1] >= CLOSE
        return is_crowded

    def pairs(self) -> Pairs:
        """The pairs on any shortlist, with `first` less than `second`."""
        is_listed = self._partners >= 0
        rows, others = np.nonzero(is_listed)[0], self._partners[is_listed].astype(np.int64)
        # A pair on both shortlists is taken from that of its first record.
        is_kept = np.empty(len(rows), np.bool_)
        find_unlisted(self._partners, others, rows, is_kept)
        is_kept |= rows < others
        rows, others = rows[is_kept], others[is_kept]
        scores = self._scores[is_listed][is_kept]
        return Pairs(np.minimum(rows, others), np.maximum(rows, others), scores)
