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
    edge = np.ones(len(keys) + 1, np.bool_)
    edge[1:-1] = keys[1:] != keys[:-1]
    return edge.nonzero()[0]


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
