"""Stream a raster of values past the model, and sum each group's share of it."""

import math
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from threading import Event
from typing import Any

import numpy as np
import rasterio
from affine import Affine

from nig_gis.core import progress
from nig_gis.core.arrays import as_points
from nig_gis.core.errors import LimitError
from nig_gis.core.futures import in_order
from nig_gis.core.kernels import thread_count
from nig_gis.core.notes import note
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.plane import refuse_lone_crs, reproject_xy
from nig_gis.zones.kernel.field import Field, Window, blank_results
from nig_gis.zones.kernel.ground import Ground
from nig_gis.zones.kernel.scene import Floats, Singles
from nig_gis.zones.query.bands import band_reader
from nig_gis.zones.raster.grid import MOST_STREAMED, Grid, extent, grid_of, open_raster

# Of samples in a window. Larger ones share more culling, and need more memory.
_ROWS, _COLUMNS = 256, 4096
_MOST_WINDOWS_HELD = 12  # More keep more threads busy, and need more memory.
# Into which coarse cells are split. More share them out more truly, and take longer.
_MOST_SAMPLES = 64_000_000
# Samples that are worth a transform of their own. Fewer are quicker to project one by one.
_FEWEST_FLAT = 64 * 64


def tally_raster(
    classes: Classes, model: Field | Ground, raster: Any, band: int | None, reach: float
) -> Floats:
    """A row for each group: its share of the cells, of their values and of their area."""
    with ExitStack() as stack:
        # GDAL's cache would otherwise keep what was read, up to 5% of the machine's memory.
        stack.enter_context(rasterio.Env(GDAL_CACHEMAX=128 << 20))
        if isinstance(raster, str | os.PathLike):
            raster = stack.enter_context(open_raster(raster, "values"))
        grid = grid_of(raster, classes.plane, "values")
        refuse_lone_crs("values", grid.crs, classes.plane.crs)
        read = band_reader(raster, band)
        sampler = _Sampler(model, grid, classes.plane.crs, classes.feature_width.min())
        tasks = _tasks(classes, sampler, reach)
        pool = stack.enter_context(ThreadPoolExecutor(thread_count()))
        advance = stack.enter_context(progress.task("Statistics", len(tasks)))
        totals, ahead = np.zeros((model.groups, 3)), min(thread_count() + 1, _MOST_WINDOWS_HELD)

        def submit(task: tuple[Window, int]) -> Any:
            return pool.submit(sampler.tally, task[0], task[1], read(task[0]))

        for part in in_order(submit, tasks, ahead):
            totals += part
            advance(1)
    if sampler.out_of_reach.is_set():
        note("Cells that lie beyond the layer's projection were left out: give within.")
    return totals


@dataclass(frozen=True)
class _Sampler:
    """Evaluates the model at the centres of a grid's cells, each split `parts` times each way."""

    model: Field | Ground
    grid: Grid
    model_crs: Any
    width: float
    out_of_reach: Event = field(default_factory=Event)  # Whether the plane has no place for a cell.

    def places(self, row: Any, column: Any) -> Floats:
        """Where these rows and columns of the grid's lines are in the plane."""
        xy = self.grid.centres(np.subtract(row, 0.5), np.subtract(column, 0.5))
        return reproject_xy(xy, self.grid.crs, self.model_crs)

    def tally(self, window: Window, parts: int, values: Singles) -> Floats:
        known = np.isfinite(values)
        if not known.any():
            return np.zeros((1, 3))
        weights = np.zeros((2, *values.shape), np.float32)
        weights[0] = known
        np.copyto(weights[1], values, where=known)
        if parts > 1:
            weights = weights.repeat(parts, axis=1).repeat(parts, axis=2)
        top, bottom, left, right = (parts * side for side in window)
        if self.grid.crs == self.model_crs:
            # As windows of one grid, neighbours share the culling of the wider scene.
            shape = parts * self.grid.shape[0], parts * self.grid.shape[1]
            a, b, c, d, e, f = self.grid.transform[:6]
            transform = Affine(a / parts, b / parts, c, d / parts, e / parts, f)
            totals = self._on_grid(transform, shape, (top, bottom, left, right), weights)
        else:
            totals = self._warped(top, left, parts, weights)
        return totals / [parts**2, parts**2, 1]

    def _on_grid(
        self, transform: Affine, shape: tuple[int, int], window: Window, weights: Singles
    ) -> Floats:
        results = blank_results((weights.shape[1], weights.shape[2]), top=window[0], left=window[2])
        results = self.model.weighted(results, weights)
        self.model.fill_window(tuple(map(float, transform[:6])), shape, window, results)
        return results.totals[:, [0, 1, 0]] * [1, 1, abs(transform.determinant)]

    def _warped(self, top: int, left: int, parts: int, weights: Singles) -> Floats:
        """Halve a window of another CRS until it is as good as flat in the plane, if that pays."""
        _, rows, columns = weights.shape
        row, column = np.mgrid[0:rows:3j, 0:columns:3j].reshape(2, -1)
        xy = self.places((top + row) / parts, (left + column) / parts)
        lattice = np.column_stack([column, row, np.ones(9)])
        fit = np.linalg.lstsq(lattice, np.nan_to_num(xy, posinf=0, neginf=0))[0]
        bend = np.abs(lattice @ fit - xy).max() / (self.width / 500)
        if bend < 1:
            whole = 0, rows, 0, columns
            return self._on_grid(Affine(*fit.T.ravel()), (rows, columns), whole, weights)
        # The bend grows with the square of the longer side, so it tells how small flat parts are.
        if not max(rows, columns) ** 2 / bend > _FEWEST_FLAT:
            return self._as_points(top, left, parts, weights)
        down, across = (rows // 2, 0) if rows > columns else (0, columns // 2)
        first = self._warped(top, left, parts, weights[:, : down or rows, : across or columns])
        return first + self._warped(top + down, left + across, parts, weights[:, down:, across:])

    def _as_points(self, top: int, left: int, parts: int, weights: Singles) -> Floats:
        _, rows, columns = weights.shape
        row, column = np.mgrid[top : top + rows + 1, left : left + columns + 1] / parts
        corners = as_points(self.places(row, column)).reshape(row.shape)
        corners[~np.isfinite(corners)] = np.nan
        a, b, c, d = corners[:-1, :-1], corners[:-1, 1:], corners[1:, 1:], corners[1:, :-1]
        centre, area = ((a + b + c + d) / 4).ravel(), np.abs(((c - a).conj() * (d - b)).imag) / 2
        layers = np.array([*weights, weights[0] * area], np.float32).reshape(3, -1)
        if layers[0, np.isnan(centre)].any():
            self.out_of_reach.set()
        xy = np.column_stack([centre.real, centre.imag])
        return self.model.at_points(xy, weights=layers, threads=False).totals


def _tasks(classes: Classes, sampler: _Sampler, reach: float) -> list[tuple[Window, int]]:
    """Windows, and the parts into which their cells are split if coarse beside the width."""
    rows, columns = sampler.grid.shape
    top, bottom, left, right = near = _near(classes, sampler.grid, 0 if reach == np.inf else reach)
    tasks = []
    if cells := (bottom - top) * (right - left):
        row, column = (top + bottom) / 2, (left + right) / 2
        middle, *others = sampler.places([row, row + 1, row], [column, column, column + 1])
        side = np.nan_to_num(np.hypot(*(others - middle).T).max(), posinf=0)
        parts = math.ceil(4 * side / sampler.width) if side > sampler.width / 2 else 1
        parts = min(parts, math.isqrt(_MOST_SAMPLES // cells), 1024)
        tasks = list(_split(near, max(parts, 1)))
    else:
        note("values lies beside the layer and not under it: check the CRS of both.")
    around = [(0, top, 0, columns), (top, bottom, 0, left), (top, bottom, right, columns)]
    rest = [*around, (bottom, rows, 0, columns)] if reach == np.inf else []
    if (count := rows * columns if rest else cells) > MOST_STREAMED:
        raise LimitError(
            f"values has {count:,} cells to read, past the limit of {MOST_STREAMED:,}: give within,"
            " or use a coarser raster."
        )
    return tasks + [task for window in rest for task in _split(window, 1)]


def _near(classes: Classes, grid: Grid, reach: float) -> Window:
    """The grid's cells that reach into the layer's padded box."""
    west, south, east, north = extent(classes, None, 1.01 * reach)
    xy = np.mgrid[west:east:65j, south:north:65j].reshape(2, -1).T
    column, row = grid.positions(reproject_xy(xy, classes.plane.crs, grid.crs)).T
    ends = []
    for places, count in zip((row, column), grid.shape, strict=True):
        low, high = (places.min(), places.max()) if np.isfinite(places).all() else (0, count)
        ends += np.clip([np.floor(low), np.ceil(high)], 0, count).astype(int).tolist()
    return ends[0], ends[1], ends[2], ends[3]


def _split(window: Window, parts: int) -> Iterator[tuple[Window, int]]:
    top, bottom, left, right = window
    down = max(_ROWS // parts, 1)
    across = max(_ROWS * _COLUMNS // (down * parts**2), 1)
    for row in range(top - top % down, bottom if top < bottom and left < right else 0, down):
        for column in range(left - left % across, right, across):
            rows = max(row, top), min(row + down, bottom)
            yield (*rows, max(column, left), min(column + across, right)), parts
