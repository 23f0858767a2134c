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

FITTED = """
WITH known AS (SELECT * FROM {{ ref("birds") }})
SELECT * FROM gower.fit('known')
"""
NEAREST = """
WITH
known AS (SELECT * FROM {{ ref("birds") }}),
weights AS (SELECT * FROM {{ ref("fitted").render() }})
SELECT left_row.id, right_row.id AS nearest_id FROM gower.knn('known', k := 1, schema := 'weights')
"""
QUOTED = """SELECT left_row.id FROM gower.knn('{{ ref("birds") }}', k := 1)"""


@pytest.fixture
def project(tmp_path):
    """The example, with two more models: a fitted schema, and a join that uses it."""
    leftovers = shutil.ignore_patterns("target", "logs", "*.duckdb")
    for folder in ("dbt", "data"):
        shutil.copytree(EXAMPLES / folder, tmp_path / folder, ignore=leftovers)
    (tmp_path / "dbt" / "models" / "fitted.sql").write_text(FITTED)
    (tmp_path / "dbt" / "models" / "nearest.sql").write_text(NEAREST)
    return tmp_path / "dbt"


def build(project, *options):
    """The database that dbt built."""
    done = subprocess.run(
        [Path(sys.executable).with_name("dbt"), "build", "--profiles-dir", ".", *options],
        cwd=project,
        env=os.environ | {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return duckdb.connect(project / "penguins.duckdb", read_only=True)


def test_dbt_joins_an_external_source_to_a_model_by_a_seeded_schema(penguins, project):
    (project / "models" / "quoted.sql").write_text(QUOTED)
    expected = penguins.execute(f"""
        WITH
        l AS (FROM penguins WHERE year = 2009),
        r AS (FROM penguins WHERE year < 2009 AND body_mass_g IS NOT NULL)
        SELECT left_row.id, rank, right_row.id, similarity, lower_bound, upper_bound
        FROM gower.knn('l', 'r', k := 3, schema := '{project / "seeds" / "penguin_schema.csv"}')
        ORDER BY 1, 2
    """).fetchall()
    assert len(expected) == 3 * 120
    with build(project) as built:
        assert built.execute("FROM lookalikes ORDER BY id, rank").fetchall() == expected
        assert len(built.table("nearest")) == len(built.table("quoted")) == 342


def test_a_dry_run_builds_the_models_without_rows(project):
    with build(project, "--empty") as built:
        assert built.table("lookalikes").columns[:3] == ["id", "rank", "lookalike_id"]
        assert len(built.table("lookalikes")) == len(built.table("nearest")) == 0
