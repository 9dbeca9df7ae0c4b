"""Class rasters, read as a layer of polygons."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import rasterio
import rasterio.features
import shapely
from numpy.typing import NDArray

from nig_gis.core.errors import InputError, LimitError
from nig_gis.files.crs import parse_crs
from nig_gis.files.formats import RASTER
from nig_gis.files.geojson import shapes
from nig_gis.files.layer import Layer, choose_layer
from nig_gis.files.sources import protect

MOST_CELLS = 400_000_000
MOST_CORNERS = 10_000_000
_ROWS_AT_ONCE = 256


def read(path: Path, band: str | None) -> Layer:
    """A polygon for each patch of equal cells, with its value in "class"; nodata is left out."""
    try:
        with _opened(path) as source:
            number = int(choose_layer(_bands(source), band, path, "band"))
            _check_size(path, source.width, source.height)
            cells, valid = source.read(number), source.read_masks(number) > 0
            transform, crs = source.transform, source.crs
    except rasterio.errors.RasterioIOError:
        raise InputError(f"{path} is not a raster that can be read, or is cut short.") from None
    if cells.dtype.kind == "f":
        valid &= np.isfinite(cells)
    _check_classes(path, cells, valid)
    codes, classes = _coded(cells, valid)
    patches = [
        (shapes.to_wkb(shape), int(code))
        for shape, code in rasterio.features.shapes(codes, valid, transform=transform)
    ]
    values = np.array([code for _, code in patches], dtype=np.int64)
    return Layer(
        shapely.from_wkb(np.array([wkb for wkb, _ in patches], dtype=object)),
        parse_crs(crs.to_wkt(version="WKT2_2019")) if crs else None,
        pa.table({"class": values if classes is None else classes[values]}),
        range(len(patches)),
        RASTER,
        metadata={"geometry_type": "Polygon"},
    )


def raster_driver(path: Path) -> str | None:
    """GDAL's name for the file's raster format, if it has one."""
    try:
        with _opened(path) as source:
            return source.driver
    except rasterio.errors.RasterioIOError:
        return None


def _opened(path: Path) -> Any:
    with warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning):
        source = rasterio.open(path.absolute())
    protect(*source.files)
    return source


def _bands(source: Any) -> list[str]:
    kinds = zip(source.indexes, source.colorinterp, strict=True)
    return [str(number) for number, kind in kinds if kind.name != "alpha"]


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MOST_CELLS:
        side = math.isqrt(MOST_CELLS)
        raise LimitError(
            f"{path} has {width:,} × {height:,} cells, past the limit of {MOST_CELLS:,}:"
            f" clip or resample it to at most {side:,} × {side:,}."
        )


def _check_classes(path: Path, cells: NDArray[Any], valid: NDArray[np.bool_]) -> None:
    corners = 0
    for top in range(0, len(cells), _ROWS_AT_ONCE):
        rows = slice(max(top - 1, 0), top + _ROWS_AT_ONCE)
        block = np.where(valid[rows], cells[rows], 0)
        if block.dtype.kind not in "iu" and (block != np.round(block.real)).any():
            raise InputError(
                f"{path} holds fractions, so it is not a class raster: reclassify it to whole"
                " numbers first."
            )
        # An outline turns wherever four cells are neither alike in pairs across nor down.
        across, down = block[:, 1:] != block[:, :-1], block[1:] != block[:-1]
        corners += int(((across[1:] | across[:-1]) & (down[:, 1:] | down[:, :-1])).sum())
    if corners > MOST_CORNERS:
        factor = math.ceil(math.sqrt(corners / MOST_CORNERS))
        raise LimitError(
            f"The classes of {path} have {corners:,} corners, past the limit of {MOST_CORNERS:,}:"
            f" sieve or clip it, or resample it to cells {factor} times as wide."
        )


def _coded(cells: NDArray[Any], valid: NDArray[np.bool_]) -> tuple[NDArray[Any], Any]:
    """Cells of a type that GDAL polygonises exactly, and the class of each code if they differ."""
    if cells.dtype.name in ("uint8", "int16", "uint16", "int32"):
        return cells, None
    classes = np.unique(cells[valid])
    codes = np.empty(cells.shape, np.int32)
    for row, values in zip(codes, cells, strict=True):
        row[:] = np.searchsorted(classes, values)
    return codes, classes.astype(np.int64) if classes.dtype.kind == "f" else classes
