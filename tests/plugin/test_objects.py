"""The objects of a class, in the panel."""

from pathlib import Path

import numpy as np
import pytest
import tifffile

import mottle

pytest.importorskip("napari")
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

# Row, column and radius. Two touch, and one lies on the edge.
DISCS = (40, 40, 16), (40, 68, 16), (85, 130, 22), (118, 50, 12)


def test_objects_and_their_table_are_the_commands(start):
    rows, columns = np.mgrid[:120, :180]
    inside = np.any([np.hypot(rows - y, columns - x) < radius for y, x, radius in DISCS], axis=0)
    pixels = np.random.default_rng(0).normal(60 + 130 * inside, 4).astype(np.uint8)
    tifffile.imwrite("a.tif", pixels, resolution=(20_000, 20_000), resolutionunit="centimeter")
    user = start("a.tif")
    section = user.panel.objects
    user.paint(1, (10, 120), (30, 170))
    user.paint(2, (75, 125), (95, 135))
    user.pick(section.classes, "class 2")
    result = mottle.segment("a.tif", strokes=user.strokes.data)
    np.testing.assert_array_equal(user.shown("Objects"), result.objects(2))
    assert section.summary.text().startswith("4 objects, with diameters\nD10 ")
    assert section.summary.text().endswith("µm")
    user.click(section.split)
    user.click(section.keep_edge)
    assert section.columns.rowCount() == user.shown("Objects").max() == 2

    area = list(section.columns.table).index("area")
    section.view.sortByColumn(area, Qt.SortOrder.AscendingOrder)
    cell = section.view.visualRect(section.columns.index(0, 0)).center()
    QTest.mouseClick(section.view.viewport(), Qt.MouseButton.LeftButton, pos=cell)
    assert user.viewer.scene.camera.center[1:] == pytest.approx((85 / 2, 130 / 2), abs=0.5)

    user.click(section.save, "table.csv")
    user.click(user.panel.files.apply, ".", "out")
    np.testing.assert_array_equal(mottle.read_labels("out/a.objects.tif"), user.shown("Objects"))
    assert Path("table.csv").read_bytes() == Path("out/a.objects.csv").read_bytes()
    user.pick(section.classes, "no class")
    assert "Objects" not in user.viewer.layers
