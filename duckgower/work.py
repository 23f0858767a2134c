"""Runs work on several threads, and stops it when told.

Nothing is killed from outside. Long work calls `checkpoint` between its steps, and ends there.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import partial
from itertools import chain, islice
from queue import SimpleQueue
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class Stopped(BaseException):
    """The work was told to stop. Like KeyboardInterrupt, it passes `except Exception`."""


@contextmanager
def stoppable(event: threading.Event) -> Iterator[None]:
    """Within this block, and on the threads that it starts, setting the event stops the work."""
    token = _stop.set(event)
    try:
        yield
    finally:
        _stop.reset(token)


def checkpoint() -> None:
    if (event := _stop.get()) is not None and event.is_set():
        raise Stopped


class Workers:
    """A pool of threads. Python's own refuses work once the main thread has ended."""

    def __init__(self, threads: int) -> None:
        self._tasks: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._most, self._started, self._is_closed = threads, 0, False

    def _serve(self) -> None:
        while (task := self._tasks.get()) is not None and not self._is_closed:
            future, work = task
            try:
                checkpoint()
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)
            del task, future, work  # An idle thread must not keep an index alive.

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        future: Future[Result] = Future()
        self._tasks.put((future, partial(function, *arguments)))
        if self._started < self._most:
            self._started += 1
            serve = partial(copy_context().run, self._serve)
            threading.Thread(target=serve, name="duckgower-work", daemon=True).start()
        return future

    def close(self) -> None:
        """Drop the tasks that have not begun, and let each thread end after its current one."""
        self._is_closed = True
        for _ in range(self._started):
            self._tasks.put(None)


def in_parallel(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """`map`, on up to this many threads. Only a few results are computed ahead of their use."""
    items = iter(items)
    first = list(islice(items, 2))
    if threads == 1 or len(first) < 2:
        for item in chain(first, items):
            checkpoint()
            yield function(item)
        return
    workers, running = Workers(threads), deque[Future[Result]]()
    try:
        for item in chain(first, items):
            running.append(workers.submit(function, item))
            if len(running) >= threads + threads // 2:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        workers.close()
