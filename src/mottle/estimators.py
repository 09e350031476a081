"""scikit-learn estimators for fuzzy c-means and the landmark MDS. They need `mottle[sklearn]`."""

from typing import Any, Self

import numpy as np

from mottle.clustering.cmeans import fuzzy_cmeans, fuzzy_memberships
from mottle.core.errors import import_extra
from mottle.embedding.mds import fit_mds

import_extra("sklearn", "sklearn")

from sklearn import base  # noqa: E402
from sklearn.utils import validation  # noqa: E402

_FLOATS = (np.float64, np.float32)


class FuzzyCMeans(base.ClusterMixin, base.BaseEstimator):
    """Fuzzy c-means clustering as a scikit-learn estimator.

    Parameters
    ----------
    n_clusters, m, tol, max_iter, init, n_init, workers
        As in `mottle.fuzzy_cmeans`.
    random_state : int, numpy.random.RandomState or None
        The seed.

    Attributes
    ----------
    cluster_centers_ : (K, d) array
    memberships_ : (n, K) array
    labels_ : (n,) array
    n_iter_ : int
    objective_ : float

    Examples
    --------
    >>> fitted = FuzzyCMeans(2, random_state=0).fit([[0.0], [0.0], [4.0], [4.0]])
    >>> fitted.predict_proba([[2.0]]).tolist()
    [[0.5, 0.5]]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: float = 2.0,
        tol: float = 1e-3,
        max_iter: int = 300,
        init: Any = None,
        n_init: int | None = None,
        random_state: Any = None,
        workers: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.tol = tol
        self.max_iter = max_iter
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.workers = workers

    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        """Find the clusters' centres.

        Parameters
        ----------
        X : (n, d) array
            The points, one to a row.
        y : None
            Ignored.
        """
        partition = fuzzy_cmeans(
            validation.validate_data(self, X, dtype=_FLOATS), self.n_clusters,
            m=self.m, tol=self.tol, max_iter=self.max_iter, init=self.init, n_init=self.n_init,
            rng=_seed(self.random_state), workers=self.workers,
        )  # fmt: skip
        self.cluster_centers_ = partition.centers
        self.memberships_ = partition.memberships
        self.labels_ = partition.labels
        self.n_iter_ = partition.n_iter
        self.objective_ = partition.objective
        return self

    def predict_proba(self, X: Any) -> np.ndarray:  # noqa: N803
        """Return memberships (n, K), which sum to 1 for each point.

        Parameters
        ----------
        X : (n, d) array
            The points, one to a row.
        """
        points = _new_points(self, X)
        return fuzzy_memberships(points, self.cluster_centers_, m=self.m, workers=self.workers)

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        """Return each point's cluster of largest membership.

        Parameters
        ----------
        X : (n, d) array
            The points, one to a row.
        """
        return self.predict_proba(X).argmax(axis=1)


class LandmarkMDS(base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, base.BaseEstimator):
    """Metric MDS that can embed new points, as a scikit-learn transformer.

    Parameters
    ----------
    n_components, n_landmarks, tol
        As in `mottle.fit_mds`.
    steps, workers
        As in `mottle.LandmarkEmbedding.transform`.
    random_state : int, numpy.random.RandomState or None
        The seed.

    Attributes
    ----------
    landmark_embedding_ : mottle.LandmarkEmbedding
        The landmarks and their positions.

    Examples
    --------
    >>> points = np.random.default_rng(0).normal(size=(2000, 10))
    >>> LandmarkMDS(3, random_state=0).fit_transform(points).shape
    (2000, 3)
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_landmarks: int = 512,
        steps: int = 8,
        tol: float = 1e-4,
        random_state: Any = None,
        workers: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_landmarks = n_landmarks
        self.steps = steps
        self.tol = tol
        self.random_state = random_state
        self.workers = workers

    def fit(self, X: Any, y: Any = None) -> Self:  # noqa: N803
        """Choose landmarks and embed them.

        Parameters
        ----------
        X : (n, D) array
            The points, one to a row.
        y : None
            Ignored.
        """
        self.landmark_embedding_ = fit_mds(
            validation.validate_data(self, X, dtype=_FLOATS), self.n_components,
            n_landmarks=self.n_landmarks, tol=self.tol, rng=_seed(self.random_state),
        )  # fmt: skip
        self._n_features_out = self.n_components
        return self

    def transform(self, X: Any) -> np.ndarray:  # noqa: N803
        """Return the positions (n, n_components) of any points.

        Parameters
        ----------
        X : (n, D) array
            The points, one to a row.
        """
        points = _new_points(self, X)
        return self.landmark_embedding_.transform(points, steps=self.steps, workers=self.workers)


def _seed(random_state: Any) -> int:
    return int(validation.check_random_state(random_state).randint(2**31 - 1))


def _new_points(estimator: base.BaseEstimator, points: Any) -> np.ndarray:
    validation.check_is_fitted(estimator)
    return validation.validate_data(estimator, points, dtype=_FLOATS, reset=False)
