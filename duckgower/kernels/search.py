"""Walks the tree for each left row, most promising lane first, and scores what it cannot skip."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Floats, Integers
from duckgower.encoding import Model
from duckgower.kernels.bounds import Terms, aim_terms, new_terms, price_terms, sift
from duckgower.kernels.heap import LEFT, MEASURE, RIGHT, outranks, replace_worst, rise
from duckgower.kernels.jit import inlined, kernel
from duckgower.kernels.lanes import (
    COARSE,
    EXACT,
    as_mask,
    bits,
    load,
    lowest_bit,
    select,
    smallest,
    store,
)
from duckgower.kernels.marks import Marks
from duckgower.kernels.score import (
    CORRECTED,
    SHARED,
    SIMILARITY,
    fill_tile,
    new_scores,
    new_tile,
    score,
)
from duckgower.kernels.tree import Tree
from duckgower.schema.attributes import DECIMALS, OVERLAP_TOLERANCE

UNRANKED = 2**62
"""As k: every match, in no set order."""

_WORTH_REPRICING = 0.98
_FRAME = np.dtype([("block", np.int64), ("pending", np.int64), ("limit", np.float64)])


class Queries(NamedTuple):
    places: Floats
    marks: Marks
    previous_twin: Integers
    thresholds: Floats
    """By left row. Twins must have the same one."""
    k: int
    measure: int
    min_overlap: float
    least_weight: float
    parts: Integers
    """The tree as rows of (block, lanes). All left rows search one part before any the next."""


class _Workspace(NamedTuple):
    terms: Terms
    frames: NDArray[Any]
    """The path from the root: each block, its lanes still to visit, and the limit of its excess."""
    excess: Marks
    candidates: Integers
    left_tile: Floats
    right_tile: Floats
    scores: Floats
    sizes: Integers
    sifted: Integers


@inlined
def _best_lane(excess: Marks, depth: int, pending: int) -> int:
    lanes = select(as_mask(pending), load(excess, depth * COARSE), np.inf)
    return int(lowest_bit(bits(lanes == smallest(lanes))))


@inlined
def _keep(
    tree: Tree, queries: Queries, scores: Floats, at: int, row: int, records: Floats, size: int
) -> int:
    """Add a scored row and its twins to the matches. Return their number, or -1 if out of room."""
    while row >= 0:
        if size == len(records):
            return -1
        for field in range(MEASURE):
            records[size, field] = scores[field, at]
        records[size, MEASURE], records[size, RIGHT] = scores[queries.measure, at], row
        if size < queries.k:
            if queries.k != UNRANKED:
                rise(records, size)
            size += 1
        elif outranks(records, size, size - size):
            replace_worst(records, size)
        else:
            break  # Later twins rank lower still.
        row = tree.next_twin[row]
    return size


@inlined
def _pick_rows(tree: Tree, work: _Workspace, depth: int, best_first: bool) -> int:
    """Move up to EXACT pending rows of a leaf to the right tile. Return how many."""
    frame, picked = work.frames[depth], 0
    while frame.pending and picked < EXACT:
        lane = lowest_bit(frame.pending)
        if best_first:
            lane = _best_lane(work.excess, depth, frame.pending)
        frame.pending ^= 1 << lane
        row = work.candidates[picked] = tree.rows[frame.block, lane]
        for index in range(len(tree.places)):
            work.right_tile[index, picked] = tree.places[index, row]
        picked += 1
    return picked


@inlined
def _descend(tree: Tree, work: _Workspace, depth: int) -> None:
    """Put a node's most promising pending child on the path."""
    frame, child = work.frames[depth], work.frames[depth + 1]
    lane = _best_lane(work.excess, depth, frame.pending)
    frame.pending ^= 1 << lane
    first = tree.first_child[(frame.block - len(tree.rows)) >> 1]
    child.block, child.limit = first + (lane if first < len(tree.rows) else 2 * lane), -1.0
    child.pending = tree.filled[child.block]


@inlined
def _walk(
    model: Model,
    tree: Tree,
    queries: Queries,
    left: int,
    work: _Workspace,
    records: Floats,
    size: int,
) -> int:
    """Add to a left row's `size` matches from below the first frame. Return as `_keep` does."""
    measure, terms, scores = queries.measure, work.terms, work.scores
    known = aim_terms(model, tree, queries.places, queries.marks, left, measure, terms)
    needed = queries.min_overlap * known * OVERLAP_TOLERANCE
    # G and G′ are undefined unless the rows share at least one attribute.
    is_mean = measure == SIMILARITY or measure == CORRECTED
    least = queries.least_weight if is_mean and queries.least_weight > needed else needed
    if known < least or known < 0:
        return size
    spare = (known - least) * 1.001 + known * 1e-6  # generously, as it is summed in float32
    fill_tile(work.left_tile, queries.places, left)
    depth, priced, constant = 0, np.inf, 0.0
    while depth >= 0:
        frame = work.frames[depth]
        goal = records[0, MEASURE] if size == queries.k else queries.thresholds[left]
        limit = 1 - goal + 2 / DECIMALS if goal > 0 else 1.0
        if limit < priced * _WORTH_REPRICING:
            priced, constant = limit, price_terms(model, tree, measure, limit, terms)
        # An excess holds for one limit only, so a block is sifted again under a tighter one.
        if frame.pending and frame.limit != priced:
            excess = sift(tree, terms, frame.block, constant, spare)
            store(work.excess, depth * COARSE, excess)
            frame.pending, frame.limit = frame.pending & bits(excess <= 0.0), priced
            work.sifted[0] += 1
        if not frame.pending:
            depth -= 1
        elif frame.block >= len(tree.rows):
            _descend(tree, work, depth)
            depth += 1
        else:
            picked = _pick_rows(tree, work, depth, size < queries.k < COARSE)
            score(model, work.left_tile, 0, work.right_tile, 0, picked, scores)
            for at in range(picked):
                if scores[measure, at] >= goal and scores[SHARED, at] >= needed:
                    size = _keep(tree, queries, scores, at, work.candidates[at], records, size)
                    if size < 0:
                        return size
    return size


@kernel
def _search(
    model: Model,
    tree: Tree,
    queries: Queries,
    start: int,
    work: _Workspace,
    found: Floats,
    offsets: Integers,
) -> int:
    parts = queries.parts
    for part in range(len(parts)):
        for done in range(len(work.sizes)):
            left, twin = start + done, queries.previous_twin[start + done] - start
            if twin < 0:
                # Until the last part, each left row keeps its heap in a slot of its own.
                source = offsets[done] if len(parts) == 1 else done * (queries.k + 1)
                root, records = work.frames[0], found[source:]
                root.block, root.pending, root.limit = parts[part, 0], parts[part, 1], -1.0
                size = _walk(model, tree, queries, left, work, records, work.sizes[done])
                work.sizes[done] = size
            else:
                source, size = offsets[twin], offsets[twin + 1] - offsets[twin]
            if part < len(parts) - 1:
                continue
            if size < 0 or offsets[done] + size > len(found):
                return done
            if twin < 0 and queries.k != UNRANKED:
                for last in range(size - 1, 0, -1):
                    replace_worst(found[source:], last)
            for at in range(size):
                store(found, (offsets[done] + at) * EXACT, load(found, (source + at) * EXACT))
                found[offsets[done] + at, LEFT] = left
            offsets[done + 1] = offsets[done] + size
    return len(work.sizes)


class Found(NamedTuple):
    records: Floats
    offsets: Integers
    """Where each searched left row's records start, and where the last one's stop."""
    sifted: int
    """How many blocks were read."""


def search(model: Model, tree: Tree, queries: Queries, start: int, stop: int, room: int) -> Found:
    """Search left rows from `start` until `stop`, or until about `room` records are found."""
    if queries.k != UNRANKED:
        stop = min(stop, start + max(1, room // queries.k))
        room = (stop - start) * (queries.k + 1)
    while True:
        work = _Workspace(
            terms=new_terms(model),
            frames=np.zeros(tree.height, _FRAME),
            excess=np.empty((tree.height, COARSE), np.float32),
            candidates=np.empty(EXACT, np.int64),
            left_tile=new_tile(model),
            right_tile=new_tile(model),
            scores=new_scores(model),
            sizes=np.zeros(stop - start, np.int64),
            sifted=np.zeros(1, np.int64),
        )
        found, offsets = np.empty((room, EXACT)), np.zeros(stop - start + 1, np.int64)
        if done := _search(model, tree, queries, start, work, found, offsets):
            return Found(found[: offsets[done]], offsets[: done + 1], int(work.sifted[0]))
        room *= 8
