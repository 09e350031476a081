"""Logarithms and exponentials that vectorise, as those of the C library do not."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from mottle.compute.jit import helper, intrinsic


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
