"""OME-Zarr: read the levels of an image (versions 0.4 and 0.5), and write one with labels."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.pixels import plain_numbers
from mottle.core.protocols import FittedModel
from mottle.core.units import from_lengths, in_micrometres
from mottle.core.windows import probe_windows
from mottle.io.arrays import View, array_encoding
from mottle.io.encoding import RGB, Encoding
from mottle.io.pyramid import Pyramid
from mottle.io.scratch import scratch_folder
from mottle.io.source import SOFTWARE, Page, Source, choose_page
from mottle.io.tiff_writer import Raster

# Version 0.4, on Zarr 2, is the one that every viewer opens.
_VERSION = "0.4"
_RGB_COLORS = ("FF0000", "00FF00", "0000FF")
# What converters call a channel that had no name.
_NO_NAME = re.compile(r"(channel)?[ :_]*[\d:]*", re.IGNORECASE)


def open_zarr(store: Any, page: Page = None) -> Source:
    """A Zarr array, or an OME-Zarr image with its coarser levels. `store` is a path or a group."""
    node: Any = zarr.open(store.resolve(), mode="r") if isinstance(store, Path) else store
    if isinstance(node, zarr.Array):
        view = View.of(node, "auto")
        probes = (plain_numbers(view[window]) for window in probe_windows(view.shape[:2]))
        return Source(view, array_encoding(view.shape[2], "auto", lambda: probes))
    if "bioformats2raw.layout" in _metadata(node):
        node = node["0"]  # A slide's other series are its label and thumbnail.
    metadata = _metadata(node)
    if "multiscales" not in metadata:
        raise MottleError("it is a Zarr group, but not an OME-Zarr image")
    multiscale = metadata["multiscales"][0]
    axes = multiscale.get("axes", "tczyx")
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in axes]
    levels: list[Source] = []
    for dataset in multiscale["datasets"]:
        array = node[dataset["path"]]
        if levels and _pages(array, axes) != _pages(levels[0].samples.array, axes):
            break  # This level also halves the stack, so its pages are not the same ones.
        view = View(array, _index(array, axes, page))
        scale = _scale(dataset, len(axes)) * _scale(multiscale, len(axes))
        size = from_lengths(float(scale[-2]), float(scale[-1]), axes[-1].get("unit", ""))
        levels.append(Source(view, _encoding(metadata, view), pixel_size=size))
    return replace(levels[0], overviews=tuple(levels[1:]))


def write_zarr(
    path: Path, image: Image, raster: Callable[[str], Raster], model: FittedModel
) -> None:
    """Write the `raster` "pixels" as an image, with "classes" and "regions" as its labels.

    Those that are pyramids already are moved into it.
    """
    with scratch_folder(path.parent) as folder:
        store = folder / "store"
        for name in ("pixels", "classes", "regions"):
            pyramid = raster(name)
            if isinstance(pyramid, np.ndarray):
                pyramid = Pyramid.of(folder, name, pyramid)
            if name == "pixels":
                pyramid.folder.rename(store)
                _describe_image(store, image, len(pyramid.levels))
            else:
                (store / "labels").mkdir(exist_ok=True)
                pyramid.folder.rename(store / "labels" / name)
                own = model if name == "classes" else None
                _describe_labels(store, name, image, len(pyramid.levels), own)
        if path.exists():
            path.rename(folder / "replaced")
        store.rename(path)


def _describe_image(folder: Path, image: Image, n_levels: int) -> None:
    """Make a pyramid of `image`'s pixels, of shape (C, H, W), an OME-Zarr image."""
    count = image.pixels.shape[2]
    attributes = _multiscales(image, n_levels, with_channels=True)
    is_rgb = image.color == "srgb" and count == 3
    names = RGB if is_rgb else image.band_names or [f"band {n + 1}" for n in range(count)]
    top = 1 if image.pixels.dtype.kind == "f" else int(np.iinfo(image.pixels.dtype).max)
    window = {"min": 0, "max": top, "start": 0, "end": top}
    channels = [
        {"label": name, "color": color, "window": window, "active": True}
        for name, color in zip(names, _RGB_COLORS if is_rgb else ["FFFFFF"] * count, strict=True)
    ]
    attributes["omero"] = {"channels": channels, "rdefs": {"model": "color"}}
    zarr.open_group(folder, zarr_format=2).attrs.update(attributes)


def _describe_labels(
    folder: Path, kind: str, image: Image, n_levels: int, model: FittedModel | None
) -> None:
    """Make the pyramid at `folder/labels/kind` a label image of the image at `folder`."""
    group = zarr.open_group(folder / "labels", zarr_format=2)
    group.attrs["labels"] = [*group.attrs.get("labels", []), kind]  # type: ignore[misc]
    label: dict[str, Any] = {"version": _VERSION, "source": {"image": "../../"}}
    if model:
        colors, numbered = model.class_colors.tolist(), list(enumerate(model.class_names, 1))
        label["colors"] = [{"label-value": n, "rgba": [*colors[n], 255]} for n, _ in numbered]
        label["properties"] = [{"label-value": n, "name": name} for n, name in numbered]
    attributes = _multiscales(image, n_levels, with_channels=False) | {"image-label": label}
    zarr.open_group(folder / "labels" / kind, zarr_format=2).attrs.update(attributes)


def _multiscales(image: Image, n_levels: int, *, with_channels: bool) -> dict[str, Any]:
    size = in_micrometres(image.pixel_size)
    unit = {"unit": "micrometer"} if size else {}
    axes = [{"name": "c", "type": "channel"}] * with_channels
    axes += [{"name": name, "type": "space", **unit} for name in "yx"]
    sides = (size.y, size.x) if size else (1.0, 1.0)
    scales = [[1.0] * with_channels + [side * 2**n for side in sides] for n in range(n_levels)]
    datasets = [
        {"path": str(level), "coordinateTransformations": [{"type": "scale", "scale": scale}]}
        for level, scale in enumerate(scales)
    ]
    multiscale = {"version": _VERSION, "name": image.name, "axes": axes, "datasets": datasets}
    return {"multiscales": [multiscale], "_creator": {"name": SOFTWARE}}


def _metadata(group: Any) -> dict[str, Any]:
    return dict(group.attrs.get("ome", group.attrs))


def _is_channel(axis: dict[str, Any]) -> bool:
    return axis.get("type") == "channel" or axis["name"] == "c"


def _pages(array: Any, axes: list[dict[str, Any]]) -> list[int]:
    """The lengths of the axes of time and depth. The last two axes are always y and x."""
    return [n for n, axis in zip(array.shape[:-2], axes, strict=False) if not _is_channel(axis)]


def _index(array: Any, axes: list[dict[str, Any]], page: Any) -> tuple[str | int, ...]:
    lengths = _pages(array, axes)
    places = iter(np.unravel_index(choose_page(page, int(np.prod(lengths))), lengths))
    first: list[str | int] = ["c" if _is_channel(axis) else int(next(places)) for axis in axes[:-2]]
    return (*first, "y", "x")


def _scale(entry: dict[str, Any], n_axes: int) -> np.ndarray:
    steps = entry.get("coordinateTransformations") or []
    return np.array(next((step["scale"] for step in steps if "scale" in step), [1] * n_axes))


def _encoding(metadata: dict[str, Any], view: View) -> Encoding:
    """The format has no mark for RGB. Three 8-bit channels with no names of their own are."""
    count = view.shape[2]
    names = tuple(each.get("label") or "" for each in metadata.get("omero", {}).get("channels", []))
    if tuple(name.lower() for name in names) in (RGB, ("r", "g", "b")) and count == 3:
        return Encoding("rgb")
    if len(names) == count and not all(map(_NO_NAME.fullmatch, names)):
        return Encoding("bands", names=names)
    return Encoding("rgb" if count == 3 and view.array.dtype == np.uint8 else "bands")
