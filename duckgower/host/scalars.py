"""What the scalar functions compute for a chunk of pairs."""

import hashlib
import threading
from collections import OrderedDict
from typing import Any

import numpy as np
import pyarrow as pa

from duckgower.arrays import Floats, to_arrow
from duckgower.encoding import Model, encode
from duckgower.errors import GowerError
from duckgower.jobs.request import schema_subject
from duckgower.kernels.dense import score_pairs
from duckgower.kernels.normal import normal_cdf
from duckgower.kernels.score import COMPARED, LOWER_BOUND, SIMILARITY, UPPER_BOUND
from duckgower.reading.columns import Column
from duckgower.reading.tables import from_structs
from duckgower.reading.text import text_array
from duckgower.schema.attributes import BOUNDLESS, MEASURES, Attribute, as_distance, read_attributes

_REMEMBERED_SCHEMAS = 1024

# A query sends its schema once, and then this digest with each chunk.
_schemas: OrderedDict[int, tuple[tuple[Attribute, ...], str, str]] = OrderedDict()
_lock = threading.Lock()


def remember_schema(name: str, rows: list[dict[str, Any]] | None, function: str) -> int:
    content = repr((name, rows, function)).encode()
    digest = int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), signed=True)
    subject, bounds = schema_subject(name), function not in BOUNDLESS
    known = _schemas.get(digest) or (read_attributes(rows, subject, bounds), subject, function)
    with _lock:
        _schemas[digest] = known
        _schemas.move_to_end(digest)
        if len(_schemas) > _REMEMBERED_SCHEMAS:
            _schemas.popitem(last=False)
    return digest


def _encoded(a: pa.Array, b: pa.Array, digest: int) -> tuple[Model, Floats, Floats]:
    with _lock:
        if digest not in _schemas:
            raise GowerError(f"over {_REMEMBERED_SCHEMAS} schemas are in use at once; run it again")
        _schemas.move_to_end(digest)
        attributes, subject, _ = _schemas[digest]
    for name, rows in (("a", a), ("b", b)):
        if not pa.types.is_struct(rows.type):
            raise GowerError(
                f"{name} is not a row; pass a table alias, or a struct like {{'x': 1}}"
            )
    tables = [from_structs("the first row (a)", a), from_structs("the second row (b)", b)]
    model, (left, right) = encode(attributes, tables, subject)
    return model, left, right


def measure(a: pa.Array, b: pa.Array, digest: int) -> pa.Array:
    scores = score_pairs(*_encoded(a, b, digest))
    function = _schemas[digest][2]
    if function == "distance":
        return to_arrow(as_distance(scores[SIMILARITY]))
    return to_arrow(scores[MEASURES.index(function)])


def compare(a: pa.Array, b: pa.Array, digest: int) -> pa.Array:
    scores = score_pairs(*_encoded(a, b, digest))
    fields = [*map(to_arrow, scores[:COMPARED]), to_arrow(scores[COMPARED].astype(np.int32))]
    return pa.StructArray.from_arrays(fields, [*MEASURES, "compared"])


def explain(a: pa.Array, b: pa.Array, digest: int) -> pa.Array:
    model, left, right = _encoded(a, b, digest)
    attributes = _schemas[digest][0]
    # The measures of one attribute alone are its similarity and its bounds.
    alone = [
        score_pairs(model.alone(index), left[index : index + 1], right[index : index + 1])
        for index in range(len(attributes))
    ]
    scores = np.stack(alone, axis=2).reshape(COMPARED + 1, -1)
    comparable = scores[COMPARED] > 0
    which = np.tile(np.arange(len(attributes)), len(a))
    fields = {
        "attribute": text_array([each.name for each in attributes]).take(to_arrow(which)),
        "weight": to_arrow(np.array([each.weight for each in attributes])[which]),
        "comparable": to_arrow(comparable),
        "similarity": to_arrow(scores[SIMILARITY]),
        "lower_bound": to_arrow(scores[LOWER_BOUND]),
        "upper_bound": to_arrow(scores[UPPER_BOUND], ~comparable & (scores[UPPER_BOUND] != 1)),
    }
    offsets = to_arrow(np.arange(len(a) + 1) * len(attributes))
    items = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return pa.LargeListArray.from_arrays(offsets, items)


def probabilistic_distance(*arguments: pa.Array) -> pa.Array:
    columns = [Column("", [argument]) for argument in arguments]
    x, y, mean, stddev, power = (column.numbers() for column in columns)
    for name, wrong, remedy in (
        ("stddev", stddev < 0, "at least 0"),
        ("power", power <= 0, "above 0"),
    ):
        if wrong.any():
            value = (stddev if name == "stddev" else power)[wrong][0]
            raise GowerError(f"{name} is {value:g}; use a number {remedy}")
    with np.errstate(all="ignore"):
        apart = np.abs(normal_cdf((x - mean) / stddev) - normal_cdf((y - mean) / stddev))
        apart = np.where(stddev == 0, np.sign(np.abs(x - y)), apart) ** power
    return to_arrow(as_distance(1 - apart), np.isnan([x, y, mean, stddev, power]).any(axis=0))
