"""The wall that an observer stands at, given an uncertain position and perhaps a heading.

Every stretch of wall is as likely as any other beforehand. The likelihood is the position's
Gaussian integrated along each edge, times that of the heading.
"""

import math
from typing import NamedTuple

import numpy as np

from nig_gis.core.errors import LimitError
from nig_gis.core.kernels import helper, kernel, over_ranges
from nig_gis.zones.kernel.index import STACK, Index, gather, index_edges, nearby_order, nearest
from nig_gis.zones.kernel.scene import NO_ZONE, UX, UY, Floats, Indices, Ints, frame
from nig_gis.zones.walls.model import Walls
from nig_gis.zones.walls.pieces import NONE

MOST_PAIRS = 2_000_000_000  # Of a point and an edge within its reach.

# Past this, an edge weighs under 1/25,000 of the nearest. The work grows with its square.
_SIGMAS = 4.5
# Of a phone's compass, and of where one looks. A smaller angle tells walls apart better, and is
# more often sure of the wrong one.
_CONCENTRATION = 1 / math.radians(20) ** 2
# The likelihood of a heading that has nothing to do with the wall, beside 1. More forgives wrong
# headings, and learns less from right ones.
_ASTRAY = 0.002


class Candidates(NamedTuple):
    """The edges of the walls that one can stand at. All but `walls` are in the index's order."""

    edges: Index
    wall: Indices
    is_shared: np.ndarray
    sight: Floats  # The east and north parts of the way to look at the edge, and at its wall.
    walls: int


def likeliest_walls(
    walls: Walls, xy: Floats, sigma: Floats, heading: Floats, top: int
) -> tuple[Ints, Floats]:
    """Walls and probabilities by rank; a NaN heading is unknown, and NaN points get no wall."""
    candidates, known = _candidates(walls), np.flatnonzero(np.isfinite(xy).all(axis=1))
    rows = known[nearby_order(xy[known])]
    angle = np.radians(heading[rows])
    points = np.column_stack([xy[rows], sigma[rows], np.sin(angle), np.cos(angle)])
    wall, chance = np.full((top, len(xy)), NO_ZONE, np.int32), np.full((top, len(xy)), np.nan)
    if (stride := len(rows) // 64) > 1:
        trial = _weigh(
            0, 64, candidates, points[::stride].copy(), rows[::stride].copy(), wall, chance
        )
        if trial * stride > MOST_PAIRS:
            raise LimitError(
                f"The points are near about {trial * stride:,} edges in all, past the limit of"
                f" {MOST_PAIRS:,}: check accuracy's unit, or drop the least accurate points."
            )
    over_ranges(_weigh, len(rows), candidates, points, rows, wall, chance, grain=1 << 13)
    return wall, chance


def _candidates(walls: Walls) -> Candidates:
    """Exposed walls; and in a layer with no gaps to stand in, shared ones from the inside."""
    layout = walls.layout
    rows = np.flatnonzero((layout.face != NONE)[layout.edge_wall] | walls.is_coverage)
    index = index_edges(layout.edges[rows])
    wall = layout.edge_wall[rows[index.row]]
    is_shared = layout.face[wall] == NONE
    outward = np.radians(walls.azimuth[wall]) + np.pi * ~is_shared
    bend = np.angle((layout.heading[wall] @ [1, 1j]) / (index.edges[:, UX : UY + 1] @ [1, 1j]))
    own = outward + bend * walls.classes.handedness
    sight = np.column_stack([np.sin(own), np.cos(own), np.sin(outward), np.cos(outward)])
    return Candidates(index, wall, is_shared, sight, len(layout.feature))


@kernel
def _weigh(
    start: int,
    stop: int,
    candidates: Candidates,
    points: Floats,
    rows: Indices,
    wall: Ints,
    chance: Floats,
) -> int:
    """Rank the walls of points (x, y, sigma, east, north), and count the edges looked at."""
    index, stack = candidates.edges, np.empty(STACK, np.intp)
    found, listed = np.empty(len(index.edges), np.intp), np.empty(candidates.walls, np.intp)
    mass, edge, pairs = np.zeros(candidates.walls), np.intp(-1), 0
    for i in range(start, stop):
        x, y, sigma = points[i, 0], points[i, 1], points[i, 2]
        edge, least = nearest(index, x, y, math.inf, edge, stack)
        sigma = max(sigma, least * 1e-6)  # Rounding in the distances must not decide.
        reach, count, total = math.hypot(least, _SIGMAS * sigma), 0, 0.0
        near = found[: gather(index, x, y, reach, stack, found)]
        for other in near:
            weight = _position_weight(candidates, other, x, y, sigma, least)
            if weight > 0:
                weight *= _heading_weight(candidates.sight[other], points[i, 3], points[i, 4])
                own = candidates.wall[other]
                if mass[own] == 0:
                    listed[count], count = own, count + 1
                mass[own], total = mass[own] + weight, total + weight
        for rank in range(min(count, len(wall))):
            for j in range(rank + 1, count):
                if mass[listed[j]] > mass[listed[rank]]:
                    listed[j], listed[rank] = listed[rank], listed[j]
            wall[rank, rows[i]], chance[rank, rows[i]] = listed[rank], mass[listed[rank]] / total
        for j in range(count):
            mass[listed[j]] = 0
        pairs += len(near)
    return pairs


@helper
def _position_weight(
    candidates: Candidates, edge: int, x: float, y: float, sigma: float, least: float
) -> float:
    """The Gaussian's integral along an edge, over its value at the nearest place on any edge."""
    s, past_a, past_b = frame(candidates.edges.edges, edge, x, y)
    unit = 1 / (sigma * math.sqrt(2))
    s, near, far = s * unit, max(past_a, past_b) * unit, -min(past_a, past_b) * unit
    lag = s * s + max(near, 0.0) ** 2 - (least * unit) ** 2
    if lag > _SIGMAS**2 / 2:
        return 0.0
    if near < 20:
        along = (math.erfc(near) - math.erfc(far)) * math.exp(max(near, 0.0) ** 2 - lag)
    else:  # Far in the tail, where erfc would underflow, it is exp(−x²) / (x √π).
        along = (1 / near - math.exp(near**2 - far**2) / far) * math.exp(-lag) / math.sqrt(math.pi)
    # The two rows of a shared wall lie together, so only the observer's side tells them apart.
    return along * max(math.erfc(s), 1e-30) if candidates.is_shared[edge] else along


@helper
def _heading_weight(sight: Floats, east: float, north: float) -> float:
    """A von Mises likelihood: one looks straight at the nearest edge, or at the wall as a whole."""
    if math.isnan(east):
        return 1.0
    at_edge = math.exp(_CONCENTRATION * (east * sight[0] + north * sight[1] - 1))
    at_wall = math.exp(_CONCENTRATION * (east * sight[2] + north * sight[3] - 1))
    return (at_edge + at_wall) / 2 + _ASTRAY
