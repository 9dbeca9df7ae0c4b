"""Whether polylines drawn along the arcs still form the input's map.

Three things make two drawings the same map: no segments meet except at junctions, arcs leave each
junction in the same order, and each connected piece lies on the same side of the others. The
paths of a tangle, which noding leaves to cross, may cross anywhere.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nig_gis.core.arrays import (
    NO_POINTS,
    OBLIQUE,
    Flags,
    Ints,
    Points,
    bounds_from,
    cross,
    dot,
    ends_of,
    groups_of,
    norm,
    offset_from,
    opens_edge,
    pair_keys,
    sizes_of,
)
from nig_gis.core.kernels import helper, kernel
from nig_gis.core.neighbours import components, crosses, first_equal, near_pairs
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.graph.contacts import Contacts
from nig_gis.curves.graph.sides import Sides, Weights, hashes
from nig_gis.curves.input.ruler import Ruler

_WIDENINGS = 8  # of the search for what has passed over a piece


@dataclass(frozen=True)
class Topology:
    """The map of a layer's borders, against which other drawings of them are checked."""

    present: Flags  # the arcs that count
    junction: Ints
    fan_ends: Ints  # the arc ends at each junction, anticlockwise
    fan_bounds: Ints
    following: Ints  # by arc end: the next one anticlockwise
    weights: Weights
    probes: Ints  # an arc end in each connected piece
    sides: Sides  # of those
    team: Ints  # by arc: the same for those of the same tangled paths, and -1 for all others
    tangles: Ints  # the `pair_keys` of the teams that cross each other
    hair: float  # segments this close count as touching

    @classmethod
    def of(cls, borders: Borders, is_ring: Flags, tangled: Flags, present: Flags) -> "Topology":
        """The map of the `present` arcs, in the layer's coordinates. Other flags are by path."""
        points, bounds, junction = borders.points, borders.bounds, borders.junction
        arcs = len(junction)
        real = ((points[bounds[:-1]] != points[bounds[:-1] + 1]) & present).repeat(2).nonzero()[0]
        at = junction.ravel()[real]
        fan_ends = real[at.argsort(kind="stable")]
        fan_bounds = bounds_from(np.bincount(at, minlength=len(borders.fixed)))
        following = _following(points, bounds, fan_ends, fan_bounds)
        team = np.zeros(arcs, np.int64)
        np.add.at(team, borders.use_arc, hashes(borders.use_path) >> 12)
        team = np.where(borders.arcs_of(tangled) & present, first_equal(team + 0j), -1)
        crossed = crossings(points, bounds, team >= 0)[0]
        links = (
            np.append(present.nonzero()[0].repeat(2), crossed[:, 0]),
            np.append(arcs + junction[present].ravel(), crossed[:, 1]),
        )
        piece = np.where(present, components(arcs + len(borders.fixed), *links)[:arcs], -1)
        # The arcs of a ring weigh the same, so that their junctions need no care.
        mixed = hashes(borders.use_path) * is_ring[borders.use_path]
        weight = np.zeros(arcs, np.int64)
        np.add.at(weight, borders.use_arc, np.where(borders.use_backward, -mixed, mixed))
        weight = np.where(weight == 0, hashes(-2 - np.arange(arcs)), weight) * present
        weights = Weights.of(weight, piece, junction)
        first = (piece == np.arange(arcs)).nonzero()[0]
        sides = Sides.of(weights, points, bounds, first, points[bounds[first]])
        return cls(
            present,
            junction,
            fan_ends,
            fan_bounds,
            following,
            weights,
            2 * first,
            sides,
            team,
            np.unique(pair_keys(team[crossed])),
            0.0,
        )

    def mapped(self, to_plane: Callable[[Points], Points], hair: float) -> "Topology":
        """The same map, for drawings in another plane."""
        sides = replace(
            self.sides, places=to_plane(self.sides.places), tips=to_plane(self.sides.tips)
        )
        return replace(self, sides=sides, hair=hair)

    def in_layer(self, ruler: Ruler) -> "Topology":
        """The same map, for the very coordinates that will be written."""
        return self.mapped(ruler.to_layer, self.hair * ruler.least_unit)

    def rearranged(self, borders: Borders, order: Ints, flip: Flags) -> "Topology":
        """The same map for `borders`, which are these arcs in `order`, reversed at `flip`."""
        former = (2 * order[:, None] + (np.arange(2) ^ flip[:, None])).ravel()
        end = np.full(len(former) + 1, -1)
        end[former] = np.arange(len(former))
        weights = self.weights
        weight = np.where(flip, -weights.weight[order], weights.weight[order])
        return replace(
            self,
            present=self.present[order],
            junction=borders.junction,
            fan_ends=end[self.fan_ends],
            following=end[self.following[former]],
            weights=Weights(weight, weights.piece[order], end[weights.open_ends], weights.charge),
            probes=end[self.probes],
            team=self.team[order],
        )

    def conflicts(
        self,
        points: Points,
        bounds: Ints,
        reach: float,
        new: Flags | None = None,
        kept: Ints | None = None,
    ) -> Flags:
        """Mark, by their first points, the segments that break the map.

        Where a piece has changed sides, the segments that passed over it are sought within `reach`,
        and then farther. `new` marks the only segments that can have come to meet another. `kept`
        numbers the vertices that are the input's own, and may lie as close together as they did.
        """
        opens = self.present.repeat(sizes_of(bounds)) & opens_edge(bounds)
        segments = opens.nonzero()[0]
        at = np.full(len(points), -1, np.int32)
        at[bounds[:-1]], at[bounds[1:] - 1] = self.junction.T
        marked = np.zeros(len(points), np.bool_)
        pairs = near_pairs(points, segments, self.hair, new=new)
        if len(self.tangles):
            pairs = pairs[~np.isin(pair_keys(self.team[groups_of(bounds)][pairs]), self.tangles)]
        kept = np.empty(0, np.int64) if kept is None else kept
        _mark_contacts(points, at, kept, pairs, self.hair, marked)
        marked &= opens

        following = _following(points, bounds, self.fan_ends.copy(), self.fan_bounds)
        turned = (following != self.following).nonzero()[0]
        marked[np.where(turned & 1, bounds[(turned >> 1) + 1] - 2, bounds[turned >> 1])] = True
        if len(self.probes) > 1:
            probes = ends_of(bounds).ravel()[self.probes]
            change = np.abs(self.sides.changes(self.weights, points, bounds, points[probes]))
            if change.any():
                strayed = (probes - (self.probes & 1))[change != 0]
                marked[
                    self._passed_over(points, bounds, segments, strayed, change[change != 0], reach)
                ] = True
        return marked

    def _passed_over(
        self,
        points: Points,
        bounds: Ints,
        segments: Ints,
        strayed: Ints,
        change: Ints,
        reach: float,
    ) -> Ints:
        """The `strayed` segment of each piece, and the nearest of the arcs that passed over it.

        The `change` in a piece's sides is the weight of that arc, if there was only one.
        """
        arc, weight, piece = groups_of(bounds), np.abs(self.weights.weight), self.weights.piece
        wanted, radii = np.zeros(len(points), np.int64), np.zeros(len(points))
        wanted[strayed], radii[strayed] = change * np.isin(change, weight), reach
        found = [strayed]
        for _ in range(_WIDENINGS):
            if not radii.any():
                break
            pairs = near_pairs(points, segments, radii, new=radii > 0)
            probe, other = np.concatenate([pairs, pairs[:, ::-1]]).T
            guilty = (radii[probe] > 0) & (piece[arc[other]] != piece[arc[probe]])
            guilty &= (wanted[probe] == 0) | (wanted[probe] == weight[arc[other]])
            found.append(other[guilty])
            radii *= 4
            radii[probe[guilty]] = 0
        return np.concatenate(found)


class Watch:
    """Checks one drawing after another, and looks for contacts only where they differ."""

    def __init__(self, topology: Topology, sound: Points = NO_POINTS) -> None:
        """`sound` is a drawing that is known to pass."""
        self.topology, self._sound = topology, _segment_keys(sound)

    def conflicts(
        self, points: Points, bounds: Ints, reach: float, kept: Ints | None = None
    ) -> Flags:
        keys, new = _segment_keys(points), None
        if len(self._sound) == len(keys):
            new = keys != self._sound
        elif len(self._sound):
            new = first_equal(np.append(self._sound, keys))[len(self._sound) :] >= len(self._sound)
        marked = self.topology.conflicts(points, bounds, reach, new, kept)
        keys[marked], self._sound = np.inf, keys
        return marked


def _segment_keys(points: Points) -> Points:
    keys = points.copy()
    keys[:-1] += points[1:] * OBLIQUE
    return keys


def crossings(points: Points, bounds: Ints, chosen: Flags) -> tuple[Ints, Points]:
    """Each crossing among the chosen arcs: its two arcs, and its place."""
    if not chosen.any():
        return np.empty((0, 2), np.int64), NO_POINTS
    edges = (chosen.repeat(sizes_of(bounds)) & opens_edge(bounds)).nonzero()[0]
    contacts = Contacts.of(points, near_pairs(points, edges, 0.0))
    pairs, share = contacts.pairs[contacts.crosses], contacts.crossing[contacts.crosses]
    start, stop = points[pairs[:, 0]], points[pairs[:, 0] + 1]
    return groups_of(bounds)[pairs], start + share * (stop - start)


@helper
def _touches(point: complex, start: complex, stop: complex, hair: float) -> bool:
    gap = offset_from(point, start, stop)
    return dot(gap, gap) <= hair * hair


@kernel
def _mark_contacts(
    points: Points, junction: Ints, kept: Ints, pairs: Ints, hair: float, marked: Flags
) -> None:
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        a, b, c, d = points[one], points[one + 1], points[other], points[other + 1]
        meet = crosses(a, b, c, d)
        shared = 0
        for case in range(4):
            edge, end = pairs[pair, case >> 1], pairs[pair, 1 - (case >> 1)] + (case & 1)
            if junction[end] >= 0 and junction[end] in (junction[edge], junction[edge + 1]):
                shared += 1
            elif _touches(points[end], points[edge], points[edge + 1], hair):
                meet |= not (
                    len(kept)
                    and min(kept[end], kept[edge], kept[edge + 1]) >= 0
                    and abs(kept[edge] - kept[edge + 1]) == 1
                )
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
            lean = away.real / max(abs(away.real) + abs(away.imag), 1e-300)
            own = 1 - lean if away.imag >= 0 else 3 + lean
            place = at
            while place > first and angle[place - 1] > own:
                angle[place], ends[place] = angle[place - 1], ends[place - 1]
                place -= 1
            angle[place], ends[place] = own, end
        for at in range(first, last):
            following[ends[at]] = ends[at + 1 if at + 1 < last else first]
    return following
