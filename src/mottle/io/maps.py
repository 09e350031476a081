"""Read maps, and the formats that have no other reader, as GDAL does."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.enums import MaskFlags
from rasterio.errors import RasterioIOError

from mottle.core.errors import MottleError
from mottle.core.georeference import Georeference
from mottle.core.units import map_pixel_size
from mottle.core.windows import Window, bounded
from mottle.io.encoding import RGB, Encoding, Space
from mottle.io.gdal import check_local, open_dataset
from mottle.io.sidecars import MASK, find_sidecars, find_world_files
from mottle.io.source import Page, Source, choose_page, rescale_metadata


@dataclass(frozen=True)
class MapRaster:
    """The samples, or the mask, of a dataset. `options` open one of its overviews."""

    name: str | Path
    options: dict[str, int]
    shape: tuple[int, int, int]
    is_mask: bool = False

    def __getitem__(self, window: Window) -> np.ndarray:
        ends = tuple((part.start, part.stop) for part in bounded(window, self.shape))
        with open_dataset(self.name, **self.options) as file:
            if self.is_mask:
                bands = [1] if MaskFlags.per_dataset in file.mask_flag_enums[0] else None
                return file.read_masks(bands, window=ends).min(axis=0)[..., None]
            if len(set(file.dtypes)) > 1:
                return np.dstack([file.read(band, window=ends) for band in file.indexes])
            out = np.empty([*(stop - start for start, stop in ends), file.count], file.dtypes[0])
            file.read(window=ends, out=out.transpose(2, 0, 1))
            return out


def open_file(path: Path, page: Page) -> Source:
    """A file with its overviews. Its subdatasets, such as netCDF's variables, are its pages."""
    path = path.absolute()  # A cluster's workers have another working folder.
    check_local(path)
    with open_dataset(path) as file:
        names = [path] if file.count else list(file.tags(ns="SUBDATASETS").values())[::2]
        _check_length(file, path)
    if not names:
        raise MottleError("it holds no picture")
    name = names[0 if page == "all" and len(names) == 1 else choose_page(page, len(names))]
    with open_dataset(name) as file:
        place, n_overviews = _georeference(file, path), len(file.overviews(1))
        finest = _level(file, name, {}, Source(None, _encoding(file)))
    finest = replace(finest, georeference=place, pixel_size=map_pixel_size(place))
    overviews = []
    for options in ({"overview_level": level} for level in range(n_overviews)):
        with open_dataset(name, **options) as file:
            level = _level(file, name, options, finest)
        if bool(level.mask) == bool(finest.mask):
            factors = finest.shape[0] / level.shape[0], finest.shape[1] / level.shape[1]
            overviews.append(rescale_metadata(level, factors))
    return replace(finest, overviews=tuple(overviews))


def with_map_metadata(source: Source, path: Path) -> Source:
    """A picture that another reader decodes, with the place, nodata and mask that GDAL finds."""
    found, encoding = open_file(path, None), source.encoding
    if source.mask is None and find_sidecars(path, MASK):
        source = replace(source, mask=found.mask)
    if encoding.alpha is None and source.mask is None:
        nodata = found.encoding.nodata[:1] * source.samples.shape[2]
        source = replace(source, encoding=replace(encoding, nodata=nodata))
    if not found.georeference:
        return source
    # A map's transform refers to the rows as they are stored.
    placed = replace(
        source, georeference=found.georeference, pixel_size=found.pixel_size, orientation=1
    )
    overviews = [
        rescale_metadata(
            replace(placed, samples=each.samples, mask=each.mask, overviews=()),
            np.divide(source.samples.shape[:2], each.samples.shape[:2]).tolist(),
        )
        for each in source.overviews
        if (each.mask is None) == (source.mask is None)
    ]
    return replace(placed, overviews=tuple(overviews))


def check_decodes(path: Path) -> None:
    """Refuse a damaged JPEG, whose missing part the decoder would silently fill."""
    try:
        with open_dataset(path.absolute()) as file:
            file.read(1)
    except RasterioIOError as error:
        if "premature end" in str(error.__cause__).lower() + str(error).lower():
            raise MottleError("the file is truncated") from error


def _level(file: Any, name: str | Path, options: dict[str, int], like: Source) -> Source:
    samples = MapRaster(name, options, (file.height, file.width, file.count))
    # The other kinds of mask follow from the samples, which would then be decoded twice.
    flags = set(file.mask_flag_enums[0])
    has_mask = MaskFlags.alpha not in flags and (not flags or MaskFlags.per_dataset in flags)
    rows, columns = file.block_shapes[0]
    return replace(
        like,
        samples=samples,
        mask=replace(samples, is_mask=True) if has_mask else None,
        strip_rows=rows if columns == file.width and file.compression else None,
    )


def _encoding(file: Any) -> Encoding:
    roles = [role.name for role in file.colorinterp]
    alpha = roles.index("alpha") if "alpha" in roles[1:] else None
    shown = tuple(role for at, role in enumerate(roles) if at != alpha)
    space: Space = "rgb" if shown == RGB else "grey" if len(shown) == 1 else "bands"
    palette = None
    if shown == ("palette",):
        space, palette = "palette", np.array(list(file.colormap(1).values()), np.uint8)
    given = [
        text or role * (role in RGB) for text, role in zip(file.descriptions, roles, strict=True)
    ]
    names = tuple(name or f"band {number}" for number, name in enumerate(given, 1))
    calibration = tuple(zip(file.scales, file.offsets, strict=True))
    return Encoding(
        space,
        alpha,
        palette=palette,
        nodata=tuple(math.nan if value is None else value for value in file.nodatavals),
        names=names if any(given) else (),
        calibration=() if set(calibration) == {(1, 0)} else calibration,
    )


def _georeference(file: Any, path: Path) -> Georeference | None:
    points, crs = file.gcps if file.transform.is_identity else ([], file.crs)
    code = crs and crs.to_epsg(confidence_threshold=100)
    text = f"EPSG:{code}" if code else crs.to_wkt() if crs else None
    if len(points) >= 3:
        return Georeference.of_points([(p.col, p.row, p.x, p.y, p.z or 0) for p in points], text)
    if not file.transform.is_identity and abs(file.transform.determinant) > 0:
        return Georeference(tuple(file.transform[:6]), text)
    worlds = find_world_files(path)
    return _loose_world_file(worlds[0], text) if worlds else None


def _loose_world_file(path: Path, crs: str | None) -> Georeference:
    """Read a world file that GDAL silently ignores: on one line, with a BOM, or damaged."""
    try:
        a, d, b, e, c, f = map(float, path.read_text("utf-8-sig").replace(",", ".").split())
    except ValueError as error:
        raise MottleError(f"its world file, {path.name}, does not hold six numbers") from error
    if not math.isfinite(a + b + c + d + e + f) or a * e == b * d:
        raise MottleError(f"its world file, {path.name}, gives a pixel no area or no place")
    return Georeference((a, b, c, d, e, f), crs).window(-0.5, -0.5)  # It places the pixel's centre.


def _check_length(file: Any, path: Path) -> None:
    """Refuse a truncated ENVI file, which GDAL would pad with zeros."""
    header = file.tags(ns="ENVI")
    if file.driver == "ENVI" and header.get("file_compression", "0") == "0":
        size = file.height * file.width * file.count * np.dtype(file.dtypes[0]).itemsize
        if path.stat().st_size < size + int(header.get("header_offset", 0)):
            raise MottleError("the file is truncated")
