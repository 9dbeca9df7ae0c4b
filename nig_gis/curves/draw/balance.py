"""Nudging a drawing's vertices until every ring has its area."""

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, norm, rightward, times
from nig_gis.core.kernels import kernel, over_groups
from nig_gis.curves.draw.samples import Samples
from nig_gis.curves.graph.areas import Areas, ground_weight, swept_by
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.input.paths import SMOOTH

# Of the error that is allowed, at each step. The last is still within the promise.
_AIMS = (0.45,) * 5 + (1.0,) * 3 + (1.5,) * 2
_HARDEST = 0.6  # of a vertex's freedom
_FREEDOM_OF_EDGE = 8.0  # more folds tips that have tiny edges
# The change in freedom over a unit of length. More leaves kinks, and less leaves areas wrong.
_STEEPEST = 1.5
_FADE = 1.5  # slots


def freedom_of(drawn: Samples, borders: Borders, leeway: Floats) -> Floats:
    """By vertex: the `leeway` of its slot, fading out at junctions so that strokes stay smooth."""
    freedom = np.zeros(len(drawn.points))
    arrays = (
        drawn.parameters,
        drawn.points,
        drawn.bounds,
        borders.role == SMOOTH,
        borders.lone_loops,
        leeway,
    )
    over_groups(_freedom, drawn.bounds, *arrays, freedom)
    return freedom


def balanced(
    drawn: Points,
    bounds: Ints,
    freedom: Floats,
    areas: Areas,
    push: Floats,
    *,
    sparing: bool = False,
) -> tuple[Points, Flags]:
    """The nudged vertices, and the rings that still lack their area.

    `push`, by arc, is the first guess, and is updated. If `sparing`, rings that are near enough
    are left alone.
    """
    points, (gain, shares) = np.empty_like(drawn), np.empty((2, len(push)))
    applied = np.full(len(push), np.nan)
    for turn, aim in enumerate(_AIMS):
        arrays = (drawn, bounds, freedom, areas.homes, areas.globe, push)
        over_groups(_nudge, bounds, *arrays, applied, points, gain, shares)
        lacking = areas.lacking(shares)
        wrong = np.abs(lacking) > areas.allowed * aim
        if sparing or turn:
            lacking[~wrong] = 0
        if not lacking.any():
            return points, wrong
        # An arc that is pushed as hard as it may be leaves the rest to others.
        usable = gain * (np.abs(push) <= 0.999 * _HARDEST)
        step = (push + areas.pushes(lacking, usable)).clip(-_HARDEST, _HARDEST) - push
        step[usable == 0] = 0
        push += step
    borders = areas.borders
    push[borders.arcs_of(wrong)] = 0
    # One ring that cannot be balanced upsets its neighbours, which are not to blame.
    excess = np.abs(lacking) / areas.allowed
    worst_by_arc = -borders.least_by_arc(-excess)
    worst_around = np.maximum.reduceat(worst_by_arc[borders.use_arc], borders.use_bounds[:-1])
    return points, wrong & (excess > 0.2 * worst_around)


@kernel
def _freedom(
    first_arc: int,
    last_arc: int,
    parameters: Floats,
    points: Points,
    bounds: Ints,
    smooth: Flags,
    alone: Flags,
    leeway: Floats,
    freedom: Floats,
) -> None:
    for arc in range(first_arc, last_arc):
        first, last = bounds[arc], bounds[arc + 1] - 1
        fade = min(_FADE, (parameters[last] - parameters[first]) / 2)
        for at in range(first, last if smooth[arc] else first):
            t = min(parameters[at] - parameters[first], parameters[last] - parameters[at]) / fade
            share = 1.0 if alone[arc] or t > 1 else t * t * (3 - 2 * t)
            freedom[at] = leeway[int(parameters[at])] * share
        # A tip that is drawn with tiny edges would fold if it were pushed as far as the rest.
        for at in range(first + 1, last):
            edge = norm(points[at] - points[at - 1])
            tightest = _FREEDOM_OF_EDGE * max(edge, norm(points[at + 1] - points[at]))
            freedom[at] = min(freedom[at], tightest, freedom[at - 1] + _STEEPEST * edge)
        for at in range(last - 2, first - 1, -1):
            edge = norm(points[at + 1] - points[at])
            freedom[at] = min(freedom[at], freedom[at + 1] + _STEEPEST * edge)
        freedom[last] = freedom[first]


@kernel
def _nudge(
    first_arc: int,
    last_arc: int,
    drawn: Points,
    bounds: Ints,
    freedom: Floats,
    homes: Points,
    globe: complex,
    push: Floats,
    applied: Floats,
    points: Points,
    gain: Floats,
    shares: Floats,
) -> None:
    """Push each arc's points to the right by its `push`, unless that is already `applied`.

    Notes its share of area, and what a unit of push adds to that. Only a ring that touches nothing
    has any freedom at its ends.
    """
    for arc in range(first_arc, last_arc):
        if push[arc] == applied[arc]:
            continue
        first, last, total = bounds[arc], bounds[arc + 1] - 1, 0.0
        for at in range(first, last):
            points[at] = drawn[at]
            chord = drawn[at + 1] - drawn[at - 1 if at > first else last - 1]
            width = norm(chord)
            if freedom[at] > 0 and width > 0:
                points[at] += times(rightward(chord), push[arc] * freedom[at] / width)
                total += freedom[at] * width / 2 * ground_weight(drawn[at], globe)
        points[last] = points[first] if freedom[first] > 0 else drawn[last]
        applied[arc], gain[arc] = push[arc], total
        shares[arc] = swept_by(arc, points, bounds, homes, globe)
