"""Zones at points: every probability, or each point's likeliest zones."""

from dataclasses import replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from nig_gis.core.distances import in_degrees
from nig_gis.core.errors import InputError, LimitError, name_rows
from nig_gis.core.layers import as_frame
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.kernel.field import Field
from nig_gis.zones.kernel.linear import as_coordinates
from nig_gis.zones.kernel.scene import NO_ZONE, Floats

MOST_PROBABILITIES = 500_000_000


def probabilities(classes: Classes, xy: Any) -> Floats:
    """See `Zones.probabilities`."""
    xy = classes.plane.project_xy(as_coordinates(xy))
    _check_count(len(xy), classes.count, "use classify for the likeliest zones, or fewer points")
    if classes.is_linear:
        members = classes.linear.probabilities(xy - classes.plane.centre)
        return members @ np.eye(classes.count)[classes.zone] if classes.field.shared else members
    values = classes.field.at_points(xy, bands=classes.count).bands[:, 0].astype(float)
    values /= values.sum(axis=0)
    return values.T


def classify(
    classes: Classes, points: Any, top: int, max_distance: float | str | None
) -> gpd.GeoDataFrame:
    """See `Zones.classify`."""
    if not isinstance(top, int | np.integer) or top < 1:
        raise InputError(f"top must be a whole number of 1 or more, not {top!r}.")
    frame, top = _as_points(points, classes), min(int(top), classes.count)
    _check_count(len(frame), 5 * top, "ask for fewer zones with top, or for fewer points")
    field = classes.field
    if max_distance is not None:
        field = replace(field, max_distance=classes.plane.length(max_distance, "max_distance"))
    zone, probability = _likeliest(field, _coordinates(frame, classes), top)
    zone = zone.T.ravel()
    table = pd.DataFrame(classes.table).drop(columns="geometry")
    if (zone == NO_ZONE).any():  # Nullable integers, since floats would round large labels.
        whole = table.select_dtypes("integer")
        table = table.assign(**{name: pd.array(whole[name].to_numpy()) for name in whole})
    found = {name: column.array.take(zone, allow_fill=True) for name, column in table.items()}
    rank = np.tile(np.arange(1, top + 1, dtype=np.int32), len(frame))
    added = {"rank": rank, "zone": found.pop("zone"), "probability": probability.T.ravel(), **found}
    result = frame.copy() if top == 1 else frame.take(np.repeat(np.arange(len(frame)), top))
    for name, values in added.items():
        # The points' own columns are never replaced; most formats ignore case in names.
        while name in (str(column).lower() for column in result.columns):
            name += "_zone"
        result[name] = values
    return result


def _check_count(points: int, each: int, advice: str) -> None:
    if points * each > MOST_PROBABILITIES:
        raise LimitError(
            f"{points:,} points × {each:,} values is past the limit of {MOST_PROBABILITIES:,}:"
            f" {advice} (at most {MOST_PROBABILITIES // each:,})."
        )


def _as_points(points: Any, classes: Classes) -> gpd.GeoDataFrame:
    listed = isinstance(points, np.ndarray | list | tuple) and len(points)
    if listed and not (points[0] is None or isinstance(points[0], shapely.Geometry)):
        geometry = shapely.points(as_coordinates(points))
        return gpd.GeoDataFrame(geometry=geometry, crs=classes.plane.layer_crs)
    return as_frame(points, "points")


def _coordinates(frame: gpd.GeoDataFrame, classes: Classes) -> Floats:
    """Each row's point in the plane, or NaN where it has none."""
    geometries = np.asarray(frame.geometry.array)
    xy, row = shapely.get_coordinates(geometries, return_index=True)
    if len(several := np.unique(row[1:][row[1:] == row[:-1]])):
        raise InputError(
            f"points must be single points, unlike {name_rows(frame.index[several])}:"
            " explode multipoints, and take the centroids of anything else."
        )
    if in_degrees(frame.crs or classes.plane.layer_crs) and (np.abs(xy[:, 1]) > 90.001).any():
        raise InputError("points are taken to be in degrees, but are too large: set their CRS.")
    if frame.crs is not None and classes.plane.crs is None:
        raise InputError("points have a CRS and the polygons have none: set one, or drop theirs.")
    placed = np.full((len(frame), 2), np.nan)
    placed[row] = classes.plane.project_xy(xy, frame.crs)
    return placed


def _likeliest(field: Field, xy: Floats, top: int) -> tuple[np.ndarray, np.ndarray]:
    """Zones and probabilities by rank. Points whose last rank was culled get a wider search."""
    results = field.at_points(xy, ranks=top)
    zone, probability = results.zone[:, 0], results.probability[:, 0]
    missed = (zone[0] != NO_ZONE) & ~(probability[-1] > 0)
    if missed.any() and field.cutoff >= 80:  # Past this, weights are 0 in float32 anyway.
        missed &= zone[-1] == NO_ZONE
    if missed.any():
        wider = replace(field, cutoff=field.cutoff * (2 if field.cutoff < 80 else 16))
        zone[:, missed], probability[:, missed] = _likeliest(wider, xy[missed], top)
    return zone, probability
