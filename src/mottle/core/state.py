"""A model's state: a flat set of named arrays, numbers and texts, checked as each is read."""

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol, Self, TypeVar

import numpy as np

from mottle.core.errors import MottleError, check_number, check_whole

Item = TypeVar("Item")

# Squares and sums of larger values could overflow float32.
_LARGEST = 1e9


class State:
    """Values from a file. Each getter raises `MottleError` for one that is missing or unfit."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def has(self, part: str) -> bool:
        """Whether an optional part is there: any value that is named "part.something"."""
        return any(name.startswith(f"{part}.") for name in self._values)

    def number(self, name: str, **limits: float) -> float:
        """A finite number, within any of the limits `least`, `above` and `most`."""
        check_number(name, self._get(name), **limits)
        return self._get(name)

    def whole(self, name: str, *, least: int = 1, most: int | None = None) -> int:
        """A whole number in range."""
        check_whole(name, self._get(name), least=least, most=most)
        return self._get(name)

    def choice(self, name: str, *options: Any) -> Any:
        """One of the options."""
        value = self._get(name)
        if not any(type(value) is type(option) and value == option for option in options):
            raise MottleError(f"{name} must be one of {', '.join(map(repr, options))}")
        return value

    def text(self, name: str) -> str:
        """One line of text."""
        value = self._get(name)
        if not (isinstance(value, str) and value.isprintable()):
            raise MottleError(f"{name} must be one line of text")
        return value

    def items(self, name: str, kind: type[Item]) -> tuple[Item, ...]:
        """A list of texts or of numbers."""
        value = self._get(name)
        if not (isinstance(value, list | tuple) and all(type(item) is kind for item in value)):
            raise MottleError(f"{name} must be a list of {kind.__name__}")
        return tuple(value)

    def array(
        self,
        name: str,
        *shape: int | range,
        dtype: str = "float32",
        least: float = -_LARGEST,
        most: float = _LARGEST,
    ) -> np.ndarray:
        """An array whose sides each equal a number or lie in a range, and whose values do too."""
        value = self._get(name)
        if not isinstance(value, np.ndarray) or value.dtype != dtype:
            raise MottleError(f"{name} must be an array of {dtype}")
        sides = [side if isinstance(side, range) else (side,) for side in shape]
        if value.ndim != len(sides) or any(n not in sides[at] for at, n in enumerate(value.shape)):
            raise MottleError(f"{name} has the wrong shape, {value.shape}")
        if not (np.isfinite(value) & (value >= least) & (value <= most)).all():
            raise MottleError(f"{name} must hold finite values from {least:g} to {most:g}")
        return value

    def _get(self, name: str) -> Any:
        if name not in self._values:
            raise MottleError(f"{name} is missing")
        return self._values[name]


class Stored(Protocol):
    """A classifier that a model file can hold, under the name of its `recipe`."""

    recipe: ClassVar[str]

    def to_state(self) -> dict[str, Any]:
        """The named values that a model file stores."""

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The classifier whose `to_state` gave these values."""


def prefixed(**parts: Any) -> dict[str, Any]:
    """The fields of each part that is not None, named "part.field"."""
    present = {name: vars(part) for name, part in parts.items() if part is not None}
    return {f"{name}.{key}": each for name, own in present.items() for key, each in own.items()}


def up_to(most: int) -> range:
    """The sides from 1 to `most`, for `State.array`."""
    return range(1, most + 1)
