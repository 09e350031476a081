"""`MOTTLE_NO_SKIPS=1` turns a skipped test into a failed run."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

NEEDS_DATA = "def test_it(data): pass"
NEEDS_MODULE = "import pytest; pytest.importorskip('a_module_that_is_missing')"


@pytest.mark.parametrize(
    ("code", "setting", "status"),
    [(NEEDS_DATA, "", 0), (NEEDS_DATA, "1", 1), (NEEDS_MODULE, "1", 1), ("", "1", 0)],
)
def test_a_skip_fails_the_run_only_if_asked(code, setting, status, tmp_path):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "test_one.py").write_text("def test_it(): pass")
    (tmp_path / "test_other.py").write_text(code)
    own = {"MOTTLE_NO_SKIPS": setting, "MOTTLE_DATA": str(tmp_path / "missing")}
    environment = os.environ | own | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, env=environment)
    assert done.returncode == status
