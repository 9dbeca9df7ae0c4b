"""Each zone's or wall's share of a raster or of points, weighted by its probability."""

from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from nig_gis.core.errors import InputError, require_choice
from nig_gis.zones.faces.inputs import column_of
from nig_gis.zones.kernel.field import Field
from nig_gis.zones.kernel.ground import Ground
from nig_gis.zones.query.places import in_plane, point_layer
from nig_gis.zones.query.points import TARGETS
from nig_gis.zones.raster.grid import is_raster
from nig_gis.zones.walls.model import Walls, free_name


def zonal_stats(
    walls: Walls,
    values: Any,
    *,
    to: str,
    within: float | str | None,
    column: str | None,
    band: int | None,
) -> gpd.GeoDataFrame:
    """See `Zones.zonal_stats`."""
    require_choice("to", to, TARGETS)
    classes = walls.classes
    reach = np.inf if within is None else classes.plane.length(within, "within")
    model = (classes.field if to == "zones" else walls.ground).limited(reach)
    if is_raster(values):
        from nig_gis.zones.query.tally import tally_raster  # It loads GDAL.

        if column is not None:
            raise InputError("column picks the values of points: for a raster, give band.")
        count, total, area = tally_raster(classes, model, values, band, reach).T
        added = {"area": area / classes.plane.unit**2}
    else:
        if band is not None:
            raise InputError("band picks the values of a raster: for points, give column.")
        (count, total), added = _tally_points(walls, model, values, column), {}
    mean = np.divide(total, count, out=np.full_like(total, np.nan), where=count > 0)
    added |= {"count": count, "sum": total, "mean": mean}
    table = classes.table if to == "zones" else walls.table
    clashes = [name for name in table if str(name).lower() in added]
    table = table.rename(columns={n: free_name(n, [*table, *added], "_feature") for n in clashes})
    for name, figures in added.items():
        table.insert(table.shape[1] - 1, name, figures)
    return table


def _tally_points(walls: Walls, model: Field | Ground, values: Any, column: str | None) -> Any:
    """Each group's count and sum; points with no place or no value are left out."""
    plane = walls.classes.plane
    points = point_layer(values, plane.layer_crs, "values")
    xy, numbers = in_plane(points, plane), np.ones(len(points))
    if column is not None:
        try:
            numbers = pd.to_numeric(column_of(points, column, "column").replace("", None))
        except InputError:
            raise
        except (TypeError, ValueError) as error:
            raise InputError(f"The column {column!r} must hold numbers: {error}.") from None
        numbers = numbers.to_numpy(float, na_value=np.nan)
    known = np.isfinite(numbers)
    weights = np.array([known, np.where(known, numbers, 0)], np.float32)
    return model.at_points(xy, weights=weights).totals.T
