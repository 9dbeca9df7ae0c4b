"""Where edges touch, cross or nearly do, and snapping their vertices together."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import (
    OBLIQUE,
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    cross,
    nearest_on,
    norm,
    offset_from,
)
from nig_gis.core.kernels import kernel, over_ranges
from nig_gis.core.neighbours import crosses


@dataclass(frozen=True)
class Contacts:
    """For each pair of edges, how each of its four ends lies to the other edge."""

    pairs: Ints  # (pairs, 2): each edge's first point
    gap: Floats  # (pairs, 4)
    crossing: Floats  # by pair: how far along the first edge the second crosses it, or NaN

    @classmethod
    def of(cls, points: Points, pairs: Ints) -> "Contacts":
        gap, crossing = np.empty((len(pairs), 4)), np.empty(len(pairs))
        over_ranges(_measure, len(pairs), points, pairs, gap, crossing, grain=1 << 16)
        return cls(pairs, gap, crossing)

    @property
    def crosses(self) -> Flags:
        return self.crossing >= 0

    @property
    def ends(self) -> Ints:
        """The point that each gap is measured from, as (pairs, 4)."""
        return self.pairs[:, [1, 1, 0, 0]] + np.arange(4) % 2

    def misses(self, reach: Floats) -> Flags:
        """By pair: whether an end comes within reach of the other edge, but does not touch it."""
        return ((self.gap > 0) & (self.gap <= reach[self.pairs].max(axis=1)[:, None])).any(axis=1)

    def chosen(self, flags: Flags) -> tuple[Ints, Ints]:
        """For (pairs, 4) flags: each chosen end's point, and the edge that it lies near."""
        pair, case = flags.nonzero()
        return self.pairs[pair, 1 - (case >> 1)] + (case & 1), self.pairs[pair, case >> 1]


def beyond_shared_ends(points: Points, pairs: Ints, reach: Floats) -> Ints:
    """The pairs, but for those that come within reach only at an end that they share."""
    kept = np.empty(len(pairs), np.bool_)
    over_ranges(_mark_beyond, len(pairs), points, pairs, reach, kept, grain=1 << 16)
    return pairs[kept]


@kernel
def _mark_beyond(
    start: int, stop: int, points: Points, pairs: Ints, reach: Floats, kept: Flags
) -> None:
    for pair in range(start, stop):
        limit = max(reach[pairs[pair, 0]], reach[pairs[pair, 1]])
        shares = near = False
        for case in range(4):
            edge, end = pairs[pair, case >> 1], pairs[pair, 1 - (case >> 1)] + (case & 1)
            point, a, b = points[end], points[edge], points[edge + 1]
            if point in (a, b):
                shares = True
            else:
                near |= norm(offset_from(point, a, b)) <= limit
        kept[pair] = near or not shares


@kernel
def _measure(
    start: int, stop: int, points: Points, pairs: Ints, gap: Floats, crossing: Floats
) -> None:
    for pair in range(start, stop):
        for case in range(4):
            edge, end = pairs[pair, case >> 1], pairs[pair, 1 - (case >> 1)] + (case & 1)
            point, a, b = points[end], points[edge], points[edge + 1]
            inside = 0 < nearest_on(point, a, b) < 1
            # A gap that the arithmetic itself could have made is none.
            on = inside and abs(cross(b - a, point - a)) <= 4e-16 * norm(b - a) * norm(point - a)
            gap[pair, case] = 0.0 if on or point == b else norm(offset_from(point, a, b))
        a, b = points[pairs[pair, 0]], points[pairs[pair, 0] + 1]
        c, d = points[pairs[pair, 1]], points[pairs[pair, 1] + 1]
        side = cross(d - c, a - c)
        crossing[pair] = side / (side - cross(d - c, b - c)) if crosses(a, b, c, d) else np.nan


def near_ends(points: Points, near: Ints, edge: Ints, reach: Floats | float) -> tuple[Flags, Ints]:
    """Whether each `near` point is within reach of an end of its edge, and the nearer end."""
    first, second = (np.abs(points[edge + end] - points[near]) for end in (0, 1))
    return np.minimum(first, second) <= reach, edge + (second < first)


def centres_of(points: Points, a: Ints, b: Ints, rank: Floats) -> Ints:
    """For each point, the one that it snaps to along the links a–b; most stay where they are.

    Higher ranks stay first, and an infinite one always does. No point moves by more than one
    link, however long a chain the links form.
    """
    a, b = np.append(a, b), np.append(b, a)
    order = a.argsort()
    counts = np.bincount(a, minlength=len(points))
    members = counts.nonzero()[0]
    members = members[np.lexsort(((points[members] * OBLIQUE).real, -rank[members]))]
    centre = np.arange(len(points))
    links = (bounds_from(counts), b[order].astype(np.int64))
    _gather(points, members, *links, rank[members] == np.inf, centre)
    return centre


@kernel
def _gather(
    points: Points, members: Ints, bounds: Ints, linked: Ints, pinned: Flags, centre: Ints
) -> None:
    stays = np.zeros(len(points), np.bool_)
    for at in range(len(members)):
        free = True
        for link in range(bounds[members[at]], bounds[members[at] + 1]):
            free = free and not stays[linked[link]]
        stays[members[at]] = free or pinned[at]
    for member in members:
        least = 0.0 if stays[member] else np.inf
        for link in range(bounds[member], bounds[member + 1]):
            distance = norm(points[linked[link]] - points[member])
            if stays[linked[link]] and distance < least:
                centre[member], least = linked[link], distance


def fractions_along(starts: Points, stops: Points, points: Points) -> Floats:
    """How far from each start to its stop a point lies, as a share; zero if they are one place."""
    edges = stops - starts
    squared = (edges * edges.conjugate()).real
    along = ((points - starts) * edges.conjugate()).real
    return np.divide(along, squared, out=np.zeros(len(edges)), where=squared > 0)
