"""gower.link."""

from collections.abc import Iterator

import numpy as np

from duckgower.arrays import Integers
from duckgower.errors import GowerError, warn
from duckgower.jobs.batches import Batch, score_columns
from duckgower.jobs.request import Request
from duckgower.linkage.candidates import CLOSE, SEARCH_SHARE, Search
from duckgower.linkage.partners import pair_off
from duckgower.presets.identity import identified
from duckgower.reading.tables import Table
from duckgower.runs import ranges

COMPARES_UNIQUE_TEXT = True


def _copies(record_of: Integers, records: Integers, counts: Integers) -> Integers:
    """The first rows of each of these records, as many as its count."""
    order = np.argsort(record_of, kind="stable")
    return order[ranges(np.searchsorted(record_of[order], records), counts)]


def run(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    if left is right:
        raise GowerError("link needs two tables; to find duplicates within one, use gower.dedupe")
    records = identified(request, left, right)
    if not (left.rows and right.rows):
        return
    search = Search(records)
    yield from (Batch(done * SEARCH_SHARE, {}) for done in search)
    pairs = search.pairs()
    links, threshold = pair_off(records, pairs, request.threshold)
    best = pairs.score.max(initial=0)
    if request.threshold is None and not len(links.score) and best >= CLOSE:
        warn(
            f"link found no rows that stand out from strangers, though the best pair scores "
            f"{best:.2f}; to see the likeliest pairs anyway, give a threshold below that"
        )

    # A record stands for its exact copies, and those of two linked records pair off in order.
    ours, theirs = links.first, links.second - records.join.left.size
    lefts, rights = records.left.record_of, records.right.record_of
    counts = np.minimum(np.bincount(lefts)[ours], np.bincount(rights)[theirs])
    left_rows, right_rows = _copies(lefts, ours, counts), _copies(rights, theirs, counts)
    order = np.argsort(left_rows)
    left_rows, right_rows = left_rows[order], right_rows[order]
    yield Batch.of(
        1.0,
        {"left_position": left_rows, "right_position": right_rows}
        | score_columns(records.measures(lefts[left_rows], rights[right_rows]))
        | {"threshold": np.full(len(order), threshold)},
    )
