"""Seeded texture mosaics with known classes: curved borders, unequal areas, any scale."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

SIDE = 512
_KINDS = ("band", "streaks", "grating", "dots", "cells", "weave", "clouds", "blobs")
# The corner of a square that lies inside each of the five textures of an Outex mosaic.
_OUTEX_CORNERS = ((0, 200), (200, 0), (200, 200), (200, 400), (400, 200))
_OUTEX_SIDE = 110


def mosaics(
    count: int,
    *,
    scale: float = 1,
    color: bool = False,
    photographs: Path | None = None,
    seed: int = 0,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Images and their truths. Textures are drawn, or cut from the data folder `photographs`.

    `scale` resizes the whole mosaic. The number of textures runs through 2 to 12, or 2 to 5 for
    grey photographs, which come from one Outex mosaic so that no two are the same material.
    """
    for index in range(count):
        rng = np.random.default_rng([index, int(scale * 2), color, photographs is None, seed])
        n_textures = 2 + index % (4 if photographs and not color else 11)
        if photographs is None:
            textures = _drawn(n_textures, color, rng)
        else:
            textures = _cut(n_textures, color, photographs, rng)
        truth = _layout(n_textures, rng)
        pixels = np.choose(truth[..., None], textures).clip(0, 255).astype(np.uint8)
        size = (round(SIDE * scale),) * 2
        image = Image.fromarray(pixels.squeeze()).resize(size, Image.Resampling.BICUBIC)
        labels = Image.fromarray(truth.astype(np.uint8)).resize(size, Image.Resampling.NEAREST)
        yield np.asarray(image), np.asarray(labels)


def _layout(count: int, rng: np.random.Generator) -> np.ndarray:
    """Voronoi cells on warped coordinates, none under a third of the mean area."""
    while True:
        warp = ndimage.zoom(rng.normal(0, 16, (2, 8, 8)), (1, SIDE / 8, SIDE / 8), order=2)
        y, x = np.mgrid[:SIDE, :SIDE] + warp
        for sites in rng.uniform(0, SIDE, (20, count, 2, 1, 1)):
            rough = np.hypot(y[::8, ::8] - sites[:, 0], x[::8, ::8] - sites[:, 1]).argmin(axis=0)
            if np.bincount(rough.ravel(), minlength=count).min() > rough.size / count / 3:
                return ((y - sites[:, 0]) ** 2 + (x - sites[:, 1]) ** 2).argmin(axis=0)


def _drawn(count: int, color: bool, rng: np.random.Generator) -> list[np.ndarray]:
    textures = []
    for kind in np.resize(rng.permutation(_KINDS), count):
        pattern = _pattern(kind, rng)
        pattern = (pattern - pattern.mean()) / pattern.std() + rng.normal(0, 0.15, pattern.shape)
        mean, contrast = rng.uniform(110, 145), rng.uniform(14, 34)
        if color:
            mean, contrast = mean + rng.normal(0, 14, 3), contrast * rng.uniform(0.7, 1.3, 3)
        textures.append(mean + contrast * pattern[..., None])
    return textures


def _pattern(kind: str, rng: np.random.Generator) -> np.ndarray:
    period, angle = 2 ** rng.uniform(2.2, 4), rng.uniform(0, np.pi)
    rows, columns = np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE)
    along = (rows * np.sin(angle) + columns * np.cos(angle)) * period
    across = (rows * np.cos(angle) - columns * np.sin(angle)) * period
    radius = np.hypot(along, across)

    def peak(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.exp(-((np.abs(first) - 1) ** 2 + second**2) / 0.01)

    source = rng.normal(size=(SIDE, SIDE))
    if kind == "dots":
        source = (rng.random((SIDE, SIDE)) < 1 / period**2) * rng.choice([-1.0, 1.0])
    gain = {
        "band": lambda: np.exp(-((radius - 1) ** 2) / 0.1),
        "streaks": lambda: np.exp(-(along**2) / 2 - across**2 * 15),
        "grating": lambda: peak(along, across),
        "weave": lambda: peak(along, across) + peak(across, along),
        "clouds": lambda: 1 / (0.5 + radius),
        "dots": lambda: np.exp(-(radius**2) / 2),
    }.get(kind, lambda: np.exp(-(radius**2) * 1.5))()
    field = np.fft.irfft2(np.fft.rfft2(source) * gain)
    if kind == "cells":
        return np.sqrt(np.abs(field))
    return np.tanh(3 * field / field.std()) if kind == "blobs" else field


def _cut(count: int, color: bool, data: Path, rng: np.random.Generator) -> list[np.ndarray]:
    if color:
        sheet = np.asarray(Image.open(data / "formats/domain/texture_1.jpg"))
        corners = [(6 + 129 * row, 6 + 127 * column) for row in range(4) for column in range(4)]
        side = 116
    else:
        files = sorted((data / "outex/images").iterdir())
        sheet = np.asarray(Image.open(files[rng.integers(len(files))]).convert("L"))[..., None]
        corners, side = list(_OUTEX_CORNERS), _OUTEX_SIDE
    repeat = np.arange(SIDE) % side
    return [sheet[y + repeat][:, x + repeat] for y, x in rng.permutation(corners)[:count]]
