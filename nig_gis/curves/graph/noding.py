"""Noding: wherever two paths meet, both get a vertex at exactly the same place."""

from dataclasses import dataclass

import numpy as np
import shapely

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    as_xy,
    bounds_from,
    cross,
    groups_of,
    nearest_on,
    norm,
    offset_from,
    ranges,
    sizes_of,
    times,
)
from nig_gis.core.kernels import kernel
from nig_gis.core.neighbours import components, first_equal, near_pairs
from nig_gis.curves.input.paths import LOCK, Paths

_ROUNDS = 4
_MERGE = -1.0  # in place of a fraction along an edge


@dataclass(frozen=True)
class Noded:
    """Paths that meet only at vertices. Equal vertices, and equal edges, share an id."""

    points: Points
    bounds: Ints
    vertex: Ints  # the index of the first equal point
    edge: Ints  # the index of the first equal edge, or -1 at the end of a path

    @classmethod
    def of(cls, points: Points, bounds: Ints) -> "Noded":
        """Drop repeated vertices. A path that is one point keeps one edge, of no length."""
        copies = np.ones(len(points), np.int64)
        copies[1:] = points[1:] != points[:-1]
        copies[bounds[:-1]] = 1
        sizes = np.add.reduceat(copies, bounds[:-1])
        copies[bounds[:-1][sizes == 1]] = 2
        points, bounds = points.repeat(copies), bounds_from(np.maximum(sizes, 2))
        vertex = first_equal(points)
        ends = np.empty(len(points), np.complex128)
        ends.real[:-1], ends.imag[:-1] = (
            np.minimum(vertex[:-1], vertex[1:]),
            np.maximum(vertex[:-1], vertex[1:]),
        )
        ends[bounds[1:] - 1] = -1
        edge = first_equal(ends)
        edge[bounds[1:] - 1] = -1
        return cls(points, bounds, vertex, edge)

    def distinct_edges(self) -> Ints:
        return (self.edge == np.arange(len(self.edge))).nonzero()[0]


def node(paths: Paths, roles: Ints, exact: float, seam: float, active: Flags) -> Noded:
    """Node the paths, taking points within `exact` of an edge to be on it.

    Polygons that already touch are also zipped together where they run on within `seam` of each
    other: rounding and reprojection leave such slivers at T-junctions. A row that snapping would
    damage is left as it is. Only contacts with an `active` path are noded.
    """
    allowed = np.where((paths.dimension == 2) & (roles != LOCK), max(seam, exact), exact)
    while True:
        noded, snapped, collapsed = _node(paths, roles, allowed, exact, active)
        suspect = snapped & (paths.dimension == 2) & (allowed > 0)
        damaged = _invalid(paths, noded, suspect) | (collapsed & (allowed > exact))
        if not (damaged & (allowed > 0)).any():
            return noded
        allowed = np.where(damaged, np.where(allowed > exact, exact, 0.0), allowed)


def _invalid(paths: Paths, noded: Noded, suspect: Flags) -> Flags:
    """The paths of the suspect rows that are no longer valid."""
    if not suspect.any():
        return suspect
    row = paths.row
    chosen = (np.isin(row, row[suspect]) & (paths.dimension == 2)).nonzero()[0]
    sizes = sizes_of(noded.bounds)[chosen]
    padded = np.maximum(sizes, 4)  # GEOS builds no ring from fewer points
    index = np.minimum(
        ranges(noded.bounds[chosen], padded), (noded.bounds[chosen + 1] - 1).repeat(padded)
    )
    shells = (~paths.is_hole[chosen]).nonzero()[0]
    rows, first_shell = np.unique(row[chosen[shells]], return_index=True)
    offsets = (
        bounds_from(padded),
        np.append(shells, len(chosen)),
        np.append(first_shell, len(shells)),
    )
    built = shapely.from_ragged_array(
        shapely.GeometryType.MULTIPOLYGON, as_xy(noded.points[index]), offsets
    )
    return np.isin(row, rows[~shapely.is_valid(built)])


def _node(
    paths: Paths, roles: Ints, allowed: Floats, exact: float, active: Flags
) -> tuple[Noded, Flags, Flags]:
    """The noded paths, those that changed shape, and those that lost an edge."""
    noded = Noded.of(paths.points, paths.bounds)
    snapped, collapsed = np.zeros((2, len(roles)), np.bool_)
    for _ in range(_ROUNDS):
        path = groups_of(noded.bounds)
        edge, fraction, source, at, gap = _contacts_in(
            noded, path, paths.row, allowed, exact, active
        )
        if not len(edge):
            break
        points = noded.points
        merge = fraction == _MERGE
        if merge.any():
            points = _merged(noded, noded.vertex[edge[merge]], source[merge], roles[path] == LOCK)
            at = np.where(source >= 0, points[source], at)
            snapped[path[points != noded.points]] = True
            lost = (points[1:] == points[:-1]) & (noded.points[1:] != noded.points[:-1])
            collapsed[path[:-1][lost & (noded.edge[:-1] >= 0)]] = True
        bent = np.zeros(len(points) + 1, np.bool_)
        bent[edge[~merge & (gap > 0)]] = True
        snapped[path[bent[noded.edge]]] = True
        noded = _split(noded, points, edge[~merge], fraction[~merge], at[~merge])
        if not gap.any():
            break
    return noded, snapped, collapsed


def _contacts_in(
    noded: Noded, path: Ints, row: Ints, allowed: Floats, exact: float, active: Flags
) -> tuple:
    points = noded.points
    pairs = near_pairs(points, points[1:], points[1:], noded.distinct_edges(), allowed.max())
    if not active.all():
        wanted = np.zeros(len(points) + 1, np.bool_)
        wanted[noded.edge[active[path]]] = True
        pairs = pairs[wanted[pairs].any(axis=1)]
    reach = np.full(len(points), allowed.max())
    if (strict := (allowed < allowed.max())[path]).any():
        np.minimum.at(reach, noded.vertex[strict], allowed[path[strict]])
    whole = np.empty((4 * len(pairs), 4), np.int64)
    real, at = np.empty((len(whole), 2)), np.empty(len(whole), np.complex128)
    count = _contacts(points, noded.vertex, row[path], reach, exact, pairs, whole, real, at)
    (edge, source, pair, anchored), (fraction, gap) = whole[:count].T, real[:count].T
    keep = (gap <= exact) | (source < 0)
    if not keep.all():
        # A seam that holds no true contact is a real gap: closing it could enclose a new hole.
        loose = (~keep).nonzero()[0]
        same = pair[loose[1:]] == pair[loose[:-1]]
        seam = components(len(points), source[loose[1:]][same], source[loose[:-1]][same])[
            source[loose]
        ]
        keep[loose] = np.isin(seam, seam[anchored[loose] > 0])
        keep &= (source >= 0) | ~np.isin(pair, pair[loose[keep[loose]]])
    return edge[keep], fraction[keep], source[keep], at[:count][keep], gap[keep]


@kernel
def _contacts(
    points: Points,
    vertex: Ints,
    row: Ints,
    reach: Floats,
    exact: float,
    pairs: Ints,
    whole: Ints,
    real: Floats,
    at: Points,
) -> int:
    """List where a vertex touches an edge, or two edges cross.

    `whole` gets (edge or merged point, vertex or -1, pair, whether the pair truly meets) and
    `real` gets (fraction along the edge or _MERGE, gap).
    """
    count = 0
    for pair in range(len(pairs)):
        first, touching = count, False
        for case in range(4):
            edge, end = pairs[pair, case >> 1], pairs[pair, 1 - (case >> 1)] + (case & 1)
            point, start, stop = points[end], points[edge], points[edge + 1]
            if point in (start, stop):
                touching = True
                continue
            limit = min(reach[vertex[end]], reach[vertex[edge]], reach[vertex[edge + 1]])
            limit = min(limit, exact) if row[edge] == row[end] else limit
            fraction, gap = nearest_on(point, start, stop), norm(offset_from(point, start, stop))
            if 0 < fraction < 1 and cross(stop - start, point - start) == 0:
                gap = 0.0
            if gap > limit:
                continue
            closer = edge + (fraction > 0.5)
            if norm(points[closer] - point) <= limit:
                edge, fraction, gap = closer, _MERGE, norm(points[closer] - point)
            touching = touching or gap <= exact
            whole[count, 0], whole[count, 1] = edge, vertex[end]
            real[count, 0], real[count, 1], at[count] = fraction, gap, point
            count += 1
        one, other = pairs[pair, 0], pairs[pair, 1]
        a, b, c, d = points[one], points[one + 1], points[other], points[other + 1]
        a_side, b_side = cross(d - c, a - c), cross(d - c, b - c)
        c_side, d_side = cross(b - a, c - a), cross(b - a, d - a)
        if not touching and a_side * b_side < 0 and c_side * d_side < 0:
            touching, count = True, min(count, first + 2)
            along = a_side / (a_side - b_side)
            for side in range(2):
                whole[count, 0], whole[count, 1] = pairs[pair, side], -1
                real[count, 0] = c_side / (c_side - d_side) if side else along
                real[count, 1], at[count] = exact, a + times(b - a, along)
                count += 1
        for contact in range(first, count):
            whole[contact, 2], whole[contact, 3] = pair, touching
    return count


def _merged(noded: Noded, a: Ints, b: Ints, locked: Flags) -> Points:
    """Move each cluster of linked vertices to one of them: a locked one, else the lowest."""
    cluster = components(len(noded.points), a, b)
    members = np.unique(np.concatenate([a, b]))
    free = ~np.isin(members, noded.vertex[locked])
    places = noded.points[members]
    members = members[np.lexsort((places.imag, places.real, free))[::-1]]
    place = noded.points.copy()
    place[cluster[members]] = noded.points[members]  # the last write wins
    return place[cluster[noded.vertex]]


def _split(noded: Noded, points: Points, edge: Ints, fraction: Floats, at: Points) -> Noded:
    """Insert the points `at` into every copy of their edges."""
    order = np.lexsort((fraction, edge))
    extra = np.bincount(edge, minlength=len(points) + 1)
    added = extra[noded.edge]
    host = added.nonzero()[0]
    step = ranges(np.zeros(len(host), np.int64), added[host])
    host = host.repeat(added[host])
    own = noded.edge[host]
    forward = noded.vertex[host] == noded.vertex[own]
    source = bounds_from(extra)[own] + np.where(forward, step, added[host] - 1 - step)
    place = bounds_from(added + 1)
    result = points.repeat(added + 1)
    result[place[host] + 1 + step] = at[order[source]]
    return Noded.of(result, place[noded.bounds])
