import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest

from mottle.cli import run


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run `mottle` in an empty folder. A text is split at spaces; a list is taken as it is."""
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        arguments = line.split() if isinstance(line, str) else line
        code = run(arguments)
        out, err = capsys.readouterr()
        errors = [each for each in err.splitlines() if "compiling" not in each]
        assert code == status, err
        summary = json.loads(out) if "--json" in arguments and out else None
        return SimpleNamespace(out=out, errors=errors, json=summary)

    return call


@pytest.fixture
def pictures(command, halves):
    """Write a different picture under each name."""
    shifts = iter(range(1000))

    def write(*names):
        for name in names:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            PIL.Image.fromarray(np.roll(halves, 3 * next(shifts), axis=1)).save(name)

    return write
