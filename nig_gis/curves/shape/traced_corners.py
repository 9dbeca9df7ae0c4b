"""Cutting a layer's borders at their corners: surveyed ones, and those between traced walls."""

from functools import partial

import numpy as np

from nig_gis.core.arrays import Flags, Ints, ends_of
from nig_gis.curves.graph.borders import Borders, cut_into_arcs
from nig_gis.curves.graph.noding import Noded
from nig_gis.curves.input.paths import SMOOTH
from nig_gis.curves.shape.cells import Cells
from nig_gis.curves.shape.joints import Joints
from nig_gis.curves.shape.wall_odds import CURVE_TURN, walls_among

# Where a wall runs into a curve; a corner near the vertex; and one that is the vertex itself.
_WALL_END, _CORNER, _EXACT_CORNER = 1, 2, 3
_LEAST_TURN = np.radians(35)  # from a wall into a curve: less is rounded, as a tangent


def cut_at_corners(
    noded: Noded,
    roles: Ints,
    cells: Cells | None,
    *,
    cuts: Flags,
    ends: Flags,
    fixed: Flags,
    surveyed: Flags,
) -> tuple[Borders, Ints, Ints]:
    """`cut_into_arcs`, with `surveyed` corners kept in place unless they join traced walls."""
    cut = partial(cut_into_arcs, noded, roles, ends=ends)
    if cells is None:
        return cut(cuts=cuts, fixed=fixed | surveyed, sharp=surveyed)
    unmarked = np.zeros_like(surveyed)
    borders, starts, index = cut(cuts=cuts, fixed=fixed, sharp=unmarked)
    held = index[ends_of(borders.bounds)[borders.fixed[borders.junction]]]
    surveyed = surveyed & ~np.isin(noded.vertex, noded.vertex[held], kind="table")
    found, kinds = _traced_corners(borders, cells), np.zeros(len(surveyed), np.int8)
    if not (found.any() or surveyed.any()):
        return borders, starts, index
    np.maximum.at(kinds, noded.vertex[index[found > 0]], found[found > 0])
    kinds[surveyed & (kinds[noded.vertex] < _CORNER)] = _EXACT_CORNER
    return cut(
        cuts=cuts | (kinds > 0), fixed=fixed | (kinds == _EXACT_CORNER), sharp=kinds >= _CORNER
    )


def _traced_corners(borders: Borders, cells: Cells) -> Ints:
    """By point of the borders: its kind of corner or end, or else zero."""
    kinds = np.zeros(len(borders.points), np.int8)
    if not (borders.role == SMOOTH).any():
        return kinds
    joints = Joints.of(borders, cells)
    walls = walls_among(joints, cells)
    turns, shorter = joints.turns
    abrupt = (np.abs(turns) > _LEAST_TURN) & (np.abs(turns) * shorter > CURVE_TURN)
    abrupt &= joints.inner
    fixed = np.append(borders.fixed, np.zeros(len(walls) + 1, np.bool_))[joints.node]
    sharp = walls[:, None] & ((joints.total(walls) > 1) | abrupt | fixed)
    along_cells = np.abs(joints.lines[0]).max(axis=1) < 1e-6
    exact = sharp & (joints.total(~(walls & along_cells)) == 0)
    kinds[joints.inset[sharp[:, ::-1] & ~sharp & joints.passes]] = _WALL_END
    kinds[joints.point[sharp]], kinds[joints.point[exact]] = _CORNER, _EXACT_CORNER
    return kinds
