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
_HALO = 6
_WIDTH = _TILE + 2 * _HALO + 4
_ROW = 1 << 32  # a tile's key is its row × _ROW + its column
_TILES_PER_TASK = 16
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
            place = points[point] if point < len(points) else more[point - len(points)]
            x, y = _in_cells(place, origin, spacing)
            index[count], cells[count, 0], cells[count, 1] = point, x - left, y - bottom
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
    loaded = np.empty(_WIDTH * _WIDTH, np.int64)
    unit = spacing * INJECTIVE_BOUND / LARGEST
    for tile in range(start, stop):
        count = 0
        for up in range(2):
            for right in range(2):
                key = tiles[tile] + up * _ROW + right
                at = count_below(stored_tiles, key)
                if at == len(stored_tiles) or stored_tiles[at] != key:
                    continue
                for node in range(stored_bounds[at], stored_bounds[at + 1]):
                    row, column = (
                        nodes[node] // _TILE + up * _TILE,
                        nodes[node] % _TILE + right * _TILE,
                    )
                    if row >= _TILE + 3:
                        break
                    if column < _TILE + 3:
                        place = 2 * ((row + _HALO) * _WIDTH + column + _HALO)
                        patch[place] = coefficients[node, 0] * unit
                        patch[place + 1] = coefficients[node, 1] * unit
                        loaded[count] = place
                        count += 1
        if count == 0:
            continue
        own = runs[bounds[tile] : bounds[tile + 1]]
        index, cells = _tile_points(tiles[tile], own, points, points, origin, spacing)
        lowest, weights = np.empty(len(index), np.int64), np.empty((len(index), 8))
        stencils(cells, _WIDTH, lowest, weights)
        evaluate(patch, _WIDTH, lowest, weights, cells)
        for point in range(len(index)):
            points[index[point]] += complex(cells[point, 0], cells[point, 1])
        for node in range(count):
            patch[loaded[node]] = patch[loaded[node] + 1] = 0.0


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
    patch = np.zeros(2 * _WIDTH * _WIDTH)
    touched, gain = np.empty(_WIDTH * _WIDTH, np.int64), np.empty(_WIDTH * _WIDTH)
    total = np.zeros(2 * _WIDTH * _WIDTH)
    stored = 0
    for tile in range(start, stop):
        own = runs[bounds[tile] : bounds[tile + 1]]
        index, cells = _tile_points(tiles[tile], own, points, locked, origin, spacing)
        free = count_below(index, len(goals))
        lowest, weights = np.empty(free, np.int64), np.empty((free, 8))
        stencils(cells[:free], _WIDTH, lowest, weights)
        wanted, values = np.empty((free, 2)), np.empty((free, 2))
        for point in range(free):
            move = goals[index[point]] - points[index[point]]
            wanted[point, 0], wanted[point, 1] = move.real, move.imag
            values[point, 0], values[point, 1] = 1.0, 0.0
        spread(total, _WIDTH, lowest, weights, values)
        count = _take_gains(total, lowest, cells[free:], ridge, touched, gain)
        for step in range(len(steps)):
            evaluate(patch, _WIDTH, lowest[: free if step else 0], weights, values)
            for point in range(free):
                for axis in range(2):
                    done = values[point, axis] if step else 0.0
                    values[point, axis] = steps[step] * (wanted[point, axis] - done)
            spread(total, _WIDTH, lowest, weights, values)
            for node in range(count):
                place = np.uint64(touched[node])
                patch[place] = total[place] * gain[node]
                patch[place + np.uint64(1)] = total[place + np.uint64(1)] * gain[node]
        for point in range(free):
            for row in range(4):
                first = np.uint64(2 * (lowest[point] + row * _WIDTH))
                for lane in range(8):
                    total[first + np.uint64(lane)] = 0.0
        for node in range(count):
            place = touched[node]
            x, y = patch[place], patch[place + 1]
            patch[place] = patch[place + 1] = 0.0
            row, column = place // 2 // _WIDTH - _HALO, place // 2 % _WIDTH - _HALO
            if 0 <= row < _TILE and 0 <= column < _TILE:
                scale = min(LARGEST / INJECTIVE_BOUND / spacing, limit / max(abs(x), abs(y)))
                nodes[stored] = row * _TILE + column
                coefficients[stored, 0], coefficients[stored, 1] = int(x * scale), int(y * scale)
                if coefficients[stored, 0] or coefficients[stored, 1]:
                    stored += 1
                    sizes[tile - start] += 1
    return sizes, nodes[:stored].copy(), coefficients[:stored].copy()


@helper
def _take_gains(
    total: NDArray[np.float64],
    lowest: Ints,
    locked: NDArray[np.float64],
    ridge: float,
    touched: Ints,
    gain: NDArray[np.float64],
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
            blocks[first >> 2] = blocks[(first + 3) >> 2] = True
    count = 0
    for block in range(len(blocks)):
        if blocks[block]:
            for place in range(8 * block, 8 * block + 8, 2):
                weight = total[place]
                touched[count], gain[count] = place, (1 - total[place + 1]) / (weight + ridge)
                total[place] = total[place + 1] = 0.0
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
