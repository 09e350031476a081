"""The one decorator that compiles Mottle's kernels."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numba.extending

from mottle.compute.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything in fastmath but "nnan" and "ninf", so that comparisons with infinity stay meaningful.
_FASTMATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_FLAGS: Any = {
    "nogil": True,
    "fastmath": _FASTMATH,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile a serial loop, called from Python, on first use, and keep it on disk."""
    compiled = numba.njit(**_FLAGS)(function)
    compiled._cache = KernelCache(function)
    return compiled


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a small function that only kernels call. It needs no Python entry point."""
    return numba.njit(**_FLAGS | {"no_cpython_wrapper": True, "forceinline": True})(function)


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """Define a function for kernels by the LLVM instructions that `function` builds."""
    return numba.extending.intrinsic(function)
