"""A smoothing spline along every stroke, refitted round by round as its weights and data change."""

from functools import cached_property

import numpy as np

from nig_gis.curves.areas import Areas
from nig_gis.curves.arrays import Flags, Floats, Ints, Points, cross, times
from nig_gis.curves.borders import Borders
from nig_gis.curves.paths import SMOOTH
from nig_gis.curves.spline import knot_between
from nig_gis.curves.start import Start
from nig_gis.curves.stroke_spline import smooth_strokes
from nig_gis.curves.strokes import Strokes
from nig_gis.kernels import kernel, over_ranges

_FIXED_GRIP = 100.0
_CROSSING_GRIP = 2.0
_AREA_SLACK = 5.0  # the export balances what is left


class StrokeFit:
    """Callers adjust `scale`, `weights`, `stiffness`, `paces` and `data`, by span, between rounds.

    `entries` and `leaves` are the knots on either side of each of the `controls`.
    """

    def __init__(
        self, start: Start, borders: Borders, strokes: Strokes, areas: Areas | None, widest: Floats
    ) -> None:
        self.start, self.frame, self.strokes, self.areas = start, start.frame, strokes, areas
        self.means, self.scale, self._widest = start.spans.means[0], widest, widest
        self.smooth, self.fixed = borders.role == SMOOTH, borders.fixed
        self.movable = self.smooth[start.spans.arc]
        self.data, self.controls, self.places = (
            self.means.copy(),
            start.controls.copy(),
            start.places,
        )
        self.weights, self.stiffness = np.ones((2, len(widest)))
        self.paces = self.frame.lengths.copy()
        self.entries, self.leaves = np.empty((2, len(widest)), np.complex128)
        self._push, self._step, self._shares, self._gain = np.zeros((4, len(self.smooth)))
        self._stroke_spans = self.frame.bounds[strokes.bounds]
        self._closed = strokes.following[strokes.bounds[1:] - 1] >= 0
        self._homes = self.frame.homes[self.frame.junction]
        passing = np.bincount(
            self.frame.junction[strokes.following >= 0, 1], minlength=len(self.fixed)
        )
        self._grip = np.where(self.fixed, _FIXED_GRIP, np.where(passing > 1, _CROSSING_GRIP, 0.0))

    def smooth_over(self, spans: Floats | float) -> None:
        """Set the scale of smoothing to this many spans, or the `widest` that a ring can bear."""
        self.scale = np.minimum(spans * self.start.spans.scale, self._widest)

    def solve(self) -> None:
        frame, strokes = self.frame, self.strokes
        network = (strokes.bounds, strokes.following, frame.bounds, frame.junction, frame.lengths)
        terms = (
            self.paces,
            self.scale,
            self.weights,
            self.stiffness,
            self.data,
            self.places,
            self._grip,
        )
        over_ranges(
            smooth_strokes,
            len(strokes.bounds) - 1,
            *network,
            *terms,
            self.controls,
            grain=_grain(strokes.bounds),
        )
        if not self.smooth.all():
            np.copyto(self.controls, self.start.controls, where=~self.movable)
        self.settle()

    def settle(self) -> None:
        frame = self.frame
        self.places = frame.settle(self.controls, self.movable, self.fixed)
        arrays = (
            frame.bounds,
            frame.junction,
            frame.lengths,
            self.controls,
            self.places,
            self._homes,
            self.weights,
        )
        results = (self.entries, self.leaves, self._shares, self._gain)
        over_ranges(_measure, len(self.smooth), *arrays, *results, grain=_grain(frame.bounds))

    def press(self, *, last: bool = False) -> None:
        """Push the data sideways to restore the areas; after the `last` round, the curve itself."""
        if self.areas is None:
            return
        step = (
            self.areas.pushes(
                self.areas.lacking(self._shares), self._gain * self.smooth, _AREA_SLACK
            )
            * self.smooth
        )
        self._push += step
        pushed = (step, self.controls) if last else (self._push, self.data)
        arrays = (self.frame.bounds, self.entries, self.leaves, self.weights, *pushed)
        over_ranges(_shove, len(step), *arrays, grain=_grain(self.frame.bounds))
        if last:
            self.settle()

    def retreat(self, share: Floats) -> None:
        """Move each control this share of the way back to the start curve."""
        frame, at_junctions = self.frame, np.zeros(len(self.places))
        np.maximum.at(at_junctions, frame.junction, share[frame.end_spans])
        self.controls += share * (self.start.controls - self.controls)
        self.places = self.places + at_junctions * (self.start.places - self.places)

    @cached_property
    def previous(self) -> Ints:
        """The span before each one in its stroke; the first of an open stroke is its own."""
        bounds, previous = self._stroke_spans, np.arange(len(self.means)) - 1
        previous[bounds[:-1]] = np.where(self._closed, bounds[1:] - 1, bounds[:-1])
        return previous

    @cached_property
    def gaps(self) -> Floats:
        """The input's length from the middle of the previous span to that of each one."""
        return (self.frame.lengths + self.frame.lengths[self.previous]) / 2

    def blurred(self, values: Floats, width: Floats | float) -> Floats:
        """The values averaged along the strokes, with weights that fall by e every `width`."""
        return values + self.blur_change(values - values[self.previous], width)

    def blur_change(self, steps: Floats, width: Floats | float) -> Floats:
        """What `blurred` adds to values that rise by `steps`, which need not come full circle."""
        change, keep = np.empty(len(steps)), width / (width + self.gaps)
        arrays = (self._stroke_spans, self._closed, keep, np.ascontiguousarray(steps), change)
        over_ranges(_blur_change, len(self._closed), *arrays, grain=_grain(self._closed))
        return change


def _grain(bounds: Ints) -> int:
    return max(len(bounds) // 16, 128)


@kernel
def _measure(
    first_arc: int,
    last_arc: int,
    bounds: Ints,
    junction: Ints,
    lengths: Floats,
    controls: Points,
    places: Points,
    homes: Points,
    weights: Floats,
    entries: Points,
    leaves: Points,
    shares: Floats,
    gain: Floats,
) -> None:
    """Find the knots, each arc's share of area, and what a unit push would add to that."""
    for arc in range(first_arc, last_arc):
        origin, leave = homes[arc, 0], places[junction[arc, 0]]
        area, total = cross(places[junction[arc, 1]] - origin, homes[arc, 1] - origin) / 2, 0.0
        for span in range(bounds[arc], bounds[arc + 1]):
            entry, last = leave, span + 1 == bounds[arc + 1]
            leave = (
                places[junction[arc, 1]]
                if last
                else knot_between(controls, lengths, span, span + 1)
            )
            entries[span], leaves[span] = entry, leave
            chord = leave - entry
            area += cross(entry - origin, chord) * 0.5 + cross(controls[span] - entry, chord) * (
                1 / 3
            )
            total += np.sqrt((chord.real**2 + chord.imag**2) / weights[span])
        shares[arc], gain[arc] = area, total


@kernel
def _shove(
    first_arc: int,
    last_arc: int,
    bounds: Ints,
    entries: Points,
    leaves: Points,
    weights: Floats,
    push: Floats,
    points: Points,
) -> None:
    """Move points to the right by their arc's push; those that are held tightly move less."""
    for arc in range(first_arc, last_arc):
        for span in range(bounds[arc], bounds[arc + 1]):
            chord = leaves[span] - entries[span]
            size = np.sqrt((chord.real**2 + chord.imag**2) * weights[span] + 1e-300)
            points[span] += times(complex(chord.imag, -chord.real), push[arc] / size)


@kernel
def _blur_change(
    start: int, stop: int, bounds: Ints, closed: Flags, keep: Floats, steps: Floats, change: Floats
) -> None:
    for stroke in range(start, stop):
        first, last = bounds[stroke], bounds[stroke + 1] - 1
        behind = ahead = 0.0
        if closed[stroke]:  # a trial lap finds the states that repeat
            decay = 1.0
            for span in range(first, last + 1):
                back = first + last - span
                behind, ahead = (
                    keep[span] * (behind + steps[span]),
                    keep[back] * (ahead + steps[back]),
                )
                decay *= keep[span]
            behind, ahead = behind / (1 - decay), ahead / (1 - decay)
        for span in range(first, last + 1):
            behind = keep[span] * (behind + steps[span])
            change[span] = -behind / 2
        for span in range(last, first - 1, -1):
            change[span] += ahead / 2
            ahead = keep[span] * (ahead + steps[span])
