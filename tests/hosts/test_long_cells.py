"""A long join in a `%%sql` cell of a live Jupyter kernel: its progress, and the stop button."""

import json
import re
import time

import pytest

manager = pytest.importorskip("jupyter_client.manager")

SET_UP = """
import duckgower
con = duckgower.connect()
numbers = ", ".join(f"random() AS x{index}" for index in range(40))
con.execute(f"CREATE TABLE t AS SELECT {numbers} FROM range(400_000)")
con.execute("CREATE TABLE few AS FROM t LIMIT 9000")
con.execute("FROM gower.knn('few')").fetchall()  # The kernels are compiled now.
%load_ext sql
%sql con
"""
# No index helps on forty independent numbers, so each of these would run for minutes.
LONG_JOINS = [
    "SELECT sum(similarity) FROM gower.knn('t', k := 50)",
    "CREATE TABLE found AS FROM gower.pairs('t', threshold := 0.84)",
]
BAR = re.compile(r"gower\.\w+: +\d+%")
PATIENCE = 180
"""Seconds to wait for what must come at some time."""
PATIENCE_AFTER_STOP = 5
"""Stopping takes under a second. The rest is for a busy machine."""


class Notebook:
    """The browser's part."""

    def __init__(self, kernel, client):
        self.press_stop, self._client, self._cell = kernel.interrupt_kernel, client, None

    def start(self, code):
        self._cell = self._client.execute(code, stop_on_error=False)

    def outputs(self, patience=PATIENCE):
        """What the running cell shows, piece by piece, until it ends."""
        deadline = time.monotonic() + patience
        while (left := deadline - time.monotonic()) > 0:
            message = self._client.get_iopub_msg(timeout=left)
            if message["msg_type"] not in ("status", "execute_input"):
                yield json.dumps(message["content"])
            is_ours = message["parent_header"].get("msg_id") == self._cell
            if is_ours and message["content"].get("execution_state") == "idle":
                return
        pytest.fail("the cell is still running")

    def run(self, code):
        self.start(code)
        return " ".join(self.outputs())


@pytest.fixture
def notebook(jupyter):
    kernel, client = manager.start_new_kernel()
    try:
        opened = Notebook(kernel, client)
        assert "Error" not in opened.run(SET_UP)
        yield opened
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


def test_a_long_join_shows_its_progress_and_the_stop_button_ends_it(notebook):
    # DuckDB may run a job on the kernel's own thread or on another, so each is tried twice.
    for query in 2 * LONG_JOINS:
        notebook.start(f"%%sql\n{query}")
        assert any(map(BAR.search, notebook.outputs()))
        notebook.press_stop()
        ending = " ".join(notebook.outputs(PATIENCE_AFTER_STOP))
        assert re.search("interrupt", ending, re.IGNORECASE)
        assert not re.search(r"UDF|Python exception|udfs\.py", ending)
        assert "45000" in notebook.run("%sql SELECT count(*) FROM gower.knn('few')")
