"""gower.impute: who donates, what is chosen, and what never changes."""

import numpy as np
import pyarrow as pa
import pytest
import reference
from conftest import EVERY_VARIANT, cases, create, dicts, one, refusal, rows, store, store_schema
from hypothesis import given, settings
from hypothesis import strategies as st

from duckgower import GowerWarning
from duckgower.jobs import donors


@pytest.mark.filterwarnings("ignore:.*impute filled")
@settings(max_examples=settings().max_examples * 4)
@given(case=cases(pool=EVERY_VARIANT), random=st.randoms(use_true_random=True))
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


@pytest.mark.parametrize("steps", [3, 10**6], ids=["ties", "no ties"])
def test_one_search_for_all_gaps_equals_a_search_for_each(con, monkeypatch, steps):
    random = np.random.default_rng(steps)
    columns = {f"x{at}": random.integers(steps, size=150) for at in range(6)}
    columns |= {"label": random.choice(list("abc"), 150)}
    holed = {name: pa.array(each, mask=random.random(150) < 0.2) for name, each in columns.items()}
    store(con, "t", pa.table(holed))
    nearest, searched = donors.nearest, []

    def watched(join, k):
        searched.append(join.left.size)
        return nearest(join, k)

    monkeypatch.setattr(donors, "nearest", watched)
    shared = rows(con, "FROM gower.impute('t')")
    assert searched[0] > 100
    assert steps == 3 or sum(searched[1:]) < 20
    monkeypatch.setattr(donors, "_RULES_WORTH_SHARING", 99)
    assert shared == rows(con, "FROM gower.impute('t')")


@pytest.mark.parametrize(
    ("kind", "donations", "expected"),
    [
        ("DOUBLE", ["0", "0", "10"], str(10 / 3)),
        ("INTEGER", ["0", "1", "10"], "4"),
        ("DECIMAL(6, 2)", ["0", "0", "10"], "3.33"),
        ("HUGEINT", ["9007199254740993"] * 3, "9007199254740993"),
        ("DATE", ["2020-01-01", "2020-01-01", "2020-01-06"], "2020-01-03"),
        ("TIMESTAMP", ["2020-01-01", "2020-01-01", "2020-01-02"], "2020-01-01 08:00:00"),
        ("TIMESTAMPTZ", ["2020-01-01", "2020-01-01", "2020-01-02"], "2020-01-01 08:00:00+09"),
        ("TIME", ["01:00:00", "01:00:00", "02:00:00"], "01:20:00"),
        ("INTERVAL", ["1 hour", "1 hour", "2 hours"], "01:20:00"),
        ("VARCHAR", ["0.1", "0.2", "0.9"], "0.4"),
        ("VARCHAR", ["2020-01-01", "2020-01-02", "2020-01-09"], "2020-01-04"),
        ("VARCHAR", ["1.000,5 €", "2.000,5 €", "6.000,5 €"], "3000,5 €"),
        ("VARCHAR", ["13/01/2020", "14/01/2020", "21/01/2020"], "16/01/2020"),
    ],
)
def test_a_mean_is_written_as_its_column_writes_values(con, kind, donations, expected):
    con.execute("SET TimeZone = 'Asia/Tokyo'")
    con.execute(
        f"CREATE TABLE t AS SELECT generate_subscripts($1, 1) AS x, unnest($1)::{kind} AS y",
        [[None, *donations]],
    )
    store_schema(con, [{"attribute": "x"}, {"attribute": "y", "kind": "quantitative"}])
    filled = con.sql("FROM gower.impute('t', schema := 's', method := 'mean')")
    assert filled.types == con.sql("FROM t").types
    assert filled.project("y::VARCHAR").fetchall()[0] == (expected,)


def test_the_mean_keeps_a_total_that_the_median_loses(con):
    create(
        con,
        t="""SELECT i * 7919 % 1000 AS x, if(i % 4 = 0, NULL, if(hash(i) % 5 = 0, 500, 0)) AS debt,
            if(i % 9 = 0, NULL, 'kind ' || i % 2) AS label FROM range(2000) t(i)""",
    )
    known = one(con, "SELECT avg(debt) FROM t")
    query = "SELECT avg(debt), list(label) FROM gower.impute('t', method := ?)"
    [(by_mean, labels)], [(by_median, same)] = rows(con, query, "mean"), rows(con, query, "median")
    assert by_median < 0.85 * known
    assert by_mean == pytest.approx(known, rel=0.05)
    assert labels == same
    assert "did you mean 'mean'" in refusal(con, query, "meen")


def test_a_fill_crosses_between_formatted_text_and_numbers(con):
    create(
        con,
        written="FROM (VALUES (1, '1.250,5 €'), (50, NULL), (90, '2.000,25 €')) t(x, price)",
        typed="FROM (VALUES (2, NULL), (51, 1234.125), (99, 7)) t(x, price)",
    )
    query = "SELECT price::VARCHAR FROM gower.impute(?, ?, k := 1) WHERE x IN (2, 50)"
    assert one(con, query, "typed", "written") == "1250.500"
    assert one(con, query, "written", "typed") == "1234,125 €"


def test_a_mean_of_quarters_is_written_as_a_quarter(con):
    create(con, t="FROM (VALUES (9, 'Q3 2020'), (2, NULL), (5, 'Q3 2021')) t(x, due)")
    assert one(con, "SELECT due FROM gower.impute('t', method := 'mean') WHERE x = 2") == "Q4 2020"


def test_filling_most_of_a_column_warns(con):
    create(con, t="SELECT i * i AS area, if(i > 7, 'good', NULL) AS pool FROM range(10) t(i)")
    with pytest.warns(GowerWarning, match="pool: impute filled 8 of its 10 rows.*exclude"):
        rows(con, "FROM gower.impute('t')")
    assert rows(con, "FROM gower.impute('t', exclude := ['pool'])") == rows(con, "FROM t")


def test_rows_keep_their_order_under_any_default_order(penguins):
    penguins.execute("SET default_order = 'desc'")
    found = rows(penguins, "SELECT id FROM gower.impute('penguins')")
    assert found == [(each,) for each in range(1, 345)]
