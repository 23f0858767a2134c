"""A top-k search of labels alone, through the lists of the rows that hold each of the query's.

A match shares a label with the query, so it is on one of these lists. They are read shortest first.
A row that is new on a later list has none of the earlier labels, so the longest lists can often be
left unread. This is the MaxScore method of text search. A query that it cannot settle cheaply is
left to the tree. Most rows on a list are ruled out by a fingerprint of each label, and never read.
"""

from typing import NamedTuple

import numpy as np

from duckgower.arrays import Bytes, Flags, Floats, Integers
from duckgower.kernels.indexes.index import VALUES
from duckgower.kernels.indexes.labels import NO_LABEL
from duckgower.kernels.jit import inlined, kernel
from duckgower.kernels.references import by_reference
from duckgower.kernels.scoring.score import new_scores, new_tile
from duckgower.kernels.search.candidates import score_candidates
from duckgower.kernels.search.collector import MEASURE, RIGHT, UNRANKED, Collector, worst_record
from duckgower.kernels.search.workspace import Search
from duckgower.kernels.simd.lanes import (
    DOUBLES,
    LANES,
    Lanes,
    add_capped,
    as_mask,
    bits,
    first_lanes,
    load,
    lowest_bit,
    repeat,
    select,
    smallest,
)
from duckgower.measures import DECIMALS, LOWER_BOUND, OVERLAP_TOLERANCE, UPPER_BOUND
from duckgower.rows import Rows
from duckgower.work import checkpoint

_SHARE_OF_ROWS = 0.1  # Reading lists with more of the rows than this costs more than the tree.
_CALL_ROWS = 2e7  # The most rows read between two chances to stop: under 0.1 s.
_UNITS = 15  # in the greatest weight. Those of all rules then add up to less than a byte holds.
_SAME = 0.4 / DECIMALS  # A measure within this of a reported one is reported as that.


@by_reference
class _Work(NamedTuple):
    lists: Integers
    """[rules, 2]: where each of the query's lists starts and stops."""
    is_read: Flags
    """[rules]"""
    has_gaps: Flags
    """[rules]: among the right rows."""
    candidates: Integers
    """[DOUBLES]"""
    tile: Rows
    scores: Floats
    unit: float
    units: Bytes
    """[rules]: each weight in whole units, rounded down."""
    most_rows: int


@inlined
def _cannot_win(collector: Collector, query: int, weights: tuple[float, float], at: int) -> bool:
    """Whether a row at this position loses, given the weights on which it agrees and is known."""
    agreed, shared = weights
    measure = agreed if collector.wanted.measure == LOWER_BOUND else agreed / shared
    if measure < collector.goals[query] - 1 / DECIMALS:
        return True
    worst = collector.records[np.uint64(worst_record(collector, query))]
    is_tie = collector.sizes[query] == collector.wanted.k and measure <= worst[MEASURE] + _SAME
    # On labels, the lower bound is the agreed weight.
    if not is_tie or agreed > worst[LOWER_BOUND] + _SAME:
        return False
    return bool(at > worst[RIGHT] or agreed < worst[LOWER_BOUND] - 1 / DECIMALS)


@inlined
def _find_lists(search: Search, query: int, work: _Work) -> float:
    """Return the weight that the query knows."""
    lists, known = search.index.label_lists, 0.0
    for rule in range(len(work.lists)):
        value, first = search.queries.values[rule, query], lists.first_labels[rule]
        work.lists[rule, 0] = work.lists[rule, 1] = 0
        work.is_read[rule] = value != value
        known += search.model.rules[rule].weight if value == value else 0.0
        if 0 <= value < lists.first_labels[rule + 1] - first:
            label = first + int(value)
            work.lists[rule, 0], work.lists[rule, 1] = lists.starts[label], lists.starts[label + 1]
    return known


@inlined
def _shortest_unread(work: _Work) -> int:
    shortest, least = -1, 2**62
    for rule in range(len(work.lists)):
        if not work.is_read[rule] and work.lists[rule, 1] - work.lists[rule, 0] < least:
            shortest, least = rule, work.lists[rule, 1] - work.lists[rule, 0]
    return shortest


@inlined
def _costs(search: Search, query: int, start: int, work: _Work) -> Lanes:
    """For LANES listed rows: in units, at most the weight on which each differs from the query."""
    fingerprints, costs = search.index.label_lists.fingerprints, repeat(np.uint8(0))
    for rule in range(len(fingerprints)):
        label = search.queries.values[rule, np.uint64(query)]
        if label == label:
            theirs = load(fingerprints, rule * fingerprints.shape[1] + start)
            may_agree = (theirs == np.uint32(label) % NO_LABEL) | (theirs == NO_LABEL)
            costs = select(may_agree, costs, add_capped(costs, work.units[rule]))
    return costs


@inlined
def _is_new(search: Search, query: int, row: Floats, work: _Work) -> bool:
    """Whether a row is on none of the lists that were read."""
    is_new = True
    for rule in range(len(work.is_read)):
        agrees = row[VALUES + rule] == search.queries.values[rule, np.uint64(query)]
        is_new &= ~(agrees & work.is_read[rule])
    return is_new


@inlined
def _offer_rows(
    search: Search, query: int, start: int, lanes: int, best: tuple[float, float], work: _Work
) -> None:
    """Offer these lanes' rows, none of which is better than `best`, until one loses."""
    model, index, collector, queries = search.model, search.index, search.collector, search.queries
    while lanes:
        count = waiting = 0
        while lanes and count < DOUBLES:
            row, lanes = index.label_lists.rows[start + lowest_bit(lanes)], lanes & (lanes - 1)
            if _cannot_win(collector, query, best, index.positions[row]):
                lanes = 0
            else:
                work.candidates[count], count = row, count + 1
        for row in work.candidates[:count]:
            work.candidates[waiting] = row
            waiting += _is_new(search, query, index.rows[row], work)
        if waiting:
            some, rows, tile = work.candidates[:waiting], index.rows, work.tile
            score_candidates(
                model, queries, query, some, rows, index.next_twin, tile, work.scores, collector
            )


@inlined
def _read_list(
    search: Search, query: int, rule: int, known: float, best: tuple[float, float], work: _Work
) -> int:
    """Offer the new rows of one list, none of which is better than `best`. They are taken LANES at
    a time, the cheapest first. Return how many rows were read."""
    index, collector = search.index, search.collector
    first, stop = work.lists[rule, 0], work.lists[rule, 1]
    stop = min(stop, first + work.most_rows + 1)
    for start in range(first, stop, LANES):
        position = index.positions[index.label_lists.rows[start]]
        if _cannot_win(collector, query, best, position):
            return int(start - first)  # Later rows come later in the table too.
        costs, left = _costs(search, query, start, work), first_lanes(min(LANES, stop - start))
        while left:
            least = smallest(select(as_mask(left), costs, _UNITS * len(work.units)))
            lanes, bound = bits(costs == least) & left, (known - least * work.unit, known)
            if _cannot_win(collector, query, bound, position):
                break
            _offer_rows(search, query, start, lanes, bound, work)
            left ^= lanes
    return int(stop - first)


@kernel
def _search_lists(search: Search, first: int, stop: int, work: _Work) -> None:
    rules, collector = search.model.rules, search.collector
    for query in range(first, stop):
        # A new row agrees on the unread labels at most. On the others it differs or has a gap.
        known = unread = shared = _find_lists(search, query, work)
        needed, rows = known * collector.wanted.min_overlap * OVERLAP_TOLERANCE**2, 0
        for _ in range(len(rules)):
            rule = _shortest_unread(work)
            if rule < 0 or rows > work.most_rows:
                break
            rows += _read_list(search, query, rule, known, (unread, max(shared, needed)), work)
            work.is_read[rule], unread = True, max(unread - rules[rule].weight, 0.0)
            shared = max(shared - rules[rule].weight * work.has_gaps[rule], unread)
        search.is_settled[query] = rows <= work.most_rows and collector.goals[query] > 0
        if not search.is_settled[query]:  # The tree starts afresh, but keeps the goal.
            collector.sizes[query] = 0


def search_lists(search: Search) -> int:
    """Settle what queries the index's label lists can, if it has any. Return how many."""
    wanted, rules, queries = search.collector.wanted, len(search.model.rules), search.queries.size
    # The upper bound can be high with no label in common.
    is_suited = wanted.k != UNRANKED and wanted.measure != UPPER_BOUND
    if not (is_suited and len(search.index.label_lists.first_labels)):
        return 0
    weights, axes = search.model.rules["weight"], search.index.axes
    work = _Work(
        lists=np.empty((rules, 2), np.int64),
        is_read=np.empty(rules, np.bool_),
        has_gaps=np.repeat(axes["has_gaps"], np.maximum(1, axes["dummies"])),
        candidates=np.empty(DOUBLES, np.int64),
        tile=new_tile(search.index.pools),
        scores=new_scores(search.model),
        unit=float(weights.max() / _UNITS),
        units=(weights / weights.max() * _UNITS).astype(np.uint8),
        most_rows=int(_SHARE_OF_ROWS * len(search.index.rows)),
    )
    step = max(1, int(_CALL_ROWS / (1 + work.most_rows)))
    for first in range(0, queries, step):
        checkpoint()
        _search_lists(search, first, min(queries, first + step), work)
    return int(search.is_settled.sum())
