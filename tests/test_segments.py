"""A join of tables that exceed the memory allowed gives what it would give with room to spare."""

import pytest
from conftest import create, dicts, refusal, rows

from duckgower.host import calls, loader
from duckgower.jobs import sampling, segments

MIXED = """
SELECT
    i AS id, hash(i, 1) % 7 AS x, nullif(hash(i, 2) % 5, 0) / 4 AS y,
    ['ash', 'Elm', 'elm ', NULL][1 + (hash(i, 3) % 4)::INT] AS tree, hash(i, 4) % 3 = 0 AS tall,
    (['low', 'high']::ENUM('low', 'high')[])[1 + i % 2] AS grade,
    list_distinct([hash(i, 5) % 4, hash(i, 6) % 4]) AS tags, repeat(md5(i::TEXT), 9) AS essay
FROM range({}, {}) t(i)
"""


@pytest.fixture
def cramp(monkeypatch):
    """A function that leaves Python room for a few hundred rows, and returns what is then seen."""
    seen = {"segments": 0, "files": 0}

    def counted(owner, name, what):
        original = getattr(owner, name)

        def count(*arguments):
            seen[what] += 1
            return original(*arguments)

        monkeypatch.setattr(owner, name, count)

    def cramp():
        monkeypatch.setattr(calls, "_SHARE_OF_LIMIT", 0)
        monkeypatch.setattr(calls, "_LEAST_ALLOWANCE", 40_000)
        monkeypatch.setattr(sampling, "EVEN_ROWS", 40)
        monkeypatch.setattr(sampling, "MOST_TEXTS", 30)
        counted(segments.SegmentedJoin, "_joined", "segments")
        counted(loader._Spill, "__init__", "files")
        return seen

    return cramp


def results(con, call):
    columns = "left_row.id, right_row.id, * EXCLUDE (left_row, right_row)"
    return rows(con, f"SELECT {columns} FROM gower.{call} ORDER BY 1, 2")


@pytest.mark.parametrize(
    "call",
    [
        "knn('l', 'r', k := 7)",
        "knn('l', 'r', k := 10_000, threshold := 0.7, measure := 'lower_bound')",
        "knn('r', 'l', k := 2, match_on := ['tree'], within := {'x': 1})",
        "knn('r', k := 3, exclude := ['tags', 'y'])",
        "pairs('l', 'r', threshold := 0.8)",
        "pairs('r', threshold := 0.95, measure := 'upper_bound')",
    ],
)
def test_segments_change_no_match_and_no_tie(con, cramp, tmp_path, call):
    create(con, l=MIXED.format(1000, 1020), r=MIXED.format(0, 400))
    con.execute(f"SET temp_directory = '{tmp_path / 'spill'}'")
    expected, seen = results(con, call), cramp()
    assert expected
    assert results(con, call) == expected
    assert seen["segments"] > 1
    assert seen["files"] == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("text", "md5(i::TEXT) || md5((-i)::TEXT)"),
        ("set", "[(hash(i, n) % 200)::UTINYINT FOR n IN range(20)]"),
        ("vector", "[(hash(i, n) % 200)::FLOAT FOR n IN range(64)]"),
    ],
)
def test_what_an_encoded_value_takes_counts_against_the_limit(con, cramp, kind, cell):
    create(con, r=f"SELECT i AS id, {cell} AS x FROM range(100) t(i)", l="FROM r LIMIT 5")
    create(con, s=f"SELECT 'x' AS attribute, '{kind}' AS kind")
    expected, seen = results(con, "knn('l', 'r', schema := 's')"), cramp()
    assert results(con, "knn('l', 'r', schema := 's')") == expected
    assert seen["segments"] > 1


@pytest.mark.parametrize("folder", ["", "/no/such/folder"])
def test_without_a_temporary_folder_the_rows_stay_in_memory(con, cramp, folder):
    create(con, l=MIXED.format(1000, 1020), r=MIXED.format(0, 400))
    con.execute(f"SET temp_directory = '{folder}'")
    expected, seen = results(con, "knn('l', 'r')"), cramp()
    assert results(con, "knn('l', 'r')") == expected
    assert seen["segments"] > 1


def test_a_full_disk_is_named(con, cramp, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    create(con, r=MIXED.format(0, 400))
    cramp()
    monkeypatch.setattr(loader._Spill, "write", fail)
    assert "temp_directory" in refusal(con, "FROM gower.knn('r')")


TRICKY = """
SELECT
    i * 7 % 3000 + 1 AS n,
    if(i = 1234, 1e6, hash(i) % 100) AS outlier,
    if(i IN (777, 2222), 9999, 20 + i % 50) AS age,
    if(i % 9 = 4, -1, hash(i, 1) % 90) AS answer,
    if(i = 1717, 'N/A', 'c' || i % 5) AS label,
    if(i = 2001, '?', 'p' || i % 700) AS place,
    'u' || i AS name,
    'v' || if(i = 2903, 101, i) AS nearly_unique,
    if(i = 2903, 101, i) AS customer_id,
    printf('%d,5', if(i = 1501, 90000, i)) AS amount,
    if(i = 1999, 3, NULL) AS rare,
    {'lat': hash(i, 2) % 50, 'lon': i % 90} AS spot
FROM range(3000) t(i)
"""
SCALED = """
FROM VALUES ('outlier', 'normal'), ('age', 'iqr'), ('n', 'empirical'), ('rare', 'range')
t(attribute, scale)
"""


@pytest.mark.filterwarnings("ignore::duckgower.GowerWarning")
@pytest.mark.parametrize("schema", ["NULL", "'s'"])
def test_a_table_in_segments_is_fitted_as_if_it_were_whole(con, cramp, monkeypatch, schema):
    create(con, r=TRICKY, l="FROM r LIMIT 1", s=SCALED)
    expected = dicts(con, f"FROM gower.fit('r', schema := {schema})")
    cramp()
    monkeypatch.setattr(calls, "_LEAST_ALLOWANCE", 300_000 if schema == "NULL" else 100_000)
    fitted = []
    monkeypatch.setattr(
        segments, "fit_stored", lambda *sides: fitted.extend(sampling.fit_stored(*sides)) or fitted
    )
    rows(con, f"FROM gower.knn('l', 'r', schema := {schema})")
    entries, _, sample = fitted
    assert sample.rows < 1000
    for entry, cells in zip(entries, expected, strict=True):
        found = {cell: getattr(entry, cell) for cell in cells}
        assert {c: list(v) if isinstance(v, tuple) else v for c, v in found.items()} == cells
