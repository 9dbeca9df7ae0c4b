"""A map's frame, for a part of the map that is smoothed alone and is too small to show it."""

import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS

import nig_gis
from nig_gis.core import notes, progress
from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries

_RIM = 0.01  # of the hull's length: a frame that reprojection has bent lies this far inside it
_UNMOVED = 1e-9  # of the same


def edges_on_frame(part: Geometries, rest: Geometries, crs: CRS | None) -> Geometries:
    """The part's outer edges that stay put when the rim of the whole map is smoothed."""
    part, rest = _polygons(part), _polygons(rest)
    whole = np.append(part, rest)
    hull = shapely.convex_hull(shapely.multipolygons(whole))
    middle = shapely.buffer(hull, -_RIM * hull.length)
    shapely.prepare(middle)
    edges = _edges(part)
    edges = edges[~shapely.intersects(middle, edges)]
    if not len(edges):
        return edges
    rim = gpd.GeoSeries(whole[~shapely.contains(middle, whole)], crs=crs)
    try:
        with notes.receiving(lambda note: None), progress.listening(lambda label, share: None):
            smoothed = shapely.STRtree(_edges(_polygons(nig_gis.smooth(rim).to_numpy())))
    except InputError:  # rows that are not to be smoothed must not stop the run
        return edges[:0]
    probes = shapely.line_interpolate_point(edges[:, None], [0, 0.5, 1], normalized=True)
    unmoved = np.zeros(probes.shape, np.bool_)
    unmoved.flat[smoothed.query(probes.ravel(), "dwithin", _UNMOVED * hull.length)[0]] = True
    return edges[unmoved.all(axis=1)]


def _polygons(shapes: Geometries) -> Geometries:
    parts = shapely.force_2d(shapely.get_parts(shapes))
    is_polygon = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
    return parts[is_polygon & np.isfinite(shapely.length(parts)) & ~shapely.is_empty(parts)]


def _edges(polygons: Geometries) -> Geometries:
    xy, ring = shapely.get_coordinates(shapely.get_exterior_ring(polygons), return_index=True)
    is_edge = (ring[1:] == ring[:-1]) & (xy[1:] != xy[:-1]).any(axis=1)
    return shapely.linestrings(np.stack([xy[:-1], xy[1:]], axis=1)[is_edge])
