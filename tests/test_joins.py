"""What the joins and scalars take and return, down to tables with nothing in them."""

import duckdb
import pytest
from conftest import (
    PENGUINS,
    SCORES,
    create,
    matches,
    neighbours,
    one,
    rows,
    similarities,
    store_schema,
)


def test_results_hold_whole_rows_and_the_documented_columns(penguins):
    scores = SCORES.split(", ")
    knn, pairs = "gower.knn('penguins')", "gower.pairs('penguins', threshold := 0.99)"
    assert penguins.sql(f"FROM {knn}").columns == ["left_row", "right_row", "rank", *scores]
    assert penguins.sql(f"FROM {pairs}").columns == ["left_row", "right_row", *scores]
    found = rows(penguins, f"SELECT left_row.* FROM {knn} WHERE rank = 5 ORDER BY 1")
    assert found == rows(penguins, "FROM penguins")


@pytest.mark.parametrize(
    ("setup", "call"),
    [
        ("CREATE VIEW v AS FROM penguins", "gower.knn('v')"),
        ("CREATE TEMP TABLE v AS FROM penguins", "gower.knn('v')"),
        ("SELECT 1", "(WITH v AS (FROM penguins) FROM gower.knn('v'))"),
        ("SELECT 1", f"gower.knn('{PENGUINS}')"),
        (
            "SELECT 1",
            "(WITH s AS (FROM gower.fit('penguins')) FROM gower.knn('penguins', schema := 's'))",
        ),
        ("SELECT 1", "gower.knn('penguins', NULL, 5)"),
    ],
    ids=["view", "temporary", "cte", "file", "schema in a cte", "by position"],
)
def test_any_relation_may_be_named(penguins, setup, call):
    penguins.execute(setup)
    assert neighbours(penguins, call) == neighbours(penguins, "gower.knn('penguins')")


def test_one_typed_row_is_compared_on_its_own_columns(penguins):
    create(penguins, wanted="SELECT 'Gentoo' AS species, 6200 AS body_mass_g, 'male' AS sex")
    found = rows(
        penguins,
        "SELECT right_row.body_mass_g, compared FROM gower.knn('wanted', 'penguins', k := 2) "
        "ORDER BY rank",
    )
    assert found == [(6300, 3), (6050, 3)]


def test_excluding_a_column_equals_dropping_it(penguins):
    create(penguins, fewer="SELECT * EXCLUDE (year, sex) FROM penguins")
    found = neighbours(penguins, "gower.knn('penguins', exclude := ['year', 'SEX'])")
    assert found == neighbours(penguins, "gower.knn('fewer')")


def test_min_overlap_keeps_unmeasured_penguins_from_matching_everyone(penguins):
    query = (
        "SELECT count(*) FROM gower.knn('penguins', k := 1, min_overlap := ?) "
        "WHERE right_row.body_mass_g IS NULL AND left_row.body_mass_g IS NOT NULL"
    )
    assert one(penguins, query, 0) > 50
    assert one(penguins, query, 0.5) == 0


def test_a_left_rows_answer_does_not_depend_on_the_other_left_rows(penguins):
    create(
        penguins,
        few="FROM penguins LIMIT 3",
        more="FROM few UNION ALL BY NAME SELECT 999 AS id, 1e9 AS body_mass_g, 'King' AS species",
    )
    found = neighbours(penguins, "gower.knn('more', 'penguins')")
    assert found[:15] == neighbours(penguins, "gower.knn('few', 'penguins')")


def test_an_exact_four_fifths_meets_a_threshold_of_point_eight(con):
    create(con, t="FROM (VALUES (1, 0.1, 0.7, 0.3), (2, 0.2, 0.4, 0.5)) t(id, x, y, z)")
    store_schema(con, [{"attribute": name, "min": 0, "max": 1} for name in "xyz"])
    found = matches(con, "gower.pairs('t', threshold := 0.8, schema := 's')")
    assert found == [(1, 2, 0.8, 0.8, 0.8, 0.8, 3)]


def test_ties_go_to_the_higher_lower_bound_and_then_the_earlier_row(con):
    create(
        con,
        l="SELECT 0 AS id, 'a' AS x, 'b' AS y",
        r="FROM (VALUES (9, 'a', NULL), (8, 'a', 'b'), (7, NULL, 'b'), (6, 'a', 'b')) t(id, x, y)",
    )
    assert [row[2] for row in neighbours(con, "gower.knn('l', 'r')")] == [8, 6, 9, 7]


@pytest.mark.parametrize(
    ("left", "right", "equal"),
    [
        ("1::TINYINT", "1.0::DOUBLE", True),
        ("0.0::DOUBLE", "-0.0::DOUBLE", True),
        ("'nan'::DOUBLE", "'nan'::DOUBLE", True),
        ("DATE '2020-01-01'", "TIMESTAMP '2020-01-01'", True),
        ("'a'::ENUM('a', 'b')", "'a'::ENUM('b', 'a')", True),
        ("'NA'", "'NA'", True),
        ("[1, 2]", "[1, 2]", True),
        ("[1, 2]", "[2, 1]", False),
        ("'a'", "'A'", False),
        ("NULL::INT", "NULL::INT", False),
        ("9007199254740993", "9007199254740992", False),
    ],
)
def test_match_on_follows_sql_equality(con, left, right, equal):
    create(con, l=f"SELECT 1 AS id, {left} AS g, 5 AS x", r=f"SELECT 1 AS id, {right} AS g, 5 AS x")
    assert similarities(con, "'l', 'r', match_on := ['g']") == ({(1, 1): 1} if equal else {})


DEGENERATE = {
    "empty": ("SELECT 1 AS id, 2 AS x, 'a' AS y LIMIT 0", []),
    "one row": ("SELECT 1 AS id, 2 AS x, 'a' AS y", []),
    "all missing": ("SELECT i AS id, NULL::INT AS x, NULL::TEXT AS y FROM range(3) t(i)", []),
    "constant": (
        "SELECT i AS id, 2 AS x, 'a' AS y FROM range(3) t(i)",
        [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)],
    ),
}


@pytest.mark.parametrize("table", DEGENERATE)
def test_degenerate_tables_give_what_there_is_even_for_a_huge_k(con, table):
    query, expected = DEGENERATE[table]
    create(con, t=query)
    found = neighbours(con, "gower.knn('t', k := 1000000000)")
    assert [(left, right, value) for left, _, right, value, *_ in found] == [
        (*pair, 1) for pair in expected
    ]
    assert similarities(con, "'t'") == {(a, b): 1 for a, b in expected if a < b}
    assert rows(con, "FROM gower.impute('t')") == rows(con, "FROM t")
    assert one(con, "SELECT count(*) FROM gower.fit('t')") == 3


@pytest.mark.parametrize("tables", ["'nobody', 'penguins'", "'penguins', 'nobody'"])
def test_an_empty_side_gives_no_rows(penguins, tables):
    create(penguins, nobody="FROM penguins LIMIT 0")
    assert neighbours(penguins, f"gower.knn({tables})") == []


def test_scalars_work_in_join_conditions_and_aggregates(penguins):
    create(penguins, s="FROM gower.fit('penguins')", few="FROM penguins WHERE id % 20 = 0")
    expected = similarities(penguins, "'few', 'penguins'")
    found = rows(
        penguins,
        "SELECT a.id, count(*), min(gower.similarity(a, b, 's')) FROM few a "
        "JOIN penguins b ON gower.similarity(a, b, 's') >= 0.9 GROUP BY ALL",
    )
    assert len(found) == 17
    for left, count, least in found:
        close = [value for (a, _), value in expected.items() if a == left and value >= 0.9]
        assert (count, least) == (len(close), min(close))


def test_a_null_row_has_no_similarity(penguins):
    create(penguins, s="FROM gower.fit('penguins')")
    query = "SELECT gower.similarity(p, CASE WHEN id = 1 THEN p END, 's') FROM penguins p LIMIT 2"
    assert rows(penguins, query) == [(1,), (None,)]


if not duckdb.__version__.startswith("1."):

    def test_scalars_rank_a_nearest_join(penguins):
        create(penguins, s="FROM gower.fit('penguins')", few="FROM penguins WHERE id % 20 = 0")
        nearest = rows(
            penguins,
            "SELECT a.id, gower.similarity(a, b, 's') FROM few a JOIN penguins b "
            "NEAREST 3 BY SIMILARITY gower.similarity(a, b, 's') ORDER BY 1, 2 DESC",
        )
        found = neighbours(penguins, "gower.knn('few', 'penguins', k := 3, min_overlap := 0)")
        assert nearest == [(left, value) for left, _, _, value, *_ in found]
