"""A folder with one picture for each class: white where the class is, and black elsewhere."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mottle.core.image import Image
from mottle.io.rasters import write_picture
from mottle.io.scratch import scratch_folder
from mottle.io.tiff_writer import Raster, write_tiff

_LONGEST_NAME = 50


def write_class_masks(
    path: Path, classes: Raster, like: Image, names: Sequence[str], raster: str
) -> None:
    """Each file is named for its class's number and name. The folder appears when it is whole."""
    with scratch_folder(path.parent) as scratch:
        folder = scratch / "masks"
        for number, name in enumerate(names, 1):
            words = [] if name == f"class {number}" else re.findall(r"\w+", name[:_LONGEST_NAME])
            stem = "_".join(["class", str(number), *words])
            table = np.uint8(255) * (np.arange(len(names) + 1) == number)
            if not isinstance(classes, np.ndarray):
                write_tiff(folder / f"{stem}.tif", classes, like, lookup=table)
            else:
                write_picture(folder / f"{stem}.{raster}", table[classes], like)
        if path.exists():
            path.rename(scratch / "replaced")
        folder.rename(path)
