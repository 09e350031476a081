"""Take a bounded sample of crops from any number of images, holding one image at a time."""

import heapq
import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.meaning import Meaning
from mottle.core.windows import LINE_STEP, spread_windows

if TYPE_CHECKING:
    from mottle.tiled.scene import Scene

SAMPLE_PIXELS = 4096 * 4096
# Images with more bands than this get a sample of fewer pixels, and so the same memory.
_USUAL_BANDS = 4
# Smaller crops reach more places; larger ones lose less to the windows along their borders.
CROP_SIDE = 384
_PROBES = 16


def sample_images(images: "Iterable[Image | Scene]") -> list[tuple[int, Image]]:
    """The images themselves if they all fit in the sample, or else crops spread over them.

    Each comes with the index of its image. Images take turns, so each gives about as many crops
    as any other. An image that has no valid pixel gives none.
    """
    whole: list[Image] | None = []
    crops, area, shared = _Crops(), 0, None
    for index, image in enumerate(images):
        meaning = Meaning.of(image.corner)
        meaning.check(shared or meaning, image.name or f"image {index + 1}", "an earlier image")
        if shared is None or shared.pixel_size is None:
            shared = meaning
        budget = SAMPLE_PIXELS * _USUAL_BANDS // max(_USUAL_BANDS, meaning.n_channels)
        area += math.prod(image.shape)
        if whole is not None and isinstance(image, Image) and area <= budget:
            whole.append(image)
            continue
        for earlier_index, earlier in enumerate(whole or ()):
            crops.add(earlier, earlier_index, budget)
        whole = None
        crops.add(image, index, budget)
    if shared is None:
        raise MottleError("there are no images to fit on")
    sample = (
        crops.in_order() if whole is None else [p for p in enumerate(whole) if _has_pixels(p[1])]
    )
    if not sample:
        raise MottleError("there is no valid pixel to fit on")
    return sample


class _Crops:
    """The crops of the lowest ranks that fit in a budget. Any first crop outranks a second."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Image]] = []
        self._area = 0

    def add(self, image: "Image | Scene", index: int, budget: int) -> None:
        """Take an image's crops in turn, until one does not fit."""
        crops = image.crops(spread_windows(image.shape, CROP_SIDE, index))
        for turn, crop in enumerate(filter(_has_pixels, crops)):
            heapq.heappush(self._heap, (-turn - index * LINE_STEP % 1, index, crop))
            self._area += math.prod(crop.shape)
            is_full = False
            while self._area > budget and len(self._heap) > 1:
                dropped = heapq.heappop(self._heap)[2]
                self._area -= math.prod(dropped.shape)
                is_full |= dropped is crop
            if is_full:
                return

    def in_order(self) -> list[tuple[int, Image]]:
        """The crops by rank, each with its image's index."""
        return [(index, crop) for _, index, crop in sorted(self._heap, reverse=True)]


def _has_pixels(image: Image) -> bool:
    return image.mask is None or bool(image.mask.any())


def probe_image(image: "Image | Scene") -> Iterator[Image]:
    """Crops with valid pixels from all over an image, read only when they are asked for."""
    crops = image.crops(spread_windows(image.shape, CROP_SIDE))
    yield from islice(filter(_has_pixels, crops), _PROBES)
