"""The caller's wishes for how fine regions should be, and for the cost that merges them."""

from dataclasses import dataclass
from typing import Literal, get_args

from mottle.core.errors import MottleError, check_count

Merge = Literal["learned", "formula", "deep"]


def check_merge(merge: object, choices: tuple[str, ...] = get_args(Merge)) -> None:
    """Refuse anything but the name of one of these costs."""
    if merge not in choices:
        *others, last = (f'"{name}"' for name in choices)
        raise MottleError(f"merge must be {', '.join(others)} or {last}, not {merge!r}")


@dataclass(frozen=True)
class Detail:
    """A count or a scale of regions, as an area in pixels, and a least area. None is "choose"."""

    n_regions: int | None = None
    region_size: int | None = None
    min_size: int | None = None

    def __post_init__(self) -> None:
        check_count("n_regions", self.n_regions)
        check_count("region_size", self.region_size)
        check_count("min_size", self.min_size, least=0)
        if self.n_regions is not None and self.region_size is not None:
            raise MottleError("give n_regions or region_size, not both")

    @property
    def is_free(self) -> bool:
        """Whether both the count and the size are left to the method."""
        return self.n_regions is None and self.region_size is None

    def least_area(self, share: float, area: float) -> int:
        """`min_size`, or if none is given, a share of the area."""
        return round(share * area) if self.min_size is None else self.min_size
