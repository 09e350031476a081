"""Keep compiled kernels on disk, load them quickly, and say so when one has to be compiled."""

import contextlib
import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

from mottle.compute.lazy import lazy

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"\n(?:from|import) (mottle[\w.]*)")


class _DiskCache(FunctionCache):
    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, _machine(codegen))


class KernelCache(NullCache):
    """Numba's cache of one function, opened on first use. It needs no folder to be writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Taken on import, since the files may have changed by the time that the kernel compiles.
        self._stamp = _stamp(function.__module__)

    @lazy
    def _disk(self) -> Any:
        try:
            disk: Any = _DiskCache(self._function)  # Beside the source, or in the user's cache.
        except RuntimeError:
            return None
        # Numba's own stamp misses the helpers and constants that a kernel takes from other files.
        disk._cache_file._source_stamp = disk._cache_file._source_stamp, self._stamp
        return disk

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
        from filelock import FileLock

        if self._disk is not None:
            # Unlocked, two processes could give one file name to the code of two signatures.
            with contextlib.suppress(OSError), FileLock(Path(self._disk.cache_path, ".lock")):
                self._disk.save_overload(sig, cres)


@cache
def _machine(codegen: Any) -> SimpleNamespace:
    """Numba would ask the processor its name for every kernel, which is slow on virtual ones."""
    return SimpleNamespace(magic_tuple=cache(codegen.magic_tuple))


@cache
def _stamp(module: str) -> bytes:
    """A hash of a module's source and of all that it imports from Mottle, directly or not."""
    modules = [module]
    for each in modules:
        modules += [name for name in _read(each)[1] if name not in modules]
    return hashlib.sha256(b"".join(_read(each)[0] for each in modules)).digest()


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """A module's hash, and the modules that it imports. A package stands for all of its files."""
    path = _SOURCE_ROOT.joinpath(*module.split("."))
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path.with_suffix(".py")]
    text = b"".join(b"\n" + file.read_bytes() for file in files if file.is_file())
    return hashlib.sha256(text).digest(), [name.decode() for name in _IMPORT.findall(text)]


@cache
def _announce(*, kept: bool) -> None:
    later = "later runs skip this" if kept else "set NUMBA_CACHE_DIR to a folder to keep the result"
    if sys.stderr is not None:
        print(f"mottle: compiling for this machine, which takes a moment; {later}", file=sys.stderr)
