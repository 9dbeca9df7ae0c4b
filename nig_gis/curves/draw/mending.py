"""Remedies for a drawing whose edges meet where its curves only come very close."""

import numpy as np
import shapely

from nig_gis.core.arrays import Ints, Singles, as_xy, ranges
from nig_gis.curves.draw.samples import Samples

_ROOM = 0.06  # tolerances: a vertex with this much room has no need to mind its neighbours
_TIP = 0.012  # tolerances
_NEAR_GAP, _NEAR_TIP = 24, 60  # vertices along the arc


def snipped(drawn: Samples, edges: Ints) -> Samples:
    """Cut off any tips, too small to see, at which these edges pinch an arc onto itself."""
    arc = drawn.arcs_of(edges)
    pinched = (arc[1:] == arc[:-1]) & (np.diff(edges) < _NEAR_TIP)
    keep = np.ones(len(drawn.points), np.bool_)
    for first, last, own in zip(
        edges[:-1][pinched], edges[1:][pinched], arc[1:][pinched], strict=True
    ):
        start, stop = drawn.bounds[own : own + 2]
        around = np.arange(max(first - _NEAR_TIP, start), min(last + _NEAR_TIP, stop))
        outside = around[np.abs(drawn.points[around] - drawn.points[first + 1]) > _TIP]
        at = outside.searchsorted(first + 1)
        if 0 < at < len(outside) and outside[at] > last:
            keep[outside[at - 1] + 2 : outside[at] - 1] = False
    kept = keep.nonzero()[0]
    return Samples(drawn.parameters[kept], drawn.points[kept], kept.searchsorted(drawn.bounds))


def mind_gaps(drawn: Samples, edges: Ints, give: Singles) -> None:
    """Lower `give` round these edges, in proportion to the room that each vertex has."""
    arc = drawn.arcs_of(edges)
    first = np.maximum(edges - _NEAR_GAP, drawn.bounds[arc])
    last = np.minimum(edges + _NEAR_GAP + 1, drawn.bounds[arc + 1] - 1)
    near = np.unique(ranges(first, last - first))
    arc, xy = drawn.arcs_of(near), as_xy(drawn.points)
    points, lines = (
        shapely.points(xy[near]),
        shapely.linestrings(np.stack([xy[near], xy[near + 1]], axis=1)),
    )
    point, line = shapely.STRtree(lines).query(points, "dwithin", _ROOM)
    apart = (arc[point] != arc[line]) & (near[point] != drawn.bounds[arc[point]])
    gaps = shapely.distance(points[point[apart]], lines[line[apart]])
    np.minimum.at(give, drawn.parameters[near[point[apart]]].astype(np.int64), 3 * gaps)
