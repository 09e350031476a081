import dask.array as da
import numpy as np
import pytest
from skimage.measure import label
from skimage.segmentation import find_boundaries
from tiled.scenes import patches, ring, seam_ratio

import mottle
from mottle.metrics import score

METHODS = ["refined", "paper"]


def tiled_regions(image, n_classes=None, **options):
    return mottle.segment(da.from_array(image, 300), n_classes, **options).regions.compute()


def shared_borders(first, second):
    first, second = find_boundaries(first), find_boundaries(second)
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("detail", [{}, {"n_regions": 2}])
def test_a_disc_across_four_tiles_is_one_region(method, detail, tile_side):
    tile_side(256)
    radius = np.hypot(*(np.indices((512, 512)) - 256))
    image = np.where(radius[..., None] < 120, (200, 60, 60), (60, 60, 200))
    image = (image + np.random.default_rng(0).normal(0, 4, image.shape)).astype(np.uint8)
    regions = tiled_regions(image, 2, method=method, **detail)
    assert len(np.unique(regions[radius < 112])) == len(np.unique(regions[radius > 128])) == 1
    assert regions[256, 256] != regions[0, 0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("side", [64, 171, 256])
@pytest.mark.parametrize(
    "detail", [{"min_size": 300}, {"n_regions": 40}, {"region_size": 200, "min_size": 50}]
)
def test_regions_are_connected_numbered_and_large_enough(method, side, detail, tile_side):
    tile_side(side)
    mask = ring(343, 513)
    regions = tiled_regions(patches(343, 513, 50), 4, method=method, mask=mask, **detail)
    np.testing.assert_array_equal(regions > 0, mask)
    areas = np.bincount(regions.ravel())[1:]
    assert label(regions, connectivity=1).max() == len(areas) == detail.get("n_regions", len(areas))
    assert areas.min() >= detail.get("min_size", 1)


@pytest.mark.parametrize("method", METHODS)
def test_a_size_gives_the_regions_that_it_gives_in_memory(method, tile_side):
    tile_side(171)
    image = patches(343, 513, 50)
    whole = mottle.segment(image, 4, method=method, region_size=400).regions
    assert score(tiled_regions(image, 4, method=method, region_size=400), whole).covering > 0.8


def test_bands_get_their_covers_in_tiles_too(data, tile_side):
    tile_side(128)
    pixels = mottle.read_image(data / "real/landsat/images/1999.tif").pixels
    assert tiled_regions(pixels, 5, channel_axis=-1).max() > 4


@pytest.mark.parametrize("name", ["select", "adjacency"])
def test_what_needs_a_hierarchy_is_refused(name):
    with pytest.raises(mottle.MottleError, match="crop"):
        getattr(mottle.segment(da.from_array(patches(64, 64)), 2), name)()


def test_regions_never_apply_the_classes(tile_side, monkeypatch):
    tile_side(128)
    image = patches(256, 256)
    result = mottle.fit(image, 4).segment(da.from_array(image, 128))
    monkeypatch.setattr(mottle.Model, "class_maps", lambda *_: pytest.fail("classes were applied"))
    assert result.regions.compute().max() > 3


@pytest.mark.parametrize("name", ["histology_he_lung.jpg", "histology_ihc_cytokeratin.jpg"])
@pytest.mark.parametrize("region_size", [500, 3000])
def test_real_images_show_no_seams(name, region_size, data, tile_side):
    # Borders favour the edges of JPEG blocks with or without tiles, so the crop sets the two apart.
    image = mottle.read_image(data / "formats/domain" / name).pixels[1:703, 1:703]
    shifted, image = tiled_regions(image, region_size=region_size)[2:, 2:], image[2:, 2:]
    in_one_tile = tiled_regions(image, region_size=region_size)
    tile_side(128)
    regions = tiled_regions(image, region_size=region_size)
    assert seam_ratio(regions, 128) < 1.2
    # Tiles move fewer borders than shifting the frame by two pixels does.
    assert shared_borders(regions, in_one_tile) > shared_borders(shifted, in_one_tile)
