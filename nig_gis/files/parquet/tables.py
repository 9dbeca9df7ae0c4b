"""One GeoParquet file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely
from pyproj import CRS

from nig_gis.core.distances import in_degrees
from nig_gis.core.errors import InputError
from nig_gis.core.row_runs import row_runs
from nig_gis.files.columns import is_date_time_text, with_timestamps, wkb_column
from nig_gis.files.crs import parse_crs
from nig_gis.files.formats import PARQUET, NotALayerError, note
from nig_gis.files.geojson.shapes import geometry_types
from nig_gis.files.layer import Layer, unused_name
from nig_gis.files.parquet import geoarrow
from nig_gis.files.parquet.covering import covering_column
from nig_gis.files.staging import staged
from nig_gis.files.wkb import from_wkb

_DEFAULT_CRS = "OGC:CRS84"


def read(path: Path, *, first_row: int = 0, attributes: bool = True) -> Layer:
    """Read a file whose rows are numbered from `first_row`; or its geometry alone."""
    with _opened(path) as file:
        geo = _geo(file, path)
        name = geo["primary_column"]
        table = file.read(None if attributes else [name])
    encoding, labels = geo["columns"][name]["encoding"], range(first_row, first_row + len(table))
    wkb = _as_wkb(table[name], encoding.lower().removeprefix("geoarrow."), path)
    try:
        geometries = from_wkb(wkb, path, labels)
    except NotImplementedError:
        raise InputError(
            f"{path} holds circular arcs: convert them, as with ogr2ogr -nlt CONVERT_TO_LINEAR."
        ) from None
    return Layer(
        geometries,
        _crs(geo),
        table.drop_columns([name]),
        labels,
        PARQUET,
        geometry_name=name,
        geometry_position=table.column_names.index(name),
        metadata={"geo": geo},
    )


def _as_wkb(column: pa.ChunkedArray, encoding: str, path: Path) -> Any:
    if encoding == "wkb":
        return column.to_numpy()
    if encoding in geoarrow.ENCODINGS:
        return geoarrow.to_wkb(column, encoding)
    raise InputError(f"{path} has its geometry as {encoding}: write it as WKB or GeoArrow.")


def rows_and_crs(path: Path) -> tuple[int, CRS | None]:
    """What the file's footer tells."""
    with _opened(path) as file:
        return file.metadata.num_rows, _crs(_geo(file, path))


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except pa.ArrowInvalid:
        raise InputError(f"{path} is not a Parquet file, or is cut short.") from None


def _geo(file: pq.ParquetFile, path: Path) -> dict[str, Any]:
    """GeoParquet's metadata, or else the same made from Parquet's own geometry types."""
    keys = file.metadata.metadata or {}
    if b"geo" in keys:
        geo = json.loads(keys[b"geo"])
        if geo.get("primary_column") in file.schema_arrow.names:
            return geo
    leaves = map(file.schema.column, range(len(file.schema)))
    types = {c.name: json.loads(c.logical_type.to_json()) for c in leaves if c.path == c.name}
    columns = {
        n: _about(t, keys) for n, t in types.items() if t["Type"] in ("Geometry", "Geography")
    }
    if not columns:
        raise NotALayerError(f"{path} is Parquet, but not GeoParquet: it names no geometry.")
    primary = "geometry" if "geometry" in columns else next(iter(columns))
    return {"primary_column": primary, "columns": columns}


def _about(logical_type: dict[str, Any], keys: dict[bytes, bytes]) -> dict[str, Any]:
    text = logical_type.get("crs") or _DEFAULT_CRS
    if isinstance(text, dict):
        text = json.dumps(text)
    elif text.startswith("projjson:"):
        text = keys.get(text.removeprefix("projjson:").encode(), text.encode()).decode()
    elif text.startswith("srid:"):
        text = "none" if text == "srid:0" else text.replace("srid", "EPSG")
    crs = parse_crs(text)
    edges = {"edges": "spherical"} if logical_type["Type"] == "Geography" else {}
    return {"encoding": "WKB", "geometry_types": [], "crs": crs and crs.to_json_dict()} | edges


def _crs(geo: dict[str, Any]) -> CRS | None:
    crs = geo["columns"][geo["primary_column"]].get("crs", _DEFAULT_CRS)
    return parse_crs(json.dumps(crs) if isinstance(crs, dict) else crs or "none")


def write(layer: Layer, path: Path, overwrite: bool) -> None:
    """Write GeoParquet 1.1 with WKB geometries."""
    table = as_table(layer)
    with staged(path, overwrite=overwrite) as temporary:
        pq.write_table(table, temporary)


def as_table(layer: Layer) -> pa.Table:
    """The layer's own table, with its geometry put in and described."""
    table = with_timestamps(layer.attributes)
    for field in filter(is_date_time_text, table.schema):
        note(f"GeoParquet holds one time zone per column, so {field.name!r} is ISO 8601 text.")
    old = layer.metadata.get("geo", {"columns": {}})
    was_parquet = layer.format is PARQUET
    name = old["primary_column"] if was_parquet else unused_name("geometry", table.column_names)
    others = {key: about for key, about in old["columns"].items() if key in table.column_names}
    geo = {
        "version": "1.1.0",
        "primary_column": name,
        "columns": others | {name: _described(layer)},
    }
    wkb = pa.chunked_array(wkb_column(layer.geometries[run]) for run in row_runs(layer.geometries))
    table = _with_column(table, layer.geometry_position, name, wkb)
    metadata = (layer.attributes.schema.metadata or {}) | {b"geo": json.dumps(geo)}
    return table.replace_schema_metadata(metadata)


def _described(layer: Layer) -> dict[str, Any]:
    """The geometry column's metadata: what is known anew, and what of the old is still true."""
    about = {}
    if geo := layer.metadata.get("geo"):
        stale = {"bbox", "orientation"}
        if covering_column(geo, layer.attributes) is None:
            stale.add("covering")
        if layer.crs != _crs(geo):
            stale |= {"epoch"} if in_degrees(layer.crs) else {"epoch", "edges"}
        about = {k: v for k, v in geo["columns"][geo["primary_column"]].items() if k not in stale}
    boxes = shapely.bounds(layer.geometries)
    if np.isfinite(boxes).any():
        about["bbox"] = [*np.nanmin(boxes[:, :2], axis=0), *np.nanmax(boxes[:, 2:], axis=0)]
    return about | {
        "encoding": "WKB",
        "crs": layer.crs.to_json_dict() if layer.crs else None,
        "geometry_types": sorted(geometry_types(layer.geometries)),
    }


def _with_column(table: pa.Table, position: int | None, name: str, column: Any) -> pa.Table:
    if not table.num_columns:
        return pa.table({name: column})
    return table.add_column(table.num_columns if position is None else position, name, column)
