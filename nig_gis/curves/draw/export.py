"""Drawing the curves as polylines with the input's map and the input's areas."""

from dataclasses import dataclass, replace

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    Singles,
    bounds_from,
    edges_of,
    ends_of,
    groups_of,
    opens_edge,
    ranges,
    sizes_of,
)
from nig_gis.curves.draw.balance import balanced
from nig_gis.curves.draw.leaders import Leaders
from nig_gis.curves.draw.ordinates import breaks_in_ordinates
from nig_gis.curves.draw.points import with_points_on_their_sides
from nig_gis.curves.draw.polylines import Polylines
from nig_gis.curves.draw.samples import Fineness
from nig_gis.curves.draw.unbundling import Unbundling
from nig_gis.curves.graph.graph import Graph
from nig_gis.curves.graph.tangles import tangle_faults
from nig_gis.curves.graph.topology import Watch
from nig_gis.curves.graph.window import HEEDED
from nig_gis.curves.input.paths import LOCK
from nig_gis.curves.network.network import Network

_ROUNDS = 9  # of mending: more spare some layers a second fit, and cost others time
_FEW_VERTICES = 64  # an arc with more gains nothing for its rings' areas from still more
_REACH = 0.01  # tolerances: where the search starts for what has passed over a piece


@dataclass(frozen=True)
class Drawing:
    """A polyline for each of the layer's own arcs."""

    parameters: Floats  # of the curve that each vertex lies on or beside
    points: Points  # in the layer's coordinates
    bounds: Ints
    source: Floats  # how far along the input's arc each vertex came from, if that is traced


@dataclass(frozen=True)
class Held:
    """Arcs that are to be copied from an earlier drawing of the same graph."""

    arcs: Flags
    drawing: Drawing


class Export:
    """Draws the arcs, and again more closely wherever the drawing breaks the map."""

    def __init__(
        self,
        graph: Graph,
        network: Network,
        fineness: Fineness,
        halves: Points | None = None,
        held: Held | None = None,
        slack: Singles | None = None,
    ) -> None:
        """`halves` are the curves at every half slot, if they are already known.

        `slack` is by slot, if it is not the same everywhere.
        """
        self.graph, self.network, self._longest, self._held = graph, network, fineness.longest, held
        areas = None if network.noise else graph.leader_areas  # a variant's areas vary
        slack = np.full_like(network.scale, fineness.slack) if slack is None else slack
        self.leaders = Leaders(network, fineness, areas, halves, slack)
        self._bundles = graph.bundles and Unbundling(graph, graph.bundles, network.start.bounds)
        self._push = np.zeros(len(graph.borders.role))
        self._breaks = breaks_in_ordinates(graph)
        self._leader_watch = Watch(graph.leader_topology)

    def finish(self) -> tuple[Drawing, Points]:
        """The drawing, and the places in the input where it still breaks the map or an area."""
        graph, ruler, exact = self.graph, self.network.ruler, self.graph.borders.points
        if self._held:
            exact = np.append(exact, self._held.drawing.points)
        watch, reach = Watch(graph.topology.in_layer(ruler)), _REACH * ruler.least_unit
        self.leaders.fill_small_rings()
        counts: list[int] = []
        for attempt in range(_ROUNDS):
            leaders, lines, lacking = self._balanced()
            lines, free = self._subdivided(lines)
            points = ruler.to_layer(with_points_on_their_sides(graph, lines))
            points[lines.kept >= 0] = exact[lines.kept[lines.kept >= 0]]
            broken = watch.conflicts(points, lines.bounds, reach, lines.kept) & free
            sizes = sizes_of(lines.bounds)
            coarse = (lacking & (sizes < _FEW_VERTICES)).repeat(sizes) & free
            if (window := graph.subject.window) and broken.any():
                broken &= window.clear(lines.points, lines.bounds, HEEDED)
            counts.append(int((broken | coarse).sum()))
            # If mending has stopped helping, the curves themselves are to blame.
            stalled = attempt > 3 and counts[-1] >= counts[-4]
            if not counts[-1] or stalled or attempt == _ROUNDS - 1:
                break
            self._mend(leaders, lines, broken.nonzero()[0], coarse.nonzero()[0])

        parameters = self.leaders.drawn.parameters[lines.host]
        edges = (broken | lacking.repeat(sizes) & free).nonzero()[0]
        faults = self.network.start.at(parameters[np.append(edges, edges + 1)])
        source = lines.source if len(self.network.source) else np.empty(0)
        faults = np.append(
            faults, graph.subject.heeded(tangle_faults(graph, lines.points, lines.bounds))
        )
        return Drawing(parameters, points, lines.bounds, source), faults

    def _balanced(self) -> tuple[Points, Polylines, Flags]:
        """The leaders' points, the layer's own arcs, and those of rings that lack their area."""
        graph = self.graph
        leaders, lacking = self.leaders.lines()
        if self._bundles:
            lines = self._bundles.arcs(leaders, self.leaders.drawn)
        else:
            lines = self._with_locks(leaders)
        if self._held:
            lines = self._with_held(lines, self._held)
        if lacking is None or graph.areas is None:
            return leaders.points, lines, np.zeros(len(self._push), np.bool_)
        if lines is not leaders:
            points, lacking = balanced(
                lines.points, lines.bounds, lines.freedom, graph.areas, self._push, sparing=True
            )
            lines = replace(lines, points=points)
        return leaders.points, lines, graph.borders.arcs_of(graph.subject.binding(lacking))

    def _with_locks(self, lines: Polylines) -> Polylines:
        borders = self.graph.borders
        locked = (borders.role == LOCK).nonzero()[0]
        sizes, fixed = sizes_of(borders.bounds)[locked], borders.fixed[borders.junction]
        lines.kept[ranges(lines.bounds[locked], sizes)] = ranges(borders.bounds[locked], sizes)
        lines.kept[ends_of(lines.bounds)[fixed]] = ends_of(borders.bounds)[fixed]
        return lines

    def _with_held(self, lines: Polylines, held: Held) -> Polylines:
        borders, earlier, count = self.graph.borders, held.drawing, len(held.drawing.points)
        parameters = self.leaders.drawn.parameters
        before = Polylines(
            earlier.bounds,
            self.network.ruler.to_working(earlier.points),
            parameters.searchsorted(earlier.parameters).clip(0, len(parameters) - 1),
            earlier.source if len(earlier.source) else np.zeros(count),
            np.zeros(count),
            len(borders.points) + np.arange(count),
        )
        lines, pinned = lines.replaced(held.arcs, before), np.zeros(len(borders.fixed), np.bool_)
        pinned[borders.junction[held.arcs]] = True
        now, then = (ends_of(each.bounds)[pinned[borders.junction]] for each in (lines, before))
        lines.points[now], lines.kept[now] = before.points[then], before.kept[then]
        return lines

    def _subdivided(self, lines: Polylines) -> tuple[Polylines, Flags]:
        """Add vertices on straight edges: where Z or M change pace, and to keep the spacing.

        Also marks the edges that are free, which is all but those that are copied as they were.
        """
        kept, free = lines.kept, opens_edge(lines.bounds)
        free[:-1] &= (np.minimum(kept[:-1], kept[1:]) < 0) | (np.abs(np.diff(kept)) != 1)
        if len(self._breaks[0]):
            lines, edge = lines.subdivided(*lines.places_of(*self._breaks))
            free = free[edge]
        if self._longest < np.inf:
            pieces = self._pieces(lines)
            edge = groups_of(bounds_from(pieces - 1))
            lines, edge = lines.subdivided(
                edge, ranges(np.ones_like(pieces), pieces - 1) / pieces[edge]
            )
            free = free[edge]
        return lines, free

    def _pieces(self, lines: Polylines) -> Ints:
        """By edge: the pieces that the spacing cuts it into."""
        subject = self.graph.subject
        borders = self.graph.borders
        vectors = edges_of(lines.points, lines.bounds)
        lengths = [
            np.abs(subject.ruler.measured(vectors, lines.points + at * vectors))
            for at in (0, 0.5, 1)
        ]
        spaced = borders.arcs_of(subject.is_smoothed)
        spaced &= ~borders.arcs_of(subject.too_thin)
        pieces = np.ceil(np.max(lengths, axis=0) / (1.015 * self._longest)).astype(np.int64)
        return (pieces * spaced.repeat(sizes_of(lines.bounds))).clip(1)

    def _mend(self, leaders: Points, lines: Polylines, broken: Ints, coarse: Ints) -> None:
        """Mend the `broken` edges, and give the `coarse` ones more vertices."""
        drawn = self.leaders.drawn
        low, high = np.sort([lines.host[broken], lines.host[broken + 1]], axis=0)
        crossed = low[high == low + 1]
        if self._bundles and len(broken):
            # Where the leaders themselves are sound, a strand has strayed too far from one.
            crossed = self._leader_watch.conflicts(leaders, drawn.bounds, _REACH).nonzero()[0]
            strayed = ~(np.isin(low, crossed) | np.isin(high - 1, crossed))
            vertices = np.append(low[strayed], high[strayed])
            self._bundles.mend(drawn, vertices)
            self.leaders.tighten(vertices, vertices)
        self.leaders.tighten(crossed, crossed + 1)
        self.leaders.split(
            np.append(crossed, np.minimum(lines.host[coarse], lines.host[coarse + 1]))
        )
