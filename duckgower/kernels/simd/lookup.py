"""Looks bytes up in a table of 64, side by side. LLVM has no portable instruction for this."""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target

from duckgower.kernels.simd.lanes import INT32, LANES, address, call, define

TABLE = 64
QUARTER = TABLE // 4

_TRIPLE, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()


def has_feature(name: str) -> bool:
    """Whether kernels are compiled for a processor with these instructions."""
    return f"+{name}" in _FEATURES.split(",")


def pick(builder: Any, first: Any, second: Any, lanes: Iterable[int]) -> Any:
    """Some lanes of two vectors laid end to end."""
    lanes = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(lanes))


def concatenate(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [pick(builder, *pair, both) for pair in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _load(builder: Any, table: Any, start: Any, count: int) -> Any:
    run = ir.VectorType(ir.IntType(8), count)
    return builder.load(address(builder, table, start, run), align=1)


def _with_vbmi(builder: Any, table: Any, indexes: Any) -> Any:
    whole = _load(builder, table, INT32(0), TABLE)
    return call(builder, "x86.avx512.permvar.qi.512", indexes.type, whole, indexes)


def _with_neon(builder: Any, table: Any, indexes: Any) -> Any:
    quarters = [_load(builder, table, INT32(start), QUARTER) for start in range(0, TABLE, QUARTER)]
    return call(builder, "aarch64.neon.tbl4.v16i8", indexes.type, *quarters, indexes)


def _with_avx2(builder: Any, table: Any, indexes: Any) -> Any:
    """The instruction knows tables of 16 only, and gives 0 for a negative index. So each quarter
    is looked up as its XOR with the one before, and those up to the right one telescope."""
    found = before = indexes.type(None)
    for start in range(0, TABLE, QUARTER):
        quarter = _load(builder, table, INT32(start), QUARTER)
        twice = pick(builder, quarter, quarter, range(32))
        shifted = builder.sub(indexes, indexes.type([start] * 32))
        change = call(builder, "x86.avx2.pshuf.b", found.type, builder.xor(before, twice), shifted)
        found, before = builder.xor(found, change), twice
    return found


def _folded_with_avx2(builder: Any, table: Any, indexes: Any) -> Any:
    twice = _load(builder, table, INT32(0), 2 * QUARTER)
    return call(builder, "x86.avx2.pshuf.b", indexes.type, twice, indexes)


def _one_by_one(builder: Any, table: Any, indexes: Any) -> Any:
    return _load(builder, table, builder.extract_element(indexes, INT32(0)), 1)


def _method() -> tuple[Any, int]:
    """The best way on this machine, and how many bytes it looks up at once."""
    if _TRIPLE.startswith(("aarch64", "arm64")):
        return _with_neon, 16
    if has_feature("avx512vbmi"):
        return _with_vbmi, 64
    return (_with_avx2, 32) if has_feature("avx2") else (_one_by_one, 1)


_METHOD, _AT_ONCE = _method()
FOLDING_PAYS = _METHOD is _with_avx2
"""Whether a look-up in a folded table is much faster."""


def _look_up(name: str, method: Any) -> Any:
    def emit(builder: Any, _: Any, data: Any, offset: Any, indexes: Any) -> Any:
        table = builder.gep(data, [offset])
        runs = (range(start, start + _AT_ONCE) for start in range(0, LANES, _AT_ONCE))
        parts = [method(builder, table, pick(builder, indexes, indexes, run)) for run in runs]
        return concatenate(builder, parts)

    return define(name, lambda array, _, indexes: indexes(array, types.intp, indexes), emit)


def _fold(builder: Any, _: Any, table: Any) -> Any:
    for apart in (2 * QUARTER, QUARTER):
        other = pick(builder, table, table, (at ^ apart for at in range(TABLE)))
        table = builder.select(builder.icmp_unsigned("<", other, table), other, table)
    return table


look_up = _look_up("look_up", _METHOD)
"""Takes an array of bytes, the offset of a table in it, and indexes below TABLE."""
fold = define("fold", lambda table: table(table), _fold)
"""A table in which each entry is the least of those at its place in the four quarters."""
look_up_folded = _look_up("look_up_folded", _folded_with_avx2 if FOLDING_PAYS else _METHOD)
"""The same as `look_up`, for a table that is folded."""
