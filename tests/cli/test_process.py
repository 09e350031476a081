"""The command as a process of its own: what it loads, its first run, and being stopped."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import mottle

MOTTLE = [sys.executable, "-m", "mottle"]
KERNEL = """
import numpy as np
from mottle.compute.jit import kernel

@kernel
def first(values):
    return values[0]

print(first(np.arange(7, 9)))
"""
# Like a long kernel or a decoder, it lets other threads run but never returns to Python.
STUCK = """
import hashlib
from mottle.cli import app, main

@app.command
def stuck():
    print("started", flush=True)
    hashlib.pbkdf2_hmac("sha256", b"a", b"b", 2**31 - 1)

main()
"""


def imported(*arguments):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    return {line.split("|")[-1].strip() for line in run.stderr.splitlines()}


@pytest.mark.parametrize(
    "line", ["-m mottle --help", "-m mottle segment --help", "-m mottle fit -h"]
)
def test_help_loads_no_compiler_and_no_numpy(line):
    assert imported(*line.split()).isdisjoint({"numba", "numpy"})


def test_importing_and_reading_load_no_compiler(pictures):
    pictures("a.png")
    assert "numba" not in imported("-c", "import mottle; mottle.read_image('a.png')")


def test_a_photograph_loads_only_what_it_needs(command, pictures):
    pictures("a.jpg")
    command("segment a.jpg -o warm")
    slow = {"scipy.linalg", "scipy.ndimage", "tifffile", "rich", "rasterio", "dask", "matplotlib"}
    slow |= {"openslide", "pyogrio", "pyproj", "shapely", "torch", "xarray"}
    assert imported("-m", "mottle", "segment", "a.jpg") & slow == set()


@pytest.mark.parametrize(
    ("blocked", "second_run"),
    [((), ""), (("__pycache__",), ""), (("__pycache__", "home"), "NUMBA_CACHE_DIR")],
    ids=["writable", "read-only install", "nowhere to write"],
)
def test_only_a_run_that_compiles_says_so(tmp_path, blocked, second_run):
    (tmp_path / "script.py").write_text(KERNEL)
    for name in blocked:  # A file in a folder's place stops root too, as permissions would not.
        (tmp_path / name).touch()
    home = str(tmp_path / "home")
    environment = {**os.environ, "HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    first, second = (
        subprocess.run(
            [sys.executable, tmp_path / "script.py"],
            capture_output=True,
            text=True,
            env=environment,
        )
        for _ in range(2)
    )
    assert first.stdout == second.stdout == "7\n"
    assert first.stderr.count("compiling") == 1
    assert second_run in second.stderr if second_run else second.stderr == ""


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_batch_leaves_whole_files_and_resumes(command, pictures, stop, status):
    pictures(*(f"in/{number}.png" for number in range(60)))
    command("segment in/0.png -o warm")
    line = [*MOTTLE, "segment", "in", "-o", "out", "-j", "2"]
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        for _ in range(6):
            process.stdout.readline()
        process.send_signal(stop)
        errors = process.communicate(timeout=60)[1]  # It would wait for a surviving child too.
    assert process.returncode == status
    assert "Traceback" not in errors
    for path in Path("out").glob("*.png"):
        assert mottle.read_image(path).shape == (64, 64)
    summary = command("segment in -o out --json").json
    assert summary["kept"] > 0
    assert summary["written"] == 60 - summary["kept"] > 0


def test_identical_runs_side_by_side_all_succeed(command, pictures):
    pictures(*(f"in/{number}.png" for number in range(10)))
    command("segment in/0.png -o warm")
    line = [*MOTTLE, "segment", "in", "-o", "out", "--together", "-q"]
    runs = [subprocess.Popen(line) for _ in range(3)]
    assert [run.wait(timeout=120) for run in runs] == [0, 0, 0]
    assert command("segment in -o out --together --json").json["kept"] == 10
    assert not list(Path("out").rglob("*.work"))


def test_ctrl_c_stops_even_a_call_that_never_returns():
    line = [sys.executable, "-c", STUCK, "stuck"]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=30) == 130
        finally:
            process.kill()


def test_a_terminal_gets_a_progress_bar_and_json_stays_clean(pictures):
    pictures("in/a.png", "in/b.png")
    screen, terminal = pty.openpty()
    line = [*MOTTLE, "segment", "in", "--json"]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, stderr=terminal, env=environment
    ) as process:
        os.close(terminal)
        shown = b""
        with open(screen, "rb", buffering=0) as file, contextlib.suppress(OSError):  # noqa: PTH123
            while block := file.read(4096):
                shown += block
        assert json.load(process.stdout)["written"] == 2
    assert b"Segmenting" in shown
    assert b"2/2" in shown


def test_ctrl_c_during_the_first_imports_prints_no_traceback(tmp_path):
    (tmp_path / "cyclopts.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    run = subprocess.run([*MOTTLE, "--help"], cwd=tmp_path, capture_output=True, check=False)
    assert (run.returncode, run.stderr) == (130, b"")
