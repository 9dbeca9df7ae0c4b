"""Targets for a polygonised raster: smooth curves that pass between the same cell centres.

The true boundary crossed each cell edge somewhere between the centres on its two sides. The spline
follows the middles of the edges loosely, and is held back only where it nears a centre.
"""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Offsets,
    Points,
    Singles,
    cross,
    dot,
    norm,
    offset_from,
    rightward,
    times,
)
from nig_gis.core.kernels import helper, kernel, over_ranges
from nig_gis.curves.shape.stroke_fit import StrokeFit

_ROUNDS, _MOST_ROUNDS = 6, 8  # the later ones are for strokes that graze or pass a centre
_STIFFENING_ROUNDS = 3
_SCALES = (0.48, 1.15)  # cells: less leaves ripples, and more rounds off real detail

# Shares of the way from a cell edge to a centre.
_TOO_NEAR = 0.82
_HELD_AT = 0.77
# In cells. An edge that lies across the curve says nothing more than its neighbours.
_LEAST_ROOM = 0.31
_FARTHEST = 0.75
_FARTHEST_CORNER = 0.94  # tolerances


@dataclass(frozen=True)
class Tuning:
    """What `benchmarks.tuning` fits. More of each is smoother, and less true to fine detail."""

    first_scale: float = 1.22  # cells, of the round that finds where the shape is busy
    reach: float = 5.8  # cells over which busyness is averaged
    scale: float = 0.272  # cells, where the curve bends by a radian a cell
    gentleness: float = 0.55  # the power by which the scale grows as the bends lessen
    stiffening: float = 12.0  # of straight stretches
    straightness: float = 0.47  # the bend at which that is halved
    speckle_gain: float = 0.35  # of the scale, where junctions crowd


TUNING = Tuning()


def fit_cell_targets(
    fit: StrokeFit, posts: Offsets, cell: tuple[complex, complex], outer: Flags
) -> None:
    """Leave `fit` at the targets.

    `posts` lead, in cells, from each span to the centre on its left, and `cell` is the two sides
    of a cell. The `outer` arcs come out as they would if their polygons were dissolved.
    """
    skeleton, bend = fit.skeleton, np.zeros(len(posts), np.float32)
    # Where junctions crowd, the classes are speckled, and their wiggles are mostly noise.
    speckle = np.zeros(len(posts), np.float32)
    speckle[skeleton.end_spans[(skeleton.junction[:, 0] != skeleton.junction[:, 1]) & ~outer]] = 15
    speckle = np.minimum(fit.blurred(speckle, 5.0), 1)
    fit.smooth_over(TUNING.first_scale)
    past = np.zeros(len(posts), np.bool_)
    for round in range(_MOST_ROUNDS):
        fit.solve()
        if round == _MOST_ROUNDS - 1:
            break
        arrays = (
            fit.behind,
            fit.controls,
            fit.ahead,
            fit.means,
            skeleton.lengths,
            speckle,
            posts,
            *cell,
        )
        results = fit.weights, fit.paces, fit.aims, bend, past
        over_ranges(_review, len(posts), fit.due, *arrays, *results, grain=1 << 15)
        if round >= _ROUNDS - 1:
            fit.keep_to(past)
            if not past.any():
                break
        if round < _STIFFENING_ROUNDS:  # which irons out the ripples of the straighter stretches
            fit.stiffness[:] = 1 + TUNING.stiffening / (1 + np.square(bend / TUNING.straightness))
        if round == 0:  # gentle shapes bear, and gain from, more smoothing than busy ones
            busy = fit.blurred(np.minimum(bend, 1), TUNING.reach).clip(1e-9)
            scale = np.clip(TUNING.scale * busy**-TUNING.gentleness, *_SCALES)
            fit.smooth_over(scale * (1 + TUNING.speckle_gain * speckle))
            fit.weights[:] = 1
        fit.press()
    fit.keep_to(None)
    fit.restore_areas()
    _draw_back_far_corners(fit, posts, cell)


def _draw_back_far_corners(fit: StrokeFit, posts: Offsets, cell: tuple[complex, complex]) -> None:
    for _ in range(4):
        far = np.empty(len(posts), np.bool_)
        arrays = (
            fit.behind,
            fit.controls,
            fit.ahead,
            fit.means,
            fit.skeleton.lengths,
            posts,
            *cell,
        )
        over_ranges(_mark_far_corners, len(posts), *arrays, far, grain=1 << 16)
        if not far.any():
            break
        fit.retreat(0.25 * np.minimum(3 * fit.blurred(far, 1.0), 1))
        fit.settle()


@kernel
def _mark_far_corners(
    start: int,
    stop: int,
    behind: Offsets,
    controls: Points,
    ahead: Offsets,
    means: Points,
    lengths: Floats,
    posts: Offsets,
    side: complex,
    other: complex,
    far: Flags,
) -> None:
    """Mark the spans whose curve and cell edge have an end nearly a tolerance from the other."""
    for span in range(start, stop):
        half = times(times(side, posts[span].imag) - times(other, posts[span].real), lengths[span])
        corner = controls[span] - means[span]
        entry, leave = corner - behind[span], corner + ahead[span]
        gaps = (
            offset_from(half, entry, leave),
            offset_from(-half, entry, leave),
            offset_from(entry, -half, half),
            offset_from(leave, -half, half),
        )
        far[span] = (
            max(norm(gaps[0]), norm(gaps[1]), norm(gaps[2]), norm(gaps[3])) > _FARTHEST_CORNER
        )


@helper
def _in_cells(vector: complex, across: complex, up: complex) -> complex:
    return complex(dot(vector, across), dot(vector, up))


@kernel
def _review(
    start: int,
    stop: int,
    due: Flags,
    behinds: Offsets,
    controls: Points,
    aheads: Offsets,
    means: Points,
    lengths: Floats,
    speckle: Singles,
    posts: Offsets,
    side: complex,
    other: complex,
    weights: Singles,
    paces: Singles,
    aims: Offsets,
    bend: Singles,
    past: Flags,
) -> None:
    """Set each span's weight, pace and aim from where the curve now lies, and note its bend.

    Also marks the spans that graze or pass a centre.
    """
    across = times(rightward(other), 1 / cross(side, other))
    up = times(rightward(side), -1 / cross(side, other))
    for at in range(start, stop):
        span = np.uint64(at)
        if not due[span]:
            continue
        behind = _in_cells(behinds[span] + 0j, across, up)
        ahead = _in_cells(aheads[span] + 0j, across, up)
        chord = behind + ahead
        inverse = 1 / max(norm(chord), 1e-9)
        normal = times(rightward(chord), inverse)
        offset = _in_cells(controls[span] - means[span], across, up) + times(ahead - behind, 0.25)
        stray, room = dot(offset, normal), abs(dot(np.complex128(posts[span]), normal))
        slide = cross(normal, offset)
        room = room if room > _LEAST_ROOM else 1e3
        past[span] = abs(stray) > 0.95 * room
        # The square of the strain. A curve that slid far along itself would take its junctions
        # out of the tolerance.
        strain = max((stray / (_TOO_NEAR * room)) ** 2, dot(offset, offset) * _FARTHEST**-2)
        factor = min(2.2 * strain * strain * strain, 30.0) if strain > 1 else 1.0
        factor = 0.6 if strain < (_HELD_AT / _TOO_NEAR) ** 2 else factor
        weights[span] = weight = max(weights[span] * factor, 1.0)
        # Only the offset across the curve is evidence, so the aim slides part of the way along it.
        held = min(max(stray, -_HELD_AT * room), _HELD_AT * room) * (1 - 1 / weight)
        aim = normal * complex(held, min(max(0.6 * slide, -0.3), 0.3))
        aims[span] = times(side, aim.real) + times(other, aim.imag)
        slowest = (0.76 - 0.54 * speckle[span]) * lengths[span]
        paces[span] = min(max(norm(behind) + norm(ahead), slowest), lengths[span])
        bend[span] = min(4 * abs(cross(behind, ahead)) * inverse * inverse * inverse, 1e3)
