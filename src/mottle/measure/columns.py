"""The columns that a table of regions or objects may have, and what each needs to be measured."""

from collections.abc import Iterable
from dataclasses import dataclass

from mottle.core.errors import MottleError

# Each group of columns in its usual place, with the sums or shapes that it needs. A group's
# columns have its name, or that and an ending.
_NEEDS: dict[str, tuple[str, ...]] = {
    "pixels": (), "area": (), "diameter": (), "unit": (), "centroid": (), "aspect_ratio": (),
    "orientation": (), "mean": ("pixels",), "class": ("classes",), "confidence": ("confidence",),
    "perimeter": ("shape",), "circularity": ("shape",), "solidity": ("shape",),
    "feret": ("shape",), "touches_edge": ("rim",), "std": ("pixels",), "embedding": ("embedding",),
}  # fmt: skip
_USUAL = tuple(name for name in _NEEDS if name != "embedding")
_WITH_UNITS = {"area", "diameter", "centroid", "perimeter", "feret"}


@dataclass(frozen=True)
class Columns:
    """The `names` of some columns, or of groups of them."""

    names: tuple[str, ...] = _USUAL

    @classmethod
    def check(cls, columns: str | Iterable[str] | None) -> "Columns":
        """From a caller's names, which may be lists with commas. "all" is every group."""
        if columns is None:
            return cls()
        lists = (
            [columns] if isinstance(columns, str) or not isinstance(columns, Iterable) else columns
        )
        names = [name.strip() for each in lists for name in str(each).split(",")]
        for name in names:
            if name != "all" and not _group(name):
                raise MottleError(f"there is no column {name!r}: choose from {', '.join(_NEEDS)}")
        return cls(tuple(_NEEDS if "all" in names else names))

    @property
    def is_preset(self) -> bool:
        """Whether they are the usual ones or all, and not a caller's own choice."""
        return set(_USUAL) <= set(self.names)

    @property
    def groups(self) -> list[str]:
        """Those that must be computed, in their usual order. Lengths come with their unit."""
        wanted = set(map(_group, self.names))
        return [
            name for name in _NEEDS if name in wanted or (name == "unit" and wanted & _WITH_UNITS)
        ]

    @property
    def needs(self) -> set[str]:
        """The maps to be summed, and "shape" if the labels' outlines are read."""
        return {need for group in self.groups for need in _NEEDS[group]}

    def including(self, *names: str) -> "Columns":
        """With these too."""
        return Columns(tuple(dict.fromkeys((*self.names, *names))))

    def pick(self, group: str, found: Iterable[str]) -> list[str]:
        """Which of a group's columns were asked for."""
        found = list(found)
        if group in self.names or group == "unit":
            return found
        asked = [name for name in self.names if _group(name) == group]
        if unknown := set(asked) - set(found):
            raise MottleError(f"there is no column {min(unknown)!r}: it has {', '.join(found)}")
        return [name for name in found if name in asked]


SIZES = Columns(("diameter",))


def _group(name: str) -> str:
    name = {"area_unit": "unit", "volume_unit": "unit", "volume": "area"}.get(name, name)
    return next((group for group in _NEEDS if f"{name}_".startswith(f"{group}_")), "")
