"""gower.match: gives each left row its own right rows, as alike as they can be overall."""

from collections.abc import Iterator, Sequence

import numpy as np

from duckgower.arrays import Integers
from duckgower.errors import GowerError, warn
from duckgower.jobs.assignment import assign
from duckgower.jobs.batches import Batch, score_columns
from duckgower.jobs.prepare import prepare
from duckgower.jobs.request import Request
from duckgower.joins import Join, nearest
from duckgower.kernels.indexes.twins import Distinct, distinct
from duckgower.kernels.scoring.dense import score_pairs
from duckgower.measures import LOWER_BOUND, MEASURES, SIMILARITY
from duckgower.reading.tables import Table
from duckgower.runs import place_in_run
from duckgower.schema.attributes import Attribute
from duckgower.work import checkpoint

MAX_SMALLER_ROWS = 2_000_000
"""Beyond this many distinct rows on both sides, the prices could overflow 64 bits."""
_PROBED_PAIRS = 256


def _cannot_agree(join: Join, rule: int) -> bool:
    """Whether an attribute has a similarity of 0 in every pair that it can compare."""
    left, right = join.left.of_rules([rule]), join.right.of_rules([rule])
    alone = Join(join.model.of_rules([rule]), left, right, "similarity", 0.0, join.threads)
    random = np.random.default_rng(0)
    probes = (side.take(random.integers(side.size, size=_PROBED_PAIRS)) for side in (left, right))
    if (score_pairs(alone.model, *probes)[SIMILARITY] > 0).any():
        return False
    alone = alone.of_rows(distinct(left.values).first, distinct(right.values).first)
    return {best for found in nearest(alone, 1) for best in np.unique(found.measure)} == {0}


def _warn_of_dividers(attributes: Sequence[Attribute], join: Join) -> None:
    for rule, attribute in enumerate(attributes):
        checkpoint()
        if _cannot_agree(join, rule):
            warn(
                f"{attribute.name}: no left row agrees with any right row, which lowers every "
                f"similarity; if it marks the groups, add {attribute.name!r} to exclude"
            )


def _members(rows: Distinct, groups: Integers, gain: Integers) -> Integers:
    """A row of the group for each pair. Its members take turns, and the best pairs go first."""
    order = np.lexsort((-gain, groups))
    turn = np.empty_like(order)
    turn[order] = place_in_run(groups[order])
    starts = np.cumsum(rows.counts) - rows.counts
    return np.argsort(rows.group, kind="stable")[starts[groups] + turn % rows.counts[groups]]


def _ranked(join: Join, left: Integers, right: Integers) -> Batch:
    scores = score_pairs(join.model, join.left.take(left), join.right.take(right))
    order = np.lexsort((right, -scores[LOWER_BOUND], -scores[MEASURES.index(join.measure)], left))
    left, right = left[order], right[order]
    columns = {"left_position": left, "right_position": right, "rank": place_in_run(left) + 1}
    return Batch.of(1.0, columns | score_columns(scores[:, order]))


def run(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    if left is right:
        raise GowerError("right_table is NULL; name the table of rows to match the left rows with")
    attributes, join = prepare(request, left, right)
    if not (left.rows and right.rows and attributes):
        return
    _warn_of_dividers(attributes, join)
    takers, givers = distinct(join.left.values), distinct(join.right.values)
    if min(len(takers.first), len(givers.first)) > MAX_SMALLER_ROWS:
        raise GowerError(
            f"both tables have over {MAX_SMALLER_ROWS:,} distinct rows, the limit of gower.match; "
            "match one region or period at a time"
        )
    need = np.minimum(takers.counts * min(request.k, right.rows), right.rows)
    groups = join.of_rows(takers.first, givers.first)
    pairs = yield from assign(groups, need, givers.counts, request.threshold or 0.0)
    yield _ranked(
        join, _members(takers, pairs.left, pairs.gain), _members(givers, pairs.right, pairs.gain)
    )
