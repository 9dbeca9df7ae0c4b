"""The lines between faces, traced on square lattices and then placed by asking the model itself.

Places are (row, column) on a grid. A lattice is a row of its top, its left and its step there.
"""

from collections.abc import Callable

import numpy as np
import shapely

from nig_gis.geometries import Geometries
from nig_gis.kernels import kernel
from nig_gis.zones.grid import Grid
from nig_gis.zones.scene import Floats

Labeller = Callable[[Floats], np.ndarray]

STEPS = 64  # Along each side of a lattice.

_BISECTIONS = 9
_JUNCTION_STEPS = 6


def frames(lattices: np.ndarray, grid: Grid, margin: int = 0) -> Geometries:
    """Each lattice's square, widened by `margin` steps."""
    top, left, step = lattices.T
    ends = (grid.centres(top + n * step, left + n * step).T for n in (-margin, STEPS + margin))
    return shapely.box(*next(ends), *next(ends))


def trace_borders(label_at: Labeller, lattices: np.ndarray, grid: Grid) -> Geometries:
    """Lines that part each two neighbouring nodes that differ, and end at junctions or frames."""
    nodes = np.moveaxis(np.mgrid[: STEPS + 1, : STEPS + 1], 0, -1)
    places = lattices[:, None, None, :2] + lattices[:, None, None, 2:] * nodes
    label = label_at(places)
    shape = len(lattices), STEPS + 2, STEPS + 2  # Of the squares, with a ring outside each frame.
    near, far, squares = [], [], []
    for down, right in (0, 1), (1, 0):
        start = label[:, : STEPS + 1 - down, : STEPS + 1 - right]
        lattice, row, column = np.nonzero(start != label[:, down:, right:])
        near.append(np.column_stack([places[lattice, row, column], start[lattice, row, column]]))
        far.append(places[lattice, row + down, column + right])
        square = np.ravel_multi_index((lattice, row + 1, column + 1), shape)
        squares.append(np.column_stack([square, square - (down or STEPS + 2)]))
    # Crossing i has the ports 2i and 2i + 1, one in each of the two squares that it lies between.
    if not len(square := np.concatenate(squares).ravel()):
        return np.empty(0, object)
    crossings = _bisect(label_at, np.concatenate(near), np.concatenate(far))
    port = np.argsort(square, kind="stable")
    square, first, count = np.unique(square[port], return_index=True, return_counts=True)
    passing, partner = first[count == 2], np.full(len(port), -1)
    partner[port[passing]], partner[port[passing + 1]] = port[passing + 1], port[passing]
    lattice, row, column = np.unravel_index(square[count > 2], shape)
    hubs = _junctions(label_at, places[lattice, row - 1, column - 1], lattices[lattice, 2:])
    vertex = np.arange(len(port)) // 2
    spokes = port[np.repeat(count > 2, count)]
    vertex[spokes] = len(crossings) + np.repeat(np.arange(len(hubs)), count[count > 2])
    path = np.empty((2 * len(port), 2), np.intp)
    path = path[: _chain(partner, vertex, np.zeros(len(crossings), bool), path)]
    xy = grid.centres(*np.r_[crossings, hubs][path[:, 0]].T)
    lines = shapely.linestrings(xy, indices=path[:, 1])
    return shapely.simplify(lines, grid.cell * lattices[0, 2] / 100, preserve_topology=False)


@kernel(_nrt=False)
def _chain(partner: np.ndarray, vertex: np.ndarray, seen: np.ndarray, path: np.ndarray) -> int:
    """Fill `path` with rows of vertex and line, and count them. Open lines go first, then loops."""
    rows, line = 0, 0
    for turn in range(2 * len(partner)):
        port = start = turn % len(partner)
        if seen[port // 2] or (turn == start and partner[port] >= 0):
            continue
        path[rows, 0], path[rows, 1] = vertex[port], line
        rows += 1
        while port >= 0 and not seen[port // 2]:
            seen[port // 2] = True
            path[rows, 0], path[rows, 1] = port // 2, line
            rows, last, port = rows + 1, port ^ 1, partner[port ^ 1]
        path[rows, 0], path[rows, 1] = vertex[last if port < 0 else start], line
        rows, line = rows + 1, line + 1
    return rows


def _bisect(label_at: Labeller, start: np.ndarray, far: Floats) -> Floats:
    """Where the label changes on the way to `far`, from rows of a place and its label."""
    near, label = start[:, :2], start[:, 2]
    for _ in range(_BISECTIONS):
        middle = (near + far) / 2
        same = (label_at(middle) == label)[:, None]
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    return (near + far) / 2


def _junctions(label_at: Labeller, corner: np.ndarray, step: np.ndarray) -> Floats:
    """Where three labels meet in each square, found on finer and finer lattices."""
    nodes = np.moveaxis(np.mgrid[: _JUNCTION_STEPS + 1, : _JUNCTION_STEPS + 1], 0, -1)
    nodes = nodes / _JUNCTION_STEPS - 0.5
    middles = (nodes[1:, 1:] + nodes[:-1, :-1]).reshape(-1, 2) / 2
    centre, side = corner + step / 2, step.astype(float)
    for _ in range(3):
        label = label_at(centre[:, None, None] + side[:, None, None] * nodes)
        around = label[:, 1:, 1:], label[:, 1:, :-1], label[:, :-1, :-1], label[:, :-1, 1:]
        changes = np.sum([around[i] != around[i - 1] for i in range(4)], axis=0)
        meets = (changes > 2).reshape(len(centre), len(middles))
        shift = meets @ middles / np.maximum(meets.sum(axis=1), 1)[:, None]
        centre, side = centre + side * shift, side * 2 / _JUNCTION_STEPS
    return np.clip(centre, corner + step * 0.001, corner + step * 0.999)
