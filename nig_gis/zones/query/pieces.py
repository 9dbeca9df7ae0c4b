"""Cut an area into pieces along borders and walls, and join the pieces into zones."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pandas as pd
import shapely

from nig_gis.core.geometries import Geometries
from nig_gis.core.kernels import over_ranges, thread_map
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.faces import Faces

_EDGES_PER_STRETCH = 64
_SHARD_CELLS = 4


def cut_area(
    faces: Faces, borders: Geometries, area: shapely.Geometry, seams: np.ndarray
) -> tuple[Geometries, np.ndarray]:
    """Cut the area along every border and wall, and give each piece's member.

    The borders run along the `seams`, so the strips between those are cut apart, in threads.
    """
    shapes = np.r_[shapely.get_parts(faces.outline.shapes), faces.outline.polygons]
    # A free-standing feature is its own outline, and lines that coincide are slow to node.
    shapes = shapes[~pd.Index(shapely.to_wkb(shapes)).duplicated()]
    lines = np.r_[borders, _stretches(shapely.get_rings(np.r_[shapes, shapely.get_parts(area)]))]
    west, _, east, _ = shapely.bounds(lines).T
    ends = pairwise([-np.inf, *seams, np.inf])
    strips = [(lines[(east >= low) & (west <= high)], low, high) for low, high in ends]
    pieces, xy = map(np.concatenate, zip(*thread_map(_cut_strip, strips), strict=True))
    wanted = shapely.contains_xy(area, *xy.T)
    return pieces[wanted], faces.partition().at_points(xy[wanted], ranks=1).zone[0, 0]


def dissolved(pieces: Geometries, key: np.ndarray) -> tuple[np.ndarray, Geometries]:
    """The distinct keys in order, and the union of each one's pieces."""
    order = np.argsort(key, kind="stable")
    keys, first, count = np.unique(key[order], return_index=True, return_counts=True)
    united, several = pieces[order[first]], count > 1
    if several.any():
        index = np.repeat(np.arange(several.sum()), count[several])
        parts, source = shapely.get_parts(
            pieces[order[np.repeat(several, count)]], return_index=True
        )
        bundles = shapely.geometrycollections(parts, indices=index[source])
        united[several] = in_threads(
            lambda some: shapely.coverage_union_all(some[:, None], axis=1), bundles
        )
    return keys, united


def without_shards(
    zones: Geometries, member: np.ndarray, classes: Classes, cell: float
) -> tuple[Geometries, np.ndarray]:
    """Give specks that lie apart from their face to the face that borders them most.

    They are left where the tip of a zone is thinner than the lattice.
    """
    features = len(classes.faces.size)
    parts, row = shapely.get_parts(zones, return_index=True)
    member = member[row]
    small = shapely.area(parts) < _SHARD_CELLS * cell**2
    specks = np.flatnonzero(small & (member >= features) & (np.bincount(row)[row] > 1))
    specks = specks[
        shapely.distance(parts[specks], classes.lines[member[specks] - features]) > cell / 100
    ]
    hosts = np.setdiff1d(np.flatnonzero(member >= features), specks)
    speck, host = shapely.STRtree(parts[hosts]).query(parts[specks], "intersects")
    speck, host = specks[speck], hosts[host]
    shared = shapely.length(shapely.intersection(parts[speck], parts[host]))
    for pair in np.argsort(shared, kind="stable"):
        if shared[pair]:
            member[speck[pair]] = member[host[pair]]
    return parts, member


def in_threads(function: Callable[[Geometries], np.ndarray], geometries: Geometries) -> np.ndarray:
    parts = over_ranges(lambda a, b: function(geometries[a:b].copy()), len(geometries), grain=1024)
    return np.concatenate(parts) if parts else function(geometries)


def _cut_strip(strip: tuple[Geometries, float, float]) -> tuple[Geometries, np.ndarray]:
    """The pieces that the lines make between two values of x, and a point in each."""
    lines, low, high = strip
    network = shapely.union_all(shapely.geometrycollections(lines))
    pieces = shapely.get_parts(shapely.polygonize([network]))
    xy = shapely.get_coordinates(shapely.point_on_surface(pieces))
    within = (xy[:, 0] >= low) & (xy[:, 0] < high)
    return pieces[within], xy[within]


def _stretches(rings: Geometries) -> Geometries:
    """The rings as short lines, so that a strip gets only those near it."""
    xy, ring = shapely.get_coordinates(rings, return_index=True)
    same = ring[1:] == ring[:-1]
    place = np.arange(len(ring)) - np.searchsorted(ring, ring)
    repeats = 1 + ((place % _EDGES_PER_STRETCH == 0) & np.r_[False, same] & np.r_[same, False])
    starts = np.zeros(repeats.sum(), int)
    starts[(np.cumsum(repeats) - 1)[(repeats == 2) | (place == 0)]] = 1
    return shapely.linestrings(np.repeat(xy, repeats, axis=0), indices=np.cumsum(starts) - 1)
