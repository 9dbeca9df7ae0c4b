"""The answer to a description: each cell's probability, a point, a region and a radius."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import rasterio.features
import shapely
import xarray as xr

from nig_gis.files import write_layer
from nig_gis.files.staging import staged
from nig_gis.zones.faces.plane import reproject
from nig_gis.zones.kernel.scene import Floats, Singles
from nig_gis.zones.raster.dataset import georeferenced
from nig_gis.zones.raster.geotiff import companion, created, raster_path
from nig_gis.zones.raster.grid import Grid
from nig_gis.zones.raster.leftovers import beside_raster
from nig_gis.zones.raster.style import HEAT, write_style
from nig_gis.zones.walls.model import Walls

_ROOM = 1.001  # So that the radius encloses the region on a map too, whose scale is a little off.


@dataclass(frozen=True, eq=False)
class Location:
    """The answer of `Zones.locate`.

    Attributes
    ----------
    probability : xarray.DataArray
        The probability of each cell; they sum to 1.
    point : shapely.Point
        The centre of the likeliest cell, in the layer's CRS.
    region : shapely.Polygon or MultiPolygon
        The fewest cells that hold `level` of the probability, in the layer's CRS.
    radius : float
        In metres on the ground: from `point`, it encloses `region`.
    level : float
    statements : list of str
    outvoted : list of str
        The statements that do not fit `point`.
    """

    level: float
    statements: list[str]
    outvoted: list[str]
    _values: Singles
    _peak: Floats  # In the grid's CRS.
    _grid: Grid
    _walls: Walls

    @cached_property
    def probability(self) -> xr.DataArray:
        values = xr.DataArray(self._values, dims=("y", "x"), name="probability")
        return georeferenced(values, self._grid)

    @cached_property
    def point(self) -> shapely.Point:
        peak = np.array([shapely.Point(self._peak)])
        return reproject(peak, self._grid.crs, self._walls.classes.plane.layer_crs)[0]

    @cached_property
    def region(self) -> shapely.Geometry:
        held, plane = self._held, self._walls.classes.plane
        found = rasterio.features.shapes(held.view(np.uint8), held, transform=self._grid.transform)
        parts = [shapely.geometry.shape(part) for part, _ in found]
        region = parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)
        return plane.unproject(plane.project(np.array([region]), self._grid.crs))[0]

    @cached_property
    def radius(self) -> float:
        held, plane = self._held, self._walls.classes.plane
        row = np.flatnonzero(held.any(axis=1))
        first, last = held.argmax(axis=1)[row], held.shape[1] - held[:, ::-1].argmax(axis=1)[row]
        rows = np.concatenate([row, row + 1] * 2)
        columns = np.concatenate([first, first, last, last])
        corners = shapely.linestrings(self._grid.centres(rows - 0.5, columns - 0.5))
        xy = np.vstack([self._peak, shapely.get_coordinates(shapely.convex_hull(corners))])
        xy = plane.project_xy(xy, self._grid.crs)
        return _ROOM * float(np.nanmax(plane.metres_between(xy[0], xy[1:])))

    @cached_property
    def _held(self) -> np.ndarray:
        ranked = np.sort(self._values, axis=None)[::-1]
        last = np.searchsorted(np.cumsum(ranked, dtype=float), self.level)
        return self._values >= ranked[min(int(last), int(np.count_nonzero(ranked)) - 1)]

    def to_layer(self) -> gpd.GeoDataFrame:
        """The point and the region as two rows, told apart by `kind`."""
        columns = {
            "kind": ["point", "region"],
            "probability": [float(self._values.max()), self.level],
            "radius": self.radius,
            "statements": "; ".join(self.statements),
        }
        crs = self._walls.classes.plane.layer_crs
        return gpd.GeoDataFrame(columns, geometry=[self.point, self.region], crs=crs)

    def write(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the probabilities to NAME.tif, with NAME_point.gpkg and NAME_region.gpkg."""
        with staged(raster_path(path), overwrite=overwrite, prepare=beside_raster) as temporary:
            with created(self._grid, temporary, ["probability"], "float32", "deflate") as out:
                out.write(self._values, 1)
            write_style(temporary, HEAT, float(self._values.max()))
            for kind, row in self.to_layer().groupby("kind"):
                write_layer(row, companion(temporary, str(kind), ".gpkg"))
        return Path(path)

    def plot(self, ax: Any = None) -> Any:
        """Draw the probabilities, the region and the point, and return the matplotlib Axes."""
        from nig_gis.zones.pictures.plotting import plot_location

        return plot_location(self, self._walls, self._grid, ax)

    def summary(self) -> str:
        """One line on the likeliest point and the region."""
        plane = self._walls.classes.plane
        digits = 7 if plane.layer_crs is not None and plane.layer_crs.is_geographic else 2
        side = plane.describe(np.sqrt(plane.project(np.array([self.region]))[0].area))
        cells = f"; resolution {plane.describe(self._grid.cell)}" * (self._grid.crs == plane.crs)
        unit = "units" if plane.crs is None else "m"
        return (
            f"Likeliest at ({self.point.x:.{digits}f}, {self.point.y:.{digits}f}); the"
            f" {100 * self.level:g}% region is as large as a square of {side}, within a"
            f" radius of {self.radius:,.{0 if self.radius >= 10 else 2}f} {unit}{cells}."
        )

    def __repr__(self) -> str:
        return f"<Location: {self.summary()}>"
