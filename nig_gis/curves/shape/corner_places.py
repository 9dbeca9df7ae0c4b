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
    free: Flags,
    arcs: Ints,
    normals: Points,
    offsets: Floats,
    weights: Floats,
) -> Points:
    """Place the `free` junctions, and leave the others at their homes.

    The `arcs` are walls, whose lines lie `offsets` along their `normals` from their two ends.
    """
    places = _crossings(junction, homes, free, arcs, normals, offsets, weights)
    _draw_in_tips(points, bounds, junction, scales, free, places)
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
def _beyond(vector: complex, scale: complex) -> complex:
    """The part of a working vector that is out of reach."""
    length = norm(stretched(vector, scale))
    return times(vector, 1 - _REACH / length) if length > _REACH else 0j


@helper
def _crossings(
    junction: Ints,
    homes: Points,
    free: Flags,
    arcs: Ints,
    normals: Points,
    offsets: Floats,
    weights: Floats,
) -> Points:
    """The places of least squares."""
    size = np.zeros(len(homes))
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
        places[at] = homes[at] + times(move, free[at] / (total * total - norm(skew[at]) ** 2))
    return places


@helper
def _draw_in_tips(
    points: Points, bounds: Ints, junction: Ints, scales: Scales, free: Flags, places: Points
) -> None:
    """Bring each corner within reach of all its staircases but one, and so of every ring there."""
    gaps = np.zeros((len(places), 2), np.complex128)  # the widest, and the next
    for arc in range(len(junction)):
        for end in range(2):
            at, tip, step = junction[arc, end], bounds[arc + end] - end, 1 - 2 * end
            least = places[at] - points[tip]
            if not free[at] or norm(stretched(least, scales[at])) <= _REACH:
                continue
            for edge in range(min(_NEARBY_EDGES, bounds[arc + 1] - bounds[arc] - 1)):
                start = tip + step * edge
                gap = offset_from(places[at], points[start], points[start + step])
                least = gap if norm(gap) < norm(least) else least
            for rank in range(2):
                if norm(least) > norm(gaps[at, rank]):
                    least, gaps[at, rank] = gaps[at, rank], least
    for at in range(len(places)):
        places[at] -= _beyond(gaps[at, 1], scales[at])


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
            pull = _beyond(gap, scales[first])
            one, other = (1 - share) * free[first], share * free[last]
            leverage = one * one + other * other
            if pull and leverage > 0.2:
                places[first] += times(pull, one / leverage)
                places[last] += times(pull, other / leverage)
