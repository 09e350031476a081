"""Hand lists of tasks to Dask's threads or to a cluster, and report their progress."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import dask
from dask.callbacks import Callback
from dask.task_spec import Task

from mottle.errors import MottleError, import_extra
from mottle.tiled.scene import gather

# Takes a step's title and its number of tasks, and yields what to call as each one ends.
Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]

_CONNECT_SECONDS = 10


def connect(address: str) -> AbstractContextManager[Any]:
    """A client of the cluster at `address`. Dask computes there until it is closed."""
    distributed = import_extra("distributed", "large")
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise MottleError(f"cannot reach a Dask scheduler at {address}") from error


def run_tasks(
    tasks: Sequence[Task],
    title: str,
    progress: Progress | None,
    workers: int,
    collections: Sequence[Any] = (),
) -> list[Any]:
    """The tasks' results, from the current Dask client if there is one, or else from threads."""
    whole = gather(tasks, title.lower(), collections)
    keys = [(whole.key, index) for index in range(len(tasks))]
    client = getattr(dask.base.get_scheduler(), "__self__", None)
    with progress(title, len(tasks)) if progress else nullcontext(lambda: None) as advance:
        if client is None:
            return _on_threads(whole.dask.cull(set(keys)), keys, advance, workers)
        return _on_cluster(client, whole.dask, keys, advance)


def _on_threads(
    graph: Any, keys: list[Any], advance: Callable[[], None], workers: int
) -> list[Any]:
    wanted = set(keys)
    counter = Callback(posttask=lambda key, *_: key in wanted and advance())
    # Leaving the pool waits for running tasks, so that none writes after an interrupted run.
    with ThreadPoolExecutor(workers) as pool:
        return list(dask.threaded.get(graph, keys, pool=pool, callbacks=[counter._callback]))


def _on_cluster(client: Any, graph: Any, keys: list[Any], advance: Callable[[], None]) -> list[Any]:
    import distributed

    futures = client.get(graph, keys, sync=False)
    try:
        for future in distributed.as_completed(futures):
            if future.status == "error":
                future.result()
            advance()
        return client.gather(futures)
    except distributed.KilledWorker as error:
        raise MottleError("a tile killed several workers: they may need more memory") from error
    finally:
        client.cancel(futures)
