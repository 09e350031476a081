"""Each region kernel against a slow, obvious version of its formula."""

import heapq
import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from mottle.compute.jit import kernel
from mottle.core.image import Planes
from mottle.features.color import fit_color_scale
from mottle.io.inputs import as_image
from mottle.regions import graph as column
from mottle.regions import network, superpixels
from mottle.regions.cells import Grid, average_cells
from mottle.regions.costs import MergeCost, load_weights
from mottle.regions.evidence import BorderFacts, RegionFacts, gather_evidence, name_facts
from mottle.regions.graph import contract
from mottle.regions.merging import merge
from mottle.regions.relief import CHROMA_WEIGHT, _enlarge, survey
from mottle.regions.statistics import build_graph
from mottle.regions.texture import map_texture, texture_reach

GRID = Grid(cell=3, spacing=4, frame_area=60 * 90)


@pytest.fixture(scope="module")
def relief():
    image = as_image(data.coffee()[100:220:2, 200:380:2])
    return survey(fit_color_scale([image]).planes(image), GRID, load_weights("learned"), 1)


@pytest.fixture(scope="module")
def leaves(relief):
    return superpixels.find_superpixels(relief, 1)


@pytest.fixture(scope="module")
def graph(leaves, relief):
    return build_graph(leaves, relief, 1)[0]


def test_cells_average_their_valid_pixels():
    rng = np.random.default_rng(0)
    mask = rng.random((11, 14)) < 0.9
    mask[:3, :3] = False
    lab = (rng.uniform(0, 100, (3, 11, 14)) * mask).astype(np.float32)
    cells = average_cells(lab, mask, 3, 1)
    for row, place in list(np.ndindex(4, 5))[1:]:
        block = np.s_[3 * row : 3 * row + 3, 3 * place : 3 * place + 3]
        values = np.array([plane[block][mask[block]] for plane in lab])
        expected = [*values.mean(axis=1), values[0].std()]
        np.testing.assert_allclose(cells[:, row, place], expected, rtol=1e-3)
    np.testing.assert_array_equal(cells[:, 0, 0], cells[:, 0, 1])


def test_the_blur_and_the_gradient(relief):
    lab = relief.cells[:3]
    blurred = ndimage.gaussian_filter(lab, (0, 1, 1), mode="nearest", truncate=2)
    np.testing.assert_allclose(relief.smooth, blurred, atol=1e-3)
    steps = (lab[:, 2:, 1:-1] - lab[:, :-2, 1:-1]) ** 2 + (
        lab[:, 1:-1, 2:] - lab[:, 1:-1, :-2]
    ) ** 2
    expected = np.sqrt(steps[0] + CHROMA_WEIGHT * (steps[1] + steps[2]))
    np.testing.assert_allclose(relief.gradient[1:-1, 1:-1], expected, atol=1e-3)


@pytest.mark.parametrize("cell", [4, 8])
@pytest.mark.parametrize("bands", [3, 20])
def test_the_texture_cue_sees_only_valid_pixels_within_its_reach(cell, bands):
    rng = np.random.default_rng(0)
    mask = np.indices((150, 139)).sum(axis=0) % 70 > 8
    values = (rng.uniform(0, 100, (bands, 150, 139)) * mask).astype(np.float32)
    axes = np.eye(3, bands, dtype=np.float32)

    def cue(top):
        planes = Planes(values[:, top:].copy(), mask[top:], "bands", axes)
        return map_texture(planes, planes.values[:1], cell, 1)

    whole, part, halo = cue(0), cue(3 * cell), -(-texture_reach(cell) // cell)
    assert whole.shape == (column.GROUP, -(-150 // cell), -(-139 // cell))
    np.testing.assert_allclose(part[:, halo:], whole[:, 3 + halo :], atol=1e-4)
    values[:] = 50 * mask
    assert np.ptp(cue(0), axis=(1, 2)).max() < 0.01


class SlowLayers:
    weights = load_weights("learned")

    def convolve(self, name, maps, channels):
        windows = np.lib.stride_tricks.sliding_window_view(
            np.pad(maps, ((0, 0), (1, 1), (1, 1))), (3, 3), axis=(1, 2)
        )
        taps = windows.transpose(3, 4, 0, 1, 2).reshape(-1, *maps.shape[1:])
        return np.maximum(self.mix(name, taps, channels), 0)

    def mix(self, name, maps, channels):
        return np.tensordot(self.weights[name], maps, 1) + self.weights[f"{name}_b"][:, None, None]

    def shrink(self, maps):
        return maps.reshape(len(maps), -1, 2, maps.shape[2] // 2, 2).max(axis=(2, 4))

    def add_enlarged(self, fine, coarse):
        return fine + coarse.repeat(2, axis=1).repeat(2, axis=2)


def test_the_network_in_blocks_equals_a_plain_one():
    image = as_image(data.coffee()[:64, :560])
    cells = average_cells(fit_color_scale([image]).planes(image).values, None, 1, 1)
    chances, kinship = network.find_borders(cells, SlowLayers.weights, 2)
    odds, expected = network.network(SlowLayers(), network.network_inputs(cells))
    np.testing.assert_allclose(chances, 1 / (1 + np.exp(-odds)), atol=1e-3)
    np.testing.assert_allclose(kinship, expected, atol=1e-3)


def test_coarse_chances_are_enlarged_in_place():
    maps = np.random.default_rng(0).random((2, 8, 10), np.float32)
    expected = ndimage.zoom(maps, (1, 1.5, 1.5), order=1, mode="nearest", grid_mode=True)
    np.testing.assert_allclose(_enlarge(maps, 1.5, (11, 15)), expected[:, :11], atol=1e-6)


def test_the_watershed_equals_a_flood_by_heap():
    height = np.random.default_rng(0).random((13, 18), np.float32)
    depths, expected = (height * 255).astype(int), np.zeros(height.shape, int)
    for seed, (top, left) in enumerate(itertools.product(range(0, 13, 4), range(0, 18, 4)), 1):
        block = np.s_[top : top + 4, left : left + 4]
        expected[block][height[block] == height[block].min()] = seed
    turns = itertools.count()
    heap = sorted((depths[y, x], next(turns), y, x) for y, x in np.argwhere(expected))
    while heap:
        depth, _, y, x = heapq.heappop(heap)
        for other in [(y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x)]:
            if 0 <= other[0] < 13 and 0 <= other[1] < 18 and not expected[other]:
                expected[other] = expected[y, x]
                heapq.heappush(heap, (max(depth, depths[other]), next(turns), *other))
    np.testing.assert_array_equal(superpixels._watershed(height, 4), expected)


def test_pixels_take_the_label_with_the_most_votes(relief):
    labels = superpixels._watershed(relief.chances[0], 3)
    expected = np.empty(relief.lab.shape[1:], int)
    for pixel in np.ndindex(expected.shape):
        position, votes = (np.array(pixel) + 0.5) / GRID.cell - 0.5, np.zeros(labels.max() + 1)
        for corner in np.floor(position) + list(np.ndindex(2, 2)):
            cell = tuple(corner.clip(0, np.array(labels.shape) - 1).astype(int))
            gap = (relief.lab[:, *pixel] - relief.cells[:3, *cell]) ** 2
            distance = superpixels._COLOR_TOLERANCE + gap[0] + CHROMA_WEIGHT * gap[1:].sum()
            share = np.prod(1 - abs(position - corner) + superpixels._SLACK / GRID.cell)
            doubt = (relief.chances[0][cell] + superpixels._LEAST_HEIGHT) ** 2
            votes[labels[cell]] += share / distance / doubt
        expected[pixel] = votes.argmax()
    assert np.mean(superpixels._enlarge(labels, relief.chances[0], relief, 1) == expected) > 0.999


def test_the_graph_holds_areas_means_and_border_lengths(graph, leaves, relief):
    np.testing.assert_array_equal(graph.sums[:, column.AREA], np.bincount(leaves.ravel())[1:])
    lightness = np.bincount(leaves[1::3, 1::3].ravel(), relief.cells[0].ravel())[1:]
    np.testing.assert_allclose(graph.sums[:, column.L], lightness, rtol=1e-4)
    pairs = np.hstack([[side[1:].ravel(), side[:-1].ravel()] for side in (leaves, leaves.T)])
    pairs = np.sort(pairs[:, pairs[0] != pairs[1]].T - 1, axis=1)
    ends, lengths = np.unique(pairs, axis=0, return_counts=True)
    order = np.lexsort(graph.ends.T[::-1])
    np.testing.assert_array_equal(graph.ends[order], ends)
    np.testing.assert_array_equal(graph.borders[order, column.LENGTH], lengths)


def test_contracting_equals_describing_the_joined_regions(graph, leaves, relief):
    numbers = np.random.default_rng(0).permutation(len(graph.sums)).astype(np.int32) % 7
    joined, direct = (
        contract(graph, numbers),
        build_graph(numbers[leaves - 1] + 1, relief, 1)[0],
    )
    np.testing.assert_allclose(joined.sums, direct.sums, rtol=1e-3, atol=1e-2)
    borders = [each.borders[np.lexsort(each.ends.T)] for each in (joined, direct)]
    np.testing.assert_allclose(*borders, rtol=1e-3, atol=1e-2)


def test_the_evidence_follows_its_definitions(graph):
    facts = np.exp(np.hstack(list(gather_evidence(graph, GRID))))
    border = BorderFacts(*facts[: len(BorderFacts._fields)])
    smaller, larger = (RegionFacts(*side) for side in np.split(facts[len(border) :], 2))
    named = kernel(lambda facts, at: name_facts(facts, at))(facts, 5)
    np.testing.assert_array_equal(np.concatenate(named), facts[:, 5])
    sides = graph.sums[graph.ends]
    shares = np.sort(sides[..., column.AREA], axis=1).T / GRID.frame_area
    np.testing.assert_allclose([smaller.share_of_frame, larger.share_of_frame], shares, rtol=1e-4)
    roots = np.sqrt(sides[..., column.L_BINS : column.A_BINS] / sides[..., [column.SAMPLES]])
    hellinger = ((roots[:, 0] - roots[:, 1]) ** 2).sum(axis=1)
    np.testing.assert_allclose(border.lightness_bins_gap, hellinger, atol=2e-3)
    chance = graph.borders[:, column.ON] / graph.borders[:, column.LENGTH]
    np.testing.assert_allclose(border.chance, chance, atol=2e-3)
    means = sides / sides[..., [column.SAMPLES]]
    textures = means[..., column.TEXTURE : column.KINSHIP]
    variances = means[..., column.TEXTURE_SQUARED] - (textures**2).sum(axis=2) + 0.02
    fisher = (np.diff(textures, axis=1) ** 2).sum(axis=(1, 2)) / variances.sum(axis=1)
    np.testing.assert_allclose(border.texture_separation, fisher + 0.02, rtol=0.02, atol=0.02)


def test_merging_stops_at_a_level_and_leaves_frozen_regions_alone(graph):
    frozen = np.arange(len(graph.sums)) % 9 == 0
    merges = merge(graph, MergeCost(GRID, None), GRID.frame_area, frozen=frozen, stop=0.6)
    assert len(merges.links) > 3
    assert merges.levels.max() <= 0.6
    assert not frozen[merges.links].any()


def test_a_region_waits_for_its_cheapest_border(graph, monkeypatch):
    """In the row 0 1 2 3, region 2 must not join 3 while 1 is busy with 0."""
    ends = np.array([[0, 1], [1, 2], [2, 3]], np.int32)
    row = replace(
        graph, sums=graph.sums[[0] * 4], ends=ends, contacts=ends, borders=graph.borders[:3]
    )
    by_first_leaf = np.array([0.1, 0.2, 0.9], np.float32)
    monkeypatch.setattr("mottle.regions.merging._PACE", ((0, 1.0),))
    merges = merge(row, lambda graph: by_first_leaf[graph.contacts[:, 0]], frame_area=1e9)
    np.testing.assert_array_equal(merges.levels, by_first_leaf)


def test_a_background_with_many_holes_merges_in_few_rounds(graph):
    count = 5000
    sums = graph.sums[np.zeros(count + 1, int)]
    sums[0] *= count
    ends = np.stack([np.zeros(count), np.arange(1, count + 1)], axis=1).astype(np.int32)
    star = replace(graph, sums=sums, ends=ends, contacts=ends, borders=graph.borders[ends[:, 0]])
    rounds = []

    def cost(graph):
        rounds.append(graph)
        return np.full(len(graph.ends), 0.5, np.float32)

    assert len(merge(star, cost, sums[:, column.AREA].sum()).links) == count
    assert len(rounds) < 40
