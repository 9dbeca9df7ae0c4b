"""Edges along which a layer was cut, and which therefore stay put: its frame, and the world's."""

from dataclasses import dataclass

import numpy as np
import shapely

from nig_gis.core.arrays import Flags, Floats, Points, as_xy, opens_edge, sizes_of
from nig_gis.core.geometries import Geometries
from nig_gis.core.kernels import kernel
from nig_gis.core.neighbours import first_equal
from nig_gis.curves.input.paths import BarePaths

_ROWS_TO_SHOW_A_PART = 6  # fewer along half a frame may be a real, square shape
MOST_BULGE = 0.03  # of a side's length
_LEAST_CUT = 0.05  # of a frame that bands do not fill
_MOST_UPRIGHT = 0.2  # of the other edges' length, if those on an unfilled frame are to stand out


@dataclass(frozen=True)
class Cover:
    """How some polygons lie along a frame. Those of a layer's parts add up to the layer's."""

    length: float  # along its sides
    rows: int  # that lie along them
    ends: Points  # of the edges along them, once for each row
    northward: float  # of its length, what runs more along y than x
    nodes: int  # vertices that a side runs straight through, as it does those of a grid
    other_length: float
    other_upright: float  # of that, the length that runs along x or y

    def __add__(self, other: "Cover") -> "Cover":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        sums = [np.append(a, b) if a is self.ends else a + b for a, b in pairs]
        return Cover(*sums)  # type: ignore[arg-type]

    @property
    def abutments(self) -> int:
        """The places on a side where one row ends and another goes on."""
        return len(self.ends) - len(np.unique(self.ends))


@dataclass(frozen=True)
class Frame:
    """Four sides round a layer's polygons, anticlockwise. Reprojection makes them parabolas."""

    corners: Points
    bulges: Floats  # of each side, outwards, at its middle
    margin: float  # within which a vertex is on a side

    def sides_of(self, points: Points) -> list[Flags]:
        """For each side, whether each edge, by its first point, runs along it."""
        sides = zip(self.corners, np.roll(self.corners, -1), self.bulges, strict=True)
        return [_edges_on_side(points, *side, self.margin) for side in sides]

    def edges_on(self, points: Points) -> Flags:
        return np.logical_or.reduce(self.sides_of(points))

    def cover(self, paths: BarePaths) -> Cover:
        points, sizes = paths.points, sizes_of(paths.bounds)
        counted = (paths.dimension == 2).repeat(sizes) & opens_edge(paths.bounds)
        on = self.edges_on(points) & counted
        edges = on.nonzero()[0]
        row = paths.row[paths.bounds.searchsorted(edges, "right") - 1]
        ends = np.append(points[edges], points[edges + 1])
        first = first_equal(first_equal(ends) + 1j * np.tile(row, 2))
        others = np.diff(points)[(counted & ~on)[:-1]]
        vectors = points[edges + 1] - points[edges]
        straight = (np.diff(edges) == 1) & ((vectors[1:] * vectors[:-1].conjugate()).imag == 0)
        return Cover(
            np.abs(vectors).sum(),
            len(set(row.tolist())),
            ends[first == np.arange(len(first))],
            np.abs(vectors[np.abs(vectors.imag) > np.abs(vectors.real)]).sum(),
            int(straight.sum()),
            np.abs(others).sum(),
            np.abs(others[others.real * others.imag == 0]).sum(),
        )

    def is_filled(self, cover: Cover, *, is_raster: bool) -> bool:
        """Whether a coverage fills it. A raster may have nodata along half of its frame."""
        share = 0.5 if is_raster and cover.rows >= _ROWS_TO_SHOW_A_PART else 0.999
        return cover.rows > 1 and cover.length >= share * perimeter(self.corners)

    def cuts_bands(self, cover: Cover) -> bool:
        """Whether it cuts across bands, which abut along it and are nowhere else so straight."""
        return (
            cover.abutments > 1
            and (0 < cover.northward < 0.999 * cover.length or cover.nodes > 2)
            and cover.length > _LEAST_CUT * perimeter(self.corners)
            and cover.other_upright < _MOST_UPRIGHT * cover.other_length
            and self.is_upright
        )

    @property
    def is_upright(self) -> bool:
        sides = np.roll(self.corners, -1) - self.corners
        return not (sides.real * sides.imag).any()

    def lined_sides(self, paths: BarePaths) -> list[bool]:
        """Whether some edge runs along each side."""
        real = opens_edge(paths.bounds) & np.append(np.diff(paths.points) != 0, False)
        return [bool((side & real).any()) for side in self.sides_of(paths.points)]

    @property
    def lines(self) -> Geometries:
        ends = np.column_stack([self.corners, np.roll(self.corners, -1)])
        return shapely.linestrings(as_xy(ends.ravel()).reshape(-1, 2, 2))


@kernel
def _edges_on_side(
    points: Points, start: complex, stop: complex, bulge: float, margin: float
) -> Flags:
    length, edges, was_on = abs(stop - start), np.zeros(len(points), np.bool_), False
    turn = length / (stop - start)
    for at in range(len(points)):
        placed = (points[at] - start) * turn
        inside = placed.imag + 4 * bulge * placed.real / length * (1 - placed.real / length)
        is_on = abs(inside) <= margin + 0.02 * abs(bulge)
        is_on &= abs(placed.real / length - 0.5) < 0.5 + MOST_BULGE
        if was_on and is_on:
            edges[at - 1] = True
        was_on = is_on
    return edges


def perimeter(corners: Points) -> float:
    return float(np.abs(np.roll(corners, -1) - corners).sum())


def world_edges(points: Points) -> Flags:
    """Mark the edges, in degrees, along the antimeridian or a pole."""
    x, y = points.real, points.imag
    cut = (np.abs(np.abs(x) - 180) < 1e-4) | (np.abs(x - 360) < 1e-4)
    if x.max() > 360 - 1e-4:
        cut |= np.abs(x) < 1e-4
    polar = np.abs(y) > 89.99
    along = (cut[:-1] & cut[1:] & (np.abs(np.diff(x)) < 1)) | (polar[:-1] & polar[1:])
    return np.append(along, False)
