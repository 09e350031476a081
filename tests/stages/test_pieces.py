import numpy as np
import pytest
from skimage.measure import label

from mottle.regions.pieces import absorb_small, connected_pieces

SHAPES = [(1, 1), (1, 40), (40, 1), (23, 37), (700, 600)]


def speckle(shape):
    return np.random.default_rng(0).choice(4, shape, p=[0.3, 0.4, 0.2, 0.1])


@pytest.mark.parametrize("shape", SHAPES)
def test_pieces_match_scikit_image(shape):
    expected = label(speckle(shape), connectivity=1)
    pieces, count = connected_pieces(speckle(shape), workers=2)
    np.testing.assert_array_equal(pieces, expected)
    assert count == expected.max()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("min_size", [0, 2, 25, 10**12])
def test_only_islands_stay_small(shape, min_size):
    labels = speckle(shape)
    regions, count = absorb_small(labels, min_size)
    np.testing.assert_array_equal(regions, label(regions, connectivity=1))
    np.testing.assert_array_equal(regions > 0, labels > 0)
    assert count == regions.max()
    pieces, islands = label(labels, connectivity=1), label(labels > 0, connectivity=1)
    area, piece_area, island_area = (np.bincount(x.ravel())[x] for x in (regions, pieces, islands))
    assert (area >= np.minimum(island_area, min_size)).all()
    assert len(np.unique(pieces * (count + 1) + regions)) == len(np.unique(pieces))
    large = (piece_area >= min_size) & (labels > 0)
    assert len(np.unique(regions[large])) == len(np.unique(pieces[large]))


def test_a_small_piece_goes_along_its_longest_border():
    labels = np.array([[1, 1, 1, 1, 2, 2], [1, 1, 1, 3, 3, 2], [1, 1, 1, 2, 2, 2]])
    np.testing.assert_array_equal(absorb_small(labels, 3)[0], np.where(labels == 1, 1, 2))
