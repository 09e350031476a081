"""Training pictures with their truths: the photographs of BSDS, and variations on them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image

from mottle.core.image import Image, Planes
from mottle.evaluation.files import read_maps
from mottle.features.color import fit_color_scale
from mottle.io.read import read_image


@dataclass(frozen=True)
class Example:
    """An (H, W, 3) uint8 picture, and (people, H, W) int16 segmentations of it."""

    pixels: np.ndarray
    truths: np.ndarray

    def planes(self) -> Planes:
        """The picture as Mottle's stages see it."""
        image = Image(np.ascontiguousarray(self.pixels))
        return fit_color_scale([image]).planes(image)

    def borders(self) -> np.ndarray:
        """(people, H, W): True on both sides of each person's borders."""
        borders = np.zeros(self.truths.shape, bool)
        for flags, truths in ((borders, self.truths), (borders.mT, self.truths.mT)):
            changes = truths[:, 1:] != truths[:, :-1]
            flags[:, 1:] |= changes
            flags[:, :-1] |= changes
        return borders


def read_photographs(bsds: Path) -> list[Example]:
    """Every photograph of the training split."""
    return [
        Example(
            read_image(path).pixels,
            np.array(read_maps(bsds / "groundTruth" / "train" / f"{path.stem}.mat"), np.int16),
        )
        for path in sorted((bsds / "images" / "train").glob("*.jpg"))
    ]


def vary(example: Example, scale: float, rng: np.random.Generator) -> Example:
    """The same scene at another size and exposure, perhaps mirrored, grey or noisy."""
    stretch = np.exp(rng.uniform(-0.1, 0.1))
    height, width = example.truths.shape[1:]
    size = round(width * scale * stretch), round(height * scale / stretch)
    picture = PIL.Image.fromarray(example.pixels).resize(size, PIL.Image.Resampling.LANCZOS)
    if rng.random() < 0.12:
        picture = picture.convert("L").convert("RGB")
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.15))
    pixels = curve.astype(np.float32)[np.array(picture)]
    if rng.random() < 0.15:
        pixels += rng.uniform(0, 10) * rng.standard_normal((*pixels.shape[:2], 1), np.float32)
    rows = ((np.arange(size[1]) + 0.5) * height / size[1]).astype(int)
    columns = ((np.arange(size[0]) + 0.5) * width / size[0]).astype(int)
    if rng.random() < 0.5:
        pixels, columns = pixels[:, ::-1], columns[::-1]
    truths = example.truths.take(rows, axis=1).take(columns, axis=2)
    return Example(pixels.clip(0, 255).round().astype(np.uint8), truths)
