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
    edges_of,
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
from nig_gis.core.kernels import kernel, over_groups
from nig_gis.core.neighbours import components
from nig_gis.curves.graph.areas import ring_areas
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.graph.noding import Noded
from nig_gis.curves.graph.subject import Subject
from nig_gis.curves.graph.topology import Topology
from nig_gis.curves.input.ruler import scaled

_MOST_WIDENING = 1.8  # times; any gap may also gain a share of the largest shift
_SHARE_OF_SHIFT = 0.04
_PROBES = 48  # round a face
_WIDEST = 2.5  # tolerances: a wider gap cannot double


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
        count = np.bincount(arc, minlength=len(borders.role))
        ring, filled = np.full(len(count), -1), np.zeros(len(count), np.bool_)
        ring[arc] = np.where(count[arc] == 1, path, -1)
        filled[arc] = ((subject.areas < 0) != subject.paths.is_hole)[path] != borders.use_backward[
            uses
        ]
        ends, bounds = _faces(topology.following, count > 0, ring, filled)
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
        new = is_hole & ~was_hole & self.empty & (ring_areas(*self._given()) < 0)
        keys = (np.bincount(before)[before] << 32 | before)[self.rings]
        return np.isin(before, np.minimum.reduceat(keys, starts)[new] & 0xFFFFFFFF)

    def sizes(self) -> tuple[Floats, Floats]:
        """By arc: the length and the mean width of the least face beside it, as of a ring."""
        if not len(self.ends):
            return np.full(len(self.borders.role), np.inf), np.full(len(self.borders.role), np.inf)
        ruler, (points, bounds) = self.subject.ruler, self._given()
        lengths = np.add.reduceat(
            np.abs(ruler.measured(edges_of(points, bounds), points)), bounds[:-1]
        )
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
        """The input's working vertices round each face that a drawing widens."""
        if not len(self.ends):
            return points[:0]
        given, aspect = self._given(), self.subject.ruler.aspect
        rings = [
            (scaled(ring, aspect), own) for ring, own in (given, self._chained(points, bounds))
        ]
        before, after = widths = np.zeros((2, len(self.bounds) - 1))
        for (ring, own), found in zip(rings, widths, strict=True):
            over_groups(_widths, own, ring, own, found)
        allowance = _SHARE_OF_SHIFT * shift
        wider = (before > 0) & (after > _MOST_WIDENING * before + allowance)
        # The estimate is too low for a jagged ring, and GEOS is too slow for all of them.
        for face in wider.nonzero()[0]:
            old, new = (
                2
                * shapely.maximum_inscribed_circle(
                    shapely.Polygon(as_xy(ring[own[face] : own[face + 1]])), after[face] / 50
                ).length
                for ring, own in rings
            )
            wider[face] = new > _MOST_WIDENING * old + allowance
        return given[0][wider.repeat(sizes_of(given[1]))]

    def _given(self) -> tuple[Points, Ints]:
        return self._chained(self.borders.points, self.borders.bounds)

    def _chained(self, points: Points, bounds: Ints) -> tuple[Points, Ints]:
        arcs = self.ends >> 1
        index, own = oriented(bounds[arcs], sizes_of(bounds)[arcs], self.ends & 1 == 1)
        return self.subject.ruler.to_working(points[index]), own[self.bounds]


def landmasses(subject: Subject, noded: Noded) -> Ints:
    """By path: a number shared by the polygons that share edges or overlap, as in their union."""
    paths, path = subject.paths, groups_of(noded.bounds)
    own = (subject.is_polygon[path] & (noded.edge >= 0)).nonzero()[0]
    # Paths that cross have each been given a vertex there.
    added = own[noded.points[own] != paths.points[noded.origin[own]]]
    a, b = (
        paths.part[path[np.append(own, added)]],
        np.append(noded.edge[own], len(path) + noded.vertex[added]),
    )
    return components(len(paths.parts) + 2 * len(path), a, len(paths.parts) + b.astype(np.int64))[
        paths.part
    ]


@kernel
def _faces(following: Ints, polygonal: Flags, ring: Ints, filled: Flags) -> tuple[Ints, Ints]:
    """The arc ends round each face that lies outside, or inside, all of several rings round it.

    `ring` is an arc's only ring or else -1, and `filled` is whether its polygon is on its right.
    """
    ends, bounds = np.empty(len(following), np.int64), np.zeros(len(following) + 1, np.int64)
    seen, faces = np.zeros(len(following), np.bool_), 0
    for first in range(len(following)):
        count, end, alike, several = bounds[faces], first, ring[first >> 1] >= 0, False
        while polygonal[first >> 1] and end >= 0 and not seen[end]:
            seen[end], ends[count] = True, end
            count += 1
            alike &= ring[end >> 1] >= 0 and filled[end >> 1] ^ (end & 1) == filled[first >> 1] ^ (
                first & 1
            )
            several |= ring[end >> 1] != ring[first >> 1]
            end = following[end ^ 1]
            while end >= 0 and not polygonal[end >> 1]:
                end = following[end]
        if alike and several:
            faces += 1
            bounds[faces] = count
    return ends[: bounds[faces]], bounds[: faces + 1]


@kernel
def _widths(start: int, stop: int, points: Points, bounds: Ints, widths: Floats) -> None:
    """About the widest circle in each clockwise ring; zero for the outside, and for wide ones."""
    for face in range(start, stop):
        first, last = bounds[face], bounds[face + 1] - 1
        area = length = 0.0
        for at in range(first, last):
            area -= cross(points[at] - points[first], points[at + 1] - points[first]) / 2
            length += norm(points[at + 1] - points[at])
        if area <= 0 or area > _WIDEST * length:
            continue
        step = length / min(_PROBES, 4 * (last - first))
        widest, ahead = area / length, step / 2
        for at in range(first, last):
            edge = points[at + 1] - points[at]
            while ahead < norm(edge):
                # Shrink a circle that touches the edge here until it holds no other.
                place, inward = points[at] + times(unit(edge), ahead), rightward(unit(edge))
                radius, other, clear = min(np.sqrt(area / np.pi), 2 * _WIDEST), first, 0
                while clear < last - first and radius > widest:
                    centre = place + times(inward, radius)
                    away = offset_from(centre, points[other], points[other + 1])
                    if other != at and dot(away, away) < (1 - 1e-9) * radius * radius:
                        chord = centre - away - place
                        through = dot(chord, chord) / max(2 * dot(chord, inward), 1e-300)
                        radius, clear = min(through, 0.98 * radius), 0
                    else:
                        other, clear = other + 1 if other + 1 < last else first, clear + 1
                widest, ahead = max(widest, radius), ahead + step
            ahead -= norm(edge)
        widths[face] = 2 * widest
