"""Strokes on real images, beside the figures of ilastik's recipe."""

import numpy as np
import pytest

import mottle

pytestmark = pytest.mark.filterwarnings("ignore::mottle.MottleWarning")

# The forest's mean IoU with each image's own strokes, and with those of the first two images.
FOREST = {
    "superalloy": (0.74, 0.68),
    "isbi_em": (0.63, 0.58),
    "monuseg": (0.71, 0.61),
    "dsb2018": (0.87, 0.78),
    "emps": (0.80, None),
    "sandstone": (0.70, 0.72),
    "uhcs": (0.43, 0.29),
    "wsss4luad": (0.60, 0.49),
    "ebc": (0.35, 0.33),
    "indian_pines": (0.50, None),
}


def files(data, name):
    return (sorted(data.glob(f"real/{name}/{part}/*")) for part in ("images", "strokes", "truth"))


def mean_iou(model, images, truths):
    ours = np.hstack([model.segment(image).classes.ravel() for image in images])
    true = np.hstack([mottle.read_labels(truth).ravel() for truth in truths])
    ours[true == 0] = 0
    areas = ((ours == number, true == number) for number in np.unique(true[true > 0]))
    return np.mean([np.sum(a & b) / np.sum(a | b) for a, b in areas])


def test_own_strokes_beat_the_forest(data):
    means = []
    for name, (forest, _) in FOREST.items():
        cases = zip(*files(data, name), strict=True)
        means.append(np.mean([mean_iou(mottle.fit(i, strokes=s), [i], [t]) for i, s, t in cases]))
        assert means[-1] > forest - 0.02, name
    assert np.mean(means) > 0.72


def test_carried_strokes_beat_the_forest(data):
    means = []
    for name, forest in ((name, each) for name, (_, each) in FOREST.items() if each):
        images, strokes, truths = files(data, name)
        means.append(mean_iou(mottle.fit(images[:2], strokes=strokes[:2]), images[2:], truths[2:]))
        assert means[-1] > forest - 0.04, name
    assert np.mean(means) > 0.67


def test_a_scenes_training_polygons_name_its_covers(data):
    scene = mottle.read_image(data / "real/landsat/images/1999.tif")
    model = mottle.fit(scene, strokes=data / "real/landsat/vector/training.shp")
    assert model.class_names == ("barren", "forest", "herbaceous", "urban", "water")
    table = model.stroke_table()
    assert table["marked"].sum() == 718
    assert table["missed"].sum() < 15
