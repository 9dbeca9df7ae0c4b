"""Arrays of shapely geometries: checked, repaired and taken apart."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from nig_gis.core.distances import in_degrees, past_the_globe
from nig_gis.core.errors import EmptyLayerError, InputError, name_rows, require_choice
from nig_gis.core.kernels import over_groups
from nig_gis.core.row_runs import row_runs

Geometries = NDArray[np.object_]

# shapely.is_valid mutes the process's warnings for a moment, and two threads in it at once can
# leave them muted for good. The function that it wraps warns of nothing.
is_valid = shapely.lib.is_valid

_EMPTY = np.concatenate([shapely.empty(1, kind) for kind in range(7)])  # by type id


def repaired(
    geometries: Geometries, crs: CRS | None, labels: Any, *, invalid: str = "repair"
) -> tuple[Geometries, dict[int, str]]:
    """A copy with invalid polygons repaired, and a note by row position on each.

    An invalid polygon that encloses no area cannot be repaired, and becomes None. `labels` names
    the rows in messages.
    """
    require_choice("invalid", invalid, ("repair", "error"))
    geometries = np.array(geometries, dtype=object)
    _check_coordinates(geometries, crs, labels)
    load = np.append(0, shapely.get_num_coordinates(geometries).cumsum())
    valid = np.concatenate(over_groups(lambda a, b: is_valid(geometries[a:b]), load))
    polygonal = shapely.get_dimensions(geometries) == 2
    broken = np.flatnonzero(polygonal & ~valid).tolist()
    reasons = shapely.is_valid_reason(geometries[broken])
    if invalid == "error" and broken:
        raise InputError(
            f"Invalid geometry in {name_rows(labels[row] for row in broken)} ({reasons[0]}):"
            ' mend it, or set invalid to "repair".'
        )
    notes = {}
    for row, reason in zip(broken, reasons, strict=True):
        geometries[row] = _mended(geometries[row])
        outcome = "repaired" if geometries[row] is not None else "no area, left unchanged"
        notes[row] = f"{outcome}: {reason}"
    return geometries, notes


def made_valid(polygons: Any) -> Any:
    """One polygon or an array of them, valid and with nothing but their area."""
    # Unlike the even-odd rule, "structure" keeps ground that a ring or two parts cover twice.
    return shapely.make_valid(polygons, method="structure", keep_collapsed=False)


def single_parts(geometries: Geometries) -> tuple[Geometries, NDArray[np.intp]]:
    """The non-empty points, lines and polygons inside the geometries, and the row of each."""
    parts, row = geometries, np.arange(len(geometries))
    while (several := shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        inner, source = shapely.get_parts(parts[several], return_index=True)
        source = np.concatenate([np.flatnonzero(~several), np.flatnonzero(several)[source]])
        order = np.argsort(source, kind="stable")
        parts, row = np.concatenate([parts[~several], inner])[order], row[source[order]]
    keep = shapely.get_num_coordinates(parts) > 0
    return parts[keep], row[keep]


def hollowed(geometries: Geometries) -> Geometries:
    """An empty geometry of the same kind for each, but for collections and those without points."""
    kind = shapely.get_type_id(geometries)
    stays = (kind == len(_EMPTY)) | (shapely.get_num_coordinates(geometries) == 0)
    return np.where(stays, geometries, _EMPTY.take(kind, mode="clip"))


def _mended(geometry: shapely.Geometry) -> shapely.Geometry | None:
    if isinstance(geometry, shapely.GeometryCollection):
        members = [g if is_valid(g) else _mended(g) or g for g in geometry.geoms]
        return shapely.GeometryCollection(members)
    mended = made_valid(geometry)
    if mended.area == 0:
        return None
    was_multi = isinstance(geometry, shapely.MultiPolygon)
    return shapely.multipolygons(shapely.get_parts(mended)) if was_multi else mended


def _check_coordinates(geometries: Geometries, crs: CRS | None, labels: Any) -> None:
    if not shapely.get_num_coordinates(geometries).any():
        raise EmptyLayerError("The layer is empty: it has no geometry to work on.")
    is_finite, is_past = True, False
    for run in row_runs(geometries):
        if len(xy := shapely.get_coordinates(geometries[run])):
            is_finite = is_finite and bool(np.isfinite(xy).all())
            is_past = is_past or (is_finite and in_degrees(crs) and past_the_globe(xy, crs))
    if not is_finite:
        xy, row = shapely.get_coordinates(geometries, return_index=True)
        rows = name_rows(labels[at] for at in np.unique(row[~np.isfinite(xy).all(axis=1)]))
        raise InputError(f"NaN or infinite coordinates in {rows}: mend or drop them.")
    if is_past:
        raise InputError(
            "The layer's CRS is in degrees, but its coordinates are too large to be degrees:"
            " give its true CRS with --crs, or set_crs(..., allow_override=True)."
        )
