"""Hand lists of tasks to Dask's threads or to a cluster, and report their progress."""

import ctypes
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import dask
from dask.callbacks import Callback
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task

from mottle.compute.limits import one_blas_thread
from mottle.core.errors import MottleError, import_extra
from mottle.core.protocols import Progress
from mottle.tiled.scene import keyed, new_name

_CONNECT_SECONDS = 10


@contextmanager
def connect(address: str) -> Iterator[None]:
    """Have Dask compute on the cluster at `address`."""
    distributed = import_extra("distributed", "large")
    try:
        # A client that fails to connect would otherwise stay the default one.
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MottleError(f"cannot reach a Dask scheduler at {address}") from error
    with client, dask.config.set(scheduler=client.get):
        yield


def release_memory() -> None:
    """glibc keeps what the fit freed for the threads that freed it, where tiles cannot use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


@dataclass(frozen=True)
class Runner:
    """Computes on the current Dask client if there is one, or else on `workers` threads.

    `collections` are the Dask arrays whose chunks the tasks refer to.
    """

    workers: int
    progress: Progress | None
    collections: Sequence[Any]

    def each(self, title: str, tasks: Sequence[Task]) -> list[Any]:
        """The results of tasks that need nothing of each other."""
        name = new_name(title.lower())
        layer = {(name, index): task for index, task in enumerate(tasks)}
        return self.graph(title, layer, list(layer))

    @one_blas_thread()
    def graph(self, title: str, layer: dict[Any, Task], keys: list[Any]) -> list[Any]:
        """The results of some keys. Any other result is freed once nothing needs it."""
        graph = HighLevelGraph.from_collections(new_name("run"), keyed(layer), self.collections)
        client = getattr(dask.base.get_scheduler(), "__self__", None)
        bar = self.progress(title, len(keys)) if self.progress else nullcontext(lambda: None)
        with bar as advance:
            if client is None:
                return _on_threads(graph.cull(set(keys)), keys, advance, self.workers)
            return _on_cluster(client, graph, keys, advance)


def _on_threads(
    graph: Any, keys: list[Any], advance: Callable[[], None], workers: int
) -> list[Any]:
    wanted = set(keys)
    counter = Callback(posttask=lambda key, *_: advance() if key in wanted else None)
    # Leaving the pool waits for running tasks, so that none writes after an interrupted run.
    with ThreadPoolExecutor(workers) as pool:
        return list(dask.threaded.get(graph, keys, pool=pool, callbacks=[counter._callback]))


def _on_cluster(client: Any, graph: Any, keys: list[Any], advance: Callable[[], None]) -> list[Any]:
    import distributed

    futures = client.get(graph, keys, sync=False)
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            if future.status == "error":
                future.result()
            advance()
        return client.gather(futures)
    except distributed.KilledWorker as error:
        raise MottleError("a tile killed several workers: they may need more memory") from error
    finally:
        client.cancel(futures)
