"""One object of a topology as a layer. All but its geometry is kept as text, as for GeoJSON."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely
from msgspec.json import decode

from nig_gis.core.errors import InputError
from nig_gis.files.formats import TOPOJSON, note
from nig_gis.files.geojson import shapes
from nig_gis.files.geojson.crs_member import named_crs
from nig_gis.files.geojson.texts import Members, encode
from nig_gis.files.layer import Features, Layer, choose_layer
from nig_gis.files.sources import Source
from nig_gis.files.topojson.transform import Transform

_STANDARD_MEMBERS = {"type", "objects", "arcs", "transform", "bbox", "crs"}
_LOOSE = "TopoJSON"  # GDAL's name for the layer of the objects that are no collections
_RawMembers = dict[str, msgspec.Raw]


def read(topology: Members, path: Path, wanted: str | None) -> Layer:
    """The layer of this name, among the members of the topology in `path`."""
    try:
        objects = decode(topology["objects"], type=dict[str, _RawMembers])
        layers = _layers(objects)
        name = choose_layer(list(layers), wanted, path)
        features, decoder = layers[name], _Decoder(topology)
        wkb = [decoder.wkb(row) for row in features.rows]
        foreign = {key: decode(topology[key]) for key in topology if key not in _STANDARD_MEMBERS}
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, OverflowError, msgspec.DecodeError):
        raise InputError(
            f"{path} is not valid TopoJSON: check its transform, its arcs, and each object's type"
            " and arc numbers."
        ) from None
    if decoder.has_z_or_m:
        note("TopoJSON is read without Z and M values, so they were left out.")
    is_whole = len(layers) == 1 and name in objects and not decoder.has_z_or_m
    return Layer(
        shapely.from_wkb(np.array(wkb, dtype=object)),
        named_crs(bytes(topology.get("crs", b"null"))),
        features,
        range(len(wkb)),
        TOPOJSON,
        name,
        metadata={"topology": foreign},
        origin=Source(path, name, is_whole),
    )


def _layers(objects: dict[str, Members]) -> dict[str, Features]:
    layers, loose = {}, []
    for name, members in objects.items():
        if decode(members["type"]) == "GeometryCollection":
            rows = decode(members.pop("geometries"), type=list[_RawMembers])
            layers[name] = Features(members | {"type": "FeatureCollection"}, rows)
        else:
            loose.append({"id": msgspec.Raw(encode(name))} | members)
    if loose:
        layers.setdefault(_LOOSE, Features({"type": "FeatureCollection"}, [])).rows.extend(loose)
    return layers


class _Decoder:
    """Puts geometries together from a topology's arcs."""

    def __init__(self, topology: Members) -> None:
        self.has_z_or_m = False
        self._transform = decode(topology.get("transform", b"null"), type=Transform | None)
        arcs = decode(topology.get("arcs", b"[]"), type=list[msgspec.Raw])
        pieces = [self._pairs(decode(arc)) for arc in arcs]
        if self._transform and pieces:
            xy = self._transform.decimals(np.concatenate([arc.cumsum(axis=0) for arc in pieces]))
            pieces = [xy[a:b] for a, b in pairwise(np.cumsum([0, *map(len, pieces)]))]
        self._arcs = pieces

    def wkb(self, row: Members) -> bytes | None:
        """Take the geometry out of an object's members, and leave those of a GeoJSON feature."""
        names = ("type", "arcs", "coordinates", "geometries")
        geometry = self._geometry({name: decode(row.pop(name)) for name in names if name in row})
        row |= {"type": "Feature", "properties": row.get("properties", msgspec.Raw(b"{}"))}
        row["geometry"] = None
        return shapes.to_wkb(geometry) if geometry else None

    def _geometry(self, shape: Members) -> Members | None:
        match kind := shape["type"]:
            case None:
                return None
            case "GeometryCollection":
                return {"type": kind, "geometries": list(map(self._geometry, shape["geometries"]))}
            case "Point":
                coordinates = shape["coordinates"] and self._points([shape["coordinates"]])[0]
            case "MultiPoint":
                coordinates = self._points(shape["coordinates"])
            case _:
                depth = kind.count("Multi") + kind.count("Polygon")
                coordinates = self._paths(shape["arcs"], depth)
        return {"type": kind, "coordinates": coordinates}

    def _points(self, positions: list[Any]) -> list[Any]:
        pairs = self._pairs(positions)
        return (self._transform.decimals(pairs) if self._transform else pairs).tolist()

    def _paths(self, uses: list[Any], depth: int) -> list[Any]:
        if depth:
            return [self._paths(each, depth - 1) for each in uses]
        path: list[Any] = []
        for use in uses:  # Each arc starts where the one before it ends.
            path[-1:] = (self._arcs[~use][::-1] if use < 0 else self._arcs[use]).tolist()
        return path

    def _pairs(self, positions: list[Any]) -> Any:
        if set(map(len, positions)) - {2}:
            self.has_z_or_m, positions = True, [position[:2] for position in positions]
        pairs = np.array(positions, np.float64).reshape(len(positions), 2)
        if not np.isfinite(pairs).all():
            raise ValueError("a position needs two numbers")
        return pairs
