"""OME-Zarr: read the levels of an image (versions 0.4 and 0.5), and describe those written."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.palette import label_colors
from mottle.core.units import from_lengths, in_micrometres
from mottle.io.encoding import RGB, Encoding
from mottle.io.stored import SOFTWARE, Stored, choose_page
from mottle.tiled.rasters import NO_SAMPLES, RasterScene, View, array_scene

# Version 0.4, on Zarr 2, is the one that every viewer opens.
_VERSION = "0.4"
_RGB_COLORS = ("FF0000", "00FF00", "0000FF")
# What converters call a channel that had no name.
_NO_NAME = re.compile(r"(channel)?[ :_]*[\d:]*", re.IGNORECASE)


def zarr_levels(source: Any, page: Any, bands: Any) -> list[RasterScene]:
    """An image at each resolution that it stores, the finest first. `source` is a path or group."""
    is_path = isinstance(source, Path)
    node = zarr.open(source.resolve(), mode="r") if is_path else source
    name = source.name if is_path else ""
    if isinstance(node, zarr.Array):
        plain = array_scene(node)
        return [RasterScene(plain.samples, plain.header, bands=bands, name=name)]
    if "bioformats2raw.layout" in _metadata(node):
        node = node["0"]  # A slide's other series are its label and thumbnail.
    metadata = _metadata(node)
    if "multiscales" not in metadata:
        raise MottleError("it is a Zarr group, but not an OME-Zarr image")
    multiscale = metadata["multiscales"][0]
    axes = multiscale.get("axes", "tczyx")
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in axes]
    scenes: list[RasterScene] = []
    for dataset in multiscale["datasets"]:
        array = node[dataset["path"]]
        if scenes and _pages(array, axes) != _pages(scenes[0].samples.array, axes):
            break  # This level also halves the stack, so its pages are not the same ones.
        view = View(array, _index(array, axes, page))
        scale = _scale(dataset, len(axes)) * _scale(multiscale, len(axes))
        size = from_lengths(float(scale[-2]), float(scale[-1]), axes[-1].get("unit", ""))
        header = Stored(NO_SAMPLES, _encoding(metadata, view), pixel_size=size)
        scenes.append(RasterScene(view, header, bands=bands, name=name))
    return scenes


def describe_image(folder: Path, image: Image, n_levels: int) -> None:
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


def describe_labels(
    folder: Path, kind: str, image: Image, n_levels: int, names: tuple[str, ...] = ()
) -> None:
    """Make the pyramid at `folder/labels/kind` a label image of the image at `folder`."""
    group = zarr.open_group(folder / "labels", zarr_format=2)
    group.attrs["labels"] = [*group.attrs.get("labels", []), kind]  # type: ignore[misc]
    label: dict[str, Any] = {"version": _VERSION, "source": {"image": "../../"}}
    if names:
        colors = label_colors(len(names)).tolist()
        numbered = list(enumerate(names, 1))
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
