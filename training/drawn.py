"""Generated pictures of many plain things: parcels, particles, and flat graphics with text."""

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont
from scipy import ndimage

from mottle.regions.pieces import absorb_small, connected_pieces
from training.examples import Example
from training.synthetic import finish, smooth_noise, tile, voronoi


def make_parcels(swatches: list[np.ndarray], side: int, rng: np.random.Generator) -> Example:
    """Dozens to hundreds of patches in a few kinds of colour, like fields, tiles or a section."""
    count = np.exp(rng.uniform(np.log(40), np.log(max(side**2 / 350, 41))))
    blocks = voronoi(side, round(count / rng.choice([1, 6, 12, 25])), rng)
    layout = _subdivide(blocks, side**2 / count, rng)
    saturation = np.exp(rng.uniform(np.log(3), np.log(30)))
    kinds = rng.normal(0, 30, (8, 1)) + rng.normal(0, saturation, (8, 3))
    tones = kinds[rng.integers(rng.integers(2, 9), size=layout.max() + 1)]
    tones += rng.normal(0, 10, (len(tones), 1)) + rng.normal(0, saturation / 4, tones.shape)
    shades = tones[layout]
    hedged = rng.random(len(tones)) < rng.choice([0, 0.3, 0.7])
    shades[(ndimage.morphological_gradient(layout, 2) > 0) & hedged[layout]] += rng.normal(0, 30)
    for _ in range(rng.integers(3)):  # Woods, towns and lakes are one thing each.
        inside, swatch = (
            blocks == rng.integers(blocks.max() + 1),
            swatches[rng.integers(len(swatches))],
        )
        shades[inside] = (tile(swatch, inside, rng) - swatch.mean()) * rng.uniform(0, 1.5)
        layout[inside] = layout.max() + 1
    for knots, most in ((4, 8), (side // 12, 5), (side // 3, 6)):
        shades += smooth_noise(side, knots, rng)[..., None] * rng.uniform(0, most)
    shades = ndimage.gaussian_filter(shades, (*[rng.uniform(0.4, 1.4)] * 2, 0))
    shades += rng.standard_normal((side, side, 1)) * rng.uniform(0, 4)
    layout = absorb_small(layout + 1, 20)[0]
    return finish(rng.uniform(40, 190) + shades * rng.uniform(0.5, 1.3), layout, rng, grey=0.2)


def _subdivide(blocks: np.ndarray, size: float, rng: np.random.Generator) -> np.ndarray:
    """Cut each block along its own two axes, until the parts have about `size` pixels."""
    layout, count = np.zeros_like(blocks), 0
    for pixels in ndimage.value_indices(blocks).values():
        angle, points = rng.uniform(0, np.pi), np.array(pixels)
        axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        waiting = [points]
        while waiting:
            points = waiting.pop()
            if points.shape[1] < 2 * size * np.exp(rng.normal(0, 0.6)):
                layout[*points], count = count, count + 1
                continue
            places = axes @ points
            along = places[np.argmax(np.ptp(places, axis=1) * rng.uniform(0.3, 1, 2))]
            before = along < np.quantile(along, rng.uniform(0.3, 0.7))
            waiting += [points[:, before], points[:, ~before]]
    return layout


def make_specks(swatches: list[np.ndarray], side: int, rng: np.random.Generator) -> Example:
    """Particles of many sizes in one matrix, like precipitates or nuclei. Specks are matrix."""
    layout = np.zeros((side, side), np.int32)
    radius, spread = side * np.exp(rng.uniform(-4.2, -2.2)), rng.uniform(0.15, 0.7)
    radii = radius * np.exp(
        spread * rng.standard_normal(round(np.exp(rng.uniform(-3, 0.5)) * (side / radius) ** 2) + 1)
    )
    radii = np.append(np.sort(radii)[::-1], rng.uniform(1, 3, rng.choice([0, side // 3, side])))
    rows, columns = np.indices(layout.shape) + 0.2 * radius * np.stack(
        [smooth_noise(side, round(side / radius) + 2, rng) for _ in range(2)]
    )
    gap = rng.choice([0.9, 1.1, 1.3])
    for number, size in enumerate(radii, 1):
        middle = rng.uniform(0, side, 2)
        near = tuple(slice(max(0, round(at - 2 * size)), round(at + 2 * size) + 1) for at in middle)
        stretch = np.exp(rng.normal(0, 0.15))
        reach = np.hypot((rows[near] - middle[0]) * stretch, (columns[near] - middle[1]) / stretch)
        if not layout[near][reach < gap * size].any():
            layout[near][(reach < size) & (layout[near] == 0)] = number
    contrast = rng.choice([-1, 1]) * rng.uniform(35, 130)
    tones = contrast * np.exp(rng.normal(0, rng.uniform(0, 0.35), (len(radii) + 1, 1)))
    tones = tones * (1 + rng.normal(0, 0.25, 3))
    shades = np.where(layout[..., None] > 0, tones[layout], 0)
    if rng.random() < 0.4:  # In an electron micrograph, the matrix glows along its edges.
        nearby = ndimage.gaussian_filter(np.float32(layout > 0), radius * rng.uniform(0.05, 0.4))
        shades += (nearby * (layout == 0))[..., None] * abs(contrast) * rng.uniform(0.5, 2.5)
    shades *= 1 + smooth_noise(side, side // 6, rng)[..., None] * rng.uniform(0, 0.15)
    for knots, most in ((4, 10), (side // 16, 4)):
        shades += smooth_noise(side, knots, rng)[..., None] * rng.uniform(0, most)
    shades = ndimage.gaussian_filter(shades, (*[rng.uniform(0.5, 1.8)] * 2, 0))
    shades += rng.standard_normal((side, side, 1)) * rng.uniform(1, 12)
    layout[np.bincount(layout.ravel())[layout] < 30] = 0
    matrix = rng.uniform(10, 240 - abs(contrast)) - min(contrast, 0)
    return finish(matrix + shades, layout, rng, grey=0.7)


def make_graphic(swatches: list[np.ndarray], side: int, rng: np.random.Generator) -> Example:
    """Flat shapes, as in a chart or a map. Small text belongs to the shape that it is on."""
    canvas = PIL.Image.new("L", (side, side))
    draw, count = PIL.ImageDraw.Draw(canvas), round(np.exp(rng.uniform(0, 3.5)))
    for shape in range(1, count + 1):
        middle, half = rng.uniform(0, side, 2), side * np.exp(rng.uniform(-3.7, -0.8, 2))
        if rng.random() < 0.2:
            draw.polygon((middle + half * rng.uniform(-2, 2, (3, 2))).ravel().tolist(), shape)
        else:
            (draw.rectangle if rng.random() < 0.7 else draw.ellipse)(
                [*middle - half, *middle + half], shape
            )
    shapes = np.array(canvas)
    greys = rng.permutation(np.linspace(0, 255, max(count + 1, 14)))[: count + 1, None]
    colors = greys + (rng.uniform(0, 255, (count + 1, 3)) - greys) * rng.choice([0, 0.3, 1, 1])
    colors[0] = 255 if rng.random() < 0.3 else colors[0]
    picture = PIL.Image.fromarray(colors.astype(np.uint8)[shapes])
    draw = PIL.ImageDraw.Draw(picture)
    for _ in range(rng.choice([0, 0, 4, 15])):
        words = "".join(rng.choice(list("abcdefghijklmnop 0123456789"), rng.integers(1, 25)))
        font = PIL.ImageFont.load_default(max(6, side * rng.uniform(0.02, 0.04)))
        draw.text(rng.uniform(0, side, 2).tolist(), words, rng.choice(["black", "white"]), font)
    pixels = ndimage.gaussian_filter(
        np.array(picture, np.float32), (*[rng.choice([0, 0, 0.6])] * 2, 0)
    )
    pixels += rng.standard_normal(pixels.shape, np.float32) * rng.choice([0, 0, 0, 2])
    return finish(pixels, connected_pieces(shapes + 1)[0], rng, grey=0)
