"""Class maps in which some of the fitted classes count as one."""

from dataclasses import dataclass

import numpy as np

from mottle.compute.lazy import lazy
from mottle.core.protocols import ClassMaps


@dataclass(frozen=True, eq=False)
class JoinedMaps:
    """`groups[k]` is the number, from 1, of the class that fitted class k + 1 is part of."""

    fitted: ClassMaps
    groups: tuple[int, ...]

    @lazy
    def memberships(self) -> np.ndarray:
        """Each group's summed memberships."""
        parts = self.fitted.memberships
        sums = np.zeros((*parts.shape[:2], max(self.groups)), np.float32)
        for part, group in enumerate(self.groups):
            sums[..., group - 1] += parts[..., part]
        return np.minimum(sums, 1, out=sums)

    @lazy
    def classes(self) -> np.ndarray:
        """The argmax of the sums. Two parts together may win where neither won alone."""
        return (self.memberships.argmax(axis=2).astype(np.int32) + 1) * (self.fitted.classes > 0)

    @lazy
    def confidence(self) -> np.ndarray:
        """The largest of the sums."""
        return self.memberships.max(axis=2)

    @property
    def coarse_embedding(self) -> np.ndarray:
        """The fitted classifier's, unchanged."""
        return self.fitted.coarse_embedding

    @property
    def embedding(self) -> np.ndarray:
        """The fitted classifier's, unchanged."""
        return self.fitted.embedding

    @property
    def novelty(self) -> np.ndarray:
        """The fitted classifier's, unchanged."""
        return self.fitted.novelty
