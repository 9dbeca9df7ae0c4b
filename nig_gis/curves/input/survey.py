"""What a layer's edges say about it: its raster grid, its level of detail and its corners."""

from dataclasses import dataclass

import numpy as np
from pyproj import CRS

from nig_gis.core.arrays import Flags, Floats, Ints, Offsets, Points, groups_of, stretched
from nig_gis.core.distances import in_degrees
from nig_gis.core.kernels import kernel
from nig_gis.curves.input.paths import Paths
from nig_gis.curves.input.ruler import ground_scales, scaled

_MOST_EDGES = 12_000  # that are looked at
_OFF_AXIS = 0.03  # radians: rounded or reprojected cell edges lean by less


@dataclass(frozen=True)
class Grid:
    """The cells of the raster that a layer was polygonised from."""

    axis: complex  # unit vector along one side of a cell
    sides: tuple[float, float]  # along the axis, and across it
    on_ground: bool  # whether those are in ground metres, not in the layer's coordinates

    def cells(self, edges: Points, to_grid: Points) -> tuple[Floats, Offsets]:
        """Each edge's length in cells, and the way, in cells, to the centres on its left.

        `to_grid` scales the edges, all alike or one by one, into the grid's coordinates.
        """
        return _cells(edges, to_grid, self.axis, *self.sides)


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

    @property
    def axis(self) -> complex:
        """The direction of the layer's frame, if it has one."""
        return self.grid.axis if self.grid and not self.grid.on_ground else 1 + 0j

    @classmethod
    def of(cls, paths: Paths, crs: CRS | None) -> "Survey":
        points = paths.points
        real = points[1:] != points[:-1]
        real[paths.bounds[1:-1] - 1] = False
        first, geographic = real.nonzero()[0], in_degrees(crs)

        def edges_at(index: Ints, on_ground: bool) -> Points:
            edges = points[index + 1] - points[index]
            return (
                scaled(edges, ground_scales(crs, points[index] + edges / 2)) if on_ground else edges
            )

        some = first[:: len(first) // _MOST_EDGES | 1]
        grid = _grid(edges_at(some, False), False) or (
            _grid(edges_at(some, True), True) if geographic else None
        )
        if grid is None:
            return cls(_typical_edge(paths, first, np.abs(edges_at(first, geographic))), None)
        if not geographic or grid.on_ground:
            return cls(max(grid.sides), grid)
        sides = grid.axis * np.array([grid.sides[0], 1j * grid.sides[1]])
        nearest_equator = points[[np.abs(points.imag).argmin()]]
        return cls(float(np.abs(scaled(sides, ground_scales(crs, nearest_equator))).max()), grid)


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
    if not (first and second) or max(first, second) > 8 * min(first, second):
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


def _typical_edge(paths: Paths, first: Ints, lengths: Floats) -> float:
    """The median edge, with none counting for more than a thirtieth of its path.

    The cap keeps shapes with few, long edges, such as buildings, recognisable.
    """
    path = groups_of(paths.bounds)[first]
    total = np.bincount(path, lengths)
    typical = float(np.median(np.minimum(lengths, total[path] / 30)))
    return float(f"{max(typical, lengths.mean() / 30):.3g}")


def surveyed_corners(edges: Points, bounds: Ints, vertex: Ints) -> Flags:
    """Mark the vertices where two long, straight runs meet at an angle.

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
    corners[at] = (turn[at] > np.radians(25)) & (np.minimum(ahead, behind) > 2.45)
    return corners
