"""A fitted model: the same classes, applied to any number of images."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, overload

import numpy as np

from mottle.api import model_file
from mottle.api.opening import Chunked, Whole, is_stack, open_input
from mottle.api.options import ApplyKeywords
from mottle.api.result import Modelling, Result, done
from mottle.api.sampling import probe_image
from mottle.clustering.joined import JoinedMaps
from mottle.compute.threads import count_workers
from mottle.core.codecs import with_codec_threads
from mottle.core.errors import MottleError, check_count
from mottle.core.image import Image, PixelSize, Planes
from mottle.core.legend import MOST_CLASSES
from mottle.core.marks import StrokeCheck
from mottle.core.meaning import Meaning, as_grey
from mottle.core.palette import class_palette
from mottle.core.protocols import Classifier, ClassMaps, Method
from mottle.features.color import ColorScale
from mottle.measure.tables import Table
from mottle.regions.detail import Detail

if TYPE_CHECKING:
    from mottle.api.stacks.result import StackResult
    from mottle.api.stacks.stack import Stack
    from mottle.api.tiled_result import TiledResult
    from mottle.tiled.scene import Scene

Opened = TypeVar("Opened", bound="Image | Scene")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Fitted classes that can be applied to any number of images. `mottle.fit` makes one.

    A class number means the same material in every image that the model segments.

    Attributes
    ----------
    method : Refined or Paper
        The settings that it was fitted with.
    scale : ColorScale
        The fitted range of values, and the channels' meaning.
    classifier
        The recipe of the features, the embedding and the classes.
    pixel_size : PixelSize or None
        That of the images that it was fitted on, if they gave one.
    color_given : bool
        Whether `color` was given to `fit`. It then overrides every image's metadata.
    groups : tuple of int
        After `join`, the class number that each fitted class has now.
    names : tuple of str
        After `rename`, each class's name, or "" if it has none. See `class_names`.
    colors : tuple of str
        Each class's colour as "#rrggbb", or "" for Mottle's own. See `class_colors`.
    band_names : tuple of str
        The names that the fitted images gave their bands, or empty if they gave none.
    check
        For a model from strokes, the counts behind `stroke_table`.
    """

    method: Method
    scale: ColorScale
    classifier: Classifier
    pixel_size: PixelSize | None = None
    color_given: bool = False
    groups: tuple[int, ...] = ()
    names: tuple[str, ...] = ()
    band_names: tuple[str, ...] = ()
    colors: tuple[str, ...] = ()
    check: StrokeCheck | None = None

    def __post_init__(self) -> None:
        if len(self.band_names) not in (0, self.scale.n_channels):
            raise MottleError("the bands' names do not match the bands")
        n_fitted = self.classifier.n_classes
        check_count("the number of classes", n_fitted, most=MOST_CLASSES)
        gapless = set(self.groups) == set(range(1, len(set(self.groups)) + 1))
        if len(self.groups) not in (0, n_fitted) or not gapless:
            raise MottleError("the joined classes do not match the fitted ones")
        if len(self.names) not in (0, self.n_classes):
            raise MottleError(f"{len(self.names)} names were given for {self.n_classes} classes")
        for name in self.names:
            if not isinstance(name, str) or not name.isprintable():
                raise MottleError(f"a class's name must be one line of text, not {name!r}")
        if len(set(self.class_names)) < self.n_classes:
            raise MottleError("two classes have the same name: use join to make them one")
        if len(self.colors) not in (0, self.n_classes) or not all(map(_is_color, self.colors)):
            raise MottleError('each class needs one colour, as "#rrggbb", or "" for the default')
        if self.pixel_size and min(self.pixel_size.y, self.pixel_size.x) <= 0:
            raise MottleError("the pixel size must be positive")

    @property
    def n_classes(self) -> int:
        """The number of classes: given or chosen, less any that were joined."""
        return max(self.groups, default=self.classifier.n_classes)

    @property
    def window(self) -> int:
        """The side in pixels of the window over which texture is measured, given or chosen."""
        return self.classifier.window

    @property
    def class_names(self) -> tuple[str, ...]:
        """One name for each class, in the order of their numbers: "class 1" until renamed."""
        return tuple(name or f"class {number}" for number, name in self._given_names().items())

    @property
    def class_colors(self) -> np.ndarray:
        """(K + 1, 3) uint8: black for masked pixels, then each class's colour. No two are alike."""
        return class_palette(self.colors or ("",) * self.n_classes)

    @property
    def fingerprint(self) -> str:
        """A hash of everything in the model. Saving and loading do not change it."""
        return model_file.fingerprint(vars(self))

    @overload
    def segment(
        self, image: object, *, stack_axis: int, **options: Unpack[ApplyKeywords]
    ) -> "StackResult": ...
    @overload
    def segment(self, image: "Stack", **options: Unpack[ApplyKeywords]) -> "StackResult": ...
    @overload
    def segment(self, image: Whole, **options: Unpack[ApplyKeywords]) -> Result: ...
    @overload
    def segment(self, image: Chunked, **options: Unpack[ApplyKeywords]) -> "TiledResult": ...
    @overload
    def segment(
        self, image: object, **options: Unpack[ApplyKeywords]
    ) -> "Result | TiledResult | StackResult": ...
    def segment(
        self,
        image: Any,
        *,
        stack_axis: int | None = None,
        mask: Any = None,
        channel_axis: int | str | None = "auto",
        n_regions: int | None = None,
        region_size: int | None = None,
        min_size: int | None = None,
        workers: int | None = None,
    ) -> "Result | TiledResult | StackResult":
        """Segment an image into this model's classes.

        A class may be absent from the image. `result.novelty` shows where it has something that the
        model has never seen.

        Parameters
        ----------
        image : array, path, Image, Scene or Stack
            It must have the bands, the colour meaning and (where both are known) the pixel size of
            the images that the model was fitted on.
        stack_axis, mask, channel_axis, n_regions, region_size, min_size, workers
            As in `mottle.segment`.

        Returns
        -------
        Result, TiledResult or StackResult
            As from `mottle.segment`.
        """
        detail = Detail(n_regions, region_size, min_size)
        workers = count_workers(workers)
        if is_stack(image, stack_axis):
            from mottle.api.stacks.result import StackResult
            from mottle.api.stacks.stack import as_stack

            stack = as_stack(image, stack_axis, mask, channel_axis, self._color_of(image))
            return StackResult(stack, self, detail, workers)
        with with_codec_threads(workers):
            opened = open_input(image, mask, channel_axis, self._color_of(image))
        return self.apply(opened, detail, workers)

    def apply(self, image: "Image | Scene", detail: Detail, workers: int) -> "Result | TiledResult":
        """`segment`, for an image that has been checked and is Mottle's own."""
        image = self.check_image(image)
        probes = (self.planes(crop, workers) for crop in probe_image(image))
        adapted = replace(self, classifier=self.classifier.adapted(probes))
        if not isinstance(image, Image):
            from mottle.api.tiled_result import TiledResult

            return TiledResult(image, adapted, detail, workers)
        planes = self.planes(image, workers)
        describing = partial(self._describe, adapted, planes, workers)
        return Result(image, self.method, planes, describing, detail, workers)

    def check_image(self, image: Opened) -> Opened:
        """Refuse an image whose numbers mean something else. A grey one may be saved as RGB."""
        fitted = Meaning(self.scale.n_channels, self.scale.color, self.pixel_size, self.band_names)
        if fitted.n_channels == 1 and isinstance(image, Image):
            image = as_grey(image)  # type: ignore[assignment]
        Meaning.of(image.corner).check(fitted, image.name or "the image", "the model")
        return image

    def depth(self, name: str, corner: Image) -> tuple[int, ...]:
        """The shape of one pixel of a map, for images with the metadata of `corner`."""
        if name == "embedding":
            return self.class_maps(self.planes(self.check_image(corner), 1), 1).embedding.shape[2:]
        return (self.n_classes,) if name == "memberships" else ()

    def planes(self, image: Image, workers: int) -> Planes:
        """An image on the fitted scale."""
        return self.scale.planes(image, workers)

    def class_maps(self, planes: Planes, workers: int) -> ClassMaps:
        """The classifier's maps, with joined classes as one."""
        maps = self.classifier.apply(planes, workers)
        return JoinedMaps(maps, self.groups) if self.groups else maps

    def class_number(self, key: int | str) -> int:
        """Look up a class's number.

        Parameters
        ----------
        key : int or str
            The class's number or name. An unknown one raises `MottleError`.
        """
        if isinstance(key, str | Integral) and not isinstance(key, bool):
            for number, name in enumerate(self.class_names, 1):
                if key in (number, name):
                    return number
        named = f" ({', '.join(self.class_names)})" if any(self.names) else ""
        raise MottleError(
            f"there is no class {key!r}: the model has classes 1 to {self.n_classes}{named}"
        )

    def stroke_table(self) -> Table:
        """Cross-validate the strokes, to show which classes need more of them.

        Returns
        -------
        dict of arrays
            One row for each class. `strokes` and `marked` count its strokes and their pixels, and
            `missed` those pixels that end in another class. `accuracy` is the fraction that is
            right when their strokes are left out of the fit, or NaN for a class with one stroke.
            `confused_with` is the class that most errors go to, or 0 if there are none.
        """
        if self.check is None:
            raise MottleError("this model was not fitted on strokes")
        numbers = np.arange(1, self.n_classes + 1)
        columns = self.check.columns(np.equal.outer(numbers, self.groups or numbers))
        return {"class": numbers, "name": np.array(self.class_names), **columns}

    def rename(self, names: Iterable[str] | Mapping[int | str, str]) -> "Model":
        """Return a copy with named classes. The names appear in tables, polygons and legends.

        Parameters
        ----------
        names : list of str, or dict
            One name for each class, or new names for some classes by their numbers or names, as in
            `{1: "stroma", 3: "tumour"}`.
        """
        if isinstance(names, Mapping):
            changes = {self.class_number(key): name for key, name in names.items()}
            return replace(self, names=tuple((self._given_names() | changes).values()))
        if isinstance(names, str) or not isinstance(names, Iterable):
            raise MottleError(f"names must be a list or a mapping, not {names!r}")
        return replace(self, names=tuple(names))

    def join(self, classes: Iterable[int | str], name: str | None = None) -> "Model":
        """Return a copy in which several classes are merged into one.

        Their memberships add up, and each pixel's class is the argmax of the sums. The joined class
        takes the lowest of their numbers, and later classes move down to leave no gap.

        Parameters
        ----------
        classes : list of int or str
            Two or more classes, by number or name.
        name : str, optional
            The joined class's name. By default, the names of its parts with " + " between them.
        """
        listed = isinstance(classes, Iterable) and not isinstance(classes, str)
        parts = sorted({self.class_number(key) for key in classes}) if listed else []
        if len(parts) < 2:
            raise MottleError(f"join needs a list of two or more classes, not {classes!r}")
        given = self._given_names()
        if name is None:
            name = " + ".join(given[part] for part in parts if given[part])
        names = {old: text for old, text in given.items() if old not in parts[1:]}
        names[parts[0]] = name
        numbers = {old: new for new, old in enumerate(names, 1)}
        groups = tuple(numbers.get(old, parts[0]) for old in self.groups or given)
        colors = tuple(color for old, color in enumerate(self.colors, 1) if old in names)
        return replace(self, groups=groups, names=tuple(names.values()), colors=colors)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a file that `mottle.load` reads.

        Parameters
        ----------
        path : path
            The file, by convention `NAME.mottle`. A failure leaves an older file intact.
        """
        model_file.save(vars(self), path)

    def _describe(
        self, adapted: "Model", planes: Planes, workers: int
    ) -> tuple[Modelling, ClassMaps]:
        return partial(done, self), adapted.class_maps(planes, workers)

    def _color_of(self, image: Any) -> str:
        """How to read an image's channels. An array has no metadata to disagree with the model."""
        is_array = hasattr(image, "dtype") or isinstance(image, list)
        fixed = self.color_given or (is_array and self.scale.color == "bands")
        return self.scale.color if fixed else "auto"

    def _given_names(self) -> dict[int, str]:
        return dict(enumerate(self.names or ("",) * self.n_classes, 1))

    def __repr__(self) -> str:
        count, bands = self.n_classes, self.scale.n_channels
        names = f" ({', '.join(self.class_names)})" if any(self.names) else ""
        srgb = "grey" if bands == 1 else "sRGB"
        kind = srgb if self.scale.color == "srgb" else f"{bands} band{'s' * (bands > 1)}"
        size = f" at {self.pixel_size}" if self.pixel_size else ""
        return (
            f"<Model: {self.method.name}, {count} class{'es' * (count > 1)}"
            f"{names}, {'from strokes' if self.check else f'window {self.window}'}, {kind}{size}>"
        )


def _is_color(text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch("(#[0-9a-fA-F]{6})?", text))


def load(path: str | PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. The file holds data only, and no code.

    Parameters
    ----------
    path : path
        The model file. One from an older Mottle is upgraded as it is read.

    Raises
    ------
    MottleError
        If the file is damaged, or is from a newer Mottle.
    """
    return model_file.read(path, Model)
