"""A stack's tables and files, made with memory for a few slices only.

Each slice is segmented once, and leaves what outputs need in a scratch folder.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from mottle.compute.lazy import lazy
from mottle.compute.threads import run_in_order
from mottle.core.image import Image
from mottle.core.layout import Layout
from mottle.core.palette import palette
from mottle.core.protocols import FittedModel, Progress
from mottle.io.csv import write_csv
from mottle.io.packing import pack, unpack
from mottle.io.tiff_stacks import encode_page, write_stack
from mottle.measure.columns import Columns
from mottle.measure.objects import Measuring
from mottle.measure.sizes import size_summary, summary_table
from mottle.measure.sums import add_sums, sum_classes
from mottle.measure.tables import Table, class_table, label_table
from mottle.measure.volumes import VolumeMeasures, depth_sums, volume_columns
from mottle.outputs.kinds import KINDS
from mottle.outputs.pictures.display import display_pixels
from mottle.outputs.pictures.overlay import class_overlay_image, object_overlay_image, overlay_image
from mottle.outputs.products import InMemory, WholeResult
from mottle.outputs.slices import SliceObjects, join_tables, link_slices, number_slices

_MEASURES = ("memberships", "confidence", "novelty", "embedding")
_OVERLAYS = ("overlay", "class_overlay", "object_overlay")
_RASTERS = ("classes", "regions", "objects", *_OVERLAYS, *_MEASURES)
# Files of this many bytes of scratch might pass what a TIFF holds without 64-bit offsets.
_MOST_CLASSIC_BYTES = 2**30


class Sliced(Protocol):
    """What outputs use of a `StackResult`."""

    image: Image
    layout: Layout
    workers: int

    @property
    def model(self) -> FittedModel: ...
    def segment_slice(self, index: int, workers: int) -> WholeResult | None: ...
    def depth(self, name: str) -> tuple[int, ...]: ...


class StackPasses:
    """The pass over the slices, run when it is made, and then what it left in `folder`.

    `needs` are those of `Passes`. The `volume` of a rule for objects must be settled.
    """

    def __init__(
        self,
        stack: Sliced,
        needs: Iterable[str],
        folder: Path,
        measuring: Measuring,
        progress: Progress | None = None,
    ) -> None:
        self.image, self.model, self.layout = stack.image, stack.model, stack.layout
        self.measuring, self._stack, self._needs = measuring, stack, set(needs)
        self._folder, self._progress = folder, progress
        self._has_objects = any(need.startswith("objects") for need in self._needs)
        self._is_volume = self._has_objects and bool(measuring.rule.volume)
        self._depth = self.layout.shape[-1] if self._is_volume else 1
        if self._is_volume:
            self.measuring = Measuring(volume_columns(measuring.columns), measuring.objects)
        sums, novel, regions, pieces = zip(*self._each("Slices", self._first_pass), strict=True)
        self._class_sums = np.array(sums)
        self.novel_share = float(sum(novel) / self._class_sums[:, 0].sum())
        self.counts = {"regions": sum(regions)} if any(regions) else {}
        self._most_regions = max(regions)
        if self._has_objects:
            links = list(self._each("Objects", self._link)) if self._is_volume else []
            self._numbers = number_slices(pieces, links, self._depth, measuring.rule)
            self.counts["objects"] = max(int(own.max()) for own in self._numbers)

    def class_table(self) -> Table:
        """One row a class, over all the slices. It outlives the folder."""
        return class_table(self._class_sums.sum(axis=0), self.image, self.model.class_names)

    def slice_table(self) -> Table:
        """One row for each class of each slice that has a valid pixel."""
        return self._by_slice(
            class_table(sums, self.image, self.model.class_names) if sums.any() else {}
            for sums in self._class_sums
        )

    def table(self, name: str, columns: Columns | None = None) -> Table:
        """One row for each of the regions or objects. Objects always have their sizes."""
        if name == "regions":
            return self._by_slice(self._kept("table", at) for at in range(len(self.layout)))
        return self._objects

    def _extents(self) -> tuple[np.ndarray, str]:
        """The valid area of each slice or the valid volume of each frame, and the unit."""
        pixels, areas = self._class_sums.sum(axis=2).T
        unit = self.class_table()["unit"][0]
        if self._is_volume:
            areas, unit = (
                (areas * self.layout.spacing, unit) if self.layout.spacing else (pixels, "pixel")
            )
        return areas.reshape(-1, self._depth).sum(axis=1), unit

    def sizes(self) -> tuple[dict[str, Any], float]:
        """The `size_summary` of all the objects, and the valid area or volume."""
        extents, unit = self._extents()
        return size_summary(self._objects, extents.sum()) | {"unit": unit}, float(extents.sum())

    def labels(self, name: str, index: int) -> np.ndarray:
        """The classes, regions or objects of a slice."""
        if name != "objects":
            return unpack(self._kept(name, index), self.image.shape)
        return self._numbers[index].take(unpack(self._kept(name, index).labels, self.image.shape))

    def write(self, targets: Mapping[str, Path]) -> None:
        """Write each kind of output to its path."""
        for kind, path in targets.items():
            if kind in _RASTERS:
                self._write_raster(kind, path)
            elif kind == "sizes":
                write_csv(path, self._size_table())
            else:
                KINDS[kind].write(self, path, 0)

    def _first_pass(self, index: int) -> tuple[np.ndarray, int, int, Any]:
        needs, cores = self._needs, max(1, self._stack.workers // len(self.layout))
        kept: dict[str, Any] = {
            "classes": b"",
            "regions": b"",
            "table": {},
            "objects": SliceObjects(),
        }
        sums, novel, n_regions = np.zeros((2, self.model.n_classes)), 0, 0
        if result := self._stack.segment_slice(index, cores):
            sums = sum_classes(result.classes, self.model.n_classes, result.image)
            kept["classes"] = pack(result.classes)
            kept |= {name: getattr(result, name) for name in needs.intersection(_MEASURES)}
            if any(need.startswith("regions") for need in needs):
                kept["regions"], n_regions = pack(result.regions), int(result.regions.max())
            if "regions-sums" in needs:
                kept["table"] = InMemory(result, self.measuring).table("regions")
            if any(need.endswith("overview") for need in needs):
                kept["picture"] = display_pixels(result.image)
            if self._has_objects:
                measured = "objects-sums" in needs
                kept["objects"] = SliceObjects.find(result, self.measuring, measured=measured)
            if "novel_share" in needs:
                novel = int(np.count_nonzero(result.novelty > 1))
        for name, value in kept.items():
            (self._folder / f"{name}-{index}").write_bytes(pickle.dumps(value))
        return sums, novel, n_regions, kept["objects"].pieces

    def _kept(self, name: str, index: int, depth: tuple[int, ...] = ()) -> Any:
        """A slice with no valid pixel leaves no map, which stands for zeros of this `depth`."""
        path = self._folder / f"{name}-{index}"
        return (
            pickle.loads(path.read_bytes()) if path.exists() else np.zeros(self.image.shape + depth)
        )

    def _link(self, index: int) -> Any:
        if (index + 1) % self._depth == 0:
            return None
        near, far = (self._kept("objects", index + step) for step in (0, 1))
        return link_slices(near, far, self.image.shape)

    def _each(self, title: str, job: Callable[[int], Any]) -> Iterator[Any]:
        count = len(self.layout)
        with self._progress(title, count) if self._progress else nullcontext(int) as advance:
            for value in run_in_order(job, count, self._stack.workers):
                advance()
                yield value

    def _by_slice(self, tables: Iterable[Table]) -> Table:
        return join_tables((self.layout.columns(at), own) for at, own in enumerate(tables))

    @lazy
    def _objects(self) -> Table:
        found = (self._kept("objects", at) for at in range(len(self.layout)))
        numbers = {"object": np.arange(1, self.counts["objects"] + 1)}
        if not self._is_volume:
            return numbers | self._by_slice(own.table for own in found) | numbers
        sums = (
            own.sums and depth_sums(own.sums, at % self._depth, self._depth)
            for at, own in enumerate(found)
        )
        whole = add_sums(zip(sums, self._numbers, strict=True), self.counts["objects"])
        measures = VolumeMeasures(whole, self.image, self.model.class_names, self.layout.spacing)
        if len(self.layout.shape) > 1:
            numbers["frame"] = self._ends[:: self._depth].searchsorted(numbers["object"])
        columns = self.measuring.columns.including("area", "diameter")
        return numbers | label_table("object", measures, columns)

    @lazy
    def _ends(self) -> np.ndarray:
        """0, and then the count of objects up to the end of each slice."""
        return np.maximum.accumulate([0, *(own.max() for own in self._numbers)])

    def _size_table(self) -> Table:
        """A row for each slice of a series or each frame of a volume, and one for them all."""
        (extents, unit), ends, rows = self._extents(), self._ends[:: self._depth], []
        sized = {key: own for key, own in self._objects.items() if key in ("diameter", "volume")}
        for at in np.flatnonzero(extents).tolist() if len(extents) > 1 else ():
            place = {"frame": at + 1} if self._is_volume else self.layout.columns(at)
            own = {key: column[ends[at] : ends[at + 1]] for key, column in sized.items()}
            rows.append(place | size_summary(own, extents[at]) | {"unit": unit})
        whole = self.sizes()[0]
        return summary_table([*rows, dict.fromkeys(rows[0] if rows else (), "all") | whole])

    def _write_raster(self, kind: str, path: Path) -> None:
        options: dict[str, Any] = {"is_rgb": kind in _OVERLAYS}
        dtype: Any = np.uint8
        if kind in _MEASURES:
            dtype, options["n_bands"] = np.float32, int(np.prod(self._stack.depth(kind)))
        elif kind == "classes":
            options |= {"colors": self.model.class_colors, "names": self.model.class_names}
        elif kind not in _OVERLAYS:
            most = self._most_regions if kind == "regions" else self.counts["objects"]
            dtype, options["colors"] = np.min_scalar_type(most), palette()

        def encode(index: int) -> list[bytes]:
            picture = self._picture(kind, index).astype(dtype, copy=False)
            return encode_page(picture, is_rgb=options["is_rgb"])

        kept = self._folder.glob(f"{'picture' if kind in _OVERLAYS else kind}-*")
        is_big = sum(file.stat().st_size for file in kept) > _MOST_CLASSIC_BYTES
        pictures = self._each("Writing", encode)
        write_stack(path, pictures, self.layout, self.image, dtype, is_big=is_big, **options)

    def _picture(self, kind: str, index: int) -> np.ndarray:
        if kind in _MEASURES:
            return self._kept(kind, index, self._stack.depth(kind))
        if kind not in _OVERLAYS:
            return self.labels(kind, index)
        image = Image(self._kept("picture", index, (3,)).astype(np.uint8, copy=False))
        if kind == "class_overlay":
            return class_overlay_image(
                image, self.labels("classes", index), self.model.class_colors
            )
        if kind == "overlay":
            return overlay_image(image, self.labels("regions", index))
        return object_overlay_image(image, self.labels("objects", index))
