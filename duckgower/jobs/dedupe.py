"""gower.dedupe."""

from collections.abc import Iterator

import numpy as np

from duckgower.arrays import Floats, Integers
from duckgower.jobs.batches import Batch
from duckgower.jobs.request import Request
from duckgower.kernels.indexes.twins import distinct
from duckgower.linkage.candidates import SEARCH_SHARE, Search
from duckgower.linkage.groups import group
from duckgower.linkage.records import Records
from duckgower.presets.identity import identified
from duckgower.reading.tables import Table

COMPARES_UNIQUE_TEXT = True


def _nearest_fellows(records: Records, labels: Integers) -> Floats:
    """Each record's G to the most similar other record of its group, or NaN."""
    order = np.argsort(labels, kind="stable")
    labels, best = labels[order], np.full(len(labels), np.nan)
    places, apart = np.arange(len(labels)), 0
    while len(places):
        apart += 1
        places = places[places + apart < len(labels)]
        places = places[labels[places] == labels[places + apart]]
        first, second = order[places], order[places + apart]
        similarities = records.similarities(first, second)
        best[first] = np.fmax(best[first], similarities)
        best[second] = np.fmax(best[second], similarities)
    return best


def run(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    records = identified(request, left, right)
    if not right.rows:
        return
    search = Search(records)
    yield from (Batch(done * SEARCH_SHARE, {}) for done in search)
    labels, threshold = group(records, search, request.threshold)

    record_of, rows = records.right.record_of, np.arange(right.rows)
    copied = np.flatnonzero(np.bincount(record_of) > 1)
    does_merge = records.copies_merge(copied, threshold) | (np.bincount(labels)[labels[copied]] > 1)
    similarities = _nearest_fellows(records, labels)
    similarities[copied[does_merge]] = 1.0
    is_apart = np.isin(record_of, copied[~does_merge])
    entities = distinct(np.where(is_apart, -1 - rows, labels[record_of]))
    columns = {
        "left_position": rows,
        "right_position": rows,
        "entity": entities.group + 1,
        "size": entities.counts[entities.group],
        "similarity": similarities[record_of],
        "threshold": np.full(right.rows, threshold),
    }
    yield Batch.of(1.0, columns)
