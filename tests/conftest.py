import os
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of benchmark and sample files, which is not part of the repository."""
    folder = Path(os.environ.get("MOTTLE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no data at {folder}: set MOTTLE_DATA")
    return folder


@pytest.fixture
def halves():
    """64×64, red beside blue, lightly noisy."""
    image = np.empty((64, 64, 3))
    image[:, :32] = (200, 40, 40)
    image[:, 32:] = (40, 40, 200)
    return (image + np.random.default_rng(0).normal(0, 4, image.shape)).astype(np.uint8)
