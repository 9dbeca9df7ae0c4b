"""Leaving off near a tile's rim: the drawing as far as it is final, and the input from there on.

The drawn part of a border ends at a pin, from which one edge leads back onto the input. The mixed
layer is checked to have the input's map, so a later tile takes it as it would any other.
"""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    Singles,
    bounds_from,
    count_below,
    dot,
    edges_of,
    ends_of,
    groups_of,
    norm,
    offset_from,
    opens_edge,
    ranges,
    running,
    shared_out,
    sizes_of,
    unit,
)
from nig_gis.core.kernels import helper, kernel
from nig_gis.curves.graph.areas import swept
from nig_gis.curves.graph.window import MARGIN
from nig_gis.curves.input.paths import LOCK
from nig_gis.curves.result.fitted import Fitted

# Of the local scale. A pin farther off the input is easier to find, but misleads the next tile.
_FARTHEST_PIN, _ON_THE_INPUT, _SHORTEST_LEAD = 0.25, 0.03, 0.3
_PIN_OF_GAP = 0.2  # of the width of a gap beside it, which it would else widen
_STRAIGHT_ON = 0.6  # the cosine of the turn at a pin
_FARTHEST_SKIPPED = 0.7  # tolerances from a pin
_SHORTEST_WAIT = 4.0  # tolerances: a shorter run shows neither its direction nor its area
_REACH = 0.01  # tolerances: where the search starts for what has passed over a piece


@dataclass(frozen=True)
class Spliced:
    """A polyline for each arc."""

    points: Points  # in the layer's coordinates
    bounds: Ints
    source: Floats  # how far along the input's arc each vertex came from
    done: Flags  # by edge
    owed: Floats  # by edge: the area that the drawing has there, and this has not
    is_pin: Flags


def spliced(fitted: Fitted, unrounded: Points) -> Spliced:
    """The drawing wherever it is clear of the rim. `unrounded` are its vertices, for the areas."""
    drawing, count = fitted.drawing, len(fitted.drawing.points)
    if not (window := fitted.subject.window):
        done = np.ones(count, np.bool_)
        return Spliced(drawing.points, drawing.bounds, drawing.source, done, np.zeros(count), ~done)
    seam, ruler = _Seam(fitted), fitted.subject.ruler
    seam.hold_back(~window.clear(seam.given, fitted.graph.borders.bounds, MARGIN))
    topology, retreat = fitted.graph.topology_with_points.in_layer(ruler), 1
    while True:
        seam.find_pins()
        points, bounds, vertex, given = seam.mixed()
        new = seam.raw[vertex] | (given >= 0)
        broken = topology.conflicts(points, bounds, _REACH * ruler.least_unit, new, given)
        ends = np.append(broken.nonzero()[0], broken.nonzero()[0] + 1)
        if not seam.give_up(vertex[ends[given[ends] < 0]], retreat):
            break
        retreat *= 2
    source = np.where(given < 0, drawing.source[vertex], seam.along[given])
    is_pin = (given < 0) & (seam.raw | np.roll(seam.raw, 1))[vertex]
    owed = seam.owed(unrounded, points, vertex)
    return Spliced(points, bounds, source, ~seam.raw[vertex], owed, is_pin)


class _Seam:
    """`raw` marks the drawing's edges that give way to the input, and only ever grows."""

    def __init__(self, fitted: Fitted) -> None:
        self.borders = fitted.graph.borders
        self.drawing = fitted.drawing
        self.ruler = fitted.subject.ruler
        self.given, self.drawn = map(
            self.ruler.to_working, (self.borders.points, self.drawing.points)
        )
        self.along = running(np.abs(edges_of(self.given, self.borders.bounds)), self.borders.bounds)
        self.scale = fitted.network.scale[self.drawing.parameters.astype(np.int64)]
        gaps = fitted.graph.gaps.sizes()[1]
        self.room = np.minimum(
            _FARTHEST_PIN * self.scale, _PIN_OF_GAP * gaps.repeat(sizes_of(self.drawing.bounds))
        )
        vectors = self.ruler.measured(edges_of(self.drawn, self.drawing.bounds), self.drawn)
        self.travelled = running(np.abs(vectors))
        self.strands = None
        if fitted.graph.bundles:
            leader = np.unique(self.drawing.parameters, return_inverse=True)[1]
            self.room[np.bincount(leader)[leader] > 1] = 0
            edges = (opens_edge(self.drawing.bounds) & (leader != np.roll(leader, -1))).nonzero()[0]
            self.strands = edges, np.minimum(leader[edges], leader[edges + 1])
        self.raw = np.zeros(len(self.drawn), np.bool_)
        self.free = self.borders.role != LOCK
        # By drawn vertex at which a raw run starts, and stops: the input's vertex that does.
        self.landings = np.empty((2, len(self.drawn)), np.int64)

    def hold_back(self, edges: Flags) -> None:
        """Leave raw what was drawn of these edges of the input."""
        given = (edges & opens_edge(self.borders.bounds)).nonzero()[0]
        arc = self.borders.bounds.searchsorted(given, "right") - 1
        # What was only held there will move later, and so must the arcs that meet it.
        held = np.isin(self.borders.junction, self.borders.junction[arc[~self.free[arc]]])
        ends = (ends_of(self.drawing.bounds) - np.arange(2))[held & self.free[:, None]]
        given, arc, self.raw[ends] = given[self.free[arc]], arc[self.free[arc]], True
        _mark_drawn(given, arc, self.along, self.drawing.source, self.drawing.bounds, self.raw)

    def give_up(self, vertices: Ints, edges: int) -> bool:
        """Leave raw so many edges on each side of these drawn vertices; say if any was not."""
        bounds = self.drawing.bounds
        arc = bounds.searchsorted(vertices, "right") - 1
        vertices, arc = vertices[self.free[arc]], arc[self.free[arc]]
        first = np.maximum(vertices - edges, bounds[arc])
        near = ranges(first, np.minimum(vertices + edges, bounds[arc + 1] - 1) - first)
        grows = not self.raw[near].all()
        self.raw[near] = True
        return grows

    def find_pins(self) -> None:
        """Lengthen each raw run until both its ends are pins or junctions."""
        borders, bounds = self.borders, self.drawing.bounds
        curve = self.drawn, self.drawing.source, self.scale, self.room, self.given, self.along
        arcs = bounds, borders.bounds, borders.junction, borders.fixed
        while True:
            due = np.logical_or.reduceat(self.raw, bounds[:-1])
            _lengthen(*curve, *arcs, self.travelled, due, self.raw, self.landings)
            if not self._level_strands():
                return

    def _level_strands(self) -> bool:
        """Leave the strands of a bundle raw together, and say whether that changed any."""
        if self.strands is None:
            return False
        (edges, leader), raw = self.strands, np.zeros(len(self.raw), np.bool_)
        raw[leader[self.raw[edges]]] = True
        edges = edges[raw[leader] & ~self.raw[edges]]
        edges = edges[self.free[self.drawing.bounds.searchsorted(edges, "right") - 1]]
        self.raw[edges] = True
        return len(edges) > 0

    def runs(self) -> tuple[Ints, Ints]:
        """The drawn vertices at which the raw runs start and stop."""
        changes = (self.raw != np.roll(self.raw, 1)).nonzero()[0]
        return changes[::2], changes[1::2]

    def mixed(self) -> tuple[Points, Ints, Ints, Ints]:
        """The points and bounds; by point, the drawn vertex at or before it, and the given one."""
        (starts, stops), done = self.runs(), ~self.raw & opens_edge(self.drawing.bounds)
        first = self.landings[0, starts]
        kept, sizes = done | np.roll(done, 1), self.landings[1, stops] - first + 1
        counts = kept.astype(np.int64)
        counts[starts] += sizes
        place = bounds_from(counts)
        vertex, given = groups_of(place), np.full(place[-1], -1)
        at, points = ranges(place[starts] + kept[starts], sizes), self.drawing.points[vertex]
        given[at] = ranges(first, sizes)
        points[at] = self.borders.points[given[at]]
        return points, place[self.drawing.bounds], vertex, given

    def owed(self, drawn: Points, mixed: Points, vertex: Ints) -> Floats:
        """By edge: its share of what drawing its raw run would add to the area on its left.

        What one side gains the other loses, so the debts can be paid however the runs are cut.
        """
        starts, stops = self.runs()
        firsts = vertex.searchsorted(starts)
        is_pin = ~np.isin(stops + 1, self.drawing.bounds)
        lasts = vertex.searchsorted(stops) - ~is_pin
        homes = self.ruler.to_working(mixed[np.column_stack([firsts, lasts]).ravel()]).reshape(
            -1, 2
        )
        totals, owed = np.zeros(len(starts)), np.zeros(len(mixed))
        for points, first, last, sign in (drawn, starts, stops, 1), (mixed, firsts, lasts, -1):
            index, bounds = ranges(first, last - first + 1), bounds_from(last - first + 1)
            runs = self.ruler.to_working(points[index])
            totals += sign * swept(runs, bounds, homes, self.ruler.globe)
        owed[index] = shared_out(totals, np.abs(edges_of(runs, bounds)), bounds)
        return owed


@kernel
def _mark_drawn(
    edges: Ints, arcs: Ints, along: Floats, source: Floats, bounds: Ints, raw: Flags
) -> None:
    for at in range(len(edges)):
        first, last = bounds[arcs[at]], bounds[arcs[at] + 1] - 1
        edge = first + max(count_below(source[first:last], along[edges[at]]) - 1, 0)
        raw[edge] = True
        while edge + 1 < last and source[edge + 1] <= along[edges[at] + 1]:
            edge += 1
            raw[edge] = True


@helper
def _landing(
    pin: int,
    way: int,
    drawn: Points,
    source: Floats,
    scale: Singles,
    room: Floats,
    given: Points,
    along: Floats,
) -> int:
    """The vertex of this arc of the input that an edge may lead to from the pin, or else -1."""
    place, heading = drawn[pin], unit(drawn[pin] - drawn[pin - way])
    edge = min(max(count_below(along, source[pin]) - 1, 0), len(given) - 2)
    off = np.inf
    for other in range(max(edge - 1, 0), min(edge + 2, len(given) - 1)):
        off = min(off, norm(offset_from(place, given[other], given[other + 1])))
    at = edge + (way > 0)
    while 0 <= at < len(given):
        length = norm(given[at] - place)
        if (
            length > _SHORTEST_LEAD * scale[pin]
            and dot(given[at] - place, heading) > _STRAIGHT_ON * length
        ):
            # A long edge from off the input would draw a straight border askew.
            most = max(room[pin] * min(1.5 / length, 1.0), _ON_THE_INPUT * scale[pin])
            return at if off <= most else -1
        if length > _FARTHEST_SKIPPED:
            break
        at += way
    return -1


@helper
def _has_pin(start: int, stop: int, way: int, curve: tuple) -> bool:
    while start != stop and _landing(start, way, *curve) < 0:
        start -= way
    return start != stop


@kernel
def _lengthen(
    drawn: Points,
    source: Floats,
    scale: Singles,
    room: Floats,
    given: Points,
    along: Floats,
    bounds: Ints,
    given_bounds: Ints,
    junction: Ints,
    fixed: Flags,
    travelled: Floats,
    due: Flags,
    raw: Flags,
    landings: Ints,
) -> None:
    """Look at the arcs that are `due`. A junction that a run reaches stays, with all its arcs."""
    stays, spreads = np.zeros(len(fixed), np.bool_), True
    while spreads:
        spreads = False
        for arc in range(len(junction)):
            first, last = bounds[arc], bounds[arc + 1] - 1
            for end, edge in enumerate((first, last - 1)):
                if stays[junction[arc, end]] and not raw[edge]:
                    raw[edge] = due[arc] = True
            if not due[arc]:
                continue
            low, high, due[arc] = given_bounds[arc], given_bounds[arc + 1], False
            curve = (drawn, source, scale, room, given[low:high], along[low:high])
            start = first
            while start < last:
                stop = start + 1
                while raw[start]:
                    enters = 0 if start == first else _landing(start, 1, *curve)
                    leaves = high - low - 1 if stop == last else _landing(stop, -1, *curve)
                    back = start > first and (raw[start - 1] or enters < 0)
                    on = stop < last and (raw[stop] or leaves < 0)
                    short = travelled[stop] - travelled[start] < _SHORTEST_WAIT or enters > leaves
                    if short and not (back or on):
                        # A run from a junction stops at the last pin, or it would never end.
                        back = start > first and (
                            stop < last or _has_pin(start - 1, first, 1, curve)
                        )
                        on = stop < last and (start > first or _has_pin(stop + 1, last, -1, curve))
                    if not (back or on):
                        landings[0, start], landings[1, stop] = low + enters, low + leaves
                        break
                    start, stop = start - back, stop + on
                    raw[start] = raw[stop - 1] = True
                start = stop
            for end, edge in enumerate((first, last - 1)):
                if raw[edge] and not (fixed[junction[arc, end]] or stays[junction[arc, end]]):
                    stays[junction[arc, end]] = spreads = True
