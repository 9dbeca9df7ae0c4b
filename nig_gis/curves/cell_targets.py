"""Targets for a polygonised raster: smooth curves that pass between the same cell centres.

The true boundary crossed each cell edge somewhere between the centres on its two sides. The spline
follows the middles of the edges loosely, and is held back only where it nears a centre.
The figures here were fitted to scenes with known boundaries, a water mask and a land-cover map.
"""

import numpy as np

from nig_gis.curves.arrays import Floats, Offsets, Points, Singles, cross, dot, norm, times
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


def fit_cell_targets(fit: StrokeFit, posts: Offsets) -> None:
    """Leave `fit` at the targets. `posts` lead from each span to the cell centre on its left."""
    skeleton, bend = fit.skeleton, np.empty(len(posts), np.float32)
    # Where junctions crowd, the classes are speckled, and their wiggles are mostly noise.
    speckle = np.zeros(len(posts), np.float32)
    speckle[skeleton.end_spans[skeleton.junction[:, 0] != skeleton.junction[:, 1]]] = 15
    speckle = np.minimum(fit.blurred(speckle, 5.0), 1)
    fit.smooth_over(_FIRST_SCALE)
    for round in range(_ROUNDS - 1):
        fit.solve()
        arrays = (fit.behind, fit.controls, fit.ahead, fit.means, skeleton.lengths, speckle, posts)
        over_ranges(
            _review, len(posts), *arrays, fit.weights, fit.paces, fit.aims, bend, grain=1 << 15
        )
        if (
            round < _STIFFENING_ROUNDS
        ):  # stiffening the straighter stretches irons out their ripples
            fit.stiffness[:] = 1 + 12 / (1 + np.square(bend / 0.47))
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
    behinds: Offsets,
    controls: Points,
    aheads: Offsets,
    means: Points,
    lengths: Floats,
    speckle: Singles,
    posts: Offsets,
    weights: Singles,
    paces: Singles,
    aims: Offsets,
    bend: Singles,
) -> None:
    """Set each span's weight, pace and aim from where the curve now lies, and note its bend."""
    for span in range(start, stop):
        behind, ahead = np.complex128(behinds[span]), np.complex128(aheads[span])
        chord = behind + ahead
        inverse = 1 / max(norm(chord), 1e-9)
        normal = times(complex(chord.imag, -chord.real), inverse)
        offset = controls[span] - means[span] + times(ahead - behind, 0.25)
        stray, room = dot(offset, normal), abs(dot(np.complex128(posts[span]), normal))
        slide = offset - times(normal, stray)
        room = room if room > _LEAST_ROOM else 1e3
        strain = abs(stray) / (_TOO_NEAR * room)
        factor = min(1.65 * strain * strain * np.sqrt(strain), 30.0) if strain > 1 else 1.0
        weights[span] = max(weights[span] * (0.6 if abs(stray) < _HELD_AT * room else factor), 1.0)
        # Only the offset across the curve is evidence, so the aim slides most of the way along it.
        held = min(max(stray, -_HELD_AT * room), _HELD_AT * room) * (1 - 1 / weights[span])
        aims[span] = times(normal, held) + times(slide, min(0.83, 0.45 / (norm(slide) + 1e-9)))
        slowest = (0.76 - 0.54 * speckle[span]) * lengths[span]
        paces[span] = min(max(norm(behind) + norm(ahead), slowest), lengths[span])
        bend[span] = min(4 * abs(cross(behind, ahead)) * inverse * inverse * inverse, 1e3)
