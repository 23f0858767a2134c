"""Both example notebooks, run from top to bottom by their own hosts."""

import os
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def lookalikes(penguins):
    """What both notebooks should find: (id, rank, look-alike, similarity, bounds)."""
    return penguins.execute("""
        CREATE TABLE s AS FROM gower.fit('penguins');
        UPDATE s SET weight = 2 WHERE attribute = 'species';
        SELECT left_row.id, rank, right_row.id, similarity, lower_bound, upper_bound
        FROM gower.knn('penguins', k := 3, schema := 's') ORDER BY 1, 2
    """).fetchall()


def test_the_jupyter_notebook_runs(lookalikes, monkeypatch, tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("HOME", str(tmp_path))  # No kernel or setting of the user's is found.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PLOOMBER_STATS_ENABLED", "false")
    monkeypatch.setenv("PLOOMBER_VERSION_CHECK_DISABLED", "true")
    monkeypatch.setenv("PYTHONWARNINGS", "ignore:PySpark")  # JupySQL imports it if it is there.
    notebook = nbformat.read(EXAMPLES / "jupyter_notebook.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    assert all(cell.source.startswith(("%%sql", "%sqlplot")) for cell in cells[1:])

    nbclient.execute(notebook, cwd=str(EXAMPLES), timeout=180)

    # JupySQL prints some errors and carries on.
    assert [out for cell in cells for out in cell.outputs if out.get("name") == "stderr"] == []
    texts = (cell.outputs[-1].data["text/plain"] for cell in cells[1:-1])
    fitted, _, joined, explained, plotted = texts
    assert "quantitative" in fitted
    assert all(str(row[3]) in joined for row in lookalikes[:9])
    assert "sex" in explained
    assert "░█" in plotted
    assert any("image/png" in out.get("data", {}) for out in cells[-1].outputs)


def test_the_marimo_notebook_runs(lookalikes):
    pytest.importorskip("marimo")
    _, names = runpy.run_path(str(EXAMPLES / "marimo_notebook.py"))["app"].run()
    assert names["lookalikes"].rows() == lookalikes
    assert names["explanation"].filter(comparable=False)["attribute"].to_list() == ["sex"]
    bars = names["plot"]["from 0 to 1"].to_list()
    assert bars
    assert all(bar.endswith("█") for bar in bars)


def test_every_public_macro_has_a_description(con):
    macros = con.execute("""
        SELECT function_name, comment FROM duckdb_functions()
        WHERE database_name = 'gower' AND NOT starts_with(function_name, '_')
    """).fetchall()
    assert {"similarity", "fit", "knn", "cluster"} <= {name for name, _ in macros}
    assert [name for name, comment in macros if not comment] == []
