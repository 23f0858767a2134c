"""Searches the index: down the tree to the most promising leaves first, and through their blocks.

Rows that no bound rules out are candidates, and are scored exactly. Each better match tightens the
limit, which is the greatest distance that can still match, and so rules out more.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Bytes, Floats, Integers, Singles, aligned
from duckgower.kernels.indexes.index import CACHE_BYTES, NEXT_TWIN, POSITION, VALUES, Index
from duckgower.kernels.indexes.leaves import first_lanes
from duckgower.kernels.jit import inlined, kernel, subroutine
from duckgower.kernels.scoring.score import new_scores, new_tile, score
from duckgower.kernels.search.bounds import TERM, Terms, child_costs, set_limit, set_terms
from duckgower.kernels.search.collector import (
    UNRANKED,
    Collector,
    has_overflowed,
    offer,
    qualifying,
)
from duckgower.kernels.search.refine import (
    Refiner,
    new_refiner,
    quantise_query,
    read_postings,
    refined_costs,
)
from duckgower.kernels.search.scan import (
    BARS,
    COSTS,
    MOST_UNITS,
    new_tables,
    row_costs,
    tabulate,
    tabulate_overlap,
    unbarred_rows,
    units_per_cost,
)
from duckgower.kernels.simd.lanes import (
    DOUBLES,
    LANES,
    Lanes,
    as_mask,
    bits,
    count_bits,
    load,
    lowest_bit,
    prefetch,
    select,
    smallest,
    store,
)
from duckgower.measures import DECIMALS
from duckgower.rows import Model, Rows
from duckgower.work import checkpoint

COUNTS = np.dtype(
    [
        (name, np.int64)
        for name in ("nodes", "blocks", "refined", "scored", "deferred", "tabulated", "batches")
    ]
)
"""What a search has done: nodes bounded, blocks scanned and refined, rows scored, leaves put off."""

_SLOT = np.dtype(
    [
        ("limit", np.float64),  # that for which the terms are set; it may lag behind the goal
        ("budget", np.float64),
        ("may_lack", np.float64),
        ("waiting", np.int64),  # candidates
    ]
)
"""The state of one of the LANES queries that are searched together."""

_STEP = np.dtype([("node", np.int64), ("pending", np.int64), ("limit", np.float64)])
"""A node on the path: as bits, its children still to visit, and the limit that they last passed."""

_WORTH_TIGHTENING = 0.97  # A limit is renewed only once it falls below this share of itself.
_FIRST_GUESS = 3.0  # A query's nearest rows are told apart up to this many times the last limit.
_CALL_WORK = 2e7  # Values scanned in blocks or scored between two chances to stop: under 0.1 s.


class Search(NamedTuple):
    """One batch of queries against an index."""

    model: Model
    index: Index
    queries: Rows
    projected: Singles
    """[axes, queries]"""
    collector: Collector


class _Workspace(NamedTuple):
    slots: NDArray[Any]
    terms: Terms
    """[slots, axes]"""
    candidates: Integers
    """[slots, DOUBLES]: rows of Index.rows that wait to be scored."""
    visitors: Integers
    """[nodes]: as bits, the slots that have yet to search below each node."""
    path: NDArray[Any]
    path_costs: Singles
    """[height + 1, LANES]: the costs of each path node's children, and a row of scratch."""
    tables: Bytes
    refiner: Refiner
    tile: Rows
    scores: Floats
    heaviest: float
    """The greatest weight of an axis."""
    last_budget: Floats
    counts: NDArray[Any]


@subroutine
def _score_candidates(
    model: Model,
    queries: Rows,
    query: int,
    candidates: Integers,
    rows: Floats,
    next_twin: NDArray[np.int32],
    tile: Rows,
    scores: Floats,
    collector: Collector,
) -> None:
    for at in range(len(candidates)):
        row = rows[np.uint64(candidates[at])]
        for rule in range(len(tile.values)):
            tile.values[rule, at] = row[VALUES + rule]
    score(model, queries, query, False, tile, 0, len(candidates), scores)
    passing = qualifying(collector, query, scores, len(candidates))
    while passing:
        at = lowest_bit(passing)
        passing &= passing - 1
        position, twin = rows[candidates[at], POSITION], int(rows[candidates[at], NEXT_TWIN])
        # Once a row is refused, its later twins would rank lower still.
        while offer(collector, query, scores, at, position) and twin >= 0:
            position, twin = float(twin), int(next_twin[twin])


@inlined
def _flush(search: Search, work: _Workspace, query: int) -> None:
    """Score a query's waiting candidates."""
    slot, index = work.slots[query % LANES], search.index
    _score_candidates(
        *(search.model, search.queries, query, work.candidates[query % LANES, : slot.waiting]),
        *(index.rows, index.next_twin, work.tile, work.scores, search.collector),
    )
    work.counts[0].scored += slot.waiting
    work.counts[0].batches += 1
    slot.waiting = 0


@inlined
def _tighten(search: Search, work: _Workspace, query: int) -> None:
    slot, goal = work.slots[query % LANES], search.collector.goals[query]
    limit = min(1 - goal + 2 / DECIMALS, 1.0)  # A measure may be rounded up to the goal.
    if limit < slot.limit * _WORTH_TIGHTENING:
        terms, measure = work.terms[query % LANES], search.collector.wanted.measure
        slot.limit = limit
        slot.budget = set_limit(search.model, search.index.axes, measure, limit, terms)


@inlined
def _cheapest(costs: Lanes, among: int, ceiling: float) -> int:
    """The lane with the least cost, of those whose bits are set. No cost is above the ceiling."""
    return int(lowest_bit(bits(costs == smallest(select(as_mask(among), costs, ceiling))) & among))


@inlined
def _enlist(
    search: Search, work: _Workspace, query: int, block: int, rows: int, costs: Lanes
) -> int:
    """Make candidates of as many of a block's rows as there is room for. Return the others."""
    slot, index = work.slots[query % LANES], search.index
    is_choosy = (
        count_bits(rows) > DOUBLES
        and search.collector.sizes[query] < search.collector.wanted.k < LANES
    )
    while rows and slot.waiting < DOUBLES:
        lane = _cheapest(costs, rows, MOST_UNITS) if is_choosy else lowest_bit(rows)
        rows ^= 1 << lane
        row = work.candidates[query % LANES, slot.waiting] = index.starts[block] + lane
        prefetch(index.rows, row * index.rows.shape[1])
        prefetch(index.rows, (row + 1) * index.rows.shape[1] - 1)
        slot.waiting += 1
    return rows


@inlined
def _scan_leaf(
    search: Search,
    work: _Workspace,
    query: int,
    leaf: int,
    pending: int,
    costs: Lanes,
    has_bars: bool,
) -> None:
    """Scan the blocks of a leaf whose bits are set. `costs` are the bounds of their boxes."""
    index, collector, counts = search.index, search.collector, work.counts[0]
    slot, terms, scratch = work.slots[query % LANES], work.terms[query % LANES], work.path_costs[-1]
    tabulated, per_cost, allowance, has_postings = np.inf, 0.0, 0, False
    block, rows = 0, 0
    while pending or rows:
        if tabulated != slot.limit:
            is_first = (
                collector.sizes[query] == 0
                and slot.limit == 1
                and tabulated == np.inf
                and collector.wanted.k != UNRANKED
            )
            span = min(slot.budget, _FIRST_GUESS * work.last_budget[0]) if is_first else slot.budget
            tabulated, per_cost = slot.limit, units_per_cost(len(index.axes), work.heaviest, span)
            allowance = int(min(slot.budget * per_cost, MOST_UNITS))
            tabulate(index.axes, terms, index.bins, leaf, per_cost, work.tables, scratch)
            counts.tabulated += 1
        if not rows:
            lane = (
                _cheapest(costs, pending, np.inf)
                if counts.blocks < 0 or block == 0
                else lowest_bit(pending)
            )
            pending ^= 1 << lane
            block = index.tree.first_child[leaf] + lane
            rows = first_lanes(index.starts[block + 1] - index.starts[block])
        counts.blocks += 1
        units = row_costs(work.tables[COSTS], index.codes, block)
        rows &= bits(units <= allowance)
        if rows and has_bars:
            rows &= unbarred_rows(work.tables[BARS], index.codes, block)
        if rows and len(index.details.rules):
            if not has_postings:
                has_postings = True
                read_postings(index, search.queries, query, leaf, work.refiner)
            counts.refined += 1
            units = refined_costs(
                *(search.model, index, search.queries, query, terms, work.tables[COSTS]),
                *(per_cost, allowance, leaf, block, units, work.refiner),
            )
            rows &= bits(units <= allowance)
        while rows and tabulated == slot.limit:
            rows = _enlist(search, work, query, block, rows, units)
            if (
                slot.waiting == DOUBLES
                or collector.sizes[query]
                < collector.wanted.k
                <= collector.sizes[query] + slot.waiting
            ):
                _flush(search, work, query)
                _tighten(search, work, query)
        if tabulated != slot.limit and pending:
            costs = child_costs(index.tree, index.axes, terms, leaf, slot.may_lack, scratch)
            pending &= bits(costs <= slot.budget)
            counts.nodes += 1


@inlined
def _descend(search: Search, work: _Workspace, query: int, top: int) -> None:
    """Search below one node. Once the query has read a cacheful, it puts off any more leaves."""
    index, tree, counts = search.index, search.index.tree, work.counts[0]
    slot, terms = work.slots[query % LANES], work.terms[query % LANES]
    has_bars = tabulate_overlap(index.axes, terms, slot.may_lack, work.tables)
    block_bytes = index.codes.shape[1] * LANES + index.details.vectors.shape[1]
    last_block = (
        counts.blocks + CACHE_BYTES // block_bytes
        if len(index.codes) * block_bytes > 2 * CACHE_BYTES
        else 2**62
    )
    depth, step = 0, work.path[0]
    step.node, step.pending, step.limit = top, first_lanes(tree.children[top]), np.inf
    while depth >= 0:
        step = work.path[depth]
        # Costs hold for one limit only, so a node is bounded again under a tighter one.
        if step.pending and step.limit != slot.limit:
            costs = child_costs(
                tree, index.axes, terms, step.node, slot.may_lack, work.path_costs[-1]
            )
            store(work.path_costs, depth * LANES, costs)
            step.pending, step.limit = step.pending & bits(costs <= slot.budget), slot.limit
            counts.nodes += 1
        costs = load(work.path_costs, depth * LANES)
        if not step.pending or step.node < tree.leaves:
            _scan_leaf(search, work, query, step.node, step.pending, costs, has_bars)
            depth -= 1
            continue
        lane = _cheapest(costs, step.pending, np.inf)
        step.pending ^= 1 << lane
        node = tree.first_child[step.node] + lane
        if node < tree.leaves and counts.blocks > last_block:
            work.visitors[node] |= 1 << query % LANES
            counts.deferred += 1
        else:
            depth += 1
            step = work.path[depth]
            step.node, step.pending, step.limit = node, first_lanes(tree.children[node]), np.inf


@inlined
def _search_together(search: Search, work: _Workspace, first: int) -> None:
    """Search up to LANES queries. Each starts at the root. The leaves that they put off are then
    taken one by one, so that each is read from memory once for them all."""
    model, index, collector = search.model, search.index, search.collector
    stop, root = min(first + LANES, len(collector.goals)), len(work.visitors) - 1
    for query in range(first, stop):
        slot, terms = work.slots[query % LANES], work.terms[query % LANES]
        slot.limit, slot.waiting = np.inf, 0
        slot.may_lack = set_terms(
            model, index.axes, search.queries, search.projected, query, collector.wanted, terms
        )
        if slot.may_lack >= 0:
            _tighten(search, work, query)
            quantise_query(model, index, search.queries, query, work.refiner)
            work.visitors[root] |= 1 << query % LANES
    for node in range(root, -1, -1):
        while work.visitors[node] and not has_overflowed(collector):
            query = first + lowest_bit(work.visitors[node])
            work.visitors[node] &= work.visitors[node] - 1
            _descend(search, work, query, node)
            work.last_budget[0] = work.slots[query % LANES].budget
    for query in range(first, stop):
        if work.slots[query % LANES].waiting:
            _flush(search, work, query)


@kernel
def _search_some(search: Search, work: _Workspace, first: int, last_block: int) -> int:
    """Search from one query on, until the work is a fair share. Return the next query."""
    counts, collector = work.counts[0], search.collector
    while first < len(collector.goals) and not has_overflowed(collector):
        _search_together(search, work, first)
        first += LANES
        if counts.blocks + counts.scored + counts.refined > last_block:
            break
    return len(collector.goals) if has_overflowed(collector) else first


def search_index(search: Search, right: Rows) -> Any:
    """Offer the collector every row that may match a query. Return the COUNTS of the work."""
    index = search.index
    work = _Workspace(
        slots=np.zeros(LANES, _SLOT),
        terms=np.zeros((LANES, len(index.axes)), TERM),
        candidates=np.empty((LANES, DOUBLES), np.int64),
        visitors=np.zeros(len(index.tree.children), np.int64),
        path=np.zeros(index.tree.height, _STEP),
        path_costs=aligned((index.tree.height + 1, LANES), np.float32),
        tables=new_tables(len(index.axes)),
        refiner=new_refiner(index.details),
        tile=new_tile(right),
        scores=new_scores(search.model),
        heaviest=float(index.axes["weight"].max()),
        last_budget=np.ones(1),
        counts=np.zeros(1, COUNTS),
    )
    first, counts = 0, work.counts[0]
    while first < search.queries.size:
        checkpoint()
        done = counts["blocks"] + counts["scored"] + counts["refined"]
        first = _search_some(search, work, first, int(done + _CALL_WORK / right.numbers_per_row))
    return counts
