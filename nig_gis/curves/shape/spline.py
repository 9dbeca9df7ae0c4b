"""Control polygons with rounded corners: the form of both the start curves and their targets.

Each arc has a slot per control point and a last one for its end. The parameter k + t, for t in
[0, 1), runs from knot k past control k to knot k + 1.
"""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, Singles, ends_of, ranges, times
from nig_gis.core.caching import cached_property
from nig_gis.core.kernels import helper, kernel, over_ranges


@dataclass(frozen=True)
class Spline:
    bounds: Ints  # of each arc's slots
    knots: Points
    controls: Points
    rounding: Singles  # the share of each corner's triangle that is rounded: 1 is a B-spline

    def halves(self, more: Floats | None = None) -> Points:
        """The points at every half slot, then at any `more` parameters."""
        points = np.empty(2 * len(self.knots) + (0 if more is None else len(more)), np.complex128)
        if more is not None:
            points[2 * len(self.knots) :] = self.at(more)
        over_ranges(
            _halves,
            len(self.knots),
            self.knots,
            self.controls,
            self.rounding,
            points,
            grain=1 << 17,
        )
        return points

    def at(self, parameters: Floats) -> Points:
        points = np.empty(len(parameters), np.complex128)
        arrays = (self.knots, self.controls, self.rounding, parameters, points)
        over_ranges(_evaluate, len(points), *arrays, grain=1 << 18)
        return points


@kernel
def _halves(
    start: int, stop: int, knots: Points, controls: Points, rounding: Singles, points: Points
) -> None:
    for slot in range(start, stop):
        points[2 * slot] = knots[slot]
        points[2 * slot + 1] = _point(knots, controls, rounding, slot, 0.5)


@kernel
def _evaluate(
    start: int,
    stop: int,
    knots: Points,
    controls: Points,
    rounding: Singles,
    parameters: Floats,
    points: Points,
) -> None:
    for at in range(start, stop):
        slot = int(parameters[at])
        t = parameters[at] - slot
        points[at] = _point(knots, controls, rounding, slot, t) if t else knots[slot]


@helper
def _point(knots: Points, controls: Points, rounding: Singles, slot: int, t: float) -> complex:
    corner, share = controls[slot], np.float64(rounding[slot])
    entry, leave = knots[slot] - corner, knots[min(slot + 1, len(knots) - 1)] - corner
    if 2 * t <= 1 - share:
        return corner + times(entry, 1 - 2 * t)
    if 2 * t >= 1 + share:
        return corner + times(leave, 2 * t - 1)
    u = (t - 0.5) / share + 0.5
    return corner + times(entry, share * (1 - u) * (1 - u)) + times(leave, share * u * u)


@dataclass(frozen=True)
class Skeleton:
    """What ties control points, listed arc by arc without the end slots, into a network."""

    bounds: Ints
    lengths: Floats  # of each control's span
    following: Ints
    junction: Ints
    homes: Points
    rigid: Flags  # by arc: locked or carried, so that its corners are not rounded

    @cached_property
    def end_spans(self) -> Ints:
        """The first and last span of each arc."""
        return ends_of(self.bounds)

    def junctions_of(self, spans: Flags) -> Flags:
        """The junctions that any of the spans ends at."""
        found = np.zeros(len(self.homes), np.bool_)
        found[self.junction[spans[self.end_spans]]] = True
        return found

    def spans_at(self, junctions: Flags) -> Flags:
        found = np.zeros(len(self.lengths), np.bool_)
        found[self.end_spans[junctions[self.junction]]] = True
        return found

    def settle(self, controls: Points, movable: Flags, pinned: Flags) -> Points:
        """Place the junctions, and nudge controls so that each stroke passes straight through."""
        return _settle(
            controls,
            movable,
            pinned,
            self.bounds,
            self.lengths,
            self.following,
            self.junction,
            self.homes,
        )

    def polygon(self, controls: Points, places: Points) -> tuple[Points, Ints, Flags]:
        """The control polygon of each arc, its bounds, and which of its points are controls."""
        bounds = self.bounds + 2 * np.arange(len(self.bounds))
        inner = np.ones(bounds[-1], np.bool_)
        inner[bounds[:-1]] = inner[bounds[1:] - 1] = False
        polygon = np.empty(bounds[-1], np.complex128)
        polygon[inner], polygon[~inner] = controls, places[self.junction].ravel()
        return polygon, bounds, inner

    def spline(self, controls: Points, places: Points) -> Spline:
        slots = self.bounds + np.arange(len(self.bounds))
        knots, padded = np.empty((2, slots[-1]), np.complex128)
        rounding = (~self.rigid).astype(np.float32).repeat(np.diff(slots))
        rounding[slots[1:] - 1] = 0
        _lay_out(controls, places, self.bounds, self.lengths, self.junction, knots, padded)
        return Spline(slots, knots, padded, rounding)


@helper
def knot_between(controls: Points, lengths: Floats, before: int, after: int) -> complex:
    share = lengths[before] / (lengths[before] + lengths[after])
    return controls[before] + times(controls[after] - controls[before], share)


@kernel
def _settle(
    controls: Points,
    movable: Flags,
    pinned: Flags,
    bounds: Ints,
    lengths: Floats,
    following: Ints,
    junction: Ints,
    homes: Points,
) -> Points:
    places, first = homes.copy(), np.empty(len(homes), np.int32)
    first[:] = -1
    held, count = np.empty((len(following), 2), np.int32), 0  # arcs whose strokes must be nudged
    for arc in range(len(following)):
        at = junction[arc, 1]
        if following[arc] >= 0:
            if pinned[at] or first[at] >= 0:
                held[count, 0], held[count, 1] = arc, arc if pinned[at] else first[at]
                count += 1
            first[at] = arc
    for _ in range(4):  # an arc with one control is nudged from both ends
        for pair in held[:count]:
            at = junction[pair[0], 1]
            if not pinned[at]:
                places[at] = 0
                for arc in pair:
                    places[at] += times(
                        knot_between(
                            controls, lengths, bounds[arc + 1] - 1, bounds[following[arc]]
                        ),
                        0.5,
                    )
            first[at] = -1
            for arc in pair:
                before, after = bounds[arc + 1] - 1, bounds[following[arc]]
                if movable[before] and movable[after]:
                    nudge = places[at] - knot_between(controls, lengths, before, after)
                    controls[before] += nudge
                    controls[after] += nudge
    for arc in range(len(following)):
        if first[junction[arc, 1]] == arc:
            places[junction[arc, 1]] = knot_between(
                controls, lengths, bounds[arc + 1] - 1, bounds[following[arc]]
            )
    return places


@kernel
def _lay_out(
    controls: Points,
    places: Points,
    bounds: Ints,
    lengths: Floats,
    junction: Ints,
    knots: Points,
    padded: Points,
) -> None:
    for arc in range(len(junction)):
        first, last = bounds[arc], bounds[arc + 1]
        for span in range(first, last):
            padded[span + arc] = controls[span]
            if span > first:
                knots[span + arc] = knot_between(controls, lengths, span - 1, span)
        knots[first + arc] = places[junction[arc, 0]]
        knots[last + arc] = padded[last + arc] = places[junction[arc, 1]]


def slot_parameters(slots: Ints, counts: Ints) -> Floats:
    """`counts` evenly spaced parameters in each of the slots."""
    return slots.repeat(counts) + ranges(np.zeros(len(slots), np.int64), counts) / counts.repeat(
        counts
    )
