"""What one slice leaves for the outputs of its stack, and how objects are numbered through them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mottle.io.packing import pack, unpack
from mottle.measure.objects import Measuring, ObjectRule, Pieces
from mottle.measure.sums import Sums, by_part, sum_labels
from mottle.measure.tables import Table
from mottle.measure.volumes import Links, Section, number_volume
from mottle.outputs.products import InMemory, WholeResult

# A relief is kept in steps of one over this.
_RELIEF_STEPS = 8


@dataclass
class SliceObjects:
    """A slice's packed objects. In a volume they are sections, with their relief and sums."""

    labels: bytes = b""
    pieces: Pieces = field(default_factory=Pieces.none)
    relief: bytes = b""
    sums: Sums = field(default_factory=dict)
    table: Table = field(default_factory=dict)

    @classmethod
    def find(cls, result: WholeResult, measuring: Measuring, *, measured: bool) -> "SliceObjects":
        """Those of a rule whose `volume` is settled."""
        rule, image = measuring.rule, result.image
        products = InMemory(result, measuring)
        if not rule.volume:
            count = int(products.objects.max())
            table = (
                products.table("objects", measuring.columns.including("diameter"))
                if measured
                else {}
            )
            return cls(pack(products.objects), Pieces(*np.ones((3, count))), table=table)
        labels, relief = result.part_class(rule)
        pieces = Pieces.of(labels, relief, products.map("rim"))
        asked = measuring.columns.needs, products.map, result.model.n_classes, image
        sums = sum_labels(labels, *asked) if measured else {}
        return cls(
            pack(labels), pieces, pack((relief * _RELIEF_STEPS + 0.5).astype(np.uint32)), sums
        )

    def section(self, shape: tuple[int, int]) -> Section:
        """Its labels and relief."""
        relief = unpack(self.relief, shape) * np.float32(1 / _RELIEF_STEPS)
        return Section(unpack(self.labels, shape), relief)


def link_slices(near: SliceObjects, far: SliceObjects, shape: tuple[int, int]) -> Links:
    """How the sections of two slices go on from one to the other."""
    return Links.between(near.section(shape), far.section(shape))


def number_slices(
    pieces: Sequence[Pieces], links: Sequence[Links], depth: int, rule: ObjectRule
) -> list[np.ndarray]:
    """For each slice, 0 and then the object of each of its labels. Numbers run on through them.

    Each `depth` slices are a volume, in which `links[i]` join slices i and i + 1.
    """
    numbers, total = [], 0
    for start in range(0, len(pieces), depth):
        own = pieces[start : start + depth]
        counts = [len(each.pixels) for each in own]
        found = np.arange(1, sum(counts) + 1)
        if rule.volume:
            found = number_volume(own, links[start : start + depth - 1], rule)
        found, total = np.where(found, found + total, 0), total + int(found.max(initial=0))
        numbers += by_part(found, counts)
    return numbers


def join_tables(parts: Iterable[tuple[dict[str, Any], Table]]) -> Table:
    """Tables one under another, each after columns of one value that tell where it is from."""
    rows = [
        {name: np.full(len(next(iter(table.values()))), at) for name, at in place.items()} | table
        for place, table in parts
        if table
    ]
    return {name: np.concatenate([table[name] for table in rows]) for name in rows[0]}
