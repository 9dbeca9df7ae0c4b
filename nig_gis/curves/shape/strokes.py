"""Strokes: chains of arcs that run smoothly through their junctions."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import OBLIQUE, Flags, Ints, Points, dot, norm, times
from nig_gis.core.kernels import helper, kernel
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.graph.topology import Topology
from nig_gis.curves.input.paths import SMOOTH
from nig_gis.curves.shape.outlines import Outlines

_SHARPEST = 0.45  # the cosine of the sharpest angle between two arcs that are still joined
_SHARPEST_OUTLINE = 0.9
_LOOK = 6.0  # tolerances over which the direction of an arc is taken
_BUSIEST = 12  # more arcs than this at a junction, as in a pie, are not joined


@dataclass(frozen=True)
class Strokes:
    """Arcs are arranged so that each stroke is a run of them, all in one direction."""

    bounds: Ints  # of each stroke's arcs
    following: Ints  # by arc: the next in its stroke, or -1


def strokes_of(
    borders: Borders, outlines: Outlines, topology: Topology, outer: Flags
) -> tuple[Strokes, Ints, Flags]:
    """Join arcs into strokes, and return the order and flips that arrange them so.

    `outer` marks arcs with a polygon on one side only.
    """
    partner = _partners(
        outlines.points,
        outlines.bounds,
        topology.fan_ends,
        topology.fan_bounds,
        borders.role == SMOOTH,
        outer,
        borders.sharp,
        _LOOK,
    )
    entries, bounds, following = _walk(partner)
    return Strokes(bounds, following), entries >> 1, (entries & 1).astype(np.bool_)


@helper
def _heading(points: Points, bounds: Ints, end: int, look: float) -> complex:
    """The mean direction in which an arc leaves its junction."""
    first, last = bounds[end >> 1], bounds[(end >> 1) + 1] - 1
    tip, other, step = (last, first, -1) if end & 1 else (first, last, 1)
    total, left = 0j, look
    for at in range(tip, other, step):
        edge = points[at + step] - points[at]
        used = min(norm(edge), left)
        total += times(edge, used / norm(edge) * (left - used / 2))
        left -= used
        if left <= 0:
            break
    return times(total, 1 / max(norm(total), 1e-300))


@kernel
def _partners(
    points: Points,
    bounds: Ints,
    fan_ends: Ints,
    fan_bounds: Ints,
    smooth: Flags,
    outer: Flags,
    sharp: Flags,
    look: float,
) -> Ints:
    """For each arc end, the end that it runs on into, or -1."""
    partner = np.empty(2 * len(smooth), np.int64)
    partner[:] = -1
    ends, headings = np.empty(_BUSIEST, np.int64), np.empty(_BUSIEST, np.complex128)
    for junction in range(len(sharp)):
        if sharp[junction] or fan_bounds[junction + 1] - fan_bounds[junction] > _BUSIEST:
            continue
        count = outers = 0
        for end in fan_ends[fan_bounds[junction] : fan_bounds[junction + 1]]:
            if smooth[end >> 1]:
                ends[count], headings[count] = end, _heading(points, bounds, end, look)
                outers += outer[end >> 1]
                count += 1
        low, high = -1, -1
        for _ in range(2):
            best, one, other = np.inf, -1, -1
            for a in range(count):
                for b in range(a + 1, count):
                    # A second stroke must cross the first: two that only touched would form cusps.
                    if low >= 0 and (
                        a in (low, high) or b in (low, high) or (low < a < high) == (low < b < high)
                    ):
                        continue
                    cosine = dot(headings[a], headings[b])
                    outline = outers == 2 and outer[ends[a] >> 1] and outer[ends[b] >> 1]
                    if count > 2 and cosine > (_SHARPEST_OUTLINE if outline else _SHARPEST):
                        continue
                    tie = 1e-3 * dot(headings[a] + headings[b], OBLIQUE)
                    score = cosine + tie - 4 * outline - 2 * (count == 4 and b - a == 2)
                    if score < best:
                        best, one, other = score, a, b
            if one >= 0:
                partner[ends[one]], partner[ends[other]] = ends[other], ends[one]
                low, high = one, other
    return partner


@kernel
def _walk(partner: Ints) -> tuple[Ints, Ints, Ints]:
    """The ends by which the arcs are entered, stroke after stroke, open strokes first."""
    arcs = len(partner) // 2
    entries, following = np.empty(arcs, np.int64), np.empty(arcs, np.int64)
    bounds, seen = np.zeros(arcs + 1, np.int64), np.zeros(arcs, np.bool_)
    count = strokes = 0
    for closed in range(2):
        for first in range(len(partner)):
            if seen[first >> 1] or (partner[first] >= 0 and not closed):
                continue
            end = first
            while end >= 0 and not seen[end >> 1]:
                seen[end >> 1], entries[count], following[count] = True, end, count + 1
                end = partner[end ^ 1]
                count += 1
            following[count - 1] = bounds[strokes] if closed else -1
            strokes += 1
            bounds[strokes] = count
    return entries, bounds[: strokes + 1], following
