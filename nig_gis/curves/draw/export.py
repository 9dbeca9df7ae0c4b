"""Drawing the curves as polylines with few vertices, the input's map and the input's areas."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import cast

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    edges_of,
    ends_of,
    groups_of,
    least_of,
    opens_edge,
    ranges,
    sizes_of,
)
from nig_gis.curves.draw.balance import balanced, freedom_of
from nig_gis.curves.draw.clusters import joined
from nig_gis.curves.draw.ordinates import breaks_in_ordinates
from nig_gis.curves.draw.points import with_points_on_their_sides
from nig_gis.curves.draw.polylines import Polylines
from nig_gis.curves.draw.samples import Fineness, Samples
from nig_gis.curves.draw.strands import Strands
from nig_gis.curves.draw.vertices import vertices
from nig_gis.curves.graph.areas import Areas
from nig_gis.curves.graph.graph import Graph
from nig_gis.curves.graph.tangles import tangle_faults
from nig_gis.curves.graph.topology import Watch
from nig_gis.curves.input.paths import LOCK, SMOOTH
from nig_gis.curves.network.network import Network

_ROUNDS = 9
_SLOTS_AT_ONCE = 400_000  # samples take far more memory than the vertices chosen from them
_SMALL_RING = 6.0  # square tolerances
_FEW_VERTICES = 64
_GIVE_KEPT = 0.35  # at each fault
_NARROWING = 0.4  # of a bundle, at each fault
_LEAST_GAP = 8  # hairs, between strands


@dataclass(frozen=True)
class Drawing:
    """A polyline for each of the layer's own arcs."""

    parameters: Floats  # of the curve that each vertex lies on or beside
    points: Points  # in the layer's coordinates
    bounds: Ints
    source: Floats  # how far along the input's arc each vertex came from, if that is traced


class Export:
    """Draws the arcs, and again more closely wherever the drawing breaks the map."""

    def __init__(
        self, graph: Graph, network: Network, fineness: Fineness, halves: Points | None = None
    ) -> None:
        """`halves` are the curves at every half slot, if they are already known."""
        self.graph, self.network, self.fineness = graph, network, fineness
        self.areas = None if network.noise else graph.leader_areas  # a variant's areas vary
        self.required = network.required.nonzero()[0] + 0.5
        self.give = network.scale.copy()  # by slot: how readily its vertices leave the curve
        self.narrowing = np.ones(len(self.give))  # by knot: the share of a bundle's width
        self.junction_faults = np.zeros(len(graph.leaders.fixed), np.int64)
        self.leader_push, self.push = (
            np.zeros(len(each.role)) for each in (graph.leaders, graph.borders)
        )
        self.leader_watch = Watch(graph.leader_topology)
        self.breaks = breaks_in_ordinates(graph)
        if graph.bundles:
            self.given = network.ruler.to_working(graph.leaders.points)
            self.strands = Strands.of(graph.bundles, graph.leaders, self.given)
        slots = network.start.bounds
        cuts = slots.searchsorted(np.arange(0, slots[-1], _SLOTS_AT_ONCE))
        self.drawn = Samples.chained(
            [
                self._trace(np.arange(a, b), halves)
                for a, b in pairwise(np.unique(np.append(cuts, len(slots) - 1)))
            ]
        )

    def finish(
        self, held: Flags | None = None, earlier: Drawing | None = None
    ) -> tuple[Drawing, Points]:
        """The drawing, and the places in the input where it still breaks the map or an area.

        The `held` arcs are copied from an `earlier` drawing of the same graph.
        """
        graph, ruler = self.graph, self.network.ruler
        exact = graph.borders.points
        if earlier is not None:
            exact = np.append(exact, earlier.points)
        if self.areas is not None:
            self._resolve_pushes()
        unit = min(ruler.unit.real, ruler.unit.imag)
        written = Watch(graph.topology.mapped(ruler.to_layer, graph.topology.hair * unit))
        counts: list[int] = []
        for attempt in range(_ROUNDS):
            leaders, lines, lacking = self._lines(held, earlier)
            free = np.append(np.abs(np.diff(lines.kept)) != 1, False)
            free |= (lines.kept < 0) | np.roll(lines.kept < 0, -1)
            lines, free = self._subdivided(lines, free & opens_edge(lines.bounds))
            points = ruler.to_layer(with_points_on_their_sides(graph, lines))
            points[lines.kept >= 0] = exact[lines.kept[lines.kept >= 0]]
            broken = written.conflicts(points, lines.bounds, 0.01 * unit, kept=lines.kept) & free
            arcs = graph.borders.arcs_of(lacking)
            edges = (broken | arcs.repeat(sizes_of(lines.bounds)) & free).nonzero()[0]
            faulty = (
                broken
                | (arcs & (sizes_of(lines.bounds) < _FEW_VERTICES)).repeat(sizes_of(lines.bounds))
                & free
            )
            counts.append(int(faulty.sum()))
            # If mending has stopped helping, the curves themselves are to blame.
            if (
                not counts[-1]
                or attempt == _ROUNDS - 1
                or (attempt > 3 and counts[-1] >= counts[-4])
            ):
                break
            self._mend(leaders, lines, faulty.nonzero()[0], broken[faulty])

        parameters = self.drawn.parameters[lines.host]
        places = self.network.start.at(parameters[np.append(edges, edges + 1)])
        source = lines.source if len(self.network.source) else np.empty(0)
        drawing = Drawing(parameters, points, lines.bounds, source)
        return drawing, np.append(places, tangle_faults(graph, lines.points, lines.bounds))

    def _lines(
        self, held: Flags | None, earlier: Drawing | None
    ) -> tuple[Points, Polylines, Flags]:
        """The leaders and the layer's own arcs as now drawn, and the rings that lack their area."""
        graph, drawn, network = self.graph, self.drawn, self.network
        freedom = freedom_of(drawn, graph.leaders, self.give)
        points, lacking = drawn.points, np.zeros(len(graph.subject.roles), np.bool_)
        if self.areas is not None:
            points, lacking = balanced(
                points, drawn.bounds, freedom, self.areas, self.leader_push, sparing=True
            )
        source, host = network.source_at(drawn.parameters), np.arange(len(points))
        lines = Polylines(drawn.bounds, points, host, source, freedom, np.full(len(points), -1))
        lines = self._with_strands(lines) if graph.bundles else self._with_locks(lines)
        if held is not None and earlier is not None:
            lines = self._with_held(lines, held, earlier)
        if self.areas is not None and graph.areas is not None and (graph.bundles or earlier):
            pushed, lacking = balanced(
                lines.points, lines.bounds, lines.freedom, graph.areas, self.push, sparing=True
            )
            lines = replace(lines, points=pushed)
        return points, lines, lacking

    def _with_locks(self, lines: Polylines) -> Polylines:
        borders = self.graph.borders
        locked = (borders.role == LOCK).nonzero()[0]
        sizes, fixed = sizes_of(borders.bounds)[locked], borders.fixed[borders.junction]
        lines.kept[ranges(lines.bounds[locked], sizes)] = ranges(borders.bounds[locked], sizes)
        lines.kept[ends_of(lines.bounds)[fixed]] = ends_of(borders.bounds)[fixed]
        return lines

    def _with_strands(self, lines: Polylines) -> Polylines:
        graph, knots = self.graph, ends_of(self.network.start.bounds)
        junction = graph.leaders.junction
        at_junctions = least_of(len(graph.leaders.fixed), junction, self.narrowing[knots])
        self.narrowing[knots] = at_junctions[junction]
        narrowing = np.interp(self.drawn.parameters, np.arange(len(self.give)), self.narrowing)
        least = _LEAST_GAP * graph.topology.hair
        beside = self.strands.beside(lines, graph.leaders.bounds, narrowing, least)
        return joined(
            graph, self.strands, beside, self.given, lines, self.junction_faults, at_junctions
        )

    def _with_held(self, lines: Polylines, held: Flags, earlier: Drawing) -> Polylines:
        borders, count = self.graph.borders, len(earlier.points)
        host = self.drawn.parameters.searchsorted(earlier.parameters).clip(
            0, len(self.drawn.points) - 1
        )
        before = Polylines(
            earlier.bounds,
            self.network.ruler.to_working(earlier.points),
            host,
            earlier.source if len(earlier.source) else np.zeros(count),
            np.zeros(count),
            len(borders.points) + np.arange(count),
        )
        lines, pinned = lines.replaced(held, before), np.zeros(len(borders.fixed), np.bool_)
        pinned[borders.junction[held]] = True
        now, then = (ends_of(each.bounds)[pinned[borders.junction]] for each in (lines, before))
        lines.points[now], lines.kept[now] = before.points[then], before.kept[then]
        return lines

    def _subdivided(self, lines: Polylines, free: Flags) -> tuple[Polylines, Flags]:
        """Add vertices on straight edges: where Z or M change pace, and to keep the spacing."""
        if len(self.breaks[0]):
            lines, edge = lines.subdivided(*lines.places_of(*self.breaks))
            free = free[edge]
        if self.fineness.longest < np.inf:
            graph, points, bounds = self.graph, lines.points, lines.bounds
            vectors = edges_of(points, bounds)
            lengths = np.maximum.reduce(
                [
                    np.abs(self.network.ruler.measured(vectors, points + at * vectors))
                    for at in (0, 0.5, 1)
                ]
            )
            pieces = np.ceil(lengths / (1.015 * self.fineness.longest)).astype(np.int64).clip(1)
            subject, borders = graph.subject, graph.borders
            spaced = borders.arcs_of(subject.is_smoothed & subject.due) & ~borders.arcs_of(
                subject.too_thin
            )
            pieces[~spaced.repeat(sizes_of(bounds))] = 1
            edge = groups_of(bounds_from(pieces - 1))
            lines, edge = lines.subdivided(
                edge, ranges(np.ones_like(pieces), pieces - 1) / pieces[edge]
            )
            free = free[edge]
        return lines, free

    def _resolve_pushes(self) -> None:
        """Give more vertices to the rings that have too few to keep their area near the curve."""
        drawn, borders, areas = self.drawn, self.graph.leaders, cast(Areas, self.areas)
        freedom = freedom_of(drawn, borders, self.give)
        moved = np.abs(
            balanced(drawn.points, drawn.bounds, freedom, areas, self.leader_push)[0] - drawn.points
        )
        far = np.maximum.reduceat(moved, drawn.bounds[:-1]) > 0.6 * self.fineness.sag
        rings = np.logical_or.reduceat(far[borders.use_arc], borders.use_bounds[:-1])
        sizes = sizes_of(drawn.bounds)
        arcs = borders.arcs_of(rings & (areas.sizes < _SMALL_RING)) | far & (sizes < 12)
        arcs &= borders.role == SMOOTH
        self._split(ranges(drawn.bounds[:-1][arcs], sizes[arcs] - 1))

    def _trace(self, arcs: Ints, halves: Points | None = None) -> Samples:
        network, slots = self.network, self.network.start.bounds
        first, last = (self.required.searchsorted(slots[arcs + end]) for end in (0, 1))
        required = self.required[ranges(first, last - first)]
        samples = Samples.of(network, arcs, self.fineness, self.give, required, halves)
        return vertices(network, arcs, samples, self.fineness, required, self.give)

    def _mend(self, leaders: Points, lines: Polylines, edges: Ints, broken: Flags) -> None:
        """Mend the faults at these edges, which are `broken` or else lack area."""
        drawn, graph = self.drawn, self.graph
        low, high = np.sort([lines.host[edges], lines.host[edges + 1]], axis=0)
        crossed, lacking = low[broken], low[~broken & (high == low + 1)]
        if graph.bundles and broken.any():
            crossed = self.leader_watch.conflicts(leaders, drawn.bounds, 0.01).nonzero()[0]
            blameless = broken & ~(np.isin(low, crossed) | np.isin(high - 1, crossed))
            self._mend_bundles(low[blameless], high[blameless])
            # A strand may also have strayed where a held arc or a push left it no room.
            self.give[
                drawn.parameters[np.append(low, high)[np.tile(blameless, 2)]].astype(np.int64)
            ] *= _GIVE_KEPT
        movable = (graph.leaders.role != LOCK).repeat(sizes_of(drawn.bounds)) & opens_edge(
            drawn.bounds
        )
        crossed = crossed[movable[crossed]]
        first, last = (drawn.parameters[crossed + end].astype(np.int64) for end in (0, 1))
        self.give[ranges(first, last - first + 1)] *= _GIVE_KEPT
        self._split(np.append(crossed, lacking[movable[lacking]]))

    def _mend_bundles(self, low: Ints, high: Ints) -> None:
        """Draw clusters more exactly, and narrow the bundles, between these pairs of hosts."""
        junction = np.full(len(self.drawn.points), -1)
        junction[ends_of(self.drawn.bounds)] = self.graph.leaders.junction
        at = np.maximum(junction[low], junction[high])
        self.junction_faults[at[at >= 0]] += 1
        parameters = self.drawn.parameters[np.append(low, high)]
        knots = np.append(np.floor(parameters), np.ceil(parameters)).astype(np.int64)
        self.narrowing[knots] *= _NARROWING * np.sqrt(self.narrowing[knots])

    def _split(self, edges: Ints) -> None:
        if len(edges):
            drawn = self.drawn
            low, high = drawn.parameters[edges], drawn.parameters[edges + 1]
            self.required = np.unique(np.concatenate([self.required, low, (low + high) / 2, high]))
            arcs = np.unique(drawn.arcs_of(edges))
            self.drawn = drawn.replaced(arcs, self._trace(arcs))
