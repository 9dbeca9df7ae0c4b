"""What each wall sees of the streets, by rays cast outward from places along it."""

import math
from typing import NamedTuple

import numpy as np

from nig_gis.core.kernels import helper, kernel
from nig_gis.zones.kernel.index import STACK, Index, first_hit, gather
from nig_gis.zones.kernel.scene import AX, AY, BX, BY, UX, UY, Floats, Indices, distance_to, frame

# Columns of the result. SHARE is that of the wall's rays which reach the street.
STREET, SETBACK, SHARE = range(3)

_FEWEST_RAYS, _MOST_RAYS = 3, 64  # More rays measure frontage more finely, and take longer.
# A street that runs away from a wall is not before it. A wider angle finds the fronts on bends, and
# takes more side walls for fronts.
_ALONGSIDE = math.cos(math.radians(45))
# The cosine below which an edge is a step in its wall, and casts no rays. More skips curved parts
# of the wall too.
_FORWARD = 0.2


class Scenery(NamedTuple):
    """What rays can meet."""

    streets: Index
    name: Indices  # A number for the name of each of the streets' edges, in the index's order.
    solids: Index
    size: float  # That of a usual feature.


@kernel
def look_out(
    start: int,
    stop: int,
    edges: Floats,
    bounds: Indices,
    normal: Floats,
    reach: Floats,
    scenery: Scenery,
    seen: Floats,
) -> None:
    """Fill a row of `seen` for each wall that sees a street within its reach."""
    stack = np.empty(STACK, np.intp)
    names, distances = np.empty(_MOST_RAYS, np.intp), np.empty(_MOST_RAYS)
    for wall in range(start, stop):
        nx, ny, total = normal[wall, 0], normal[wall, 1], 0.0
        for edge in range(bounds[wall], bounds[wall + 1]):
            total += _frontal_length(edges, edge, nx, ny)
        rays = min(max(int(8 * total / scenery.size), _FEWEST_RAYS), _MOST_RAYS)
        along, hits = total / rays / 2, 0
        for edge in range(bounds[wall], bounds[wall + 1] if reach[wall] and total else 0):
            length = _frontal_length(edges, edge, nx, ny)
            while along < length:
                x = edges[edge, AX] + along * edges[edge, UX]
                y = edges[edge, AY] + along * edges[edge, UY]
                name, distance = _cast(scenery, x, y, nx, ny, reach[wall], stack)
                if name >= 0:
                    at = hits
                    while at and distances[at - 1] > distance:
                        names[at], distances[at], at = names[at - 1], distances[at - 1], at - 1
                    names[at], distances[at], hits = name, distance, hits + 1
                along += total / rays
            along -= length
        if hits:
            name, setback, count = _vote(names[:hits], distances[:hits], scenery.size)
            seen[wall, STREET], seen[wall, SETBACK], seen[wall, SHARE] = name, setback, count / rays


@kernel
def run_on(ends: Floats, streets: Index, solids: Index, touch: float, most: float) -> Floats:
    """How far each street's end (x, y, dx, dy) can go straight on; 0 unless it is a dead end."""
    stack, found = np.empty(STACK, np.intp), np.empty(len(streets.edges), np.intp)
    length = np.zeros(len(ends))
    for i in range(len(ends)):
        x, y, dx, dy = ray = ends[i, 0], ends[i, 1], ends[i, 2], ends[i, 3]
        goes_on = False
        for edge in found[: gather(streets, x, y, touch, stack, found)]:
            # The street's own last edges run up to the end from behind, and no other need.
            line = streets.edges[edge]
            ahead = max(
                (line[AX] - x) * dx + (line[AY] - y) * dy, (line[BX] - x) * dx + (line[BY] - y) * dy
            )
            is_own = ahead < touch / 100 and abs(line[UX] * dx + line[UY] * dy) > _ALONGSIDE
            goes_on |= not is_own and distance_to(streets.edges, edge, x, y) <= touch
        if not goes_on:
            beyond = x + touch * dx, y + touch * dy, dx, dy
            reach = first_hit(streets, beyond, most, np.bool_(False), stack)[1]
            length[i] = first_hit(solids, ray, reach, np.bool_(False), stack)[1]
    return length


@helper
def _frontal_length(edges: Floats, edge: int, nx: float, ny: float) -> float:
    forward = edges[edge, UX] * ny - edges[edge, UY] * nx > _FORWARD
    return -frame(edges, edge, edges[edge, AX], edges[edge, AY])[2] * forward


@helper
def _cast(
    scenery: Scenery, x: float, y: float, nx: float, ny: float, reach: float, stack: Indices
) -> tuple[int, float]:
    """The name of the street that a ray reaches, or -1, and how far that is."""
    # A street that was drawn along the wall itself may lie a little behind it.
    slack, streets = scenery.size / 50, scenery.streets
    ray = x - slack * nx, y - slack * ny, nx, ny
    edge, far = first_hit(streets, ray, reach + slack, np.bool_(False), stack)
    if edge < 0 or abs(streets.edges[edge, UX] * ny - streets.edges[edge, UY] * nx) < _ALONGSIDE:
        return -1, 0.0
    blocked = first_hit(scenery.solids, (x, y, nx, ny), far - 2 * slack, np.bool_(True), stack)[0]
    return -1 if blocked >= 0 else scenery.name[edge], max(far - slack, 0.0)


@helper
def _vote(names: Indices, distances: Floats, size: float) -> tuple[int, float, int]:
    """The street that rays favour, the shorter the more; their median length; and their number.

    The rays are sorted by length.
    """
    best, most, count = 0, 0.0, 0
    for first in range(len(names)):
        weight, rays = 0.0, 0
        for ray in range(first, len(names)):
            if names[ray] == names[first] and distances[ray] < 2 * distances[first] + size:
                weight, rays = weight + 1 / (distances[ray] + size / 4), rays + 1
        if weight > most:
            best, most, count = first, weight, rays
    ray, left = best, count // 2
    while left:
        ray += 1
        left -= names[ray] == names[best]
    return names[best], distances[ray], count
