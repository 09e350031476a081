import numpy as np
import pytest
from partitions import assert_nested, assert_regions
from skimage import data as pictures
from skimage.segmentation import slic

import mottle
from mottle.evaluation.files import read_maps
from mottle.regions import even
from mottle.regions.graph import RegionGraph

NOISE = np.random.default_rng(0).integers(0, 256, (150, 200, 5), np.uint8)
IMAGES = {
    "photograph": pictures.coffee(),
    "grey": pictures.camera()[::2, ::2],
    "flat": np.full((150, 200), 7.5),
    "bands": NOISE,
    "checkerboard": pictures.checkerboard(),
    "one row": NOISE.reshape(1, -1)[:, :5000],
}


def superpixels(image, count, **options):
    return mottle.superpixels(image, count, channel_axis=-1 if image.ndim == 3 else None, **options)


def assert_even(labels, count, mask=None):
    assert_regions(labels, mask)
    areas = np.bincount(labels.ravel())[1:]
    assert len(areas) == count
    assert areas.max() <= 4 * areas.mean()


@pytest.mark.parametrize("merge", ["learned", "formula"])
@pytest.mark.parametrize("count", [1, 7, 200, 1500])
@pytest.mark.parametrize("name", IMAGES)
def test_the_count_is_exact_and_sizes_are_alike(name, count, merge):
    assert_even(superpixels(IMAGES[name], count, merge=merge), count)


def test_a_basin_that_is_too_large_is_cut_up(monkeypatch):
    monkeypatch.setattr(even, "find_basins", lambda maps, _: np.ones(maps.lab.shape[1:], np.int32))
    areas = np.bincount(superpixels(NOISE, 50).ravel())
    assert areas.max() <= 3 * 150 * 200 / 50


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (1, 9), (5, 3)])
def test_a_tiny_image_has_one_for_each_pixel(shape):
    assert_even(superpixels(np.zeros(shape), 100), np.prod(shape))


def test_masked_pixels_are_zero_and_change_nothing():
    image = pictures.coffee()
    mask = abs(np.hypot(*np.indices(image.shape[:2]) - 200) - 130) < 50
    labels = superpixels(image, 150, mask=mask)
    assert_even(labels, 150, mask)
    np.testing.assert_array_equal(superpixels(image * mask[..., None], 150, mask=mask), labels)


def test_specks_of_mask_do_not_use_up_the_rests_superpixels():
    mask = np.ones((150, 200), bool)
    mask[:40:2] = mask[:40, ::2] = False
    labels = superpixels(NOISE, 50, mask=mask)
    assert_regions(labels, mask)
    assert np.bincount(labels[mask]).max() <= 4 * mask.sum() / 50


def test_none_crosses_a_plain_edge():
    disc = np.hypot(*np.indices((300, 400)) - 141) < 90
    assert_nested(
        superpixels(np.where(disc[..., None], NOISE[0, 0, :3], NOISE[0, 1, :3]), 60), disc
    )


def test_workers_change_nothing():
    one, two = (superpixels(pictures.coffee(), 300, workers=count) for count in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_the_cost_follows_its_formula():
    sums = np.array([[4, 200, 8, 0], [12, 480, 0, 12], [90, 0, 0, 0]], np.float32)
    ends = np.array([[0, 1], [1, 2]], np.int32)
    graph = RegionGraph(sums, ends, np.array([[5, 1], [5, 1]], np.float32), ends)
    distance = 3 + 10**2 + 3 * (2**2 + 1**2)
    expected = 4 * 12 / 16 * (0.2 + 0.05) * (16 * distance * 2 / 5) ** 0.25
    np.testing.assert_allclose(even._costs(100, graph), [expected, np.inf], rtol=1e-5)


def test_fewer_pixels_lie_across_peoples_borders_than_with_slic(data):
    wrong = np.zeros(2)
    for path in sorted(data.glob("bsds/images/val/*.jpg"))[::10]:
        image = mottle.read_image(path).pixels
        theirs = slic(image, 400, 14, sigma=0.5, min_size_factor=0.1)
        for which, labels in enumerate([mottle.superpixels(image, theirs.max()), theirs]):
            for truth in read_maps(data / f"bsds/groundTruth/val/{path.stem}.mat"):
                table = np.zeros((labels.max() + 1, truth.max() + 1))
                np.add.at(table, (labels, truth), 1)
                wrong[which] += truth.size - table.max(axis=1).sum()
    assert wrong[0] < 0.85 * wrong[1]


@pytest.mark.parametrize(
    "options",
    [{"n_segments": 0}, {"n_segments": None}, {"n_segments": 2.5}, {"merge": "x"}, {"workers": 0}],
)
def test_bad_options_are_refused_by_name(halves, options):
    with pytest.raises(mottle.MottleError, match=next(iter(options))):
        mottle.superpixels(halves, **options)
