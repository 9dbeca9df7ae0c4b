"""The outline of a layer's union, with slivers between neighbours closed and each edge's owner."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from nig_gis.core.geometries import Geometries, single_parts
from nig_gis.core.kernels import thread_count, thread_map
from nig_gis.core.neighbours import components
from nig_gis.zones.faces.contacts import facing_pairs, owners_of
from nig_gis.zones.kernel.index import Index, index_edges
from nig_gis.zones.kernel.scene import (
    AX,
    AY,
    BX,
    BY,
    PATCH_RADIUS,
    UX,
    UY,
    Floats,
    Ints,
    Scene,
    frame,
)

# The widest sliver that is closed: the lesser of these shares of the median size and median edge.
# More forgives rougher digitising, and closes real passages between neighbours.
_GAP_IN_SIZE, _GAP_IN_EDGE = 0.01, 0.02


@dataclass(frozen=True)
class Rings:
    """Polygon rings as edges, each with the outside on its left."""

    edges: Floats
    ring_stop: Ints
    is_shell: NDArray[np.bool_]
    source: NDArray[np.intp]  # For each edge, the geometry that it came from.

    @cached_property
    def length(self) -> Floats:
        return lengths_of(self.edges)

    @cached_property
    def index(self) -> Index:
        return index_edges(self.edges)

    def owners(self, edges: Floats, gap: float) -> Ints:
        """The geometry to which each of these edges of the union belongs."""
        if self.source[-1] == 0:
            return np.zeros(len(edges), np.int32)
        return owners_of(edges, self.index, self.source, gap)


@dataclass(frozen=True)
class Outline:
    """The union of the features."""

    polygons: Geometries
    rings: Rings
    owner: Ints  # The feature of each edge.
    shapes: Geometries  # The features themselves.
    features: Rings
    gap: float  # The widest sliver that is closed.


def trace_outline(features: Geometries, size: Floats) -> Outline:
    """Unite normalised polygonal features, whose sizes are given."""
    own = rings_of(features)
    polygons = unite(shapely.get_parts(features))
    rings = rings_of(polygons)
    gap = min(_GAP_IN_SIZE * np.median(size), _GAP_IN_EDGE * np.median(own.length))
    fillers, touched = _sliver_fillers(rings, own, gap)
    if len(fillers):
        mended = _without_pinholes(unite(np.r_[polygons[touched], fillers]), fillers, gap)
        polygons = np.r_[np.delete(polygons, touched), mended]
        rings = rings_of(polygons)
    owner = own.owners(rings.edges, gap)
    return Outline(polygons, rings, owner, features, own, float(gap))


def buried_features(outline: Outline, feature_of_face: np.ndarray) -> NDArray[np.bool_]:
    """The features that lie wholly within earlier and larger ones, as a building's parts do."""
    shapes, buried = outline.shapes, np.zeros(len(outline.shapes), bool)
    area, enclosed = shapely.area(shapes), np.setdiff1d(np.arange(len(shapes)), feature_of_face)
    overlap = area.sum() - shapely.area(outline.polygons).sum()
    if area[enclosed].min(initial=np.inf) > 1.1 * overlap:
        return buried
    xy = shapely.get_coordinates(shapely.point_on_surface(shapes[enclosed]))
    first = first_covering(shapes, xy)
    suspects = enclosed[(first >= 0) & (first < enclosed) & (area[enclosed] < 0.99 * area[first])]
    tree = shapely.STRtree(shapes)
    for feature in suspects:
        near = tree.query(shapes[feature])
        showing = shapes[feature].difference(shapely.union_all(shapes[near[near < feature]]))
        buried[feature] = showing.area < area[feature] / 1000
    return buried


def rings_of(geometries: Geometries) -> Rings:
    """The edges of normalised polygons, whose shells run clockwise."""
    kind, xy, offsets = shapely.to_ragged_array(geometries, include_z=False, include_m=False)
    ring_start, polygon_start = offsets[:2]
    first_ring = polygon_start[offsets[2]] if kind == kind.MULTIPOLYGON else polygon_start
    joined = np.ones(len(xy) - 1, bool)
    joined[ring_start[1:-1] - 1] = False
    edges, start = edges_between(xy, joined)
    is_shell = np.zeros(len(ring_start) - 1, bool)
    is_shell[polygon_start[:-1]] = True
    ring_stop = np.searchsorted(start, ring_start[1:]).astype(np.int32)
    source = np.searchsorted(ring_start[first_ring], start, side="right") - 1
    return Rings(edges, ring_stop, is_shell, source)


def edges_between(xy: Floats, joined: np.ndarray) -> tuple[Floats, NDArray[np.intp]]:
    """The edges from each vertex that is joined to the next, and their first vertices."""
    with np.errstate(invalid="ignore"):  # Vertices that a projection cannot reach are infinite.
        step = np.diff(xy, axis=0)
    length = np.hypot(step[:, 0], step[:, 1])
    start = np.flatnonzero(joined & (length > 0) & (length < np.inf))
    return np.column_stack([xy[start], xy[start + 1], step[start] / length[start, None]]), start


def lengths_of(edges: Floats) -> Floats:
    """The length of each edge."""
    return np.hypot(*(edges[:, BX:UX] - edges[:, :BX]).T)


def first_covering(polygons: Geometries, xy: Floats, but: Any = -1) -> NDArray[np.intp]:
    """The first polygon that holds each point, other than the one that `but` gives; or -1."""
    polygon, point = shapely.STRtree(shapely.points(xy)).query(polygons, "intersects")
    allowed = polygon != np.broadcast_to(but, len(xy))[point]
    first = np.full(len(xy), len(polygons))
    np.minimum.at(first, point[allowed], polygon[allowed])
    return np.where(first < len(polygons), first, -1)


def ring_of(stop: np.ndarray) -> NDArray[np.intp]:
    """The ring of each edge, for rings that end at `stop`."""
    return np.repeat(np.arange(len(stop)), np.diff(stop, prepend=0))


def previous(stop: np.ndarray) -> NDArray[np.intp]:
    """The index before each one, in cycles that end at `stop`."""
    before = np.arange(stop[-1]) - 1
    before[np.r_[0, stop[:-1]]] = stop - 1
    return before


def scene_of(
    outline: Floats, features: Rings, walls: Floats, member: np.ndarray, corners: np.ndarray
) -> Scene:
    """Join the edges of the outline and of the features to the walls, sorted by member."""
    stop = np.cumsum(np.r_[len(outline), np.bincount(features.source)]).astype(np.int32)
    order = np.argsort(member, kind="stable")
    member, corners = member[order].astype(np.int32), np.argsort(order)[corners].astype(np.int32)
    edges, on_top = np.r_[outline, features.edges], np.zeros(len(stop) - 1, bool)
    return Scene(edges, stop, walls[order], member, np.sort(corners), on_top)


def as_patches(edges: Floats, radius: Floats | float = np.inf) -> Floats:
    """Walls whose score falls with the distance from these edges alone."""
    patches = np.zeros((len(edges), PATCH_RADIUS + 1))
    patches[:, : UY + 1], patches[:, PATCH_RADIUS] = edges, radius
    return patches


def unite(polygons: Geometries) -> Geometries:
    """The polygons of the union. Each cluster of overlapping boxes is united by itself."""
    if len(polygons) <= 1:
        return polygons
    cluster = components(len(polygons), *shapely.STRtree(polygons).query(polygons))
    alone = np.bincount(cluster)[cluster] == 1
    crowd = np.flatnonzero(~alone)
    crowd = crowd[np.argsort(cluster[crowd], kind="stable")]
    index = np.unique(cluster[crowd], return_inverse=True)[1]
    bundles = shapely.geometrycollections(polygons[crowd], indices=index) if len(crowd) else crowd
    # Small batches, because shapely locks an array against other threads while it works on it.
    batches = np.array_split(bundles, max(1, min(len(bundles), 8 * thread_count())))
    united = thread_map(
        lambda batch: shapely.union_all(batch.astype(object)[:, None], axis=1), batches
    )
    return shapely.normalize(single_parts(np.concatenate([polygons[alone], *united]))[0])


def _sliver_fillers(rings: Rings, features: Rings, gap: float) -> tuple[Geometries, np.ndarray]:
    """Quadrilaterals that fill the space where neighbours face each other within `gap`.

    Also returns which of the rings' polygons they touch.
    """
    edges = rings.edges
    near, far = facing_pairs(edges, gap)
    kept, along, height = _stretch_within(edges[near], edges[far], gap)
    near, far = near[kept], far[kept]
    owners = features.owners(edges[np.r_[near, far]], gap).reshape(2, -1)
    # A feature's own narrow inlets stay open, but not a seam such as the antimeridian's.
    sliver = (owners[0] != owners[1]) | (height.max(axis=1) < gap * 1e-4)
    near, far, along, height = near[sliver], far[sliver], along[sliver], height[sliver]
    overlap = gap / 100
    along = along[:, [0, 1, 1, 0], None]
    up = np.column_stack([np.full_like(height, -overlap), height[:, ::-1] + overlap])[..., None]
    start, unit = edges[near, None, :BX], edges[near, None, UX:]
    corners = start + along * unit + up * unit[..., ::-1] * [-1, 1]
    return shapely.polygons(corners), np.unique(rings.source[np.r_[near, far]])


def _stretch_within(near: Floats, far: Floats, gap: float) -> tuple[np.ndarray, Floats, Floats]:
    """Where each `far` edge runs in front of its `near` edge, within `gap`.

    Returns the pairs where it does, and the stretch's two ends along and above the near edge.
    """
    pair = np.arange(len(near))
    high_a, back_a, past_a = frame.py_func(near, pair, far[:, AX], far[:, AY])
    high_b, back_b, _ = frame.py_func(near, pair, far[:, BX], far[:, BY])
    first, last = np.maximum(-back_b, 0), np.minimum(-back_a, -back_a - past_a)
    slope = (high_a - high_b) / (back_b - back_a)
    at_zero = high_b + slope * back_b
    with np.errstate(divide="ignore", invalid="ignore"):
        limits = (np.array([[-gap * 1e-6], [gap]]) - at_zero) / slope
    first, last = np.maximum(first, limits.min(axis=0)), np.minimum(last, limits.max(axis=0))
    kept = np.flatnonzero(last - first > gap / 100)
    along = np.column_stack([first[kept], last[kept]])
    return kept, along, at_zero[kept, None] + slope[kept, None] * along


def _without_pinholes(polygons: Geometries, fillers: Geometries, gap: float) -> Geometries:
    """Fill the specks that are left between fillers, where slivers bend or meet."""
    rings, polygon = shapely.get_rings(polygons, return_index=True)
    areas = shapely.polygons(rings)
    is_hole = np.r_[False, polygon[1:] == polygon[:-1]]
    thin = np.flatnonzero(is_hole & (shapely.area(areas) < gap * shapely.length(rings) / 2))
    specks = thin[shapely.STRtree(fillers).query(areas[thin], "dwithin", gap / 100)[0]]
    return shapely.polygons(np.delete(rings, specks), indices=np.delete(polygon, specks))
