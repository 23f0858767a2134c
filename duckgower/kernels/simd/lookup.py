"""Looks bytes up in a table of 64, side by side. LLVM has no portable instruction for this."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from duckgower.kernels.simd.lanes import BYTES, address, define

TABLE = 64

_INT32 = ir.IntType(32)


def _pick(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    """Some lanes of two vectors laid end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(lanes))(lanes))


def _load(builder: Any, table: Any, start: Any, count: int) -> Any:
    run = ir.VectorType(ir.IntType(8), count)
    return builder.load(address(builder, table, start, run), align=1)


def _call(builder: Any, instruction: str, *operands: Any) -> Any:
    signature = ir.FunctionType(operands[-1].type, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{instruction}")
    return builder.call(function, operands)


def _with_vbmi(builder: Any, table: Any, indexes: Any) -> Any:
    return _call(
        builder, "x86.avx512.permvar.qi.512", _load(builder, table, _INT32(0), 64), indexes
    )


def _with_neon(builder: Any, table: Any, indexes: Any) -> Any:
    quarters = [_load(builder, table, _INT32(start), 16) for start in range(0, TABLE, 16)]
    return _call(builder, "aarch64.neon.tbl4.v16i8", *quarters, indexes)


def _with_avx2(builder: Any, table: Any, indexes: Any) -> Any:
    """The instruction knows tables of 16 only, and gives 0 for a negative index. So each quarter
    is looked up as its XOR with the one before, and those up to the right one telescope."""
    found = before = indexes.type(None)
    for start in range(0, TABLE, 16):
        quarter = _load(builder, table, _INT32(start), 16)
        twice = _pick(builder, quarter, quarter, list(range(32)))
        shifted = builder.sub(indexes, indexes.type([start] * 32))
        change = _call(builder, "x86.avx2.pshuf.b", builder.xor(before, twice), shifted)
        found, before = builder.xor(found, change), twice
    return found


def _one_by_one(builder: Any, table: Any, indexes: Any) -> Any:
    return _load(builder, table, builder.extract_element(indexes, _INT32(0)), 1)


def _method() -> tuple[Any, int]:
    """The best way on this machine, and how many bytes it looks up at once."""
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    if triple.startswith(("aarch64", "arm64")):
        return _with_neon, 16
    if "+avx512vbmi" in features.split(","):
        return _with_vbmi, 64
    return (_with_avx2, 32) if "+avx2" in features.split(",") else (_one_by_one, 1)


_LOOK_UP, _AT_ONCE = _method()
IS_FAST = _AT_ONCE > 1


def _emit(builder: Any, _: Any, data: Any, offset: Any, indexes: Any) -> Any:
    table = builder.gep(data, [offset])
    runs = (list(range(start, start + _AT_ONCE)) for start in range(0, BYTES, _AT_ONCE))
    parts = [_LOOK_UP(builder, table, _pick(builder, indexes, indexes, run)) for run in runs]
    while len(parts) > 1:
        both = list(range(2 * parts[0].type.count))
        parts = [_pick(builder, *pair, both) for pair in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


look_up = define("look_up", lambda array, _, indexes: indexes(array, types.intp, indexes), _emit)
"""Takes an array of bytes, the offset of a table in it, and indexes below TABLE."""
