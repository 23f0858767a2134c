"""Marks: rows in float32 and in units of distance, from which a lower bound on d follows cheaply.

Each attribute has a row of marks. A Podani level covers a span of ranks, so it has a second
row, after those of all attributes, for the upper end. A set is marked by a signature.
"""

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Floats, Integers
from duckgower.rows import Model, Rows
from duckgower.schema.scales import Shape

Marks = NDArray[np.float32]

_SIGNATURE_BITS = 24  # The most that a float32 holds exactly.
FULL_SIGNATURE = (1 << _SIGNATURE_BITS) - 1
_FARTHEST = 1e30


def upper_rows(model: Model) -> Integers:
    """For each attribute, the row of marks that holds its upper end."""
    stepped = model.rules["shape"] == Shape.STEPS
    return np.where(stepped, len(stepped) + np.cumsum(stepped) - 1, np.arange(len(stepped)))


def origins(model: Model, places: Floats) -> Floats:
    """A typical place of each attribute. Measured from there, most rows keep their precision."""
    sample = np.sort(places[:, :: max(1, places.shape[1] // 64)], axis=1)
    middle = np.count_nonzero(~np.isnan(sample), axis=1) // 2
    medians = np.nan_to_num(sample[np.arange(len(sample)), middle])
    return np.where(model.rules["shape"] == Shape.LINE, medians, 0.0)


def _signatures(rows: Rows) -> Floats:
    sizes = np.diff(rows.offsets)
    signatures = np.zeros(len(sizes), np.int64)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    np.bitwise_or.at(signatures, owners, 1 << (rows.members[: len(owners)] % _SIGNATURE_BITS))
    return signatures.astype(np.float64)


def mark(model: Model, rows: Rows, origin: Floats) -> Marks:
    places = rows.values
    uppers = upper_rows(model)
    marks = np.empty((uppers.max() + 1, places.shape[1]), np.float32)
    for index, rule in enumerate(model.rules):
        if rule["shape"] in (Shape.STEPS, Shape.SET):
            spans = model.rows_below[rule["start"] :]
            lows, highs = spans[:-1] * rule["inverse"], spans[1:] * rule["inverse"]
            if rule["shape"] == Shape.SET:
                lows = highs = _signatures(rows)
            at = np.nan_to_num(places[index], nan=-1).astype(np.int64)
            marks[index] = np.append(lows, np.nan)[at]
            marks[uppers[index]] = np.append(highs, np.nan)[at]
        elif rule["shape"] in (Shape.POINT, Shape.VECTOR) or rule["reach"] > 0:
            marks[index] = 0 * places[index]
        else:
            with np.errstate(over="ignore"):
                scaled = places[index] - origin[index]
                scaled *= rule["inverse"]
            np.clip(scaled, -_FARTHEST, _FARTHEST, out=marks[index])
    return marks
