"""The line that describes a model, and its raster."""

import numpy as np

from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.raster.grid import Grid
from nig_gis.zones.raster.resolution import count_without_cells


def summary_of(classes: Classes, grid: Grid | None) -> str:
    """See `Zones.summary`."""
    plane, count = classes.plane, len(classes.faces.size)
    widths = classes.feature_width
    width = " to ".join(plane.describe(value) for value in np.unique([min(widths), max(widths)]))
    line = f"{count:,} feature{'s' * (count > 1)}"
    if classes.features.skipped:
        line += f" ({classes.features.skipped:,} more with no area)"
    line += f", {classes.count:,} zones; width {width}"
    if grid is not None:
        line += f"; {grid.shape[1]:,} × {grid.shape[0]:,} cells"
        line += f" at resolution {plane.describe(grid.cell)}" * (grid.crs == plane.crs)
        if lost := count_without_cells(classes, grid):
            line += f"; {lost:,} feature{'s have' if lost > 1 else ' has'} no cell"
    return line + "."
