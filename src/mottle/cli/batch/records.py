"""Remember what made each output, so that a batch resumes and never keeps a stale file.

A hidden folder beside the outputs holds one small record for each stem.
"""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import AcquireReturnProxy, FileLock

from mottle.core.errors import MottleError
from mottle.io.atomic import write_atomically
from mottle.io.scratch import scratch_folder
from mottle.io.sidecars import AUXILIARY, find_sidecars

FOLDER = ".mottle"
_STAGES = "work"
# A turn takes under a millisecond, and every image of a batch waits for one.
_POLL_SECONDS = 0.001
_KEPT = ("source", "part", "content", "outputs", "summary")
# Larger files are known by their size and time: to read them all would slow a resumed batch.
_MOST_HASHED_BYTES = 1 << 28


@dataclass
class Record:
    """The files of one stem.

    `source` is the input's path from the outputs' folder, `content` its identity, and `part`
    the page that was read. `outputs` maps a file's name to the recipe that made it and to its own
    identity.
    """

    directory: Path
    stem: str
    source: str = ""
    content: str = ""
    outputs: dict[str, list[str]] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    part: str = ""
    moved_from: str | None = None

    @classmethod
    def read(cls, directory: Path, stem: str) -> "Record":
        """The stem's record, less the files that are gone. Without one, no file is current."""
        try:
            record = cls(directory, stem, **json.loads(cls(directory, stem)._path.read_bytes()))
            record.outputs = {n: o for n, o in record.outputs.items() if (directory / n).exists()}
        except (OSError, ValueError, TypeError, AttributeError):
            return cls(directory, stem)
        return record

    @classmethod
    def read_all(cls, directory: Path) -> Iterator["Record"]:
        """Every record in a folder of outputs."""
        for path in sorted((directory / FOLDER).glob("*.json")):
            yield cls.read(directory, path.stem)

    def is_current(self, name: str, recipe: str) -> bool:
        """Whether a file is there, made by this recipe, and unchanged since."""
        made = self.outputs.get(name)
        return made is not None and made == [recipe, identify(self.directory / name)]

    def check_free(self, name: str, recipe: str) -> None:
        """Refuse to replace a file, saying why it is not current."""
        if not os.path.lexists(self.directory / name):
            return
        if name not in self.outputs:
            why = "exists, and there is no record of what made it"
        elif self.outputs[name][0] != recipe:
            why = "was made with other settings or from another version of its input"
        else:
            why = "was changed after it was written"
        raise MottleError(f"{self.directory / name} {why}: give --overwrite, or another -o")

    @contextlib.contextmanager
    def replacing(self, recipes: Mapping[str, str]) -> Iterator[dict[str, Path]]:
        """Yield a hidden path for each name. They take their final names if all goes well."""
        with scratch_folder(self.directory / FOLDER / _STAGES) as stage:
            try:
                yield {name: stage / name for name in recipes}
            except MottleError as error:
                raise MottleError(str(error).replace(str(stage), str(self.directory))) from error
            self.outputs |= {name: [made, identify(stage / name)] for name, made in recipes.items()}
            with exclusive(self.directory, "publish"):
                self._publish(stage, recipes)

    def _publish(self, stage: Path, names: Iterable[str]) -> None:
        """The record goes first, so that a kill leaves no file that it wrongly vouches for."""
        other = Record.read(self.directory, self.stem)
        is_mine = other.source in (self.source, self.moved_from) and other.part == self.part
        if other.outputs and not is_mine:
            raise MottleError(f"another run has just taken the stem {self.stem}: run this again")
        write_atomically(self._path, json.dumps({key: getattr(self, key) for key in _KEPT}))
        for name in names:
            if (stage / name).is_dir():
                _remove(self.directory / name)
            (stage / name).replace(self.directory / name)
            _remove(self.directory / f"{name}{AUXILIARY}")
            for side in find_sidecars(stage / name, AUXILIARY)[:1]:
                side.replace(self.directory / side.name)

    @property
    def work_folder(self) -> Path:
        """Where a run in tiles keeps those that it has finished."""
        return self.directory / FOLDER / _STAGES / f"{self.stem}.tiles"

    @property
    def _path(self) -> Path:
        return self.directory / FOLDER / f"{self.stem}.json"


def exclusive(directory: Path, task: str) -> AcquireReturnProxy:
    """Take turns at a task with the other runs that write to a folder, for a `with` block."""
    return FileLock(directory / FOLDER / f"{task}.lock").acquire(poll_interval=_POLL_SECONDS)


def check_batch_files(
    directory: Path, task: str, stem: str, names: Iterable[str], recipe: str
) -> None:
    """Refuse to replace files of a whole batch that are not current, under the `task`'s lock."""
    with exclusive(directory, task):
        record = Record.read(directory, stem)
        for name in names:
            if not record.is_current(name, recipe):
                record.check_free(name, recipe)


def identify(path: Path) -> str:
    """A text that changes when a file's content does, or that of a folder's files."""
    if path.is_dir():
        stats = ((str(file.relative_to(path)), file.stat()) for file in sorted(path.rglob("*")))
        return digest([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats])
    stat = path.stat()
    if stat.st_size > _MOST_HASHED_BYTES or not path.is_file():  # A pipe would never end.
        return f"{stat.st_size} bytes at {stat.st_mtime_ns}"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*facts: object) -> str:
    """A short name for these facts, whose `repr` must hold all that matters of them."""
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
