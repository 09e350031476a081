"""The two ways in: `segment` one image, or `fit` a model on many.

image ─┬─ features ─ embedding ─ pooling ─ fuzzy c-means ─ classes, memberships
       └─ superpixels ─ merging ─ hierarchy ─ regions

With strokes, a classifier learned from them takes the place of the embedding and fuzzy c-means.
Fitting freezes the upper row in a `Model`. A `Result` runs each row when it is first read.
"""

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack, overload

import numpy as np

from mottle.api.fitting import Fitter
from mottle.api.model import Model
from mottle.api.opening import Chunked, Whole, is_stack, open_for_fit, open_input
from mottle.api.options import FitOptions, SegmentKeywords, pair_with_masks, peek
from mottle.api.result import Fitting, Result, done
from mottle.compute.threads import count_workers
from mottle.core.codecs import with_codec_threads
from mottle.core.image import Image
from mottle.core.protocols import Method
from mottle.regions.detail import Detail

if TYPE_CHECKING:
    from mottle.api.stacks.result import StackResult
    from mottle.api.stacks.stack import Stack
    from mottle.api.tiled_result import TiledResult


@overload
def segment(
    image: object,
    n_classes: int | None = None,
    *,
    stack_axis: int,
    **options: Unpack[SegmentKeywords],
) -> "StackResult": ...
@overload
def segment(
    image: "Stack", n_classes: int | None = None, **options: Unpack[SegmentKeywords]
) -> "StackResult": ...
@overload
def segment(
    image: Whole, n_classes: int | None = None, **options: Unpack[SegmentKeywords]
) -> Result: ...
@overload
def segment(
    image: Chunked, n_classes: int | None = None, **options: Unpack[SegmentKeywords]
) -> "TiledResult": ...
@overload
def segment(
    image: object, n_classes: int | None = None, **options: Unpack[SegmentKeywords]
) -> "Result | TiledResult | StackResult": ...
def segment(
    image: Any,
    n_classes: int | None = None,
    *,
    strokes: Any = None,
    stroke_field: str | None = None,
    method: str | Method = "refined",
    mask: Any = None,
    stack_axis: int | None = None,
    channel_axis: int | str | None = "auto",
    color: str = "auto",
    window: int | None = None,
    n_regions: int | None = None,
    region_size: int | None = None,
    min_size: int | None = None,
    rng: int | np.random.Generator | None = 0,
    workers: int | None = None,
) -> "Result | TiledResult | StackResult":
    """Segment an image into classes (materials) and regions (connected areas).

    This is `fit` on the one image, then `Model.segment`. A count or size that is left as None is
    chosen from the image, and `result.model` tells what was chosen.

    Parameters
    ----------
    image : (H, W[, C]) array, path or Image
        Of any real dtype. A Dask or Zarr array is segmented tile by tile, with lazy results.
    n_classes : int, optional
        The number of classes, from 1 to 255. With strokes, those that have none are found with no
        labels.
    strokes : (H, W) int array or path, optional
        Examples of your own classes: 0 where unmarked, and else the class's number. A path is a
        label image, or shapes in GeoJSON, a GeoPackage or a shapefile.
    stroke_field : str, optional
        The field that gives each shape's class. By default, QuPath's classification or "class".
    method : {"refined", "paper"}, Refined or Paper
        The default method or the published one. Pass an instance to change its settings.
    mask : (H, W) bool array, optional
        True where pixels count. Other pixels influence nothing, and are 0 in every result.
    stack_axis : int, optional
        The axis of the slices of a volume or the frames of a series: 0 for a file or a folder.
        One model, fitted on some of them, serves all. `strokes` and `mask` then have a slice for
        each, or are a mapping from some slices' indices. A 2-D mask serves every slice.
    channel_axis : int, None or "auto"
        The axis of the channels, or None for grey. "auto" takes a 2-D array as grey and a last
        axis of 1 to 4 as channels.
    color : {"auto", "srgb", "bands"}
        Whether the channels are a colour, or each a measurement of its own. "auto" follows a
        file's metadata, and takes three channels of an array as sRGB.
    window : int, optional
        The side in pixels of the square over which texture is measured. Raise it if one texture
        falls into several classes, and lower it if small things are lost.
    n_regions : int, optional
        The number of regions. `result.hierarchy.cut` gives other counts with nothing recomputed.
    region_size : int, optional
        In place of `n_regions`, the typical area in pixels of the things to find. It suits grains,
        cells or fields, whose size does not depend on the frame. Plain areas stay whole.
    min_size : int, optional
        The least area of a region in pixels. It comes before the count.
    rng : int, numpy.random.Generator or None
        The seed for sampling. Equal seeds give equal results; None draws a fresh one.
    workers : int, optional
        The number of threads: all cores by default. It never changes the result.

    Returns
    -------
    Result, TiledResult for a Dask array, a Zarr array or a Scene, or StackResult
        With `classes` (H, W), `memberships` (H, W, K), `embedding` (H, W, d), `regions` (H, W),
        `hierarchy` and `model`. Each array is computed when it is first read.

    Raises
    ------
    MottleError
        For an argument or a file that cannot be used.

    Examples
    --------
    >>> import numpy as np, mottle
    >>> image = np.zeros((64, 64, 3), np.uint8)
    >>> image[:, :32, 0] = image[:, 32:, 2] = 200
    >>> result = mottle.segment(image, n_classes=2)
    >>> np.unique(result.classes).tolist(), result.memberships.shape
    ([1, 2], (64, 64, 2))
    """
    options = FitOptions.check(n_classes, method, color, window, rng, count_workers(workers))
    detail = Detail(n_regions, region_size, min_size)
    if is_stack(image, stack_axis):
        from mottle.api.stacks.stack import as_stack

        stack = as_stack(image, stack_axis, mask, channel_axis, color)
        model = Fitter.sample_stacks([stack], strokes, stroke_field, options).fit()[0]()
        return model.segment(stack, **asdict(detail), workers=options.workers)
    with with_codec_threads(options.workers):
        image = open_input(image, mask, channel_axis, color)
    fitter = Fitter.sample([image], strokes, stroke_field, options)
    if not (isinstance(image, Image) and fitter.crops[0].is_whole):
        return fitter.fit()[0]().apply(image, detail, options.workers)
    fitting: Fitting = fitter.fit
    # Strokes are checked, and the paper's regions need the fit too: let errors come here.
    if strokes is not None or options.method.min_share is not None:
        fitting = partial(done, fitter.fit())
    return Result(image, options.method, fitter.planes[0], fitting, detail, options.workers)


def fit(
    images: Any,
    n_classes: int | None = None,
    *,
    strokes: Any = None,
    stroke_field: str | None = None,
    masks: Any = None,
    method: str | Method = "refined",
    stack_axis: int | None = None,
    channel_axis: int | str | None = "auto",
    color: str = "auto",
    window: int | None = None,
    rng: int | np.random.Generator | None = 0,
    workers: int | None = None,
) -> Model:
    """Fit one model on many images, so that a class is the same thing in all of them.

    Images are read one at a time. Past 16 megapixels in all, the model is fitted on crops that
    are spread over them, so memory does not grow with their number.

    Parameters
    ----------
    images : iterable of arrays, paths or Images
        A list or a generator, or one image. All have the same bands and pixel size.
    n_classes : int, optional
        The number of classes over all the images. One image need not show them all.
    strokes : iterable of arrays, paths or None, or a path, optional
        One for each image, as in `segment`, or a folder of files that are named as the images.
    masks : iterable of (H, W) bool arrays or None, optional
        One for each image, True where pixels count. A single 2-D array serves every image.
    stack_axis : int, optional
        With it, `images` is one stack or a list of them, each with its strokes and mask.
    stroke_field, method, channel_axis, color, window, rng, workers
        As in `segment`.

    Returns
    -------
    Model
        Its `segment` applies it, and its `save` writes it for `mottle.load`.

    Examples
    --------
    >>> import numpy as np, mottle
    >>> red, blue = (np.full((32, 32, 3), rgb, np.uint8) for rgb in [(200, 0, 0), (0, 0, 200)])
    >>> model = mottle.fit([red, blue], n_classes=2)
    >>> sorted(int(model.segment(image).classes.max()) for image in (red, blue))
    [1, 2]
    """
    options = FitOptions.check(n_classes, method, color, window, rng, count_workers(workers))
    first, images = peek(images)
    if is_stack(first, stack_axis):
        from mottle.api.stacks.stack import as_stacks

        stacks = as_stacks(images, stack_axis, masks, channel_axis, color)
        return Fitter.sample_stacks(stacks, strokes, stroke_field, options).fit()[0]()
    opened = (
        open_for_fit(image, mask, channel_axis, color)
        for image, mask in pair_with_masks(images, masks)
    )
    with with_codec_threads(options.workers):
        return Fitter.sample(opened, strokes, stroke_field, options).fit()[0]()
