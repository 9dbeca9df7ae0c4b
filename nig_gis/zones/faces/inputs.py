"""A layer and its options, checked and reduced to the polygons that can have zones."""

import math
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from nig_gis.core.errors import InputError, name_rows
from nig_gis.core.geometries import Geometries, single_parts
from nig_gis.core.layers import checked_geometries
from nig_gis.core.notes import note
from nig_gis.zones.faces.plane import Plane
from nig_gis.zones.kernel.scene import Floats

# Steepness × width: across a wall, the odds go from 1:9 to 9:1.
LOG_ODDS = 2 * math.log(9)


@dataclass(frozen=True)
class Features:
    """The rows of a layer that have area."""

    geometries: Geometries
    crs: CRS | None
    labels: pd.Index
    names: np.ndarray | None  # From a column called "name", for statements.
    sharpness: tuple[str, Any] | None  # "width" or "steepness", and one value or one for each.
    columns: pd.DataFrame  # The layer's own.
    skipped: int = 0
    without_area: gpd.GeoDataFrame | None = None  # Rows that statements can still name.

    def only(self, position: int) -> "Features":
        """One feature as a layer of its own."""
        one = slice(position, position + 1)
        sharpness = self.sharpness
        if sharpness is not None and isinstance(sharpness[1], np.ndarray):
            sharpness = sharpness[0], sharpness[1][one]
        names = None if self.names is None else self.names[one]
        labels, columns = self.labels[one], self.columns.iloc[one]
        return Features(self.geometries[one], self.crs, labels, names, sharpness, columns)

    def steepness(self, plane: Plane, size: Floats) -> Floats:
        """Each feature's steepness, per unit of the plane."""
        if self.sharpness is None:
            return np.full(len(size), LOG_ODDS / (np.median(size) / 4))
        option, given = self.sharpness
        each = isinstance(given, np.ndarray)
        values = given.tolist() if each else [given]
        read = {}
        for position, value in enumerate(values):
            if value not in read:
                name = f"{option} in {name_rows([self.labels[position]])}" if each else option
                read[value] = _steepness(plane, option, value, name)
        return np.broadcast_to([read[value] for value in values], len(size))


def read_features(
    frame: gpd.GeoDataFrame, width: Any, steepness: Any, feature_column: str | None, invalid: str
) -> Features:
    """Repair invalid polygons, with a warning, and leave out rows that have no area."""
    if width is not None and steepness is not None:
        raise InputError("Give width or steepness, not both: each sets the other.")
    geometries, repairs = checked_geometries(frame.geometry, invalid=invalid)
    geometries = _polygonal(geometries)
    rows = np.flatnonzero(shapely.area(geometries) > 0)
    if not len(rows):
        raise InputError("The layer has no polygons with area, and zones need them.")
    lost = shapely.area(geometries) > 0
    lost = ~lost & (shapely.get_num_coordinates(np.asarray(frame.geometry.array)) > 0)
    if repaired := [frame.index[row] for row in repairs if not lost[row]]:
        note(f"Repaired invalid polygons in {name_rows(repaired)}.", stacklevel=3)
    if lost.any():
        note(f"No area, so no zones, in {name_rows(frame.index[lost])}.", stacklevel=3)
    labels = frame.index.to_flat_index()
    if feature_column is not None:
        labels = pd.Index(column_of(frame, feature_column, "feature_column"))
    option, given = ("width", width) if width is not None else ("steepness", steepness)
    named = name_column_of(frame)
    return Features(
        shapely.force_2d(geometries[rows]),
        frame.crs,
        labels[rows],
        None if named is None else frame[named].to_numpy(object)[rows],
        None if given is None else (option, by_row(frame, rows, option, given)),
        pd.DataFrame(frame).drop(columns=frame.active_geometry_name).take(rows),
        len(frame) - len(rows),
        frame[lost] if named is not None and lost.any() else None,
    )


def column_of(frame: gpd.GeoDataFrame, column: str, option: str) -> pd.Series:
    """The column that an option names."""
    if column not in frame.columns or column == frame.active_geometry_name:
        columns = ", ".join(str(c) for c in frame.columns if c != frame.active_geometry_name)
        raise InputError(
            f"{option} is {column!r}, which is not a column: there are {columns or 'none'}."
        )
    return frame[column]


def name_column_of(frame: gpd.GeoDataFrame) -> str | None:
    """The column called "name", in any case."""
    return next((column for column in frame.columns if str(column).lower() == "name"), None)


def _polygonal(geometries: Geometries) -> Geometries:
    kind = shapely.get_type_id(geometries)
    # Collections, and multipolygons with an empty part, keep only their polygons.
    mixed = np.flatnonzero(kind >= shapely.GeometryType.MULTIPOLYGON)
    parts, row = single_parts(geometries[mixed])
    polygon = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
    counts = np.bincount(row[polygon], minlength=len(mixed))
    collection = kind[mixed] == shapely.GeometryType.GEOMETRYCOLLECTION
    for i in np.flatnonzero(collection | (counts != shapely.get_num_geometries(geometries[mixed]))):
        geometries[mixed[i]] = shapely.union_all(parts[polygon & (row == i)])
    return geometries


def by_row(frame: gpd.GeoDataFrame, rows: np.ndarray, option: str, given: Any) -> Any:
    """A single value as it is, or a column's values for the rows."""
    if isinstance(given, str) and (given in frame.columns or given[:1].isalpha()):
        given = column_of(frame, given, option)
    if np.ndim(given) == 0:
        return given.item() if isinstance(given, np.ndarray) else given
    if isinstance(given, pd.Series) and not given.index.equals(frame.index):
        given = given.reindex(frame.index)
    if np.shape(given) != (len(frame),):
        raise InputError(f"{option} must be one value, a column, or a value for each row.")
    return np.asarray(given, dtype=object)[rows]


def _steepness(plane: Plane, option: str, value: Any, name: str) -> float:
    if option == "width":
        return LOG_ODDS / plane.length(value, name)
    number = pd.to_numeric(value, errors="coerce")
    if pd.isna(number) or not 0 < number < math.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return float(number) / plane.unit
