"""Each point's likeliest zones or walls."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from nig_gis.core.errors import InputError, name_rows, require_choice
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.inputs import LOG_ODDS, by_row
from nig_gis.zones.kernel.field import Field, blank_results
from nig_gis.zones.kernel.index import nearest_edges
from nig_gis.zones.kernel.scene import BX, NO_ZONE, UX, UY, Floats, Ints, frame
from nig_gis.zones.query.places import as_points, in_plane
from nig_gis.zones.query.probabilities import check_count
from nig_gis.zones.walls.model import Walls, free_name, take_or_null
from nig_gis.zones.walls.posterior import likeliest_walls

TARGETS = ("zones", "walls")

Ranked = tuple[Ints, np.ndarray]  # Zones or walls and their probabilities, by rank and point.

_BLUR = 0.005  # Metres: what rounding and reprojection before now are taken to have left.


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
    rows, top = as_points(points, classes.plane.layer_crs), min(int(top), len(table))
    check_count(len(rows), 5 * top, "ask for fewer zones with top, or for fewer points")
    xy, field = in_plane(rows, classes.plane), classes.field if to == "zones" else None
    reach = np.inf if max_distance is None else classes.plane.length(max_distance, "max_distance")
    slack = _rounding(classes, rows)
    if field is not None:
        found, probability = _likeliest_off_walls(classes, field.limited(reach), xy, top, slack)
    elif accuracy is None and heading is None:
        found, probability = _likeliest_walls(walls, xy, top, reach, slack)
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


def _likeliest_walls(walls: Walls, xy: Floats, top: int, reach: float, slack: float) -> Ranked:
    ground, results = walls.ground.limited(reach), blank_results((1, len(xy)), ranks=top)
    ranks = min(top, len(walls.classes.faces.feature))
    results.zone[ranks:], results.probability[ranks:] = NO_ZONE, np.nan
    results.zone[:ranks, 0], results.probability[:ranks, 0] = _likeliest_off_walls(
        walls.classes, ground.outside, xy, ranks, slack
    )
    ground.fill_inside(xy, results)
    return results.zone[:, 0], results.probability[:, 0]


def _likeliest_off_walls(classes: Classes, field: Field, xy: Floats, top: int, slack: float) -> Ranked:
    """As `_likeliest`, with points within `slack` of the outline taken to be just outside it."""
    found, probability, inside = _likeliest(field, xy, top)
    is_inside = found[0] < NO_ZONE
    if not field.faces_only:
        is_inside = np.isin(found[0], classes.zone[: len(classes.faces.size)])
    if len(rows := np.flatnonzero(is_inside & (inside < 0.9))):
        moved, places = _stepped_out(classes, xy[rows], slack)
        found[:, rows[moved]], probability[:, rows[moved]], _ = _likeliest(field, places, top)
    return found, probability


def _rounding(classes: Classes, points: gpd.GeoDataFrame) -> float:
    """How far rounding can have moved a point off its wall: a little, and its last decimal.

    Coordinates that are round even beside the width were chosen, and not rounded.
    """
    plane, scale = classes.plane, _scale(classes)
    xy = shapely.get_coordinates(points.geometry.array[:: len(points) // 1000 + 1])
    xy, slack = xy[np.isfinite(xy).all(axis=1)], min(_BLUR * plane.metre, scale / 200)
    decimals = next((n for n in range(9) if (xy.round(n) == xy).all()), None)
    if decimals is None or not len(xy):
        return slack
    ends = plane.project_xy(xy[0] + [[0, 0], [10.0**-decimals] * 2], points.crs)
    step = float(np.hypot(*(ends[1] - ends[0]))) / 2
    return slack + step if step < scale / 20 else slack


def _scale(classes: Classes) -> float:
    """The shortest length that the model cares about."""
    return min(LOG_ODDS / classes.feature_steepness.max(), float(np.median(classes.faces.size)))


def _stepped_out(classes: Classes, xy: Floats, slack: float) -> tuple[np.ndarray, Floats]:
    """Which points are within `slack` of the outline, and a place just off it for each."""
    index, scale = classes.face_index, _scale(classes)
    edge = nearest_edges(index, xy, slack)
    moved, edge = edge >= 0, edge[edge >= 0]
    _, past_a, past_b = frame.py_func(index.edges, edge, *xy[moved].T)
    # Far enough for float32 to tell, and clear of the corners, where the next edge may cover it.
    length, step = -past_a - past_b, 2e-5 * scale
    margin = np.minimum(4 * step, length / 2)
    along, edges = np.clip(-past_a, margin, length - margin)[:, None], index.edges[edge]
    return moved, edges[:, :BX] + along * edges[:, UX:] + step * edges[:, [UY, UX]] * [-1, 1]


def _likeliest(field: Field, xy: Floats, top: int) -> tuple[Ints, np.ndarray, np.ndarray]:
    """Groups and probabilities by rank, and P(inside). Culled ranks get a wider search."""
    results = field.at_points(xy, ranks=top)
    zone, probability = results.zone[:, 0], results.probability[:, 0]
    missed = (zone[0] > NO_ZONE) & ~(probability[-1] > 0)
    if missed.any() and field.cutoff >= 80:  # Past this, weights are 0 in float32 anyway.
        missed &= zone[-1] == NO_ZONE
    if missed.any():
        wider = replace(field, cutoff=field.cutoff * (2 if field.cutoff < 80 else 16))
        zone[:, missed], probability[:, missed], _ = _likeliest(wider, xy[missed], top)
    return zone, probability, results.inside[0, 0]


def _accuracy(classes: Classes, points: gpd.GeoDataFrame, given: Any) -> Floats:
    """Each point's standard deviation in the plane: half the width where it is not known."""
    sigma = np.full(len(points), LOG_ODDS / np.median(classes.feature_steepness) / 2)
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
