"""gower.fit."""

from collections.abc import Iterator

import pyarrow as pa

from duckgower.jobs.prepare import Batch, fitted_entries
from duckgower.jobs.request import Request
from duckgower.reading.tables import Table
from duckgower.schema.entry import CELLS


def fit(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    entries = fitted_entries(request, left, right)
    columns = {cell: pa.array([getattr(entry, cell) for entry in entries]) for cell in CELLS}
    return iter([Batch(1.0, columns)])
