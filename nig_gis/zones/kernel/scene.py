"""The arrays that the zone kernels share, and the formulas that more than one of them uses.

docs/zones-model.md defines the symbols s, m, g, q, D and T. A *wall* in `kernel` and `faces` is a
straight stretch of a face, where one in `walls` is a whole face or a whole shared side.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nig_gis.core.kernels import helper, kernel

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int32]
Indices = NDArray[np.intp]

# Columns of Scene.edges and Scene.walls. Both run from A to B along the unit vector U, with the
# outside on their left. Walls add the angle at each end, and their distance from the outline.
# A wall with a radius is a *patch*: a drawn edge that holds its face's ground that near to it.
AX, AY, BX, BY, UX, UY, COS_A, SIN_A, COS_B, SIN_B, SLACK, PATCH_RADIUS = range(12)

# Columns of Lists.count.
SHAPES, WALLS, CORNERS = range(3)

OUTLINE = np.int64(0)  # Its place among the shapes, which are the outline and then the features.
NO_ZONE = -1
ZERO, ONE = np.float32(0), np.float32(1)

# How fast a patch's score falls behind a nearer edge, and past its radius. Faster leaves the walls'
# zones more nearly as they were, and makes the probabilities less smooth.
PATCH_LAG, PATCH_FADE = np.float32(2), np.float32(8)

_LOG2_E, _LN_2 = np.float32(1.4426950408889634), np.float32(0.6931471805599453)
_ROUNDER = np.float32(1.5 * 2**23 + 127)
_TAYLOR = tuple(np.float32(1 / factorial) for factorial in (2, 6, 24, 120, 720))


class Scene(NamedTuple):
    """A layer's geometry. Its *members* are the features' interiors, and then the faces."""

    edges: Floats  # Of the union's outline (shape 0), and then of each feature.
    shape_stop: Ints
    walls: Floats  # Sorted by face.
    wall_member: Ints
    corners: Ints  # The walls that end in a convex corner.
    on_top: NDArray[np.bool_]  # The features that take the label where they overlap earlier ones.


class Query(NamedTuple):
    """What to work out on a scene."""

    steepness: Singles  # By member.
    group: Ints  # The zone or band to which each member's probability adds, unless negative.
    shared: bool  # Whether to rank groups by their sums, because members share them.
    cutoff: float  # Members whose logit is this far below the winner's are left out.
    reach: float  # The cutoff as a distance.
    span: float  # The half width past which float32 is too coarse for a tile of points.
    inset: float  # Faces keep the label to this depth inside the outline.
    max_distance: float
    faces_only: bool  # Whether faces share all of each place outside, and none of those inside.
    terms: bool  # Whether the bands are the terms that every logit has in common: see TERMS.


class Lists(NamedTuple):
    """The parts of a scene that matter within one disc, at each depth of the search."""

    disc: Floats  # x, y, radius
    count: Ints  # type: ignore[assignment]
    shapes: Ints  # shape, whether the disc's centre is in it, where its edges stop
    edges: Ints
    walls: Ints
    corners: Ints


@helper
def larger(a: float, b: float) -> float:
    """Unlike max, which looks for NaN, this is one vector instruction."""
    return a if a > b else b


@helper
def smaller(a: float, b: float) -> float:
    return a if a < b else b


@helper
def exp_or_zero(x: np.float32, floor: np.float32) -> np.float32:
    """exp(x) to float32 precision for -80 <= floor < x <= 0, else 0, in a form that vectorises."""
    clamped = x if x > floor else floor
    shifted = clamped * _LOG2_E + _ROUNDER  # Leaves the biased exponent in the low bits.
    r = clamped - (shifted - _ROUNDER) * _LN_2
    c2, c3, c4, c5, c6 = _TAYLOR
    series = ONE + r * (ONE + r * (c2 + r * (c3 + r * (c4 + r * (c5 + r * c6)))))
    power = np.int32(np.float32(shifted).view(np.int32) << 23).view(np.float32)
    return series * power if x > floor else ZERO


@kernel(_nrt=False, fastmath={"reassoc", "contract"})
def dot(a: Singles, b: Singles) -> float:
    """The sum of products over the length of `b`, in any order so that it vectorises."""
    total = ZERO
    for i in range(len(b)):
        total += a[i] * b[i]
    return float(total)


@helper
def frame(lines: Floats, line: int, x: float, y: float) -> tuple[float, float, float]:
    """A point's signed distance from an edge's or wall's line, and its overshoot past A and B."""
    ux, uy = lines[line, UX], lines[line, UY]
    ax, ay = lines[line, AX] - x, lines[line, AY] - y
    past_b = (x - lines[line, BX]) * ux + (y - lines[line, BY]) * uy
    return ax * uy - ay * ux, ax * ux + ay * uy, past_b


@helper
def distance_to(edges: Floats, edge: int, x: float, y: float) -> float:
    s, past_a, past_b = frame(edges, edge, x, y)
    past = larger(larger(past_a, past_b), 0.0)
    return np.sqrt(s * s + past * past)


@helper
def in_wedge(s: float, past: float, cos: float, sin: float) -> Any:
    """Whether a point is in the wedge between a wall's normal and the next one at that end."""
    return (past > ZERO) & (s * sin > past * cos)


@helper
def behind_wall(
    s: float, past_a: float, past_b: float, ends: tuple[float, float, float, float]
) -> tuple[float, float]:
    """The mitred and the true distance to the convex region behind a wall: m and g."""
    cos_a, sin_a, cos_b, sin_b = ends
    mitred = larger(s, larger(s * cos_a + past_a * sin_a, s * cos_b + past_b * sin_b))
    past = larger(past_a, past_b)
    to_end = np.sqrt(s * s + past * past)
    rounds_end = in_wedge(s, past_a, cos_a, sin_a) | in_wedge(s, past_b, cos_b, sin_b)
    return mitred, to_end if rounds_end else larger(mitred, ZERO)


@helper
def wall_score(
    s: float,
    past_a: float,
    past_b: float,
    ends: tuple[float, float, float, float],
    radius: float,
    mitred: float,
    outside: float,
) -> float:
    """A wall's q or, if it has a radius, a patch's, given T and D₊."""
    if radius > ZERO:
        past = larger(larger(past_a, past_b), ZERO)
        away = np.sqrt(s * s + past * past)
        return mitred - PATCH_LAG * (away - outside) - PATCH_FADE * larger(away - radius, ZERO)
    m, g = behind_wall(s, past_a, past_b, ends)
    return s - larger(m - mitred, ZERO) - larger(g - outside, ZERO)
