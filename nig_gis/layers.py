"""Layers as users pass them: turned into one form on the way in, and back on the way out."""

from collections.abc import Iterable
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from nig_gis.distances import in_degrees
from nig_gis.errors import InputError, name_rows, require_choice

Geometries = NDArray[np.object_]

_COLLECTION = shapely.GeometryType.GEOMETRYCOLLECTION


def as_frame(layer: Any, name: str = "layer") -> gpd.GeoDataFrame:
    """Return any kind of layer as a GeoDataFrame, which callers must not modify."""
    if isinstance(layer, gpd.GeoDataFrame):
        if layer.active_geometry_name not in layer.columns:
            raise InputError(f"{name} has no active geometry column: call set_geometry first.")
        return layer
    return (
        gpd.GeoDataFrame(geometry=as_series(layer, name)) if not _is_fiona(layer) else _read(layer)
    )


def as_series(layer: Any, name: str = "layer") -> gpd.GeoSeries:
    """Return the geometries, index and CRS of any kind of layer."""
    if isinstance(layer, gpd.GeoSeries):
        return layer
    if isinstance(layer, gpd.GeoDataFrame) or _is_fiona(layer):
        return as_frame(layer, name).geometry
    if isinstance(layer, shapely.Geometry):
        return gpd.GeoSeries([layer])
    if isinstance(layer, Iterable) and not isinstance(layer, str | dict | pd.DataFrame):
        items = list(layer)
        if all(item is None or isinstance(item, shapely.Geometry) for item in items):
            return gpd.GeoSeries(items, index=layer.index if isinstance(layer, pd.Series) else None)
    raise InputError(
        f"{name} must be a GeoDataFrame, a GeoSeries, shapely geometries or an open fiona"
        f" collection, not this {type(layer).__name__}: read a file with geopandas.read_file."
    )


def snapshot(layer: Any, name: str = "layer") -> Any:
    """A copy of the layer that later edits, or closing its file, leave alone."""
    if _is_fiona(layer):
        return _read(layer)
    if isinstance(layer, pd.DataFrame | pd.Series | np.ndarray):
        return layer.copy()
    if isinstance(layer, shapely.Geometry | tuple):
        return layer
    return list(as_series(layer, name))


def with_geometries(layer: Any, geometries: Geometries) -> Any:
    """A layer of the same kind, rows, columns and CRS as the `snapshot`, with new geometries."""
    if isinstance(layer, shapely.Geometry):
        return geometries[0]
    if isinstance(layer, gpd.GeoDataFrame):
        result = layer.copy()
        result[layer.active_geometry_name] = gpd.array.GeometryArray(geometries, crs=layer.crs)
        return result
    if isinstance(layer, pd.Series):
        crs = getattr(layer, "crs", None)
        return gpd.GeoSeries(geometries, index=layer.index, crs=crs, name=layer.name)
    return geometries if isinstance(layer, np.ndarray) else type(layer)(geometries)


def checked_geometries(
    series: gpd.GeoSeries, *, invalid: str = "repair"
) -> tuple[Geometries, dict[int, str]]:
    """The layer's geometries with invalid polygons repaired, and a note by row position on each.

    An invalid polygon that encloses no area cannot be repaired, and becomes None.
    """
    require_choice("invalid", invalid, ("repair", "error"))
    geometries = np.array(series.array, dtype=object)
    _check_coordinates(series, geometries)
    broken = np.flatnonzero(
        ~shapely.is_valid(geometries) & (shapely.get_dimensions(geometries) == 2)
    )
    reasons = shapely.is_valid_reason(geometries[broken])
    if invalid == "error" and len(broken):
        raise InputError(
            f"Invalid geometry in {name_rows(series.index[broken])} ({reasons[0]}):"
            ' mend it, or use invalid="repair".'
        )
    notes = {}
    for row, reason in zip(broken.tolist(), reasons, strict=True):
        geometries[row] = _repaired(geometries[row])
        outcome = "repaired" if geometries[row] is not None else "no area, left unchanged"
        notes[row] = f"{outcome}: {reason}"
    return geometries, notes


def single_parts(geometries: Geometries) -> tuple[Geometries, NDArray[np.intp]]:
    """The non-empty points, lines and polygons inside the geometries, and the row of each."""
    parts, row = geometries, np.arange(len(geometries))
    while (several := shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        inner, source = shapely.get_parts(parts[several], return_index=True)
        source = np.r_[np.flatnonzero(~several), np.flatnonzero(several)[source]]
        order = np.argsort(source, kind="stable")
        parts, row = np.concatenate([parts[~several], inner])[order], row[source[order]]
    keep = ~(shapely.is_missing(parts) | shapely.is_empty(parts))
    return parts[keep], row[keep]


def _repaired(geometry: shapely.Geometry) -> shapely.Geometry | None:
    if shapely.get_type_id(geometry) == _COLLECTION:
        members = [g if g.is_valid else _repaired(g) or g for g in geometry.geoms]
        return shapely.GeometryCollection(members)
    # Unlike the even-odd rule, "structure" keeps ground that a ring or two parts cover twice.
    mended = shapely.make_valid(geometry, method="structure", keep_collapsed=False)
    if mended.area == 0:
        return None
    was_multi = isinstance(geometry, shapely.MultiPolygon)
    return shapely.multipolygons(shapely.get_parts(mended)) if was_multi else mended


def _check_coordinates(series: gpd.GeoSeries, geometries: Geometries) -> None:
    xy, row = shapely.get_coordinates(geometries, return_index=True)
    if not len(xy):
        raise InputError("The layer is empty: it has no geometry to work on.")
    if not np.isfinite(xy).all():
        rows = series.index[np.unique(row[~np.isfinite(xy).all(axis=1)])]
        raise InputError(f"NaN or infinite coordinates in {name_rows(rows)}: mend or drop them.")
    if in_degrees(series.crs) and (np.abs(xy[:, 0]).max() > 720 or np.abs(xy[:, 1]).max() > 90.001):
        raise InputError(
            "The layer's CRS is in degrees, but its coordinates are too large to be degrees:"
            " give its true CRS with --crs, or set_crs(..., allow_override=True)."
        )


def _is_fiona(layer: Any) -> bool:
    return type(layer).__module__.split(".")[0] == "fiona"


def _read(collection: Any) -> gpd.GeoDataFrame:
    columns = [*collection.schema["properties"], "geometry"]
    crs = collection.crs_wkt or None
    return gpd.GeoDataFrame.from_features(collection, crs=crs, columns=columns)
