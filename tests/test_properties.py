"""On random small tables, every path gives the reference's answer and the paper's properties."""

from itertools import cycle, product

import pytest
import reference
from conftest import (
    EVERY_VARIANT,
    NO_SPREAD,
    RICH_VARIANTS,
    VARIANTS,
    assert_close,
    cases,
    matches,
    neighbours,
    rows,
    store,
    store_schema,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import MEASURES

import duckgower

LEADERS = {name: [variant] for name, variant in (VARIANTS | RICH_VARIANTS).items()}
LEADERS["no_spread"] = NO_SPREAD
EVERY_PAIR = "FROM l, r ORDER BY l.id, r.id"

each_variant = pytest.mark.parametrize("variant", LEADERS)
each_measure = pytest.mark.parametrize("measure", MEASURES)
few = settings(max_examples=settings().max_examples // 2)
many = settings(max_examples=settings().max_examples * 3)


@pytest.fixture(autouse=True)
def with_and_without_an_index(monkeypatch):
    """Tables this small would always be scored pair by pair. Let every other join use an index."""
    answers = cycle([True, False])
    monkeypatch.setattr("duckgower.joins._is_worth_an_index", lambda *_: next(answers))


def reported(case):
    return [reference.compare(case.schema, a, b).reported() for a in case.left for b in case.right]


def ranked(expected):
    return [
        (match.left, rank, match.right, *match.scores.reported())
        for found in expected
        for rank, match in enumerate(found, start=1)
    ]


def paired(expected):
    return [(match.left, match.right, *match.scores.reported()) for match in expected]


def keys(case):
    """Columns for match_on, whose values Python and SQL find equal alike. The first stays."""
    return [
        each["attribute"] for each in case.schema[1:] if each["kind"] not in ("point", "vector")
    ]


def limits(case, random):
    """None, or `within` on some numbers and points. `block` is in no schema."""
    choices = {"block": [0, 1]}
    for attribute in case.schema:
        if attribute["kind"] in ("quantitative", "point"):
            sizes = [0, 100, 250, 15_000] if attribute["kind"] == "point" else [0, 1, 2.5]
            choices[attribute["attribute"]] = sizes
    names = random.sample(list(choices), min(len(choices), random.choice([0, 0, 1, 1, 2])))
    return {name: random.choice(choices[name]) for name in names} or None


def arguments(options):
    return ", ".join(f"{name} := {value!r}" for name, value in options.items() if value is not None)


@each_variant
@few
@given(data=st.data())
def test_compare_explain_and_the_join_equal_the_reference(con, variant, data):
    case = data.draw(cases(LEADERS[variant]))
    case.store(con)
    found = rows(con, f"SELECT gower.compare(l, r, 's'), gower.explain(l, r, 's') {EVERY_PAIR}")
    assert_close([scores.values() for scores, _ in found], reported(case))
    for (_, parts), (a, b) in zip(found, product(case.left, case.right), strict=True):
        expected = [
            (name, float(weight), comparable, *map(reference.rounded, values))
            for name, weight, comparable, *values in reference.explain(case.schema, a, b)
        ]
        assert_close([part.values() for part in parts], expected)
    options = {"k": 4, "measure": "upper_bound", "min_overlap": 0}
    found = neighbours(con, f"gower.knn('l', 'r', schema := 's', {arguments(options)})")
    assert_close(found, ranked(reference.knn(case.schema, case.left, case.right, **options)))


@given(case=cases(pool=EVERY_VARIANT))
def test_each_scalar_equals_the_reference(con, case):
    case.store(con)
    calls = ", ".join(f"gower.{name}(l, r, 's')" for name in (*MEASURES, "distance"))
    expected = [(*row[:4], None if row[0] is None else 1 - row[0]) for row in reported(case)]
    assert_close(rows(con, f"SELECT {calls} {EVERY_PAIR}"), expected)


@each_measure
@many
@given(case=cases(pool=EVERY_VARIANT), random=st.randoms(use_true_random=True))
def test_knn_equals_the_reference_with_every_option(con, measure, case, random):
    case.store(con)
    options = {
        "k": random.choice([1, 2, 3, 20]),
        "measure": measure,
        "threshold": random.choice([None, None, 0.25, 0.5, 1]),
        "min_overlap": random.choice([0, 0.5, 0.5, 0.75, 1]),
        "match_on": random.choice([[], [], ["block"], ["block", *keys(case)[:1]]]),
        "within": limits(case, random),
    }
    tables, sides = random.choice([("'l', 'r'", (case.left, case.right)), ("'r'", (case.right,))])
    found = neighbours(con, f"gower.knn({tables}, schema := 's', {arguments(options)})")
    assert_close(found, ranked(reference.knn(case.schema, *sides, **options)))


@each_measure
@given(case=cases(pool=EVERY_VARIANT), random=st.randoms(use_true_random=True))
def test_pairs_equals_the_reference_with_every_option(con, measure, case, random):
    case.store(con)
    options = {
        "measure": measure,
        "threshold": random.choice([0, 0.25, 0.5, 0.8, 1]),
        "match_on": random.choice([[], [], ["block"]]),
        "min_overlap": random.choice([None, None, 0, 0.75, 1]),
        "within": limits(case, random),
    }
    tables, sides = random.choice([("'l', 'r'", (case.left, case.right)), ("'r'", (case.right,))])
    found = matches(con, f"gower.pairs({tables}, schema := 's', {arguments(options)})")
    assert_close(found, paired(reference.pairs(case.schema, *sides, **options)))


@each_measure
@few
@given(case=cases(pool=EVERY_VARIANT), random=st.randoms(use_true_random=True))
def test_an_index_equals_the_reference_with_every_option(con, measure, case, random):
    case.store(con)
    match_on = random.choice([[], [], ["block"]])
    index = duckgower.Index(con, "r", "s", match_on)
    for _ in range(3):
        options = {
            "k": random.choice([1, 3, 20]),
            "measure": measure,
            "threshold": random.choice([None, 0.5]),
            "min_overlap": random.choice([0, 0.5, 1]),
            "within": limits(case, random),
        }
        found = [match for row in case.left for match in index.knn(row, **options).to_pylist()]
        found = [
            (a["id"], rank, b["id"], *scores) for a, b, rank, *scores in map(dict.values, found)
        ]
        expected = reference.knn(case.schema, case.left, case.right, match_on=match_on, **options)
        assert_close(found, ranked(expected))


@each_measure
@few
@given(case=cases(others=(2, 4), pool=EVERY_VARIANT))
def test_compiled_macros_equal_the_reference(con, measure, case):
    case.store(con)
    con.execute(duckgower.compile_schema(con, "s", name="m"))
    found = rows(con, f"SELECT m_{measure}(l, r) {EVERY_PAIR}")
    assert_close(found, [(row[MEASURES.index(measure)],) for row in reported(case)])
    found = neighbours(con, f"m_knn('l', 'r', k := 3, measure := '{measure}')")
    expected = reference.knn(case.schema, case.left, case.right, k=3, measure=measure)
    assert_close(found, ranked(expected))
    found = matches(con, f"m_pairs('r', threshold := 0.5, measure := '{measure}')")
    expected = reference.pairs(case.schema, case.right, threshold=0.5, measure=measure)
    assert_close(found, paired(expected))


@many
@given(case=cases())
def test_a_join_fills_blanks_from_the_right_table_as_the_reference_does(con, case):
    measured = ("min", "max", "mean", "stddev", "iqr", "points", "cdf", "counts")
    choices = [attribute | dict.fromkeys(measured) for attribute in case.schema]
    full = {f"x{number}": variant.domain[0] for number, variant in enumerate(case.variants)}
    case = case._replace(right=[*case.right, {"id": len(case.right), "block": 1} | full])
    case.store(con)
    store_schema(con, choices)
    expected = reference.knn(reference.fit(choices, case.right), case.left, case.right)
    assert_close(neighbours(con, "gower.knn('l', 'r', schema := 's')"), ranked(expected))


def completions(case, record):
    options = {name: [value] for name, value in record.items()}
    for attribute, variant in zip(case.schema, case.variants, strict=True):
        if record[attribute["attribute"]] is None and attribute["if_missing"] == "skip":
            options[attribute["attribute"]] = variant.domain
    return [dict(zip(options, values, strict=True)) for values in product(*options.values())]


@pytest.mark.parametrize("variant", VARIANTS)
@few
@given(data=st.data())
def test_bounds_are_the_least_and_greatest_g_over_all_completions(con, variant, data):
    case = data.draw(cases([VARIANTS[variant]], others=(0, 2), within_domain=True))
    case.store(con)
    for name, records in ("full_l", case.left), ("full_r", case.right):
        store(con, name, case.table([full for row in records for full in completions(case, row)]))
    extremes = rows(
        con,
        "SELECT min(g), max(g) FROM (SELECT a.id AS i, b.id AS j, gower.similarity(a, b, 's') AS g "
        "FROM full_l a, full_r b) GROUP BY i, j ORDER BY i, j",
    )
    bounds = f"SELECT gower.lower_bound(l, r, 's'), gower.upper_bound(l, r, 's') {EVERY_PAIR}"
    assert_close(rows(con, bounds), extremes)


@given(case=cases())
def test_the_four_measures_can_be_recomputed_from_explain(con, case):
    case.store(con)
    found = rows(con, f"SELECT gower.explain(l, r, 's'), gower.compare(l, r, 's') {EVERY_PAIR}")
    recomputed = [reference.scores([reference.Part(**p) for p in parts]) for parts, _ in found]
    assert_close(recomputed, [scores.values() for _, scores in found], tolerance=3e-12)


# Each holds for every pair. `known` are the comparable attributes and `gaps` those with a gap.
PROPERTIES = {
    "1: symmetry": "parts = mirrored",
    "2a: G averages the comparable": "compared = 0 OR abs(similarity - s / w) < 1e-11",
    "2b: compared counts them": "compared = len(known) AND (similarity IS NULL) = (compared = 0)",
    "2e: no attribute counts twice": "len(known) + len(gaps) <= len(parts)",
    "4a: L adds each gap's least": "w + m = 0 OR abs(lower_bound - (s + ls) / (w + m)) < 1e-11",
    "4b: L is at least the mean over all": "w + m = 0 OR lower_bound > (s + ls) / total - 1e-11",
    "5: L <= G if no gap is graded": "compared = 0 OR ls > 0 OR lower_bound <= similarity",
    "7: only graded gaps correct G": "compared = 0 OR ls > 0 OR corrected = similarity",
    "8: G′ >= G and L": "compared = 0 OR corrected >= greatest(similarity, lower_bound)",
    "9: U counts each gap as 1": "w + m = 0 OR len(list_filter(gaps, lambda p: p.upper_bound "
    "IS NULL)) > 0 OR abs(upper_bound - (s + m) / (w + m)) < 1e-11",
    "10: U >= G′ and G": "compared = 0 OR upper_bound >= greatest(similarity, corrected)",
}
TERMS = """
    SELECT scores.*, parts, mirrored,
        list_filter(parts, lambda p: p.comparable) AS known,
        list_filter(parts, lambda p: NOT p.comparable AND p.lower_bound IS NOT NULL) AS gaps,
        list_sum([p.weight FOR p IN parts]) AS total,
        coalesce(list_sum([p.weight FOR p IN known]), 0) AS w,
        coalesce(list_sum([p.weight * p.similarity FOR p IN known]), 0) AS s,
        coalesce(list_sum([p.weight FOR p IN gaps]), 0) AS m,
        coalesce(list_sum([p.weight * p.lower_bound FOR p IN gaps]), 0) AS ls
    FROM (
        SELECT gower.compare(l, r, 's') AS scores,
            gower.explain(l, r, 's') AS parts, gower.explain(r, l, 's') AS mirrored
        FROM l, r
    )
"""


@many
@given(case=cases(pool=EVERY_VARIANT))
def test_the_papers_properties_hold_with_weights_and_every_scale(con, case):
    case.store(con)
    con.execute(f"CREATE OR REPLACE TABLE terms AS {TERMS}")
    checks = ", ".join(f"bool_and(({claim}) IS TRUE)" for claim in PROPERTIES.values())
    [held] = rows(con, f"SELECT {checks} FROM terms")
    assert [name for name, holds in zip(PROPERTIES, held, strict=True) if not holds] == []
