"""Chosen members' log probabilities, from their own geometry, so that no culling makes them -∞."""

import math
from dataclasses import replace

import numpy as np

from nig_gis.core.kernels import helper, kernel, over_ranges
from nig_gis.zones.kernel.field import STEEPEST, Field
from nig_gis.zones.kernel.scene import (
    AX,
    AY,
    BX,
    BY,
    COS_A,
    COS_B,
    PATCH_RADIUS,
    SIN_A,
    SIN_B,
    Floats,
    Indices,
    Scene,
    distance_to,
    frame,
    wall_score,
)
from nig_gis.zones.kernel.tile import TERMS

_UNKNOWN = 1e17  # The kernels leave a term at least this large when they cull all that sets it.


def log_probabilities(field: Field, xy: Floats, members: Indices) -> Floats:
    """An array of shape (points, members); NaN where xy is."""
    signed, mitred, best_face, best_feature, scale = _terms(field, xy)
    outside = np.maximum(signed, 0)
    # In a closed sliver the nearest feature is a little way off, though the point is inside.
    nearest = np.where(best_feature > -_UNKNOWN, np.maximum(mitred, 0) - best_feature, 0)
    best_feature = np.maximum(mitred, 0) - np.maximum(nearest, outside)
    points = np.column_stack([xy, mitred, outside, best_face, best_feature])
    scene, lead = field.scene, np.empty((len(xy), len(members)))
    walls = np.searchsorted(scene.wall_member, np.column_stack([members, members + 1]))
    grain = max(1, (1 << 16) // len(members))
    over_ranges(_leads, len(xy), scene, members, walls, points, lead, grain=grain)
    lead *= np.minimum(field.steepness[members], STEEPEST)
    lead += np.log(scale)[:, None]
    return lead


def _terms(field: Field, xy: Floats) -> Floats:
    """D, T, the best face's and feature's scores, and 1 / the sum of the weights."""
    terms = replace(field, terms=True).at_points(xy, bands=len(TERMS)).bands[:, 0].astype(float)
    # Deep inside, the faces that would set the best score have been culled.
    if (deep := terms[0] < -field.reach / 3).any() and field.cutoff < 1e200:
        wider = replace(field, cutoff=8 * field.cutoff, span=field.span or 4 * field.reach)
        terms[:, deep] = _terms(wider, xy[deep])
    return terms


@kernel(_nrt=False)
def _leads(
    start: int,
    stop: int,
    scene: Scene,
    members: Indices,
    walls: Indices,
    points: Floats,
    lead: Floats,
) -> None:
    """Each member's logit over its steepness."""
    lines = scene.walls
    for i in range(start, stop):
        x, y, mitred, outside = points[i, 0], points[i, 1], points[i, 2], points[i, 3]
        for j, member in enumerate(members):
            if member < len(scene.shape_stop) - 1:
                lead[i, j] = min(-_distance_to_feature(scene, member, x, y) - points[i, 5], 0.0)
                continue
            best = -math.inf
            for wall in range(walls[j, 0], walls[j, 1]):
                s, past_a, past_b = frame(lines, wall, x, y)
                line = lines[wall]
                ends = line[COS_A], line[SIN_A], line[COS_B], line[SIN_B]
                q = wall_score(s, past_a, past_b, ends, line[PATCH_RADIUS], mitred, outside)
                best = max(q, best)
            lead[i, j] = min(best - points[i, 4], 0.0)


@helper
def _distance_to_feature(scene: Scene, feature: int, x: float, y: float) -> float:
    edges, least, inside = scene.edges, math.inf, False
    for edge in range(scene.shape_stop[feature], scene.shape_stop[feature + 1]):
        least = min(distance_to(edges, edge, x, y), least)
        ax, ay = edges[edge, AX] - x, edges[edge, AY] - y
        bx, by = edges[edge, BX] - x, edges[edge, BY] - y
        inside ^= ((ay > 0) != (by > 0)) & ((ax * by > ay * bx) == (by > 0))
    return 0.0 if inside else least
