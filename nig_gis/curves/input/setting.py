"""All that must be known of a whole layer before any of it is smoothed."""

from dataclasses import dataclass

import numpy as np
import shapely
from pyproj import CRS

from nig_gis.core.arrays import Points, as_xy
from nig_gis.core.distances import degrees_per_unit, in_degrees, parse_distance
from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries, single_parts
from nig_gis.curves.input.frames import Frame
from nig_gis.curves.input.framing import found_frame
from nig_gis.curves.input.inputs import Tracing
from nig_gis.curves.input.paths import Gather
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.input.sample import Sample
from nig_gis.curves.input.survey import Survey

_LOCK_MARGIN = 8.0  # working units round the layer; locks beyond cannot matter
_NOTHING: Geometries = np.empty(0, object)


@dataclass(frozen=True)
class Setting:
    survey: Survey
    ruler: Ruler
    frame: Frame | None
    cuts: Geometries  # lines that no curve may cross
    points: Points  # a fair sample of the layer's, with the outermost among them

    @classmethod
    def of(
        cls,
        gather: Gather,
        crs: CRS | None,
        tolerance: float | str | None,
        tracing: Tracing | None = None,
    ) -> "Setting":
        sample = Sample.of(gather)
        if not len(sample.starts):
            has_points = any(gather(lambda paths: (paths.dimension == 0).any()))
            what = "only points" if has_points else "nothing with an area or a length"
            raise InputError(f"The layer holds {what}: smoothing needs polygons or lines.")
        survey = tracing.survey if tracing else Survey.of(gather, sample, crs)
        asked = survey.detail if tolerance is None else tolerance
        ruler = Ruler.over(sample.points, parse_distance(asked, "tolerance", crs, survey.cell), crs)
        frame: Frame | None
        if tracing:
            # Curves that pass between the cell centres cannot leave a plain rectangle.
            is_plain = shapely.get_num_coordinates(tracing.outline).sum() == 5
            stays_inside = is_plain and survey.grid and survey.in_tolerances(ruler) > 0.97
            frame, cuts = tracing.frame, _NOTHING if stays_inside else tracing.outline
        else:
            (frame, is_open), cuts = found_frame(gather, survey, ruler), _NOTHING
            if frame and is_open:
                cuts = frame.lines[np.any(gather(frame.lined_sides), axis=0)]
        return cls(survey, ruler, frame, cuts, sample.points)

    @property
    def extent(self) -> float:
        """The longer side of the layer, in working units."""
        return float(np.ptp(as_xy(self.ruler.to_working(self.points)), axis=0).max())

    def barriers(self, lock: Geometries | None) -> Geometries:
        """All that no curve may cross: the lock, the rim of the world, and the cuts."""
        locks = [] if lock is None else [lock]
        if in_degrees(self.ruler.crs):
            locks.append(self._world_rim())
        return np.concatenate([*map(self._nearby_lines, locks), self.cuts])

    def _nearby_lines(self, lock: Geometries) -> Geometries:
        """The lock's lines, outlines and points, cut to the surroundings of the layer."""
        parts = shapely.force_2d(single_parts(lock)[0])
        parts = np.where(shapely.get_dimensions(parts) == 2, shapely.boundary(parts), parts)
        xy, margin = as_xy(self.points), _LOCK_MARGIN * self.ruler.unit
        low, high = complex(*xy.min(axis=0)) - margin, complex(*xy.max(axis=0)) + margin
        near = shapely.clip_by_rect(parts, low.real, low.imag, high.real, high.imag)
        return near[~shapely.is_empty(near)]

    def _world_rim(self) -> Geometries:
        """The lines, in degrees, that a curve may not bulge past."""
        x, y, unit = self.points.real, self.points.imag, degrees_per_unit(self.ruler.crs)
        span = (
            (-180, 180)
            if x.max() * unit < 180.001
            else (0, 360)
            if x.min() > -0.001
            else (-720, 720)
        )
        west, east, pole = np.array([*span, 90]) / unit
        rim = shapely.box(
            min(west, x.min()), min(-pole, y.min()), max(east, x.max()), max(pole, y.max())
        )
        return np.array([rim])
