"""Cutting the plane into tiles of bounded work, along lines that hang on the CRS's origin."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import (
    Floats,
    Ints,
    Points,
    as_points,
    as_xy,
    opens_edge,
    run_bounds,
)
from nig_gis.core.kernels import kernel
from nig_gis.core.memory import blocks
from nig_gis.curves.input.paths import LOCK, BarePaths
from nig_gis.curves.input.ruler import Ruler

# The load of a tile. More hides the seams' cost, and less saves memory and suits the cache.
CAPACITY = 400_000

_CELL = 128.0  # tolerances: the least tile
_PHASE = 0.0137  # of a cell, so that no line runs through the vertices of a raster
_FAR = 1 << 44  # cells
_SEAM_OF_CELL = 0.15  # the share of a cell's load that a line along its side leaves for later
_ROUNDS = 3
_SEAMS_AT_ONCE = 4  # capacities: cutting a seam is harder on its areas than cutting a raw layer


def loads(paths: BarePaths, role: int, ruler: Ruler) -> Iterator[tuple[Points, Ints]]:
    """Each block of working points, and the work that each and its edge will take."""
    moves = opens_edge(paths.bounds) & (role != LOCK)
    for block in blocks(len(moves)):
        working = ruler.to_working(paths.points[block.start : block.stop + 1])
        lengths = np.abs(np.diff(working, append=0))[: len(own := moves[block])]
        yield working[: len(own)], 2 + (lengths * own + 0.4871).astype(np.int64)


@dataclass(frozen=True)
class Census:
    """The load in each cell of a coarse grid."""

    cells: Points  # column + i × row
    loads: Ints

    @classmethod
    def of(cls, paths: BarePaths, role: int, ruler: Ruler) -> "Census":
        censuses = []
        for working, load in loads(paths, role, ruler):
            cells = as_points(np.floor(as_xy(working - ruler.zero) / _CELL - _PHASE))
            starts = run_bounds(cells)[:-1]
            censuses.append(cls(cells[starts], np.add.reduceat(load, starts)))
        return cls.total(censuses)

    @classmethod
    def total(cls, censuses: list["Census"]) -> "Census":
        cells, cell = np.unique(np.hstack([each.cells for each in censuses]), return_inverse=True)
        summed = np.bincount(cell, np.hstack([each.loads for each in censuses]))
        return cls(cells, summed.astype(np.int64))

    def box(self, ruler: Ruler) -> Floats:
        """Left, bottom, right and top in the working plane, of all that was counted."""
        xy, zero = as_xy(self.cells) + _PHASE, [ruler.zero.real, ruler.zero.imag]
        low, high = xy.min(axis=0, initial=np.inf), xy.max(axis=0, initial=-np.inf) + 1
        return np.append(low * _CELL + zero, high * _CELL + zero)


@dataclass(frozen=True)
class Tiling:
    """Boxes that fill the working plane, and the tree of lines that parts them."""

    boxes: Floats  # by tile: left, bottom, right and top
    loads: Ints
    axis: Ints  # by node
    line: Floats
    children: Ints  # by node: the nodes below and above its line, with ~tile for a tile

    def tiles_of(self, points: Points) -> Ints:
        if not len(self.axis):
            return np.zeros(len(points), np.int32)
        return _descend(as_xy(points), self.axis, self.line, self.children)


def tilings(census: Census, ruler: Ruler) -> list[Tiling]:
    """A tiling for each round, each of what the last leaves along its lines, down to one tile.

    The lines of the three rounds are a third of a tile apart at every scale, so no place lies near
    lines of all three. Only edges that are too long for any tile are left for a fourth.
    """
    cells, load, rounds = as_xy(census.cells).astype(np.int64), census.loads, list[Tiling]()
    while not rounds or len(rounds[-1].boxes) > 1:
        turn = len(rounds)
        capacity = np.inf if turn == _ROUNDS else CAPACITY * (_SEAMS_AT_ONCE if turn else 1)
        rounds.append(_Builder(turn, ruler.zero, capacity).tiling(cells, load))
        zero = np.array([ruler.zero.real, ruler.zero.imag])
        middles = (cells + _PHASE + 0.5) * _CELL + zero
        boxes = rounds[-1].boxes[rounds[-1].tiles_of(as_points(middles))]
        sides = (np.abs(boxes - np.tile(middles, 2)) < 0.9 * _CELL).sum(axis=1)
        cells, load = cells[sides > 0], (load * sides * _SEAM_OF_CELL).astype(np.int64)[sides > 0]
    return rounds


class _Builder:
    """Halves the plane, along the coarsest line that parts the load, until each part fits."""

    def __init__(self, turn: int, zero: complex, capacity: float) -> None:
        self.shift, self.fraction = divmod(_FAR * (3 + turn), 3)
        self.zero, self.capacity = (zero.real, zero.imag), capacity
        self.tiles: list[tuple[Floats, int]] = []
        self.nodes: list[list[float]] = []

    def tiling(self, cells: Ints, load: Ints) -> Tiling:
        self._add(cells + self.shift, load, np.array([-np.inf, -np.inf, np.inf, np.inf]))
        boxes, totals = map(np.array, zip(*self.tiles, strict=True))
        nodes = np.array(self.nodes).reshape(-1, 4)
        axis, children = nodes[:, 0].astype(np.int64), nodes[:, 2:].astype(np.int64)
        return Tiling(boxes, totals, axis, nodes[:, 1].copy(), children)

    def _add(self, cells: Ints, load: Ints, box: Floats) -> int:
        if load.sum() <= self.capacity or len(cells) == 1:
            self.tiles.append((box, int(load.sum())))
            return -len(self.tiles)
        last = cells.max(axis=0).tolist()
        bits = [(a ^ b).bit_length() for a, b in zip(cells.min(axis=0).tolist(), last, strict=True)]
        axis = int(bits[1] > bits[0])
        cut = last[axis] >> bits[axis] - 1 << bits[axis] - 1
        line = (cut - self.shift - self.fraction / 3 + _PHASE) * _CELL + self.zero[axis]
        number, below = len(self.nodes), cells[:, axis] < cut
        self.nodes.append([axis, line])
        for chosen, side in (below, axis + 2), (~below, axis):
            part = np.where(np.arange(4) == side, line, box)
            self.nodes[number].append(self._add(cells[chosen], load[chosen], part))
        return number


def overlapping(boxes: Floats, box: Floats) -> Ints:
    """Those of the boxes that meet this one."""
    return np.flatnonzero(((boxes[:, :2] <= box[2:]) & (boxes[:, 2:] >= box[:2])).all(axis=1))


@kernel
def _descend(xy: Floats, axis: Ints, line: Floats, children: Ints) -> Ints:
    tiles = np.empty(len(xy), np.int32)
    for at in range(len(xy)):
        node = children[0, int(xy[at, axis[0]] >= line[0])]
        while node >= 0:
            node = children[node, int(xy[at, axis[node]] >= line[node])]
        tiles[at] = ~node
    return tiles
