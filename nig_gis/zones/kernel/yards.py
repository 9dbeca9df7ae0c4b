"""The softmax over a feature's own walls, at points inside it: its yards.

A wall's logit is −k times its distance. In a convex feature the walls run on past the corners,
which makes that k·s. Elsewhere a wall loses as much again past the bisector at each of its ends,
so that two walls do not tie behind a reflex corner. Either way the nearest wall is the likeliest.
"""

import math
from typing import NamedTuple

import numpy as np

from nig_gis.core.kernels import helper, kernel
from nig_gis.zones.kernel.cull import can_catch_up
from nig_gis.zones.kernel.scene import (
    AX,
    AY,
    BX,
    BY,
    NO_ZONE,
    UX,
    UY,
    Floats,
    Indices,
    Ints,
    Singles,
    dot,
    exp_or_zero,
    frame,
    larger,
    smaller,
)

# Further columns of Yards.edges, for each end: 0 if the edge runs on past it, else 1; 1 if the
# wall ends there, else 0; and the tangent of half the turn, which is positive where convex.
STOPS_A, STOPS_B, ENDS_A, ENDS_B, LEAN_A, LEAN_B = range(UY + 1, UY + 7)

_TILE = 128  # Points that share a list of edges. More cull less often, and keep more edges.
_RUNS = 64 * 4 * _TILE, 8 * 4 * _TILE, 4 * _TILE, _TILE  # The edges are culled for each in turn.


class Yards(NamedTuple):
    """The features' edges, sorted by feature and then by wall."""

    edges: Floats
    wall: Ints
    bounds: Indices  # Of each feature's edges.
    steepness: Floats  # By feature.


@kernel(fastmath={"contract"})
def sweep_yards(
    yards: Yards,
    cutoff: float,
    xy: Floats,
    feature: Ints,
    wall: Ints,
    probability: Singles,
    distance: Floats,
    weights: Singles,
    totals: Floats,
) -> None:
    """Rank each point's walls, and add each wall's share of the points' weights to its totals.

    Points are columns, sorted by feature, and each is best near the one before. `distance` gets
    that to the nearest wall.
    """
    most = 0
    for i in range(len(feature)):
        most = max(most, yards.bounds[feature[i] + 1] - yards.bounds[feature[i]])
    lists, counts = np.empty((len(_RUNS) + 1, most), np.intp), np.zeros(len(_RUNS) + 1, np.intp)
    feet, walls = np.empty((most, 3)), np.empty(most, np.int32)
    cost, mass = np.empty((most + 1, _TILE)), np.empty((most + 1, _TILE), np.float32)
    first = last = start = 0
    while start < len(feature):
        own = feature[start]
        if start == last:
            first, counts[0] = start, yards.bounds[own + 1] - yards.bounds[own]
            while last < len(feature) and feature[last] == own:
                last += 1
            for j in range(counts[0]):
                lists[0, j] = yards.bounds[own] + j
        for level, run in enumerate(_RUNS):
            if (start - first) % run == 0:
                disc = _disc(xy, start, min(start + run, last))
                wider, reach = lists[level, : counts[level]], cutoff / yards.steepness[own]
                counts[level + 1] = _narrow(yards, wider, disc, reach, feet, lists[level + 1])
        stop = min(start + _TILE, last)
        x, y = xy[0, start:stop], xy[1, start:stop]
        rows = _costs(yards, lists[-1, : counts[-1]], x, y, cost, walls)
        _share_out(cost, rows, len(x), yards.steepness[own], cutoff, mass)
        for i in range(len(x)):
            distance[start + i] = cost[0, i]
        for row in range(rows):
            for layer in range(len(weights)):
                totals[walls[row], layer] += dot(mass[row + 1], weights[layer, start:stop])
        for rank in range(len(wall)):
            _rank(cost, mass, walls[:rows], wall[rank, start:stop], probability[rank, start:stop])
        start = stop


@helper
def _disc(xy: Floats, start: int, stop: int) -> tuple[float, float, float]:
    west = south = math.inf
    east = north = -math.inf
    for i in range(start, stop):
        west, east = smaller(xy[0, i], west), larger(xy[0, i], east)
        south, north = smaller(xy[1, i], south), larger(xy[1, i], north)
    return (west + east) / 2, (south + north) / 2, 0.51 * math.hypot(east - west, north - south)


@helper
def _narrow(
    yards: Yards,
    listed: Indices,
    disc: tuple[float, float, float],
    reach: float,
    feet: Floats,
    kept: Indices,
) -> int:
    """Keep the edges that can be their wall's nearest, and within reach of the nearest of all."""
    x, y, radius = disc
    edges, least = yards.edges, math.inf
    for j, edge in enumerate(listed):
        s, past_a, past_b = frame(edges, edge, x, y)
        along = larger(past_b * edges[edge, STOPS_B], 0.0)
        along -= larger(past_a * edges[edge, STOPS_A], 0.0)
        ux, uy = edges[edge, UX], edges[edge, UY]
        feet[j, 0], feet[j, 1] = along * ux - s * uy, along * uy + s * ux
        feet[j, 2] = math.sqrt(s * s + along * along)
        least = smaller(feet[j, 2], least)
    count = start = 0
    while start < len(listed):
        stop, best = start, -1
        while stop < len(listed) and yards.wall[listed[stop]] == yards.wall[listed[start]]:
            is_inner = edges[listed[stop], ENDS_A] + edges[listed[stop], ENDS_B] == 0
            best = stop if is_inner and (best < 0 or feet[stop, 2] < feet[best, 2]) else best
            stop += 1
        for j in range(start, stop):
            can_lead = best < 0 or can_catch_up(feet, j, best, radius)
            kept[count] = listed[j]
            count += can_lead and feet[j, 2] <= least + 2 * radius + reach
        start = stop
    return count


@helper
def _costs(yards: Yards, listed: Indices, x: Floats, y: Floats, cost: Floats, walls: Ints) -> int:
    """Fill a row of `cost` for each wall, from row 1 on, and count the walls."""
    edges, rows = yards.edges, 0
    for edge in listed:
        if rows == 0 or yards.wall[edge] != walls[rows - 1]:
            walls[rows] = yards.wall[edge]
            rows += 1
            for i in range(len(x)):
                cost[rows, i] = math.inf
        row, line = cost[rows], edges[edge]
        ax, ay, ux, uy = line[AX], line[AY], line[UX], line[UY]
        length = (line[BX] - ax) * ux + (line[BY] - ay) * uy
        stops_a, ends_a, lean_a = line[STOPS_A], line[ENDS_A], line[LEAN_A]
        stops_b, ends_b, lean_b = line[STOPS_B], line[ENDS_B], line[LEAN_B]
        for i in range(len(x)):
            s, along = (y[i] - ay) * ux - (x[i] - ax) * uy, (x[i] - ax) * ux + (y[i] - ay) * uy
            past_a, past_b = larger(-along, 0.0) * stops_a, larger(along - length, 0.0) * stops_b
            beyond = ends_a * smaller(larger(past_a - s * lean_a, 0.0), past_a)
            beyond += ends_b * smaller(larger(past_b - s * lean_b, 0.0), past_b)
            row[i] = smaller(math.sqrt(s * s + (past_a + past_b) ** 2) + beyond, row[i])
    return rows


@helper
def _share_out(
    cost: Floats, rows: int, count: int, steepness: float, cutoff: float, mass: Singles
) -> None:
    """Turn costs into probabilities. Row 0 gets the least cost, and the sum of weights."""
    least, total, floor = cost[0], mass[0], np.float32(-min(cutoff, 80.0))
    for i in range(count):
        least[i], total[i] = math.inf, 0
    for row in range(1, rows + 1):
        for i in range(count):
            least[i] = smaller(cost[row, i], least[i])
    for row in range(1, rows + 1):
        for i in range(count):
            mass[row, i] = exp_or_zero(np.float32(steepness * (least[i] - cost[row, i])), floor)
            total[i] += mass[row, i]
    for row in range(1, rows + 1):
        for i in range(count):
            mass[row, i] /= total[i]


@helper
def _rank(cost: Floats, mass: Singles, walls: Ints, wall: Ints, probability: Singles) -> None:
    """Give each point the wall that costs least, and strike that out."""
    for i in range(len(wall)):
        best, least = 0, math.inf
        for row in range(1, len(walls) + 1):
            best = row if cost[row, i] < least else best
            least = smaller(cost[row, i], least)
        wall[i], probability[i] = (walls[best - 1], mass[best, i]) if best else (NO_ZONE, np.nan)
        cost[best, i] = math.inf
