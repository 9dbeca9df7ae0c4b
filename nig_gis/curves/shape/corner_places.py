"""Where traced walls meet: nearest to all their lines, but within reach of their staircases."""

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    nearest_on,
    norm,
    offset_from,
    stretched,
    times,
)
from nig_gis.core.kernels import helper, kernel
from nig_gis.curves.input.ruler import Scales

_REACH = 0.93  # tolerances. More keeps sharper tips, but later moves then take walls too far
# In bands of wall. More holds shallow corners from sliding, but blunts the sharp ones.
_PULL_OF_VERTEX = 0.1
_PULL_OF_CURVE = 1.5  # likewise, where a curve ends, which would hook after a sliding corner
_SHORTEST_WALL = 0.15  # of its staircase: where borders cross, a short one must stay between them
_NEARBY_EDGES = 4


@kernel
def corner_places(
    points: Points,
    bounds: Ints,
    junction: Ints,
    homes: Points,
    scales: Scales,
    leashes: Floats,
    arcs: Ints,
    normals: Points,
    offsets: Floats,
    weights: Floats,
) -> Points:
    """Place each junction. Its lines pull it no farther from its home than its leash.

    The `arcs` are walls, whose lines lie `offsets` along their `normals` from their two ends.
    """
    places, free = _crossings(junction, homes, scales, leashes, arcs, normals, offsets, weights)
    _draw_in_tips(points, bounds, junction, homes, scales, arcs, places)
    _tether(points, bounds, junction, homes, scales, arcs, free, places)
    for arc in arcs:
        first, last = junction[arc, 0], junction[arc, 1]
        chord = homes[last] - homes[first]
        lacking = _SHORTEST_WALL - ((places[last] - places[first]) / chord).real
        if lacking > 0 and (free[first] or free[last]):
            apart = times(chord, lacking / (free[first] + free[last]))
            places[first] -= times(apart, free[first])
            places[last] += times(apart, free[last])
    return places


@helper
def _beyond(vector: complex, scale: complex, limit: float) -> complex:
    """The part of a working vector that is over `limit` tolerances long."""
    length = norm(stretched(vector, scale))
    return times(vector, 1 - limit / length) if length > limit else 0j


@helper
def _crossings(
    junction: Ints,
    homes: Points,
    scales: Scales,
    leashes: Floats,
    arcs: Ints,
    normals: Points,
    offsets: Floats,
    weights: Floats,
) -> tuple[Points, Flags]:
    """The places of least squares, and the junctions that may move."""
    size, free = np.zeros(len(homes)), np.zeros(len(homes), np.bool_)
    skew, places = np.zeros(len(homes), np.complex128), np.zeros(len(homes), np.complex128)
    for arc in range(len(junction)):
        size[junction[arc, 0]] += _PULL_OF_CURVE
        size[junction[arc, 1]] += _PULL_OF_CURVE
    for wall in range(len(arcs)):
        for end in range(2):
            at, normal = junction[arcs[wall], end], normals[wall]
            size[at] += weights[wall] / 2 - _PULL_OF_CURVE
            skew[at] += times(normal * normal, weights[wall] / 2)
            places[at] += times(normal, weights[wall] * offsets[wall, end])
    for at in range(len(homes)):  # solve size·move + skew·conj(move) = pull
        total, pull = size[at] + _PULL_OF_VERTEX, places[at]
        move = times(pull, total) - skew[at] * pull.conjugate()
        move = times(move, 1 / (total * total - norm(skew[at]) ** 2))
        places[at] = homes[at] + (move - _beyond(move, scales[at], leashes[at]))
        free[at] = leashes[at] > 0
    return places, free


@helper
def _draw_in_tips(
    points: Points,
    bounds: Ints,
    junction: Ints,
    homes: Points,
    scales: Scales,
    arcs: Ints,
    places: Points,
) -> None:
    """Bring each corner within reach of a staircase, which an acute one lies far beyond."""
    gaps = places - homes
    for arc in arcs:
        for end in range(2):
            at, tip, step = junction[arc, end], bounds[arc + end] - end, 1 - 2 * end
            for edge in range(min(_NEARBY_EDGES, bounds[arc + 1] - bounds[arc] - 1)):
                start = tip + step * edge
                gap = offset_from(places[at], points[start], points[start + step])
                gaps[at] = gap if norm(gap) < norm(gaps[at]) else gaps[at]
    for at in range(len(homes)):
        places[at] -= _beyond(gaps[at], scales[at], _REACH)


@helper
def _tether(
    points: Points,
    bounds: Ints,
    junction: Ints,
    homes: Points,
    scales: Scales,
    arcs: Ints,
    free: Flags,
    places: Points,
) -> None:
    """Bring the walls within reach of every step, and of each junction's home."""
    nearest, least = np.zeros(len(homes), np.int64), np.full(len(homes), np.inf)
    for arc in arcs:
        first, last = junction[arc, 0], junction[arc, 1]
        for at in first, last:
            gap = norm(offset_from(homes[at], places[first], places[last]))
            if gap < least[at]:
                nearest[at], least[at] = arc, gap
    for arc in arcs:
        first, last = junction[arc, 0], junction[arc, 1]
        start, stop = bounds[arc], bounds[arc + 1] - 1
        for at in range(start + (nearest[first] != arc), stop + (nearest[last] == arc)):
            share = nearest_on(points[at], places[first], places[last])
            if start < at < stop and not 0 < share < 1:  # it lies beside the next wall
                continue
            gap = points[at] - places[first] - times(places[last] - places[first], share)
            pull = _beyond(gap, scales[first], _REACH)
            one, other = (1 - share) * free[first], share * free[last]
            leverage = one * one + other * other
            if pull and leverage > 0.2:
                places[first] += times(pull, one / leverage)
                places[last] += times(pull, other / leverage)
