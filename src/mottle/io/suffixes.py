"""The endings by which image files, and files of their labels, are known."""

import os
import re
from pathlib import Path

TIFF_SUFFIXES = (
    ".tif", ".tiff", ".btf", ".tf8", ".svs", ".ndpi", ".qptiff", ".scn", ".bif", ".lsm",
)  # fmt: skip
# OpenSlide's formats that are not TIFF.
SLIDE_SUFFIXES = (".mrxs", ".vms", ".vmu", ".svslide", ".czi", ".dcm")
JPEG_2000_SUFFIXES = (".jp2", ".j2k")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".bmp", ".gif")
IMAGE_SUFFIXES = (*PICTURE_SUFFIXES, ".ppm", ".pgm", *JPEG_2000_SUFFIXES, *TIFF_SUFFIXES)
# Files that may hold an image, but as often lie beside images and hold something else.
DATA_SUFFIXES = (
    ".npy", ".vrt", ".img", ".dat", ".bil", ".bip", ".bsq", ".nc", ".ntf", ".asc", *SLIDE_SUFFIXES,
)  # fmt: skip
VECTOR_SUFFIXES = (".geojson", ".json", ".gpkg", ".shp")
# What people, Cellpose, ilastik and QuPath add to an image's stem to name its mask or labels.
LABEL_ENDING = re.compile(
    r"(?<=.)[._ -](gt|truth|(cp_)?masks?|labels?|seg|(simple )?segmentation|pred(iction)?"
    r"|strokes|scribbles)$",
    re.IGNORECASE,
)


def is_vector(value: object) -> bool:
    """Whether it is the path of a file of shapes, which `mottle.io.vectors` reads."""
    return isinstance(value, str | os.PathLike) and Path(value).suffix.lower() in VECTOR_SUFFIXES
