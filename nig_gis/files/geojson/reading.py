"""GeoJSON and GeoJSONSeq as a layer. Only geometries are decoded: all else is kept as text."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely
from msgspec.json import decode
from pyproj import CRS

from nig_gis.core.errors import InputError
from nig_gis.files.crs import parse_crs
from nig_gis.files.formats import (
    GEOJSON,
    SEQUENCE,
    NotALayerError,
)
from nig_gis.files.geojson import shapes
from nig_gis.files.geojson.crs_member import DEGREES, named_crs
from nig_gis.files.geojson.texts import Members, encode, input_name, list_of_members, members_of
from nig_gis.files.layer import Features, Layer

_members_or_nulls = msgspec.json.Decoder(list[dict[str, msgspec.Raw] | None]).decode


class OtherJSONError(InputError):
    """The file is a layer in another kind of JSON, which GDAL's `driver` reads."""

    def __init__(self, name: str, driver: str = "") -> None:
        super().__init__(f"{name} is {driver}, which is read only from a file of its own.")
        self.driver = driver


def read(texts: list[Members], path: Path) -> Layer:
    """Read a collection, a feature, a geometry or a sequence of these, from a file's texts."""
    name = input_name(path)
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
    kind = GEOJSON if len(texts) == 1 else SEQUENCE
    return Layer(geometries, crs, features, range(len(wkb)), kind)


def _gathered(texts: list[Members], name: str) -> Features:
    collection: Members = {"type": "FeatureCollection"}
    rows: list[Members] = []
    for members in texts:
        kind = str(decode(members.get("type", b"null")))
        crs = members.pop("crs", None)
        if kind == "FeatureCollection":
            rows += list_of_members(members.pop("features", b"[]"))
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
        geometry = decode(text)
        if geometry and (len(geometry) > 2 or "geometries" in geometry):
            feature["geometry"] = _without_coordinates(members_of(text))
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
    if decode(geometry.pop("type")) == "GeometryCollection":
        inner = _members_or_nulls(geometry["geometries"])
        geometry["geometries"] = [_without_coordinates(each) for each in inner if each is not None]
    return geometry


def _crs(member: Any) -> CRS | None:
    """The CRS that a legacy crs member names. A null member means that there is none."""
    return parse_crs(DEGREES) if member is None else named_crs(bytes(member))
