"""How kernels are compiled: once for all schemas, without the GIL, and cached on disk."""

import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without reference counts, which threads would fight over.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# Numba notices a change in a kernel's own file, but not in the files of the functions it calls.
_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_FINGERPRINT = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    function.__qualname__ += f"_{_FINGERPRINT:08x}"
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable: each process compiles for itself.
        compiled.enable_caching()
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a function into the kernels that call it."""
    compile_ = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, compile_(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, compiling: Any) -> None:
        if not self.announced and compiling.data["dispatcher"].__module__.startswith(__package__):
            self.announced = True
            print("duckgower: compiling kernels for this machine, once only", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
