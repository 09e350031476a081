"""Run a batch on all cores, in bounded memory."""

import contextlib
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

from mottle.api.memory import BUDGET
from mottle.cli.batch.job import Outcome, run_job
from mottle.cli.batch.records import Record
from mottle.cli.batch.settings import Settings
from mottle.core.errors import MottleError
from mottle.io.opening import read_header

# Fewer small images than this do not repay the start of processes.
_LEAST_TO_FORK = 12


def run_batch(
    images: Sequence[Path], records: Sequence[Record], settings: Settings, workers: int
) -> Iterator[tuple[int, Outcome]]:
    """Yield each image's index and outcome as it ends. Small images get one core each."""

    def job(index: int, cores: int, settings: Settings = settings) -> Outcome:
        return run_job(images[index], records[index], settings, cores)

    # Each image holds cores in proportion to its share of the memory.
    shares = (settings.workload.bytes_for(_pixels(image), 3) / BUDGET for image in images)
    needs = [math.ceil(workers * share) for share in shares]
    cores = {
        at: min(workers, max(need, workers // len(images), 1)) for at, need in enumerate(needs)
    }
    small = [index for index, count in cores.items() if count == 1]
    if settings.is_deep and not settings.model:  # Fail once, and not for each image.
        from mottle.regions.backbone import load_backbone

        load_backbone()
    # A forked process cannot use its parent's GPU.
    can_fork = sys.platform == "linux" and not (settings.reader.on_cluster or settings.is_deep)
    if can_fork and workers > 1 and len(small) >= _LEAST_TO_FORK:
        from mottle.cli.batch.forking import run_forked

        # Much of a small image's time is Python, which threads cannot share. The first image
        # loads the kernels, for all the processes to inherit.
        yield from _run_threads(job, {small[0]: workers}, workers)
        quiet = replace(settings, progress=None)
        for index, outcome in run_forked(lambda index: job(index, 1, quiet), small[1:], workers):
            died = f"{images[index]}: its process was killed, perhaps for want of memory"
            yield index, outcome or Outcome(images[index], "failed", died)
        cores = {index: count for index, count in cores.items() if count > 1}
    yield from _run_threads(job, cores, workers)


def _run_threads(
    job: Callable[[int, int], Outcome], cores: Mapping[int, int], workers: int
) -> Iterator[tuple[int, Outcome]]:
    """Start each job in turn, as soon as the cores that it needs are free."""
    pool = ThreadPoolExecutor(workers)
    running: dict[Future[Outcome], int] = {}
    for index, count in cores.items():
        while sum(cores[other] for other in running.values()) + count > workers:
            ended = next(as_completed(running))
            yield running.pop(ended), ended.result()
        running[pool.submit(job, index, count)] = index
    yield from ((running[ended], ended.result()) for ended in as_completed(running))
    # Not a `with`, so that Ctrl-C need not wait: what a job leaves is under hidden names.
    pool.shutdown()


def _pixels(image: Path) -> int:
    with contextlib.suppress(MottleError):  # Its job will report the cause.
        return read_header(image).pixels
    return 0
