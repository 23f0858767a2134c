"""Registering where the current database is SQLite or DuckLake.

The tests download nothing. They run once DuckDB has the extensions, as after
`duckgower sql "INSTALL sqlite; INSTALL ducklake"`.
"""

import duckdb
import pytest
from conftest import create, one

import duckgower


@pytest.mark.parametrize("storage", ["sqlite", "ducklake"])
def test_a_join_reads_and_writes_tables_in_other_storage(tmp_path, storage):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as con:
        try:
            con.load_extension(storage)
        except duckdb.IOException:
            pytest.skip(f"DuckDB's {storage} extension is not installed")
        con.execute(f"ATTACH '{storage}:{tmp_path / 'shop'}' AS shop; USE shop")
        create(con, t="FROM (VALUES (1, 0), (2, 1), (3, 4)) t(id, x)")

        con.begin()
        with pytest.raises(duckgower.GowerError, match="transaction"):
            duckgower.register(con)
        con.commit()

        duckgower.register(con)
        create(con, found="SELECT left_row.id, similarity FROM gower.knn('t', k := 1)")
        assert one(con, "SELECT list(similarity ORDER BY id) FROM found") == [0.75, 0.75, 0.25]
