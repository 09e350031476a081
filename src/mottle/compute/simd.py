"""Vector registers and bit casts for kernels, where LLVM does not find them by itself."""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from mottle.compute.jit import helper, intrinsic

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _VectorType(types.Type):
    """`LANES` float32 values in one register."""


_vector = _VectorType("mottle_vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    if context.enable_boundscheck:
        for index in (arguments[1], builder.add(arguments[1], arguments[1].type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """`array.flat[start : start + LANES]` of a contiguous float32 array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _vector(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """`array.flat[start : start + LANES] = vector`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _vector), build


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One value in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _vector(types.float32), build


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, total: Any) -> Any:
    """`left * right + total`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[0], arguments[1], flags=["contract"])
        return builder.fadd(product, arguments[2], flags=["contract"])

    return _vector(_vector, _vector, _vector), build


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    """The larger value in each lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return _vector(_vector, _vector), build


@intrinsic
def add_lanes(_: Any, vector: Any) -> Any:
    """The sum of all lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [ir.FloatType()(0), arguments[0]], fastmath=["reassoc"])

    return types.float32(_vector), build


@intrinsic
def float_bits(_: Any, value: Any) -> Any:
    """The bits of a float32, as an int32."""
    return types.int32(types.float32), lambda c, b, s, a: b.bitcast(a[0], ir.IntType(32))


@intrinsic
def bits_float(_: Any, bits: Any) -> Any:
    """The float32 that has the bits of an int32."""
    return types.float32(types.int32), lambda c, b, s, a: b.bitcast(a[0], ir.FloatType())


_ONE_BITS = 127 << 23
_ROOT_HALF_BITS = 0x3F3504F3


@helper
def fast_log(value: np.float32) -> np.float32:
    """The natural logarithm of a positive float32, to 1e-5, in a form that vectorises."""
    bits = float_bits(value)
    exponent = np.int32(bits - _ROOT_HALF_BITS) >> 23
    mantissa = bits_float(bits - (exponent << 23))
    ratio = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    square = ratio * ratio
    series = np.float32(2) + square * (np.float32(2 / 3) + square * np.float32(0.41))
    return np.float32(np.int32(exponent)) * np.float32(0.69314718) + ratio * series


@helper
def fast_exp(value: np.float32) -> np.float32:
    """The exponential of a float32 (taken within ±80), to 1e-5 of itself; it vectorises."""
    power = min(max(value, np.float32(-80)), np.float32(80)) * np.float32(1.44269504)
    whole = np.floor(power + np.float32(0.5))
    rest = (power - whole) * np.float32(0.69314718)
    series = np.float32(1 / 6) + rest * (np.float32(1 / 24) + rest * np.float32(1 / 120))
    series = np.float32(1) + rest * (np.float32(1) + rest * (np.float32(0.5) + rest * series))
    return series * bits_float((np.int32(whole) << 23) + _ONE_BITS)
