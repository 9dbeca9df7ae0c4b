"""Fronts, sides and backs: how each wall stands to the streets."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from nig_gis.core.arrays import bounds_from, groups_of, ranges
from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries, single_parts
from nig_gis.core.kernels import over_ranges
from nig_gis.core.layers import as_frame
from nig_gis.core.notes import note
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.faces import Faces
from nig_gis.zones.faces.inputs import column_of, name_column_of
from nig_gis.zones.faces.outline import edges_between
from nig_gis.zones.faces.plane import refuse_lone_crs
from nig_gis.zones.kernel.index import Index, index_edges, nearest_edges
from nig_gis.zones.kernel.scene import BX, UX, Floats, Indices, frame
from nig_gis.zones.walls.layout import Layout
from nig_gis.zones.walls.pieces import NONE
from nig_gis.zones.walls.sight import SETBACK, SHARE, STREET, Scenery, look_out, run_on

SIDES = FRONT, SIDE, BACK = "front", "side", "back"

# How far a wall looks, in sizes of its feature or of a usual one. More finds the fronts of deep
# plots, and gives fronts to buildings on no street.
_REACH = 8
# Of a wall that must see the street, unless that much is a usual feature's size. Less finds half-
# hidden fronts, and takes a glimpse between buildings for one.
_LEAST_SHARE = 0.25
# How far a street goes past a dead end, in usual sizes. More bridges wider gaps, and invents
# streets across open ground.
_RUN_ON = 2
# A back looks at least this far away from the front. Less makes backs of slanting sides.
_OPPOSITE = np.cos(np.radians(125))
# A polygon is a road's own parcel if streets run in it for this share of its perimeter: a real one
# has nearly half, and a building with a passage under a quarter. Less finds shorter roads, and lets
# rays through buildings. Where the features leave no gaps, streets have nowhere else to run.
_ROAD, _ROAD_IN_COVERAGE = 0.3, 0.1


@dataclass(frozen=True)
class Streets:
    """Lines in their own CRS, and the name of each, or None."""

    lines: Geometries
    names: np.ndarray
    crs: CRS | None


@dataclass(frozen=True)
class Fronts:
    """By wall. Lengths are in the plane, and NaN or 0 but for fronts."""

    side: np.ndarray
    street: np.ndarray
    setback: Floats
    share: Floats  # Of the wall that sees the street.
    courtyard: np.ndarray


def read_streets(layer: Any, column: str | None, polygons_crs: CRS | None) -> Streets:
    """Check the `streets` option. Streets that are drawn as areas count by their edges."""
    rows = as_frame(layer, "streets")
    refuse_lone_crs("streets", rows.crs, polygons_crs)
    parts, row = single_parts(np.asarray(rows.geometry.array))
    areas = shapely.get_dimensions(parts) == 2
    rings, area = shapely.get_rings(parts[areas], return_index=True)
    lines = shapely.get_dimensions(parts) == 1
    parts, row = np.r_[parts[lines], rings], np.r_[row[lines], row[areas][area]]
    if not (shapely.length(parts) > 0).any():
        raise InputError("streets has no lines: give a layer of centre lines or of road areas.")
    names = np.full(len(rows), None)
    if (column := column or name_column_of(rows)) is not None:
        text = column_of(rows, column, "street_column").astype("string").str.strip()
        names = text.replace("", pd.NA).to_numpy(object, na_value=None)
    return Streets(parts, names[row], rows.crs)


def courtyards(classes: Classes, layout: Layout, open_rings: Any = False) -> np.ndarray:
    """Whether each wall faces a hole in the layer, other than the outline's `open_rings`."""
    is_open = classes.faces.outline.rings.is_shell | open_rings
    return (layout.face != NONE) & ~is_open[classes.faces.ring[layout.face]]


def find_fronts(classes: Classes, layout: Layout, streets: Streets, coverage: bool) -> Fronts:
    """Cast rays from every wall; `coverage` says that the layer is mostly free of gaps."""
    faces, feature = classes.faces, layout.feature
    size, own = faces.median_size, faces.outline.features
    xy, line = shapely.get_coordinates(streets.lines, return_index=True)
    edges, start = edges_between(classes.plane.project_xy(xy, streets.crs), line[1:] == line[:-1])
    is_road, open_rings = _roads(faces, edges, size, _ROAD_IN_COVERAGE if coverage else _ROAD)
    solids = index_edges(own.edges[~is_road[own.source]])
    edges, line = _extended(edges, line[start], solids, size)
    index, (code, names) = index_edges(edges), pd.factorize(streets.names, use_na_sentinel=False)
    courtyard = courtyards(classes, layout, open_rings)

    reach = _REACH * np.maximum(faces.size[feature], size) * ~courtyard
    reach[(layout.neighbour != NONE) & ~is_road[layout.neighbour]] = size / 50
    normal = layout.heading[:, ::-1] * [-1, 1] / np.hypot(*layout.heading.T)[:, None]
    scenery = Scenery(index, code[line[index.row]], solids, size)
    seen = np.tile([NONE, np.nan, 0.0], (len(feature), 1))
    walls = layout.edges, bounds_from(np.bincount(layout.edge_wall)), normal, reach
    over_ranges(look_out, len(feature), *walls, scenery, seen, grain=1 << 12)

    setback, frontage = seen[:, SETBACK], seen[:, SHARE] * shapely.length(layout.lines)
    is_front = (seen[:, SHARE] >= _LEAST_SHARE) | (frontage >= size)
    nearest = np.full(len(faces.size), np.inf)
    np.minimum.at(nearest, feature[is_front], setback[is_front])
    # A street far beyond the feature's nearest is only glimpsed, across gardens or down a row.
    is_front &= setback <= 2 * nearest[feature] + size
    if not is_front.any():
        note("No wall sees a street: check that the streets cover the layer, and their CRS.")
    claim = np.where(is_front, frontage / (setback + size / 4), 0)
    forward = _forward(classes, index, feature, normal, claim)[feature]
    is_back = courtyard | ((normal * forward).sum(axis=1) < _OPPOSITE)
    return Fronts(
        np.where(is_front, FRONT, np.where(is_back, BACK, SIDE)),
        np.array([*names, None], object)[np.where(is_front, seen[:, STREET], NONE).astype(np.intp)],
        np.where(is_front, setback, np.nan),
        seen[:, SHARE] * is_front,
        courtyard,
    )


def _extended(edges: Floats, line: Indices, solids: Index, size: float) -> tuple[Floats, Indices]:
    """The streets' edges and their lines, with each dead end carried on over open ground.

    Centre lines stop short of squares and turning circles, and have gaps where they are clipped.
    """
    first, last = np.diff(line, prepend=NONE) != 0, np.diff(line, append=NONE) != 0
    ends = np.r_[np.c_[edges[first, :BX], -edges[first, UX:]], edges[last, BX:]]
    length = run_on(ends, index_edges(edges), solids, size / 50, _RUN_ON * size)
    further = np.c_[ends[:, :2], ends[:, :2] + length[:, None] * ends[:, 2:], ends[:, 2:]]
    own, goes_on = np.r_[line[first], line[last]], length > 0
    return np.r_[edges, further[goes_on]], np.r_[line, own[goes_on]]


def _roads(faces: Faces, edges: Floats, size: float, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The features, and the outline's holes between features, that are the ground of a street."""
    streets = shapely.STRtree(shapely.linestrings(edges[:, :UX].reshape(-1, 2, 2)))
    rings, count = faces.outline.rings, len(faces.size)
    owners = np.bincount(np.unique(faces.ring * count + faces.feature) // count)
    holes = np.flatnonzero(~rings.is_shell & (owners > 1))
    is_open = np.zeros_like(rings.is_shell)
    if len(holes):
        edge = ranges(rings.ring_stop[holes - 1], sizes := np.diff(rings.ring_stop)[holes - 1])
        ground = shapely.linearrings(rings.edges[edge, :BX], indices=groups_of(bounds_from(sizes)))
        is_open[holes] = _carry(shapely.polygons(ground), streets, size, _ROAD)
    return _carry(faces.outline.shapes, streets, size, least), is_open


def _carry(polygons: Geometries, streets: shapely.STRtree, size: float, least: float) -> np.ndarray:
    """Whether streets run inside each polygon for at least this share of its perimeter."""
    needed, suspects = least * shapely.length(polygons), np.arange(len(polygons))
    # The second look leaves out streets along a border, which belong to neither side.
    for margin in 0, size / 50:
        inner = shapely.buffer(polygons[suspects], -margin) if margin else polygons
        polygon, edge = streets.query(inner, "intersects")
        lengths = shapely.length(shapely.intersection(inner[polygon], streets.geometries[edge]))
        suspects = suspects[np.bincount(polygon, lengths, len(inner)) >= needed[suspects]]
    return np.isin(np.arange(len(polygons)), suspects)


def _forward(
    classes: Classes, streets: Index, feature: Indices, normal: Floats, claim: Floats
) -> Floats:
    """The way each feature looks: as its main front does, or else towards the nearest street."""
    order = np.lexsort((-claim, feature))
    owners, first = np.unique(feature[order], return_index=True)
    forward, main = np.zeros((len(classes.faces.size), 2)), order[first]
    forward[owners] = normal[main] * (claim[main, None] > 0)
    blind = np.flatnonzero(~forward.any(axis=1) & bool(len(streets.edges)))
    xy = shapely.get_coordinates(shapely.centroid(classes.faces.outline.shapes[blind]))
    edge = nearest_edges(streets, xy, np.inf)
    s, past_a, past_b = frame.py_func(streets.edges, edge, *xy.T)
    along = np.maximum(past_a, 0) - np.maximum(past_b, 0)
    way = (streets.edges[edge, UX:] @ [1, 1j]) * np.exp(1j * np.arctan2(-s, along))
    forward[blind] = np.column_stack([way.real, way.imag])
    return forward
