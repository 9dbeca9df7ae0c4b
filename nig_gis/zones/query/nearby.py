"""The features that points are near, in a layer that may be too wide for one plane."""

import geopandas as gpd
import numpy as np
import shapely

from nig_gis.core.distances import in_degrees
from nig_gis.core.errors import InputError
from nig_gis.zones.faces.inputs import Features
from nig_gis.zones.faces.plane import WIDEST_FEATURE, WIDEST_LAYER, choose_plane, reproject_xy
from nig_gis.zones.kernel.scene import Floats, Indices
from nig_gis.zones.query.places import coordinates

Pairs = tuple[Indices, Indices, Floats]  # Of a point, a feature and their distance.


def features_near(
    features: Features, points: gpd.GeoDataFrame, max_distance: float | str | None
) -> tuple[Indices, Indices]:
    """Pairs of a point and its nearest feature, or of each within the distance, nearest first."""
    xy = reproject_xy(coordinates(points, features.crs), points.crs, features.crs)
    rows = np.flatnonzero(np.isfinite(xy).all(axis=1))
    if in_degrees(features.crs) and not _fits_one_plane(features):
        point, feature, distance = _worldwide(features, xy[rows], max_distance)
    else:
        point, feature, distance = _in_one_plane(features, xy[rows], max_distance, WIDEST_LAYER)
    order = np.lexsort((feature, distance, point))
    if max_distance is None:
        order = order[np.unique(point[order], return_index=True)[1]]
    return rows[point[order]], feature[order]


def _fits_one_plane(features: Features) -> bool:
    try:
        choose_plane(features.geometries, features.crs, None, WIDEST_LAYER)
    except InputError:
        return False
    return True


def _in_one_plane(
    features: Features, xy: Floats, max_distance: float | str | None, widest: float
) -> Pairs:
    plane, shapes = choose_plane(features.geometries, features.crs, None, widest)
    places = shapely.points(np.nan_to_num(plane.project_xy(xy), posinf=1e30))
    tree = shapely.STRtree(shapes)
    if max_distance is None:
        (point, feature), distance = tree.query_nearest(places, return_distance=True)
        return point, feature, distance
    point, feature = tree.query(places, "dwithin", plane.length(max_distance, "max_distance"))
    return point, feature, shapely.distance(places[point], shapes[feature])


def _worldwide(features: Features, xy: Floats, max_distance: float | str | None) -> Pairs:
    """Measure each feature in a plane of its own."""
    found = []
    for position in range(len(features.labels)):
        point, feature, distance = _in_one_plane(
            features.only(position), xy, max_distance, WIDEST_FEATURE
        )
        found.append((point, feature + position, distance))
        if max_distance is None:  # Only each point's nearest so far is held.
            point, feature, distance = map(np.concatenate, zip(*found, strict=True))
            order = np.lexsort((distance, point))
            order = order[np.unique(point[order], return_index=True)[1]]
            found = [(point[order], feature[order], distance[order])]
    point, feature, distance = map(np.concatenate, zip(*found, strict=True))
    return point, feature, distance
