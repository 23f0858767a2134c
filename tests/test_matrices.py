"""distance_matrix and neighbor_graph, alone and in the hands of SciPy and scikit-learn."""

from itertools import combinations

import numpy as np
import pyarrow as pa
import pytest
import reference
from conftest import cases, create, rows
from hypothesis import given
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import squareform
from sklearn.cluster import DBSCAN, HDBSCAN

import duckgower

each_measure = pytest.mark.parametrize("measure", reference.MEASURES)


@each_measure
@given(case=cases())
def test_the_matrix_is_condensed_in_scipys_order_with_one_where_undefined(con, measure, case):
    case.store(con)
    expected = [
        float(1 - (getattr(reference.compare(case.schema, a, b), measure) or 0))
        for a, b in combinations(case.right, 2)
    ]
    found = duckgower.distance_matrix(con, "r", schema="s", measure=measure)
    assert found.dtype == np.float64
    assert found.tolist() == pytest.approx(expected, abs=1.5e-12)


@each_measure
@given(case=cases())
def test_the_graph_starts_with_the_row_itself_and_is_padded(con, measure, case):
    case.store(con)
    indices, distances = duckgower.neighbor_graph(con, "r", k=8, schema="s", measure=measure)
    for row, found in enumerate(reference.knn(case.schema, case.right, k=7, measure=measure)):
        lacking = 7 - len(found)
        assert indices[row].tolist() == [row, *(match.right for match in found), *[-1] * lacking]
        expected = [0, *(float(1 - getattr(match.scores, measure)) for match in found)]
        assert distances[row].tolist() == pytest.approx(expected + [np.inf] * lacking, abs=1.5e-12)


def test_a_matrix_of_several_chunks_keeps_the_tables_order(con):
    create(con, t="SELECT i * 7919 % 2500 + 5 AS x, i % 7 AS ignored FROM range(2500) t(i)")
    x = np.arange(2500) * 7919 % 2500
    found = squareform(duckgower.distance_matrix(con, "t", exclude=["ignored"]))
    assert np.abs(found - np.abs(x[:, None] - x) / 2499).max() < 1e-12


@pytest.mark.parametrize("size", [0, 1])
def test_too_few_rows_for_a_pair_give_empty_answers(con, size):
    create(con, t=f"SELECT 5 AS x FROM range({size})")
    assert duckgower.distance_matrix(con, "t").shape == (0,)
    indices, _ = duckgower.neighbor_graph(con, "t", k=3)
    assert indices.tolist() == [[0, -1, -1]] * size


def test_linkage_and_hdbscan_take_the_matrix(penguins):
    create(penguins, t="FROM penguins WHERE sex IS NOT NULL")
    species = [name for (name,) in rows(penguins, "SELECT species FROM t")]
    matrix = duckgower.distance_matrix(penguins, "t", exclude=["island", "sex", "year"])
    by_linkage = fcluster(linkage(matrix, "average"), 3, "maxclust")
    by_density = HDBSCAN(30, metric="precomputed", copy=True).fit_predict(squareform(matrix))
    for labels in by_linkage, by_density:
        assert len(set(labels)) == len(set(zip(species, labels, strict=True))) == 3


def test_dbscan_takes_the_graph_and_zero_distances_survive(con):
    create(con, t="SELECT i % 2 * 10 + 5 AS x FROM range(8) t(i)")
    indices, distances = duckgower.neighbor_graph(con, "t", k=4)
    assert indices[:, 0].tolist() == list(range(8))
    assert not distances.any()
    graph = csr_array((distances.ravel(), indices.ravel(), np.arange(0, 33, 4)))
    labels = DBSCAN(0.1, min_samples=4, metric="precomputed").fit_predict(graph)
    assert labels.tolist() == [0, 1] * 4


def test_a_matrix_that_cannot_fit_is_refused_with_its_size_and_the_alternatives(con):
    con.execute("CREATE VIEW t AS SELECT i % 9 AS x FROM range(2000000) t(i)")
    with pytest.raises(duckgower.GowerError, match=r"\d [GT]i?B") as caught:
        duckgower.distance_matrix(con, "t")
    assert "neighbor_graph" in str(caught.value)
    assert "gower.cluster" in str(caught.value)


def test_a_callers_frame_is_found_under_any_name(con):
    source = pa.table({"x": [0, 5, 20]})  # noqa: F841
    schema = pa.table({"attribute": ["x"], "min": [0], "max": [100]})  # noqa: F841
    assert duckgower.distance_matrix(con, "source", "schema").tolist() == [0.05, 0.2, 0.15]


def test_rows_keep_their_order_when_duckdb_is_told_not_to_care(con):
    con.execute("SET preserve_insertion_order = false; SET threads = 4")
    x = np.arange(300_000)
    con.register("t", pa.Table.from_batches(pa.table({"x": x * x}).to_batches(1000)))
    indices, _ = duckgower.neighbor_graph(con, "t", k=2)
    assert (indices[10_000:, 1] == x[10_000:] - 1).all()


def test_a_stream_that_can_be_read_only_once_gives_the_whole_matrix(con):
    stream = pa.table({"x": [0, 5, 20]}).to_reader()  # noqa: F841
    assert duckgower.distance_matrix(con, "stream").tolist() == [0.25, 1, 0.75]


@pytest.mark.parametrize("k", [10**12, 10**30])
def test_a_graph_that_cannot_fit_is_refused(con, k):
    create(con, t="SELECT i * i AS x FROM range(9) t(i)")
    with pytest.raises(duckgower.GowerError, match="use a smaller k"):
        duckgower.neighbor_graph(con, "t", k=k)
