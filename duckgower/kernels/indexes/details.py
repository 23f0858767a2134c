"""What the index keeps beside the codes, for the attributes that a byte says too little about.

a label of many values   posting lists
a set or a text          posting lists, and each row's size
a point                  its three coordinates
a vector                 its bytes, their step and their error
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Bytes, Floats, Integers, Singles, aligned
from duckgower.kernels.indexes.axes import Axes
from duckgower.kernels.indexes.embeddings import quantise_vectors
from duckgower.kernels.indexes.layout import TASK_ROWS, Layout
from duckgower.kernels.indexes.postings import (
    Lists,
    Postings,
    invert,
    join_lists,
    members_of,
    set_sizes,
)
from duckgower.kernels.jit import inlined
from duckgower.kernels.references import by_reference
from duckgower.kernels.simd.lanes import LANES, Lanes, load
from duckgower.rows import Model, Rows, padded_width
from duckgower.schema.scales import Shape
from duckgower.work import in_parallel

DETAILED = np.dtype(
    [
        ("rule", np.int64),
        ("shape", np.int64),
        ("axis", np.int64),  # its first
        ("listed", np.int64),  # how many rules with posting lists come before it
        ("plane", np.int64),  # its first in Details.planes
        ("byte", np.int64),  # where a vector starts among the bytes of one row's vectors
    ],
    align=True,
)

_LISTED_LABELS = 500
"""With more values than this, each bin of a label holds too many for its code to rule much out."""
_MOST_LABELS = 1 << 24  # Lists are found by a label's number, so it must be small and whole.
_LABEL_SAMPLE = 4096
_TASK_MEMBERS = 1 << 19  # Each takes some 60 bytes while its list is made.
_PLANES = {Shape.LABEL: 0, Shape.SET: 1, Shape.VECTOR: 2, Shape.POINT: 3}


@by_reference
class Details(NamedTuple):
    rules: NDArray[Any]
    """One DETAILED for each such attribute, the cheapest to bound first."""
    planes: Singles
    """[blocks, planes, LANES]"""
    vectors: Bytes
    """[blocks, bytes of one row's vectors · LANES]"""
    postings: Postings


@inlined
def plane_of(details: Details, block: int, plane: int) -> Lanes:
    return load(details.planes, (block * details.planes.shape[1] + plane) * LANES)


def has_small_codes(labels: Floats) -> bool:
    """Whether a label can be looked up by its number."""
    with np.errstate(invalid="ignore"):
        return bool(np.all((labels.astype(np.uint32) % _MOST_LABELS == labels) | np.isnan(labels)))


def is_listed(axis: Any, right: Rows) -> bool:
    if axis["shape"] != Shape.LABEL or axis["weight"] == 0:
        return False
    labels = right.values[axis["rule"]]
    sample = labels[:: max(1, len(labels) // _LABEL_SAMPLE)]
    return len(np.unique(sample)) > _LISTED_LABELS and has_small_codes(labels)


def _detailed_rules(model: Model, axes: Axes) -> NDArray[Any]:
    found, listed, plane, byte = [], 0, 0, 0
    for shape in (Shape.LABEL, Shape.POINT, Shape.SET, Shape.VECTOR):
        is_detailed = (axes["shape"] == shape) & (axes["is_listed"] | (shape != Shape.LABEL))
        for axis in np.flatnonzero(is_detailed & (axes["weight"] > 0) & (axes["coordinate"] == 0)):
            rule = axes["rule"][axis]
            found.append((rule, shape, axis, listed, plane, byte))
            listed, plane = listed + (shape in (Shape.LABEL, Shape.SET)), plane + _PLANES[shape]
            byte += padded_width(model.rules[rule]["width"]) if shape == Shape.VECTOR else 0
    return np.array(found, DETAILED)


def vector_bytes(model: Model) -> int:
    """The bytes that one row's vectors take."""
    return int(sum(map(padded_width, model.rules["width"][model.rules["shape"] == Shape.VECTOR])))


def _lists(tokens: Integers, owners: Integers, part: Layout) -> Lists:
    """`owners` has, for each token, the index in the part's order of the row that holds it."""
    leaf = part.leaf_of_rows()
    seat = part.seats() - part.first_blocks[leaf] * LANES
    return invert(tokens, (part.leaves.start + leaf)[owners], seat[owners])


def _fill(
    model: Model, right: Rows, projected: Singles, details: Details, detailed: Any, part: Layout
) -> Lists | None:
    """Write one rule's details for some leaves. Return their posting lists, if it has any."""
    values, plane = right.values[detailed["rule"]].take(part.order), int(detailed["plane"])
    planes, seats = details.planes[part.blocks], part.seats()
    places = seats + (seats // LANES * (planes.shape[1] - 1) + plane) * LANES  # in planes.flat
    if detailed["shape"] == Shape.LABEL:
        known = np.flatnonzero(values == values)
        return _lists(values[known].astype(np.int64), known, part)
    if detailed["shape"] == Shape.SET:
        planes.put(places, set_sizes(right, values))
        return _lists(*members_of(right, values), part)
    if detailed["shape"] == Shape.POINT:
        for at in range(3):
            planes.put(places + at * LANES, projected[detailed["axis"] + at].take(part.order))
    else:
        width, start = int(model.rules[detailed["rule"]]["width"]), int(detailed["byte"]) * LANES
        vectors = details.vectors[part.blocks]
        quantise_vectors(right.coordinates, width, values, seats, vectors, start, planes, plane)
    return None


def build_details(
    model: Model, right: Rows, axes: Axes, projected: Singles, layout: Layout, threads: int
) -> Details:
    rules, blocks = _detailed_rules(model, axes), len(layout.block_starts) - 1
    planes = aligned((blocks, sum(_PLANES[shape] for shape in rules["shape"]), LANES), np.float32)
    vectors = aligned((blocks, vector_bytes(model) * LANES), np.uint8)
    planes.fill(0)  # A vector's step of 0 then cancels whatever bytes lie in an empty seat.
    details = Details(rules, planes, vectors, join_lists([]))
    fill, listed = partial(_fill, model, right, projected, details), []
    parts = layout.parts(threads, min(TASK_ROWS, int(_TASK_MEMBERS / (1 + right.members_per_set))))
    for rule in rules:
        if lists := [*filter(None, in_parallel(partial(fill, rule), parts, threads))]:
            listed.append(lists)
    return details._replace(postings=join_lists(listed)) if listed else details
