"""GeoJSON geometry objects to WKB and back, several times as fast as through shapely's mappings."""

import struct
from array import array
from itertools import chain
from math import nan
from typing import Any

import numpy as np
import shapely

_TYPES = (
    "Point",
    "LineString",
    "Polygon",
    "MultiPoint",
    "MultiLineString",
    "MultiPolygon",
    "GeometryCollection",
)
CODES = {name: code for code, name in enumerate(_TYPES, 1)}
_POINT, _LINE, _POLYGON, _COLLECTION = 1, 2, 3, 7
_MULTI = 3  # from a single type's code to its multi type's
_ISO_OFFSET = {2: 0, 3: 1000, 4: 3000}
_HEAD = struct.Struct("=BI")
_COUNT = struct.Struct("=I")
_NATIVE_ORDER = int(np.little_endian)


def to_wkb(geometry: dict[str, Any]) -> bytes:
    """Encode a GeoJSON geometry, closing rings that were left open."""
    code = CODES[geometry["type"]]
    if code == _COLLECTION:
        members = [to_wkb(member) for member in geometry["geometries"] if member is not None]
        return _head(code, 2) + _counted(members)
    coordinates = geometry["coordinates"] or []
    if code <= _POLYGON:
        return _single(code, coordinates)
    return _head(code, 2) + _counted([_single(code - _MULTI, part) for part in coordinates])


def _single(code: int, coordinates: list[Any]) -> bytes:
    if code == _POINT:
        paths = [[coordinates or [nan, nan]]]
    elif code == _LINE:
        paths = [coordinates * 2 if len(coordinates) == 1 else coordinates]
    else:
        paths = [_closed(ring) for ring in coordinates if ring]
    widths = set(map(len, chain.from_iterable(paths))) or {2}
    width = min(max(widths), 4)
    if min(widths) < 2:
        raise ValueError("a position needs two numbers")
    if widths != {width}:
        paths = [[[*position, 0, 0][:width] for position in path] for path in paths]
    if code == _POINT:
        return _head(code, width) + _doubles(paths[0])
    encoded = [_COUNT.pack(len(path)) + _doubles(path) for path in paths]
    return _head(code, width) + (encoded[0] if code == _LINE else _counted(encoded))


def _closed(ring: list[Any]) -> list[Any]:
    """GEOS builds a ring only from four or more positions, of which the last is the first."""
    missing = max(4 - len(ring), ring[0][:2] != ring[-1][:2])
    return ring + ring[:1] * missing if missing else ring


def _doubles(path: list[Any]) -> bytes:
    numbers = list(chain.from_iterable(path))
    try:
        return struct.pack(f"={len(numbers)}d", *numbers)
    except struct.error:
        # JavaScript writes NaN as null, and spreadsheets export numbers as text.
        return array("d", [nan if each is None else float(each) for each in numbers]).tobytes()


def _head(code: int, width: int) -> bytes:
    return _HEAD.pack(_NATIVE_ORDER, code + _ISO_OFFSET[width])


def _counted(parts: list[bytes]) -> bytes:
    return _COUNT.pack(len(parts)) + b"".join(parts)


def from_wkb(wkb: bytes, at: int = 0) -> tuple[dict[str, Any], int]:
    """Decode the ISO WKB geometry that starts at `at`, and tell where it ends."""
    dimensions, code = divmod(_HEAD.unpack_from(wkb, at)[1], 1000)
    at += _HEAD.size
    if code == _POINT:
        (position,), at = _positions(wkb, at, 1, dimensions)
        return {"type": "Point", "coordinates": [] if np.isnan(position[0]) else position}, at
    if code == _LINE:
        parts, at = _path(wkb, at, dimensions)
    else:
        (count,) = _COUNT.unpack_from(wkb, at)
        parts, at = [], at + _COUNT.size
        for _ in range(count):
            part, at = _path(wkb, at, dimensions) if code == _POLYGON else from_wkb(wkb, at)
            parts.append(part["coordinates"] if _POLYGON < code < _COLLECTION else part)
    member = "geometries" if code == _COLLECTION else "coordinates"
    return {"type": _TYPES[code - 1], member: parts}, at


def _path(wkb: bytes, at: int, dimensions: int) -> tuple[Any, int]:
    return _positions(wkb, at + _COUNT.size, _COUNT.unpack_from(wkb, at)[0], dimensions)


def _positions(wkb: bytes, at: int, count: int, dimensions: int) -> tuple[Any, int]:
    width = (2, 3, 3, 4)[dimensions]
    numbers = np.ndarray((count, width), np.float64, wkb, at)
    # A third number means height, so a measure without a height has no place.
    return (numbers[:, :2] if dimensions == 2 else numbers).tolist(), at + numbers.nbytes


def geometry_types(geometries: Any) -> set[str]:
    """The types that occur, named as GeoParquet and GDAL name them: "Polygon", "Point Z"."""
    present = geometries[~shapely.is_missing(geometries)]
    _, examples = np.unique(
        2 * shapely.get_type_id(present) + shapely.has_z(present), return_index=True
    )
    return {each.geom_type + " Z" * each.has_z for each in present[examples]}
