"""Array types and ragged-array arithmetic. Points are complex numbers, x + iy.

A ragged array is flat data plus `bounds`, with group g at data[bounds[g]:bounds[g + 1]].
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nig_gis.core.kernels import helper

Points = NDArray[np.complexfloating[Any, Any]]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
# The same in single precision, which is plenty for weights, local sizes and short vectors.
Offsets = Points
Singles = Floats

NO_POINTS: Points = np.empty(0, np.complex128)
# Ties are broken along this direction, which no grid follows, so that rounding never decides.
OBLIQUE = 0.8660254 - 0.4713j


def as_points(xy: Floats) -> Points:
    """View (n, 2) coordinates as complex numbers."""
    return np.ascontiguousarray(xy, dtype=np.float64).view(np.complex128)[:, 0]


def as_xy(points: Points) -> Floats:
    """View complex numbers as (n, 2) coordinates."""
    return np.ascontiguousarray(points).view(np.float64).reshape(-1, 2)


def bounds_from(sizes: NDArray[np.integer] | Flags) -> Ints:
    """The bounds of groups of these sizes."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=bounds[1:])
    return bounds


def sizes_of(bounds: Ints) -> Ints:
    """The size of each group."""
    return bounds[1:] - bounds[:-1]


def groups_of(bounds: Ints) -> Ints:
    """The group that each item is in."""
    return np.arange(len(bounds) - 1).repeat(sizes_of(bounds))


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """The concatenation of range(start, start + size) for each start and size."""
    bounds = bounds_from(sizes)
    index = (starts - bounds[:-1]).repeat(sizes)
    index += np.arange(bounds[-1])
    return index


def run_bounds(keys: NDArray[np.generic]) -> Ints:
    """The bounds of the runs of equal neighbours."""
    edge = np.empty(len(keys) + 1, np.bool_)
    edge[0], edge[1:-1], edge[-1] = True, keys[1:] != keys[:-1], True
    return edge.nonzero()[0]


def oriented(starts: Ints, sizes: Ints, backward: Flags) -> tuple[Ints, Ints]:
    """Like `ranges`, with some ranges reversed, and their bounds. None may be empty."""
    bounds = bounds_from(sizes)
    steps = (1 - 2 * backward.astype(np.int64)).repeat(sizes)
    first = np.where(backward, starts + sizes - 1, starts)
    last = np.where(backward, starts, starts + sizes - 1)
    steps[bounds[1:-1]] = first[1:] - last[:-1]
    steps[:1] = first[:1]
    return steps.cumsum(out=steps), bounds


def edges_of(points: Points, bounds: Ints) -> Points:
    """The vector from each point to the next, and zero at the end of a polyline."""
    edges = np.empty_like(points)
    np.subtract(points[1:], points[:-1], out=edges[:-1])
    edges[bounds[1:] - 1] = 0
    return edges


def ends_of(bounds: Ints) -> Ints:
    """The first and the last item of each group, as (groups, 2)."""
    ends = np.empty((len(bounds) - 1, 2), bounds.dtype)
    ends[:, 0], ends[:, 1] = bounds[:-1], bounds[1:] - 1
    return ends


def opens_edge(bounds: Ints) -> Flags:
    """Mark all points but the last of each polyline."""
    opens = np.ones(bounds[-1], np.bool_)
    opens[bounds[1:] - 1] = False
    return opens


def running(lengths: Floats, bounds: Ints | None = None) -> Floats:
    """The sum of the lengths before each one: in all, or in its own group."""
    total = np.zeros(len(lengths))
    lengths[:-1].cumsum(out=total[1:])
    return total if bounds is None else total - total[bounds[:-1]].repeat(sizes_of(bounds))


def shared_out(totals: Floats, weights: Floats, bounds: Ints) -> Floats:
    """Each group's total, shared among its items by their weights. An item of none gets none."""
    sums = np.add.reduceat(weights, bounds[:-1]).clip(1e-300).repeat(sizes_of(bounds))
    return np.where(weights > 0, totals.repeat(sizes_of(bounds)), 0) * (weights / sums)


def pair_keys(pairs: Ints) -> Ints:
    """One number for each unordered pair: the lesser × 2³², plus the greater."""
    first, second = pairs.astype(np.int64, copy=False).T
    return np.minimum(first, second) << 32 | np.maximum(first, second)


def least_of(count: int, index: Ints, values: Floats) -> Floats:
    """For each of `count` items, the least of the values at its index, or infinity."""
    least = np.full(count, np.inf)
    # NumPy is quick only with flat arrays of these types.
    np.minimum.at(
        least,
        index.ravel().astype(np.intp, copy=False),
        values.ravel().astype(np.float64, copy=False),
    )
    return least


@helper
def count_below(rising: Floats | Ints, value: float) -> int:
    """Like searchsorted, for kernels."""
    low, left = 0, len(rising)
    while left > 1:  # with no branch on the values, which could not be predicted
        half = left >> 1
        low, left = low + half * (rising[np.uint64(low + half - 1)] < value), left - half
    return low + (left > 0 and rising[np.uint64(low)] < value)


@helper
def dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@helper
def cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


@helper
def norm(a: complex) -> float:
    """Like abs, without its slow guard against overflow."""
    return np.sqrt(a.real * a.real + a.imag * a.imag)


@helper
def times(a: complex, factor: float) -> complex:
    """Like a * factor, which numba would do as a full complex product."""
    return complex(a.real * factor, a.imag * factor)


@helper
def unit(vector: complex) -> complex:
    return times(vector, 1 / max(norm(vector), 1e-300))


@helper
def rightward(vector: complex) -> complex:
    """The vector turned clockwise by a right angle."""
    return complex(vector.imag, -vector.real)


@helper
def stretched(a: complex, scale: complex) -> complex:
    """Multiply x by x and y by y."""
    return complex(a.real * scale.real, a.imag * scale.imag)


@helper
def nearest_on(point: complex, start: complex, end: complex) -> float:
    """The fraction of the way from `start` to `end` that is nearest to `point`."""
    along = end - start
    length_squared = dot(along, along)
    return min(max(dot(point - start, along) / length_squared, 0.0), 1.0) if length_squared else 0.0


@helper
def offset_from(point: complex, start: complex, end: complex) -> complex:
    """The vector to `point` from the nearest point of a segment."""
    return point - start - times(end - start, nearest_on(point, start, end))
