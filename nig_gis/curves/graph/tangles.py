"""The promises that a tangle's paths, which have no junctions to hold them, must still keep."""

import numpy as np
import shapely

from nig_gis.core.arrays import (
    NO_POINTS,
    Ints,
    Points,
    as_points,
    as_xy,
    bounds_from,
    ends_of,
    pair_keys,
    ranges,
    run_bounds,
    sizes_of,
)
from nig_gis.core.geometries import Geometries, made_valid
from nig_gis.curves.graph.graph import Graph
from nig_gis.curves.graph.topology import crossings


def tangle_faults(graph: Graph, points: Points, bounds: Ints) -> Points:
    """Where, on these working polylines, lines that crossed have parted, or a gap has opened."""
    if not graph.tangled.any():
        return NO_POINTS
    given = graph.subject.ruler.to_working(graph.borders.points)
    return np.append(_parted(graph, given, points, bounds), _new_gaps(graph, given, points, bounds))


def _parted(graph: Graph, given: Points, points: Points, bounds: Ints) -> Points:
    borders, team = graph.borders, graph.topology.team
    lines = borders.arcs_of(graph.tangled & (graph.subject.paths.dimension == 1))
    arcs, places = crossings(given, borders.bounds, lines)
    teams, still = team[arcs], team[crossings(points, bounds, lines)[0]]
    return places[(teams[:, 0] != teams[:, 1]) & ~np.isin(pair_keys(teams), pair_keys(still))]


def _new_gaps(graph: Graph, given: Points, points: Points, bounds: Ints) -> Points:
    if not (graph.tangled & graph.subject.is_polygon).any():
        return NO_POINTS
    before, after = _gaps(graph, given, graph.borders.bounds), _gaps(graph, points, bounds)
    if len(after) <= len(before):
        return NO_POINTS
    # Each gap accounts for the nearest of those that there are now.
    heirs = shapely.STRtree(after).nearest(shapely.point_on_surface(before))
    return as_points(shapely.get_coordinates(np.delete(after, heirs)))


def _gaps(graph: Graph, points: Points, bounds: Ints) -> Geometries:
    """The holes in the union of the layer's polygons, drawn on these polylines."""
    paths, (index, own) = graph.subject.paths, graph.borders.chained(bounds)
    # A tile sees only some polygons whole.
    whole = graph.subject.is_polygon & np.equal(*points[index[ends_of(own)]].T)
    whole &= np.isin(paths.part, paths.part[whole & ~paths.is_hole]) & (sizes_of(own) > 3)
    chosen = whole.nonzero()[0][np.lexsort((paths.is_hole[whole], paths.part[whole]))]
    sizes = sizes_of(own)[chosen]
    offsets = bounds_from(sizes), run_bounds(paths.part[chosen])
    xy = as_xy(points[index[ranges(own[chosen], sizes)]])
    rows = shapely.from_ragged_array(shapely.GeometryType.POLYGON, xy, offsets)
    parts = shapely.get_parts(shapely.union_all(made_valid(rows)))
    holes = [
        shapely.Polygon(ring) for part in parts[shapely.area(parts) > 0] for ring in part.interiors
    ]
    return np.array(holes, object)
