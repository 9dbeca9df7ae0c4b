"""What a format changed, found by reading the file back and not by trusting a list of rules."""

import datetime as dt
import warnings
from pathlib import Path
from typing import Any

import pyarrow as pa
import shapely

from nig_gis.core.errors import InputError, name_rows
from nig_gis.files.columns import JSON, is_date_time_text, plain_values
from nig_gis.files.formats import GEOPACKAGE, Format, note
from nig_gis.files.layer import Layer
from nig_gis.files.ogr.reading import read_table


def note_losses(layer: Layer, sent: pa.Table, path: Path, name: str | None, target: Format) -> None:
    """Compare the file with the table that was `sent` to it, and tell the user of each change."""
    with warnings.catch_warnings(action="ignore"):
        stored = read_table(str(path), name, read_geometry=False)[1]
    # A Shapefile must have a column, so GDAL adds one to a layer that has none.
    stored = stored.select(range(1, min(sent.num_columns + 1, stored.num_columns)))
    if len(stored) != len(layer.geometries) or stored.num_columns != sent.num_columns:
        raise InputError(f"{target.title} cannot hold all of this layer: write a GeoPackage.")
    original = list(layer.attributes.schema)
    if len(original) > sent.num_columns:
        original = [field for field in original if field.name != (layer.id_column or "fid")]
    losses = []
    for position, (old, new) in enumerate(zip(original, stored.schema, strict=True)):
        changes = [f"is named {new.name!r}"] if old.name != new.name else []
        if rows := _changed_rows(sent, stored, position):
            changes.append(f"changed in {name_rows(layer.labels[row] for row in rows)}")
        if _kind(old) != _kind(new) and not pa.types.is_null(old.type):
            changes.append(f"holds {_kind(new)} for {_kind(old)}")
        if changes:
            losses.append(f"column {old.name!r} {' and '.join(changes)}")
    if target is not GEOPACKAGE and (empty := shapely.is_empty(layer.geometries).nonzero()[0]).size:
        losses.append(f"empty geometry is null in {name_rows(layer.labels[row] for row in empty)}")
    if losses:
        note(f"{target.title} cannot hold everything: {'; '.join(losses)}.")


def _kind(field: pa.Field) -> str:
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    if is_date_time_text(field) or pa.types.is_timestamp(kind):
        return "date-times"
    if kind == JSON or pa.types.is_nested(kind):
        return "JSON"
    tests = {
        "booleans": pa.types.is_boolean,
        "integers": pa.types.is_integer,
        "real numbers": pa.types.is_floating,
        "decimals": pa.types.is_decimal,
        "dates": pa.types.is_date,
        "times": pa.types.is_time,
        "durations": pa.types.is_duration,
        "bytes": lambda kind: "binary" in str(kind),
    }
    return next((name for name, test in tests.items() if test(kind)), "text")


def _changed_rows(sent: pa.Table, stored: pa.Table, position: int) -> list[int]:
    if sent[position].equals(stored[position]):
        return []
    before, after = plain_values(sent[position]), plain_values(stored[position])
    if sent[position].type == JSON and stored[position].type != JSON:
        before = sent[position].to_pylist()
    if is_date_time_text(sent.field(position)):
        before, after = [*map(_moment, before)], [*map(_moment, after)]
    pairs = enumerate(zip(before, after, strict=True))
    # NaN differs from itself, and formats store it as null.
    return [row for row, (a, b) in pairs if a != b and a == a and str(a) != b]


def _moment(text: Any) -> Any:
    try:
        return dt.datetime.fromisoformat(text).isoformat()
    except (TypeError, ValueError):
        return text
