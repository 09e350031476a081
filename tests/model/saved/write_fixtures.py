"""Write `v1/maps.npz`: samples of all the maps that each model of format 1 gave in its day.

Run it only with Mottle 0.1.0 (commit 4bb6f64), which also wrote the models and their classes.
Without AVX-512, rounding takes one pixel of one map elsewhere, in 0.1.0 too: `v1/maps_avx2.npz`
holds what it gives there.
"""

from pathlib import Path

import numpy as np

import mottle

V1 = Path(__file__).with_name("v1")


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


def segment(model, image, **options):
    return model.segment(image, channel_axis=-1 if image.ndim == 3 else None, **options)


def sample_maps(model, image, coarse=lambda result: result.coarse_embedding):
    """The maps of a crop with ragged sides and a hole, at some of its pixels and cells."""
    image = image[:-3, :-5]
    rows, columns = np.indices(image.shape[:2])
    result = segment(model, image, mask=np.hypot(rows - 30, columns - 50) > 14)
    classifier = model.classifier
    names = "memberships", "confidence", "novelty", "embedding"
    return {
        **{name: getattr(result, name)[::-11, ::-11] for name in names},
        "coarse_embedding": coarse(result)[::-5, ::-5],
        "sizes": np.array([classifier.window, classifier.halo, classifier.alignment]),
    }


def coarse_embedding_of_old(result):
    """What `Result.coarse_embedding` gives, which 0.1.0 kept in its class maps."""
    maps = result.model.classifier.apply(result.model.scale.planes(result.image), 1)
    if hasattr(maps, "coarse_embedding"):
        return maps.coarse_embedding
    return np.moveaxis(maps.cue.embedding, 0, 2)


if __name__ == "__main__":
    maps = {}
    for path in sorted(V1.glob("*.mottle")):
        image = np.load(path.with_suffix(".npz"))["image"]
        sampled = sample_maps(mottle.load(path), image, coarse_embedding_of_old)
        maps |= {f"{path.stem}.{name}": values for name, values in sampled.items()}
    np.savez_compressed(V1 / "maps.npz", **maps)
