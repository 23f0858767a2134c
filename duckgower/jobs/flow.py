"""The transportation problem, solved by the primal-dual method on SciPy's graph routines.

SciPy's own sparse assignment solver does not serve: it returns no prices, cannot resume after
pairs are added, cannot be stopped, and needs n² pairs for n equal rows.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra, maximum_flow

from duckgower.arrays import Integers
from duckgower.runs import runs
from duckgower.work import checkpoint

_EXACT_DISTANCE = 2.0**52  # Dijkstra adds floats, so it is not asked to look farther at one time.


class Arcs(NamedTuple):
    tail: Integers
    head: Integers
    capacity: Integers


def _greatest_flow(arcs: Arcs, excess: Integers) -> tuple[Integers, Integers]:
    """Move all that can go from nodes with an excess to those that lack. Return the flow on each
    arc, and the excess that remains."""
    source, sink = len(excess), len(excess) + 1
    ends = np.flatnonzero(excess)
    gives = excess[ends] > 0
    tail = np.append(arcs.tail, np.where(gives, source, ends)).astype(np.int32)
    head = np.append(arcs.head, np.where(gives, ends, sink)).astype(np.int32)
    capacity = np.append(arcs.capacity, abs(excess[ends])).astype(np.int32)
    graph = csr_array((capacity, (tail, head)), shape=(sink + 1, sink + 1))
    checkpoint()
    flow = maximum_flow(graph, source, sink).flow[tail, head].clip(0)
    remaining = excess.copy()
    remaining[ends] -= np.sign(excess[ends]) * flow[len(arcs.tail) :]
    return flow[: len(arcs.tail)], remaining


class _Residual:
    """A network's arcs and their reverses, sorted by tail. No arc with room has a negative cost.

    Costs are reduced by the nodes' potentials, of which the last node's stays 0.
    """

    def __init__(self, arcs: Arcs, cost: Integers, flow: Integers, nodes: int) -> None:
        tail, head = np.append(arcs.tail, arcs.head), np.append(arcs.head, arcs.tail)
        order = np.argsort(tail * nodes + head, kind="stable")
        slots = np.empty_like(order)
        slots[order] = np.arange(len(order))
        self._reverse, self._flow_slots = np.roll(slots, len(cost))[order], slots[len(cost) :]
        self._tail, self._head = tail[order], head[order]
        starts = np.searchsorted(self._tail, np.arange(nodes + 1))
        self._layout = self._head.astype(np.int32), starts.astype(np.int32)
        self._cost = np.append(cost, -cost)[order]
        self._room = np.append(arcs.capacity - flow, flow)[order]
        self.potentials = np.zeros(nodes, np.int64)

    @property
    def flow(self) -> Integers:
        return self._room[self._flow_slots]

    def open_paths(self, origins: Integers, goals: Integers, backward: bool = False) -> None:
        """Move the potentials, so that each goal's cheapest path from an origin costs nothing."""
        checkpoint()
        lengths = np.where(self._room > 0, self._cost, np.inf)
        graph = csr_array(
            (lengths[self._reverse] if backward else lengths, *self._layout),
            shape=(len(self.potentials),) * 2,
        )
        far = dijkstra(graph, indices=origins, min_only=True, limit=_EXACT_DISTANCE)
        far = far.clip(max=min(_EXACT_DISTANCE, far[goals].max())).astype(np.int64)
        change = far[-1] - far if backward else far - far[-1]
        self.potentials += change
        self._cost += change[self._tail] - change[self._head]

    def _push(self, excess: Integers) -> Integers:
        free = np.flatnonzero((self._cost == 0) & (self._room > 0))
        arcs = Arcs(self._tail[free], self._head[free], self._room[free])
        flow, excess = _greatest_flow(arcs, excess)
        self._room[free] -= flow
        self._room[self._reverse[free]] += flow
        return excess

    def balance(self, excess: Integers, most_phases: float) -> bool:
        """Route every excess at the least cost. Return whether the phases were enough."""
        phase = 0
        while (excess := self._push(excess)).any() and phase < most_phases:
            givers, takers = np.flatnonzero(excess > 0), np.flatnonzero(excess < 0)
            # A search opens a path for each of its goals, so the two sides take turns to be them.
            if phase % 2 == 0 or len(takers) == 1:
                self.open_paths(takers, givers, backward=True)
            else:
                self.open_paths(givers, takers)
            phase += 1
        return not excess.any()


class Pairs(NamedTuple):
    left: Integers
    right: Integers
    gain: Integers


class Transport:
    """Left rows need partners, right rows have a stock, and each known pair has a gain.

    Every right row has a price, which is 0 while it has stock to spare. A left row's profit is
    the greatest gain less price among its pairs. The flow is optimal when it uses only pairs
    that yield that profit, and so is any larger problem whose further pairs yield no more.
    """

    def __init__(self, need: Integers, stock: Integers, greatest_gain: int) -> None:
        # One more right row stands for having no partner. It costs more than any chain of
        # exchanges could gain, so the number of pairs comes before their sum.
        self._nobody, rows = len(stock), len(need)
        penalty = greatest_gain * (min(rows, len(stock)) + 1)
        self._need, self._stock = need, np.append(stock, need.sum() + 1)
        self._pairs = Pairs(np.arange(rows), np.full(rows, self._nobody), np.full(rows, -penalty))
        self._flow, self._prices = np.zeros(rows, np.int64), np.zeros(len(self._stock), np.int64)

    @property
    def prices(self) -> Integers:
        return self._prices[: self._nobody]

    @property
    def profits(self) -> Integers:
        left, right, gain = self._pairs
        return np.maximum.reduceat(gain - self._prices[right], runs(left)[0])

    def add(self, pairs: Pairs) -> None:
        left, right, gain = map(np.append, self._pairs, pairs)
        kept = np.unique(left * len(self._stock) + right, return_index=True)[1]
        self._pairs = Pairs(left[kept], right[kept], gain[kept])
        self._flow = np.append(self._flow, np.zeros_like(pairs.left))[kept]

    def chosen(self) -> Pairs:
        """Each pair as often as it is used."""
        times = np.where(self._pairs.right == self._nobody, 0, self._flow)
        return Pairs(*(np.repeat(column, times) for column in self._pairs))

    def left_over(self) -> tuple[Integers, Integers]:
        """The need and the stock that remain when as many pairs as possible are made."""
        real, rows = self._pairs.right < self._nobody, len(self._need)
        left, right = self._pairs.left[real], self._pairs.right[real]
        excess = np.append(self._need, -self._stock[: self._nobody])
        excess = _greatest_flow(Arcs(left, rows + right, self._need[left]), excess)[1]
        return excess[:rows], -excess[rows:]

    def solve(self, unit: int, most_phases: float = np.inf) -> bool:
        """Find the best flow, from the present one, when differences below `unit` do not count.

        If the phases are not enough, change nothing and return False.
        """
        left, right, gain = self._pairs
        offered, right = np.unique(right, return_inverse=True)
        rows, stock = len(self._need), self._stock[offered]
        # The nodes are the left rows, the right rows on offer, and a sink for all that they give.
        sink = rows + len(offered)
        arcs = Arcs(
            np.append(left, np.arange(rows, sink)),
            np.append(rows + right, np.full(len(offered), sink)),
            np.append(self._need[left] + 1, stock),
        )
        loss = (self.profits[left] + self._prices[offered][right] - gain) // unit
        prices = self._prices[offered] // unit
        kept = np.where(loss > 0, 0, self._flow)
        given = np.where(prices > 0, stock, np.bincount(right, kept).astype(np.int64))
        flow = np.append(kept, given)
        excess = np.concatenate([self._need, np.zeros_like(stock), [-self._need.sum()]])
        np.add.at(excess, arcs.head, flow)
        np.subtract.at(excess, arcs.tail, flow)

        network = _Residual(arcs, np.append(loss, -prices), flow, sink + 1)
        if not network.balance(excess, most_phases):
            return False
        network.open_paths(np.array([sink]), np.arange(sink))  # This gives the lowest prices.
        self._flow = network.flow[: len(left)]
        lowered = self._prices[offered] - unit * network.potentials[rows:sink]
        self._prices[offered] = lowered.clip(0)
        return True
