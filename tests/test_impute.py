"""gower.impute: who donates, what is chosen, and what never changes."""

import pytest
import reference
from conftest import cases, create, dicts, one, rows, store_schema
from hypothesis import given, settings
from hypothesis import strategies as st


@settings(max_examples=settings().max_examples * 4)
@given(case=cases(), random=st.randoms(use_true_random=True))
def test_impute_equals_the_reference(con, case, random):
    case.store(con)
    options = {
        "k": random.choice([1, 2, 3, 4]),
        "measure": random.choice(reference.MEASURES),
        "min_overlap": random.choice([0, 0.5, 1]),
        "match_on": random.choice([[], [], ["block"]]),
    }
    tables, sides = random.choice([("'l', 'r'", (case.left, case.right)), ("'r'", (case.right,))])
    named = ", ".join(f"{name} := {value!r}" for name, value in options.items())
    found = dicts(con, f"FROM gower.impute({tables}, schema := 's', {named})")
    assert found == reference.impute(case.schema, *sides, **options)


@pytest.mark.parametrize(
    ("cells", "donations", "expected"),
    [
        ({"kind": "quantitative"}, [40, 10, 30, 20], 20),
        ({"kind": "ordinal", "levels": ["s", "m", "l", "xl"]}, ["xl", "l", "s", "m"], "m"),
        ({"kind": "qualitative"}, ["c", "b", "a", "a", "b"], "b"),
        ({"kind": "dichotomous"}, [True, False, False], False),
        ({"kind": "circular", "period": 24}, [23, 1, 12], 23),
        ({"kind": "set"}, [[3], [1, 2], [1, 2]], [1, 2]),
    ],
    ids=lambda value: value["kind"] if isinstance(value, dict) else "",
)
def test_the_lower_median_or_the_nearest_commonest_value_fills_a_gap(
    con, cells, donations, expected
):
    con.execute(
        "CREATE TABLE t AS SELECT generate_subscripts($1, 1) AS x, unnest($1) AS y",
        [[None, *donations]],
    )
    store_schema(con, [{"attribute": "x"}, {"attribute": "y"} | cells])
    assert one(con, "SELECT y FROM gower.impute('t', schema := 's') WHERE x = 1") == expected


def test_only_the_gaps_of_compared_columns_change(penguins):
    before = dicts(penguins, "FROM penguins")
    after = dicts(penguins, "FROM gower.impute('penguins', exclude := ['sex'])")
    for old, new in zip(before, after, strict=True):
        gaps = {name for name, value in old.items() if value is None}
        assert {name for name in old if old[name] != new[name]} == gaps - {"sex"}
    assert dicts(penguins, "FROM penguins") == before


def test_fills_keep_their_type_and_every_digit(con):
    create(
        con,
        donor="""SELECT 5 AS x, 1234567890123456.789::DECIMAL(38, 3) AS a, 0.1::FLOAT AS b,
            TIMESTAMP_NS '2020-01-01 00:00:00.123456789' AS c, 'm'::ENUM('s', 'm') AS d,
            INTERVAL '1 month 2 days' AS e, ['it''s', 'a, b'] AS f, TIMETZ '01:00:00+02' AS g""",
        t="FROM donor UNION ALL BY NAME SELECT 5 AS x",
    )
    assert con.sql("FROM gower.impute('t')").types == con.sql("FROM t").types
    as_text = "SELECT COLUMNS(*)::VARCHAR FROM "
    assert rows(con, as_text + "gower.impute('t')") == rows(con, as_text + "donor") * 2


def test_markers_and_nan_are_gaps_and_are_never_donated(con):
    create(
        con,
        t="FROM (VALUES (5, 'nan'::DOUBLE, '?'), (6, 'inf', 'N/A'), (9, 2.5, 'oak')) t(x, y, z)",
    )
    found = rows(con, "FROM gower.impute('t', k := 1)")
    assert found == [(5, 2.5, "oak"), (6, 2.5, "oak"), (9, 2.5, "oak")]


def test_a_gap_without_a_donor_in_its_class_stays_null(con):
    create(con, t="FROM (VALUES ('a', 5, 1), ('a', 6, NULL), ('b', 5, NULL)) t(g, x, y)")
    assert rows(con, "SELECT y FROM gower.impute('t', match_on := ['g'])") == [(1,), (1,), (None,)]


def test_a_typed_row_with_a_bare_null_is_filled(con):
    con.execute("CREATE TABLE trees AS FROM (VALUES (2, 'oak'), (9, 'elm')) t(height, tree)")
    query = "WITH me AS (SELECT 3 AS height, NULL AS tree) FROM gower.impute('me', 'trees', k := 1)"
    if con.sql("SELECT typeof(x) FROM (SELECT NULL AS x)").fetchall() == [("INTEGER",)]:
        query = query.replace("NULL", "NULL::VARCHAR")  # This DuckDB gives a bare NULL a type.
    assert con.sql(query).fetchall() == [(3, "oak")]
