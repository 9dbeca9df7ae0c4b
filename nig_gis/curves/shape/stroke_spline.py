"""The weighted smoothing spline of a stroke's control points, open or closed."""

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Offsets, Points, Singles, times
from nig_gis.core.kernels import helper, kernel

_BAND = 5  # a closed stroke, folded in half, couples each control to four others on either side
_CLOSEST = 0.02  # of the local scale: closer controls would make the system needlessly stiff


@helper
def _row(span: int, count: int, closed: bool) -> int:
    if not closed:
        return span + 4
    span += count if span < 0 else -count if span >= count else 0
    return 4 + (2 * span if 2 * span < count else 2 * (count - span) - 1)


@helper
def _couple(band: Floats, one: int, other: int, value: float) -> None:
    band[max(one, other), abs(one - other)] += value


@kernel
def smooth_strokes(
    start: int,
    stop: int,
    due: Flags,
    stroke_bounds: Ints,
    following: Ints,
    bounds: Ints,
    junction: Ints,
    lengths: Floats,
    paces: Singles,
    scale: Singles,
    weights: Singles,
    stiffness: Singles,
    means: Points,
    aims: Offsets,
    places: Points,
    grip: Floats,
    controls: Points,
) -> None:
    """Minimise ∫ weight·|curve − mean − aim|²/scale⁴ + |second derivative|² along each stroke.

    The derivative is taken over `paces`, the spans' lengths on the curve as it last stood, so that
    it measures true bending: over their input `lengths`, a cusp would cost nothing.

    Only the strokes that are `due` are solved. An open one ends at its junctions' `places`. A
    stroke is drawn to the places of the junctions that it passes by their `grip`.
    """
    longest = 0
    for stroke in range(start, stop):
        longest = max(longest, bounds[stroke_bounds[stroke + 1]] - bounds[stroke_bounds[stroke]])
    band, side = np.zeros((longest + 8, _BAND)), np.zeros(longest + 8, np.complex128)
    for stroke in range(start, stop):
        first_arc, last_arc = stroke_bounds[stroke], stroke_bounds[stroke + 1] - 1
        first, count = bounds[first_arc], bounds[last_arc + 1] - bounds[first_arc]
        closed, origin = following[last_arc] >= 0, means[first]
        if not due[stroke] or (closed and count < 3):
            continue
        for row in range(4, count + 8):
            side[row] = 0
            for offset in range(_BAND):
                band[row, offset] = 1e-40  # keeps decaying terms clear of slow subnormal numbers
        for at in range(count):
            span = first + at
            least = _CLOSEST * scale[span]
            opens, ends = at == 0 and not closed, at == count - 1 and not closed
            behind = 0.0 if opens else paces[span - 1 if at else first + count - 1]
            ahead = 0.0 if ends else paces[span + 1 if at + 1 < count else first]
            behind = max((behind + paces[span]) / 2, least)
            ahead = max((ahead + paces[span]) / 2, least)
            a, c = 1 / behind, 1 / ahead
            b, bend = -a - c, stiffness[span] * 2 / (behind + ahead)
            before = _row(at - 1, count, closed)
            here = _row(at, count, closed)
            after = _row(at + 1, count, closed)
            known = 0j
            if opens:
                known, a = times(places[junction[first_arc, 0]] - origin, a), 0.0
            if ends:
                known, c = known + times(places[junction[last_arc, 1]] - origin, c), 0.0
            weight = weights[span] * max(lengths[span], least) / np.float64(scale[span]) ** 4
            band[before, 0] += bend * a * a
            band[here, 0] += bend * b * b + weight
            band[after, 0] += bend * c * c
            _couple(band, before, here, bend * a * b)
            _couple(band, here, after, bend * b * c)
            _couple(band, before, after, bend * a * c)
            side[before] -= times(known, bend * a)
            side[here] += times(means[span] - origin + aims[span], weight) - times(known, bend * b)
            side[after] -= times(known, bend * c)
        for arc in range(first_arc, last_arc + closed):
            span, at = bounds[arc + 1] - 1, junction[arc, 1]
            if grip[at]:
                share = lengths[span] / (lengths[span] + lengths[bounds[following[arc]]])
                here = _row(span - first, count, closed)
                after = _row(span - first + 1, count, closed)
                pull = grip[at] * max(
                    weights[span] / scale[span] ** 3,
                    weights[bounds[following[arc]]] / scale[bounds[following[arc]]] ** 3,
                )
                band[here, 0] += pull * (1 - share) ** 2
                band[after, 0] += pull * share**2
                _couple(band, here, after, pull * share * (1 - share))
                side[here] += times(places[at] - origin, pull * (1 - share))
                side[after] += times(places[at] - origin, pull * share)
        _solve(band, side, count)
        for at in range(count):
            controls[first + at] = origin + side[_row(at, count, closed)]


@helper
def _solve(band: Floats, side: Points, count: int) -> None:
    """Solve in place by LDLᵀ. `band[row, k]` couples a row, from 4 on, to the one k before."""
    for row in range(4):
        side[row] = 0
        for offset in range(_BAND):
            band[row, offset] = 0.0
    for row in range(4, count + 4):
        u4 = band[row, 4]
        u3 = band[row, 3] - u4 * band[row - 3, 1]
        u2 = band[row, 2] - u4 * band[row - 2, 2] - u3 * band[row - 2, 1]
        u1 = band[row, 1] - u4 * band[row - 1, 3] - u3 * band[row - 1, 2] - u2 * band[row - 1, 1]
        l1, l2 = u1 * band[row - 1, 0], u2 * band[row - 2, 0]
        l3, l4 = u3 * band[row - 3, 0], u4 * band[row - 4, 0]
        band[row, 0] = 1 / (band[row, 0] - u4 * l4 - u3 * l3 - u2 * l2 - u1 * l1)
        band[row, 1], band[row, 2], band[row, 3], band[row, 4] = l1, l2, l3, l4
        side[row] -= (
            times(side[row - 4], l4)
            + times(side[row - 3], l3)
            + times(side[row - 2], l2)
            + times(side[row - 1], l1)
        )
    for row in range(count + 4, count + 8):
        side[row] = 0
    for row in range(count + 3, 3, -1):
        far = times(side[row + 4], band[row + 4, 4]) + times(side[row + 3], band[row + 3, 3])
        far += times(side[row + 2], band[row + 2, 2])
        side[row] = times(side[row], band[row, 0]) - far - times(side[row + 1], band[row + 1, 1])
