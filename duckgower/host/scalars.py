"""What the scalar functions compute for a chunk of pairs."""

import hashlib
import re
import threading
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from duckgower.arrays import to_arrow
from duckgower.encoding.rules import normal_cdf
from duckgower.errors import GowerError
from duckgower.host.pairwise import PairEncoder, Signature
from duckgower.jobs.request import schema_subject
from duckgower.kernels.scoring.dense import score_pairs
from duckgower.measures import (
    BOUNDLESS,
    COMPARED,
    DECIMALS,
    LOWER_BOUND,
    MEASURES,
    SIMILARITY,
    UPPER_BOUND,
    as_distance,
)
from duckgower.reading.columns import Column
from duckgower.reading.text import text_array
from duckgower.rows import Model, Rows
from duckgower.schema.attributes import Attribute, read_attributes

_REMEMBERED_SCHEMAS = 1024

_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_INNERMOST_PARENTHESES = re.compile(r"\([^()]*\)")
_SENT_AS_TEXT = re.compile(r"\b(U?HUGEINT|BIGNUM|INTERVAL|TIME WITH TIME ZONE|UUID)(\[\d*\])?$")


@dataclass
class _Schema:
    attributes: tuple[Attribute, ...]
    subject: str
    function: str
    encoder: PairEncoder | None = None

    def encode(self, a: pa.Array, b: pa.Array, number: pa.Array) -> tuple[Model, Rows, Rows]:
        encoder, signature = self.encoder, _signatures[number[0].as_py()]
        if encoder is None or encoder.types != (a.type, b.type, signature):
            for name, rows in (("a", a), ("b", b)):
                if not pa.types.is_struct(rows.type):
                    raise GowerError(f"{name} is not a row; pass a table alias, or a struct")
            encoder = self.encoder = PairEncoder(self.attributes, self.subject, signature, a, b)
        return encoder(a, b)


# A query sends its schema once, and then only its digest with each chunk.
_schemas: OrderedDict[int, _Schema] = OrderedDict()
# There are only ever a few of these, as a signature leaves out all ordinary fields.
_signatures: list[Signature] = []
_lock = threading.Lock()


def _sent_as_text(row_type: str) -> tuple[tuple[int, str], ...]:
    """The positions and types of the fields of `STRUCT(...)` that plain_row.sql made text."""
    fields, nested = _QUOTED.sub("", row_type).partition("(")[2][:-1], 1
    while nested:
        fields, nested = _INNERMOST_PARENTHESES.subn("", fields)
    found = enumerate(map(_SENT_AS_TEXT.search, fields.split(",")))
    return tuple((position, match[0]) for position, match in found if match)


def remember_signature(a_type: str, b_type: str, time_zone: str) -> int:
    signature = Signature((_sent_as_text(a_type), _sent_as_text(b_type)), time_zone)
    with _lock:
        if signature not in _signatures:
            _signatures.append(signature)
        return _signatures.index(signature)


def remember_schema(name: str, rows: list[dict[str, Any]] | None, function: str) -> int:
    content = repr((name, rows, function)).encode()
    digest = int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), signed=True)
    subject = schema_subject(name)
    schema = _schemas.get(digest) or _Schema(
        read_attributes(rows, subject, bounds=function not in BOUNDLESS), subject, function
    )
    with _lock:
        _schemas[digest] = schema
        _schemas.move_to_end(digest)
        if len(_schemas) > _REMEMBERED_SCHEMAS:
            _schemas.popitem(last=False)
    return digest


def _recall(digests: pa.Array) -> _Schema:
    digest = digests[0].as_py()
    with _lock:
        if digest not in _schemas:
            raise GowerError(f"over {_REMEMBERED_SCHEMAS} schemas are in use at once; run it again")
        _schemas.move_to_end(digest)
        return _schemas[digest]


def measure(a: pa.Array, b: pa.Array, digest: pa.Array, signature: pa.Array) -> pa.Array:
    schema = _recall(digest)
    scores = score_pairs(*schema.encode(a, b, signature))
    if schema.function == "distance":
        values = as_distance(scores[SIMILARITY])
    else:
        values = scores[MEASURES.index(schema.function)]
    return to_arrow(values * DECIMALS, np.zeros(1, np.bool_))


def compare(a: pa.Array, b: pa.Array, digest: pa.Array, signature: pa.Array) -> pa.Array:
    scores = score_pairs(*_recall(digest).encode(a, b, signature))
    fields = [*map(to_arrow, scores[:COMPARED]), to_arrow(scores[COMPARED].astype(np.int32))]
    return pa.StructArray.from_arrays(fields, [*MEASURES, "compared"])


def explain(a: pa.Array, b: pa.Array, digest: pa.Array, signature: pa.Array) -> pa.Array:
    schema = _recall(digest)
    attributes, (model, left, right) = schema.attributes, schema.encode(a, b, signature)
    # The measures of one attribute alone are its similarity and its bounds.
    alone = [
        score_pairs(model.of_rules([index]), left.of_rules([index]), right.of_rules([index]))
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
    columns[3].refuse(stddev < 0, "is no stddev; use a number of at least 0")
    columns[4].refuse(power <= 0, "is no power; use a number above 0")
    with np.errstate(all="ignore"):
        apart = np.abs(normal_cdf(x, mean, stddev) - normal_cdf(y, mean, stddev))
        apart = np.where(stddev == 0, np.sign(np.abs(x - y)), apart) ** power
    return to_arrow(as_distance(1 - apart), np.isnan(apart) | np.isnan(mean) | np.isnan(power))
