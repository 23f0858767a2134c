"""gower.fit."""

from collections.abc import Iterator
from importlib import import_module

import pyarrow as pa

from duckgower.jobs.batches import Batch
from duckgower.jobs.prepare import fitted_entries
from duckgower.jobs.request import Request, choice, column_name, optional
from duckgower.reading.tables import Table
from duckgower.schema.entry import CELLS

CHECKS = {
    "preset": choice("gower", "balanced", "identity", "learned"),
    "target": optional(column_name),
}


def run(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    preset = request.options["preset"]
    fit = fitted_entries if preset == "gower" else import_module(f"duckgower.presets.{preset}").fit
    entries = fit(request, left, right)
    columns = {cell: pa.array([getattr(entry, cell) for entry in entries]) for cell in CELLS}
    return iter([Batch(1.0, columns)])
