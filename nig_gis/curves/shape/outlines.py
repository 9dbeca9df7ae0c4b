"""The borders with their small spikes and notches cut off.

A warp can squeeze a narrow notch but never delete it, so those within the tolerance go here.
"""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    edges_of,
    ends_of,
    norm,
    offset_from,
    oriented,
    ranges,
    running,
    sizes_of,
    stretched,
)
from nig_gis.core.kernels import kernel, over_groups
from nig_gis.curves.graph.areas import Areas
from nig_gis.curves.graph.topology import Topology, Watch
from nig_gis.curves.input.ruler import Ruler, Scales

_DETOUR = 1.9  # a stretch this many times longer than its chord is a spike or a notch
_MOST_AREA_CUT = 0.15  # of a ring
_TRIED_EVERY = 0.1213  # of the depth: trying denser vertices is slow, and cuts no better
_TIP = -0.45  # the cosine of a turn that makes a point of two edges


@dataclass(frozen=True)
class Outlines:
    """A polyline for each arc, in the working plane."""

    points: Points
    bounds: Ints
    source: Floats  # at each point: the distance along the input's arc

    @classmethod
    def of(cls, points: Points, bounds: Ints) -> "Outlines":
        return cls(points, bounds, running(np.abs(edges_of(points, bounds)), bounds))

    def drawn_back(self, ends: Flags, depth: Floats) -> "Outlines":
        """Shorten the arcs at these `ends`, given as (arcs, 2), by up to each arc's `depth`."""
        arc, end = ends.nonzero()
        tip, inward = ends_of(self.bounds)[arc, end], 1 - 2 * end
        points, source = self.points.copy(), self.source.copy()
        share = np.minimum(depth[arc] / np.abs(points[tip + inward] - points[tip]), 0.4)
        for values in points, source:
            values[tip] += share * (values[tip + inward] - values[tip])
        return Outlines(points, self.bounds, source)

    def rearranged(self, order: Ints, flip: Flags) -> "Outlines":
        """Take the arcs in `order`, reversed where `flip` is set."""
        index, bounds = oriented(self.bounds[order], sizes_of(self.bounds)[order], flip)
        flipped, source = flip.repeat(sizes_of(bounds)), self.source[index]
        total = source[bounds[:-1]].repeat(sizes_of(bounds))
        return Outlines(self.points[index], bounds, np.where(flipped, total - source, source))


def trimmed(
    outlines: Outlines, depth: Floats, ruler: Ruler, topology: Topology, areas: Areas | None
) -> Outlines:
    """Cut off detours up to `depth` tolerances deep, by point, where map and areas allow."""
    outlines, depth = _with_points_near_tips(outlines, depth, ruler)
    points, bounds = outlines.points, outlines.bounds
    stop, gain = np.zeros(len(points), np.int64), np.zeros(len(points))
    scales = ruler.scales(points)
    over_groups(_best_cuts, bounds, points, bounds, scales, depth, stop, gain)
    starts = stop.nonzero()[0]
    starts = _disjoint(starts[np.argsort(-np.rint(gain[starts] * 4093.7), kind="stable")], stop)
    watch = Watch(topology)
    while len(starts):
        keep = np.ones(len(points), np.bool_)
        keep[ranges(starts + 1, stop[starts] - starts - 1)] = False
        kept = keep.nonzero()[0]
        at, kept_bounds = kept.searchsorted(starts), kept.searchsorted(bounds)
        marked = watch.conflicts(points[kept], kept_bounds, depth.max())[at]
        if areas is not None:
            marked |= areas.misshapen(points[kept], kept_bounds, _MOST_AREA_CUT)[
                kept_bounds.searchsorted(at, "right") - 1
            ]
        if not marked.any():
            return Outlines(points[kept], kept_bounds, outlines.source[kept])
        starts = starts[~marked]
    return outlines


def _with_points_near_tips(
    outlines: Outlines, depth: Floats, ruler: Ruler
) -> tuple[Outlines, Floats]:
    """Give both edges of each sharp tip a vertex, so that it can be cut off square."""
    points, bounds = outlines.points, outlines.bounds
    edges = edges_of(points, bounds)
    measured = ruler.measured(edges, points)
    length = np.abs(measured)
    sharp = (measured[1:] * measured[:-1].conjugate()).real < _TIP * length[1:] * length[:-1]
    tips = (sharp & (depth[1:] > 0)).nonzero()[0] + 1
    back = np.minimum(0.75 * depth[tips], 0.45 * np.minimum(length[tips - 1], length[tips]))
    host = np.column_stack([tips - 1, tips]).ravel()
    along = np.column_stack([1 - back / length[tips - 1], back / length[tips]]).ravel()
    copies = np.bincount(host, minlength=len(points)) + 1
    points = points.repeat(copies)
    source = outlines.source.repeat(copies)
    at = host + 1 + np.arange(len(host))
    points[at] += along * edges[host]
    source[at] += along * np.abs(edges[host])
    return Outlines(points, bounds_from(copies)[bounds], source), depth.repeat(copies)


@kernel
def _best_cuts(
    first_arc: int,
    last_arc: int,
    points: Points,
    bounds: Ints,
    scales: Scales,
    depth: Floats,
    stop: Ints,
    gain: Floats,
) -> None:
    """For each point, the later one to which a straight cut saves the most detour."""
    tried = np.empty(bounds[last_arc] - bounds[first_arc], np.int64)
    steps = np.empty(len(tried))  # the length from the tried point before
    for arc in range(first_arc, last_arc):
        count, step, last = 0, np.inf, bounds[arc + 1] - 1
        for at in range(bounds[arc], last + 1):
            edge = norm(stretched(points[at + 1] - points[at], scales[at])) if at < last else np.inf
            if step + edge >= _TRIED_EVERY * depth[at]:
                tried[count], steps[count], count, step = at, step, count + 1, 0.0
            step += edge
        for first in range(count - 2):
            start, length, tip = tried[first], steps[first + 1], tried[first + 1]
            limit, scale, origin = depth[start], scales[start], points[start]
            for end in range(first + 2, count if length <= 2 * limit else 0):
                length += steps[end]
                chord = stretched(points[tried[end]] - origin, scale)
                width = norm(chord)
                if width > 2 * limit or length > 20 * limit:
                    break
                saved = length - _DETOUR * width
                if saved <= 1.03 * gain[start] + 0.0107 * limit or not 0 < width <= 1.3 * limit:
                    continue
                # The tip that lay too deep for the last cut most likely does for this one.
                for between in range(first, end):
                    at = tried[between] if between > first else tip
                    if norm(offset_from(stretched(points[at] - origin, scale), 0j, chord)) > limit:
                        tip = at
                        break
                else:
                    stop[start], gain[start] = tried[end], saved


@kernel
def _disjoint(starts: Ints, stop: Ints) -> Ints:
    """Take the cuts in the given order, leaving out those that overlap an earlier one."""
    taken, count = np.zeros(len(stop), np.bool_), 0
    for start in starts:
        free = True
        for edge in range(start, stop[start]):
            free = free and not taken[edge]
        if free:
            for edge in range(start, stop[start]):
                taken[edge] = True
            starts[count] = start
            count += 1
    return starts[:count]
