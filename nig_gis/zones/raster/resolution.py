"""Which features a grid is too coarse for, and a cell size that leaves few of them out."""

import math

import numpy as np

from nig_gis.core.arrays import ranges
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.plane import reproject_xy
from nig_gis.zones.kernel.scene import BX, UX
from nig_gis.zones.raster.grid import Grid

# Cells × bands, past which no default grid grows. More gives smaller features a cell, in a larger
# file.
WRITTEN_VALUES = 1_200_000_000

_FEW = 0.01  # The share of features that may go without a cell. Less makes the grid finer.


def cell_for_features(classes: Classes, grid: Grid, bands: int) -> float:
    """A cell in which all but a few of the features have room, as far as a file's budget goes."""
    finest = grid.cell * math.sqrt(math.prod(grid.shape) * bands / WRITTEN_VALUES)
    # Slivers that no grid would catch are no reason to make it finer.
    size = classes.faces.size[classes.faces.size > finest]
    return (
        max(0.9 * float(np.quantile(size, _FEW, method="lower")), finest) if len(size) else np.inf
    )


def count_without_cells(classes: Classes, grid: Grid) -> int:
    """The number of features that lie on the grid, and yet hold no cell's centre."""
    own, (rows, columns) = classes.faces.outline.features, grid.shape
    # A feature without holes contains a disc whose radius is a quarter of its size.
    small = (classes.faces.size < 4 * grid.cell) | (grid.crs != classes.plane.crs)
    edges, feature = own.edges[small[own.source]], own.source[small[own.source]]
    xy = reproject_xy(edges[:, :UX].reshape(-1, BX), classes.plane.crs, grid.crs)
    ax, ay, bx, by = (
        np.nan_to_num(grid.positions(xy), nan=-1, posinf=-1, neginf=-1).reshape(-1, 4).T
    )
    on_grid = feature[(ax > 0) & (ax < columns) & (ay > 0) & (ay < rows)]
    # Each row of centres crosses a feature's edges in pairs, between which it is inside.
    first, stop = np.ceil(np.sort([ay, by], axis=0) - 0.5).clip(0, rows).astype(np.intp)
    row, edge = ranges(first, stop - first), np.repeat(np.arange(len(first)), stop - first)
    x = ax[edge] + (row + 0.5 - ay[edge]) * (bx - ax)[edge] / (by - ay)[edge]
    order = np.lexsort((x, row, feature[edge]))
    enters, leaves = np.ceil(x[order] - 0.5).clip(0, columns).reshape(-1, 2).T
    return len(np.setdiff1d(on_grid, feature[edge[order[::2]]][leaves > enters]))
