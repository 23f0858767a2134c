"""What a table macro holds and says while it runs."""

import re

import pytest
from conftest import create, neighbours

from duckgower.host import loader, sessions

ESSAY = "repeat('lorem ', 100) || {} || repeat(' ipsum', 100)"


@pytest.fixture
def loaded_bytes(monkeypatch):
    """The size of each table that reaches a job."""
    sizes, assemble = [], loader.Loader.table

    def measured(self):
        table = assemble(self)
        sizes.append(sum(chunk.nbytes for each in table.columns.values() for chunk in each.chunks))
        return table

    monkeypatch.setattr(loader.Loader, "table", measured)
    return sizes


@pytest.mark.parametrize("exclude", ["[]", "['essay']"])
def test_long_text_that_is_not_compared_is_not_kept(con, loaded_bytes, exclude):
    create(
        con, t="SELECT i AS id, i * i AS x, repeat(md5(i::TEXT), 32) AS essay FROM range(3000) t(i)"
    )
    create(con, bare="SELECT id, x FROM t")
    found = neighbours(con, f"gower.knn('t', exclude := {exclude})")
    assert max(loaded_bytes) < 3000 * 1024 / 8
    assert found == neighbours(con, "gower.knn('bare')")


def test_long_labels_that_differ_only_in_the_middle_stay_different(con):
    create(con, t=f"SELECT i AS id, {ESSAY.format('i % 3')} AS label FROM range(30) t(i)")
    create(con, short="SELECT i AS id, 'n' || i % 3 AS label FROM range(30) t(i)")
    assert neighbours(con, "gower.knn('t', k := 12)") == neighbours(
        con, "gower.knn('short', k := 12)"
    )


@pytest.mark.parametrize("enabled", [True, False])
def test_a_join_reports_progress_if_the_progress_bar_is_on(con, monkeypatch, capsys, enabled):
    monkeypatch.setattr(sessions, "_PROGRESS_SECONDS", 0)
    create(con, t="SELECT hash(i) % 99999 AS x, hash(-i) % 99999 AS y FROM range(40000) t(i)")
    con.execute(f"SET enable_progress_bar = {enabled}; SET enable_progress_bar_print = true")
    con.execute("SELECT count(*) FROM gower.knn('t')").fetchall()
    shares = [int(each) for each in re.findall(r"gower\.knn: (\d+)%", capsys.readouterr().err)]
    assert shares == sorted(shares)
    assert any(0 < share < 100 for share in shares) == enabled
