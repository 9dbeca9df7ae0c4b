"""Zones, or the ground of each wall, as gap-free polygons whose walls are the layer's own."""

from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from nig_gis.core.errors import InputError, require_choice
from nig_gis.core.geometries import made_valid, single_parts
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.compass import POINTS, compass_points, read_point, sector
from nig_gis.zones.faces.outline import unite
from nig_gis.zones.kernel.scene import Indices
from nig_gis.zones.raster.grid import Bounds, extent
from nig_gis.zones.tracing.regions import VOID
from nig_gis.zones.tracing.rings import mended, polygons_of
from nig_gis.zones.tracing.trace import trace_area
from nig_gis.zones.walls.model import Walls
from nig_gis.zones.walls.streets import SIDES


def zone_polygons(
    walls: Walls,
    *,
    by: str,
    side: str | Sequence[str] | None,
    directions: int | None,
    within: float | str | None,
    bounds: Bounds | None,
    resolution: float | str | None,
) -> gpd.GeoDataFrame:
    """See `Zones.polygons`."""
    require_choice("by", by, ("zone", "compass", "wall"))
    classes, plane = walls.classes, walls.classes.plane
    key, table = _keys(walls, by, side, directions)
    reach = np.inf if within is None else plane.length(within, "within")
    area = _area(classes, bounds, reach)
    step = None if resolution is None else plane.length(resolution, "resolution")
    keys, geometry = polygons_of(trace_area(walls, by == "wall", area, reach, step), key)
    if plane.crs != plane.layer_crs:
        geometry = mended(plane.unproject(geometry), made_valid)
    return gpd.GeoDataFrame(table.iloc[keys], geometry=geometry, crs=plane.layer_crs)


def _keys(
    walls: Walls, by: str, side: str | Sequence[str] | None, directions: int | None
) -> tuple[Indices, pd.DataFrame]:
    """The row of a table to which each wall's or member's ground goes, or VOID; and that table."""
    classes = walls.classes
    given = [] if side is None else [side] if isinstance(side, str) else list(side)
    to_street = [text for text in (str(text).lower() for text in given) if text in SIDES]
    if to_street and (by != "wall" or walls.fronts is None):
        raise InputError(
            f'side={to_street[0]!r} needs by="wall" and streets (--by wall --streets).'
        )
    points, directions = _read_points([t for t in given if str(t).lower() not in SIDES], directions)
    names = np.array(["interior", *compass_points(directions)])
    direction = classes.direction(directions)
    if by == "wall":
        table, direction = walls.table, 1 + sector(walls.azimuth, directions)
        key: np.ndarray = np.arange(len(table))
    elif by == "zone":
        table, key = classes.table, classes.zone
    else:
        codes, key = np.unique(classes.feature * 9 + direction, return_inverse=True)
        feature, kind = classes.features.labels[codes // 9], np.where(codes % 9, "face", "interior")
        table = pd.DataFrame({"feature": feature, "kind": kind, "label": names[codes % 9]})
    kept = np.isin(names, points or names)[direction]
    if to_street:
        kept &= table["side"].isin(to_street).to_numpy()
    return np.where(kept, key, VOID), pd.DataFrame(table).drop(columns="geometry", errors="ignore")


def _read_points(given: list[str], directions: int | None) -> tuple[list[str], int]:
    """The labels asked for, and the compass: 4 points, unless a side needs 8 or none is given."""
    points = [read_point(text) or "" for text in given]
    if directions is None:
        directions = 4 if points and set(points) <= set(POINTS[::2]) else 8
    for text, point in zip(given, points, strict=True):
        require_choice("side", point or text, compass_points(directions))
    return points, directions


def _area(classes: Classes, bounds: Bounds | None, reach: float) -> shapely.Geometry:
    area = shapely.box(*extent(classes, bounds, 0 if reach == np.inf else 1.01 * reach))
    if reach < np.inf:
        polygons = classes.faces.outline.polygons
        near = shapely.buffer(polygons[shapely.dwithin(polygons, area, reach)], reach, quad_segs=16)
        parts = single_parts(shapely.intersection(unite(near), area))[0]
        area = shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))
    if area.is_empty:
        raise InputError("The bounds hold nothing within that distance of the layer: widen them.")
    shapely.prepare(area)
    return area
