"""Each step of the published method against a slow, plain version of its formula."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import mottle
from mottle.embedding.placement import place
from mottle.features.color import fit_color_scale
from mottle.io.inputs import as_image


def picture(shape, channels=3):
    rng = np.random.default_rng(0)
    patches = rng.integers(40, 215, (shape[0] // 9 + 1, shape[1] // 9 + 1, channels))
    patches = patches.repeat(9, axis=0).repeat(9, axis=1)[: shape[0], : shape[1]]
    return (patches + rng.integers(-40, 41, patches.shape)).astype(np.uint8)


def holes(shape):
    mask = np.random.default_rng(1).random(shape) > 0.2
    mask[: shape[0] // 2, : shape[1] // 3] = False
    mask[-1, -1] = True
    return mask


def planes_of(pixels, mask=None):
    image = as_image(pixels, mask=mask, channel_axis=2)
    return fit_color_scale([image]).planes(image)


def slow_histograms(planes, method):
    qc, ng, window = method.color_bins, method.gradient_bins, method.window
    values = planes.values.astype(np.float64)
    mask = np.ones(planes.shape, bool) if planes.mask is None else planes.mask

    def one_hot(bins, count):
        return np.eye(count)[np.floor(bins).clip(0, count - 1).astype(int)]

    if planes.color == "srgb":
        light, a, b = values[:1] * 2.55, values[1] + 128, values[2] + 128
        cell = qc**2 * ((qc - 1) * light[0] // 256) + qc * (qc * a // 256) + qc * b // 256
        parts = [one_hot(cell, (qc - 1) * qc**2)]
    else:
        light = values * 2.55
        parts = [one_hot(qc * band / 256, qc) for band in light]
    for step in np.array([(1, 0), (0, 1), (1, 1), (1, -1)]):
        one, other = (
            np.where(np.roll(mask, shift, (0, 1)), np.roll(light, shift, (1, 2)), light)
            for shift in (step, -step)
        )
        parts.append(one_hot(abs(one - other).mean(axis=0) / (method.gradient_max / ng), ng))
    hits = np.dstack([*parts, np.ones(planes.shape)]) * mask[..., None]
    for axis in (0, 1):
        hits = sum(np.roll(hits, window // 2 - shift, axis) for shift in range(window))
    return hits[..., :-1] * window**2 / np.maximum(hits[..., -1:], 1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 2), (31, 45)])
@pytest.mark.parametrize(("channels", "masked"), [(3, False), (3, True), (1, False), (5, True)])
@pytest.mark.parametrize(
    "method",
    [mottle.Paper(), mottle.Paper(window=8, color_bins=3, gradient_bins=6, gradient_max=50)],
)
def test_histograms(shape, channels, masked, method):
    pixels, mask = picture(shape, channels), holes(shape) if masked else None
    found = mottle.window_histograms(pixels, method, mask=mask, channel_axis=2)
    expected = slow_histograms(planes_of(pixels, mask), method)
    np.testing.assert_allclose(found.reshape(expected.shape), expected, atol=1e-4)


def slow_interpolation(features, grid, filtering):
    height, width, _ = features.shape
    out = np.empty((height, width, grid.positions.shape[2]))
    for y, x in np.ndindex(height, width):
        top, left = y // grid.stride, x // grid.stride
        near = np.s_[top : top + 2 * grid.reach, left : left + 2 * grid.reach]
        squares = np.square(grid.features[near][grid.valid[near]] - features[y, x]).sum(axis=1)
        weights = np.exp((squares.min(initial=np.inf) - squares) / filtering)
        out[y, x] = weights @ grid.positions[near][grid.valid[near]] / max(weights.sum(), 1)
    return out


@pytest.mark.parametrize(
    ("shape", "masked", "settings"),
    [
        ((210, 135), False, {}),
        ((50, 77), True, {"reach": 1, "window": 9, "filtering": 2000}),
        ((7, 5), False, {"reach": 3, "window": 12, "n_components": 5}),
        ((200, 65), True, {"window": 1, "filtering": 0.5}),
    ],
)
def test_interpolation_then_placement(shape, masked, settings):
    pixels, mask = picture(shape), holes(shape) if masked else None
    planes, valid = planes_of(pixels, mask), np.ones(shape, bool) if mask is None else mask
    features = slow_histograms(planes, mottle.Paper(**settings))
    for steps in (0, 3):
        result = mottle.segment(
            pixels, 2, mask=mask, method=mottle.Paper(fine_steps=steps, **settings)
        )
        embedder = result.model.classifier.embedder
        (grid,) = embedder.grids(embedder.bins.encode(planes), mask, 1)
        expected = slow_interpolation(features, grid, embedder.filtering)[valid]
        landmarks, anchors, shares = embedder.coarse.landmarks
        distances = cdist(landmarks, features[valid])
        if steps:
            expected = place(distances, anchors, expected.T, weights=shares, steps=steps)[0].T
        errors = abs(result.embedding[valid] - expected).max(axis=1) / embedder.bins.window**2
        # Rounding may send a pixel the other way where a step is barely accepted.
        assert np.quantile(errors, 0.98 if steps else 1) < 1e-3
        usual = result.model.classifier.usual_distance
        np.testing.assert_allclose(result.novelty[valid], distances.min(axis=0) / usual, atol=0.01)


def test_the_coarse_level_is_mds_of_every_sixteenth_pixel():
    pixels = picture((170, 200))
    coarse = mottle.segment(pixels, 2, method="paper").coarse_embedding
    features = slow_histograms(planes_of(pixels), mottle.Paper())[::16, ::16].reshape(-1, 140)
    assert coarse.shape == (11, 13, 3)
    best = mottle.fit_mds(features, tol=1e-6).positions
    found, least = (
        np.linalg.norm(pdist(x) - pdist(features)) for x in (coarse.reshape(-1, 3), best)
    )
    assert found < 1.03 * least


def test_memberships_are_those_of_the_embedding():
    result = mottle.segment(picture((200, 190)), 5, method=mottle.Paper(m=1.8))
    distances = cdist(result.embedding.reshape(-1, 3), result.model.classifier.centers)
    expected = 1 / ((distances[:, :, None] / distances[:, None]) ** 2.5).sum(axis=2)
    np.testing.assert_allclose(result.memberships.reshape(-1, 5), expected, atol=1e-4)
    np.testing.assert_array_equal(result.classes, result.memberships.argmax(axis=2) + 1)


def test_nodes_taken_in_bands_change_nothing(monkeypatch):
    pixels, mask = picture((150, 90)), holes((150, 90))
    whole = mottle.segment(pixels, 3, mask=mask, method="paper")
    monkeypatch.setattr("mottle.methods.paper.classifier._GRID_VALUES", 5000)
    banded = whole.model.segment(pixels, mask=mask)
    np.testing.assert_array_equal(banded.embedding, whole.embedding)
    np.testing.assert_array_equal(banded.coarse_embedding, whole.coarse_embedding)
