"""The errors that Mottle raises for bad input, and the checks that most arguments share."""

import importlib
import math
import sys
from numbers import Integral, Real
from types import ModuleType


class MottleError(ValueError):
    """Input that Mottle cannot use. The message is one line and names the cause."""


class MottleWarning(UserWarning):
    """Something in the input that Mottle skipped, or could not honour."""


def check_count(name: str, value: object, *, least: int = 1, most: int | None = None) -> None:
    """Refuse anything but a whole number in range, or None, which means "choose for me"."""
    if value is None:
        return
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):  # type: ignore[operator]
        limits = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise MottleError(f"{name} must be a whole number {limits}, not {value!r}")


def check_whole(name: str, value: object, *, least: int = 1, most: int | None = None) -> None:
    """`check_count` for a number that cannot be left open."""
    if value is None:
        raise MottleError(f"{name} must be a whole number, not None")
    check_count(name, value, least=least, most=most)


def check_number(
    name: str,
    value: object,
    *,
    least: float = -math.inf,
    above: float = -math.inf,
    most: float = math.inf,
) -> None:
    """Refuse anything but a finite real number in range."""
    real = isinstance(value, Real) and not isinstance(value, bool)
    if not (real and least <= value <= most and above < value < math.inf):  # type: ignore[operator]
        limits = {"at least": least, "over": above, "at most": most}
        words = [f", {word} {limit:g}" for word, limit in limits.items() if math.isfinite(limit)]
        raise MottleError(f"{name} must be a finite number{''.join(words)}, not {value!r}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MottleError(
            f'this needs {module}, which is not installed: pip install "mottle[{extra}]"'
        ) from error


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` without importing the class's module: if it is not loaded, the answer is no."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
