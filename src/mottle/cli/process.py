"""The life of the command's process: a quick start, a prompt stop on Ctrl-C, and a quick exit."""

import atexit
import contextlib
import io
import logging
import os
import signal
import socket
import sys
import threading
import time

INTERRUPTED = 130
_GRACE_SECONDS = 0.5


def prepare() -> None:
    """Set the process up. Call it once, from the main thread, before NumPy is imported."""
    # Mottle has threads of its own, with which those of the linear algebra would only compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # What a decoder logs of a damaged file is summed up by the one line of Mottle's error.
    for library in ("tifffile", "imagecodecs"):
        logging.getLogger(library).addHandler(logging.NullHandler())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.detach())
    threading.Thread(target=_stop_if_stuck, args=(signals,), daemon=True).start()


def finish(status: int) -> None:
    """Exit without taking the compiler apart, which adds a fifth to a photograph's command."""
    if status != INTERRUPTED:  # Else threads may still be at work.
        atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, AttributeError):  # It may be closed.
            stream.flush()
    os._exit(status)


def _stop_if_stuck(signals: socket.socket) -> None:
    """Python acts on Ctrl-C only between calls, and a kernel or a decoder may run for seconds."""
    while signals.recv(1) != bytes([signal.SIGINT]):
        pass
    time.sleep(_GRACE_SECONDS)
    os.write(2, b"\x1b[?25h" * os.isatty(2) + b"mottle: interrupted\n")  # A bar hides the cursor.
    os._exit(INTERRUPTED)
