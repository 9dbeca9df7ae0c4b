"""Drawing the curves as polylines with few vertices, the input's map and the input's areas."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely

from nig_gis.curves.areas import Areas
from nig_gis.curves.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    as_xy,
    bounds_from,
    groups_of,
    ranges,
    sizes_of,
)
from nig_gis.curves.balance import balanced
from nig_gis.curves.network import Network
from nig_gis.curves.paths import LOCK, SMOOTH
from nig_gis.curves.samples import Fineness, Samples
from nig_gis.curves.topology import Topology
from nig_gis.curves.vertices import vertices

_ROUNDS = 14
_SLOTS_AT_ONCE = 400_000  # samples take far more memory than the vertices chosen from them
_ROOM = 0.06  # tolerances: a vertex with this much room has no need to mind its neighbours
_SMALL_RING = 6.0  # square tolerances
_TIP = 0.012  # tolerances
_HAIR = 1e-12  # tolerances


@dataclass(frozen=True)
class Drawing:
    """A polyline for each arc."""

    parameters: Floats
    points: Points  # in the layer's coordinates
    bounds: Ints
    trouble: Points  # places in the working plane where a promise could not be kept


class Draughtsman:
    """Draws the arcs once, then again with more vertices wherever the drawing breaks the map."""

    def __init__(self, network: Network, fineness: Fineness, halves: Points | None = None) -> None:
        """`halves` are the curves at every half slot, if they are already known."""
        self.network, self.fineness = network, fineness
        self.required = network.required.nonzero()[0] + 0.5
        self.give = network.scale.copy()  # by slot: how readily its vertices leave the curve
        slots = network.start.bounds
        cuts = np.unique(
            np.append(slots.searchsorted(np.arange(0, slots[-1], _SLOTS_AT_ONCE)), len(slots) - 1)
        )
        self.drawn = Samples.chained(
            [self._trace(np.arange(a, b), halves) for a, b in pairwise(cuts)]
        )

    def finish(self, topology: Topology, areas: Areas | None) -> Drawing:
        borders, size = self.network.borders, self.network.ruler.size
        push, fewest = np.zeros(len(borders.role)), np.inf
        if areas is not None:
            self._resolve_pushes(areas, push)
        for attempt in range(_ROUNDS):
            drawn = self.drawn
            working, lacking = drawn.points, np.zeros(len(push), np.bool_)
            if areas is not None:
                working, lacking = balanced(drawn, borders, areas, self.give, push)
            points = self._in_layer(working)
            broken = topology.conflicts(
                points, drawn.bounds, _HAIR * size, 0.002 * attempt**2 * size
            )
            faulty = (broken | lacking.repeat(sizes_of(drawn.bounds))) & (
                borders.role != LOCK
            ).repeat(sizes_of(drawn.bounds))
            faulty[drawn.bounds[1:] - 1] = False
            edges = faulty.nonzero()[0]
            fewest = min(fewest, len(edges))
            # If mending only spreads the faults, the curves themselves are to blame.
            if (
                not len(edges)
                or attempt == _ROUNDS - 1
                or (attempt > 3 and len(edges) > 4 * fewest + 100)
            ):
                break
            if not (attempt >= 3 and attempt % 2 and self._snip(edges[broken[edges]])):
                self._mend(edges, broken[edges], attempt)
        return Drawing(drawn.parameters, points, drawn.bounds, working[edges])

    def _resolve_pushes(self, areas: Areas, push: Floats) -> None:
        """Give more vertices to the rings that have too few to keep their area near the curve."""
        drawn, borders = self.drawn, self.network.borders
        moved = np.abs(balanced(drawn, borders, areas, self.give, push)[0] - drawn.points)
        far = np.maximum.reduceat(moved, drawn.bounds[:-1]) > 0.6 * self.fineness.sag
        rings = np.logical_or.reduceat(far[borders.use_arc], borders.use_bounds[:-1])
        arcs = (
            areas.arcs_of(rings & (areas.sizes < _SMALL_RING)) | far & (sizes_of(drawn.bounds) < 12)
        ) & (borders.role == SMOOTH)
        if arcs.any():
            edges = ranges(drawn.bounds[:-1][arcs], sizes_of(drawn.bounds)[arcs] - 1)
            self._split(edges, 2)

    def _trace(self, arcs: Ints, halves: Points | None = None) -> Samples:
        network, slots = self.network, self.network.start.bounds
        first, last = (
            self.required.searchsorted(slots[arcs]),
            self.required.searchsorted(slots[arcs + 1]),
        )
        required = self.required[ranges(first, last - first)]
        samples = Samples.of(network, arcs, self.fineness, self.give, required, halves)
        return vertices(network, arcs, samples, self.fineness, required, self.give)

    def _mend(self, edges: Ints, broken: Flags, attempt: int) -> None:
        """Split the edges, and keep vertices closer to the curve round those that are broken."""
        drawn, slots = self.drawn, self.network.start.bounds
        low, high = drawn.parameters[edges], drawn.parameters[edges + 1]
        arc = drawn.bounds.searchsorted(edges, "right") - 1
        reach = (1 << attempt // 3) - 1
        first = np.maximum(low.astype(np.int64) - reach, slots[arc])[broken]
        last = np.minimum(high.astype(np.int64) + reach + 1, slots[arc + 1])[broken]
        self.give[ranges(first, last - first)] *= 0.6
        self._mind_gaps(edges[broken], arc[broken])

        self._split(
            edges, np.maximum(np.ceil(2 * (high - low) * (attempt > 1)), 2).astype(np.int64)
        )

    def _split(self, edges: Ints, pieces: Ints | int) -> None:
        drawn, pieces = self.drawn, np.broadcast_to(pieces, len(edges))
        low, high = drawn.parameters[edges], drawn.parameters[edges + 1]
        bounds = bounds_from(pieces)
        edge = groups_of(bounds)
        added = (
            low[edge] + (high - low)[edge] * (np.arange(len(edge)) - bounds[edge]) / pieces[edge]
        )
        self.required = np.unique(np.concatenate([self.required, added, high]))
        arcs = np.unique(drawn.bounds.searchsorted(edges, "right") - 1)
        self.drawn = drawn.replaced(arcs, self._trace(arcs))

    def _snip(self, edges: Ints) -> bool:
        """Cut off any tips, too small to see, at which an arc is pinched onto itself."""
        drawn = self.drawn
        arc = drawn.bounds.searchsorted(edges, "right") - 1
        pinched = (arc[1:] == arc[:-1]) & (np.diff(edges) < 60)
        keep = np.ones(len(drawn.points), np.bool_)
        for first, last, own in zip(
            edges[:-1][pinched], edges[1:][pinched], arc[1:][pinched], strict=True
        ):
            around = np.arange(
                max(first - 60, drawn.bounds[own]), min(last + 60, drawn.bounds[own + 1])
            )
            outside = around[np.abs(drawn.points[around] - drawn.points[first + 1]) > _TIP]
            at = outside.searchsorted(first + 1)
            if 0 < at < len(outside) and outside[at] > last:
                keep[outside[at - 1] + 2 : outside[at] - 1] = False
        kept = keep.nonzero()[0]
        self.drawn = Samples(
            drawn.parameters[kept], drawn.points[kept], kept.searchsorted(drawn.bounds)
        )
        return not keep.all()

    def _mind_gaps(self, edges: Ints, arc: Ints) -> None:
        """Let vertices round these edges leave their curve in proportion to the room they have."""
        drawn = self.drawn
        first, last = (
            np.maximum(edges - 24, drawn.bounds[arc]),
            np.minimum(edges + 25, drawn.bounds[arc + 1] - 1),
        )
        near = np.unique(ranges(first, last - first))
        arc, xy = drawn.bounds.searchsorted(near, "right"), as_xy(drawn.points)
        points, lines = (
            shapely.points(xy[near]),
            shapely.linestrings(np.stack([xy[near], xy[near + 1]], axis=1)),
        )
        point, line = shapely.STRtree(lines).query(points, "dwithin", _ROOM)
        apart = (arc[point] != arc[line]) & (near[point] != drawn.bounds[arc[point] - 1])
        gaps = shapely.distance(points[point[apart]], lines[line[apart]])
        np.minimum.at(self.give, drawn.parameters[near[point[apart]]].astype(np.int64), 3 * gaps)

    def _in_layer(self, working: Points) -> Points:
        """The drawing in the layer's coordinates, with all that is locked exactly as it came."""
        borders, bounds = self.network.borders, self.drawn.bounds
        points = self.network.ruler.to_layer(working)
        if borders.fixed.any():
            locked = (borders.role == LOCK).nonzero()[0]
            sizes = sizes_of(borders.bounds)[locked]
            points[ranges(bounds[locked], sizes)] = borders.points[
                ranges(borders.bounds[locked], sizes)
            ]
            fixed = borders.fixed[borders.junction]
            points[np.column_stack([bounds[:-1], bounds[1:] - 1])[fixed]] = borders.homes[
                borders.junction[fixed]
            ]
        return points
