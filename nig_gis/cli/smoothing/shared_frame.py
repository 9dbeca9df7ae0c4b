"""A map's frame, for a part of the map that is smoothed alone and is too small to show it."""

import numpy as np
import shapely
from pyproj import CRS

from nig_gis.core import notes, progress
from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries
from nig_gis.curves.api import job_of
from nig_gis.curves.input.options import Density
from nig_gis.files.neighbours import RIM, hull_of, middle_of, on_rim

_UNMOVED = 1e-9  # of the hull's length


def edges_on_frame(part: Geometries, rest: Geometries, crs: CRS | None) -> Geometries:
    """The part's outer edges that stay put when the rim of the whole map is smoothed."""
    part, rest = _polygons(part), _polygons(rest)
    if not (len(part) and len(rest)):
        return part[:0]
    whole = np.append(part, rest)
    hull = hull_of(whole)
    middle = middle_of(hull, RIM)
    edges = _edges(part)
    edges = edges[~shapely.intersects(middle, edges)]
    if not len(edges):
        return edges
    rim = whole[on_rim(whole, middle)]
    try:
        with notes.receiving(lambda note: None), progress.listening(lambda label, share: None):
            moved = job_of(rim, crs).smoothed(Density()).geometries()
    except InputError:  # rows that are not to be smoothed must not stop the run
        return edges[:0]
    smoothed = shapely.STRtree(_edges(_polygons(moved)))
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
