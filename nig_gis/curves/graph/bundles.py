"""Bundles: borders that run far closer together than the tolerance, and are smoothed as one.

The two sides of a strait, a needle or a thin hole, or a river just off a border, are snapped onto
one leader. Only leaders are fitted. Each border is then drawn beside its leader, at its own
distance, as a strand.
"""

from dataclasses import dataclass, replace

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    edges_of,
    ends_of,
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
_SHORTEST_WEDGE = 10.0  # times as long as wide: less bundles blunter corners too
_WEDGE_OPENING = 20.0  # reaches long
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


def bundled(
    borders: Borders, ruler: Ruler, reach: Floats, crowded: Flags
) -> tuple[Borders, Bundles | None]:
    """The leaders, and how the borders lie along them; or the borders, if no two run together.

    By point: `reach` is how near, in the working plane, an edge must come to be in a bundle, and
    `crowded` marks those whose edges may have another that near.
    """
    points = ruler.to_working(borders.points)
    contacts = _contacts(points, borders.bounds, reach, crowded)
    if not len(contacts.pairs):
        return borders, None
    edge, share, opens = _wedge_ends(points, contacts, reach, borders)
    if len(edge):
        places = borders.points[edge] + share * (borders.points[edge + 1] - borders.points[edge])
        apart = np.insert(np.zeros(len(reach), np.bool_), edge + 1, opens)
        reach, crowded = np.insert(reach, edge + 1, reach[edge]), np.insert(crowded, edge + 1, True)
        bounds = borders.bounds + edge.searchsorted(borders.bounds)
        borders = replace(
            borders, points=np.insert(borders.points, edge + 1, places), bounds=bounds
        )
        points = ruler.to_working(borders.points)
        contacts = _contacts(points, bounds, reach, crowded)
        contacts.gap[apart[contacts.ends]] = np.inf
    noded = Noded.apart(points, borders.bounds)
    reach, arc = reach.copy(), groups_of(noded.bounds)
    rank = np.zeros(len(arc))
    ends = ends_of(noded.bounds)
    rank[noded.vertex[borders.role[arc] == SMOOTH]] = 1
    rank[noded.vertex[ends]] += 2 + 4 * borders.fixed[borders.junction]
    for attempt in range(_TRIES + 1):
        near, edge, limit = _close_ends(noded, contacts, reach, borders.role[arc] != LOCK)
        if not len(near):
            break
        node, host, fraction, own = _snapped(noded, near, edge, limit, rank)
        crossed = host[_crossed(points, node, own, noded.vertex[host], crowded[host])]
        if not len(crossed):
            return _leaders(borders, noded, node, host, fraction, own)
        reach[crossed] *= 0.25 * (attempt < _TRIES - 2)
    return borders, None


def _contacts(points: Points, bounds: Ints, reach: Floats, crowded: Flags) -> Contacts:
    """The pairs of edges within reach, and those that meet at a sharp tip."""
    vectors = edges_of(points, bounds)
    turn = vectors[1:] * vectors[:-1].conjugate()
    tips = ((_SHORTEST_WEDGE * np.abs(turn.imag) < -2 * turn.real) & (reach[1:] > 0)).nonzero()[0]
    crowded[tips] = crowded[tips + 1] = True
    pairs = near_pairs(points, (crowded & (reach > 0) & (vectors != 0)).nonzero()[0], reach)
    return Contacts.of(points, np.concatenate([pairs, np.column_stack([tips, tips + 1])]))


def _limits(bounds: Ints, pairs: Ints, reach: Floats) -> tuple[Floats, Flags]:
    """The gap up to which each pair of edges is close, and whether both are of one arc."""
    first, second = groups_of(bounds)[pairs].T
    least = np.minimum(reach[pairs[:, 0]], reach[pairs[:, 1]])
    return least * np.where(first == second, _WIDEST_NEEDLE, 1), first == second


def _wedge_ends(
    points: Points, contacts: Contacts, reach: Floats, borders: Borders
) -> tuple[Ints, Floats, Flags]:
    """New vertices for two long edges that start out close together, and grow out of reach.

    One ends their bundle, which would else have nothing to form on. Another, marked as open, lets
    the edge get clear of it. Each is given as an edge and a share of that, in order.
    """
    vectors = edges_of(points, borders.bounds)
    turn = vectors[contacts.pairs[:, 0]] * vectors[contacts.pairs[:, 1]].conjugate()
    acute = _SHORTEST_WEDGE * np.abs(turn.imag) < 2 * np.abs(turn.real)
    limit = _limits(borders.bounds, contacts.pairs, reach)[0]
    close = (contacts.gap <= limit[:, None]) & acute[:, None]
    (near, edge), pair = contacts.chosen(close), close.nonzero()[0]
    own, limit = contacts.pairs[pair].sum(axis=1) - edge, limit[pair]
    # In the frame of the other edge: where this one starts, and how it runs from there.
    width, way = np.abs(vectors[edge]), np.where(near == own, 1, -1)
    start, run = (
        each * vectors[edge].conjugate() / width
        for each in (points[near] - points[edge], way * vectors[own])
    )
    share = (np.copysign(_WEDGE_END * limit, run.imag) - start.imag) / np.where(
        run.imag, run.imag, 1e-300
    )
    share, length = share.clip(0, 1), np.abs(run)
    along = (start + share * run).real
    chosen = np.minimum.reduce([along, width - along, (1 - share) * length]) > 2 * limit
    chosen &= (share * length > _SHORTEST_WEDGE * limit) & (np.abs((start + run).imag) > limit)
    chosen &= borders.role[groups_of(borders.bounds)[own]] != LOCK
    # One vertex serves both edges of a wedge, and one wedge each end of an edge.
    chosen = chosen.nonzero()[0]
    for key in pair, 2 * own + (way > 0):
        chosen = chosen[np.unique(key[chosen], return_index=True)[1]]
    own, way, share = own[chosen], way[chosen], share[chosen]
    beyond = share + _WEDGE_OPENING * reach[own] / length[chosen]
    opens = beyond < (1 + share) / 2
    own = np.append(own, own[opens])
    share = 0.5 + np.append(way, way[opens]) * (np.append(share, beyond[opens]) - 0.5)
    order = np.lexsort((share, own))
    own, share = own[order], share[order]
    kept = (np.diff(own, prepend=-1) > 0) | (
        np.diff(share, prepend=0) * np.abs(vectors[own]) > reach[own]
    )
    return own[kept], share[kept], (order >= len(chosen))[kept]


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
    limit, own = _limits(noded.bounds, pairs, reach)
    close = contacts.gap <= limit[:, None]
    (near, edge), pair, gap = contacts.chosen(close), close.nonzero()[0], contacts.gap[close]
    vertex, movable = noded.vertex[near], free[pairs[:, 0]] | free[pairs[:, 1]]

    # Two ends of one pair of edges, which are far apart for how close each is to the other edge.
    one = np.concatenate([(pair[step:] == pair[:-step]).nonzero()[0] for step in (1, 2, 3)])
    other = one + np.repeat(
        [1, 2, 3], [np.count_nonzero(pair[step:] == pair[:-step]) for step in (1, 2, 3)]
    )
    width = np.maximum(gap[one], gap[other])
    length = np.abs(points[near[one]] - points[near[other]])
    thin = (width > 0) & (length > _THINNEST_OPEN * width) & movable[pair[one]]
    if not thin.any():
        return near[:0], edge[:0], limit[:0]
    bundle = components(len(points), vertex[one], vertex[other])
    group = bundle[vertex[one[thin]]]
    width = width[thin]
    length = length[thin]
    pair_of = pair[one[thin]]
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


def _crossed(points: Points, node: Ints, bounds: Ints, unsnapped: Ints, crowded: Flags) -> Ints:
    """The first points of the snapped edges that now meet another between its vertices."""
    snapped = Noded.of(points[node], bounds)
    contacts = snapped.contacts(0.0, snapped.distinct(crowded))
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
    places = borders.points[node]
    paths = Noded.of(places[follows[arc]], bounds_from(sizes_of(bounds)[follows]))
    cuts, fixed, sharp = np.zeros((3, len(noded.points)), np.bool_)
    ends = node[ends_of(bounds)]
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
        np.where(fraction == 0, host, -1),
        running(lengths, noded.bounds)[host] + fraction * lengths[host],
        runs,
        noded.points[node[runs[:-1]]],
        arc_runs,
        strand_bounds,
        strand_use,
        flip[strand_use],
    )
