"""The search's shortcuts, each forced on, against scoring every pair."""

import numpy as np
import pyarrow as pa
import pytest

from duckgower import joins
from duckgower.encoding import encode
from duckgower.kernels.scoring.dense import score_pairs
from duckgower.kernels.twins import previous_twins
from duckgower.measures import MEASURES
from duckgower.reading.tables import from_structs
from duckgower.schema.attributes import to_attributes
from duckgower.schema.entry import Entry


def make_join(columns, entries, measure, left_rows=250):
    rows = pa.StructArray.from_arrays(list(columns.values()), list(columns))
    model, (places,) = encode(to_attributes(entries, "schema"), [from_structs("t", rows)], "schema")
    return joins.Join(model, places, places, measure, 0.0, threads=2).of_rows(np.arange(left_rows))


def assert_exact(join, k):
    found = list(joins.nearest(join, k))
    left, right = (np.concatenate([getattr(m, side) for m in found]) for side in ("left", "right"))
    rows = join.right.size
    for row in range(0, join.left.size, 5):
        scores = score_pairs(join.model, join.left.take([row] * rows), join.right)
        measure = scores[MEASURES.index(join.measure)]
        order = np.lexsort((np.arange(rows), -scores[1], -measure))
        assert right[left == row].tolist() == order[~np.isnan(measure[order])][:k].tolist()


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.usefixtures("screening")
def test_searching_part_by_part_finds_the_same_rows(monkeypatch, measure):
    monkeypatch.setattr(joins, "_CACHE_BYTES", 1)
    random = np.random.default_rng(1)
    values = np.where(random.random((30, 6000)) < 0.1, np.nan, random.integers(4, size=(30, 6000)))
    values[:, 100:200] = values[:, :100]
    columns = {f"x{index}": column for index, column in enumerate(values)}
    entries = [Entry(name, "quantitative", min=0, max=3) for name in columns]
    assert_exact(make_join(columns, entries, measure), k=7)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("power", [0.02, 0.5, 1, 1.7, 2, 40])
@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.usefixtures("screening")
def test_float32_never_prunes_a_row_that_float64_keeps(measure, power, offset):
    random = np.random.default_rng(2)
    tiny = random.random((3, 3000)) * 10.0 ** random.integers(-9, 1, size=(3, 3000))
    values = np.where(
        random.random(tiny.shape) < 0.1, np.nan, tiny + random.choice([0, offset], 3000)
    )
    entries = [
        Entry("x", "quantitative", power=power, min=0, max=1),
        Entry("y", "quantitative", weight=1e-4, power=power, min=0, max=2 * offset + 1),
        Entry("z", "circular", weight=3, power=power, period=0.7),
    ]
    assert_exact(make_join(dict(zip("xyz", values, strict=True)), entries, measure), k=3)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("attributes", [1, 13, 60, 400])
@pytest.mark.usefixtures("screening")
def test_rounding_to_bytes_loses_no_row_however_many_attributes_add_up(measure, attributes):
    random = np.random.default_rng(3)
    centres = random.random((attributes, 40))
    values = centres[:, random.integers(40, size=4000)] + random.normal(0, 0.1, (attributes, 4000))
    values[random.random(values.shape) < 0.05] = np.nan
    columns = {f"x{index}": column for index, column in enumerate(values)}
    entries = [
        Entry(name, "quantitative", random.uniform(0.1, 3), min=0, max=1) for name in columns
    ]
    assert_exact(make_join(columns, entries, measure, left_rows=200), k=4)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.usefixtures("screening")
def test_a_bin_that_holds_many_different_sets_loses_none_of_them(measure):
    random = np.random.default_rng(4)
    sets = [random.choice(20, random.integers(1, 5), replace=False).tolist() for _ in range(4000)]
    columns = {"tags": pa.array(sets), "x": random.random(4000)}
    entries = [Entry("tags", "set"), Entry("x", "quantitative", min=0, max=1)]
    assert_exact(make_join(columns, entries, measure), k=4)


def test_twins_are_rows_that_agree_in_every_place():
    places = np.array([[1, 1, np.nan, 1, np.nan, 1], [2, 3, 2, 2, 2, 2]])
    assert previous_twins(places).tolist() == [-1, -1, -1, 0, 2, 3]
