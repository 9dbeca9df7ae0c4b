"""The public smoothing functions."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pyproj import CRS

from nig_gis.core.errors import EmptyLayerError, InputError
from nig_gis.core.geometries import Geometries
from nig_gis.curves.input.inputs import Tracing, note_repairs
from nig_gis.curves.input.options import Density, Options
from nig_gis.curves.job import Job
from nig_gis.curves.result.model import Curves

if TYPE_CHECKING:
    import geopandas as gpd


def smooth(layer: Any, **options: Any) -> Any:
    """Smooth a layer, keeping its topology, rings, areas, rows and attributes.

    Parameters
    ----------
    layer : GeoDataFrame, GeoSeries, geometry, sequence, fiona collection or dask-geopandas frame
    **options
        Those of `fit_curves` and of `Curves.to_layer`.

    Returns
    -------
    A layer of the same kind; a GeoDataFrame for a fiona collection.

    Examples
    --------
    >>> import shapely
    >>> round(smooth(shapely.box(0, 0, 10, 10), tolerance=1).area)
    100
    """
    density, settled = Density.taken_from(options), Options(**options)
    if _is_partitioned(layer):
        return _partitioned_curves(layer, settled).to_layer(**vars(density))
    result = _job(layer, settled).smoothed(density)
    note_repairs(result._inputs.labels[row] for row in result.repairs)
    return result.to_layer()


def vectorize(
    raster: Any,
    *,
    threshold: float | None = None,
    nodata: Any = None,
    connectivity: int = 4,
    band: int | str | None = None,
    transform: Any = None,
    crs: Any = None,
    **options: Any,
) -> "gpd.GeoDataFrame":
    """Turn a raster of classes or of scores into smooth polygons, with no gaps or overlaps.

    Parameters
    ----------
    raster : path, rasterio dataset, DataArray, array, (array, transform), or a list of tiles
        One band of classes, a band of scores for each class, or one band to cut at `threshold`.
        Tiles on one grid are taken as one map.
    threshold : float, optional
        The value at which the border runs, with class 1 at or above it and class 0 below. It is
        0.5 for a band of probabilities.
    nodata : number or sequence of numbers, optional
        Values to leave out, besides the raster's own nodata, mask and alpha.
    connectivity : {4, 8}
        With 8, cells that touch at a corner are joined. Of two that cross, the thinner passes.
    band : int or str, optional
        The one band to read, counted from 1, or a NetCDF file's variable.
    transform : Affine, optional
        From (column, row) to (x, y), in place of the raster's own.
    crs : optional
        The CRS of a raster that lacks one.
    **options
        Those of `smooth`. The tolerance is one cell for classes and 0.3 cells for scores.

    Returns
    -------
    GeoDataFrame
        A row for each patch. `class` is its value or, for several bands, the band's number from 1.
        `name` and `color` follow if the raster has class names or a colour table.

    Examples
    --------
    >>> cells = np.pad(np.ones((3, 3), int), 2)
    >>> vectorize(cells, nodata=0).area.round(1).tolist()
    [9.0]
    """
    from nig_gis.curves.rasters.tracing import trace
    from nig_gis.files.filters import take_rows
    from nig_gis.files.frames import to_frame

    layer, tracing = trace(
        raster,
        threshold=threshold,
        nodata=nodata,
        connectivity=connectivity,
        band=band,
        transform=transform,
        crs=crs,
    )
    density, frame = Density.taken_from(options), to_frame(layer)
    try:
        job = job_of(layer.geometries, layer.crs, layer=frame, tracing=tracing, **options)
    except EmptyLayerError:  # an empty tile is no failure
        return to_frame(take_rows(layer, []))
    return job.smoothed(density).to_layer().reset_index(drop=True)


def fit_curves(
    layer: Any,
    *,
    tolerance: float | str | None = None,
    network: str = "outline",
    preserve_area: bool = True,
    keep_corners: bool = False,
    lock: Any = None,
    along: Sequence[Any] = (),
    invalid: str = "repair",
    min_area: float | str | None = None,
    keep_rows: bool = False,
    clean: float | str | None = None,
) -> Curves:
    """Fit smooth curves, which cannot cross, to the boundaries of a layer.

    Parameters
    ----------
    layer : GeoDataFrame, GeoSeries, geometry, sequence of geometries or fiona collection
        Polygons, lines or both. Points among them stay put.
    tolerance : float or str, optional
        The farthest that a boundary may move: in the layer's unit (metres for a layer in
        degrees), or on the ground if given with a unit, as in "10m". By default, the cell size of
        a polygonised raster, or else the typical edge length. On such a raster, "2px" is two cells.
    network : {"outline", "circle", "injective", "pre-aux", "post-aux"}
        "outline" fits the whole layer at once. The others fit each free-standing ring alone, and
        leave to "outline" any ring with which they would break a promise.
    preserve_area : bool
        Keep the area of every ring and feature within 0.1%.
    keep_corners : bool
        Keep corners between long, straight edges sharp and in place. In a layer traced from a
        raster, draw walls straight at any angle, with their corners where they meet.
    lock : layer, optional
        Lines, outlines and points that do not move, and that no curve crosses.
    along : list of layers
        Layers that move with the boundaries and stay on their side of them: see `Curves.along`.
    invalid : {"repair", "error"}
        Whether to repair an invalid polygon, with a warning, or to refuse it.
    min_area : float or str, optional
        In the layer's unit squared (square metres for degrees), or as in "1ha" or "9px". A smaller
        part joins the neighbour with which it shares most border, or else goes, as smaller holes
        and closed lines do. Rows left with nothing are dropped.
    keep_rows : bool
        Spare each row's largest part from `min_area`.
    clean : float or str, optional
        First close the gaps and overlaps between neighbours that are up to this wide.
    """
    options = Options(**{name: value for name, value in locals().items() if name != "layer"})
    if _is_partitioned(layer):
        return _partitioned_curves(layer, options)
    curves = _job(layer, options).curves()
    note_repairs(curves._inputs.labels[row] for row in curves.repairs)
    return curves


def job_of(
    geometries: Geometries,
    crs: CRS | None,
    *,
    labels: Any = None,
    layer: Any = None,
    tracing: Tracing | None = None,
    **options: Any,
) -> Job:
    """The job of smoothing an array of geometries, without importing pandas.

    `labels` names the rows in messages, and `layer` is what `to_layer` copies.
    """
    labels = range(len(geometries)) if labels is None else labels
    layer = geometries if layer is None else layer
    return Job.of(geometries, crs, labels, layer, tracing, Options(**options))


def load_curves(path: str | PathLike[str]) -> Curves:
    """Read curves that `Curves.save` wrote."""
    from nig_gis.curves.result import storage

    return Curves(*storage.load(path))


def _job(layer: Any, options: Options) -> Job:
    from nig_gis.core.layers import as_series, snapshot

    _refuse_raster(layer)
    layer = snapshot(layer)
    series = as_series(layer)
    return Job.of(np.asarray(series.array), series.crs, series.index, layer, None, options)


def _is_partitioned(layer: Any) -> bool:
    return type(layer).__module__.startswith("dask_geopandas")


def _partitioned_curves(layer: Any, options: Options) -> Any:
    from nig_gis.curves.tiles.partitioned import PartitionedCurves

    return PartitionedCurves(layer, options)


def _refuse_raster(layer: Any) -> None:
    is_cells = isinstance(layer, np.ndarray) and layer.ndim > 1 and layer.dtype != object
    is_raster = is_cells or hasattr(layer, "read_masks") or type(layer).__name__ == "DataArray"
    if isinstance(layer, str | PathLike):
        from nig_gis.files.formats import RASTER, format_of
        from nig_gis.files.raster import raster_driver

        is_raster = format_of(Path(layer)) is RASTER or bool(raster_driver(Path(layer)))
    if is_raster:
        raise InputError("This is a raster, and no layer of shapes: use nig_gis.vectorize for it.")
