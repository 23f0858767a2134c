"""Searches the index: down the tree to the most promising leaves first, and through their blocks.

A top-k query starts with seeds. Under a guessed limit it goes to its best leaf and scores the rows
that look nearest there. These give it a real limit, with which it then searches the whole tree.
"""

from typing import Any

import numpy as np

from duckgower.kernels.jit import inlined, kernel
from duckgower.kernels.search.bounds import child_costs, set_limit, set_terms
from duckgower.kernels.search.candidates import limit_of, score_candidates
from duckgower.kernels.search.collector import has_overflowed
from duckgower.kernels.search.refine import (
    Scan,
    contending_rows,
    find_labels,
    refined_costs,
    sharing_blocks,
)
from duckgower.kernels.search.scan import (
    BARS,
    COSTS,
    MOST_UNITS,
    is_plainly_over,
    row_costs,
    tabulate,
    tabulate_overlap,
    unbarred_rows,
    units_per_cost,
)
from duckgower.kernels.search.ties import losing_ties
from duckgower.kernels.search.vectors import quantise_query
from duckgower.kernels.search.workspace import Search, Workspace, new_workspace
from duckgower.kernels.simd.lanes import (
    DOUBLES,
    LANES,
    Lanes,
    as_mask,
    bits,
    convert,
    count_bits,
    first_lanes,
    load,
    lowest_bit,
    repeat,
    select,
    smallest,
    store,
)
from duckgower.work import checkpoint

_GUESS = 1.5  # The guessed limit, over the usual one.
_MEMORY = 0.875  # How much of the usual limit is kept after each query.
_CALL_WORK = 2e7  # Values scanned in blocks or scored between two chances to stop: under 0.1 s.


@inlined
def _cheapest(costs: Lanes, among: int, ceiling: float) -> int:
    """The lane with the least cost, of those whose bits are set. No cost is above the ceiling."""
    return int(lowest_bit(bits(costs == smallest(select(as_mask(among), costs, ceiling))) & among))


@inlined
def _flush(search: Search, work: Workspace, query: int) -> None:
    """Score a query's waiting candidates."""
    slot, index = work.slots[query % LANES], search.index
    waiting = work.candidates[query % LANES, : slot.waiting]
    model, queries, rows, next_twin = search.model, search.queries, index.rows, index.next_twin
    score_candidates(
        model, queries, query, waiting, rows, next_twin, work.tile, work.scores, search.collector
    )
    work.counts[0].scored += slot.waiting
    slot.waiting = 0


@inlined
def _enlist(work: Workspace, query: int, row: int) -> None:
    """Make a row of Index.rows wait until there are enough to score."""
    slot = work.slots[query % LANES]
    work.candidates[query % LANES, np.uint64(slot.waiting)] = row
    slot.waiting += 1


@inlined
def _score_seeds(search: Search, work: Workspace, query: int, units: Lanes, blocks: Lanes) -> None:
    """Given each lane's best row, score the cheapest of them until there are k matches."""
    slot, seeds, collector = work.slots[query % LANES], work.seeds[query % LANES], search.collector
    lanes = unused = bits(units < MOST_UNITS)
    store(seeds, 0, blocks)
    while unused and (slot.waiting or collector.sizes[query] < collector.wanted.k):
        lane = _cheapest(units, unused, MOST_UNITS)
        unused ^= 1 << lane
        _enlist(work, query, search.index.starts[seeds[lane]] + lane)
        if slot.waiting == DOUBLES or not unused:
            _flush(search, work, query)
    store(seeds, 0, select(as_mask(lanes ^ unused), blocks, -1))
    work.counts[0].seeded += count_bits(lanes ^ unused)


@inlined
def _scan_leaf(
    search: Search, work: Workspace, query: int, leaf: int, pending: int, best: int, has_bars: bool
) -> int:
    """Scan a leaf's blocks whose bits are set, until the limit tightens. Return those left.

    Any whose bit is set in `best` goes first. It wins the seeds if codes cannot tell rows apart.
    """
    model, index, queries, collector = search.model, search.index, search.queries, search.collector
    slot, terms, tables = work.slots[query % LANES], work.terms[query % LANES], work.tables
    costs, counts = tables[COSTS], work.counts[0]
    per_cost = units_per_cost(len(index.axes), work.heaviest, slot.budget)
    allowance = int(MOST_UNITS if slot.is_seeding else slot.budget * per_cost)
    tabulate(index.axes, terms, index.bins, leaf, per_cost, tables, work.scratch)
    best_units, best_blocks = repeat(np.uint16(MOST_UNITS)), repeat(np.int32(-1))
    first_block, may_drop = index.tree.first_child[leaf], not slot.is_seeding
    followers = work.visitors[leaf] if leaf == work.path[0].node else 0
    while pending:
        lane = lowest_bit(pending & best or pending)
        block, pending = first_block + lane, pending ^ 1 << lane
        counts.blocks += 1
        if is_plainly_over(tables, index.codes, block, allowance):
            counts.folded += 1
            continue
        units = row_costs(costs, index.codes, block)
        rows = bits(units <= allowance)
        if not rows:
            continue
        start = index.starts[block]
        rows &= first_lanes(index.starts[block + 1] - start)
        if has_bars:
            rows &= unbarred_rows(tables[BARS], index.codes, block)
        if rows and len(index.details.rules):
            counts.refined += 1
            scan = Scan(query, leaf, block, lane, followers, per_cost, allowance)
            units = refined_costs(
                model, index, queries, terms, costs, scan, units, work.refiner, work.multiplier
            )
            rows &= bits(units <= allowance)
            rows &= contending_rows(index, queries, collector.wanted.k, scan, work.refiner)
            if may_drop:
                kept = sharing_blocks(model, index, queries, scan, pending, work.refiner)
                counts.unshared += count_bits(pending ^ kept)
                pending, may_drop = kept, False
        if slot.is_seeding:
            is_better = as_mask(rows & bits(units < best_units))
            best_units = select(is_better, units, best_units)
            best_blocks = select(is_better, block, best_blocks)
            continue
        rows &= ~bits(load(work.seeds, query % LANES * LANES) == block)
        if rows and work.steps.from_zero:
            savings = slot.budget - convert(units, np.float32) * (1 / per_cost)
            losers = rows & losing_ties(work.steps, collector, query, index, terms, start, savings)
            rows ^= losers
            counts.tied += count_bits(losers)
        while rows:
            _enlist(work, query, start + lowest_bit(rows))
            rows &= rows - 1
            if slot.waiting == DOUBLES:
                _flush(search, work, query)
        if limit_of(collector.goals[query]) < slot.limit:
            break
    if slot.is_seeding:
        _score_seeds(search, work, query, best_units, best_blocks)
    return pending


@inlined
def _descend(search: Search, work: Workspace, query: int, top: int) -> None:
    """Search below one node. After its most promising leaves, the query puts off any others."""
    index, tree, counts = search.index, search.index.tree, work.counts[0]
    slot, terms = work.slots[query % LANES], work.terms[query % LANES]
    has_bars = tabulate_overlap(index.axes, terms, slot.may_lack, work.tables)
    depth, step, leaves, best, k = 0, work.path[0], 0, 0, search.collector.wanted.k
    step.node, step.pending, step.limit = top, first_lanes(tree.children[top]), np.inf
    while depth >= 0:
        step = work.path[depth]
        if not step.pending:
            depth -= 1
            continue
        limit = limit_of(search.collector.goals[query])
        if slot.is_seeding:
            limit = min(limit, _GUESS * work.usual_limit[0])
        if limit < slot.limit:
            measure = search.collector.wanted.measure
            slot.limit, slot.budget = (
                limit,
                set_limit(search.model, index.axes, measure, limit, terms),
            )
        # Costs hold for one limit only, so a node is bounded again under a tighter one.
        if step.limit != slot.limit:
            contenders = find_labels(index, search.queries, query, k, step.node, work.refiner)
            if step.pending & contenders or not slot.is_seeding:  # Seeding must reach a leaf.
                step.pending &= contenders
            costs = child_costs(
                tree, index.axes, terms, step.node, work.holders, slot.may_lack, work.scratch
            )
            store(work.path_costs, depth * LANES, costs)
            best = 1 << _cheapest(costs, step.pending, np.inf) if slot.is_seeding else 0
            step.pending, step.limit = step.pending & bits(costs <= slot.budget) | best, slot.limit
            counts.nodes += 1
        if step.pending and step.node < tree.leaves:
            step.pending = _scan_leaf(search, work, query, step.node, step.pending, best, has_bars)
            if slot.is_seeding:
                slot.is_seeding, slot.limit, depth, step = False, np.inf, 0, work.path[0]
                step.pending, step.limit = first_lanes(tree.children[top]), np.inf
        elif step.pending:
            lane = _cheapest(load(work.path_costs, depth * LANES), step.pending, np.inf)
            step.pending ^= 1 << lane
            node = tree.first_child[step.node] + lane
            leaves += node < tree.leaves
            if node < tree.leaves and leaves > work.eager_leaves:
                work.visitors[node] |= 1 << query % LANES
                counts.deferred += 1
            else:
                depth += 1
                step = work.path[depth]
                step.node, step.pending, step.limit = node, first_lanes(tree.children[node]), np.inf


@kernel
def _search_some(search: Search, work: Workspace, first: int, last_work: int) -> int:
    """Search from one query on until enough work is done, and return the next query.

    LANES queries at a time start at the root. The leaves that they put off are then taken one by
    one, so that each is read from memory once for them all.
    """
    model, index, collector, counts = search.model, search.index, search.collector, work.counts[0]
    root = len(work.visitors) - 1
    while first < len(collector.goals) and counts.blocks + counts.scored <= last_work:
        stop = min(first + LANES, len(collector.goals))
        for query in range(first, stop):
            slot, terms = work.slots[query % LANES], work.terms[query % LANES]
            slot.limit, slot.waiting, slot.is_seeding = np.inf, 0, collector.wanted.k <= LANES
            slot.may_lack = set_terms(
                model, index.axes, search.queries, search.projected, query, collector.wanted, terms
            )
            is_open = slot.may_lack >= 0 and not search.is_settled[query]
            store(work.seeds, query % LANES * LANES, repeat(np.int32(-1)))
            quantise_query(model, index.details, search.queries, query, work.multiplier)
            work.visitors[root] |= np.int64(is_open) << query % LANES
        for node in range(root, -1, -1):
            while work.visitors[node] and not has_overflowed(collector):
                query = first + lowest_bit(work.visitors[node])
                work.visitors[node] &= work.visitors[node] - 1
                _descend(search, work, query, node)
                limit = limit_of(collector.goals[query])
                work.usual_limit[0] = _MEMORY * work.usual_limit[0] + (1 - _MEMORY) * limit
        for query in range(first, stop):
            if work.slots[query % LANES].waiting:
                _flush(search, work, query)
        first = len(collector.goals) if has_overflowed(collector) else stop
    return first


def search_index(search: Search) -> Any:
    """Offer the collector every row that may match a query. Return the COUNTS of the work."""
    work = new_workspace(search)
    first, counts = 0, work.counts[0]
    while first < search.queries.size:
        checkpoint()
        more = int(_CALL_WORK / search.index.numbers_per_row)
        first = _search_some(search, work, first, int(counts["blocks"] + counts["scored"]) + more)
    return counts
