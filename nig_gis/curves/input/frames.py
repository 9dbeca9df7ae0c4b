"""Edges along which a layer was cut, and which therefore stay put: its frame, and the world's."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import shapely

from nig_gis.core.arrays import Flags, Floats, Points, as_points, as_xy, opens_edge, sizes_of
from nig_gis.core.geometries import Geometries
from nig_gis.core.kernels import kernel
from nig_gis.curves.input.paths import Paths

_ROWS_TO_SHOW_A_PART = 6
_EDGES_TO_SHOW_A_SLANT = 60  # round it: a smaller block that is askew is more likely a real shape
_MOST_BULGE = 0.03  # of a side's length
_LEAST_CUT = 0.05  # of a frame that bands do not fill
_MOST_UPRIGHT = 0.2  # of the other edges' length, if those on an unfilled frame are to stand out


@dataclass(frozen=True)
class Cover:
    """How some polygons lie along a frame. Those of a layer's parts add up to the layer's."""

    length: float  # along its sides
    rows: int  # that lie along them
    abutments: int  # places on a side where one row ends and another goes on
    northward: float  # of its length, what runs more along y than x
    nodes: int  # vertices that a side runs straight through, as it does those of a grid
    other_length: float
    other_upright: float  # of that, the length that runs along x or y

    def __add__(self, other: "Cover") -> "Cover":
        return Cover(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


@dataclass(frozen=True)
class Frame:
    """Four sides round a layer's polygons, anticlockwise. Reprojection makes them parabolas."""

    corners: Points
    bulges: Floats  # of each side, outwards, at its middle
    margin: float  # within which a vertex is on a side

    @classmethod
    def candidates(cls, points: Points, axis: complex, margin: float, edge: float) -> list["Frame"]:
        """The bounding rectangle along `axis`, and the outline itself if that has four sides.

        `edge` is the length of the layer's typical edge.
        """
        turned = points if axis == 1 else points * axis.conjugate()
        x, y = turned.real, turned.imag
        left, right, low, high = x.min(), x.max(), 1j * y.min(), 1j * y.max()
        box = axis * np.array([left + low, right + low, right + high, left + high])
        frames = [cls(box, np.zeros(4), margin)]
        if abs(axis.imag) > 1e-9 and perimeter(box) < _EDGES_TO_SHOW_A_SLANT * edge:
            frames = []
        elif all((points == corner).any() for corner in box):  # which is then the outline
            return frames
        corners = _quadrilateral(points)
        if len(corners) == 4 and perimeter(corners) > _EDGES_TO_SHOW_A_SLANT * edge:
            bulges = np.array(
                [_bulge(points, a, b) for a, b in zip(corners, np.roll(corners, -1), strict=True)]
            )
            frames.append(cls(corners, bulges, margin))
        return frames

    def sides_of(self, points: Points) -> list[Flags]:
        """For each side, whether each edge, by its first point, runs along it."""
        sides = []
        for start, stop, bulge in zip(
            self.corners, np.roll(self.corners, -1), self.bulges, strict=True
        ):
            sides.append(_edges_on_side(points, start, stop, bulge, self.margin))
        return sides

    def edges_on(self, points: Points) -> Flags:
        return np.logical_or.reduce(self.sides_of(points))

    def cover(self, paths: Paths) -> Cover:
        points, sizes = paths.points, sizes_of(paths.bounds)
        counted = (paths.dimension == 2).repeat(sizes) & opens_edge(paths.bounds)
        on = self.edges_on(points) & counted
        edges = on.nonzero()[0]
        row = paths.row[paths.bounds.searchsorted(edges, "right") - 1]
        ends = np.append(points[edges], points[edges + 1])
        order = ends.argsort()
        ends, rows = ends[order], np.tile(row, 2)[order]
        others = np.diff(points)[(counted & ~on)[:-1]]
        vectors = points[edges + 1] - points[edges]
        straight = (np.diff(edges) == 1) & ((vectors[1:] * vectors[:-1].conjugate()).imag == 0)
        return Cover(
            np.abs(vectors).sum(),
            len(set(row.tolist())),
            int(((ends[1:] == ends[:-1]) & (rows[1:] != rows[:-1])).sum()),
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

    def lined_sides(self, paths: Paths) -> Geometries:
        """The sides that some edge runs along, as lines."""
        real = opens_edge(paths.bounds) & np.append(np.diff(paths.points) != 0, False)
        lined = [bool((side & real).any()) for side in self.sides_of(paths.points)]
        ends = np.column_stack([self.corners, np.roll(self.corners, -1)])[lined]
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
        if was_on and is_on:
            edges[at - 1] = True
        was_on = is_on
    return edges


def chosen_frame(
    frames: list[Frame], covers: Iterable[Cover], *, is_raster: bool
) -> tuple[Frame | None, bool]:
    """The candidate that is best lined, if it is a frame, and whether it only cuts bands."""

    def unlined(pair: tuple[Frame, Cover]) -> float:
        # A side that bends in to a vertex inside would seem more than fully lined.
        return max(1 - pair[1].length / perimeter(pair[0].corners), 1e-3)

    for frame, cover in sorted(zip(frames, covers, strict=True), key=unlined):
        if frame.is_filled(cover, is_raster=is_raster):
            return frame, False
        if frame.cuts_bands(cover):
            return frame, True
    return None, False


def perimeter(corners: Points) -> float:
    return float(np.abs(np.roll(corners, -1) - corners).sum())


def _quadrilateral(points: Points) -> Points:
    """The corners of the points' hull, anticlockwise, without its gentle bends."""
    hull = shapely.convex_hull(shapely.linestrings(as_xy(points)))
    hull = shapely.simplify(hull, _MOST_BULGE * hull.length / 4)
    return as_points(shapely.get_coordinates(hull))[:0:-1]


def _bulge(points: Points, start: complex, stop: complex) -> float:
    """The height of the outermost parabola from start to stop through one of the points."""
    placed = (points - start) / (stop - start)
    placed = placed[(np.abs(placed.real - 0.5) < 0.4) & (np.abs(placed.imag) < _MOST_BULGE)]
    heights = -placed.imag / (4 * placed.real * (1 - placed.real))
    return float(heights.max() * abs(stop - start)) if len(heights) else 0.0


def world_edges(points: Points) -> Flags:
    """Mark the edges, in degrees, along the antimeridian or a pole."""
    x, y = points.real, points.imag
    cut = (np.abs(np.abs(x) - 180) < 1e-4) | (np.abs(x - 360) < 1e-4)
    if x.max() > 360 - 1e-4:
        cut |= np.abs(x) < 1e-4
    polar = np.abs(y) > 89.99
    along = (cut[:-1] & cut[1:] & (np.abs(np.diff(x)) < 1)) | (polar[:-1] & polar[1:])
    return np.append(along, False)
