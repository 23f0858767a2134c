"""The host process is never crashed, hung or filled up."""

import platform
import sys
import threading
import time

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from conftest import PENGUINS, assert_close, create, neighbours, one, refusal, run_python, store

import duckgower


def test_threads_cursors_and_connections_closed_in_any_order_do_not_crash(tmp_path):
    printed = run_python(
        """
        import gc, sys, duckgower
        from concurrent.futures import ThreadPoolExecutor

        path, penguins = sys.argv[1:]
        QUERY = '''
            SELECT sum(right_row.id * rank), max(gower.similarity(left_row, right_row, 's'))
            FROM gower.knn('t', k := {})
        '''

        def ask(con, k=1):
            return con.execute(QUERY.format(k)).fetchall()

        with duckgower.connect(path) as con:
            con.execute(f"CREATE TABLE t AS FROM '{penguins}'")
            con.execute("CREATE TABLE s AS FROM gower.fit('t')")
            expected = [ask(con, k) for k in range(1, 5)]
            with ThreadPoolExecutor(8) as pool:
                found = pool.map(lambda n: ask(con.cursor(), n % 4 + 1), range(24))
                print(list(found) == expected * 6)

        for closed in (0, 1):
            both = [duckgower.connect(path), duckgower.connect(path)]
            both.pop(closed).close()
            gc.collect()
            print(ask(both[0]) == expected[0])
            both.pop().close()

        # The interpreter exits with a result half read.
        con = duckgower.connect(path)
        con.execute("FROM gower.pairs('t', threshold := 0)").fetchone()
        """,
        tmp_path / "shop.duckdb",
        PENGUINS,
    )
    assert printed.split() == ["True"] * 3


@pytest.fixture(scope="module")
def noise():
    """Rows so wide and patternless that any search of them takes far longer than a test."""
    random = np.random.default_rng(0)
    columns = {f"x{n}": random.integers(0, 250, 150_000, dtype=np.uint8) for n in range(40)}
    columns["x0"] = pa.array(columns["x0"], mask=random.random(150_000) < 0.3)
    with duckgower.connect() as con:
        store(con, "noise", pa.table(columns))
        create(con, little="FROM noise LIMIT 600", s="FROM gower.fit('little')")
        yield con


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sum(similarity) FROM gower.knn('{0}')",
        "SELECT sum(similarity) FROM gower.pairs('{0}', threshold := 0.85)",
        "SELECT sum(support) FROM gower.predict('{0}', '{0}', 'x1', method := 'deodata')",
        "SELECT sum(x0) FROM gower.impute('{0}')",
        "SELECT sum(similarity) FROM gower.cluster('{0}', 500)",
        "SELECT sum(gower.similarity(a, b, 's')) FROM {0} a, (FROM {0} WHERE x1 < 9) b",
    ],
    ids=["knn", "pairs", "predict", "impute", "cluster", "scalar"],
)
@pytest.mark.filterwarnings("ignore:x0. impute filled")
def test_an_interrupt_stops_a_long_query_and_the_connection_lives_on(noise, query):
    # The first run also compiles the kernels, which no interrupt can cut short.
    expected = one(noise, query.format("little"))
    delay = 1.0
    timer = threading.Timer(delay, noise.interrupt)
    started = time.monotonic()
    timer.start()
    try:
        with pytest.raises(duckdb.InterruptException):
            one(noise, query.format("noise"))
    finally:
        timer.cancel()
    assert time.monotonic() - started < delay + 5
    assert one(noise, query.format("little")) == pytest.approx(expected)


def test_memory_stays_flat_over_a_hundred_joins_however_they_end():
    printed = run_python(
        """
        import contextlib, gc, threading, tracemalloc, duckdb, duckgower, pyarrow

        con = duckgower.connect()
        columns = ", ".join(f"hash(i, {n}) % 1000 AS x{n}" for n in range(4))
        con.execute(f"CREATE TABLE r AS SELECT {columns} FROM range(12000) t(i)")
        con.execute("CREATE TABLE l AS FROM r LIMIT 50")

        def complete():
            con.execute("FROM gower.knn('l', 'r')").fetchall()

        def failed():
            with contextlib.suppress(duckdb.InvalidInputException):
                con.execute("SELECT error(rank::VARCHAR) FROM gower.knn('r')").fetchall()

        def limited():
            con.execute("FROM gower.knn('r') LIMIT 1").fetchall()

        def interrupted():
            timer = threading.Timer(0.05, con.interrupt)
            timer.start()
            with contextlib.suppress(duckdb.InterruptException):
                con.execute("SELECT sum(rank) FROM gower.knn('r', k := 50)").fetchall()
            timer.join()

        def dropped():
            con.cursor().execute("FROM gower.knn('r') LIMIT 1").fetchall()

        def held_after(rounds):
            for ending in [failed, limited, interrupted, dropped, complete] * rounds:
                ending()
            for thread in threading.enumerate():  # A stopped query's session lingers for a moment.
                if thread.name.startswith("duckgower"):
                    thread.join(10)
            gc.collect()
            return tracemalloc.get_traced_memory()[0] + pyarrow.total_allocated_bytes()

        held_after(1)
        tracemalloc.start()
        print(held_after(9), held_after(10))
        """
    )
    halfway, finally_held = map(int, printed.split())
    assert finally_held - halfway < 2_000_000  # what a single search holds


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_huge_pairs_result_streams_to_a_file_under_a_memory_cap(tmp_path):
    printed = run_python(
        """
        import re, sys, duckgower
        from pathlib import Path

        def peak():
            return int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

        con = duckgower.connect(config={"memory_limit": "200MB", "threads": 2})
        con.execute("CREATE TABLE t AS SELECT i * 3 AS x FROM range(3000) t(i)")
        con.execute("FROM gower.pairs('t', threshold := 1)").fetchall()
        before = peak()
        query = "SELECT compared FROM gower.pairs('t', 't', threshold := 0)"
        [(written,)] = con.execute(f"COPY ({query}) TO '{sys.argv[1]}'").fetchall()
        print(written, (peak() - before) // 1024)
        """,
        tmp_path / "pairs.parquet",
    )
    written, megabytes = map(int, printed.split())
    assert written == 9_000_000
    # Held at once, the four measures alone would take 288 MB.
    assert megabytes < 250


def store_wide(con, attributes):
    columns = {f"x{n}": [0, 1 + n % 2, 4] for n in range(attributes)}
    store(con, "t", pa.table({"id": [1, 2, 3]} | columns))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other heaps cannot be trimmed")
def test_freed_chunks_go_back_to_the_system():
    code = """
        from pathlib import Path
        import numpy as np
        from duckgower.memory import release_memory
        pages = lambda: int(Path("/proc/self/statm").read_text().split()[1])
        chunks = [np.ones(4096) for _ in range(6000)]
        del chunks[:-1]
        before = pages()
        release_memory()
        print(pages() / before)
    """
    assert float(run_python(code)) < 0.7


def test_stored_kernels_run_without_the_rest_of_the_compiler():
    code = """
        import sys, duckgower
        con = duckgower.connect()
        con.execute("CREATE TABLE t AS SELECT sqrt(i) AS x FROM range(3000) t(i)")
        print(con.execute("SELECT count(*) FROM gower.knn('t')").fetchall())
        print("numba.np.linalg" in sys.modules)
    """
    run_python(code)
    assert run_python(code).split() == ["[(15000,)]", "False"]


def test_two_thousand_attributes_work(con):
    store_wide(con, 2000)
    create(con, s="FROM gower.fit('t')")
    found = neighbours(con, "gower.knn('t', k := 1)")
    assert_close([row[2:4] for row in found], [(2, 0.625), (1, 0.625), (2, 0.375)])
    assert {row[-1] for row in found} == {2000}
    pair = "FROM t a, t b WHERE a.id = 1 AND b.id = 2"
    assert one(con, f"SELECT gower.similarity(a, b, 's') {pair}") == 0.625


def test_more_attributes_than_the_limit_are_refused(con):
    create(con, s="SELECT 'x' || i AS attribute FROM range(10001) t(i)", t="SELECT 1 AS x0")
    assert "10,000" in refusal(con, "FROM gower.knn('t', schema := 's')").splitlines()[0]
