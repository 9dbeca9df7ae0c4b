"""Layers of points as users give them, brought into the model's plane."""

from typing import Any

import geopandas as gpd
import numpy as np
import shapely

from nig_gis.core.distances import in_degrees
from nig_gis.core.errors import InputError, name_rows
from nig_gis.core.layers import as_frame
from nig_gis.zones.faces.plane import Plane
from nig_gis.zones.kernel.linear import as_coordinates
from nig_gis.zones.kernel.scene import Floats


def as_points(points: Any, crs: Any, name: str = "points") -> gpd.GeoDataFrame:
    """A layer as it is, or bare coordinates as a layer in this CRS."""
    listed = isinstance(points, np.ndarray | list | tuple) and len(points)
    if listed and not (points[0] is None or isinstance(points[0], shapely.Geometry)):
        return gpd.GeoDataFrame(geometry=shapely.points(as_coordinates(points)), crs=crs)
    return as_frame(points, name)


def coordinates(frame: gpd.GeoDataFrame, layer_crs: Any) -> Floats:
    """Each row's point in the frame's own CRS, or NaN where it has none."""
    geometries = np.asarray(frame.geometry.array)
    xy, row = shapely.get_coordinates(geometries, return_index=True)
    if len(several := np.unique(row[1:][row[1:] == row[:-1]])):
        raise InputError(
            f"points must be single points, unlike {name_rows(frame.index[several])}:"
            " explode multipoints, and take the centroids of anything else."
        )
    if in_degrees(frame.crs or layer_crs) and (np.abs(xy[:, 1]) > 90.001).any():
        raise InputError("points are taken to be in degrees, but are too large: set their CRS.")
    if frame.crs is not None and layer_crs is None:
        raise InputError("points have a CRS and the polygons have none: set one, or drop theirs.")
    if len(xy) == len(frame):
        return xy
    placed = np.full((len(frame), 2), np.nan)
    placed[row] = xy
    return placed


def in_plane(frame: gpd.GeoDataFrame, plane: Plane) -> Floats:
    """Each row's point in the plane; not finite where it has none."""
    return plane.project_xy(coordinates(frame, plane.layer_crs), frame.crs)
