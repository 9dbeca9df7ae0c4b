"""Choosing the few samples of a curve that become vertices."""

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    Singles,
    cross,
    dot,
    norm,
    sizes_of,
    stretched,
    times,
    unit,
)
from nig_gis.core.kernels import helper, kernel, over_groups
from nig_gis.curves.draw.samples import Fineness, Samples, sag_at
from nig_gis.curves.input.paths import LOCK, SMOOTH
from nig_gis.curves.input.ruler import Scales
from nig_gis.curves.network.network import Network

_SHORT_ARC = 12  # samples
_SHARPEST_TURN = np.radians(100)  # so that the least ring keeps four vertices


def vertices(
    network: Network,
    arcs: Ints,
    samples: Samples,
    fineness: Fineness,
    required: Floats,
    leeway: Singles,
    slack: Singles,
) -> Samples:
    """Thin the samples of these arcs, keeping those at the `required` parameters.

    Vertices are set off the curve to straddle it, less so where `leeway` is below a slot's scale.
    Each slot's `slack` multiplies the sag, and lets the turns grow to match.
    """
    keep = np.zeros(len(samples.points), np.bool_)
    keep[samples.parameters.searchsorted(required)] = True
    # Without a middle vertex an arc could do nothing for its rings' areas, and others would bulge.
    # A long edge between fixed corners is better left straight.
    borders, first, last = network.borders, samples.bounds[:-1], samples.bounds[1:] - 1
    straight = borders.fixed[borders.junction[arcs]].all(axis=1) & (last - first > _SHORT_ARC)
    # So is a traced wall: one span, between corners that have been placed to keep the areas.
    one_span = sizes_of(network.start.bounds)[arcs] == 2
    straight |= borders.sharp[borders.junction[arcs]].all(axis=1) & one_span
    keep[
        ((first + last) // 2)[
            (borders.role[arcs] == SMOOTH) & ~borders.lone_loops[arcs] & ~straight
        ]
    ] = True
    placed = np.empty_like(samples.points)
    arrays = (
        samples.parameters,
        samples.points,
        samples.bounds,
        network.borders.role[arcs],
        network.scales,
    )
    limits = (network.ruler.aspect, fineness.sag, fineness.longest, fineness.turn)
    over_groups(
        _choose, samples.bounds, *arrays, *limits, slack, leeway, network.scale, keep, placed
    )
    chosen = keep.nonzero()[0]
    return Samples(samples.parameters[chosen], placed[chosen], chosen.searchsorted(samples.bounds))


@kernel
def _choose(
    first_arc: int,
    last_arc: int,
    parameters: Floats,
    points: Points,
    bounds: Ints,
    role: Ints,
    scales: Scales,
    aspect: complex,
    sag: float,
    longest: float,
    turn: float,
    slack: Singles,
    leeway: Singles,
    full_leeway: Singles,
    keep: Flags,
    placed: Points,
) -> None:
    """Keep as few samples as the limits allow, placed so that the edges straddle the curve."""
    for arc in range(first_arc, last_arc):
        first, last = bounds[arc], bounds[arc + 1] - 1
        keep[first] = keep[last] = True
        if role[arc] == LOCK or (role[arc] != SMOOTH and points[first] == points[first + 1]):
            for at in range(first, last + 1):
                placed[at] = points[at]
            continue
        smooth, start, previous, owed = role[arc] == SMOOTH, first, first, 0.0
        while start < last:
            slot = int(parameters[start])
            scale, loose = scales[slot], np.float64(slack[slot])
            lean = np.tan(0.52 * min(turn * np.sqrt(loose), _SHARPEST_TURN))
            stop = _reach(
                points,
                start,
                first,
                last,
                scale,
                aspect,
                keep,
                sag_at(sag, leeway[slot]),
                parameters,
                slack,
                longest,
                lean if smooth else 10.0,
            )
            keep[stop] = True
            bulge = _bulge(points, start, stop, first, last) if smooth else 0.0
            placed[start] = points[start]
            if start > first and smooth:
                across = points[stop] - points[previous]
                before = norm(points[start] - points[previous])
                after = norm(points[stop] - points[start])
                # More would put a kink in the shorter edge.
                most = 0.04 * np.sqrt(loose) * min(before, after)
                offset = (
                    min(max((bulge + owed) / (before + after + 1e-300), -most), most)
                    * leeway[slot]
                    / full_leeway[slot]
                )
                placed[start] += times(unit(complex(across.imag, -across.real)), offset)
            previous, start, owed = start, stop, bulge
        placed[last] = points[last]


@helper
def _tangent(points: Points, at: int, first: int, last: int, scale: complex) -> complex:
    behind = unit(stretched(points[at] - points[max(at - 1, first)], scale))
    return behind + unit(stretched(points[min(at + 1, last)] - points[at], scale))


@helper
def _aligned(one: complex, other: complex, lean: float) -> bool:
    return abs(cross(one, other)) <= lean * dot(one, other)


@helper
def _reach(
    points: Points,
    start: int,
    first: int,
    last: int,
    scale: complex,
    aspect: complex,
    keep: Flags,
    sag: float,
    parameters: Floats,
    slack: Singles,
    longest: float,
    lean: float,
) -> int:
    """The farthest sample that one edge can run to: each sample passed narrows the edge's slope."""
    back = unit(_tangent(points, start, first, last, scale)).conjugate()
    high = lean if start > first else lean / 2
    low, passed, stop = -high, 0.0, start + 1
    for at in range(start + 1, last + 1):
        ahead = stretched(points[at] - points[start], scale) * back
        if at > start + 1:
            if (
                not (ahead.real > passed and low * ahead.real <= ahead.imag <= high * ahead.real)
                or norm(ahead) > longest
            ):
                break
            allowed = lean if at < last else lean / 2
            fits = _aligned(ahead, _tangent(points, at, first, last, scale) * back, allowed)
            if fits and scale != aspect:  # as a map in degrees shows it, too
                plain = stretched(points[at] - points[start], aspect)
                fits = _aligned(plain, _tangent(points, at, first, last, aspect), allowed)
                fits = fits and _aligned(plain, _tangent(points, start, first, last, aspect), lean)
            stop = at if fits else stop
        if keep[at] or ahead.real <= 0:
            break
        passed, room = ahead.real, sag * slack[int(parameters[at])]
        low, high = max(low, (ahead.imag - room) / passed), min(high, (ahead.imag + room) / passed)
    return stop


@helper
def _bulge(points: Points, start: int, stop: int, first: int, last: int) -> float:
    """The area between an edge and the curve to its right, taking the curve as parabolic."""
    area = 0.0
    for at in range(start, stop):
        edge = points[at + 1] - points[at]
        behind = points[at] - points[at - 1] if at > first else edge
        ahead = points[at + 2] - points[at + 1] if at + 2 <= last else edge
        length, before, after = norm(edge), norm(behind), norm(ahead)
        if before > 0 and after > 0:
            turn = cross(behind, edge) / (before * (before + length)) + cross(edge, ahead) / (
                after * (after + length)
            )
            area += cross(points[at] - points[start], edge) / 2 + turn * length * length / 12
    return area
