"""One band of a user's raster, read window by window as the numbers that it stands for."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import MaskFlags

from nig_gis.core.errors import InputError
from nig_gis.zones.kernel.field import Window
from nig_gis.zones.kernel.scene import Singles
from nig_gis.zones.raster.grid import only_variable

Reader = Callable[[Window], Singles]  # A window's values, with NaN for nodata.


def band_reader(raster: Any, band: int | None) -> Reader:
    """A reader of an open rasterio dataset or an xarray object. Bands count from 1."""
    return (_array_reader if hasattr(raster, "coords") else _file_reader)(raster, band)


def _band_index(count: int, band: int | None) -> int:
    if band is None and count > 1:
        raise InputError(f"values has {count} bands: choose one with band (--band), from 1.")
    if band is not None and not (isinstance(band, int | np.integer) and 1 <= band <= count):
        raise InputError(f"band must be a whole number from 1 to {count}, not {band!r}.")
    return (band or 1) - 1


def _file_reader(dataset: Any, band: int | None) -> Reader:
    index = _band_index(dataset.count, band)
    flags, nodata = dataset.mask_flag_enums[index], dataset.nodatavals[index]
    scale, offset = dataset.scales[index], dataset.offsets[index]

    def read(window: Window) -> Singles:
        try:
            stored = dataset.read(index + 1, window=(window[:2], window[2:]))
            values = _decoded(stored, nodata, scale, offset)
            if MaskFlags.per_dataset in flags:
                values[dataset.read_masks(index + 1, window=(window[:2], window[2:])) == 0] = np.nan
        except rasterio.errors.RasterioIOError:
            raise InputError(f"{dataset.name} cannot be read in full: it is damaged.") from None
        return values

    return read


def _array_reader(array: Any, band: int | None) -> Reader:
    array = only_variable(array, "values")
    nodata, attrs = array.rio.nodata, array.attrs
    array = array.transpose(..., array.rio.y_dim, array.rio.x_dim).variable
    others = array.shape[:-2]
    array = array[np.unravel_index(_band_index(math.prod(others), band), others)]
    scale, offset = attrs.get("scale_factor", 1), attrs.get("add_offset", 0)
    return lambda w: _decoded(array[w[0] : w[1], w[2] : w[3]].values, nodata, scale, offset)


def _decoded(stored: np.ndarray, nodata: float | None, scale: float, offset: float) -> Singles:
    if stored.dtype.kind not in "biuf":
        raise InputError(f"values must be real numbers, not {stored.dtype}.")
    # Nodata is often the type's most negative number, which float32 cannot hold.
    with np.errstate(over="ignore"):
        scaled = stored if (scale, offset) == (1, 0) else stored * scale + offset
        values = scaled.astype(np.float32)
        if nodata is not None:
            mark = stored.dtype.type(nodata) if stored.dtype.kind == "f" else nodata
            values[stored == mark] = np.nan
    return values
