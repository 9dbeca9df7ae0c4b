"""Whether polylines drawn along the arcs still form the input's map.

Three things make two drawings the same map: no segments meet except at junctions, arcs leave each
junction in the same order, and each connected piece lies inside the same rings.
"""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Ints,
    Points,
    bounds_from,
    cross,
    dot,
    groups_of,
    norm,
    offset_from,
    sizes_of,
)
from nig_gis.core.kernels import helper, kernel, over_ranges
from nig_gis.core.neighbours import components, near_pairs, within
from nig_gis.curves.graph.borders import Borders

HAIR = 1e-7  # tolerances: segments this close count as touching


@dataclass(frozen=True)
class Topology:
    """The map of a layer's borders, against which other drawings of them are checked."""

    junction: Ints
    present: Flags  # the arcs that count
    fan_ends: Ints  # the arc ends at each junction, anticlockwise
    fan_bounds: Ints
    piece: Ints  # of each arc: the first arc of its connected piece
    weight: Ints  # of each arc: a hash of the rings that it bounds, signed by direction
    following: Ints  # by arc end: the next one anticlockwise
    enclosure: Ints  # by piece: a hash of the rings round it

    @classmethod
    def of(cls, borders: Borders, is_ring: Flags, present: Flags | None = None) -> "Topology":
        points, bounds, junction = borders.points, borders.bounds, borders.junction
        arcs = len(junction)
        present = np.ones(arcs, np.bool_) if present is None else present
        real = ((points[bounds[:-1]] != points[bounds[:-1] + 1]) & present).repeat(2).nonzero()[0]
        at = junction.ravel()[real]
        fan_ends = real[at.argsort(kind="stable")]
        fan_bounds = bounds_from(np.bincount(at, minlength=len(borders.fixed)))
        links = present.nonzero()[0].repeat(2), arcs + junction[present].ravel()
        piece = np.where(present, components(arcs + len(borders.fixed), *links)[:arcs], -1)
        mixed = (borders.use_path + 1) * 0x2545F4914F6CDD1D
        mixed = (mixed ^ (mixed >> 29)) * 0x1851F42D4C957F2D * is_ring[borders.use_path]
        weight = np.zeros(arcs, np.int64)
        np.add.at(weight, borders.use_arc, np.where(borders.use_backward, -mixed, mixed))
        following = _following(points, bounds, fan_ends, fan_bounds)
        enclosure = _enclosure(points, bounds, piece, weight)
        return cls(junction, present, fan_ends, fan_bounds, piece, weight, following, enclosure)

    def rearranged(self, borders: Borders, order: Ints, flip: Flags) -> "Topology":
        """The same map for `borders`, which are these arcs in `order`, reversed at `flip`."""
        former = (2 * order[:, None] + (np.arange(2) ^ flip[:, None])).ravel()
        end = np.full(len(former) + 1, -1)
        end[former] = np.arange(len(former))
        lowest = np.empty_like(order)
        lowest[self.piece[order][::-1]] = np.arange(len(order))[::-1]
        piece = lowest[self.piece[order]]
        enclosure = self.enclosure[self.piece[order]] * (piece == np.arange(len(piece)))
        weight = np.where(flip, -self.weight[order], self.weight[order])
        following = end[self.following[former]]
        return Topology(
            borders.junction,
            self.present,
            end[self.fan_ends],
            self.fan_bounds,
            piece,
            weight,
            following,
            enclosure,
        )

    def conflicts(
        self, points: Points, bounds: Ints, hair: float, reach: float, near: Flags | None = None
    ) -> Flags:
        """Mark, by their first points, the segments that break the map or come within `hair`.

        Where a piece has changed sides, segments within `reach` of it are marked too. If given,
        `near` marks the only segments that can have come to meet.
        """
        opens = self.present.repeat(sizes_of(bounds))
        opens[bounds[1:] - 1] = False
        segments = opens.nonzero()[0]
        at = np.full(len(points), -1, np.int32)
        at[bounds[:-1]], at[bounds[1:] - 1] = self.junction.T
        marked = np.zeros(len(points), np.bool_)
        pairs = near_pairs(
            points,
            points[1:],
            points[1:],
            segments if near is None else (opens & near).nonzero()[0],
            hair,
        )
        _mark_contacts(points, at, pairs, hair, marked)
        marked &= opens

        following = _following(points, bounds, self.fan_ends.copy(), self.fan_bounds)
        turned = (following != self.following).nonzero()[0]
        marked[np.where(turned & 1, bounds[(turned >> 1) + 1] - 2, bounds[turned >> 1])] = True
        enclosure = _enclosure(points, bounds, self.piece, self.weight)
        strayed = (enclosure != self.enclosure).nonzero()[0]
        if len(strayed):
            marked[segments] |= _near(
                points[segments], points[segments + 1], points[bounds[strayed]], reach
            )
        return marked


def _near(starts: Points, stops: Points, centres: Points, reach: float) -> Flags:
    """Whether each segment passes near a centre. Long ones are tried piece by piece."""
    lengths = np.abs(stops - starts)
    bounds = bounds_from(np.ceil(lengths / max(reach, 2 * lengths.mean())).astype(np.int64).clip(1))
    segment = groups_of(bounds)
    count = sizes_of(bounds)[segment]
    along = (np.arange(len(segment)) - bounds[segment] + 0.5) / count
    middles = starts[segment] + along * (stops - starts)[segment]
    return np.logical_or.reduceat(
        within(middles, lengths[segment] / count + reach, centres), bounds[:-1]
    )


@helper
def _touches(point: complex, start: complex, stop: complex, hair: float) -> bool:
    gap = offset_from(point, start, stop)
    return dot(gap, gap) <= hair * hair


@kernel
def _mark_contacts(points: Points, junction: Ints, pairs: Ints, hair: float, marked: Flags) -> None:
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        a, b, c, d = points[one], points[one + 1], points[other], points[other + 1]
        meet = (
            cross(d - c, a - c) * cross(d - c, b - c) < 0
            and cross(b - a, c - a) * cross(b - a, d - a) < 0
        )
        shared = 0
        for case in range(4):
            edge, end = pairs[pair, case >> 1], pairs[pair, 1 - (case >> 1)] + (case & 1)
            if junction[end] >= 0 and junction[end] in (junction[edge], junction[edge + 1]):
                shared += 1
            elif _touches(points[end], points[edge], points[edge + 1], hair):
                meet = True
        if meet or (shared == 4 and a != b and c != d):
            marked[one] = marked[other] = True
    for middle in range(1, len(points) - 1):
        a, b, c = points[middle - 1], points[middle], points[middle + 1]
        folds = junction[middle] < 0 and dot(b - a, c - b) < 0
        if folds and abs(cross(b - a, c - b)) <= hair * max(norm(b - a), norm(c - b)):
            marked[middle - 1] = marked[middle] = True


@kernel
def _following(points: Points, bounds: Ints, ends: Ints, fan_bounds: Ints) -> Ints:
    """Sort each junction's `ends` anticlockwise, in place, and return each end's successor."""
    following = np.empty(2 * len(bounds) - 2, np.int64)
    following[:] = -1
    angle = np.empty(len(ends))
    for junction in range(len(fan_bounds) - 1):
        first, last = fan_bounds[junction], fan_bounds[junction + 1]
        for at in range(first, last):
            end = ends[at]
            tip = bounds[(end >> 1) + 1] - 1 if end & 1 else bounds[end >> 1]
            away = points[tip - 1 if end & 1 else tip + 1] - points[tip]
            lean = away.real / (abs(away.real) + abs(away.imag))
            own = 1 - lean if away.imag >= 0 else 3 + lean
            place = at
            while place > first and angle[place - 1] > own:
                angle[place], ends[place] = angle[place - 1], ends[place - 1]
                place -= 1
            angle[place], ends[place] = own, end
        for at in range(first, last):
            following[ends[at]] = ends[at + 1 if at + 1 < last else first]
    return following


def _enclosure(points: Points, bounds: Ints, piece: Ints, weight: Ints) -> Ints:
    """For each piece, the summed weights of other pieces' arcs that a ray from it crosses."""
    probes = (piece == np.arange(len(piece))).nonzero()[0]
    enclosure = np.zeros(len(piece), np.int64)
    if len(probes) > 1:
        probes = probes[points[bounds[probes]].imag.argsort()]
        grain = max(len(piece) // 4, 2048)
        sums = over_ranges(
            _ray_sums,
            len(piece),
            points,
            bounds,
            piece,
            weight,
            probes,
            points[bounds[probes]],
            grain=grain,
        )
        enclosure[probes] = sum(sums)
    return enclosure


@kernel
def _ray_sums(
    start: int,
    stop: int,
    points: Points,
    bounds: Ints,
    piece: Ints,
    weight: Ints,
    probes: Ints,
    places: Points,
) -> Ints:
    sums = np.zeros(len(probes), np.int64)
    for arc in range(start, stop):
        if weight[arc] == 0:
            continue
        below, high = 0, len(probes)  # `below` probes are lower than the current vertex
        while below < high:
            middle = (below + high) // 2
            if places[middle].imag < points[bounds[arc]].imag:
                below = middle + 1
            else:
                high = middle
        for at in range(bounds[arc], bounds[arc + 1] - 1):
            a, b = points[at], points[at + 1]
            while below < len(probes) and places[below].imag < b.imag:
                crossed = (cross(b - a, places[below] - a) > 0) & (probes[below] != piece[arc])
                sums[below] += weight[arc] * crossed
                below += 1
            while below > 0 and places[below - 1].imag >= b.imag:
                below -= 1
                crossed = (cross(b - a, places[below] - a) < 0) & (probes[below] != piece[arc])
                sums[below] -= weight[arc] * crossed
    return sums
