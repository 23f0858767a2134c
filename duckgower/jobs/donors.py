"""Finds the donors of each gap: the k nearest rows that know the attribute, judged without it."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from duckgower.arrays import Flags, Integers
from duckgower.jobs.votes import NOBODY
from duckgower.joins import Join, nearest
from duckgower.measures import DECIMALS

_RULES_WORTH_SHARING = 3  # With gaps in fewer attributes, a search for each is as quick.
_MOST_SHARED = 200  # neighbours that are kept for a row
_LEAST_KNOWN = 1 / 3  # The donors of a rarer attribute lie so deep that its own search is quicker.
_TIE = 1.5 / DECIMALS  # Without an attribute, the same G may round to the next last decimal.


class Donors:
    """G skips a gap anyway, so one search of a row's neighbours serves all of its gaps. Only ties
    are broken differently without the attribute, so a gap that meets one gets its own search."""

    def __init__(self, join: Join, k: int) -> None:
        self._join, self._k = join, k
        rules = join.model.rules
        self._gaps = np.isnan(join.left.values) & (rules["weight"] > 0)[:, None]
        self._knows = ~np.isnan(join.right.values)
        known = self._knows.sum(axis=1).clip(1) / join.right.size
        depths = 2 * (k + 1) / known  # twice the neighbours that hold k + 1 donors on average
        is_shallow = (known >= _LEAST_KNOWN) & (depths < _MOST_SHARED)
        self._is_shared = self._gaps.any(axis=1) & ~rules["compares_gaps"] & is_shallow
        if join.measure == "similarity" and self._is_shared.sum() >= _RULES_WORTH_SHARING:
            self._search_once(math.ceil(max(k + 1, depths[self._is_shared].max())))
        else:
            self._is_shared[:] = False

    def _search_once(self, depth: int) -> None:
        self._takers = np.flatnonzero(self._gaps[self._is_shared].any(axis=0))
        self._near = np.full((len(self._takers), depth), NOBODY, np.int32)
        self._is_tied = np.zeros(self._near.shape, np.bool_)
        """Whether a neighbour is as near as the one before it."""
        for found in nearest(self._join.of_rows(self._takers), depth):
            self._near[found.left, found.rank - 1] = found.right
            self._is_tied[found.left, found.rank - 1] = -np.diff(found.measure, prepend=2) < _TIE

    def _from_shared(self, rule: int, takers: Integers, by_rank: bool) -> tuple[Flags, Integers]:
        """Which takers the shared search leaves in no doubt, and [takers, k] their donors."""
        rows = np.searchsorted(self._takers, takers)
        near = self._near[rows]
        may_give = self._knows[rule][near] | (near == NOBODY)
        may_give[:, -1] = True  # It stands for all the rows beyond.
        first = np.argsort(~may_give, axis=1, kind="stable")[:, : self._k + 1]
        levels = np.take_along_axis((~self._is_tied[rows]).cumsum(axis=1), first, axis=1)
        is_apart = np.diff(levels, axis=1) > 0
        is_certain = may_give.sum(axis=1) > self._k
        is_certain &= is_apart.all(axis=1) if by_rank else is_apart[:, -1]
        return is_certain, np.take_along_axis(near, first[:, :-1], axis=1).astype(np.int64)

    def of(self, rule: int, by_rank: bool) -> Iterator[tuple[Integers, Integers]]:
        """Left rows with a gap in this attribute, beside each of their donors. Unless `by_rank`,
        a row's donors that are equally near come in any order."""
        join, takers = self._join, np.flatnonzero(self._gaps[rule])
        if self._is_shared[rule]:
            is_certain, donors = self._from_shared(rule, takers, by_rank)
            kept = is_certain[:, None] & (donors != NOBODY)
            yield takers[kept.nonzero()[0]], donors[kept]
            takers = takers[~is_certain]
        if not len(takers):
            return
        givers = np.flatnonzero(self._knows[rule])
        others = np.delete(np.arange(len(join.model.rules)), rule)
        search = replace(
            join,
            model=join.model.of_rules(others),
            left=join.left.take(takers).of_rules(others),
            right=join.right.take(givers).of_rules(others),
            is_self=False,
        )
        for found in nearest(search, self._k):
            yield takers[found.left], givers[found.right]
