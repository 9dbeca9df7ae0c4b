"""Which of the rows that a filter leaves out lie near those that it takes, or on the map's rim."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

Geometries = NDArray[np.object_]  # core.geometries would load numba

RIM = 0.01  # of the hull's length: a frame that reprojection has bent lies this far inside it
THIN_RIM = 1e-6  # for a layer too large for that, in which only a straight frame is found
_MOST_ROWS = 20_000  # of a file that is read whole, which is slower but finds a bent frame too


def surroundings(taken: Geometries) -> Geometries:
    """A box round each row, with a margin of the row's own size, which no curve reaches past."""
    bounds = shapely.bounds(taken)
    low, high = np.hsplit(bounds[np.isfinite(bounds).all(axis=1)], 2)
    margin = (high - low).max(axis=1, keepdims=True)
    return shapely.box(*(low - margin).T, *(high + margin).T)


def among(others: Geometries, boxes: Geometries) -> Geometries:
    """Those of the geometries that reach into any of the boxes, and have no NaN or infinity."""
    near = others[np.unique(shapely.STRtree(others).query(boxes)[1])]
    xy, row = shapely.get_coordinates(near, return_index=True)
    return np.delete(near, row[~np.isfinite(xy).all(axis=1)])


def hull_of(shapes: Geometries) -> shapely.Geometry:
    """The convex hull of the polygons."""
    xy = shapely.get_coordinates(shapes[shapely.get_dimensions(shapes) == 2])
    xy = xy[np.isfinite(xy).all(axis=1)]
    return shapely.convex_hull(shapely.linestrings(xy)) if len(xy) > 1 else shapely.Polygon()


def middle_of(hull: shapely.Geometry, rim: float) -> shapely.Geometry:
    """The hull without a rim whose width is this share of its length."""
    middle = shapely.buffer(hull, -rim * hull.length)
    shapely.prepare(middle)
    return middle


def on_rim(shapes: Geometries, middle: shapely.Geometry) -> NDArray[np.bool_]:
    """Whether each is a polygon that reaches out of the middle."""
    found = (shapely.get_dimensions(shapes) == 2) & np.isfinite(shapely.length(shapes))
    found[found] = ~shapely.contains(middle, shapely.convex_hull(shapes[found]))
    return found & ~shapely.is_empty(shapes)


def left_out(others: Geometries, taken: Geometries) -> Geometries:
    """The others that bear on the taken rows: those near, and those on a rim that both reach."""
    near = among(others, surroundings(taken))
    middle = middle_of(hull_of(np.append(others, taken)), RIM)
    if not on_rim(taken, middle).any():
        return near
    rim = others[on_rim(others, middle)]
    return np.array(list({id(shape): shape for shape in [*near, *rim]}.values()), object)


def areas_to_search(taken: Geometries, rows: int, extent: Any) -> list[Any]:
    """The bounds in which to read a file of so many rows for `left_out`, or None for all of it."""
    if not len(boxes := surroundings(taken)):
        return []
    if rows <= _MOST_ROWS or extent is None or not np.isfinite(extent).all():
        return [None]
    corners = shapely.get_coordinates(whole := shapely.box(*extent))
    sides = shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1))
    strips = shapely.buffer(sides, THIN_RIM * whole.length)
    is_reached = on_rim(taken, middle_of(whole, THIN_RIM)).any()
    return [tuple(shapely.total_bounds(boxes)), *(each.bounds for each in strips if is_reached)]
