"""Find the file that goes with an image by its name, such as its mask or its strokes."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

from mottle.io.opening import is_zarr
from mottle.io.suffixes import IMAGE_SUFFIXES, LABEL_ENDING, VECTOR_SUFFIXES


class Partners:
    """Some `files`, each named with an image's stem, or with that and an ending like "_mask"."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.files = list(files)
        self._by_stem: dict[str, list[Path]] = {}
        for file in self.files:
            for stem in {file.stem, LABEL_ENDING.sub("", file.stem)}:
                self._by_stem.setdefault(stem, []).append(file)

    @classmethod
    def of(cls, folder: Path) -> Self:
        """The pictures and the files of shapes in a folder."""
        suffixes = (*IMAGE_SUFFIXES, *VECTOR_SUFFIXES, ".npy")
        listed = (each for each in sorted(folder.iterdir()) if not each.name.startswith("."))
        return cls(each for each in listed if each.suffix.lower() in suffixes or is_zarr(each))

    def find(self, image: Path) -> list[Path]:
        """The files that are named for an image. One with its very stem comes before others."""
        found = self._by_stem.get(image.stem, [])
        return [file for file in found if file.stem == image.stem] or found
