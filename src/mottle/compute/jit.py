"""The one decorator that compiles Mottle's kernels."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything in fastmath but "nnan" and "ninf", so that comparisons with infinity stay meaningful.
_FASTMATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_FLAGS = {"nogil": True, "fastmath": _FASTMATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a serial loop, called from Python, on first use, and keep it on disk."""
    compiled = numba.njit(**_FLAGS)(function)
    # Numba raises when no cache folder is writable; the kernel then compiles in each process.
    with contextlib.suppress(RuntimeError):
        compiled.enable_caching()
    return compiled


def helper(function: Function) -> Function:
    """Compile a small function that only kernels call. It needs no Python entry point."""
    return numba.njit(**_FLAGS, no_cpython_wrapper=True, forceinline=True)(function)
