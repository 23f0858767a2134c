"""Both example notebooks, run from top to bottom by their own hosts."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def lookalikes(penguins):
    """What both notebooks should find: (bird, look-alike, rank, similarity)."""
    return penguins.execute("""
        CREATE TABLE s AS FROM gower.fit('penguins');
        UPDATE s SET weight = 2 WHERE attribute = 'species';
        SELECT left_row.id, right_row.id, rank, round(similarity, 3)
        FROM gower.knn('penguins', k := 3, schema := 's') ORDER BY 1, rank
    """).fetchall()


def printed_rows(cell):
    """The cells of the table that JupySQL printed, without its headings."""
    lines = cell.outputs[-1].data["text/plain"].splitlines()
    rows = [line.strip("|").split("|") for line in lines if line.startswith("|")]
    return [[value.strip() for value in row] for row in rows[1:]]


@pytest.mark.usefixtures("jupyter")
def test_the_jupyter_notebook_runs_on_a_data_frame(lookalikes):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(EXAMPLES / "jupyter_notebook.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)

    nbclient.execute(notebook, cwd=str(EXAMPLES), timeout=180)

    # JupySQL prints some errors and carries on.
    remarks = [out.text for cell in cells for out in cell.outputs if out.get("name") == "stderr"]
    assert [remark for remark in remarks if not remark.startswith("duckgower: compiling")] == []
    *_, joined, explained, drawn, doubtful = cells
    assert [tuple(map(float, row[:4])) for row in printed_rows(joined)] == lookalikes[:9]
    assert ["sex", "male", "None", "1.0", "None"] in printed_rows(explained)
    assert "image/png" in drawn.outputs[-1].data
    assert {(row[2], row[3]) for row in printed_rows(doubtful)} == {("3", "1.0")}


def test_the_marimo_notebook_runs(lookalikes):
    pytest.importorskip("marimo")
    _, names = runpy.run_path(str(EXAMPLES / "marimo_notebook.py"))["app"].run()
    assert [row[:4] for row in names["lookalikes"].rows()] == lookalikes
    assert ("sex", "male", None, 1.0, None) in names["why"].rows()
    assert [bar.get_width() for bar in names["axes"].patches][:4] == [1, 1, 0.95, 0.83]
    assert names["doubtful"]["columns_compared"][0] == 3
