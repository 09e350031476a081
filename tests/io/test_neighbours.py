"""Reading and writing leave alone what other libraries and other runs own."""

import subprocess
import sys

from mottle.io.scratch import scratch_folder

GLOBAL_STATE = """
import importlib, logging, pkgutil, sys, types
import imagecodecs, numpy as np, PIL.Image, PIL.ImageFile, tifffile

class Watched(types.ModuleType):
    def __setattr__(self, name, value):
        sys.exit(f"{self.__name__}.{name} was set")

PIL.Image.fromarray(np.zeros((8, 8), np.uint8)).save("a.jpg")
tifffile.imwrite("a.tif", np.zeros((8, 8), np.uint8))
PIL.ImageFile.LOAD_TRUNCATED_IMAGES = True
PIL.ImageFile.__class__ = Watched
limit = PIL.Image.MAX_IMAGE_PIXELS

import mottle.io
for module in pkgutil.iter_modules(mottle.io.__path__, "mottle.io."):
    importlib.import_module(module.name)
for name in ("a.jpg", "a.tif"):
    mottle.read_image(name)

assert PIL.Image.MAX_IMAGE_PIXELS == limit
for logger in map(logging.getLogger, ("", "tifffile", "imagecodecs", "PIL")):
    assert not (logger.filters or logger.handlers), logger
"""
KILLED = """
import os, pathlib
from mottle.io.scratch import scratch_folder

with scratch_folder(pathlib.Path()) as folder:
    (folder / "half").touch()
    os._exit(0)
"""


def test_importing_and_reading_change_nothing_global(tmp_path):
    subprocess.run([sys.executable, "-c", GLOBAL_STATE], cwd=tmp_path, check=True)


def test_a_killed_runs_scratch_is_cleared_and_a_live_ones_is_kept(tmp_path):
    with scratch_folder(tmp_path) as live:
        (live / "work").touch()
        subprocess.run([sys.executable, "-c", KILLED], cwd=tmp_path, check=True)
        assert len(list(tmp_path.glob("*/half"))) == 1
        with scratch_folder(tmp_path):
            assert not list(tmp_path.glob("*/half"))
        assert (live / "work").exists()
    assert not list(tmp_path.iterdir())
