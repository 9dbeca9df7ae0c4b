"""The `bbox` member of a collection, a feature or a geometry, as in section 5 of RFC 7946."""

from typing import Any

import msgspec
import numpy as np
import shapely
from pyproj import CRS

from nig_gis.core.distances import in_degrees


def refresh_box(members: dict[str, Any], geometries: Any, crs: CRS | None) -> None:
    """Make the box anew, if there is one, with the axes and the side of 180° that it had."""
    if "bbox" not in members:
        return
    try:
        old = msgspec.json.decode(members["bbox"], type=list[float])
    except msgspec.DecodeError:
        old = []
    points = shapely.get_coordinates(geometries, include_z=len(old) == 6)
    if not len(points):
        del members["bbox"]
        return
    if np.isnan(points[:, 2:]).all():
        points = points[:, :2]
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    if len(old) >= 4 and (west := old[0]) > (east := old[len(old) // 2]) and in_degrees(crs):
        x = points[:, 0]
        before_180 = x > (west + east) / 2
        if high[0] - low[0] > 180 and 0 < before_180.sum() < len(x):
            low[0], high[0] = x[before_180].min(), x[~before_180].max()
    members["bbox"] = [*low.tolist(), *high.tolist()]
