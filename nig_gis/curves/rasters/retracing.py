"""Polygons that another program traced with 8-connectivity, traced again with necks.

Their rings touch themselves wherever two cells meet at a corner. A repair would cut them there.
"""

import numpy as np
import shapely
from rasterio import features

from nig_gis.core.arrays import Points, as_points, as_xy
from nig_gis.core.geometries import Geometries
from nig_gis.core.patches import Patches, empty_codes
from nig_gis.curves.input.ruler import scaled
from nig_gis.curves.input.survey import Grid
from nig_gis.curves.rasters.tracing import necks
from nig_gis.files.raster import MOST_CELLS

_MISFIT = 0.05  # cells


def retraced(geometries: Geometries, grid: Grid) -> Geometries | None:
    """The rows with their cells joined at corners, if they are whole cells that never overlap."""
    present = (shapely.get_num_coordinates(geometries) > 0).nonzero()[0]
    polygons = geometries[present]
    if not np.isin(shapely.get_type_id(polygons), (3, 6)).all() or shapely.has_z(polygons).any():
        return None
    points = as_points(shapely.get_coordinates(polygons))
    if grid.on_ground or (nodes := _nodes(points, grid)) is None:
        return None
    width, height = int(nodes.real.max()), int(nodes.imag.max())
    in_cells = shapely.set_coordinates(polygons.copy(), as_xy(nodes + (1 + 1j)))
    if width * height > MOST_CELLS or not _is_upright(in_cells):
        return None
    codes = empty_codes((height, width), len(polygons))
    features.rasterize(zip(in_cells, range(1, len(polygons) + 1), strict=True), out=codes)
    if np.count_nonzero(codes) != shapely.area(in_cells).sum():
        return None
    patches = Patches(codes)
    rings = patches.rings(patches.thinner_diagonals(upside_down=True))
    # Each corner is a vertex of the layer, and keeps its coordinates to the last digit.
    known, first = np.unique(nodes, return_index=True)
    at = known.searchsorted(rings.nodes).clip(0, len(known) - 1)
    if (known[at] != rings.nodes).any():
        return None
    steps = grid.axis * scaled(necks(rings), complex(*grid.sides))
    parts, row = rings.polygons(points[first[at]] + steps), present[rings.codes - 1]
    result, order = geometries.copy(), row.argsort(kind="stable")
    shapely.multipolygons(parts[order], indices=row[order], out=result)
    alone = (np.bincount(row)[row] == 1) & (shapely.get_type_id(geometries[row]) == 3)
    result[row[alone]] = parts[alone]
    return result


def _nodes(points: Points, grid: Grid) -> Points | None:
    """Each point's column + i × row, if all lie on corners of the grid."""
    turned = as_xy((points - points[0]) / grid.axis)
    turned -= turned.min(axis=0)
    extent = turned.max(axis=0)
    cells = turned * (np.rint(extent / grid.sides) / extent)
    return as_points(np.rint(cells)) if np.abs(cells - np.rint(cells)).max() < _MISFIT else None


def _is_upright(polygons: Geometries) -> bool:
    xy, ring = shapely.get_coordinates(
        shapely.get_rings(shapely.get_parts(polygons)), return_index=True
    )
    return not (np.diff(xy, axis=0).all(axis=1) & (np.diff(ring) == 0)).any()
