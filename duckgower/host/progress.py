"""The progress bar of a long job."""

import os
import sys
import time
from collections.abc import Callable

QUIET_SECONDS = 2.0
"""A job that ends sooner shows no bar. DuckDB waits as long before it shows its own."""

_REDRAW_SECONDS = 0.1
_BAR = "{l_bar}{bar:30}| {remaining} left"
_NOTEBOOKS = ("ipykernel", "marimo")


def _is_watched() -> bool:
    """Whether a person sees standard error, so that it is no pipe or log."""
    stream = sys.stderr
    return stream is not None and (
        type(stream).__module__.startswith(_NOTEBOOKS) or stream.isatty()
    )


class Progress:
    """tqdm only formats and prints the line. Its own bars share a lock, and Ctrl-C during one's
    drawing leaves that lock taken, so that the next bar on another thread waits for ever."""

    def __init__(self, title: str, is_wanted: bool = True) -> None:
        self._title, self._began = title, time.monotonic()
        self._due = self._began + QUIET_SECONDS
        self._is_wanted = is_wanted and os.environ.get("DUCKGOWER_PROGRESS") != "0"
        self._print: Callable[[str], None] | None = None

    def show(self, share: float) -> None:
        """Say what share of the job is done."""
        now = time.monotonic()
        if not self._is_wanted or now < self._due or not _is_watched():
            return
        from tqdm import tqdm

        self._due = now + _REDRAW_SECONDS
        self._print = print_line = self._print or tqdm.status_printer(sys.stderr)
        is_ascii = not str(sys.stderr.encoding).lower().startswith("utf")
        style = {"prefix": self._title, "ascii": is_ascii, "bar_format": _BAR}
        print_line(tqdm.format_meter(share, 1.0, now - self._began, **style))

    def close(self) -> None:
        self._is_wanted, print_line, self._print = False, self._print, None
        if print_line:
            print_line("")  # Spaces over the bar,
            print_line("")  # and back to the start of the line.
