"""Halve a grid or a set of points down to tiles, culling on the way, and evaluate each tile.

A grid is always halved from its full extent, so a cell's value does not depend on the window.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nig_gis.core.kernels import helper, kernel
from nig_gis.zones.kernel.cull import narrow
from nig_gis.zones.kernel.scene import (
    ONE,
    SHAPES,
    WALLS,
    ZERO,
    Floats,
    Ints,
    Lists,
    Query,
    Scene,
    Singles,
    distance_to,
    dot,
    larger,
    smaller,
)
from nig_gis.zones.kernel.tile import (
    CHANCE,
    INSIDE,
    PICK,
    SCALE,
    TERMS,
    Tile,
    X,
    Y,
    pick_heaviest,
    weigh,
)

MAX_DEPTH = 56  # Halvings. The lists for each are set aside beforehand, so more cost memory.
POINTS_PER_TILE = 256  # More cull less often, and weigh more members at each point.
BISECTIONS = 9  # Each halves the error of a traced border's place, for one more evaluation.

# Discs sit slightly off centre, because the side of an edge is undefined on the edge itself,
# and edges often pass through round coordinates.
_NUDGE_X, _NUDGE_Y, _PADDING = 0.00414213562, 0.00732050807, 1.02
# A tile of points is halved until it has this few of them, or this few features and walls. Smaller
# values spend more time on culling, and larger ones more on weighing.
_FEW_POINTS = 32
_FEW_ROWS = 48


class Places(NamedTuple):
    """A window of a grid or, where there are `points`, those."""

    points: Floats  # Rows of x, y and a row number; the sweep reorders them.
    transform: tuple[float, ...]  # a, b, c, d, e, f from column and row to x, y
    shape: tuple[int, int]
    window: tuple[int, int, int, int]  # top, bottom, left, right
    side: int  # Of a tile, in cells.
    # To bisect segments, whose middles are the points: rows of dx, dy and the label at the start.
    segments: Floats


class Results(NamedTuple):
    """Arrays of (rank or band, row, column), any of which may be empty; points are one row."""

    zone: Ints
    probability: Singles
    inside: Singles
    bands: Singles
    top: int  # The grid row and column of the arrays' first cell.
    left: int
    # Layers laid out as the arrays above, and by group and layer, the sums of weight ×
    # probability, which start at zero.
    weights: Singles
    totals: Floats


@kernel(_nrt=False, fastmath={"contract"})
def sweep(
    scene: Scene,
    query: Query,
    places: Places,
    results: Results,
    lists: Lists,
    tile: Tile,
    found: Floats,
    stack: NDArray[np.int64],
) -> int:
    """Fill the results and return 0, or stop and return how many rows the tile must have."""
    pending = _push(stack, 0, 1, 0, places.shape[0], 0, places.shape[1])
    while pending:
        pending -= 1
        depth = stack[pending, 0]
        node = stack[pending, 1], stack[pending, 2], stack[pending, 3], stack[pending, 4]
        top, bottom, left, right = node
        if len(places.points):
            box = _bound_points(places, left, right)
        elif _overlaps(node, places.window):
            box = _bound_cells(places.transform, node)
        else:
            continue
        if _move_disc(lists, depth, box):
            narrow(scene, query, lists, depth, found)
        rows = lists.count[depth, SHAPES] + lists.count[depth, WALLS]
        row, column = _cut(places, node, box, depth, rows, _span(scene, query, lists, depth))
        if row < bottom or column < right:
            pending = _push(stack, pending, depth + 1, top, row, left, column)
            top, left = row if row < bottom else top, column if column < right else left
            pending = _push(stack, pending, depth + 1, top, bottom, left, right)
            continue
        if rows > len(tile.member):
            return rows
        count = _load(places, node, lists, depth, tile)
        for turn in range(BISECTIONS if len(places.segments) else 1):
            groups = weigh(scene, query, lists, depth, tile, count)
            if len(places.segments):
                _halve(places, results, left, tile, count, turn)
            else:
                _store(query, places, results, node, tile, count, groups)
    return 0


Node = tuple[int, int, int, int]
Box = tuple[float, float, float, float]


@helper
def _push(
    stack: NDArray[np.int64], at: int, depth: int, top: int, bottom: int, left: int, right: int
) -> int:
    stack[at, 0], stack[at, 1], stack[at, 2] = depth, top, bottom
    stack[at, 3], stack[at, 4] = left, right
    return at + 1


@helper
def _overlaps(a: Node, b: Node) -> bool:
    return (a[0] < b[1]) & (b[0] < a[1]) & (a[2] < b[3]) & (b[2] < a[3])


@helper
def _bound_points(places: Places, start: int, stop: int) -> Box:
    """The centre, half width and half height of the points, or of their segments."""
    points, segments = places.points, places.segments
    west = south = math.inf
    east = north = -math.inf
    for i in range(start, stop):
        dx = abs(segments[int(points[i, 2]), 0]) / 2 if len(segments) else 0.0
        dy = abs(segments[int(points[i, 2]), 1]) / 2 if len(segments) else 0.0
        west, east = smaller(points[i, 0] - dx, west), larger(points[i, 0] + dx, east)
        south, north = smaller(points[i, 1] - dy, south), larger(points[i, 1] + dy, north)
    return (west + east) / 2, (south + north) / 2, (east - west) / 2, (north - south) / 2


@helper
def _bound_cells(transform: tuple[float, ...], node: Node) -> Box:
    a, b, c, d, e, f = transform
    row, column = (node[0] + node[1]) / 2, (node[2] + node[3]) / 2
    rows, columns = (node[1] - node[0]) / 2, (node[3] - node[2]) / 2
    x, y = a * column + b * row + c, d * column + e * row + f
    return x, y, abs(a) * columns + abs(b) * rows, abs(d) * columns + abs(e) * rows


@helper
def _move_disc(lists: Lists, depth: int, box: Box) -> bool:
    """Put the disc around the box, and tell whether an earlier window had not left it there."""
    radius = math.sqrt(box[2] * box[2] + box[3] * box[3])
    x, y, radius = box[0] + _NUDGE_X * radius, box[1] + _NUDGE_Y * radius, _PADDING * radius
    disc = lists.disc[depth]
    moved = (disc[0] != x) | (disc[1] != y) | (disc[2] != radius)
    disc[0], disc[1], disc[2] = x, y, radius
    return moved


@helper
def _span(scene: Scene, query: Query, lists: Lists, depth: int) -> float:
    """The widest tile of points. Far from the layer, distances are coarse in float32 anyway."""
    if lists.shapes[depth, 0, 2] == 0:
        return query.span
    x, y, radius = lists.disc[depth, 0], lists.disc[depth, 1], lists.disc[depth, 2]
    away = distance_to(scene.edges, np.intp(lists.edges[depth, 0]), x, y) - 3 * radius
    return larger(query.span, away / 4)


@helper
def _cut(
    places: Places, node: Node, box: Box, depth: int, rows: int, span: float
) -> tuple[int, int]:
    """The bottom and right of the node's first half, which for a tile are its own."""
    top, bottom, left, right = node
    if not len(places.points):
        # Cuts at powers of two let neighbouring windows share all but their last few discs.
        half = places.side
        while 2 * half < larger(bottom - top, right - left):
            half *= 2
        if bottom - top > right - left:
            return smaller(top + half, bottom), right
        return bottom, smaller(left + half, right)
    count, size = right - left, larger(box[2], box[3])
    cheap = count <= _FEW_POINTS or (count <= POINTS_PER_TILE and rows <= _FEW_ROWS)
    if count == 1 or (cheap and size <= span):
        return bottom, right
    axis = 0 if box[2] > box[3] else 1
    middle = left
    if depth < MAX_DEPTH - 22:  # Halving by count from here on is sure to end in time.
        middle = _partition(places.points, left, right, axis, box[axis])
    return bottom, middle if left < middle < right else left + count // 2


@helper
def _partition(points: Floats, start: int, stop: int, axis: int, pivot: float) -> int:
    for i in range(start, stop):
        below = points[i, axis] < pivot
        for j in range(3):
            points[i, j], points[start, j] = points[start, j], points[i, j]
        start += below
    return start


@helper
def _load(places: Places, node: Node, lists: Lists, depth: int, tile: Tile) -> int:
    """Put the node's places in the tile, relative to its centre, and count them."""
    top, bottom, left, right = node
    x, y, width = lists.disc[depth, 0], lists.disc[depth, 1], right - left
    if len(places.points):
        for i in range(width):
            tile.values[X + i] = places.points[left + i, 0] - x
            tile.values[Y + i] = places.points[left + i, 1] - y
        return width
    a, b, c, d, e, f = places.transform
    for row in range(top, bottom):
        first_x = c - x + a * (left + 0.5) + b * (row + 0.5)
        first_y = f - y + d * (left + 0.5) + e * (row + 0.5)
        start = (row - top) * width
        for i in range(width):
            tile.values[np.uint64(X + start + i)] = first_x + a * i
            tile.values[np.uint64(Y + start + i)] = first_y + d * i
    return (bottom - top) * width


@helper
def _halve(places: Places, results: Results, left: int, tile: Tile, count: int, turn: int) -> None:
    """Move each point towards the change of label; its probability is its share of the way."""
    stride, shares = 0.25 / (1 << turn), results.probability[0, 0]
    for i in range(count):
        row = int(places.points[left + i, 2])
        move = stride if tile.labels[PICK + i] == places.segments[row, 2] else -stride
        tile.values[X + i] += move * places.segments[row, 0]
        tile.values[Y + i] += move * places.segments[row, 1]
        shares[left + i] = move + (shares[left + i] if turn else 0.5)


@helper
def _store(
    query: Query, places: Places, results: Results, node: Node, tile: Tile, count: int, groups: int
) -> None:
    values = tile.values
    if len(results.weights):
        _tally(places, results, node, tile, count, groups)
    for band in range(len(results.bands)):
        if query.terms:
            _paste(values, TERMS[band], results.bands, band, node, places, results)
            continue
        row = tile.row_of_group[band]
        for i in range(count):
            mass = tile.mass[row, i] if row >= 0 else ZERO
            values[X + i] = smaller(ONE, mass * values[SCALE + i])
        _paste(values, X, results.bands, band, node, places, results)
    for rank in range(len(results.zone)):
        if rank or query.shared:
            pick_heaviest(tile, count, groups, rank > 0)
        _paste(tile.labels, PICK, results.zone, rank, node, places, results)
        _paste(values, CHANCE, results.probability, rank, node, places, results)
    for band in range(len(results.inside)):
        _paste(values, INSIDE, results.inside, band, node, places, results)
    for row in range(groups):
        tile.row_of_group[tile.group[row]] = -1


@helper
def _tally(
    places: Places, results: Results, node: Node, tile: Tile, count: int, groups: int
) -> None:
    top, bottom, left, right = node
    values, (first_row, last_row, first, last) = tile.values, places.window
    for layer in range(len(results.weights)):
        for i in range(count):
            values[X + i] = ZERO
        for i in range(count if len(places.points) else 0):
            values[X + i] = results.weights[layer, 0, int(places.points[left + i, 2])]
        for row in range(larger(top, first_row), smaller(bottom, last_row)):
            line = results.weights[layer, row - results.top]
            start = X + (row - top) * (right - left) - left
            for i in range(larger(left, first), 0 if len(places.points) else smaller(right, last)):
                values[np.uint64(start + i)] = line[np.uint64(i - results.left)]
        for i in range(count):
            scale = values[SCALE + i]
            values[X + i] = values[X + i] * scale if scale > ZERO else ZERO
        for row in range(groups):
            results.totals[tile.group[row], layer] += dot(tile.mass[row], values[X : X + count])


@helper
def _paste(
    source: Singles, line: int, out: Singles, band: int, node: Node, places: Places, to: Results
) -> None:
    """Copy the part of a tile's row that lies in the window."""
    top, bottom, left, right = node
    first, last = larger(left, places.window[2]), smaller(right, places.window[3])
    for row in range(larger(top, places.window[0]), smaller(bottom, places.window[1])):
        # Unsigned indices spare the test for negative ones, which would stop vectorisation.
        start = np.uint64(line + (row - top) * (right - left) + first - left)
        column = np.uint64(first - to.left)
        for i in range(last - first):
            out[band, row - to.top, column + np.uint64(i)] = source[start + np.uint64(i)]
