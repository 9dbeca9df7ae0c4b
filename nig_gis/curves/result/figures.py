"""The figures of a result, and the line that sums them up."""

from dataclasses import dataclass, replace

from pyproj import CRS

from nig_gis.core.distances import Distance


@dataclass(frozen=True)
class Figures:
    """What a summary says of a result. Those of a layer's parts add up to the layer's."""

    shift: float = 0.0  # the largest, in the unit of the tolerance
    area_change: float = 0.0  # the largest
    hairlines: int = 0
    unsmoothed: float = 0.0  # the length that had to stay as it was
    length: float = 0.0

    def __add__(self, other: "Figures") -> "Figures":
        return Figures(
            max(self.shift, other.shift),
            max(self.area_change, other.area_change),
            self.hairlines + other.hairlines,
            self.unsmoothed + other.unsmoothed,
            self.length + other.length,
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


def remarks(hairlines: int, unsmoothed: float) -> str:
    """What a summary adds about a dirty layer."""
    closed = (
        f"; {hairlines:,} hairline gap{'s or overlaps' if hairlines > 1 else ' or overlap'} closed"
    )
    left = f"; {100 * unsmoothed:.2g}% of the boundary left unsmoothed"
    return (closed if hairlines else "") + (left if unsmoothed else "")


def dropped_remark(rows: int) -> str:
    return f"; {rows:,} row{'s' * (rows > 1)} under the minimum area dropped" if rows else ""
