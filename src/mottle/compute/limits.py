"""Keep BLAS on the calling thread while Mottle works."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_lock, _users = threading.Lock(), 0
_limiter: Any = None


def _new_lock() -> None:
    global _lock
    _lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_lock)  # Another thread may have held it.


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads ignore `workers`, and spin against Mottle's, so that a small job stalls.

    The setting is the whole process's. It is put back when the last thread leaves.
    """
    global _users, _limiter
    with _lock:
        if not _users:
            _limiter = _blas().limit(limits=1)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limiter.restore_original_limits()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
