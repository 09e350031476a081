"""Each kernel beside a slow and obvious version."""

import numpy as np
import pytest

from mottle.features.texture import Describer
from mottle.methods.refined.view import View
from mottle.methods.strokes import features, machine
from mottle.methods.strokes.sharpen import sharpen

RNG = np.random.default_rng(0)


def noise(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def test_curvatures_are_the_eigenvalues_of_the_hessian():
    plane = noise(9, 21)
    framed = np.pad(plane[:7, :19], 1, "edge")
    xx, yy = np.diff(framed, 2, axis=1)[1:-1], np.diff(framed, 2, axis=0)[:, 1:-1]
    xy = np.gradient(np.gradient(framed, axis=0), axis=1)[1:-1, 1:-1]
    expected = np.linalg.eigvalsh(np.moveaxis([[xx, xy], [xy, yy]], (0, 1), (2, 3)))
    found = features._curvatures(plane, (7, 19))
    np.testing.assert_allclose(found[::-1], np.moveaxis(expected, 2, 0), atol=1e-5)


def test_nearness_fades_with_distance():
    landmarks, points = noise(5, 4), noise(4, 70)
    expected = 1 / (1 + np.linalg.norm(landmarks[..., None] - points, axis=1))
    np.testing.assert_allclose(machine._nearness(landmarks, points)[:, :70], expected, atol=1e-5)


def test_scores_are_weighted_nearness_that_fades_far_from_the_landmarks():
    landmarks, weights, points = noise(5, 4), noise(3, 6), noise(4, 70)
    near = 1 / (1 + np.linalg.norm(landmarks[..., None] - points, axis=1))
    expected = (weights[:, :-1] @ near + weights[:, -1:]) * near.max(axis=0) ** 2
    found = machine.Machine(noise(4, 9), landmarks, weights).score_points(points)
    np.testing.assert_allclose(found[:, :70], expected, atol=1e-5)


@pytest.mark.parametrize(("height", "width"), [(1, 1), (7, 9), (8, 130)])
def test_sharpening_is_joint_bilateral_upsampling(height, width):
    colors, maps = noise(2, height, width), noise(6, -(-height // 2), -(-width // 2))
    maps[2] = RNG.random(maps.shape[1:]) > 0.2
    expected = np.zeros((3, height, width))
    for y, x in np.ndindex(height, width):
        total = 0
        for down, across in np.ndindex(2, 2):
            row = np.clip(y // 2 + down * (y % 2 * 2 - 1), 0, maps.shape[1] - 1)
            column = np.clip(x // 2 + across * (x % 2 * 2 - 1), 0, maps.shape[2] - 1)
            cell = maps[:, row, column]
            gap = np.sum((cell[:2] - colors[:, y, x]) ** 2)
            weight = (3 - 2 * down) * (3 - 2 * across) * cell[2] / (0.25 + gap)
            expected[:, y, x] += weight * cell[3:]
            total += weight
        expected[:, y, x] /= total or 1
    for start in range(min(height, 3)):
        found = sharpen(maps, colors, 0.5, start, height)[:, : (height - start) * width]
        np.testing.assert_allclose(found, expected[:, start:].reshape(3, -1), atol=1e-4)


@pytest.mark.parametrize(("start", "stop"), [(0, 19), (0, 1), (3, 8), (4, 9), (18, 19)])
def test_rows_are_projected_as_their_cells_are_read(start, stop):
    view = View(Describer(np.eye(3, dtype=np.float32), False), 20 * noise(3, 37, 50), None, 1)
    described = features.Features(features.Cells(view), 3.0)
    axes = noise(4, len(features.describe_features(3)[0]) + 1)
    rows, columns = np.mgrid[start:stop, :25].reshape(2, -1)
    expected = axes[:, :-1] @ described.at(rows, columns) + axes[:, -1:]
    found = described.project(axes, start, stop)[:, : len(rows)]
    np.testing.assert_allclose(found, expected, atol=1e-3)
