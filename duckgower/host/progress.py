"""The progress bar of a long job."""

import os
import sys
import threading
import time
from functools import cache
from typing import Any

QUIET_SECONDS = 2.0
"""A job that ends sooner shows no bar. DuckDB waits as long before it shows its own."""

_NOTEBOOKS = ("ipykernel", "marimo")


def _is_watched() -> bool:
    """Whether a person sees standard error, so that it is no pipe or log."""
    stream = sys.stderr
    return stream is not None and (
        type(stream).__module__.startswith(_NOTEBOOKS) or stream.isatty()
    )


@cache
def _bar_class() -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        monitor_interval = 0  # or a thread would stay behind

    Bar.set_lock(threading.RLock())  # The default lock starts a helper process on some systems.
    return Bar


class Progress:
    def __init__(self, title: str, is_wanted: bool = True) -> None:
        self._title, self._began = title, time.monotonic()
        self._is_wanted = is_wanted and os.environ.get("DUCKGOWER_PROGRESS") != "0"
        self._bar: Any = None

    def show(self, share: float) -> None:
        """Say what share of the job is done."""
        if self._bar is not None:
            self._bar.update(share - self._bar.n)
        elif self._is_wanted and time.monotonic() > self._began + QUIET_SECONDS and _is_watched():
            self._bar = _bar_class()(
                desc=self._title,
                total=1.0,
                initial=share,
                miniters=0,
                smoothing=0,
                leave=False,
                bar_format="{l_bar}{bar}| {remaining} left",
            )

    def close(self) -> None:
        self._is_wanted, bar, self._bar = False, self._bar, None
        if bar is not None:
            bar.close()
