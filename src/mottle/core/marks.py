"""The pixels that a user's strokes mark, and how well a model predicts them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mottle.core.state import State


@dataclass(frozen=True, eq=False)
class Marks:
    """The marked pixels of one crop: their flat `places` in it, and `keys` to their classes.

    The crop is `width` pixels wide, and starts at `corner` in image number `source`.
    """

    places: np.ndarray
    keys: np.ndarray
    width: int
    source: int = 0
    corner: tuple[int, int] = (0, 0)


@dataclass(frozen=True, eq=False)
class StrokeCheck:
    """Each class's number of `strokes` (K,), and two confusion matrices (K, K).

    Rows are marked classes, and columns predicted ones. `marked` counts all marked pixels under the
    model. `left_out` counts a sample of them, each under a model that had not seen its stroke.
    """

    strokes: np.ndarray
    marked: np.ndarray
    left_out: np.ndarray

    @classmethod
    def from_state(cls, state: State, n_classes: int) -> Self | None:
        """The one of a model's state, if it was fitted on strokes."""
        if not state.has("check"):
            return None
        shapes = {"strokes": [n_classes], "marked": [n_classes] * 2, "left_out": [n_classes] * 2}
        return cls(*(state.array(f"check.{n}", *shapes[n], dtype="int32", least=0) for n in shapes))

    def columns(self, groups: np.ndarray) -> dict[str, np.ndarray]:
        """A row for each of the joined classes, which `groups` (J, K) are made of."""
        marked, left_out = (groups @ table @ groups.T for table in (self.marked, self.left_out))
        tested, errors = left_out.sum(axis=1), left_out - np.diag(left_out.diagonal())
        return {
            "strokes": groups @ self.strokes,
            "marked": marked.sum(axis=1),
            "missed": marked.sum(axis=1) - marked.diagonal(),
            "accuracy": left_out.diagonal() / np.where(tested, tested, np.nan),
            "confused_with": (errors.argmax(axis=1) + 1) * errors.any(axis=1),
        }
