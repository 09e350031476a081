"""Georeference an output, with the tags and the sidecar file that GDAL would write."""

import io
import os
from pathlib import Path
from typing import Any

from mottle.core.georeference import Georeference
from mottle.core.image import Image
from mottle.io.atomic import write_atomically
from mottle.io.sidecars import AUXILIARY, find_sidecars

_GEOTIFF_TAGS = range(33550, 34738)


def geotiff_tags(place: Georeference) -> list[tuple[Any, ...]]:
    """In the form of tifffile's `extratags`."""
    import tifffile

    from mottle.io.gdal import placed_pixel

    with tifffile.TiffFile(io.BytesIO(placed_pixel(place, "GTiff")[0])) as file:
        return [tag.astuple() for tag in file.pages.first.tags if tag.code in _GEOTIFF_TAGS]


def write_side_file(path: str | os.PathLike[str], like: Image | None, driver: str) -> None:
    """Write metadata that the format cannot hold to a sidecar file, or remove a stale one."""
    side, content = Path(f"{path}{AUXILIARY}"), None
    if like and like.georeference:
        from mottle.io.gdal import placed_pixel

        content = placed_pixel(like.georeference, driver)[1]
    if content:
        write_atomically(side, content)
    elif find_sidecars(Path(path), AUXILIARY):
        side.unlink(missing_ok=True)
