"""Drawing the curves as polylines with few vertices, the input's map and the input's areas."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nig_gis.core.arrays import (
    NO_POINTS,
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    groups_of,
    ranges,
    sizes_of,
)
from nig_gis.curves.draw.balance import balanced
from nig_gis.curves.draw.mending import mind_gaps, snipped
from nig_gis.curves.draw.samples import Fineness, Samples
from nig_gis.curves.draw.vertices import vertices
from nig_gis.curves.graph.areas import Areas
from nig_gis.curves.graph.topology import Topology
from nig_gis.curves.input.paths import LOCK, SMOOTH
from nig_gis.curves.network.network import Network

_ROUNDS = 14
_SLOTS_AT_ONCE = 400_000  # samples take far more memory than the vertices chosen from them
_SMALL_RING = 6.0  # square tolerances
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
        self.held, self.held_points = np.zeros(len(network.borders.role), np.bool_), NO_POINTS
        slots = network.start.bounds
        cuts = np.unique(
            np.append(slots.searchsorted(np.arange(0, slots[-1], _SLOTS_AT_ONCE)), len(slots) - 1)
        )
        self.drawn = Samples.chained(
            [self._trace(np.arange(a, b), halves) for a, b in pairwise(cuts)]
        )

    def hold(self, arcs: Flags, earlier: Drawing) -> None:
        """Keep these arcs exactly as they were in an earlier drawing of the same curves."""
        sizes = sizes_of(earlier.bounds)
        own = arcs.repeat(sizes)
        self.held, self.held_points = arcs, earlier.points[own]
        working = self.network.ruler.to_working(self.held_points)
        self.drawn = self.drawn.replaced(
            arcs.nonzero()[0], Samples(earlier.parameters[own], working, bounds_from(sizes[arcs]))
        )
        self.give[arcs.repeat(sizes_of(self.network.start.bounds))] = 0

    def finish(self, topology: Topology, areas: Areas | None) -> Drawing:
        borders, size = self.network.borders, self.network.ruler.size
        push, fewest = np.zeros(len(borders.role)), np.inf
        free = (borders.role != LOCK) & ~self.held
        if areas is not None:
            self._resolve_pushes(areas, push)
        for attempt in range(_ROUNDS):
            drawn, sizes = self.drawn, sizes_of(self.drawn.bounds)
            working, lacking = drawn.points, np.zeros(len(push), np.bool_)
            if areas is not None:
                working, lacking = balanced(drawn, borders, areas, self.give, push)
            points = self._in_layer(working)
            broken = topology.conflicts(
                points, drawn.bounds, _HAIR * size, 0.002 * attempt**2 * size
            )
            faulty = (broken | lacking.repeat(sizes)) & free.repeat(sizes)
            faulty[drawn.bounds[1:] - 1] = False
            edges = faulty.nonzero()[0]
            fewest = min(fewest, len(edges))
            # If mending only spreads the faults, the curves themselves are to blame.
            spreading = attempt > 3 and len(edges) > 4 * fewest + 100
            if not len(edges) or spreading or attempt == _ROUNDS - 1:
                break
            if attempt >= 3 and attempt % 2:
                self.drawn = snipped(drawn, edges[broken[edges]])
            if len(self.drawn.points) == len(drawn.points):
                self._mend(edges, broken[edges], attempt)
        return Drawing(drawn.parameters, points, drawn.bounds, working[edges])

    def _resolve_pushes(self, areas: Areas, push: Floats) -> None:
        """Give more vertices to the rings that have too few to keep their area near the curve."""
        drawn, borders = self.drawn, self.network.borders
        moved = np.abs(balanced(drawn, borders, areas, self.give, push)[0] - drawn.points)
        far = np.maximum.reduceat(moved, drawn.bounds[:-1]) > 0.6 * self.fineness.sag
        rings = np.logical_or.reduceat(far[borders.use_arc], borders.use_bounds[:-1])
        arcs = areas.arcs_of(rings & (areas.sizes < _SMALL_RING)) | far & (
            sizes_of(drawn.bounds) < 12
        )
        arcs &= (borders.role == SMOOTH) & ~self.held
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
        arc = drawn.arcs_of(edges)
        reach = (1 << attempt // 3) - 1
        first = np.maximum(low.astype(np.int64) - reach, slots[arc])[broken]
        last = np.minimum(high.astype(np.int64) + reach + 1, slots[arc + 1])[broken]
        self.give[ranges(first, last - first)] *= 0.6
        mind_gaps(drawn, edges[broken], self.give)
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
        arcs = np.unique(drawn.arcs_of(edges))
        self.drawn = drawn.replaced(arcs, self._trace(arcs))

    def _in_layer(self, working: Points) -> Points:
        """The drawing in the layer's coordinates, with all that is locked exactly as it came."""
        borders, bounds = self.network.borders, self.drawn.bounds
        points = self.network.ruler.to_layer(working)
        if not (borders.fixed.any() or self.held.any()):
            return points
        locked = (borders.role == LOCK).nonzero()[0]
        sizes = sizes_of(borders.bounds)[locked]
        points[ranges(bounds[locked], sizes)] = borders.points[
            ranges(borders.bounds[locked], sizes)
        ]
        points[self.held.repeat(sizes_of(bounds))] = self.held_points
        ends, places = np.column_stack([bounds[:-1], bounds[1:] - 1]), borders.homes.copy()
        kept = borders.fixed.copy()
        kept[borders.junction[self.held]] = True
        places[borders.junction[self.held]] = points[ends[self.held]]
        points[ends[kept[borders.junction]]] = places[borders.junction[kept[borders.junction]]]
        return points
