"""A `Layer` as a GeoDataFrame and back, with no attribute changed on the way."""

import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa

from nig_gis.files.columns import JSON, json_column, with_timestamps
from nig_gis.files.geojson.properties import with_table
from nig_gis.files.layer import Layer, unused_name

# What a GeoDataFrame has no place for travels in its attrs.
_ID_COLUMN = "nig_gis.id_column"
_FIELD_METADATA = "nig_gis.field_metadata"
_LAYER_METADATA = "nig_gis.layer_metadata"
_NOT_NULL = "nig_gis.not_null"
_JSON_MARK = {"ARROW:extension:name": "arrow.json"}


def to_frame(layer: Layer) -> gpd.GeoDataFrame:
    """The layer as a GeoDataFrame; integers and booleans with nulls get nullable dtypes."""
    layer = with_table(layer, quiet=True)
    table = with_timestamps(layer.attributes)
    columns = {name: _values(table[name]) for name in table.column_names}
    frame = pd.DataFrame(columns, index=pd.Index(layer.labels))
    name = unused_name("geometry", table.column_names)
    position = len(columns) if layer.geometry_position is None else layer.geometry_position
    frame.insert(position, name, gpd.array.GeometryArray(layer.geometries, crs=layer.crs))
    frame = gpd.GeoDataFrame(frame, geometry=name)
    marks = {field.name: mark for field in table.schema if (mark := _mark(field))}
    metadata = {key: value for key, value in layer.metadata.items() if key != "geometry_type"}
    frame.attrs = {
        _ID_COLUMN: layer.id_column,
        _FIELD_METADATA: marks,
        _NOT_NULL: [field.name for field in table.schema if not field.nullable],
        # As text, since pandas copies attrs in depth at every step.
        _LAYER_METADATA: json.dumps(metadata, default=str),
    }
    return frame


def _mark(field: pa.Field) -> dict[str, str]:
    if field.type == JSON:
        return _JSON_MARK
    pairs = (field.metadata or {}).items()
    return {key.decode(): value.decode() for key, value in pairs if key.startswith(b"GDAL:")}


def _values(column: pa.ChunkedArray) -> pd.api.extensions.ExtensionArray:
    kind = column.type
    if kind == JSON:
        column = column.cast(pa.string())
    elif pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        if column.null_count:
            return pd.Series(pd.arrays.ArrowExtensionArray(column)).convert_dtypes().array
    elif not (pa.types.is_floating(kind) or pa.types.is_timestamp(kind) or kind == pa.string()):
        return pd.arrays.ArrowExtensionArray(column)
    return column.to_pandas().array


def from_frame(frame: gpd.GeoDataFrame) -> Layer:
    """A GeoDataFrame as a layer to write."""
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    marks = frame.attrs.get(_FIELD_METADATA, {})
    geometry = frame.geometry
    fields, columns = [], []
    for name, values in frame.items():
        if name != geometry.name:
            columns.append(column := _column(values, marks.get(name)))
            nullable = name not in frame.attrs.get(_NOT_NULL, ()) or column.null_count > 0
            fields.append(pa.field(str(name), column.type, nullable, marks.get(name)))
    id_column = frame.attrs.get(_ID_COLUMN)
    return Layer(
        np.array(geometry.array, dtype=object),
        geometry.crs,
        pa.Table.from_arrays(columns, schema=pa.schema(fields)),
        range(len(frame)),
        id_column=id_column if id_column in frame and frame[id_column].is_unique else None,
        geometry_position=list(frame.columns).index(geometry.name),
        metadata=json.loads(frame.attrs.get(_LAYER_METADATA, "{}")),
    )


def _column(values: pd.Series, mark: dict[str, str] | None) -> pa.Array:
    if isinstance(values.dtype, gpd.array.GeometryDtype):
        values = gpd.GeoSeries(values).to_wkt(rounding_precision=-1)
    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return json_column(values.astype(object).where(values.notna(), None).tolist())
    if column.type in (pa.large_string(), pa.string(), pa.null()):
        column = column.cast(pa.string())
        return column.cast(JSON) if mark == _JSON_MARK else column
    return column
