"""`duckgower compile` piped into the real DuckDB command line, which has no Python."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("duckdb_cli")

DUCKGOWER, DUCKDB = (Path(sys.executable).with_name(name) for name in ("duckgower", "duckdb"))
COLUMNS = (
    "left_row.id, rank, right_row.id AS other, similarity, lower_bound, upper_bound, corrected"
)


def test_piped_macros_stay_in_the_database_and_give_the_rows_of_gower_knn(penguins, tmp_path):
    schema, birds, database = (tmp_path / name for name in ("s.csv", "birds.csv", "zoo.duckdb"))
    penguins.execute(f"COPY penguins TO '{birds}'")
    penguins.execute(f"COPY (FROM gower.fit('penguins')) TO '{schema}'")

    command = [DUCKGOWER, "compile", schema, "--name", "birds"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as compiler:
        subprocess.run([DUCKDB, "-bail", database], stdin=compiler.stdout, check=True, timeout=120)
    assert compiler.returncode == 0

    query = f"SELECT {COLUMNS} FROM birds_knn('{birds}', k := 3) ORDER BY 1, 2"
    printed = subprocess.check_output([DUCKDB, "-json", database, query], timeout=120)
    expected = penguins.execute(
        f"SELECT {COLUMNS} FROM gower.knn('penguins', k := 3, schema := '{schema}') ORDER BY 1, 2"
    ).fetchall()
    assert len(expected) == 3 * 344
    assert [tuple(row.values()) for row in json.loads(printed)] == expected
