"""A layer as GeoJSON or GeoJSONSeq, with all but its geometries copied through as text."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import shapely
from pyproj import CRS

from nig_gis.core.row_runs import row_runs
from nig_gis.files.crs import parse_crs
from nig_gis.files.formats import (
    SEQUENCE,
    Format,
    note,
)
from nig_gis.files.geojson import shapes
from nig_gis.files.geojson.boxes import refresh_box
from nig_gis.files.geojson.crs_member import DEGREES, crs_member
from nig_gis.files.geojson.texts import Members, encode, write_text
from nig_gis.files.layer import Layer


def write(layer: Layer, path: Path, target: Format, overwrite: bool) -> None:
    """Write a feature on each line, with every digit that its coordinates need."""
    collection = dict(layer.attributes.collection)
    collection.pop("xy_coordinate_resolution", None)  # GDAL would round to it on the next save.
    if "crs" not in collection and layer.crs is not parse_crs(DEGREES):
        collection |= crs_member(layer.crs.srs if layer.crs else None)
    if (shapely.has_m(layer.geometries) & ~shapely.has_z(layer.geometries)).any():
        note(f"{target.title} cannot hold M values, so they were left out.")
    if target is SEQUENCE:
        pieces = _sequence(layer, collection, b"\x1e" * (path.suffix.lower() == ".geojsons"))
    else:
        pieces = _collection(layer, collection)
    write_text(path, pieces, overwrite)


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
    oriented = (shapely.orient_polygons(layer.geometries[at]) for at in row_runs(layer.geometries))
    encoded = (wkb for run in oriented for wkb in shapely.to_wkb(run, flavor="iso"))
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
