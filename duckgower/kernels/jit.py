"""How kernels are compiled: once for all schemas, without the GIL, and cached on disk."""

import gc
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys
from numba.core.types.misc import unliteral

from duckgower.errors import GowerError
from duckgower.kernels.references import by_reference
from duckgower.rows import Model, Rows

Function = TypeVar("Function", bound=Callable[..., Any])

if numba.config.DISABLE_JIT:
    raise GowerError(
        "NUMBA_DISABLE_JIT is set, but duckgower's kernels exist only as compiled code; "
        "unset it for this process"
    )

by_reference(Model)
by_reference(Rows)

# Kernels allocate nothing, so they can do without reference counts, which threads would fight over.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

_PACKAGE = Path(__file__).parents[1]
KERNEL_SOURCES = [
    *sorted(_PACKAGE.glob("kernels/**/*.py")),
    *(_PACKAGE / name for name in ("measures.py", "rows.py", "schema/scales.py")),
]
"""The files whose code or constants may be compiled into a kernel. Numba itself notices a change
only in the kernel's own file, so a checksum of them all goes into each kernel's name."""
_CHECKSUM = zlib.crc32(b"".join(path.read_bytes() for path in KERNEL_SOURCES))


class _Cache(FunctionCache):  # type: ignore[misc]
    """Says when a kernel must be compiled, and carries on if it cannot be stored."""

    has_announced = False

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it can compile, and SciPy, which doubles the time of a
        # process's first join. Stored code needs only the runtime.
        rtsys.initialize(context)
        compiled = None
        with self._guard_against_spurious_io_errors():
            compiled = self._load_overload(signature, context)
        if compiled is None and not _Cache.has_announced:
            _Cache.has_announced = True
            print("duckgower: compiling the kernels that this job needs", file=sys.stderr)
        return compiled

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """The code of one function. Numba would optimise it twice, to prune reference counts."""

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _LinkedOnly(_Library):
    """The code of a function that only kernels call. Numba would optimise it and turn it into
    machine code, and then do both again in each caller, which makes compiling much slower."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # Callers get a copy that is made now.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class _Compiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        library = _LinkedOnly if self.state.flags.no_cpython_wrapper else _Library
        self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # Numba makes so many objects that collections take a tenth of its time.
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    function.__qualname__ += f"_{_CHECKSUM:08x}"
    compiled = numba.njit(pipeline_class=_Compiler, **_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable: each process compiles for itself.
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


_INTERNAL = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": _Compiler}


def _internal(function: Function, **options: bool) -> Function:
    compiled = numba.njit(**_INTERNAL, **options)(function)
    typed = compiled.get_call_template
    # Numba would compile the function again for each constant that it is called with.
    compiled.get_call_template = lambda kinds, named: typed(tuple(map(unliteral, kinds)), named)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a function into each place where a kernel calls it."""
    return _internal(function, forceinline=True)


def subroutine(function: Function) -> Function:
    """Compile a large function that kernels call from several places."""
    return _internal(function, forceinline=False)  # Or it would inherit its first caller's choice.
