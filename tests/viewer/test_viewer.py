"""What the page shows, and how it answers the mouse, the keys and a finger."""

from dataclasses import replace

import numpy as np
import pytest
from viewer.places import inner_pixel, largest

import mottle
from mottle.core.georeference import Georeference
from mottle.core.palette import palette
from mottle.outputs.products import Objects
from mottle.regions.hierarchy import Hierarchy

Keys = pytest.importorskip("selenium.webdriver").Keys


def percents(texts):
    return [0 if text == "<1%" else int(text[:-1]) for text in texts]


def in_two(halves):
    result = mottle.segment(halves, 2, n_regions=2)
    leaves = np.tile(np.int32([1, 2]).repeat(32), (64, 1))
    result.hierarchy = Hierarchy(leaves, np.full(2, 2048), np.int32([[0, 1]]), np.ones(1, "f4"), 0)
    return result


def test_dragging_the_slider_gives_exactly_the_hierarchys_cuts(visit, result):
    view = visit(result)
    np.testing.assert_array_equal(view.download("labels"), result.regions)
    box, counts = view.box("#slider"), []
    middle = box["y"] + box["height"] / 2
    for share in (-0.1, 0.3, 0.7, 1.1):
        view.click((box["x"] + 50, middle), (box["x"] + share * box["width"], middle))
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
    assert not view.find("#save-mask").is_enabled()
    for region in (first, second, third, second):
        view.click(view.place(*inner_pixel(region)))
    view.set_count(2)
    np.testing.assert_array_equal(view.download("mask"), 255 * (first | third))
    assert view.text("#selected") == [f"{(first | third).sum():,} px selected"]
    view.press_button("Clear")
    assert not view.find("#save-mask").is_enabled()


def test_a_trimmed_selection_outlives_escape_and_a_reload(visit, result):
    view, coarse = visit(result), largest(result.regions)
    fine = result.hierarchy.cut(200)
    trimmed = coarse & (fine != fine[inner_pixel(coarse)])
    assert 0 < trimmed.sum() < coarse.sum()
    view.click(view.place(*inner_pixel(coarse)))
    view.set_count(200)
    view.click(view.place(*inner_pixel(coarse)))
    view.reload()
    assert view.count == 200
    np.testing.assert_array_equal(view.download("mask") > 0, trimmed)
    view.press(Keys.ESCAPE, Keys.ESCAPE)
    view.reload()
    assert view.text("#selected") == ["Nothing selected"]
    view.press_button("Undo")
    np.testing.assert_array_equal(view.download("mask") > 0, trimmed)
    view.press("z", holding=Keys.CONTROL)
    np.testing.assert_array_equal(view.download("mask") > 0, coarse)
    view.press("y", holding=Keys.CONTROL)
    view.press_button("Polygons, GeoTIFF")
    view.press(Keys.ESCAPE)
    np.testing.assert_array_equal(view.download("mask") > 0, trimmed)
    view.click(view.place(*inner_pixel(coarse)))
    assert not view.find("#redo").is_enabled()


def test_a_page_that_is_written_again_forgets_the_old_ones_selection(visit, result, tmp_path):
    view = visit(result)
    view.click(view.place(100, 100))
    other = mottle.segment(result.image, n_regions=5)
    other.write({"viewer": tmp_path / "viewer.html"})
    view.reload()
    assert (view.count, view.text("#selected")) == (5, ["Nothing selected"])


def test_after_back_the_controls_agree_with_the_picture(visit, result):
    view, pixel = visit(result), inner_pixel(largest(result.regions))
    view.press("3", "o")
    opaque = view.color(*pixel)
    view.find("#opacity").click()
    opacity, blend = view.find("#opacity").get_property("value"), view.color(*pixel)
    assert not np.array_equal(blend, opaque)
    view.leave_and_come_back()
    assert view.text('[aria-pressed="true"] .name') == ["Classes"]
    assert view.find("#opacity").get_property("value") == opacity
    assert not view.find("#outlines").is_selected()
    np.testing.assert_array_equal(view.color(*pixel), blend)


def test_hover_gives_area_and_memberships_after_zoom_and_pan(visit, result):
    view, region = visit(result), largest(result.regions, 1)
    pixel, before = inner_pixel(region), view.box()
    x, y = np.round(view.place(*pixel))
    view.wheel((x, y), -300)
    assert view.box()["width"] == pytest.approx(2 * before["width"], abs=1)
    assert view.place(*pixel) == pytest.approx((x, y), abs=2)
    view.click((x, y), (300, 300))
    assert view.place(*pixel) == pytest.approx((300, 300), abs=2)
    assert not view.find("#save-mask").is_enabled()
    view.hover((301, 300))
    memberships = result.memberships[region].mean(axis=0)
    assert view.text("#tip-name") == [f"Region {result.regions[pixel]}"]
    assert view.text("#tip-area") == [f"{region.sum():,} px"]
    assert view.text("#tip .name")[0] == f"class {memberships.argmax() + 1}"
    assert int(view.text("#tip .share")[0][:-1]) == pytest.approx(100 * memberships.max(), abs=1)


def test_layers_and_legend_show_the_result(visit, result, photo):
    sure = (result.confidence > 0.8) & (result.overlay() == photo).all(axis=2)
    view, pixel = visit(result), inner_pixel(sure)
    region, own = result.regions == result.regions[pixel], result.classes[pixel]
    shown = {}
    for name in [*view.text("#layers .name"), *result.model.class_names[::-1]]:
        view.press_button(name)
        shown[name] = view.color(*pixel)
    np.testing.assert_allclose(shown["Original"], photo[pixel], atol=12)
    np.testing.assert_allclose(shown["Mean colours"], photo[region].mean(axis=0), atol=1)
    np.testing.assert_array_equal(shown["Classes"], palette()[own])
    assert max(result.model.class_names, key=lambda name: shown[name].sum()) == f"class {own}"
    assert len({tuple(shown[name]) for name in view.text("#layers .name")}) == 6
    np.testing.assert_array_equal(shown["Membership"], shown["class 1"])


@pytest.mark.parametrize(
    ("widths", "expected"),
    [
        ((334, 333, 333), ["34%", "33%", "33%"]),
        ((206, 397, 397), ["20%", "40%", "40%"]),
        ((2, 301, 697), ["<1%", "30%", "70%"]),
    ],
)
def test_the_legends_shares_add_to_100(visit, widths, expected):
    result = mottle.segment(np.random.default_rng(0).random((8, 1000)), 3)
    result.classes = np.tile(np.int32([1, 2, 3]).repeat(widths), (8, 1))
    assert visit(result).text("#legend .share") == expected


def test_the_cards_memberships_add_to_100(visit, photo):
    result = mottle.segment(photo, 12, n_regions=12)
    view, names = visit(result), set()
    for number in range(1, 13):
        region = result.regions == number
        view.hover(view.place(*inner_pixel(region)))
        shown = dict(zip(view.text("#tip .name"), percents(view.text("#tip .share")), strict=True))
        assert sum(shown.values()) == 100
        means = dict(zip(result.model.class_names, result.memberships[region].mean(0), strict=True))
        means["Others"] = sum(mean for name, mean in means.items() if name not in shown)
        assert shown == pytest.approx({name: 100 * means[name] for name in shown}, abs=1.5)
        names |= shown.keys()
    assert "Others" in names


@pytest.mark.parametrize(
    ("place", "size"),
    [
        (Georeference((35 / 240, 0, -10, 0, -35 / 240, 70), "EPSG:4326"), (35 / 240, "degree")),
        (Georeference((25e3, 0, 0, 0, -25e3, 11e6), "EPSG:3857"), (25e3, "m")),
    ],
    ids=["degrees", "mercator"],
)
def test_areas_on_a_map_are_the_tables(visit, photo, place, size):
    size = mottle.PixelSize(size[0], *size)
    result = mottle.segment(mottle.Image(photo, pixel_size=size, georeference=place), n_regions=6)
    view, table = visit(result), result.region_table()
    assert np.ptp(np.log(table["area"] / table["pixels"])) > 0.3

    def square_metres(selector):
        return 1e6 * float(view.text(selector)[0].split(" km²")[0].replace(",", ""))

    for number, area in enumerate(table["area"], 1):
        view.click(view.place(*inner_pixel(result.regions == number)))
        assert square_metres("#tip-area") == pytest.approx(area, rel=6e-4)
        assert square_metres("#selected") == pytest.approx(table["area"][:number].sum(), rel=6e-4)


def test_outlines_lie_on_the_border_and_can_be_hidden(visit, halves):
    view, border = visit(in_two(halves)), 31.5
    assert view.color(30, border).min() > 120 > view.color(30, border + 2).min()
    view.find("#outlines").click()
    assert view.color(30, border).min() < 60


def test_nothing_on_the_confidence_layer_looks_like_doubt(visit, halves):
    result = in_two(halves)
    result.memberships = np.eye(2, dtype="f4")[result.classes - 1]
    view = visit(result)
    view.press("4")
    sure = view.color(30, 10)
    assert all(np.array_equal(view.color(30, column), sure) for column in (31.3, 31.5, 31.7))
    view.press("o")
    red, green, blue = view.color(30, 31.5)
    assert red > blue > green  # No shade of the ramp is pink.
    view.click(view.place(50, 50))
    assert all(np.array_equal(view.color(10, column), sure) for column in (10, 50))
    view.press("o", "1")
    assert view.find("#outlines").is_selected()


def test_hover_gives_the_confidence(visit, result):
    view, region = visit(result), largest(result.regions)
    doubtful = np.unravel_index(np.where(region, result.confidence, 1).argmin(), region.shape)
    for pixel in (inner_pixel(region), doubtful):
        view.hover(view.place(*pixel))
        words = view.text("#tip-note")[0].split()
        here, mean = percents([words[1], words[-1]])
        assert here == round(100 * result.confidence[pixel])
        assert mean == pytest.approx(100 * result.confidence[region].mean(), abs=0.7)


def test_the_keyboard_alone(visit, result):
    view = visit(result)
    view.press(Keys.TAB * 3)
    assert view.text("#cursor") == [""]
    assert view.text("#tip-name") == [f"Region {result.regions[120, 160]}"]
    view.press("]][3+")
    view.press(Keys.LEFT, holding=Keys.SHIFT)
    view.press(Keys.UP, Keys.ENTER)
    assert view.count == 13
    assert view.text('[aria-pressed="true"] .name') == ["Classes"]
    number = int(view.text("#tip-name")[0].split()[1])
    view.press(Keys.TAB * 3, holding=Keys.SHIFT)
    assert view.text("#cursor") == []
    view.press(Keys.ENTER)
    mask = mottle.read_labels(view.downloaded())
    np.testing.assert_array_equal(mask > 0, result.hierarchy.cut(13) == number)
    view.find("#slider").send_keys(Keys.LEFT)
    assert view.count == 12


def test_steps_of_detail_retrace_their_way(visit, result):
    view = visit(result)
    for start in (1, 37, 200, result.hierarchy.n_leaves - 1):
        view.set_count(start)
        for there, back in ("][", "[]"):
            counts = [start]
            for _ in range(3):
                view.press(there)
                counts.append(view.count)
            for count in [*dict.fromkeys(counts)][-2::-1]:
                view.press(back)
                assert view.count == count
            assert view.count == start


@pytest.mark.parametrize("width", [340, 390])
def test_a_phone(visit, photo, width):
    size = mottle.PixelSize(0.324987, 0.325013, "µm")
    result = mottle.segment(mottle.Image(photo, pixel_size=size), 12, n_regions=12)
    view, region = visit(result, width, 700, density=2), largest(result.regions)
    assert view.run("return document.documentElement.scrollWidth") <= width
    assert view.box()["width"] > 300
    assert view.box("#slider")["y"] < 660
    assert view.text("#facts span")[-1] == f"{size} a pixel"
    assert view.box("#facts span:last-child")["right"] <= view.box("#facts")["right"] <= width

    parts = "#original", "#save-labels", "#slider", "aside"
    before = list(map(view.box, parts))
    view.touch([view.place(*inner_pixel(region))])
    assert list(map(view.box, parts)) == before
    assert view.text("#tip-area")[0].endswith(f"({region.sum():,} px)")
    card = view.box("#tip")
    assert card["top"] >= view.box("#frame")["bottom"]
    assert view.box("#tip li:last-child")["bottom"] <= card["bottom"]

    y = before[0]["y"] + 100
    view.touch([(130, y), (90, y)], [(210, y), (250, y)])
    assert view.box()["width"] == pytest.approx(2 * before[0]["width"], rel=0.02)


def test_on_a_tablet_a_tap_on_the_card_only_closes_it(visit, result):
    view = visit(result)
    view.touch([view.place(*inner_pixel(largest(result.regions)))])
    selected, card = view.text("#selected"), view.box("#tip")
    view.touch([(card["x"] + 20, card["y"] + 20)])
    view.wait(lambda: not view.text("#tip"))
    assert view.text("#selected") == selected != ["Nothing selected"]


@pytest.mark.parametrize(
    ("unit", "area", "diameter"),
    [("µm", "1,235 µm²", "39.65 µm"), ("pixel", "1,235 px", "39.65 px")],
)
def test_objects(visit, halves, unit, area, diameter):
    labels = np.zeros((64, 64), np.int32)
    labels[4:20, 4:20], labels[20:30, 4:20], labels[40:60, 40:50] = 1, 2, 3
    table = {"area": [4, 1235, 9], "diameter": [2.257, 39.654, 3.385], "unit": [unit] * 3}
    view = visit(in_two(halves), objects=Objects(labels, table, "<b>pores"))
    pixels = (10, 10), (25, 10), (50, 45), (50, 10)
    plain = [view.color(*pixel) for pixel in pixels]
    view.press_button("Objects")
    changes = [np.abs(view.color(*at) - was).max() for at, was in zip(pixels, plain, strict=True)]
    assert min(changes[:3]) > 30
    assert changes[3] == 0
    assert np.abs(view.color(10, 10) - view.color(25, 10)).max() > 30
    assert view.text("#scale-name") == ["3 objects of <b>pores"]
    view.click(view.place(25, 10))
    assert view.text("#tip-name, #tip-area, #tip-note") == [
        "Object 2",
        area,
        f"Diameter {diameter}",
    ]
    assert view.text("#selected") == ["Nothing selected"]
    view.hover(view.place(50, 10))
    assert view.text("#tip") == []


def test_no_objects(visit, halves):
    table = dict.fromkeys(("area", "diameter", "unit"), np.zeros(0))
    view = visit(in_two(halves), objects=Objects(np.zeros((64, 64), np.int32), table, "pores"))
    view.press("7")
    assert view.text("#scale-name") == ["0 objects of pores"]


@pytest.mark.parametrize(("side", "area"), [(0.5, "1,024 µm²"), (20, "1.638 mm²")])
def test_names_stay_text_and_areas_have_units(visit, halves, side, area):
    name = "</script><!--<img src=x onerror=alert(1)>$data &amp; 顕微鏡"
    image = replace(mottle.Image(halves), name=name, pixel_size=mottle.PixelSize(side, side, "µm"))
    model = mottle.fit(image, 2).rename([name, "<b>"])
    view = visit(model.segment(image, n_regions=1))
    view.hover(view.place(9, 9))
    assert view.text("h1") == [name]
    assert view.text("#legend .name") == [name, "<b>"]
    assert set(view.text("#tip .name")) == {name, "<b>"}
    assert view.text("#tip-area") == [f"{area} (4,096 px)"]


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (3000, 2)])
def test_odd_shapes(visit, shape):
    result = mottle.segment(np.random.default_rng(0).random(shape))
    np.testing.assert_array_equal(visit(result).download("labels"), result.regions)
