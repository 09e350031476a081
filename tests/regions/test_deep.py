"""`merge="deep"`, with the real DINOv2."""

import sys
from pathlib import Path

import dask.array as da
import numpy as np
import PIL.Image
import pytest
from partitions import assert_regions, assert_same_partition
from scipy import ndimage
from skimage import data as pictures
from skimage.color import rgb2lab

import mottle
from mottle.cli import run
from mottle.cli.batch import forking
from mottle.evaluation.files import read_maps
from mottle.metrics import score, summarize
from mottle.regions import backbone, graph, patches
from mottle.regions.cells import Grid
from mottle.regions.costs import load_weights
from mottle.regions.evidence import N_FACTS, gather_evidence

torch = pytest.importorskip("torch")
hub, files = pytest.importorskip("huggingface_hub"), pytest.importorskip("safetensors.numpy")

DEEP = mottle.Refined(merge="deep")
COFFEE = pictures.coffee()[::2, ::2]


def deep_regions(image, **options):
    return np.asarray(mottle.segment(image, method=DEEP, **options).regions)


@pytest.fixture(scope="module")
def expected():
    regions = deep_regions(COFFEE, workers=1)
    assert not np.array_equal(regions, mottle.segment(COFFEE).regions)
    return regions


@pytest.fixture
def unloaded():
    backbone._load.cache_clear()
    yield
    backbone._load.cache_clear()


def test_photographs_are_nearer_to_what_people_draw(data):
    mean = summarize(
        score(deep_regions(path), read_maps(data / f"bsds/groundTruth/val/{path.stem}.mat"))
        for path in sorted(data.glob("bsds/images/val/*.jpg"))
    )
    assert mean.pri >= 0.842
    assert mean.voi <= 1.32
    assert mean.covering >= 0.675


def test_the_features_equal_those_of_the_published_code():
    transformers = pytest.importorskip("transformers")
    model = transformers.AutoModel.from_pretrained(backbone.NAME, revision=backbone.REVISION)
    picture = COFFEE[:196, :294] / 255  # Two bands of tokens.
    inputs = (picture - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.no_grad():
        batch = torch.tensor(inputs).float().permute(2, 0, 1)[None]
        states = model(batch, output_hidden_states=True).hidden_states
    tokens = torch.stack([states[layer][0, 5:] for layer in backbone.LAYERS], dim=1)
    wanted = torch.nn.functional.layer_norm(tokens, (384,)).reshape(14, 21, -1, 384)
    np.testing.assert_allclose(backbone.run_backbone(picture, 2), wanted, atol=1e-3)


def test_lab_returns_to_the_colours_that_it_came_from():
    lab = rgb2lab(COFFEE).transpose(2, 0, 1).astype(np.float32)
    np.testing.assert_allclose(patches.to_srgb(lab), COFFEE / 255, atol=0.01)


def test_a_leaf_sums_the_vectors_at_its_centroid():
    vectors = np.random.default_rng(0).normal(size=(5, 6, 3)).astype(np.float32)
    leaves = np.arange(1, 25, dtype=np.int32).reshape(4, 6).repeat(7, axis=0).repeat(8, axis=1)
    middles = np.add(ndimage.center_of_mass(leaves, leaves, range(1, 25)), (12, 3))
    places = ((middles + 0.5) / (9, 10) - 0.5).T
    wanted = [
        ndimage.map_coordinates(each, places, order=1, mode="nearest")
        for each in vectors.transpose(2, 0, 1)
    ]
    sums = patches.Patches(vectors, (9, 10)).shifted(12, 3).sum_over(leaves, np.full(24, 56))
    np.testing.assert_allclose(sums.T / 56, wanted, atol=1e-5)


def test_windows_give_nearly_the_vectors_of_the_whole(monkeypatch):
    lab = rgb2lab(COFFEE).transpose(2, 0, 1).astype(np.float32)
    whole = patches.map_patches(lab, None, 1, load_weights("deep"), 2).vectors
    monkeypatch.setattr(patches, "_WINDOW", 24)
    parts = patches.map_patches(lab, None, 1, load_weights("deep"), 2).vectors
    cosines = (whole * parts).sum(axis=2) / np.square(whole).sum(axis=2)
    assert 0.85 < cosines.mean() < 0.999


def test_workers_change_neither_the_regions_nor_pytorchs_threads(expected):
    found = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        np.testing.assert_array_equal(deep_regions(COFFEE, workers=4), expected)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(found)


@pytest.mark.parametrize("shape", [(1, 1), (1, 90), (90, 90), (40, 50, 3)])
def test_a_constant_image_is_one_region(shape):
    assert deep_regions(np.full(shape, 7, np.uint8)).max() == 1


@pytest.mark.parametrize("side", [64, 256])
def test_flat_halves_are_two_regions(side):
    layout = np.indices((side, side))[1] * 2 // side
    image = np.array([(200, 40, 40), (40, 40, 200)], np.uint8)[layout]
    assert_same_partition(deep_regions(image), layout)


def test_one_texture_is_one_region():
    assert deep_regions(pictures.gravel()).max() == 1


def test_masked_pixels_influence_nothing():
    mask = np.hypot(*np.indices(COFFEE.shape[:2]) - 100) < 95
    regions = deep_regions(COFFEE, mask=mask)
    np.testing.assert_array_equal(regions > 0, mask)
    np.testing.assert_array_equal(deep_regions(COFFEE * mask[..., None], mask=mask), regions)


def test_tiles_give_nearly_the_regions_of_the_whole(monkeypatch):
    monkeypatch.setattr("mottle.tiled.maps.TILE_SIDE", 256)
    image = pictures.coffee()
    tiled = deep_regions(da.from_array(image, 200), n_regions=10)
    assert_regions(tiled)
    assert score(tiled, deep_regions(image, n_regions=10)).pri > 0.88


def test_a_saved_model_keeps_the_cost_and_its_classes_need_no_pytorch(
    expected, tmp_path, monkeypatch, unloaded
):
    mottle.fit(COFFEE, 3, method=DEEP).save(tmp_path / "a.mottle")
    np.testing.assert_array_equal(
        mottle.load(tmp_path / "a.mottle").segment(COFFEE).regions, expected
    )
    backbone._load.cache_clear()
    monkeypatch.setitem(sys.modules, "torch", None)
    result = mottle.load(tmp_path / "a.mottle").segment(COFFEE)
    np.testing.assert_array_equal(result.classes, mottle.segment(COFFEE, 3).classes)
    with pytest.raises(mottle.MottleError, match=r'pip install "mottle\[deep\]"'):
        _ = result.regions


def test_a_named_folder_stands_in_for_the_hub(expected, monkeypatch, unloaded):
    path = hub.hf_hub_download(backbone.NAME, "model.safetensors", revision=backbone.REVISION)
    monkeypatch.setenv("MOTTLE_DINOV2", str(Path(path).parent))
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, **__: pytest.fail("the hub was asked"))
    np.testing.assert_array_equal(deep_regions(COFFEE), expected)


@pytest.mark.parametrize("content", ["nothing", "rubbish", "another model"])
def test_a_wrong_folder_says_what_to_do(content, halves, tmp_path, monkeypatch):
    if content == "rubbish":
        (tmp_path / "model.safetensors").write_text(content)
    if content == "another model":
        files.save_file({"embeddings.cls_token": np.zeros(384)}, tmp_path / "model.safetensors")
    monkeypatch.setenv("MOTTLE_DINOV2", str(tmp_path))
    with pytest.raises(mottle.MottleError, match=r"hf download facebook/\S+ --local-dir"):
        deep_regions(halves)


def test_the_command(expected, halves, tmp_path, monkeypatch, capsys, unloaded):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for number, pixels in enumerate([COFFEE, *[halves] * 12]):
        PIL.Image.fromarray(pixels).save(f"in/{number}.png")
    line = ["segment", "in", "-o", "out", "--set", "merge=deep", "--workers", "2"]

    def unreachable(*_, **__):
        raise OSError("no connection")

    with monkeypatch.context() as offline:
        offline.setattr(hub, "hf_hub_download", unreachable)
        assert run(line) != 0
    assert capsys.readouterr().err.count("MOTTLE_DINOV2") == 1
    monkeypatch.setattr(forking, "run_forked", lambda *_: pytest.fail("a GPU would be lost"))
    assert run(line) == 0
    np.testing.assert_array_equal(mottle.read_labels("out/0.regions.png"), expected)


def test_the_deep_facts_follow_their_definitions():
    sums = np.zeros((2, graph.N_SUMS + graph.DEEP_GROUP), np.float32)
    sums[:, graph.AREA] = sums[:, graph.SAMPLES] = 30, 10
    sums[:, graph.N_SUMS : graph.N_SUMS + 2] = (9, 12), (10, 0)  # Means (0.3, 0.4) and (1, 0).
    ends, borders = np.array([[0, 1]], np.int32), np.ones((1, graph.N_BORDER_SUMS), np.float32)
    (facts,) = gather_evidence(graph.RegionGraph(sums, ends, borders, ends), Grid(1, 5, 40))
    whole = (19**2 + 12**2) / 40**2
    wanted = [1 - 0.6, 1 - 1, 1 - 0.25, 1 - whole]
    np.testing.assert_allclose(np.exp(facts[N_FACTS:, 0]) - 0.02, wanted, atol=1e-5)
