"""A raster that has been asked for, and can work out any window of itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyproj import CRS

from nig_gis.core import progress
from nig_gis.core.errors import InputError, require_choice
from nig_gis.core.kernels import thread_count, thread_map
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.compass import compass_points
from nig_gis.zones.faces.plane import reproject_xy
from nig_gis.zones.kernel.convex import fill_linear
from nig_gis.zones.kernel.field import Field, Window, blank_results
from nig_gis.zones.kernel.ground import Ground
from nig_gis.zones.kernel.scene import NO_ZONE, Floats
from nig_gis.zones.kernel.sweep import Results
from nig_gis.zones.raster.grid import Bounds, Grid, choose_grid
from nig_gis.zones.raster.resolution import cell_for_features
from nig_gis.zones.walls.model import Walls

BANDS = ("auto", "faces", "labels", "compass", "walls")
MOST_AUTO_BANDS = 32  # More keeps every probability for larger layers, at a band for each zone.

_BLOCK = 256  # Rows in a task. More share the culling better, and the threads less evenly.
_CELLS_PER_REPORT = 1 << 25  # More report progress less often, and leave threads idle less.


@dataclass(frozen=True)
class VirtualRaster:
    """The label rasters of a field, or its first groups as named bands."""

    field: Field | Ground
    model_crs: CRS | None
    grid: Grid
    titles: Sequence[str] = ()  # Of the bands; empty for labels.
    dimension: tuple[str, Sequence[Any]] = ("zone", ())  # What tells the bands apart.
    logit: Floats | None = None  # See fill_linear.

    @property
    def depth(self) -> int:
        """The number of values in a cell."""
        return len(self.titles) or 3

    @property
    def key(self) -> str:
        """What the labels are numbers of."""
        return "wall" if isinstance(self.field, Ground) else "zone"

    def read(self, window: Window) -> Results:
        """The values of a window, worked out on the calling thread."""
        results = self._blank(window)
        self._fill(window, results)
        return results

    def read_all(self) -> Results:
        """The values of the whole grid."""
        rows, columns = self.grid.shape
        results = self._blank((0, rows, 0, columns))
        # Whole rows, so that no two threads first touch the same page of memory.
        windows = self.grid.windows(_BLOCK if columns > 2048 else 2 * _BLOCK, 1 << 16)
        batch = max(4 * thread_count(), _CELLS_PER_REPORT // (_BLOCK * columns))
        with progress.task("Zones", len(windows)) as advance:
            for start in range(0, len(windows), batch):
                some = windows[start : start + batch]
                advance(len(thread_map(lambda window: self._fill(window, results), some)))
        return results

    def _blank(self, window: Window) -> Results:
        top, bottom, left, right = window
        shape, bands = (bottom - top, right - left), len(self.titles)
        return blank_results(shape, ranks=int(not bands), bands=bands, top=top, left=left)

    def _fill(self, window: Window, results: Results) -> None:
        if self.model_crs is not None and self.grid.crs != self.model_crs:
            self._fill_warped(window, results)
        elif self.logit is not None:
            fill_linear(self.logit, window, results)
        else:
            transform = tuple(map(float, self.grid.transform[:6]))
            self.field.fill_window(transform, self.grid.shape, window, results)

    def _fill_warped(self, window: Window, results: Results) -> None:
        """Evaluate a grid of another CRS as points, in fixed blocks so that windows agree."""
        top, bottom, left, right = window
        for first_row in range(top - top % _BLOCK, bottom, _BLOCK):
            for first_column in range(left - left % _BLOCK, right, _BLOCK):
                rows = np.arange(first_row, min(first_row + _BLOCK, self.grid.shape[0]))
                columns = np.arange(first_column, min(first_column + _BLOCK, self.grid.shape[1]))
                row, column = (a.ravel() for a in np.meshgrid(rows, columns, indexing="ij"))
                xy = reproject_xy(self.grid.centres(row, column), self.grid.crs, self.model_crs)
                ranks, bands = len(results.zone), len(results.bands)
                block = self.field.at_points(xy, ranks=ranks, bands=bands, threads=False)
                wanted = (top <= row) & (row < bottom) & (left <= column) & (column < right)
                cells = row[wanted] - results.top, column[wanted] - results.left
                for whole, values in zip(results[:4], block[:4], strict=True):
                    whole[:, *cells] = values[:, 0, wanted]


def plan_raster(
    walls: Walls,
    *,
    resolution: float | str | None = None,
    bounds: Bounds | None = None,
    like: Any = None,
    bands: str = "auto",
    directions: int = 8,
    select: Sequence[int] | None = None,
    max_distance: float | str | None = None,
    written: bool = False,
) -> VirtualRaster:
    """Check the options of `Zones.raster`, and settle its grid and bands.

    A raster that is `written` need not fit in memory, so its default grid can be finer.
    """
    classes = walls.classes
    require_choice("bands", bands, BANDS)
    compass_points(directions)
    if select is not None and bands not in ("auto", "faces"):
        raise InputError(f'select picks bands of bands="faces", and cannot go with {bands!r}.')
    margin = 0.0 if max_distance is None else classes.plane.length(max_distance, "max_distance")
    grid = choose_grid(classes, resolution, bounds, like, margin=margin)
    raster = VirtualRaster(classes.field, classes.plane.crs, grid)
    if select is not None:
        raster = _selected(raster, classes, select)
    else:
        raster = _banded(raster, walls, _automatic(walls) if bands == "auto" else bands, directions)
    if written and resolution is None and like is None:
        widest = cell_for_features(classes, grid, raster.depth)
        grid = choose_grid(classes, bounds=bounds, margin=margin, widest=widest)
    is_separable = classes.is_linear and not classes.field.shared and not margin
    has_every_zone = raster.dimension[1] == range(classes.count)
    logit = _logit_by_cell(classes, grid) if is_separable and has_every_zone else None
    return replace(raster, field=raster.field.limited(margin or math.inf), grid=grid, logit=logit)


def _automatic(walls: Walls) -> str:
    """What bands="auto" stands for."""
    if walls.is_coverage:
        return "walls"
    return "labels" if walls.classes.count > MOST_AUTO_BANDS else "faces"


def _banded(raster: VirtualRaster, walls: Walls, bands: str, directions: int) -> VirtualRaster:
    classes = walls.classes
    if bands == "walls":
        return replace(raster, field=walls.ground)
    if bands == "compass":
        titles = ["inside", *compass_points(directions)]
        field = replace(classes.field, group=classes.direction(directions))
        return replace(raster, field=field, titles=titles, dimension=("direction", titles))
    if bands == "faces":
        return replace(raster, titles=classes.titles, dimension=("zone", range(classes.count)))
    return raster


def _selected(raster: VirtualRaster, classes: Classes, select: Sequence[int]) -> VirtualRaster:
    """Bands for some zones, and one more for all the others."""
    chosen = list(dict.fromkeys(classes.selected(select).tolist()))
    return replace(
        raster,
        field=replace(classes.field, group=classes.bands_for(chosen)),
        titles=[*(classes.titles[zone] for zone in chosen), "other"],
        dimension=("zone", [*chosen, NO_ZONE]),
    )


def _logit_by_cell(classes: Classes, grid: Grid) -> Floats:
    linear, (a, b, _, d, e, _) = classes.linear, grid.transform[:6]
    first = linear.logits(grid.centres(np.zeros(1), np.zeros(1)) - classes.plane.centre)[0]
    return np.column_stack([linear.weights @ [[a, b], [d, e]], first])
