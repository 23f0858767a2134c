"""Shapes on which release 0.1 was slow, against that release from the git history."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Connection, Ratio, join_query
from benchmarks.tables import real, skewed, store, synthetic

_RELEASE = "29480fa"
_ROOT = Path(__file__).parents[1]

_PROCESS = """
import sys, time, warnings
import duckgower
warnings.simplefilter("ignore")
con = duckgower.connect(config={"threads": 2})
con.execute("SET enable_progress_bar = false")
times = []
for limit in ("LIMIT 900", "", "", ""):  # The first run only loads the kernels.
    if len(times) < 3 or times[-1] < 3:  # The second may compile more.
        for name in "lr":
            source = f"'{sys.argv[1]}/{name}.parquet' {limit}"
            con.execute(f"CREATE OR REPLACE TABLE {name} AS FROM {source}")
        start = time.perf_counter()
        con.execute("CREATE OR REPLACE TABLE result AS " + sys.argv[2])
        times.append(time.perf_counter() - start)
print(min(times[1:]))
"""


def _cases(con: Connection, data: Path) -> Iterator[tuple[str, str]]:
    """Store each case's tables as l and r, and yield its title and query."""
    random, self_join = np.random.default_rng(0), join_query("gower.knn('r')")
    synthetic(con, "l", 1)
    synthetic(con, "r", 1_000_000)
    yield "one row against 1,000,000", join_query("gower.knn('l', 'r')")
    real(con, data, "flights")
    con.execute("CREATE OR REPLACE TABLE r AS FROM flights")
    yield "flights self-join", self_join
    counts = 500, 2_000, 5_000, 12_000, 30_000
    for skew, codes in (
        ("mildly skewed", [(n * random.random(100_000) ** 2).astype(int) for n in counts]),
        ("skewed by Zipf's law", [skewed(random, n, 100_000) for n in counts]),
    ):
        store(con, "r", {f"c{at}": np.char.add("v", x.astype(str)) for at, x in enumerate(codes)})
        yield f"100,000 rows, five labels of 500 to 30,000 values, {skew}", self_join
    store(con, "r", {"tags": [random.choice(5_000, 8, replace=False) for _ in range(12_000)]})
    yield "12,000 rows with 8 tags out of 5,000", self_join
    levels = random.integers(20, size=(20, 8_000))
    store(con, "r", {f"f{at}": levels[at // 20] == at % 20 for at in range(400)})
    yield "8,000 rows of 400 one-hot flags", self_join
    synthetic(con, "r", 2_000, 0.1, numbers=150, labels=(), flags=0)
    yield "`impute`, 2,000 rows of 150 numbers", "FROM gower.impute('r')"
    deodata = "SELECT left_row.id, vote FROM gower.predict('l', 'r', 'f0', method := 'deodata')"
    for title, numbers, labels in (
        ("three labels", 0, (3, 3, 3)),
        ("two numbers and a label", 2, (3,)),
    ):
        synthetic(con, "l", 20_000, numbers=numbers, labels=labels, flags=1)
        synthetic(con, "r", 100_000, numbers=numbers, labels=labels, flags=1)
        yield f"deodata, 20,000 × 100,000 on {title}", deodata


def _seconds(package: Path, tables: str, query: str) -> float:
    command = [sys.executable, "-c", _PROCESS, tables, query]
    environment = os.environ | {"PYTHONPATH": str(package)}
    return float(subprocess.check_output(command, cwd=package, env=environment))


def previous(con: Connection, data: Path) -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", _RELEASE], cwd=_ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for work, query in _cases(con, data):
            for name in "lr":
                con.execute(f"COPY {name} TO '{folder}/{name}.parquet'")
            ours, theirs = (_seconds(package, folder, query) for package in (_ROOT, Path(folder)))
            yield Ratio(work, "duckgower 0.1", ours, theirs)
