"""Layers of points as users give them, brought into the model's plane."""

from itertools import product
from typing import Any

import geopandas as gpd
import numpy as np
import shapely

from nig_gis.core.distances import in_degrees, past_the_globe
from nig_gis.core.errors import InputError, name_rows
from nig_gis.core.layers import as_frame
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.plane import Plane, refuse_lone_crs, reproject_xy
from nig_gis.zones.kernel.index import nearest_edges
from nig_gis.zones.kernel.linear import as_coordinates
from nig_gis.zones.kernel.scene import BX, UX, UY, Floats, frame

# Metres: a wall that is straight in one CRS can bow this much in another. More gives a face to
# points that are truly indoors.
_BOW = 0.003


def point_layer(points: Any, crs: Any, name: str = "points") -> gpd.GeoDataFrame:
    """A layer as it is, or bare coordinates as a layer in this CRS."""
    listed = isinstance(points, np.ndarray | list | tuple) and len(points)
    if listed and not (points[0] is None or isinstance(points[0], shapely.Geometry)):
        return gpd.GeoDataFrame(geometry=shapely.points(as_coordinates(points)), crs=crs)
    return as_frame(points, name)


def coordinates(points: gpd.GeoDataFrame, layer_crs: Any) -> Floats:
    """Each row's point in the layer's own CRS, or NaN where it has none."""
    geometries = np.asarray(points.geometry.array)
    xy, row = shapely.get_coordinates(geometries, return_index=True)
    if len(several := np.unique(row[1:][row[1:] == row[:-1]])):
        raise InputError(
            f"points must be single points, unlike {name_rows(points.index[several])}:"
            " explode multipoints, and take the centroids of anything else."
        )
    if in_degrees(crs := points.crs or layer_crs) and past_the_globe(xy, crs):
        raise InputError("points are taken to be in degrees, but are too large: set their CRS.")
    refuse_lone_crs("points", points.crs, layer_crs)
    if len(xy) == len(points):
        return xy
    placed = np.full((len(points), 2), np.nan)
    placed[row] = xy
    return placed


def in_plane(points: gpd.GeoDataFrame, plane: Plane) -> Floats:
    """Each row's point in the plane; not finite where it has none."""
    return plane.project_xy(coordinates(points, plane.layer_crs), points.crs)


def off_the_outline(classes: Classes, xy: Floats, points: gpd.GeoDataFrame) -> Floats:
    """The points' places in the plane, with those on the outline moved to just outside it."""
    scale = min(classes.feature_width.min(), classes.faces.median_size)
    index, rows = classes.face_index, np.flatnonzero(np.isfinite(xy[:, 0] + xy[:, 1]))
    edge = nearest_edges(index, xy[rows], _rounding(points, classes.plane, scale))
    rows, edges = rows[edge >= 0], index.edges[edge[edge >= 0]]
    s, past_a, past_b = frame.py_func(edges, np.arange(len(rows)), *xy[rows].T)
    # Far enough for float32 to tell, and clear of the corners, where the next edge may cover it.
    length, step = -past_a - past_b, 2e-5 * scale
    margin = np.minimum(4 * step, length / 2)
    along = np.clip(-past_a, margin, length - margin)[:, None]
    outside = edges[:, :BX] + along * edges[:, UX:] + step * edges[:, [UY, UX]] * [-1, 1]
    moved, xy = s < step / 10, xy.copy()
    xy[rows[moved]] = outside[moved]
    return xy


def _rounding(points: gpd.GeoDataFrame, plane: Plane, scale: float) -> float:
    """How far rounding can have moved a point off its wall: a little, and its last decimal.

    That may be a decimal of the degrees in which it was recorded. Coordinates that are rounder
    than a decimetre, or round even beside the model's `scale`, were chosen and not rounded.
    """
    xy = shapely.get_coordinates(points.geometry.array[:: len(points) // 1000 + 1])
    xy, own = xy[np.isfinite(xy).all(axis=1)], points.crs or plane.layer_crs
    bow, forms = min(_BOW * plane.metre, scale / 200), [(xy, own)]
    coarsest = min(0.1 * plane.metre, scale / 20)
    if len(xy) > 2 and own is not None and own.is_projected and own.geodetic_crs is not None:
        forms.append((reproject_xy(xy, own, own.geodetic_crs), own.geodetic_crs))
    for (values, crs), decimals in product(forms if len(xy) else [], range(8)):
        step = 10.0**-decimals
        if np.allclose(values, values.round(decimals), rtol=0, atol=step / 100):
            ends = plane.project_xy(values[0] + [[0, 0], [step, step]], crs)
            if (error := float(np.hypot(*(ends[1] - ends[0]))) / 2) < coarsest:
                return bow + error
    return bow
