"""UMAP takes neighbor_graph as its precomputed neighbours."""

import numpy as np
import pytest

import duckgower


@pytest.mark.filterwarnings("ignore:precomputed_knn", "ignore:n_jobs", "ignore:compatibility")
def test_umap_keeps_the_species_together(penguins):
    umap = pytest.importorskip("umap")
    penguins.execute("CREATE TABLE birds AS FROM penguins WHERE body_mass_g IS NOT NULL")
    graph = duckgower.neighbor_graph(penguins, "birds", k=15, exclude=["species", "year"])
    species = penguins.sql("SELECT species FROM birds").fetchnumpy()["species"]

    mapper = umap.UMAP(n_neighbors=15, precomputed_knn=graph, random_state=0)
    places = mapper.fit_transform(np.zeros((len(species), 1)))  # So only the graph can tell it.

    assert places.shape == (342, 2)
    gaps = np.linalg.norm(places[:, None] - places, axis=2)
    np.fill_diagonal(gaps, np.inf)
    assert (species[gaps.argmin(axis=1)] == species).mean() > 0.9
