"""OME-Zarr: read the levels of an image (versions 0.4 and 0.5), and write one with labels."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.layout import Layout
from mottle.core.pixels import white
from mottle.core.protocols import FittedModel
from mottle.core.units import MICROMETRE, from_lengths, in_micrometres, micrometres, seconds
from mottle.core.windows import probe_windows
from mottle.io.arrays import View, array_source
from mottle.io.encoding import RGB, Encoding
from mottle.io.pyramid import Pyramid
from mottle.io.scratch import scratch_folder
from mottle.io.source import SOFTWARE, Page, Source, choose_page
from mottle.io.tiff_writer import Raster

# Version 0.4, on Zarr 2, is the one that every viewer opens.
_VERSION = "0.4"
_RGB_COLORS = ("FF0000", "00FF00", "0000FF")
# What converters call a channel that had no name.
_NO_NAME = re.compile(r"(channel)?[ :_]*(\d+:)?\d{0,2}", re.IGNORECASE)
_SIDE_PICTURE = re.compile(r"\b(label|macro|thumbnail|overview)\b", re.IGNORECASE)


def open_zarr(store: Any, page: Page = None, channel_axis: Any = "auto") -> Source:
    """A Zarr array, or an OME-Zarr image with its coarser levels. `store` is a path or a group."""
    node: Any = zarr.open(store.resolve(), mode="r") if isinstance(store, Path) else store
    if isinstance(node, zarr.Array):
        return array_source(View.of(node, channel_axis))
    scenes = _scenes(node)
    lengths = [_pages(scene, 0) for scene in scenes]
    counts = list(map(math.prod, lengths))
    if page is None and len(scenes) > 1:
        raise MottleError(
            f"it has {len(scenes)} scenes: pick a page from 1 to {sum(counts)} with --page N or "
            "page=N, or name one scene's folder"
        )
    number, first = choose_page(page, sum(counts)), 0
    while number >= counts[first]:
        number, first = number - counts[first], first + 1
    scene, place = scenes[first], np.unravel_index(number, lengths[first])
    # A level that also halves the stack does not have the same pages.
    numbers = range(len(_multiscale(scene)["datasets"]))
    levels = [_level(scene, n, place) for n in numbers if _pages(scene, n) == lengths[first]]
    overviews = (replace(level, translation=levels[0].translation) for level in levels[1:])
    return replace(levels[0], overviews=tuple(overviews))


def open_zarr_stack(group: Any, number: int | None) -> tuple[Layout, Source]:
    """The layout of an OME-Zarr image, or of its scene `number`, and its first slice."""
    scenes = _scenes(group)
    if number is None and len(scenes) > 1:
        raise MottleError(f"it holds {len(scenes)} stacks: pick one with --page N or page=N")
    scene = scenes[choose_page(number, len(scenes))]
    (axes, roles), lengths, scale = _axes(scene), _pages(scene, 0), _transform(scene, 0)[0]
    outer = {at: axis["name"].upper() for at, axis in enumerate(axes) if not roles[at]}
    steps = {
        name: float(scale[at]) * (measure(axes[at].get("unit", "")) or 0)
        for at, name in outer.items()
        for measure in [seconds if name == "T" else micrometres]
    }
    layout = Layout.of([*zip(outer.values(), lengths, strict=True)], steps.get("Z"), steps.get("T"))
    return layout, _level(scene, 0, (0,) * len(lengths))


def write_zarr(
    path: Path, image: Image, raster: Callable[[str], Raster], model: FittedModel
) -> None:
    """Write the `raster` "pixels" as an image, with "classes" and "regions" as its labels.

    Those that are pyramids already are moved into it.
    """
    with scratch_folder(path.parent) as folder:
        store = folder / "store"
        rasters = {name: raster(name) for name in ("pixels", "classes", "regions")}
        pyramids = {
            name: Pyramid.of(folder, name, each) if isinstance(each, np.ndarray) else each
            for name, each in rasters.items()
        }
        ends = _display_ends(image, pyramids["pixels"], pyramids["classes"])
        for name, pyramid in pyramids.items():
            if name == "pixels":
                pyramid.folder.rename(store)
                _describe_image(store, image, len(pyramid.levels), ends)
            else:
                (store / "labels").mkdir(exist_ok=True)
                pyramid.folder.rename(store / "labels" / name)
                own = model if name == "classes" else None
                _describe_labels(store, name, image, len(pyramid.levels), own)
        if path.exists():
            path.rename(folder / "replaced")
        store.rename(path)


def _display_ends(image: Image, pixels: Pyramid, classes: Pyramid) -> np.ndarray:
    """(C, 4): each band's least and greatest valid value, and those to show as black and white."""
    count, dtype = image.pixels.shape[2], image.pixels.dtype
    if image.color == "srgb" and dtype == np.uint8:
        return np.tile([0, 255], (count, 2))
    probes = (
        np.asarray(pixels.levels[0][(..., *window)])[:, np.asarray(classes.levels[0][window]) > 0]
        for window in probe_windows(image.shape)
    )
    sample = np.concatenate(list(probes), axis=1)
    if not sample.size:
        return np.tile([0, white(dtype)], (count, 2))
    # Colour channels share their ends, or hues would shift.
    sample = sample.reshape(1, -1) if image.color == "srgb" else sample
    ends = np.percentile(sample.astype(float), (0, 100, 0.1, 99.9), axis=1).T
    ends[:, 2:] = np.where(ends[:, 2:3] < ends[:, 3:], ends[:, 2:], ends[:, :2])
    return np.broadcast_to(ends, (count, 4))


def _describe_image(folder: Path, image: Image, n_levels: int, ends: np.ndarray) -> None:
    """Make a pyramid of `image`'s pixels, of shape (C, H, W), an OME-Zarr image."""
    count = image.pixels.shape[2]
    attributes = _multiscales(image, n_levels, with_channels=True)
    is_rgb = image.color == "srgb" and count == 3
    names = RGB if is_rgb else image.band_names or [f"band {n + 1}" for n in range(count)]
    windows = [dict(zip(("min", "max", "start", "end"), row, strict=True)) for row in ends.tolist()]
    colors = _RGB_COLORS if is_rgb else ["FFFFFF"] * count
    channels = [
        {"label": name, "color": color, "window": window, "active": True}
        for name, color, window in zip(names, colors, windows, strict=True)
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
    own = (image.pixel_size.y, image.pixel_size.x) if image.pixel_size else image.step
    corner = np.divide(sides, own) * image.to_stage(0, 0)
    shift = [0.0] * with_channels + corner.tolist()
    moves = [{"type": "translation", "translation": shift}] * any(shift)
    steps = ([{"type": "scale", "scale": scale}, *moves] for scale in scales)
    datasets = [{"path": str(n), "coordinateTransformations": each} for n, each in enumerate(steps)]
    multiscale = {"version": _VERSION, "name": image.name, "axes": axes, "datasets": datasets}
    return {"multiscales": [multiscale], "_creator": {"name": SOFTWARE}}


def _metadata(group: Any) -> dict[str, Any]:
    return dict(group.attrs.get("ome", group.attrs))


def _scenes(group: Any) -> list[Any]:
    """The images in a group, less a slide's label and thumbnail."""
    scenes = [group]
    if "bioformats2raw.layout" in _metadata(group):
        scenes = [group[name] for name in takewhile(group.__contains__, map(str, range(1 << 20)))]
    if not scenes or any("multiscales" not in _metadata(scene) for scene in scenes):
        raise MottleError("it is a Zarr group, but not an OME-Zarr image")
    others = (s for s in scenes[1:] if not _SIDE_PICTURE.search(_multiscale(s).get("name") or ""))
    return [scenes[0], *others]


def _multiscale(scene: Any) -> dict[str, Any]:
    return _metadata(scene)["multiscales"][0]


def _axes(scene: Any) -> tuple[list[dict[str, Any]], list[str]]:
    """Each axis, and its role: "y", "x", "c", or "" for one of pages."""
    given = _multiscale(scene).get("axes", "tczyx")
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in given]
    roles = ["c" if axis.get("type") == "channel" else axis["name"].lower() for axis in axes]
    if not {"y", "x"} <= set(roles):
        roles[-2:] = "y", "x"
    return axes, [role if role in ("y", "x", "c") else "" for role in roles]


def _pages(scene: Any, level: int) -> list[int]:
    """The lengths of the axes of time and depth."""
    array = scene[_multiscale(scene)["datasets"][level]["path"]]
    return [n for n, role in zip(array.shape, _axes(scene)[1], strict=True) if not role]


def _transform(scene: Any, level: int) -> tuple[np.ndarray, np.ndarray]:
    """A level's scale and shift along each axis."""
    multiscale, count = _multiscale(scene), len(_axes(scene)[0])
    scale, shift = np.ones(count), np.zeros(count)
    for entry in (multiscale["datasets"][level], multiscale):
        for step in entry.get("coordinateTransformations") or []:
            factor = np.array(step.get("scale", 1))
            scale, shift = scale * factor, shift * factor + step.get("translation", 0)
    return scale, shift


def _level(scene: Any, level: int, place: tuple[Any, ...]) -> Source:
    multiscale, (axes, roles), positions = _multiscale(scene), _axes(scene), iter(place)
    dataset = multiscale["datasets"][level]
    view = View(scene[dataset["path"]], tuple(role or int(next(positions)) for role in roles))
    scale, shift = _transform(scene, level)
    plane = [roles.index("y"), roles.index("x")]
    units = np.array([micrometres(axes[at].get("unit", "")) or 0 for at in plane])
    height, width = (scale[plane] * units).tolist()
    size = from_lengths(height, width, MICROMETRE)
    y, x = (shift[plane] * units if size else shift[plane] / scale[plane]).tolist()
    return Source(view, _encoding(_metadata(scene), view), pixel_size=size, translation=(y, x))


def _encoding(metadata: dict[str, Any], view: View) -> Encoding:
    """The format has no mark for RGB. Three 8-bit channels with no names of their own are."""
    count = view.shape[2]
    channels = metadata.get("omero", {}).get("channels", [])
    names = tuple(str(each.get("label") or "") for each in channels)
    if tuple(name.lower() for name in names) in (RGB, ("r", "g", "b")) and count == 3:
        return Encoding("rgb")
    if len(names) == count and not all(map(_NO_NAME.fullmatch, names)):
        return Encoding("bands", names=names)
    return Encoding("rgb" if count == 3 and view.array.dtype == np.uint8 else "bands")
