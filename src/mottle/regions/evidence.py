"""What a merge cost knows about a border. Training and inference both read it from here."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mottle.compute.elementary import fast_log
from mottle.compute.jit import helper, kernel
from mottle.compute.vectors import reader, total
from mottle.regions import graph as column
from mottle.regions.cells import Grid
from mottle.regions.graph import GROUP, RegionGraph

f32 = np.float32
# Borders are costed this many at a time, so that their evidence stays in the cache.
_BATCH = 1440
_TINY = f32(1e-3)
# No texture counts as more even than this. Less parts fainter textures, and smooth areas too.
_EVEN_TEXTURE = f32(0.02)
_read_group = reader(GROUP)


class RegionFacts(NamedTuple):
    """One side of a border. All are positive, since costs read their logarithms."""

    share_of_frame: Any
    perimeter: Any
    lightness: Any
    chroma: Any
    lightness_variance: Any
    chroma_variance: Any
    kinship_variance: Any
    texture_variance: Any
    grain: Any
    gradient: Any
    flatness: Any  # The root of the share of its cells that have no gradient to speak of.
    inner_chance: Any
    outline_chance: Any
    weakest_border: Any
    neighbours: Any


class BorderFacts(NamedTuple):
    """The border itself, and how its two sides differ. All are positive."""

    length: Any
    share_of_outline: Any
    chance: Any
    chance_root: Any
    chance_squared: Any
    no_chance: Any
    near_chance: Any
    slope: Any
    lightness_step: Any
    chroma_step: Any
    texture_step: Any
    close_lightness_contrast: Any
    close_chroma_contrast: Any
    far_lightness_contrast: Any
    far_chroma_contrast: Any
    lightness_gap: Any
    chroma_gap: Any
    lightness_bins_gap: Any
    chroma_bins_gap: Any
    gradient_bins_gap: Any
    texture_gap: Any
    texture_separation: Any  # Fisher's ratio: the gap over the variance within both sides.
    kinship_gap: Any
    frame_cells: Any
    frame_chance: Any
    frame_gradient: Any
    frame_regions: Any
    frame_lightness_variance: Any
    frame_chroma_variance: Any
    frame_texture_variance: Any


_N_BORDER, _N_REGION = len(BorderFacts._fields), len(RegionFacts._fields)
N_FACTS = _N_BORDER + 2 * _N_REGION
_OUTLINE_LENGTH, _OUTLINE_CHANCE, _WEAKNESS, _NEIGHBOURS = range(4)


def name_facts(facts: np.ndarray) -> tuple[BorderFacts, RegionFacts, RegionFacts]:
    """The rows of one batch of `gather_evidence`: the border, its smaller and its larger side."""
    border, sides = facts[:_N_BORDER], facts[_N_BORDER:]
    return BorderFacts(*border), RegionFacts(*sides[:_N_REGION]), RegionFacts(*sides[_N_REGION:])


def gather_evidence(graph: RegionGraph, grid: Grid) -> Iterator[np.ndarray]:
    """The logarithms of all facts, (N_FACTS, borders), for one batch of borders after another."""
    count = len(graph.sums)
    outlines = np.zeros((count, 4), np.float32)
    _sum_outlines(graph.ends, graph.borders, outlines)
    profiles = np.empty((count, column.N_SUMS), np.float32)
    regions = np.empty((count, _N_REGION), np.float32)
    frame = _profile(graph.sums, outlines, f32(grid.cell), f32(grid.frame_area), profiles, regions)
    for start in range(0, len(graph.ends), _BATCH):
        ends, borders = graph.ends[start : start + _BATCH], graph.borders[start : start + _BATCH]
        facts = np.empty((N_FACTS, len(ends)), np.float32)
        _compare(ends, borders, outlines, profiles, regions, f32(grid.cell), frame, facts)
        yield facts


@kernel
def _sum_outlines(ends: np.ndarray, borders: np.ndarray, outlines: np.ndarray) -> None:
    for border in range(len(ends)):
        length, chance = borders[border, column.LENGTH], borders[border, column.ON]
        for side in range(2):
            region = np.uint32(ends[border, side])
            outlines[region, _OUTLINE_LENGTH] += length
            outlines[region, _OUTLINE_CHANCE] += chance
            outlines[region, _WEAKNESS] = max(outlines[region, _WEAKNESS], f32(1) - chance / length)
            outlines[region, _NEIGHBOURS] += f32(1)


@helper
def _variance(means: np.ndarray, squared: int, first: int, count: int) -> np.float32:
    variance = means[squared]
    for place in range(first, first + count):
        variance -= means[place] * means[place]
    return max(variance, f32(0))


@helper
def _texture_variance(means: np.ndarray) -> np.float32:
    return _variance(means, column.TEXTURE_SQUARED, column.TEXTURE, GROUP) + _EVEN_TEXTURE


@kernel
def _profile(
    sums: np.ndarray,
    outlines: np.ndarray,
    cell: np.float32,
    frame_area: np.float32,
    profiles: np.ndarray,
    regions: np.ndarray,
) -> np.ndarray:
    """Turn sums into means, and shares into their roots, whose distances are Hellinger's.

    It returns the facts about the frame, in the order of `BorderFacts`.
    """
    whole = np.zeros(column.N_SUMS)
    for region in range(len(sums)):
        own, means, outline = sums[region], profiles[region], outlines[region]
        scale = f32(1) / max(own[column.SAMPLES], f32(1))
        for place in range(column.N_SUMS):
            means[place] = own[place] * scale
            whole[place] += own[place]
        for place in range(column.L_BINS, column.TEXTURE):
            means[place] = np.sqrt(means[place])
        facts = RegionFacts(
            share_of_frame=min(max(own[column.AREA] / frame_area, f32(1e-5)), f32(1)),
            perimeter=(outline[_OUTLINE_LENGTH] + cell) / np.sqrt(own[column.AREA] + f32(1)),
            lightness=max(means[column.L], f32(0)) + f32(10),
            chroma=means[column.AB_SQUARED] + f32(4),
            lightness_variance=_variance(means, column.L_SQUARED, column.L, 1) + f32(0.5),
            chroma_variance=_variance(means, column.AB_SQUARED, column.A, 2) + f32(0.5),
            kinship_variance=_variance(means, column.KINSHIP_SQUARED, column.KINSHIP, GROUP)
            + _TINY,
            texture_variance=_texture_variance(means),
            grain=means[column.GRAIN] + f32(0.3),
            gradient=means[column.GRADIENT] + f32(1),
            flatness=means[column.GRADIENT_BINS] + f32(0.1),
            inner_chance=means[column.CHANCE] + _TINY,
            outline_chance=outline[_OUTLINE_CHANCE] / max(outline[_OUTLINE_LENGTH], f32(1)) + _TINY,
            weakest_border=f32(1) - outline[_WEAKNESS] + _TINY,
            neighbours=min(max(outline[_NEIGHBOURS], f32(1)), f32(30)),
        )
        for place in range(_N_REGION):
            regions[region, place] = facts[place]
    crowd = len(sums) * frame_area / whole[column.AREA]
    means = (whole / max(whole[column.SAMPLES], 1)).astype(np.float32)
    frame = (
        min(max(frame_area / cell**2, f32(4000)), f32(60000)),
        means[column.CHANCE] + _TINY,
        means[column.GRADIENT] + f32(1),
        f32(crowd),
        _variance(means, column.L_SQUARED, column.L, 1) + f32(4),
        _variance(means, column.AB_SQUARED, column.A, 2) + f32(2),
        _texture_variance(means),
    )
    return np.array(frame, np.float32)


@helper
def _gap(profiles: np.ndarray, first: int, second: int, group: int) -> np.float32:
    """The squared distance between two regions in one group of columns."""
    step = _read_group(profiles, first, group) - _read_group(profiles, second, group)
    return total(step * step) + _TINY


@kernel
def _compare(
    ends: np.ndarray,
    borders: np.ndarray,
    outlines: np.ndarray,
    profiles: np.ndarray,
    regions: np.ndarray,
    cell: np.float32,
    frame: np.ndarray,
    out: np.ndarray,
) -> None:
    for border in range(len(ends)):
        small, large = np.uint32(ends[border, 0]), np.uint32(ends[border, 1])
        if regions[small, 0] > regions[large, 0]:
            small, large = large, small
        sums, one, other = borders[border], profiles[small], profiles[large]
        mean = f32(1) / sums[column.LENGTH]
        close, far = column.CLOSE_CONTRAST, column.FAR_CONTRAST
        a_gap, b_gap = one[column.A] - other[column.A], one[column.B] - other[column.B]
        texture_gap = _gap(profiles, small, large, column.TEXTURE)
        facts = BorderFacts(
            length=min(sums[column.LENGTH] / cell, f32(1000)),
            share_of_outline=sums[column.LENGTH] / outlines[small, _OUTLINE_LENGTH],
            chance=sums[column.ON] * mean + _TINY,
            chance_root=sums[column.ON_ROOT] * mean + _TINY,
            chance_squared=sums[column.ON_SQUARED] * mean + _TINY,
            no_chance=f32(1.02) - sums[column.ON] * mean,
            near_chance=sums[column.NEAR] * mean + _TINY,
            slope=sums[column.SLOPE] * mean + f32(1),
            lightness_step=sums[column.L_STEP] * mean + f32(0.3),
            chroma_step=sums[column.AB_STEP] * mean + f32(0.3),
            texture_step=sums[column.TEXTURE_STEP] * mean + f32(0.1),
            close_lightness_contrast=abs(sums[close]) * mean + f32(0.3),
            close_chroma_contrast=np.sqrt(sums[close + 1] ** 2 + sums[close + 2] ** 2) * mean
            + f32(0.3),
            far_lightness_contrast=abs(sums[far]) * mean + f32(0.3),
            far_chroma_contrast=np.sqrt(sums[far + 1] ** 2 + sums[far + 2] ** 2) * mean + f32(0.3),
            lightness_gap=abs(one[column.L] - other[column.L]) + f32(1),
            chroma_gap=a_gap**2 + b_gap**2 + f32(1),
            lightness_bins_gap=_gap(profiles, small, large, column.L_BINS),
            chroma_bins_gap=_gap(profiles, small, large, column.A_BINS)
            + _gap(profiles, small, large, column.B_BINS)
            + f32(0.02),
            gradient_bins_gap=_gap(profiles, small, large, column.GRADIENT_BINS),
            texture_gap=texture_gap + _EVEN_TEXTURE,
            texture_separation=texture_gap / (_texture_variance(one) + _texture_variance(other))
            + f32(0.02),
            kinship_gap=_gap(profiles, small, large, column.KINSHIP),
            frame_cells=frame[0],
            frame_chance=frame[1],
            frame_gradient=frame[2],
            frame_regions=frame[3],
            frame_lightness_variance=frame[4],
            frame_chroma_variance=frame[5],
            frame_texture_variance=frame[6],
        )
        for place in range(_N_BORDER):
            out[place, border] = facts[place]
        for place in range(_N_REGION):
            out[_N_BORDER + place, border] = regions[small, place]
            out[_N_BORDER + _N_REGION + place, border] = regions[large, place]
    for place in range(N_FACTS):
        line = out[place]
        for border in range(len(line)):
            line[border] = fast_log(line[border])
