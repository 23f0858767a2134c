"""Serves a query its job's results, one short step at a time. sql/steps.sql is the other half.

DuckDB can stop between any two steps, and does not say when it has. So after each step it is
given a token, which it frees with the rest of the query's state. A session that has no token out
is dropped, and its job stopped. Should the query go on after all, it sends the tables again, and
a new session skips the rows that were already returned.
"""

import itertools
import threading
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
_PATIENCE = 3
"""How often in a row a session may be found idle and with no token out. Looks are counted and not
seconds, because whatever holds up the query, such as a thread that keeps the GIL, holds them up."""
_LONG_PATIENCE = 1200
"""The same for a query that was once given up on by mistake."""


class Step(NamedTuple):
    handle: int
    number: int
    returned: int
    """How many rows the query has had, with those of this step."""
    is_last: bool
    loaders: Sequence[Loader]
    """If there are any, the step asks for the tables."""


class Session:
    def __init__(self, call: pa.StructScalar, returned: int, patience: int) -> None:
        self.handle = next(_handles)
        self.ticket: int = call["ticket"].as_py()
        self.call = Call(call)
        self.users = self.idle_looks = 0
        self.dropped = threading.Event()
        self._loaders = self.call.loaders(takes_digests=True)
        self._runner: Runner | None = None
        self._progress = Progress(f"gower.{self.call.job}", call["shows_progress"].as_py())
        self._steps, self._found, self._returned = 0, 0, returned
        self.taken = returned
        """How many rows DuckDB has fetched, which may be fewer than the steps announced."""
        self._parts: dict[int, tuple[pa.Table, int]] = {}
        """By step: its rows, and how many the query has with them."""
        self._tokens: list[weakref.ref[Integers]] = []
        self._patience = patience
        self._failure: GowerError | MemoryError | None = None

    def load(self, side: int, first_position: int, rows: pa.StructArray) -> None:
        try:
            if self._failure is None:
                self._loaders[side].add(first_position, rows)
        except (GowerError, MemoryError) as error:
            self._failure = error

    def _work(self) -> bool:
        """Let the job run for a moment, keep its new rows for `take`, and say if it has ended."""
        if self._runner is None:
            job = partial(self.call.run, self._loaders)
            self._runner = Runner(job, works_ahead=self.call.request.threads > 1)
        try:
            rows, is_last = self._runner.take()
        except NeedsWholeText:
            self._runner, self._loaders = None, self.call.loaders(takes_digests=False)
            return False
        self._progress.show(self._runner.progress)
        self._found += len(rows or ())
        if rows and (new := self._found - self._returned) > 0:
            self._parts[self._steps] = rows.slice(len(rows) - new), self._found
            self._returned = self._found
        return is_last and not self.owes_rows  # Until then, a further step may have to rewind.

    def step(self) -> Step:
        if self._failure:
            raise self._failure
        self._steps += 1
        is_last = all(loader.is_complete for loader in self._loaders) and self._work()
        if is_last:
            self._patience = 1
            self.close()
        wanted = () if self._runner else self._loaders
        return Step(self.handle, self._steps, self._returned, is_last, wanted)

    def take(self, number: int) -> tuple[Integers, pa.Table | None]:
        """A token, and the rows of a step. Those of earlier steps are forgotten."""
        token = np.ones(1, np.int64)
        self._tokens = [*self._tokens[-1:], weakref.ref(token)]
        self._parts = {at: part for at, part in self._parts.items() if at >= number}
        rows, self.taken = self._parts.get(number, (None, self.taken))
        return token, rows

    @property
    def owes_rows(self) -> bool:
        return self.taken < self._returned

    def is_abandoned(self) -> bool:
        """Look at the session once more."""
        is_held = self.users or any(token() is not None for token in self._tokens)
        self.idle_looks = 0 if is_held else self.idle_looks + 1
        return self.idle_looks >= self._patience

    def close(self) -> None:
        if self._runner:
            self._runner.stop()
        self._loaders = []
        self._progress.close()
        interrupts.release(self.ticket)


_sessions: dict[int, Session] = {}
_rewinds: dict[int, int] = {}
"""For a session that was dropped with rows untaken: where the next one must start."""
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
                session.users, session.idle_looks = session.users - 1, 0


def _drop(handle: int) -> None:
    with _lock:
        session = _sessions.pop(handle, None)
        if session and session.owes_rows:
            _rewinds[handle] = session.taken
    if session:
        session.dropped.set()
        session.close()


def _watch(session: Session) -> None:
    while not session.dropped.wait(_WATCH_SECONDS):
        with _lock:
            if session.is_abandoned():
                _drop(session.handle)
            elif interrupts.is_interrupted(session.ticket) and not session.users:
                session.close()


def _open(call: pa.StructScalar, returned: int, is_again: bool) -> int:
    session = Session(call, returned, _LONG_PATIENCE if is_again else _PATIENCE)
    _sessions[session.handle] = session
    threading.Thread(target=_watch, args=(session,), name="duckgower", daemon=True).start()
    return session.handle


def advance(handle: int, returned: int, call: pa.StructScalar) -> Step:
    """The next step of a query that has had `returned` rows. Its first has the handle 0."""
    ticket = call["ticket"].as_py()
    try:
        while True:
            with _using(handle) as session:
                if interrupts.is_interrupted(ticket):
                    raise GowerError(f"gower.{call['job'].as_py()} was interrupted")
                if session:
                    return session.step()
            handle = _open(call, _rewinds.pop(handle, returned), is_again=handle != 0)
    except BaseException as error:
        _drop(handle)
        interrupts.release(ticket)
        if isinstance(error, MemoryError):
            raise GowerError(f"out of memory ({error}); use fewer rows or columns") from None
        if isinstance(error, GowerWarning):  # The user has turned warnings into errors.
            raise GowerError(str(error)) from None
        raise


def load(handle: int, side: int, first_position: int, rows: pa.StructArray) -> None:
    with _using(handle) as session:
        if session and not interrupts.is_interrupted(session.ticket):
            session.load(side, first_position, rows)


def take(handle: int, number: int) -> tuple[Integers, str, pa.Table | None]:
    """A token, the job's name, and the rows of a step."""
    with _using(handle) as session:
        if session:
            token, rows = session.take(number)
            return token, session.call.job, rows
    return np.ones(1, np.int64), "", None  # The next step finds these rows again.
