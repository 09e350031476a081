"""Run kernels on threads, in pieces that never depend on the number of workers."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np

from mottle.core.errors import check_count

Item = TypeVar("Item")
Value = TypeVar("Value")

# About 0.1 ms of simple work: smaller bands cost more to hand over than they save.
BAND_PIXELS = 40_000
_MOST_THREADS = 256

_pool: ThreadPoolExecutor


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="mottle")


_new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)  # A child inherits the pool but not its threads.


def count_workers(workers: int | None) -> int:
    """The number of threads to use: all the cores that this process may run on, by default."""
    check_count("workers", workers)
    if workers is not None:
        return min(int(workers), _MOST_THREADS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _keep_freed_memory() -> None:
    """Free one large block, untouched, after which glibc keeps smaller ones for reuse.

    Otherwise each image faults its arrays' pages in anew, and its classes take half as long again.
    """
    np.empty(24 << 20, np.uint8)


def run_each(job: Callable[[Item], Value], items: Sequence[Item], workers: int) -> list[Value]:
    """`[job(item) for item in items]` on threads. The caller works too, so calls may nest."""
    _keep_freed_memory()
    if workers == 1 or len(items) < 2:
        return [job(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def drain() -> None:
        try:
            for index in waiting:
                results[index] = job(items[index])
        finally:
            for _ in waiting:  # After an error or Ctrl-C, leave the other threads nothing to do.
                pass

    helpers = [_pool.submit(drain) for _ in range(min(workers, len(items)) - 1)]
    drain()
    for future in helpers:
        if not future.cancel():
            future.result()
    return results


def run_in_order(job: Callable[[int], Value], count: int, workers: int) -> Iterator[Value]:
    """`map(job, range(count))` on threads, which run only a few items ahead of the caller."""
    if workers == 1:
        yield from map(job, range(count))
        return
    _keep_freed_memory()
    waiting: deque[Future[Value]] = deque()
    pool = ThreadPoolExecutor(workers, thread_name_prefix="mottle")
    try:
        for index in range(count):
            waiting.append(pool.submit(job, index))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
    finally:
        pool.shutdown(cancel_futures=True)


def run_bands(
    kernel: Callable[..., Value], *arguments: Any, rows: int, row_cost: int, workers: int
) -> list[Value]:
    """Call `kernel(*arguments, start, stop)` on bands of `rows`, and return results in order.

    `row_cost` is the work in one row, counted in simple pixels. It sets the height of a band.
    """
    count = max(1, min(rows, rows * row_cost // BAND_PIXELS))
    bands = [(rows * index // count, rows * (index + 1) // count) for index in range(count)]
    return run_each(lambda band: kernel(*arguments, *band), bands, workers)
