"""From polygons to faces: the stretches of outline that are classes, and the walls behind them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from nig_gis.core.geometries import Geometries
from nig_gis.core.kernels import over_ranges
from nig_gis.zones.faces.outline import (
    Outline,
    Rings,
    as_patches,
    buried_features,
    previous,
    ring_of,
    scene_of,
    trace_outline,
)
from nig_gis.zones.faces.rings import BEND, BREAK, CORNER, NEW_OWNER, Marks, mark_rings
from nig_gis.zones.kernel.field import Field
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
    SLACK,
    UX,
    UY,
    Floats,
    Indices,
    Ints,
    Scene,
    frame,
)

# Sharper corners are blunted. More keeps more mitres exact, and lets each claim a longer ray.
_MITRE_LIMIT = np.radians(150)
# Of the feature's size. More guards each edge's ground better, and bends borders further out.
_LEAST_PATCH = 1e-3
_STRAIGHT = 1e-7  # A turn this small is rounding error.


@dataclass(frozen=True)
class Faces:
    """A layer's faces, sorted by feature and then clockwise from grid north."""

    outline: Outline
    scene: Scene
    size: Floats  # By feature: 4 × area / perimeter.
    feature: Ints  # By face.
    heading: Floats  # By face: a vector along it, with the outside on its left.
    edges: Floats  # The outline's edges, face by face and in order along each.
    edge_face: Indices
    convex: bool  # Whether the layer is one convex polygon with a wall for each face.
    ring: Indices  # By face: its ring of the outline.
    merged: bool  # Whether edges were merged into faces.

    @property
    def members(self) -> int:
        """The number of interiors and faces."""
        return len(self.size) + len(self.feature)

    @cached_property
    def median_size(self) -> float:
        """The size of a usual feature."""
        return float(np.median(self.size))

    def lines(self) -> Geometries:
        """Each face as it was drawn."""
        return lines_of(self.edges, self.edge_face)

    def partition(self) -> Field:
        """A field that only labels each place with its member, which no steepness changes."""
        member, size = np.arange(self.members, dtype=np.int32), self.median_size
        steepness = np.full(self.members, 100 / size)
        return Field(self.scene, steepness, member, cutoff=1.0, span=8 * size)

    def face_partition(self) -> Field:
        """As `partition`, with faces carried on into the features; band 0 is the distance D."""
        stop = self.scene.shape_stop[:1]
        scene = self.scene._replace(edges=self.scene.edges[: stop[0]], shape_stop=stop)
        return replace(self.partition(), scene=scene, inset=np.inf, terms=True)


def find_faces(features: Geometries, *, merge: bool) -> Faces:
    """Find the faces of valid polygonal features; without `merge`, every edge is one."""
    features = shapely.normalize(features)
    size = 4 * shapely.area(features) / shapely.length(features)
    outline = trace_outline(features, size)
    rings, owner = outline.rings, outline.owner.copy()
    ring = ring_of(rings.ring_stop)
    scale = np.minimum(size[owner], _ring_size(rings, ring)[ring])
    marks, plain = mark_vertices(rings, scale, owner, merge)

    edge = from_first_break(marks >= BREAK, ring, rings.ring_stop)
    edges, marks, owner, scale = rings.edges[edge], marks[edge], owner[edge], scale[edge]
    face = np.cumsum(marks >= BREAK) - 1
    walls, start, turn = _walls(edges, marks, ring)
    slack = walls[np.cumsum(marks >= BEND) - 1, SLACK]
    patches, patched = _patches(edges, slack, scale, _LEAST_PATCH * size[owner])
    convex = len(plain) == len(size) == 1 and len(walls) == face[-1] + 1 and turn.min() > -_STRAIGHT
    plain_corner = plain[ring[start]] & (marks[start] < NEW_OWNER) & (turn > _STRAIGHT)
    corner = (turn >= CORNER) | plain_corner | convex
    walls, wall_face, corners = _with_ends(walls, face[start], ring[start], turn, corner, convex)

    first = np.flatnonzero(marks >= BREAK)
    chord = edges[np.r_[first[1:], 0] - 1, BX:UX] - edges[first, :BX]
    heading = headings_of(chord, walls, wall_face)
    order = np.lexsort((edges[first, AY], edges[first, AX], bearings(heading), owner[first]))
    rank = np.argsort(order)
    member = len(size) + rank[np.r_[wall_face, face[patched]]]
    scene = scene_of(rings.edges, outline.features, np.r_[walls, patches], member, corners)
    scene = scene._replace(on_top=buried_features(outline, owner))
    by_face = np.argsort(rank[face], kind="stable")
    drawn = edges[by_face], rank[face][by_face]
    feature, heading, ring = owner[first][order], heading[order], ring[first][order]
    return Faces(outline, scene, size, feature, heading, *drawn, bool(convex), ring, merge)


def lines_of(edges: Floats, line: Indices) -> Geometries:
    """A line through the edges of each number, which are in order."""
    stop = np.cumsum(np.bincount(line))
    xy = np.insert(edges[:, :BX], stop, edges[stop - 1, BX:UX], axis=0)
    return shapely.linestrings(xy, indices=np.insert(line, stop, np.arange(len(stop))))


def bearings(heading: Floats) -> np.ndarray:
    """The angle of each heading's outward normal, clockwise from +y, rounded so that it sorts."""
    return np.round(np.arctan2(-heading[:, 1], heading[:, 0]), 9) % (2 * np.pi)


def _ring_size(rings: Rings, ring: Indices) -> Floats:
    origin = rings.edges[np.r_[0, rings.ring_stop[:-1]], :BX][ring]
    ax, ay, bx, by = (rings.edges[:, :UX] - np.tile(origin, 2)).T
    return 2 * np.abs(np.bincount(ring, ax * by - ay * bx)) / np.bincount(ring, rings.length)


def mark_vertices(rings: Rings, size: Floats, owner: Ints, merge: bool) -> tuple[Marks, np.ndarray]:
    """What each vertex is, and the rings on which every convex turn is a corner."""
    plain = np.ones(len(rings.ring_stop), bool)
    marks = np.full(len(owner), BREAK, np.int8)
    if merge:
        scratch = np.empty((len(owner), 2), np.int32), np.empty(len(owner))
        arrays = rings.ring_stop, rings.is_shell, rings.edges, size, owner, marks, plain, *scratch
        over_ranges(mark_rings, len(plain), *arrays, grain=256)
    else:
        marks[owner != owner[previous(rings.ring_stop)]] = NEW_OWNER
    return marks, plain


def from_first_break(is_break: np.ndarray, ring: Indices, stop: np.ndarray) -> Indices:
    """The edges with each ring rotated to start a face, so that no face or wall wraps around."""
    start = np.r_[0, stop[:-1]]
    breaks = np.flatnonzero(is_break)
    shift = breaks[np.searchsorted(breaks, start)] - 2 * start
    return start[ring] + (np.arange(len(ring)) + shift[ring]) % (stop - start)[ring]


def _walls(edges: Floats, marks: Marks, ring: Indices) -> tuple[Floats, Indices, Floats]:
    """The walls without their end angles, each one's first edge, and the turn at its start."""
    start = np.flatnonzero(marks >= BEND)
    walls = np.zeros((len(start), PATCH_RADIUS + 1))
    walls[:, :BX], walls[:, BX:UX] = edges[start, :BX], edges[np.r_[start[1:], 0] - 1, BX:UX]
    step = walls[:, BX:UX] - walls[:, :BX]
    walls[:, UX : UY + 1] = step / np.hypot(*step.T)[:, None]
    s, past_a, past_b = frame.py_func(walls, np.cumsum(marks >= BEND) - 1, *edges[:, :BX].T)
    astray = np.hypot(s, np.maximum(np.maximum(past_a, past_b), 0))
    walls[:, SLACK] = np.maximum.reduceat(astray, start)
    heading = walls[:, UX] + 1j * walls[:, UY]
    before = previous(np.cumsum(np.bincount(ring[start])))
    return walls, start, np.angle(heading[before] / heading)


def _patches(edges: Floats, slack: Floats, size: Floats, least: Floats) -> tuple[Floats, Indices]:
    """Patches for the edges that a wall only approximates, and which edges those are.

    Thinning can leave another face's wall nearer to an edge than its own is. That wall may stray
    farther than the edge's own does, so a patch reaches at least `least`.
    """
    patched = np.flatnonzero(slack > _STRAIGHT * size)
    return as_patches(edges[patched], np.maximum(slack, least)[patched]), patched


def _with_ends(
    walls: Floats, face: Indices, ring: Indices, turn: Floats, corner: np.ndarray, convex: bool
) -> tuple[Floats, Indices, np.ndarray]:
    """Set the walls' end angles; return them, their faces, and those that end in a corner.

    A spike's mitre would claim a ray across the whole map, so two walls of no length blunt it.
    """
    before = previous(np.cumsum(np.bincount(ring)))
    after = np.argsort(before)
    spike = np.flatnonzero((turn > _MITRE_LIMIT) & (not convex))
    angle = np.where(corner, np.maximum(turn, 0), np.pi / 2)
    angle[spike] /= 3
    walls[:, COS_A], walls[:, SIN_A] = np.cos(angle), np.sin(angle)
    walls[:, COS_B], walls[:, SIN_B] = walls[after, COS_A], walls[after, SIN_A]
    caps = walls[np.r_[spike, spike]]
    heading = (caps[:, UX] + 1j * caps[:, UY]) * np.exp(1j * np.r_[2 * angle[spike], angle[spike]])
    caps[:, [BX, BY, COS_B, SIN_B]] = caps[:, [AX, AY, COS_A, SIN_A]]
    caps[:, UX], caps[:, UY] = heading.real, heading.imag
    faces = np.r_[face, face[before[spike]], face[spike]]
    return np.r_[walls, caps], faces, np.flatnonzero(np.r_[corner[after], np.ones(len(caps))])


def headings_of(chord: Floats, walls: Floats, face: Indices) -> Floats:
    """Each face's chord, less the short returns and steps that run across it."""
    step = walls[:, BX:UX] - walls[:, :BX]
    across = (walls[:, UX : UY + 1] * chord[face]).sum(axis=1) < 0.5 * np.hypot(*chord.T)[face]
    returns = np.column_stack([np.bincount(face, across * part) for part in step.T])
    is_minor = np.bincount(face, across * np.hypot(*step.T)) < np.hypot(*chord.T) / 3
    return chord - returns * is_minor[:, None]
