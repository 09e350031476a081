"""The names and colours that a user has given to classes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from mottle.api.model import Model
from mottle.core.errors import MottleError
from mottle.core.legend import MOST_CLASSES
from mottle.core.palette import class_palette

# In a file of strokes, 255 stands for the white of a mask.
MOST_PAINTED = MOST_CLASSES - 1


@dataclass
class ClassList:
    """`names` and "#rrggbb" `colors` by class number. A list has at least `least` classes."""

    names: dict[int, str] = field(default_factory=dict)
    colors: dict[int, str] = field(default_factory=dict)
    least: int = 2

    def __len__(self) -> int:
        return max([self.least, *self.names, *self.colors])

    def name(self, number: int) -> str:
        """A class's name, which is "class 1" until it is given one."""
        return self.names.get(number, f"class {number}")

    def all_names(self, count: int) -> list[str]:
        """Those of the first `count` classes."""
        return [self.name(number) for number in range(1, count + 1)]

    def all_colors(self, count: int) -> list[str]:
        """Likewise their colours, no two alike, and the same whatever the count."""
        given = [self.colors.get(number, "") for number in range(1, max(count, len(self)) + 1)]
        return [f"#{row.tobytes().hex()}" for row in class_palette(given)[1 : count + 1]]

    def rename(self, number: int, name: str) -> None:
        """Name a class, or with "" take its name away."""
        name = " ".join(name.split())
        if not name.isprintable():
            raise MottleError(f"a class's name must be one line of text, not {name!r}")
        if name != self.name(number) and name in self.all_names(MOST_CLASSES):
            raise MottleError(f"another class has the name {name}")
        self.names.pop(number, None)
        if name and name != self.name(number):
            self.names[number] = name

    def take(self, names: Mapping[int, str], colors: Mapping[int, str]) -> None:
        """Those of a file. Any class that had one of its names loses it."""
        self.names = {n: name for n, name in self.names.items() if name not in names.values()}
        self.names |= {n: name for n, name in names.items() if name not in ("", f"class {n}")}
        self.colors |= {n: color for n, color in colors.items() if color}

    def take_from(self, model: Model) -> None:
        """Exactly those of a model."""
        self.names, self.colors = {}, {}
        self.take(dict(enumerate(model.names, 1)), dict(enumerate(model.colors, 1)))

    def given_to(self, model: Model) -> Model:
        """A copy of a model, with these names and colours."""
        names = tuple(self.names.get(number, "") for number in range(1, model.n_classes + 1))
        return replace(model, names=names, colors=tuple(self.all_colors(model.n_classes)))
