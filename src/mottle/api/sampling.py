"""Take a bounded sample of crops from any number of images, holding one image at a time."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import TYPE_CHECKING

from mottle.api.marked import marked_crops, touched_squares, whole_marks
from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.marks import Marks
from mottle.core.meaning import Meaning
from mottle.core.windows import LINE_STEP, spread_windows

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
# Gives priority to crops with strokes: 64 of them rank as one without.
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

    Each image gives about as many crops as any other, but crops with strokes come first. A scene
    gives only the crops that its strokes touch, unless `spreads` is true for the number of marked
    classes. An image that has no valid pixel gives none.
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


def probe_image(image: "Image | Scene") -> Iterator[Image]:
    """Crops with valid pixels from all over an image, read only when they are asked for."""
    crops = image.crops(spread_windows(image.shape, CROP_SIDE))
    yield from islice(filter(_has_pixels, crops), _PROBES)


class _Crops:
    """The lowest-ranked crops within a budget. Every image's first comes before any second."""

    def __init__(self, spreads: Callable[[int], bool]) -> None:
        self._heap: list[tuple[float, int, Crop]] = []
        self._area, self._spreads, self._order = 0, spreads, count()

    def add(
        self, image: "Image | Scene", strokes: "Strokes | None", index: int, budget: int
    ) -> None:
        """Take an image's crops in turn, until one does not fit."""
        squares, n_marked = touched_squares(strokes, image.shape) if strokes else ([], 0)
        if strokes and squares:
            marked = marked_crops(image, strokes, squares, index)
            self._take(
                (Crop(index, crop, False, own) for crop, own in marked), _MARKED_TURN, budget
            )
        if not squares or self._spreads(n_marked) or isinstance(image, Image):
            windows = spread_windows(image.shape, CROP_SIDE, index)
            crops = filter(_has_pixels, image.crops(windows))
            self._take(
                (Crop(index, c, False, whole_marks(c, None, index)) for c in crops), 1, budget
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
