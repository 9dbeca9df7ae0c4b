"""The option `prior` as weights for a grid's cells."""

import os
from typing import Any

import numpy as np
import rasterio.warp
import xarray as xr

from nig_gis.core.errors import InputError
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.raster.grid import (
    Grid,
    check_size,
    grid_of,
    is_raster,
    only_variable,
    open_raster,
)

MOST_CELLS = 100_000_000


def read_prior(prior: Any, grid: Grid, classes: Classes) -> np.ndarray:
    """Weights for the grid's cells; nodata, and what a raster does not cover, weighs nothing."""
    if isinstance(prior, str | os.PathLike):
        with open_raster(prior, "prior") as dataset:
            return read_prior(dataset, grid, classes)
    weights = _resampled(prior, grid, classes) if is_raster(prior) else np.array(prior, float)
    if weights.shape != grid.shape:
        raise InputError(f"prior must be a raster, or an array of the grid's shape, {grid.shape}.")
    weights[np.isnan(weights)] = 0
    if weights.min() < 0 or not 0 < weights.max() < np.inf:
        raise InputError("prior must be finite, nowhere negative, and positive within the grid.")
    return weights / weights.max()


def _resampled(prior: Any, grid: Grid, classes: Classes) -> np.ndarray:
    own = grid_of(prior, classes.plane, "prior")
    check_size(own, 1, MOST_CELLS, classes.plane)
    if isinstance(prior := only_variable(prior, "prior"), xr.DataArray):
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
