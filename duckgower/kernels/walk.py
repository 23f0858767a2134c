"""Walks the tree for one left row, most promising lane first, and scores what it cannot skip."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Floats, Integers
from duckgower.kernels.bounds import Terms, aim_terms, new_terms, price_terms, sift
from duckgower.kernels.heap import MEASURE, RIGHT, outranks, replace_worst, rise
from duckgower.kernels.jit import inlined
from duckgower.kernels.marks import Marks
from duckgower.kernels.scoring.score import (
    RIGHT_KNOWN,
    SHARED,
    fill_tile,
    new_scores,
    new_tile,
    score,
)
from duckgower.kernels.screen import Bytes, Screen, new_tables, screen_node, tabulate
from duckgower.kernels.simd.lanes import (
    COARSE,
    EXACT,
    as_mask,
    bits,
    load,
    lowest_bit,
    prefetch,
    select,
    smallest,
    store,
)
from duckgower.kernels.tree import Tree
from duckgower.measures import CORRECTED, DECIMALS, OVERLAP_TOLERANCE, SIMILARITY
from duckgower.rows import Model, Rows

UNRANKED = 2**62
"""As k: every match, in no set order."""

_WORTH_REPRICING = 0.98
_MOST_SCREENED = 24  # If more rows of a node pass the screen, sifting its leaves costs less.
_UNSIFTED = -1.0
_FRAME = np.dtype([("block", np.int64), ("pending", np.int64), ("limit", np.float64)])


class Queries(NamedTuple):
    places: Rows
    marks: Marks
    previous_twin: Integers
    thresholds: Floats
    """By left row. Twins must have the same one."""
    k: int
    measure: int
    min_overlap: float
    least_weight: float
    fuller_overlap: float


class Index(NamedTuple):
    tree: Tree
    screen: Screen
    parts: Integers
    """The tree as rows of (block, lanes). All left rows search one part before any the next."""


class Workspace(NamedTuple):
    terms: Terms
    tables: Bytes
    frames: NDArray[Any]
    """The path from the root: each block, its lanes still to visit, and the limit of its excess."""
    excess: Marks
    candidates: Integers
    """Right rows that wait to be scored."""
    left_tile: Rows
    right_tile: Rows
    scores: Floats
    sifted: Integers


def new_workspace(model: Model, tree: Tree, left: Rows) -> Workspace:
    return Workspace(
        terms=new_terms(model),
        tables=new_tables(model),
        frames=np.zeros(tree.height, _FRAME),
        excess=np.empty((tree.height, COARSE), np.float32),
        candidates=np.empty(EXACT + _MOST_SCREENED, np.int64),
        left_tile=left._replace(values=new_tile(model)),
        right_tile=tree.right._replace(values=new_tile(model)),
        scores=new_scores(model),
        sifted=np.zeros(1, np.int64),
    )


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
def _score_rows(model: Model, tree: Tree, work: Workspace, rows: Integers) -> None:
    for at in range(len(rows)):
        for index in range(len(tree.places)):
            work.right_tile.values[index, at] = tree.places[index, np.uint64(rows[at])]
    score(model, work.left_tile, 0, work.right_tile, 0, len(rows), work.scores)


@inlined
def _fetch_early(tree: Tree, rows: Integers) -> None:
    for row in rows:
        prefetch(tree.next_twin, row)
        for index in range(len(tree.places)):
            prefetch(tree.places, index * tree.places.shape[1] + row)


@inlined
def _pick_rows(tree: Tree, work: Workspace, depth: int, rows: Integers, best_first: bool) -> int:
    """Move as many pending rows of a leaf into `rows` as fit. Return how many."""
    frame, picked = work.frames[depth], 0
    while frame.pending and picked < len(rows):
        lane = lowest_bit(frame.pending)
        if best_first:
            lane = _best_lane(work.excess, depth, frame.pending)
        frame.pending ^= 1 << lane
        rows[picked] = tree.rows[frame.block, lane]
        picked += 1
    return picked


@inlined
def _descend(tree: Tree, work: Workspace, depth: int) -> None:
    """Put a node's most promising pending child on the path."""
    frame, child = work.frames[depth], work.frames[depth + 1]
    lane = _best_lane(work.excess, depth, frame.pending)
    frame.pending ^= 1 << lane
    first = tree.first_child[(frame.block - len(tree.rows)) >> 1]
    child.block, child.limit = first + (lane if first < len(tree.rows) else 2 * lane), _UNSIFTED
    child.pending = tree.filled[child.block]


@inlined
def _overlap(queries: Queries, known: float) -> tuple[float, float]:
    """The weight that a match must share with a left row, and at least what it may lack of that
    row's `known` weight: generously, as it is summed in float32. Negative if nothing can match."""
    needed = queries.min_overlap * known * OVERLAP_TOLERANCE
    # G and G′ are undefined unless the rows share at least one attribute.
    is_mean = queries.measure == SIMILARITY or queries.measure == CORRECTED
    least = queries.least_weight if is_mean and queries.least_weight > needed else needed
    return needed, -1.0 if known < least or known < 0 else (known - least) * 1.001 + known * 1e-6


@inlined
def walk(
    model: Model,
    index: Index,
    part: int,
    queries: Queries,
    left: int,
    work: Workspace,
    records: Floats,
    size: int,
) -> int:
    """Add to a left row's `size` matches from one part of the tree. Return as `_keep` does."""
    tree, measure, terms, scores = index.tree, queries.measure, work.terms, work.scores
    known = aim_terms(model, tree, queries.places, queries.marks, left, measure, terms)
    needed, spare = _overlap(queries, known)
    if spare < 0:
        return size
    fill_tile(work.left_tile.values, queries.places.values, left)
    root = work.frames[0]
    root.block, root.pending, root.limit = index.parts[part, 0], index.parts[part, 1], _UNSIFTED
    depth, waiting, priced, tabulated, constant = 0, 0, np.inf, np.inf, 0.0
    while depth >= 0 or waiting:
        goal = records[0, MEASURE] if size == queries.k else queries.thresholds[left]
        if waiting >= EXACT or waiting >= queries.k or depth < 0:
            rows = work.candidates[waiting - EXACT if waiting > EXACT else 0 : waiting]
            waiting -= len(rows)
            _score_rows(model, tree, work, rows)
            for at in range(len(rows)):
                theirs = queries.fuller_overlap * scores[RIGHT_KNOWN, at] * OVERLAP_TOLERANCE
                if scores[measure, at] >= goal and scores[SHARED, at] >= max(needed, theirs):
                    size = _keep(tree, queries, scores, at, rows[at], records, size)
                    if size < 0:
                        return size
            continue

        limit = 1 - goal + 2 / DECIMALS if goal > 0 else 1.0
        if limit < priced * _WORTH_REPRICING:
            priced, constant = limit, price_terms(model, tree, measure, limit, terms)
        frame, picked = work.frames[depth], 0
        node = (frame.block - len(tree.rows)) >> 1
        is_new = frame.limit == _UNSIFTED
        if is_new and 0 <= node < len(index.screen.sheets) - 1 and priced < 1:
            if tabulated != priced:
                tabulated = priced
                tabulate(index.screen, terms, constant, spare, work.tables)
            rows = work.candidates[waiting : waiting + _MOST_SCREENED]
            passed = screen_node(index.screen, work.tables, node, rows)
            if passed >= 0:
                frame.pending, picked = 0, passed
        # An excess holds for one limit only, so a block is sifted again under a tighter one.
        if frame.pending and frame.limit != priced:
            excess = sift(tree, terms, frame.block, constant, spare)
            store(work.excess, depth * COARSE, excess)
            frame.pending, frame.limit = frame.pending & bits(excess <= 0.0), priced
            work.sifted[0] += 1
        if not frame.pending:
            depth -= 1
        elif node >= 0:
            _descend(tree, work, depth)
            depth += 1
        else:
            rows = work.candidates[waiting:EXACT]
            picked = _pick_rows(tree, work, depth, rows, size < queries.k < COARSE)
        _fetch_early(tree, work.candidates[waiting : waiting + picked])
        waiting += picked
    return size
