"""Layers as users pass them: turned into one form on the way in, and back on the way out."""

from collections.abc import Iterable
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from nig_gis.core.distances import known_crs
from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries, repaired


def as_frame(layer: Any, name: str = "layer") -> gpd.GeoDataFrame:
    """Return any kind of layer as a GeoDataFrame, which callers must not modify."""
    if isinstance(layer, gpd.GeoDataFrame):
        if layer.active_geometry_name not in layer.columns:
            raise InputError(f"{name} has no active geometry column: call set_geometry first.")
        return _with_known_crs(layer)
    if _is_fiona(layer):
        return _with_known_crs(_read(layer))
    return gpd.GeoDataFrame(geometry=as_series(layer, name))


def as_series(layer: Any, name: str = "layer") -> gpd.GeoSeries:
    """Return the geometries, index and CRS of any kind of layer."""
    if isinstance(layer, gpd.GeoSeries):
        return _with_known_crs(layer)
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


def with_geometries(layer: Any, geometries: Geometries, crs: CRS | None = None) -> Any:
    """A layer of the same kind, rows, columns and CRS as the `snapshot`, with new geometries.

    `crs` is that of the geometries, if it may differ from the layer's.
    """
    if crs is not None and known_crs(getattr(layer, "crs", None)) not in (None, crs):
        geometries = np.asarray(gpd.array.GeometryArray(geometries, crs=crs).to_crs(layer.crs))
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
    """The series' geometries after `geometries.repaired`, and its notes by row position."""
    return repaired(np.asarray(series.array), series.crs, series.index, invalid=invalid)


def _with_known_crs(layer: Any) -> Any:
    is_stand_in = known_crs(layer.crs) is not layer.crs
    return layer.set_crs(None, allow_override=True) if is_stand_in else layer


def _is_fiona(layer: Any) -> bool:
    return type(layer).__module__.split(".")[0] == "fiona"


def _read(collection: Any) -> gpd.GeoDataFrame:
    columns = [*collection.schema["properties"], "geometry"]
    crs = collection.crs_wkt or None
    return gpd.GeoDataFrame.from_features(collection, crs=crs, columns=columns)
