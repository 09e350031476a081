"""A display for napari, which leaves the user's own settings alone."""

import os
import shutil
import subprocess
import sys


def start_screen(folder):
    """Whether there is a display. A virtual one is preferred, and ends with its last window."""
    from napari.settings import get_settings

    os.environ["NAPARI_CONFIG"] = str(folder / "napari.yaml")  # Read only as napari is imported.
    get_settings(folder / "napari.yaml")
    if not shutil.which("Xvfb"):
        return sys.platform != "linux" or bool(os.environ.get("DISPLAY"))
    options = "-displayfd 1 -screen 0 1600x1000x24 -nolisten tcp -terminate 2"
    server = subprocess.Popen(
        ["Xvfb", *options.split()], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    number = server.stdout.readline().decode().strip()
    if not number:
        raise RuntimeError("Xvfb did not start")
    os.environ.update(DISPLAY=f":{number}", QT_QPA_PLATFORM="xcb")
    return True
