"""Dot products of bytes, for LANES rows side by side and four coordinates at a time."""

from typing import Any

from llvmlite import ir
from numba import types

from duckgower.kernels.simd.lanes import INT32, LANES, Vector, address, call, define
from duckgower.kernels.simd.lookup import concatenate, has_feature, pick

GROUP = 4
"""The coordinates of a row that lie together, as the instructions take them."""

_ROWS = 16  # Rows in one step, whose groups fill 64 bytes.
_SUMS = ir.VectorType(INT32, _ROWS)
_BYTES = ir.VectorType(ir.IntType(8), GROUP * _ROWS)


def _with_vnni(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    operands = (builder.bitcast(each, _SUMS) for each in (unsigned, signed))
    return call(builder, "x86.avx512.vpdpbusd.512", _SUMS, sums, *operands)


def _with_avx2(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    pairs, fours = ir.VectorType(ir.IntType(16), _ROWS), ir.VectorType(INT32, _ROWS // 2)
    halves = []
    for half in (range(2 * _ROWS), range(2 * _ROWS, 4 * _ROWS)):
        operands = (pick(builder, each, each, half) for each in (unsigned, signed))
        paired = call(builder, "x86.avx2.pmadd.ub.sw", pairs, *operands)
        halves.append(call(builder, "x86.avx2.pmadd.wd", fours, paired, pairs([1] * _ROWS)))
    return builder.add(sums, concatenate(builder, halves))


def _by_widening(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Plain arithmetic, in pairs of products, which most processors have one instruction for."""
    wide = ir.VectorType(INT32, 2 * _ROWS)
    for half in (0, 1):
        first, second = (
            pick(builder, each, each, range(half, _BYTES.count, 2)) for each in (unsigned, signed)
        )
        products = builder.mul(builder.zext(first, wide), builder.sext(second, wide))
        pairs = (pick(builder, products, products, range(at, wide.count, 2)) for at in (0, 1))
        sums = builder.add(sums, builder.add(*pairs))
    return sums


_METHOD = (
    _with_vnni if has_feature("avx512vnni") else _with_avx2 if has_feature("avx2") else _by_widening
)
LARGEST_SIGNED = 63 if _METHOD is _with_avx2 else 127
"""The most that a query's byte may be. AVX2 adds two products in 16 bits, which must hold them."""


def _emit(builder: Any, _: Any, sums: Any, rows: Any, at: Any, query: Any, query_at: Any) -> Any:
    group = builder.load(address(builder, query, query_at, ir.VectorType(_BYTES.element, GROUP)))
    group.align = 1
    signed = pick(builder, group, group, [*range(GROUP)] * _ROWS)
    parts = []
    for row in range(0, LANES, _ROWS):
        start = address(builder, rows, builder.add(at, at.type(GROUP * row)), _BYTES)
        before = pick(builder, sums, sums, range(row, row + _ROWS))
        parts.append(_METHOD(builder, before, builder.load(start, align=1), signed))
    return concatenate(builder, parts)


def _typed(sums: Any, rows: Any, _: Any, query: Any, __: Any) -> Any:
    return Vector(types.int32)(sums, rows, types.intp, query, types.intp)


add_products = define("add_products", _typed, _emit)
"""Takes int32 sums, uint8 rows and the offset of LANES groups in them, and an int8 query and the
offset of one group in it. Adds the dot product of each row's group with the query's."""
