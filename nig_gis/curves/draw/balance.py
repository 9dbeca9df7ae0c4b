"""Nudging a drawing's vertices until every ring has its area."""

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, Singles, norm, times
from nig_gis.core.kernels import kernel, over_groups
from nig_gis.curves.draw.samples import Samples
from nig_gis.curves.graph.areas import Areas, swept
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.input.paths import SMOOTH

_STEPS = 10
_HARDEST = 0.6  # of the local scale


def balanced(
    drawn: Samples, borders: Borders, areas: Areas, give: Singles, push: Floats
) -> tuple[Points, Flags]:
    """The nudged vertices, and the arcs of any rings that still lack their area.

    `give` is how readily each slot moves. `push`, by arc, is the first guess, and is updated.
    """
    points, bounds = drawn.points.copy(), drawn.bounds
    gain, step = np.empty(len(push)), push.copy()
    arrays = (drawn.parameters, drawn.points, bounds, borders.role, borders.lone_loops, give)
    for _ in range(_STEPS):
        over_groups(_nudge, bounds, *arrays, step, points, gain)
        lacking = areas.lacking(swept(points, bounds, areas.homes))
        if not (wrong := np.abs(lacking) > areas.allowed).any():
            return points, np.zeros(len(push), np.bool_)
        step = (push + areas.pushes(lacking, gain)).clip(-_HARDEST, _HARDEST) - push
        push += step
    # One ring that cannot be balanced upsets its neighbours, which are not to blame.
    excess = np.abs(lacking) / areas.allowed.clip(1e-300)
    wrong &= ~(excess < 0.2 * np.nanmax(excess))
    push[:] = 0
    return points, areas.arcs_of(wrong)


@kernel
def _nudge(
    first_arc: int,
    last_arc: int,
    parameters: Floats,
    drawn: Points,
    bounds: Ints,
    role: Ints,
    alone: Flags,
    give: Singles,
    step: Floats,
    points: Points,
    gain: Floats,
) -> None:
    """Push each arc's points to the right by its `step`, and note the area that one unit adds.

    The push fades out towards junctions, so that strokes stay smooth through them.
    """
    for arc in range(first_arc, last_arc):
        first, last = bounds[arc], bounds[arc + 1] - 1
        fade, total = min(1.5, (parameters[last] - parameters[first]) / 2), 0.0
        for at in range(first, last if role[arc] == SMOOTH else first):
            t = min(
                min(parameters[at] - parameters[first], parameters[last] - parameters[at]) / fade,
                1.0,
            )
            freedom = give[int(parameters[at])] * (1.0 if alone[arc] else t * t * (3 - 2 * t))
            chord = drawn[at + 1] - drawn[at - 1 if at > first else last - 1]
            width = norm(chord)
            if width > 0:
                points[at] += times(complex(chord.imag, -chord.real), step[arc] * freedom / width)
                total += freedom * width / 2
        if alone[arc]:
            points[last] = points[first]
        gain[arc] = total
