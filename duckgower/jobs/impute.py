"""gower.impute: for each gap, the donor whose value fills it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from duckgower.arrays import to_arrow
from duckgower.encoding import read_values
from duckgower.jobs.batches import Batch
from duckgower.jobs.prepare import prepare
from duckgower.jobs.request import Request
from duckgower.jobs.votes import commonest, lower_median
from duckgower.joins import nearest
from duckgower.reading.tables import Table
from duckgower.reading.text import text_array


def run(request: Request, left: Table, right: Table) -> Iterator[Batch]:
    attributes, join = prepare(request, left, right)
    right_numbers = {name: number for number, name in enumerate(right.columns, start=1)}
    for index, attribute in enumerate(attributes):
        takers = np.flatnonzero(np.isnan(join.left.values[index]))
        donors = np.flatnonzero(~np.isnan(join.right.values[index]))
        if not len(takers):
            continue
        source = right.column(attribute.name)
        is_ordered = attribute.kind in ("quantitative", "ordinal")
        # Places would not do for a median: beyond a distribution's tails they are all equal.
        values = read_values(attribute, source) if is_ordered else join.right.values[index]
        others = np.delete(np.arange(len(join.model.rules)), index)
        search = replace(
            join,
            model=join.model.of_rules(others),
            left=join.left.take(takers).of_rules(others),
            right=join.right.take(donors).of_rules(others),
            is_self=False,
        )
        for matches in nearest(search, request.k):
            givers = donors[matches.right]
            chosen = (lower_median if is_ordered else commonest)(matches.left, values[givers])
            yield Batch(
                (index + matches.stop / len(takers)) / len(attributes),
                {
                    "left_position": to_arrow(takers[matches.left[chosen]]),
                    "right_position": to_arrow(givers[chosen]),
                    "left_column": text_array([left.column(attribute.name).name] * len(chosen)),
                    "right_column": to_arrow(np.full(len(chosen), right_numbers[source.name])),
                },
            )
