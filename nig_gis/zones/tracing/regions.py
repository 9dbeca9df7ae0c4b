"""The wanted area cut into regions: each feature's own ground, and tiles of the outside."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from nig_gis.core.arrays import as_points
from nig_gis.core.geometries import Geometries
from nig_gis.core.neighbours import first_equal
from nig_gis.zones.faces.faces import Faces
from nig_gis.zones.faces.outline import first_covering, rings_of
from nig_gis.zones.kernel.scene import BX, UX, Floats, Indices

VOID = -1  # What lies beyond the area.


class Regions(NamedTuple):
    """Edges between points, with another region on each side; and the pieces that they bound."""

    xy: Floats
    start: Indices
    end: Indices
    left: Indices
    right: Indices
    pieces: Geometries
    piece_region: Indices

    def at(self, xy: Floats) -> Indices:
        """The region that holds each point."""
        return np.append(self.piece_region, VOID)[first_covering(self.pieces, xy)]

    def boxes(self) -> tuple[Indices, Floats]:
        """The regions that have ground, and a box that clears each."""
        order = np.argsort(self.piece_region, kind="stable")
        region, first = np.unique(self.piece_region[order], return_index=True)
        bounds = shapely.bounds(self.pieces[order])
        low = np.minimum.reduceat(bounds[:, :2], first)
        high = np.maximum.reduceat(bounds[:, 2:], first)
        margin = np.maximum(
            (high - low).max(axis=1, keepdims=True) / 100, 1e-11 * np.abs(high).max()
        )
        return region, np.c_[low - margin, high + margin]


def find_regions(faces: Faces, area: shapely.Geometry, tiles: Floats) -> Regions:
    """Ground that features share goes where its label does, and a closed sliver to the nearest."""
    outline, on_top = faces.outline, faces.scene.on_top
    shapes = np.r_[shapely.get_parts(outline.shapes), outline.polygons]
    shapes = shapes[shapely.intersects(shapely.envelope(area), shapely.envelope(shapes))]
    # A free-standing feature is its own outline, and lines that coincide are slow to node.
    shapes = shapes[~pd.Index(shapely.to_wkb(shapes)).duplicated()]
    lines = shapely.get_rings(np.r_[shapes, shapely.get_parts(area)])
    lines = np.r_[lines, _seams(tiles)]
    network = shapely.union_all(shapely.geometrycollections(lines))
    pieces = shapely.get_parts(shapely.polygonize([network]))
    inner = shapely.point_on_surface(pieces)
    wanted = shapely.contains(area, inner)
    pieces, inner = shapely.orient_polygons(pieces[wanted], exterior_cw=True), inner[wanted]
    xy = shapely.get_coordinates(inner)
    order = np.r_[np.flatnonzero(on_top)[::-1], np.flatnonzero(~on_top)]
    region = np.append(order, VOID)[first_covering(outline.shapes[order], xy)]
    sliver = (region < 0) & (first_covering(outline.polygons, xy) >= 0)
    region[sliver] = shapely.STRtree(outline.shapes).nearest(inner[sliver])
    region[region < 0] = len(outline.shapes) + first_covering(shapely.box(*tiles.T), xy[region < 0])

    rings = rings_of(pieces)
    xy = rings.edges[:, :UX].reshape(-1, BX)
    start, end = first_equal(as_points(xy)).astype(np.intp).reshape(-1, 2).T
    twin = pd.Index(start * len(xy) + end).get_indexer(end * len(xy) + start)
    right = region[rings.source]
    left = np.where(twin < 0, VOID, right[twin])
    kept = left < right
    return Regions(xy, start[kept], end[kept], left[kept], right[kept], pieces, region)


def _seams(tiles: Floats) -> Geometries:
    """The lines between tiles."""
    west, south = tiles[:, 0] > tiles[:, 0].min(), tiles[:, 1] > tiles[:, 1].min()
    ends = np.r_[tiles[west][:, [0, 1, 0, 3]], tiles[south][:, [0, 1, 2, 1]]]
    return shapely.linestrings(ends.reshape(-1, 2, 2))
