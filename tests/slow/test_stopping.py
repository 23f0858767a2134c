"""Ctrl-C and con.interrupt() end all work at once. Each case runs in a process of its own."""

import sys

import pytest
from conftest import run_python

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends itself signals")

SETUP = """
import os, signal, sys, threading, time, duckdb, duckgower, numpy as np, pyarrow as pa

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without it.
random = np.random.default_rng(0)
noise = pa.table({f"x{n}": random.integers(0, 250, 200_000, dtype=np.uint8) for n in range(60)})
con = duckgower.connect(config={"threads": 2})
con.execute("SET enable_progress_bar = false")
con.execute("CREATE TABLE t AS FROM noise; CREATE TABLE little AS FROM t LIMIT 3000")
cursor = con.cursor()

def join(table):
    cursor.execute(f"CREATE OR REPLACE TABLE result AS SELECT rank FROM gower.knn('{table}')")

def graph(table):
    duckgower.neighbor_graph(cursor, table)

def after(seconds, action):
    threading.Timer(seconds, action).start()

def ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)

def comes_to_rest():
    # The whole search takes minutes, so this bound says only that it was cut short.
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        time.sleep(0.02)
        if not any(each.name.startswith("duckgower") for each in threading.enumerate()):
            return True
    return False

work = globals()[sys.argv[1]]
work("little")
"""


@pytest.mark.parametrize("work", ["join", "graph"])
def test_ctrl_c_and_interrupt_end_the_work_without_a_udf_traceback(work):
    script = """
for stop, delay in (ctrl_c, 0.05), (ctrl_c, 1), (ctrl_c, 1.3), (cursor.interrupt, 1.5):
    after(delay, stop)
    try:
        work("t")
    except (KeyboardInterrupt, RuntimeError, duckdb.InterruptException) as error:
        print("UDF" not in str(error), comes_to_rest())
work("little")
print(comes_to_rest(), signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""
    assert run_python(SETUP + script, work).split() == ["True"] * 10


def test_the_users_handler_runs_and_decides():
    script = """
presses = []

def handler(*_):
    presses.append(time.monotonic())
    if len(presses) == 2:
        raise KeyboardInterrupt

signal.signal(signal.SIGINT, handler)
after(1, ctrl_c)
after(2, ctrl_c)
try:
    work("t")
except (KeyboardInterrupt, RuntimeError):
    print(len(presses), comes_to_rest(), signal.getsignal(signal.SIGINT) is handler)
"""
    assert run_python(SETUP + script, "join").split() == ["2", "True", "True"]


def test_a_join_works_in_a_thread_that_outlives_the_main_one():
    script = """
def late():
    threading.main_thread().join()
    work("little")
    print(cursor.execute("SELECT count(*) FROM result").fetchall()[0][0])

threading.Thread(target=late).start()
"""
    assert run_python(SETUP + script, "join").split() == ["15000"]
