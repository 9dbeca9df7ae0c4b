"""Zones, or the ground of each wall, as gap-free polygons whose walls are the layer's own."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from nig_gis.core import progress
from nig_gis.core.errors import InputError, LimitError, require_choice
from nig_gis.core.geometries import single_parts
from nig_gis.zones.faces.classes import Classes
from nig_gis.zones.faces.compass import POINTS, compass_points, read_point, sector
from nig_gis.zones.faces.outline import unite
from nig_gis.zones.kernel.scene import BX, UX, Indices
from nig_gis.zones.raster.grid import Bounds, extent
from nig_gis.zones.tracing.borders import trace_borders
from nig_gis.zones.tracing.labels import Labeller
from nig_gis.zones.tracing.overlay import overlay
from nig_gis.zones.tracing.quadtree import Quadtree, Seeds
from nig_gis.zones.tracing.regions import VOID, Regions, find_regions
from nig_gis.zones.tracing.rings import mended, polygons_of, without_shards
from nig_gis.zones.walls.model import Walls
from nig_gis.zones.walls.streets import SIDES

MOST_STEPS = 2_000_000  # Of a given resolution, along all the walls.

# By default: steps across a feature, along a wall at most, and across the whole area at least.
_STEPS_IN_SIZE, _MOST_ALONG, _FEWEST_STEPS_ACROSS = 7, 100, 300


def zone_polygons(
    walls: Walls,
    *,
    by: str,
    side: str | Sequence[str] | None,
    directions: int | None,
    within: float | str | None,
    bounds: Bounds | None,
    resolution: float | str | None,
) -> gpd.GeoDataFrame:
    """See `Zones.polygons`."""
    require_choice("by", by, ("zone", "compass", "wall"))
    classes, plane = walls.classes, walls.classes.plane
    key, table = _keys(walls, by, side, directions)
    reach = np.inf if within is None else plane.length(within, "within")
    area = _area(classes, bounds, reach)
    step = None if resolution is None else plane.length(resolution, "resolution")
    labeller, seeds = _plan(walls, by == "wall", area.bounds, reach, step)
    with progress.task("Zone polygons", 4) as advance, ThreadPoolExecutor(1) as aside:
        regions = aside.submit(find_regions, classes.faces, area)
        tree = _grow(labeller, seeds, area.bounds, regions.result() if by == "wall" else None)
        advance(2)
        borders = trace_borders(tree)
        graph = overlay(regions.result(), tree, borders)
        advance(1)
        keys, geometry = polygons_of(without_shards(graph, labeller.spacing**2), key)
        advance(1)
    if plane.crs != plane.layer_crs:
        geometry = mended(plane.unproject(geometry), "structure")
    return gpd.GeoDataFrame(table.iloc[keys], geometry=geometry, crs=plane.layer_crs)


def _keys(
    walls: Walls, by: str, side: str | Sequence[str] | None, directions: int | None
) -> tuple[Indices, pd.DataFrame]:
    """The row of a table to which each wall's or member's ground goes, or VOID; and that table."""
    classes = walls.classes
    given = [] if side is None else [side] if isinstance(side, str) else list(side)
    to_street = [text for text in (str(text).lower() for text in given) if text in SIDES]
    if to_street and (by != "wall" or walls.fronts is None):
        raise InputError(
            f'side={to_street[0]!r} needs by="wall" and streets (--by wall --streets).'
        )
    points, directions = _read_points([t for t in given if str(t).lower() not in SIDES], directions)
    names = np.array(["interior", *compass_points(directions)])
    direction = classes.direction(directions)
    if by == "wall":
        table, direction = walls.table, 1 + sector(walls.azimuth, directions)
        key: np.ndarray = np.arange(len(table))
    elif by == "zone":
        table, key = classes.table, classes.zone
    else:
        codes, key = np.unique(classes.feature * 9 + direction, return_inverse=True)
        feature, kind = classes.features.labels[codes // 9], np.where(codes % 9, "face", "interior")
        table = pd.DataFrame({"feature": feature, "kind": kind, "label": names[codes % 9]})
    kept = np.isin(names, points or names)[direction]
    if to_street:
        kept &= table["side"].isin(to_street).to_numpy()
    return np.where(kept, key, VOID), pd.DataFrame(table).drop(columns="geometry", errors="ignore")


def _read_points(given: list[str], directions: int | None) -> tuple[list[str], int]:
    """The labels asked for, and the compass: 4 points, unless a side needs 8 or none is given."""
    points = [read_point(text) or "" for text in given]
    if directions is None:
        directions = 4 if points and set(points) <= set(POINTS[::2]) else 8
    for text, point in zip(given, points, strict=True):
        require_choice("side", point or text, compass_points(directions))
    return points, directions


def _area(classes: Classes, bounds: Bounds | None, reach: float) -> shapely.Geometry:
    area = shapely.box(*extent(classes, bounds, 0 if reach == np.inf else 1.01 * reach))
    if reach < np.inf:
        polygons = classes.faces.outline.polygons
        near = shapely.buffer(polygons[shapely.dwithin(polygons, area, reach)], reach, quad_segs=16)
        parts = single_parts(shapely.intersection(unite(near), area))[0]
        area = shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))
    if area.is_empty:
        raise InputError("The bounds hold nothing within that distance of the layer: widen them.")
    shapely.prepare(area)
    return area


def _plan(
    walls: Walls, by_wall: bool, box: Bounds, reach: float, step: float | None
) -> tuple[Labeller, Seeds]:
    """How to label the ground, and a seed on each wall; a seed's root is for now its region."""
    classes, faces = walls.classes, walls.classes.faces
    outside, field, feature, yards = len(faces.size), faces.face_partition(), classes.feature, None
    edges, label = faces.edges, outside + faces.edge_face
    region = np.full(len(edges), outside)
    if by_wall:
        layout = walls.layout
        feature, yards = layout.feature, layout.yards(classes.feature_steepness, run_on=False)
        field = replace(field, group=walls.ground.outside.group)
        edges = np.r_[edges, layout.pieces.edges]
        label = np.r_[layout.of_face[faces.edge_face], layout.piece_wall]
        region = np.r_[region, layout.pieces.feature]
    a, b = edges[:, :BX], edges[:, BX:UX]
    middle, length, size = (a + b) / 2, np.hypot(*(b - a).T), faces.size[feature]
    rows = np.flatnonzero(((middle > box[:2]) & (middle < box[2:])).all(axis=1))
    span = max(box[2] - box[0], box[3] - box[1])
    # A hairline's size is no measure of how finely the ground along it needs tracing.
    spacing = np.maximum(size / _STEPS_IN_SIZE, np.bincount(label, length, len(size)) / _MOST_ALONG)
    coarsest = span / _FEWEST_STEPS_ACROSS
    if step is not None:
        _check_steps(classes, max(span, length[rows].sum()), step)
        spacing, coarsest = np.full(len(size), step), max(step, coarsest)
    # Squares must stay large beside the rounding of their coordinates.
    least = 1e-11 * float(np.abs(box).max())
    spacing, coarsest = spacing.clip(least, max(coarsest, least)), max(coarsest, least)
    rows = rows[np.argsort(-length[rows], kind="stable")]
    longest = np.unique(2 * label[rows] + (region[rows] == outside), return_index=True)[1]
    rows = np.sort(rows[longest])
    finest = np.minimum(np.minimum(spacing, size)[label[rows]], length[rows]) / 256
    seeds = Seeds(middle[rows], region[rows], label[rows], np.maximum(finest, least))
    return Labeller(field, yards, outside, spacing, coarsest, reach), seeds


def _check_steps(classes: Classes, length: float, step: float) -> None:
    if length / step > MOST_STEPS:
        raise LimitError(
            f"Tracing the zones is past the limit of {MOST_STEPS:,} steps along the walls: use a"
            f" resolution of {1.01 * length / MOST_STEPS / classes.plane.unit:.3g}, or smaller"
            " bounds."
        )


def _grow(labeller: Labeller, seeds: Seeds, box: Bounds, yards: Regions | None) -> Quadtree:
    """A tree over the whole box for the outside, and one over each feature among the `yards`."""
    region, boxes = np.array([labeller.outside]), np.array([box])
    if yards is not None:
        own, own_boxes = yards.boxes()
        inside = own != labeller.outside
        region, boxes = np.r_[own[inside], region], np.r_[own_boxes[inside], boxes]
    root = np.searchsorted(region, seeds.root)
    held = ((seeds.xy >= boxes[root, :2]) & (seeds.xy <= boxes[root, 2:])).all(axis=1)
    held &= region[root] == seeds.root
    seeds = Seeds._make(values[held] for values in seeds._replace(root=root))
    return Quadtree(labeller, region, boxes, seeds)
