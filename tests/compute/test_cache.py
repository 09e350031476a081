"""Compiled code on disk follows the package's sources."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mottle

PACKAGE = Path(mottle.__file__).parent
FILES = {
    "number.py": "NUMBER = 1\n",
    "middle.py": """
from mottle.compute.jit import helper
from mottle.number import NUMBER

@helper
def number():
    return NUMBER
""",
    "top.py": """
from mottle.compute.jit import kernel
from mottle.middle import number

@kernel
def answer():
    return number()
""",
}


@pytest.fixture
def package(tmp_path):
    """A copy of Mottle with a kernel that takes a constant from two files away."""
    shutil.copytree(PACKAGE, tmp_path / "mottle", ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in FILES.items():
        (tmp_path / "mottle" / name).write_text(text)
    return tmp_path / "mottle"


def answer(package, before="pass"):
    """The kernel's value in a new process, and whether it was compiled there."""
    run = subprocess.run(
        [sys.executable, "-c", f"from mottle.top import answer; {before}; print(answer())"],
        env={**os.environ, "PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": ""},
        cwd=package.parent, capture_output=True, text=True, check=True,
    )  # fmt: skip
    return int(run.stdout), "compiling" in run.stderr


def test_a_kernel_is_compiled_again_only_when_what_it_imports_changes(package):
    assert answer(package) == (1, True)
    (package / "api" / "model.py").write_text("")
    assert answer(package) == (1, False)
    (package / "number.py").write_text("NUMBER = 22\n")
    assert answer(package) == (22, True)


def test_a_process_that_outlives_an_upgrade_leaves_no_old_code_for_the_next(package):
    upgrade = "open('mottle/number.py', 'w').write('NUMBER = 22')"
    assert answer(package, upgrade) == (1, True)
    assert answer(package) == (22, True)


def test_no_import_is_relative():
    """The cache follows only those that start with the package's name."""
    relative = re.compile(r"^from \.", re.MULTILINE)
    assert [p for p in PACKAGE.rglob("*.py") if relative.search(p.read_text("utf-8"))] == []
