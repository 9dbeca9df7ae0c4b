"""A layer as a topology with one object."""

from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely import GeometryType

from nig_gis.core.arrays import Flags, Floats, Ints, Points, as_points, as_xy, bounds_from
from nig_gis.core.errors import InputError, name_rows
from nig_gis.core.geometries import Geometries, single_parts
from nig_gis.files.formats import STREAM, TOPOJSON, note, split_name
from nig_gis.files.geojson.boxes import refresh_box
from nig_gis.files.geojson.crs_member import crs_member
from nig_gis.files.geojson.texts import Members, encode, write_text
from nig_gis.files.layer import Layer
from nig_gis.files.topojson.arcs import Arcs
from nig_gis.files.topojson.quantising import chosen_transform
from nig_gis.files.topojson.transform import Transform

_DEGREES = {"crs": {"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}}
_NOT_COPIED = {"type", "arcs", "coordinates", "geometries", "geometry", "crs"}


def write(
    layer: Layer, path: Path, name: str | None, overwrite: bool, precision: float | str | None
) -> None:
    """Write each shared border once: with every digit, or quantised if there is a `precision`."""
    _note_losses(layer)
    parts, row = single_parts(layer.geometries)
    is_point = shapely.get_dimensions(parts) == 0
    points, bounds, is_ring, part = _paths(parts[~is_point])
    lone_points = as_points(shapely.get_coordinates(parts[is_point]))
    if not (np.isfinite(points).all() and np.isfinite(lone_points).all()):
        raise InputError("TopoJSON cannot hold NaN or infinite coordinates: mend or drop them.")
    arcs = Arcs.of(points, bounds, is_ring)
    every = np.append(arcs.points, lone_points.repeat(2))
    transform = None
    if precision is not None:
        ends = len(arcs.points) + 2 * np.arange(1, len(lone_points) + 1)
        transform = chosen_transform(every, np.append(arcs.bounds, ends), precision)

    contents = _contents(parts, _positions(lone_points, transform).tolist(), arcs, part)
    shapes = _shapes(layer.geometries, row, contents)
    if name is None:
        own = layer.name if layer.format is TOPOJSON else None
        name = own or ("layer" if path == STREAM else split_name(path)[0])
    head = _head(layer, every, transform)
    write_text(path, _pieces(head, name, layer, shapes, _arcs(arcs, transform)), overwrite)


def _note_losses(layer: Layer) -> None:
    geometries = layer.geometries
    # A third number is allowed, but GDAL then reads no coordinates at all.
    if (shapely.has_z(geometries) | shapely.has_m(geometries)).any():
        note("TopoJSON is written without Z and M values, so they were left out.")
    kinds = shapely.get_type_id(geometries)
    skipped = np.isin(kinds, [GeometryType.MISSING, GeometryType.GEOMETRYCOLLECTION]).nonzero()[0]
    if len(skipped):
        note(
            "In TopoJSON, GDAL and QGIS skip null geometries and collections:"
            f" {name_rows(layer.labels[row] for row in skipped.tolist())}."
        )
    inner = {member for row in layer.attributes.rows for member in row["geometry"] or ()}
    if foreign := inner - {"geometries", "bbox", "crs"}:
        note(f"Only GeoJSON can hold the geometries' own members {', '.join(sorted(foreign))}.")


def _paths(parts: Geometries) -> tuple[Points, Ints, Flags, Ints]:
    """The points and bounds of all lines and rings, which of them are rings, and their parts."""
    is_line = shapely.get_dimensions(parts) == 1
    # D3 takes an anticlockwise exterior for all the rest of the globe.
    clockwise = shapely.orient_polygons(parts, exterior_cw=True)
    rings, part = shapely.get_rings(clockwise, return_index=True)
    paths, part = np.append(rings, parts[is_line]), np.append(part, is_line.nonzero()[0])
    order = part.argsort(kind="stable")
    order = order[~shapely.is_empty(paths[order])]
    paths, part = paths[order], part[order]
    bounds = bounds_from(shapely.get_num_coordinates(paths))
    return as_points(shapely.get_coordinates(paths)), bounds, ~is_line[part], part


def _positions(points: Points, transform: Transform | None) -> Floats | Ints:
    return transform.quantised(as_xy(points)) if transform else as_xy(points)


def _contents(parts: Geometries, lone_points: list[Any], arcs: Arcs, part: Ints) -> Iterator[Any]:
    """By part: a point's position, a line's arcs, or the arcs of each of a polygon's rings."""
    uses = arcs.uses.tolist()
    positions = iter(lone_points)
    counts = iter(np.bincount(part).tolist())
    paths = (uses[start:stop] for start, stop in pairwise(arcs.use_bounds.tolist()))
    for dimension in shapely.get_dimensions(parts).tolist():
        if dimension == 0:
            yield next(positions)
        else:
            own = list(islice(paths, next(counts)))
            yield own[0] if dimension == 1 else own


def _shapes(geometries: Geometries, row: Ints, contents: Iterator[Any]) -> Iterator[Members]:
    """The geometry objects, given the `row` of each single part and what stands for it."""
    counts = np.bincount(row, minlength=len(geometries)).tolist()
    for geometry, count in zip(geometries, counts, strict=True):
        kind = None if geometry is None else geometry.geom_type.replace("LinearRing", "LineString")
        if kind is None:
            yield {"type": None}
        elif kind == "GeometryCollection":
            members = shapely.get_parts(geometry)
            inner = _shapes(members, single_parts(members)[1], contents)
            yield {"type": kind, "geometries": list(inner)}
        else:
            own = list(islice(contents, count))
            if kind == "Point" and not own:  # A point must have a position.
                kind = "MultiPoint"
            member = "coordinates" if kind.endswith("Point") else "arcs"
            yield {"type": kind, member: own[0] if own and not kind.startswith("Multi") else own}


def _head(layer: Layer, points: Points, transform: Transform | None) -> Members:
    head: Members = {"type": "Topology"}
    if layer.crs is not None:  # The specification has no CRS, but GDAL reads GeoJSON's old member.
        head |= crs_member(layer.crs.srs) or _DEGREES
    if len(points):
        corners = np.array([as_xy(points).min(axis=0), as_xy(points).max(axis=0)])
        if transform:
            corners = transform.decimals(transform.quantised(corners))
        head["bbox"] = corners.ravel().tolist()
    if transform:
        head["transform"] = vars(transform)
    return head | layer.metadata.get("topology", {})


def _arcs(arcs: Arcs, transform: Transform | None) -> Iterator[bytes]:
    positions = _positions(arcs.points, transform)
    if transform:
        starts = positions[arcs.bounds[:-1]]
        positions = np.diff(positions, axis=0, prepend=0)
        positions[arcs.bounds[:-1]] = starts
    return (encode(positions[a:b].tolist()) for a, b in pairwise(arcs.bounds.tolist()))


def _pieces(
    head: Members, name: str, layer: Layer, shapes: Iterator[Members], arcs: Iterator[bytes]
) -> Iterator[bytes]:
    def described(shape: Members, members: Members, geometry: Any) -> bytes:
        shape = shape | {key: value for key, value in members.items() if key not in _NOT_COPIED}
        refresh_box(shape, geometry, None)
        return encode(shape)

    features = layer.attributes
    collection = described({"type": "GeometryCollection"}, features.collection, layer.geometries)
    yield encode(head)[:-1] + b',"objects":{%s:%s,"geometries":[' % (encode(name), collection[:-1])
    for row, text in enumerate(map(described, shapes, features.rows, layer.geometries)):
        yield (b",\n" if row else b"\n") + text
    yield b'\n]}},"arcs":['
    for number, text in enumerate(arcs):
        yield b"," + text if number else text
    yield b"]}\n"
