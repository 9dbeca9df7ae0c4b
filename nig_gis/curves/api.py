"""The public smoothing functions."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pyproj import CRS

from nig_gis.core import progress
from nig_gis.core.arrays import Ints, as_xy, bounds_from
from nig_gis.core.errors import EmptyLayerError, InputError
from nig_gis.core.geometries import Geometries
from nig_gis.curves.graph.areas import AREA_ERROR
from nig_gis.curves.graph.subject import Subject
from nig_gis.curves.input import limits
from nig_gis.curves.input.inputs import Inputs, Tracing, note_repairs, with_others
from nig_gis.curves.input.preparation import Prepared
from nig_gis.curves.result.model import Curves
from nig_gis.curves.run.fit import STEPS, fit_outline
from nig_gis.curves.run.problem import Portion, Problem
from nig_gis.rings.fit import require_network

if TYPE_CHECKING:
    import geopandas as gpd

_DRAWING_OPTIONS = ("deviation", "spacing", "precision")  # those of `Curves.to_layer`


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
    if type(layer).__module__.startswith("dask_geopandas"):
        from nig_gis.curves.dask.partitioned import smooth_partitions

        return smooth_partitions(layer, **options).frame
    drawing = _taken(options, _DRAWING_OPTIONS)
    return fit_curves(layer, **options).to_layer(**drawing)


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
    drawing, frame = _taken(options, _DRAWING_OPTIONS), to_frame(layer)
    try:
        curves = smooth_geometries(
            layer.geometries, layer.crs, layer=frame, tracing=tracing, **options
        )
    except EmptyLayerError:  # an empty tile is no failure
        return to_frame(take_rows(layer, []))
    return curves.to_layer(**drawing).reset_index(drop=True)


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
    from nig_gis.core.layers import as_series, snapshot

    _refuse_raster(layer)
    layer = snapshot(layer)
    series = as_series(layer)
    curves = smooth_geometries(
        np.asarray(series.array),
        series.crs,
        labels=series.index,
        layer=layer,
        tolerance=tolerance,
        network=network,
        preserve_area=preserve_area,
        keep_corners=keep_corners,
        lock=lock,
        along=along,
        invalid=invalid,
        min_area=min_area,
        keep_rows=keep_rows,
        clean=clean,
    )
    note_repairs(curves._inputs.labels[row] for row in curves.repairs)
    return curves


def smooth_geometries(
    geometries: Geometries,
    crs: CRS | None,
    *,
    labels: Any = None,
    layer: Any = None,
    portion: Portion | None = None,
    tracing: Tracing | None = None,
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
    """`fit_curves` for an array of geometries, without importing pandas.

    `labels` names the rows in messages, and `layer` is what `to_layer` copies.
    """
    require_network(network)
    if keep_rows and min_area is None:
        raise InputError("keep_rows spares rows from min_area: give that too.")
    along = _carried_layers(along)
    labels = range(len(geometries)) if labels is None else labels
    with progress.task("Smoothing", STEPS + 1) as advance:
        if tracing:
            given = Prepared.of_traced(geometries, crs, tracing, invalid, tolerance)
        else:
            known = (portion.survey, portion.frame) if portion else None
            given = Prepared.of(geometries, crs, labels, invalid, tolerance, known)
        if clean is not None:
            given = given.cleaned(clean)
        if min_area is not None:
            given = given.sifted(min_area, keep_rows, tracing.kinds if tracing else None)
        ruler = given.ruler
        paths, roles, carried = with_others(given.paths, ruler, along, lock, given.cuts)
        advance(1)
        area_error = AREA_ERROR / (portion.turns if portion else 1) if preserve_area else np.inf
        subject = Subject(
            paths, roles, ruler, area_error, portion.is_due(paths.row) if portion else True
        )
        limits.check_tolerance(
            ruler.tolerance.value,
            ruler.unit_name,
            subject.lengths.sum(),
            as_xy(subject.working).max(),
        )
        inputs = _inputs(given, geometries if layer is None else layer, labels, along, carried)
        problem = Problem(subject, given.survey, given.frame, portion, bool(keep_corners))
        del given
        fitted = fit_outline(problem, advance)
    if network != "outline":
        from nig_gis.curves.run.own_networks import with_own_networks

        fitted = with_own_networks(fitted, network)
    return Curves(inputs, fitted)


def load_curves(path: str | PathLike[str]) -> Curves:
    """Read curves that `Curves.save` wrote."""
    from nig_gis.curves.result import storage

    return Curves(*storage.load(path))


def _inputs(
    given: Prepared, layer: Any, labels: Any, along: list[Any], carried: list[Geometries]
) -> Inputs:
    dropped = len(labels) - len(given.geometries)
    if given.kept is not None:
        layer, labels = _rows_of(layer, given.kept), _rows_of(labels, given.kept)
    rows = [given.geometries, *carried]
    bounds = bounds_from(np.array([len(each) for each in rows]))
    return Inputs(
        (layer, *along),
        np.concatenate(rows),
        bounds,
        labels,
        given.repairs,
        given.survey.cell,
        dropped,
        given.kept,
    )


def _rows_of(rows: Any, positions: Ints) -> Any:
    if hasattr(rows, "take"):
        return rows.take(positions)
    return (tuple if isinstance(rows, tuple) else list)(rows[at] for at in positions.tolist())


def _taken(options: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: options.pop(name) for name in names if name in options}


def _refuse_raster(layer: Any) -> None:
    is_cells = isinstance(layer, np.ndarray) and layer.ndim > 1 and layer.dtype != object
    is_raster = is_cells or hasattr(layer, "read_masks") or type(layer).__name__ == "DataArray"
    if isinstance(layer, str | PathLike):
        from nig_gis.files.formats import RASTER, format_of
        from nig_gis.files.raster import raster_driver

        is_raster = format_of(Path(layer)) is RASTER or bool(raster_driver(Path(layer)))
    if is_raster:
        raise InputError("This is a raster, and no layer of shapes: use nig_gis.vectorize for it.")


def _carried_layers(along: Any) -> list[Any]:
    if along is None or (isinstance(along, list | tuple) and not along):
        return []
    from nig_gis.core.layers import snapshot

    return [
        snapshot(each, "along") for each in (along if isinstance(along, list | tuple) else [along])
    ]
