"""One picture in the viewer: where things lie on it, what of it is in view, and its strokes."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Labels, Layer

from mottle.api.painting.pictures import Index, Plane
from mottle.api.painting.sheet import Sheet
from mottle.core.errors import MottleError
from mottle.core.windows import Window
from mottle.napari.channels import Channels

KEY = "mottle canvas"
# Of a pyramid, no more than a square of this side is worked on. A margin saves small moves.
_MOST_SIDE, _MARGIN = 3072, 0.15


@dataclass(frozen=True)
class _Strokes:
    """`labels` (..., h, w) lie over a `window` of a `level`, and on the `sheets` of the rest."""

    level: int
    window: Window
    labels: Any = None
    sheets: dict[Index, Sheet] = field(default_factory=dict)


class Canvas:
    """napari cannot paint on a pyramid, so there the `layer` of strokes moves with the view."""

    def __init__(self, channels: Channels) -> None:
        self.channels, self.picture = channels, channels.picture()
        self.layer: Labels | None = None
        # Whether the image has left the viewer, or its pixels no longer fit the strokes.
        self.is_retired = False
        # The strokes as they were last saved in, or opened from, this file.
        self.saved: dict[Index, Sheet] = {}
        self.file: Path | None = None
        last = len(self.picture.shapes) - 1
        rows, columns = self.picture.shapes[last]
        # Replaced whole, so that the worker's thread never sees half of a move.
        self._strokes = _Strokes(last, np.s_[0:rows, 0:columns])

    def __deepcopy__(self, memo: dict[int, Any]) -> "Canvas":
        return self

    @property
    def level(self) -> int:
        """The resolution that is worked at."""
        return self._strokes.level

    @property
    def window(self) -> Window:
        """The part of that level that is worked on."""
        return self._strokes.window

    @property
    def axes(self) -> list[int]:
        """Those of the image's layer, but for channels: any slices, then rows and columns."""
        return [at for at in range(self.channels.layers[0].ndim) if at != self.channels.axis]

    def sheets(self) -> dict[Index, Sheet]:
        """The strokes of each slice that has some. Any thread may ask."""
        strokes, picture = self._strokes, self.picture
        sheets, blank = dict(strokes.sheets), Sheet.blank(picture.shapes[strokes.level])
        if strokes.labels is None:
            return sheets
        if strokes.labels.shape != self._shape(strokes.window):
            raise MottleError(f"the strokes of {picture.name} no longer have its shape")
        for index in np.ndindex(picture.slices):
            labels = np.asarray(strokes.labels[index or ...])
            if index in sheets or labels.max() or (labels.dtype.kind == "i" and labels.min()):
                sheets[index] = sheets.get(index, blank).pasted(strokes.window, labels)
        return {index: sheet for index, sheet in sheets.items() if sheet}

    def read_as(self, channels: Channels) -> bool:
        """Take other channels or pixels under the same strokes, if those fit them."""
        picture = channels.picture()
        if (picture.slices, picture.shapes) != (self.picture.slices, self.picture.shapes):
            return False
        if channels.axis != self.channels.axis:
            return False
        self.channels, self.picture = channels, picture
        return True

    def plane(self, viewer: Viewer) -> Plane:
        """The one in view."""
        point = self.channels.layers[0].world_to_data(viewer.dims.point)[self.axes[:-2]]
        index = np.rint(point).clip(0, np.array(self.picture.slices, int) - 1).astype(int)
        return Plane(self.picture, tuple(index.tolist()), self.level)

    def follow(self, viewer: Viewer, level: int) -> bool:
        """Move to what is in view, at this level if there are no strokes. Tell if it moved."""
        if len(self.picture.shapes) == 1 or viewer.dims.ndisplay != 2:
            return False
        sheets = self.sheets()
        level = self.level if sheets else level
        seen, wanted = (self._in_view(viewer, level, margin) for margin in (0, _MARGIN))
        pairs = zip(self.window, seen, strict=True)
        is_covered = all(own.start <= new.start and new.stop <= own.stop for own, new in pairs)
        if (level == self.level and is_covered) or any(part.start >= part.stop for part in seen):
            return False
        self._move(_Strokes(level, wanted, sheets=sheets))
        return True

    def replace_strokes(self, level: int, sheets: dict[Index, Sheet]) -> None:
        """Take these in place of all that it has."""
        window = self.window
        if level != self.level:
            window = np.s_[0:1, 0:1]  # Until it follows the view.
        self._move(_Strokes(level, window, sheets=sheets))

    def make_layer(self) -> Labels:
        """The layer of strokes, which is not yet in the viewer."""
        self.layer = Labels(
            self.spread(self._dense(self._strokes)),
            name=f"Strokes on {self.picture.name}",
            opacity=1,
            metadata={KEY: self},
            **self.placement(),
        )
        self.layer.brush_size = max(3, round(max(self._shape(self.window)[-2:]) / 150))
        self.layer.locked = True  # napari deletes a layer at one key, with no undo.
        self.layer.events.data.connect(self._note_data, position="first")
        self._note_data()
        return self.layer

    def forget_layer(self) -> None:
        """The user has removed the strokes."""
        self.layer, self._strokes = None, _Strokes(self.level, self.window)

    def placement(self, plane: Plane | None = None, window: Window | None = None) -> dict[str, Any]:
        """The transforms of a layer over a window of one plane, or by default of the strokes."""
        image, level = self.channels.layers[0], plane.level if plane else self.level
        step, offset = np.ones(image.ndim), np.zeros(image.ndim)
        step[self.axes[-2:]] = np.divide(self.picture.shapes[0], self.picture.shapes[level])
        offset[self.axes[-2:]] = [part.start for part in window or self.window]
        offset[self.axes[:-2]] = plane.index if plane else 0
        corner = image.data_to_world(offset * step + (step - 1) / 2)
        return {
            "scale": image.scale * step,
            "rotate": image.rotate,
            "shear": image.shear,
            "translate": image.affine.inverse(corner),
            "affine": image.affine.affine_matrix,
            "units": image.units,
        }

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A view with the image layer's axes, in which all channels are the same memory."""
        values = values[(None,) * (len(self.axes) - values.ndim)]
        if (axis := self.channels.axis) is None:
            return values
        shape = np.insert(values.shape, axis, self.channels.layers[0].level_shapes[0][axis])
        return np.lib.stride_tricks.as_strided(values, shape, np.insert(values.strides, axis, 0))

    def _in_view(self, viewer: Viewer, level: int, margin: float) -> Window:
        image, shape = self.channels.layers[0], np.array(self.picture.shapes[level])
        height, width = viewer.canvas.viewbox_size(viewer.layers)
        corners = [(y, x) for y in (0, height) for x in (0, width)]
        points = np.array([image.world_to_data(viewer.canvas_to_world(at)) for at in corners])
        points = (points[:, self.axes[-2:]] + 0.5) * shape / self.picture.shapes[0]
        low, high = points.min(axis=0).clip(0, shape), points.max(axis=0).clip(0, shape)
        half = np.minimum(high - low, _MOST_SIDE / (1 + 2 * _MARGIN)) * (0.5 + margin)
        ends = np.rint((low + high) / 2 + np.outer([-1, 1], half)).clip(0, shape).astype(int)
        return slice(*ends[:, 0].tolist()), slice(*ends[:, 1].tolist())

    def _shape(self, window: Window) -> tuple[int, ...]:
        return *self.picture.slices, *(part.stop - part.start for part in window)

    def _dense(self, strokes: _Strokes) -> np.ndarray:
        labels = np.zeros(self._shape(strokes.window), np.uint8)
        for index, sheet in strokes.sheets.items():
            labels[index] = sheet[strokes.window]
        return labels

    def _move(self, strokes: _Strokes) -> None:
        self._strokes = strokes
        if layer := self.layer:
            mode = layer.mode
            layer.editable = False  # This empties the history, whose places are the old window's.
            layer.data = self.spread(self._dense(strokes))
            place(layer, self.placement())
            layer.mode = mode

    def _note_data(self) -> None:
        if self.layer is not None:
            data, axis = self.layer.data, self.channels.axis
            labels = data if axis is None else data[(slice(None),) * axis + (0,)]
            self._strokes = replace(self._strokes, labels=labels)


def place(layer: Layer, placement: dict[str, Any]) -> None:
    """Set those of a layer's transforms that differ, since each makes napari redraw it."""
    for name, value in placement.items():
        own = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
        if not (own == value if name == "units" else np.allclose(own, value, 1e-12, 1e-12)):
            setattr(layer, name, value)
