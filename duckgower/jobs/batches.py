"""What a job yields: its results, a batch at a time."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from duckgower.arrays import Floats, to_arrow
from duckgower.measures import COMPARED, MEASURES


class Batch(NamedTuple):
    progress: float
    """The share of the job that is done."""
    rows: dict[str, pa.Array]
    """Result columns by name. A batch without any only reports progress."""

    @classmethod
    def of(cls, progress: float, columns: Mapping[str, NDArray[Any]]) -> "Batch":
        return cls(progress, {name: to_arrow(values) for name, values in columns.items()})


def score_columns(scores: Floats) -> dict[str, NDArray[Any]]:
    """The four measures and `compared`, by name."""
    measures = dict(zip(MEASURES, scores, strict=False))
    return measures | {"compared": scores[COMPARED].astype(np.int32)}
