"""The viewer's pictures. The browser stretches each over the image, so large ones are shrunk."""

import math
from typing import Any

import numpy as np

from mottle.core.resize import resize_labels
from mottle.outputs.pictures.display import MASKED
from mottle.outputs.pictures.preview import Preview
from mottle.outputs.pictures.sheet import resize_picture
from mottle.outputs.products import Objects, WholeResult
from mottle.outputs.viewer.urls import jpeg_url, pack_array, png_url

Layer = dict[str, Any]

# Longest sides. They trade the page's size, and so its time to open, against sharpness.
_ORIGINAL_SIDE, _SMOOTH_SIDE, _THUMBNAIL_SIDE, _PATCH_SIDE = 6000, 1600, 200, 72
# All classes' memberships together have about this many pixels at most.
_MEMBERSHIP_PIXELS = 16_000_000
# An original up to this size is kept without loss, since people zoom in to its pixels.
_LOSSLESS_PIXELS = 600_000
# Shades from 0 to 1: enough to look smooth, few enough to compress well.
_SHADES = 64
# After cividis (Nuñez, Anderton and Renslow, 2018), which was made for colour-blind readers.
_CONFIDENCE_RAMP = ((0, 34, 78), (67, 78, 108), (125, 124, 120), (188, 174, 108), (254, 232, 56))
_PATCHES_ALONG = 16
_OBJECT_COLOR = 86, 180, 233


class Layers:
    """Each layer is a name, a picture, a thumbnail and, for numbers, a colour ramp.

    One with no picture names the canvas on which the page draws it.
    """

    def __init__(self, result: WholeResult, picture: np.ndarray) -> None:
        self._result = result
        self._picture = picture
        self._longest = max(result.image.shape)
        scale = math.sqrt(_MEMBERSHIP_PIXELS / result.memberships.size)
        self._smooth_side = min(self._longest, _SMOOTH_SIDE, math.ceil(scale * self._longest))
        self._memberships = resize_labels(result.memberships, self._smooth_side)
        self._confidence = self._memberships.max(axis=2)

    def general(self) -> list[Layer]:
        """The layers that every result has, the original first."""
        result, side = self._result, min(self._longest, _ORIGINAL_SIDE)
        original = resize_picture(self._picture, side)
        lossless = original[..., 0].size <= _LOSSLESS_PIXELS
        small = Preview(result, _THUMBNAIL_SIDE, _THUMBNAIL_SIDE, self._picture)
        detextured = Preview(result, 1, _SMOOTH_SIDE, self._picture).detextured
        colors = result.model.class_colors.copy()
        colors[0] = MASKED
        confidence, ramp = self._shades(self._confidence), _ramp(_CONFIDENCE_RAMP)
        return [
            _layer("Original", (png_url if lossless else jpeg_url)(original), small.original),
            _layer("Mean colours", None, small.mean_colors, canvas="fill"),
            _layer("Classes", png_url(resize_labels(result.classes, side), colors), small.classes),
            _layer(
                "Confidence",
                png_url(confidence, ramp),
                ramp[resize_labels(confidence, _THUMBNAIL_SIDE)],
                ramp=list(map(_css, _CONFIDENCE_RAMP)),
            ),
            _layer("Detextured", jpeg_url(detextured), small.detextured),
        ]

    def of_objects(self, objects: Objects) -> Layer:
        """The layer that `objects.js` draws."""
        side = min(self._longest, _THUMBNAIL_SIDE)
        small, labels = (resize_labels(each, side) for each in (self._picture, objects.labels))
        thumbnail = np.where(labels[..., None] > 0, np.array(_OBJECT_COLOR, np.uint8), small)
        return _layer("Objects", None, thumbnail, canvas="objects")

    def confidence(self) -> dict[str, Any]:
        """The numbers behind the layer of that name, for the pointer to read."""
        height, width = self._confidence.shape
        percents = pack_array(np.rint(100 * self._confidence), "Uint8")
        return {"width": width, "height": height, "arrays": {"percents": percents}}

    def of_classes(self, shares: np.ndarray) -> list[Layer]:
        """Each class's membership, with its share of the image and a sample patch."""
        layers = []
        for index, name in enumerate(self._result.model.class_names):
            membership = np.ascontiguousarray(self._memberships[..., index])
            color = self._result.model.class_colors[index + 1]
            # Lightness rises all along the ramp, even for a dark colour.
            stops = np.array([(8, 10, 14), color * 0.62, color * 0.75 + 64])
            layers.append(
                _layer(
                    name,
                    png_url(self._shades(membership), _ramp(stops)),
                    self._patch(membership)
                    if shares[index]
                    else np.full((1, 1, 3), np.uint8(MASKED)),
                    ramp=list(map(_css, stops)),
                    color=_css(color),
                    share=shares[index],
                )
            )
        return layers

    def _shades(self, values: np.ndarray) -> np.ndarray:
        """Indices into a ramp: 0 where masked, then 1 to `_SHADES`."""
        shades = (values * (_SHADES - 1) + 1.5).astype(np.uint8)
        mask = self._result.image.mask
        return shades if mask is None else shades * resize_labels(mask, self._smooth_side)

    def _patch(self, membership: np.ndarray) -> np.ndarray:
        """The square of a grid over the picture in which a class is strongest."""
        side = min(max(self._smooth_side // _PATCHES_ALONG, 8), *membership.shape)
        rows, columns = (extent // side for extent in membership.shape)
        squares = membership[: rows * side, : columns * side].reshape(rows, side, columns, side)
        row, column = divmod(int(squares.sum(axis=1).sum(axis=2).argmax()), columns)
        step = side * self._longest // self._smooth_side
        top, left = np.minimum((row * step, column * step), np.array(self._picture.shape[:2]) - 1)
        return resize_picture(self._picture[top : top + step, left : left + step], _PATCH_SIDE)


def _layer(name: str, picture: str | None, thumbnail: np.ndarray, **more: Any) -> Layer:
    return {"name": name, "picture": picture, "thumbnail": jpeg_url(thumbnail), **more}


def _ramp(stops: Any) -> np.ndarray:
    """A palette: the colour of masked pixels, then even steps through `stops`."""
    steps = np.linspace(0, len(stops) - 1, _SHADES)
    shades = [np.interp(steps, np.arange(len(stops)), channel) for channel in np.transpose(stops)]
    return np.vstack([[MASKED] * 3, np.transpose(shades)]).astype(np.uint8)


def _css(color: Any) -> str:
    return "#" + bytes(map(int, color)).hex()
