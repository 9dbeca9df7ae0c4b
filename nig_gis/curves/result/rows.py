"""Smoothed rows, with what was measured of each."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import Flags, Floats
from nig_gis.core.geometries import Geometries
from nig_gis.curves.graph.areas import row_areas
from nig_gis.curves.input.paths import Paths
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.result.figures import Figures


@dataclass(frozen=True)
class Rows:
    """Lengths are in tolerances."""

    geometries: Geometries  # None where a row could not be smoothed
    shift: Floats
    area_change: Floats
    length: Floats
    unsmoothed: Floats  # of that length
    smoothed_paths: Floats
    own_networks: Floats  # of those paths

    @classmethod
    def of(
        cls,
        paths: Paths,
        geometries: Geometries,
        smoothed: Flags,
        *,
        shifts: Floats,
        areas: tuple[Floats, Floats],
        lengths: Floats,
        unsmoothed: Floats,
        own_networks: Flags,
    ) -> "Rows":
        """From figures by path. `areas` are those before and after."""
        shift, change = np.zeros((2, len(geometries)))
        np.maximum.at(shift, paths.row, shifts)
        before, after = (row_areas(paths, each) for each in areas)
        np.divide(after - before, before, out=change, where=before > 0)
        by_path = (lengths, unsmoothed, smoothed, own_networks)
        sums = np.array([np.bincount(paths.row, each, len(shift)) for each in by_path])
        return cls(
            geometries,
            shift,
            change,
            *sums,
        )

    @classmethod
    def unchanged(cls, geometries: Geometries) -> "Rows":
        return cls(geometries, *np.zeros((6, len(geometries))))

    @classmethod
    def together(cls, chunks: list["Rows"]) -> "Rows":
        return cls(
            *map(np.concatenate, zip(*(vars(each).values() for each in chunks), strict=True))
        )

    def first(self, count: int) -> "Rows":
        return Rows(*(values[:count] for values in vars(self).values()))

    def figures(self, ruler: Ruler) -> Figures:
        return Figures(
            shift=float(self.shift.max(initial=0) * ruler.tolerance.value),
            area_change=float(np.abs(self.area_change).max(initial=0)),
            unsmoothed=self.unsmoothed.sum(),
            length=self.length.sum(),
        )
