"""What a layer's edges say about it: its raster grid, its level of detail and its corners."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from pyproj import CRS

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Offsets,
    Points,
    as_xy,
    cross,
    edges_of,
    groups_of,
    opens_edge,
    stretched,
)
from nig_gis.core.distances import Area, Cell, Distance, in_degrees
from nig_gis.core.kernels import kernel, over_ranges
from nig_gis.core.memory import blocks
from nig_gis.core.neighbours import first_equal
from nig_gis.curves.input.paths import BarePaths, Gather
from nig_gis.curves.input.ruler import Ruler, ground_scales, scaled
from nig_gis.curves.input.sample import Sample, real_edges

LONG_RUN = 2.45  # tolerances: shorter straight runs are detail, whose corners are not kept

_NOISE_OF_DETAIL = 0.01  # more closes rougher digitising, and narrow real gaps with it
_LONGEST_CELL = 8  # widths
_OFF_AXIS = 0.03  # radians: rounded or reprojected cell edges lean by less


@dataclass(frozen=True)
class Grid:
    """The cells of the raster that a layer was polygonised from."""

    axis: complex  # unit vector along one side of a cell
    sides: tuple[float, float]  # along the axis, and across it
    on_ground: bool  # whether those are in ground metres, not in the layer's coordinates
    traced: bool = False  # whether the layer is known to follow it, being traced here

    @classmethod
    def of_raster(cls, across: complex, down: complex) -> "Grid | None":
        """The grid of cells with these sides, unless they are too sheared or too long to follow."""
        sides = (abs(across), abs(down))
        shear = abs((across * down.conjugate()).real) / (sides[0] * sides[1])
        if shear > 1e-6 or max(sides) > _LONGEST_CELL * min(sides):
            return None
        return cls(across / sides[0], sides, False, traced=True)

    def cell(self, ruler: Ruler) -> tuple[complex, complex]:
        """The two sides of a cell, in the working plane."""
        size = ruler.tolerance.value * (1 + 1j) if self.on_ground else ruler.unit
        sides = self.axis * np.array([self.sides[0], 1j * self.sides[1]])
        side, other = scaled(sides, 1 / size.real + 1j / size.imag)
        return complex(side), complex(other)

    def cells(self, edges: Points, at: Points, ruler: Ruler) -> tuple[Floats, Offsets]:
        """Each working edge's length, and the way to the centres on its left, both in cells."""
        to_grid = np.atleast_1d(ruler.unit)
        if self.on_ground:
            to_grid = ruler.scales(at).astype(np.complex128) * ruler.tolerance.value
        return _cells(edges, to_grid, self.axis, *self.sides)

    def holds(self, points: Points, bounds: Ints, ruler: Ruler) -> bool:
        """Whether every working edge runs along the cells, so that none can be near another."""
        side, other = self.cell(ruler)
        nodes = np.empty_like(points)
        if not all(over_ranges(_to_nodes, len(points), points, side, other, nodes, grain=1 << 16)):
            return False
        steps = edges_of(nodes, bounds)
        if (steps.real * steps.imag).any() or (steps[opens_edge(bounds)] == 0).any():
            return False
        # Tracing sets two rings a hair apart where a patch passes between them.
        return self.traced or bool((points[first_equal(nodes)] == points).all())


@kernel
def _to_nodes(
    start: int, stop: int, points: Points, side: complex, other: complex, nodes: Points
) -> bool:
    """Find the grid node nearest to each point, and say whether all lie on theirs."""
    inverse, worst = 1 / cross(side, other), 0.0
    for at in range(start, stop):
        offset = points[at] - points[0]
        x, y = cross(offset, other) * inverse, cross(side, offset) * inverse
        nodes[at] = complex(np.rint(x), np.rint(y))
        worst = max(worst, abs(x - np.rint(x)), abs(y - np.rint(y)))
    return worst <= 1e-2


@kernel
def _cells(
    edges: Points, to_grid: Points, axis: complex, width: float, height: float
) -> tuple[Floats, Offsets]:
    lengths, posts = np.empty(len(edges)), np.empty(len(edges), np.complex64)
    for at in range(len(edges)):
        scale = to_grid[min(at, len(to_grid) - 1)]
        turned = stretched(edges[at], scale) * axis.conjugate()
        along, across = abs(turned.real) / width, abs(turned.imag) / height
        whole = np.rint(along + across)
        lengths[at] = whole if whole > 0 and abs(along + across - whole) < 0.2 else along + across
        posts[at] = (
            complex(0, np.copysign(0.5, turned.real))
            if along > across
            else -np.copysign(0.5, turned.imag)
        )
    return lengths, posts


@dataclass(frozen=True)
class Survey:
    """`detail` is the default tolerance, in the unit of a bare number."""

    detail: float
    grid: Grid | None
    step: float  # to which the coordinates were rounded, in their own unit; zero if they were not
    cell: Cell | None = None
    traced: bool = False  # here, from a raster: the layer is then valid, noded and free of gaps

    def in_tolerances(self, ruler: Ruler) -> float:
        """The detail, as a multiple of the tolerance."""
        return ruler.in_tolerances(
            Distance(self.detail, in_degrees(ruler.crs)), np.zeros(1, complex)
        )

    def edge(self, ruler: Ruler) -> float:
        """The detail, in the layer's coordinates."""
        return self.in_tolerances(ruler) * ruler.least_unit

    def rounding(self, edge: float) -> float:
        """How far rounding may have taken a vertex from an edge that it lay on."""
        # Whole numbers are as often exact as rounded, so they count for less.
        return min(1.5 * self.step, (0.03 if self.step >= 1 else 0.15) * edge)

    def noise(self, ruler: Ruler) -> float:
        """The width, in the layer's coordinates, of the widest gap that is mere imprecision."""
        edge = self.edge(ruler)
        return 0.0 if self.traced else max(self.rounding(edge), _NOISE_OF_DETAIL * edge)

    @property
    def axis(self) -> complex:
        """The direction of the layer's frame, if it has one."""
        return self.grid.axis if self.grid and not self.grid.on_ground else 1 + 0j

    @classmethod
    def of(cls, gather: Gather, sample: Sample, crs: CRS | None) -> "Survey":
        grid = _grid(sample.stops - sample.starts, False)
        if grid is None and in_degrees(crs):
            grid = _grid(_vectors(sample.starts, sample.stops, crs), True)
        step = _rounding_step(as_xy(sample.starts).ravel())
        if grid is None:
            return cls(_typical_edge(gather, crs), None, step)
        sides = grid.axis * np.array([grid.sides[0], 1j * grid.sides[1]])
        cell = cell_of(sides, sample.extremes, crs, on_ground=grid.on_ground)
        return cls(cell.side, grid, step, cell)


def _vectors(starts: Points, stops: Points, crs: CRS | None) -> Points:
    """The edges between these points, in the unit of a bare number."""
    edges = stops - starts
    return scaled(edges, ground_scales(crs, starts + edges / 2)) if in_degrees(crs) else edges


def cell_of(sides: Points, points: Points, crs: CRS | None, *, on_ground: bool = False) -> Cell:
    """The cell with these two sides. In degrees, it is measured nearest to the equator."""
    area = Area(float(abs((sides[0].conjugate() * sides[1]).imag)), on_ground)
    if in_degrees(crs) and not on_ground:
        sides = scaled(sides, ground_scales(crs, points[[np.abs(points.imag).argmin()]]))
    return Cell(float(np.abs(sides).max()), area)


def _rounding_step(numbers: Floats) -> float:
    """The last decimal place that nearly all numbers stop at, or their step as 32-bit floats."""
    largest = np.abs(numbers).max()
    steps = 10.0 ** -np.arange(10)
    steps = steps[steps > 1e-11 * largest]
    multiples = numbers[:: len(numbers) // 500 | 1] / steps[:, None]
    rounded = (np.abs(multiples - np.rint(multiples)) < 1e-3).mean(axis=1) > 0.95
    if rounded.any():
        return float(steps[rounded.argmax()])
    singles = largest < 1e30 and (numbers.astype(np.float32) == numbers).all()
    return float(np.spacing(np.float32(largest))) if singles else 0.0


def _grid(edges: Points, on_ground: bool) -> Grid | None:
    """The grid that nearly all edges follow, if enough of them are one cell long to show it."""
    if len(edges) < 8:
        return None
    fourth = (edges * edges) ** 2
    fourth /= np.abs(fourth)
    mean = fourth.mean()
    aligned = (fourth * mean.conjugate()).real > np.cos(4 * _OFF_AXIS) * abs(mean)
    if aligned.mean() < 0.95:
        return None
    axis = complex((fourth[aligned] @ np.abs(edges[aligned])) ** 0.25)
    axis /= abs(axis)
    turned = edges[aligned] / axis
    along = np.abs(turned.real) > np.abs(turned.imag)
    first, second = _cell_side(np.abs(turned[along])), _cell_side(np.abs(turned[~along]))
    if not (first and second) or max(first, second) > _LONGEST_CELL * min(first, second):
        return None
    return Grid(axis, (first, second), on_ground)


def _cell_side(lengths: Floats) -> float:
    if len(lengths) < 4:
        return 0.0
    low = len(lengths) // 25
    one_cell = np.abs(lengths / np.partition(lengths, low)[low] - 1) < 0.05
    side = float(lengths[one_cell].mean())
    cells = lengths / side
    whole = np.abs(cells - np.rint(cells)) < np.minimum(0.02 + 0.02 * cells, 0.2)
    shown = one_cell.sum() >= max(3, len(lengths) // 8)
    return side if shown and (whole | (cells > 20)).mean() >= 0.95 else 0.0


def _typical_edge(gather: Gather, crs: CRS | None) -> float:
    """The median edge, with none counting for more than a thirtieth of its path.

    The cap keeps shapes with few, long edges, such as buildings, recognisable.
    """
    lengths, counts, totals = map(np.hstack, zip(*gather(partial(_tally, crs)), strict=True))
    order = lengths.argsort()
    below = counts[order].cumsum()
    middle = order[below.searchsorted([(below[-1] - 1) // 2, below[-1] // 2], "right")]
    return float(f"{max(lengths[middle].mean(), totals.sum() / below[-1] / 30):.3g}")


def _tally(crs: CRS | None, paths: BarePaths) -> tuple[Floats, Ints, float]:
    """The capped lengths of edges to five digits, how many have each, and the sum of them all."""
    first = real_edges(paths)
    lengths, points = np.empty(len(first)), paths.points
    for block in blocks(len(first)):
        lengths[block] = np.abs(_vectors(points[first[block]], points[first[block] + 1], crs))
    edges = first.searchsorted(paths.bounds)
    del first  # one path may have millions of edges, so the rest is done in place
    total, sums = lengths.sum(), np.bincount(groups_of(edges), lengths, len(edges) - 1)
    digits = np.minimum(lengths, (sums / 30).repeat(np.diff(edges)), out=lengths).view(np.int64)
    digits += 1 << 34
    digits &= -1 << 35
    return *np.unique(lengths, return_counts=True), total


def surveyed_corners(edges: Points, bounds: Ints, vertex: Ints, long: float) -> Flags:
    """Mark the vertices where two `long`, straight runs meet at an angle.

    `edges` are the vectors, in tolerances, from each point to the next.
    """
    first, last = bounds[:-1], bounds[1:] - 1
    closed = vertex[first] == vertex[last]
    after, before = edges.copy(), np.append(0, edges[:-1])
    before[first], after[last] = before[last] * closed, after[first] * closed
    turn = np.abs(np.angle(after * before.conjugate()))
    bend = turn > np.radians(5)
    bend[first[~closed]] = bend[last[~closed]] = True
    marks = bend.copy()
    marks[first] = marks[last] = True
    at = marks.nonzero()[0]
    run = np.diff(np.append(0, np.abs(edges).cumsum())[at])
    opening, closing = at.searchsorted(first), at.searchsorted(last) - 1
    joined = closed & ~bend[first]  # the run goes on through the start of the ring
    run[opening[joined]] = run[closing[joined]] = run[opening[joined]] + run[closing[joined]]
    ahead, behind = np.append(run, 0), np.append(0, run)
    behind[opening], ahead[closing + 1] = run[closing] * closed, run[opening] * closed
    corners = np.zeros(len(edges), np.bool_)
    # A right angle is seldom an accident, so one of its runs may be half as long.
    square = (np.abs(turn[at] - np.pi / 2) < np.radians(5)) & (np.maximum(ahead, behind) > long)
    corners[at] = (turn[at] > np.radians(25)) & (np.minimum(ahead, behind) > long / (1 + square))
    return corners
