"""Pictures with a known truth: texture mosaics, land cover, grains and particles."""

import numpy as np
import PIL.Image
from scipy import ndimage, spatial

from mottle.regions.pieces import absorb_small
from training.examples import Example

_SWATCH = 72


def cut_swatches(photographs: list[Example]) -> list[np.ndarray]:
    """From each photograph, a square that everyone left undivided, if it is evenly textured."""
    swatches = []
    for photograph in photographs:
        grey = photograph.pixels.mean(axis=2, dtype=np.float32)
        borders = photograph.borders().any(axis=0)
        free = ~ndimage.maximum_filter(borders, _SWATCH + 2, mode="constant", cval=True)
        coarse = ndimage.uniform_filter(grey, _SWATCH // 3)
        fine = ndimage.uniform_filter(np.abs(grey - coarse), _SWATCH)
        drift = ndimage.maximum_filter(coarse, _SWATCH) - ndimage.minimum_filter(coarse, _SWATCH)
        evenness = free * (fine + 1) / (drift + 10)
        if evenness.max() > 0.15:
            top, left = np.subtract(np.unravel_index(evenness.argmax(), grey.shape), _SWATCH // 2)
            swatch = photograph.pixels[top : top + _SWATCH, left : left + _SWATCH]
            swatches.append(swatch.astype(np.float32))
    return swatches


def make_mosaic(swatches: list[np.ndarray], side: int, rng: np.random.Generator) -> Example:
    """A few textures, with straight or winding borders. Often only texture tells them apart."""
    count = int(rng.integers(1, 13))
    layout = voronoi(side, count, rng)
    sameness, shade = rng.choice([0, 0.8, 1, 1]), rng.uniform(80, 170, 3)
    contrast, woven_share = rng.uniform(6, 30), rng.choice([0, 0.5, 1, 1])
    pixels = np.empty((side, side, 3), np.float32)
    for piece, choice in enumerate(rng.choice(len(swatches), count, replace=False)):
        mean, inside = swatches[choice].mean(axis=(0, 1)), layout == piece
        if rng.random() < woven_share:
            texture = contrast * _weave(side, rng)[inside, None]
        else:
            texture = tile(swatches[choice], inside, rng) - mean
            texture *= (contrast / (texture.std() + 2)) ** sameness if len(texture) else 1
        pixels[inside] = texture * rng.uniform(0.8, 1.3) + mean + sameness * (shade - mean)
    pixels += smooth_noise(side, 3, rng)[..., None] * rng.uniform(0, 6)
    return finish(pixels, layout, rng)


def make_covers(swatches: list[np.ndarray], side: int, rng: np.random.Generator) -> Example:
    """Mottled areas of a few colours with ragged borders and no outlines, like land from above."""
    count, knots = rng.integers(2, 7), rng.integers(4, 10)
    roughness, octaves = rng.uniform(0.5, 1), range(max(1, int(np.log2(side / knots))))
    claims = [
        sum(smooth_noise(side, knots << n, rng) / 2 ** (roughness * n) for n in octaves)
        for _ in range(count)
    ]
    kinds = np.argmax(claims + rng.normal(0, 0.5, (count, 1, 1)), axis=0)
    saturation = rng.uniform(4, 20)
    tones = rng.normal(0, 20, (count, 1)) + rng.normal(0, saturation, (count, 3))
    shades, mottling = tones[kinds], rng.uniform(0.15, 0.6)
    for kind in range(count):
        inside, grain = kinds == kind, np.exp(rng.uniform(0.3, 2.5))
        for size in (grain / 2, grain, 3 * grain):
            noise = [smooth_noise(side, round(side / size) + 2, rng)[inside] for _ in range(3)]
            mix = rng.normal(0, 15, (3, 1)) + rng.normal(0, saturation / 2, (3, 3))
            shades[inside] += mottling * rng.uniform(0.3, 1) * np.transpose(noise) @ mix
    shades = ndimage.gaussian_filter(shades, (*[rng.uniform(0.4, 1.2)] * 2, 0))
    layout = absorb_small(kinds + 1, side**2 // 250)[0]
    return finish(rng.uniform(60, 170) + shades * rng.uniform(0.6, 1.4), layout, rng, grey=0.1)


def _weave(side: int, rng: np.random.Generator) -> np.ndarray:
    """Noise of unit variance in a few bands of frequency, like cloth, wood, sand or pores."""
    y, x = np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)
    spectrum = 0.003 / (0.02 + np.hypot(y, x))
    for _ in range(rng.choice([1, 1, 2, 3])):
        frequency, angle = np.exp(rng.uniform(-3, -1)), rng.uniform(0, np.pi)
        along, across = (
            np.abs(x * np.cos(angle) + y * np.sin(angle)),
            y * np.cos(angle) - x * np.sin(angle),
        )
        widths = frequency * np.exp(rng.uniform(-2.5, 0.8, 2))
        band = np.exp(-(((along - frequency) / widths[0]) ** 2) - (across / widths[1]) ** 2)
        spectrum += band * 0.05 / np.sqrt(widths.prod())
    source = rng.standard_normal((side, side))
    if rng.random() < 0.2:  # Sparse impulses make specks.
        source = (source > rng.uniform(1.5, 2.8)) + 0.01 * source
    noise = np.fft.irfft2(spectrum * np.fft.rfft2(source - source.mean()), (side, side))
    noise /= noise.std()
    # The same spectrum also gives two phases, or a net of thin lines.
    noise = (noise, noise, np.tanh(3 * noise), np.sqrt(np.abs(noise)))[rng.integers(4)]
    return rng.choice([-1, 1]) * (noise - noise.mean()) / noise.std()


def make_micrograph(swatches: list[np.ndarray], side: int, rng: np.random.Generator) -> Example:
    """Grains that fill the frame, or particles in a matrix: nearly flat, with seams or rims."""
    across = np.exp(rng.uniform(np.log(1.3), np.log(max(side / 30, 2))))
    grains = rng.random() < 0.4
    layout = voronoi(side, round(across**2), rng)
    colors = rng.normal(0, 40, (layout.max() + 2, 1)) + rng.normal(0, 15, (layout.max() + 2, 3))
    if grains:
        shades = colors[layout]
    else:
        layout = _particles(layout, across, rng)
        phases = rng.normal(0, 25, (3, 3)) + rng.choice([-1, 1]) * rng.uniform(40, 90, (3, 1))
        kinds = rng.integers(rng.integers(1, 4), size=layout.max() + 1)
        tones = phases[kinds] + rng.normal(0, 6, (len(kinds), 1))
        shades = np.where(layout[..., None] > 0, tones[layout], 0)
        layout = np.where(layout, layout, layout.max() + ndimage.label(layout == 0)[0])
    seams = ndimage.morphological_gradient(layout, int(rng.integers(2, 5))) > 0
    shades[seams] += rng.choice([0, 0, -1, -1, 1]) * rng.uniform(30, 80)
    swatch = swatches[rng.integers(len(swatches))]
    texture = tile(swatch - swatch.mean(axis=(0, 1)), np.ones_like(seams), rng) / (swatch.std() + 5)
    shades += texture.reshape(shades.shape) * rng.uniform(0, 12)
    shades += smooth_noise(side, 3, rng)[..., None] * rng.uniform(0, 12)
    shades = ndimage.gaussian_filter(shades - shades.mean(), (*[rng.uniform(0.3, 1.6)] * 2, 0))
    shades += rng.standard_normal((side, side, 1)) * rng.uniform(0, 10)
    return finish(rng.uniform(90, 160) + shades * rng.uniform(0.35, 1.2), layout, rng)


def _particles(cells: np.ndarray, across: float, rng: np.random.Generator) -> np.ndarray:
    """Label 0 for the matrix, around rounded cells or irregular blobs."""
    side = len(cells)
    size = side / across
    if rng.random() < 0.4:
        blobs = smooth_noise(side, round(1.5 * across) + 2, rng) > rng.uniform(0.2, 0.9)
        return ndimage.label(blobs)[0]
    inside = ndimage.morphological_gradient(cells, 3) == 0
    inside &= (rng.random(cells.max() + 1) < rng.uniform(0.4, 1.3))[cells]
    gap, rounding = size * rng.uniform(0.03, 0.15), size * rng.uniform(0.02, 0.2)
    cores = ndimage.distance_transform_edt(inside) > gap + rounding
    return ndimage.label(cores.any() & (ndimage.distance_transform_edt(~cores) <= rounding))[0]


def smooth_noise(side: int, knots: int, rng: np.random.Generator) -> np.ndarray:
    """Normal noise on a grid of `knots` a side, enlarged."""
    noise = PIL.Image.fromarray(rng.standard_normal((knots, knots), np.float32))
    return np.array(noise.resize((side, side), PIL.Image.Resampling.BICUBIC))


def voronoi(side: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """The nearest of `count` random points, perhaps with winding borders."""
    wobble = np.stack([smooth_noise(side, 6, rng) for _ in range(2)])
    points = np.indices((side, side)) + wobble * side * rng.choice([0, 0.02, 0.05])
    seeds = spatial.KDTree(rng.uniform(0, side, (count, 2)))
    return seeds.query(points.transpose(1, 2, 0))[1]


def tile(swatch: np.ndarray, inside: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The swatch, turned and mirrored without end, at the pixels `inside`."""
    angle = rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    points = (turn @ np.nonzero(inside)).round().astype(int)
    return swatch[tuple(np.abs(points % (2 * _SWATCH - 2) - _SWATCH + 1))]


def finish(
    pixels: np.ndarray, layout: np.ndarray, rng: np.random.Generator, grey: float = 0.5
) -> Example:
    """As 8 bits, and with this chance in grey."""
    if rng.random() < grey:
        pixels[:] = pixels.mean(axis=2, keepdims=True)
    return Example(pixels.clip(0, 255).astype(np.uint8), layout[None].astype(np.int16))
