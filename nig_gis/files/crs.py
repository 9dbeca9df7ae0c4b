"""Which CRS a file is in, given what it says and what the user says."""

from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from pyproj import CRS
from pyproj.exceptions import CRSError

from nig_gis.core.distances import in_degrees, known_crs, past_the_globe
from nig_gis.core.errors import InputError
from nig_gis.files.formats import GEOJSON, SEQUENCE, note
from nig_gis.files.layer import Features, Layer

UNUSED_CRS = "--crs was not used"  # by which a command that has a use for it drops the note


class MissingCRSError(InputError):
    """The file does not say which CRS its projected coordinates are in."""


@lru_cache(maxsize=64)
def parse_crs(text: str) -> CRS | None:
    """The CRS that a code, WKT or PROJJSON names; a batch's files share one object."""
    if text.lower() == "none":
        return None
    try:
        return known_crs(CRS.from_user_input(text))
    except CRSError:
        raise InputError(
            f"The CRS {text[:80]!r} is unknown: give a code such as EPSG:32633, or none."
        ) from None


def settle_crs(layer: Layer, given: Any) -> CRS | None:
    """The file's own CRS, or the given one where the file has none that fits its coordinates."""
    is_json = layer.format in (GEOJSON, SEQUENCE) and isinstance(layer.attributes, Features)
    unstated = is_json and "crs" not in layer.attributes.collection
    if given is None:
        if unstated and not _could_be_degrees(layer):
            raise MissingCRSError(
                "The GeoJSON has no crs member, which means degrees, but its coordinates are"
                " projected: give their CRS with --crs, or --crs none for plain x and y."
            )
        return layer.crs
    crs = parse_crs(given if isinstance(given, str) else CRS.from_user_input(given).to_wkt())
    if layer.crs is None or unstated or (in_degrees(layer.crs) and not _could_be_degrees(layer)):
        if is_json:
            layer.attributes.collection.pop("crs", None)
        return crs
    if crs is None or not layer.crs.equals(crs, ignore_axis_order=True):
        note(f"The file names its own CRS, {layer.crs.name}, so {UNUSED_CRS}.")
    return layer.crs


def _could_be_degrees(layer: Layer) -> bool:
    corners = shapely.bounds(layer.geometries).reshape(-1, 2)
    return not past_the_globe(corners[np.isfinite(corners).all(axis=1)], layer.crs)
