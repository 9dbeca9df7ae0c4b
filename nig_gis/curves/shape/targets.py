"""Targets: where each curve would ideally lie, within the tolerance and clear of its neighbours.

A stiff smoothing spline is held ever more tightly wherever it strays too far or crowds another
curve. What still offends is drawn back towards the start curve, which offends nowhere.
"""

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Offsets,
    Points,
    Singles,
    norm,
    opens_edge,
    sizes_of,
    stretched,
    times,
)
from nig_gis.core.kernels import kernel, over_ranges, together
from nig_gis.core.neighbours import within
from nig_gis.curves.graph.graph import Graph
from nig_gis.curves.graph.shifts import shifts
from nig_gis.curves.graph.topology import Watch
from nig_gis.curves.input.paths import CARRY
from nig_gis.curves.input.ruler import Scales
from nig_gis.curves.shape.start import MISSHAPEN, conflicting_spans
from nig_gis.curves.shape.stroke_fit import StrokeFit

_SPANS_SMOOTHED = 1.3  # more is smoother, but more curves must then be drawn back
_FARTHEST = 0.9  # tolerances from the input; the warp and the export need the rest
# Curves that would meet if they went this much farther have lost most of their gap.
_OVERSHOOT = 1.4
_SHIFT_OF_CONTROLS = 0.5  # a low guess at the largest shift, by a share of which a gap may widen
_FREE_ROUNDS, _CHECKED_ROUNDS = 2, 2
_CRUSHED = 0.4  # of its length in the start curve: a span that keeps less is being erased
_CRINKLE, _WASTED_TURN, _IRONINGS = 0.3, np.radians(70), 12  # its size, of the local scale
_PRESSED_AGAIN = 1
# Shares of the way back to the start curve, round by round. Less is smoother, and slower.
_RETREATS = (0.4, 0.45, 0.5, 0.7, *[1.0] * 4)


class TargetCheck:
    """Finds the spans whose targets lie too far from the input, or break its map or its sizes."""

    def __init__(self, fit: StrokeFit, graph: Graph) -> None:
        subject, borders, topology = graph.subject, graph.leaders, graph.leader_topology
        if (carried := borders.role == CARRY).any():  # no obstacle: the layers take it with them
            topology = subject.topology_of(borders, graph.tangled, ~carried)
        self._fit, self._ruler, self._gaps = fit, subject.ruler, graph.leader_gaps
        self._given = subject.ruler.to_working(borders.points), borders.bounds
        self._watches = Watch(topology), Watch(topology)
        self.scales = subject.ruler.scales(fit.means)

    def faults(
        self, sweep: float, changed: Flags | None = None, *, is_final: bool = False
    ) -> Flags:
        """`sweep` is how far a curve may have passed beyond an island.

        If only the `changed` spans have moved since the last look, and they include all its faults,
        they alone are looked at. Sizes count once the target `is_final`, with its areas restored.
        """
        fit = self._fit
        start, skeleton, arcs = fit.start, fit.skeleton, fit.smooth
        if changed is not None:
            arcs = arcs & np.logical_or.reduceat(changed, skeleton.bounds[:-1])
        spline = skeleton.spline(fit.controls, fit.places)
        curves = spline.halves(), 2 * spline.bounds

        def crossing() -> Flags:
            middles = curves[0][1::2][opens_edge(spline.bounds)]
            return conflicting_spans(skeleton, middles, fit.places, self._watches[0], sweep)

        def crowded() -> Flags:
            controls = start.controls + _OVERSHOOT * (fit.controls - start.controls)
            places = start.places + _OVERSHOOT * (fit.places - start.places)
            return conflicting_spans(skeleton, controls, places, self._watches[1], sweep)

        faulty = np.logical_or(*together(crowded, crossing, size=len(fit.means)))
        far = shifts(self._given, curves, arcs, self._ruler, _FARTHEST, _FARTHEST)[1]
        faulty[self._near(far)] = True
        if is_final:
            faulty |= self._resized(*curves, arcs)
        return faulty & fit.movable

    def _resized(self, halves: Points, bounds: Ints, arcs: Flags) -> Flags:
        """The spans of rings that are far off their area, and those that widen a gap by the `arcs`.

        Found only in the drawing, either would cost another fit of the whole layer.
        """
        fit, spans = self._fit, self._fit.skeleton.bounds
        faulty = np.zeros(len(fit.means), np.bool_)
        if fit.areas:
            faulty = fit.areas.misshapen(halves, bounds, MISSHAPEN).repeat(sizes_of(spans))
        if len(self._gaps.ends):
            shift = np.abs(fit.controls - fit.means).max() * _SHIFT_OF_CONTROLS
            vertices = self._gaps.widening(halves, bounds, shift, arcs)[0]
            arc = bounds.searchsorted(vertices, "right") - 1
            faulty[np.minimum(vertices // 2 - arc, spans[arc + 1] - 1)] = True
        return faulty

    def _near(self, far: Points) -> Ints:
        """The spans that could bring the curve nearer to these places, or that lie at them."""
        fit = self._fit
        if not len(far):
            return np.empty(0, np.int64)
        tolerance = 1 / np.minimum(self.scales.real, self.scales.imag).astype(np.float64)
        spans = within(fit.means, 2.5 * tolerance, far).nonzero()[0]
        means, tolerance = fit.means[spans], tolerance[spans]
        near = within(means, 0.8 * tolerance, far) | within(
            fit.controls[spans], 0.2 * tolerance, far
        )
        lonely = far[~within(far, np.full(len(far), 0.8), means[near])]
        return spans[near | within(means, 1.15 * tolerance, lonely)]


def fit_targets(fit: StrokeFit, graph: Graph, radius: Floats) -> None:
    """Leave `fit` at the targets. `radius` is how far each span may stray, in tolerances."""
    check = TargetCheck(fit, graph)
    fit.smooth_over(_SPANS_SMOOTHED)
    # Next to fine detail, a curve has no room for wide sweeps.
    np.minimum(fit.scale, fit.blurred(fit.scale**-2.0, 0.4) ** -0.5, out=fit.scale)
    for round in range(_FREE_ROUNDS + _CHECKED_ROUNDS):
        fit.solve()
        arrays = (fit.behind, fit.controls, fit.ahead, fit.means, check.scales, radius, fit.weights)
        over_ranges(_tighten, len(radius), fit.due, *arrays, grain=1 << 15)
        if round >= _FREE_ROUNDS:
            _blunt(fit)
            fit.keep_to(faulty := check.faults(0.3))
            if not faulty.any():
                break
            fit.weights[faulty] *= 10
        fit.aims[:] = 0
        fit.press()
    else:
        fit.solve()
        _blunt(fit)
    fit.keep_to(None)
    fit.restore_areas()
    changed = None
    for round, share in enumerate(_RETREATS):
        if not (faulty := check.faults(share, changed, is_final=True)).any():
            break
        nearby = np.maximum(
            2.5 * fit.blurred(faulty, 0.6 * 2 ** max(round - 4, 0) * fit.scale),
            faulty * (share == 1),
        )
        changed = (nearby > 0.02) | faulty
        fit.retreat(share * np.minimum(nearby, 1) * changed)
        fit.weights[changed] *= 30
        if round == _PRESSED_AGAIN:  # other spans make up the area that retreating has cost
            fit.keep_to(changed)
            fit.settle()
            fit.restore_areas()
            changed = None


def erased(fit: StrokeFit) -> Floats:
    """By span, from 0 to 1: how far it is part of a detail that the target flattens.

    A warp could only crush such a detail into a crinkle, so the start curve drops it too.
    """
    before, after = (points - points[fit.previous] for points in (fit.start.controls, fit.controls))
    crushed = (after * before.conjugate()).real < _CRUSHED * np.abs(before) ** 2
    return np.minimum(4 * fit.blurred(crushed, 0.25 * fit.scale), 1)


def _blunt(fit: StrokeFit) -> None:
    """Spread the turn at each tip along the curve.

    Smoothing positions pinches a narrow tip into a cusp; smoothing headings rounds it out.
    """
    previous, width = fit.previous, 0.6 * fit.scale
    spans = np.arange(len(previous))
    gap = np.where(previous == spans, np.minimum(spans + 1, len(spans) - 1), spans)
    gap = np.where(previous[gap] == spans, gap, spans)
    before, edges = (points - points[previous] for points in (fit.start.controls, fit.controls))
    before = before[gap]
    # Turns count from those of the start curve, which is simple, so a cusp opens the right way.
    drift = np.angle(edges[gap] * before.conjugate())
    turns = np.angle(before * before[previous].conjugate()) + drift - drift[previous]
    lengths = fit.skeleton.lengths
    speed = 2 * np.abs(edges[gap]) / (lengths + lengths[previous])[gap] + 1e-6
    turned = fit.blur_change(turns, width)
    lacking = edges * (
        (np.cos(turned) + 1j * np.sin(turned)) * (fit.blurred(speed, width) / speed) - 1
    )
    shift = fit.blur_change(lacking.real, 2 * width) + 1j * fit.blur_change(lacking.imag, 2 * width)
    fit.controls -= shift * fit.due
    _iron(fit)
    fit.settle()


def _iron(fit: StrokeFit) -> None:
    """Flatten the tiny S-bends that are left of details which the spline has all but erased."""
    previous, following = fit.previous, fit.following
    edges = fit.controls - fit.controls[previous]
    lengths = np.abs(edges)
    at = ((lengths + lengths[following] < _CRINKLE * fit.scale) & fit.due).nonzero()[0]
    window = np.array(
        [previous[previous[at]], previous[at], at, following[at], following[following[at]]]
    )
    turns = np.angle(edges[following[window]] * edges[window].conjugate())
    at = np.unique(window[:, np.abs(turns).sum(axis=0) - np.abs(turns.sum(axis=0)) > _WASTED_TURN])
    at = at[fit.movable[at] & (previous[at] != at) & (following[at] != at)]
    for _ in range(_IRONINGS if len(at) else 0):
        fit.controls[at] = (
            fit.controls[previous[at]] + 2 * fit.controls[at] + fit.controls[following[at]]
        ) / 4


@kernel
def _tighten(
    start: int,
    stop: int,
    due: Flags,
    behind: Offsets,
    controls: Points,
    ahead: Offsets,
    means: Points,
    scales: Scales,
    radius: Floats,
    weights: Singles,
) -> None:
    for span in range(start, stop):
        offset = (
            controls[span] - means[span] + times(np.complex128(ahead[span] - behind[span]), 0.25)
        )
        strain = norm(stretched(offset, scales[span])) / radius[span]
        weights[span] *= min(max(strain * strain * strain, 1.0), 12.0) if due[span] else 1.0
