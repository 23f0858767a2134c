"""Fits small columns without a connection, so that a table of many cases stays quick."""

import warnings

import numpy as np
import pyarrow as pa

from duckgower.reading.columns import Column
from duckgower.reading.tables import Table
from duckgower.schema.fit import Fitter


def table(columns, title="the table"):
    """Columns by name. One that is given as a string holds the texts between its bars."""
    lists = {name: v.split("|") if isinstance(v, str) else v for name, v in columns.items()}
    made = {name: Column(name, [pa.array(values)]) for name, values in lists.items()}
    return Table(title, len(next(iter(lists.values()))), made)


def infer(right, left=None, kinds=None):
    """The inferred entries by attribute, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        entries = Fitter(table(right), left and table(left), kinds).infer(list(left or right))
    return {entry.attribute: entry for entry in entries}, [str(each.message) for each in caught]


def infer_one(values, name="x", **options):
    """The entry of a column that is not the table's first, and the warnings."""
    size = len(values.split("|") if isinstance(values, str) else values)
    entries, said = infer({"first": [True] * size, name: values}, **options)
    return entries[name], said


def read(entry, values):
    """The numbers that an entry reads, with None for a gap."""
    numbers = table({"x": values}).columns["x"].numbers(entry.missing_values, entry.format)
    return [None if np.isnan(number) else number for number in numbers]
