"""Cut each feature's own edges into pieces that are exposed, or lie against one neighbour.

Neighbours need not share vertices, and may be a sliver apart or overlap.
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from nig_gis.core.kernels import helper, kernel, over_ranges
from nig_gis.zones.faces.faces import Faces
from nig_gis.zones.faces.outline import first_covering, lengths_of, previous
from nig_gis.zones.kernel.index import STACK, Index, gather, index_edges
from nig_gis.zones.kernel.scene import AX, AY, BX, BY, UX, UY, Floats, Indices, distance_to, frame

NONE = -1

# The cosine between edges that run together. Less pairs rougher borders, and mere corners too.
_PARALLEL = 0.9
# Lengths, as shares of the widest sliver that the outline closes. Larger ones forgive rougher
# digitising, and lose short walls or pair the wrong ones.
_SAME_POINT, _ON_OUTLINE, _ACROSS_SLIVER, _SPECK = 1e-4, 0.05, 1.5, 2.0


@dataclass(frozen=True)
class Pieces:
    """Pieces in order round each ring, with the outside on their left."""

    edges: Floats
    ring: Indices
    feature: Indices
    face: Indices  # NONE unless exposed.
    neighbour: Indices  # NONE unless shared.
    # Places on the features' edges: an edge's number, plus the share of the way along it.
    start: Floats
    opposite: Floats  # Of the piece's middle, on the neighbour; NaN where the two overlap.
    exact: np.ndarray  # Whether the neighbour's edge lies right on it.

    def __getitem__(self, rows: Any) -> "Pieces":
        return Pieces(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def length(self) -> Floats:
        return lengths_of(self.edges)

    @property
    def ring_stop(self) -> Indices:
        return np.flatnonzero(np.diff(self.ring, append=NONE)) + 1

    def changes(self) -> np.ndarray:
        """Whether each piece has another face or neighbour than the one before it."""
        before = previous(self.ring_stop)
        return (self.face != self.face[before]) | (self.neighbour != self.neighbour[before])

    def are_specks(self, group: Indices, faces: Faces) -> np.ndarray:
        """Whether each is in a very short group that is only near a neighbour, by an accident."""
        short = np.minimum(_SPECK * faces.outline.gap, faces.size[self.feature] / 20)
        is_short = np.bincount(group, self.length)[group] < short
        is_exact = np.bincount(group, self.length * self.exact)[group] > short / 1000
        return (self.face == NONE) & is_short & ~is_exact


def cut_edges(faces: Faces) -> Pieces:
    """The pieces of every feature, but for specks and for seams within one feature."""
    own, gap = faces.outline.features, faces.outline.gap
    index = index_edges(np.r_[own.edges, faces.edges])
    feature_of = np.r_[own.source, faces.feature[faces.edge_face]]
    arrays = own.edges, own.source, index, feature_of[index.row], gap
    found = np.concatenate(over_ranges(_cut, len(own.edges), *arrays, grain=1 << 14))
    edge, drawn, facing = found[:, :3].T.astype(np.intp)
    low, high, share, apart = found[:, 3:].T
    edges = own.edges[edge]
    a, b = edges[:, :BX].copy(), edges[:, BX:UX].copy()
    edges[:, :BX] = a + low[:, None] * (b - a)
    edges[:, BX:UX] = b + (1 - high[:, None]) * (a - b)
    pieces = Pieces(
        edges,
        np.searchsorted(own.ring_stop, edge, side="right"),
        own.source[edge],
        np.where(drawn < 0, NONE, faces.edge_face[np.maximum(drawn - len(own.edges), 0)]),
        np.where(facing < 0, NONE, feature_of[facing]),
        edge + low,
        np.where(facing < 0, np.nan, facing + share),
        apart < _SAME_POINT * gap,
    )
    buried = np.flatnonzero((drawn < 0) & (facing < 0))
    pieces.neighbour[buried] = _covering(pieces[buried], faces)
    run = np.cumsum(pieces.changes() | (np.diff(pieces.ring, prepend=NONE) > 0))
    is_seam = (pieces.face == NONE) & (pieces.neighbour == NONE)
    return pieces[~is_seam & ~pieces.are_specks(run, faces)]


def _covering(pieces: Pieces, faces: Faces) -> Indices:
    """The first other feature that covers each piece."""
    edges = pieces.edges
    inward = edges[:, [UY, UX]] * [1, -1] * faces.outline.gap / 100
    probes = (edges[:, :BX] + edges[:, BX:UX]) / 2 + inward
    return first_covering(faces.outline.shapes, probes, but=pieces.feature)


@kernel
def _cut(
    start: int,
    stop: int,
    edges: Floats,
    feature: Indices,
    index: Index,
    feature_of: Indices,
    gap: float,
) -> Floats:
    """A row per piece: its edge, the faces' edge that it lies on, the neighbour's that it faces,
    its two ends and its middle on the neighbour's edge as shares, and its distance from that.
    """
    stack, near = np.empty(STACK, np.intp), np.empty(len(index.edges), np.intp)
    cuts, rows, filled = np.empty(3 * len(near) + 1), np.empty((2 * (stop - start), 7)), 0
    for edge in range(start, stop):
        ax, ay, ux, uy = edges[edge, AX], edges[edge, AY], edges[edge, UX], edges[edge, UY]
        length, least = -frame(edges, edge, ax, ay)[2], _SAME_POINT * gap
        x, y, kept, count = ax + ux * length / 2, ay + uy * length / 2, 0, 0
        for i in range(gather(index, x, y, length / 2 + 2 * gap, stack, near)):
            # The feature's own faces, and the edges of the others.
            if (index.row[near[i]] >= len(edges)) == (feature_of[near[i]] == feature[edge]):
                runs_by, count = _add_cuts(edges, edge, index.edges, near[i], gap, cuts, count)
                near[kept] = near[i]
                kept += runs_by
        low = 0.0
        while low < length:
            high = length
            for i in range(count):
                high = cuts[i] if low + least < cuts[i] < min(high, length - least) else high
            if filled == len(rows):
                rows = np.concatenate((rows, rows))
            row, middle = rows[filled], (low + high) / 2
            row[0], row[3], row[4], row[5] = edge, low / length, high / length, 0.0
            place = ax + ux * middle, ay + uy * middle, ux, uy
            _match(index, near[:kept], len(edges), place, gap, row)
            low, filled = high, filled + 1
    return rows[:filled]


@helper
def _add_cuts(
    edges: Floats, edge: int, others: Floats, other: int, gap: float, cuts: Floats, count: int
) -> tuple[bool, int]:
    """Add where another edge ends beside this one or crosses it; tell whether it comes near."""
    s_a, back_a, past_a = frame(edges, edge, others[other, AX], others[other, AY])
    s_b, back_b, past_b = frame(edges, edge, others[other, BX], others[other, BY])
    if max(min(s_a, s_b), -max(s_a, s_b), min(back_a, back_b), min(past_a, past_b)) > 2 * gap:
        return False, count
    cuts[count] = -back_a
    count += abs(s_a) <= gap
    cuts[count] = -back_b
    count += abs(s_b) <= gap
    cuts[count] = -back_a + (back_a - back_b) * s_a / (s_a - s_b)
    return True, count + (s_a * s_b < 0 and abs(s_a - s_b) > gap)


@helper
def _match(
    index: Index,
    near: Indices,
    first_drawn: int,
    place: tuple[float, float, float, float],
    gap: float,
    row: Floats,
) -> None:
    """Find the faces' edge under a piece's middle or, failing that, the edge across from it."""
    x, y, ux, uy = place
    drawn, facing, on, apart = NONE, NONE, _ON_OUTLINE * gap, _ACROSS_SLIVER * gap
    for other in near:
        distance = distance_to(index.edges, other, x, y)
        cosine = ux * index.edges[other, UX] + uy * index.edges[other, UY]
        _, past_a, past_b = frame(index.edges, other, x, y)
        if index.row[other] >= first_drawn:
            if cosine > _PARALLEL and distance < on and max(past_a, past_b) <= 0:
                drawn, on = index.row[other], distance
        elif cosine < -_PARALLEL and distance < apart:
            facing, apart = index.row[other], distance
            row[5] = min(max(past_a / (past_a + past_b), 0.0), 0.999999)
    row[1], row[2], row[6] = drawn, facing if drawn < 0 else NONE, apart
