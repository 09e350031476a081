from dataclasses import replace

import numpy as np
import pytest

import mottle
from mottle.core.palette import palette
from mottle.regions.hierarchy import Hierarchy


@pytest.fixture(scope="module")
def photo():
    return pytest.importorskip("skimage.data").astronaut()[:240, 60:380]


@pytest.fixture(scope="module")
def result(photo):
    return mottle.segment(photo, 4, n_regions=12)


def inner_pixel(where):
    """The pixel that is farthest inside an area."""
    from scipy.ndimage import distance_transform_edt

    depth = distance_transform_edt(np.pad(where, 1))[1:-1, 1:-1]
    return np.unravel_index(depth.argmax(), depth.shape)


def largest(regions, rank=0):
    return regions == np.argsort(-np.bincount(regions.ravel()))[rank]


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def test_dragging_the_slider_gives_exactly_the_hierarchys_cuts(visit, result):
    view = visit(result)
    np.testing.assert_array_equal(view.download("labels"), result.regions)
    box, counts = view.box("#slider"), []
    middle = box["y"] + box["height"] / 2
    for share in (-0.1, 0.3, 0.7, 1.1):
        drag(view.page, (box["x"] + 50, middle), (box["x"] + share * box["width"], middle))
        counts.append(view.count)
        np.testing.assert_array_equal(view.download("labels"), result.hierarchy.cut(view.count))
    assert 1 == counts[0] < counts[1] < counts[2] < counts[3] == result.hierarchy.n_leaves


@pytest.mark.parametrize("method", ["refined", "paper"])
def test_cuts_keep_to_the_mask_and_the_least_size(visit, photo, method):
    mask = np.ones(photo.shape[:2], bool)
    mask[:, 100:110] = mask[50:80, 200:] = False
    result = mottle.segment(photo, method=method, mask=mask, min_size=300)
    view = visit(result)
    np.testing.assert_array_equal(view.download("labels"), result.regions)
    for count in (1, 9, 10_000):
        view.set_count(count)
        expected = result.hierarchy.cut(count, min_size=300)
        assert view.count == expected.max()
        np.testing.assert_array_equal(view.download("labels"), expected)


def test_100_000_regions_and_64_classes(visit):
    rng, count = np.random.default_rng(0), 100_000
    result = mottle.segment(rng.integers(0, 256, (250, 400, 3), np.uint8), 64)
    snake = np.arange(count, dtype=np.int32).reshape(250, 400)
    snake[1::2] = snake[1::2, ::-1]
    first = rng.permutation(count - 1).astype(np.int32)
    links, levels = np.stack([first, first + 1], axis=1), np.linspace(0, 1, count - 1, dtype="f4")
    result.hierarchy = Hierarchy(snake + 1, np.ones(count, np.int64), links, levels, 0.5)
    view = visit(result)
    assert len(view.text("#legend .name")) == 64
    for wanted in (255, 256, count):
        view.set_count(wanted)
        np.testing.assert_array_equal(view.download("labels"), result.hierarchy.cut(wanted))


def test_clicks_select_regions_and_the_selection_outlives_the_cut(visit, result):
    view = visit(result)
    first, second, third = (largest(result.regions, rank) for rank in range(3))
    assert view.page.is_disabled("#save-mask")
    for region in (first, second, third, second):
        view.page.mouse.click(*view.place(*inner_pixel(region)))
    view.set_count(2)
    np.testing.assert_array_equal(view.download("mask"), 255 * (first | third))
    assert view.text("#selected") == [f"{(first | third).sum():,} px selected"]
    view.page.click("#clear")
    assert view.page.is_disabled("#save-mask")


def test_hover_gives_area_and_memberships_after_zoom_and_pan(visit, result):
    view, region = visit(result), largest(result.regions, 1)
    pixel, before = inner_pixel(region), view.box()
    x, y = np.round(view.place(*pixel))
    view.page.mouse.move(x, y)
    view.page.mouse.wheel(0, -300)
    view.settle()
    assert view.box()["width"] == pytest.approx(2 * before["width"], abs=1)
    assert view.place(*pixel) == pytest.approx((x, y), abs=2)
    drag(view.page, (x, y), (300, 300))
    assert view.place(*pixel) == pytest.approx((300, 300), abs=2)
    assert view.page.is_disabled("#save-mask")
    view.page.mouse.move(301, 300)
    memberships = result.memberships[region].mean(axis=0)
    assert view.text("#tip-name") == [f"Region {result.regions[pixel]}"]
    assert view.text("#tip-area") == [f"{region.sum():,} px"]
    assert view.text("#tip .name")[0] == f"class {memberships.argmax() + 1}"
    assert int(view.text("#tip .share")[0][:-1]) == pytest.approx(100 * memberships.max(), abs=1)


def test_layers_and_legend_show_the_result(visit, result, photo):
    sure = (result.confidence > 0.8) & (result.overlay() == photo).all(axis=2)
    view, pixel = visit(result), inner_pixel(sure)
    region, own = result.regions == result.regions[pixel], result.classes[pixel]
    shares = [int(text[:-1]) for text in view.text("#legend .share")]
    np.testing.assert_allclose(shares, 100 * result.class_table()["share"], atol=0.5)
    shown = {}
    for name in [*view.text("#layers .name"), *result.model.class_names[::-1]]:
        view.page.get_by_role("button", name=name).click()
        shown[name] = view.color(*pixel)
    np.testing.assert_allclose(shown["Original"], photo[pixel], atol=12)
    np.testing.assert_allclose(shown["Mean colours"], photo[region].mean(axis=0), atol=1)
    np.testing.assert_array_equal(shown["Classes"], palette()[own])
    assert max(result.model.class_names, key=lambda name: shown[name].sum()) == f"class {own}"
    assert len({tuple(shown[name]) for name in view.text("#layers .name")}) == 6
    np.testing.assert_array_equal(shown["Membership"], shown["class 1"])


def test_outlines_lie_on_the_border_and_can_be_hidden(visit, halves):
    result = mottle.segment(halves, 2, n_regions=2)
    leaves = np.tile(np.int32([1, 2]).repeat(32), (64, 1))
    result.hierarchy = Hierarchy(leaves, np.full(2, 2048), np.int32([[0, 1]]), np.ones(1, "f4"), 0)
    view, border = visit(result), 31.5
    assert view.color(30, border).min() > 120 > view.color(30, border + 2).min()
    view.page.get_by_role("switch").click()
    assert view.color(30, border).min() < 60


def test_the_keyboard_alone(visit, result):
    view = visit(result)
    page, keys = view.page, view.page.keyboard
    keys.press("Tab")
    keys.press("Tab")
    for key in ("]", "]", "[", "3", "+", "Shift+ArrowLeft", "ArrowUp", "Enter"):
        keys.press(key)
    assert view.count == 13
    assert view.text('[aria-pressed="true"] .name') == ["Classes"]
    number = int(view.text("#tip-name")[0].split()[1])
    keys.press("Shift+Tab")
    keys.press("Shift+Tab")
    with page.expect_download() as download:
        keys.press("Enter")
    mask = mottle.read_labels(download.value.path())
    np.testing.assert_array_equal(mask > 0, result.hierarchy.cut(13) == number)
    page.press("#slider", "ArrowLeft")
    assert view.count == 12


def test_a_phone(visit, result):
    view = visit(result, 340, 700, has_touch=True, is_mobile=True, device_scale_factor=2)
    assert view.page.evaluate("document.documentElement.scrollWidth") == 340
    assert view.box()["width"] > 300
    assert view.box("#slider")["y"] < 660
    region = largest(result.regions)
    view.page.touchscreen.tap(*view.place(*inner_pixel(region)))
    assert view.text("#tip-area") == [f"{region.sum():,} px"]
    before, touch = view.box(), view.page.context.new_cdp_session(view.page)
    for kind, reach in [("touchStart", 40), ("touchMove", 80)]:
        points = [{"x": 170 + side * reach, "y": before["y"] + 100} for side in (-1, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert view.box()["width"] == pytest.approx(2 * before["width"], rel=0.02)


@pytest.mark.parametrize(("side", "area"), [(0.5, "1,024 µm²"), (20, "1.638 mm²")])
def test_names_stay_text_and_areas_have_units(visit, halves, side, area):
    name = "</script><!--<img src=x onerror=alert(1)>$data &amp; 顕微鏡"
    image = replace(mottle.Image(halves), name=name, pixel_size=mottle.PixelSize(side, side, "µm"))
    model = mottle.fit(image, 2).rename([name, "<b>"])
    view = visit(model.segment(image, n_regions=1))
    view.page.mouse.move(*view.place(9, 9))
    assert view.text("h1") == [name]
    assert view.text("#legend .name") == [name, "<b>"]
    assert set(view.text("#tip .name")) == {name, "<b>"}
    assert view.text("#tip-area") == [f"{area} (4,096 px)"]


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (3000, 2)])
def test_odd_shapes(visit, shape):
    result = mottle.segment(np.random.default_rng(0).random(shape))
    np.testing.assert_array_equal(visit(result).download("labels"), result.regions)
