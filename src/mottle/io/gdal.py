"""Open and make files with GDAL, which is kept from reaching the network."""

import contextlib
import tempfile
import threading
import warnings
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import rasterio
from rasterio.control import GroundControlPoint
from rasterio.errors import NotGeoreferencedWarning, RasterioIOError

from mottle.core.errors import MottleError
from mottle.core.georeference import Georeference
from mottle.io.sidecars import AUXILIARY, MASK, OVERVIEWS, find_sidecars, vrt_sources

# Their files describe a service, or may name other files by URL.
_REMOTE_DRIVERS = {
    "DAAS", "DERIVED", "EEDA", "EEDAI", "GDALG", "GTI", "HTTP", "KMLSUPEROVERLAY", "MAP", "MEM",
    "MRF", "NGW", "OGCAPI", "PLMOSAIC", "PostGISRaster", "STACIT", "STACTA", "WCS", "WMS", "WMTS",
}  # fmt: skip
_OPTIONS = {
    # A second defence: curl may open no file, even if a URL escapes the checks.
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_HTTP_PROXY": "none://none",
    "GDAL_HTTPS_PROXY": "none://none",
    "GDAL_VRT_ENABLE_PYTHON": "NO",
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "TRUE",
    "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",  # A batch's folder may be huge.
}
_DEEPEST_VRT = 16
# Python's warning filters are global, so threads must take turns to change them.
_FILTERING = threading.Lock()


@contextlib.contextmanager
def open_dataset(name: str | Path, **options: Any) -> Iterator[Any]:
    """rasterio's reader of a file that has passed `check_local`, or of one of its subdatasets."""
    with rasterio.Env(**_OPTIONS):
        with _unplaced():
            file = rasterio.DatasetReader(name, driver=_local_drivers(), **options)
        with file:
            yield file


def check_local(path: Path, depth: int = 0) -> None:
    """Refuse a file that GDAL cannot open, or not without the network."""
    if depth > _DEEPEST_VRT:
        raise MottleError("its VRT files name each other in a circle")
    for other in (*vrt_sources(path), *find_sidecars(path, MASK, OVERVIEWS)):
        check_local(other.absolute(), depth + 1)
    try:
        with open_dataset(path) as file:
            overviews = file.tags(ns="OVERVIEWS").get("OVERVIEW_FILE")
    except RasterioIOError as error:
        which = f"it needs {path.name}, which is " if depth else ""
        cause = "" if "not recognized" in str(error) else f" ({error})"
        raise MottleError(
            f"{which}not a PNG, JPEG, TIFF or other known image, or a damaged one{cause}"
        ) from error
    if overviews:
        check_local(path.parent / overviews.removeprefix(":::BASE:::"), depth + 1)


@lru_cache(8)
def placed_pixel(place: Georeference, driver: str) -> tuple[bytes, bytes | None]:
    """A georeferenced file of one pixel, and the sidecar that GDAL wrote for it, if any."""
    points = [GroundControlPoint(row, column, *at) for column, row, *at in place.control_points]
    crs = rasterio.CRS.from_user_input(place.crs) if place.crs else None
    affine = {} if points else {"crs": crs, "transform": rasterio.Affine(*place.transform)}
    with tempfile.TemporaryDirectory() as folder, rasterio.Env(GDAL_PAM_ENABLED=True), _unplaced():
        path = Path(folder, "pixel")
        with rasterio.open(path, "w", driver, 1, 1, 1, dtype="uint8", **affine) as file:
            if points:
                file.gcps = points, crs or rasterio.CRS()
        sides = [side.read_bytes() for side in find_sidecars(path, AUXILIARY)]
        return path.read_bytes(), sides[0] if sides else None


@contextlib.contextmanager
def _unplaced() -> Iterator[None]:
    with _FILTERING, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        yield


@cache
def _local_drivers() -> list[str]:
    with rasterio.Env() as environment:
        return [name for name in environment.drivers() if name not in _REMOTE_DRIVERS]
