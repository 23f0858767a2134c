"""Very small and very large work: start-up, memory, threads and duplicates."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Connection, Figure, Ratio, join_query, time_join, time_query
from benchmarks.tables import real, synthetic

_PROCESS = """
import re, sys, time
import duckgower
con = duckgower.connect()
con.execute("SET enable_progress_bar = false; " + sys.argv[1])
start = time.perf_counter()
con.execute("CREATE TABLE result AS " + sys.argv[2])
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(time.perf_counter() - start, int(peak) * 1024 / 1e9)
"""


def in_new_process(setup: str, query: str, **environment: str) -> tuple[float, float]:
    """The seconds to store a query's rows, and the process's peak memory in GB. Linux only."""
    command = [sys.executable, "-c", _PROCESS, setup, query]
    seconds, peak = subprocess.check_output(command, env=os.environ | environment).split()
    return float(seconds), float(peak)


def small(con: Connection, data: Path) -> Iterator[Figure]:
    real(con, data, "penguins")
    seconds = time_query(con, "FROM gower.knn('penguins')")
    yield Figure("penguins self-join, warm", f"{seconds * 1e3:.0f} ms")
    setup, query = f"CREATE TABLE t AS FROM '{data / 'penguins.parquet'}'", "FROM gower.knn('t')"
    yield Figure("first join of a process", f"{in_new_process(setup, query)[0]:.2f} s")
    for name in ("penguins", "adult"):
        setup = f"CREATE TABLE t AS FROM '{data / name}.parquet'"
        with tempfile.TemporaryDirectory() as cache:
            seconds, _ = in_new_process(setup, query, NUMBA_CACHE_DIR=cache)
        yield Figure(f"first join ever, compiling the kernels: {name}", f"{seconds:.1f} s")
    for name in ("adult", "flights"):
        seconds = time_query(con, f"FROM gower.knn('{data / name}.parquet')")
        yield Figure(f"`FROM gower.knn('{name}.parquet')`, whole rows stored", f"{seconds:.2f} s")


def large(con: Connection, _: Path) -> Iterator[Ratio | Figure]:
    synthetic(con, "l", 1)
    synthetic(con, "r", 1_000_000)
    seconds = time_join(con, "gower.knn('l', 'r')")
    yield Figure("one row against 1,000,000", f"{seconds:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        con.execute(f"COPY r TO '{folder}/r.parquet'")
        setup = f"CREATE TABLE r AS FROM '{folder}/r.parquet'"
        seconds, peak = in_new_process(setup, join_query("gower.knn('r')"))
        yield Figure("1,000,000-row self-join, new process", f"{seconds:.1f} s, peak {peak:.2f} GB")

    synthetic(con, "r", 400_000, 0.1)
    for rows in (100_000, 400_000):
        synthetic(con, "l", rows, 0.1)
        two = time_join(con, "gower.knn('l', 'r')")
        con.execute("SET threads = 1")
        one = time_join(con, "gower.knn('l', 'r')")
        con.execute("SET threads = 2")
        yield Ratio(f"{rows:,} × 400,000, 10% missing, two threads", "one thread", two, one)

    synthetic(con, "l", 2_000)
    con.execute(
        """CREATE OR REPLACE TABLE r AS SELECT range + 1 AS id, l.* EXCLUDE (id)
        FROM range(1_400_000) JOIN l ON l.id = 1 + hash(range) % 2000 ORDER BY 1;
        CREATE OR REPLACE TABLE five AS FROM r QUALIFY row_number() OVER (PARTITION BY x0) <= 5"""
    )
    columns = ", ".join(name for name, *_ in con.execute("DESCRIBE l").fetchall()[1:])
    for stored, theirs, ours in (
        ("ids", "r.id AS a, five.id AS b, 1e0", join_query("gower.knn('r')")),
        ("whole rows", "r, five", "FROM gower.knn('r')"),
    ):
        equi = time_query(con, f"SELECT {theirs} FROM r JOIN five USING ({columns})")
        work = f"1,400,000 rows, 2,000 distinct, {stored} stored"
        yield Ratio(work, "a DuckDB equi-join", time_query(con, ours), equi)
