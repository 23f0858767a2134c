"""What a search of the index reads, and the memory that it works in.

LANES queries are searched together, and each has a slot: its number modulo LANES.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Bytes, Flags, Floats, Integers, Singles, aligned
from duckgower.kernels.indexes.index import Index
from duckgower.kernels.references import by_reference
from duckgower.kernels.scoring.score import new_scores, new_tile
from duckgower.kernels.search.bounds import TERM, Terms
from duckgower.kernels.search.collector import Collector
from duckgower.kernels.search.refine import Refiner, new_refiner
from duckgower.kernels.search.scan import new_tables
from duckgower.kernels.search.ties import Steps, steps_of
from duckgower.kernels.search.vectors import Multiplier, new_multiplier
from duckgower.kernels.simd.lanes import DOUBLES, LANES
from duckgower.rows import Model, Rows

COUNTS = np.dtype(
    [
        ("nodes", np.int64),  # bounded
        ("deferred", np.int64),  # leaves put off
        ("blocks", np.int64),  # scanned
        ("folded", np.int64),  # blocks that the folded tables ruled out
        ("refined", np.int64),  # blocks whose details were read
        ("unshared", np.int64),  # blocks dropped for sharing too few members
        ("seeded", np.int64),  # rows picked as seeds
        ("scored", np.int64),
        ("tied", np.int64),  # rows dropped as ties
    ]
)
"""What a search has done."""

_CACHE_BYTES = 1 << 20  # a core's own cache

_SLOT = np.dtype(
    [
        ("limit", np.float64),  # that for which the terms are set; it may lag behind the goal
        ("budget", np.float64),
        ("may_lack", np.float64),
        ("waiting", np.int64),  # how many candidates
        ("is_seeding", np.bool_),  # The limit is only a guess, and rules nothing out for good.
    ],
    align=True,
)

_STEP = np.dtype([("node", np.int64), ("pending", np.int64), ("limit", np.float64)])
"""A node on the path: as bits, its children still to visit, and the limit that they last passed."""


@by_reference
class Search(NamedTuple):
    model: Model
    index: Index  # type: ignore[assignment]  # It hides tuple.index, which nobody calls.
    queries: Rows
    projected: Singles
    """[axes, queries]"""
    collector: Collector
    is_settled: Flags
    """[queries]: those that need no search of the tree."""


@by_reference
class Workspace(NamedTuple):
    slots: NDArray[Any]
    terms: Terms
    """[slots, axes]"""
    candidates: Integers
    """[slots, DOUBLES]: rows of Index.rows that wait to be scored."""
    seeds: NDArray[np.int32]
    """[slots, LANES]: for each lane, the block whose row in that lane was a seed, or -1."""
    visitors: Integers
    """[nodes]: as bits, the slots that have yet to search below each node."""
    path: NDArray[Any]
    """[height]"""
    path_costs: Singles
    """[height, LANES]: the costs of the children of each node on the path."""
    scratch: Singles
    """[LANES]"""
    tables: Bytes
    holders: Integers
    """[axes]: as bits, the children of the node at hand that may hold the query's label."""
    refiner: Refiner | None
    multiplier: Multiplier | None
    tile: Rows
    scores: Floats
    steps: Steps
    eager_leaves: int
    """How many leaves a query searches before it puts off the others."""
    heaviest: float
    """The greatest weight of an axis."""
    usual_limit: Floats
    """[1]: a running mean of the limits that queries have ended with."""
    counts: NDArray[Any]
    """[1]"""


def _eager_leaves(index: Index) -> int:
    """As many as the cache holds."""
    arrays = index.codes, index.bins, index.tree.boxes, index.details.vectors, index.details.planes
    size = sum(each.nbytes for each in (*arrays, *index.details.postings))
    return max(2, _CACHE_BYTES * index.tree.leaves // size)


def new_workspace(search: Search) -> Workspace:
    index, holders = search.index, np.full(len(search.index.axes), -1)
    return Workspace(
        slots=np.zeros(LANES, _SLOT),
        terms=np.zeros((LANES, len(index.axes)), TERM),
        candidates=np.empty((LANES, DOUBLES), np.int64),
        seeds=np.empty((LANES, LANES), np.int32),
        visitors=np.zeros(len(index.tree.children), np.int64),
        path=np.zeros(index.tree.height, _STEP),
        path_costs=aligned((index.tree.height, LANES), np.float32),
        scratch=np.empty(LANES, np.float32),
        tables=new_tables(len(index.axes)),
        holders=holders,
        refiner=new_refiner(index.details, holders),
        multiplier=new_multiplier(index.details),
        tile=new_tile(index.pools),
        scores=new_scores(search.model),
        steps=steps_of(search.model, index.axes, search.queries, index.largest_set),
        eager_leaves=_eager_leaves(index),
        heaviest=float(index.axes["weight"].max()),
        usual_limit=np.full(1, 0.1),
        counts=np.zeros(1, COUNTS),
    )
