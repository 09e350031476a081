import pickle
from dataclasses import replace

import numpy as np
import pytest

import mottle
from mottle import MottleError
from mottle.api import sampling
from mottle.core.image import Image, PixelSize

METHODS = ["refined", "paper"]
COLORS = np.array([(200, 40, 40), (40, 40, 200), (40, 160, 40), (230, 220, 60)])


def stripes(*kinds, seed=0):
    """Upright stripes, 48 pixels wide, of the colours with these indices."""
    colors = np.repeat(COLORS[list(kinds)], 48, axis=0)
    return (colors + np.random.default_rng(seed).normal(0, 4, (96, *colors.shape))).astype(np.uint8)


@pytest.fixture(scope="module")
def model():
    return mottle.fit(stripes(0, 1, 2, 3), 4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("budget", [10**6, 8000])
def test_segment_is_fit_then_apply(method, budget, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_PIXELS", budget)
    monkeypatch.setattr(sampling, "CROP_SIDE", 48)
    image = stripes(0, 1, 2)
    direct = mottle.segment(image, 3, method=method)
    applied = mottle.fit([image], 3, method=method).segment(image)
    np.testing.assert_array_equal(direct.memberships, applied.memberships)
    np.testing.assert_array_equal(direct.regions, applied.regions)


@pytest.mark.parametrize("method", METHODS)
def test_a_class_is_the_same_in_every_image(method):
    model = mottle.fit((stripes(*kinds) for kinds in [(0, 1), (1, 2)]), 3, method=method)
    together = model.segment(stripes(0, 1, 2, seed=1)).classes[48, 24::48]
    assert sorted(together) == [1, 2, 3]
    for kind, number in enumerate(together):
        assert (model.segment(stripes(kind, seed=2)).classes == number).mean() > 0.99


def test_masks_hide_pixels_from_the_fit():
    mask = np.tile(np.arange(144) < 96, (96, 1))
    models = [mottle.fit([stripes(0, 1, hidden)], 2, masks=[mask]) for hidden in (2, 3)]
    shared_mask = mottle.fit([stripes(0, 1, 2)], 2, masks=mask)
    assert models[0].fingerprint == models[1].fingerprint == shared_mask.fingerprint


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_classes": 0}, "n_classes"),
        ({"n_classes": 2.5}, "n_classes"),
        ({"window": -3}, "window"),
        ({"rng": "seed"}, "rng"),
        ({"rng": -1}, "rng"),
        ({"rng": 0.5}, "rng"),
        ({"method": "best"}, "method"),
        ({"method": None}, "method"),
        ({"method": dict}, "method"),
        ({"color": "rgb"}, "color"),
        ({"workers": 0}, "workers"),
    ],
)
def test_a_wrong_argument_is_named(options, message, halves):
    for function in (mottle.segment, mottle.fit):
        with pytest.raises(MottleError, match=f"^{message} must be [^\n]*$"):
            function(halves, **options)


@pytest.mark.parametrize(
    ("count", "masks", "message"),
    [
        (0, None, "no images"),
        (2, [None], "fewer masks"),
        (1, [None] * 2, "more masks"),
        (1, 3, "3"),
    ],
)
def test_images_and_masks_must_pair_up(count, masks, message, halves):
    with pytest.raises(MottleError, match=message):
        mottle.fit([halves] * count, masks=masks)


def test_other_bands_or_colour_meaning_are_refused(model, halves):
    with pytest.raises(MottleError, match="has 1 band, but the model has 3"):
        model.segment(halves[..., 0])
    with pytest.raises(MottleError, match="holds separate bands, but the model holds sRGB"):
        model.segment(Image(halves, color="bands"))


@pytest.mark.parametrize("kind", [mottle.Refined, mottle.Paper])
def test_a_subclass_of_a_method_works_as_the_method(kind, halves):
    class Mine(kind):
        pass

    mine, usual = (mottle.segment(halves, 2, method=each()) for each in (Mine, kind))
    np.testing.assert_array_equal(mine.regions, usual.regions)
    assert repr(mine.model) == repr(usual.model)
    with pytest.raises(MottleError, match="method must be"):
        mottle.segment(halves, method=Mine)


def test_results_can_be_pickled_before_they_are_read(model, halves):
    for result in (model.segment(halves), mottle.segment(halves, 2)):
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).regions, result.regions)


def test_the_same_bands_in_another_order_are_refused(halves):
    def named(*names):
        return Image(halves, color="bands", band_names=names)

    model = mottle.fit([named(), named("DAPI", "GFP", "Cy5")], 2).rename(["a", "b"])
    assert model.band_names == ("DAPI", "GFP", "Cy5")
    for accepted in (named(), named("DAPI", "GFP", "Cy5"), named("405", "488", "640")):
        assert model.segment(accepted).classes.max() == 2
    with pytest.raises(MottleError, match="order GFP, DAPI, Cy5, but the model has DAPI, GFP, Cy5"):
        model.segment(named("GFP", "DAPI", "Cy5"))


def test_a_colour_meaning_given_to_fit_holds_for_later_images(halves):
    model = mottle.fit(Image(halves), 2, color="bands")
    assert model.segment(Image(halves)).image.color == "bands"


def test_pixel_sizes_must_agree_in_any_unit(model, halves):
    model = replace(model, pixel_size=PixelSize(0.5, 0.5, "µm"))
    for size in (None, PixelSize(505, 505, "nm")):
        assert model.segment(Image(halves, pixel_size=size)).classes.all()
    for size in (PixelSize(0.25, 0.25, "µm"), PixelSize(0.5, 1, "µm"), PixelSize(0.5, 0.5, "m")):
        with pytest.raises(MottleError, match=r"has pixels of .*, but the model has 0\.5 µm"):
            model.segment(Image(halves, pixel_size=size))


def test_renaming_gives_a_new_model(model):
    named = model.rename({2: "fat"}).rename({"class 4": "gland", "fat": "stroma"})
    assert named.class_names == ("class 1", "stroma", "class 3", "gland")
    assert model.class_names[1] == "class 2"
    assert repr(model) == f"<Model: refined, 4 classes, window {model.window}, sRGB>"
    assert "(a, b, c, d)" in repr(model.rename(["a", "b", "c", "d"]))


@pytest.mark.parametrize("names", [["a"], "abcd", {5: "a"}, ["a"] * 4, {1: "a\nb"}, {1: 7}])
def test_wrong_names_are_refused(model, names):
    with pytest.raises(MottleError):
        model.rename(names)


def test_joined_memberships_add_up(model):
    image = stripes(0, 1, 2, 3, seed=3)
    mask = np.ones(image.shape[:2], bool)
    mask[:10] = False
    parts = model.segment(image, mask=mask).memberships
    joined = model.rename(["a", "b", "c", "d"]).join(["a", 3])
    assert joined.class_names == ("a + c", "b", "d")
    result = joined.segment(image, mask=mask)
    expected = np.stack([parts[..., 0] + parts[..., 2], parts[..., 1], parts[..., 3]], axis=2)
    np.testing.assert_allclose(result.memberships, expected, atol=1e-6)
    np.testing.assert_array_equal(result.classes, (result.memberships.argmax(axis=2) + 1) * mask)
    again = joined.join([3, 2], "rest")
    assert (again.groups, again.class_names) == ((1, 2, 1, 2), ("a + c", "rest"))


@pytest.mark.parametrize("classes", [[1], [1, 1], [1, 9], 2, "ab"])
def test_wrong_joins_are_refused(model, classes):
    with pytest.raises(MottleError):
        model.join(classes)


@pytest.mark.parametrize("method", METHODS)
def test_tissue_keeps_its_class_in_the_other_half(method, data, tmp_path):
    pixels = mottle.read_image(data / "formats/domain/histology_he_lung.jpg").pixels
    middle = pixels.shape[1] // 64 * 32
    mottle.fit(pixels[:, :middle], 3, method=method).save(tmp_path / "lung.mottle")
    model = mottle.load(tmp_path / "lung.mottle")
    halves = pixels[:, :middle], pixels[:, middle:]
    means = [
        np.array([half[model.segment(half).classes == k].mean(axis=0) for k in (1, 2, 3)])
        for half in halves
    ]
    nearest = np.linalg.norm(means[0][:, None] - means[1], axis=2).argmin(axis=1)
    assert nearest.tolist() == [0, 1, 2]


def test_a_grey_model_takes_grey_that_was_saved_as_rgb(halves):
    grey = halves[..., 0]
    model = mottle.fit([grey], 2)
    np.testing.assert_array_equal(
        model.segment(np.dstack([grey] * 3)).classes, model.segment(grey).classes
    )
    with pytest.raises(MottleError, match="has 3 bands, but the model has 1"):
        model.segment(halves)
