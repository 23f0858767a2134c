"""The optimal assignment of right rows to left rows, without scoring every pair.

It is solved on each left row's nearest few. The solution puts a price on each right row, and an
unseen pair can improve it only if its measure exceeds the left row's profit plus that price. Joins
with a threshold for each left row look for such pairs, until there are none: column generation.
"""

import math
from collections.abc import Generator, Iterable, Iterator

import numpy as np

from duckgower.arrays import Floats, Integers
from duckgower.jobs.batches import Batch
from duckgower.jobs.flow import Pairs, Transport
from duckgower.joins import Join, Matches, nearest, reaching
from duckgower.measures import DECIMALS
from duckgower.runs import place_in_run

_WHOLE = int(DECIMALS)
"""The gain of a measure of 1. Gains are integers, so that their sums are exact."""
_ROUNDING = 32
"""Rounding the measures of a chain of equally good pairs leaves differences about this large."""
_SPARE = 4  # candidates for a left row, beyond those that it needs
_DEAL_FACTOR = 4  # Each deal of the rows makes this many times more hands than the one before.
_DIRECT_PHASES = 24  # Rows that still compete after these are crowded, and call for cost scaling.
_COARSEST_UNIT, _UNIT_FACTOR = 2**30, 32  # A thousandth of a measure, then six finer steps.
_BAND_CANDIDATES = 2  # from each band of prices, for each left row
_SETTLED_SHARE = 0.25  # Once fewer of the left rows find a better pair, look more closely.


def _joined(parts: Iterable[Pairs]) -> Pairs:
    return Pairs(*np.concatenate([np.empty((3, 0), np.int64), *parts], axis=1))


def _as_pairs(stream: Iterable[Matches], left: Integers, right: Integers) -> Iterator[Pairs]:
    for found in stream:
        gain = np.rint(found.measure * _WHOLE).astype(np.int64)
        yield Pairs(left[found.left], right[found.right], gain)


def _nearest(join: Join, left: Integers, right: Integers, k: int, floors: Floats) -> Pairs:
    return _joined(_as_pairs(nearest(join.of_rows(left, right), k, floors[left]), left, right))


class _Search:
    def __init__(self, join: Join, need: Integers, stock: Integers, threshold: float) -> None:
        self._join, self._need, self._threshold = join, need, threshold
        self._random = np.random.default_rng(0)
        self.transport = Transport(need, stock, _WHOLE)
        self._ceilings = np.full(len(need), np.iinfo(np.int64).min)
        """For each left row, the most that a pair can gain which was not among its nearest."""

    def _wanted(self, left: Integers, right: Integers, need: Integers) -> tuple[Pairs, Integers]:
        """Enough near rows for each need, and the left rows that might have had more."""
        depths = 2 ** np.ceil(np.log2(need[left])).astype(np.int64) + _SPARE
        floors = np.full(len(need), self._threshold)
        pairs = _joined(
            _nearest(self._join, left[depths == depth], right, int(depth), floors)
            for depth in np.unique(depths)
        )
        return pairs, left[np.bincount(pairs.left, minlength=len(need))[left] == depths]

    def _deal(self, left: Integers, right: Integers, hands: int) -> list[tuple[Integers, Integers]]:
        """Split both sides at random. Crowded left rows all have the same nearest right rows,
        but in different hands they meet different ones."""
        if hands > 1:
            left, right = self._random.permutation(left), self._random.permutation(right)
        return [(left[hand::hands], right[hand::hands]) for hand in range(hands)]

    def start(self) -> None:
        """Offer each left row its nearest, and then others until few are short of partners."""
        everyone, right = np.arange(len(self._need)), np.arange(self._join.right.size)
        pairs, unexhausted = self._wanted(everyone, right, self._need)
        self.transport.add(pairs)
        self._ceilings[unexhausted] = _WHOLE
        np.minimum.at(self._ceilings, pairs.left, pairs.gain)
        hands = 1
        while hands <= len(everyone):
            need, stock = self.transport.left_over()
            left, right = unexhausted[need[unexhausted] > 0], np.flatnonzero(stock)
            if not (fewer := min(len(left), len(right))):
                return
            dealt = self._deal(left, right, min(hands, math.ceil(fewer / _SPARE)))
            self.transport.add(_joined(self._wanted(*hand, need)[0] for hand in dealt))
            hands *= _DEAL_FACTOR

    def _unpriced(self, left: Integers, right: Integers, floors: Floats) -> Iterator[Pairs]:
        """Pairs that reach the floors: the best, and a scatter of the rest."""
        hands = 1
        while len(left) > (hands - 1) * _SPARE:
            dealt = self._deal(left, right, hands)
            pairs = _joined(_nearest(self._join, *hand, _SPARE, floors) for hand in dealt)
            yield pairs
            left, hands = np.flatnonzero(np.bincount(pairs.left) == _SPARE), hands * _DEAL_FACTOR

    def better_pairs(self, margin: int, is_last: bool) -> tuple[Pairs, bool]:
        """Some pairs that yield at least `margin` more than their left row's profit, and whether
        there are few. With `is_last`, it finds none only if none exist."""
        prices, wanted = self.transport.prices, self.transport.profits + margin
        hopeful = np.flatnonzero(wanted <= self._ceilings)

        def floors(price: int) -> Floats:
            return np.maximum((wanted + price - 0.5) / _WHOLE, self._threshold)

        def better(pairs: Pairs) -> Pairs:
            surplus = pairs.gain - prices[pairs.right] - wanted[pairs.left]
            kept = np.flatnonzero(surplus >= 0)
            kept = kept[np.lexsort((-surplus[kept], pairs.left[kept]))]
            place = place_in_run(pairs.left[kept])
            kept = kept[place & (place - 1) == 0]  # The best three, and then ever fewer.
            return Pairs(*(column[kept] for column in pairs))

        def are_few(pairs: Pairs) -> bool:
            return len(np.unique(pairs.left)) <= _SETTLED_SHARE * len(hopeful)

        found = list(self._unpriced(hopeful, np.flatnonzero(prices == 0), floors(0)))
        unfinished = []
        for band in _bands(prices):
            lowest = prices[band[0]]
            left = hopeful[wanted[hopeful] + lowest <= self._ceilings[hopeful]]
            found.append(_nearest(self._join, left, band, _BAND_CANDIDATES, floors(lowest)))
            is_cut_short = np.bincount(found[-1].left) == _BAND_CANDIDATES
            unfinished.append((np.flatnonzero(is_cut_short), band))
        pairs = better(_joined(found))
        if is_last and are_few(pairs):
            for left, band in unfinished:
                stream = reaching(self._join.of_rows(left, band), floors(prices[band[0]])[left])
                found.extend(map(better, _as_pairs(stream, left, band)))
            pairs = better(_joined(found))
        return pairs, are_few(pairs)


def _bands(prices: Integers) -> list[Integers]:
    """The right rows that have a price, cheapest first, in bands of about the same price."""
    priced = np.flatnonzero(prices)
    priced = priced[np.argsort(prices[priced], kind="stable")]
    size = 4 * math.isqrt(len(priced)) + 1  # More bands mean more joins, but tighter thresholds.
    leaps = np.flatnonzero(np.diff(prices[priced]) > _WHOLE) + 1
    bands = np.split(priced, np.union1d(leaps, np.arange(size, len(priced), size)))
    return [band for band in bands if len(band)]


def assign(
    join: Join, need: Integers, stock: Integers, threshold: float
) -> Generator[Batch, None, Pairs]:
    """As many pairs as possible, with the greatest sum of the measure. Each left row takes part in
    at most its `need` of them, and each right row in at most its `stock`."""
    search, unit = _Search(join, need, stock, threshold), 1
    search.start()
    if not search.transport.solve(unit, _DIRECT_PHASES):
        unit = _COARSEST_UNIT
        search.transport.solve(unit)
    while True:
        yield Batch(0.8 - 0.7 * math.log(unit, _COARSEST_UNIT), {})
        pairs, are_few = search.better_pairs(max(unit, _ROUNDING), is_last=unit == 1)
        if unit == 1 and not len(pairs.left):
            return search.transport.chosen()
        if are_few:
            unit = max(1, unit // _UNIT_FACTOR)
        search.transport.add(pairs)
        search.transport.solve(unit)
