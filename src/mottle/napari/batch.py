"""Apply a model to a folder by running the command itself, in a process of its own."""

import json
import os
import re
import signal
import sys
from collections.abc import Sequence

from qtpy.QtCore import QObject, QProcess, QProcessEnvironment, Signal

from mottle.core.words import counted

_STEP = re.compile(r"(.+) (\d+)/(\d+)")
_GRACE_MS = 2000


class Batch(QObject):
    """Signals each step's `progress`, and how it `ended`: a summary, and if all went well."""

    progress = Signal(str, int, int)
    ended = Signal(str, bool)

    def __init__(self) -> None:
        super().__init__()
        self._process = process = QProcess(self)
        environment = QProcessEnvironment.systemEnvironment()
        environment.insert("MOTTLE_PROGRESS", "1")
        environment.insert("PYTHONIOENCODING", "utf-8")
        process.setProcessEnvironment(environment)
        process.setReadChannel(QProcess.ProcessChannel.StandardError)
        process.readyReadStandardError.connect(self._read)
        process.finished.connect(self._finish)
        self._errors: list[str] = []
        self._is_cancelled = False

    @property
    def is_running(self) -> bool:
        """Whether the command is."""
        return self._process.state() != QProcess.ProcessState.NotRunning

    def start(self, arguments: Sequence[str]) -> None:
        """Run `mottle` with these arguments."""
        self._errors, self._is_cancelled = [], False
        self._process.start(sys.executable, ["-P", "-m", "mottle", *arguments, "--json"])
        if not self._process.waitForStarted():
            self.ended.emit(f"the command did not start: {self._process.errorString()}", False)

    def cancel(self) -> None:
        """Stop as Ctrl-C does. Finished images stay, and running again resumes."""
        if not self.is_running:
            return
        self._is_cancelled, process = True, self._process
        if os.name == "posix":
            os.kill(process.processId(), signal.SIGINT)
        if os.name != "posix" or not process.waitForFinished(_GRACE_MS):
            process.kill()
            process.waitForFinished()

    def _read(self) -> None:
        while self._process.canReadLine():
            line = bytes(self._process.readLine().data()).decode(errors="replace").rstrip()
            if not line.startswith("mottle: ") and (step := _STEP.fullmatch(line)):
                self.progress.emit(step[1], int(step[2]), int(step[3]))
            else:
                self._errors.append(line.removeprefix("mottle: "))

    def _finish(self) -> None:
        self._read()
        printed = bytes(self._process.readAllStandardOutput().data())
        if self._is_cancelled:
            self.ended.emit("Cancelled. Apply again to go on from here.", True)
        elif not printed.endswith(b"\n"):
            self.ended.emit(self._errors[-1] if self._errors else "the command was stopped", False)
        else:
            summary = json.loads(printed)
            self.ended.emit(_describe(summary), not summary["failed"])


def _describe(summary: dict) -> str:
    told = [f"Segmented {counted(summary['written'] + summary['kept'], 'image')}."]
    if unlike := summary["unlike_fit"]:
        told.append(f"Much of {len(unlike)} is unlike what the model saw, such as {unlike[0]}.")
    if errors := [image["error"] for image in summary["images"] if image["error"]]:
        told.append(f"{len(errors)} failed, the first as {errors[0]}")
    return " ".join(told)
