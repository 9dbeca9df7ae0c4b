"""GeoJSON and GeoJSONSeq. Only geometries are decoded: all else is copied through as text."""

import gzip
import json
import re
import sys
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely
from pyproj import CRS

from nig_gis.core.errors import InputError
from nig_gis.files.crs import parse_crs
from nig_gis.files.formats import (
    GEOJSON,
    SEQUENCE,
    STREAM,
    Format,
    NotALayerError,
    json_format_of,
    note,
)
from nig_gis.files.geojson import shapes
from nig_gis.files.geojson.boxes import refresh_box
from nig_gis.files.layer import Features, Layer
from nig_gis.files.staging import write_whole

Members = dict[str, Any]

_decode = msgspec.json.Decoder().decode
encode = msgspec.json.Encoder(decimal_format="number").encode
_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_list_of_members = msgspec.json.Decoder(list[dict[str, msgspec.Raw]]).decode
_members_or_nulls = msgspec.json.Decoder(list[dict[str, msgspec.Raw] | None]).decode
_BETWEEN_TEXTS = re.compile(r"[\s\x1e]*")
_DEGREES = "EPSG:4326"


class OtherJSONError(InputError):
    """The file is a layer in another kind of JSON, which GDAL's `driver` reads."""

    def __init__(self, name: str, driver: str = "") -> None:
        super().__init__(f"{name} is {driver}, which is read only from a file of its own.")
        self.driver = driver


def read(path: Path, wanted: str | None = None) -> Layer:
    """Read a collection, a feature, a geometry, a sequence of these, or a topology's object."""
    name = "Standard input" if path == STREAM else str(path)
    texts = _texts(_content(path), name)
    if not texts and json_format_of(path) is not SEQUENCE:
        raise InputError(f"{name} is empty.")
    if len(texts) == 1 and _decode(texts[0].get("type", b"null")) == "Topology":
        from nig_gis.files.topojson import reading as topojson

        return topojson.read(texts[0], path, wanted)
    try:
        features = _gathered(texts, name)
        crs = _crs(features.collection.get("crs"))
    except msgspec.ValidationError as error:
        raise InputError(f"{name} is not valid GeoJSON: {error}.") from None
    wkb = [_wkb(feature, row) for row, feature in enumerate(features.rows)]
    with np.errstate(invalid="ignore"):
        geometries = shapely.from_wkb(np.array(wkb, dtype=object), on_invalid="ignore")
    for row in np.flatnonzero(shapely.is_missing(geometries)):
        if wkb[row] is not None:
            raise InputError(f"NaN or infinite coordinates in row {row}: mend or drop it.")
    source = GEOJSON if len(texts) == 1 else SEQUENCE
    return Layer(geometries, crs, features, range(len(wkb)), source)


def _content(path: Path) -> bytes:
    if path == STREAM:
        return sys.stdin.buffer.read()
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    try:
        return gzip.decompress(path.read_bytes())
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is not a gzip file, or is cut short.") from None


def _texts(data: bytes, name: str) -> list[Members]:
    """The members of each top-level object."""
    try:
        data.isascii() or data.decode()
        try:
            return [_members(data)]
        except msgspec.DecodeError:
            return [_members(line) for line in data.replace(b"\x1e", b"").splitlines() if line]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return _lenient_texts(data, name)


def _lenient_texts(data: bytes, name: str) -> list[Members]:
    """The standard library is slower, but also takes byte-order marks, UTF-16 and NaN."""
    decoder, values = json.JSONDecoder(strict=False), []
    try:
        text = data.decode(json.detect_encoding(data))
        at = 0
        while (at := _BETWEEN_TEXTS.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            value, at = decoder.raw_decode(text, at)
            values.extend(value if isinstance(value, list) else [value])
        return _list_of_members(encode(values))
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8 text: save it as UTF-8.") from None
    except msgspec.ValidationError:
        raise NotALayerError(f"{name} is JSON, but not GeoJSON.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON, or is cut short: {error}.") from None


def _gathered(texts: list[Members], name: str) -> Features:
    collection: Members = {"type": "FeatureCollection"}
    rows: list[Members] = []
    for members in texts:
        kind = str(_decode(members.get("type", b"null")))
        crs = members.pop("crs", None)
        if kind == "FeatureCollection":
            rows += _list_of_members(members.pop("features", b"[]"))
            collection |= members
            # In JSON-FG, "place" is the true geometry, which must not be copied through.
            if "conformsTo" in members and any(
                bytes(r.get("place", b"null")) != b"null" for r in rows
            ):
                raise OtherJSONError(name, "JSONFG")
        elif kind == "Feature":
            rows.append(members)
        elif kind in shapes.CODES:
            geometry = encode(members)
            rows.append({"type": "Feature", "properties": msgspec.Raw(b"{}"), "geometry": geometry})
        elif kind == "Topology":
            raise InputError(f"{name} has a topology among other texts: give it a file of its own.")
        elif {"features", "geometryType"} <= members.keys():
            raise OtherJSONError(name, "ESRIJSON")
        else:
            raise NotALayerError(f"{name} is JSON, but not GeoJSON: it has no features.")
        if crs is not None and _crs(collection.setdefault("crs", crs)) != _crs(crs):
            raise InputError(f"{name} mixes several CRSs: reproject it to one.")
    return Features(collection, rows)


def _wkb(feature: Members, row: int) -> bytes | None:
    if "geometry" not in feature and feature.keys() & {"coordinates", "geometries"}:
        geometry = encode(feature)
        feature.clear()
        feature |= {"type": "Feature", "properties": msgspec.Raw(b"{}"), "geometry": geometry}
    text, feature["geometry"] = feature.get("geometry", b"null"), None
    try:
        geometry = _decode(text)
        if geometry and (len(geometry) > 2 or "geometries" in geometry):
            feature["geometry"] = _without_coordinates(_members(text))
        return shapes.to_wkb(geometry) if geometry else None
    except msgspec.ValidationError:
        raise InputError(f"NaN or infinite coordinates in row {row}: mend or drop it.") from None
    except (LookupError, TypeError, ValueError, OverflowError):
        raise InputError(
            f"The geometry of row {row} is not GeoJSON: check its type, and that its"
            " coordinates are numbers in lists of the right depth."
        ) from None


def _without_coordinates(geometry: Members) -> Members:
    """A geometry's other members, and those of the geometries in it, to be written back."""
    geometry.pop("coordinates", None)
    if _decode(geometry.pop("type")) == "GeometryCollection":
        inner = _members_or_nulls(geometry["geometries"])
        geometry["geometries"] = [_without_coordinates(each) for each in inner if each is not None]
    return geometry


def _crs(member: Any) -> CRS | None:
    """The CRS that a legacy crs member names. A null member means that there is none."""
    return parse_crs(_DEGREES) if member is None else named_crs(bytes(member))


@lru_cache(maxsize=64)
def named_crs(text: bytes) -> CRS | None:
    """The CRS in the text of a legacy crs member."""
    match _decode(text):
        case None:
            return None
        case {"properties": {"name": str(name)}} | str(name):
            return parse_crs(_DEGREES if name.endswith("CRS84") else name)
        case {"properties": {"code": code}}:
            return parse_crs(f"EPSG:{code}")
    raise InputError("The crs member names no CRS: remove it, and give the CRS with --crs.")


def write(layer: Layer, path: Path, target: Format, overwrite: bool) -> None:
    """Write a feature on each line, with every digit that its coordinates need."""
    collection = dict(layer.attributes.collection)
    collection.pop("xy_coordinate_resolution", None)  # GDAL would round to it on the next save.
    if "crs" not in collection and layer.crs is not parse_crs(_DEGREES):
        collection |= crs_member(layer.crs.srs if layer.crs else None)
    if (shapely.has_m(layer.geometries) & ~shapely.has_z(layer.geometries)).any():
        note(f"{target.title} cannot hold M values, so they were left out.")
    if target is SEQUENCE:
        pieces = _sequence(layer, collection, b"\x1e" * (path.suffix.lower() == ".geojsons"))
    else:
        pieces = _collection(layer, collection)
    write_text(path, pieces, overwrite)


def write_text(path: Path, pieces: Iterator[bytes], overwrite: bool) -> None:
    """Write to a file, whole or not at all, or to standard output."""
    if path == STREAM:
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.buffer.flush()
    else:
        write_whole(path, pieces, overwrite=overwrite)


@lru_cache(maxsize=64)
def crs_member(text: str | None) -> Members:
    """The legacy member that names this CRS; none for degrees."""
    if text is None:
        return {"crs": None}
    crs = CRS.from_user_input(text)
    if crs.equals(_DEGREES, ignore_axis_order=True):
        return {}
    code = crs.to_authority(min_confidence=90)
    name = "urn:ogc:def:crs:{}::{}".format(*code) if code else crs.to_wkt()
    return {"crs": {"type": "name", "properties": {"name": name}}}


def _collection(layer: Layer, collection: Members) -> Iterator[bytes]:
    refresh_box(collection, layer.geometries, layer.crs)
    yield encode(collection)[:-1] + b',"features":['
    for row, feature in enumerate(_features(layer, {})):
        yield b",\n" if row else b"\n"
        yield feature
    yield b"\n]}\n"


def _sequence(layer: Layer, collection: Members, separator: bytes) -> Iterator[bytes]:
    in_degrees = not crs_member(layer.crs.srs if layer.crs else None)
    if not in_degrees:
        note(
            "GeoJSONSeq is meant for degrees: each feature names its CRS, but other programs may"
            " need to be told it."
        )
    for feature in _features(layer, {} if in_degrees else {"crs": collection["crs"]}):
        # Members copied from an indented file still hold its line breaks.
        yield separator + feature.translate(None, b"\r\n") + b"\n"


def _features(layer: Layer, extra: Members) -> Iterator[bytes]:
    # RFC 7946 has exteriors anticlockwise, and holes clockwise.
    encoded = shapely.to_wkb(shapely.orient_polygons(layer.geometries), flavor="iso")
    for members, geometry, wkb in zip(
        layer.attributes.rows, layer.geometries, encoded, strict=True
    ):
        feature = members | {"type": "Feature"} | extra
        feature["geometry"] = wkb and shapes.from_wkb(wkb)[0]
        if wkb and members["geometry"]:
            _restore_members(feature["geometry"], members["geometry"], geometry, layer.crs)
        refresh_box(feature, geometry, layer.crs)
        yield encode(feature)


def _restore_members(written: Members, kept: Members, geometry: Any, crs: CRS | None) -> None:
    inner = written.get("geometries", ())
    written |= {name: value for name, value in kept.items() if name not in written}
    refresh_box(written, geometry, crs)
    if inner and len(inner) == len(kept.get("geometries", ())):
        for each in zip(inner, kept["geometries"], geometry.geoms, strict=True):
            _restore_members(*each, crs)
