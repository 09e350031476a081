"""Keep compiled kernels on disk, load them quickly, and say so when one has to be compiled."""

import contextlib
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

from mottle.compute.lazy import lazy
from mottle.locks import exclusive


class KernelCache(NullCache):
    """Numba's cache of one function, opened on first use. It needs no folder to be writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @lazy
    def _disk(self) -> Any:
        try:
            return FunctionCache(self._function)  # Beside the source, or else in the user's cache.
        except RuntimeError:
            return None

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """The compiled code for a signature, or None, upon which Numba compiles it."""
        found = None
        if self._disk is not None:
            # Numba's own method first imports all that it can compile, SciPy's linear algebra
            # included. That takes longer than ten photographs, and loading needs only the runtime.
            rtsys.initialize(target_context)
            with contextlib.suppress(OSError):
                found = self._disk._load_overload(sig, target_context)
        if found is None:
            _announce(kept=self._disk is not None)
        return found

    def save_overload(self, sig: Any, cres: Any) -> None:
        """Keep compiled code. If the disk is full, the next process compiles it again."""
        if self._disk is not None:
            # Unlocked, two processes could give one file name to the code of two signatures.
            with contextlib.suppress(OSError), exclusive(self._disk.cache_path):
                self._disk.save_overload(sig, cres)


@cache
def _announce(*, kept: bool) -> None:
    later = "later runs skip this" if kept else "set NUMBA_CACHE_DIR to a folder to keep the result"
    if sys.stderr is not None:
        print(f"mottle: compiling for this machine, which takes a moment; {later}", file=sys.stderr)
