"""A table of single parts, which the partitions of a layer send each other."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import shapely

from nig_gis.core.arrays import Flags, Floats, Ints
from nig_gis.core.geometries import Geometries, single_parts

CHUNK_SHIFT = 32  # the bits of a part's or a row's number that count within its partition
OUTWARD = np.array([-1, -1, 1, 1])  # times a margin, to add to bounds

_VERTEX_BYTES, _SHAPE_BYTES = 24, 300


def size_in_memory(shapes: Geometries) -> int:
    """What GEOS holds, which Dask must know to spill in time."""
    return int(
        _VERTEX_BYTES * shapely.get_num_coordinates(shapes).sum() + _SHAPE_BYTES * len(shapes)
    )


@dataclass(frozen=True)
class Parts:
    """Numbers rise through the whole layer, so that any choice of parts has the layer's order."""

    shapes: Geometries
    number: Ints
    row: Ints

    @staticmethod
    def of(geometries: Geometries, chunk: int = 0) -> "Parts":
        shapes, row = single_parts(geometries)
        first = chunk << CHUNK_SHIFT
        return Parts(shapes, first + np.arange(len(row)), first + row)

    @classmethod
    def joined(cls, tables: list[Self]) -> Self:
        columns = zip(*(vars(table).values() for table in tables), strict=True)
        whole = type(tables[0])(*map(np.concatenate, columns))
        return whole.taken(whole.number.argsort(kind="stable"))

    def __sizeof__(self) -> int:
        return size_in_memory(self.shapes)

    def taken(self, chosen: Flags | Ints) -> Self:
        return type(self)(*(column[chosen] for column in vars(self).values()))

    @property
    def own_row(self) -> Ints:
        """Each part's row in its partition."""
        return self.row & (1 << CHUNK_SHIFT) - 1

    @property
    def polygons(self) -> Self:
        return self.taken(shapely.get_dimensions(self.shapes) == 2)

    def boxes(self, margin: float = 0.0) -> Floats:
        return shapely.bounds(self.shapes) + margin * OUTWARD

    def as_boxes(self, margin: float) -> Self:
        return replace(self, shapes=shapely.box(*self.boxes(margin).T))

    def meeting(self, boxes: Floats) -> Self:
        """The parts whose bounds meet any of the boxes."""
        return self.taken(np.unique(shapely.STRtree(self.shapes).query(shapely.box(*boxes.T))[1]))
