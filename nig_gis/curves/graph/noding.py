"""Noding: wherever two paths meet, both get a vertex at exactly the same place."""

from dataclasses import dataclass, replace

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    groups_of,
    least_of,
    opens_edge,
    pair_keys,
    ranges,
)
from nig_gis.core.caching import cached_property
from nig_gis.core.kernels import kernel
from nig_gis.core.neighbours import first_equal, near_pairs
from nig_gis.curves.graph.contacts import (
    Contacts,
    beyond_shared_ends,
    centres_of,
    fractions_along,
    near_ends,
)
from nig_gis.curves.input import limits

EXACT = 16  # steps of the coordinates' last digit: a crossing this near a vertex is at it

_ROUNDS = 6  # a crossing, once rounded, may make another
# A tangle is two lines that cross more often than this, or paths that each cross this many of the
# others. Neighbours in a coverage, however dirty, have far fewer.
_TANGLE_CROSSINGS, _TANGLE_PARTNERS = 8, 20


@dataclass(frozen=True)
class Noded:
    """Paths in which equal vertices, and equal edges, share an id."""

    points: Points
    bounds: Ints
    origin: Ints  # of each point's edge: the given edge that it is part of
    vertex: Ints  # the index of the first equal point
    edge: Ints  # the index of the first equal edge, or -1 at the end of a path

    @classmethod
    def of(cls, points: Points, bounds: Ints, origin: Ints | None = None) -> "Noded":
        """Drop repeated vertices. A path that is one point keeps one edge, of no length."""
        copies = np.ones(len(points), np.int64)
        copies[:-1] = points[1:] != points[:-1]
        copies[bounds[1:] - 1] = 1
        sizes = np.add.reduceat(copies, bounds[:-1])
        copies[bounds[1:][sizes == 1] - 1] = 2
        kept = np.arange(len(points), dtype=np.int32).repeat(copies)
        points, bounds = points[kept], bounds_from(np.maximum(sizes, 2))
        vertex = first_equal(points)
        edge = np.full(len(points), -1, np.int32)
        _first_equal_edges(vertex, bounds, edge)
        return cls(points, bounds, kept if origin is None else origin[kept], vertex, edge)

    @classmethod
    def apart(cls, points: Points, bounds: Ints) -> "Noded":
        """For paths that share no edges, and keep every point."""
        index = np.arange(len(points))
        return cls(
            points, bounds, index, first_equal(points), np.where(opens_edge(bounds), index, -1)
        )

    @cached_property
    def distinct_edges(self) -> Ints:
        return (self.edge == np.arange(len(self.edge))).nonzero()[0]

    def on_any_copy(self, flags: Flags) -> Flags:
        """By point: whether any copy of its edge has the flag."""
        found = np.zeros(len(self.points) + 1, np.bool_)
        found[self.edge[flags]] = True
        found[-1] = False
        return found[self.edge]

    def distinct(self, given: Flags) -> Ints:
        """The distinct edges that are part of any of these given ones."""
        return self.distinct_edges[self.on_any_copy(given[self.origin])[self.distinct_edges]]

    def contacts(self, reach: Floats | float, edges: Ints) -> Contacts:
        """The contacts among these distinct edges."""
        return Contacts.of(self.points, self._pairs(reach, edges))

    def unnoded(self, reach: Floats) -> Contacts:
        """The contacts among all distinct edges, other than at a vertex that they share."""
        pairs = self._pairs(reach, self.distinct_edges)
        return Contacts.of(self.points, beyond_shared_ends(self.points, pairs, reach))

    def _pairs(self, reach: Floats | float, edges: Ints) -> Ints:
        # A vertex of the usual kind is shared by a few edges, which are pairs too.
        most = limits.MOST_CROSSINGS + 4 * len(edges)
        pairs = near_pairs(self.points, edges, reach, most=most)
        limits.check_crossings(len(pairs) - 4 * len(edges))
        return pairs

    def insertions(self, edge: Ints, fraction: Floats) -> tuple[Ints, Ints, Ints]:
        """Lay out the paths with a new point in every copy of each of these distinct edges.

        Returns, for each point, the one here that it is or follows, and which new point it is or
        else -1; and the paths' bounds.
        """
        order = np.lexsort((fraction, edge))
        extra = np.bincount(edge, minlength=len(self.points) + 1).astype(np.int32)
        added = extra[self.edge]
        host = added.nonzero()[0]
        step = ranges(np.zeros(len(host), np.int64), added[host])
        host = host.repeat(added[host])
        own = self.edge[host]
        step = np.where(self.vertex[host] == self.vertex[own], step, added[host] - 1 - step)
        new = np.full(len(added) + len(host), -1, np.int32)
        new[host + 1 + np.arange(len(host))] = order[edge[order].searchsorted(own) + step]
        hosts = np.arange(len(added), dtype=np.int32).repeat(added + 1)
        return hosts, new, self.bounds + host.searchsorted(self.bounds)

    def snapped(self, centre: Ints, edge: Ints, places: Points) -> "Noded":
        """Move each vertex to its centre, and bend each of these distinct edges to its place."""
        moved = centre[self.vertex]
        start, stop = self.points[moved[edge]], self.points[moved[edge + 1]]
        fraction = fractions_along(start, stop, places)
        inner = (fraction > 0) & (fraction < 1) & (places != stop)
        host, new, bounds = self.insertions(edge[inner], fraction[inner])
        points = self.points[moved[host]]
        points[new >= 0] = places[inner][new[new >= 0]]
        return Noded.of(points, bounds, self.origin[host])


@kernel
def _first_equal_edges(vertex: Ints, bounds: Ints, first: Ints) -> None:
    """Chain the distinct edges by their later vertex, which suits the cache better than hashing."""
    latest, earlier = np.full(len(vertex), -1, np.int32), np.empty(len(vertex), np.int32)
    for path in range(len(bounds) - 1):
        for at in range(bounds[path], bounds[path + 1] - 1):
            a, b = vertex[at], vertex[at + 1]
            seen = latest[max(a, b)]
            while seen >= 0 and min(vertex[seen], vertex[seen + 1]) != min(a, b):
                seen = earlier[seen]
            if seen < 0:
                seen, earlier[at], latest[max(a, b)] = at, latest[max(a, b)], at
            first[at] = seen


@dataclass(frozen=True)
class Noding:
    noded: Noded
    crowded: Flags  # by given edge: another comes within reach of it, other than by touching
    tangled: Flags  # by path: it was left to cross others


def node(
    noded: Noded, exact: float, reach: Floats, locked: Flags, lines: Flags, kinds: Ints
) -> Noding:
    """Give the paths a vertex wherever they touch or cross.

    Edges that cross within `exact` of an end meet at that end. `reach` and the flags are by given
    edge: `locked` ones need no vertex where they cross each other, and `lines` bound no polygon
    of the layer. Only paths of one of the `kinds` form a tangle; those below zero enclose areas.
    """
    reaches = -least_of(len(noded.points) + 1, noded.edge, -reach[noded.origin].clip(exact))
    contacts, crowded = noded.unnoded(reaches[:-1]), np.zeros(len(reach), np.bool_)
    close = contacts.misses(reaches)
    marks = np.zeros(len(noded.points), np.bool_)
    marks[contacts.pairs[close | contacts.crosses]] = True
    # Edges that meet those may be drawn along with them.
    ends = np.zeros(len(marks), np.bool_)
    ends[noded.vertex[marks]] = ends[noded.vertex[1:][marks[:-1]]] = True
    crowded[noded.origin[:-1][ends[noded.vertex[:-1]] | ends[noded.vertex[1:]]]] = True

    tangles = _tangles(groups_of(noded.bounds)[contacts.pairs[contacts.crosses]], kinds)
    cleared = _clear_of_lines(noded, contacts, exact, locked, lines)
    if cleared is not noded:
        noded, contacts = cleared, cleared.unnoded(np.full(len(cleared.points), exact))
    for _ in range(_ROUNDS):
        noded, bent = _joined(noded, contacts, exact, locked, tangles)
        if not bent:
            break
        contacts = noded.unnoded(np.full(len(noded.points), exact))
    tangled = np.zeros(len(kinds), np.bool_)
    tangled[np.concatenate(np.divmod(tangles, 1 << 32))] = True
    return Noding(noded, crowded, tangled)


def _joined(
    noded: Noded, contacts: Contacts, exact: float, locked: Flags, tangles: Ints
) -> tuple[Noded, bool]:
    """The paths with a vertex at each contact, and whether rounding may have made new ones."""
    points, vertex, held = noded.points, noded.vertex, noded.on_any_copy(locked[noded.origin])
    crossing = contacts.crosses & ~held[contacts.pairs].all(axis=1)
    if len(tangles):
        crossing &= ~np.isin(pair_keys(groups_of(noded.bounds)[contacts.pairs]), tangles)
    touches = contacts.gap <= np.where(crossing, exact, 0.0)[:, None]
    crossing &= ~touches.any(axis=1)
    near, edge = contacts.chosen(touches)
    merges, end = near_ends(points, near, edge, exact)
    # The ends of an edge that is no longer than rounding are one vertex too.
    short = noded.distinct_edges[np.abs(np.diff(points)[noded.distinct_edges]) <= exact]
    a, b = vertex[np.append(near[merges], short)], vertex[np.append(end[merges], short + 1)]
    if not (moves := a != b).any() and merges.all() and not crossing.any():
        return noded, False
    rank = np.zeros(len(points))
    rank[vertex[held]] = rank[vertex[1:][held[:-1]]] = 1
    centre = centres_of(points, a[moves], b[moves], rank)
    first, second = contacts.pairs[crossing].T
    places = points[first] + contacts.crossing[crossing] * (points[first + 1] - points[first])
    edges = np.concatenate([edge[~merges], first, second])
    places = np.concatenate([points[centre[vertex[near[~merges]]]], places, places])
    bent = moves.any() or crossing.any() or contacts.gap[touches].any()
    return noded.snapped(centre, edges, places), bool(bent)


def _clear_of_lines(
    noded: Noded, contacts: Contacts, exact: float, locked: Flags, lines: Flags
) -> Noded:
    """Where a vertex and a line miss each other by a rounding error, part them a little more.

    Otherwise the rounding of a new vertex nearby could bring the two into touch.
    """
    points, vertex = noded.points, noded.vertex
    near, edge = contacts.chosen((contacts.gap > 0) & (contacts.gap <= exact))
    if not (len(near) and lines.any()):
        return noded
    lined = noded.on_any_copy(lines[noded.origin])
    on, touched = contacts.chosen(contacts.gap == 0)
    stays, on_line = np.zeros((2, len(points)), np.bool_)
    stays[vertex[locked[noded.origin]]] = stays[vertex[1:][locked[noded.origin[:-1]]]] = True
    stays[vertex[on[~near_ends(points, on, touched, 0.0)[0]]]] = True
    on_line[vertex[lines[noded.origin]]] = True
    chosen = (lined[edge] | on_line[vertex[near]]) & ~near_ends(points, near, edge, 4 * exact)[0]
    near, edge, moved = near[chosen], edge[chosen], points.copy()
    way = points[edge + 1] - points[edge]
    side = np.sign(((points[near] - points[edge]) * way.conjugate()).imag)
    away, moves = 4j * exact * side * way / np.abs(way), ~stays[vertex[near]]
    moved[vertex[near[moves]]] += away[moves]
    bends = ~moves & ~noded.on_any_copy(locked[noded.origin])[edge]
    places = (points[near] - away)[bends]
    return replace(noded, points=moved).snapped(np.arange(len(points)), edge[bends], places)


def _tangles(paths: Ints, kinds: Ints) -> Ints:
    """Of these pairs of paths, one for each crossing: the `pair_keys` of those in a tangle.

    GPS tracks and heaps of buffers cross again and again. Holding every crossing would leave them
    no freedom to be smoothed, so they pass through each other instead.
    """
    if not len(paths):
        return np.empty(0, np.int64)
    keys, counts = np.unique(pair_keys(paths), return_counts=True)
    low, high = np.divmod(keys, 1 << 32)
    core = alike = kinds[low] == kinds[high]
    while True:
        partners = np.bincount(np.append(low[core], high[core]), minlength=len(kinds))
        if (
            (busy := core & (np.minimum(partners[low], partners[high]) > _TANGLE_PARTNERS)) == core
        ).all():
            return keys[core | (alike & (kinds[low] >= 0) & (counts > _TANGLE_CROSSINGS))]
        core = busy
