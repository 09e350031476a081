from itertools import pairwise

import higra
import numpy as np
import pytest
from partitions import assert_nested, assert_regions, assert_same_partition
from scipy.sparse.csgraph import connected_components
from skimage import data
from skimage.graph import RAG

import mottle
from mottle.regions.hierarchy import Hierarchy


@pytest.fixture
def row():
    """Leaves 1 1 1 | 2 2 | 3 3 | 4, of which the last is the last to join."""
    return Hierarchy(
        leaves=np.array([[1, 1, 1, 2, 2, 3, 3, 4]], np.int32),
        leaf_areas=np.array([3, 2, 2, 1]),
        links=np.array([[1, 2], [0, 1], [2, 3]], np.int32),
        levels=np.array([0.25, 0.5, 0.75], np.float32),
        level=0.3,
    )


@pytest.fixture(scope="module")
def hierarchy():
    return mottle.segment(data.coffee()[::2, ::2]).hierarchy


def test_a_tree_worked_out_on_paper(row):
    assert row.parents.tolist() == [5, 4, 4, 6, 5, 6, 6]
    assert row.heights.tolist() == [0, 0, 0, 0, 0.25, 0.5, 0.75]
    assert row.boundary_strength().tolist() == [[0, 0, 0.5, 0, 0.25, 0, 0.75, 0]]
    assert row.cut().tolist() == [[1, 1, 1, 2, 2, 2, 2, 3]]
    assert row.cut(2).tolist() == row.cut(level=0.5).tolist() == [[1, 1, 1, 1, 1, 1, 1, 2]]
    assert row.cut(region_size=2).max() == 4
    assert row.cut(2, min_size=2).tolist() == [[1, 1, 1, 2, 2, 2, 2, 2]]
    assert row.cut(4, min_size=4).max() == 1


def test_adjacency_worked_out_on_paper(row):
    found = row.adjacency()
    assert (found.pairs.tolist(), found.strength.tolist()) == ([[1, 2], [2, 3]], [0.5, 0.75])
    assert found.to_scipy("strength").toarray().tolist() == [
        [0, 0.5, 0],
        [0.5, 0, 0.75],
        [0, 0.75, 0],
    ]
    other = row.adjacency([[2, 1, 1, 2, 2, 0, 4, 4]])
    graph = other.to_networkx()
    assert list(graph) == [1, 2, 3, 4]
    assert list(graph.edges(data=True)) == [(1, 2, {"length": 2, "strength": 0.25})]
    assert row.adjacency(row.cut(1)).to_scipy().toarray().tolist() == [[0]]


def test_adjacency_agrees_with_scikit_image_and_with_the_cuts(hierarchy):
    regions = hierarchy.cut(60)
    found = hierarchy.adjacency(regions)
    assert found.pairs.tolist() == sorted(map(sorted, RAG(regions, connectivity=1).edges))
    assert found.length.sum() == sum(np.count_nonzero(np.diff(regions, axis=at)) for at in (0, 1))
    weak = found.to_scipy("strength")
    weak.data[weak.data > 0.4] = 0
    groups = connected_components(weak.toarray())[1]
    assert_same_partition(groups[regions - 1], hierarchy.cut(level=0.4))


def test_adjacency_refuses_labels_of_another_image(row, halves):
    masked = mottle.segment(halves, mask=np.tri(64, dtype=bool)).hierarchy
    for hierarchy, regions in [
        (row, row.leaves.T), (row, row.leaves / 2), (row, -row.leaves), (masked, masked.leaves + 1)
    ]:  # fmt: skip
        with pytest.raises(mottle.MottleError, match="regions must be"):
            hierarchy.adjacency(regions)
    with pytest.raises(mottle.MottleError, match="weight"):
        row.adjacency().to_scipy("pairs")


def test_asking_for_more_than_the_leaves_names_the_remedy(row):
    with pytest.warns(UserWarning, match="only 4 regions.*segment"):
        assert row.cut(5).max() == 4


@pytest.mark.parametrize(
    "options",
    [{"n_regions": 0}, {"n_regions": 2.5}, {"level": 2}, {"level": "high"}, {"min_size": -1},
     {"n_regions": 2, "level": 0.5}, {"n_regions": 2, "region_size": 4}],
)  # fmt: skip
def test_a_wrong_cut_is_refused_by_name(row, options):
    with pytest.raises(mottle.MottleError, match=list(options)[-1]):
        row.cut(**options)


@pytest.mark.parametrize("level", [0.05, 0.3, 0.6])
def test_cuts_and_boundary_strength_agree_with_higra(hierarchy, level):
    tree = higra.Tree(hierarchy.parents)
    numbers = higra.labelisation_horizontal_cut_from_threshold(tree, hierarchy.heights, level)
    cut = hierarchy.cut(level=level)
    assert_same_partition(cut, numbers[hierarchy.leaves - 1])
    outline = (cut[:-1, :-1] != cut[1:, :-1]) | (cut[:-1, :-1] != cut[:-1, 1:])
    np.testing.assert_array_equal(hierarchy.boundary_strength()[:-1, :-1] > level, outline)


@pytest.mark.parametrize("min_size", [None, 150])
def test_cuts_are_exact_connected_and_nested(hierarchy, min_size):
    counts = [1, 2, 7, 30, 100]
    cuts = [hierarchy.cut(count, min_size=min_size) for count in counts]
    assert [cut.max() for cut in cuts] == counts
    for coarse, fine in pairwise(cuts):
        assert_regions(fine)
        assert_nested(fine, coarse)
        assert np.bincount(fine.ravel())[1:].min() >= (min_size or 1)
