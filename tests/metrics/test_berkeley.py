"""Agreement with what the Berkeley benchmark's code prints."""

import numpy as np

from mottle.evaluation.files import read_maps
from mottle.metrics import score, summarize


def test_five_digits_at_every_level(data):
    folder = data / "metric-check"
    images = [
        [score(labels, read_maps(path)) for labels in read_maps(folder / "segs" / path.name)]
        for path in sorted((folder / "groundTruth").glob("*.mat"))
    ]
    levels = [summarize(level) for level in zip(*images, strict=True)]
    _, pri, voi = np.loadtxt(folder / "expected/eval_RI_VOI_thr.txt").T
    _, covering = np.loadtxt(folder / "expected/eval_cover_th.txt").T
    _, _, best_covering, _ = np.loadtxt(folder / "expected/eval_cover_img.txt").T
    np.testing.assert_allclose([level.pri for level in levels], pri, rtol=5e-6)
    np.testing.assert_allclose([level.voi for level in levels], voi, rtol=5e-6)
    np.testing.assert_allclose([level.covering for level in levels], covering, rtol=5e-6)
    best = [max(level.covering for level in image) for image in images]
    np.testing.assert_allclose(best, best_covering, rtol=5e-6)
