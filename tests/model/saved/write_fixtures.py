"""Write the saved models, and their expected classes, that guard the file format.

Run `python tests/model/saved/write_fixtures.py` only together with a new `model_file.VERSION`:
any other change that needs it would alter the classes of models that users have saved.
"""

from pathlib import Path

import numpy as np

import mottle


def textures(seed):
    """128×128: red, blue, grey stripes and grey noise, one to a quarter."""
    rows, columns = np.indices((128, 128))
    # A hash and not a generator, whose stream NumPy may change.
    noise = ((rows * 131 + columns + seed * 20_000) ** 2 * 2654435761 >> 16) % 256 / 255 - 0.5
    image = np.full((128, 128, 3), 128.0)
    image[:64, :64], image[:64, 64:] = (200, 60, 60), (60, 60, 200)
    image[64:, :64] += (columns[64:, :64, None] // 2 % 2 - 0.5) * 100
    image[64:, 64:] += noise[64:, 64:, None] * 140
    return (image + noise.T[..., None] * 10).astype(np.uint8)


if __name__ == "__main__":
    for method in ("refined", "paper"):
        model = mottle.fit(textures(0), 4, method=method)
        model.save(Path(__file__).with_name(f"{method}.mottle"))
        mottle.write_labels(
            Path(__file__).with_name(f"{method}.png"), model.segment(textures(1)).classes
        )
