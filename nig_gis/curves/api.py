"""The public smoothing functions."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
from pyproj import CRS

from nig_gis.core import progress
from nig_gis.core.arrays import as_xy, bounds_from
from nig_gis.core.distances import parse_distance
from nig_gis.core.geometries import Geometries
from nig_gis.curves.graph.areas import AREA_ERROR
from nig_gis.curves.graph.subject import Subject
from nig_gis.curves.input import limits
from nig_gis.curves.input.inputs import Inputs, layer_paths, note_repairs, with_others
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.input.survey import Survey
from nig_gis.curves.result.model import Curves
from nig_gis.curves.run.fit import STEPS, fit_outline
from nig_gis.curves.run.problem import Portion, Problem
from nig_gis.rings.fit import require_network


def smooth(layer: Any, **options: Any) -> Any:
    """Smooth a layer, keeping its topology, rings, areas, rows and attributes.

    Parameters
    ----------
    layer : GeoDataFrame, GeoSeries, geometry, sequence, fiona collection or dask-geopandas frame
    **options
        Those of `fit_curves`.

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
    return fit_curves(layer, **options).to_layer()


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
) -> Curves:
    """Fit smooth curves, which cannot cross, to the boundaries of a layer.

    Parameters
    ----------
    layer : GeoDataFrame, GeoSeries, geometry, sequence of geometries or fiona collection
        Polygons, lines or both. Points among them stay put.
    tolerance : float or str, optional
        The farthest that a boundary may move: in the layer's unit (metres for a layer in
        degrees), or on the ground if given with a unit, as in "10m". By default, the cell size of
        a polygonised raster, or else the typical edge length.
    network : {"outline", "circle", "injective", "pre-aux", "post-aux"}
        "outline" fits the whole layer at once. The others fit each free-standing ring alone, and
        leave to "outline" any ring with which they would break a promise.
    preserve_area : bool
        Keep the area of every ring and feature within 0.1%.
    keep_corners : bool
        Keep corners between long, straight edges sharp and in place.
    lock : layer, optional
        Lines, outlines and points that do not move, and that no curve crosses.
    along : list of layers
        Layers that move with the boundaries and stay on their side of them: see `Curves.along`.
    invalid : {"repair", "error"}
        Whether to repair an invalid polygon, with a warning, or to refuse it.
    """
    from nig_gis.core.layers import as_series, snapshot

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
    )
    note_repairs(series.index[row] for row in curves.repairs)
    return curves


def smooth_geometries(
    geometries: Geometries,
    crs: CRS | None,
    *,
    labels: Any = None,
    layer: Any = None,
    portion: Portion | None = None,
    tolerance: float | str | None = None,
    network: str = "outline",
    preserve_area: bool = True,
    keep_corners: bool = False,
    lock: Any = None,
    along: Sequence[Any] = (),
    invalid: str = "repair",
) -> Curves:
    """`fit_curves` for an array of geometries, without importing pandas.

    `labels` names the rows in messages, and `layer` is what `to_layer` copies.
    """
    require_network(network)
    distance = None if tolerance is None else parse_distance(tolerance, "tolerance", crs)
    along = _carried_layers(along)
    labels = range(len(geometries)) if labels is None else labels
    with progress.task("Smoothing", STEPS + 1) as advance:
        paths, repairs = layer_paths(geometries, crs, labels, invalid)
        survey = portion.survey if portion else Survey.of(paths, crs)
        ruler = Ruler.over(
            paths.points, distance or parse_distance(survey.detail, "tolerance", crs), crs
        )
        frame, open_frame = (portion.frame, False) if portion else survey.frame(ruler, paths)
        cuts = frame.lined_sides(paths) if frame and open_frame else geometries[:0]
        paths, roles, carried = with_others(paths, ruler, along, lock, cuts)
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
        fitted = fit_outline(Problem(subject, survey, frame, portion, bool(keep_corners)), advance)
    if network != "outline":
        from nig_gis.curves.run.own_networks import with_own_networks

        fitted = with_own_networks(fitted, network)
    rows = [geometries, *carried]
    bounds = bounds_from(np.array([len(each) for each in rows]))
    return Curves(
        Inputs(
            (geometries if layer is None else layer, *along),
            np.concatenate(rows),
            bounds,
            labels,
            repairs,
        ),
        fitted,
    )


def load_curves(path: str | PathLike[str]) -> Curves:
    """Read curves that `Curves.save` wrote."""
    from nig_gis.curves.result import storage

    return Curves(*storage.load(path))


def _carried_layers(along: Any) -> list[Any]:
    if along is None or (isinstance(along, list | tuple) and not along):
        return []
    from nig_gis.core.layers import snapshot

    return [
        snapshot(each, "along") for each in (along if isinstance(along, list | tuple) else [along])
    ]
