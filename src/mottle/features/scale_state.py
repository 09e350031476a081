"""The flat state of a `ColorScale`. Every model file holds one, whatever its recipe."""

from typing import Any

from mottle.core.levels import Levels
from mottle.core.state import State, up_to
from mottle.features.color import ColorScale

MOST_BANDS = 1 << 16


def scale_to_state(scale: ColorScale) -> dict[str, Any]:
    """Its values, under names that start with "scale."."""
    names = "color", "full_scale", "low", "span", "axes", "tail_reach", "tail_slope"
    values = {name: getattr(scale, name) for name in names} | vars(scale.levels)
    return {f"scale.{name}": value for name, value in values.items()}


def scale_from_state(state: State) -> ColorScale:
    """The scale that `scale_to_state` was given."""
    low = state.array("scale.low", up_to(MOST_BANDS))
    return ColorScale(
        color=state.choice("scale.color", "srgb", "bands"),
        levels=Levels(
            state.text("scale.dtype"),
            state.number("scale.peak"),
            state.number("scale.white", least=0),
        ),
        full_scale=state.number("scale.full_scale", above=0),
        low=low,
        span=state.array("scale.span", len(low), least=0),
        axes=state.array("scale.axes", 3, len(low)),
        tail_reach=state.number("scale.tail_reach", least=0, most=1e6),
        tail_slope=state.number("scale.tail_slope", least=0, most=1),
    )
