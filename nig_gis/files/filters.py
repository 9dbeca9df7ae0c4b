"""Row filters for the formats that GDAL does not read for us, in a GeoPackage's SQL dialect."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from nig_gis.core.errors import InputError
from nig_gis.files.geojson.properties import with_table
from nig_gis.files.layer import Features, Layer, unused_name
from nig_gis.files.neighbours import left_out


def filter_error(where: str, columns: list[str]) -> InputError:
    """The error for a filter that cannot be run."""
    return InputError(
        f"The filter {where!r} is not an SQL condition on the columns ({', '.join(columns)}):"
        " write one such as \"kind = 'lake' AND area > 100\"."
    )


def filtered(layer: Layer, where: str, *, with_neighbours: bool = False) -> Layer:
    """The rows that meet an SQL condition."""
    rows = matching_rows(with_table(layer, quiet=True).attributes, len(layer.geometries), where)
    taken = take_rows(layer, rows)
    if with_neighbours:
        taken.neighbours = left_out(np.delete(layer.geometries, rows), taken.geometries)
    return taken


def take_rows(layer: Layer, rows: list[int]) -> Layer:
    """The rows at these positions, under the labels that they had."""
    if isinstance(layer.attributes, Features):
        attributes = replace(layer.attributes, rows=[layer.attributes.rows[row] for row in rows])
    else:
        attributes = layer.attributes.take(pa.array(rows, pa.int64()))
    labels = [layer.labels[row] for row in rows]
    return replace(layer, geometries=layer.geometries[rows], attributes=attributes, labels=labels)


def matching_rows(table: pa.Table, count: int, where: str) -> list[int]:
    """The positions of the table's `count` rows that meet an SQL condition."""
    # Only columns that the condition mentions need to be copied.
    names = [name for name in table.column_names if _escaped(name).lower() in where.lower()]
    position = unused_name("position_in_file", names)
    declared = [f'"{_escaped(name)}" {_affinity(table[name].type)}' for name in names]
    values = [_sql_values(table[name]) for name in names]
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute(f"CREATE TABLE layer ({', '.join([position, *declared])})")
            insert = f"INSERT INTO layer VALUES (?{', ?' * len(names)})"  # nosec B608
            database.executemany(insert, zip(range(count), *values, strict=True))
            # The condition is the user's own SQL, run on a private copy of their own data.
            found = database.execute(f"SELECT {position} FROM layer WHERE {where}")  # nosec B608
            return [row for (row,) in found]
        except sqlite3.Error:
            raise filter_error(where, table.column_names) from None


def _escaped(name: str) -> str:
    return name.replace('"', '""')


def _affinity(kind: pa.DataType) -> str:
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return "NUMERIC" if is_number or pa.types.is_boolean(kind) else "TEXT"


def _sql_values(column: pa.ChunkedArray) -> Iterable[Any]:
    kind, values = column.type, column.to_pylist()
    is_native = kind in (pa.string(), pa.float64()) or pa.types.is_signed_integer(kind)
    return values if is_native else map(_sql_value, values)


def _sql_value(value: Any) -> Any:
    if value is None or isinstance(value, float | bytes):
        return value
    if isinstance(value, int) and abs(value) < 2**63:
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
