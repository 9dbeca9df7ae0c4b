"""GeoParquet's native encodings as WKB, which is the only way to give shapely M values."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from nig_gis.files.geojson.shapes import CODES

ENCODINGS = {name.lower(): code for name, code in CODES.items() if name != "GeometryCollection"}
_POINT, _POLYGON = CODES["Point"], CODES["Polygon"]
_ISO_OFFSET = {"xy": 0, "xyz": 1000, "xym": 2000, "xyzm": 3000}
_HEAD, _COUNT = struct.Struct("<BI"), struct.Struct("<I")


def to_wkb(column: pa.ChunkedArray, encoding: str) -> Any:
    """An array of ISO WKB for a column of nested lists of coordinates."""
    rows = [row for chunk in column.chunks for row in _encoded(chunk, ENCODINGS[encoding])]
    return np.array(rows, dtype=object)


def _encoded(rows: pa.Array, code: int) -> Iterator[bytes | None]:
    values = rows.storage if isinstance(rows, pa.ExtensionArray) else rows
    offsets = []
    while pa.types.is_list(values.type) or pa.types.is_large_list(values.type):
        offsets.append(values.offsets.to_pylist())
        values = values.values
    axes, coordinates = _coordinates(values)

    def geometry(code: int, level: int, at: int) -> bytes:
        head = _HEAD.pack(1, code + _ISO_OFFSET[axes])
        if code == _POINT:
            return head + coordinates[at].tobytes()
        if code < _POLYGON:
            return head + path(level, at)
        members = range(*offsets[level][at : at + 2])
        if code == _POLYGON:
            parts = [path(level + 1, ring) for ring in members]
        else:
            parts = [geometry(code - _POLYGON, level + 1, part) for part in members]
        return head + _COUNT.pack(len(parts)) + b"".join(parts)

    def path(level: int, at: int) -> bytes:
        start, stop = offsets[level][at : at + 2]
        return _COUNT.pack(stop - start) + coordinates[start:stop].tobytes()

    for row, is_valid in enumerate(rows.is_valid().to_pylist()):
        yield geometry(code, 0, row) if is_valid else None


def _coordinates(values: pa.Array) -> tuple[str, Any]:
    """The names of the axes, and an (n, axes) array, from separate or interleaved coordinates."""
    if pa.types.is_struct(values.type):
        axes = "".join(axis for axis in "xyzm" if axis in values.type.names)
        numbers = np.column_stack([values.field(a).to_numpy(zero_copy_only=False) for a in axes])
    else:
        width = values.type.list_size
        axes = "xym" if values.type.value_field.name == "xym" else "xyzm"[:width]
        numbers = values.values.to_numpy(zero_copy_only=False).reshape(-1, width)[values.offset :]
    return axes, numbers.astype("<f8", copy=False)
