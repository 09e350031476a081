"""Tiles of an image, and the larger windows that must be read to compute them."""

from dataclasses import dataclass

from mottle.core.windows import Window, squares


@dataclass(frozen=True)
class Reach:
    """How far beyond a tile a stage looks, and the multiple of pixels that it must start on."""

    halo: int
    alignment: int

    def around(self, core: slice, length: int) -> slice:
        """The run of the image that the stage needs."""
        start = max(0, core.start - self.halo) // self.alignment * self.alignment
        return slice(start, min(length, core.stop + self.halo))


@dataclass(frozen=True)
class Span:
    """One axis of what is read for a tile: runs of the image, laid end to end.

    `core` is the tile's place in them, and `first` the part that the model is applied to.
    """

    runs: tuple[slice, ...]
    core: slice
    first: slice

    @classmethod
    def around(cls, core: slice, length: int, reach: Reach, *others: Reach) -> "Span":
        """What to read for `core`, so that every reach is covered. Runs are aligned for the first.

        The model is applied to the first. Where its halo leaves the image, that goes on at the
        other side: the run is put where a method that wraps round the borders of what it is given
        will find it.
        """
        covered = [each.around(core, length) for each in (reach, *others)]
        halo, alignment = reach.halo, reach.alignment
        start = min(run.start for run in covered) // alignment * alignment
        stop = max(run.stop for run in covered)
        first = slice(covered[0].start - start, covered[0].stop - start)
        runs = [slice(start, stop)]
        if core.start < halo or core.stop + halo > length:
            head = -(-(stop if core.start < halo else halo) // alignment) * alignment
            tail = (length - halo) // alignment * alignment if core.start < halo else start
            runs = [slice(0, head), slice(tail, length)] if head < tail else [slice(0, length)]
            first = slice(0, sum(run.stop - run.start for run in runs))
        own = runs[0] if core.stop <= runs[0].stop else runs[1]
        shift = own.start - (0 if own is runs[0] else runs[0].stop)
        return cls(tuple(runs), slice(core.start - shift, core.stop - shift), first)


@dataclass(frozen=True)
class Tile:
    """A tile's place in the grid and in the image."""

    index: tuple[int, int]
    window: Window

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        rows, columns = self.window
        return rows.stop - rows.start, columns.stop - columns.start

    @property
    def origin(self) -> tuple[int, int]:
        """The row and column of its first pixel."""
        return self.window[0].start, self.window[1].start


def tiles(shape: tuple[int, ...], side: int) -> list[Tile]:
    """Square tiles that cover an image, row by row."""
    return [Tile((r.start // side, c.start // side), (r, c)) for r, c in squares(shape, side)]
