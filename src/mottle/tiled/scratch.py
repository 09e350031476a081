"""What a run's tasks leave for each other in its scratch folder."""

from pathlib import Path
from typing import Any

import numpy as np

from mottle.io.atomic import atomic_path
from mottle.tiled.grid import Tile


def tile_path(folder: Path, what: str, tile: Tile) -> Path:
    """Where one thing about a tile is kept."""
    return folder / what / "{}-{}".format(*tile.index)


def keep_arrays(path: Path, **arrays: Any) -> None:
    """Keep arrays for `kept_arrays`, whole or not at all."""
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


def kept_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays that `keep_arrays` was given."""
    with np.load(path) as arrays:
        return dict(arrays)
