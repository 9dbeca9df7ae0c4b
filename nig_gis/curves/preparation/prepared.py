"""All that happens to a layer before the fit: it is checked, surveyed and rid of its flaws."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from nig_gis.core.arrays import Ints
from nig_gis.core.errors import EmptyLayerError
from nig_gis.core.geometries import Geometries
from nig_gis.core.kernels import thread_map
from nig_gis.core.row_runs import VERTICES, row_runs
from nig_gis.curves.input import limits
from nig_gis.curves.input.inputs import Tracing, checked, extended
from nig_gis.curves.input.paths import BarePaths, Paths
from nig_gis.curves.input.setting import Setting

_CHUNK = VERTICES


@dataclass(frozen=True)
class Prepared:
    """The layer that the promises refer to."""

    geometries: Geometries  # as given, but for those that a step has changed
    chunks: list[Paths]  # of the rows after repair
    repairs: dict[int, str]  # by row
    setting: Setting
    kept: Ints | None = None  # each row's position among those given, if some were dropped

    @classmethod
    def of(
        cls,
        geometries: Geometries,
        crs: CRS | None,
        labels: Any,
        invalid: str,
        tolerance: float | str | None,
        tracing: Tracing | None,
    ) -> "Prepared":
        if tracing and not len(geometries):
            raise EmptyLayerError("The raster is empty: all its cells are nodata.")
        limits.check_vertices(int(shapely.get_num_coordinates(geometries).sum()))
        mended, repairs = (geometries, {}) if tracing else checked(geometries, crs, labels, invalid)
        chunks = chunks_of(mended)

        def gather(function: Callable[[BarePaths], Any]) -> list[Any]:
            return thread_map(function, chunks)

        setting = Setting.of(gather, crs, tolerance, tracing)
        if (grid := setting.survey.grid) and _was_cut_at_corners(geometries, mended, repairs):
            from nig_gis.curves.rasters.retracing import retraced

            if (joined := retraced(geometries, grid)) is not None:
                chunks = chunks_of(joined)
                survey = replace(setting.survey, grid=replace(grid, traced=True), traced=True)
                setting = replace(setting, survey=survey)
                repairs = dict.fromkeys(repairs, "repaired: cells joined at their corners")
        return cls(geometries, chunks, repairs, setting)

    @property
    def mended(self) -> Geometries:
        return np.concatenate([chunk.geometries for chunk in self.chunks])

    def cleaned(self, clean: float | str, lock: Geometries | None) -> "Prepared":
        """Without the gaps and overlaps between neighbours that are up to `clean` wide."""
        from nig_gis.curves.preparation.locks import Locks
        from nig_gis.curves.preparation.slivers import cleaned, sliver_width

        if (width := sliver_width(self.setting, clean)) is None:
            return self
        new, changed = cleaned(self.mended, width, Locks.of(lock))
        geometries = np.where(changed, new, self.geometries)
        return replace(self, geometries=geometries, chunks=chunks_of(new))

    def sifted(
        self, min_area: float | str, keep_rows: bool, kinds: Ints | None, lock: Geometries | None
    ) -> "Prepared":
        """Without what is under `min_area`. Rows of one of the `kinds` merge when they meet."""
        from nig_gis.curves.preparation.locks import Locks
        from nig_gis.curves.preparation.specks import Sieve, nothing_left

        if not (sieve := Sieve.of(self.setting, min_area, keep_rows, Locks.of(lock))):
            return self
        rows = np.arange(len(self.geometries))
        sifted, changed = sieve.sifted(self.mended, kinds)
        kept = rows[~(changed & shapely.is_missing(sifted))]
        chunks = chunks_of(sifted[kept])
        if not any(extended(chunk).any() for chunk in chunks):
            raise nothing_left(min_area)
        repairs = {
            at: self.repairs[row] for at, row in enumerate(kept.tolist()) if row in self.repairs
        }
        return replace(
            self,
            geometries=np.where(changed, sifted, self.geometries)[kept],
            chunks=chunks,
            repairs=repairs,
            kept=kept if len(kept) < len(rows) else None,
        )


def chunks_of(geometries: Geometries) -> list[Paths]:
    """The paths of the rows, a run of rows at a time."""
    runs = row_runs(geometries, _CHUNK)
    return thread_map(lambda rows: Paths.of(geometries[rows]).canonical(), runs)


def _was_cut_at_corners(given: Geometries, mended: Geometries, repairs: dict[int, str]) -> bool:
    """Whether a repair took apart a polygon that only touched itself, as 8-connected ones do."""
    rows = [row for row, reason in repairs.items() if "Ring Self-intersection" in reason]
    count = shapely.get_num_geometries
    return bool((count(mended[rows]) > count(given[rows])).any())
