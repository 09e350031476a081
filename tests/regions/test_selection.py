import numpy as np
import pytest
from skimage import data as pictures

import mottle
from mottle.regions.hierarchy import Hierarchy
from mottle.regions.selection import select

ROWS, COLUMNS = np.indices((160, 240))
DISC = np.hypot(ROWS - 80, COLUMNS - 70) < 40
BAR = (abs(ROWS - 80) < 20) & (COLUMNS >= 100) & (COLUMNS < 150) & ~DISC
OTHER = np.hypot(ROWS - 40, COLUMNS - 200) < 25


def scene(**options):
    colors = np.array([(200, 200, 190), (200, 40, 40), (40, 40, 200), (30, 140, 40)])
    image = colors[DISC + 2 * BAR + 3 * OTHER] + np.random.default_rng(0).normal(
        0, 4, (160, 240, 3)
    )
    return mottle.segment(image.astype(np.uint8), **options).hierarchy


@pytest.fixture(scope="module")
def hierarchy():
    return scene()


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"box": (35, 25, 125, 155)}, DISC | BAR),
        ({"box": (-20, -20.5, 900, 170)}, DISC | BAR),
        ({"box": (38, 28, 122, 114)}, DISC),
        ({"box": (42, 32, 119, 109)}, DISC),
        ({"box": (35, 25, 125, 155), "outside": [(80, 130), (0, 0)]}, DISC),
        ({"inside": (80, 70)}, DISC),
        ({"inside": np.array([(80.2, 70), (40, 200)])}, DISC | OTHER),
    ],
)
def test_a_box_or_clicks_give_the_object(hierarchy, options, expected):
    selection = select(hierarchy, **options)
    assert selection.dtype == bool
    assert iou(selection, expected) > 0.95


def test_a_click_inside_reaches_past_the_box(hierarchy):
    selection = select(hierarchy, (38, 28, 122, 114), inside=[(80, 130)])
    assert iou(selection, DISC | BAR) > 0.95


def test_every_click_is_obeyed_even_within_one_superpixel():
    hierarchy = mottle.segment(pictures.coffee()[::2, ::2]).hierarchy
    rng = np.random.default_rng(0)
    for box in [None, (20, 40, 180, 260)] * 5:
        points = np.argwhere(hierarchy.leaves)[rng.choice(200 * 300, 12, replace=False)]
        inside, outside = points[:6], np.vstack([points[6:], points[:1] ^ (0, 1)])
        selection = select(hierarchy, box, inside, outside)
        assert selection[*inside.T].all()
        assert not selection[*outside.T].any()


def test_masked_pixels_are_never_selected():
    mask = COLUMNS != 70
    hierarchy = scene(mask=mask)
    assert iou(selection := select(hierarchy, (38, 28, 122, 114), outside=(80, 70)), DISC) > 0.95
    assert not selection[~mask].any()
    assert iou(select(hierarchy, inside=[(80, 50), (80, 90)]), DISC) > 0.95
    assert not select(hierarchy, (0, 70, 160, 71)).any()
    with pytest.raises(mottle.MottleError, match="masked"):
        select(hierarchy, inside=(80, 70))


def test_a_result_selects_and_gives_its_own_regions_borders(halves):
    result = mottle.segment(halves, n_regions=5)
    assert result.select(inside=[(9, 9)]).mean(axis=0).tolist() == [1] * 32 + [0] * 32
    assert not result.select((0, 0, 64, 64), outside=[(9, 9)])[9, 9]
    assert result.adjacency().n_regions == 5
    assert result.adjacency(result.hierarchy.cut(2)).length.tolist() == [64]


def test_one_pixel():
    none = np.empty((0, 2), np.int32), np.empty(0, np.float32)
    hierarchy = Hierarchy(np.ones((1, 1), np.int32), np.array([1]), *none, 0.5)
    assert select(hierarchy, inside=(0, 0)).all()
    assert not select(hierarchy, (0, 0, 1, 1), outside=(0, 0)).any()


def test_boxes_find_the_objects_of_photographs(data):
    """OpenCV's GrabCut scores 0.80."""
    folder, scores = data / "real/grabcut", []
    for path in folder.glob("images/*"):
        box = np.loadtxt(folder / f"boxes/{path.stem}.txt")[[1, 0, 3, 2]]
        truth = mottle.read_labels(folder / f"truth/{path.stem}.png") == 2
        scores.append(iou(select(mottle.segment(path).hierarchy, box), truth))
    assert np.mean(scores) > 0.85


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "give a box"),
        ({"outside": [(1, 1)]}, "give a box"),
        ({"box": (1, 2, 3)}, "four numbers"),
        ({"box": "left"}, "four numbers"),
        ({"box": (0, 0, np.nan, 5)}, "four numbers"),
        ({"box": (50, 50, 20, 90)}, "no pixel"),
        ({"box": (200, 0, 300, 90)}, "no pixel"),
        ({"inside": [(1, 2, 3)]}, "list of points"),
        ({"inside": [(1, 2), (3,)]}, "list of points"),
        ({"inside": [(200, 10)]}, "160 rows"),
        ({"inside": [(-1, 10)]}, "160 rows"),
        ({"inside": [(5, 5)], "outside": [(5, 5)]}, "both"),
    ],
)
def test_bad_input_is_refused(hierarchy, options, words):
    with pytest.raises(mottle.MottleError, match=words):
        select(hierarchy, **options)
