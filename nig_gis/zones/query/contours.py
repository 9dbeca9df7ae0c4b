"""The lines between faces, traced on square lattices and then placed by asking the model itself.

Places are (row, column) on a grid. A lattice is a row of its top, its left and its step there.
"""

import numpy as np
import shapely

from nig_gis.core.geometries import Geometries
from nig_gis.core.kernels import kernel
from nig_gis.zones.kernel.field import Field, blank_results
from nig_gis.zones.kernel.scene import Floats
from nig_gis.zones.raster.grid import Grid

STEPS = 64  # Along each side of a lattice.

_JUNCTION_STEPS = 6


def frames(lattices: np.ndarray, grid: Grid, margin: int = 0) -> Geometries:
    """Each lattice's square, widened by `margin` steps."""
    top, left, step = lattices.T
    ends = (grid.centres(top + n * step, left + n * step).T for n in (-margin, STEPS + margin))
    return shapely.box(*next(ends), *next(ends))


def trace_borders(field: Field, lattices: np.ndarray, grid: Grid) -> Geometries:
    """Lines that part each two neighbouring nodes that differ, and end at junctions or frames."""
    label, corner, step = _labels(field, lattices, grid), lattices[:, :2], int(lattices[0, 2])
    shape = len(lattices), STEPS + 2, STEPS + 2  # Of the squares, with a ring outside each frame.
    starts, ends, labels, squares = [], [], [], []
    for down, right in (0, 1), (1, 0):
        start = label[:, : STEPS + 1 - down, : STEPS + 1 - right]
        lattice, row, column = np.nonzero(start != label[:, down:, right:])
        starts.append(corner[lattice] + step * np.column_stack([row, column]))
        ends.append(starts[-1] + [step * down, step * right])
        labels.append(start[lattice, row, column])
        square = np.ravel_multi_index((lattice, row + 1, column + 1), shape)
        squares.append(np.column_stack([square, square - (down or STEPS + 2)]))
    # Crossing i has the ports 2i and 2i + 1, one in each of the two squares that it lies between.
    if not len(square := np.concatenate(squares).ravel()):
        return np.empty(0, object)
    near, far = np.concatenate(starts), np.concatenate(ends)
    share = field.border_between(
        grid.centres(*near.T), grid.centres(*far.T), np.concatenate(labels)
    )
    crossings = near + share[:, None] * (far - near)
    port = np.argsort(square, kind="stable")
    square, first, count = np.unique(square[port], return_index=True, return_counts=True)
    passing, partner = first[count == 2], np.full(len(port), -1)
    partner[port[passing]], partner[port[passing + 1]] = port[passing + 1], port[passing]
    is_hub = count > 2
    is_hub[_join_diagonals(label, square, count, port, first, partner)] = False
    lattice, row, column = np.unravel_index(square[is_hub], shape)
    hubs = _junctions(
        field, grid, corner[lattice] + step * np.column_stack([row - 1, column - 1]), step
    )
    vertex = np.arange(len(port)) // 2
    spokes = port[np.repeat(is_hub, count)]
    vertex[spokes] = len(crossings) + np.repeat(np.arange(len(hubs)), count[is_hub])
    path = np.empty((2 * len(port), 2), np.intp)
    path = path[: _chain(partner, vertex, np.zeros(len(crossings), bool), path)]
    xy = grid.centres(*np.r_[crossings, hubs][path[:, 0]].T)
    lines = shapely.linestrings(xy, indices=path[:, 1])
    return shapely.simplify(lines, grid.cell * step / 100, preserve_topology=False)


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


def _join_diagonals(
    label: np.ndarray,
    square: np.ndarray,
    count: np.ndarray,
    port: np.ndarray,
    first: np.ndarray,
    partner: np.ndarray,
) -> np.ndarray:
    """Pair the ports where a zone holds two opposite corners, and return those squares.

    Such a zone is a thin wedge on its way through, which a junction would cut into shards.
    """
    four = np.flatnonzero(count == 4)
    lattice, row, column = np.unravel_index(square[four], (len(label), STEPS + 2, STEPS + 2))
    falling = label[lattice, row - 1, column - 1] == label[lattice, row, column]
    rising = label[lattice, row, column - 1] == label[lattice, row - 1, column]
    four, falling = four[falling != rising], falling[falling != rising]
    top, bottom, left, right = port[first[four] + np.arange(4)[:, None]]
    for a, b in (top, np.where(falling, right, left)), (bottom, np.where(falling, left, right)):
        partner[a], partner[b] = b, a
    return four


def _labels(field: Field, lattices: np.ndarray, grid: Grid) -> np.ndarray:
    """The label at each node of lattices of one step, which are windows of one coarser grid."""
    step = int(lattices[0, 2])
    x, y = grid.centres(*np.full((2, 1), -step / 2))[0].tolist()
    coarse = step * grid.cell, 0.0, x, 0.0, -step * grid.cell, y
    rows, columns = (side // step + 2 * STEPS for side in grid.shape)
    label = np.empty((len(lattices), STEPS + 1, STEPS + 1), np.int32)
    results = blank_results((STEPS + 1, STEPS + 1), ranks=1)
    fill = field.window_filler(coarse, (rows, columns))
    for index, (top, left) in enumerate((lattices[:, :2] // step).tolist()):
        window = top, top + STEPS + 1, left, left + STEPS + 1
        fill(window, results._replace(top=top, left=left))
        label[index] = results.zone[0]
    return label


def _junctions(field: Field, grid: Grid, corner: np.ndarray, step: int) -> Floats:
    """Where three labels meet in each square, found on finer and finer lattices."""
    nodes = np.moveaxis(np.mgrid[: _JUNCTION_STEPS + 1, : _JUNCTION_STEPS + 1], 0, -1)
    nodes = nodes / _JUNCTION_STEPS - 0.5
    middles = (nodes[1:, 1:] + nodes[:-1, :-1]).reshape(-1, 2) / 2
    centre, side = corner + step / 2, float(step)
    for _ in range(3):
        places = centre[:, None, None] + side * nodes
        xy = grid.centres(places[..., 0], places[..., 1])
        label = field.at_points(xy, ranks=1, threads=False).zone.reshape(places.shape[:-1])
        around = label[:, 1:, 1:], label[:, 1:, :-1], label[:, :-1, :-1], label[:, :-1, 1:]
        changes = np.sum([around[i] != around[i - 1] for i in range(4)], axis=0)
        meets = (changes > 2).reshape(len(centre), len(middles))
        shift = meets @ middles / np.maximum(meets.sum(axis=1), 1)[:, None]
        centre, side = centre + side * shift, side * 2 / _JUNCTION_STEPS
    return np.clip(centre, corner + step * 0.001, corner + step * 0.999)
