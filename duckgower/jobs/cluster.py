"""gower.cluster: k-medoids. FasterPAM picks medoids, and the join assigns rows to them."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from duckgower.arrays import Floats, Integers
from duckgower.errors import GowerError
from duckgower.jobs.batches import Batch
from duckgower.jobs.matrix import distances
from duckgower.jobs.prepare import prepare
from duckgower.jobs.request import Request, optional, share, whole
from duckgower.jobs.votes import NOBODY, nearest_others
from duckgower.joins import Join, nearest, reaching
from duckgower.kernels.scoring.dense import score_pairs
from duckgower.measures import MEASURES, OVERLAP_TOLERANCE, SIMILARITY
from duckgower.presets import balanced
from duckgower.reading.tables import Table
from duckgower.work import checkpoint

CHECKS = {"clusters": optional(whole(1)), "seed": whole(0), "min_overlap": optional(share)}

MAX_CLUSTERS = 2_000
_MOST_CHOSEN = 10  # clusters, when the user names no number
_USUAL_OVERLAP = 0.5  # as in the joins
_RIVALS = 5  # The fullest rows are widened until each cluster has this many to choose from.
_WHOLE_MATRIX_ROWS = 5_000  # 200 MB of distances
_STARTS = 4  # on the whole matrix, or on as many samples
_MOST_PASSES = 100  # of FasterPAM, as in its library
_SAMPLE_ROWS = 2_500
_CHOOSING_ROWS, _CHOOSING_STARTS = 1_500, 3  # for each number of clusters that is tried
_JUDGING_ROWS = 40_000  # Rival sets of medoids are compared on this many.
_REFINEMENTS = 3
_CANDIDATES, _MEMBERS = 32, 2_000  # A refinement tries these neighbours on these many members.


def _faster_pam(matrix: Floats, clusters: int, random: np.random.Generator) -> Integers:
    try:
        import kmedoids
    except ImportError:
        raise GowerError(
            "gower.cluster needs the kmedoids library; install the extra duckgower[cluster], "
            "or run: pip install kmedoids"
        ) from None
    medoids, loss = random.choice(len(matrix), clusters, replace=False), np.inf
    for _ in range(_MOST_PASSES):  # One pass a call, so that the job can be stopped.
        checkpoint()
        # One CPU, as the parallel version's result depends on the number of threads.
        found = kmedoids.fasterpam(matrix, medoids.astype(np.uintp), max_iter=1, n_cpu=1)
        if not found.n_swap or found.loss >= loss:
            break
        medoids, loss = found.medoids.astype(np.int64), found.loss
    return medoids


def _eligible(join: Join, clusters: int, min_overlap: float | None) -> Integers:
    """The rows that may be medoids. A gap never mismatches, so rows with gaps would be favoured."""
    known = np.zeros(join.left.size)
    for rule, values in zip(join.model.rules, join.left.values, strict=True):
        known += rule["weight"] * (rule["compares_gaps"] | ~np.isnan(values))
    if min_overlap is None:
        enough = max(clusters, min(_RIVALS * clusters, len(known) // 4))
        least = np.sort(known)[-enough:][0]
    else:
        least = min_overlap * known.max()
    return np.flatnonzero(known >= least * OVERLAP_TOLERANCE)


def _nearest_medoid(join: Join, medoids: Integers, but: Integers) -> tuple[Integers, Floats]:
    """Each left row's nearest medoid but one, and its distance; NOBODY and 1 if there is none."""
    owners, apart = np.full(join.left.size, NOBODY), np.ones(join.left.size)
    for found in nearest_others(join.of_rows(right=medoids), 1, but):
        owners[found.left], apart[found.left] = found.right, 1 - found.measure
    return owners, apart


def _assign(join: Join, medoids: Integers) -> tuple[Integers, Floats]:
    return _nearest_medoid(join, medoids, np.full(join.left.size, NOBODY))


def _silhouettes(join: Join, medoids: Integers, owners: Integers, apart: Floats) -> Floats:
    """1 - (distance to own medoid) / (distance to the next); 0 if both are 0."""
    following = _nearest_medoid(join, medoids, but=owners)[1]
    return 1 - np.divide(apart, following, out=np.ones(len(apart)), where=following > 0)


def _some(rows: Integers, most: int, random: np.random.Generator) -> Integers:
    return rows if len(rows) <= most else np.sort(random.choice(rows, most, replace=False))


def _best_number(join: Join, eligible: Integers, seed: int) -> Generator[Batch, None, int]:
    """The number of clusters with the greatest mean silhouette, on a sample."""
    random = np.random.default_rng(seed)
    sample = _some(eligible, _CHOOSING_ROWS, random)
    matrix = distances(join.of_rows(sample), square=True)
    judged = _some(np.arange(join.left.size), _WHOLE_MATRIX_ROWS, random)
    judges = replace(join, min_overlap=0.0).of_rows(judged)
    scores = {1: -np.inf}
    for clusters in range(2, min(_MOST_CHOSEN, len(sample)) + 1):
        rivals = [_faster_pam(matrix, clusters, random) for _ in range(_CHOOSING_STARTS)]
        medoids = sample[min(rivals, key=lambda rows: matrix[rows].min(axis=0).sum())]
        silhouettes = _silhouettes(judges, medoids, *_assign(judges, medoids))
        # A medoid's own silhouette is 1 whatever the clusters are like, so it does not count.
        scores[clusters] = silhouettes[~np.isin(judged, medoids)].sum()
        yield Batch(0.0, {})
    return max(scores, key=scores.__getitem__)


def _refined(
    judges: Join, eligible: Integers, medoids: Integers, random: np.random.Generator
) -> Integers:
    """Move each medoid to whichever row near it lies closest to the cluster's members."""
    owners, moved = _assign(judges, medoids)[0], medoids.copy()
    around = replace(judges, left=judges.right).of_rows(medoids, eligible)
    for near in nearest(around, _CANDIDATES):
        for cluster in np.unique(near.left):
            checkpoint()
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
    random = np.random.default_rng(seed)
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
        medoids = sample[_faster_pam(matrix, clusters, random)]
        if (cost := _assign(judges, medoids)[1].sum()) < least:
            best, least = medoids, cost
        yield Batch((attempt + 1) / (_STARTS + _REFINEMENTS + 1), {})
    for attempt in range(_STARTS, _STARTS + (0 if is_small else _REFINEMENTS)):
        medoids = _refined(judges, eligible, best, random)
        if (cost := _assign(judges, medoids)[1].sum()) >= least:
            break
        best, least = medoids, cost
        yield Batch((attempt + 1) / (_STARTS + _REFINEMENTS + 1), {})
    return np.sort(best)


def _members(join: Join, medoids: Integers) -> Batch:
    owners, _ = _assign(join, medoids)
    # A row that no medoid overlaps enough goes to the nearest, or else to the first.
    strays, lenient = np.flatnonzero(owners == NOBODY), replace(join, min_overlap=0.0)
    owners[strays] = _assign(lenient.of_rows(strays), medoids)[0].clip(0)
    owners[medoids] = np.arange(len(medoids))
    scores = score_pairs(join.model, join.left, join.left.take(medoids[owners]))
    apart = 1 - np.nan_to_num(scores[MEASURES.index(join.measure)])
    silhouettes = _silhouettes(lenient, medoids, owners, apart)
    columns = {
        "left_position": np.arange(join.left.size),
        "right_position": medoids[owners],
        "cluster": owners + 1,
        "similarity": scores[SIMILARITY],
        "silhouette": silhouettes if len(medoids) > 1 else np.full(len(owners), np.nan),
    }
    return Batch.of(1.0, columns)


def run(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    clusters, seed, min_overlap = (request.options[name] for name in CHECKS)
    entries = balanced.fit(request, left, right) if request.entries is None else None
    _, join = prepare(request, left, right, entries)
    if not left.rows:
        return
    if min_overlap is None:
        join = replace(join, min_overlap=_USUAL_OVERLAP)
    if clusters is None:
        clusters = yield from _best_number(join, _eligible(join, _MOST_CHOSEN, min_overlap), seed)
    eligible = _eligible(join, clusters, min_overlap)
    if clusters > (most := min(len(eligible), MAX_CLUSTERS)):
        raise GowerError(
            f"clusters is {clusters}; use at most {most}, as {len(eligible)} rows know enough "
            f"to be a medoid and the limit is {MAX_CLUSTERS}"
        )
    medoids = yield from _medoids(join, eligible, clusters, seed)
    yield _members(join, medoids)
