"""Edges along which a layer was cut, and which therefore stay put: its frame, and the world's."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, sizes_of

_ROWS_TO_SHOW_A_PART = 6


@dataclass(frozen=True)
class Rectangle:
    """The bounding rectangle of a layer's polygons, along its raster's axes if it has any."""

    axis: complex
    low: Floats
    high: Floats

    @classmethod
    def around(cls, points: Points, axis: complex) -> "Rectangle":
        turned = points * axis.conjugate()
        x, y = turned.real, turned.imag
        return cls(axis, np.array([x.min(), y.min()]), np.array([x.max(), y.max()]))

    def edges_on(self, points: Points, bounds: Ints, margin: float) -> Ints:
        """The first points of the edges that run along its sides."""
        turned = points * self.axis.conjugate()
        along = np.zeros(len(points), np.bool_)
        for values, sides in zip(
            (turned.real, turned.imag), zip(self.low, self.high, strict=True), strict=True
        ):
            for on in (values <= sides[0] + margin, values >= sides[1] - margin):
                along[:-1] |= on[:-1] & on[1:]
        along[bounds[1:] - 1] = False
        return along.nonzero()[0]

    def cover(self, points: Points, bounds: Ints, rows: Ints, margin: float) -> tuple[float, int]:
        """The length of its sides that the paths cover, and how many rows do; -1 is no row."""
        edges = self.edges_on(points, bounds, margin)
        row = rows[bounds.searchsorted(edges, "right") - 1]
        edges = edges[row >= 0]
        return np.abs(points[edges + 1] - points[edges]).sum(), len(set(row[row >= 0].tolist()))

    def is_frame(self, covered: float, rows: int, *, is_raster: bool) -> bool:
        """Whether a coverage fills it. A raster may have nodata along half of its frame."""
        share = 0.5 if is_raster and rows >= _ROWS_TO_SHOW_A_PART else 0.999
        return bool(covered >= share * 2 * (self.high - self.low).sum())


def frame_of(
    points: Points, bounds: Ints, rows: Ints, axis: complex, margin: float, *, is_raster: bool
) -> Rectangle | None:
    """The frame of two or more polygons, if they have one. `rows` is -1 for other paths."""
    polygons = rows >= 0
    if not polygons.any() or rows[polygons].min() == rows.max():
        return None
    rectangle = Rectangle.around(
        points if polygons.all() else points[polygons.repeat(sizes_of(bounds))], axis
    )
    return (
        rectangle
        if rectangle.is_frame(*rectangle.cover(points, bounds, rows, margin), is_raster=is_raster)
        else None
    )


def world_edges(points: Points) -> Flags:
    """Mark the edges, in degrees, along the antimeridian or a pole."""
    x, y = points.real, points.imag
    cut = (np.abs(np.abs(x) - 180) < 1e-4) | (np.abs(x - 360) < 1e-4)
    if x.max() > 360 - 1e-4:
        cut |= np.abs(x) < 1e-4
    polar = np.abs(y) > 89.99
    along = (cut[:-1] & cut[1:] & (np.abs(np.diff(x)) < 1)) | (polar[:-1] & polar[1:])
    return np.append(along, False)
