"""gower.cluster: k-medoids. FasterPAM picks medoids, and the join assigns rows to them."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from duckgower.arrays import Floats, Integers
from duckgower.errors import GowerError
from duckgower.jobs.batches import Batch
from duckgower.jobs.matrix import distances
from duckgower.jobs.prepare import prepare
from duckgower.jobs.request import Request, whole
from duckgower.joins import Join, nearest, reaching
from duckgower.kernels.scoring.dense import score_pairs
from duckgower.measures import OVERLAP_TOLERANCE, SIMILARITY
from duckgower.reading.tables import Table

CHECKS = {"clusters": whole(1), "seed": whole(0)}

MAX_CLUSTERS = 2_000
_WHOLE_MATRIX_ROWS = 5_000
_STARTS = 4  # on the whole matrix, or on as many samples
_SAMPLE_ROWS = 2_500
_JUDGING_ROWS = 40_000
_REFINEMENTS, _CANDIDATES, _MEMBERS = 3, 32, 2_000

Solver = Callable[[Floats, Integers], Any]


def _solver() -> Solver:
    try:
        import kmedoids
    except ImportError:
        raise GowerError(
            "gower.cluster needs the kmedoids library; install the extra duckgower[cluster], "
            "or run: pip install kmedoids"
        ) from None
    # One CPU, as the parallel version's result depends on the number of threads.
    return lambda matrix, start: kmedoids.fasterpam(matrix, start.astype(np.uintp), n_cpu=1)


def _eligible(join: Join) -> Integers:
    """The rows that know enough to be a medoid."""
    known = np.zeros(join.left.size)
    for rule, places in zip(join.model.rules, join.left.values, strict=True):
        known += rule["weight"] * (rule["compares_gaps"] | ~np.isnan(places))
    return np.flatnonzero(known >= join.min_overlap * known.max() * OVERLAP_TOLERANCE)


def _assign(join: Join, medoids: Integers) -> tuple[Integers, float]:
    """Each left row's nearest medoid or -1, and the sum of the distances."""
    owners = np.full(join.left.size, -1)
    measures = np.zeros(len(owners))
    for matches in nearest(join.of_rows(right=medoids), 1):
        owners[matches.left], measures[matches.left] = matches.right, matches.measure
    return owners, len(owners) - measures.sum()


def _some(rows: Integers, most: int, random: np.random.Generator) -> Integers:
    return rows if len(rows) <= most else np.sort(random.choice(rows, most, replace=False))


def _refined(
    judges: Join, eligible: Integers, medoids: Integers, random: np.random.Generator
) -> Integers:
    """Move each medoid to whichever row near it lies closest to the cluster's members."""
    owners, moved = _assign(judges, medoids)[0], medoids.copy()
    around = replace(judges, left=judges.right).of_rows(medoids, eligible)
    for near in nearest(around, _CANDIDATES):
        for cluster in np.unique(near.left):
            rivals = np.setdiff1d(eligible[near.right[near.left == cluster]], moved)
            candidates = np.append(medoids[cluster], rivals)
            members = _some(np.flatnonzero(owners == cluster), _MEMBERS, random)
            closeness = np.zeros(len(candidates))
            for matches in reaching(judges.of_rows(members, candidates), 0.0):
                np.add.at(closeness, matches.right, matches.measure)
            moved[cluster] = candidates[closeness.argmax()]
    return moved


def _medoids(
    join: Join, eligible: Integers, clusters: int, seed: int
) -> Generator[Batch, None, Integers]:
    solve, random = _solver(), np.random.default_rng(seed)
    judges = replace(join, min_overlap=0.0).of_rows(
        _some(np.arange(join.left.size), _JUDGING_ROWS, random)
    )
    is_small = len(eligible) <= _WHOLE_MATRIX_ROWS
    sample, matrix, best, least = eligible, None, eligible[:clusters], np.inf
    for attempt in range(_STARTS):
        if not is_small:
            sample = np.union1d(_some(eligible, max(_SAMPLE_ROWS, 2 * clusters), random), best)
        if matrix is None or not is_small:
            matrix = distances(join.of_rows(sample), square=True)
        start = random.choice(len(sample), clusters, replace=False)
        medoids = sample[solve(matrix, start).medoids]
        if (cost := _assign(judges, medoids)[1]) < least:
            best, least = medoids, cost
        yield Batch((attempt + 1) / (_STARTS + _REFINEMENTS + 1), {})
    for attempt in range(_STARTS, _STARTS + (0 if is_small else _REFINEMENTS)):
        medoids = _refined(judges, eligible, best, random)
        if (cost := _assign(judges, medoids)[1]) >= least:
            break
        best, least = medoids, cost
        yield Batch((attempt + 1) / (_STARTS + _REFINEMENTS + 1), {})
    return np.sort(best)


def run(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    _, join = prepare(request, left, right)
    if not left.rows:
        return
    eligible = _eligible(join)
    if request.options["clusters"] > min(len(eligible), MAX_CLUSTERS):
        raise GowerError(
            f"clusters is {request.options['clusters']}; use at most {min(len(eligible), MAX_CLUSTERS)}, as "
            f"{len(eligible)} rows know enough to be a medoid and the limit is {MAX_CLUSTERS}"
        )
    medoids = yield from _medoids(
        join, eligible, request.options["clusters"], request.options["seed"]
    )
    owners, _ = _assign(join, medoids)
    # A row that no medoid overlaps enough goes to the nearest, or else to the first.
    strays = np.flatnonzero(owners < 0)
    owners[strays] = _assign(replace(join, min_overlap=0.0).of_rows(strays), medoids)[0].clip(0)
    owners[medoids] = np.arange(len(medoids))
    scores = score_pairs(join.model, join.left, join.left.take(medoids[owners]))
    columns = {
        "left_position": np.arange(left.rows),
        "right_position": medoids[owners],
        "cluster": owners + 1,
        "similarity": scores[SIMILARITY],
    }
    yield Batch.of(1.0, columns)
