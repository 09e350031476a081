import numpy as np
import PIL.Image
import pytest
from partitions import assert_regions, assert_same_partition
from scipy import ndimage
from scipy.spatial import KDTree
from skimage import data as pictures
from skimage.measure import label
from skimage.segmentation import find_boundaries

import mottle
from mottle.evaluation.files import read_maps
from mottle.metrics import score, summarize
from mottle.regions import costs

MERGES = ["learned", "formula"]


def segment(image, merge="learned", **options):
    return mottle.segment(image, method=mottle.Refined(merge=merge), **options)


def grains(side, count):
    """Noisy grains of random shades, and their layout."""
    rng = np.random.default_rng(0)
    pixels = np.indices((side, side)).transpose(1, 2, 0)
    layout = KDTree(rng.uniform(0, side, (count, 2))).query(pixels)[1]
    image = rng.uniform(40, 215, (count, 3))[layout] + rng.normal(0, 5, (side, side, 3))
    return image.clip(0, 255).astype(np.uint8), layout


@pytest.mark.parametrize(
    ("merge", "pri", "voi", "covering"),
    [("learned", 0.820, 1.50, 0.635), ("formula", 0.790, 1.65, 0.590)],
)
def test_photographs_are_segmented_as_people_do(data, merge, pri, voi, covering):
    mean = summarize(
        score(
            segment(path, merge).regions, read_maps(data / f"bsds/groundTruth/val/{path.stem}.mat")
        )
        for path in sorted(data.glob("bsds/images/val/*.jpg"))
    )
    assert mean.pri >= pri
    assert mean.voi <= voi
    assert mean.covering >= covering


@pytest.mark.parametrize("merge", MERGES)
@pytest.mark.parametrize("step", [1, 2])
def test_halves_are_two_regions(halves, merge, step):
    expected = np.indices((64, 64))[1] // 32
    assert_same_partition(segment(halves[::step, ::step], merge).regions, expected[::step, ::step])


@pytest.mark.parametrize("merge", MERGES)
@pytest.mark.parametrize("noise", [0, 20])
def test_a_plain_image_is_one_region(merge, noise):
    image = np.random.default_rng(0).normal(128, noise, (200, 300, 3)).astype(np.uint8)
    assert segment(image, merge).regions.max() == 1


@pytest.mark.parametrize("merge", MERGES)
@pytest.mark.parametrize("side", [64, 100, 256, 512])
@pytest.mark.parametrize("colors", [[(200, 40, 40), (40, 40, 200)], [(100,) * 3, (125,) * 3]])
def test_flat_halves_are_two_regions(merge, side, colors):
    layout = np.indices((side, side))[1] * 2 // side
    regions = segment(np.array(colors, np.uint8)[layout], merge).regions
    assert regions.max() == 2
    assert_same_partition(regions, layout)


@pytest.mark.parametrize("merge", MERGES)
@pytest.mark.parametrize("unit", [5, 11, 30])
@pytest.mark.parametrize("channels", [1, 3])
def test_flat_rectangles_are_the_regions(merge, unit, channels):
    rng, scores = np.random.default_rng(0), []
    for _ in range(4):
        layout = np.zeros((24, 32), int)
        for number in range(1, 8):
            (top, left), (height, width) = rng.integers(0, (20, 28)), rng.integers(3, 12, 2)
            layout[top : top + height, left : left + width] = number
        layout = layout.repeat(unit, axis=0).repeat(unit, axis=1)
        colors = np.stack([rng.permutation(8) * 35 for _ in range(channels)], axis=1)
        regions = segment(colors.astype(np.uint8)[layout], merge).regions
        scores.append(score(regions, label(layout + 1, connectivity=1)))
    assert summarize(scores).covering >= 0.98


@pytest.mark.parametrize("merge", MERGES)
def test_four_flat_shapes_are_four_regions(data, merge):
    assert segment(data / "formats/domain/texture_mosaic_truth.png", merge).regions.max() == 4


def test_a_scene_of_fields_gets_its_fields(data):
    regions = segment(data / "real/fields/images/denmark.tif").regions
    truth = mottle.read_labels(data / "real/fields/truth/denmark.png")
    assert score(regions, truth, ignore=0).covering >= 0.6


@pytest.mark.parametrize(("name", "least"), [("landsat", 0.45), ("indian_pines", 0.6)])
def test_a_scene_of_bands_gets_its_covers(data, name, least):
    (image,), (truth,) = (data.glob(f"real/{name}/{part}/*") for part in ("images", "truth"))
    truth = mottle.read_labels(truth)
    truth = label(truth, connectivity=1) if name == "indian_pines" else truth
    assert score(segment(image).regions, truth, ignore=0).covering >= least


@pytest.mark.parametrize("merge", MERGES)
def test_a_chart_has_no_border_through_its_white(merge):
    chart = np.full((480, 640, 3), 255, np.uint8)
    for bar, top in enumerate([280, 80, 330, 180]):
        chart[top:427, 104 + 120 * bar : 190 + 120 * bar] = (40 * bar, 120, 180)
    chart[[58, 427], 80:577] = chart[58:428, [80, 577]] = 0
    regions = segment(chart, merge).regions
    is_blank = ndimage.minimum_filter(chart.min(axis=2) == 255, 7)
    assert np.count_nonzero(find_boundaries(regions) & is_blank) < 20
    assert len(np.unique(regions[400, 150::120][:4])) == 4


def test_many_particles_leave_their_matrix_whole():
    rng = np.random.default_rng(0)
    middles = np.indices((12, 12)).reshape(2, -1).T * 32 + rng.uniform(12, 20, (144, 2))
    distance, nearest = KDTree(middles).query(np.indices((384, 384)).transpose(1, 2, 0))
    layout = (nearest + 1) * (distance < 10)
    image = ndimage.gaussian_filter(60 + 90.0 * (layout > 0), 1) + rng.normal(0, 5, layout.shape)
    assert score(segment(image.astype(np.uint8)).regions, layout).covering > 0.9


@pytest.mark.parametrize("color", ["srgb", "bands"])
def test_one_texture_is_one_region(color):
    assert segment(pictures.gravel(), color=color).regions.max() == 1


def test_the_formula_reads_no_weights(halves, monkeypatch):
    costs.load_weights.cache_clear()
    monkeypatch.setitem(costs.WEIGHTS_FILES, "learned", ("absent.npz",))
    assert segment(halves, "formula").regions.max() == 2
    with pytest.raises(FileNotFoundError):
        _ = segment(halves).regions


@pytest.mark.parametrize("side", [24, 40, 100])
def test_noise_in_bands_is_one_region(side):
    image = np.random.default_rng(0).normal(100, 10, (side, side, 6))
    assert segment(image, channel_axis=-1).regions.max() == 1


@pytest.mark.parametrize("band", range(6))
def test_every_band_can_part_regions(band):
    image = np.random.default_rng(0).normal(1000, 20, (96, 96, 6))
    disc = np.hypot(*np.indices((96, 96)) - 48) < 30
    image[disc, band] += 300
    assert_same_partition(segment(image, channel_axis=-1).regions, disc, 0.98)


def test_a_band_outside_the_principal_components_parts_regions():
    """Three strong patches take the first three components, and leave a fainter one out."""
    layout = np.indices((96, 240))[1] // 48
    image = np.random.default_rng(0).normal(1000, 10, (96, 240, 12))
    for patch, bands in enumerate([slice(0, 4), slice(4, 8), slice(8, 11)]):
        image[layout == patch, bands] += 300
    image[layout == 4, 11] += 300
    assert_same_partition(segment(image, channel_axis=-1).regions, layout, 0.97)


@pytest.mark.parametrize("merge", MERGES)
def test_textures_of_one_shade_and_contrast_are_two_regions(merge):
    streaks = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(384, 384)), (0.7, 2))
    disc = np.hypot(*np.indices(streaks.shape) - 192) < 120
    image = 128 + 25 * np.where(disc, streaks, streaks.T) / streaks.std()
    assert_same_partition(segment(image.clip(0, 255).astype(np.uint8), merge).regions, disc, 0.96)


def test_regions_need_no_fit_and_ignore_its_options(monkeypatch):
    image = pictures.coffee()[::2, ::2]
    expected = mottle.fit(image, 7, rng=1).segment(image).regions
    monkeypatch.setattr(mottle.Refined, "fit", lambda *_: pytest.fail("classes were fitted"))
    np.testing.assert_array_equal(mottle.segment(image, 2, window=64).regions, expected)


def test_an_enlarged_photograph_has_about_the_same_regions():
    small = PIL.Image.fromarray(pictures.coffee())
    large = small.resize((4 * small.width, 4 * small.height), PIL.Image.Resampling.BICUBIC)
    assert score(segment(large).regions[2::4, 2::4], segment(small).regions).pri > 0.9


@pytest.mark.parametrize("merge", MERGES)
def test_borders_do_not_keep_to_the_cells_edges(merge):
    regions = segment(pictures.coffee()[:340, :480], merge, n_regions=30).regions
    in_column = (regions[:, 1:] != regions[:, :-1]).sum(axis=0)
    assert 0.4 < in_column[1::2].sum() / in_column.sum() < 0.6


def test_borders_follow_the_full_size_edge():
    disc = np.hypot(*np.indices((2000, 2000)) - 987) < 611
    image = np.where(disc[..., None], (200, 120, 40), (40, 90, 160)).astype(np.uint8)
    regions = segment(image).regions
    assert regions.max() == 2
    assert np.count_nonzero((regions == regions[987, 987]) != disc) < 0.1 * 2 * np.pi * 611


@pytest.mark.parametrize("merge", MERGES)
def test_a_small_region_size_finds_the_grains_of_a_large_micrograph(merge):
    image, layout = grains(1200, 3000)
    regions = segment(image, merge, region_size=layout.size // 3000).regions
    assert score(regions, layout).covering > 0.85


@pytest.mark.parametrize("method", ["refined", "paper", mottle.Refined(merge="formula")])
@pytest.mark.parametrize("seed", range(3))
def test_an_even_sea_leaves_the_lands_regions_of_a_size_alone(method, seed):
    land, layout = grains(300, 200)
    sea = np.random.default_rng(seed).normal((20, 50, 90), 2, (300, 900, 3)).astype(np.uint8)
    alone, beside = (
        mottle.segment(image, method=method, region_size=450).regions
        for image in (land, np.hstack([land, sea]))
    )
    assert score(alone, layout).covering > 0.85
    assert score(beside[:, :300], alone).covering > 0.9
    assert len(np.unique(beside[:, 310:])) == 1


def test_a_hierarchy_of_one_size_gives_others():
    hierarchy = segment(pictures.immunohistochemistry(), region_size=400).hierarchy
    np.testing.assert_array_equal(hierarchy.cut(region_size=400), hierarchy.cut())
    fine, usual, coarse = (hierarchy.cut(region_size=size).max() for size in (200, 400, 800))
    assert 1.4 < fine / usual < 2.8
    assert 1.4 < usual / coarse < 2.8


@pytest.mark.parametrize("method", ["refined", "paper"])
@pytest.mark.parametrize("count", [1, 12, 5000])
def test_a_region_count_is_met_exactly(method, count):
    regions = mottle.segment(pictures.coffee()[::2, ::2], method=method, n_regions=count).regions
    assert regions.max() == count
    assert_regions(regions)


def test_the_papers_regions_are_its_hierarchys_default_cut():
    result = mottle.segment(pictures.coffee()[::2, ::2], method="paper")
    np.testing.assert_array_equal(result.hierarchy.cut(), result.regions)


def test_the_mask_comes_before_the_size_and_the_count(halves):
    mask = np.ones((64, 64), bool)
    mask[20] = mask[:20, 2] = False
    regions = segment(halves, mask=mask, n_regions=1, min_size=100).regions
    assert sorted(np.bincount(regions.ravel())[1:]) == [40, 20 * 61, 43 * 64]


def test_no_region_of_a_thin_section_is_under_the_least_size(data):
    result = segment(data / "formats/domain/rock_thin_section.png", region_size=300, min_size=50)
    assert result.regions.max() > 300
    assert np.bincount(result.regions.ravel())[1:].min() >= 50


def test_too_many_superpixels_are_refused():
    with pytest.raises(mottle.MottleError, match="superpixels"):
        _ = segment(np.zeros((2100, 2100), np.uint8), region_size=2).regions
