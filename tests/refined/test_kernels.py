"""Each kernel against a slow, obvious version of its formula."""

from itertools import product

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, special

from mottle.core.image import Planes
from mottle.features.enlarge import enlarge, read_at
from mottle.features.grids import blur, blur_radius, halve, soften, winners
from mottle.features.pooling import pool, squared_steps
from mottle.features.texture import fit_describer


def random(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def pooled(plane, side):
    return plane.reshape(len(plane) // side, side, -1, side).mean(axis=(1, 3))


def gaussian(maps, sigma):
    return ndimage.gaussian_filter(
        maps, sigma, radius=blur_radius(sigma), mode="constant", axes=(-2, -1)
    )


@pytest.mark.parametrize("sigma", [0.3, 1.0, 4.0])
def test_blur(sigma):
    maps = random(3, 6, 32)
    np.testing.assert_allclose(blur(maps, sigma), gaussian(maps, sigma), atol=1e-6)


def test_halving_completes_odd_sides_with_zero():
    maps = random(1, 5, 37)
    out = halve(maps)[0]
    np.testing.assert_allclose(out[:3, :19], pooled(np.pad(maps[0], (0, 1)), 2), atol=1e-6)
    assert not out[3:].any()
    assert not out[:, 19:].any()


def test_soften_is_a_weighted_softmax_whose_argmax_is_the_winner():
    scores, weights = 4 * random(5, 128), abs(random(128))
    scores[:, 0] = 0, 1e-9, -1, -1, -1
    shares, best = soften(scores, weights)
    np.testing.assert_allclose(shares / weights, special.softmax(scores, axis=0), atol=2e-3)
    for found in (best, winners(scores), shares.argmax(axis=0)):
        np.testing.assert_array_equal(found, scores.argmax(axis=0))


@pytest.mark.parametrize(
    ("cell", "shape"), [(2, (23, 71)), (4, (1, 1)), (4, (23, 70)), (16, (50, 81))]
)
def test_enlarging_is_bilinear(cell, shape):
    rows, columns = (-(-length // cell) for length in shape)
    maps, pixels = random(2, rows + 1, columns + 3), np.indices(shape).reshape(2, -1)
    centres = (pixels + 0.5) / cell - 0.5
    expected = np.array(
        [
            ndimage.map_coordinates(m[:rows, :columns], centres, order=1, mode="nearest")
            for m in maps
        ]
    )
    start = shape[0] // 2
    lower = expected[:, start * shape[1] :]
    found = enlarge(maps, cell, shape, start, shape[0])[:, : lower.shape[1]]
    np.testing.assert_allclose(found, lower, atol=1e-5)
    np.testing.assert_allclose(read_at(maps, cell, shape, *pixels), expected, atol=1e-5)


def slow_energies(plane, step, side):
    def at(down, right):
        return np.roll(plane, (-down * step, -right * step), axis=(0, 1))

    ways = (0, 1), (1, 0), (1, 1), (1, -1)
    first = [at(y, x) - at(-y, -x) for y, x in ways]
    second = [at(y, x) + at(-y, -x) - 2 * plane for y, x in ways]
    spots = second[0] + second[1]
    responses = *first, *second, second[0] - second[1], spots.clip(0), spots.clip(None, 0)
    means = np.array([pooled(abs(each), side) for each in (*responses, second[2] - second[3])])
    return 8 * (means + 0.5) ** (1 / 8) - 8


def test_features_are_mean_colours_and_the_roots_of_energies():
    values = 50 + 15 * random(3, 200, 1040)  # Wide and tall enough for several bands.
    describer = fit_describer([Planes(values, None, "srgb", np.eye(3))])
    half = [pooled(plane, 2) for plane in values]
    expected = np.concatenate([
        [pooled(plane, 4) * unit for plane, unit in zip(values, (0.1, 0.15, 0.15), strict=True)],
        slow_energies(values[0], 1, 4),
        slow_energies(half[0], 1, 2),
        slow_energies(gaussian(half[0], 0.74), 2, 2),
        *(slow_energies(plane, 1, 2)[:2] for plane in half[1:]),
        np.ones((1, 50, 260)),
    ])  # fmt: skip
    found = describer.describe(values, None, 4, 2)
    np.testing.assert_allclose(found[:, 2:48, 2:258], expected[:, 2:48, 2:258], atol=1e-4)
    np.testing.assert_array_equal(describer.describe(values, None, 16, 2), halve(halve(found)))


def slow_pool(maps, valid, edge, rounds, kept):
    """Diffusion as `pool` describes it, with the maps as their own guide."""
    pooled = maps.astype(float)
    for _ in range(rounds):
        for span, axis in product((16, 8, 4, 2, 1), (1, 2)):
            guide, inside, own = (np.moveaxis(a, axis, 1) for a in (maps, valid[None], pooled))
            steps = np.square(np.diff(guide, axis=1)).sum(axis=0) * (inside[0, 1:] & inside[0, :-1])
            steepest = ndimage.maximum_filter1d(steps, 3, axis=0, mode="constant")
            links = np.exp(-steps * (steps / (steepest + 1e-20)) ** 4 / edge**2)
            links *= inside[0, 1:] & inside[0, :-1]
            along = sliding_window_view(links, span, axis=0).prod(axis=-1)
            flow = along * (own[:, span:] - own[:, :-span]) / 3
            own[:, :-span] += flow
            own[:, span:] -= flow
    return kept * maps + (1 - kept) * pooled


@pytest.mark.parametrize("workers", [1, 2])
def test_pooling_is_diffusion_that_the_steepest_steps_stop(workers):
    maps = ndimage.gaussian_filter(random(2, 40, 48), 2, axes=(1, 2))
    maps[0, :, 20:] += 3
    valid = random(40, 48) > -1.5
    expected = slow_pool(maps, valid, 0.3, 2, 0.1)
    pool(maps, squared_steps(maps, valid), 0.3, 2, 0.1, workers)
    np.testing.assert_allclose(maps, expected, atol=1e-3)
    assert maps[0, :, 20:].mean() - maps[0, :, :20].mean() > 2.9
