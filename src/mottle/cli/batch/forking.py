"""Run jobs in forked copies of this process, on Linux. The copies never outlive it."""

import ctypes
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

Value = TypeVar("Value")

_PR_SET_PDEATHSIG = 1

_job: Callable[[int], Any]


def run_forked(
    job: Callable[[int], Value], indices: Sequence[int], workers: int
) -> Iterator[tuple[int, Value | None]]:
    """Yield each index with its job's value, or with None if that job kills its process."""
    waiting = dict.fromkeys(indices)
    while waiting:
        for index, value in _until_broken(job, list(waiting), workers):
            del waiting[index]
            yield index, value
        if waiting:  # One death stops every process. Only a job that runs alone can be blamed.
            suspect = next(iter(waiting))
            del waiting[suspect]
            yield suspect, dict(_until_broken(job, [suspect], 1)).get(suspect)


def _until_broken(
    job: Callable[[int], Value], indices: Sequence[int], workers: int
) -> Iterator[tuple[int, Value]]:
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(min(workers, len(indices)), context, _start, (job, os.getpid()))
    try:
        for future in as_completed([pool.submit(_work, index) for index in indices]):
            yield future.result()
    except BrokenProcessPool:
        pass
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    pool.shutdown()


def _start(job: Callable[[int], Any], parent: int) -> None:
    global _job
    _job = job
    # The progress bar's thread may have held the locks of the inherited streams.
    sys.stdout = sys.stderr = os.fdopen(2, "w", buffering=1, closefd=False)
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def _work(index: int) -> tuple[int, Any]:
    return index, _job(index)
