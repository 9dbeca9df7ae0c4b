"""Rasters as georeferenced xarray objects, in memory or as lazy Dask arrays."""

import warnings
from typing import Any

import numpy as np
import rioxarray  # noqa: F401  (adds the .rio accessor)
import xarray as xr

from nig_gis.core.errors import require_extra
from nig_gis.zones.faces.plane import Plane
from nig_gis.zones.kernel.scene import NO_ZONE
from nig_gis.zones.raster.grid import MOST_IN_MEMORY, MOST_STREAMED, Grid, check_size
from nig_gis.zones.raster.virtual import VirtualRaster


def as_dataset(raster: VirtualRaster, plane: Plane, chunks: Any) -> xr.Dataset:
    """The raster's values; with `chunks`, nothing is worked out until it is needed."""
    limit = MOST_IN_MEMORY if chunks is None else MOST_STREAMED
    check_size(raster.grid, raster.depth, limit, plane)
    if chunks is None:
        results = raster.read_all()
        layers: Any = results.bands
        if not raster.titles:
            layers = results.zone[0], results.probability[0], results.inside[0]
    else:
        layers = _lazy(raster, chunks)
    if not raster.titles:
        nodata = NO_ZONE, np.nan, np.nan
        names = raster.key, "probability", "inside"
        named = zip(names, layers, nodata, strict=True)
        variables = {name: (("y", "x"), v, {"_FillValue": v.dtype.type(n)}) for name, v, n in named}
        return georeferenced(xr.Dataset(variables), raster.grid)
    dimension, values = raster.dimension
    variable = (dimension, "y", "x"), layers, {"_FillValue": np.float32(np.nan)}
    coords = {dimension: list(values), "title": (dimension, list(raster.titles))}
    return georeferenced(xr.Dataset({"probability": variable}, coords), raster.grid)


def georeferenced(data: Any, grid: Grid) -> Any:
    """Give a new Dataset or DataArray the grid's coordinates, CRS and transform, with no copy."""
    a, b, c, d, e, f = grid.transform[:6]
    if b == d == 0:
        row, column = (np.arange(count) + 0.5 for count in grid.shape)
        data = data.assign_coords(y=f + e * row, x=c + a * column)
    if grid.crs is not None:
        with warnings.catch_warnings():
            # Nothing is lost from the WKT, which is what readers use.
            warnings.filterwarnings("ignore", ".*lost in conversion to CF")
            data.rio.write_crs(grid.crs, inplace=True).rio.write_coordinate_system(inplace=True)
    return data.rio.write_transform(grid.transform, inplace=True)


def _lazy(raster: VirtualRaster, chunks: Any) -> Any:
    require_extra("dask", "dask", "chunks")
    import dask.array as da
    from dask import delayed

    if isinstance(chunks, dict):
        chunks = chunks.get("y", -1), chunks.get("x", -1)
    sides = chunks if isinstance(chunks, tuple | list) else (chunks, chunks)
    shape = raster.depth, *raster.grid.shape
    sizes = da.core.normalize_chunks((-1, *sides), shape, dtype=np.float32)
    # As a key of its own, the model travels to each worker once, not with every chunk.
    shared = delayed(raster, traverse=False)
    stack = da.map_blocks(_read_chunk, shared, chunks=sizes, meta=np.empty((0, 0, 0), np.float32))
    return stack if raster.titles else (stack[0].view(np.int32), stack[1], stack[2])


def _read_chunk(raster: VirtualRaster, block_info: Any = None) -> np.ndarray:
    """A chunk's bands; for labels, the zone ids ride along as the bits of a float32 band."""
    _, rows, columns = block_info[None]["array-location"]
    results = raster.read((int(rows[0]), int(rows[1]), int(columns[0]), int(columns[1])))
    if raster.titles:
        return results.bands
    return np.concatenate([results.zone.view(np.float32), results.probability, results.inside])
