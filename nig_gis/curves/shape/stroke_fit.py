"""A smoothing spline along every stroke, refitted round by round as its weights and aims change."""

from typing import Any

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Offsets,
    Points,
    Singles,
    cross,
    dot,
    least_of,
    norm,
    sizes_of,
    times,
)
from nig_gis.core.caching import cached_property
from nig_gis.core.kernels import kernel, over_groups, over_ranges
from nig_gis.curves.graph.areas import Areas, closing_area, edge_area, ground_weight, parallel_of
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.input.paths import SMOOTH
from nig_gis.curves.shape.spline import knot_between
from nig_gis.curves.shape.start import Start
from nig_gis.curves.shape.stroke_spline import smooth_strokes
from nig_gis.curves.shape.strokes import Strokes

_STEEPEST_SHARE = 0.4  # of an edge's length, between the moves of its two ends
_FIXED_GRIP = 100.0
_CROSSING_GRIP = 2.0  # of a junction on two strokes: less lets them part, and more bends them
_HEADING_GRIP = 30.0  # of a seam's direction: less shows a kink there, and more a bulge
_SWEEPS, _SLACK = 14, 2e-3  # a strip of area this wide is left for the export to make up


class StrokeFit:
    """Callers adjust `scale`, `weights`, `stiffness`, `paces` and `aims` in place between rounds.

    A span is drawn towards its mean plus its aim. `behind` leads to each of the `controls` from
    the knot before it, and `ahead` from there to the knot after.
    """

    def __init__(
        self,
        start: Start,
        borders: Borders,
        strokes: Strokes,
        areas: Areas | None,
        widest: Floats,
        farthest: float,
    ) -> None:
        """`widest` is, by arc, the largest scale of smoothing that its rings can bear.

        No control moves farther than `farthest` from the start curve.
        """
        self._farthest = farthest
        self.start, self.skeleton, self.strokes, self.areas = start, start.skeleton, strokes, areas
        self.means = start.spans.means[0]
        self.controls = start.controls.copy()
        self.places = start.places
        self.smooth = borders.role == SMOOTH
        self.fixed = borders.fixed
        self._widest = widest.astype(np.float32)
        self.movable = self.smooth.repeat(sizes_of(self.skeleton.bounds))
        self.scale, self.weights, self.stiffness = np.ones((3, len(self.means)), np.float32)
        self.paces = self.skeleton.lengths.astype(np.float32)
        self.aims, self.behind, self.ahead = np.zeros((3, len(self.means)), np.complex64)
        self._push, self._shares, self._gain = np.zeros((3, len(self.smooth)))
        self._stroke_spans = self.skeleton.bounds[strokes.bounds]
        self._closed = strokes.following[strokes.bounds[1:] - 1] >= 0
        self._due = np.ones(len(self._closed), np.bool_)  # by stroke
        self.due = self.movable  # by span
        self._homes = areas.homes if areas else self.skeleton.homes[self.skeleton.junction]
        passing = np.bincount(
            self.skeleton.junction[strokes.following >= 0, 1], minlength=len(self.fixed)
        )
        self._grip = np.where(self.fixed, _FIXED_GRIP, np.where(passing > 1, _CROSSING_GRIP, 0.0))
        self._led, self._leads = np.empty(0, np.int64), np.empty(0, np.complex128)

    def leave(self, headings: Points) -> None:
        """Have the curves leave their junctions in these directions, where they are not zero."""
        skeleton = self.skeleton
        led = (headings != 0)[skeleton.junction] & self.smooth[:, None]
        self._led, junction = skeleton.end_spans[led], skeleton.junction[led]
        ways = (self.means[self._led] - self.places[junction]) * headings[junction].conjugate()
        ahead = np.maximum(ways.real, 0.5 * np.abs(ways))
        self._leads = self.places[junction] + ahead * headings[junction]

    def keep_to(self, spans: Flags | None) -> None:
        """From now on refit only the strokes that hold these spans, or else all.

        More rounds for the whole layer would let trouble in one place change every other.
        """
        self._due[:] = spans is None or np.logical_or.reduceat(spans, self._stroke_spans[:-1])
        self.due = self.movable & self._due.repeat(sizes_of(self._stroke_spans))

    def smooth_over(self, spans: Singles | float) -> None:
        """Set the scale of smoothing to this many spans."""
        np.multiply(spans, self.start.spans.scale, out=self.scale)
        np.minimum(self.scale, self._widest.repeat(sizes_of(self.skeleton.bounds)), out=self.scale)

    def solve(self) -> None:
        skeleton, strokes = self.skeleton, self.strokes
        network = (
            self._due,
            strokes.bounds,
            strokes.following,
            skeleton.bounds,
            skeleton.junction,
            skeleton.lengths,
        )
        self.weights[self._led] = _HEADING_GRIP
        self.aims[self._led] = self._leads - self.means[self._led]
        terms = (self.paces, self.scale, self.weights, self.stiffness, self.means, self.aims)
        over_groups(
            smooth_strokes,
            self._stroke_spans,
            *network,
            *terms,
            self.places,
            self._grip,
            self.controls,
        )
        if not self.smooth.all():
            np.copyto(self.controls, self.start.controls, where=~self.movable)
        self.settle()

    def settle(self) -> None:
        skeleton, globe = self.skeleton, self.areas.globe if self.areas else 0j
        # Among spans of wildly different sizes a solution can run away, or fail to be a number.
        over_ranges(
            _rein_in,
            len(self.means),
            self.start.controls,
            self._farthest,
            self.controls,
            grain=1 << 17,
        )
        self.controls[self._led] = self._leads
        self.places = skeleton.settle(self.controls, self.movable, self.fixed)
        arrays = (skeleton.bounds, skeleton.junction, skeleton.lengths, self.controls, self.places)
        results = (self.behind, self.ahead, self._shares, self._gain)
        over_groups(
            _measure,
            skeleton.bounds,
            *arrays,
            self._homes,
            self.smooth,
            globe,
            self.weights,
            *results,
        )

    def press(self) -> None:
        """Push the aims sideways, so that the next round restores the areas."""
        if self.areas:
            self._push += self._pushes(self.areas, _SWEEPS)
            self._shove(self._push)

    def restore_areas(self) -> None:
        """Push the curves themselves, and again for what moving their junctions has upset."""
        if not self.areas:
            return
        for _ in range(2):
            self.aims[:] = 0
            self._shove(self._pushes(self.areas, 4 * _SWEEPS))
            self.controls += self.aims
            self.settle()

    def _pushes(self, areas: Areas, sweeps: int) -> Floats:
        arcs, hardest = self.due[self.skeleton.bounds[:-1]], np.minimum(self._widest, 1.0)
        lacking = areas.lacking(self._shares) * areas.borders.paths_on(arcs)
        return (areas.pushes(lacking, self._gain * arcs, _SLACK, sweeps) * arcs).clip(
            -hardest, hardest
        )

    def _shove(self, pushes: Floats) -> None:
        arrays = (self.skeleton.bounds, self.behind, self.ahead, self.weights)
        over_groups(_shove, self.skeleton.bounds, *arrays, pushes, self.aims)

    def retreat(self, share: Singles) -> None:
        """Move each control this share of the way back to the start curve."""
        junction, at_ends = self.skeleton.junction, share[self.skeleton.end_spans]
        at_junctions = -least_of(len(self.places), junction, -at_ends).clip(max=0)
        self.controls += share * (self.start.controls - self.controls)
        self.places = self.places + at_junctions * (self.start.places - self.places)

    @cached_property
    def previous(self) -> Ints:
        """The span before each one in its stroke; the first of an open stroke is its own."""
        bounds, previous = self._stroke_spans, np.arange(len(self.means)) - 1
        previous[bounds[:-1]] = np.where(self._closed, bounds[1:] - 1, bounds[:-1])
        return previous

    @cached_property
    def following(self) -> Ints:
        """The span after each one in its stroke; the last of an open stroke is its own."""
        bounds, following = self._stroke_spans, np.arange(len(self.means)) + 1
        following[bounds[1:] - 1] = np.where(self._closed, bounds[:-1], bounds[1:] - 1)
        return following

    def eased(self, share: Floats) -> Floats:
        """Raise shares of the way from start to target, so that no change in them folds a curve."""
        share, start = share.astype(np.float64), self.start.controls
        if share.any():
            _ease(start, self.controls, self.previous, self.following, share)
        return share

    def blurred(self, values: Any, width: Singles | float) -> Singles:
        """The values averaged along the strokes, with weights that fall by e every `width`."""
        values, firsts = np.asarray(values, np.float32), self._stroke_spans[:-1]
        steps = np.empty_like(values)
        np.subtract(values[1:], values[:-1], out=steps[1:])
        steps[firsts] = (values[firsts] - values[self._stroke_spans[1:] - 1]) * self._closed
        return np.maximum(values + self.blur_change(steps, width), values.min())

    def blur_change(self, steps: Any, width: Singles | float) -> Singles:
        """What `blurred` adds to values that rise by `steps`, which need not come full circle."""
        change = np.empty(len(steps), np.float32)
        singles = (np.ascontiguousarray(each, np.float32) for each in (width, steps))
        over_groups(
            _blur_change,
            self._stroke_spans,
            self._stroke_spans,
            self._closed,
            self.skeleton.lengths,
            *singles,
            change,
        )
        return change


@kernel
def _ease(starts: Points, goals: Points, previous: Ints, following: Ints, share: Floats) -> None:
    for sweep in range(4):  # twice each way, to get round closed strokes
        for at in range(len(share)):
            span = len(share) - 1 - at if sweep & 1 else at
            other = following[span] if sweep & 1 else previous[span]
            if share[other] > share[span]:
                edge = min(norm(starts[span] - starts[other]), norm(goals[span] - goals[other]))
                step = _STEEPEST_SHARE * edge / (norm(goals[span] - starts[span]) + 1e-300)
                share[span] = max(share[span], share[other] - step)


@kernel
def _rein_in(start: int, stop: int, origins: Points, farthest: float, controls: Points) -> None:
    for span in range(start, stop):
        offset = controls[span] - origins[span]
        if not dot(offset, offset) <= farthest * farthest:
            controls[span] = origins[span]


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
    smooth: Flags,
    globe: complex,
    weights: Singles,
    behind: Offsets,
    ahead: Offsets,
    shares: Floats,
    gain: Floats,
) -> None:
    """Find the knots, each arc's share of area, and what a unit push would add to that."""
    for arc in range(first_arc, last_arc):
        origin, leave, end = homes[arc, 0], places[junction[arc, 0]], places[junction[arc, 1]]
        parallel = parallel_of(origin, globe)
        area, total = closing_area(homes, arc, leave, end, globe), 0.0
        for span in range(bounds[arc], bounds[arc + 1]):
            entry, corner = leave, controls[span]
            leave = (
                end
                if span + 1 == bounds[arc + 1]
                else knot_between(controls, lengths, span, span + 1)
            )
            behind[span], ahead[span], chord = corner - entry, leave - corner, leave - entry
            weight = ground_weight(corner, globe)
            if smooth[arc]:
                area += edge_area(origin, parallel, entry, leave, globe)
                area += cross(corner - entry, chord) * weight / 3
            else:
                area += edge_area(origin, parallel, entry, corner, globe)
                area += edge_area(origin, parallel, corner, leave, globe)
            total += np.sqrt(dot(chord, chord) / weights[span]) * weight
        shares[arc], gain[arc] = area, total


@kernel
def _shove(
    first_arc: int,
    last_arc: int,
    bounds: Ints,
    behind: Offsets,
    ahead: Offsets,
    weights: Singles,
    push: Floats,
    aims: Offsets,
) -> None:
    """Move aims to the right by their arc's push; spans that are held tightly move less."""
    for arc in range(first_arc, last_arc):
        for span in range(bounds[arc], bounds[arc + 1]):
            chord = np.complex128(behind[span] + ahead[span])
            size = np.sqrt(dot(chord, chord) * weights[span] + 1e-300)
            aims[span] += times(complex(chord.imag, -chord.real), push[arc] / size)


@kernel
def _blur_change(
    start: int,
    stop: int,
    bounds: Ints,
    closed: Flags,
    lengths: Floats,
    width: Singles,
    steps: Singles,
    change: Singles,
) -> None:
    for stroke in range(start, stop):
        first, last = bounds[stroke], bounds[stroke + 1] - 1
        keep = np.empty(last + 1 - first)
        for span in range(first, last + 1):
            gap = (lengths[span] + lengths[span - 1 if span > first else last]) / 2
            keep[span - first] = 1 / (1 + gap / width[min(span, len(width) - 1)])
        behind = ahead = 0.0
        if closed[stroke]:  # a trial lap finds the states that repeat
            decay = 1.0
            for at in range(len(keep)):
                behind = keep[at] * (behind + steps[first + at])
                ahead = keep[len(keep) - 1 - at] * (ahead + steps[last - at])
                decay *= keep[at]
            behind, ahead = behind / (1 - decay), ahead / (1 - decay)
        for span in range(first, last + 1):
            behind = keep[span - first] * (behind + steps[span])
            change[span] = -behind / 2
        for span in range(last, first - 1, -1):
            change[span] += ahead / 2
            ahead = keep[span - first] * (ahead + steps[span])
