"""Lets Ctrl-C, and a notebook's stop button, end a query that runs one of our jobs.

On Ctrl-C, DuckDB returns to its caller but leaves the query running on its other threads. So
while such a query runs, the process's SIGINT handler is wrapped. The handler still decides: the
query stops only if it raises, as Python's own does.
"""

import ctypes
import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, NoReturn, TypeVar

Result = TypeVar("Result")

NO_TICKET = 0
"""For a query that another thread issued, which Ctrl-C does not concern."""


class _Tickets:
    """One number for each job that the main thread asked for."""

    last = NO_TICKET
    last_interrupted = NO_TICKET
    query = 0
    open: set[int] = set()  # noqa: RUF012


class _Held(threading.local):
    """What the handler raised while a UDF ran on this thread."""

    error: BaseException | None = None


_held = _Held()


class _Handler:
    def __init__(self, wrapped: Callable[[int, FrameType | None], Any]) -> None:
        self.wrapped = wrapped

    def __call__(self, number: int, frame: FrameType | None) -> None:
        try:
            self.wrapped(number, frame)
        except BaseException as error:
            _Tickets.last_interrupted, _Tickets.open = _Tickets.last, set()
            _unwrap(None)
            udf = _udf_frame(frame)
            if udf is None:
                raise
            if udf is frame:  # It has not begun, or has ended.
                _raise_from(udf, error)
            _held.error = error


def uninterrupted(udf: Callable[..., Result], *arguments: Any) -> Result:
    """Call a UDF, and hold Ctrl-C back until it ends. Halfway, it might leave a lock taken."""
    try:
        return udf(*arguments)
    finally:
        error, _held.error = _held.error, None
        if error:
            _raise_from(sys._getframe(), error)


def _udf_frame(frame: FrameType | None) -> FrameType | None:
    """The frame that DuckDB called, if this one is inside a UDF of ours."""
    while frame and frame.f_code is not uninterrupted.__code__:
        frame = frame.f_back
    return frame


def _raise_from(udf: FrameType, error: BaseException) -> NoReturn:
    """Raise the error, and again in the frame that waits for the query as soon as that resumes.

    DuckDB turns whatever a UDF raises into an InvalidInputException that quotes the traceback. A
    trace function that raises replaces that exception, and Python then removes it.
    """

    def trace(*_: object) -> NoReturn:
        raise error.with_traceback(None)

    if udf.f_back:
        udf.f_back.f_trace = trace
        sys.settrace(sys.gettrace() or (lambda *_: None))
    raise error


def listen(query: int) -> int:
    """A ticket for a job that this thread is about to run. Give it back with `release`."""
    if threading.current_thread() is not threading.main_thread():
        return NO_TICKET
    if query != _Tickets.query:  # A query that is planned but never run gives none back.
        _Tickets.query, _Tickets.open = query, set()
    _Tickets.last += 1
    _Tickets.open.add(_Tickets.last)
    handler = signal.getsignal(signal.SIGINT)
    if callable(handler) and not isinstance(handler, _Handler):
        signal.signal(signal.SIGINT, _Handler(handler))
    return _Tickets.last


def is_interrupted(ticket: int) -> bool:
    return NO_TICKET < ticket <= _Tickets.last_interrupted


def _unwrap(_: None) -> int:
    handler = signal.getsignal(signal.SIGINT)
    if isinstance(handler, _Handler) and not _Tickets.open:
        signal.signal(signal.SIGINT, handler.wrapped)
    return 0


_C_UNWRAP = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(_unwrap)


def release(ticket: int) -> None:
    if ticket in _Tickets.open:
        _Tickets.open.discard(ticket)
        # Only the main thread may set a handler, and this is how another thread asks it to.
        ctypes.pythonapi.Py_AddPendingCall(_C_UNWRAP, None)
