"""Tightens the costs of a block's rows with the index's details.

Each function bounds one attribute's d from below, for the query against LANES rows. What it gives
for a gap does not matter.

An index without details has None for its Refiner. Numba drops whatever follows a test that such an
argument is None, so a plain join compiles nothing of this file.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Bytes, Integers, aligned
from duckgower.kernels.indexes.axes import POINT_SCALE
from duckgower.kernels.indexes.details import Details, plane_of
from duckgower.kernels.indexes.index import Index
from duckgower.kernels.indexes.leaves import GAP
from duckgower.kernels.indexes.lookalikes import MOST_EARLIER
from duckgower.kernels.indexes.postings import Postings, lists_from, postings_in
from duckgower.kernels.jit import inlined
from duckgower.kernels.references import by_reference
from duckgower.kernels.search.bounds import EPSILON, Terms, least_power
from duckgower.kernels.search.scan import MOST_UNITS, entries_of
from duckgower.kernels.search.vectors import Multiplier, vector_distance
from duckgower.kernels.simd.lanes import (
    LANES,
    Lanes,
    add_capped,
    add_whole,
    as_mask,
    bits,
    convert,
    load,
    lowest_bit,
    maximum,
    minimum,
    repeat,
    select,
    sqrt,
    store,
    subtract_capped,
)
from duckgower.rows import Model, Rows
from duckgower.schema.scales import Shape

_MOST_TALLIED = 255  # members at a time, as a byte can count no more


class Scan(NamedTuple):
    """One query's look at one block."""

    query: int
    leaf: int
    block: int
    lane: int
    """The block's place in the leaf."""
    followers: int
    """As bits, the slots whose queries visit the leaf next."""
    per_cost: float
    """How many units a cost of 1 is."""
    allowance: int
    """The budget, in units."""


@by_reference
class Refiner(NamedTuple):
    """Working space."""

    holders: Integers
    """That of the Workspace."""
    hits: Integers
    """[listed rules, LANES]: as bits, the rows of each holder in a leaf that have the label."""
    counted: Integers
    """The query and the leaf that `shared` is for."""
    shared: NDArray[np.uint16]
    """[listed rules, LANES, LANES]: how many members each row of the leaf shares with the query."""
    tallies: Bytes
    """[LANES, LANES]: the same for some members, as bytes are counted faster. 0 between uses."""


def new_refiner(details: Details, holders: Integers) -> Refiner | None:
    if not len(details.rules):
        return None
    listed = len(details.postings.first_tokens) - 1
    tallies = aligned((LANES, LANES), np.uint8)
    tallies.fill(0)
    return Refiner(
        holders=holders,
        counted=np.full(2, -1),
        hits=np.empty((listed, LANES), np.int64),
        shared=aligned((listed, LANES, LANES), np.uint16),
        tallies=tallies,
    )


@inlined
def _unbeaten(earlier: Bytes, at: int, k: int) -> int:
    """As bits, the lanes with fewer than k earlier lookalikes."""
    return int(bits(load(earlier, at * LANES) <= min(k - 1, MOST_EARLIER))) if len(earlier) else -1


@inlined
def find_labels(
    index: Index, queries: Rows, query: int, k: int, node: int, work: Refiner | None
) -> int:
    """Fill in the holders among a node's children, and for a leaf also the hits. Return, as bits,
    the children with a row that its lookalikes do not keep out of the top k."""
    if work is None:
        return -1
    postings, tree, first = index.details.postings, index.tree, index.tree.first_child[node]
    contenders = _unbeaten(index.lookalikes.of_children, node, k)
    for detailed in index.details.rules:
        value, holders = queries.values[detailed.rule, query], 0
        if detailed.shape != Shape.LABEL or value != value:
            work.holders[detailed.axis] = -1
            continue
        if node < tree.leaves:
            start, stop = postings_in(postings, detailed.listed, int(value), node)
            for posting in range(np.uint64(start), np.uint64(stop)):
                work.hits[detailed.listed, postings.blocks[posting]] = postings.rows[posting]
                holders |= 1 << postings.blocks[posting]
        elif first < tree.leaves:
            start, stop = lists_from(postings, detailed.listed, int(value), first)
            while start < stop and postings.lists[start].leaf < first + tree.children[node]:
                holders |= 1 << (postings.lists[start].leaf - first)
                start += 1
        else:
            holders = -1
        work.holders[detailed.axis], contenders = holders, contenders | holders
    return contenders


@inlined
def _hits(detailed: Any, lane: int, work: Refiner) -> int:
    """As bits, the rows that have the query's label, in one block of the leaf at hand."""
    return int(work.hits[detailed.listed, lane] * (work.holders[detailed.axis] >> lane & 1))


@inlined
def contending_rows(index: Index, queries: Rows, k: int, scan: Scan, work: Refiner | None) -> int:
    """As bits, the rows of a block that their lookalikes do not keep out of the top k."""
    if work is None:
        return -1
    earlier, sharers = index.lookalikes.of_rows, 0
    first = scan.block * earlier.shape[1]
    rows = _unbeaten(earlier, first, k)
    for detailed in index.details.rules:
        value = queries.values[detailed.rule, scan.query]
        if detailed.shape == Shape.LABEL and value == value:
            hits = _hits(detailed, scan.lane, work)
            rows |= hits & (sharers | _unbeaten(earlier, first + 1 + detailed.listed, k))
            sharers |= hits
    return rows


@inlined
def _tally(postings: Postings, listed: int, members: Any, leaf: int, tallies: Bytes) -> None:
    """Add 1 for each of the members that a row of the leaf holds."""
    for member in members:
        start, stop = postings_in(postings, listed, int(member), leaf)
        for posting in range(np.uint64(start), np.uint64(stop)):
            at = postings.blocks[posting] * LANES
            before, holds = load(tallies, at), as_mask(postings.rows[posting])
            store(tallies, at, select(holds, add_whole(before, 1), before))


@inlined
def _count_shared(index: Index, queries: Rows, query: int, leaf: int, work: Refiner) -> None:
    """Fill in the shared members for one leaf, unless they are there already."""
    if work.counted[0] == query and work.counted[1] == leaf:
        return
    work.counted[0], work.counted[1] = query, leaf
    for detailed in index.details.rules:
        value = queries.values[detailed.rule, query]
        if detailed.shape != Shape.SET or value != value:
            continue
        members = queries.members[queries.offsets[int(value)] : queries.offsets[int(value) + 1]]
        shared = work.shared[detailed.listed]
        for first in range(0, max(1, len(members)), _MOST_TALLIED):
            some = members[first : first + _MOST_TALLIED]
            _tally(index.details.postings, detailed.listed, some, leaf, work.tallies)
            for at in range(0, index.tree.children[leaf] * LANES, LANES):
                before = load(shared, at) if first else repeat(np.uint16(0))
                store(shared, at, add_capped(before, convert(load(work.tallies, at), np.uint16)))
                store(work.tallies, at, repeat(np.uint8(0)))


@inlined
def sharing_blocks(
    model: Model, index: Index, queries: Rows, scan: Scan, blocks: int, work: Refiner | None
) -> int:
    """As bits, those of some blocks in a refined leaf that may share enough members with the query.

    Whatever its own size, a set is at least as far away as the share of the query's that it lacks.
    """
    if work is None:
        return blocks
    for detailed in index.details.rules:
        rule, value = model.rules[detailed.rule], queries.values[detailed.rule, scan.query]
        most_cost = (scan.allowance + 1) / (rule.weight * scan.per_cost)
        if detailed.shape != Shape.SET or value != value or most_cost >= 1:
            continue
        size = queries.offsets[int(value) + 1] - queries.offsets[int(value)]
        needed = min(np.ceil(size * (1 - EPSILON - most_cost ** (1 / rule.power))), MOST_UNITS)
        unseen = blocks & ~index.tree.gaps[scan.leaf, detailed.axis]
        while unseen and needed > 0:
            lane = lowest_bit(unseen)
            unseen &= unseen - 1
            shared = load(work.shared[detailed.listed], lane * LANES)
            blocks ^= np.int64(not bits(shared >= np.uint16(needed))) << lane
    return blocks


@inlined
def _set_distance(size: int, sizes: Lanes, shared: Lanes) -> Lanes:
    if size >= MOST_UNITS:  # The count may have stopped short.
        return repeat(np.float32(0))
    either = sizes + size - shared
    return (either - shared) / maximum(either, 1.0)


@inlined
def _point_distance(details: Details, detailed: Any, terms: Terms, block: int) -> Lanes:
    """The chord, which is shorter than the way round the globe."""
    squares = repeat(np.float32(0))
    for at in range(3):
        place, term = plane_of(details, block, detailed.plane + at), terms[detailed.axis + at]
        apart = maximum(maximum(place - term.high, term.low - place), 0.0)
        squares += apart * apart
    return minimum(sqrt(squares) * ((1 - 4 * EPSILON) / POINT_SCALE), 1.0)


@inlined
def refined_costs(
    model: Model,
    index: Index,
    queries: Rows,
    terms: Terms,
    tables: Bytes,
    scan: Scan,
    costs: Lanes,
    work: Refiner | None,
    multiplier: Multiplier | None,
) -> Lanes:
    """The costs from the tables, raised by each attribute's details until no row is left."""
    if work is None:
        return costs
    query, leaf, block, lane, _, per_cost, allowance = scan
    _count_shared(index, queries, query, leaf, work)
    details = index.details
    for at in range(len(details.rules)):
        detailed = details.rules[at]
        rule, value = model.rules[detailed.rule], queries.values[detailed.rule, query]
        if value != value:
            continue
        whole = min(rule.weight * per_cost, MOST_UNITS)
        counted = convert(entries_of(tables, index.codes, block, detailed.axis), np.uint16)
        if detailed.shape == Shape.LABEL:
            units = select(as_mask(_hits(detailed, lane, work)), 0, repeat(np.uint16(whole)))
        else:
            if detailed.shape == Shape.SET:
                size = queries.offsets[int(value) + 1] - queries.offsets[int(value)]
                shared = convert(load(work.shared[detailed.listed], lane * LANES), np.float32)
                d = _set_distance(size, plane_of(details, block, detailed.plane), shared)
            elif detailed.shape == Shape.POINT:
                d = _point_distance(details, detailed, terms, block)
                for axis in range(detailed.axis + 1, detailed.axis + 3):
                    entries = entries_of(tables, index.codes, block, axis)
                    counted = add_capped(counted, convert(entries, np.uint16))
            else:
                d = vector_distance(details, at, rule.width, scan, multiplier)
            cost = least_power(d, rule.power) * (rule.weight * per_cost)
            units = convert(minimum(cost, MOST_UNITS), np.uint16)
        is_known = load(index.codes, (block * index.codes.shape[1] + detailed.axis) * LANES) < GAP
        costs = select(is_known, add_capped(costs, subtract_capped(units, counted)), costs)
        if detailed.shape != Shape.LABEL and not bits(costs <= allowance):
            break
    return costs
