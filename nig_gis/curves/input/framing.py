"""The search for a layer's frame."""

from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np
import shapely

from nig_gis.core.arrays import Flags, Floats, Points, as_points, as_xy, sizes_of
from nig_gis.curves.input.frames import MOST_BULGE, Cover, Frame, perimeter
from nig_gis.curves.input.paths import BarePaths, Gather
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.input.survey import Survey

_EDGES_TO_SHOW_A_SLANT = 60  # round it: a smaller block that is askew is more likely a real shape
_FULLY_LINED = 1e-3  # of a frame, left over
_APART = 16.0  # tolerances, along x or y
_BULK = 2 / 3  # of the vertices


def found_frame(gather: Gather, survey: Survey, ruler: Ruler) -> tuple[Frame | None, bool]:
    """The frame of two or more polygons, if they have one, and whether it only cuts bands.

    A map keeps its frame when a few polygons lie far outside it.
    """
    if sum(gather(_polygon_rows)) < 2:
        return None, False
    gaps = _APART * ruler.unit.real, _APART * ruler.unit.imag
    chunks = gather(partial(_stretches, gaps))
    axes = [_merged(np.hstack(each), gap) for *each, gap in zip(*chunks, gaps, strict=True)]
    whole = tuple((low[0], high[-1]) for low, high, _ in axes)
    bulk = tuple(
        (low[count.argmax()], high[count.argmax()]) if count.max() > _BULK * count.sum() else ends
        for (low, high, count), ends in zip(axes, whole, strict=True)
    )
    for box in dict.fromkeys([whole, bulk]):
        if (found := _Search(gather, survey, survey.edge(ruler), np.array(box)).result())[0]:
            return found
    return None, False


@dataclass(frozen=True)
class _Search:
    """For the frame of the polygons in a box, which is the range of x above that of y."""

    gather: Gather
    survey: Survey
    edge: float  # the length of the layer's typical one
    box: Floats

    def result(self) -> tuple[Frame | None, bool]:
        tried = [self._tried(_corners(*self.box))] if self.survey.axis == 1 else []
        if not tried or _unlined(tried[0]) > _FULLY_LINED:
            tried += self._others()
        for frame, cover in sorted(tried, key=_unlined):
            if frame.is_filled(cover, is_raster=self.survey.grid is not None):
                return frame, False
            if frame.cuts_bands(cover):
                return frame, True
        return None, False

    def _others(self) -> list[tuple[Frame, Cover]]:
        """The bounding rectangle along a turned grid, and the outline if that has four sides."""
        hull, axis = np.concatenate(self.gather(partial(_hull, self.box))), self.survey.axis
        if not len(hull):
            return []
        turned, least = as_xy(hull * axis.conjugate()), _EDGES_TO_SHOW_A_SLANT * self.edge
        box = axis * _corners(*zip(turned.min(axis=0), turned.max(axis=0), strict=True))
        is_small = abs(axis.imag) > 1e-9 and perimeter(box) < least
        tried = [] if axis == 1 or is_small else [self._tried(box)]
        if is_small or not np.isin(box, hull).all():
            corners = _quadrilateral(hull)
            if len(corners) == 4 and perimeter(corners) > least:
                bulges = np.max(self.gather(partial(_bulges, self.box, corners)), axis=0)
                tried.append(self._tried(corners, np.nan_to_num(bulges, neginf=0)))
        return tried

    def _tried(self, corners: Points, bulges: Floats | None = None) -> tuple[Frame, Cover]:
        margin = max(self.survey.rounding(self.edge), 2e-3 * self.edge)
        frame = Frame(corners, np.zeros(4) if bulges is None else bulges, margin)
        return frame, reduce(add, self.gather(frame.cover))


def _unlined(tried: tuple[Frame, Cover]) -> float:
    # A side that bends in to a vertex inside would seem more than fully lined.
    return max(1 - tried[1].length / perimeter(tried[0].corners), _FULLY_LINED)


def _corners(x: Floats | tuple[float, float], y: Floats | tuple[float, float]) -> Points:
    return np.array([x[0] + 1j * y[0], x[1] + 1j * y[0], x[1] + 1j * y[1], x[0] + 1j * y[1]])


def _polygon_rows(paths: BarePaths) -> int:
    return len(np.unique(paths.row[paths.dimension == 2]))


def _stretches(gaps: tuple[float, float], paths: BarePaths) -> list[Floats]:
    """Along x and along y: the `_merged` extents of the polygons."""
    starts, polygons = paths.bounds[:-1], paths.dimension == 2
    return [
        _merged(
            np.array(
                [
                    np.minimum.reduceat(values, starts),
                    np.maximum.reduceat(values, starts),
                    sizes_of(paths.bounds),
                ]
            )[:, polygons],
            gap,
        )
        for values, gap in zip((paths.points.real, paths.points.imag), gaps, strict=True)
    ]


def _merged(stretches: Floats, gap: float) -> Floats:
    """Join those within `gap` of each other. The rows are starts, stops and counts of vertices."""
    low, high, count = stretches[:, stretches[0].argsort()]
    high = np.maximum.accumulate(high)
    first = (low > np.append(-np.inf, high[:-1]) + gap).nonzero()[0]
    return np.array([low[first], np.maximum.reduceat(high, first), np.add.reduceat(count, first)])


def _polygon_points(box: Floats, paths: BarePaths) -> Points:
    first = as_xy(paths.points[paths.bounds[:-1]])
    chosen: Flags = (paths.dimension == 2) & ((box[:, 0] <= first) & (first <= box[:, 1])).all(1)
    return paths.points if chosen.all() else paths.points[chosen.repeat(sizes_of(paths.bounds))]


def _hull(box: Floats, paths: BarePaths) -> Points:
    if not len(points := _polygon_points(box, paths)):
        return points
    return as_points(shapely.get_coordinates(_convex(points)))


def _convex(points: Points) -> shapely.Geometry:
    return shapely.convex_hull(shapely.linestrings(as_xy(points)))


def _quadrilateral(points: Points) -> Points:
    """The corners of the points' hull, anticlockwise, without its gentle bends."""
    hull = _convex(points)
    hull = shapely.simplify(hull, MOST_BULGE * hull.length / 4)
    return as_points(shapely.get_coordinates(hull))[:0:-1]


def _bulges(box: Floats, corners: Points, paths: BarePaths) -> list[float]:
    """By side: the height of the outermost parabola along it through one of the vertices."""
    points, bulges = _polygon_points(box, paths), []
    for start, stop in zip(corners, np.roll(corners, -1), strict=True):
        placed = (points - start) / (stop - start)
        placed = placed[(np.abs(placed.real - 0.5) < 0.4) & (np.abs(placed.imag) < MOST_BULGE)]
        heights = -placed.imag / (4 * placed.real * (1 - placed.real))
        bulges.append(heights.max(initial=-np.inf) * abs(stop - start))
    return bulges
