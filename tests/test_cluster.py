"""gower.cluster: good medoids, repeatable results, and the recipe for new rows."""

import sys
from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest
import reference
from conftest import create, dicts, one, refusal, rows, store

MEMBERS = "SELECT member.id, cluster, medoid.id, similarity FROM gower.cluster({}) ORDER BY 1"
BLOBS = """
    SELECT i AS id, i % 4 * 100 + i * 7919 % 23 AS x, nullif(i * 31 % 17, 0) AS y,
        'kind ' || i % 4 AS z
    FROM range({}) t(i)
"""


def test_every_row_gets_a_cluster_whose_medoid_is_one_of_its_members(penguins):
    columns = penguins.sql("FROM gower.cluster('penguins', 3)").columns
    assert columns == ["member", "cluster", "medoid", "similarity", "silhouette"]
    found = rows(penguins, MEMBERS.format("'penguins', 3"))
    assert [row[0] for row in found] == list(range(1, 345))
    own = {(cluster, medoid) for member, cluster, medoid, _ in found if member == medoid}
    assert own == {(cluster, medoid) for _, cluster, medoid, _ in found}
    assert sorted(cluster for cluster, _ in own) == [1, 2, 3]


@pytest.mark.parametrize(("preset", "options"), [("balanced", ""), ("gower", ", schema := 's'")])
def test_a_small_table_gets_the_best_medoids(con, preset, options):
    create(con, t=BLOBS.format(12), s=f"FROM gower.fit('t', preset := '{preset}')")
    schema, table = dicts(con, "FROM s"), dicts(con, "FROM t")
    matrix = [[reference.compare(schema, a, b).similarity for b in table] for a in table]
    best = max(
        sum(max(row[medoid] for medoid in medoids) for row in matrix)
        for medoids in combinations(range(1, 12), 4)  # The first row has a gap.
    )
    found = one(con, f"SELECT sum(similarity) FROM gower.cluster('t', 4 {options})")
    assert found == pytest.approx(best)


def test_a_table_too_large_for_a_matrix_finds_its_groups_the_same_way_twice(con):
    create(con, t=BLOBS.format(30_000))
    found = rows(con, MEMBERS.format("'t', 4, seed := 7"))
    assert len(found) == 30_000
    assert len({(member % 4, cluster) for member, cluster, *_ in found}) == 4
    assert {cluster for _, cluster, *_ in found} == {1, 2, 3, 4}
    con.execute("SET threads = 1")
    assert rows(con, MEMBERS.format("'t', 4, seed := 7")) == found


def test_the_same_seed_gives_the_same_clusters(penguins):
    query = MEMBERS.format("'penguins', 12, seed := 3")
    assert rows(penguins, query) == rows(penguins, query)


@pytest.mark.parametrize("measure", ["similarity", "lower_bound"])
def test_knn_against_the_medoids_gives_the_source_rows_their_clusters_back(penguins, measure):
    create(
        penguins,
        s="FROM gower.fit('penguins')",
        members=f"FROM gower.cluster('penguins', 6, schema := 's', measure := '{measure}')",
        medoids="SELECT DISTINCT cluster, medoid.* FROM members ORDER BY cluster",
    )
    assigned = rows(
        penguins,
        "SELECT left_row.id, right_row.cluster, similarity FROM gower.knn('penguins', 'medoids', "
        f"k := 1, schema := 's', measure := '{measure}', min_overlap := 0) ORDER BY 1",
    )
    expected = rows(penguins, "SELECT member.id, cluster FROM members ORDER BY 1")
    assert [row[:2] for row in assigned] == expected


def test_a_nearly_empty_row_is_no_medoid_unless_min_overlap_allows_it(con):
    create(
        con,
        t="SELECT i AS id, 'a' AS w, i * i AS x, 'n' || i AS y, -i AS z FROM range(6) t(i) "
        "UNION ALL BY NAME SELECT 6 AS id, 'a' AS w",
    )
    query = "SELECT DISTINCT medoid.id FROM gower.cluster('t', 1, min_overlap := ?)"
    assert one(con, query, 0) == 6
    assert one(con, query, 0.5) != 6


def test_a_row_with_no_similarity_still_gets_a_cluster(con):
    create(con, t="FROM (VALUES (1, 0), (2, 1), (3, 9), (4, NULL)) t(id, x)")
    *_, (member, cluster, _, similarity) = rows(con, MEMBERS.format("'t', 2"))
    assert (member, similarity) == (4, None)
    assert cluster in (1, 2)


def test_a_missing_extra_is_named(penguins, monkeypatch):
    monkeypatch.setitem(sys.modules, "kmedoids", None)
    message = refusal(penguins, "FROM gower.cluster('penguins', 3)")
    assert "duckgower[cluster]" in message.splitlines()[0]


@pytest.mark.parametrize("groups", [2, 3, 6])
def test_the_number_of_clusters_is_chosen(con, groups):
    random, group = np.random.default_rng(groups), np.arange(300) % groups
    columns = {f"x{at}": random.normal((group == at) * 10) for at in range(groups)}
    store(con, "t", pa.table({"id": np.arange(300)} | columns))
    found = rows(con, MEMBERS.format("'t'"))
    assert len({(member % groups, cluster) for member, cluster, *_ in found}) == groups
    assert found == rows(con, MEMBERS.format(f"'t', {groups}"))


def test_the_silhouette_compares_the_own_medoid_with_the_next(con):
    create(con, t="SELECT unnest([0, 1, 3, 17, 20, 21, 60, 61, 63]) AS x")
    query = "SELECT silhouette FROM gower.cluster('t', ?) ORDER BY member.x"
    expected = [1 - 1 / 20, 1, 1 - 2 / 17, 1 - 3 / 16, 1, 1 - 1 / 20, 1 - 1 / 40, 1, 1 - 2 / 43]
    assert [value for (value,) in rows(con, query, 3)] == pytest.approx(expected)
    assert set(rows(con, query, 1)) == {(None,)}


@pytest.mark.parametrize("values", ["[]", "[1.5]", "[1.5, 1.5, 1.5]", "[1.5, 7]"])
def test_a_tiny_table_needs_no_number_of_clusters(con, values):
    create(con, t=f"SELECT unnest({values}::DOUBLE[]) AS x")
    assert len(rows(con, "FROM gower.cluster('t')")) == one(con, "SELECT count(*) FROM t")


def test_medoids_have_no_gaps_unless_min_overlap_allows_them(con):
    random = np.random.default_rng(0)
    holed = {name: pa.array(random.random(200), mask=random.random(200) < 0.1) for name in "wxyz"}
    store(con, "t", pa.table(holed))
    query = "SELECT DISTINCT medoid FROM gower.cluster('t', 4 {})"
    assert not any(None in medoid.values() for (medoid,) in rows(con, query.format("")))
    lenient = rows(con, query.format(", min_overlap := 0.5"))
    assert any(None in medoid.values() for (medoid,) in lenient)


def test_equal_weights_and_min_overlap_restore_the_clusters_of_the_first_release(penguins):
    create(penguins, s="FROM gower.fit('penguins')")
    query = """SELECT medoid.id, count(*) FROM gower.cluster(
        'penguins', 5, schema := 's', min_overlap := 0.5) GROUP BY 1 ORDER BY 1"""
    assert rows(penguins, query) == [(72, 76), (135, 86), (197, 61), (231, 63), (278, 58)]
