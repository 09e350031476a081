import numpy as np
import pytest
from scipy.io import loadmat
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist
from skimage.morphology import thin

import mottle
from mottle.evaluation.files import read_maps
from mottle.metrics import BoundaryScores, score_boundaries, summarize_boundaries
from mottle.metrics.contours import Contours, list_points, trace_borders


def stripes(*edges):
    """300 × 400, so the tolerance is 3.75 pixels."""
    return np.tile(np.digitize(np.arange(400), edges), (300, 1))


def test_the_berkeley_codes_figures(data):
    """They are in `bench/data/test_3` of BSDS500, whose own two runs differ by 0.0006."""
    folder = data / "metric-check"
    found = summarize_boundaries(
        [score_boundaries(each, read_maps(path)) for each in read_maps(folder / "segs" / path.name)]
        for path in (folder / "groundTruth").glob("*.mat")
    )
    recall = [0.602417, 0.443263, 0.383325, 0.380476, 0.274081]
    precision = [0.848326, 0.926431, 0.966965, 0.985903, 0.995841]
    np.testing.assert_allclose([level.recall for level in found.curve], recall, atol=0.001)
    np.testing.assert_allclose([level.precision for level in found.curve], precision, atol=0.001)
    np.testing.assert_allclose([found.ods, found.ois], [0.70453, 0.708427], atol=0.001)


def test_borders_are_those_that_berkeley_stores(data):
    for person in loadmat(data / "metric-check/groundTruth/2018.mat")["groundTruth"].ravel():
        lines = trace_borders(person["Segmentation"].item(), None)
        np.testing.assert_array_equal(lines, person["Boundaries"].item())


def test_thinning_equals_scikit_images():
    labels = np.random.default_rng(0).random((60, 70)) < 0.2
    blocks = np.lib.stride_tricks.sliding_window_view(np.pad(labels, (0, 1), "edge"), (2, 2))
    mixed = blocks.any(axis=(2, 3)) & ~blocks.all(axis=(2, 3))
    np.testing.assert_array_equal(trace_borders(labels, None), thin(mixed))


@pytest.mark.parametrize("reach", [0, 1, 1.5, 3.2, 100])
def test_as_many_pixels_are_matched_as_can_be(reach):
    ours, true = np.random.default_rng(0).random((2, 30, 40)) < 0.15
    near = csr_array(cdist(np.argwhere(ours), np.argwhere(true)) <= reach)
    matched = Contours.of(true).match(list_points(ours), reach)
    assert matched.sum() == np.sum(maximum_bipartite_matching(near) >= 0)
    assert matched.sum() == np.sum(maximum_bipartite_matching(near[matched]) >= 0)


def test_a_border_counts_within_the_tolerance_and_only_once():
    assert score_boundaries(stripes(103), stripes(100)).f == 1
    assert score_boundaries(stripes(104), stripes(100)).f == 0
    assert score_boundaries(stripes(104), stripes(100), tolerance=0.01).f == 1
    assert score_boundaries(stripes(98, 101), stripes(100)) == BoundaryScores(300, 600, 300, 300)


def test_precision_needs_one_truth_and_recall_all():
    found = score_boundaries(stripes(100, 200), [stripes(100), stripes(200, 300)])
    assert (found.precision, found.recall) == (1, 2 / 3)


def test_ignored_pixels_make_no_border():
    found = score_boundaries(stripes(50, 200), stripes(100, 200), ignore=0)
    assert found == BoundaryScores(300, 300, 300, 300)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (4, 4)])
def test_no_border_scores_zero(shape):
    assert score_boundaries(np.ones(shape), np.ones(shape)).f == 0


def test_ods_lies_between_levels_and_ois_takes_each_images_best():
    first = [BoundaryScores(2, 10, 10, 10), BoundaryScores(10, 10, 3, 10)]
    second = [BoundaryScores(3, 10, 10, 10), BoundaryScores(10, 10, 2, 10)]
    found = summarize_boundaries([first, second])
    assert (found.ods, found.ods_index) == pytest.approx((0.625, 0.5), abs=0.006)
    assert found.ois == pytest.approx(0.65)


def test_bad_input_is_refused():
    with pytest.raises(mottle.MottleError, match="tolerance"):
        score_boundaries(stripes(1), stripes(1), tolerance=3)
    with pytest.raises(mottle.MottleError, match="shape"):
        score_boundaries(stripes(1).T, stripes(1))
    with pytest.raises(mottle.MottleError, match="no label but 0"):
        score_boundaries(stripes(1), stripes(), ignore=0)
    for images in ([], [[]], [[BoundaryScores()], []]):
        with pytest.raises(mottle.MottleError, match="same number of levels"):
            summarize_boundaries(images)
