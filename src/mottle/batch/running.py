"""Run a batch on all cores, in bounded memory."""

import contextlib
import queue
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from mottle.batch.job import Outcome, run_job
from mottle.batch.records import Record
from mottle.batch.settings import Settings
from mottle.errors import MottleError
from mottle.io.read import read_header

# The pixels of the images in progress. A larger image runs alone, on all the cores.
_MOST_PIXELS_AT_ONCE = 48_000_000


def run_batch(
    images: Sequence[Path], records: Sequence[Record], settings: Settings, workers: int
) -> Iterator[tuple[int, Outcome]]:
    """Yield each image's index and outcome as it ends. Small images get one core each."""
    ended: queue.SimpleQueue[tuple[int, Outcome]] = queue.SimpleQueue()
    running: dict[int, int] = {}

    def work(index: int, cores: int) -> None:
        ended.put((index, run_job(images[index], records[index], settings, cores)))

    def wait() -> tuple[int, Outcome]:
        index, outcome = ended.get()
        del running[index]
        return index, outcome

    for index, image in enumerate(images):
        needed = -(-workers * _pixels(image) // _MOST_PIXELS_AT_ONCE)
        cores = min(workers, max(needed, workers // len(images), 1))
        while sum(running.values()) + cores > workers:
            yield wait()
        running[index] = cores
        # A daemon, so that Ctrl-C need not wait for it: what it leaves is under hidden names.
        threading.Thread(target=work, args=(index, cores), daemon=True).start()
    while running:
        yield wait()


def _pixels(image: Path) -> int:
    with contextlib.suppress(MottleError):  # Its job will report the cause.
        return _MOST_PIXELS_AT_ONCE if image.suffix == ".zarr" else read_header(image).pixels
    return 0
