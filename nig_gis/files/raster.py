"""Rasters, read as they are or as a layer with a polygon for each patch of one class."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import rasterio
from numpy.typing import NDArray
from pyproj import CRS
from rasterio.enums import MaskFlags

from nig_gis.core.arrays import Flags, Points
from nig_gis.core.errors import InputError, LimitError
from nig_gis.core.geometries import Geometries
from nig_gis.core.patches import Codes, Patches, coded, count_corners, row_blocks
from nig_gis.files.crs import parse_crs
from nig_gis.files.formats import RASTER, missing_error, note
from nig_gis.files.layer import Layer, choose_layer
from nig_gis.files.legends import Legend, legend_of
from nig_gis.files.sources import protect

# Limits that keep a run within the memory of an ordinary machine.
MOST_CELLS = 400_000_000
MOST_CORNERS = 10_000_000


@dataclass(frozen=True)
class Raster:
    """A raster in memory, with its scale and offset applied."""

    name: str  # for messages
    bands: NDArray[Any]  # (bands, rows, columns)
    valid: Flags  # (rows, columns)
    transform: rasterio.Affine
    crs: CRS | None = None
    legend: Legend = field(default_factory=Legend)
    is_rgb: bool = False  # as its file says; GDAL says so of any three bands of bytes
    has_alpha: bool = False  # in its last band, which `valid` does not take into account yet
    tiles: tuple[tuple[slice, slice], ...] = ()  # of a mosaic: the rows and columns of each

    def masked_by_alpha(self) -> "Raster":
        if not self.has_alpha:
            return self
        valid = self.valid & (self.bands[-1] > 0)
        return replace(self, bands=self.bands[:-1], valid=valid, has_alpha=False)

    def placed(self, nodes: Points) -> Points:
        """Where these places, each column + i × row, lie on the map."""
        (a, b, c, d, e, f), points = self.transform[:6], np.empty_like(nodes)
        points.real = c + nodes.real * a + nodes.imag * b
        points.imag = f + nodes.real * d + nodes.imag * e
        return points

    def layer(self, polygons: Geometries, classes: NDArray[Any], codes: Codes) -> Layer:
        """The polygons, each with the class of its code and what the legend says of that."""
        table = pa.table({"class": classes, **self.legend.columns(classes.tolist())})
        table = table.take(codes.astype(np.int64) - 1)
        about = {"geometry_type": "Polygon"}
        return Layer(polygons, self.crs, table, range(len(polygons)), RASTER, metadata=about)


def read(path: Path, band: str | None) -> Layer:
    """A polygon for each patch of equal cells, with its value in "class"; nodata is left out."""
    with opened(path, band) as (source, band):
        band = choose_layer(_bands(source), band, path, "band")
        raster = raster_of(source, str(path), band).masked_by_alpha()
    if has_fractions(raster):
        raise InputError(
            f"{path} holds fractions, so it is not a class raster: reclassify it to whole"
            " numbers first, or give it a threshold in nig-gis smooth or nig_gis.vectorize."
        )
    codes, classes = class_codes(raster)
    check_corners(raster.name, codes)
    rings = Patches(codes).rings()
    return raster.layer(rings.polygons(raster.placed(rings.nodes)), classes, rings.codes)


def raster_driver(path: Path) -> str | None:
    """GDAL's name for the file's raster format, if it has one."""
    try:
        with _open(path.absolute()) as source:
            return source.driver
    except rasterio.errors.RasterioIOError:
        return None


@contextmanager
def opened(path: Path, band: str | None) -> Iterator[tuple[Any, str | None]]:
    """The open file, or its variable that `band` names, and the band that is left to choose."""
    if not path.exists():
        raise missing_error(path)
    try:
        with _open(path.absolute()) as source:
            variables = {name.rpartition(":")[2].lstrip("/"): name for name in source.subdatasets}
            if source.count or not variables:
                yield source, None if band == source.tags(1).get("NETCDF_VARNAME") else band
                return
        with _open(variables[choose_layer(list(variables), band, path, "variable")]) as source:
            yield source, None
    except rasterio.errors.RasterioIOError:
        raise InputError(f"{path} is not a raster that can be read, or is cut short.") from None


def raster_of(source: Any, name: str, band: str | None, nodata: Sequence[float] = ()) -> Raster:
    """Read an open dataset: one band, or all. Cells that hold a `nodata` value are not valid."""
    numbers = list(source.indexes)
    if band is not None:
        numbers = [int(choose_layer(_bands(source), band, name, "band"))]
    kinds = [source.colorinterp[number - 1].name for number in numbers]
    has_alpha = len(numbers) > 1 and kinds[-1] == "alpha"
    check_size(name, len(numbers) - has_alpha, source.height, source.width)
    if len({source.dtypes[number - 1] for number in numbers}) > 1:
        raise InputError(f"The bands of {name} differ in type: choose one with --layer.")
    if source.transform.is_identity and (source.gcps[0] or source.rpcs):
        note(f"{name} is placed by control points, so the result is in cells: warp it first.")
    bands, valid = source.read(numbers), np.zeros(source.shape, np.bool_)
    for number in numbers[: len(numbers) - has_alpha]:
        flags = source.mask_flag_enums[number - 1]
        if MaskFlags.all_valid in flags or (has_alpha and MaskFlags.alpha in flags):
            valid[:] = True
            break
        np.logical_or(valid, source.read_masks(number), out=valid)
    valid &= has_data(bands[: len(bands) - has_alpha], nodata, name)
    at = np.array(numbers) - 1
    return Raster(
        name,
        rescaled(bands, np.array(source.scales)[at], np.array(source.offsets)[at]),
        valid,
        source.transform,
        parse_crs(source.crs.to_wkt(version="WKT2_2019")) if source.crs else None,
        legend_of(source, numbers[0] if len(numbers) - has_alpha == 1 else None),
        is_rgb=len(numbers) > 2 and "red" in kinds,
        has_alpha=has_alpha,
    )


def has_data(bands: NDArray[Any], nodata: Sequence[float], name: str) -> Any:
    """Whether each cell is finite in every band, and other than `nodata` in some."""
    if bands.dtype.kind not in "biuf":
        raise InputError(f"{name} holds {bands.dtype} values: give it real numbers.")
    found = np.isfinite(bands).all(axis=0) if bands.dtype.kind == "f" else True
    for value in nodata:
        found = found & (bands != value).any(axis=0)
    return found


def rescaled(bands: NDArray[Any], scales: Any, offsets: Any) -> NDArray[Any]:
    """The values that stored numbers stand for."""
    scales, offsets = (np.reshape(each, (-1, 1, 1)) for each in (scales, offsets))
    if (scales == 1).all() and not offsets.any():
        return bands.view(np.uint8) if bands.dtype.kind == "b" else bands
    return bands * scales.astype(np.float32) + offsets.astype(np.float32)


def has_fractions(raster: Raster) -> bool:
    """Whether the first band has a valid cell that is no whole number."""
    cells = raster.bands[0]
    return cells.dtype.kind == "f" and any(
        ((cells[rows] != np.round(cells[rows])) & raster.valid[rows]).any()
        for rows in row_blocks(cells)
    )


def class_codes(raster: Raster) -> tuple[Codes, NDArray[Any]]:
    """The first band as codes, and their classes in a type that every format holds."""
    codes, classes = coded(raster.bands[0], raster.valid)
    is_kept = classes.dtype.name in ("int8", "uint32", "uint64")
    return codes, classes if is_kept else classes.astype(np.int64)


def check_size(name: str, bands: int, height: int, width: int) -> None:
    if bands * width * height > MOST_CELLS:
        side, times = math.isqrt(MOST_CELLS // bands), f" in {bands} bands" * (bands > 1)
        raise LimitError(
            f"{name} has {width:,} × {height:,} cells{times}, past the limit of {MOST_CELLS:,}:"
            f" clip or resample it to at most {side:,} × {side:,}."
        )


def check_corners(name: str, codes: Codes) -> None:
    if (corners := count_corners(codes)) > MOST_CORNERS:
        factor = math.ceil(math.sqrt(corners / MOST_CORNERS))
        raise LimitError(
            f"The classes of {name} have {corners:,} corners, past the limit of {MOST_CORNERS:,}:"
            f" sieve or clip it, or resample it to cells {factor} times as wide."
        )


def _open(name: Path | str) -> Any:
    with warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning):
        source = rasterio.open(name)
    protect(*source.files)
    return source


def _bands(source: Any) -> list[str]:
    kinds = zip(source.indexes, source.colorinterp, strict=True)
    return [str(number) for number, kind in kinds if kind.name != "alpha"]
