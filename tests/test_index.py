"""duckgower.Index answers as gower.knn does, whatever form the rows to look up come in."""

import datetime
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pytest
from conftest import create, dicts

import duckgower
from duckgower import GowerError, joins

SALES = """
    SELECT i AS id, (40 + i * 7 % 90)::INTEGER AS area, ['Lyon', 'Bern', 'Köln'][i % 3 + 1] AS city,
        DATE '2024-01-01' + (i * 5 % 200)::INTEGER AS day, (i % 40 / 4)::DECIMAL(6, 2) AS rate,
        ['a', 'b'][i % 2 + 1]::ENUM('b', 'a') AS grade, i % 4 = 0 AS is_new,
        ['tag' || i % 3, 'tag' || i % 5] AS tags, to_hours(i % 50) AS wait, (i % 9)::HUGEINT AS big,
        {'lat': 45 + i % 11 / 50, 'lon': 5 + i % 13 / 50} AS place
    FROM range(300) t(i)
"""


@pytest.fixture
def sales(con):
    create(con, sales=SALES, wanted="SELECT * REPLACE (area + 1 AS area) FROM sales WHERE id < 6")
    return con


def by_sql(con, arguments=""):
    query = f"FROM gower.knn('wanted', 'sales'{arguments}) ORDER BY left_row.id, rank"
    return con.sql(query).to_arrow_table()


def answers(table):
    """All but the left row, whose types depend on what was passed."""
    return table.drop_columns("left_row").to_pylist()


def test_an_arrow_table_gets_the_very_table_that_sql_gives(sales):
    found = duckgower.Index(sales, "sales").knn(sales.table("wanted").to_arrow_table())
    expected = by_sql(sales)
    assert found.schema == expected.schema
    assert found.to_pylist() == expected.to_pylist()


FORMS = {
    "dicts": lambda con: dicts(con, "FROM wanted"),
    "pandas": lambda con: con.table("wanted").df().set_axis(list("uvwxyz")),
    "pandas records": lambda con: con.table("wanted").df().to_dict("records"),
    "polars": lambda con: pl.DataFrame(dicts(con, "FROM wanted")).cast({"city": pl.Categorical}),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_of_rows_get_the_same_answers(sales, form):
    assert answers(duckgower.Index(sales, "sales").knn(FORMS[form](sales))) == answers(
        by_sql(sales)
    )


def test_a_column_left_out_is_a_gap_and_text_is_read_as_in_a_join(sales):
    sales.execute(
        "DELETE FROM wanted; INSERT INTO wanted BY NAME SELECT 'Köln' AS city, 50 AS area"
    )
    index, expected = duckgower.Index(sales, "sales"), by_sql(sales)
    assert index.knn({"city": "Köln", "area": 50}).to_pylist() == expected.to_pylist()
    typed = {"CITY": " KÖLN", "area": "50", "grade": "NA", "rate": "n/a", "is_new": float("nan")}
    assert answers(index.knn(typed)) == answers(index.knn(pd.Series(typed))) == answers(expected)


def test_a_value_is_never_cut_to_fit_the_column(sales):
    create(sales, sales="SELECT id, area::TINYINT AS area, day FROM sales WHERE area < 128")
    index = duckgower.Index(sales, "sales")
    for area in (50.5, 300):
        create(sales, wanted=f"SELECT 0 AS id, {area} AS area, TIMESTAMP '2024-02-01 18:00' AS day")
        found = index.knn({"area": area, "day": datetime.datetime(2024, 2, 1, 18)})
        assert answers(found) == answers(by_sql(sales))


def test_limits_may_change_without_building_anything(sales, monkeypatch):
    built, indexed = [], joins.indexed
    monkeypatch.setattr(joins, "indexed", lambda *given: built.append(1) or indexed(*given))
    index = duckgower.Index(sales, "sales", match_on=["city"], exclude=["day"])
    wanted = dicts(sales, "FROM wanted")
    for km, days in ((3, 20), (12, 90)):
        found = index.knn(wanted, within={"place": km, "Day": datetime.timedelta(days)})
        limits = f"{{'place': {km}, 'day': INTERVAL {days} DAY}}"
        expected = by_sql(sales, f", match_on := ['city'], exclude := ['day'], within := {limits}")
        assert answers(found) == answers(expected) != []
    assert len(built) == 2


def test_threads_share_an_index_whose_connection_is_closed(sales):
    wanted, expected = dicts(sales, "FROM wanted"), by_sql(sales, ", within := {'area': 9}")
    index = duckgower.Index(sales, "sales")
    sales.close()
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda row: answers(index.knn(row, within={"area": 9})), wanted * 5)
        assert [match for each in found for match in each] == answers(expected) * 5


def test_a_key_follows_its_collation(sales):
    create(sales, sales="SELECT * REPLACE (city COLLATE NOCASE.NOACCENT AS city) FROM sales")
    found = duckgower.Index(sales, "sales", match_on=["city"]).knn({"city": "KOLN", "area": 50})
    assert [row["city"] for row in found["right_row"].to_pylist()] == ["Köln"] * 5


def test_nothing_to_find_gives_a_table_without_rows(sales):
    create(sales, nothing="FROM sales LIMIT 0")
    index, columns = duckgower.Index(sales, "sales"), by_sql(sales).column_names
    for found in (
        index.knn([]),
        index.knn(pd.DataFrame({"area": []})),
        index.knn({"city": "Oslo"}, threshold=0.5),
        duckgower.Index(sales, "nothing").knn({"area": 1}),
    ):
        assert (found.num_rows, found.column_names) == (0, columns)


def test_other_columns_ride_along_only_beside_a_whole_given_schema(sales):
    create(sales, s="FROM gower.fit('sales') WHERE attribute IN ('area', 'city')")
    index = duckgower.Index(sales, "sales", "s")
    found = index.knn({"area": 47, "city": "Bern", "caller": "Ann"}, k=1).to_pylist()
    assert [(each["left_row"]["caller"], each["right_row"]["id"]) for each in found] == [("Ann", 1)]
    with pytest.raises(GowerError, match=r"'cty'.*did you mean 'city'"):
        index.knn({"area": 47, "cty": "Bern"})


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ({"aera": 1}, {}, "'aera'.*did you mean 'area'"),
        ({"area": 1}, {"within": {"aera": 1}}, "within names 'aera'"),
        ({"area": 1}, {"within": {"city": 1}}, "within 'city'.*match_on"),
        ({"area": 1}, {"k": 0}, "k is 0"),
        ({"area": "large"}, {}, "area: .*'large'"),
        ({"place": {"lat": 95, "lon": 0}}, {}, "place: the latitude 95"),
        ([{"area": 1}, {"area": [1]}], {}, "'area' are not of one SQL type"),
        ([(1, 2)], {}, "is a dict by column"),
        ("wanted", {}, "got a str"),
    ],
)
def test_a_bad_look_up_is_refused(sales, rows, options, message):
    with pytest.raises(GowerError, match=message):
        duckgower.Index(sales, "sales").knn(rows, **options)
