"""On random mixes of every kind, the index finds just what scoring every pair finds."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from conftest import EFFORT

from duckgower import joins
from duckgower.encoding import encode
from duckgower.measures import MEASURES
from duckgower.reading.tables import from_structs
from duckgower.schema.attributes import to_attributes
from duckgower.schema.entry import Entry

LEVELS = tuple("abcdef")


def places(random, size, spread):
    degrees = random.normal(45, spread, size).clip(-90, 90), random.normal(180, spread, size)
    return [{"lat": lat, "lon": lon} for lat, lon in zip(*np.round(degrees, 3), strict=True)]


def words(random, size):
    return ["".join(random.choice(list("abcde "), random.integers(1, 9))) for _ in range(size)]


# Each gives the cells of an attribute, and a way to draw its values.
KINDS = [
    ({"kind": "quantitative", "min": -1, "max": 2}, lambda r, n: r.normal(size=n)),
    ({"kind": "quantitative", "min": 0, "max": 4}, lambda r, n: r.integers(5, size=n)),
    ({"kind": "quantitative", "min": 1, "max": 1}, lambda r, n: r.integers(4, size=n) / 2),
    ({"kind": "quantitative", "min": 0, "max": 1e9}, lambda r, n: r.lognormal(0, 5, n)),
    ({"kind": "circular", "period": 7}, lambda r, n: r.integers(50, size=n) / 3),
    ({"kind": "dichotomous"}, lambda r, n: r.random(n) < 0.2),
    (
        {"kind": "ordinal", "scale": "podani", "levels": LEVELS, "counts": (9, 0, 1, 40, 2, 3)},
        lambda r, n: r.choice(LEVELS, n),
    ),
    ({"kind": "set"}, lambda r, n: [r.integers(40, size=r.integers(4)).tolist() for _ in range(n)]),
    ({"kind": "text"}, words),
    ({"kind": "point", "radius": 200}, lambda r, n: places(r, n, r.choice([0.01, 1, 30]))),
    ({"kind": "vector"}, lambda r, n: r.integers(-2, 4, (n, 5)).astype(float).tolist()),
    ({"kind": "qualitative"}, lambda r, n: r.integers(4, size=n)),
    ({"kind": "qualitative"}, lambda r, n: r.zipf(1.05, n) % 3000),
]


def add_dummies(random, size, columns, entries):
    """One-hot columns, which the left rows alone may break the rule of."""
    count = random.integers(3, 9)
    labels, cells = random.zipf(1.4, size) % (count + random.integers(2)), KINDS[-1][0]
    cells = {"kind": "quantitative", "min": 0, "max": 1} if random.integers(2) else cells
    cells = cells | {"weight": random.choice([1, 0.2])}
    for at in range(count):
        values = (labels == at) * 1.0
        values[:20] = np.where(random.random(20) < 0.3, random.choice([1, 2, np.nan]), values[:20])
        columns[f"d{at}"] = pa.array(values, from_pandas=True)
        entries.append(Entry(f"d{at}", **cells))


def random_join(random):
    kinds = [KINDS[-2:], [KINDS[1], KINDS[-1]], KINDS, KINDS, KINDS][random.integers(5)]
    columns, entries, limits, size = {}, [], {}, random.choice([300, 6000])
    is_plain = random.random() < 0.4
    if random.random() < 0.3:
        add_dummies(random, size, columns, entries)
    for number in range(random.integers(1, 6)):
        (cells, draw), name = kinds[random.integers(len(kinds))], f"x{number}"
        gaps = random.random(size) < random.choice([0, 0.1, 0.6])
        columns[name] = pa.array(draw(random, size), mask=gaps)
        if not is_plain:
            cells = cells | {
                "weight": random.choice([1, 0.01, 3]),
                "power": random.choice([1, 1, 2, 0.3, 1.5]),
                "if_missing": random.choice(["skip", "skip", "compare"]),
            }
        entries.append(Entry(name, **cells))
        if cells["kind"] in ("quantitative", "point") and random.random() < 0.15:
            limits[name] = random.choice([0, 1, 50])
    rows = pa.StructArray.from_arrays(list(columns.values()), list(columns))
    tables = [from_structs("left", rows[:70]), from_structs("right", rows[40:])]
    model, sides = encode(to_attributes(entries, "schema"), tables, "schema", limits=limits)
    measure, min_overlap = random.choice(MEASURES), random.choice([0, 0.5, 1])
    return joins.Join(model, *sides, measure, min_overlap, 1, False, bool(random.integers(2)))


def listed(stream):
    return [pair for each in stream for pair in zip(each.left, each.right, strict=True)]


@pytest.mark.parametrize("seed", range(300 * EFFORT))
def test_the_index_finds_what_scoring_every_pair_finds(monkeypatch, seed):
    monkeypatch.setattr(joins, "_is_worth_an_index", lambda _: False)
    random = np.random.default_rng(seed)
    plain = random_join(random)
    indexed = replace(plain, index=joins.indexed(plain.model, plain.right, threads=2))
    k, threshold = random.choice([1, 5, 20, 100]), random.choice([0, 0, 0.5])
    assert listed(joins.nearest(indexed, k, threshold)) == listed(
        joins.nearest(plain, k, threshold)
    )
    threshold = random.choice([0.8, 0.95, 1])
    assert listed(joins.reaching(indexed, threshold)) == listed(joins.reaching(plain, threshold))
