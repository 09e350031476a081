"""Segment and paint in a real napari."""

import threading

import numpy as np
import pytest

import mottle

pytest.importorskip("napari")
from plugin.user import wait_until

from mottle.api.painting.session import Session
from mottle.napari.class_section import NAME, SHARE


@pytest.fixture
def held(monkeypatch):
    """Call it to make learning wait for `go`. It notes each fit's thread and marked classes."""

    class Held:
        def __init__(self):
            self.go, self.fits, fit = threading.Event(), [], Session._fit

            def wait_and_fit(session, planes, sheets, in_view):
                self.fits.append((threading.current_thread(), {*sheets[0].numbers.tolist()}))
                assert self.go.wait(600)
                return fit(session, planes, sheets, in_view)

            monkeypatch.setattr(Session, "_fit", wait_and_fit)
            made.append(self)

    made = []
    yield Held
    for each in made:
        each.go.set()


def test_one_click_gives_classes_and_regions_at_any_detail(user):
    expected, image = mottle.segment("a.png"), user.panel.image
    user.click(image.segment)
    np.testing.assert_array_equal(user.shown(), expected.classes)
    np.testing.assert_array_equal(user.shown("Regions"), expected.regions)
    image.detail.setValue(image.detail.maximum() * 3 // 4)
    count = user.shown("Regions").max()
    assert count > expected.regions.max()
    assert image.n_regions.text() == f"{count} regions"
    np.testing.assert_array_equal(user.shown("Regions"), expected.hierarchy.cut(count))
    image.count.setValue(2)
    user.click(image.segment)
    np.testing.assert_array_equal(user.shown(), mottle.segment("a.png", 2).classes)


def test_classes_follow_strokes_the_eraser_and_undo(user):
    user.paint_stripes(2)
    assert user.across()[0] == 2
    user.paint_stripes(0, 1, 3)
    assert user.across() == [2, 1, 3]
    expected = mottle.segment("a.png", strokes=user.strokes.data)
    np.testing.assert_array_equal(user.shown(), expected.classes)
    assert user.cells(SHARE) == [f"{share:.1%}" for share in expected.class_table()["share"]]
    user.undo()
    assert user.shown().max() == 2
    user.undo(redo=True)
    assert user.across() == [2, 1, 3]
    user.click(user.panel.classes.eraser)
    user.strokes.brush_size = 20
    user.drag((25, 150), (95, 150))
    assert user.shown().max() == 2
    for _ in range(4):
        user.undo()
    assert "Classes" not in user.viewer.layers


def test_doubt_is_one_less_the_confidence(user):
    user.paint_stripes(1, 0, 2)
    user.click(box := user.panel.image.shown["Doubt"])
    expected = mottle.segment("a.png", strokes=user.strokes.data)
    np.testing.assert_allclose(user.shown("Doubt"), 1 - expected.confidence, atol=1e-6)
    assert user.viewer.layers.selection.active is user.strokes
    user.click(box)
    assert "Doubt" not in user.viewer.layers


def test_names_stay_text_and_cannot_clash(user):
    user.name_class(1, "<b>顕")
    user.name_class(2, "<b>顕")
    assert user.cells(NAME) == ["<b>顕", "class 2"]
    [error] = user.errors()
    assert "another class has the name" in error
    assert "<b>" not in error


def test_two_images_share_one_model(user):
    user.paint_stripes(1, 2)
    first = user.strokes
    user.choose("b.png")
    assert user.across()[1:] == [2, 1]
    user.paint_stripes(3)
    model = mottle.fit(["a.png", "b.png"], strokes=[first.data, user.strokes.data])
    np.testing.assert_array_equal(user.shown(), model.segment("b.png").classes)
    assert not first.visible
    user.choose("a.png")
    assert user.across() == [1, 2, 3]
    assert user.strokes is first


def test_a_newer_stroke_supersedes_an_update(user, held):
    user.paint_stripes(1, 2)
    hold, seen = held(), []
    user.viewer.layers["Classes"].events.data.connect(lambda event: seen.append(event.value.max()))
    for number in (3, 4, 5):
        user.strokes.selected_label = number
        user.drag((30, 150), (90, 150))
        wait_until(lambda: hold.fits)
    hold.go.set()
    assert user.across() == [1, 2, 5]
    assert seen == [5]
    assert [numbers for _, numbers in hold.fits] == [{1, 2, 3}, {1, 2, 5}]
    assert threading.main_thread() not in [thread for thread, _ in hold.fits]


@pytest.mark.parametrize("closed", ["panel", "viewer"])
def test_closing_in_the_middle_of_an_update(user, held, closed):
    user.paint_stripes(1, 2)
    hold, strokes, classes = held(), user.strokes, user.viewer.layers["Classes"]
    user.strokes.selected_label = 3
    user.drag((30, 150), (90, 150))
    wait_until(lambda: hold.fits)
    if closed == "panel":
        user.viewer.window.remove_dock_widget(user.panel)
    else:
        user.close()
    hold.go.set()
    wait_until(lambda: not hold.fits[0][0].is_alive())
    wait_until(lambda: True)
    assert (classes.data.max(), strokes.data.max()) == (2, 3)


def test_a_panel_that_is_opened_again_takes_up_the_strokes(user):
    user.paint_stripes(1, 2)
    user.name_class(1, "red")
    user.viewer.window.remove_dock_widget(user.panel)
    user.panel = user.viewer.window.add_plugin_dock_widget("mottle", "Segment and paint")[1]
    user.settle()
    user.paint_stripes(0, 0, 3)
    assert user.across() == [1, 2, 3]
    assert user.cells(NAME)[0] == "red"
    assert len(user.viewer.layers) == 4


def test_strokes_are_dropped_only_when_the_user_agrees(user):
    user.paint_stripes(1, 2)
    strokes, marks = user.strokes, user.strokes.data.copy()
    user.click(user.panel.image.segment)
    user.viewer.layers.remove_selected()
    user.click(user.panel.classes.clear)
    timer = user.answering("Cancel")
    assert not user.window.close()
    timer.stop()
    assert len(user.questions) == 2
    user.viewer.layers.remove("a.png")
    user.settle()
    assert user.across()[1:] == [2, 1]
    assert strokes in user.viewer.layers
    np.testing.assert_array_equal(strokes.data, marks)
    user.click(user.panel.classes.clear, answer="Drop them")
    assert [layer.name for layer in user.viewer.layers] == ["b.png"]


def test_an_image_that_the_model_cannot_take_is_a_plain_error(user, stripes):
    user.paint_stripes(1, 2)
    user.add(stripes[..., 0], name="grey")
    [error] = user.errors()
    assert error.startswith("Mottle: grey has 1 ")
    assert "Classes" not in user.viewer.layers
    user.choose("a.png")
    assert user.across()[:2] == [1, 2]
