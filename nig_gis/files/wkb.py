"""Geometries from a file's WKB, with none turned to null in silence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from nig_gis.core.errors import InputError, name_rows
from nig_gis.files.formats import note

_SURFACES = {15: "polyhedral surfaces", 16: "TINs", 17: "triangles of a TIN"}


def surfaces_error(path: object, code: int) -> InputError:
    """The error for an ISO WKB type that GEOS lacks."""
    kind = _SURFACES.get(code % 1000, f"geometries of WKB type {code}")
    return InputError(
        f"{path} holds {kind} (3D surfaces, or MultiPatch), not polygons: convert them first, as"
        " with ogr2ogr -nlt MULTIPOLYGON."
    )


def from_wkb(wkb: Any, path: object, labels: Sequence[int]) -> Any:
    """The geometries of an array of WKB, with open rings closed."""
    with np.errstate(invalid="ignore"):
        geometries = shapely.from_wkb(wkb, on_invalid="fix")
    failed = [row for row in np.flatnonzero(shapely.is_missing(geometries)).tolist() if wkb[row]]
    for row in failed:
        try:
            shapely.from_wkb(wkb[row])
        except shapely.errors.GEOSException as error:
            if (code := str(error).partition("Unknown WKB type ")[2].strip()).isdigit():
                raise surfaces_error(path, int(code)) from None
    if failed:
        rows = name_rows(labels[row] for row in failed)
        note(f"No geometry can be built from {rows}, such as a line of one point: it is null.")
    return geometries
