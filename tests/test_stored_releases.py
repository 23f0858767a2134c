"""Schemas and compiled macros that earlier releases stored still give the same answers."""

import json
import shutil

import pytest
from conftest import DATA, assert_close, neighbours, rows, run_python

import duckgower


@pytest.fixture(params=["release_0_1", "release_0_2"])
def release(request, tmp_path):
    """A copy of the folder that tests/data/make_release_fixture.py wrote."""
    return shutil.copytree(DATA / request.param, tmp_path / request.param)


def test_a_stored_schema_gives_the_recorded_neighbours(release):
    with duckgower.connect(str(release / "shop.duckdb")) as con:
        recorded = rows(con, f"FROM '{release / 'neighbours.csv'}'")
        for schema in "fitted", release / "schema.csv":
            found = neighbours(con, f"gower.knn('records', k := 3, schema := '{schema}')")
            assert_close(found, recorded)


def test_stored_macros_give_the_recorded_neighbours_without_the_package(con, release):
    printed = run_python(
        """
        import json, sys, duckdb

        found = duckdb.connect(sys.argv[1], read_only=True).sql('''
            SELECT left_row.id, rank, right_row.id, records_similarity(left_row, right_row),
                lower_bound, upper_bound, corrected, compared
            FROM records_knn('records', k := 3) ORDER BY 1, 2
        ''')
        print(json.dumps(found.fetchall()))
        assert "duckgower" not in sys.modules
        """,
        release / "shop.duckdb",
    )
    assert_close(json.loads(printed), rows(con, f"FROM '{release / 'neighbours.csv'}'"))
