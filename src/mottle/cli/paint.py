"""`mottle paint`."""

import os
import sys
from pathlib import Path

from mottle.core.errors import MottleError, import_extra


def paint(images: list[Path] | None = None, /) -> None:
    """Open images in napari, to segment them and paint your own classes.

    Parameters
    ----------
    images
        Image files, or folders of them.
    """
    napari = import_extra("napari", "napari")
    import_extra("qtpy.QtWidgets", "napari")
    from mottle.cli.batch.finding import find_inputs
    from mottle.napari.launch import open_viewer
    from mottle.napari.reader import read_layers

    paths = find_inputs(images, []).images if images else []
    layers = [layer for path in paths for layer in read_layers(path)]
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        raise MottleError("napari needs a screen, and there is none: DISPLAY is not set")
    _kept = open_viewer(layers)
    napari.run()
