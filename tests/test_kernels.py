"""The index and each of its shortcuts, against scoring every pair."""

import ast
import weakref
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from duckgower import joins
from duckgower.encoding import encode
from duckgower.kernels import jit
from duckgower.kernels.indexes import details
from duckgower.kernels.indexes.twins import distinct, next_twins
from duckgower.kernels.scoring.dense import score_pairs
from duckgower.kernels.search import batch, vectors, workspace
from duckgower.kernels.simd.lookup import FOLDING_PAYS
from duckgower.measures import MEASURES
from duckgower.reading.tables import from_structs
from duckgower.schema.attributes import to_attributes
from duckgower.schema.entry import Entry

each_measure = pytest.mark.parametrize("measure", MEASURES)


@pytest.fixture(autouse=True)
def work(monkeypatch):
    """What the searches of an index have done, as kernels.search.workspace.COUNTS names it."""
    done, search, search_lists = Counter(), batch.search_index, batch.search_lists

    def counted(*arguments):
        counts = search(*arguments)
        done.update(dict(zip(counts.dtype.names, map(int, counts), strict=True)))
        return counts

    def settled(*arguments):
        queries = search_lists(*arguments)
        done["settled"] += queries
        return queries

    monkeypatch.setattr(batch, "search_index", counted)
    monkeypatch.setattr(batch, "search_lists", settled)
    monkeypatch.setattr(joins, "_TASK_SECONDS", 1e9)  # Or the counts would depend on the clock.
    return done


def make_join(columns, entries, measure="similarity", left_rows=100, **constraints):
    """The first rows of a table against all of it, through an index."""
    rows = pa.StructArray.from_arrays(list(columns.values()), list(columns))
    attributes, table = to_attributes(entries, "schema"), from_structs("t", rows)
    model, (right,) = encode(attributes, [table], "schema", **constraints)
    index = joins.indexed(model, right, threads=2)
    return joins.Join(model, right.take(np.arange(left_rows)), right, measure, 0.0, 1, index=index)


def listed(stream):
    return [pair for each in stream for pair in zip(each.left, each.right, strict=True)]


def assert_exact(join, k):
    found = np.array(listed(joins.nearest(join, k)))
    rows = join.right.size
    for row in range(0, join.left.size, 4):
        scores = score_pairs(join.model, join.left.take([row] * rows), join.right)
        measure = scores[MEASURES.index(join.measure)]
        order = np.lexsort((np.arange(rows), -scores[1], -measure))
        assert (
            found[found[:, 0] == row, 1].tolist() == order[~np.isnan(measure[order])][:k].tolist()
        )


def share_scored(work, join):
    return work["scored"] / (join.left.size * join.right.size)


def gapped(random, values, share=0.1):
    return pa.array(values, mask=random.random(len(values)) < share)


def points(latitudes, longitudes):
    return pa.StructArray.from_arrays([latitudes, longitudes], ["lat", "lon"])


@each_measure
@pytest.mark.parametrize("levels", [2, 14, 15, 16, 59, 60, 61, 1000])
def test_folded_tables_lose_no_row(work, measure, levels):
    random = np.random.default_rng(levels)
    columns = {f"x{n}": gapped(random, random.integers(levels, size=5000)) for n in range(30)}
    entries = [Entry(name, "quantitative", min=0, max=levels - 1) for name in columns]
    assert_exact(make_join(columns, entries, measure, left_rows=40), k=3)
    assert (work["folded"] > 0) == FOLDING_PAYS


@each_measure
def test_leaves_that_are_put_off_give_the_same_rows(work, measure):
    random = np.random.default_rng(1)
    values = np.where(
        random.random((90, 20_000)) < 0.1, np.nan, random.integers(4, size=(90, 20_000))
    )
    values[:, 100:200] = values[:, :100]
    columns = {f"x{index}": column for index, column in enumerate(values)}
    entries = [Entry(name, "quantitative", min=0, max=3) for name in columns]
    assert_exact(make_join(columns, entries, measure), k=7)
    assert work["deferred"]


@each_measure
@pytest.mark.parametrize("power", [0.02, 0.5, 1, 1.7, 2, 40])
@pytest.mark.parametrize("offset", [0, 1e6])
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


@each_measure
@pytest.mark.parametrize("attributes", [1, 13, 60, 400])
def test_rounding_to_bytes_loses_no_row_however_many_attributes_add_up(work, measure, attributes):
    random = np.random.default_rng(3)
    centres = random.random((attributes, 40))
    values = centres[:, random.integers(40, size=4000)] + random.normal(0, 0.1, (attributes, 4000))
    values[random.random(values.shape) < 0.05] = np.nan
    columns = {f"x{index}": column for index, column in enumerate(values)}
    entries = [
        Entry(name, "quantitative", random.uniform(0.1, 3), min=0, max=1) for name in columns
    ]
    assert_exact(join := make_join(columns, entries, measure), k=4)
    assert share_scored(work, join) < 0.15


@each_measure
@pytest.mark.parametrize(("members", "power"), [(20, 1), (3000, 1), (300, 0.4)])
def test_posting_lists_of_sets_lose_no_row(work, measure, members, power):
    random = np.random.default_rng(4)
    sets = [random.integers(members, size=random.integers(7)) for _ in range(6000)]
    columns = {"tags": gapped(random, sets), "x": gapped(random, random.random(6000))}
    entries = [Entry("tags", "set", 3, power=power), Entry("x", "quantitative", min=0, max=1)]
    assert_exact(join := make_join(columns, entries, measure), k=4)
    assert work["refined"]
    assert share_scored(work, join) < 0.15


@each_measure
@pytest.mark.parametrize("power", [0.3, 1, 2.5])
@pytest.mark.parametrize("size", [6, 300])
def test_blocks_that_share_too_few_members_hold_no_match(work, measure, power, size):
    random = np.random.default_rng(19)
    originals = random.integers(20 * size, size=(300, size)).repeat(10, axis=0)
    sets = [row[: size - random.integers(size // 2)] for row in random.permutation(originals)]
    columns = {"tags": gapped(random, sets, 0.02), "x": gapped(random, random.random(3000))}
    entries = [Entry("tags", "set", 9, power=power), Entry("x", "quantitative", min=0, max=1)]
    assert_exact(make_join(columns, entries, measure, left_rows=40), k=4)
    assert work["unshared"]


@each_measure
@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("weights", [(1, 1, 1, 1), (0.3, 1, 2.1, 0.7)])
def test_lists_of_labels_lose_no_row_and_no_tie(work, measure, gaps, weights):
    random = np.random.default_rng(5)
    values = np.vstack([random.zipf(1.1, (3, 9000)) % 5000, random.integers(3, size=9000)])
    values[:, :20] = 5000 + np.arange(20)  # These rows share no label, so the tree must serve them.
    columns = {name: gapped(random, each, gaps) for name, each in zip("abcd", values, strict=True)}
    entries = [Entry(name, "qualitative", w) for name, w in zip(columns, weights, strict=True)]
    assert_exact(join := make_join(columns, entries, measure, left_rows=400), k=5)
    assert (0 < work["settled"] < 400) == (measure != "upper_bound")
    assert work["refined"]
    strict = replace(join, min_overlap=0.8).of_rows(np.arange(15, 39))
    assert listed(joins.nearest(strict, 3, 0.3)) == listed(
        joins.nearest(replace(strict, index=None), 3, 0.3)
    )


@each_measure
@pytest.mark.parametrize("kind", ["qualitative", "set"])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_rows_with_nothing_in_common_are_not_all_scored(work, measure, kind, gaps):
    random = np.random.default_rng(11)
    values = random.integers(9000, size=(2, 4000, 1) if kind == "set" else (2, 4000))
    columns = {
        name: gapped(random, list(each), gaps) for name, each in zip("ab", values, strict=True)
    }
    join = make_join(columns, [Entry("a", kind), Entry("b", kind, weight=1.7)], measure)
    assert_exact(join, k=5)
    assert work["tied"] or measure == "upper_bound"


@each_measure
@pytest.mark.parametrize("kind", ["qualitative", "quantitative"])
@pytest.mark.parametrize("extra", ["nothing", "number", "listed label"])
def test_dummies_share_an_axis_and_lose_no_row(work, measure, kind, extra):
    random, cells = np.random.default_rng(17), {"min": 0, "max": 1} if kind != "qualitative" else {}
    sizes = (4, 5) if extra == "listed label" else (4, 30, 70)
    labels = {size: random.zipf(1.5, size=3000) % size for size in sizes}
    columns = {  # As usual in regression, one set leaves out a dummy.
        f"d{size}_{at}": (labels[size] == at) * 1.0
        for size in sizes
        for at in range(size == 4, size)
    }
    entries = [Entry(name, kind, **cells) for name in columns]
    if extra == "number":
        columns["x"] = gapped(random, random.random(3000))
        entries.append(Entry("x", "quantitative", min=0, max=1))
    elif extra == "listed label":
        columns["x"] = gapped(random, random.integers(900, size=3000))
        entries.append(Entry("x", "qualitative"))
    join = make_join(columns, entries, measure, left_rows=400)
    assert join.index.axes["dummies"].sum() == sum(sizes) - 1
    assert len(join.index.axes) <= len(sizes) + 2
    assert_exact(join, k=5)
    assert share_scored(work, join) < 0.1

    # Left rows need not follow the rule: they may have several marks, other values and gaps.
    values = join.left.values[: sum(sizes) - 1]
    is_odd = random.random(values.shape) < random.choice([0.02, 0.3, 1], values.shape[1])
    odd = [0, 1, 2, np.nan, np.nan, 0.3 if kind == "quantitative" else 3]
    values[is_odd] = random.choice(odd, is_odd.sum())
    values[:, ::12] = np.nan
    assert_exact(join, k=5)


def test_a_label_that_few_rows_share_leaves_the_splits_to_a_skewed_number(work):
    random = np.random.default_rng(15)
    columns = {"name": random.integers(30_000, size=20_000), "size": random.lognormal(0, 2, 20_000)}
    entries = [Entry("name", "qualitative"), Entry("size", "quantitative", min=0, max=10_000)]
    assert_exact(join := make_join(columns, entries), k=5)
    assert share_scored(work, join) < 0.04


@each_measure
@pytest.mark.parametrize("k", [1, 5, 300])
@pytest.mark.parametrize("if_missing", ["skip", "compare"])
def test_lookalikes_that_share_no_label_are_not_all_scored(
    monkeypatch, work, measure, k, if_missing
):
    random = np.random.default_rng(18)
    columns = {
        "customer": gapped(random, random.integers(5000, size=12_000)),
        "product": gapped(random, random.zipf(1.1, size=12_000) % 3000),
        "quantity": gapped(random, random.integers(3, size=12_000)),
        "shop": random.integers(2, size=12_000),
    }
    entries = [
        Entry(name, "qualitative", if_missing=if_missing) for name in ("customer", "product")
    ]
    entries.append(Entry("quantity", "quantitative", 3, min=0, max=2))
    join = make_join(columns, entries, measure, left_rows=200, keys=["shop"])
    found = listed(joins.nearest(join, k))
    assert k > 5 or share_scored(work, join) < 0.005
    monkeypatch.setattr(joins, "_SMALL_JOIN", 1e12)
    assert found == listed(joins.nearest(replace(join, index=None), k))


def test_seeds_leave_few_rows_to_score(work):
    values = dict(zip("xyz", np.random.default_rng(12).random((3, 30_000)), strict=True))
    entries = [Entry(name, "quantitative", min=0, max=1) for name in values]
    assert_exact(make_join(values, entries, left_rows=300), k=5)
    assert work["scored"] < 2 * work["seeded"]


@pytest.mark.parametrize("k", [8, 9, 64, 65, 5000])
def test_any_k_is_served_with_or_without_seeds(k):
    random = np.random.default_rng(13)
    columns = {name: gapped(random, random.integers(30, size=3000)) for name in "xyz"}
    entries = [Entry(name, "quantitative", min=0, max=29) for name in columns]
    assert_exact(make_join(columns, entries, left_rows=40), k)


@each_measure
@pytest.mark.parametrize(("width", "power"), [(3, 1), (37, 2), (64, 0.7)])
def test_vectors_in_bytes_lose_no_row(work, measure, width, power):
    random = np.random.default_rng(6)
    values = random.normal(size=(3000, width)) * random.lognormal(size=width)
    columns = {"v": gapped(random, list(values)), "x": gapped(random, random.random(3000))}
    entries = [Entry("v", "vector", 5, power=power), Entry("x", "quantitative", min=0, max=1)]
    assert_exact(join := make_join(columns, entries, measure), k=4)
    assert work["refined"]
    assert share_scored(work, join) < 0.15


def test_vectors_of_the_largest_bytes_do_not_overflow(work):
    signs = np.random.default_rng(18).choice([1.0, -1.0], (3000, 96), p=[0.8, 0.2])
    assert_exact(join := make_join({"v": list(signs)}, [Entry("v", "vector")]), k=4)
    assert share_scored(work, join) < 0.15


@pytest.mark.parametrize("left_rows", [1, 7, 100])
def test_vectors_that_are_multiplied_in_teams_lose_no_row(monkeypatch, left_rows):
    random, made = np.random.default_rng(15), []
    monkeypatch.setattr(workspace, "_CACHE_BYTES", 1)
    monkeypatch.setattr(
        workspace, "new_multiplier", lambda of: made.append(vectors.new_multiplier(of)) or made[-1]
    )
    columns = {name: gapped(random, list(random.normal(size=(6000, 801)))) for name in "uv"}
    entries = [Entry("u", "vector"), Entry("v", "vector", 2)]
    assert_exact(make_join(columns, entries, "lower_bound", left_rows), k=3)
    assert (max(len(set(each.team[:-1])) for each in made) > 1) == (left_rows > 1)


@each_measure
@pytest.mark.parametrize(("radius", "power"), [(0.01, 1), (300, 0.5), (300, 3), (20_000, 1)])
def test_points_near_the_pole_and_the_date_line_lose_no_row(work, measure, radius, power):
    random = np.random.default_rng(7)
    spread = min(radius / 30, 90)
    latitudes = random.choice([90, 10], 5000) - spread * random.random(5000)
    longitudes = (random.normal(0, spread, 5000) % 360) - 180
    columns = {"p": points(gapped(random, latitudes), longitudes), "x": random.random(5000)}
    entries = [Entry("p", "point", 2, power=power, radius=radius), Entry("x", "circular", period=1)]
    assert_exact(make_join(columns, entries, measure), k=4)
    assert work["refined"]


@pytest.mark.parametrize(
    "constraints",
    [
        {"keys": ["key"]},
        {"limits": {"age": 0.3}},
        {"limits": {"age": 0}},
        {"limits": {"place": 40}},
        {"keys": ["key"], "limits": {"age": 5, "place": 900}},
    ],
    ids=str,
)
def test_constraints_act_during_the_search(work, constraints):
    random = np.random.default_rng(8)
    columns = {
        "key": gapped(random, random.integers(400, size=8000) + 10**12),
        "age": gapped(random, random.integers(900, size=8000) / 10),
        "place": points(gapped(random, random.uniform(40, 50, 8000)), random.uniform(0, 9, 8000)),
        "x": random.random(8000),
    }
    join = make_join(columns, [Entry("x", "quantitative", min=0, max=1)], **constraints)
    found = listed(joins.nearest(join, 30))
    assert 0 < share_scored(work, join) < 0.02
    assert found == [
        (row, right)
        for row in range(join.left.size)
        for _, right in listed(joins.nearest(replace(join, index=None).of_rows([row]), 30))
    ]


@pytest.mark.parametrize("whole_rows", [False, True])
def test_more_matches_than_there_is_room_for_come_in_batches(monkeypatch, whole_rows):
    values = np.append(np.random.default_rng(9).random(900).round(2), np.linspace(0.5, 0.6, 900))
    join = make_join({"x": values}, [Entry("x", "quantitative", min=0, max=1)], left_rows=40)
    expected = listed(joins.reaching(join, 0.95))
    for module in (joins, batch):
        monkeypatch.setattr(module, "MOST_MATCHES", 300)
    batches = list(joins.reaching(join, 0.95, whole_rows))
    assert listed(batches) == expected
    assert (max(len(each.left) for each in batches) > 300) == whole_rows


def test_identical_rows_are_searched_and_scored_once(work):
    values = np.random.default_rng(10).integers(5, size=5000)
    join = make_join({"x": values}, [Entry("x", "quantitative", min=0, max=4)], left_rows=5000)
    found = listed(joins.nearest(join, 2))
    assert [right for left, right in found if left == 0] == [
        *np.flatnonzero(values == values[0])[:2]
    ]
    assert 0 < work["scored"] < 100


@pytest.mark.parametrize("is_self", [False, True])
def test_left_rows_in_another_order_find_the_same_rows(monkeypatch, is_self):
    random = np.random.default_rng(14)
    columns = {name: gapped(random, random.integers(20, size=3000)) for name in "xyz"}
    entries = [Entry(name, "quantitative", min=0, max=19) for name in columns]
    join = replace(make_join(columns, entries, left_rows=3000), is_self=is_self)
    thresholds = random.uniform(0.9, 1, 3000)
    expected = listed(joins.nearest(join, 4, thresholds))
    monkeypatch.setattr(joins, "MAX_TASK_ROWS", 200)
    monkeypatch.setattr(joins, "_SORTED_ROWS", 1100)
    monkeypatch.setattr(joins, "_INDEX_BYTES_WORTH_SORTING", 0)
    found = listed(joins.nearest(replace(join, in_any_order=True), 4, thresholds))
    assert found != expected
    assert sorted(found, key=lambda pair: pair[0]) == expected


def test_a_large_self_join_keeps_its_rows_only_in_the_index(monkeypatch):
    monkeypatch.setattr(joins, "MAX_TASK_ROWS", 200)
    monkeypatch.setattr(joins, "_INDEX_BYTES_WORTH_SORTING", 0)
    join = make_join({"x": np.arange(3000) % 1000}, [Entry("x", "quantitative", min=0, max=999)])
    values = weakref.ref(join.right.values)
    stream = joins.nearest(replace(join, left=join.right, is_self=True, in_any_order=True), 2)
    del join
    first = next(stream)
    assert values() is None
    twins = [(a, b) for a in range(3000) for b in range(a % 1000, 3000, 1000) if a != b]
    assert sorted(listed([first, *stream])) == twins


def test_identical_left_rows_keep_their_own_thresholds():
    join = make_join({"x": [0, 0, 1, 2]}, [Entry("x", "quantitative", min=0, max=2)], left_rows=2)
    assert listed(joins.reaching(join, np.array([1, 0.5]))) == [
        (0, 0),
        (0, 1),
        (1, 0),
        (1, 1),
        (1, 2),
    ]


def test_twins_are_rows_that_agree_in_every_value():
    twins = distinct(np.array([[1, 1, np.nan, 1, np.nan, 1], [2, 3, 2, 2, 2, 2]]))
    assert twins.first.tolist() == [0, 1, 2]
    assert twins.group.tolist() == [0, 1, 2, 0, 2, 0]
    assert next_twins(twins).tolist() == [3, -1, 4, 5, -1, -1]


def test_repeated_points_are_kept_once():
    degrees = np.random.default_rng(16).integers(-20, 20, size=(2, 5000)) * [[1.0], [-1.0]]
    join = make_join({"p": points(*degrees)}, [Entry("p", "point", radius=100)])
    _, first, group = np.unique(degrees, axis=1, return_index=True, return_inverse=True)
    assert len(join.right.coordinates) == 3 * len(first)
    assert (join.right.values[0] == join.right.values[0, first[group.ravel()]]).all()


def test_large_sets_are_listed_a_few_at_a_time(monkeypatch):
    sizes, invert = [], details.invert
    monkeypatch.setattr(
        details, "invert", lambda *held: sizes.append(len(held[0])) or invert(*held)
    )
    tags = np.random.default_rng(17).integers(2000, size=(30_000, 60))
    assert_exact(make_join({"tags": list(tags)}, [Entry("tags", "set")], left_rows=4), 3)
    assert max(sizes) < 600_000 < sum(sizes) / 2


def test_an_unknown_shape_is_an_error():
    join = make_join({"x": [0, 1]}, [Entry("x", "quantitative", min=0, max=2)], left_rows=2)
    join.model.rules["shape"] = 99
    with pytest.raises(ValueError, match="shape"):
        score_pairs(join.model, join.left, join.right)
    with pytest.raises(KeyError):
        joins.indexed(join.model, join.right, threads=1)


def test_the_cache_depends_on_every_module_that_kernels_take_constants_from():
    package = Path(joins.__file__).parents[1]
    imported = {
        node.module
        for path in jit.KERNEL_SOURCES
        if "kernels" in path.parts
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("duckgower.")
    }
    covered = {
        ".".join(path.relative_to(package).with_suffix("").parts).removesuffix(".__init__")
        for path in jit.KERNEL_SOURCES
    }
    only_run_by_python = {f"duckgower.{name}" for name in ("arrays", "errors", "runs", "work")}
    assert imported - covered == only_run_by_python
