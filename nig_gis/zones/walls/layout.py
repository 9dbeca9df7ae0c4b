"""Where a layer's walls are: its faces and its shared walls, as one numbered set."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nig_gis.core.geometries import Geometries
from nig_gis.zones.faces.faces import Faces, bearings, headings_of, lines_of
from nig_gis.zones.faces.outline import previous
from nig_gis.zones.kernel.field import STEEPEST
from nig_gis.zones.kernel.scene import AX, AY, BX, UX, UY, Floats, Indices
from nig_gis.zones.kernel.yards import Yards
from nig_gis.zones.walls.pieces import NONE, Pieces, cut_edges
from nig_gis.zones.walls.shared import join_pieces

# Radians. Rounding leaves turns this small where a straight side is split. More would take a
# feature with a real dent for a convex one.
_IN_LINE = 0.01


@dataclass(frozen=True)
class Layout:
    """Walls, sorted by feature and then clockwise from grid north."""

    feature: Indices
    face: Indices  # NONE for a shared wall.
    neighbour: Indices  # NONE for an exposed wall.
    heading: Floats  # A vector along each, with its feature on the right.
    edges: Floats  # Wall by wall, and in order along each.
    edge_wall: Indices
    pieces: Pieces  # The features' own boundaries, which slivers set apart from the faces.
    piece_wall: Indices

    @cached_property
    def lines(self) -> Geometries:
        return lines_of(self.edges, self.edge_wall)

    @cached_property
    def of_face(self) -> Indices:
        """Each face's wall."""
        exposed = np.flatnonzero(self.face != NONE)
        return exposed[np.argsort(self.face[exposed])]

    def yards(self, steepness: Floats, *, past_corners: bool = True) -> Yards:
        """The model inside the features, whose steepness is given.

        Unless `past_corners`, a convex feature's walls stop at them too, which moves no border.
        """
        pieces, wall, count = self.pieces, self.piece_wall, len(steepness)
        before = previous(pieces.ring_stop)
        after, heading = np.argsort(before), pieces.edges[:, UX] + 1j * pieces.edges[:, UY]
        turn = np.angle(heading[before] / heading)
        convex = np.bincount(pieces.feature, np.maximum(-turn, 0), count) < _IN_LINE
        convex &= np.bincount(pieces.feature[pieces.ring_stop - 1], minlength=count) == 1
        stops = ~convex[pieces.feature] | (turn < _IN_LINE) | (not past_corners)
        at_start = stops, stops & (wall != wall[before]), np.tan(turn / 2)
        ends = [column for values in at_start for column in (values, values[after])]
        order = np.argsort(wall, kind="stable")
        bounds = np.searchsorted(pieces.feature[order], np.arange(count + 1))
        edges = np.column_stack([pieces.edges, *ends])[order]
        return Yards(edges, wall[order].astype(np.int32), bounds, np.minimum(steepness, STEEPEST))


def lay_out(faces: Faces) -> Layout:
    """Find the shared walls, and number them together with the faces."""
    pieces, wall = join_pieces(cut_edges(faces), faces)
    shared, exposed = pieces[pieces.face == NONE], len(faces.feature)
    edges, edge_wall = np.r_[faces.edges, shared.edges], wall[pieces.face == NONE] - exposed
    first, last = (
        np.flatnonzero(np.diff(edge_wall, **{end: NONE})) for end in ("prepend", "append")
    )
    chord = shared.edges[last, BX:UX] - shared.edges[first, :BX]
    chord = np.where(chord.any(axis=1, keepdims=True), chord, shared.edges[first, UX:])
    heading = np.r_[faces.heading, headings_of(chord, shared.edges, edge_wall)]
    edge_wall = np.r_[faces.edge_face, exposed + edge_wall]
    feature = np.r_[faces.feature, shared.feature[first]]
    start = edges[np.flatnonzero(np.diff(edge_wall, prepend=NONE))]
    order = np.lexsort((start[:, AY], start[:, AX], bearings(heading), feature))
    rank = np.argsort(order)
    by_wall = np.argsort(rank[edge_wall], kind="stable")
    return Layout(
        feature[order],
        np.where(order < exposed, order, NONE),
        np.r_[np.full(exposed, NONE), shared.neighbour[first]][order],
        heading[order],
        edges[by_wall],
        rank[edge_wall][by_wall],
        pieces,
        rank[wall],
    )
