"""Stream a raster to tiled, compressed GeoTIFF, holding only a few windows at a time."""

import errno
import os
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from nig_gis.core import progress
from nig_gis.core.errors import InputError, LimitError, require_choice
from nig_gis.core.futures import in_order
from nig_gis.core.kernels import thread_count
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.kernel.field import Window
from nig_gis.zones.kernel.scene import NO_ZONE
from nig_gis.zones.raster.grid import MOST_STREAMED, Grid, check_size
from nig_gis.zones.raster.legend import legend_of, touching, write_attribute_table, xml_safe
from nig_gis.zones.raster.style import write_style
from nig_gis.zones.raster.virtual import VirtualRaster
from nig_gis.zones.walls.model import Walls

MOST_BANDS = 4096
LABEL_BANDS = ("probability", "inside")

_TILE = 256  # GDAL's default, which every reader handles well.
_VALUES_PER_WINDOW = 3 << 20  # More share the culling better, and need more memory.
_MOST_WINDOWS_HELD = 16  # More keep more threads busy, and need more memory.
_UINT16_NODATA = 65535
_NODATA = {"float32": np.nan, "uint16": _UINT16_NODATA, "int32": NO_ZONE}
# Differencing neighbours, where that shrinks the file at no cost in time.
_PREDICTORS = {("uint16", "deflate"): 2, ("uint16", "zstd"): 2, ("float32", "deflate"): 3}


@dataclass(frozen=True)
class Encoding:
    """How probabilities are stored."""

    dtype: str = "float32"
    compress: str = "deflate"

    def __post_init__(self) -> None:
        require_choice("dtype", self.dtype, ("float32", "uint16"))
        require_choice("compress", self.compress, ("deflate", "zstd", "none"))


def raster_path(path: str | os.PathLike[str]) -> Path:
    """The path, if it is a GeoTIFF's."""
    if Path(path).suffix.lower() not in (".tif", ".tiff"):
        raise InputError(f"{path} is a GeoTIFF to be written, so it must end in .tif.")
    return Path(path)


def companion(path: Path, what: str, ending: str | None = None) -> Path:
    """z_probability.tif or z_zones.gpkg, for z.tif."""
    return path.with_name(f"{path.stem}_{what}{ending or path.suffix}")


def check_writable(raster: VirtualRaster, classes: Classes) -> None:
    """Refuse a raster past the limits for files."""
    if raster.depth > MOST_BANDS:
        raise LimitError(
            f"{raster.depth:,} bands is past the limit of {MOST_BANDS:,} in a file:"
            ' use bands="labels" or "compass", or select some zones.'
        )
    check_size(raster.grid, raster.depth, MOST_STREAMED, classes.plane)


def write_raster(
    raster: VirtualRaster, walls: Walls, path: Path, encoding: Encoding, client: Any = None
) -> None:
    """Write the bands to `path`, or else the labels, with the probabilities beside them."""
    tiles = max(1, _VALUES_PER_WINDOW // raster.depth // _TILE**2)
    down = 2 if tiles >= 4 else 1
    windows = raster.grid.windows(down * _TILE, tiles // down * _TILE)
    files = [(path, raster.titles, encoding.dtype)]
    if not raster.titles:
        chances = companion(path, "probability"), list(LABEL_BANDS), encoding.dtype
        files = [(path, [raster.key], "int32"), chances]
    pairs = []
    with ExitStack() as stack:
        advance = stack.enter_context(progress.task("Zones", len(windows)))
        outputs = [stack.enter_context(created(raster.grid, *f, encoding.compress)) for f in files]
        pieces = stack.enter_context(closing(_encoded(raster, windows, encoding.dtype, client)))
        for window, (arrays, touches) in zip(windows, pieces, strict=True):
            for output, values in zip(outputs, arrays, strict=True):
                output.write(values, window=(window[:2], window[2:]))
            pairs.append(touches)
            advance(1)
    write_style(files[-1][0])
    if not raster.titles:
        write_attribute_table(path, legend_of(walls, raster.key), np.concatenate(pairs))


@contextmanager
def created(
    grid: Grid, path: Path, titles: Sequence[str], dtype: str, compress: str
) -> Iterator[Any]:
    """Yield a new GeoTIFF with named bands, and make sure afterwards that all of it is on disk."""
    rows, columns = grid.shape
    tile_rows, tile_columns = (min(_TILE, -(-side // 16) * 16) for side in grid.shape)
    options = {
        "crs": grid.crs and grid.crs.to_wkt(),
        "transform": grid.transform,
        "nodata": _NODATA[dtype],
        "tiled": True,
        "blockxsize": tile_columns,
        "blockysize": tile_rows,
        "interleave": "band",
        "photometric": "minisblack",
        "compress": compress,
        "zstd_level" if compress == "zstd" else "zlevel": 1,
        "predictor": _PREDICTORS.get((dtype, compress), 1),
        "num_threads": thread_count() if rows * columns > 4 * _TILE**2 else 1,
        "bigtiff": "if_safer",
    }
    # GDAL's cache would otherwise hold finished tiles up to 5% of the machine's memory.
    with rasterio.Env(GDAL_CACHEMAX=32 << 20), warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        shape = columns, rows, len(titles)
        try:
            with rasterio.open(
                path.absolute(), "w", "GTiff", *shape, dtype=dtype, **options
            ) as out:
                out.descriptions = [xml_safe(title) for title in titles]
                if dtype == "uint16":
                    out.scales = [1 / (_UINT16_NODATA - 1)] * len(titles)
                yield out
            whole = _is_whole(path)
        except rasterio.errors.RasterioIOError:
            whole = False
    if not whole:
        raise OSError(errno.EIO, "Could not write in full; is the disk full?", path.name)


def _is_whole(path: Path) -> bool:
    """Whether every tile is stored: GDAL only logs what fails in its threads or on closing."""
    size = path.stat().st_size
    with rasterio.open(path.absolute()) as written:
        for band in written.indexes:
            for (row, column), _ in written.block_windows(band):
                start, length = (
                    int(written.get_tag_item(f"BLOCK_{what}_{column}_{row}", "TIFF", band) or 0)
                    for what in ("OFFSET", "SIZE")
                )
                if not length or start + length > size:
                    return False
    return True


def _encoded(raster: VirtualRaster, windows: list[Window], dtype: str, client: Any) -> Any:
    """Yield each window's arrays in order, from threads or a Dask cluster that work ahead."""
    if client is not None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # Unlike scattered data, a task's result is made again when its worker dies.
            shared = client.submit(_same, raster, pure=False)
        ahead = 2 * max(1, sum(client.nthreads().values()))
        yield from in_order(lambda w: client.submit(_encode, shared, w, dtype), windows, ahead)
    elif len(windows) == 1:
        yield _encode(raster, windows[0], dtype)
    else:
        ahead = min(thread_count() + 1, _MOST_WINDOWS_HELD)
        with ThreadPoolExecutor(thread_count()) as pool:
            yield from in_order(lambda w: pool.submit(_encode, raster, w, dtype), windows, ahead)


def _same(raster: VirtualRaster) -> VirtualRaster:
    return raster


def _encode(
    raster: VirtualRaster, window: Window, dtype: str
) -> tuple[list[np.ndarray], np.ndarray]:
    """A window's array for each file, and the pairs of zones that meet in it."""
    if raster.titles:
        return [_stored(raster.read(window).bands, dtype)], np.empty(0, np.int64)
    top, bottom, left, right = window
    # One more row and column show which zones meet across the seams.
    rows, columns = raster.grid.shape
    results = raster.read((top, min(bottom + 1, rows), left, min(right + 1, columns)))
    own = np.s_[:, : bottom - top, : right - left]
    chances = np.concatenate([results.probability[own], results.inside[own]])
    return [results.zone[own].copy(), _stored(chances, dtype)], touching(results.zone[0])


def _stored(values: np.ndarray, dtype: str) -> np.ndarray:
    if dtype == "float32":
        return values
    values *= _UINT16_NODATA - 1
    values += 0.5
    return np.fmin(values, _UINT16_NODATA, out=values).astype(np.uint16)
