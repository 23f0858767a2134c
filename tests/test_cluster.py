"""gower.cluster: good medoids, repeatable results, and the recipe for new rows."""

import sys
from itertools import combinations

import pytest
import reference
from conftest import create, dicts, one, refusal, rows

MEMBERS = "SELECT member.id, cluster, medoid.id, similarity FROM gower.cluster({}) ORDER BY 1"
BLOBS = """
    SELECT i AS id, i % 4 * 100 + i * 7919 % 23 AS x, nullif(i * 31 % 17, 0) AS y,
        'kind ' || i % 4 AS z
    FROM range({}) t(i)
"""


def test_every_row_gets_a_cluster_whose_medoid_is_one_of_its_members(penguins):
    columns = penguins.sql("FROM gower.cluster('penguins', 3)").columns
    assert columns == ["member", "cluster", "medoid", "similarity"]
    found = rows(penguins, MEMBERS.format("'penguins', 3"))
    assert [row[0] for row in found] == list(range(1, 345))
    own = {(cluster, medoid) for member, cluster, medoid, _ in found if member == medoid}
    assert own == {(cluster, medoid) for _, cluster, medoid, _ in found}
    assert sorted(cluster for cluster, _ in own) == [1, 2, 3]


def test_a_small_table_gets_the_best_medoids(con):
    create(con, t=BLOBS.format(12))
    schema, table = dicts(con, "FROM gower.fit('t')"), dicts(con, "FROM t")
    matrix = [[reference.compare(schema, a, b).similarity for b in table] for a in table]
    best = max(
        sum(max(row[medoid] for medoid in medoids) for row in matrix)
        for medoids in combinations(range(12), 4)
    )
    assert one(con, "SELECT sum(similarity) FROM gower.cluster('t', 4)") == pytest.approx(best)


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
