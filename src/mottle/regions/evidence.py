"""What a merge cost knows about a border. Training and inference both read it from here."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mottle.compute.elementary import fast_log
from mottle.compute.jit import helper, kernel
from mottle.compute.records import column_reader, write_column
from mottle.compute.vectors import reader, root, total
from mottle.regions import graph as column
from mottle.regions.cells import Grid
from mottle.regions.graph import GROUP, RegionGraph

f32 = np.float32
# Borders are costed this many at a time, so that their evidence stays in the cache.
_BATCH = 1440
_TINY = f32(1e-3)
# No texture counts as more even than this. Less parts fainter textures, and smooth areas too.
_EVEN_TEXTURE = f32(0.02)
# Distances in the deep cue well under this are alike.
_EVEN_DEEP = f32(0.02)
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
_read_border, _read_region = column_reader(BorderFacts), column_reader(RegionFacts)
_OUTLINE_LENGTH, _OUTLINE_CHANCE, _WEAKNESS, _NEIGHBOURS = range(4)


@helper
def name_facts(facts: np.ndarray, at: int) -> tuple[BorderFacts, RegionFacts, RegionFacts]:
    """One column of a batch of `gather_evidence`: the border, its smaller and its larger side."""
    sides = _read_region(facts, _N_BORDER, at), _read_region(facts, _N_BORDER + _N_REGION, at)
    return _read_border(facts, 0, at), sides[0], sides[1]


def gather_evidence(graph: RegionGraph, grid: Grid) -> Iterator[np.ndarray]:
    """The logarithms of all facts, (facts, borders), for one batch of borders after another.

    The first `N_FACTS` have names. Any others are about the deep cue.
    """
    count = len(graph.sums)
    outlines = np.zeros((count, 4), np.float32)
    _sum_outlines(graph.ends, graph.borders, outlines)
    regions = np.empty((count + 1, _N_REGION), np.float32).T  # One column alone has both layouts.
    frame = _profile(graph.sums, outlines, f32(grid.cell), f32(grid.frame_area), regions)
    deep = _DeepProfiles(graph.sums) if graph.sums.shape[1] > column.N_SUMS else None
    for start in range(0, len(graph.ends), _BATCH):
        ends, borders = graph.ends[start : start + _BATCH], graph.borders[start : start + _BATCH]
        facts = np.empty((N_FACTS, len(ends)), np.float32)
        _compare(ends, borders, outlines, graph.sums, regions, f32(grid.cell), frame, facts)
        yield (
            facts if deep is None else np.ascontiguousarray(np.vstack([facts, deep.compare(ends)]))
        )


class _DeepProfiles:
    """Each region's mean of the deep cue's unit vectors: the shorter, the more they vary."""

    def __init__(self, sums: np.ndarray) -> None:
        self._areas = sums[:, column.AREA]
        vectors = sums[:, column.N_SUMS :].reshape(len(sums), -1, column.DEEP_GROUP)
        self._means = vectors / self._areas[:, None, None]
        self._squares = np.einsum("rgv,rgv->rg", self._means, self._means)
        self._frame_squares = np.square(vectors.sum(axis=0) / self._areas.sum()).sum(axis=1)

    def compare(self, ends: np.ndarray) -> np.ndarray:
        """For each group: the sides' cosine distance, and the variance of each and of the frame."""
        is_ordered = self._areas[ends[:, 0]] <= self._areas[ends[:, 1]]
        small, large = np.where(is_ordered, ends.T, ends.T[::-1])
        one, other = self._squares[small], self._squares[large]
        products = np.einsum("bgv,bgv->bg", self._means[small], self._means[large])
        cosines = products / np.sqrt(one * other + f32(1e-9))
        frame = np.broadcast_to(self._frame_squares, cosines.shape)
        return np.log(1 + _EVEN_DEEP - np.hstack([cosines, one, other, frame]).T)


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
def _scale(sums: np.ndarray, region: int) -> np.float32:
    """What turns a region's sums into means."""
    return f32(1) / max(sums[region, column.SAMPLES], f32(1))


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
    regions: np.ndarray,
) -> np.ndarray:
    """Fill in each region's facts, and return those of the frame, in the order of `BorderFacts`."""
    whole, means = np.zeros(column.N_SUMS), np.empty(column.N_SUMS, np.float32)
    for region in range(len(sums)):
        own, outline = sums[region], outlines[region]
        scale = _scale(sums, region)
        for place in range(column.N_SUMS):
            means[place] = own[place] * scale
            whole[place] += own[place]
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
            flatness=np.sqrt(means[column.GRADIENT_BINS]) + f32(0.1),
            inner_chance=means[column.CHANCE] + _TINY,
            outline_chance=outline[_OUTLINE_CHANCE] / max(outline[_OUTLINE_LENGTH], f32(1)) + _TINY,
            weakest_border=f32(1) - outline[_WEAKNESS] + _TINY,
            neighbours=min(max(outline[_NEIGHBOURS], f32(1)), f32(30)),
        )
        write_column(regions, 0, region, facts)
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
def _gap(sums: np.ndarray, sides: tuple, scales: tuple, group: int) -> np.float32:
    """The squared distance between two regions' means in a group: Hellinger's, for a histogram."""
    one = _read_group(sums, sides[0], group) * scales[0]
    other = _read_group(sums, sides[1], group) * scales[1]
    step = root(one) - root(other) if group < column.TEXTURE else one - other
    return total(step * step) + _TINY


@kernel
def _compare(
    ends: np.ndarray,
    borders: np.ndarray,
    outlines: np.ndarray,
    totals: np.ndarray,
    regions: np.ndarray,
    cell: np.float32,
    frame: np.ndarray,
    out: np.ndarray,
) -> None:
    for border in range(len(ends)):
        small, large = np.uint32(ends[border, 0]), np.uint32(ends[border, 1])
        if regions[0, small] > regions[0, large]:
            small, large = large, small
        smaller, larger = _read_region(regions, 0, small), _read_region(regions, 0, large)
        sums, sides = borders[border], (small, large)
        scales = _scale(totals, small), _scale(totals, large)
        mean = f32(1) / sums[column.LENGTH]
        close, far = column.CLOSE_CONTRAST, column.FAR_CONTRAST
        l_gap = totals[small, column.L] * scales[0] - totals[large, column.L] * scales[1]
        a_gap = totals[small, column.A] * scales[0] - totals[large, column.A] * scales[1]
        b_gap = totals[small, column.B] * scales[0] - totals[large, column.B] * scales[1]
        within = smaller.texture_variance + larger.texture_variance
        texture_gap = _gap(totals, sides, scales, column.TEXTURE)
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
            lightness_gap=abs(l_gap) + f32(1),
            chroma_gap=a_gap**2 + b_gap**2 + f32(1),
            lightness_bins_gap=_gap(totals, sides, scales, column.L_BINS),
            chroma_bins_gap=_gap(totals, sides, scales, column.A_BINS)
            + _gap(totals, sides, scales, column.B_BINS)
            + f32(0.02),
            gradient_bins_gap=_gap(totals, sides, scales, column.GRADIENT_BINS),
            texture_gap=texture_gap + _EVEN_TEXTURE,
            texture_separation=texture_gap / within + f32(0.02),
            kinship_gap=_gap(totals, sides, scales, column.KINSHIP),
            frame_cells=frame[0],
            frame_chance=frame[1],
            frame_gradient=frame[2],
            frame_regions=frame[3],
            frame_lightness_variance=frame[4],
            frame_chroma_variance=frame[5],
            frame_texture_variance=frame[6],
        )
        write_column(out, 0, border, facts)
        write_column(out, _N_BORDER, border, smaller)
        write_column(out, _N_BORDER + _N_REGION, border, larger)
    for place in range(N_FACTS):
        line = out[place]
        for border in range(len(line)):
            line[border] = fast_log(line[border])
