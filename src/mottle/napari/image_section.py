"""Choose an image, and segment it."""

import math
from functools import partial
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QLabel, QSlider, QSpinBox

from mottle.api.painting.classes import MOST_PAINTED
from mottle.core.words import counted
from mottle.napari.channels import Channels, list_channels
from mottle.napari.controls import Section, button, check, choice, fill, note
from mottle.napari.outputs import CLASSES, DOUBT, REGIONS
from mottle.napari.reader import add_layers, read_layers
from mottle.napari.studio import Studio
from mottle.napari.worker import Job

_STEPS = 200
_TIPS = {
    CLASSES: "Which pixels are the same kind of stuff",
    REGIONS: "Outlines of connected things",
    DOUBT: "Magenta where Mottle is unsure: a stroke there helps most",
}


class ImageSection(Section):
    """The image and its channels, the Segment button, and what is shown."""

    def __init__(self, studio: Studio) -> None:
        super().__init__(studio, "1. Image")
        self._ways: list[Channels] = []
        self.images = choice("The layer to work on", self._choose)
        self.channels = choice(
            "What the image's channels are. To take only some layers, select them in the list",
            lambda at: studio.easel.read_as(self._ways[at]),
        )
        self.open = button("Open…", "Read files as the mottle command reads them", self._open)
        self.segment = button(
            "Segment",
            "Find classes and regions. It needs no strokes",
            lambda: studio.segment(self.count.value() if self.count.value() > 1 else None),
        )
        self.count = QSpinBox(minimum=1, maximum=MOST_PAINTED, suffix=" classes")
        self.count.setSpecialValueText("auto classes")
        self.count.setToolTip("How many classes to find when there are no strokes")
        self.shown = {kind: check(kind, tip) for kind, tip in _TIPS.items()}
        for kind, box in self.shown.items():
            box.clicked.connect(partial(self._toggle, kind))
        self.detail = QSlider(Qt.Orientation.Horizontal)
        self.detail.setMaximum(_STEPS)
        self.detail.valueChanged.connect(self._cut)
        self.n_regions, self.place = QLabel(), note()
        self.n_regions.setMinimumWidth(85)
        self.add_row(self.images, self.open, stretch=0)
        self.add_row("Channels", self.channels, stretch=1)
        self.add_row(self.segment, self.count)
        self.add_row("Show", *self.shown.values())
        self.add_row("Detail", self.detail, self.n_regions, stretch=1)
        self.add_row(self.place)
        studio.easel.listed.connect(self.refresh)

    def refresh(self) -> None:
        studio, cut = self.studio, self.studio.found.cut
        canvas, images = studio.easel.current, studio.easel.images()
        first = canvas.channels.layers[0] if canvas else None
        is_listed = canvas is not None and first in images
        fill(self.images, [own.name for own in images], images.index(first) if is_listed else -1)
        self._ways, way = [], -1
        if canvas and is_listed:
            ways = list_channels(first, images, studio.viewer.layers.selection)
            self._ways = list(dict.fromkeys([*ways, canvas.channels]))
            way = self._ways.index(canvas.channels)
        fill(self.channels, list(map(str, self._ways)), way)
        self.channels.setEnabled(len(self._ways) > 1)
        self.segment.setEnabled(is_listed)
        self.count.setEnabled(not studio.found.n_marked)
        for kind, box in self.shown.items():
            box.setChecked(kind in studio.wishes.kinds)
        cut = cut if REGIONS in studio.wishes.kinds else None
        self.detail.setEnabled(cut is not None)
        self.n_regions.setText(counted(cut.count, "region") if cut else "")
        if cut and studio.wishes.n_regions is None:
            self.detail.blockSignals(True)
            self.detail.setValue(round(_STEPS * math.log(cut.count, max(cut.most, 2))))
            self.detail.blockSignals(False)
        self.place.setVisible(is_slide := bool(canvas and len(canvas.picture.shapes) > 1))
        if canvas and is_slide:
            factor = canvas.picture.downsample(canvas.level)
            scale = "full resolution" if factor == 1 else f"1/{factor:.3g} of full resolution"
            self.place.setText(f"Working on what is in view, at {scale}.")

    def open_files(self, paths: list[Path]) -> None:
        """Read files off the interface's thread, and add their layers."""

        def job(path: Path) -> Job:
            yield partial(add_layers, self.studio.viewer, read_layers(path))

        for path in paths:
            self.studio.run(job(path))

    def _open(self) -> None:
        self.open_files(list(map(Path, QFileDialog.getOpenFileNames(self, "Open images")[0])))

    def _choose(self, at: int) -> None:
        self.studio.easel.choose(self.studio.easel.images()[at])

    def _toggle(self, kind: str, *_: bool) -> None:
        self.studio.wish(kinds=self.studio.wishes.kinds ^ {kind})

    def _cut(self, step: int) -> None:
        if cut := self.studio.found.cut:
            self.studio.wish(n_regions=round(cut.most ** (step / _STEPS)))
