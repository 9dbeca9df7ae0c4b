"""What `clean` and `min_area` both do to polygons: find their borders, and join them again."""

from contextlib import suppress

import numpy as np
import shapely
from shapely import GeometryType

from nig_gis.core.arrays import Flags, Floats, Ints, Points, as_xy, edges_of, groups_of, sizes_of
from nig_gis.core.geometries import Geometries, is_valid, made_valid, single_parts
from nig_gis.curves.graph.contacts import centres_of, near_ends
from nig_gis.curves.graph.hairlines import WIDEST_HAIRLINE, closed
from nig_gis.curves.graph.noding import EXACT, Noded, Noding, node
from nig_gis.curves.input.paths import Paths

GONE = np.array(None)

_SNAPPING_ROUNDS = 4  # snapping may bring further edges within reach
_LEAST_ROOM = 0.01  # of half a polygon's mean width


def noded_rings(paths: Paths, snap: float) -> tuple[Noded, Flags]:
    """The rings with a vertex wherever they cross or come within `snap`, and those that it bent.

    Noding alone never settles among edges that lie a few binary digits apart.
    """
    noded, bent = Noded.of(paths.points, paths.bounds), np.zeros(len(paths.part), np.bool_)
    for _ in range(_SNAPPING_ROUNDS):
        points, vertex = noded.points, noded.vertex
        contacts = noded.unnoded(np.full(len(points), snap))
        near, edge = contacts.chosen((contacts.gap > 0) & (contacts.gap <= snap))
        if not len(near):
            break
        bent[groups_of(noded.bounds)[np.isin(vertex, vertex[np.append(near, edge)])]] = True
        merges, end = near_ends(points, near, edge, 2 * snap)
        centre = centres_of(
            points, vertex[near[merges]], vertex[end[merges]], np.zeros(len(points))
        )
        noded = noded.snapped(centre, edge[~merges], points[centre[vertex[near[~merges]]]])
    kinds = -1 - np.arange(len(bent))  # each of its own, so that none are left to cross
    return _noding(paths, noded, np.zeros(len(bent)), kinds).noded, bent


def without_hairlines(paths: Paths, row: Ints, noise: float) -> Noded:
    """The rings noded, with gaps up to `noise` wide closed between parts of different `row`."""
    sizes, none = sizes_of(paths.bounds), np.zeros(len(paths.points), np.bool_)
    widths = (2 * shapely.area(paths.parts) / shapely.length(paths.parts))[paths.part]
    widths = np.minimum(noise, WIDEST_HAIRLINE * widths).clip(rounding_error(paths.points))
    noding = _noding(paths, Noded.of(paths.points, paths.bounds), widths, np.full(len(sizes), -1))
    widths, rows = (widths * ~noding.tangled).repeat(sizes), row[paths.part].repeat(sizes)
    return closed(noding.noded, widths, rows, none, noding.crowded)[0]


def _noding(paths: Paths, noded: Noded, reach: Floats, kinds: Ints) -> Noding:
    exact, none = rounding_error(paths.points), np.zeros(len(paths.points), np.bool_)
    return node(noded, exact, reach.repeat(sizes_of(paths.bounds)), none, none, kinds)


def rounding_error(points: Points) -> float:
    """The distance within which the arithmetic of noding cannot tell points apart."""
    return EXACT * float(np.spacing(np.abs(as_xy(points)).max()))


def inner_points(polygons: Geometries) -> Geometries:
    """A point well inside each polygon."""
    points = shapely.point_on_surface(polygons)
    # GEOS looks along a level line, which may graze an edge that is level but for rounding.
    room = shapely.distance(points, shapely.boundary(polygons))
    grazing = room < _LEAST_ROOM * shapely.area(polygons) / shapely.length(polygons)
    points[grazing] = shapely.get_point(shapely.maximum_inscribed_circle(polygons[grazing]), 0)
    return points


def shared_edges(paths: Paths, noded: Noded) -> Ints:
    """The edges that are copies of another part's."""
    part = paths.part[groups_of(noded.bounds)]
    return ((noded.edge >= 0) & (part != part[noded.edge])).nonzero()[0]


def common_borders(paths: Paths, noded: Noded, unit: complex) -> tuple[Ints, Ints, Floats]:
    """For each side of each shared edge: its part, the part across, and its length in `unit`s."""
    part, copy = paths.part[groups_of(noded.bounds)], shared_edges(paths, noded)
    edges = edges_of(noded.points, noded.bounds)[copy]
    lengths = np.hypot(edges.real / unit.real, edges.imag / unit.imag)
    pairs = np.column_stack([part[copy], part[noded.edge[copy]]])
    return pairs.ravel(), pairs[:, ::-1].ravel(), lengths.repeat(2)


def unions(groups: Geometries, *, is_coverage: bool) -> Geometries:
    """Each multipolygon's parts as one. GEOS is far quicker if they share their vertices."""
    joined = np.full(len(groups), None)
    with suppress(shapely.errors.GEOSException):
        joined = shapely.coverage_union_all(groups[:, None], axis=1)
    if is_coverage:
        sound = ~shapely.is_missing(joined)
    else:
        sound = is_valid(joined)
        sound &= np.isclose(shapely.area(joined), shapely.area(groups), 1e-9, 0)
    for at in (~sound).nonzero()[0]:
        parts = shapely.get_parts(groups[at])
        joined[at] = shapely.union_all(made_valid(parts))
    return joined


def regrouped(geometries: Geometries, parts: Geometries, row: Ints, changed: Flags) -> Geometries:
    """The geometries with these parts in place of the changed rows' own."""
    result, (parts, source) = np.where(changed, GONE, geometries), single_parts(parts)
    row = row[source]
    kind = shapely.get_type_id(geometries[row])
    alone = (kind < GeometryType.MULTIPOINT) & (np.bincount(row)[row] == 1)
    result[row[alone]] = parts[alone]
    for kinds, gather in (
        ([GeometryType.POLYGON, GeometryType.MULTIPOLYGON], shapely.multipolygons),
        ([GeometryType.MULTILINESTRING], shapely.multilinestrings),
        ([GeometryType.GEOMETRYCOLLECTION], shapely.geometrycollections),
    ):
        if (chosen := np.isin(kind, kinds) & ~alone).any():
            gather(parts[chosen], indices=row[chosen], out=result)
    return result
