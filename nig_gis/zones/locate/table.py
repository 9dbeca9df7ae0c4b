"""A table of descriptions, located row by row."""

import os
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from nig_gis.core import notes, progress
from nig_gis.core.errors import InputError
from nig_gis.core.layers import as_frame
from nig_gis.files import read_layer
from nig_gis.files.delimited import SURPLUS, is_delimited, read_delimited, same_heading
from nig_gis.zones.locate.locator import Locator
from nig_gis.zones.walls.model import free_name

_SUFFIX = "_located"

_Answer = tuple[Any, float, str | None, str | None]  # A point, its radius, a message and a note.


def locate_each(locator: Locator, table: Any, column: str) -> gpd.GeoDataFrame:
    """See `Zones.locate_each`."""
    rows = _as_rows(table, column)
    texts = rows.iloc[:, _position(rows, column)].tolist()
    surplus = rows[SURPLUS].notna() if SURPLUS in rows else [False] * len(rows)
    answers, by_text = [], {}
    with progress.task("Locating", len(texts)) as advance:
        for text, is_ragged in zip(texts, surplus, strict=True):
            text = "" if pd.isna(text) is True else str(text).strip()
            if is_ragged:
                answers.append(_failure("The row has too many cells: put quotes around its text."))
            else:
                if text not in by_text:
                    by_text[text] = _answer(locator, text)
                answers.append(by_text[text])
            advance(1)
    points, radii, messages, remarks = zip(*answers, strict=True) if answers else [()] * 4
    added = {
        "radius": np.array(radii, float),
        "message": pd.array(messages, "string"),
        "note": pd.array(remarks, "string"),
    }
    for name, values in added.items():
        _add(rows, name, values)
    geometry = gpd.array.from_shapely(points, crs=locator.classes.plane.layer_crs)
    return gpd.GeoDataFrame(rows, geometry=_add(rows, "geometry", geometry))


def with_darwin_core(located: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """The result of `locate_each`, with its points and radii as georeferencers record them."""
    if located.crs is None or located.crs.geodetic_crs is None:
        return located
    radius = [name for name in located.columns if str(name).replace(_SUFFIX, "") == "radius"][-1]
    points, located = located.geometry.to_crs(4326), located.copy()
    terms = {
        "decimalLatitude": points.y.round(7),
        "decimalLongitude": points.x.round(7),
        "geodeticDatum": np.where(points.isna(), None, "EPSG:4326"),  # type: ignore[call-overload]
        "coordinateUncertaintyInMeters": np.ceil(located[radius]).astype("Int64"),
    }
    # The terms only make sense together, so none is put among coordinates from elsewhere.
    is_taken = any(name in located and not _is_blank(located[name]) for name in terms)
    for name, values in terms.items():
        located[free_name(name + _SUFFIX, located, _SUFFIX) if is_taken else name] = values
    return located


def tally(located: gpd.GeoDataFrame) -> str:
    """One line on how many rows have a point."""
    count, failed = len(located), int(located.geometry.isna().sum())
    others = f"; {failed:,} failed, each with a message" * bool(failed)
    return f"Located {count - failed:,} of {count:,} row{'s' * (count != 1)}{others}."


def _answer(locator: Locator, text: str) -> _Answer:
    if not text:
        return _failure("The description is empty.")
    remarks: list[str] = []
    try:
        with notes.receiving(remarks.append), progress.listening(lambda label, fraction: None):
            found = locator.locate(text)
        return found.point, found.radius, None, " ".join(remarks) or None
    except InputError as error:
        return _failure(str(error))


def _failure(message: str) -> _Answer:
    return None, np.nan, message, None


def _as_rows(table: Any, column: str) -> pd.DataFrame:
    """A copy to add columns to. A layer's own geometry stays in it as text."""
    if isinstance(table, str | os.PathLike):
        path = Path(table)
        table = read_delimited(path, column) if is_delimited(path) else read_layer(path)
    if not isinstance(table, pd.DataFrame):
        table = as_frame(table, "table")
    rows = pd.DataFrame(table).copy()
    rows.attrs = dict(table.attrs)
    if isinstance(table, gpd.GeoDataFrame) and table.active_geometry_name in rows:
        del rows[table.active_geometry_name]
        if table.geometry.notna().any():
            _add(rows, "given_geometry", table.geometry.to_wkt(rounding_precision=-1).array)
    return rows


def _position(rows: pd.DataFrame, column: str) -> int:
    names = list(rows.columns)
    found = [i for i, name in enumerate(names) if name == column]
    found = found or [i for i, name in enumerate(names) if same_heading(name, column)]
    if len(found) != 1:
        fault = "several columns are called" if found else "is not a column"
        raise InputError(
            f"column is {column!r}, which {fault}:"
            f" there are {', '.join(map(str, names)) or 'none'}."
        )
    return found[0]


def _add(rows: pd.DataFrame, name: str, values: Any) -> str:
    """Add a column under a name that none of the user's has."""
    name = free_name(name, rows.columns, _SUFFIX)
    rows[name] = values
    return name


def _is_blank(values: pd.Series) -> bool:
    return bool((values.isna() | (values == "")).all())
