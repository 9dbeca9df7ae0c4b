"""Join shared pieces into walls, by the rules for faces, and alike on both sides of a border."""

import numpy as np

from nig_gis.zones.faces.faces import Faces, from_first_break, mark_vertices
from nig_gis.zones.faces.outline import Rings, previous, ring_of
from nig_gis.zones.faces.rings import BREAK
from nig_gis.zones.kernel.scene import BX, UX, Indices
from nig_gis.zones.walls.pieces import NONE, Pieces


def join_pieces(pieces: Pieces, faces: Faces) -> tuple[Pieces, Indices]:
    """The pieces, with each ring rotated to start a wall, and their walls.

    An exposed piece's wall is its face, and shared walls are numbered on from the faces.
    """
    stop = pieces.ring_stop
    ring = ring_of(stop)
    hop = np.hypot(*(pieces.edges[:, :BX] - pieces.edges[previous(stop), BX:UX]).T)
    forced = pieces.changes() | (hop > 4 * faces.outline.gap)
    if faces.merged:
        starts = _mirrored(pieces, forced | _corners(pieces, faces), ring) | forced
    else:
        starts = forced | (pieces.start % 1 == 0)
    starts[(stop - 1)[np.bincount(ring, starts) == 0]] = True
    order = from_first_break(starts, ring, stop)
    pieces, starts = pieces[order], starts[order]
    kept = ~pieces.are_specks(np.cumsum(starts), faces)
    pieces, starts = pieces[kept], starts[kept]
    shared = pieces.face == NONE
    return pieces, np.where(
        shared, len(faces.feature) + np.cumsum(starts & shared) - 1, pieces.face
    )


def _corners(pieces: Pieces, faces: Faces) -> np.ndarray:
    """The pieces that would start a face, if each neighbour's stretch were an outline."""
    corners = np.zeros(len(pieces.ring), bool)
    rows = np.flatnonzero(np.isin(pieces.ring, pieces.ring[pieces.face == NONE]))
    if len(rows):
        some = pieces[rows]
        stop, shared = some.ring_stop, some.face == NONE
        is_shell = faces.outline.features.is_shell[some.ring[stop - 1]]
        rings = Rings(some.edges, stop.astype(np.int32), is_shell, some.feature)
        size = faces.size[np.array([some.feature, np.where(shared, some.neighbour, some.feature)])]
        owner = some.neighbour.astype(np.int32)
        corners[rows] = mark_vertices(rings, size.min(axis=0), owner, merge=True)[0] >= BREAK
    return corners


def _mirrored(pieces: Pieces, starts: np.ndarray, ring: Indices) -> np.ndarray:
    """The starts, with each border's later feature following its earlier one."""
    stop = pieces.ring_stop
    has_start = np.bincount(ring, starts) > 0
    starts[(stop - 1)[~has_start]] = True
    wall = np.empty(len(ring), np.intp)
    order = from_first_break(starts, ring, stop)
    wall[order] = np.cumsum(starts[order])
    rows = np.flatnonzero((pieces.neighbour < pieces.feature) & np.isfinite(pieces.opposite))
    twin = np.searchsorted(pieces.start, pieces.opposite[rows], side="right") - 1
    mutual = pieces.neighbour[twin] == pieces.feature[rows]
    mutual &= pieces.feature[twin] == pieces.neighbour[rows]
    rows, twin = rows[mutual], twin[mutual]
    if len(rows):
        before = previous(np.flatnonzero(np.diff(ring[rows], append=NONE)) + 1)
        adjoins = previous(stop)[rows] == rows[before]
        starts[rows] = (wall[twin] != wall[twin[before]]) | (starts[rows] & ~adjoins)
    return starts
