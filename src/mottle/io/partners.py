"""Find the file that goes with an image by its name, such as its mask or its strokes."""

from collections.abc import Iterable
from pathlib import Path

from mottle.core.errors import MottleError
from mottle.io.opening import is_zarr
from mottle.io.suffixes import IMAGE_SUFFIXES, LABEL_ENDING, VECTOR_SUFFIXES


class Partners:
    """The label images and vector files in a folder, or one such file, apart from `images`.

    Each is named with its image's stem, or with that and an ending such as "_mask".
    """

    def __init__(self, path: Path, images: Iterable[Path] = ()) -> None:
        if not path.exists():
            raise MottleError(f"{path} does not exist")
        self.path, self.is_folder = path, path.is_dir() and not is_zarr(path)
        taken = {image.resolve() for image in images}
        listed = filter(_is_partner, list_folder(path)) if self.is_folder else [path]
        self.files = [file for file in listed if file.resolve() not in taken]
        self._by_stem: dict[str, list[Path]] = {}
        for file in self.files:
            for stem in {file.stem, LABEL_ENDING.sub("", file.stem)}:
                self._by_stem.setdefault(stem, []).append(file)

    def find(self, image: Path) -> list[Path]:
        """The other files that are named after an image. One with exactly its stem comes first."""
        named = self._by_stem.get(image.stem, [])
        found = [file for file in named if not (image.exists() and file.samefile(image))]
        return [file for file in found if file.stem == image.stem] or found


def list_folder(folder: Path) -> list[Path]:
    """What a folder holds, in order and without hidden files."""
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise MottleError(f"{folder}: {error.strerror}") from error


def _is_partner(path: Path) -> bool:
    suffixes = (*IMAGE_SUFFIXES, *VECTOR_SUFFIXES, ".npy", ".vrt", ".zarr")
    return path.suffix.lower() in suffixes
