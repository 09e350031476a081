"""Run jobs in order on one thread, and hand what they find to the interface's."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from qtpy.QtCore import QObject, Qt, QTimer, Signal

# A job yields things to do on the interface's thread.
Job = Iterator[Callable[[], None]]


class Worker(QObject):
    """`busy` tells when work starts and ends."""

    busy = Signal(bool)
    _found = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._pool = ThreadPoolExecutor(1, "mottle-napari")
        self._latest: Job | None = None
        self._waiting, self.is_closed = 0, False
        self._found.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def is_idle(self) -> bool:
        """Whether every job has ended, and all that they found has been shown."""
        return not self._waiting

    def run(self, job: Job, failed: Callable[[Exception], None], *, is_update: bool) -> None:
        """A later update stops an update at its next step. Other jobs, such as saving, all end."""
        if self.is_closed:
            return
        if is_update:
            self._latest = job
        self._waiting += 1
        self.busy.emit(True)
        self._pool.submit(self._work, job, failed, is_update)

    def supersede(self) -> None:
        """Stop any update at its next step, and show no more of it."""
        self._latest = None

    def close(self) -> None:
        """Drop the updates, and show nothing more. It does not wait."""
        self.is_closed, self._latest = True, None
        self._pool.shutdown(wait=False)

    def _work(self, job: Job, failed: Callable[[Exception], None], is_update: bool) -> None:
        def is_wanted() -> bool:
            return not is_update or job is self._latest

        def hand_over(step: Callable[[], None]) -> None:
            if not self.is_closed:
                self._found.emit(lambda: step() if is_wanted() else None)

        try:
            while is_wanted() and (step := next(job, None)):
                hand_over(step)
        except Exception as error:
            hand_over(partial(failed, error))
        if not self.is_closed:
            self._found.emit(self._end)

    def _deliver(self, step: Callable[[], None]) -> None:
        if not self.is_closed:
            step()

    def _end(self) -> None:
        self._waiting -= 1
        self.busy.emit(not self.is_idle)


def delayed(parent: QObject, milliseconds: int, action: Callable[[], None]) -> QTimer:
    """A timer that acts once, so long after it was last started."""
    timer = QTimer(parent, singleShot=True, interval=milliseconds)
    timer.timeout.connect(action)
    return timer
