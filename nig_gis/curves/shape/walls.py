"""A traced layer's outlines with each wall as one edge, and each corner where its walls meet."""

from dataclasses import dataclass, replace

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    ends_of,
    least_of,
    norm,
    offset_from,
    sizes_of,
    stretched,
    times,
)
from nig_gis.core.kernels import kernel
from nig_gis.curves.graph.areas import Areas, ground_weight, swept
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.graph.shifts import shifts
from nig_gis.curves.graph.topology import Topology, Watch
from nig_gis.curves.input.paths import SMOOTH
from nig_gis.curves.input.ruler import Scales
from nig_gis.curves.shape.cells import Cells
from nig_gis.curves.shape.outlines import Outlines
from nig_gis.curves.shape.runs import Runs

# In tolerances from the input. The warp and the export need the rest.
_FARTHEST, _FARTHEST_CORNER = 0.96, 0.93
_LEASHES = np.array([np.inf, 0.5, 0.0])  # of a corner from its vertex, by the faults beside it
# In bands of wall. More holds shallow corners from sliding, but blunts the sharp ones.
_PULL_OF_VERTEX = 0.1
_SHORTEST_WALL = 0.15  # of its staircase: where borders cross, a short one must stay between them
_NEARBY_EDGES = 4
_BALANCINGS = 12  # the export makes up, with a vertex in a wall, for any area that these leave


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
    paths = np.logical_or.reduceat(cornered[borders.use_arc], borders.use_bounds[:-1])
    index, bounds = borders.chained(outlines.bounds)
    given, most = (outlines.points[index], bounds), len(_LEASHES) - 1
    faults = np.logical_or.reduceat(spared, outlines.bounds[:-1]) * most
    while True:
        drawn = walls.drawn(faults, areas)
        index, bounds = borders.chained(drawn.bounds)
        far = shifts(given, (drawn.points[index], bounds), paths, cells.ruler, _FARTHEST)[1]
        broken = watch.conflicts(drawn.points, drawn.bounds, cells.size) | np.isin(
            drawn.points, far
        )
        faulty = np.logical_or.reduceat(broken, drawn.bounds[:-1])
        faulty |= np.logical_or.reduceat(np.isin(outlines.points, far), outlines.bounds[:-1])
        if not (faulty & (faults < most)).any():
            return outlines if broken.any() else drawn
        faults = np.minimum(faults + faulty, most)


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

    def drawn(self, faults: Ints, areas: Areas | None) -> Outlines:
        """The outlines, with walls moved sideways to keep the areas that curves cannot."""
        outlines, borders = self.outlines, self.borders
        standing = _LEASHES[faults[self.arcs]] > 0
        arcs, sizes = self.arcs[standing], sizes_of(outlines.bounds)
        is_wall, worst = np.zeros(len(sizes), np.bool_), np.zeros(len(borders.fixed), np.int64)
        is_wall[arcs] = True
        np.maximum.at(worst, borders.junction.ravel(), faults.repeat(2))
        leashes = np.where(borders.fixed, 0, _LEASHES[worst])

        keep = ~is_wall.repeat(sizes)
        keep[ends_of(outlines.bounds)] = True
        kept = keep.nonzero()[0]
        points, bounds = outlines.points[kept], kept.searchsorted(outlines.bounds)
        ends, homes = ends_of(bounds), self.cells.ruler.to_working(borders.homes)
        lines = (arcs, self.normals[standing], self.offsets[standing], self.weights[standing])
        given = (outlines.points, outlines.bounds, borders.junction, homes)
        scales, push = self.cells.ruler.scales(homes), np.zeros(len(sizes))
        gain = _gains(*given[:2], outlines.source, is_wall, self.cells.ruler.globe)
        gain *= borders.role == SMOOTH
        for _ in range(_BALANCINGS):
            points[ends] = _corners(*given, scales, leashes, *lines, push)[borders.junction]
            if areas is None:
                break
            shares = swept(points, bounds, areas.homes, areas.globe) + push * gain * ~is_wall
            if not (step := areas.pushes(areas.lacking(shares), gain)).any():
                break
            push = (push + step).clip(-0.5, 0.5)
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


@kernel
def _corners(
    points: Points,
    bounds: Ints,
    junction: Ints,
    homes: Points,
    scales: Scales,
    leashes: Floats,
    arcs: Ints,
    normals: Points,
    offsets: Floats,
    weights: Floats,
    push: Floats,
) -> Points:
    """Place each junction nearest to the lines of its walls, but within reach of their stairs."""
    size, skew = np.zeros(len(homes)), np.zeros(len(homes), np.complex128)
    moves, gaps = np.zeros(len(homes), np.complex128), np.zeros(len(homes), np.complex128)
    for wall in range(len(arcs)):
        for end in range(2):
            at, normal = junction[arcs[wall], end], normals[wall]
            size[at] += weights[wall] / 2
            skew[at] += times(normal * normal, weights[wall] / 2)
            moves[at] += times(normal, weights[wall] * (offsets[wall, end] + push[arcs[wall]]))
    for at in range(len(homes)):  # solve size·move + skew·conj(move) = pull
        total, pull = size[at] + _PULL_OF_VERTEX, moves[at]
        move = times(pull, total) - skew[at] * pull.conjugate()
        move = times(move, 1 / (total * total - norm(skew[at]) ** 2))
        reach = norm(stretched(move, scales[at]))
        moves[at] = gaps[at] = times(move, leashes[at] / reach) if reach > leashes[at] else move
    for arc in arcs:
        for end in range(2):
            at, step = junction[arc, end], 1 - 2 * end
            tip = bounds[arc + end] - end
            for edge in range(min(_NEARBY_EDGES, bounds[arc + 1] - bounds[arc] - 1)):
                a, b = points[tip + step * edge], points[tip + step * (edge + 1)]
                gap = offset_from(moves[at], a - homes[at], b - homes[at])
                gaps[at] = gap if norm(gap) < norm(gaps[at]) else gaps[at]
    for at in range(len(homes)):
        reach = norm(stretched(gaps[at], scales[at]))
        if reach > _FARTHEST_CORNER:
            moves[at] -= times(gaps[at], 1 - _FARTHEST_CORNER / reach)
    for arc in arcs:
        first, last = junction[arc, 0], junction[arc, 1]
        chord = homes[last] - homes[first]
        lacking = _SHORTEST_WALL - 1 - ((moves[last] - moves[first]) / chord).real
        free_first, free_last = leashes[first] > 0, leashes[last] > 0
        if lacking > 0 and (free_first or free_last):
            apart = times(chord, lacking / (free_first + free_last))
            moves[first] -= times(apart, free_first)
            moves[last] += times(apart, free_last)
    return homes + moves
