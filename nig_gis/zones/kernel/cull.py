"""Narrow a disc's lists of edges, corners, features and walls to a smaller disc inside it.

Distances change by at most the radius across a disc, so values at its centre bound them all.
"""

import math

import numpy as np

from nig_gis.core.kernels import helper
from nig_gis.zones.kernel.scene import (
    AX,
    AY,
    BX,
    BY,
    CORNERS,
    COS_A,
    COS_B,
    OUTLINE,
    PATCH_FADE,
    PATCH_LAG,
    PATCH_RADIUS,
    SHAPES,
    SIN_A,
    SIN_B,
    SLACK,
    WALLS,
    Floats,
    Lists,
    Query,
    Scene,
    behind_wall,
    frame,
    in_wedge,
    larger,
    smaller,
)

# How far the best wall can trail the mitred distance: 1 - cos(21°) of the distance outside, in
# the wedge of a gentle bend, and √5 of the depth inside, behind a reflex corner.
_TRAIL_OUTSIDE, _TRAIL_INSIDE = 0.07, 2.24


@helper
def narrow(scene: Scene, query: Query, lists: Lists, depth: int, found: Floats) -> None:
    """Fill the lists at `depth`, whose disc is set, from those one level up."""
    radius = lists.disc[depth, 2]
    nearest, inside = _measure_edges(scene, lists, depth, OUTLINE, found)
    distance = math.inf if nearest < 0 else found[nearest, 2]
    signed = -distance if inside else distance
    deep = signed + radius < -query.reach - query.inset
    kept = 0 if deep else _keep_edges(lists, depth, OUTLINE, nearest, found, OUTLINE)
    shapes = lists.shapes[depth]
    shapes[0, 0], shapes[0, 1], shapes[0, 2] = 0, inside, kept
    lists.count[depth, SHAPES], lists.count[depth, WALLS], lists.count[depth, CORNERS] = 1, 0, 0
    if signed - radius > query.max_distance:
        return
    mitred = signed
    if signed + radius > 0:
        mitred = _keep_corners(scene, lists, depth, signed, found)
    if not deep:
        _keep_walls(scene, query, lists, depth, signed, mitred, found)
    spare = query.reach - larger(mitred - radius, 0.0)
    if spare >= 0:
        _keep_features(scene, lists, depth, spare, found)


@helper
def _measure_edges(
    scene: Scene, lists: Lists, depth: int, slot: int, found: Floats
) -> tuple[int, bool]:
    """Put the vector and distance to each of a shape's edges in `found`.

    Returns the nearest, and whether the centre is in the shape: the parent's centre was, unless
    the way between them crosses an odd number of edges.
    """
    x, y = lists.disc[depth, 0], lists.disc[depth, 1]
    back_x, back_y = lists.disc[depth - 1, 0] - x, lists.disc[depth - 1, 1] - y
    inside = lists.shapes[depth - 1, slot, 1] != 0
    start = lists.shapes[depth - 1, slot - 1, 2] if slot else 0
    nearest, least = -1, math.inf
    for i in range(start, lists.shapes[depth - 1, slot, 2]):
        edge = lists.edges[depth - 1, i]
        ax, ay = scene.edges[edge, AX] - x, scene.edges[edge, AY] - y
        bx, by = scene.edges[edge, BX] - x, scene.edges[edge, BY] - y
        dx, dy = bx - ax, by - ay
        share = smaller(larger(-(ax * dx + ay * dy) / (dx * dx + dy * dy), 0.0), 1.0)
        foot_x, foot_y = ax + share * dx, ay + share * dy
        distance = math.sqrt(foot_x * foot_x + foot_y * foot_y)
        found[i, 0], found[i, 1], found[i, 2] = foot_x, foot_y, distance
        nearest = i if distance < least else nearest
        least = smaller(distance, least)
        straddles = (back_x * ay > back_y * ax) != (back_x * by > back_y * bx)
        parted = (ax * dy > ay * dx) != ((ax - back_x) * dy > (ay - back_y) * dx)
        inside ^= straddles & parted
    return nearest, inside


@helper
def _keep_edges(lists: Lists, depth: int, slot: int, nearest: int, found: Floats, kept: int) -> int:
    """Append the edges that cross the disc, or that can be the nearest somewhere in it."""
    radius = lists.disc[depth, 2]
    start = lists.shapes[depth - 1, slot - 1, 2] if slot else 0
    for i in range(start, lists.shapes[depth - 1, slot, 2]):
        lists.edges[depth, kept] = lists.edges[depth - 1, i]
        kept += can_catch_up(found, i, nearest, radius)
    return kept


@helper
def can_catch_up(feet: Floats, rival: int, best: int, radius: float) -> bool:
    """Whether an edge can cross a disc, or be nearer than the best edge somewhere in it.

    A row of `feet` is the vector between the disc's centre and an edge, and its length.
    """
    distance, least = feet[rival, 2], feet[best, 2]
    # Two distances drift apart only as fast as the directions to their edges differ.
    lead = distance - least - radius * radius / (2 * least)
    cosine = (feet[rival, 0] * feet[best, 0] + feet[rival, 1] * feet[best, 1]) / (distance * least)
    closes = (lead <= 0) | (lead * lead <= 2 * radius * radius * (1 - cosine))
    return (distance <= radius) | ((distance <= least + 2 * radius) & closes)


@helper
def _keep_features(scene: Scene, lists: Lists, depth: int, spare: float, found: Floats) -> None:
    """Keep the features that can come within `spare` of being the nearest."""
    radius = lists.disc[depth, 2]
    shapes, count = lists.shapes[depth], lists.count[depth - 1, SHAPES]
    least = math.inf
    for slot in range(1, count):
        nearest, inside = _measure_edges(scene, lists, depth, slot, found)
        shapes[slot, 0], shapes[slot, 1] = nearest, inside  # Parked until the second pass.
        least = smaller(least, 0.0 if inside else found[nearest, 2])
    listed, kept = 1, np.int64(shapes[0, 2])
    for slot in range(1, count):
        nearest, inside = shapes[slot, 0], shapes[slot, 1] != 0
        distance = math.inf if nearest < 0 else found[nearest, 2]
        if not inside and distance - radius > least + radius + spare:
            continue
        if not inside or distance <= radius:
            kept = _keep_edges(lists, depth, slot, np.int64(nearest), found, kept)
        shapes[listed, 0] = lists.shapes[depth - 1, slot, 0]
        shapes[listed, 1], shapes[listed, 2] = inside, kept
        listed += 1
    if listed == 2:  # A feature with no rival is the nearest at any distance.
        shapes[1, 1], shapes[1, 2] = True, shapes[0, 2]
    lists.count[depth, SHAPES] = listed


@helper
def _keep_corners(scene: Scene, lists: Lists, depth: int, signed: float, found: Floats) -> float:
    """Keep the corners that can set the mitred distance, and return that at the centre."""
    x, y, radius = lists.disc[depth, 0], lists.disc[depth, 1], lists.disc[depth, 2]
    count = lists.count[depth - 1, CORNERS]
    mitred = signed
    for i in range(count):
        wall = lists.corners[depth - 1, i]
        s, _, past = frame(scene.walls, wall, x, y)
        cos, sin = scene.walls[wall, COS_B], scene.walls[wall, SIN_B]
        mitre = larger(s, s * cos + past * sin)
        mitred = smaller(mitred, mitre if in_wedge(s, past, cos, sin) else math.inf)
        near_wedge = (past >= -radius) & (s * sin - past * cos >= -radius)
        found[i, 0] = mitre if near_wedge else math.inf
    kept = 0
    for i in range(count):
        lists.corners[depth, kept] = lists.corners[depth - 1, i]
        kept += found[i, 0] <= smaller(mitred + 2 * radius, signed + 2 * radius)
    lists.count[depth, CORNERS] = kept
    return mitred


@helper
def _keep_walls(
    scene: Scene,
    query: Query,
    lists: Lists,
    depth: int,
    signed: float,
    mitred: float,
    found: Floats,
) -> None:
    """Keep the walls whose score can come within reach of the best one."""
    x, y, radius = lists.disc[depth, 0], lists.disc[depth, 1], lists.disc[depth, 2]
    walls, count = scene.walls, lists.count[depth - 1, WALLS]
    drift = 2 * radius
    best, slack, floor = math.inf, 0.0, math.inf
    for i in range(count):
        wall = lists.walls[depth - 1, i]
        s, past_a, past_b = frame(walls, wall, x, y)
        if walls[wall, PATCH_RADIUS]:
            past = larger(larger(past_a, past_b), 0.0)
            away = math.sqrt(s * s + past * past)
            fade = PATCH_FADE * larger(away - radius - walls[wall, PATCH_RADIUS], 0.0)
            found[i, 0] = PATCH_LAG * larger(away - larger(signed, 0.0) - drift, 0.0) + fade
        else:
            ends = walls[wall, COS_A], walls[wall, SIN_A], walls[wall, COS_B], walls[wall, SIN_B]
            m, g = behind_wall(s, past_a, past_b, ends)
            aside, beyond = larger(mitred, m) - s, g - larger(signed, 0.0)
            found[i, 0] = larger(aside - drift, 0.0) + larger(beyond - drift, 0.0)
            best = smaller(best, aside + drift + larger(beyond + drift, 0.0))
        floor = smaller(floor, found[i, 0])
        slack = larger(slack, walls[wall, SLACK])
    # Inside, the depth itself uses up the reach, and past the reach no face counts.
    outside = larger(signed + radius, 0.0)
    inside = smaller(larger(radius - signed, 0.0), query.reach + query.inset)
    trail = 3 * slack + larger(_TRAIL_OUTSIDE * outside, (_TRAIL_INSIDE - 1) * inside)
    sunk = smaller(signed + radius + query.inset, 0.0)
    limit = larger(smaller(best + sunk, trail) + query.reach, floor)
    kept = 0
    for i in range(count):
        lists.walls[depth, kept] = lists.walls[depth - 1, i]
        kept += found[i, 0] <= limit
    lists.count[depth, WALLS] = kept
