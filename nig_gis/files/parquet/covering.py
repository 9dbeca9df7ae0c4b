"""A GeoParquet layer's column of bounding boxes, by which readers skip rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from nig_gis.files.layer import Layer


def covering_column(geo: dict[str, Any], table: pa.Table) -> str | None:
    """The name of the column that covers the primary geometry, if the table still has it."""
    match geo["columns"][geo["primary_column"]]:
        case {"covering": {"bbox": {"xmin": [str(name), _]}}} if name in table.column_names:
            return name if pa.types.is_struct(table[name].type) else None
    return None


def with_fresh_boxes(layer: Layer) -> Layer:
    """The layer with that column made anew from its geometries, in the same type."""
    table = layer.attributes
    if (name := covering_column(layer.metadata["geo"], table)) is None:
        return layer
    field, extremes = table.field(name), _extremes(layer.geometries, table[name].type)
    corners = [_outwards(extremes[each.name], each) for each in field.type]
    mask = pa.array(np.isnan(extremes["xmin"])) if field.nullable else None
    boxes = pa.StructArray.from_arrays(corners, fields=list(field.type), mask=mask)
    return replace(layer, attributes=table.set_column(table.column_names.index(name), field, boxes))


def _extremes(geometries: Any, kind: pa.StructType) -> dict[str, Any]:
    extremes = dict(
        zip(("xmin", "ymin", "xmax", "ymax"), shapely.bounds(geometries).T, strict=True)
    )
    if kind.num_fields > len(extremes):
        xyz, row = shapely.get_coordinates(geometries, include_z=True, return_index=True)
        for name, pick in (("zmin", np.fmin), ("zmax", np.fmax)):
            extremes[name] = np.full(len(geometries), np.nan)
            pick.at(extremes[name], row, xyz[:, 2])
    return extremes


def _outwards(values: Any, field: pa.Field) -> pa.Array:
    """Single precision must not round a box to less than its geometry."""
    rounded = values.astype(np.float32 if field.type == pa.float32() else np.float64)
    sign = -1 if field.name.endswith("min") else 1
    beyond = np.nextafter(rounded, rounded.dtype.type(sign * np.inf))
    return pa.array(np.where(sign * (rounded - values) < 0, beyond, rounded))
