"""Sparse strokes, beside a plain array."""

import numpy as np
import pytest

import mottle
from mottle.api.painting.sheet import Sheet
from mottle.io.stroke_tiff import write_stroke_tiff


def test_a_sheet_is_what_was_pasted_on_it(tmp_path):
    rng, shape = np.random.default_rng(0), (700, 1100)
    sheet, plain = Sheet.blank(shape), np.zeros(shape, np.uint8)
    for _ in range(30):
        window = tuple(slice(*sorted(rng.choice(side + 1, 2, replace=False))) for side in shape)
        np.testing.assert_array_equal(sheet[window], plain[window])
        size = plain[window].shape
        plain[window] = rng.integers(0, 255, size) * (rng.random(size) < rng.choice([0, 0.01]))
        sheet = sheet.pasted(window, plain[window])
    write_stroke_tiff(tmp_path / "a.tif", [sheet], ["a"], np.zeros((2, 3), np.uint8))
    np.testing.assert_array_equal(mottle.read_labels(tmp_path / "a.tif"), plain)


def test_a_label_that_is_no_class_is_refused():
    with pytest.raises(mottle.MottleError, match="not 300"):
        Sheet.blank((2, 2)).pasted(np.s_[0:2, 0:2], np.full((2, 2), 300))
