"""Runs a job for a query, one short step at a time. sql/steps.sql is the other half.

The job works on a thread of its own, so a step never takes long and DuckDB can stop between any
two. Nothing tells us when a query is abandoned, so a session is only a cache: it may be dropped
at any time. If its query goes on after all, it sends the tables again, and a new session skips
the rows that were already returned.
"""

import itertools
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from importlib import import_module
from typing import Any, NamedTuple

import pyarrow as pa

from duckgower.errors import GowerError
from duckgower.host.loader import Loader
from duckgower.jobs.batches import Batch
from duckgower.jobs.columns import check_names, guessed_columns, needed_columns
from duckgower.jobs.request import parse_request
from duckgower.reading.tables import Table, from_structs
from duckgower.schema.infer import find_markers, is_free_text

_STEP_SECONDS = 0.2
_STEP_ROWS = 1 << 15
_SWEEP_SECONDS = 15.0
_PROGRESS_SECONDS = 5.0


class Step(NamedTuple):
    wants_rows: bool = False
    is_last: bool = False
    rows: pa.Table | None = None


class _NeedsWholeText(Exception):
    """A column that was shortened on loading turned out to be compared."""


def _outline(title: str, side: pa.StructScalar) -> Table:
    """A table's size, names and types, with no values."""
    empty = from_structs(title, side["sample"].values.slice(0, 0), side["types"].as_py())
    return Table(title, side["rows"].as_py(), empty.columns)


class Session:
    def __init__(self, call: pa.StructScalar, returned: int) -> None:
        self.job: str = call["job"].as_py()
        self.connection: str = call["connection"].as_py()
        self.query: int = call["query"].as_py()
        self.opened = self.last_used = self._reported = time.monotonic()
        self.is_stepping = False
        self._shows_progress = call["shows_progress"].as_py()
        self._module = import_module(f"duckgower.jobs.{self.job}")
        self._request = parse_request(
            call["arguments"].as_py(),
            *(call[name].as_py() for name in ("schema", "schema_rows", "threads")),
            own_checks=getattr(self._module, "CHECKS", None),
        )
        if call["is_self"].as_py():
            self._outlines = [_outline("the table", call["left"])]
        else:
            self._outlines = [
                _outline(f"the {side} table", call[side]) for side in ("left", "right")
            ]
        check_names(self._request, self._outlines[0], self._outlines[-1])
        self._to_skip, self._progress = returned, 0.0
        self._worker = ThreadPoolExecutor(1)
        self._start_loading(shorten=True)

    def _start_loading(self, shorten: bool) -> None:
        request, left = self._request, self._outlines[0]
        self.loaders = [
            Loader(
                side,
                needed_columns(request, left, side),
                guessed_columns(request, left, side) if shorten else set(),
            )
            for side in self._outlines
        ]
        self._batches: Iterator[Batch] | None = None
        self._next: Future[Step] | None = None

    def _start_job(self) -> Iterator[Batch]:
        tables = [loader.table() for loader in self.loaders]
        for name in set().union(*(loader.shortened for loader in self.loaders)):
            column = tables[-1].get(name)
            if column is None or not is_free_text(column, find_markers(column)):
                raise _NeedsWholeText
        batches: Iterator[Batch] = self._module.run(self._request, tables[0], tables[-1])
        del tables
        pa.default_memory_pool().release_unused()  # The index is about to need the room.
        return batches

    def _work(self) -> Step:
        """Run the job until it has enough rows for a step, or has taken a step's time."""
        self._batches = self._batches or self._start_job()
        deadline, parts, is_last = time.monotonic() + _STEP_SECONDS, [], True
        for batch in self._batches:
            self._progress, rows = batch.progress, pa.table(batch.rows)
            skipped = min(self._to_skip, len(rows))
            self._to_skip -= skipped
            if len(rows) > skipped:
                parts.append(rows.slice(skipped))
            if sum(map(len, parts)) >= _STEP_ROWS or time.monotonic() > deadline:
                is_last = False
                break
        return Step(is_last=is_last, rows=pa.concat_tables(parts) if parts else None)

    def _report(self) -> None:
        now = time.monotonic()
        if self._shows_progress and now > self._reported + _PROGRESS_SECONDS:
            self._reported = now
            spent = now - self.opened
            print(f"gower.{self.job}: {self._progress:.0%} after {spent:.0f} s", file=sys.stderr)

    def step(self) -> Step:
        if not all(loader.is_complete for loader in self.loaders):
            return Step(wants_rows=True)
        self._report()
        self._next = self._next or self._worker.submit(self._work)
        if not wait([self._next], _STEP_SECONDS).done:
            return Step()
        finished, self._next = self._next, None
        try:
            step = finished.result()
        except _NeedsWholeText:
            self._start_loading(shorten=False)
            return Step(wants_rows=True)
        if not step.is_last and self._request.threads > 1:
            self._next = self._worker.submit(self._work)  # while DuckDB takes these rows
        return step


_sessions: dict[int, Session] = {}
_handles = itertools.count(1)
_sweeping = threading.Lock()


def drop_idle(patience: float) -> None:
    """Drop each session that has been idle for `patience` times as long as it was in use.

    So a query that is merely slow loses, at worst, a fixed share of its time to rebuilding.
    """
    now = time.monotonic()
    for handle, session in list(_sessions.items()):
        cost = session.last_used - session.opened + 0.25
        if not session.is_stepping and now - session.last_used >= patience * cost:
            _sessions.pop(handle, None)


def _sweep() -> None:
    while _sessions:
        time.sleep(_SWEEP_SECONDS)
        drop_idle(patience=10)
    _sweeping.release()


def _open(call: pa.StructScalar, returned: int) -> tuple[int, Session]:
    session = Session(call, returned)
    drop_idle(patience=1)
    for handle, other in list(_sessions.items()):
        if other.connection == session.connection and other.query != session.query:
            _sessions.pop(handle, None)  # A connection runs one query at a time.
    handle = next(_handles)
    session.is_stepping, _sessions[handle] = True, session
    if _sweeping.acquire(blocking=False):
        threading.Thread(target=_sweep, name="duckgower-sweep", daemon=True).start()
    return handle, session


def advance(handle: int, returned: int, call: pa.StructScalar) -> tuple[int, Step]:
    """The next step of a query that has had `returned` rows, and the handle for the one after."""
    session = _sessions.get(handle)
    if session is None:
        handle, session = _open(call, returned)
    step = Step(is_last=True)
    session.is_stepping = True
    try:
        step = session.step()
    except MemoryError as error:
        raise GowerError(f"out of memory ({error}); use fewer rows or columns") from None
    finally:
        session.is_stepping, session.last_used = False, time.monotonic()
        if step.is_last:
            _sessions.pop(handle, None)
    return handle, step


def load(handle: int, side: int, first_position: int, rows: Any) -> None:
    if session := _sessions.get(handle):
        session.last_used = time.monotonic()
        session.loaders[side].add(first_position, rows)
