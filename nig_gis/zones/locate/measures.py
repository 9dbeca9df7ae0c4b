"""Kernels that measure points against a landmark. Points and vectors are complex numbers."""

import math

import numpy as np

from nig_gis.core.arrays import Points, dot, offset_from
from nig_gis.core.kernels import helper, kernel
from nig_gis.zones.kernel.scene import Floats, Indices

HALF_AT = 1.21  # Where `bell` is one half.

# Points in a row lie close together, so few edges can be the nearest to any of them. A longer run
# culls less often, and keeps more edges.
_RUN = 16


@kernel
def nearest(
    points: Points, starts: Points, stops: Points, closed: bool
) -> tuple[Floats, Points, Indices]:
    """Each point's distance and offset from the nearest edge, and that edge.

    If the edges are `closed` rings, distances inside them are negative.
    """
    distance, offset = np.empty(len(points)), np.empty(len(points), np.complex128)
    edge, kept = np.empty(len(points), np.intp), np.empty(len(starts), np.intp)
    away, level = np.empty(len(starts)), np.empty(len(starts), np.intp)
    for first in range(0, len(points), _RUN):
        last = min(first + _RUN, len(points))
        middle, spread, low, high = (points[first] + points[last - 1]) / 2, 0.0, np.inf, -np.inf
        for p in range(first, last):
            spread = max(spread, _square(points[p] - middle))
            low, high = min(low, points[p].imag), max(high, points[p].imag)
        least = np.inf
        for e in range(len(starts)):
            away[e] = _square(offset_from(middle, starts[e], stops[e]))
            least = min(least, away[e])
        reach, count, levels = (math.sqrt(least) + 2 * math.sqrt(spread)) ** 2 * (1 + 1e-9), 0, 0
        for e in range(len(starts)):
            if not away[e] > reach:
                kept[count] = e
                count += 1
            a, b = starts[e].imag, stops[e].imag
            if closed and min(a, b) <= high and max(a, b) >= low:
                level[levels] = e
                levels += 1
        for p in range(first, last):
            point, least, best, inside = points[p], np.inf, 0, False
            for k in range(count):
                e = kept[k]
                squared = _square(offset_from(point, starts[e], stops[e]))
                if squared < least:
                    least, best = squared, e
            for k in range(levels):
                one, other = starts[level[k]] - point, stops[level[k]] - point
                if (one.imag > 0) != (other.imag > 0):
                    inside ^= (one.real * other.imag > other.real * one.imag) == (other.imag > 0)
            distance[p] = -math.sqrt(least) if inside else math.sqrt(least)
            offset[p], edge[p] = offset_from(point, starts[best], stops[best]), best
    return distance, offset, edge


@kernel
def turn(vectors: Points, ways: Points, slack: Floats) -> Floats:
    """The chord between the directions of two vectors: about their angle in radians, and 2 at most.

    It is lessened by as much as moving the first one's tip by `slack` could. There may be just one
    of the `ways`, and of the `slack`.
    """
    chord = np.empty(len(vectors))
    for i in range(len(vectors)):
        vector, way = vectors[i], ways[min(i, len(ways) - 1)]
        length = math.sqrt(_square(vector)) + 1e-100
        cosine = dot(vector, way) / (length * math.sqrt(_square(way)) + 1e-200)
        chord[i] = math.sqrt(max(2 - 2 * cosine, 0.0)) - slack[min(i, len(slack) - 1)] / length
    return chord


@kernel
def bell(miss: Floats, spread: float) -> Floats:
    """1 where nothing is missed, then much like a normal curve, with a tail that falls as miss⁻⁶.

    It mixes two Student's t curves, so that no miss is impossible.
    """
    chance, scale = np.empty(len(miss)), 1 / (16 * spread * spread)
    for i in range(len(miss)):
        past = max(miss[i], 0.0)
        q = 1 / (1 + scale * past * past)
        cube = q * q * q
        chance[i] = cube * (0.03 + 0.97 * cube * q * q)
    return chance


@helper
def _square(vector: complex) -> float:
    return dot(vector, vector)
