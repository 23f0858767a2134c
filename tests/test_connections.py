"""Registering, and living among the user's databases, transactions and cursors."""

import duckdb
import pytest
from conftest import create, neighbours, one, rows, run_python

import duckgower

SMALL = "FROM (VALUES (1, 0), (2, 1), (3, 4)) t(id, x)"
BEST = "SELECT max(similarity) FROM gower.knn('t')"


def test_register_returns_the_connection_and_may_be_repeated():
    with duckdb.connect() as con:
        assert duckgower.register(con) is con
        assert duckgower.register(con) is con
        create(con, t=SMALL)
        assert one(con.cursor(), BEST) == 0.75
        assert one(duckgower.register(con.cursor()), BEST) == 0.75


def test_the_default_connection_is_registered_without_loading_numba():
    printed = run_python(
        """
        import sys, duckdb, duckgower
        duckgower.register(None)
        print("numba" in sys.modules)
        print(duckdb.sql("WITH t AS (SELECT 7 AS x) SELECT max FROM gower.fit('t')").fetchall())
        """
    )
    assert printed.splitlines() == ["False", "[(7.0,)]"]


def test_every_public_macro_has_a_description(con):
    described = rows(
        con,
        "SELECT function_name FROM duckdb_functions() "
        "WHERE database_name = 'gower' AND coalesce(description, comment) <> ''",
    )
    public = (
        "fit similarity distance lower_bound upper_bound corrected compare explain "
        "probabilistic_distance knn pairs predict impute cluster"
    )
    assert set(public.split()) <= {name for (name,) in described}


@pytest.mark.parametrize("read_only", [False, True])
def test_nothing_is_written_into_the_users_file(tmp_path, read_only):
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(path) as con:
        create(con, t=SMALL)
    before = path.read_bytes()
    with duckgower.connect(str(path), read_only=read_only) as con:
        assert one(con, BEST) == 0.75
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("file", "setup"), [("gower.duckdb", "SELECT 1"), ("shop.duckdb", "CREATE SCHEMA gower")]
)
def test_a_taken_name_points_to_another_catalog(tmp_path, file, setup):
    with duckdb.connect(tmp_path / file) as con:
        con.execute(setup)
        create(con, t=SMALL)
        with pytest.raises(duckgower.GowerError, match='catalog="gw"'):
            duckgower.register(con)
        duckgower.register(con, catalog="gw")
        assert one(con, BEST.replace("gower.", "gw.")) == 0.75


def test_a_first_register_inside_a_transaction_is_refused_and_leaves_it_intact():
    with duckdb.connect() as con:
        con.begin()
        create(con, t=SMALL)
        with pytest.raises(duckgower.GowerError, match="transaction"):
            duckgower.register(con)
        con.commit()
        assert one(duckgower.register(con), BEST) == 0.75


def test_uncommitted_rows_and_schema_edits_are_seen_by_their_transaction_alone(con):
    create(con, t=SMALL, s="FROM gower.fit('t')")
    query = (
        "SELECT max(similarity), max(gower.similarity(left_row, right_row, 's')), count(*) "
        "FROM gower.knn('t', schema := 's')"
    )
    con.begin()
    con.execute("UPDATE s SET max = 10 WHERE attribute = 'x'; INSERT INTO t VALUES (4, 8)")
    duckgower.register(con)
    assert rows(con, query) == [(0.9, 0.9, 12)]
    assert rows(con.cursor(), query) == [(0.75, 0.75, 6)]
    con.rollback()
    assert rows(con, query) == [(0.75, 0.75, 6)]


@pytest.mark.parametrize(
    ("setup", "query"), [("CREATE VIEW v AS", "FROM v"), ("PREPARE p AS", "EXECUTE p")]
)
def test_views_and_prepared_statements_follow_the_data_and_the_schema(con, setup, query):
    create(con, t=SMALL, s="FROM gower.fit('t')")
    con.execute(f"{setup} SELECT ({BEST}), gower.similarity({{x: 0}}, {{x: 1}}, 's')")
    assert rows(con, query) == [(0.75, 0.75)]
    con.execute("INSERT INTO t VALUES (4, 10); UPDATE s SET max = 5 WHERE attribute = 'x'")
    assert rows(con, query) == [(0.9, 0.8)]


def test_two_joins_in_one_query_keep_apart(penguins):
    first = "gower.knn('penguins', k := 2)"
    second = "gower.knn('penguins', k := 3, exclude := ['sex'], measure := 'lower_bound')"
    expected = neighbours(penguins, first) + neighbours(penguins, second)
    found = neighbours(penguins, f"(FROM {first} UNION ALL FROM {second})")
    assert sorted(found) == sorted(expected)


def test_a_join_may_read_the_result_of_another(penguins):
    inner = "SELECT right_row.* FROM gower.knn('penguins', k := 1) ORDER BY left_row.id"
    create(penguins, stored=inner)
    found = neighbours(penguins, f"(WITH v AS ({inner}) FROM gower.knn('v', 'penguins'))")
    assert sorted(found) == sorted(neighbours(penguins, "gower.knn('stored', 'penguins')"))
