"""Which layers, or which axis of one, are an image's channels."""

from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from napari.layers import Image

from mottle.api.painting.pictures import ArrayPicture, Picture
from mottle.core.errors import MottleError
from mottle.core.units import from_lengths
from mottle.napari.reader import KEY

# A longer last axis is taken for the image's columns.
_MOST_CHANNELS_LAST = 8


@dataclass(frozen=True)
class Channels:
    """Image `layers` of one shape with a channel each, or one layer with channels on `axis`."""

    layers: tuple[Image, ...]
    axis: int | None = None

    def __str__(self) -> str:
        first = self.layers[0]
        if self.axis is not None:
            return f"{first.level_shapes[0][self.axis]} channels, along axis {self.axis}"
        if len(self.layers) > 1:
            return f"{len(self.layers)} layers: {', '.join(layer.name for layer in self.layers)}"
        if _file(first) and not first.multiscale and first.ndim == 2:
            return "As in the file"
        return ("Colour" if first.rgb else "Grey") + ", in slices" * (first.ndim > 2)

    def picture(self) -> Picture:
        """What Mottle works on."""
        first, is_several = self.layers[0], len(self.layers) > 1
        if (file := _file(first)) and self.axis is None:
            return file
        if not all(_is_like(first, layer) for layer in self.layers[1:]):
            raise MottleError("channels must be grey layers of one size, in one place")
        *_, rows, columns = (axis for axis in range(first.ndim) if axis != self.axis)
        unit = first.units[columns]
        y, x = abs(first.scale[[rows, columns]]).tolist()
        path = file.path if file else Path(first.source.path) if first.source.path else None
        is_file = path is not None and path.exists()
        return ArrayPicture(
            path.name if path and is_file else first.name,
            list(zip(*map(_levels, self.layers), strict=True)),
            channel_axis=first.ndim if first.rgb else self.axis,
            is_rgb=first.rgb,
            size=from_lengths(y, x, str(unit)) if first.units[rows] == unit else None,
            band_names=tuple(layer.name for layer in self.layers) if is_several else (),
            path=path if is_file else None,
        )


def list_channels(layer: Image, layers: list[Image], selected: Any = ()) -> list[Channels]:
    """The ways to read one of the viewer's image `layers`, with the likeliest first."""
    if picture := _file(layer):
        bands = tuple(each for each in layers if _file(each) is picture)
        may_be_channels = len(picture.slices) == len(bands) == 1 and not layer.rgb
        return [Channels(bands), *[Channels(bands, 0)] * may_be_channels]
    if layer.rgb:
        return [Channels((layer,))]
    shape = layer.level_shapes[0]
    axes = [Channels((layer,), axis) for axis in range(layer.ndim) if layer.ndim > 2]
    is_last = layer.ndim > 2 and shape[-1] <= _MOST_CHANNELS_LAST
    alike = [each for each in layers if _is_like(layer, each)]
    chosen = tuple(each for each in alike if each in selected)
    groups = [Channels(own) for own in (tuple(alike), chosen) if len(own) > 1]
    likely = [Channels(_split_with(layer, alike)), Channels((layer,))]
    return list(dict.fromkeys([*axes[-1:] * int(is_last), *likely, *groups, *axes]))


def _split_with(layer: Image, alike: list[Image]) -> tuple[Image, ...]:
    """napari splits channels into neighbouring layers, of which all but the first are additive."""
    own = [each for each in alike if each.source.path == layer.source.path]
    start = own.index(layer)
    while start and own[start].blending == "additive":
        start -= 1
    return own[start], *takewhile(lambda each: each.blending == "additive", own[start + 1 :])


def _is_like(first: Image, other: Image) -> bool:
    facts = [
        (each.level_shapes.tolist(), each.scale.tolist(), each.translate.tolist())
        for each in (first, other)
    ]
    return not (other.rgb or _file(other)) and facts[0] == facts[1]


def _levels(layer: Image) -> list[Any]:
    return list(layer.data) if layer.multiscale else [layer.data]


def _file(layer: Image) -> Picture | None:
    shown = layer.metadata.get(KEY)
    return shown.picture if shown and shown.data is _levels(layer)[0] else None
