import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist, squareform

import mottle
from mottle.embedding.placement import place, triangulate
from mottle.embedding.stress import classical_scaling, distances_between, minimise_stress


def cloud(count, dimensions=12, seed=0):
    return np.random.default_rng(seed).normal(size=(count, dimensions)) / np.arange(
        1, dimensions + 1
    )


def stress(points, positions):
    return np.linalg.norm(pdist(positions) - pdist(points)) / np.linalg.norm(pdist(points))


@pytest.fixture
def problem():
    """Distances (L, n), landmarks' positions and weights."""
    landmarks = cloud(21)
    weights = np.random.default_rng(0).dirichlet(np.full(21, 5))
    return cdist(landmarks, cloud(150, seed=1)), landmarks[:, :3], weights


def point_stress(positions, distances, landmarks, weights):
    return weights @ (cdist(landmarks, positions.T) - distances) ** 2


def test_distances_match_scipy():
    landmarks, points = cloud(7), cloud(101, seed=1)
    found = distances_between(landmarks, points.T.astype(np.float32))
    np.testing.assert_allclose(found, cdist(landmarks, points), atol=1e-5)


def test_classical_scaling_gives_the_principal_components():
    points = cloud(200) + 5
    left, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(
        abs(classical_scaling(points, 3)), abs(left * sizes)[:, :3], atol=0.01
    )


def test_triangulation_is_exact_in_the_landmarks_own_space():
    landmarks, points = cloud(9, 3), cloud(70, 3, seed=1)
    np.testing.assert_allclose(
        triangulate(cdist(landmarks, points), landmarks).T, points, atol=1e-4
    )


def test_no_steps_is_one_majorisation(problem):
    distances, landmarks, weights = problem
    start = cloud(150, 3, seed=2).T
    positions, before = place(distances, landmarks, start, weights=weights, steps=0)
    ratios = weights[:, None] * distances / cdist(landmarks, start.T)
    guttman = (weights @ landmarks)[:, None] + start * ratios.sum(axis=0) - landmarks.T @ ratios
    np.testing.assert_allclose(positions, guttman, atol=1e-5)
    np.testing.assert_allclose(before, point_stress(start, *problem), atol=1e-5)


def test_each_step_lowers_each_stress_down_to_a_minimum(problem):
    distances, landmarks, weights = problem
    runs = [
        place(distances, landmarks, weights=weights, steps=steps) for steps in (*range(12), 200)
    ]
    assert (np.diff([reported for _, reported in runs], axis=0) <= 0).all()
    for positions, reported in runs:
        assert (point_stress(positions, *problem) <= reported + 1e-6).all()
    for index in range(0, 150, 10):
        own = (distances[:, [index]], landmarks, weights)
        polished = minimize(
            lambda x, own=own: point_stress(x[:, None], *own)[0], positions[:, index]
        )
        assert reported[index] == pytest.approx(polished.fun, abs=1e-5)


def test_conjugate_gradient_reaches_the_stress_of_scikit_learn():
    manifold = pytest.importorskip("sklearn.manifold")
    points = cloud(150)
    distances, start = squareform(pdist(points)), classical_scaling(points, 2)
    history = [
        stress(points, minimise_stress(distances, start, tol=0, max_iter=n)) for n in range(25)
    ]
    assert (np.diff(history) < 1e-7).all()
    theirs = manifold.smacof(distances, n_components=2, init=start, n_init=1, eps=1e-7)[0]
    assert history[-1] < 1.005 * stress(points, theirs)


def test_landmarks_come_near_all_pairs():
    points = cloud(1500)
    few = mottle.fit_mds(points, n_landmarks=128).transform(points)
    assert stress(points, few) < 1.1 * stress(
        points, mottle.fit_mds(points, n_landmarks=1500).positions
    )


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-30, 0), (1e30, 0), (1, 1e9)])
def test_a_flat_cloud_keeps_its_distances(scale, offset):
    points = cloud(300, 2) @ cloud(2, 9, seed=1) * scale + offset
    assert stress(points, mottle.fit_mds(points, n_landmarks=40).transform(points)) < 1e-3


def test_batches_and_workers_change_nothing():
    points = cloud(3000)
    fitted = mottle.fit_mds(points, 4)
    whole = fitted.transform(points, workers=1)
    np.testing.assert_array_equal(fitted.transform(points, workers=3), whole)
    np.testing.assert_array_equal(fitted.transform(points[1234:1239]), whole[1234:1239])
    np.testing.assert_array_equal(fitted.transform(points[77:78]), whole[77:78])


@pytest.mark.parametrize("points", [[[1.0]], np.ones((30, 5)), [[0, 0], [3, 4]]])
def test_degenerate_points_keep_their_distances(points):
    positions = mottle.fit_mds(points).transform(points)
    assert positions.shape == (len(points), 3)
    np.testing.assert_allclose(pdist(positions), pdist(points), atol=1e-3)


def test_a_wrong_argument_is_named():
    with pytest.raises(mottle.MottleError, match="12 dimensions"):
        mottle.fit_mds(cloud(20)).transform(cloud(20, 5))
    with pytest.raises(mottle.MottleError, match="n_landmarks"):
        mottle.fit_mds(cloud(20), n_landmarks=10**6)
