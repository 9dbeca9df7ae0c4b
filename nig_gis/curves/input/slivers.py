"""Closing the gaps and overlaps between neighbours that are narrower than a given width."""

import numpy as np
import shapely
from shapely import GeometryType

from nig_gis.core.arrays import Flags, Floats, Ints, as_points, as_xy
from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries, single_parts


def cleaned(geometries: Geometries, width: complex) -> tuple[Geometries, Flags]:
    """The valid geometries without slivers up to `width` along x and y, and those changed."""
    if not hasattr(shapely, "coverage_clean"):
        raise InputError('clean needs shapely 2.2: run pip install "shapely>=2.2".')
    kind = shapely.get_type_id(geometries)
    is_polygon = np.isin(kind, [GeometryType.POLYGON, GeometryType.MULTIPOLYGON])
    rows = (is_polygon & ~shapely.is_empty(geometries)).nonzero()[0]
    given, result, changed = geometries[rows], geometries.copy(), np.zeros(len(kind), np.bool_)
    if shapely.has_z(given).any() or shapely.has_m(given).any():
        raise InputError("clean would lose the layer's Z or M values: drop them first.")
    if len(rows) < 2:
        return result, changed
    aspect = np.array([width.imag / width.real, 1])
    squared = shapely.transform(given, lambda xy: xy * aspect)
    new = shapely.coverage_clean(squared, gap_width=width.imag)
    # GEOS gives every overlap to one side, and fills a polygon's own narrow holes too.
    for pieces, owner, operation in (
        (*_wide_overlaps(squared, width.imag), shapely.union),
        (*_empty_holes(squared, width.imag), shapely.difference),
    ):
        for at in np.unique(owner):
            new[at] = operation(new[at], shapely.union_all(pieces[owner == at]))
    new = _restored(new, shapely.get_coordinates(given), aspect)
    parts, row = single_parts(shapely.make_valid(new, method="structure", keep_collapsed=False))
    row = rows[row]  # a row that was all sliver has no parts, and so stays as it was
    shapely.multipolygons(parts, indices=row, out=result)
    alone = (np.bincount(row)[row] == 1) & (kind[row] == GeometryType.POLYGON)
    result[row[alone]], changed[row] = parts[alone], True
    return result, changed


def _is_wide(pieces: Geometries, width: float) -> Flags:
    """Whether a circle of this diameter fits in each polygon."""
    wide = shapely.area(pieces) > np.pi / 4 * width**2
    wide[wide] = ~shapely.is_empty(shapely.buffer(pieces[wide], -width / 2))
    return wide


def _wide_overlaps(polygons: Geometries, width: float) -> tuple[Geometries, Ints]:
    """Each of them, once for each of its two polygons, and which polygon that is."""
    pairs = shapely.STRtree(polygons).query(polygons, "intersects")
    pairs = pairs[:, pairs[0] < pairs[1]]
    pieces, pair = single_parts(shapely.intersection(*polygons[pairs]))
    wide = _is_wide(pieces, width)
    return np.tile(pieces[wide], 2), pairs[:, pair[wide]].ravel()


def _empty_holes(polygons: Geometries, width: float) -> tuple[Geometries, Ints]:
    """The narrow holes that no neighbour reaches, and the polygon of each."""
    parts, row = single_parts(polygons)
    rings, part = shapely.get_rings(parts, return_index=True)
    is_hole = np.diff(part, prepend=-1) == 0
    holes, owner = shapely.polygons(rings[is_hole]), row[part[is_hole]]
    chosen = ~_is_wide(holes, 1.1 * width)
    hole, other = shapely.STRtree(polygons).query(holes, "intersects")
    chosen[hole[other != owner[hole]]] = False
    return holes[chosen], owner[chosen]


def _restored(shapes: Geometries, given: Floats, aspect: Floats) -> Geometries:
    """Undo the scaling, so that each given vertex gets its own coordinates back, to the digit."""
    known, first = np.unique(as_points(given * aspect), return_index=True)
    points = as_points(shapely.get_coordinates(shapes))
    at = known.searchsorted(points).clip(0, len(known) - 1)
    xy = np.where((known[at] == points)[:, None], given[first[at]], as_xy(points) / aspect)
    return shapely.set_coordinates(shapes, xy)
