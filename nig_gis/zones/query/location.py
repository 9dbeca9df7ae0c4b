"""Where something is, given statements about it: Bayes' rule on a grid."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import rasterio.features
import rasterio.warp
import shapely
import xarray as xr

from nig_gis.core import progress
from nig_gis.core.errors import InputError
from nig_gis.files import write_layer
from nig_gis.files.staging import staged
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.query.likelihood import Mask, likelihood, support
from nig_gis.zones.query.statements import GRAMMAR, Gazetteer, parse
from nig_gis.zones.raster.dataset import georeferenced
from nig_gis.zones.raster.geotiff import companion, created, raster_path
from nig_gis.zones.raster.grid import (
    Bounds,
    Grid,
    check_size,
    choose_grid,
    extent,
    grid_of,
    open_raster,
)
from nig_gis.zones.raster.leftovers import beside_raster
from nig_gis.zones.raster.style import HEAT, write_style

MOST_CELLS = 100_000_000

_FEWEST_CELLS_ACROSS = 400
_ZOOM_PAST = 50  # The layer's area, over that of the ground which a statement leaves open.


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
    level : float
    statements : list of str
    """

    probability: xr.DataArray
    level: float
    statements: list[str]
    _grid: Grid
    _classes: Classes

    @cached_property
    def point(self) -> shapely.Point:
        values = self.probability.values
        # Of cells that tie on a plateau, the most central says the most.
        xy = self._grid.centres(*np.nonzero(values == values.max()))
        return self._in_layer(shapely.Point(xy[np.hypot(*(xy - xy.mean(axis=0)).T).argmin()]))

    @cached_property
    def region(self) -> shapely.Geometry:
        values = self.probability.values
        ranked = np.sort(values[values > 0])[::-1]
        last = np.searchsorted(np.cumsum(ranked, dtype=float), self.level)
        held = values >= ranked[min(int(last), len(ranked) - 1)]
        found = rasterio.features.shapes(held.view(np.uint8), held, transform=self._grid.transform)
        parts = [shapely.geometry.shape(part) for part, _ in found]
        return self._in_layer(parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts))

    def to_layer(self) -> gpd.GeoDataFrame:
        """The point and the region as two rows, told apart by `kind`."""
        columns = {
            "kind": ["point", "region"],
            "probability": [float(self.probability.max()), self.level],
            "statements": "; ".join(self.statements),
        }
        crs = self._classes.plane.layer_crs
        return gpd.GeoDataFrame(columns, geometry=[self.point, self.region], crs=crs)

    def write(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the probabilities to NAME.tif, with NAME_point.gpkg and NAME_region.gpkg."""
        with staged(raster_path(path), overwrite=overwrite, prepare=beside_raster) as temporary:
            with created(self._grid, temporary, ["probability"], "float32", "deflate") as out:
                out.write(self.probability.values, 1)
            write_style(temporary, HEAT, float(self.probability.max()))
            for kind, row in self.to_layer().groupby("kind"):
                write_layer(row, companion(temporary, str(kind), ".gpkg"))
        return Path(path)

    def plot(self, ax: Any = None) -> Any:
        """Draw the probabilities, the region and the point, and return the matplotlib Axes."""
        from nig_gis.zones.raster.plotting import plot_location

        return plot_location(self, self._classes, self._grid, ax)

    def summary(self) -> str:
        """One line on the likeliest point and the region."""
        plane = self._classes.plane
        digits = 7 if plane.layer_crs is not None and plane.layer_crs.is_geographic else 2
        side = plane.describe(np.sqrt(plane.project(np.array([self.region]))[0].area))
        cells = f"; resolution {plane.describe(self._grid.cell)}" * (self._grid.crs == plane.crs)
        return (
            f"Likeliest at ({self.point.x:.{digits}f}, {self.point.y:.{digits}f}); the"
            f" {100 * self.level:g}% region is as large as a square of {side}{cells}."
        )

    def __repr__(self) -> str:
        return f"<Location: {self.summary()}>"

    def _in_layer(self, geometry: shapely.Geometry) -> shapely.Geometry:
        plane = self._classes.plane
        return plane.unproject(plane.project(np.array([geometry]), self._grid.crs))[0]


def locate(
    classes: Classes,
    statements: str | Sequence[str],
    *,
    prior: Any,
    near: float | str | None,
    level: float,
    resolution: float | str | None,
    bounds: Bounds | None,
    like: Any,
) -> Location:
    """See `Zones.locate`."""
    parsed = [parse(text) for text in ([statements] if isinstance(statements, str) else statements)]
    if not parsed:
        raise InputError(f"Give at least one statement, such as {GRAMMAR}.")
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
    plane, names = classes.plane, Gazetteer(classes)
    reach = None if near is None else plane.length(near, "near")
    if isinstance(prior, Location):
        prior = prior.probability
    if _is_raster(prior) and all(given is None for given in (resolution, bounds, like)):
        like = prior
    boxes = {repr(s.text): box for s in parsed if (box := support(s, names, reach))}
    focus, box = _default_box(classes, boxes) if bounds is like is None else (None, None)
    grid = choose_grid(classes, resolution, bounds, like, box=box, fewest=_FEWEST_CELLS_ACROSS)
    if prior is not None and not _is_raster(prior) and np.shape(prior) != grid.shape:
        # Then the array goes with the grid that `raster` has for these options.
        focus, grid = None, choose_grid(classes, resolution, bounds, like)
    check_size(grid, 1, MOST_CELLS, plane)
    belief = np.ones(grid.shape) if prior is None else _read_prior(prior, grid, classes)
    masks = {} if prior is None else {"the prior": belief > 0}
    with progress.task("Locating", len(parsed)) as advance:
        for statement in parsed:
            chance, masks[repr(statement.text)] = likelihood(statement, names, grid, reach)
            belief *= chance
            advance(1)
    _check_agreement(masks, belief, focus)
    values = (belief / belief.sum()).astype(np.float32)
    probability = georeferenced(xr.DataArray(values, dims=("y", "x"), name="probability"), grid)
    return Location(probability, level, [statement.text for statement in parsed], grid, classes)


def _default_box(classes: Classes, boxes: dict[str, Bounds]) -> tuple[str | None, Bounds]:
    """The layer's extent or, for a large layer, that of the statement that pins the place best."""
    whole = shapely.box(*extent(classes, None))
    if not boxes:
        return None, whole.bounds
    focus = min(boxes, key=lambda text: shapely.box(*boxes[text]).area)
    box = shapely.box(*boxes[focus])
    return focus, (box if whole.area > _ZOOM_PAST * box.area else whole.union(box)).bounds


def _check_agreement(masks: dict[str, Mask], belief: np.ndarray, focus: str | None) -> None:
    """Refuse statements that hold together nowhere, naming as few as will show it."""
    if np.logical_and.reduce(list(masks.values())).any() and belief.any():
        return
    # The grid holds all that fits the focus, so whatever misses the grid contradicts that.
    for text in [focus] if focus else masks:
        if not masks[text].any():
            raise InputError(
                f"No cell of the grid fits {text}: use other bounds or a finer resolution."
            )
    if focus:
        masks = {focus: masks[focus], **masks}
    pairs = itertools.combinations(masks, 2)
    clash = next(([a, b] for a, b in pairs if not (masks[a] & masks[b]).any()), list(masks))
    raise InputError(
        f"The statements are contradictory: no place on the grid fits {' and '.join(clash)}"
        " at once, so drop or change one."
    )


def _is_raster(prior: Any) -> bool:
    return isinstance(prior, str | os.PathLike | xr.DataArray) or hasattr(prior, "read")


def _read_prior(prior: Any, grid: Grid, classes: Classes) -> np.ndarray:
    """Weights for the grid's cells; nodata, and what a raster does not cover, weighs nothing."""
    if isinstance(prior, str | os.PathLike):
        with open_raster(prior, "prior") as dataset:
            return _read_prior(dataset, grid, classes)
    weights = _resampled(prior, grid, classes) if _is_raster(prior) else np.array(prior, float)
    if weights.shape != grid.shape:
        raise InputError(f"prior must be a raster, or an array of the grid's shape, {grid.shape}.")
    weights[np.isnan(weights)] = 0
    if weights.min() < 0 or not 0 < weights.max() < np.inf:
        raise InputError("prior must be finite, nowhere negative, and positive within the grid.")
    return weights / weights.max()


def _resampled(prior: Any, grid: Grid, classes: Classes) -> np.ndarray:
    own = grid_of(prior, classes.plane, "prior")
    check_size(own, 1, MOST_CELLS, classes.plane)
    if isinstance(prior, xr.DataArray):
        masked = prior.where(prior != prior.rio.nodata).transpose(
            ..., prior.rio.y_dim, prior.rio.x_dim
        )
        values = masked.values.astype(float)
    else:
        values = prior.read(masked=True, out_dtype="float64").filled(np.nan)
    if values.size != own.shape[0] * own.shape[1]:
        raise InputError("prior must have one band: take the one that holds the weights.")
    if own == grid:
        return values.reshape(own.shape)
    weights = np.zeros(grid.shape)
    # Warping needs a CRS; between two grids that have none, any one will do.
    source, target = (own.crs, grid.crs) if own.crs and grid.crs else ("EPSG:3857", "EPSG:3857")
    rasterio.warp.reproject(
        np.nan_to_num(values.reshape(own.shape), posinf=np.inf, neginf=-np.inf),
        weights,
        src_transform=own.transform,
        src_crs=source,
        dst_transform=grid.transform,
        dst_crs=target,
        resampling=rasterio.warp.Resampling.average,
    )
    return weights
