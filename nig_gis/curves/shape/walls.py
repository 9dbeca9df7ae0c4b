"""A traced layer's outlines with each wall as one edge, and each corner where its walls meet."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    ends_of,
    least_of,
    norm,
    sizes_of,
)
from nig_gis.core.kernels import kernel
from nig_gis.core.neighbours import first_equal
from nig_gis.curves.graph.areas import Areas, ground_weight, swept
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.graph.shifts import shifts
from nig_gis.curves.graph.topology import Topology, Watch
from nig_gis.curves.input.paths import SMOOTH
from nig_gis.curves.shape.cells import Cells
from nig_gis.curves.shape.corner_places import corner_places
from nig_gis.curves.shape.outlines import Outlines
from nig_gis.curves.shape.runs import Runs

_FARTHEST = 0.97  # tolerances from the input; the warp and the export need the rest
# By its faults, an arc is left as a staircase, and then its ends stay at home. One is forgiven a
# long wall, since a short one beside it is the likelier cause.
_UNSTRAIGHTENED, _PINNED = 2, 3
_SHORT_WALL, _SHORT_RING = 3.5, 11.0  # cells. The walls of a shorter ring could not hold its area
_BALANCINGS = 12  # the export makes up, with a vertex in a wall, for any area that these leave
_HARDEST_PUSH = 0.3  # tolerances. More needs fewer such vertices, but takes more walls too far


def straightened(
    outlines: Outlines,
    borders: Borders,
    cells: Cells,
    topology: Topology,
    areas: Areas | None,
    spared: Flags,
) -> Outlines:
    """Draw each straight arc that ends at a corner as one edge, where map and tolerance allow.

    Arcs with a `spared` point stay as they are.
    """
    cornered = borders.sharp[borders.junction].any(axis=1) & (borders.role == SMOOTH)
    cornered &= borders.junction[:, 0] != borders.junction[:, 1]
    if not cornered.any():
        return outlines
    walls, watch = _Walls.of(outlines, borders, cells, cornered), Watch(topology, outlines.points)
    index, bounds = borders.chained(outlines.bounds)
    given, faults = (outlines.points[index], bounds), _first_faults(outlines, borders, cells)
    faults[np.logical_or.reduceat(spared, outlines.bounds[:-1])] = _PINNED
    drawn, push, faulty = outlines, np.zeros(len(faults)), np.zeros_like(cornered)
    while True:
        earlier, drawn = drawn, walls.drawn(faults, areas, push)
        changed = faulty | (_ends(drawn) != _ends(earlier)).any(axis=1)
        changed |= sizes_of(drawn.bounds) != sizes_of(earlier.bounds)
        paths = np.logical_or.reduceat(changed[borders.use_arc], borders.use_bounds[:-1])
        index, bounds = borders.chained(drawn.bounds)
        far = shifts(given, (drawn.points[index], bounds), paths, cells.ruler, _FARTHEST)[1]
        broken = watch.conflicts(drawn.points, drawn.bounds, cells.size)
        faulty = np.logical_or.reduceat(broken, drawn.bounds[:-1])
        for each in (outlines, drawn) if len(far) else ():
            faulty |= np.logical_or.reduceat(_among(each.points, far), each.bounds[:-1])
        if not (faulty & (faults < _PINNED)).any():
            return outlines if broken.any() else drawn
        faults += faulty


def bare_walls(outlines: Outlines, borders: Borders) -> Flags:
    """The arcs that are one edge from corner to corner, with nothing to smooth."""
    return (sizes_of(outlines.bounds) == 2) & borders.sharp[borders.junction].all(axis=1)


def _first_faults(outlines: Outlines, borders: Borders, cells: Cells) -> Ints:
    """By arc: the faults that it starts with, for being short."""
    lengths = outlines.source[outlines.bounds[1:] - 1] / cells.size
    rings = borders.least_by_arc(np.add.reduceat(lengths[borders.use_arc], borders.use_bounds[:-1]))
    faults = (lengths < _SHORT_WALL).astype(np.int64)
    # A curve that is smoothed takes its junctions along, which would bend a short wall.
    loose = ~borders.sharp[borders.junction].all(axis=1) & (lengths < 2 * _SHORT_WALL)
    faults[loose], faults[rings < _SHORT_RING] = _UNSTRAIGHTENED, _PINNED
    return faults


def _ends(outlines: Outlines) -> Points:
    return outlines.points[ends_of(outlines.bounds)]


def _among(points: Points, others: Points) -> Flags:
    return first_equal(np.append(others, points))[len(others) :] < len(others)


@dataclass(frozen=True)
class _Walls:
    """The line of each wall, in the working plane."""

    outlines: Outlines
    borders: Borders
    cells: Cells
    arcs: Ints
    normals: Points  # to the right
    offsets: Floats  # (walls, 2): of the line, along its normal, from the arc's ends
    weights: Floats

    @classmethod
    def of(cls, outlines: Outlines, borders: Borders, cells: Cells, chosen: Flags) -> "_Walls":
        points, ends = outlines.points, ends_of(outlines.bounds)[chosen]
        stairs = np.append(0, cells.steps(points, outlines.bounds).cumsum())
        runs = Runs.between_corners(stairs, ends[:, 0].copy(), ends[:, 1].copy(), cells.band)
        at, straight = points[runs.first], runs.is_straight
        runs = _squared(runs, borders.junction[chosen], cells, at)
        normals = -1j * cells.working(runs.direction, at)
        normals /= np.abs(normals)
        left = (cells.working(1j * runs.direction, at) * normals.conjugate()).real
        offsets = runs.lines()[0] + ((runs.points - stairs)[ends] / runs.direction[:, None]).imag
        offsets, weights = (offsets * left[:, None])[straight], runs.lengths[straight]
        arcs = chosen.nonzero()[0][straight]
        return cls(outlines, borders, cells, arcs, normals[straight], offsets, weights)

    def drawn(self, faults: Ints, areas: Areas | None, push: Floats) -> Outlines:
        """The outlines, with walls moved sideways for their share in keeping the areas.

        `push`, by arc, is the first guess of that move, and is updated.
        """
        outlines, borders, ruler = self.outlines, self.borders, self.cells.ruler
        standing = faults[self.arcs] < _UNSTRAIGHTENED
        arcs, sizes = self.arcs[standing], sizes_of(outlines.bounds)
        is_wall, free = np.zeros(len(sizes), np.bool_), ~borders.fixed
        is_wall[arcs], free[borders.junction[faults >= _PINNED]] = True, False

        keep = ~is_wall.repeat(sizes)
        keep[ends_of(outlines.bounds)] = True
        kept = keep.nonzero()[0]
        points, bounds = outlines.points[kept], kept.searchsorted(outlines.bounds)
        ends, homes = ends_of(bounds), ruler.to_working(borders.homes)
        normals, offsets = self.normals[standing], self.offsets[standing]
        given = (outlines.points, outlines.bounds, borders.junction, homes)
        corners = partial(corner_places, *given, ruler.scales(homes), free, arcs, normals)
        gain = _gains(*given[:2], outlines.source, is_wall, ruler.globe) * (borders.role == SMOOTH)
        for left in reversed(range(_BALANCINGS)):
            places = corners(offsets + push[arcs, None], self.weights[standing])
            points[ends] = places[borders.junction]
            if areas is None or not left:
                break
            # A curve is pushed later, when it is fitted.
            shares = swept(points, bounds, areas.homes, areas.globe) + push * gain * ~is_wall
            lacking = areas.lacking(shares)
            lacking[np.abs(lacking) < 0.4 * areas.allowed] = 0
            step = areas.pushes(lacking, gain)
            if not step.any():
                break
            np.clip(push + step, -_HARDEST_PUSH, _HARDEST_PUSH, out=push)
        return Outlines(points, bounds, outlines.source[kept])


def _squared(runs: Runs, junction: Ints, cells: Cells, at: Points) -> Runs:
    """Set each run square to a longer one that it meets, or in line with it, if that fits too."""
    lengths = runs.lengths * runs.is_straight
    others = _longest_other(junction.ravel(), lengths.repeat(2)).reshape(-1, 2) // 2
    lead = np.where(lengths[others[:, 0]] >= lengths[others[:, 1]], *others.T)
    for _ in range(3):  # for it to pass along the short walls of a bay
        ground = cells.on_ground(runs.direction, at)
        quarters = np.rint(np.angle(ground / ground[lead]) / (np.pi / 2))
        square = cells.from_ground(ground[lead] * 1j**quarters, at)
        taken = runs.admit(square) & (lengths[lead] > lengths)
        runs = replace(runs, direction=np.where(taken, square / np.abs(square), runs.direction))
    return runs


def _longest_other(node: Ints, lengths: Floats) -> Ints:
    """For each end: the end of the longest other run at its node, or itself if there is none."""
    ends, count = np.arange(len(node)), node.max(initial=0) + 1

    def longest(among: Floats) -> Ints:
        best = among == -least_of(count, node, -among)[node]
        return least_of(count, node[best], ends[best])[node].astype(np.int64)

    first = longest(lengths.round(6))
    return np.where(first == ends, longest(np.where(first == ends, -1, lengths.round(6))), first)


@kernel
def _gains(points: Points, bounds: Ints, source: Floats, is_wall: Flags, globe: complex) -> Floats:
    """By arc: the area that a push of one unit adds."""
    gain = np.empty(len(is_wall))
    for arc in range(len(gain)):
        first, last = bounds[arc], bounds[arc + 1] - 1
        length = norm(points[last] - points[first]) if is_wall[arc] else source[last]
        gain[arc] = length * ground_weight(points[first], globe)
    return gain
