"""Compare label images whose numbers may differ."""

import numpy as np
from skimage.measure import label

from mottle.metrics import class_accuracy


def assert_same_partition(labels, expected, share=1.0):
    """At least `share` of the pixels agree under the best one-to-one matching of labels."""
    assert class_accuracy(labels.astype(int) + 1, expected.astype(int) + 1) >= share


def assert_regions(regions, mask=None):
    """Regions are numbered 1..R without gaps, each 4-connected, and 0 exactly where masked."""
    np.testing.assert_array_equal(
        regions > 0, np.ones(regions.shape, bool) if mask is None else mask
    )
    assert len(np.unique(regions[regions > 0])) == regions.max()
    assert label(regions, connectivity=1).max() == regions.max()


def assert_nested(fine, coarse):
    """Each region of `fine` lies within one of `coarse`."""
    owners = np.zeros(fine.max() + 1, coarse.dtype)
    owners[fine] = coarse
    np.testing.assert_array_equal(owners[fine], coarse)
