"""Each point's likeliest zones or walls."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from nig_gis.core.errors import InputError, name_rows, require_choice
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.inputs import by_row
from nig_gis.zones.kernel.field import Field, blank_results
from nig_gis.zones.kernel.scene import NO_ZONE, Floats, Ints
from nig_gis.zones.query.places import in_plane, off_the_outline, point_layer
from nig_gis.zones.query.probabilities import check_count
from nig_gis.zones.walls.model import Walls, free_name, take_or_null
from nig_gis.zones.walls.posterior import likeliest_walls

TARGETS = ("zones", "walls")

Ranked = tuple[Ints, np.ndarray]  # Zones or walls and their probabilities, by rank and point.


def classify(
    walls: Walls,
    points: Any,
    *,
    to: str,
    top: int,
    max_distance: float | str | None,
    accuracy: Any,
    heading: Any,
) -> gpd.GeoDataFrame:
    """See `Zones.classify`."""
    classes = walls.classes
    check_options(to, top, accuracy, heading)
    table = classes.table if to == "zones" else walls.table
    rows, top = point_layer(points, classes.plane.layer_crs), min(int(top), len(table))
    check_count(len(rows), 5 * top, "ask for fewer zones with top, or for fewer points")
    xy = in_plane(rows, classes.plane)
    reach = np.inf if max_distance is None else classes.plane.length(max_distance, "max_distance")
    if to == "zones":
        xy = off_the_outline(classes, xy, rows)
        found, probability = _likeliest(classes.field.limited(reach), xy, top)
    elif accuracy is None and heading is None:
        found, probability = _likeliest_walls(walls, off_the_outline(classes, xy, rows), top, reach)
    else:
        sigma, degrees = _accuracy(classes, rows, accuracy), _heading(rows, heading)
        if max_distance is not None:
            near = classes.field.limited(reach).at_points(xy, ranks=1).zone[0, 0] != NO_ZONE
            xy = np.where(near[:, None], xy, np.nan)
        found, probability = likeliest_walls(walls, xy, sigma, degrees, top)
    rank = np.tile(np.arange(1, top + 1, dtype=np.int32), len(rows))
    columns = pd.DataFrame(table).drop(columns="geometry")
    first, *others = ((name, take_or_null(columns[name], found.T.ravel())) for name in columns)
    added = dict([("rank", rank), first, ("probability", probability.T.ravel())])
    for name, values in others:
        added[free_name(name, added, "_feature")] = values
    return with_columns(rows, np.repeat(np.arange(len(rows)), top), added, f"_{to[:-1]}")


def check_options(to: str, top: int, accuracy: Any, heading: Any) -> None:
    require_choice("to", to, TARGETS)
    if not isinstance(top, int | np.integer) or top < 1:
        raise InputError(f"top must be a whole number of 1 or more, not {top!r}.")
    if to == "zones" and not (accuracy is None and heading is None):
        raise InputError('accuracy and heading find a wall: add to="walls" (--to walls).')


def with_columns(
    points: gpd.GeoDataFrame, rows: np.ndarray, added: Mapping[Any, Any], suffix: str
) -> gpd.GeoDataFrame:
    """These rows of the points, which include them all in order; no column of theirs is lost."""
    result = points.copy() if len(rows) == len(points) else points.take(rows)
    for name, values in added.items():
        result[free_name(name, result.columns, suffix)] = values
    return result


def _likeliest_walls(walls: Walls, xy: Floats, top: int, reach: float) -> Ranked:
    ground, results = walls.ground.limited(reach), blank_results((1, len(xy)), ranks=top)
    ranks = min(top, len(walls.classes.faces.feature))
    results.zone[ranks:], results.probability[ranks:] = NO_ZONE, np.nan
    results.zone[:ranks, 0], results.probability[:ranks, 0] = _likeliest(ground.outside, xy, ranks)
    ground.fill_inside(xy, results)
    return results.zone[:, 0], results.probability[:, 0]


def _likeliest(field: Field, xy: Floats, top: int) -> Ranked:
    """Points whose last rank was culled get a wider search."""
    results = field.at_points(xy, ranks=top)
    zone, probability = results.zone[:, 0], results.probability[:, 0]
    missed = (zone[0] > NO_ZONE) & ~(probability[-1] > 0)
    if missed.any() and field.cutoff >= 80:  # Past this, weights are 0 in float32 anyway.
        missed &= zone[-1] == NO_ZONE
    if missed.any():
        wider = replace(field, cutoff=field.cutoff * (2 if field.cutoff < 80 else 16))
        zone[:, missed], probability[:, missed] = _likeliest(wider, xy[missed], top)
    return zone, probability


def _accuracy(classes: Classes, points: gpd.GeoDataFrame, given: Any) -> Floats:
    """Each point's standard deviation in the plane: half the width where it is not known."""
    sigma = np.full(len(points), np.median(classes.feature_width) / 2)
    given = None if given is None else by_row(points, np.arange(len(points)), "accuracy", given)
    if not isinstance(given, np.ndarray):
        return (
            sigma if given is None else np.full_like(sigma, classes.plane.length(given, "accuracy"))
        )
    known = pd.notna(given) & (pd.Series(given) != "").to_numpy()
    numbers = pd.to_numeric(pd.Series(given), errors="coerce").to_numpy(float, na_value=np.nan)
    plain = (numbers > 0) & (numbers < np.inf)
    sigma[plain] = numbers[plain] * classes.plane.unit
    rows = np.flatnonzero(known & ~plain)
    code, texts = pd.factorize(given[rows])
    labels = points.index[rows[np.unique(code, return_index=True)[1]]]
    names = (f"accuracy in {name_rows([label])}" for label in labels)
    sigma[rows] = np.array(list(map(classes.plane.length, texts, names)))[code]
    return sigma


def _heading(points: gpd.GeoDataFrame, given: Any) -> Floats:
    """Each point's heading in degrees, or NaN where it is not known."""
    given = None if given is None else by_row(points, np.arange(len(points)), "heading", given)
    values = pd.Series(given if isinstance(given, np.ndarray) else [given], dtype=object)
    degrees = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    if len(bad := np.flatnonzero(values.notna() & (values != "") & ~np.isfinite(degrees))):
        where = f" in {name_rows(points.index[bad])}" * isinstance(given, np.ndarray)
        raise InputError(
            f"heading{where} must be degrees clockwise from north, not {values[bad[0]]!r}."
        )
    return np.broadcast_to(degrees, len(points))
