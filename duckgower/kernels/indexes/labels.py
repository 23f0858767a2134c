"""For a table of labels alone: each label's rows, in the order of the table."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Bytes, Integers
from duckgower.kernels.indexes.details import Details, has_small_codes
from duckgower.kernels.indexes.splits import Order
from duckgower.kernels.references import by_reference
from duckgower.kernels.simd.lanes import LANES
from duckgower.rows import Model, Rows
from duckgower.schema.scales import Shape

NO_LABEL = 255
"""The fingerprint of a gap. That of a label is its number modulo this."""

_MOST_RULES = 16  # With more, a row's best matches share too many labels for one list to tell.


@by_reference
class LabelLists(NamedTuple):
    first_labels: Integers
    """[rules + 1]: each rule's labels are numbered on from the last rule's. Empty if unbuilt."""
    starts: Integers
    """[labels + 1]"""
    rows: NDArray[np.int32]
    """Rows of Index.rows, by label and then by position."""
    fingerprints: Bytes
    """[rules, len(rows) + LANES]: a byte for each label of those rows."""


def build_label_lists(model: Model, right: Rows, order: Order, details: Details) -> LabelLists:
    """Built only if every attribute is a plain label, and some have a great many values."""
    rules, empty = model.rules, np.empty(0, np.int64)
    is_plain = (rules["shape"] == Shape.LABEL) & (rules["weight"] > 0) & ~rules["compares_gaps"]
    is_suited = is_plain.all() and len(details.rules) and len(rules) <= _MOST_RULES
    if not (is_suited and all(map(has_small_codes, right.values))):
        return LabelLists(empty, empty, np.empty(0, np.int32), np.empty((0, 0), np.uint8))
    by_position = np.argsort(order).astype(np.int32)
    table, counts, lists = right.values.take(order[by_position], axis=1), [], []
    for values in table:
        known = np.flatnonzero(values == values)
        labels = values[known].astype(np.int64)
        counts.append(np.bincount(labels))
        lists.append(np.sort(labels << 32 | known) & 0xFFFF_FFFF)
    listed = np.concatenate([*lists, np.zeros(LANES, np.int64)])
    fingerprints = np.where(table == table, np.nan_to_num(table).astype(int) % NO_LABEL, NO_LABEL)
    return LabelLists(
        first_labels=np.cumsum([0, *map(len, counts)]),
        starts=np.cumsum(np.concatenate([[0], *counts])),
        rows=by_position[listed[:-LANES]],
        fingerprints=fingerprints.astype(np.uint8).take(listed, axis=1),
    )
