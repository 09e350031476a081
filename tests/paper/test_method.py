import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from skimage import data as samples
from skimage.measure import label

import mottle
from mottle.core.resize import resize_labels, resize_pixels
from mottle.core.state import State
from mottle.evaluation.files import read_maps
from mottle.metrics import score, summarize

segment = partial(mottle.segment, method="paper")


@pytest.fixture(scope="module")
def photo():
    return samples.astronaut()[::2, :400:2].copy()


def test_halves_are_two_classes_and_two_regions(halves):
    result = segment(halves, 2)
    assert result.regions.max() == 2
    assert result.classes[0, 0] != result.classes[0, -1]
    np.testing.assert_array_equal(
        result.classes, result.classes[0, [0, -1]].repeat(32)[None].repeat(64, 0)
    )


def test_the_count_follows_the_image():
    colors = np.array([(200, 40, 40), (40, 40, 200), (40, 200, 40), (240, 240, 240)], np.uint8)
    for count in (1, 2, 3, 4):
        stripes = colors[:count].repeat(120, axis=0)[None].repeat(90, axis=0)
        assert segment(stripes).model.n_classes == count


def test_regions_are_connected_and_large_enough(photo):
    regions = segment(photo, min_size=80).regions
    np.testing.assert_array_equal(regions, label(regions, connectivity=1))
    assert 80 <= np.bincount(regions.ravel())[1:].min() < 160


@pytest.mark.parametrize("count", [3, 24, 100])
def test_every_class_has_pixels_and_its_own_centre(photo, count):
    result = segment(photo, count)
    assert len(np.unique(result.classes)) == count
    assert pdist(result.model.classifier.centers).min() > 0.2


def test_specks_that_the_nodes_and_the_sample_miss_get_their_classes():
    image = np.full((500, 500, 3), 90, np.uint8)
    image[205, 311], image[77, 25] = (150, 20, 30), (20, 110, 30)
    classes = segment(image, 3, window=1).classes
    assert classes[0, 0] == 1
    assert {classes[205, 311], classes[77, 25]} == {2, 3}


def test_the_largest_class_comes_first(photo):
    assert (np.diff(np.bincount(segment(photo, 3).classes.ravel())[1:]) < 0).all()


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (1, 300), (300, 1), (40, 40)])
@pytest.mark.parametrize("count", [None, 7])
@pytest.mark.parametrize("constant", [True, False])
def test_tiny_and_flat_images_are_sane(shape, count, constant):
    pixels = np.random.default_rng(0).integers(0, 1 if constant else 256, (*shape, 3), np.uint8)
    result = segment(pixels, count)
    np.testing.assert_allclose(result.memberships.sum(axis=2), 1, atol=1e-5)
    assert np.isfinite(result.embedding).all()
    assert np.isfinite(result.novelty).all()
    assert result.regions.min() == 1
    assert result.classes.max() == 1 or not constant


def test_grey_equals_three_equal_channels():
    grey = samples.camera()[::3, ::3]
    np.testing.assert_array_equal(segment(grey).classes, segment(np.dstack([grey] * 3)).classes)


@pytest.mark.parametrize("band", [0, 5])
def test_every_band_counts(band):
    pixels = np.zeros((60, 60, 6))
    pixels[:, 30:, band] = 1
    classes = segment(pixels, 2, channel_axis=2).classes
    assert len(np.unique(classes[:, 5:25])) == len(np.unique(classes[:, 35:55])) == 1
    assert classes[0, 10] != classes[0, 40]


def test_a_mask_hides_its_values_and_adds_no_class(halves):
    radius = np.hypot(*np.indices((64, 64)) - 31.5)
    ring = (radius > 12) & (radius < 28)
    result = segment(halves, 2, mask=ring)
    other = segment(np.where(ring[..., None], halves, 255), 2, mask=ring)
    np.testing.assert_array_equal(result.memberships, other.memberships)
    for name in ("classes", "regions", "memberships", "embedding", "novelty"):
        assert not getattr(result, name)[~ring].any()
    assert len(np.unique(result.classes[:, :30][ring[:, :30]])) == 1
    assert len(np.unique(result.classes[:, 34:][ring[:, 34:]])) == 1


def test_a_model_repeats_its_fit_after_saving(photo, tmp_path):
    result = segment(photo)
    result.model.save(tmp_path / "model")
    again = mottle.load(tmp_path / "model").segment(photo)
    np.testing.assert_array_equal(again.memberships, result.memberships)


@pytest.mark.parametrize("masked", [False, True])
def test_a_tile_equals_the_whole_inside_its_halo(photo, masked):
    mask = np.random.default_rng(0).random(photo.shape[:2]) > 0.4 * masked
    model = mottle.fit(photo[::-1], method="paper")
    halo, step = model.classifier.halo, model.classifier.alignment
    window = np.s_[step * 3 : 231, step:187]
    tile = model.segment(photo[window], mask=mask[window]).memberships
    whole = model.segment(photo, mask=mask).memberships[window]
    inner = np.s_[halo:-halo, halo:-halo]
    assert tile[inner].size
    np.testing.assert_array_equal(tile[inner], whole[inner])


def test_one_model_serves_several_images_and_notices_a_new_colour():
    red, blue, green = (np.full((50, 70, 3), c, np.uint8) for c in np.eye(3)[[0, 2, 1]] * 200)
    model = mottle.fit([red, blue], method="paper")
    assert {int(model.segment(each).classes.max()) for each in (red, blue)} == {1, 2}
    assert model.segment(blue).novelty.max() < 1 < model.segment(green).novelty.min()


def test_workers_threads_and_children_agree(photo):
    before = photo.copy()
    expected = segment(photo, workers=1).memberships
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: segment(photo, workers=n).memberships, [1, 2, 3, 8]))
    for start in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
        with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as children:
            model = children.submit(mottle.fit, photo, method="paper", workers=2).result(120)
        results.append(model.segment(photo).memberships)
    for each in results:
        np.testing.assert_array_equal(each, expected)
    np.testing.assert_array_equal(photo, before)


def test_memory_is_far_below_that_of_the_features(photo):
    image = np.tile(photo, (5, 6, 1))
    segment(photo).regions  # noqa: B018
    tracemalloc.start()
    segment(image, workers=2).regions  # noqa: B018
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 70 * image[..., 0].size  # As bytes, the features alone would take 140 a pixel.


@pytest.mark.parametrize("reducer", ["decomposition.FastICA", "manifold.SpectralEmbedding"])
@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_a_reducer_takes_the_place_of_the_mds(photo, reducer):
    module, name = reducer.split(".")
    given = getattr(pytest.importorskip(f"sklearn.{module}"), name)(2)
    result = segment(photo, 4, method=mottle.Paper(reducer=given))
    assert len(np.unique(result.classes)) == 4
    assert result.embedding[..., 1].any()
    assert not result.embedding[..., 2].any()
    assert not hasattr(given, "n_features_in_")
    np.testing.assert_array_equal(result.model.segment(photo).classes, result.classes)
    np.testing.assert_array_equal(
        segment(photo, 4, method=result.model.method).classes, result.classes
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("window", 0), ("window", 1000), ("color_bins", 1), ("gradient_bins", 2.5),
        ("gradient_max", 0), ("level", 30), ("reach", 0), ("filtering", -1), ("n_components", 2),
        ("n_landmarks", 10**6), ("fine_steps", -1), ("m", 1), ("tol", np.nan), ("max_iter", None),
        ("class_cost", -1), ("min_share", 2), ("reducer", "pca"),
    ],
)  # fmt: skip
def test_a_wrong_setting_is_named(name, value):
    with pytest.raises(mottle.MottleError, match=f"^{name} must"):
        mottle.Paper(**{name: value})


def test_parts_that_do_not_fit_together_are_refused(halves):
    classifier = segment(halves, 2).model.classifier
    state, coarse = classifier.to_state(), classifier.embedder.coarse
    assert classifier.from_state(State(state)).n_classes == 2
    for change in [
        {"centers": classifier.centers[:, :2].copy()},
        {"centers": classifier.centers.astype(np.int32)},
        {"centers": classifier.centers[:0]},
        {"bins.color_bins": 6},
        {"level": 40},
        {"bins.color": "bands", "bins.n_planes": 10**6},
        {"nodes.positions": coarse.positions[1:]},
        {"nodes.shares": coarse.shares * 0},
        {"nodes.features": coarse.features * 1e30},
    ]:
        with pytest.raises(mottle.MottleError):
            classifier.from_state(State(state | change))


def test_stress_is_near_that_of_mds_on_the_same_pixels(data):
    ratios = []
    for path in sorted(data.glob("bsds/images/val/*.jpg"))[:10]:
        result = segment(path, 1)
        places = np.random.default_rng(0).integers(result.classes.shape, size=(1000, 2))
        features = mottle.window_histograms(path, at=places)
        best = mottle.fit_mds(features, n_landmarks=1000).positions
        found, least = (pdist(x) - pdist(features) for x in (result.embedding[*places.T], best))
        ratios.append(np.linalg.norm(found) / np.linalg.norm(least))
    assert np.mean(ratios) < 1.15


def test_the_published_pri_and_voi_are_reached(data):
    scores = []
    for path in data.glob("bsds/images/*/*.jpg"):
        truths = read_maps(data / "bsds" / "groundTruth" / path.parent.name / f"{path.stem}.mat")
        regions = segment(resize_pixels(mottle.read_image(path).pixels, 320)).regions
        scores.append(score(regions, [resize_labels(truth, 320) for truth in truths]))
    assert len(scores) == 300
    assert summarize(scores).pri >= 0.756
    assert summarize(scores).voi <= 2.464
