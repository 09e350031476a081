"""Write `v2/`: models of format 2 that reach every branch of applying one, with what they give.

Run it from `tests/`, as `python -m model.saved.write_version_2`, and never once 2 is released.
"""

import warnings
from dataclasses import replace

import numpy as np
from model.saved.write_fixtures import V1, sample_maps, segment, textures
from refined.pictures import field, noisy, patchwork

import mottle
from mottle.methods.refined.exposure import Exposure

V2 = V1.with_name("v2")
SIDE = 128


def phases(seed, gain=1.0, offset=0.0, side=SIDE, size=4):
    truth = field(side, size, seed) > 0.2
    return noisy((100 + 50.0 * truth) * gain + offset, 5, seed), truth + 1


def marks(truth):
    return np.where(np.arange(len(truth))[:, None] % 32 == 16, truth, 0)


def with_drift(model, image):
    """Few batches differ enough in texture for a fit to give this freedom, so it is set here."""
    classifier = model.classifier
    planes = model.planes(segment(model, image).image, 1)
    view = classifier.correction.view(planes, 1)
    levels = np.float32(classifier.embedder.measure([view]).whole)
    drift = Exposure(levels, np.float32([[0.8], [0]]) * np.ones_like(levels), 2.0, levels[:0])
    embedder = replace(classifier.embedder, drift=drift)
    correction = classifier.correction
    levels = np.float32(correction.measure([planes], grainy=True).whole)
    correction = replace(
        correction, exposure=Exposure(levels, np.ones_like(levels), 2.0, levels[:0])
    )
    return replace(model, classifier=replace(classifier, correction=correction, embedder=embedder))


def models():
    """Each model's name, the model, and the image to apply it to."""
    picture, quarters = textures(0), np.kron([[1, 2], [3, 4]], np.ones((64, 64), int))
    exposures = [(1, 0), (0.7, -20), (1.25, 25), (0.8, 30), (1.1, -30)]
    batch = [phases(seed, *line) for seed, line in enumerate(exposures)]
    images, later = [image for image, _ in batch], phases(9, 0.75, 10)[0]
    lit, lit_truth = phases(3, np.linspace(0.45, 1.4, 256), side=256, size=2.5)
    weave, weave_truth = patchwork(("noise", "clouds"), SIDE)
    weaves = [
        noisy((weave - 128.0) * gain + level, 1)
        for gain, level in [(1, 128), (0.5, 80), (0.7, 160), (1.2, 120)]
    ]
    cube = np.dstack([picture, picture[::-1], picture[:, ::-1] // 2]).astype(np.uint16) * 13
    cube[20:24, 90:94] = 60_000

    named = mottle.fit(picture, 4).join([1, 3], "組織").rename({2: "b"})
    size, colors = mottle.PixelSize(0.5, 0.25, "µm"), ("#102030", "", "")
    yield "joined", replace(named, pixel_size=size, colors=colors), textures(1)
    yield "grey", mottle.fit(images[0], 2), images[0]
    grey = np.dstack([images[0]] * 3)
    yield "tinted", mottle.fit(grey, 2), grey + np.uint8([25, 0, 0])
    yield (
        "strokes_tinted",
        mottle.fit(grey, strokes=marks(batch[0][1])),
        grey + np.uint8([25, 0, 0]),
    )
    yield "texture", mottle.fit(weave, 2, window=32), weave
    yield "exposure", mottle.fit(images, 2), later
    yield "drift", with_drift(mottle.fit(weaves, 2), weaves[0]), weaves[1]
    yield "light", mottle.fit(lit, 2), lit
    yield "bands", mottle.fit(cube, 4, channel_axis=-1), cube
    yield "spare_classes", mottle.fit(np.uint8(quarters * 50), 6), np.uint8(quarters.T * 50)
    yield "strokes", mottle.fit(picture, strokes=marks(quarters) * 2), textures(1)
    yield "strokes_texture", mottle.fit(weave, strokes=marks(weave_truth + 1)), weave
    yield "strokes_exposure", mottle.fit(images[0], strokes=marks(batch[0][1])), later
    yield "strokes_light", mottle.fit(lit, strokes=marks(lit_truth)), lit
    yield "strokes_bands", mottle.fit(cube, 4, strokes=marks(quarters == 1), channel_axis=-1), cube
    for name in ("paper", "lit"):
        upgraded = mottle.load(V1 / f"{name}.mottle")
        yield f"upgraded_{name}", upgraded, np.load(V1 / f"{name}.npz")["image"]


if __name__ == "__main__":
    warnings.simplefilter("ignore", mottle.MottleWarning)
    V2.mkdir(exist_ok=True)
    for name, model, image in models():
        model.save(V2 / f"{name}.mottle")
        classes = segment(model, image).classes.astype(np.uint8)
        told = {"image": image, "classes": classes, "names": model.class_names}
        np.savez_compressed(V2 / f"{name}.npz", **told, **sample_maps(model, image))
