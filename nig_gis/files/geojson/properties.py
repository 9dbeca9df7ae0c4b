"""GeoJSON properties as a table, and a table as GeoJSON properties."""

import math
from dataclasses import replace
from typing import Any

import msgspec
import pyarrow as pa

from nig_gis.core.errors import InputError
from nig_gis.files.columns import json_column, plain_values
from nig_gis.files.formats import note
from nig_gis.files.layer import Features, Layer, unused_name

_STANDARD_MEMBERS = {"type", "id", "properties", "geometry", "geometries", "bbox", "crs"}
_LARGEST_EXACT_FLOAT = 2**53


def with_table(layer: Layer, *, quiet: bool = False) -> Layer:
    """The layer with its attributes as an Arrow table."""
    if not isinstance(layer.attributes, Features):
        return layer
    features = layer.attributes.rows
    rows = [_properties(feature, row) for row, feature in zip(layer.labels, features, strict=True)]
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = {name: [row.get(name) for row in rows] for name in names}
    ids = [msgspec.json.decode(feature.get("id", b"null")) for feature in features]
    id_column = None
    if any(each is not None for each in ids):
        id_column = unused_name("fid" if "id" in map(str.lower, names) else "id", names)
        columns = {id_column: ids} | columns
    owners = [*features, *filter(None, (feature["geometry"] for feature in features))]
    foreign = {member for owner in owners for member in owner} - _STANDARD_MEMBERS
    if foreign and not quiet:
        note(f"Only GeoJSON can hold the features' own members {', '.join(sorted(foreign))}.")
    table = pa.table({name: _column(values) for name, values in columns.items()})
    return replace(layer, attributes=table, id_column=id_column)


def _properties(feature: dict[str, Any], row: int) -> dict[str, Any]:
    try:
        # PHP writes an empty object as [].
        properties = msgspec.json.decode(feature.get("properties", b"null")) or {}
        return msgspec.convert(properties, dict[str, Any])
    except msgspec.DecodeError as error:
        raise InputError(f"The properties of row {row} cannot be read: {error}.") from None


def _column(values: list[Any]) -> pa.Array:
    """A typed column if one type holds every value exactly, and else JSON text."""
    kinds = set(map(type, values)) - {type(None)}
    largest = max((abs(value) for value in values if type(value) is int), default=0)
    if kinds <= {str}:
        return pa.array(values, pa.string())
    if kinds == {bool} or (kinds == {int} and largest < 2**63):
        return pa.array(values)
    if kinds <= {int, float} and largest <= _LARGEST_EXACT_FLOAT:
        return pa.array(values, pa.float64())
    return json_column(values)


def as_features(layer: Layer, title: str = "GeoJSON") -> Features:
    """The layer's table as the members of features, for the JSON format of this title."""
    table = layer.attributes
    columns = {field.name: _json_values(table[field.name], field, title) for field in table.schema}
    ids = columns.pop(layer.id_column, None)
    rows = []
    for row in range(len(layer.geometries)):
        feature = {"type": "Feature"}
        if ids is not None and ids[row] is not None:
            feature["id"] = ids[row]
        properties = {name: values[row] for name, values in columns.items()}
        rows.append(feature | {"properties": properties, "geometry": None})
    return Features({"type": "FeatureCollection"}, rows)


def _json_values(column: pa.ChunkedArray, field: pa.Field, title: str) -> list[Any]:
    values = plain_values(column)
    if pa.types.is_timestamp(field.type):
        return [value and value.isoformat() for value in values]
    if pa.types.is_duration(field.type):
        return [None if value is None else str(value) for value in values]
    if pa.types.is_floating(field.type) and (math.inf in values or -math.inf in values):
        note(f"{title} cannot hold infinity: it is null in column {field.name!r}.")
    elif any(isinstance(value, bytes) for value in values):
        note(f"{title} cannot hold bytes: column {field.name!r} is Base64 text.")
    return values
