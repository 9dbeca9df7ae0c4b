"""Targets: where each curve would ideally lie.

A stiff smoothing spline is held ever more tightly wherever it leaves its corridor, and is pushed
sideways until each ring has its area. On a polygonised raster the corridor is the gap between the
cell centres on either side; elsewhere it is a share of the tolerance.
"""

from dataclasses import dataclass

import numpy as np

from nig_gis.curves.areas import Areas
from nig_gis.curves.arrays import Floats, Ints, Points, cross, norm, stretched, times
from nig_gis.curves.borders import Borders
from nig_gis.curves.paths import SMOOTH
from nig_gis.curves.ruler import Scales
from nig_gis.curves.spline import Spline, knot_between
from nig_gis.curves.start import Start, conflicting_spans
from nig_gis.curves.stroke_spline import smooth_strokes
from nig_gis.curves.strokes import Strokes
from nig_gis.curves.topology import Topology
from nig_gis.kernels import kernel, over_ranges

K = dict(
    rs=2.0,
    gs=1.8,
    rounds=6,
    u0=0.6,
    power=2.0,
    margin=0.03,
    grow=6.0,
    grip=3.0,
    cap=0.11,
    gu0=0.85,
    sq=1.35,
)


@dataclass(frozen=True)
class Corridor:
    """How far the curve may stray at each span."""

    radius: Floats  # in tolerances
    scales: Scales
    posts: Points  # to the cell centre on the left, or none if the layer is not on a grid


def targets_for(
    start: Start,
    borders: Borders,
    strokes: Strokes,
    topology: Topology,
    corridor: Corridor,
    longest_wave: Floats,
    areas: Areas | None,
) -> Spline:
    """`longest_wave` caps, by arc, the scale of smoothing, so that small rings do not collapse."""
    spans, frame = start.spans, start.frame
    on_grid = len(corridor.posts) > 0
    means, smooth = spans.means[0], borders.role == SMOOTH
    movable = smooth[spans.arc]
    scale = np.minimum(
        spans.scale * K["rs" if on_grid else "gs"], longest_wave[spans.arc] * K["cap"]
    )
    _grade(scale, frame.lengths, frame.bounds[strokes.bounds])
    passing = np.bincount(frame.junction[strokes.following >= 0, 1], minlength=len(frame.homes))
    grip = np.where(borders.fixed, 100.0, np.where(passing > 1, K["grip"], 0.0))

    controls, places, data = start.controls.copy(), start.places, means.copy()
    weights, radius = np.ones(len(means)), corridor.radius.copy()
    normals, push = np.empty_like(means), np.zeros(len(smooth))
    shares, gain = np.empty((2, len(smooth)))
    homes = frame.homes[frame.junction]
    chosen = smooth[strokes.bounds[:-1]]

    def review(tighten: float) -> None:
        over_ranges(
            _review,
            len(smooth),
            frame.bounds,
            frame.junction,
            frame.lengths,
            controls,
            places,
            homes,
            means,
            radius,
            corridor.scales,
            corridor.posts,
            tighten,
            weights,
            normals,
            shares,
            gain,
            K["u0" if on_grid else "gu0"],
            K["power"],
            K["margin"],
            K["grow"],
            grain=8192,
        )
        gain[~smooth] = 0

    rounds = int(K["rounds"])
    for round in range(rounds):
        over_ranges(
            smooth_strokes,
            len(chosen),
            strokes.bounds,
            strokes.following,
            frame.bounds,
            frame.junction,
            frame.lengths,
            scale,
            weights,
            data,
            places,
            grip,
            1.0,
            controls,
            grain=2048,
        )
        np.copyto(controls, start.controls, where=~movable)
        places = frame.settle(controls, movable, borders.fixed)
        if not on_grid and 0 < round < rounds - 1:
            beyond = K["sq"]
            crowded = conflicting_spans(
                frame,
                start.controls + beyond * (controls - start.controls),
                start.places + beyond * (places - start.places),
                topology,
                0.0,
            )
            weights[crowded] *= 4
        review(1.0 if round < rounds - 1 else 0.0)
        if areas is not None:
            step = areas.pushes(areas.lacking(shares), gain, 5.0)
            push += step
            data = means + normals * push[spans.arc]
    if areas is not None:
        controls += normals * step[spans.arc] * movable
        places = frame.settle(controls, movable, borders.fixed)
    return frame.spline(controls, places)


@kernel
def _grade(scale: Floats, lengths: Floats, bounds: Ints) -> None:
    """Let the scale grow only gradually along each stroke."""
    for stroke in range(len(bounds) - 1):
        for span in range(bounds[stroke] + 1, bounds[stroke + 1]):
            scale[span] = min(
                scale[span], scale[span - 1] + 0.35 * (lengths[span - 1] + lengths[span])
            )
        for span in range(bounds[stroke + 1] - 2, bounds[stroke] - 1, -1):
            scale[span] = min(
                scale[span], scale[span + 1] + 0.35 * (lengths[span + 1] + lengths[span])
            )


@kernel
def _review(
    first_arc: int,
    last_arc: int,
    bounds: Ints,
    junction: Ints,
    lengths: Floats,
    controls: Points,
    places: Points,
    homes: Points,
    means: Points,
    radius: Floats,
    scales: Scales,
    posts: Points,
    tighten: float,
    weights: Floats,
    normals: Points,
    shares: Floats,
    gain: Floats,
    u0,
    power,
    margin,
    grow,
) -> None:
    """Reweigh each span by how far it strays, and measure each arc's share of area."""
    for arc in range(first_arc, last_arc):
        origin, leave = homes[arc, 0], places[junction[arc, 0]]
        area = cross(places[junction[arc, 1]] - origin, homes[arc, 1] - origin) / 2
        total = 0.0
        for span in range(bounds[arc], bounds[arc + 1]):
            entry, corner = leave, controls[span]
            last = span + 1 == bounds[arc + 1]
            leave = (
                places[junction[arc, 1]]
                if last
                else knot_between(controls, lengths, span, span + 1)
            )
            chord = leave - entry
            area += cross(entry - origin, chord) / 2 + cross(corner - entry, chord) / 3
            width = max(norm(chord), 1e-300)
            offset = times(entry + leave, 0.25) + times(corner, 0.5) - means[span]
            strain = norm(stretched(offset, scales[span])) / radius[span]
            if len(posts):
                room = max(cross(chord, posts[span]) - margin * width, 0.05 * width)
                strain = max(strain * u0 / 0.85, abs(cross(chord, offset)) / room)
            if tighten:
                weights[span] = max(
                    weights[span]
                    * min(max((strain / u0) ** power, 0.6 if len(posts) else 1.0), grow),
                    1.0,
                )
            give = 1 / np.sqrt(weights[span])
            normals[span] = times(complex(chord.imag, -chord.real), give / width)
            total += give * width
        shares[arc], gain[arc] = area, total
