"""The outlines of a grid's patches of equal cells, as valid polygons that share every vertex.

A grid here holds codes, with 0 for no cell, and has a rim of zeros. A cell's place is its index in
the flattened grid, and a corner's place is that of the cell below it and to its right. A saddle is
a corner at which two equal cells touch and nothing else connects them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from nig_gis.core.arrays import (
    Flags,
    Ints,
    Points,
    as_xy,
    bounds_from,
    ranges,
    run_bounds,
    sizes_of,
)
from nig_gis.core.geometries import Geometries
from nig_gis.core.kernels import kernel
from nig_gis.core.neighbours import components

Codes = NDArray[np.integer]

# The diagonals of a saddle, from its upper left and from its lower left.
FALLING, RISING = 1, 2

_JOINED, _SEEN = 4, 8
_CELLS_AT_ONCE = 1 << 21


def row_blocks(grid: NDArray[Any]) -> Iterator[slice]:
    """The grid's rows, in blocks small enough that copies of them cost no memory."""
    rows = max(_CELLS_AT_ONCE // grid.shape[1], 1)
    return (slice(top, top + rows) for top in range(0, len(grid), rows))


def coded(cells: NDArray[Any], valid: Flags) -> tuple[Codes, NDArray[Any]]:
    """A grid of codes for the valid cells, and the value that each code from 1 on stands for."""

    def runs(rows: slice) -> tuple[NDArray[Any], Flags, Ints]:
        values, kept = cells[rows].ravel(), valid[rows].ravel()
        changes = (values[1:] != values[:-1]) & kept[1:] | (kept[1:] != kept[:-1])
        starts = np.append(0, changes.nonzero()[0] + 1)
        return values[starts], kept[starts], np.diff(starts, append=len(values))

    found = [np.unique(values[kept]) for values, kept, _ in map(runs, row_blocks(cells))]
    classes = np.unique(np.concatenate(found))
    codes = empty_codes(cells.shape, len(classes))
    for rows in row_blocks(cells):
        values, kept, lengths = runs(rows)
        own = ((classes.searchsorted(values) + 1) * kept).astype(codes.dtype)
        codes[1:-1, 1:-1][rows] = own.repeat(lengths).reshape(-1, cells.shape[1])
    return codes, classes


def empty_codes(shape: tuple[int, ...], classes: int) -> Codes:
    """Zeros for a raster of this shape, and for the rim."""
    return np.zeros((shape[0] + 2, shape[1] + 2), np.uint8 if classes < 256 else np.int32)


def count_corners(codes: Codes) -> int:
    """The corners at which some outline turns: their cells are alike neither across nor down."""
    count = 0
    for rows in row_blocks(codes):
        block = codes[rows.start : rows.stop + 1]
        across, down = block[:, 1:] != block[:, :-1], block[1:] != block[:-1]
        count += int(np.count_nonzero((across[1:] | across[:-1]) & (down[:, 1:] | down[:, :-1])))
    return count


@dataclass(frozen=True)
class Rings:
    """Closed rings of corners, patch by patch: each shell, then its holes."""

    corners: Ints
    width: int  # of the grid, with its rim
    bounds: Ints
    joined: Flags  # by corner: a patch passes through it, so each ring needs a point of its own
    patch_bounds: Ints  # of each patch's rings
    codes: Codes  # by patch

    @property
    def nodes(self) -> Points:
        """The corners as column + i × row, from the raster's first corner."""
        row, column = np.divmod(self.corners, self.width)
        return (column - 1) + 1j * (row - 1)

    def before(self, at: Ints) -> Ints:
        """The vertex before each of these in its ring."""
        ring = self.bounds.searchsorted(at, "right") - 1
        return np.where(at == self.bounds[ring], self.bounds[ring + 1] - 2, at - 1)

    def after(self, at: Ints) -> Ints:
        ring = self.bounds.searchsorted(at, "right") - 1
        return np.where(at == self.bounds[ring + 1] - 1, self.bounds[ring] + 1, at + 1)

    def turns(self) -> Points:
        """At each joined corner, the diagonal step (±1 ± i) into the cell that its ring rounds."""
        at, nodes = self.joined.nonzero()[0], self.nodes
        return np.sign(nodes[self.before(at)] - nodes[at]) + np.sign(
            nodes[self.after(at)] - nodes[at]
        )

    def polygons(self, points: Points, bounds: Ints | None = None) -> Geometries:
        """A polygon for each patch, with these points, and bounds, in place of the corners."""
        offsets = (self.bounds if bounds is None else bounds, self.patch_bounds)
        return shapely.from_ragged_array(shapely.GeometryType.POLYGON, as_xy(points), offsets)


@dataclass(frozen=True)
class Patches:
    codes: Codes

    @cached_property
    def saddles(self) -> tuple[Ints, Ints]:
        """Their places, and the diagonals along which each one's cells are equal."""
        at = self._runs[self._runs > self.width]
        first, second, third, fourth = self.codes.ravel()[self.cells_round(at)]
        apart = (first != second) & (first != third) & (second != fourth)
        diagonals = FALLING * ((first == fourth) & (first > 0))
        diagonals += RISING * ((second == third) & (second > 0))
        chosen = apart & (diagonals > 0)
        return at[chosen], diagonals[chosen]

    @property
    def width(self) -> int:
        return self.codes.shape[1]

    def cells_round(self, corners: Ints) -> Ints:
        """The cells at each corner, in reading order, as (4, corners)."""
        return corners - np.array([[self.width + 1], [self.width], [1], [0]])

    def thinner_diagonals(self, *, upside_down: bool) -> Ints:
        """By saddle: the diagonal to join. Of two, it is the one with fewer like cells about it."""
        (at, diagonals), codes = self.saddles, self.codes.ravel()
        both = diagonals == FALLING + RISING
        cells = self.cells_round(at[both])
        steps = (np.arange(-1, 2)[:, None] * self.width + np.arange(-1, 2)).ravel()
        alike = sum(codes[cells + step] == codes[cells] for step in steps.tolist())
        excess = np.array([1, -1, -1, 1]) @ alike
        # A tie goes the same way on the map, whichever way up the rows are stored.
        chosen = diagonals.copy()
        chosen[both] = np.where(excess + upside_down > 0, RISING, FALLING)
        return chosen

    def rings(self, joins: Ints | None = None, *, every_corner: bool = False) -> Rings:
        """The rings, with a vertex at each turn and junction, or else at `every_corner`.

        `joins` gives each saddle's diagonal that makes one patch of its cells, or 0 for neither.
        """
        (at, diagonals), runs = self.saddles, self._runs
        joins = np.zeros_like(diagonals) if joins is None else joins
        first, second, third, fourth = self._run_at(self.cells_round(at))
        links = [
            *self._links(),
            (first[joins == FALLING], fourth[joins == FALLING]),
            (second[joins == RISING], third[joins == RISING]),
        ]
        patch = components(len(runs), *map(np.concatenate, zip(*links, strict=True)))
        # Where a patch touches itself, its rings cross over, so that each of them stays simple.
        own = FALLING * (patch[first] == patch[fourth]) + RISING * (patch[second] == patch[third])
        marks = np.zeros(self.codes.size, np.uint8)
        marks[at] = np.where(joins > 0, joins + _JOINED, own & diagonals)
        # A vertex ends the side of a run, or lies on one at a junction; a ring repeats its first.
        most = 8 * len(runs)
        if every_corner:
            most += 2 * int(np.count_nonzero(self.codes[1:] != self.codes[:-1]))
        corners, bounds = np.empty(most, np.int64), np.zeros(len(runs) + 1, np.int64)
        count = _follow(self.codes.ravel(), self.width, marks, every_corner, corners, bounds)
        bounds = bounds[: count + 1]
        start = self._run_at(corners[bounds[:-1]] - 1)
        order = patch[start].argsort(kind="stable")
        corners = corners[ranges(bounds[order], sizes_of(bounds)[order])]
        patch_bounds = run_bounds(patch[start[order]]) if count else np.zeros(1, np.int64)
        return Rings(
            corners,
            self.width,
            bounds_from(sizes_of(bounds)[order]),
            marks[corners] & _JOINED > 0,
            patch_bounds,
            self.codes.ravel()[runs[start[order][patch_bounds[:-1]]]],
        )

    @cached_property
    def _runs(self) -> Ints:
        """The first cell of each run of equal cells in a row."""
        found = [np.zeros(1, np.int64)]
        for rows in row_blocks(self.codes):
            block = self.codes[rows].ravel()
            found.append((block[1:] != block[:-1]).nonzero()[0] + (rows.start * self.width + 1))
        return np.concatenate(found)

    def _run_at(self, cells: Ints) -> Ints:
        return self._runs.searchsorted(cells, "right") - 1

    def _links(self) -> Iterator[tuple[Ints, Ints]]:
        """Pairs of equal runs that share an edge. One of them starts within the other's columns."""
        codes = self.codes.ravel()
        runs = codes[self._runs].nonzero()[0]
        starts = self._runs[runs]
        for step in (-self.width, self.width):
            equal = codes[starts + step] == codes[starts]
            yield runs[equal], self._run_at(starts[equal] + step)


@kernel
def _follow(
    codes: Codes, width: int, marks: Codes, every_corner: bool, corners: Ints, bounds: Ints
) -> int:
    """Walk round each ring with its cells on the left, and return how many rings there are.

    Each starts at the upper right corner of a cell of its own, and a shell precedes its holes.
    """
    steps, ends = (-1, width, 1, -width), (0, width, width + 1, 1)  # left, down, right, up
    count = rings = 0
    for first in range(width, len(codes) - width):
        own = codes[first]
        if own == codes[first - width] or own == 0 or marks[first] & _SEEN:
            continue
        if own == codes[first + 1] and codes[first - width] == codes[first + 1 - width]:
            continue  # no vertex is here
        cell, way = first, 0
        corners[count] = first + 1
        count += 1
        while True:
            if way == 0:
                marks[cell] |= _SEEN
            ahead, right, corner = cell + steps[way], steps[(way + 3) & 3], cell + ends[way]
            is_vertex = True
            if codes[ahead + right] == own and (
                codes[ahead] == own or marks[corner] & (1 << (way & 1))
            ):
                cell, way = ahead + right, (way + 3) & 3
            elif codes[ahead] == own:
                is_vertex = every_corner or codes[ahead + right] != codes[cell + right]
                cell = ahead
            else:
                way = (way + 1) & 3
            if is_vertex:
                corners[count] = corner
                count += 1
            if cell == first and way == 0:
                break
        rings += 1
        bounds[rings] = count
    return rings
