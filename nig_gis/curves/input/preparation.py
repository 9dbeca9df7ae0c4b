"""All that happens to a layer before the fit: it is checked, surveyed and rid of its flaws."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from nig_gis.core.arrays import Ints
from nig_gis.core.distances import parse_area, parse_distance
from nig_gis.core.errors import EmptyLayerError, require_choice
from nig_gis.core.geometries import Geometries
from nig_gis.curves.input import limits
from nig_gis.curves.input.frames import Frame
from nig_gis.curves.input.inputs import Tracing, extended, layer_paths
from nig_gis.curves.input.paths import Paths
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.input.survey import Survey


@dataclass(frozen=True)
class Prepared:
    """The layer that the promises refer to."""

    geometries: Geometries  # as given, but for those that a step has changed
    paths: Paths
    repairs: dict[int, str]  # by row
    survey: Survey
    ruler: Ruler
    frame: Frame | None
    cuts: Geometries  # lines that no curve may cross
    kept: Ints | None = None  # each row's position among those given, if some were dropped

    @classmethod
    def of(
        cls,
        geometries: Geometries,
        crs: CRS | None,
        labels: Any,
        invalid: str,
        tolerance: float | str | None,
        known: tuple[Survey, Frame | None] | None = None,
    ) -> "Prepared":
        """`known` is the survey and the frame of a larger layer that this is part of."""
        paths, repairs = layer_paths(geometries, crs, labels, invalid)
        survey = known[0] if known else Survey.of(paths, crs)
        if not known and survey.grid and _was_cut_at_corners(geometries, paths, repairs):
            from nig_gis.curves.rasters.retracing import retraced

            if (joined := retraced(geometries, survey.grid)) is not None:
                paths = Paths.of(joined).canonical()
                survey = replace(survey, grid=replace(survey.grid, traced=True), traced=True)
                repairs = dict.fromkeys(repairs, "repaired: cells joined at their corners")
        ruler = _ruler(paths, survey, tolerance, crs)
        frame, is_open = (known[1], False) if known else survey.frame(ruler, paths)
        cuts = frame.lined_sides(paths) if frame and is_open else geometries[:0]
        return cls(geometries, paths, repairs, survey, ruler, frame, cuts)

    @classmethod
    def of_traced(
        cls,
        geometries: Geometries,
        crs: CRS | None,
        tracing: Tracing,
        invalid: str,
        tolerance: float | str | None,
    ) -> "Prepared":
        require_choice("invalid", invalid, ("repair", "error"))
        if not len(geometries):
            raise EmptyLayerError("The raster is empty: all its cells are nodata.")
        limits.check_vertices(int(shapely.get_num_coordinates(geometries).sum()))
        paths, survey = Paths.of(geometries).canonical(), tracing.survey
        ruler = _ruler(paths, survey, tolerance, crs)
        # Curves that pass between the cell centres cannot leave a plain rectangle.
        is_plain = shapely.get_num_coordinates(tracing.outline).sum() == 5
        stays_inside = is_plain and survey.grid and survey.in_tolerances(ruler, paths.points) > 0.97
        cuts = geometries[:0] if stays_inside else tracing.outline
        return cls(geometries, paths, {}, survey, ruler, tracing.frame, cuts)

    def cleaned(self, clean: float | str) -> "Prepared":
        """Without the gaps and overlaps between neighbours that are up to `clean` wide."""
        from nig_gis.curves.input.slivers import cleaned

        ruler, points = self.ruler, self.paths.points
        distance = parse_distance(clean, "clean", ruler.crs, self.survey.cell)
        if self.survey.traced:  # cells leave no slivers
            return self
        new, changed = cleaned(self.paths.geometries, Ruler.over(points, distance, ruler.crs).unit)
        geometries = np.where(changed, new, self.geometries)
        return replace(self, geometries=geometries, paths=Paths.of(new).canonical())

    def sifted(self, min_area: float | str, keep_rows: bool, kinds: Ints | None) -> "Prepared":
        """Without what is under `min_area`. Rows of one of the `kinds` merge when they meet."""
        from nig_gis.curves.input.specks import Sieve

        survey, ruler = self.survey, self.ruler
        least = parse_area(min_area, "min_area", ruler.crs, survey.cell)
        if not least.value:
            return self
        noise = None if survey.traced else survey.noise(ruler, self.paths.points)
        rows = np.arange(len(self.geometries))
        sifted, changed = Sieve(least, ruler.crs, keep_rows, noise, ruler.unit).sifted(
            self.paths.geometries, rows if kinds is None else kinds
        )
        kept = rows[~(changed & shapely.is_missing(sifted))]
        paths = Paths.of(sifted[kept]).canonical()
        if not extended(paths).any():
            raise EmptyLayerError(f"Nothing is as large as min_area, {min_area}: lower it.")
        repairs = {
            at: self.repairs[row] for at, row in enumerate(kept.tolist()) if row in self.repairs
        }
        return replace(
            self,
            geometries=np.where(changed, sifted, self.geometries)[kept],
            paths=paths,
            repairs=repairs,
            kept=kept if len(kept) < len(rows) else None,
        )


def _ruler(paths: Paths, survey: Survey, tolerance: float | str | None, crs: CRS | None) -> Ruler:
    given = survey.detail if tolerance is None else tolerance
    return Ruler.over(paths.points, parse_distance(given, "tolerance", crs, survey.cell), crs)


def _was_cut_at_corners(given: Geometries, paths: Paths, repairs: dict[int, str]) -> bool:
    """Whether a repair took apart a polygon that only touched itself, as 8-connected ones do."""
    rows = [row for row, reason in repairs.items() if "Ring Self-intersection" in reason]
    count = shapely.get_num_geometries
    return bool((count(paths.geometries[rows]) > count(given[rows])).any())
