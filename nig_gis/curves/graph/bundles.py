"""Bundles: borders that run far closer together than the tolerance, and are smoothed as one.

The two sides of a strait, a needle or a thin hole, or a river just off a border, are snapped onto
one leader. Only leaders are fitted. Each border is then drawn beside its leader, at its own
distance, as a strand.
"""

from dataclasses import dataclass, replace

import numpy as np

from nig_gis.core.arrays import (
    OBLIQUE,
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    edges_of,
    groups_of,
    least_of,
    oriented,
    run_bounds,
    running,
    sizes_of,
)
from nig_gis.core.neighbours import components, near_pairs
from nig_gis.curves.graph.borders import Borders, cut_into_arcs
from nig_gis.curves.graph.contacts import Contacts, centres_of, fractions_along, near_ends
from nig_gis.curves.graph.noding import Noded
from nig_gis.curves.input.paths import LOCK, SMOOTH
from nig_gis.curves.input.ruler import Ruler

_THINNEST_OPEN = 12.0  # times as long as wide: edges that run together for longer are a bundle
_REACH_OF_WIDTH = 4.0  # a bundle takes in what lies within this many of its widths
# In reaches. A wider needle is a pier or a fjord, and a shorter one is cut off as a detail.
_WIDEST_NEEDLE, _SHORTEST_NEEDLE = 0.25, 20.0
_SHORTEST_WEDGE = 10.0
_ROOM_OF_RADIUS = 2.4
_WEDGE_END = 0.8  # reaches wide
_TRIES = 4


@dataclass(frozen=True)
class Bundles:
    """How the layer's own arcs lie along the leaders.

    Each arc has a point by every leader vertex that it passes. A run is its points by one of them.
    """

    borders: Borders  # the layer's own
    points: Points  # in the working plane
    given: Ints  # by point: its place in `borders`, or -1 if it was added
    source: Floats  # by point: how far along its arc it lies
    run_bounds: Ints  # of each run's points
    nodes: Points  # by run: its leader vertex
    arc_runs: Ints  # the bounds of each arc's runs
    strand_bounds: Ints  # of each arc's strands: one for each leader that it follows
    strand_use: Ints  # a use of that leader
    strand_flip: Flags  # whether the strand runs against that use


def bundled(borders: Borders, ruler: Ruler, reach: Floats) -> tuple[Borders, Bundles | None]:
    """The leaders, and how the borders lie along them; or the borders, if no two run together.

    `reach`, by point and in the working plane, is how near an edge must come to be in a bundle.
    """
    noded = Noded.of(ruler.to_working(borders.points), borders.bounds)
    contacts = _contacts(noded, reach[noded.origin])
    edge, share = _wedge_ends(noded, contacts, reach[noded.origin], borders)
    if len(edge):
        edge = noded.origin[edge]
        places = borders.points[edge] + share * (borders.points[edge + 1] - borders.points[edge])
        points, reach = (
            np.insert(borders.points, edge + 1, places),
            np.insert(reach, edge + 1, reach[edge]),
        )
        borders = replace(
            borders, points=points, bounds=borders.bounds + edge.searchsorted(borders.bounds)
        )
        noded = Noded.of(ruler.to_working(points), borders.bounds)
        contacts = _contacts(noded, reach[noded.origin])
    reach, arc = reach[noded.origin], groups_of(noded.bounds)
    rank = np.zeros(len(arc))
    ends = np.column_stack([noded.bounds[:-1], noded.bounds[1:] - 1])
    rank[noded.vertex[borders.role[arc] == SMOOTH]] = 1
    rank[noded.vertex[ends]] += 2 + 4 * borders.fixed[borders.junction]
    for attempt in range(_TRIES + 1):
        near, edge, limit = _close_ends(noded, contacts, reach, borders.role[arc] != LOCK)
        if not len(near):
            break
        node, host, fraction, bounds = _snapped(noded, near, edge, limit, rank)
        if not len(crossed := host[_crossed(noded.points, node, bounds, noded.vertex[host])]):
            return _leaders(borders, noded, node, host, fraction, bounds)
        reach[noded.edge[crossed]] *= 0.25 * (attempt < _TRIES - 2)
    return borders, None


def _contacts(noded: Noded, reach: Floats) -> Contacts:
    """The pairs of edges within reach, and those that meet at a sharp tip."""
    edges = noded.distinct_edges
    pairs = near_pairs(noded.points, edges[reach[edges] > 0], reach)
    vectors = edges_of(noded.points, noded.bounds)
    turn = vectors[1:] * vectors[:-1].conjugate()
    tips = ((turn.real < -2 * np.abs(turn.imag)) & (reach[1:] > 0)).nonzero()[0]
    tips = np.column_stack([noded.edge[tips], noded.edge[tips + 1]])
    return Contacts.of(noded.points, np.concatenate([pairs, tips]))


def _limits(noded: Noded, pairs: Ints, reach: Floats) -> tuple[Floats, Flags]:
    """The gap up to which each pair of edges is close, and whether both are of one arc."""
    first, second = noded.bounds.searchsorted(pairs, "right").T
    return reach[pairs].min(axis=1) * np.where(first == second, _WIDEST_NEEDLE, 1), first == second


def _wedge_ends(
    noded: Noded, contacts: Contacts, reach: Floats, borders: Borders
) -> tuple[Ints, Floats]:
    """Where two long edges that start out close together grow out of reach: an edge and a share.

    A vertex there ends their bundle, which would else have none to form on.
    """
    points, limit = noded.points, _limits(noded, contacts.pairs, reach)[0]
    vectors = np.diff(points)[contacts.pairs]
    turn = vectors[:, 0] * vectors[:, 1].conjugate()
    acute = _SHORTEST_WEDGE * np.abs(turn.imag) < 2 * np.abs(turn)
    close = (contacts.gap <= limit[:, None]) & acute[:, None]
    (near, edge), pair = contacts.chosen(close), close.nonzero()[0]
    own = contacts.pairs[pair].sum(axis=1) - edge
    far, way = points[2 * own + 1 - near], points[edge + 1] - points[edge]
    start, stop = (
        (end - points[edge]) * way.conjugate() / np.abs(way) for end in (points[near], far)
    )
    rise, limit = (stop - start).imag, limit[pair]
    share = (np.copysign(_WEDGE_END * limit, rise) - start.imag) / np.where(rise == 0, 1e-300, rise)
    length = np.abs(stop - start)
    along = (start + share.clip(0, 1) * (stop - start)).real
    room = np.minimum.reduce([along, np.abs(way) - along, (1 - share.clip(0, 1)) * length])
    chosen = (
        (share.clip(0, 1) * length > _SHORTEST_WEDGE * limit)
        & (room > 2 * limit)
        & (np.abs(stop.imag) > limit)
    )
    chosen &= borders.role[noded.bounds.searchsorted(own, "right") - 1] != LOCK
    own, share = own[chosen], np.where(near == own, share, 1 - share)[chosen]
    # One vertex serves both edges of a wedge.
    order = (points[own] + share * (points[own + 1] - points[own])) * OBLIQUE
    order = order.real.argsort()
    order = order[np.unique(pair[chosen][order], return_index=True)[1]]
    order = order[np.lexsort((share[order], own[order]))]
    own, share = own[order], share[order]
    apart = (
        np.diff(share, prepend=-1) * np.abs(points[own + 1] - points[own]) > limit[chosen][order]
    )
    kept = apart | (np.diff(own, prepend=-1) > 0)
    return own[kept], share[kept]


def _close_ends(
    noded: Noded, contacts: Contacts, reach: Floats, free: Flags
) -> tuple[Ints, Ints, Floats]:
    """The points that lie by an edge in a long enough bundle, those edges, and their reach."""
    points, pairs = noded.points, contacts.pairs
    # An edge must not be drawn across a smaller feature that is not itself in the bundle.
    gap = np.where(contacts.gap > 0, contacts.gap, np.inf).min(axis=1)
    for large, small in (pairs.T, pairs.T[::-1]):
        shy = (gap > reach[small]) & (reach[small] < reach[large] / 2)
        reach = np.minimum(reach, least_of(len(reach), large[shy], gap[shy] / 2))
    limit, own = _limits(noded, pairs, reach)
    close = contacts.gap <= limit[:, None]
    (near, edge), pair, gap = contacts.chosen(close), close.nonzero()[0], contacts.gap[close]
    vertex, movable = noded.vertex[near], free[pairs[:, 0]] | free[pairs[:, 1]]

    # Two ends of one pair of edges, which are far apart for how close each is to the other edge.
    one = np.concatenate([(pair[step:] == pair[:-step]).nonzero()[0] for step in (1, 2, 3)])
    other = one + np.repeat(
        [1, 2, 3], [np.count_nonzero(pair[step:] == pair[:-step]) for step in (1, 2, 3)]
    )
    width, length = (
        np.maximum(gap[one], gap[other]),
        np.abs(points[near[one]] - points[near[other]]),
    )
    thin = (width > 0) & (length > _THINNEST_OPEN * width) & movable[pair[one]]
    if not thin.any():
        return near[:0], edge[:0], limit[:0]
    bundle = components(len(points), vertex[one], vertex[other])
    group, width, length, pair_of = (
        bundle[vertex[one[thin]]],
        width[thin],
        length[thin],
        pair[one[thin]],
    )
    lengths = -least_of(len(pairs), pair_of, -length)
    total = np.bincount(
        bundle[vertex[pair.searchsorted(np.unique(pair_of))]],
        lengths[np.unique(pair_of)],
        len(points),
    )
    counts = ~own[pair_of] | (total[group] > _SHORTEST_NEEDLE * reach[pairs[pair_of]].min(axis=1))
    widths = -least_of(len(points), group[counts], -width[counts])

    limit = np.minimum(limit[pair], _REACH_OF_WIDTH * widths[bundle[vertex]])
    kept = (gap > 0) & (gap <= limit)
    return near[kept], edge[kept], limit[kept]


def _snapped(
    noded: Noded, near: Ints, edge: Ints, limit: Floats, rank: Floats
) -> tuple[Ints, Ints, Floats, Ints]:
    """Snap the points. Returns the arcs with a point added by every leader vertex that they pass:
    each point's leader vertex, the edge that it lies on and how far along, and the arcs' bounds.
    """
    points, vertex = noded.points, noded.vertex
    merges, end = near_ends(points, near, edge, limit)
    centre = centres_of(points, vertex[near[merges]], vertex[end[merges]], rank)[vertex]
    # Strands need room to run side by side between one cluster and the next.
    radius = -least_of(len(points), centre, -np.abs(points - points[centre]))
    a, b = np.append(centre[near], centre[near]), centre[np.append(edge, edge + 1)]
    crowded = (a != b) & (
        np.abs(points[a] - points[b]) < _ROOM_OF_RADIUS * np.maximum(radius[a], radius[b])
    )
    centre = centres_of(points, a[crowded], b[crowded], rank)[centre]
    edge, passed = np.divmod(np.unique(edge << 32 | centre[near]), 1 << 32)
    first, last, places = centre[edge], centre[edge + 1], points[passed]
    along = fractions_along(points[first], points[last], places)
    inner = (along > 0) & (along < 1) & (passed != last)
    edge, passed, places = edge[inner], passed[inner], places[inner]
    host, new, bounds = noded.insertions(edge, along[inner])
    node, fraction, added = centre[host], np.zeros(len(host)), new >= 0
    node[added] = passed[new[added]]
    feet = fractions_along(points[host[added]], points[host[added] + 1], points[node[added]])
    fraction[added] = feet.clip(1e-9, 1 - 1e-9)
    return node, host, fraction, bounds


def _crossed(points: Points, node: Ints, bounds: Ints, unsnapped: Ints) -> Ints:
    """The first points of the snapped edges that now meet another between its vertices."""
    snapped = Noded.of(points[node], bounds)
    contacts = snapped.contacts(0.0)
    near, edge = contacts.chosen(np.ones_like(contacts.gap, np.bool_))
    at_end = near_ends(snapped.points, near, edge, 0.0)[0].reshape(-1, 4)
    pairs = contacts.pairs[contacts.crosses | ((contacts.gap == 0) & ~at_end).any(axis=1)]
    moved = np.append(node != unsnapped, False)
    changed = snapped.on_any_copy(moved[snapped.origin] | moved[snapped.origin + 1])
    guilty = np.isin(snapped.edge, pairs[changed[pairs].any(axis=1)])
    return snapped.origin[guilty]


def _leaders(
    borders: Borders, noded: Noded, node: Ints, host: Ints, fraction: Floats, bounds: Ints
) -> tuple[Borders, Bundles]:
    arc, vectors = groups_of(bounds), edges_of(noded.points, noded.bounds)
    runs = run_bounds(node + (arc << 32))
    arc_runs = runs.searchsorted(bounds)
    # An arc that lies wholly by one leader vertex follows no leader, but a point is its own.
    follows = (sizes_of(arc_runs) > 1) | (np.abs(vectors[noded.bounds[:-1]]) == 0)
    places = borders.points[noded.origin[node]]
    paths = Noded.of(places[follows[arc]], bounds_from(sizes_of(bounds)[follows]))
    cuts, fixed, sharp = np.zeros((3, len(noded.points)), np.bool_)
    ends = node[np.column_stack([bounds[:-1], bounds[1:] - 1])]
    cuts[ends] = True
    fixed[ends[borders.fixed[borders.junction]]] = True
    sharp[ends[borders.sharp[borders.junction]]] = True
    own = node[follows[arc]][paths.origin]
    roles = borders.role[follows].repeat(sizes_of(paths.bounds))
    leaders = cut_into_arcs(
        paths, roles, cuts=cuts[own], ends=fixed[own], fixed=fixed[own], sharp=sharp[own]
    )[0]

    # So far each arc is a path of the leaders; from here on the layer's own paths are.
    counts = np.zeros(len(follows), np.int64)
    counts[follows] = sizes_of(leaders.use_bounds)
    strand_bounds = bounds_from(counts)
    uses = counts[borders.use_arc]
    arcs, flip = borders.use_arc[uses > 0], borders.use_backward[uses > 0]
    strand = oriented(strand_bounds[arcs], counts[arcs], flip)[0]
    flip, strand_use = flip.repeat(counts[arcs]), np.empty(strand_bounds[-1], np.int64)
    strand_use[strand] = np.arange(len(strand))
    leaders = replace(
        leaders,
        use_arc=leaders.use_arc[strand],
        use_backward=leaders.use_backward[strand] ^ flip,
        use_bounds=bounds_from(uses)[borders.use_bounds],
    )
    lengths = np.abs(vectors)
    return leaders, Bundles(
        borders,
        noded.points[host] + fraction * vectors[host],
        np.where(fraction == 0, noded.origin[host], -1).astype(np.int64),
        running(lengths, noded.bounds)[host] + fraction * lengths[host],
        runs,
        noded.points[node[runs[:-1]]],
        arc_runs,
        strand_bounds,
        strand_use,
        flip[strand_use],
    )
