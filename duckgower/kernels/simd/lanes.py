"""A short vector as a Numba type, so that kernels say exactly which work is done side by side.

Python's operators act lane by lane, and a scalar operand stands for itself in every lane.
Comparisons give masks. LLVM maps all this to the vector instructions that the machine has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_cast
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import models, register_model

from duckgower.kernels.jit import inlined

Lanes = Any

LANES = 64
"""Lanes in a vector of anything but float64. So a mask is one 64-bit word."""
DOUBLES = 8
"""Lanes in a vector of float64."""

INT32 = ir.IntType(32)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int | None = None) -> None:
        self.dtype = dtype
        self.width = width or (DOUBLES if dtype == types.float64 else LANES)
        super().__init__(f"Lanes({dtype}, {self.width})")

    @property
    def mask(self) -> "Vector":
        return Vector(types.boolean, self.width)


@register_model(Vector)
class VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.width))


@lower_cast(types.Number, Vector)  # type: ignore[untyped-decorator]
@lower_cast(types.Boolean, Vector)  # type: ignore[untyped-decorator]
def _broadcast(context: Any, builder: Any, scalar: Any, vector: Vector, value: Any) -> Any:
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    value = context.cast(builder, value, scalar, vector.dtype)
    first = builder.insert_element(blank, value, INT32(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(INT32, vector.width)(None))


def define(name: Any, typed: Callable[..., Any], emit: Callable[..., Any]) -> Any:
    """Teach Numba an operator, or a new function if `name` is text.

    `typed` maps the operands' types to a signature, or to None if it is not for them.
    `emit` takes an LLVM builder, the type of the result and the operands.
    """

    def only_in_kernels(*_: Any) -> Any:
        raise TypeError(f"{name} exists in compiled code only")

    is_new = isinstance(name, str)
    function = only_in_kernels if is_new else name
    generic = {"key": function, "generic": lambda _, operands, __: typed(*operands)}
    infer_global(function, types.Function(type("Template", (AbstractTemplate,), generic)))

    def lower(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        values = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, operands, strict=True)
        ]
        return emit(builder, context.get_value_type(signature.return_type), *values)

    lower_builtin(function, types.VarArg(types.Any if is_new else Vector))(lower)
    return function


def _alike(*operands: Any) -> Any:
    vector = next((each for each in operands if isinstance(each, Vector)), None)
    return vector and vector(*[vector] * len(operands))


def _compared(*operands: Any) -> Any:
    signature = _alike(*operands)
    return signature and signature.return_type.mask(*signature.args)


def _instruction(name: str, *leading: str) -> Callable[..., Any]:
    return lambda builder, _, *operands: getattr(builder, name)(*leading, *operands)


def call(builder: Any, name: str, result: Any, *operands: Any, assumed: Any = ()) -> Any:
    """Call one of LLVM's intrinsic functions."""
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, operands, fastmath=assumed)


def _intrinsic(name: str, *assumed: str) -> Callable[..., Any]:
    def emit(builder: Any, result: Any, *operands: Any) -> Any:
        kind = operands[0].type
        suffix = f"v{kind.count}{kind.element.intrinsic_name}"
        return call(builder, f"{name}.{suffix}", result, *operands, assumed=assumed)

    return emit


def _convert(builder: Any, result: Any, lanes: Any, *_: Any) -> Any:
    """By value. Bytes and 16-bit numbers have no sign, and int32 has one."""
    through = ir.VectorType(INT32, result.count)
    if not isinstance(lanes.type.element, ir.IntType):
        return builder.trunc(builder.fptosi(lanes, through), result)
    if not isinstance(result.element, ir.IntType):
        return builder.sitofp(builder.zext(lanes, through), result)
    return builder.zext(lanes, result)


def _smallest(builder: Any, result: Any, lanes: Any) -> Any:
    if isinstance(result, ir.IntType):
        return _intrinsic("vector.reduce.umin")(builder, result, lanes)
    return _intrinsic("vector.reduce.fmin", "nnan", "nsz")(builder, result, lanes)


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, _: Any, first: Any, second: Any) -> Any:
        is_whole = isinstance(first.type.element, ir.IntType)
        return (builder.icmp_unsigned if is_whole else builder.fcmp_ordered)(symbol, first, second)

    return emit


def _choice(comparison: str) -> Callable[..., Any]:
    return lambda builder, _, first, second: builder.select(
        builder.fcmp_ordered(comparison, first, second), first, second
    )


def address(builder: Any, data: Any, offset: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())


def _store(builder: Any, nothing: Any, data: Any, offset: Any, lanes: Any) -> Any:
    builder.store(lanes, address(builder, data, offset, lanes.type), align=1)
    return nothing(None)


def _load_some(builder: Any, kind: Any, data: Any, offset: Any, mask: Any) -> Any:
    start, name = (
        address(builder, data, offset, kind),
        f"v{kind.count}{kind.element.intrinsic_name}",
    )
    return call(builder, f"masked.load.{name}.p0", kind, start, INT32(1), mask, kind(None))


def _load_singles(builder: Any, doubles: Any, data: Any, offset: Any) -> Any:
    start = address(builder, data, offset, ir.VectorType(ir.FloatType(), DOUBLES))
    return builder.fpext(builder.load(start, align=1), doubles)


def _bits(builder: Any, result: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), result)


def _reinterpret(builder: Any, result: Any, value: Any, *_: Any) -> Any:
    return builder.bitcast(value, result)


def _converted(lanes: Any, to: Any) -> Any:
    return Vector(to.dtype, lanes.width)(lanes, to)


def _selected(mask: Any, *choices: Any) -> Any:
    floats = Vector(types.float64 if mask.width == DOUBLES else types.float32)
    vector = next((each for each in choices if isinstance(each, Vector)), floats)
    return vector(mask, vector, vector)


for _name, _opcode in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    define(getattr(operator, _name), _alike, _instruction(_opcode))
    define(getattr(operator, f"i{_name}"), _alike, _instruction(_opcode))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    define(getattr(operator, _name), _compared, _comparison(_symbol))
define(operator.and_, _alike, _instruction("and_"))
define(operator.or_, _alike, _instruction("or_"))
define(operator.invert, _alike, _instruction("not_"))
define(abs, _alike, _intrinsic("fabs"))

floor = define("floor", _alike, _intrinsic("floor"))
sqrt = define("sqrt", _alike, _intrinsic("sqrt"))
multiply_add = define("multiply_add", _alike, _intrinsic("fmuladd"))
add_whole = define("add_whole", _alike, _instruction("add"))
add_capped = define("add_capped", _alike, _intrinsic("uadd.sat"))
subtract_capped = define("subtract_capped", _alike, _intrinsic("usub.sat"))
is_nan = define("is_nan", _compared, lambda builder, _, x: builder.fcmp_unordered("uno", x, x))

# Where either operand is NaN, these give the second.
minimum = define("minimum", _alike, _choice("<"))
maximum = define("maximum", _alike, _choice(">"))
select = define("select", _selected, _instruction("select"))

# Offsets count items from the start of a contiguous array, whatever its shape.
load = define(
    "load",
    lambda array, _: Vector(array.dtype)(array, types.intp),
    lambda builder, kind, data, at: builder.load(address(builder, data, at, kind), align=1),
)
load_some = define(
    "load_some", lambda array, _, mask: Vector(array.dtype)(array, types.intp, mask), _load_some
)
"""Reads only the lanes of a mask, and gives 0 in the others."""
load_singles = define(
    "load_singles", lambda array, _: Vector(types.float64)(array, types.intp), _load_singles
)
"""Reads DOUBLES float32 that lie in an array of any type, and widens them."""
store = define("store", lambda array, _, lanes: types.none(array, types.intp, lanes), _store)
repeat = define("repeat", lambda x: Vector(x)(Vector(x)), lambda _, __, lanes: lanes)
lane = define(
    "lane", lambda lanes, _: lanes.dtype(lanes, types.intp), _instruction("extract_element")
)
with_lane = define(
    "with_lane",
    lambda lanes, *_: lanes(lanes, lanes.dtype, types.intp),
    _instruction("insert_element"),
)
smallest = define("smallest", lambda lanes: lanes.dtype(lanes), _smallest)

# A mask as an integer with lane 0 in the lowest bit, and back.
bits = define("bits", lambda mask: types.int64(mask), _bits)
as_mask = define("as_mask", lambda _: Vector(types.boolean)(types.int64), _reinterpret)
lowest_bit = define(
    "lowest_bit",
    lambda _: types.int64(types.int64),
    lambda builder, _, number: builder.cttz(number, cgutils.true_bit),
)
count_bits = define(
    "count_bits", lambda _: types.int64(types.int64), lambda builder, _, word: builder.ctpop(word)
)


@inlined
def first_lanes(count: int) -> int:
    """As bits, the first `count` lanes, from 1 to LANES."""
    return ~(-2 << (count - 1))


# To another type, as in convert(lanes, np.uint8): by value, and bit for bit.
convert = define("convert", _converted, _convert)
reinterpret = define("reinterpret", _converted, _reinterpret)
