"""From a labelled plane graph to a polygon for each label. They share their vertices exactly."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shapely

from nig_gis.core.arrays import bounds_from, ranges
from nig_gis.core.geometries import Geometries, is_valid, single_parts
from nig_gis.core.kernels import kernel, over_ranges
from nig_gis.zones.kernel.scene import Floats, Indices
from nig_gis.zones.tracing.overlay import Graph
from nig_gis.zones.tracing.regions import VOID


class _Rings(NamedTuple):
    """Sides of edges, in order round rings that have their label on the left.

    Side i is the left of edge i, and side i + len(edges) its right.
    """

    side: Indices
    ring: Indices
    xy: Floats  # Where each side starts.
    label: Indices  # By ring.
    area: Floats  # By ring; negative for holes.


def without_shards(graph: Graph, speck: Floats) -> Graph:
    """Give each stray part under its label's `speck` in area to the label that borders it most.

    They are left where the tip of a zone is thinner than the squares that trace it.
    """
    rings, count = _rings(graph), len(graph.start)
    largest = np.zeros(len(speck))
    np.maximum.at(largest, rings.label, rings.area)
    is_shard = (rings.area >= 0) & (rings.area < np.minimum(speck, largest / 10)[rings.label])
    label, in_shard = np.r_[graph.left, graph.right], np.zeros(2 * count, bool)
    in_shard[rings.side] = is_shard[rings.ring]
    side, ring = rings.side[is_shard[rings.ring]], rings.ring[is_shard[rings.ring]]
    across, edge = (side + count) % (2 * count), side % count
    length = np.hypot(*(graph.xy[graph.start[edge]] - graph.xy[graph.end[edge]]).T)
    can_host = (edge >= graph.walls) & ~in_shard[across]
    order = np.flatnonzero(can_host)[np.argsort(length[can_host], kind="stable")]
    host = rings.label.copy()
    host[ring[order]] = label[across[order]]
    label[side] = host[ring]
    return graph._replace(left=label[:count], right=label[count:])


def polygons_of(graph: Graph, key: Indices) -> tuple[Indices, Geometries]:
    """The keys that have ground, and that ground. `key` gives each label's, or VOID for none."""
    key = np.append(key, VOID)
    rings = _rings(graph._replace(left=key[graph.left], right=key[graph.right]))
    # Each label's largest ring comes last, so that its holes follow it.
    is_hole, sizes = rings.area < 0, np.bincount(rings.ring, minlength=len(rings.area))
    order = np.lexsort((rings.area, is_hole, rings.label))
    has_shell = np.isin(rings.label, rings.label[rings.area > 0])
    order = order[((rings.area != 0) & has_shell)[order]]
    if not len(order):
        return np.empty(0, np.intp), np.empty(0, object)
    closed = bounds_from(sizes[order] + 1)
    at = ranges(np.zeros_like(order), sizes[order] + 1) % (sizes[order]).repeat(sizes[order] + 1)
    xy = rings.xy[at + bounds_from(sizes)[order].repeat(sizes[order] + 1)]
    shells = np.flatnonzero(~is_hole[order])
    offsets = closed, np.append(shells, len(order))
    parts = shapely.from_ragged_array(shapely.GeometryType.POLYGON, xy, offsets)
    keys, first, row, counts = np.unique(rings.label[order[shells]], True, True, True)
    ground, several = parts[first], counts[row] > 1
    shapely.multipolygons(parts[several], indices=row[several], out=ground)
    # Unlike `made_valid`, the even-odd rule also moves each hole to the part that it lies in.
    return keys, mended(ground, shapely.make_valid)


def mended(polygons: Geometries, repair: Callable[[Geometries], Geometries]) -> Geometries:
    """The polygons, with the invalid ones repaired in threads."""

    def mend(start: int, stop: int) -> None:
        some = polygons[start:stop].copy()  # shapely locks an array against other threads.
        for row in np.flatnonzero(~is_valid(some)):
            parts = single_parts(repair(some[row : row + 1]))[0]
            parts = parts[shapely.get_dimensions(parts) == 2]
            result[start + row] = parts[0] if len(parts) == 1 else shapely.MultiPolygon(list(parts))

    result = polygons.copy()
    over_ranges(mend, len(polygons), grain=2048)
    return result


def _rings(graph: Graph) -> _Rings:
    label, points = np.r_[graph.left, graph.right], len(graph.xy)
    side = np.flatnonzero(np.tile(graph.left != graph.right, 2) & (label != VOID))
    start, end = np.r_[graph.start, graph.end][side], np.r_[graph.end, graph.start][side]
    # As many sides of a label leave a point as come to it, so sorting both pairs them off.
    leaving, arriving = (
        np.argsort(label[side] * points + at, kind="stable") for at in (start, end)
    )
    after = np.empty(len(side), np.intp)
    after[arriving] = leaving
    order, ring = _cycles(after, start, np.full(points, -1))
    xy, first = graph.xy[start[order]], np.flatnonzero(np.diff(ring, prepend=-1))
    a, b = xy - xy[first][ring], graph.xy[end[order]] - xy[first][ring]
    area = np.bincount(ring, a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]) / 2
    return _Rings(side[order], ring, xy, label[side[order[first]]], area)


@kernel
def _cycles(after: Indices, start: Indices, depth_at: Indices) -> tuple[Indices, Indices]:
    """The sides in order, and the ring of each. A walk that meets itself gives off a ring."""
    order, ring, path = np.empty_like(after), np.empty_like(after), np.empty_like(after)
    seen, count, rings = np.zeros(len(after), np.bool_), 0, 0
    for side in range(len(after)):
        depth = 0
        while depth or not seen[side]:
            is_closed = seen[side]
            if (back := 0 if is_closed else depth_at[start[side]]) >= 0:
                for walked in path[back:depth]:
                    order[count], ring[count], depth_at[start[walked]] = walked, rings, -1
                    count += 1
                depth, rings = back, rings + 1
            if not is_closed:
                path[depth], depth_at[start[side]], seen[side] = side, depth, True
                depth, side = depth + 1, after[side]
    return order, ring
