"""Take a bounded sample of crops from any number of images, holding one image at a time."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice, zip_longest
from typing import TYPE_CHECKING

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.marks import Marks
from mottle.core.meaning import Meaning
from mottle.core.windows import LINE_STEP, Window, spread_windows

if TYPE_CHECKING:
    from mottle.io.strokes import Strokes
    from mottle.tiled.scene import Scene

SAMPLE_PIXELS = 4096 * 4096
# Images with more bands than this get a sample of fewer pixels, and so the same memory.
_USUAL_BANDS = 4
# Smaller crops reach more places; larger ones lose less to the windows along their borders.
CROP_SIDE = 384
_PROBES = 16
NO_IMAGES = "there are no images to fit on"
# Strokes are read in squares of this side, with a margin for their features.
_SQUARE, _MARGIN = 128, 96
# So many crops with strokes take the turn of one without.
_MARKED_TURN = 1 / 64


@dataclass(frozen=True, eq=False)
class Crop:
    """A part of image number `source`, or all of it, with the marks that count in it."""

    source: int
    image: Image
    is_whole: bool
    marks: Marks


def sample_images(
    images: "Iterable[tuple[Image | Scene, Strokes | None]]",
    spreads: Callable[[int], bool] = lambda _: True,
) -> list[Crop]:
    """The images themselves if they all fit in the sample, or else crops spread over them.

    Images take turns, so each gives about as many crops as any other, but those with strokes come
    first. A scene gives only those that its strokes touch, unless the fit `spreads` with that many
    classes marked. An image that has no valid pixel gives none.
    """
    whole: list[tuple[Image, Strokes | None]] | None = []
    crops, area = _Crops(spreads), 0
    alike = Alike()
    for index, (image, strokes) in enumerate(images):
        alike.check(image, index)
        budget = SAMPLE_PIXELS * _USUAL_BANDS // max(_USUAL_BANDS, image.corner.pixels.shape[2])
        area += math.prod(image.shape)
        if whole is not None and isinstance(image, Image) and area <= budget:
            whole.append((image, strokes))
            continue
        for earlier_index, earlier in enumerate(whole or ()):
            crops.add(*earlier, earlier_index, budget)
        whole = None
        crops.add(image, strokes, index, budget)
    if not area:
        raise MottleError(NO_IMAGES)
    if whole is None:
        sample = crops.in_order()
    else:
        kept = (each for each in enumerate(whole) if _has_pixels(each[1][0]))
        sample = [
            Crop(at, image, True, whole_marks(image, strokes, at)) for at, (image, strokes) in kept
        ]
    if not sample:
        raise MottleError("there is no valid pixel to fit on")
    return sample


class Alike:
    """Refuses an image whose bands, colour meaning or pixel size differ from earlier ones'."""

    def __init__(self) -> None:
        self._shared: Meaning | None = None

    def check(self, image: "Image | Scene", index: int) -> None:
        """Image number `index`, counted from 0."""
        meaning, shared = Meaning.of(image.corner), self._shared
        meaning.check(shared or meaning, image.name or f"image {index + 1}", "an earlier image")
        if shared is None or shared.pixel_size is None:
            self._shared = meaning


def whole_marks(image: Image, strokes: "Strokes | None", source: int) -> Marks:
    """The marks on an image's valid pixels."""
    window = slice(0, image.shape[0]), slice(0, image.shape[1])
    return _marks(image, window, strokes, window, source)


def probe_image(image: "Image | Scene") -> Iterator[Image]:
    """Crops with valid pixels from all over an image, read only when they are asked for."""
    crops = image.crops(spread_windows(image.shape, CROP_SIDE))
    yield from islice(filter(_has_pixels, crops), _PROBES)


class _Crops:
    """The crops of the lowest ranks that fit in a budget. Any first crop outranks a second."""

    def __init__(self, spreads: Callable[[int], bool]) -> None:
        self._heap: list[tuple[float, int, Crop]] = []
        self._area, self._spreads, self._order = 0, spreads, count()

    def add(
        self, image: "Image | Scene", strokes: "Strokes | None", index: int, budget: int
    ) -> None:
        """Take an image's crops in turn, until one does not fit."""
        squares, n_marked = _touched(strokes, image.shape) if strokes else ([], 0)
        if squares:
            windows = [_with_margin(square, image.shape) for square in squares]
            parts = zip(image.crops(windows), windows, squares, strict=True)
            marked = (
                Crop(index, crop, False, _marks(crop, window, strokes, square, index))
                for crop, window, square in parts
            )
            self._take((each for each in marked if len(each.marks.keys)), _MARKED_TURN, budget)
        if not squares or self._spreads(n_marked) or isinstance(image, Image):
            crops = filter(_has_pixels, image.crops(spread_windows(image.shape, CROP_SIDE, index)))
            self._take(
                (Crop(index, crop, False, whole_marks(crop, None, index)) for crop in crops),
                1,
                budget,
            )

    def in_order(self) -> list[Crop]:
        """The crops by rank."""
        return [crop for *_, crop in sorted(self._heap, reverse=True)]

    def _take(self, crops: Iterable[Crop], step: float, budget: int) -> None:
        for turn, crop in enumerate(crops):
            rank = (turn + crop.source * LINE_STEP % 1) * step
            heapq.heappush(self._heap, (-rank, next(self._order), crop))
            self._area += math.prod(crop.image.shape)
            is_full = False
            while self._area > budget and len(self._heap) > 1:
                dropped = heapq.heappop(self._heap)[2]
                self._area -= math.prod(dropped.image.shape)
                is_full |= dropped is crop
            if is_full:
                return


def _has_pixels(image: Image) -> bool:
    return image.mask is None or bool(image.mask.any())


def _marks(
    crop: Image, window: Window, strokes: "Strokes | None", square: Window, source: int
) -> Marks:
    """The marks on the valid pixels of a square, in a crop that shows `window`."""
    places, keys = strokes.read(square) if strokes else np.zeros((2, 0), int)
    top, left, width = window[0].start, window[1].start, crop.shape[1]
    if square != window:
        rows, columns = np.divmod(places, square[1].stop - square[1].start)
        places = (rows + square[0].start - top) * width + columns + square[1].start - left
    valid = slice(None) if crop.mask is None else crop.mask.take(places)
    return Marks(places[valid], keys[valid], width, source, (top, left))


def _touched(strokes: "Strokes", shape: tuple[int, int]) -> tuple[list[Window], int]:
    """The squares that hold marks, with the classes taking turns, and the number of classes."""
    found, pitch = [np.zeros(0, int)], -(-shape[1] // _SQUARE)
    total = pitch * -(-shape[0] // _SQUARE)
    for block in strokes.blocks:
        places, keys = strokes.read(block)
        rows, columns = np.divmod(places, block[1].stop - block[1].start)
        codes = (rows + block[0].start) // _SQUARE * pitch + (columns + block[1].start) // _SQUARE
        codes += keys.astype(int) * total
        found.append(np.unique(codes[np.diff(codes, prepend=-1) != 0]))
    keys, places = np.divmod(np.hstack(found), total)
    by_class = [
        sorted(places[keys == key].tolist(), key=lambda at: at * LINE_STEP % 1)
        for key in np.unique(keys)
    ]
    corners = (
        divmod(at, pitch) for at in dict.fromkeys(chain(*zip_longest(*by_class))) if at is not None
    )
    return [
        (
            slice(y * _SQUARE, min((y + 1) * _SQUARE, shape[0])),
            slice(x * _SQUARE, min((x + 1) * _SQUARE, shape[1])),
        )
        for y, x in corners
    ], len(by_class)


def _with_margin(square: Window, shape: tuple[int, int]) -> Window:
    rows, columns = (
        slice(max(part.start - _MARGIN, 0), min(part.stop + _MARGIN, length))
        for part, length in zip(square, shape, strict=True)
    )
    return rows, columns
