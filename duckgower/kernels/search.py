"""Walks the tree for each left row, most promising lane first, and scores what it cannot skip."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Floats, Integers
from duckgower.encoding import Model
from duckgower.kernels.bounds import TERM, aim_terms, price_terms, sift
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
from duckgower.kernels.score import SHARED, fill_tile, new_scores, new_tile, score
from duckgower.kernels.tree import Tree
from duckgower.schema.attributes import DECIMALS, OVERLAP_TOLERANCE

UNRANKED = 2**62
"""As k: every match, in no set order."""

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


class _Workspace(NamedTuple):
    terms: NDArray[Any]
    frames: NDArray[Any]
    """The path from the root: each block, the lanes still to visit, and the limit it was sifted at."""
    excess: Marks
    candidates: Integers
    left_tile: Floats
    right_tile: Floats
    scores: Floats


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
    measure, leaves = queries.measure, len(tree.rows)
    for done in range(len(offsets) - 1):
        left, records, size = start + done, found[offsets[done] :], 0
        twin = queries.previous_twin[left] - start
        if twin >= 0:
            size = offsets[twin + 1] - offsets[twin]
            if size > len(records):
                return done
            for at in range(size):
                store(records, at * EXACT, load(found, (offsets[twin] + at) * EXACT))
                records[at, LEFT] = left
            offsets[done + 1] = offsets[done] + size
            continue

        count, known = aim_terms(
            model, tree, queries.places, queries.marks, left, measure, work.terms
        )
        terms, needed = work.terms[:count], queries.min_overlap * known * OVERLAP_TOLERANCE
        spare = (known - needed) * 1.001 + known * 1e-6
        fill_tile(work.left_tile, queries.places, left)
        goal, priced, constant = queries.thresholds[left], -1.0, 0.0

        depth = 0 if count else -1
        root = work.frames[0]
        root.block, root.limit = len(tree.blocks) - (2 if leaves > 1 else 1), -1.0
        root.pending = tree.filled[root.block]
        while depth >= 0:
            frame = work.frames[depth]
            limit = 1 - goal + 2 / DECIMALS if goal > 0 else 1.0
            if frame.pending and frame.limit != limit:
                if priced != limit:
                    priced, constant = limit, price_terms(model, tree, measure, limit, terms)
                excess = sift(tree, terms, frame.block, constant, spare)
                store(work.excess, depth * COARSE, excess)
                frame.pending &= bits(excess <= 0.0)
                frame.limit = limit
            if not frame.pending:
                depth -= 1
            elif frame.block >= leaves:
                lane = _best_lane(work.excess, depth, frame.pending)
                frame.pending ^= 1 << lane
                first = tree.first_child[(frame.block - leaves) >> 1]
                depth += 1
                child = work.frames[depth]
                child.block, child.limit = first + (lane if first < leaves else 2 * lane), -1.0
                child.pending = tree.filled[child.block]
            else:
                picked = 0
                while frame.pending and picked < EXACT:
                    lane = lowest_bit(frame.pending)
                    if size < queries.k < COARSE:
                        lane = _best_lane(work.excess, depth, frame.pending)
                    frame.pending ^= 1 << lane
                    row = work.candidates[picked] = tree.rows[frame.block, lane]
                    for index in range(len(tree.places)):
                        work.right_tile[index, picked] = tree.places[index, row]
                    picked += 1
                score(model, work.left_tile, 0, work.right_tile, 0, picked, work.scores)
                for at in range(picked):
                    if work.scores[measure, at] >= goal and work.scores[SHARED, at] >= needed:
                        size = _keep(
                            tree, queries, work.scores, at, work.candidates[at], records, size
                        )
                        if size < 0:
                            return done
                        if size == queries.k:
                            goal = records[0, MEASURE]

        for last in range(size - 1, -1, -1):
            if queries.k != UNRANKED and last:
                replace_worst(records, last)
            records[last, LEFT] = left
        offsets[done + 1] = offsets[done] + size
    return len(offsets) - 1


def search(
    model: Model, tree: Tree, queries: Queries, start: int, stop: int, room: int
) -> tuple[Floats, Integers]:
    """The records of as many left rows from `start` as fit in `room`, and where each row's start.

    It searches at least one row, and no further than `stop`.
    """
    work = _Workspace(
        terms=np.zeros(len(model.rules), TERM),
        frames=np.zeros(tree.height, _FRAME),
        excess=np.empty((tree.height, COARSE), np.float32),
        candidates=np.empty(EXACT, np.int64),
        left_tile=new_tile(model),
        right_tile=new_tile(model),
        scores=new_scores(model),
    )
    offsets = np.zeros(stop - start + 1, np.int64)
    while True:
        found = np.empty((room, EXACT))
        if done := _search(model, tree, queries, start, work, found, offsets):
            return found[: offsets[done]], offsets[: done + 1]
        room *= 8
