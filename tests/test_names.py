"""Names and values stay text, whatever they hold and whatever of ours they equal."""

import pytest
from conftest import SCORES, create, one, rows, store_schema

import duckgower

AWKWARD = [
    "it's",
    'say "hi"',
    "a.b",
    "select",
    "naïve 名前",
    "x); DROP TABLE t; --",
    "$1 {0} %s \\",
]
OURS = [
    *("left_table", "right_table", "k", "schema", "measure", "threshold", "min_overlap"),
    *("match_on", "exclude", "source", "target", "method", "clusters", "seed", "a", "b", "t"),
    *("left_row", "right_row", "rank", "similarity", "lower_bound", "compared", "vote", "member"),
    *("gower", "attribute", "position", "row", "value", "rowid"),
]


def name_of(text):
    return '"' + text.replace('"', '""') + '"'


def text_of(text):
    return "'" + text.replace("'", "''") + "'"


def store_table(con, table, columns):
    cells = ", ".join(
        f"nullif((i * {number + 2} + i // 3) % 7, 3) AS {name_of(column)}"
        for number, column in enumerate(columns)
    )
    con.execute(f"CREATE TABLE {name_of(table)} AS SELECT i AS id, {cells} FROM range(12) t(i)")


def answers(con, table, columns):
    """What every entry point says of a table, without any of its names."""
    table, first = text_of(table), text_of(columns[0])
    create(con, fitted=f"FROM gower.fit({table})")
    con.execute(duckgower.compile_schema(con, "fitted", name="m"))
    ids = f"left_row.id, right_row.id, {SCORES}"
    queries = [
        f"SELECT {ids}, gower.compare(left_row, right_row, 'fitted'), "
        f"m_corrected(left_row, right_row) FROM gower.knn({table}, k := 2) ORDER BY 1, 2",
        f"SELECT {ids} FROM m_knn({table}, k := 2) ORDER BY 1, 2",
        f"SELECT {ids} FROM gower.pairs({table}, threshold := 0, match_on := [{first}]) "
        "ORDER BY 1, 2",
        f"SELECT left_row.id, vote FROM gower.predict({table}, {table}, {first}) ORDER BY 1",
        f"SELECT member.id, medoid.id FROM gower.cluster({table}, 2) ORDER BY 1",
        f"FROM gower.impute({table})",
    ]
    return [rows(con, query) for query in queries]


@pytest.mark.parametrize("columns", [AWKWARD, OURS], ids=["awkward", "ours"])
def test_column_names_change_nothing(con, columns):
    plain = [f"c{number}" for number in range(len(columns))]
    store_table(con, "plain", plain)
    store_table(con, "named", columns)
    assert answers(con, "named", columns) == answers(con, "plain", plain)


@pytest.mark.parametrize("table", ["left_table", "schema", "source", "k", "left_row", "my table"])
def test_table_names_change_nothing(con, table):
    store_table(con, "plain", ["x", "y", "z"])
    store_table(con, table, ["x", "y", "z"])
    assert answers(con, table, ["x"]) == answers(con, "plain", ["x"])


def test_qualified_and_quoted_table_names_are_found(con):
    con.execute("""CREATE SCHEMA "my.shop"; CREATE TABLE "my.shop"."it's" AS SELECT 7 AS x""")
    assert one(con, "SELECT max FROM gower.fit(?)", '''"my.shop"."it's"''') == 7


def test_levels_and_missing_values_stay_text(con):
    *levels, gap = AWKWARD
    con.execute("CREATE TABLE t AS SELECT unnest(?) AS x, unnest(range(7)) AS id", [AWKWARD])
    store_schema(
        con, [{"attribute": "x", "kind": "ordinal", "levels": levels, "missing_values": [gap]}]
    )
    con.execute(duckgower.compile_schema(con, "s", name="m"))
    found = rows(
        con,
        "SELECT gower.distance(a, b, 's'), m_distance(a, b) FROM t a, t b WHERE a.id = 0 "
        "ORDER BY b.id",
    )
    assert found == [(distance, distance) for distance in (0, 0.2, 0.4, 0.6, 0.8, 1, None)]
