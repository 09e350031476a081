import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn import datasets, metrics, pipeline
from sklearn.utils.estimator_checks import check_estimator

from mottle.estimators import FuzzyCMeans, LandmarkMDS


@pytest.mark.parametrize("estimator", [FuzzyCMeans(), LandmarkMDS()], ids=repr)
def test_scikit_learns_own_checks_pass(estimator):
    outcomes = check_estimator(estimator, on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 30


def test_a_pipeline_finds_clusters_in_new_points():
    points, truth = datasets.make_blobs(3000, 30, centers=4, random_state=0)
    steps = pipeline.make_pipeline(LandmarkMDS(3, random_state=0), FuzzyCMeans(4, random_state=0))
    steps.fit(points[:2000])
    assert metrics.adjusted_rand_score(truth[2000:], steps.predict(points[2000:])) == 1
    np.testing.assert_array_equal(steps.predict(points[:2000]), steps[-1].labels_)
    assert list(steps[0].get_feature_names_out()) == [f"landmarkmds{axis}" for axis in range(3)]
