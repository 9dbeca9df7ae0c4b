"""Zones as gap-free polygons, whose walls are the layer's own."""

from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from affine import Affine

from nig_gis import progress
from nig_gis.errors import InputError, require_choice
from nig_gis.layers import Geometries
from nig_gis.zones.classes import Classes
from nig_gis.zones.compass import POINTS, compass_points, read_point
from nig_gis.zones.contours import trace_borders
from nig_gis.zones.grid import Bounds, Grid, check_size, choose_grid, extent

MOST_CELLS = 200_000_000

_DEFAULT_CELLS = 4_000_000
_FEWEST_CELLS_ACROSS = 400


def zone_polygons(
    classes: Classes,
    *,
    by: str,
    side: str | Sequence[str] | None,
    directions: int | None,
    within: float | str | None,
    bounds: Bounds | None,
    resolution: float | str | None,
) -> gpd.GeoDataFrame:
    """See `Zones.polygons`."""
    require_choice("by", by, ("zone", "compass"))
    sides, directions = _read_sides(side, directions)
    reach = 0.0 if within is None else classes.plane.length(within, "within")
    box = extent(classes, bounds, 1.01 * reach)
    with progress.task("Zone polygons", 3) as advance:
        grid = _tracing_grid(classes, box, resolution)
        field = classes.faces.partition(3 * grid.cell, inset=2 * grid.cell)
        borders = trace_borders(field, grid, len(classes.faces.size))
        advance(1)
        pieces, member = _pieces(classes, borders, box, reach)
        advance(1)
        names = np.array(["interior", *compass_points(directions)])
        direction = classes.direction(directions)[member]
        kept = np.isin(names[direction], sides or names)
        pieces, member, direction = pieces[kept], member[kept], direction[kept]
        key = classes.zone[member] if by == "zone" else classes.feature[member] * 9 + direction
        keys, geometry = _dissolved(pieces, key)
        advance(1)
    if by == "zone":
        table = pd.DataFrame(classes.table).drop(columns="geometry").iloc[keys]
    else:
        kind = np.where(keys % 9, "face", "interior")
        feature = classes.features.labels[keys // 9]
        table = pd.DataFrame({"feature": feature, "kind": kind, "label": names[keys % 9]})
    geometry = classes.plane.unproject(geometry)
    broken = ~shapely.is_valid(geometry)
    geometry[broken] = shapely.make_valid(
        geometry[broken], method="structure", keep_collapsed=False
    )
    return gpd.GeoDataFrame(table, geometry=geometry, crs=classes.plane.layer_crs)


def _read_sides(side: str | Sequence[str] | None, directions: int | None) -> tuple[list[str], int]:
    """The labels asked for, and the compass: 4 points, unless a side needs 8 or none is given."""
    given = [] if side is None else [side] if isinstance(side, str) else list(side)
    sides = [read_point(text) or "" for text in given]
    if directions is None:
        directions = 4 if sides and set(sides) <= set(POINTS[::2]) else 8
    for text, point in zip(given, sides, strict=True):
        require_choice("side", point or text, compass_points(directions))
    return sides, directions


def _tracing_grid(classes: Classes, box: Bounds, resolution: float | str | None) -> Grid:
    """A grid that overhangs the box, so that borders run out through its sides."""
    west, south, east, north = box
    across, down = east - west, north - south
    if resolution is not None:
        cell = choose_grid(classes, resolution).cell
    else:
        cell = min(np.median(classes.faces.size) / 16, max(across, down) / _FEWEST_CELLS_ACROSS)
        cell = max(cell, np.sqrt(across * down / _DEFAULT_CELLS), max(across, down) / 1e5)
    # Odd offsets keep cell centres off the bisectors of shapes with round coordinates.
    transform = Affine(cell, 0, west - 1.137 * cell, 0, -cell, north + 1.291 * cell)
    grid = Grid(transform, (int(down / cell) + 4, int(across / cell) + 4), classes.plane.crs)
    check_size(grid, 1, MOST_CELLS, classes.plane)
    return grid


def _pieces(
    classes: Classes, borders: Geometries, box: Bounds, reach: float
) -> tuple[Geometries, np.ndarray]:
    """Cut the wanted area along every border, and give each piece's member."""
    faces = classes.faces
    solid = shapely.multipolygons(faces.outline.polygons)
    area = shapely.box(*box)
    if reach:
        area = area.intersection(
            shapely.union_all(shapely.buffer(faces.outline.polygons, reach, quad_segs=16))
        )
    if area.area == 0:
        raise InputError("The bounds hold nothing within that distance of the layer: widen them.")
    walls = shapely.boundary(np.r_[faces.outline.shapes, [solid, area]])
    network = shapely.union_all(shapely.geometrycollections(np.r_[borders, walls]))
    pieces = shapely.get_parts(shapely.polygonize(shapely.get_parts(network)))
    xy = shapely.get_coordinates(shapely.point_on_surface(pieces))
    shapely.prepare(area)
    wanted = shapely.contains_xy(area, *xy.T)
    field = faces.partition(float(np.median(faces.size)) / 10)
    return pieces[wanted], field.at_points(xy[wanted], ranks=1).zone[0, 0]


def _dissolved(pieces: Geometries, key: np.ndarray) -> tuple[np.ndarray, Geometries]:
    if not len(pieces):
        return key, pieces
    order = np.argsort(key, kind="stable")
    keys, index = np.unique(key[order], return_inverse=True)
    bundles = shapely.geometrycollections(pieces[order], indices=index)
    return keys, shapely.coverage_union_all(bundles[:, None], axis=1)
