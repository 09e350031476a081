"""Save and open the model and the strokes, and apply the model to a folder."""

import contextlib
import copy
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QProgressBar

from mottle.api.model import Model, load
from mottle.api.painting.classes import ClassList
from mottle.api.painting.files import OpenedStrokes, open_stroke_files, save_strokes, stroke_path
from mottle.api.painting.session import marked_classes
from mottle.core.errors import MottleError
from mottle.core.words import counted
from mottle.napari.batch import Batch
from mottle.napari.canvas import Canvas
from mottle.napari.controls import Section, button, note
from mottle.napari.notices import complain, confirm, inform, reporting
from mottle.napari.studio import Studio
from mottle.napari.worker import Job

_MODELS, _MODEL_NAME = "Mottle models (*.mottle)", "model.mottle"


class FileSection(Section):
    """Five buttons, and the progress of a batch."""

    def __init__(self, studio: Studio) -> None:
        super().__init__(studio, "4. Save and apply")
        self._last_folder: Path | None = None
        self.batch = Batch()
        self.batch.progress.connect(self._advance)
        self.batch.ended.connect(self._end)
        self.save_model = button("Save…", "For mottle segment --model", self._save_model)
        self.open_model = button("Open…", "Show a saved model's classes", self._open_model)
        self.save_strokes = button(
            "Save…", "A file for each image, in a folder", self._save_strokes
        )
        self.open_strokes = button(
            "Open…", "Those of the open images, from a folder", self._open_strokes
        )
        self.apply = button("Apply to a folder…", "Segment every image in a folder", self._apply)
        self.cancel = button("Cancel", "Stop. Finished images are kept", self.batch.cancel)
        self.progress, self.outcome = QProgressBar(), note()
        self.add_row("Model", self.save_model, self.open_model)
        self.add_row("Strokes", self.save_strokes, self.open_strokes)
        self.add_row(self.apply)
        self.add_row(self.progress, self.cancel, stretch=0)
        self.add_row(self.outcome)

    def refresh(self) -> None:
        has_model, is_running = self.studio.found.model is not None, self.batch.is_running
        self.save_model.setEnabled(has_model)
        self.open_strokes.setEnabled(self.studio.easel.current is not None)
        self.save_strokes.setEnabled(any(canvas.layer for canvas in self.studio.easel.canvases))
        self.apply.setEnabled(has_model)
        self.apply.setVisible(not is_running)
        self.progress.setVisible(is_running)
        self.cancel.setVisible(is_running)
        self.outcome.setVisible(bool(self.outcome.text()))

    def _save_model(self) -> None:
        def job(path: Path) -> Job:
            self.studio.current_model().save(path)
            yield partial(inform, f"saved the model as {path}")

        start = str(Path(self._start(), _MODEL_NAME))
        if path := QFileDialog.getSaveFileName(self, "Save the model", start, _MODELS)[0]:
            self._last_folder = Path(path).parent
            self.studio.run(job(Path(path)))

    def _open_model(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a model", self._start(), _MODELS)[0]:
            model, studio = load(path), self.studio
            self._last_folder = Path(path).parent
            named = ClassList()
            named.take_from(model)
            marked = marked_classes(studio.easel.sheets().values())
            if any(
                studio.classes.name(n) != named.name(n) for n in marked if n in studio.classes.names
            ):
                question = (
                    "The model has other names for the classes of your strokes. Take its names?"
                )
                if not confirm(self, question, "Open it"):
                    return
            studio.classes.take_from(model)
            studio.recolor()
            studio.use(model)

    def _save_strokes(self) -> None:
        def job(folder: Path) -> Job:
            paths = save_strokes(folder, [own.picture for own in written], sheets, classes)
            for canvas, path in zip(written, paths, strict=True):
                canvas.saved, canvas.file = marks[canvas], path
            yield partial(
                inform, f"saved the strokes of {counted(len(paths), 'image')} in {folder}"
            )

        easel, classes = self.studio.easel, copy.deepcopy(self.studio.classes)
        marks = {canvas: canvas.sheets() for canvas in easel.canvases}
        if not (folder := self._ask_folder("Save the strokes in a folder")):
            return
        # A file whose strokes have all been erased since must not bring them back.
        paths = {canvas: stroke_path(folder, canvas.picture) for canvas in marks}
        written = [own for own in marks if marks[own] or own.file == paths[own]]
        if not written:
            raise MottleError("there are no strokes to save")
        foreign = [
            paths[own].name for own in written if paths[own].exists() and own.file != paths[own]
        ]
        if not foreign or confirm(self, f"Replace {', '.join(foreign)}?", "Replace"):
            sheets = easel.sheets()
            self.studio.run(job(folder))

    def _open_strokes(self) -> None:
        def job(folder: Path) -> Job:
            opened = open_stroke_files(folder, [canvas.picture for canvas in canvases])
            yield partial(reporting(self._take_strokes), opened, canvases)

        easel = self.studio.easel
        canvases = list(dict.fromkeys(map(easel.canvas_of, easel.images())))
        if folder := self._ask_folder("Open the strokes in a folder"):
            self.studio.run(job(folder))

    def _take_strokes(self, opened: OpenedStrokes, canvases: list[Canvas]) -> None:
        studio = self.studio
        named = [own for own in canvases if own.picture in opened.files]
        lost = [
            own.picture.name for own in named if own.sheets() not in ({}, opened.of(own.picture)[1])
        ]
        if lost and not confirm(self, f"Replace your strokes on {', '.join(lost)}?", "Replace"):
            return
        studio.classes.take(opened.names, opened.colors)
        for canvas in named:
            level, canvas.saved = opened.of(canvas.picture)
            canvas.file = opened.files[canvas.picture]
            canvas.replace_strokes(level, canvas.saved)
            studio.strokes_layer(canvas)
        studio.recolor()
        studio.paint()
        studio.update()

    def _apply(self) -> None:
        def job(images: Path, output: Path) -> Job:
            yield partial(
                reporting(self._start_batch), self.studio.current_model(), images, output, options
            )

        canvas, objects = self.studio.canvas, self.studio.wishes.objects
        options = canvas.picture.reading(canvas.level)
        options += objects.options() if objects and self.studio.found.objects else []
        images = self._ask_folder("Choose the folder of images")
        if images and (output := self._ask_folder("Choose a folder for the outputs")):
            self.studio.run(job(images, output))

    def _start_batch(self, model: Model, images: Path, output: Path, options: list[str]) -> None:
        path, is_same = output / _MODEL_NAME, False
        with contextlib.suppress(MottleError):
            is_same = load(path).fingerprint == model.fingerprint
        if path.exists() and not is_same:
            question = f"{output} holds another model. Replace it and its outputs?"
            if not confirm(self, question, "Replace"):
                return
            options = [*options, "--overwrite"]
        model.save(path)
        self.outcome.setText("")
        self._advance("Starting", 0, 1)
        self.batch.start(
            ["segment", str(images), "--model", str(path), "-o", str(output), *options]
        )
        self.refresh()

    def _advance(self, title: str, done: int, total: int) -> None:
        self.progress.setRange(0, total)
        self.progress.setValue(done)
        self.progress.setFormat(f"{title} %v of %m" if total > 1 else title)

    def _end(self, summary: str, is_good: bool) -> None:
        self.outcome.setText(summary)
        (inform if is_good else complain)(summary)
        self.refresh()

    def _start(self) -> str:
        canvas = self.studio.easel.current
        beside = canvas and canvas.picture.path and canvas.picture.path.parent
        return str(self._last_folder or beside or "")

    def _ask_folder(self, title: str) -> Path | None:
        if not (folder := QFileDialog.getExistingDirectory(self, title, self._start())):
            return None
        self._last_folder = Path(folder).absolute()
        return self._last_folder
