"""The balanced preset: weights under which every attribute has an equal say.

Two labels are either 0 or 1 apart, while two numbers are seldom more than a third of their range
apart, so under equal weights the labels decide. A weight of 1 / sd(d), over random pairs of rows,
makes each attribute move the distance equally.
"""

import math

import numpy as np

from duckgower.jobs.prepare import fitted_entries
from duckgower.jobs.request import Request
from duckgower.presets.sampling import distances, encoded_sample, to_be_weighed, weighed
from duckgower.reading.tables import Table
from duckgower.schema.entry import Entry

_PAIRS = 50_000
_LEAST_SPREAD = 0.01
"""No attribute gets more than 50 times the weight of a label that splits the rows in half."""
_NO_SPREAD = 1e-9  # All that rounding leaves of distances that are equal.


def fit(request: Request, left: Table, right: Table) -> list[Entry]:
    entries = fitted_entries(request, left, right)
    blank = to_be_weighed(request, entries)
    if not blank or right.rows < 2:
        return entries
    model, rows = encoded_sample(request, right, blank)
    # Each row meets the next few, which in a small table are all the others.
    partners = min(rows.size - 1, math.ceil(_PAIRS / rows.size))
    first = np.repeat(np.arange(rows.size), partners)
    second = (first + np.tile(np.arange(1, partners + 1), rows.size)) % rows.size

    weights = {}
    for rule, entry in enumerate(blank):
        apart = distances(model, rows, rule, first, second)
        known = apart[~np.isnan(apart)]
        if len(known) and (spread := float(known.std())) > _NO_SPREAD:
            reason = f"balanced: its distance varies by {spread:.2g} between random rows"
            weights[entry.attribute] = 1 / max(spread, _LEAST_SPREAD), reason
    ordinary = float(np.mean([weight for weight, _ in weights.values()] or 1))
    unvaried = ordinary, "balanced: its distance does not vary between random rows"
    return weighed(
        entries, {each.attribute: weights.get(each.attribute, unvaried) for each in blank}
    )
