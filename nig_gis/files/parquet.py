"""GeoParquet."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from nig_gis.core.errors import InputError
from nig_gis.files.columns import is_date_time_text, with_timestamps
from nig_gis.files.crs import parse_crs
from nig_gis.files.formats import PARQUET, note
from nig_gis.files.geojson.shapes import geometry_types
from nig_gis.files.layer import Layer, unused_name
from nig_gis.files.staging import staged

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(path: Path) -> Layer:
    """Read a file, or a folder of parts, as one layer."""
    try:
        table = pq.read_table(path) if path.is_dir() else pq.ParquetFile(path).read()
        geo = json.loads((table.schema.metadata or {})[b"geo"])
        name = geo["primary_column"]
        about = geo["columns"][name]
    except pa.ArrowInvalid:
        raise InputError(f"{path} is not a Parquet file, or is cut short.") from None
    except KeyError:
        raise InputError(f"{path} is Parquet, but not GeoParquet: it names no geometry.") from None
    crs = about.get("crs", "OGC:CRS84")
    return Layer(
        _geometries(path, table, name, about["encoding"]),
        parse_crs(json.dumps(crs) if isinstance(crs, dict) else crs or "none"),
        table.drop_columns([name]),
        range(len(table)),
        PARQUET,
        geometry_name=name,
        geometry_position=table.column_names.index(name),
        metadata=geo,
    )


def _geometries(path: Path, table: pa.Table, name: str, encoding: str) -> Any:
    if encoding == "WKB":
        with np.errstate(invalid="ignore"):
            return shapely.from_wkb(table[name].to_numpy(), on_invalid="fix")
    import geopandas as gpd

    return np.array(gpd.read_parquet(path, columns=[name]).geometry.array, dtype=object)


def write(layer: Layer, path: Path, overwrite: bool) -> None:
    """Write GeoParquet 1.1 with WKB geometries."""
    table = with_timestamps(layer.attributes)
    for field in filter(is_date_time_text, table.schema):
        note(f"GeoParquet holds one time zone per column, so {field.name!r} is ISO 8601 text.")
    geo = layer.metadata if layer.source is PARQUET else {"columns": {}}
    name = geo.get("primary_column") or unused_name("geometry", table.column_names)
    about = geo["columns"].get(name, {}) | _description(layer)
    for stale in ("bbox", "orientation"):
        about.pop(stale, None)
    boxes = shapely.bounds(layer.geometries)
    if np.isfinite(boxes).any():
        about["bbox"] = [*np.nanmin(boxes[:, :2], axis=0), *np.nanmax(boxes[:, 2:], axis=0)]
    if "covering" in about:
        table = _with_boxes(table, about["covering"]["bbox"]["xmin"][0], boxes)
    wkb = pa.array(shapely.to_wkb(layer.geometries, flavor="iso"), pa.binary())
    table = _with_column(table, layer.geometry_position, name, wkb)
    geo = {"version": "1.1.0", "primary_column": name, "columns": geo["columns"] | {name: about}}
    metadata = (layer.attributes.schema.metadata or {}) | {b"geo": json.dumps(geo)}
    with staged(path, overwrite=overwrite) as temporary:
        pq.write_table(table.replace_schema_metadata(metadata), temporary)


def _description(layer: Layer) -> dict[str, Any]:
    return {
        "encoding": "WKB",
        "crs": layer.crs.to_json_dict() if layer.crs else None,
        "geometry_types": sorted(geometry_types(layer.geometries)),
    }


def _with_boxes(table: pa.Table, name: str, boxes: Any) -> pa.Table:
    """Readers skip rows by this column, so it must follow the geometry."""
    corners = [pa.array(corner) for corner in boxes.T]
    column = pa.StructArray.from_arrays(corners, _CORNERS, mask=pa.array(np.isnan(boxes[:, 0])))
    return table.set_column(table.column_names.index(name), name, column)


def _with_column(table: pa.Table, position: int | None, name: str, column: pa.Array) -> pa.Table:
    if not table.num_columns:
        return pa.table({name: column})
    return table.add_column(table.num_columns if position is None else position, name, column)
