"""Targets for a polygonised raster: smooth curves that pass between the same cell centres.

The true boundary crossed each cell edge somewhere between the centres on its two sides. The spline
follows the middles of the edges loosely, and is held back only where it nears a centre.
The figures here were fitted to scenes with known boundaries, a water mask and a land-cover map.
"""

import numpy as np

from nig_gis.curves.arrays import Floats, Points, cross, dot, norm, times
from nig_gis.curves.stroke_fit import StrokeFit
from nig_gis.kernels import kernel, over_ranges

_ROUNDS = 6
_STIFFENING_ROUNDS = 3
_FIRST_SCALE = 1.22  # cells

# Shares of the way from a cell edge to a centre.
_TOO_NEAR = 0.8
_HELD_AT = 0.73
_LEAST_ROOM = (
    0.31  # cells: an edge that lies across the curve says nothing more than its neighbours
)


def fit_cell_targets(fit: StrokeFit, posts: Points) -> None:
    """Leave `fit` at the targets. `posts` lead from each span to the cell centre on its left."""
    frame, bend = fit.frame, np.empty(len(posts))
    # Where junctions crowd, the classes are speckled, and their wiggles are mostly noise.
    at_junction = np.zeros(len(posts))
    at_junction[frame.end_spans[frame.junction[:, 0] != frame.junction[:, 1]]] = 1
    speckle = np.minimum(15 * fit.blurred(at_junction, 5.0), 1)
    slowest = (0.76 - 0.54 * speckle) * frame.lengths
    fit.smooth_over(_FIRST_SCALE)
    for round in range(_ROUNDS - 1):
        fit.solve()
        arrays = (fit.entries, fit.controls, fit.leaves, fit.means, frame.lengths, slowest, posts)
        over_ranges(
            _review, len(posts), *arrays, fit.weights, fit.paces, fit.data, bend, grain=1 << 16
        )
        if (
            round < _STIFFENING_ROUNDS
        ):  # stiffening the straighter stretches irons out their ripples
            fit.stiffness = 1 + 12 / (1 + np.square(bend / 0.47))
        if round == 0:  # gentle shapes bear, and gain from, more smoothing than busy ones
            busy = fit.blurred(np.minimum(bend, 1), 5.8).clip(1e-9)
            fit.smooth_over(np.clip(0.272 * busy**-0.55, 0.48, 1.15) * (1 + 0.2 * speckle))
            fit.weights[:] = 1
        fit.press()
    fit.solve()
    fit.press(last=True)


@kernel
def _review(
    start: int,
    stop: int,
    entries: Points,
    controls: Points,
    leaves: Points,
    means: Points,
    lengths: Floats,
    slowest: Floats,
    posts: Points,
    weights: Floats,
    paces: Floats,
    data: Points,
    bend: Floats,
) -> None:
    """Set each span's weight, pace and datum from where the curve now lies, and note its bend."""
    for span in range(start, stop):
        behind, ahead = controls[span] - entries[span], leaves[span] - controls[span]
        chord = behind + ahead
        inverse = 1 / max(norm(chord), 1e-100)
        normal = times(complex(chord.imag, -chord.real), inverse)
        offset = controls[span] + times(ahead - behind, 0.25) - means[span]
        stray, room = dot(offset, normal), abs(dot(posts[span], normal))
        slide = offset - times(normal, stray)
        room = room if room > _LEAST_ROOM else 1e3
        strain = abs(stray) / (_TOO_NEAR * room)
        factor = min(1.65 * strain * strain * np.sqrt(strain), 30.0) if strain > 1 else 1.0
        weights[span] = max(weights[span] * (0.6 if abs(stray) < _HELD_AT * room else factor), 1.0)
        # Only the offset across the curve is evidence, so the datum slides most of the way along.
        held = min(max(stray, -_HELD_AT * room), _HELD_AT * room) * (1 - 1 / weights[span])
        data[span] = (
            means[span] + times(normal, held) + times(slide, min(0.83, 0.45 / (norm(slide) + 1e-9)))
        )
        paces[span] = min(max(norm(behind) + norm(ahead), slowest[span]), lengths[span])
        bend[span] = 4 * abs(cross(behind, ahead)) * inverse * inverse * inverse
