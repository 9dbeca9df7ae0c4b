"""Targets for a polygonised raster: smooth curves that pass between the same cell centres."""

import numpy as np

from nig_gis.curves.arrays import Floats, Points, cross, dot, norm, times
from nig_gis.curves.stroke_fit import StrokeFit
from nig_gis.kernels import kernel, over_ranges

K = dict(
    rounds=5,
    sr=3,
    st=10,
    k0=0.4,
    adapt=0.27,
    ap=0.55,
    lo=0.56,
    hi=1.8,
    rfloor=0.9,
    sfloor=0.5,
    sg=6,
    sp=0.4,
    rs=1.1,
    hug=0.7,
    u0=0.84,
    cap=0.11,
    slide=0.83,
    win=6.0,
    kick=1.6,
    least=0.25,
)


def fit_cell_targets(fit: StrokeFit, posts: Points, largest_scale: Floats) -> None:
    """Leave `fit` at the targets. `posts` lead from each span to the cell centre on its left."""
    bend = np.empty(len(posts))
    arcs = fit.frame
    met = np.zeros(len(posts))
    met[arcs.end_spans[arcs.junction[:, 0] != arcs.junction[:, 1]]] = 1
    speckle = np.minimum(K["sg"] * fit.blurred(met, 5.0), 1)
    floor = K["rfloor"] + speckle * (K["sfloor"] - K["rfloor"])
    rounds = int(K["rounds"])
    for round in range(rounds):
        fit.solve()
        if round == rounds - 1:
            break
        arrays = (fit.entries, fit.controls, fit.leaves, fit.means, fit.frame.lengths, posts)
        results = (fit.weights, fit.paces, fit.data, bend)
        over_ranges(
            _review,
            len(posts),
            *arrays,
            *results,
            K["u0"],
            float(K["kick"]),
            floor,
            K["least"],
            K["hug"],
            K["slide"],
            grain=1 << 16,
        )
        if round < K["sr"]:
            fit.stiffness = 1 + K["st"] / (1 + (bend / K["k0"]) ** 2)
        if round == 0:
            busy = fit.blurred(np.minimum(bend, 1), K["win"])
            fit.scale = np.minimum(
                np.clip(K["adapt"] * (busy + 1e-9) ** -K["ap"], K["lo"], K["hi"])
                * (1 + K["sp"] * speckle)
                * fit.start.spans.scale,
                largest_scale,
            )
            fit.weights[:] = 1
        fit.press()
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
    posts: Points,
    weights: Floats,
    paces: Floats,
    data: Points,
    bend: Floats,
    u0,
    kick,
    floor,
    least,
    hug,
    slide,
) -> None:
    for span in range(start, stop):
        behind, ahead = controls[span] - entries[span], leaves[span] - controls[span]
        chord = behind + ahead
        width = max(norm(chord), 1e-100)
        normal = times(complex(chord.imag, -chord.real), 1 / width)
        offset = controls[span] + times(ahead - behind, 0.25) - means[span]
        stray, room = dot(offset, normal), abs(dot(posts[span], normal))
        along = offset - times(normal, stray)
        weight = weights[span]
        if room > least:
            strain = abs(stray) / (u0 * room)
            weight = max(
                weight
                * (
                    min(kick * strain**2.5, 30.0)
                    if strain > 1
                    else 0.6
                    if abs(stray) < hug * room
                    else 1.0
                ),
                1.0,
            )
            stray = min(max(stray, -hug * room), hug * room)
        else:
            weight = max(0.6 * weight, 1.0)
        weights[span] = weight
        data[span] = (
            means[span]
            + times(normal, stray * (1 - 1 / weight))
            + times(along, min(slide, 0.45 / max(norm(along), 1e-9)))
        )
        paces[span] = min(
            max(norm(behind) + norm(ahead), floor[span] * lengths[span]), lengths[span]
        )
        bend[span] = 4 * abs(cross(behind, ahead)) / width**3
