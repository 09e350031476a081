"""How much each feature counts: by the kind of image, and by the user's wish."""

import numpy as np

from mottle.methods.refined.sample import BlockSample

# The least standard deviation of a feature inside a cluster. In a patchwork, the faintest steady
# difference is a clue. In a scene, lightness, chroma and energy must differ visibly.
_PATCHWORK_FLOOR = 0.02
_LIGHTNESS_FLOOR, _CHROMA_FLOOR, _ENERGY_FLOOR = 0.3, 0.25, 1.0
# What chroma, each energy, and all energies rising together count for beside lightness in a
# scene. Every edge raises them all, so that counts least.
_CHROMA_WEIGHT, _ENERGY_WEIGHT, _BUSYNESS_WEIGHT = 1.2, 0.28, 0.3
# A scene whose colours spread less than this is judged as if they were stretched to it.
_FULL_SPREAD = 1.5
# In a very small window, energy is only the edges between colours.
_FINE_TEXTURE = 0.15


class Weighing:
    """`floor` (D,) is the variance that each feature is taken to have at least.

    Discriminants ignore a feature's scale, so more variance is what makes it count less.
    A higher `purity_power` keeps a covariance further from borders, whose edges are no texture.
    """

    def __init__(self, sample: BlockSample, texture_weight: float, scene: bool, fine: bool) -> None:
        size, self._n_colors = len(sample.mean), len(sample.colors)
        self._is_color = np.arange(size) < self._n_colors
        self.color_share = min(2 - 2 * texture_weight, 1.0)
        shares = np.where(self._is_color, self.color_share, min(2 * texture_weight, 1.0))
        variances = np.square(sample.few_rows[:, :size]).mean(axis=0)
        contrast = min(np.sqrt(variances[self._is_color].sum()) / _FULL_SPREAD + 0.01, 1)
        texture = _FINE_TEXTURE if fine else 1
        self._texture = contrast * texture * texture_weight / max(1 - texture_weight, 1e-3)
        self.purity_power = 1 if scene else 2
        floor = np.full(size, _PATCHWORK_FLOOR)
        if scene:
            floor = np.where(self._is_color, _CHROMA_FLOOR * contrast, _ENERGY_FLOOR / texture)
            floor[0] = _LIGHTNESS_FLOOR * contrast
        self.floor = floor**2 + (variances + floor**2) * (1 / np.maximum(shares, 1e-4) - 1) ** 2

    def appearance(self) -> np.ndarray:
        """The matrix that takes features to where distance is visible difference, 1 for 10 of L."""
        metric = np.diag(np.where(self._is_color, _CHROMA_WEIGHT, _ENERGY_WEIGHT * self._texture))
        metric[0, 0] = 1
        count = len(metric) - self._n_colors
        together = self._texture * (_BUSYNESS_WEIGHT / np.sqrt(count) - _ENERGY_WEIGHT) / count
        metric[self._n_colors :, self._n_colors :] += together
        return metric.astype(np.float32)
