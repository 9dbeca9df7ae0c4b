"""Targets: where each curve would ideally lie, within the tolerance and clear of its neighbours.

A stiff smoothing spline is held ever more tightly wherever it strays too far or crowds another
curve. What still offends is drawn back towards the start curve, which offends nowhere.
"""

from dataclasses import dataclass

import numpy as np

from nig_gis.curves.arrays import Flags, Floats, Ints, Points, norm, stretched, times
from nig_gis.curves.neighbours import within
from nig_gis.curves.ruler import Ruler, Scales
from nig_gis.curves.shifts import shifts
from nig_gis.curves.start import conflicting_spans
from nig_gis.curves.stroke_fit import StrokeFit
from nig_gis.curves.topology import Topology
from nig_gis.kernels import kernel, over_ranges

_SPANS_SMOOTHED = 1.3
_FARTHEST = 0.9  # tolerances from the input; the warp and the export need the rest
_OVERSHOOT = (
    1.4  # curves that would meet if they went this much farther have lost most of their gap
)
_FREE_ROUNDS, _CHECKED_ROUNDS = 2, 2
_CRUSHED = 0.4  # of its length in the start curve: a span that keeps less is being erased
_RETREATS = (0.4, 0.45, 0.5, 0.7, 1.0, 1.0)


@dataclass(frozen=True)
class Referee:
    """Finds the spans at which targets lie too far from the input or too near each other."""

    given: tuple[Points, Ints]  # the input's arcs
    ruler: Ruler
    topology: Topology

    def faults(self, fit: StrokeFit, scales: Scales, sweep: float) -> Flags:
        start = fit.start
        spline = fit.frame.spline(fit.controls, fit.places)
        curves = (spline.at(np.arange(2 * len(spline.knots)) / 2), 2 * spline.bounds)
        far = shifts(self.given, curves, fit.smooth, self.ruler, _FARTHEST)[1]
        reach = 0.8 / np.minimum(scales.real, scales.imag).astype(np.float64)
        faulty = within(fit.means, reach, far) | within(fit.controls, reach / 4, far)
        controls = start.controls + _OVERSHOOT * (fit.controls - start.controls)
        places = start.places + _OVERSHOOT * (fit.places - start.places)
        return (
            faulty | conflicting_spans(fit.frame, controls, places, self.topology, sweep)
        ) & fit.movable


def fit_targets(fit: StrokeFit, referee: Referee, radius: Floats) -> None:
    """Leave `fit` at the targets. `radius` is how far each span may stray, in tolerances."""
    scales = referee.ruler.scales(fit.means)
    fit.smooth_over(_SPANS_SMOOTHED)
    # Next to fine detail, a curve has no room for wide sweeps.
    fit.scale = np.minimum(fit.scale, fit.blurred(fit.scale**-2.0, 0.4) ** -0.5)
    for round in range(_FREE_ROUNDS + _CHECKED_ROUNDS):
        fit.solve()
        arrays = (
            fit.entries,
            fit.controls,
            fit.leaves,
            fit.means,
            scales,
            radius,
            fit.weights,
            fit.data,
        )
        over_ranges(_tighten, len(radius), *arrays, grain=1 << 16)
        if round >= _FREE_ROUNDS:
            _blunt(fit)
            if not (faulty := referee.faults(fit, scales, 0.3)).any():
                break
            fit.weights[faulty] *= 10
        fit.press()
    else:
        fit.solve()
        _blunt(fit)
    fit.press(last=True)
    for share in _RETREATS:
        faulty = referee.faults(fit, scales, share)
        if not faulty.any():
            break
        nearby = np.maximum(2.5 * fit.blurred(faulty * 1.0, 0.6 * fit.scale), faulty * (share == 1))
        fit.retreat(share * np.minimum(nearby, 1))


def erased(fit: StrokeFit) -> Floats:
    """By span, from 0 to 1: how far it is part of a detail that the target flattens.

    A warp could only crush such a detail into a crinkle, so the start curve drops it too.
    """
    before, after = (points - points[fit.previous] for points in (fit.start.controls, fit.controls))
    crushed = (after * before.conjugate()).real < _CRUSHED * np.abs(before) ** 2
    return np.minimum(4 * fit.blurred(crushed * 1.0, 0.25 * fit.scale), 1)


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
    # Turns are counted from those of the start curve, which is simple, so a cusp opens the right way.
    drift = np.angle(edges[gap] * before.conjugate())
    turns = np.angle(before * before[previous].conjugate()) + drift - drift[previous]
    speed = np.abs(edges[gap]) / fit.gaps[gap] + 1e-12
    lacking = edges * (
        np.exp(1j * fit.blur_change(turns, width)) * (fit.blurred(speed, width) / speed) - 1
    )
    shift = fit.blur_change(lacking.real, 2 * width) + 1j * fit.blur_change(lacking.imag, 2 * width)
    fit.controls -= shift * fit.movable
    fit.settle()


@kernel
def _tighten(
    start: int,
    stop: int,
    entries: Points,
    controls: Points,
    leaves: Points,
    means: Points,
    scales: Scales,
    radius: Floats,
    weights: Floats,
    data: Points,
) -> None:
    for span in range(start, stop):
        middle = times(controls[span], 0.5) + times(entries[span] + leaves[span], 0.25)
        strain = norm(stretched(middle - means[span], scales[span])) / radius[span]
        weights[span] *= min(max(strain * strain * strain, 1.0), 12.0)
        data[span] = means[span]
