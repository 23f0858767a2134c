"""Serves a query its job's results, one short step at a time. sql/steps.sql is the other half.

DuckDB can stop between any two steps, and does not say when it has. So after each step it is
given a token, which it frees with the rest of the query's state. A session that has no token out
is dropped, and its job stopped. Should the query go on after all, it sends the tables again, and
a new session skips the rows that were already returned.
"""

import itertools
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from duckgower.arrays import Integers
from duckgower.errors import GowerError, GowerWarning
from duckgower.host import interrupts
from duckgower.host.calls import Call, NeedsWholeText
from duckgower.host.loader import Loader
from duckgower.host.progress import Progress
from duckgower.host.runner import Runner

_WATCH_SECONDS = 0.05
_PATIENCE_SECONDS = 0.1
"""How long a session waits for its query when it has no token out."""
_SECOND_PATIENCE_SECONDS = 60.0
"""The same, for a query that was once given up on by mistake."""


class Step(NamedTuple):
    loaders: Sequence[Loader] = ()
    """If there are any, the step asks for the tables."""
    rows: pa.Table | None = None
    is_last: bool = False


class Session:
    def __init__(self, call: pa.StructScalar, returned: int, patience: float) -> None:
        self.ticket: int = call["ticket"].as_py()
        self._call = Call(call)
        self._loaders = self._call.loaders(takes_digests=True)
        self._runner: Runner | None = None
        self._progress = Progress(f"gower.{self._call.job}", call["shows_progress"].as_py())
        self._to_skip, self._patience = returned, patience
        self._failure: GowerError | MemoryError | None = None
        self.users, self.last_used = 0, time.monotonic()
        self.tokens: list[weakref.ref[Integers]] = []
        self.closed = threading.Event()

    def load(self, side: int, first_position: int, rows: pa.StructArray) -> None:
        try:
            if self._failure is None and not interrupts.is_interrupted(self.ticket):
                self._loaders[side].add(first_position, rows)
        except (GowerError, MemoryError) as error:
            self._failure = error

    def step(self) -> Step:
        if self._failure:
            raise self._failure
        if self._runner is None:
            if not all(loader.is_complete for loader in self._loaders):
                return Step(self._loaders)
            job = partial(self._call.run, self._loaders)
            self._runner = Runner(job, works_ahead=self._call.request.threads > 1)
        try:
            rows, is_last = self._runner.take()
        except NeedsWholeText:
            self._runner, self._loaders = None, self._call.loaders(takes_digests=False)
            return Step(self._loaders)
        self._progress.show(self._runner.progress)
        if rows and self._to_skip:
            skipped = min(self._to_skip, len(rows))
            self._to_skip, rows = self._to_skip - skipped, rows.slice(skipped)
        return Step((), rows, is_last)

    @property
    def is_abandoned(self) -> bool:
        if self.users or any(token() is not None for token in self.tokens):
            return False
        return time.monotonic() > self.last_used + self._patience

    def close(self) -> None:
        self.closed.set()
        if self._runner:
            self._runner.stop()
        self._progress.close()
        interrupts.release(self.ticket)


_sessions: dict[int, Session] = {}
_handles = itertools.count(1)
_lock = threading.RLock()
"""Held to take a session into use and to drop one, so that none is dropped while in use."""


@contextmanager
def _using(handle: int) -> Iterator[Session | None]:
    with _lock:
        if session := _sessions.get(handle):
            session.users += 1
    try:
        yield session
    finally:
        if session:
            with _lock:
                session.users, session.last_used = session.users - 1, time.monotonic()


def _drop(handle: int) -> None:
    with _lock:
        session = _sessions.pop(handle, None)
    if session:
        session.close()


def _watch(handle: int, session: Session) -> None:
    while not session.closed.wait(_WATCH_SECONDS):
        with _lock:
            is_interrupted = interrupts.is_interrupted(session.ticket) and not session.users
            if is_interrupted or session.is_abandoned:
                _drop(handle)


def _open(call: pa.StructScalar, returned: int, is_again: bool) -> int:
    session = Session(call, returned, _SECOND_PATIENCE_SECONDS if is_again else _PATIENCE_SECONDS)
    handle = next(_handles)
    _sessions[handle] = session
    threading.Thread(target=_watch, args=(handle, session), name="duckgower", daemon=True).start()
    return handle


def _advance(handle: int, returned: int, call: pa.StructScalar) -> tuple[int, Step]:
    while not interrupts.is_interrupted(call["ticket"].as_py()):
        with _using(handle) as session:
            if session:
                step = Step(is_last=True)
                try:
                    step = session.step()
                    return handle, step
                finally:
                    if step.is_last:
                        _drop(handle)
        handle = _open(call, returned, is_again=handle != 0)
    raise GowerError(f"gower.{call['job'].as_py()} was interrupted")


def advance(handle: int, returned: int, call: pa.StructScalar) -> tuple[int, Step]:
    """The next step of a query that has had `returned` rows, and the handle for the one after."""
    try:
        return _advance(handle, returned, call)
    except BaseException as error:
        interrupts.release(call["ticket"].as_py())
        if isinstance(error, MemoryError):
            raise GowerError(f"out of memory ({error}); use fewer rows or columns") from None
        if isinstance(error, GowerWarning):  # The user has turned warnings into errors.
            raise GowerError(str(error)) from None
        raise


def load(handle: int, side: int, first_position: int, rows: pa.StructArray) -> None:
    with _using(handle) as session:
        if session:
            session.load(side, first_position, rows)


def hold(handle: int, size: int) -> Integers:
    """A token: the session stays for as long as DuckDB keeps this array of ones."""
    token = np.ones(size, np.int64)
    with _using(handle) as session:
        if session:
            session.tokens = [*session.tokens[-1:], weakref.ref(token)]
    return token
