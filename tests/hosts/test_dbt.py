"""`dbt build` on a copy of the example project."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

pytest.importorskip("dbt.adapters.duckdb")

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_dbt_builds_a_model_on_gower_knn_from_a_seeded_schema(penguins, tmp_path):
    leftovers = shutil.ignore_patterns("target", "logs", "*.duckdb")
    for folder in ("dbt", "data"):
        shutil.copytree(EXAMPLES / folder, tmp_path / folder, ignore=leftovers)
    project = tmp_path / "dbt"
    done = subprocess.run(
        [Path(sys.executable).with_name("dbt"), "build", "--profiles-dir", "."],
        cwd=project,
        env=os.environ | {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr

    expected = penguins.execute(f"""
        SELECT left_row.id, rank, right_row.id, similarity, lower_bound, upper_bound
        FROM gower.knn('penguins', k := 3, schema := '{project / "seeds" / "penguin_schema.csv"}')
        ORDER BY 1, 2
    """).fetchall()
    assert len(expected) == 3 * 344
    with duckdb.connect(project / "penguins.duckdb", read_only=True) as built:
        assert built.execute("FROM lookalikes ORDER BY id, rank").fetchall() == expected
