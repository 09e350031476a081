"""Save, open and apply: what the panel writes, the command takes."""

from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile

import mottle
from mottle.cli import run

pytest.importorskip("napari")
from plugin.user import wait_until

from mottle.napari.class_section import NAME

NAMES = ["a & <b>", "class 2", "顕"]


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


@pytest.fixture
def painted(user):
    user.paint_stripes(1, 2)
    user.choose("b.png")
    user.paint_stripes(3)
    for number in (1, 3):
        user.name_class(number, NAMES[number - 1])
    return user


def test_a_saved_model_gives_the_same_classes_in_the_command_and_later(painted, start):
    painted.click(painted.panel.files.save_model, "own.mottle")
    assert list(mottle.load("own.mottle").class_names) == NAMES
    assert run(["segment", "b.png", "--model", "own.mottle"]) == 0
    np.testing.assert_array_equal(mottle.read_labels("b.classes.png"), classes := painted.shown())
    later = start("b.png")
    later.click(later.panel.files.open_model, "own.mottle")
    np.testing.assert_array_equal(later.shown(), classes)
    assert later.cells(NAME) == NAMES
    later.click(later.panel.files.open_model, "a.png")
    assert len(later.errors()) == 1
    np.testing.assert_array_equal(later.shown(), classes)


def test_saved_strokes_give_the_same_classes_in_the_command_and_later(painted, start):
    painted.click(painted.panel.files.save_strokes, ".")
    assert run(["segment", ".", "--strokes", ".", "-o", "out"]) == 0
    classes, marks = painted.shown(), painted.strokes.data
    np.testing.assert_array_equal(mottle.read_labels("out/b.classes.png"), classes)
    assert list(mottle.load("out/model.mottle").class_names) == NAMES
    later = start("b.png", "a.png")
    later.click(later.panel.files.open_strokes, ".")
    np.testing.assert_array_equal(later.strokes.data, marks)
    np.testing.assert_array_equal(later.shown(), classes)
    assert later.cells(NAME) == NAMES


def test_neither_strokes_nor_their_files_are_replaced_unasked(user):
    files, older = user.panel.files, np.zeros((120, 180), np.uint8)
    older[5, 10:50], older[5, 70:110] = 2, 1
    mottle.write_labels("a.strokes.tif", older)
    user.paint_stripes(1, 2)
    marks = user.strokes.data.copy()
    user.click(files.open_strokes, ".")
    user.click(files.save_strokes, ".")
    assert user.questions == ["Replace your strokes on a.png?", "Replace a.strokes.tif?"]
    np.testing.assert_array_equal(user.strokes.data, marks)
    np.testing.assert_array_equal(mottle.read_labels("a.strokes.tif"), older)
    user.click(files.open_strokes, ".", answer="Replace")
    np.testing.assert_array_equal(user.strokes.data, older)
    user.paint_stripes(0, 0, 3)
    user.click(files.save_strokes, ".")
    assert len(user.questions) == 3
    np.testing.assert_array_equal(mottle.read_labels("a.strokes.tif"), user.strokes.data)


def test_strokes_that_could_not_be_saved_still_count_as_unsaved(user):
    user.paint_stripes(1, 2)
    user.click(user.panel.files.save_strokes, "a.png")
    assert len(user.errors()) == 1
    timer = user.answering("Cancel")
    assert not user.window.close()
    timer.stop()


def test_a_folder_gets_the_commands_outputs(painted):
    files, steps = painted.panel.files, []
    Path("bad.png").write_bytes(b"\x89PNG and no more")
    files.batch.progress.connect(lambda *step: steps.append(step))
    painted.click(files.apply, ".", "out")
    assert steps == [("Segmenting", done, 3) for done in range(4)]
    [error] = painted.errors()
    assert "Segmented 2 images. 1 failed" in error
    np.testing.assert_array_equal(mottle.read_labels("out/b.classes.png"), painted.shown())
    assert run(["segment", str(Path.cwd()), "--model", "out/model.mottle", "-o", "own"]) == 1
    before = contents("out")
    assert before == contents("own") | {"model.mottle": before["model.mottle"]}
    painted.paint_stripes(0, 1)
    painted.click(files.apply, ".", "out")
    assert len(painted.questions) == 1
    assert contents("out") == before


def test_a_batch_is_cancelled_and_resumed(user, stripes):
    files, count = user.panel.files, 100
    Path("many").mkdir()
    for number in range(count):
        PIL.Image.fromarray(np.roll(stripes, number, axis=0)).save(f"many/{number}.png")
    user.paint_stripes(1, 2)
    user.click(files.apply, "many", "out", wait=False)
    wait_until(lambda: files.progress.value() > 0)
    user.click(files.cancel)
    assert files.outcome.text().startswith("Cancelled")
    assert 0 < len(list(Path("out").glob("*.classes.png"))) < count
    user.click(files.apply, "many", "out")
    assert files.outcome.text() == f"Segmented {count} images."
    assert len(list(Path("out").glob("*.classes.png"))) == count


def test_a_stack_file_has_the_commands_classes_and_keeps_its_strokes(start, stripes):
    slices = np.stack([stripes, stripes[:, ::-1], np.roll(stripes, 60, axis=1)])
    tifffile.imwrite("stack.tif", slices, imagej=True, metadata={"axes": "ZYXS"})
    user = start("stack.tif")
    for at, numbers in (0, [1, 2]), (2, [3]):
        user.viewer.dims.set_current_step(0, at)
        user.paint_stripes(*numbers)
    user.name_class(1, "red")
    user.viewer.dims.set_current_step(0, 1)
    classes, marks = user.shown()[0], user.strokes.data
    assert user.across() == [3, 2, 1]
    user.click(user.panel.files.save_strokes, ".")
    user.click(user.panel.files.apply, ".", "out")
    np.testing.assert_array_equal(tifffile.imread("out/stack.classes.tif")[1], classes)
    assert run(["fit", "stack.tif", "--stack", "--strokes", ".", "-o", "own.mottle"]) == 0
    assert mottle.load("own.mottle").class_names[0] == "red"
    later = start("stack.tif")
    later.click(later.panel.files.open_strokes, ".")
    np.testing.assert_array_equal(later.strokes.data, marks)


def test_pages_that_are_channels_are_applied_as_channels(start, stripes):
    for page in stripes.transpose(2, 0, 1):
        tifffile.imwrite("pages.tif", page, append=True, metadata=None)
    user = start("pages.tif")
    user.pick(user.panel.image.channels, "3 channels")
    user.paint_stripes(1, 2, 3)
    user.click(user.panel.files.apply, ".", "out")
    np.testing.assert_array_equal(mottle.read_labels("out/pages.classes.tif"), user.shown()[0])
