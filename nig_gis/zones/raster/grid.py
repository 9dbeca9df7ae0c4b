"""Which cells a raster has: from a resolution and bounds, or from an existing raster."""

import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from affine import Affine
from pyproj import CRS

from nig_gis.core.errors import InputError, LimitError
from nig_gis.files.sources import protect
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.plane import Plane
from nig_gis.zones.kernel.field import Window
from nig_gis.zones.kernel.scene import BX, Floats

Bounds = tuple[float, float, float, float]

DEFAULT_CELLS = 16_000_000  # More resolve the width on larger layers, for more time and memory.
# Cells × bands.
MOST_IN_MEMORY, MOST_STREAMED = 1_000_000_000, 20_000_000_000
_LONGEST_SIDE = 10_000_000


@dataclass(frozen=True)
class Grid:
    transform: Affine
    shape: tuple[int, int]
    crs: CRS | None

    @property
    def cell(self) -> float:
        """The side of a square as large as a cell."""
        return math.sqrt(abs(self.transform.determinant))

    def windows(self, rows: int, columns: int) -> list[Window]:
        """Windows of this size that cover the grid, row by row."""
        height, width = self.shape
        return [
            (top, min(top + rows, height), left, min(left + columns, width))
            for top in range(0, height, rows)
            for left in range(0, width, columns)
        ]

    def centres(self, row: np.ndarray, column: np.ndarray) -> Floats:
        """The coordinates of these cells, as an (n, 2) array."""
        a, b, c, d, e, f = self.transform[:6]
        column, row = np.ravel(column) + 0.5, np.ravel(row) + 0.5
        return np.column_stack([a * column + b * row + c, d * column + e * row + f])

    def positions(self, xy: Floats) -> Floats:
        """The column and row of each point, counted from the grid's corner and not rounded."""
        a, b, c, d, e, f = (~self.transform)[:6]
        with np.errstate(invalid="ignore"):
            return xy @ np.array([[a, d], [b, e]]) + [c, f]


def choose_grid(
    classes: Classes,
    resolution: float | str | None = None,
    bounds: Bounds | None = None,
    like: Any = None,
    *,
    margin: float = 0.0,
    box: Bounds | None = None,
    cells: int = DEFAULT_CELLS,
    fewest: int = 1,
    widest: float = math.inf,
) -> Grid:
    """The grid for these options.

    By default it covers `box` or clears the layer by `margin`, with at least `fewest` cells along
    its longer side and about `cells` in all at most, unless those would be wider than `widest`.
    """
    plane = classes.plane
    if like is not None:
        if resolution is not None or bounds is not None:
            raise InputError("like sets the resolution and the bounds: give it without them.")
        return grid_of(like, plane)
    west, south, east, north = box or extent(classes, bounds, margin)
    if resolution is not None:
        cell = plane.length(resolution, "resolution")
    else:
        width = float(np.median(classes.feature_width))
        across, down = east - west, north - south
        cell = min(width / 4, max(across, down) / fewest)
        cell = max(cell, math.sqrt(across * down / cells), max(across, down) / cells * 16)
        cell = min(cell, widest)
    if max(east - west, north - south) / cell > 1e15:
        cell = max(east - west, north - south) / 1e15  # Still far past the limit, but countable.
    if bounds is None:
        west, north = math.floor(west / cell) * cell, math.ceil(north / cell) * cell
    rows, columns = (max(1, math.ceil(side / cell - 1e-6)) for side in (north - south, east - west))
    return Grid(Affine(cell, 0, west, 0, -cell, north), (rows, columns), plane.crs)


def extent(classes: Classes, bounds: Bounds | None, margin: float = 0.0) -> Bounds:
    """The given bounds in the plane, or the layer's with room for its outer zones."""
    if bounds is None:
        xy = classes.faces.outline.rings.edges[:, :BX]
        pad = max(classes.faces.median_size, 2 * classes.feature_width.max(), margin)
        return *(xy.min(axis=0) - pad).tolist(), *(xy.max(axis=0) + pad).tolist()
    box = np.asarray(bounds, dtype=float)
    if box.shape != (4,) or not np.isfinite(box).all() or (box[:2] >= box[2:]).any():
        raise InputError(f"bounds must be (xmin, ymin, xmax, ymax), in that order, not {bounds}.")
    frame = shapely.segmentize(shapely.box(*box), (box[2:] - box[:2]).max() / 32)
    box = classes.plane.project(np.array([frame]))[0].bounds
    if not np.isfinite(box).all():
        raise InputError(f"bounds {bounds} lie outside the layer's CRS: give them in that CRS.")
    return box


def is_raster(given: Any) -> bool:
    """Whether this is a raster's path, a rasterio dataset or an xarray object."""
    return isinstance(given, str | os.PathLike) or any(
        hasattr(type(given), name) for name in ("dims", "block_shapes")
    )


def only_variable(data: Any, name: str) -> Any:
    """A DataArray as it is, or the one variable of a Dataset."""
    if not hasattr(data, "data_vars"):
        return data
    if len(data.data_vars) != 1:
        raise InputError(f"{name} has the variables {list(data.data_vars)}: take one.")
    return next(iter(data.data_vars.values()))


def grid_of(raster: Any, plane: Plane, name: str = "like") -> Grid:
    """The grid of a raster file, an open rasterio dataset or an xarray object."""
    if isinstance(raster, str | os.PathLike):
        with open_raster(raster, name) as dataset:
            return grid_of(dataset, plane, name)
    if hasattr(raster, "coords"):
        import rioxarray

        try:
            transform, shape, crs = raster.rio.transform(), raster.rio.shape, raster.rio.crs
        except rioxarray.exceptions.RioXarrayError:
            raise InputError(f"{name} must have the dimensions x and y.") from None
    elif all(hasattr(raster, needed) for needed in ("transform", "shape", "crs")):
        transform, shape, crs = raster.transform, raster.shape, raster.crs
    else:
        raise InputError(f"{name} must be a raster's path, a rasterio dataset or an xarray object.")
    if not crs and transform.is_identity and plane.crs is not None:
        raise InputError(f"{name} is not georeferenced: give a raster that is.")
    return Grid(transform, tuple(shape), CRS.from_user_input(crs) if crs else plane.layer_crs)


def open_raster(path: str | os.PathLike[str], name: str) -> Any:
    """Open the raster file that the option `name` gives."""
    import rasterio

    if not os.path.exists(path):
        raise InputError(f"{name} is {path}, which does not exist.")
    try:
        raster = rasterio.open(os.path.abspath(path))
    except rasterio.errors.RasterioIOError:
        raise InputError(f"{name} is {path}, which cannot be read as a raster.") from None
    protect(path, *raster.files)
    return raster


def check_size(grid: Grid, bands: int, limit: int, plane: Plane) -> None:
    """Refuse more than `limit` values, or too long a side, naming a resolution that would fit."""
    rows, columns = grid.shape
    if rows * columns * bands <= limit and max(rows, columns) <= _LONGEST_SIDE:
        return
    coarser = max(math.sqrt(rows * columns * bands / limit), max(rows, columns) / _LONGEST_SIDE)
    while (rows / coarser + 2) * (columns / coarser + 2) * bands > limit:
        coarser *= 1.01
    advice = f"cells {coarser:.3g} times as wide"
    if grid.crs == plane.crs:
        cell = grid.cell * coarser * 1.001 / plane.unit
        step = 10 ** (math.floor(math.log10(cell)) - 1)
        advice = f"a resolution of {math.ceil(cell / step) * step:.6g}"
    if max(rows, columns) > _LONGEST_SIDE:
        raise LimitError(
            f"{columns:,} × {rows:,} cells is past the limit of {_LONGEST_SIDE:,} a side:"
            f" use {advice}, or smaller bounds."
        )
    streamed = ", or stream it to a file with write" * (limit == MOST_IN_MEMORY)
    raise LimitError(
        f"{columns:,} × {rows:,} cells × {bands:,} bands is past the limit of {limit:,} values:"
        f" use {advice}, or smaller bounds{streamed}."
    )
