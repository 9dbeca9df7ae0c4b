"""The warp layer: a one-to-one B-spline map of the plane, stored only near the curves.

The grid is cut into square tiles. Each tile owns its nodes and fits them alone, from the points
in and around it, so that threads share nothing and the result never depends on their number.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nig_gis.core.arrays import NO_POINTS, Ints, Points, bounds_from, count_below, run_bounds
from nig_gis.core.kernels import helper, kernel, over_ranges
from nig_gis.warp.spline_grid import INJECTIVE_BOUND, evaluate, spread, stencils

LARGEST = 32767  # a stored coefficient of this size is INJECTIVE_BOUND cells
_TILE = 128
_HALO = 6  # cells round a tile whose points it fits too: more hides its rim, and is slower
_WIDTH = _TILE + 2 * _HALO + 4
_ROW = 1 << 32  # a tile's key is its row × _ROW + its column
_TILES_PER_TASK = 16
_NODES_PER_SEARCH = 100  # that could be loaded in the time that it takes to find those of one point
# Reciprocals of the roots of the residual polynomial. The normalised fit has eigenvalues in
# [0, 1], so three steps remove over 90% of every wave longer than about 3.5 cells.
_STEPS = np.array([1.0, 1 / 0.68, 1 / 0.33])


@dataclass(frozen=True)
class WarpLayer:
    """x ↦ x + Σ c·B·B on a sparse grid. It is one-to-one for any value of `coefficients`."""

    spacing: float
    origin: complex
    tiles: Ints  # sorted keys
    bounds: Ints  # of each tile's nodes
    nodes: NDArray[np.uint16]  # row × 128 + column within the tile, sorted
    coefficients: NDArray[np.int16]  # (nodes, 2), in units of INJECTIVE_BOUND / LARGEST cells

    def move(self, points: Points) -> None:
        """Send the points through the layer, in place."""
        tiles, bounds, runs = _runs_by_tile(points, NO_POINTS, self.origin, self.spacing, 0)
        grid = (self.origin, self.spacing, self.tiles, self.bounds, self.nodes, self.coefficients)
        over_ranges(_move, len(tiles), tiles, bounds, runs, points, *grid, grain=_TILES_PER_TASK)


def origin_near(anchor: complex, spacing: float) -> complex:
    """An origin near zero, for precision, that gives the same nodes and tiles as `anchor` would."""
    return complex(anchor.real % (_TILE * spacing), anchor.imag % (_TILE * spacing))


def through(layers: Iterable[WarpLayer], points: Points) -> Points:
    """Send the points through a stack of layers, in place, and return them."""
    for layer in layers:
        layer.move(points)
    return points


def fit_layer(
    points: Points,
    goals: Points,
    spacing: float,
    *,
    origin: complex = 0j,
    bound: float = 0.4,
    locked: Points = NO_POINTS,
    steps: NDArray[np.float64] = _STEPS,
    ridge: float = 1e-4,
) -> WarpLayer:
    """Fit a layer that moves `points` towards `goals`, by least squares clipped to `bound` cells.

    Everything within a quarter of a cell of a `locked` point stays exactly where it is.
    """
    tiles, bounds, runs = _runs_by_tile(points, locked, origin, spacing, _HALO)
    limit = min(bound / INJECTIVE_BOUND, 1.0) * LARGEST
    pieces = over_ranges(
        _fit,
        len(tiles),
        tiles,
        bounds,
        runs,
        points,
        locked,
        goals,
        origin,
        spacing,
        steps,
        limit,
        ridge,
        grain=_TILES_PER_TASK,
    )
    sizes, nodes, coefficients = (np.concatenate(column) for column in zip(*pieces, strict=True))
    used = sizes > 0
    return WarpLayer(spacing, origin, tiles[used], bounds_from(sizes[used]), nodes, coefficients)


def _runs_by_tile(
    points: Points, more: Points, origin: complex, spacing: float, halo: int
) -> tuple[Ints, Ints, Ints]:
    """The tiles that hold points, and for each its (start, stop) runs of consecutive points.

    `more` points are numbered on from the last of `points`.
    """
    found = over_ranges(_runs, len(points), points, origin, spacing, halo, grain=1 << 18)
    if len(more):
        found.append(
            _runs(0, len(more), more, origin, spacing, halo)
            + np.array([len(points), len(points), 0])
        )
    runs = found[0] if len(found) == 1 else np.concatenate([np.empty((0, 3), np.int64), *found])
    runs = runs[runs[:, 2].argsort(kind="stable")]
    bounds = run_bounds(runs[:, 2])
    return runs[bounds[:-1], 2], bounds, runs


@kernel
def _runs(
    start: int, stop: int, points: Points, origin: complex, spacing: float, halo: int
) -> Ints:
    runs = np.empty((4 * (stop - start), 3), np.int64)
    count = open_from = 0
    previous = (0, -1, 0, -1)
    for point in range(start, stop + 1):
        reach = (0, -1, 0, -1)
        if point < stop:
            x, y = _in_cells(points[point], origin, spacing)
            column, row = int(np.floor(x)), int(np.floor(y))
            reach = (
                (column - halo) // _TILE,
                (column + halo) // _TILE,
                (row - halo) // _TILE,
                (row + halo) // _TILE,
            )
        if reach != previous:
            for run in range(open_from, count):
                runs[run, 1] = point
            open_from, previous = count, reach
            for row in range(reach[2], reach[3] + 1):
                for column in range(reach[0], reach[1] + 1):
                    runs[count, 0], runs[count, 2] = point, row * _ROW + column
                    count += 1
    return runs[:count].copy()


@helper
def _in_cells(point: complex, origin: complex, spacing: float) -> tuple[float, float]:
    return (point.real - origin.real) * (1 / spacing), (point.imag - origin.imag) * (1 / spacing)


@helper
def _tile_points(
    key: int, runs: Ints, points: Points, more: Points, origin: complex, spacing: float
) -> tuple:
    """The indices of a tile's points, in order, and their positions in the tile's patch."""
    count = 0
    for run in range(len(runs)):
        count += runs[run, 1] - runs[run, 0]
    index, cells = np.empty(count, np.int64), np.empty((count, 2))
    row = (key + _ROW // 2) // _ROW
    left, bottom = (key - row * _ROW) * _TILE - _HALO, row * _TILE - _HALO
    count = 0
    for run in range(len(runs)):
        for point in range(runs[run, 0], runs[run, 1]):
            at, is_more = np.uint64(count), point >= len(points)
            place = more[point - len(points)] if is_more else points[np.uint64(point)]
            x, y = _in_cells(place, origin, spacing)
            index[at], cells[at, 0], cells[at, 1] = point, x - left, y - bottom
            count += 1
    return index, cells


@kernel
def _move(
    start: int,
    stop: int,
    tiles: Ints,
    bounds: Ints,
    runs: Ints,
    points: Points,
    origin: complex,
    spacing: float,
    stored_tiles: Ints,
    stored_bounds: Ints,
    nodes: NDArray[np.uint16],
    coefficients: NDArray[np.int16],
) -> None:
    # In float64, so that borders a hair apart are not swapped by rounding.
    patch = np.zeros(2 * _WIDTH * _WIDTH)
    loaded, found = np.empty(_WIDTH * _WIDTH, np.int64), np.empty((4, 2), np.int64)
    stored = (found, nodes, coefficients, spacing * INJECTIVE_BOUND / LARGEST, patch, loaded)
    for tile in range(start, stop):
        for corner in range(4):
            key = tiles[tile] + (corner >> 1) * _ROW + (corner & 1)
            at = count_below(stored_tiles, key)
            is_stored = at < len(stored_tiles) and stored_tiles[at] == key
            found[corner, 0], found[corner, 1] = stored_bounds[at], stored_bounds[at + is_stored]
        own = runs[bounds[tile] : bounds[tile + 1]]
        index, cells = _tile_points(tiles[tile], own, points, points, origin, spacing)
        count = 0
        if len(index) * _NODES_PER_SEARCH < found[0, 1] - found[0, 0]:
            for point in range(len(index)):
                count = _load(
                    int(cells[point, 0]) - _HALO, int(cells[point, 1]) - _HALO, 4, count, *stored
                )
        else:
            count = _load(0, 0, _TILE + 3, count, *stored)
        if count == 0:
            continue
        lowest, weights = np.empty(len(index), np.int64), np.empty((len(index), 8))
        stencils(cells, _WIDTH, lowest, weights)
        evaluate(patch, _WIDTH, lowest, weights, cells)
        for point in range(len(index)):
            points[np.uint64(index[point])] += complex(cells[point, 0], cells[point, 1])
        for node in range(count):
            place = np.uint64(loaded[node])
            patch[place] = patch[place + np.uint64(1)] = 0.0


@helper
def _load(
    left: int,
    bottom: int,
    size: int,
    count: int,
    found: Ints,
    nodes: NDArray[np.uint16],
    coefficients: NDArray[np.int16],
    unit: float,
    patch: NDArray[np.float64],
    loaded: Ints,
) -> int:
    """Copy a square of nodes into a tile's patch, and list their places on from `count`.

    `found` has the range of the nodes of the tile, and of those to its right and above.
    """
    for corner in range(4):
        x, y = left - (corner & 1) * _TILE, bottom - (corner >> 1) * _TILE
        own = nodes[found[corner, 0] : found[corner, 1]]
        low, high, at = max(x, 0), min(x + size, _TILE), 0
        for row in range(max(y, 0), min(y + size, _TILE) if low < high else 0):
            if at < len(own) and own[at] < row * _TILE + low:
                at += count_below(own[at:], row * _TILE + low)
            first = (bottom - y + row + _HALO) * _WIDTH + left - x + _HALO - row * _TILE
            while at < len(own) and own[np.uint64(at)] < row * _TILE + high:
                place = np.uint64(2 * (first + own[np.uint64(at)]))
                node = np.uint64(found[corner, 0] + at)
                patch[place] = coefficients[node, 0] * unit
                patch[place + np.uint64(1)] = coefficients[node, 1] * unit
                loaded[np.uint64(count)] = place
                count, at = count + 1, at + 1
    return count


@kernel
def _fit(
    start: int,
    stop: int,
    tiles: Ints,
    bounds: Ints,
    runs: Ints,
    points: Points,
    locked: Points,
    goals: Points,
    origin: complex,
    spacing: float,
    steps: NDArray[np.float64],
    limit: float,
    ridge: float,
) -> tuple:
    sizes = np.zeros(stop - start, np.int64)
    nodes = np.empty((stop - start) * _TILE * _TILE, np.uint16)
    coefficients = np.empty((len(nodes), 2), np.int16)
    # In float32, which is still finer than the stored integers.
    patch, total = np.zeros(2 * _WIDTH**2, np.float32), np.zeros(2 * _WIDTH**2, np.float32)
    touched, gain = np.empty(_WIDTH * _WIDTH, np.int64), np.empty(_WIDTH * _WIDTH, np.float32)
    stored = 0
    for tile in range(start, stop):
        own = runs[bounds[tile] : bounds[tile + 1]]
        index, cells = _tile_points(tiles[tile], own, points, locked, origin, spacing)
        free = count_below(index, len(goals))
        lowest, weights = np.empty(free, np.int64), np.empty((free, 8), np.float32)
        stencils(cells[:free], _WIDTH, lowest, weights)
        wanted, values = np.empty((free, 2), np.float32), np.empty((free, 2), np.float32)
        for point in range(free):
            move = goals[np.uint64(index[point])] - points[np.uint64(index[point])]
            wanted[point, 0], wanted[point, 1] = move.real, move.imag
            values[point, 0], values[point, 1] = 1.0, 0.0
        spread(total, _WIDTH, lowest, weights, values)
        count = _take_gains(total, lowest, cells[free:], ridge, touched, gain)
        for step in range(len(steps)):
            evaluate(patch, _WIDTH, lowest[: free if step else 0], weights, values)
            misses, moves, size = values.ravel(), wanted.ravel(), np.float32(steps[step])
            for at in range(2 * free):
                misses[at] = size * (moves[at] - misses[at] if step else moves[at])
            spread(total, _WIDTH, lowest, weights, values)
            for node in range(count):
                place = np.uint64(touched[node])
                patch[place] = total[place] * gain[node]
                patch[place + np.uint64(1)] = total[place + np.uint64(1)] * gain[node]
        total[:] = 0.0
        first = stored
        for node in range(count):
            place, slot = np.uint64(touched[node]), np.uint64(stored)
            x, y = patch[place], patch[place + np.uint64(1)]
            patch[place] = patch[place + np.uint64(1)] = 0.0
            row, column = divmod(np.uint32(place) >> np.uint32(1), np.uint32(_WIDTH))
            if _HALO <= row < _TILE + _HALO and _HALO <= column < _TILE + _HALO:
                scale = min(LARGEST / INJECTIVE_BOUND / spacing, limit / max(abs(x), abs(y)))
                along, up = int(x * scale), int(y * scale)
                nodes[slot] = (np.int64(row) - _HALO) * _TILE + np.int64(column) - _HALO
                coefficients[slot, 0], coefficients[slot, 1] = along, up
                stored += (along != 0) | (up != 0)
        sizes[tile - start] = stored - first
    return sizes, nodes[:stored].copy(), coefficients[:stored].copy()


@helper
def _take_gains(
    total: NDArray[np.float32],
    lowest: Ints,
    locked: NDArray[np.float64],
    ridge: float,
    touched: Ints,
    gain: NDArray[np.float32],
) -> int:
    """List the nodes that points weigh on, with one over that weight, and zero `total`."""
    for point in range(len(locked)):
        x, y = locked[point, 0], locked[point, 1]
        for row in range(max(int(y - 0.25), 0), int(y + 0.25) + 4):
            for column in range(max(int(x - 0.25), 0), int(x + 0.25) + 4):
                total[2 * (row * _WIDTH + column) + 1] = 1.0
    blocks = np.zeros(_WIDTH * _WIDTH // 4, np.bool_)
    for point in range(len(lowest)):
        for row in range(4):
            first = lowest[point] + row * _WIDTH
            blocks[np.uint64(first >> 2)] = blocks[np.uint64((first + 3) >> 2)] = True
    count = 0
    for block in range(len(blocks)):
        if blocks[block]:
            for place in range(8 * block, 8 * block + 8, 2):
                x, y, at = np.uint64(place), np.uint64(place + 1), np.uint64(count)
                weight = total[x]
                touched[at] = place
                gain[at] = (np.float32(1) - total[y]) / (weight + np.float32(ridge))
                total[x] = total[y] = 0.0
                count += weight > 0.1 * ridge
    if len(locked):
        total[:] = 0.0
    return count


@kernel
def node_places(
    tiles: Ints, bounds: Ints, nodes: NDArray[np.uint16], origin: complex, spacing: float
) -> Points:
    """The centre of each stored node. It moves nothing farther than two cells from there."""
    places = np.empty(len(nodes), np.complex128)
    for tile in range(len(tiles)):
        row = (tiles[tile] + _ROW // 2) // _ROW
        left, bottom = (tiles[tile] - row * _ROW) * _TILE - 1, row * _TILE - 1
        for node in range(bounds[tile], bounds[tile + 1]):
            places[node] = origin + complex(
                (left + nodes[node] % _TILE) * spacing, (bottom + nodes[node] // _TILE) * spacing
            )
    return places
