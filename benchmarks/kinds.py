"""Texts, vectors and points, against the library that each would otherwise be searched with."""

from collections.abc import Iterator
from pathlib import Path

import faiss
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.spatial import cKDTree

from benchmarks.harness import Connection, Ratio, best_time, time_join
from benchmarks.peers import THREADS, check_distances
from benchmarks.tables import store
from duckgower.measures import EARTH_RADIUS

_JOIN = "gower.knn('l', 'r')"


def names(con: Connection, data: Path) -> Iterator[Ratio]:
    people, random = (
        pq.read_table(data / "linkage/historical_50k.parquet"),
        np.random.default_rng(0),
    )
    given, family = (people[name].drop_null().to_numpy() for name in ("first_name", "surname"))
    left, right = (
        random.choice(given, n) + " " + random.choice(family, n) for n in (20_000, 200_000)
    )
    store(con, "l", {"name": left})
    store(con, "r", {"name": right})
    con.execute("CREATE OR REPLACE TABLE choices AS SELECT 'name' AS attribute, 'text' AS kind")
    ours = time_join(con, "gower.knn('l', 'r', schema := 'choices')")
    sample, scorer = left[:1_000], Levenshtein.normalized_similarity
    theirs = best_time(lambda: cdist(sample, right, scorer=scorer, workers=THREADS))
    yield Ratio(
        "20,000 × 200,000 full names", "rapidfuzz `cdist`", ours, theirs * len(left) / len(sample)
    )


def vectors(con: Connection, _: Path) -> Iterator[Ratio]:
    random, units = np.random.default_rng(0), []
    for name, rows in (("l", 5_000), ("r", 100_000)):
        embeddings = random.standard_normal((rows, 384), np.float32)
        units.append(embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True))
        columns = {
            "embedding": pa.FixedSizeListArray.from_arrays(embeddings.ravel(), 384),
            "x": random.normal(size=rows),
            "y": random.gamma(2, size=rows),
            "z": random.random(rows),
            "label": np.char.add("label ", random.integers(10, size=rows).astype(str)),
        }
        store(con, name, columns)
    faiss.omp_set_num_threads(THREADS)
    flat, found = faiss.IndexFlatIP(384), []
    flat.add(units[1])
    theirs, peer = (
        best_time(lambda: found.append(flat.search(units[0], 5))),
        "FAISS flat inner product",
    )
    work = "5,000 × 100,000 vectors of 384"
    yield Ratio(
        f"{work}, with 3 numbers and a label",
        f"{peer}, vectors alone",
        time_join(con, _JOIN),
        theirs,
    )
    ours = time_join(con, "gower.knn('l', 'r', exclude := ['x', 'y', 'z', 'label'])")
    check_distances(con, 1 - found[0][0], 1e-5)
    yield Ratio(work, peer, ours, theirs)


def points(con: Connection, _: Path) -> Iterator[Ratio]:
    random, units, found = np.random.default_rng(0), [], []
    for name, rows in (("l", 500_000), ("r", 1_000_000)):
        degrees = random.uniform(25, 50, rows), random.uniform(-125, -65, rows)
        store(con, name, {"place": pa.StructArray.from_arrays(degrees, ["lat", "lon"])})
        lat, lon = np.radians(degrees)
        units.append(
            np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
        )
    ours = time_join(con, _JOIN)
    theirs = best_time(lambda: found.append(cKDTree(units[1]).query(units[0], 5, workers=THREADS)))
    [(radius,)] = con.execute("SELECT max(radius) FROM gower.fit('r')").fetchall()
    check_distances(con, 2 * EARTH_RADIUS * np.arcsin(found[0][0] / 2) / radius, 1e-9)
    yield Ratio("500,000 × 1,000,000 points", "cKDTree", ours, theirs)
