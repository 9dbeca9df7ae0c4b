"""The gaps and overlaps that polygons enclose between them, and whether a drawing widens any."""

from dataclasses import dataclass

import numpy as np
import shapely

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    as_xy,
    cross,
    dot,
    ends_of,
    groups_of,
    least_of,
    norm,
    offset_from,
    oriented,
    rightward,
    sizes_of,
    times,
    unit,
)
from nig_gis.core.caching import cached_property
from nig_gis.core.kernels import kernel, over_groups
from nig_gis.core.neighbours import components, near_pairs, within
from nig_gis.curves.graph.areas import ring_areas
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.graph.noding import Noded
from nig_gis.curves.graph.subject import Subject
from nig_gis.curves.graph.topology import Topology
from nig_gis.curves.input.ruler import scaled

_MOST_WIDENING = 1.8  # times; any gap may also gain a share of the largest shift
_SHARE_OF_SHIFT = 0.04
_SUSPECT = 0.75  # of the limit: an estimate over this is measured exactly
_PROBES = 24  # round a face, besides one on every edge
_WIDEST = 2.5  # tolerances: a wider gap cannot double
_WIDEST_CUT = 0.75  # tolerances between the last edges of a gap's sides that a tile sees


@dataclass(frozen=True)
class Gaps:
    """The faces of a graph that are gaps or overlaps, each as a clockwise chain of arcs."""

    subject: Subject
    borders: Borders
    ends: Ints  # by which each arc is entered
    bounds: Ints  # of each face's arcs
    rings: Ints  # the path that each arc is part of
    empty: Flags  # by face: it is a gap, and no overlap

    @classmethod
    def of(cls, subject: Subject, borders: Borders, topology: Topology) -> "Gaps":
        uses = subject.is_polygon[borders.use_path].nonzero()[0]
        arc, path = borders.use_arc[uses], borders.use_path[uses]
        on_right = ((subject.areas < 0) != subject.paths.is_hole)[path] != borders.use_backward[
            uses
        ]
        count, right = (
            np.bincount(each, minlength=len(borders.role)) for each in (arc, arc[on_right])
        )
        ring, filled = np.full(len(count), -1), right > 0
        ring[arc] = np.where(((right == 0) | (right == count))[arc], path, -1)
        following = _closed_at_rim(subject, borders, topology, ring >= 0)
        ends, bounds = _faces(
            following, count, np.where(ring < 0, -1, subject.paths.part[ring]), filled
        )
        first = ends[bounds[:-1]]
        return cls(
            subject, borders, ends, bounds, ring[ends >> 1], filled[first >> 1] == (first & 1 == 1)
        )

    def shut_in(self, before: Ints, after: Ints) -> Flags:
        """Mark paths that must not join others, because a gap would then be a hole in the layer.

        `before` and `after` are each path's `landmasses`. Round every gap that lay between
        several and now lies in one, the paths of the smallest are marked.
        """
        starts = self.bounds[:-1]
        if not len(starts):
            return np.zeros(len(before), np.bool_)
        was_hole, is_hole = (
            np.minimum.reduceat(each[self.rings], starts)
            == np.maximum.reduceat(each[self.rings], starts)
            for each in (before, after)
        )
        new = is_hole & ~was_hole & self.empty & (ring_areas(*self._given) < 0)
        keys = (np.bincount(before)[before] << 32 | before)[self.rings]
        return np.isin(before, np.minimum.reduceat(keys, starts)[new] & 0xFFFFFFFF)

    def sizes(self) -> tuple[Floats, Floats]:
        """By arc: the length and the mean width of the least face beside it, as of a ring."""
        if not len(self.ends):
            return np.full(len(self.borders.role), np.inf), np.full(len(self.borders.role), np.inf)
        ruler, (points, bounds) = self.subject.ruler, self._given
        lengths = ruler.lengths_of(points, bounds)
        widths = -2 * ring_areas(points, bounds) / lengths
        shortest, thinnest = (
            least_of(
                len(self.borders.role),
                self.ends >> 1,
                np.where(widths > 0, each, np.inf).repeat(sizes_of(self.bounds)),
            )
            for each in (lengths, widths)
        )
        return shortest, thinnest

    def widened(self, points: Points, bounds: Ints, shift: float) -> Points:
        """The working places, of the input and of a drawing, at which that widens a face."""
        if not len(self.ends):
            return points[:0]
        points = self.subject.ruler.to_working(points)
        (vertices, faces), (given, own) = self.widening(points, bounds, shift), self._given
        places, near = points[vertices], given[faces.repeat(sizes_of(own))]
        return np.append(places, near[within(near, np.full(len(near), 0.5), places)])

    def widening(
        self, points: Points, bounds: Ints, shift: float, arcs: Flags | None = None
    ) -> tuple[Ints, Flags]:
        """The vertices of a working drawing that widen a face beside the `arcs`, and the faces."""
        (index, own), (given, given_bounds) = self._chained(bounds), self._given
        aspect, allowance, before = self.subject.ruler.aspect, _SHARE_OF_SHIFT * shift, self._widest
        due = before > 0
        if arcs is not None:
            due &= np.logical_or.reduceat(arcs[self.ends >> 1], self.bounds[:-1])
        limits = np.where(due, _SUSPECT * (_MOST_WIDENING * before + allowance), np.nan)
        drawn = scaled(points[index], aspect)
        after, widths = _widths_of(drawn, own, limits)
        wider = after > limits
        # The estimate is too low for a jagged ring, and GEOS is too slow for all of them.
        for face in wider.nonzero()[0]:
            old = scaled(given[given_bounds[face] : given_bounds[face + 1]], aspect)
            new, precision = drawn[own[face] : own[face + 1]], after[face] / 50
            wider[face] = (
                _width(new, precision) > _MOST_WIDENING * _width(old, precision) + allowance
            )
        edges = (widths > np.where(wider, limits, np.inf).repeat(sizes_of(own))).nonzero()[0]
        return index[np.append(edges, edges + 1)], wider

    @cached_property
    def _given(self) -> tuple[Points, Ints]:
        """The faces as rings in the working plane, and their bounds."""
        index, bounds = self._chained(self.borders.bounds)
        return self.subject.ruler.to_working(self.borders.points[index]), bounds

    @cached_property
    def _widest(self) -> Floats:
        (points, bounds), aspect = self._given, self.subject.ruler.aspect
        return _widths_of(scaled(points, aspect), bounds, np.full(len(bounds) - 1, np.inf))[0]

    def _chained(self, bounds: Ints) -> tuple[Ints, Ints]:
        """For polylines along the arcs, the indices of each face's vertices, and their bounds."""
        arcs = self.ends >> 1
        index, own = oriented(bounds[arcs], sizes_of(bounds)[arcs], self.ends & 1 == 1)
        return index, own[self.bounds]


def _width(ring: Points, precision: float) -> float:
    return 2 * shapely.maximum_inscribed_circle(shapely.Polygon(as_xy(ring)), precision).length


def _widths_of(rings: Points, bounds: Ints, limits: Floats) -> tuple[Floats, Floats]:
    widest, widths = np.zeros(len(limits)), np.zeros(len(rings))
    over_groups(_widths, bounds, rings, bounds, limits, widest, widths)
    return widest, widths


def _closed_at_rim(subject: Subject, borders: Borders, topology: Topology, outer: Flags) -> Ints:
    """`topology.following`, but leading across each narrow gap where a tile sees no more of it."""
    if not subject.excerpt:
        return topology.following
    following = topology.following.copy()
    ends = ((following == np.arange(len(following))) & outer.repeat(2)).nonzero()[0]
    tips = ends_of(borders.bounds).ravel()[ends]
    index = np.column_stack([tips, tips + 1 - 2 * (ends & 1)]).ravel()
    edges = subject.ruler.to_working(borders.points[index])
    places, pairs = edges[::2], near_pairs(edges, 2 * np.arange(len(ends)), _WIDEST_CUT) // 2
    pairs = pairs[np.abs(np.diff(places[pairs])).ravel().argsort()[::-1]]
    nearest = np.arange(len(ends))
    nearest[pairs.ravel()] = pairs[:, ::-1].ravel()  # the last write wins
    mutual = nearest[nearest] == np.arange(len(ends))
    following[ends[mutual]] = ends[nearest[mutual]]
    return following


def landmasses(subject: Subject, noded: Noded) -> Ints:
    """By path: a number shared by the polygons that share edges or overlap, as in their union."""
    paths, path = subject.paths, groups_of(noded.bounds)
    own = (subject.is_polygon[path] & (noded.edge >= 0)).nonzero()[0]
    # Paths that cross have each been given a vertex there.
    added = own[noded.points[own] != paths.points[noded.origin[own]]]
    parts, part = paths.part.max() + 1, paths.part[path[np.append(own, added)]]
    shared = np.append(noded.edge[own], len(path) + noded.vertex[added]).astype(np.int64)
    return components(parts + 2 * len(path), part, parts + shared)[paths.part]


@kernel
def _faces(following: Ints, rings: Ints, part: Ints, filled: Flags) -> tuple[Ints, Ints]:
    """The arc ends round each face that lies outside, or inside, all of several polygons round it.

    By arc: how many `rings` run along it, the `part` of one or -1 if they lie on both its sides,
    and whether they are on its right.
    """
    ends, bounds = np.empty(len(following), np.int64), np.zeros(len(following) + 1, np.int64)
    seen, faces = np.zeros(len(following), np.bool_), 0
    for first in range(len(following)):
        count, end, alike, several = bounds[faces], first, True, False
        is_gap = filled[first >> 1] == (first & 1 == 1)
        while rings[first >> 1] and end >= 0 and not seen[end]:
            seen[end], ends[count] = True, end
            count += 1
            alike &= part[end >> 1] >= 0 and (is_gap or rings[end >> 1] == 1)
            alike &= (filled[end >> 1] == (end & 1 == 1)) == is_gap
            several |= part[end >> 1] != part[first >> 1]
            end = following[end ^ 1]
            while end >= 0 and not rings[end >> 1]:
                end = following[end]
        if alike and several:
            faces += 1
            bounds[faces] = count
    return ends[: bounds[faces]], bounds[: faces + 1]


@kernel
def _widths(
    start: int,
    stop: int,
    points: Points,
    bounds: Ints,
    limits: Floats,
    widest: Floats,
    widths: Floats,
) -> None:
    """Find about the `widest` circle in each clockwise ring; zero for the outside and wide ones.

    By edge, `widths` are those of the circles that touch it, wherever they pass the ring's limit.
    A ring whose limit is NaN is skipped.
    """
    for face in range(start, stop):
        if np.isnan(limits[face]):
            continue
        first, last = bounds[face], bounds[face + 1] - 1
        area = length = 0.0
        for at in range(first, last):
            area -= cross(points[at] - points[first], points[at + 1] - points[first]) / 2
            length += norm(points[at + 1] - points[at])
        if area <= 0 or area > _WIDEST * length:
            continue
        record, facing, count = area / length, 0, last - first
        for at in range(first, last):
            edge = points[at + 1] - points[at]
            probes = int(norm(edge) * _PROBES / length) + (edge != 0)
            for probe in range(probes):
                # Shrink a circle that touches the edge here until it holds no other. What faced
                # the last place is likely to do so soonest.
                place = points[at] + times(edge, (probe + 0.5) / probes)
                inward = rightward(unit(edge))
                radius, clear = min(np.sqrt(area / np.pi), 2 * _WIDEST), 0
                while clear < count and radius > min(record, limits[face] / 2):
                    other = (facing + ((clear + 1) >> 1 if clear & 1 else -(clear >> 1))) % count
                    centre = place + times(inward, radius)
                    away = offset_from(centre, points[first + other], points[first + other + 1])
                    clear += 1
                    if first + other != at and dot(away, away) < (1 - 1e-9) * radius * radius:
                        chord = centre - away - place
                        through = dot(chord, chord) / max(2 * dot(chord, inward), 1e-300)
                        radius, clear, facing = min(through, 0.98 * radius), 0, other
                record, widths[at] = max(record, radius), max(widths[at], 2 * radius)
        widest[face] = 2 * record
