"""Runs a job on a thread of its own, so that whoever waits for it can give up at any moment."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import copy_context
from typing import TypeVar

import duckdb
import pyarrow as pa

from duckgower.host.progress import Progress
from duckgower.host.relations import setting
from duckgower.jobs.batches import Batch
from duckgower.work import checkpoint, stoppable

Result = TypeVar("Result")

_STEP_SECONDS = 0.1
"""The longest wait for a job. It bounds how late an interruption is noticed."""
_STEP_ROWS = 1 << 16  # Enough to hide the millisecond that a step costs in SQL, and only 4 MB.
_CHUNK_ROWS = 2048  # DuckDB looks for an interruption once for so many rows that are fetched.


class Runner:
    """The job pauses whenever a step's worth of rows is waiting to be taken."""

    def __init__(self, job: Callable[[], Iterable[Batch]], works_ahead: bool = True) -> None:
        self.progress = 0.0
        self._works_ahead = works_ahead
        self._changed, self._stop = threading.Condition(), threading.Event()
        self._parts: list[pa.Table] = []
        self._is_awaited = self._has_ended = False
        self._error: BaseException | None = None
        run = copy_context().run
        threading.Thread(target=run, args=(self._run, job), name="duckgower", daemon=True).start()

    def _is_full(self) -> bool:
        return sum(map(len, self._parts)) >= _STEP_ROWS

    def _may_go_on(self) -> bool:
        has_turn = self._works_ahead or self._is_awaited
        return self._stop.is_set() or (has_turn and not self._is_full())

    def _put(self, batch: Batch) -> None:
        rows = pa.table(batch.rows)
        with self._changed:
            self.progress = batch.progress
            if len(rows):
                self._parts.append(rows)
            if self._is_full():
                self._changed.notify_all()
            self._changed.wait_for(self._may_go_on)
        checkpoint()

    def _run(self, job: Callable[[], Iterable[Batch]]) -> None:
        try:
            with stoppable(self._stop):
                for batch in job():
                    self._put(batch)
        except BaseException as error:
            if not self._stop.is_set():  # A traceback would keep the index alive.
                self._error = error
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()

    def take(self) -> tuple[pa.Table | None, bool]:
        """The rows that are ready after a short wait, and whether they are the last."""
        with self._changed:
            self._is_awaited = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._has_ended or self._is_full(), _STEP_SECONDS)
            self._is_awaited, parts, self._parts = False, self._parts, []
            self._changed.notify_all()
            if self._error is not None:
                try:
                    raise self._error
                finally:
                    self._error = None
            is_last = self._has_ended and not self._stop.is_set()
            return pa.concat_tables(parts) if parts else None, is_last

    def stop(self) -> None:
        self._stop.set()
        with self._changed:
            self._parts = []
            self._changed.notify_all()


def run_beside(
    con: duckdb.DuckDBPyConnection, title: str, work: Callable[[Callable[[float], None]], Result]
) -> Result:
    """Do work outside any query, so that Ctrl-C and `con.interrupt()` still stop it.

    The work is given a function to which it reports what share is done.
    """
    results: list[Result] = []
    shares = deque([0.0], maxlen=1)

    def job() -> Iterable[Batch]:
        results.append(work(shares.append))
        return ()

    progress = Progress(title, setting(con, "enable_progress_bar_print"))
    # Only a running query notices an interruption, so keep an endless one open.
    con.execute("SELECT NULL FROM range(1_000_000_000_000)")
    runner = Runner(job)
    try:
        while not runner.take()[1]:
            con.fetchmany(_CHUNK_ROWS)
            progress.show(shares[-1])
    finally:
        runner.stop()
        progress.close()
        with suppress(duckdb.Error):  # The connection may be closed, or its transaction aborted.
            con.execute("SELECT NULL").fetchall()
    return results[0]
