"""Arithmetic on a pack of points at once, for kernels whose other loops are short.

A pack is `PACK` float32 values in four vector registers. It takes `+ - * /`, `min` and `max`, with
another pack or a number. Every point goes through the same instructions, so its result does not
depend on where it lies in an array.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from mottle.compute.simd import LANES

# A type checker would take an intrinsic's arguments for those of its definition.
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic

PACK = 4 * LANES
_VALUES = ir.VectorType(ir.FloatType(), PACK)
_FLAGS = ("contract", "arcp", "afn", "nsz")


def whole_packs(count: int) -> int:
    """`count`, rounded up to a multiple of `PACK`."""
    return -(-count // PACK) * PACK


def padded(rows: np.ndarray) -> np.ndarray:
    """Rows as kernels read them: writable, contiguous float32, with zeros up to whole packs."""
    count = rows.shape[-1]
    if count % PACK == 0:
        return np.require(rows, np.float32, ["C", "W"])
    out = np.zeros((*rows.shape[:-1], whole_packs(count)), np.float32)
    out[..., :count] = rows
    return out


def scratch(*shape: int) -> np.ndarray:
    """Zeroed float32 that starts on a cache line, where packs load twice as fast."""
    room = np.zeros(math.prod(shape) + 16, np.float32)
    skip = -room.__array_interface__["data"][0] % 64 // 4
    return room[skip : skip - 16].reshape(shape)


class _PackType(types.Type):
    """Numba's name for a pack."""


_pack = _PackType("mottle_pack")


@register_model(_PackType)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VALUES)


def _as_packs(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    def convert(kind: Any, value: Any) -> Any:
        if kind == _pack:
            return value
        number = context.cast(builder, value, kind, types.float32)
        one = builder.insert_element(_VALUES(None), number, ir.IntType(32)(0))
        return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), PACK)(None))

    return [convert(*each) for each in zip(signature.args, arguments, strict=True)]


def _lowering(build: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, *call: build(builder, *_as_packs(context, builder, *call))


def _define(function: Any, build: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda left, right: _pack if _pack in (left, right) else None)
    for kinds in ((_pack, _pack), (_pack, types.Number), (types.Number, _pack)):
        lower_builtin(function, *kinds)(_lowering(build))


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=_FLAGS)


def _choice(order: str) -> Callable[..., Any]:
    return lambda builder, *pair: builder.select(builder.fcmp_ordered(order, *pair), *pair)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _arithmetic(_instruction))
    _define(getattr(operator, f"i{_name}"), _arithmetic(_instruction))
_define(min, _choice("<"))
_define(max, _choice(">"))


def _call(builder: Any, name: str, result: Any, *values: Any, flags: Any = _FLAGS) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{PACK}f32")
    return builder.call(function, values, fastmath=flags)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    rows, columns = cgutils.unpack_tuple(builder, array.shape)
    row, column = arguments[1:3]
    if context.enable_boundscheck:
        last = builder.add(column, column.type(PACK - 1))
        for index, size in ((row, rows), (column, columns), (last, columns)):
            cgutils.do_boundscheck(context, builder, index, size)
    first = builder.gep(array.data, [builder.add(builder.mul(row, columns), column)])
    return builder.bitcast(first, _VALUES.as_pointer())


def _is_table(array: Any) -> bool:
    return (array.dtype, array.ndim, array.layout) == (types.float32, 2, "C")


@intrinsic
def read(_: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column : column + PACK]` of a contiguous 2-D float32 array."""
    signature = _pack(array, types.intp, types.intp)
    return _is_table(array) and (
        signature,
        lambda c, b, *call: b.load(_pointer(c, b, *call), align=4),
    )


@intrinsic
def write(_: Any, array: Any, row: Any, column: Any, values: Any) -> Any:
    """`array[row, column : column + PACK] = values`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _pointer(context, builder, signature, arguments), align=4)

    return _is_table(array) and (types.void(array, types.intp, types.intp, _pack), build)


@intrinsic
def full(_: Any, number: Any) -> Any:
    """A pack of one number."""
    return _pack(types.float32), _lowering(lambda builder, values: values)


@intrinsic
def root(_: Any, values: Any) -> Any:
    """The square root of each value."""
    return _pack(_pack), _lowering(lambda builder, pack: _call(builder, "sqrt", _VALUES, pack))


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(left < right, then, otherwise)` of packs or numbers."""

    def build(builder: Any, *packs: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *packs[:2]), *packs[2:])

    return _pack(left, right, then, otherwise), _lowering(build)


@intrinsic
def total(_: Any, values: Any) -> Any:
    """The sum of a pack."""

    def build(builder: Any, pack: Any) -> Any:
        zero = ir.FloatType()(-0.0)
        return _call(builder, "vector.reduce.fadd", zero.type, zero, pack, flags=("reassoc",))

    return types.float32(_pack), _lowering(build)


@intrinsic
def largest(_: Any, values: Any) -> Any:
    """The largest value of a pack that holds no NaN."""

    def build(builder: Any, pack: Any) -> Any:
        return _call(builder, "vector.reduce.fmax", ir.FloatType(), pack, flags=("nnan", "nsz"))

    return types.float32(_pack), _lowering(build)
