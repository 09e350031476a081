import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import mottle
from mottle.clustering.seeds import choose_seeds
from mottle.compute.packs import padded


def blobs(count, dimensions=3, clusters=4, spread=4.0, seed=0):
    rng = np.random.default_rng(seed)
    centers = rng.normal(0, spread, (clusters, dimensions))
    return centers[rng.integers(clusters, size=count)] + rng.normal(size=(count, dimensions))


def slow_memberships(points, centers, m):
    distances = cdist(points, centers)
    return 1 / ((distances[:, :, None] / distances[:, None, :]) ** (2 / (m - 1))).sum(axis=2)


def slow_cmeans(points, centers, m, tol, max_iter=300):
    memberships = slow_memberships(points, centers, m)
    for n_iter in range(2, max_iter + 1):
        centers = (memberships**m).T @ points / (memberships**m).sum(axis=0)[:, None]
        before, memberships = memberships, slow_memberships(points, centers, m)
        if np.abs(memberships - before).max() < tol:
            return centers, memberships, n_iter
    return centers, memberships, max_iter


def objective(points, centers, m):
    return (slow_memberships(points, centers, m) ** m * cdist(points, centers) ** 2).sum()


@pytest.mark.parametrize("m", [1.1, 1.5, 1.7, 2, 3])
@pytest.mark.parametrize(("count", "dimensions"), [(37, 1), (1000, 3), (30_001, 24)])
def test_it_follows_the_formulas_and_the_stopping_rule(m, count, dimensions):
    points = blobs(count, dimensions)
    start = points[:4] + 0.25
    found = mottle.fuzzy_cmeans(points, 4, m=m, tol=0.01, max_iter=12, init=start)
    centers, memberships, n_iter = slow_cmeans(points, start, m, 0.01, 12)
    assert found.n_iter == n_iter
    np.testing.assert_allclose(found.centers, centers, atol=2e-3)
    np.testing.assert_allclose(found.memberships, memberships, atol=2e-3)
    assert found.objective == pytest.approx(objective(points, centers, m), rel=1e-3)


@pytest.mark.parametrize("m", [1.5, 2])
def test_it_is_as_good_as_scikit_fuzzy(m):
    skfuzzy = pytest.importorskip("skfuzzy")
    points = blobs(9000, clusters=6)
    theirs = skfuzzy.cmeans(points.T, 6, m, 1e-4, 300, seed=0)[0]
    ours = mottle.fuzzy_cmeans(points, 6, m=m, tol=1e-5).centers
    assert objective(points, ours, m) <= objective(points, theirs, m) * 1.00001
    polished = mottle.fuzzy_cmeans(points, 6, m=m, tol=1e-5, init=theirs).centers
    np.testing.assert_allclose(polished, theirs, atol=0.01)


def test_memberships_of_new_points_follow_the_formula():
    points, centers = blobs(777), blobs(5, seed=1)
    found = mottle.fuzzy_memberships(points, centers, m=1.8)
    np.testing.assert_allclose(found, slow_memberships(points, centers, 1.8), atol=1e-5)
    np.testing.assert_array_equal(
        mottle.fuzzy_memberships(points[300:], centers, m=1.8), found[300:]
    )
    np.testing.assert_allclose(mottle.fuzzy_memberships(centers, centers), np.eye(5), atol=1e-6)


def test_weights_count_as_repeats():
    points, repeats = blobs(300), np.arange(300) % 4
    options = {"init": points[:3] + 1, "tol": 1e-6}
    weighted = mottle.fuzzy_cmeans(points, 3, weights=repeats, **options)
    repeated = mottle.fuzzy_cmeans(points.repeat(repeats, axis=0), 3, **options)
    np.testing.assert_allclose(weighted.centers, repeated.centers, atol=1e-4)
    assert weighted.objective == pytest.approx(repeated.objective, rel=1e-4)
    np.testing.assert_allclose(weighted.memberships.sum(axis=1), 1, atol=1e-5)


def test_points_that_a_sample_misses_still_get_their_cluster():
    points = blobs(50_000)
    weights = np.zeros(len(points))
    weights[[5, 20_000, 40_001]] = 1
    found = mottle.fuzzy_cmeans(points, 3, weights=weights)
    assert cdist(points[weights > 0], found.centers).min(axis=1).max() < 1e-4
    flat = np.zeros((50_000, 2))
    flat[31_337] = 1
    assert sorted(np.bincount(mottle.fuzzy_cmeans(flat, 2).labels)) == [1, 49_999]


def test_workers_and_layout_change_nothing():
    points = blobs(200_000)
    points.flags.writeable = False
    one = mottle.fuzzy_cmeans(points, 5, workers=1)
    many = mottle.fuzzy_cmeans(np.asfortranarray(points), 5, workers=3)
    np.testing.assert_array_equal(one.centers, many.centers)
    np.testing.assert_array_equal(one.memberships, many.memberships)


@pytest.mark.parametrize(("scale", "offset"), [(1e-40, 0), (1e40, 0), (1, 1e10)])
def test_units_and_origin_change_nothing(scale, offset):
    points = blobs(2000)
    moved = mottle.fuzzy_cmeans(points * scale + offset, 4)
    np.testing.assert_allclose(
        moved.memberships, mottle.fuzzy_cmeans(points, 4).memberships, atol=1e-3
    )


def test_many_centres_stay_apart():
    found = mottle.fuzzy_cmeans(blobs(20_000), 64)
    assert pdist(found.centers).min() > 0.3
    assert len(np.unique(found.labels)) == 64


@pytest.mark.parametrize("m", [1.001, 2, 60])
@pytest.mark.parametrize("points", [[[7, 7]], np.ones((90, 2)), np.eye(2, dtype=bool).repeat(9, 0)])
def test_more_clusters_than_distinct_points_is_finite(points, m):
    found = mottle.fuzzy_cmeans(points, 5, m=m)
    assert len(np.unique(found.labels)) == len(np.unique(points, axis=0))
    np.testing.assert_allclose(found.memberships.sum(axis=1), 1, atol=1e-5)
    assert cdist(found.centers, np.asarray(points, float)).min(axis=1).max() < 1e-4


def test_seeds_are_distinct_and_skip_weightless_points():
    columns = padded(np.tile(np.arange(10.0), (1, 10)))
    weights = padded((np.arange(100) % 10 < 7)[None])
    chosen = choose_seeds(columns, weights, 9, np.random.default_rng(0))
    assert sorted(columns[0, chosen]) == list(range(7))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"points": np.ones(5)}, "shape"),
        ({"points": np.ones((0, 3))}, "shape"),
        ({"points": [[1, 2], [3]]}, "equal length"),
        ({"points": np.ones((5, 2), complex)}, "real"),
        ({"points": np.r_[np.ones((1, 1)), [[np.nan]], np.ones((999, 1))]}, "NaN"),
        ({"points": np.r_[np.ones((1, 1)), [[np.inf]], np.ones((999, 1))]}, "infinite"),
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": None}, "n_clusters"),
        ({"n_clusters": 10**9}, "n_clusters"),
        ({"m": 1}, "m must"),
        ({"tol": -1}, "tol"),
        ({"max_iter": 0}, "max_iter"),
        ({"rng": "seed"}, "rng"),
        ({"weights": np.ones(3)}, "weights"),
        ({"weights": -np.ones(50)}, "weights"),
        ({"init": np.ones((3, 3))}, "init"),
        ({"init": np.ones((2, 2))}, "init"),
    ],
)
def test_a_wrong_argument_is_named(change, cause):
    with pytest.raises(mottle.MottleError, match=cause):
        mottle.fuzzy_cmeans(**{"points": blobs(50), "n_clusters": 2, **change})
