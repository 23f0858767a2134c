"""Bounds the distances between a query's vector and a block's, from their bytes.

Reading a block's bytes takes longer than multiplying them. So the queries that visit a leaf one
after another form teams, and a block is multiplied for a whole team when a member first needs it.

An index without vectors has None for its Multiplier, so that none of this is compiled for it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Bytes, Integers, aligned
from duckgower.kernels.indexes.details import Details, plane_of
from duckgower.kernels.indexes.embeddings import ZERO, quantise_vector
from duckgower.kernels.jit import inlined
from duckgower.kernels.references import by_reference
from duckgower.kernels.simd.lanes import (
    LANES,
    Lanes,
    add_whole,
    convert,
    load,
    lowest_bit,
    maximum,
    minimum,
    repeat,
    store,
)
from duckgower.kernels.simd.products import GROUP, add_products
from duckgower.rows import Model, Rows
from duckgower.schema.scales import Shape

TEAM = 4
"""The sums of so many queries take half of AVX-512's registers."""

_SIZES = np.dtype([("step", np.float64), ("error", np.float64), ("sum", np.int64)])
_WIDEST = 65_536  # The products of a wider vector's bytes could overflow an int32.
_ROUNDING = 1e-5  # More than float32 can lose on the way from those products to a d.


@by_reference
class Multiplier(NamedTuple):
    """Working space. A slot is a query's place among the LANES that are searched together."""

    vectors: Bytes
    """[slots, bytes of one row's vectors], with a sign."""
    sizes: NDArray[Any]
    """[slots, detailed rules]: a vector's step, its error, and the sum of its bytes."""
    team: Integers
    """[TEAM + 1]: its queries, of which the last may repeat, and then the leaf that it visits."""
    done: Integers
    """[detailed rules]: as bits, the leaf's blocks that have been multiplied for the team."""
    products: NDArray[np.int32]
    """[detailed rules, LANES blocks, TEAM, LANES]"""


def new_multiplier(details: Details) -> Multiplier | None:
    if not details.vectors.shape[1]:
        return None
    rules = len(details.rules)
    return Multiplier(
        vectors=np.zeros((LANES, details.vectors.shape[1] // LANES), np.uint8),
        sizes=np.empty((LANES, rules), _SIZES),
        team=np.full(TEAM + 1, -1),
        done=np.zeros(rules, np.int64),
        products=aligned((rules, LANES, TEAM, LANES), np.int32),
    )


@inlined
def quantise_query(
    model: Model, details: Details, queries: Rows, query: int, work: Multiplier | None
) -> None:
    if work is None:
        return
    for at in range(len(details.rules)):
        detailed, slot = details.rules[at], query % LANES
        value, width = queries.values[detailed.rule, query], model.rules[detailed.rule].width
        if detailed.shape == Shape.VECTOR and value == value:
            out, sizes = work.vectors[slot, detailed.byte :], work.sizes[slot, at]
            pool = queries.coordinates
            sizes.step, sizes.error = quantise_vector(pool, int(value), width, 0, out, GROUP)
            sizes.sum = 0
            for coordinate in range(width):
                sizes.sum += np.int8(out[coordinate])


@inlined
def _place_in_team(query: int, leaf: int, followers: int, work: Multiplier) -> int:
    """A query that is in no team for this leaf starts one, with the first of its followers."""
    for place in range(TEAM):
        if work.team[place] == query and work.team[TEAM] == leaf:
            return place
    work.team[0], work.team[TEAM] = query, leaf
    for place in range(1, TEAM):
        follower = query - query % LANES + lowest_bit(followers)
        work.team[place] = follower if followers else work.team[place - 1]
        followers &= followers - 1
    for at in range(len(work.done)):
        work.done[at] = 0
    return 0


@inlined
def _multiply(rows: Bytes, first: int, width: int, work: Multiplier, out: Any) -> None:
    """The dot products of a block's vectors with the team's, into [TEAM, LANES]."""
    vectors, team = work.vectors, work.team
    a = b = c = d = repeat(np.int32(0))
    if team[1] == team[0]:
        for at in range(first, first + width, GROUP):
            a = add_products(a, rows, at * LANES, vectors[team[0] % LANES], at)
    else:
        for at in range(first, first + width, GROUP):
            a = add_products(a, rows, at * LANES, vectors[team[0] % LANES], at)
            b = add_products(b, rows, at * LANES, vectors[team[1] % LANES], at)
            c = add_products(c, rows, at * LANES, vectors[team[2] % LANES], at)
            d = add_products(d, rows, at * LANES, vectors[team[3] % LANES], at)
    store(out, 0, a)
    store(out, LANES, b)
    store(out, 2 * LANES, c)
    store(out, 3 * LANES, d)


@inlined
def vector_distance(
    details: Details, at: int, width: int, scan: Any, work: Multiplier | None
) -> Lanes:
    """At most the d of each row of the scanned block, for one of the detailed rules."""
    if work is None:
        return repeat(np.float32(0))
    if width > _WIDEST:
        return repeat(np.float32(0))
    detailed, sizes = details.rules[at], work.sizes[scan.query % LANES, at]
    place = _place_in_team(scan.query, scan.leaf, scan.followers, work)
    products = work.products[at, scan.lane]
    if not work.done[at] >> scan.lane & 1:
        _multiply(details.vectors[scan.block], detailed.byte, width, work, products)
        work.done[at] |= 1 << scan.lane
    steps = plane_of(details, scan.block, detailed.plane)
    errors = plane_of(details, scan.block, detailed.plane + 1)
    # By Cauchy and Schwarz, the errors of two unit vectors move their cosine by no more than this.
    doubt = errors * (1 + sizes.error) + (sizes.error + _ROUNDING)
    product = add_whole(load(products, place * LANES), -ZERO * sizes.sum)
    cosine = convert(product, np.float32) * steps * sizes.step + doubt
    return minimum(maximum(1.0 - cosine, 0.0), 1.0)
