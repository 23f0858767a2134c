"""Tightens the costs of a block's rows with the index's details.

Each function bounds one attribute's d from below, for the query against LANES rows. What it gives
for a gap does not matter.

An index without details has None for its Refiner. Numba drops whatever follows a test that such an
argument is None, so a plain join compiles nothing of this file.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Bytes, Floats, Integers, aligned
from duckgower.kernels.indexes.axes import POINT_SCALE
from duckgower.kernels.indexes.details import Details
from duckgower.kernels.indexes.embeddings import ZERO, quantise_vector
from duckgower.kernels.indexes.index import Index
from duckgower.kernels.indexes.leaves import GAP
from duckgower.kernels.indexes.postings import lists_from, postings_in
from duckgower.kernels.jit import inlined
from duckgower.kernels.references import by_reference
from duckgower.kernels.search.bounds import EPSILON, Terms, least_power
from duckgower.kernels.search.scan import MOST_UNITS, entries_of
from duckgower.kernels.simd.lanes import (
    LANES,
    Lanes,
    add_capped,
    as_mask,
    bits,
    convert,
    load,
    maximum,
    minimum,
    repeat,
    select,
    sqrt,
    store,
    subtract_capped,
)
from duckgower.kernels.simd.products import GROUP, add_products
from duckgower.rows import Model, Rows
from duckgower.schema.scales import Shape

_STEP, _ERROR, _SUM = range(3)
_WIDEST_VECTOR = 65_536  # The products of a wider one's bytes could overflow an int32.
_VECTOR_ROUNDING = 1e-5  # More than float32 can lose on the way from those products to a d.


class Scan(NamedTuple):
    """One query's look at one block."""

    query: int
    leaf: int
    block: int
    per_cost: float
    """How many units a cost of 1 is."""
    allowance: int
    """The budget, in units."""


@by_reference
class Refiner(NamedTuple):
    """Working space. A slot is a query's place among the LANES that are searched together."""

    holders: Integers
    """That of the Workspace."""
    hits: Integers
    """[listed rules, LANES]: as bits, the rows of each holder in a leaf that have the label."""
    counted: Integers
    """The query and the leaf that `shared` is for."""
    shared: NDArray[np.uint16]
    """[listed rules, LANES, LANES]: how many members each row of the leaf shares with the query."""
    vectors: Bytes
    """[slots, bytes of one row's vectors], with a sign."""
    vector_sizes: Floats
    """[slots, detailed rules, 3]: a vector's step, its error, and the sum of its bytes."""


def new_refiner(details: Details, holders: Integers) -> Refiner | None:
    if not len(details.rules):
        return None
    listed = len(details.postings.first_tokens) - 1
    return Refiner(
        holders=holders,
        counted=np.full(2, -1),
        hits=np.empty((listed, LANES), np.int64),
        shared=aligned((listed, LANES, LANES), np.uint16),
        vectors=np.zeros((LANES, details.vectors.shape[1] // LANES), np.uint8),
        vector_sizes=np.empty((LANES, len(details.rules), 3)),
    )


@inlined
def quantise_query(
    model: Model, index: Index, queries: Rows, query: int, work: Refiner | None
) -> None:
    if work is None:
        return
    for at in range(len(index.details.rules)):
        detailed, slot = index.details.rules[at], query % LANES
        value, width = queries.values[detailed.rule, query], model.rules[detailed.rule].width
        if detailed.shape == Shape.VECTOR and value == value:
            vector = queries.coordinates[int(value) : int(value) + width]
            out, sizes = work.vectors[slot, detailed.byte :], work.vector_sizes[slot, at]
            sizes[_STEP], sizes[_ERROR] = quantise_vector(vector, 0, out, GROUP)
            sizes[_SUM] = 0
            for coordinate in range(width):
                sizes[_SUM] += np.int8(out[coordinate])


@inlined
def find_labels(index: Index, queries: Rows, query: int, node: int, work: Refiner | None) -> None:
    """Fill in the holders among a node's children, and for a leaf also the hits."""
    if work is None:
        return
    postings, tree, first = index.details.postings, index.tree, index.tree.first_child[node]
    for detailed in index.details.rules:
        value, holders = queries.values[detailed.rule, query], 0
        if detailed.shape != Shape.LABEL or value != value or first >= tree.leaves <= node:
            holders = -1
        elif node < tree.leaves:
            start, stop = postings_in(postings, detailed.listed, int(value), node)
            for posting in range(np.uint64(start), np.uint64(stop)):
                work.hits[detailed.listed, postings.blocks[posting]] = postings.rows[posting]
                holders |= 1 << postings.blocks[posting]
        else:
            start, stop = lists_from(postings, detailed.listed, int(value), first)
            while start < stop and postings.lists[start].leaf < first + tree.children[node]:
                holders |= 1 << (postings.lists[start].leaf - first)
                start += 1
        work.holders[detailed.axis] = holders


@inlined
def _count_shared(index: Index, queries: Rows, query: int, leaf: int, work: Refiner) -> None:
    """Fill in the shared members for one leaf, unless they are there already."""
    if work.counted[0] == query and work.counted[1] == leaf:
        return
    work.counted[0], work.counted[1] = query, leaf
    postings = index.details.postings
    for detailed in index.details.rules:
        value = queries.values[detailed.rule, query]
        if detailed.shape == Shape.SET and value == value:
            shared = work.shared[detailed.listed]
            for block in range(index.tree.children[leaf]):
                store(shared, block * LANES, repeat(np.uint16(0)))
            for member in range(queries.offsets[int(value)], queries.offsets[int(value) + 1]):
                token = int(queries.members[member])
                start, stop = postings_in(postings, detailed.listed, token, leaf)
                for posting in range(np.uint64(start), np.uint64(stop)):
                    at = postings.blocks[posting] * LANES
                    before, holds = load(shared, at), as_mask(postings.rows[posting])
                    store(shared, at, select(holds, add_capped(before, 1), before))


@inlined
def _plane(details: Details, block: int, plane: int) -> Lanes:
    return load(details.planes, (block * details.planes.shape[1] + plane) * LANES)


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
        place, term = _plane(details, block, detailed.plane + at), terms[detailed.axis + at]
        apart = maximum(maximum(place - term.high, term.low - place), 0.0)
        squares += apart * apart
    return minimum(sqrt(squares) * ((1 - 4 * EPSILON) / POINT_SCALE), 1.0)


@inlined
def _vector_distance(
    details: Details, detailed: Any, width: int, block: int, query: Bytes, sizes: Floats
) -> Lanes:
    if width > _WIDEST_VECTOR:
        return repeat(np.float32(0))
    products = repeat(np.int32(-ZERO * sizes[_SUM]))
    start = block * details.vectors.shape[1]
    for at in range(detailed.byte, detailed.byte + width, GROUP):
        products = add_products(products, details.vectors, start + at * LANES, query, at)
    steps, errors = (
        _plane(details, block, detailed.plane),
        _plane(details, block, detailed.plane + 1),
    )
    # By Cauchy and Schwarz, the errors of two unit vectors move their cosine by no more than this.
    doubt = errors * (1 + sizes[_ERROR]) + (sizes[_ERROR] + _VECTOR_ROUNDING)
    cosine = convert(products, np.float32) * steps * sizes[_STEP] + doubt
    return minimum(maximum(1.0 - cosine, 0.0), 1.0)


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
) -> Lanes:
    """The costs from the tables, raised by each attribute's details until no row is left."""
    if work is None:
        return costs
    query, leaf, block, per_cost, allowance = scan
    _count_shared(index, queries, query, leaf, work)
    details, lane, slot = index.details, block - index.tree.first_child[leaf], query % LANES
    for at in range(len(details.rules)):
        detailed = details.rules[at]
        rule, value = model.rules[detailed.rule], queries.values[detailed.rule, query]
        if value != value:
            continue
        whole = min(rule.weight * per_cost, MOST_UNITS)
        counted = convert(entries_of(tables, index.codes, block, detailed.axis), np.uint16)
        if detailed.shape == Shape.LABEL:
            hits = work.hits[detailed.listed, lane] * (work.holders[detailed.axis] >> lane & 1)
            units = select(as_mask(hits), 0, repeat(np.uint16(whole)))
        else:
            if detailed.shape == Shape.SET:
                size = queries.offsets[int(value) + 1] - queries.offsets[int(value)]
                shared = convert(load(work.shared[detailed.listed], lane * LANES), np.float32)
                d = _set_distance(size, _plane(details, block, detailed.plane), shared)
            elif detailed.shape == Shape.POINT:
                d = _point_distance(details, detailed, terms, block)
                for axis in range(detailed.axis + 1, detailed.axis + 3):
                    entries = entries_of(tables, index.codes, block, axis)
                    counted = add_capped(counted, convert(entries, np.uint16))
            else:
                vector, sizes = work.vectors[slot], work.vector_sizes[slot, at]
                d = _vector_distance(details, detailed, rule.width, block, vector, sizes)
            cost = least_power(d, rule.power) * (rule.weight * per_cost)
            units = convert(minimum(cost, MOST_UNITS), np.uint16)
        is_known = load(index.codes, (block * index.codes.shape[1] + detailed.axis) * LANES) < GAP
        costs = select(is_known, add_capped(costs, subtract_capped(units, counted)), costs)
        if detailed.shape != Shape.LABEL and not bits(costs <= allowance):
            break
    return costs
