"""Rasters as users pass them: files, open datasets, DataArrays, arrays, or tiles of any of them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pyproj import CRS
from rasterio import Affine

from nig_gis.core.errors import InputError
from nig_gis.curves.rasters.mosaic import mosaic_of
from nig_gis.files.crs import parse_crs
from nig_gis.files.layer import choose_layer
from nig_gis.files.legends import Legend, flag_legend
from nig_gis.files.raster import Raster, check_size, has_data, opened, raster_of, rescaled
from nig_gis.files.sources import protect

_MANY_BANDS = 32  # an array whose last axis alone is shorter has its bands last


def as_raster(given: Any, band: Any = None, nodata: Any = None, transform: Any = None) -> Raster:
    """Read any kind of raster; the options are those of `vectorize`."""
    band, values = None if band is None else str(band), _nodata_values(nodata)
    if isinstance(given, list | tuple) and given and not _is_array_and_transform(given):
        if transform is not None:
            raise InputError("transform places one array: give tiles as (array, transform) pairs.")
        return mosaic_of(_read(tile, band, values, None) for tile in given)
    return _read(given, band, values, transform)


def _read(given: Any, band: str | None, nodata: list[float], transform: Any) -> Raster:
    if _is_array_and_transform(given):
        given, transform = given
    if isinstance(given, str | os.PathLike):
        path = Path(given).expanduser()
        with opened(path, band) as (source, band):
            raster = raster_of(source, str(path), band, nodata)
    elif hasattr(given, "read_masks"):
        if given.closed:
            raise InputError(f"The dataset {given.name} is closed: pass it open, or its path.")
        protect(*given.files)
        raster = raster_of(given, given.name, band, nodata)
    elif type(given).__name__ == "DataArray":
        raster = _of_data_array(given, band, nodata)
    elif isinstance(given, np.ndarray):
        raster = _of_array(given, "The array", band, nodata)
    else:
        raise InputError(
            "raster must be a path, an open rasterio dataset, an xarray DataArray, a NumPy array or"
            f" a list of tiles, not this {type(given).__name__}. For polygons, use smooth."
        )
    if transform is not None:
        if not isinstance(transform, Affine):
            raise InputError(
                "transform must be an Affine: make one of GDAL's six numbers with Affine.from_gdal."
            )
        raster = replace(raster, transform=transform)
    if not np.isfinite(raster.transform[:6]).all() or raster.transform.is_degenerate:
        raise InputError(f"{raster.name} has a transform that gives its cells no area: mend it.")
    return raster


def _is_array_and_transform(given: Any) -> bool:
    return isinstance(given, list | tuple) and len(given) == 2 and isinstance(given[1], Affine)


def _nodata_values(nodata: Any) -> list[float]:
    values = [] if nodata is None else np.ravel(nodata).tolist()
    if not all(isinstance(value, int | float) for value in values):
        raise InputError(f"nodata must be a number, or several, not {nodata!r}.")
    return values


def _of_array(array: Any, name: str, band: str | None, nodata: Sequence[float]) -> Raster:
    if array.ndim not in (2, 3) or not array.size:
        raise InputError(
            f"{name} has the shape {array.shape}: give (rows, columns) or (bands, rows, columns)."
        )
    array = array[None] if array.ndim == 2 else array
    if array.shape[2] < _MANY_BANDS <= min(array.shape[:2]):
        raise InputError(
            f"{name} has the shape {array.shape}, but bands come first: move them there with"
            " numpy.moveaxis(array, -1, 0)."
        )
    if band is not None:
        number = int(choose_layer([str(n + 1) for n in range(len(array))], band, name, "band"))
        array = array[number - 1 : number]
    check_size(name, *array.shape)
    is_masked = isinstance(array, np.ma.MaskedArray)
    valid = ~np.ma.getmaskarray(array).all(axis=0) if is_masked else np.ones(array.shape[1:], bool)
    bands = np.asarray(array)
    valid &= has_data(bands, nodata, name)
    return Raster(name, rescaled(bands, 1, 0), valid, Affine.identity())


def _of_data_array(array: Any, band: str | None, nodata: list[float]) -> Raster:
    import rioxarray

    try:
        x, y = array.rio.x_dim, array.rio.y_dim
    except rioxarray.exceptions.MissingSpatialDimensionError:
        short = [name for name in ("lon", "lat") if name in array.dims]
        x, y = short if len(short) == 2 else array.dims[:-3:-1] if array.ndim > 1 else (None, None)
        if x is None:
            raise InputError("The DataArray needs two dimensions for rows and columns.") from None
    array = array.squeeze([d for d in array.dims if d not in (x, y) and array.sizes[d] == 1])
    array = array.transpose(..., y, x).rio.set_spatial_dims(x, y)
    own = [] if array.rio.nodata is None else [array.rio.nodata]
    raster = _of_array(array.data, "The DataArray", band, [*nodata, *own])
    legend = flag_legend(array.attrs)
    if len(raster.bands) > 1:
        labels = array[array.dims[0]].values.tolist()
        labels = labels if isinstance(labels[0], str) else array.attrs.get("long_name", ())
        named = () if isinstance(labels, str) else enumerate(labels, 1)
        legend = Legend({number: name for number, name in named if name})
    scale, offset = array.attrs.get("scale_factor", 1), array.attrs.get("add_offset", 0)
    crs = parse_crs(CRS.from_user_input(array.rio.crs).to_wkt()) if array.rio.crs else None
    bands = rescaled(raster.bands, scale, offset)
    return replace(raster, bands=bands, transform=_transform(array, x, y), crs=crs, legend=legend)


def _transform(array: Any, x: Any, y: Any) -> Affine:
    """The grid by the coordinates, which slicing keeps right while the stored one goes stale."""
    if x not in array.coords or y not in array.coords:
        return array.rio.transform()
    for name in (x, y):
        steps = np.diff(array[name].values.astype(np.float64))
        if len(steps) and np.ptp(steps) > 0.05 * abs(steps.mean()):
            raise InputError(f"The DataArray's {name} is not evenly spaced: resample it.")
    return array.rio.transform(recalc=True)
