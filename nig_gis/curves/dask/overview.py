"""What must be known of a whole partitioned layer before any of it is smoothed."""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import dask
import numpy as np
import shapely
from pyproj import CRS

from nig_gis.core.arrays import Points, as_xy
from nig_gis.core.distances import Distance, parse_distance
from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries
from nig_gis.curves.dask.tiling import Tiling
from nig_gis.curves.input.frames import Cover, Frame, chosen_frame
from nig_gis.curves.input.inputs import extended
from nig_gis.curves.input.paths import Paths
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.input.survey import Survey

_SAMPLE = 2000  # vertices of each partition
_REACH = 5.0  # tolerances: two borders this far apart cannot meet


@dataclass(frozen=True)
class _Glimpse:
    rows: int
    vertices: int
    sample: Points
    hull: Points  # of everything
    polygon_hull: Points
    survey: Survey | None


@dataclass(frozen=True)
class Overview:
    crs: CRS | None
    rows: int
    survey: Survey
    tolerance: Distance
    tiling: Tiling
    frames: list[Frame]  # that the layer may have

    @classmethod
    def of(cls, partitions: list[Any], crs: CRS | None, asked: float | str | None) -> "Overview":
        """`partitions` are delayed arrays of valid geometries."""
        glimpses: list[_Glimpse] = dask.compute(
            [dask.delayed(_glimpse)(part, crs) for part in partitions]
        )[0]
        surveys = [(each.survey, each.vertices) for each in glimpses if each.survey]
        if not surveys:
            raise InputError(
                "The layer is empty or holds only points: smoothing needs polygons or lines."
            )
        surveys.sort(key=lambda pair: pair[0].detail)
        running = np.cumsum([vertices for _, vertices in surveys])
        survey = surveys[running.searchsorted(running[-1] / 2)][0]
        asked = survey.detail if asked is None else asked
        tolerance = parse_distance(asked, "tolerance", crs, survey.cell)

        hull = np.concatenate([each.hull for each in glimpses])
        sample = np.concatenate([each.sample for each in glimpses])
        weights = np.concatenate(
            [
                np.full(len(each.sample), each.vertices / max(len(each.sample), 1))
                for each in glimpses
            ]
        )
        probes = np.append(hull, sample)
        ruler = Ruler.over(probes, tolerance, crs)
        working = ruler.to_working(probes)
        scales = ruler.scales(working)
        reach = _REACH * np.array(
            [ruler.unit.real / scales.real.min(), ruler.unit.imag / scales.imag.min()]
        )
        bounds = np.append(as_xy(hull).min(axis=0), as_xy(hull).max(axis=0))
        tiling = Tiling.over(as_xy(sample), weights, bounds, reach, len(partitions))

        rows, corners = (
            sum(each.rows for each in glimpses),
            np.concatenate([each.polygon_hull for each in glimpses]),
        )
        frames = survey.frames(ruler, corners) if len(corners) and rows > 1 else []
        return cls(crs, rows, survey, tolerance, tiling, frames)

    def covers(self, geometries: Geometries) -> list[Cover]:
        """How a partition lies along each of the possible frames."""
        paths = Paths.of(geometries)
        return [frame.cover(paths) for frame in self.frames]

    def frame(self, covers: list[list[Cover]]) -> Frame | None:
        totals = (reduce(add, each) for each in zip(*covers, strict=True))
        return chosen_frame(self.frames, totals, is_raster=self.survey.grid is not None)[0]


def _glimpse(geometries: Geometries, crs: CRS | None) -> _Glimpse:
    paths = Paths.of(geometries)
    points = paths.points
    polygons = paths.parts[shapely.get_dimensions(paths.parts) == 2]
    survey = Survey.of(paths, crs) if extended(paths).any() else None
    sample = points[:: len(points) // _SAMPLE + 1].copy()
    return _Glimpse(
        len(geometries), len(points), sample, _hull(paths.parts), _hull(polygons), survey
    )


def _hull(parts: Geometries) -> Points:
    hull = shapely.convex_hull(shapely.geometrycollections(parts)) if len(parts) else None
    return shapely.get_coordinates(hull) @ np.array([1, 1j])
