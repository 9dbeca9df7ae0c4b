"""Which of the rows that a filter leaves out lie near those that it takes."""

import numpy as np
import shapely
from numpy.typing import NDArray

Geometries = NDArray[np.object_]  # core.geometries would load numba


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
