"""Choosing the one grid that all of a topology's coordinates must lie on.

Rounded curves keep more digits here and there, so the grid may be finer than their `precision`.
"""

import math
from decimal import Decimal

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    as_points,
    as_xy,
    cross,
    dot,
    norm,
    offset_from,
    opens_edge,
    times,
)
from nig_gis.core.errors import InputError
from nig_gis.core.kernels import helper, kernel
from nig_gis.core.neighbours import first_equal, near_pairs
from nig_gis.files.formats import note
from nig_gis.files.topojson.transform import Transform

_MOST_STEPS = 2**31 - 2  # across the layer: the specification's integers have 32 bits
_NOISE = 4  # steps of the coordinates' last binary digit, by which readers may differ
_FINEST_STEP = 10_000  # times that noise, so that no vertex seems to lie on a grid by chance


def chosen_transform(points: Points, bounds: Ints, precision: float | str) -> Transform | None:
    """The coarsest grid that holds every rounded vertex, and takes in the rest without harm.

    `bounds` are those of polylines, among which a lone point is an edge of no length.
    """
    given, xy = _given_step(precision), as_xy(points)
    if not len(xy):
        return None
    noise = _NOISE * float(np.spacing(np.abs(xy).max() or 1.0))
    steps = _steps(given, xy, noise)
    tenths = _tenths(xy, steps, noise)
    is_rounded = tenths < len(steps)
    if given is None and 2 * is_rounded.sum() < len(xy):
        note("The coordinates are not rounded, so the TopoJSON is not quantised.")
        return None
    finer = steps[tenths[is_rounded].max(initial=0) :]
    if given and finer:
        finer = list(dict.fromkeys([_common_step(xy[is_rounded], given, finer[0]), *finer]))
    for step in finer:
        transform = Transform.of_grid(step, xy)
        moved = as_points(transform.applied(transform.quantised(xy)))
        if _keeps_topology(points, moved, bounds, noise):
            if count := len(np.unique(points[~is_rounded])):
                note(
                    f"Quantised TopoJSON has one grid for all vertices: {count:,} that had every"
                    f" digit, as locks and frames do, moved to a step of {step:f}."
                )
            return transform
    note("No grid of 32-bit numbers keeps the precision and the topology, so none is used.")
    return None


def _given_step(precision: float | str) -> Decimal | None:
    if precision == "auto":
        return None
    try:
        if 0 < float(precision) < math.inf:
            return Decimal(repr(float(precision)))
    except (TypeError, ValueError):
        pass
    raise InputError(f"precision must be a step such as 0.001, or 'auto', not {precision!r}.")


def _steps(given: Decimal | None, xy: Floats, noise: float) -> list[Decimal]:
    """The given step or else a large power of ten, its tenth, and so on while the numbers fit."""
    extent = float(np.ptp(xy, axis=0).max())
    step = given or Decimal(10) ** math.floor(math.log10(extent or 1))
    steps = []
    while step >= max(extent / _MOST_STEPS, _FINEST_STEP * noise):
        steps.append(step.normalize())
        step /= 10
    return steps


def _tenths(xy: Floats, steps: list[Decimal], noise: float) -> Ints:
    """By vertex: the first of the steps that it is a multiple of, or else their count."""
    tenths, left = np.zeros(len(xy), np.int64), np.arange(len(xy))
    for step in map(float, steps):
        rest = xy[left]
        left = left[(np.abs(np.rint(rest / step) * step - rest) > noise).any(axis=1)]
        tenths[left] += 1
    return tenths


def _common_step(xy: Floats, given: Decimal, step: Decimal) -> Decimal:
    """The largest fraction of the given step that holds these multiples of `step`."""
    multiples = np.rint(xy / float(step)).astype(np.int64)
    return (step * math.gcd(int(np.gcd.reduce(multiples.ravel())), int(given / step))).normalize()


def _keeps_topology(points: Points, moved: Points, bounds: Ints, noise: float) -> bool:
    """Whether all vertices can slide to their new places with none meeting another or an edge."""
    if not (farthest := float(np.abs(moved - points).max())):
        return True
    if (first_equal(points) != first_equal(moved)).any():
        return False
    opens = opens_edge(bounds)
    pairs = near_pairs(points, opens.nonzero()[0], 2 * farthest + noise)
    return not _any_meet(points, moved, opens, pairs.astype(np.int64), noise)


@kernel
def _any_meet(old: Points, new: Points, opens: Flags, pairs: Ints, noise: float) -> bool:
    for at in range(len(old) - 1):
        if opens[at] and opens[at + 1] and _edges_meet(old, new, at, at + 1, noise):
            return True
    for at in range(len(pairs)):  # noqa: SIM110  numba takes no generators
        if _edges_meet(old, new, pairs[at, 0], pairs[at, 1], noise):
            return True
    return False


@helper
def _edges_meet(old: Points, new: Points, one: int, other: int, noise: float) -> bool:
    for vertex, edge in ((one, other), (one + 1, other), (other, one), (other + 1, one)):
        if _vertex_meets(old, new, vertex, edge, noise):
            return True
    return False


@helper
def _vertex_meets(old: Points, new: Points, vertex: int, edge: int, noise: float) -> bool:
    """Whether the vertex touches the edge on the way, unless it is sure to go on touching it."""
    p, a, b = old[vertex], old[edge], old[edge + 1]
    new_p, new_a, new_b = new[vertex], new[edge], new[edge + 1]
    is_upright = p.real == a.real == b.real or p.imag == a.imag == b.imag
    if p in (a, b) or is_upright or (p == new_p and a == new_a and b == new_b):
        return False
    if min(norm(offset_from(p, a, b)), norm(offset_from(new_p, new_a, new_b))) <= noise:
        return True
    along, out = b - a, p - a
    turn, drift = new_b - new_a - along, new_p - new_a - out
    # The three are in line where cross(along + t turn, out + t drift), a quadratic in t, is zero.
    square, constant = cross(turn, drift), cross(along, out)
    linear = cross(along, drift) + cross(turn, out)
    half = -(linear + np.copysign(np.sqrt(linear**2 - 4 * square * constant), linear)) / 2
    for t in (half / square, constant / half):
        then = along + times(turn, t)
        if 0 <= t <= 1 and 0 <= dot(out + times(drift, t), then) <= dot(then, then):
            return True
    return False
