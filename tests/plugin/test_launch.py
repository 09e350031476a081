"""The manifest, and `mottle paint`."""

import subprocess
import sys
from importlib.resources import files

import numpy as np
import PIL.Image
import pytest
from particles import balls, photograph

import mottle
from mottle.cli import run

PAINT = """
import napari
from qtpy.QtCore import QTimer
from mottle.cli import run

def look():
    viewer = napari.current_viewer()
    print([layer.name for layer in viewer.layers], list(viewer.window.dock_widgets))
    viewer.close()

napari_run = napari.run
napari.run = lambda: (QTimer.singleShot(0, look), napari_run())
raise SystemExit(run(["paint", "."]))
"""


def test_the_manifest_is_valid_and_installed():
    npe2 = pytest.importorskip("npe2")
    manifest = npe2.PluginManifest.from_distribution("mottle")
    manifest.validate_imports()
    source = npe2.PluginManifest.from_file(files("mottle.napari") / "napari.yaml")
    assert manifest.contributions == source.contributions


@pytest.mark.parametrize("count", [1, 12])
def test_saved_labels_open_with_their_voxel_size(tmp_path, count):
    viewer = pytest.importorskip("napari.components").ViewerModel()
    volume = photograph(balls((12, 40, 50), [(2, 14, 14)], [8]))
    stack = mottle.open_stack(volume, file_pixel_size=0.5, slice_spacing=2)
    result = mottle.segment(stack, 2)
    result = result[2] if count == 1 else result
    (layer,) = viewer.open(
        result.save(tmp_path, "classes", format="tif")["classes"], plugin="mottle"
    )
    assert layer.as_layer_data_tuple()[2] == "labels"
    assert layer.scale.tolist() == [2, 0.5, 0.5][count == 1 :]
    np.testing.assert_array_equal(layer.data, result.classes)


def test_paint_opens_napari_with_the_images(screen, tmp_path, stripes):
    for name in "ab":
        PIL.Image.fromarray(stripes).save(tmp_path / f"{name}.png")
    printed = subprocess.check_output([sys.executable, "-c", PAINT], cwd=tmp_path, timeout=600)
    assert printed.decode().startswith("['a.png', 'b.png'] ['Segment and paint")


@pytest.mark.parametrize("missing", ["napari", "qtpy.QtWidgets"])
def test_paint_says_what_to_install(monkeypatch, capsys, missing):
    monkeypatch.setitem(sys.modules, missing, None)
    assert run(["paint", "a.png"]) == 1
    assert 'pip install "mottle[napari]"' in capsys.readouterr().err


def test_paint_reports_a_missing_file_before_it_opens_a_window(capsys):
    pytest.importorskip("napari")
    assert run(["paint", "absent.png"]) == 1
    assert "absent.png" in capsys.readouterr().err
