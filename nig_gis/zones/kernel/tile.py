"""The softmax at a tile of nearby points, as float32 loops about the tile's centre.

Each loop runs over the points for one edge, corner or wall, so that it vectorises.
"""

from typing import NamedTuple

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
    NO_ZONE,
    ONE,
    OUTLINE,
    PATCH_RADIUS,
    SHAPES,
    SIN_A,
    SIN_B,
    UX,
    UY,
    WALLS,
    ZERO,
    Floats,
    Ints,
    Lists,
    Query,
    Scene,
    Singles,
    exp_or_zero,
    frame,
    in_wedge,
    larger,
    smaller,
    wall_score,
)

# Room for the largest tile, padded so that rows fall on different cache sets.
ROW = 32 * 32 + 16
# Where each row starts in Tile.values and Tile.labels. Fixed offsets show the compiler that rows
# cannot overlap, without which it leaves the longer loops scalar.
#   X, Y                      offsets from the tile's centre; X is scratch once they are used
#   SIGNED, MITRED            the distances D and T
#   AWAY, SIDE, KEY           scratch
#   BEST_FACE, BEST_FEATURE   the score at which each kind of member has a logit of 0
#   SCALE                     1 / the sum of the masses
#   INSIDE, CHANCE            the probability of all interiors, and that of the group in PICK
#   FACE, FEATURE             the group of the best face, and that of the best feature
_STARTS = np.arange(12) * ROW
X, Y, SIGNED, MITRED, AWAY, SIDE, BEST_FACE, BEST_FEATURE, KEY, SCALE, INSIDE, CHANCE = _STARTS
FACE, FEATURE, PICK = _STARTS[:3]
TERMS = SIGNED, MITRED, BEST_FACE, BEST_FEATURE, SCALE

_FAR = np.float32(1e36)
_NAN = np.float32(np.nan)
# Collinear walls can score alike; the label then goes to the one that the point is alongside.
# More would move real borders, and less is lost in float32.
_TIE_BREAK = np.float32(2e-5)

f32 = np.float32


class Tile(NamedTuple):
    """Working space. Arrays of two dimensions have a column per point."""

    values: Singles
    labels: Ints
    score: Singles  # A row per member in play: minus the distance to a feature, or a face's q.
    member: Ints
    mass: Singles  # A row per group in play.
    group: Ints
    row_of_group: Ints


@helper
def weigh(scene: Scene, query: Query, lists: Lists, depth: int, tile: Tile, count: int) -> int:
    """Fill the tile's masses, their SCALE, INSIDE and PICK; return the number of groups in play."""
    _signed_distance(scene, lists, depth, OUTLINE, tile, count)
    _mitred_distance(scene, lists, depth, tile, count)
    features = _score_features(scene, query, lists, depth, tile, count)
    members = _score_faces(scene, query, lists, depth, tile, count, features)
    # A scene without its features can only label, so it has no masses to sum.
    groups = _sum_masses(query, tile, count, features, members * (len(scene.shape_stop) > 1))
    values, labels = tile.values, tile.labels
    inset, max_distance = f32(query.inset), f32(query.max_distance)
    for i in range(count):
        covered = values[SIGNED + i] <= max_distance
        scale = ONE / values[SCALE + i] if covered else _NAN
        values[KEY + i] = values[SCALE + i] - values[INSIDE + i]
        values[SCALE + i] = values[CHANCE + i] = scale  # The winner's weight is exactly 1.
        values[INSIDE + i] = smaller(ONE, values[INSIDE + i] * scale)
    for i in range(count if query.faces_only else 0):
        scale = ONE / larger(values[KEY + i], ONE) if values[SIGNED + i] > -inset else ZERO
        values[SCALE + i] = values[CHANCE + i] = scale + ZERO * values[SCALE + i]  # Keeps NaN.
    for i in range(count):
        face, feature, signed = labels[FACE + i], labels[FEATURE + i], values[SIGNED + i]
        label = face if signed > -inset else feature
        labels[PICK + i] = label if signed <= max_distance else np.int32(NO_ZONE)
    return groups


@helper
def pick_heaviest(tile: Tile, count: int, groups: int, after_pick: bool) -> None:
    """Set PICK and CHANCE to the likeliest group, leaving out earlier picks if `after_pick`."""
    values, labels = tile.values, tile.labels
    for row in range(groups if after_pick else 0):
        group = tile.group[row]
        for i in range(count):
            tile.mass[row, i] = -ONE if labels[PICK + i] == group else tile.mass[row, i]
    for i in range(count):
        values[CHANCE + i], labels[PICK + i] = -ONE, NO_ZONE
    for row in range(groups):
        group = tile.group[row]
        for i in range(count):
            chance = smaller(ONE, tile.mass[row, i] * values[SCALE + i])
            better = (chance > values[CHANCE + i]) & (tile.mass[row, i] >= ZERO)
            values[CHANCE + i] = chance if better else values[CHANCE + i]
            labels[PICK + i] = group if better else labels[PICK + i]
    for i in range(count):
        values[CHANCE + i] = _NAN if values[CHANCE + i] < ZERO else values[CHANCE + i]


@helper
def _local_frame(lines: Floats, line: int, lists: Lists, depth: int) -> tuple[f32, ...]:
    s, past_a, past_b = frame(lines, line, lists.disc[depth, 0], lists.disc[depth, 1])
    return f32(s), f32(past_a), f32(past_b), f32(lines[line, UX]), f32(lines[line, UY])


@helper
def _place(local: tuple[f32, ...], x: f32, y: f32) -> tuple[f32, f32, f32]:
    """`frame` at an offset from the tile's centre."""
    s, past_a, past_b, ux, uy = local
    along = x * ux + y * uy
    return s + y * ux - x * uy, past_a - along, past_b + along


@helper
def _signed_distance(
    scene: Scene, lists: Lists, depth: int, slot: int, tile: Tile, count: int
) -> None:
    """Set AWAY to the distance from a shape, whose sign flips at each edge from the centre."""
    values, edges = tile.values, scene.edges
    x, y, radius = lists.disc[depth, 0], lists.disc[depth, 1], lists.disc[depth, 2]
    side = -ONE if lists.shapes[depth, slot, 1] else ONE
    for i in range(count):
        values[AWAY + i], values[SIDE + i] = _FAR, side
    for j in range(lists.shapes[depth, slot - 1, 2] if slot else 0, lists.shapes[depth, slot, 2]):
        edge = lists.edges[depth, j]
        local = _local_frame(edges, edge, lists, depth)
        for i in range(count):
            s, past_a, past_b = _place(local, values[X + i], values[Y + i])
            past = larger(larger(past_a, past_b), ZERO)
            values[AWAY + i] = smaller(s * s + past * past, values[AWAY + i])
        if larger(abs(local[0]), larger(local[1], local[2])) > radius:
            continue
        ax, ay = f32(edges[edge, AX] - x), f32(edges[edge, AY] - y)
        bx, by = f32(edges[edge, BX] - x), f32(edges[edge, BY] - y)
        for i in range(count):
            px, py = values[X + i], values[Y + i]
            straddles = (px * ay > py * ax) != (px * by > py * bx)
            parted = (_place(local, px, py)[0] > ZERO) != (local[0] > ZERO)
            values[SIDE + i] *= -ONE if straddles & parted else ONE
    for i in range(count):
        values[AWAY + i] = np.sqrt(values[AWAY + i]) * values[SIDE + i]


@helper
def _mitred_distance(scene: Scene, lists: Lists, depth: int, tile: Tile, count: int) -> None:
    values = tile.values
    for i in range(count):
        values[MITRED + i] = values[SIGNED + i] = values[AWAY + i]
    for j in range(lists.count[depth, CORNERS]):
        wall = lists.corners[depth, j]
        local = _local_frame(scene.walls, wall, lists, depth)
        cos, sin = f32(scene.walls[wall, COS_B]), f32(scene.walls[wall, SIN_B])
        for i in range(count):
            s, _, past = _place(local, values[X + i], values[Y + i])
            mitre = larger(s, s * cos + past * sin) if in_wedge(s, past, cos, sin) else _FAR
            values[MITRED + i] = smaller(mitre, values[MITRED + i])


@helper
def _score_features(
    scene: Scene, query: Query, lists: Lists, depth: int, tile: Tile, count: int
) -> int:
    values, labels = tile.values, tile.labels
    for i in range(count):
        values[BEST_FEATURE + i], labels[FEATURE + i] = -_FAR, NO_ZONE
    features = lists.count[depth, SHAPES] - 1
    for row in range(features):
        _signed_distance(scene, lists, depth, row + 1, tile, count)
        tile.member[row] = lists.shapes[depth, row + 1, 0] - 1
        group, on_top = query.group[tile.member[row]], scene.on_top[tile.member[row]]
        for i in range(count):
            score, best = smaller(-values[AWAY + i], ZERO), values[BEST_FEATURE + i]
            tile.score[row, i] = score
            wins = (score > best) | (on_top & (score == best))
            labels[FEATURE + i] = group if wins else labels[FEATURE + i]
            values[BEST_FEATURE + i] = larger(score, best)
    return features


@helper
def _score_faces(
    scene: Scene, query: Query, lists: Lists, depth: int, tile: Tile, count: int, rows: int
) -> int:
    """Append a row of scores per face to the first `rows`, and return the new number of rows."""
    values, labels, walls = tile.values, tile.labels, scene.walls
    for i in range(count):
        values[BEST_FACE + i], values[KEY + i], labels[FACE + i] = -_FAR, -_FAR, NO_ZONE
    row, member = rows - 1, -1
    for j in range(lists.count[depth, WALLS]):
        wall = lists.walls[depth, j]
        if scene.wall_member[wall] != member:
            row, member = row + 1, scene.wall_member[wall]
            tile.member[row] = member
            for i in range(count):
                tile.score[row, i] = -_FAR
        group, radius = query.group[member], f32(walls[wall, PATCH_RADIUS])
        local = _local_frame(walls, wall, lists, depth)
        cos_a, sin_a = f32(walls[wall, COS_A]), f32(walls[wall, SIN_A])
        ends = cos_a, sin_a, f32(walls[wall, COS_B]), f32(walls[wall, SIN_B])
        for i in range(count):
            s, past_a, past_b = _place(local, values[X + i], values[Y + i])
            past, outside = larger(larger(past_a, past_b), ZERO), larger(values[SIGNED + i], ZERO)
            q = wall_score(s, past_a, past_b, ends, radius, values[MITRED + i], outside)
            tile.score[row, i] = larger(q, tile.score[row, i])
            values[BEST_FACE + i] = larger(q, values[BEST_FACE + i])
            key = q - _TIE_BREAK * past
            labels[FACE + i] = group if key > values[KEY + i] else labels[FACE + i]
            values[KEY + i] = larger(key, values[KEY + i])
    return row + 1


@helper
def _sum_masses(query: Query, tile: Tile, count: int, features: int, members: int) -> int:
    """Exponentiate the logits, whose largest is 0, and sum them by group and into SCALE."""
    values, floor = tile.values, f32(-min(query.cutoff, 80.0))
    for i in range(count):
        values[SCALE + i] = values[INSIDE + i] = ZERO
        values[BEST_FEATURE + i] += larger(values[MITRED + i], ZERO)
        values[BEST_FACE + i] -= smaller(values[MITRED + i], ZERO)
    groups = 0
    for row in range(members):
        group, steepness = query.group[tile.member[row]], query.steepness[tile.member[row]]
        into = len(tile.mass) - 1  # A spare row, for members that are in no group.
        if group >= 0:
            if tile.row_of_group[group] < 0:
                tile.row_of_group[group], tile.group[groups] = groups, group
                for i in range(count):
                    tile.mass[groups, i] = ZERO
                groups += 1
            into = tile.row_of_group[group]
        best = BEST_FEATURE if row < features else BEST_FACE
        for i in range(count):
            weight = exp_or_zero(steepness * (tile.score[row, i] - values[best + i]), floor)
            tile.mass[into, i] += weight
            values[SCALE + i] += weight
        if row == features - 1:
            for i in range(count):
                values[INSIDE + i] = values[SCALE + i]
    return groups
