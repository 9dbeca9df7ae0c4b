"""The figures of a result, and the line that sums them up."""

import math
from dataclasses import dataclass, replace

from pyproj import CRS

from nig_gis.core.distances import Cell, Distance
from nig_gis.curves.graph.graph import Graph

_WIDEST_SLIVER = 0.25  # tolerances, on average along it
_SLENDER = 30  # widths, round it
_FEWEST_SLIVER_SIDES = 6
_WIDEST_OF_MEAN = 2.5  # a sliver's greatest width, against its mean one


@dataclass(frozen=True)
class Figures:
    """What a summary says of a result. Those of a layer's parts add up to the layer's."""

    shift: float = 0.0  # the largest, in the unit of the tolerance
    area_change: float = 0.0  # the largest
    hairlines: int = 0
    unsmoothed: float = 0.0  # the length that had to stay as it was
    length: float = 0.0
    sliver_sides: int = 0  # of long, thin gaps or overlaps between polygons
    widest_sliver: float = 0.0  # in tolerances

    @classmethod
    def of_graph(cls, graph: Graph, cell: Cell | None) -> "Figures":
        if cell is not None:  # a narrow gap between cells is nodata
            return cls(hairlines=graph.hairlines)
        borders = graph.borders
        lengths, widths = graph.gaps.sizes()
        is_shared = borders.junction[:, 0] != borders.junction[:, 1]
        widths = widths[is_shared & (widths < _WIDEST_SLIVER) & (lengths > _SLENDER * widths)]
        widest = widths.max(initial=0)
        return cls(hairlines=graph.hairlines, sliver_sides=len(widths), widest_sliver=widest)

    def __add__(self, other: "Figures") -> "Figures":
        return Figures(
            max(self.shift, other.shift),
            max(self.area_change, other.area_change),
            self.hairlines + other.hairlines,
            self.unsmoothed + other.unsmoothed,
            self.length + other.length,
            self.sliver_sides + other.sliver_sides,
            max(self.widest_sliver, other.widest_sliver),
        )

    @property
    def unsmoothed_share(self) -> float:
        return self.unsmoothed / self.length if self.unsmoothed else 0.0

    def line(self, rows: int, tolerance: Distance, crs: CRS | None) -> str:
        shift = replace(tolerance, value=self.shift).describe(crs)
        return (
            f"{rows:,} feature{'s' * (rows != 1)}, tolerance {tolerance.describe(crs)}, largest"
            f" shift {shift}, largest area change {self.area_change:.3%}"
            + remarks(self.hairlines, self.unsmoothed_share)
        )

    def sliver_remark(self, tolerance: Distance) -> str:
        """A value for `clean`, if several slivers lie between polygons."""
        if self.sliver_sides < _FEWEST_SLIVER_SIDES:
            return ""
        enough = _WIDEST_OF_MEAN * self.widest_sliver * tolerance.value
        step = 10.0 ** math.floor(math.log10(enough))
        value = f"{math.ceil(enough / step) * step:.10g}{'m' * tolerance.on_ground}"
        return f"; slivers lie between neighbours, which a clean of {value} would close"


def remarks(hairlines: int, unsmoothed: float) -> str:
    """What a summary adds about a dirty layer."""
    closed = (
        f"; {hairlines:,} hairline gap{'s or overlaps' if hairlines > 1 else ' or overlap'} closed"
    )
    left = f"; {100 * unsmoothed:.2g}% of the boundary left unsmoothed"
    return (closed if hairlines else "") + (left if unsmoothed else "")


def dropped_remark(rows: int) -> str:
    return f"; {rows:,} row{'s' * (rows > 1)} under the minimum area dropped" if rows else ""
