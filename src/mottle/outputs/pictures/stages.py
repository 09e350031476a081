"""The paper's Figure 1: an image at each stage of the method."""

import numpy as np

from mottle.outputs.pictures.overlay import draw_overlay
from mottle.outputs.pictures.preview import Preview
from mottle.outputs.pictures.sheet import draw_sheet
from mottle.outputs.products import WholeResult


def stages_picture(result: WholeResult) -> np.ndarray:
    """Original, coarse embedding, detextured image and segmentation, as one RGB picture."""
    preview = Preview(result, 240, 800)
    coarse = result.coarse_embedding
    shape = np.array(result.image.shape)
    cell = np.ceil(shape / coarse.shape[:2]).astype(int).max()  # The last cells may overhang.
    rows, columns = (
        np.arange(shown) * full // shown // cell
        for full, shown in zip(shape, preview.original.shape[:2], strict=True)
    )
    panels = [
        ("(a) Original", preview.original),
        ("(b) Coarse embedding", preview.colored(coarse[rows[:, None], columns, :3])),
        ("(c) Detextured image", preview.detextured),
        ("(d) Classes and regions", draw_overlay(preview.classes, preview.regions)),
    ]
    height, width = result.image.shape
    return draw_sheet([panels] if height > width else [panels[:2], panels[2:]])
