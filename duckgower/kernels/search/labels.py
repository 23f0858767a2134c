"""A top-k search of labels alone, through the lists of the rows that hold each of the query's.

A match shares a label with the query, so it is on one of these lists. They are read shortest first.
A row that is new on a later list has none of the earlier labels, so the longest lists can often be
left unread. This is the MaxScore method of text search. A query that it cannot settle cheaply is
left to the tree.
"""

from typing import NamedTuple

import numpy as np

from duckgower.arrays import Flags, Floats, Integers
from duckgower.kernels.indexes.index import POSITION, VALUES
from duckgower.kernels.jit import inlined, kernel
from duckgower.kernels.references import by_reference
from duckgower.kernels.scoring.score import new_scores, new_tile
from duckgower.kernels.search.candidates import score_candidates
from duckgower.kernels.search.collector import MEASURE, RIGHT, UNRANKED, Collector, worst_record
from duckgower.kernels.search.workspace import Search
from duckgower.kernels.simd.lanes import DOUBLES, prefetch
from duckgower.measures import DECIMALS, LOWER_BOUND, OVERLAP_TOLERANCE, UPPER_BOUND
from duckgower.rows import Rows
from duckgower.work import checkpoint

_SHARE_OF_ROWS = 0.1  # Reading lists with more of the rows than this costs more than the tree.
_CALL_ROWS = 2e7  # The most rows read between two chances to stop: under 0.1 s.
_AHEAD = 12  # A row is fetched this many places before it is read.
_SAME = 0.4 / DECIMALS  # A measure within this of a reported one is reported as that.


@by_reference
class _Work(NamedTuple):
    lists: Integers
    """[rules, 2]: where each of the query's lists starts and stops."""
    is_read: Flags
    """[rules]"""
    candidates: Integers
    """[DOUBLES]"""
    tile: Rows
    scores: Floats
    most_rows: int


@inlined
def _cannot_win(collector: Collector, query: int, agreed: float, shared: float, at: float) -> bool:
    """Whether a row loses that agrees on this weight out of the shared one, at this position."""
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
def _read_list(
    search: Search, query: int, rule: int, best: tuple[float, float], needed: float, work: _Work
) -> int:
    """Offer the new rows of one list, none of which has a better agreed and shared weight than
    `best`. Return how many rows were read."""
    model, index, collector, queries = search.model, search.index, search.collector, search.queries
    rows, listed, waiting = index.rows, index.label_lists.rows, 0
    at, stop = work.lists[rule, 0], work.lists[rule, 1]
    stop = min(stop, at + work.most_rows + 1)
    while at < stop:
        prefetch(rows, listed[np.uint64(min(at + _AHEAD, stop - 1))] * rows.shape[1] + VALUES)
        row, at = rows[np.uint32(listed[np.uint64(at)])], at + 1
        agreed, shared, is_new = 0.0, 0.0, True
        for other in range(len(model.rules)):
            apart = row[VALUES + other] - queries.values[other, np.uint64(query)]
            agreed += model.rules[other].weight * (apart == 0)
            shared += model.rules[other].weight * (apart == apart)
            is_new &= ~((apart == 0) & work.is_read[other])
        if is_new & (shared >= needed) and not _cannot_win(
            collector, query, agreed, shared, row[POSITION]
        ):
            work.candidates[waiting] = listed[at - 1]
            waiting += 1
        elif _cannot_win(collector, query, best[0], best[1], row[POSITION]):
            stop = at  # Later rows come later in the table too.
        if waiting == DOUBLES or (waiting and at == stop):
            some, tile = work.candidates[:waiting], work.tile
            score_candidates(
                model, queries, query, some, rows, index.next_twin, tile, work.scores, collector
            )
            waiting = 0
    return int(at - work.lists[rule, 0])


@kernel
def _search_lists(search: Search, first: int, stop: int, work: _Work) -> None:
    rules, collector = search.model.rules, search.collector
    for query in range(first, stop):
        # A new row agrees on the unread labels at most. On the others it differs or has a gap.
        unread = shared = _find_lists(search, query, work)
        needed, rows = unread * collector.wanted.min_overlap * OVERLAP_TOLERANCE**2, 0
        for _ in range(len(rules)):
            rule = _shortest_unread(work)
            if rule < 0 or rows > work.most_rows:
                break
            rows += _read_list(search, query, rule, (unread, max(shared, needed)), needed, work)
            work.is_read[rule], unread = True, max(unread - rules[rule].weight, 0.0)
            shared = max(shared - rules[rule].weight * search.index.axes[rule].has_gaps, unread)
        search.is_settled[query] = rows <= work.most_rows and collector.goals[query] > 0
        if not search.is_settled[query]:  # The tree starts afresh, but keeps the goal.
            collector.sizes[query] = 0


def search_lists(search: Search, right: Rows) -> int:
    """Settle what queries the index's label lists can, if it has any. Return how many."""
    wanted, rules, queries = search.collector.wanted, len(search.model.rules), search.queries.size
    # The upper bound can be high with no label in common.
    is_suited = wanted.k != UNRANKED and wanted.measure != UPPER_BOUND
    if not (is_suited and len(search.index.label_lists.first_labels)):
        return 0
    work = _Work(
        lists=np.empty((rules, 2), np.int64),
        is_read=np.empty(rules, np.bool_),
        candidates=np.empty(DOUBLES, np.int64),
        tile=new_tile(right),
        scores=new_scores(search.model),
        most_rows=int(_SHARE_OF_ROWS * len(search.index.rows)),
    )
    step = max(1, int(_CALL_ROWS / (1 + work.most_rows)))
    for first in range(0, queries, step):
        checkpoint()
        _search_lists(search, first, min(queries, first + step), work)
    return int(search.is_settled.sum())
