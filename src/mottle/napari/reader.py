"""Show a file in layers that remember how the command reads it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np

from mottle.api.painting.pictures import Picture, open_picture
from mottle.core.image import Image
from mottle.core.pixels import sample_pixels
from mottle.core.units import in_micrometres
from mottle.io.opening import read_header
from mottle.io.source import SOFTWARE
from mottle.outputs.pictures.display import display_pixels

KEY = "mottle file"
LayerData = tuple[Any, dict[str, Any], str]
# More bands than there are colours here are mixed into one picture, or the rest not shown.
_TINTS = "magenta", "green", "blue", "yellow"
_CHUNK = 1024


@dataclass(frozen=True, eq=False)
class Shown:
    """The `picture` that a layer shows, for as long as its finest `data` is this."""

    picture: Picture
    data: Any

    def __deepcopy__(self, memo: dict[int, Any]) -> "Shown":
        return self


def get_reader(paths: str | list[str]) -> Callable[[Any], list[LayerData]]:
    """napari's hook."""
    return read_layers


def read_layers(paths: Path | str | Sequence[str]) -> list[LayerData]:
    """The layers of a file, or of several, as napari's readers give them."""
    if not isinstance(paths, Path | str):
        return [layer for path in paths for layer in read_layers(path)]
    picture = open_picture(Path(paths))
    middle = picture.open(tuple(count // 2 for count in picture.slices), len(picture.shapes) - 1)
    small = middle if isinstance(middle, Image) else middle.load()
    levels = [_pixels(picture, level, small) for level in range(len(picture.shapes))]
    count, sample = small.pixels.shape[2], sample_pixels(small.pixels, small.mask)
    parts: list[tuple[list[Any], dict[str, Any]]]
    if small.color == "srgb" or count == 1:
        shown = levels if count == 3 else [level[..., 0] for level in levels]
        parts = [(shown, {"rgb": count == 3, "contrast_limits": _limits(sample)})]
    elif isinstance(levels[0], np.ndarray) and (count > len(_TINTS) or small.georeference):
        parts = [([display_pixels(small)], {"rgb": True})]
    else:
        parts = [
            ([level[..., band] for level in levels], _band(small, band, sample))
            for band in range(min(count, len(_TINTS)))
        ]
    common = {"name": picture.name, "multiscale": len(levels) > 1, **_placement(picture, small)}
    return [
        (
            own if len(own) > 1 else own[0],
            common | options | {"metadata": {KEY: Shown(picture, own[0])}},
            "image",
        )
        for own, options in parts
    ]


def get_label_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    """napari's hook for the labels that Mottle saves, whose scale its own reader would drop."""
    return (
        read_label_layer
        if isinstance(path, str) and read_header(path).software == SOFTWARE
        else None
    )


def read_label_layer(path: str) -> list[LayerData]:
    """A labels layer, with the file's pixel or voxel size."""
    picture = open_picture(Path(path))
    blank = picture.open((0,) * len(picture.slices), len(picture.shapes) - 1).corner
    levels = [_pixels(picture, level, blank)[..., 0] for level in range(len(picture.shapes))]
    options = {"name": picture.name, "multiscale": len(levels) > 1, **_placement(picture, blank)}
    return [(levels if len(levels) > 1 else levels[0], options, "labels")]


def add_layers(viewer: Any, layers: list[LayerData]) -> None:
    """Put what was read in a viewer."""
    for data, options, _ in layers:
        viewer.add_image(data, **options)


def _band(image: Image, band: int, sample: np.ndarray) -> dict[str, Any]:
    return {
        "name": f"{image.name} {image.band_names[band] if image.band_names else band + 1}",
        "rgb": False,
        "colormap": _TINTS[band],
        "blending": "additive" if band else "translucent_no_depth",
        "contrast_limits": _limits(sample[:, band]),
    }


def _limits(sample: np.ndarray) -> list[float] | None:
    if sample.dtype == np.uint8 or not sample.size:
        return None
    low, high = np.percentile(sample.astype(float), [0.1, 99.9]).tolist()
    return [low, high] if low < high else None


def _placement(picture: Picture, image: Image) -> dict[str, Any]:
    size = picture.pixel_size(0)
    if size is None or not in_micrometres(size):
        return {}
    steps = [(1.0, "pixel")] * len(picture.slices)
    if picture.spacing:
        steps[-1] = picture.spacing, size.unit
    scale, units = zip(*steps, (size.y, size.unit), (size.x, size.unit), strict=True)
    return {"scale": scale, "translate": (*(0 for _ in steps), *image.translation), "units": units}


def _pixels(picture: Picture, level: int, small: Image) -> Any:
    """(..., H, W, C): an array, or for a slide or a stack one that is read when it is shown."""
    if not picture.slices and isinstance(image := picture.open((), level), Image):
        return image.pixels

    def read(block_info: Any) -> np.ndarray:
        *index, rows, columns, _ = block_info[None]["array-location"]
        plane = picture.open(tuple(start for start, _ in index), level)
        window = slice(*rows), slice(*columns)
        part = plane if isinstance(plane, Image) else next(plane.crops([window]))
        return part.pixels[(None,) * len(index)]

    shape = (*picture.slices, *picture.shapes[level], small.pixels.shape[2])
    side = _CHUNK if len(picture.shapes) > 1 else -1
    chunks = da.core.normalize_chunks((*(1 for _ in picture.slices), side, side, -1), shape)
    meta = np.empty((0,) * len(shape), small.pixels.dtype)
    name = f"mottle-{uuid4().hex}"  # Or Dask would hash the picture, and mistake a changed file.
    return da.map_blocks(read, chunks=chunks, dtype=meta.dtype, meta=meta, name=name)
