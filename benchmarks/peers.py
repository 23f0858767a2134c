"""The other tools. Reading and encoding their input is never timed."""

import os
import subprocess
import tempfile
from pathlib import Path

import faiss
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from benchmarks.harness import Connection, best_time
from benchmarks.tables import is_number, one_hot

THREADS = 2
Distances = NDArray[np.float64]


def run_r(con: Connection, table: str, program: str) -> tuple[float, Path]:
    """Run R code that sees a table as `data` and calls `timed(...)` once. It may write `out`."""
    folder = Path(tempfile.mkdtemp(prefix="duckgower-benchmark"))
    types = {name: kind for name, kind, *_ in con.execute(f"DESCRIBE {table}").fetchall()}
    kinds = is_number(con, table)
    columns = [f'epoch("{name}")' if "TIME" in types[name] else f'"{name}"' for name in kinds]
    named = ", ".join(f'{column} AS "{name}"' for column, name in zip(columns, kinds, strict=True))
    con.execute(f"COPY (SELECT {named} FROM {table} ORDER BY id) TO '{folder / 'data.csv'}'")
    classes = ", ".join("'numeric'" if number else "'factor'" for number in kinds.values())
    script = f"""
        data <- read.csv('data.csv', colClasses = c({classes}), na.strings = '')
        timed <- function(work) cat(system.time(work)[['elapsed']])
        out <- 'out.csv'
        {program}"""
    (folder / "peer.R").write_text(script)
    environment = {**os.environ, "OMP_WAIT_POLICY": "passive"}
    printed = subprocess.check_output(["Rscript", "peer.R"], cwd=folder, env=environment)
    (folder / "data.csv").unlink()
    return float(printed), folder / "out.csv"


def _rows(con: Connection, table: str) -> int:
    return int(con.execute(f"SELECT count(*) FROM {table}").fetchall()[0][0])


def gower_topn(
    con: Connection, left: str, right: str, k: int, sample: int
) -> tuple[float, Distances]:
    """R's time for all left rows, scaled up from the first `sample`, and those rows' distances."""
    con.execute(
        f"""CREATE OR REPLACE TABLE stacked AS
        SELECT * REPLACE (id - {sample} AS id) FROM {left} WHERE id <= {sample}
        UNION ALL FROM {right}"""
    )
    seconds, out = run_r(
        con,
        "stacked",
        f"""x <- data[1:{sample}, ]; y <- data[-(1:{sample}), ]; library(gower)
        timed(found <- gower_topn(x, y, n = {k}, nthread = {THREADS}))
        write.table(t(found$distance), out, row.names = FALSE, col.names = FALSE)""",
    )
    return seconds * _rows(con, left) / sample, np.loadtxt(out)


def vector_peers(
    con: Connection, left: str, right: str, k: int, sample: int
) -> tuple[str, float, Distances]:
    """The faster of FAISS and cKDTree: its name, its scaled-up time and the sample's distances."""
    (all_queries, points), attributes = one_hot(con, left, right)
    queries = all_queries[:sample]
    faiss.omp_set_num_threads(THREADS)
    flat = faiss.IndexFlat(points.shape[1], faiss.METRIC_L1)
    flat.add(points.astype(np.float32))
    narrow, trees = queries.astype(np.float32), []
    building = best_time(lambda: trees.append(cKDTree(points)))
    # A tree is timed on few rows, as it may be very slow. If it is not, it gets them all.
    few = queries[: max(1, sample // 8)]
    querying = (
        best_time(lambda: trees[0].query(few, k, p=1, workers=THREADS))
        * len(all_queries)
        / len(few)
    )
    if querying < 10:
        querying = best_time(lambda: trees[0].query(all_queries, k, p=1, workers=THREADS))
    times = {
        "FAISS flat L1": best_time(lambda: flat.search(narrow, k)) * len(all_queries) / sample,
        "cKDTree": building + querying,
    }
    name = min(times, key=times.__getitem__)
    return name, times[name], flat.search(narrow, k)[0] / attributes


def check_distances(con: Connection, expected: Distances, tolerance: float) -> None:
    """Fail unless the table `result` has the peer's distances for the first left rows."""
    query = f"SELECT 1 - similarity AS d FROM result WHERE a <= {len(expected)} ORDER BY a, d"
    ours = con.sql(query).fetchnumpy()["d"]
    np.testing.assert_allclose(ours, expected.ravel(), rtol=0, atol=tolerance)
