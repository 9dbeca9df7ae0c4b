"""Removing what is under a minimum area from a layer, without opening a gap in a coverage."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import shapely
from pyproj import CRS
from shapely import GeometryType

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    as_xy,
    bounds_from,
    edges_of,
    groups_of,
    sizes_of,
)
from nig_gis.core.distances import Area, ground_area_scale
from nig_gis.core.geometries import Geometries, single_parts
from nig_gis.core.kernels import helper, kernel
from nig_gis.curves.graph.hairlines import WIDEST_HAIRLINE, closed
from nig_gis.curves.graph.noding import EXACT, Noded, node
from nig_gis.curves.input.paths import Paths

_GONE = np.array(None)
_SMALL = 1 - 1e-6  # of the minimum, so that rounding does not remove what just meets it


@dataclass(frozen=True)
class Sieve:
    least: Area
    crs: CRS | None
    keep_rows: bool
    noise: float | None  # the widest gap across which polygons are neighbours; None if noded
    unit: complex  # the lengths along x and y that are equal on the ground

    def sifted(self, geometries: Geometries, kinds: Ints) -> tuple[Geometries, Flags]:
        """The valid geometries without their specks, None where nothing is left, and those changed.

        Polygons whose rows are of one of the `kinds` become one when they come to share a border.
        """
        parts, row = single_parts(geometries)
        sizes, kind = self._sizes(parts), kinds[row]
        small = sizes < _SMALL
        if self.keep_rows:
            order = np.lexsort((sizes, kind))
            small[order[np.append(np.diff(kind[order]) != 0, True)]] = False
        new = np.where(small, _GONE, parts)
        polygons = (shapely.get_dimensions(parts) == 2).nonzero()[0]
        if small[polygons].any():
            new[polygons] = self._merged(
                *(each[polygons] for each in (parts, row, kind, sizes, small))
            )
        new[polygons] = self._filled(new[polygons], sizes[polygons] < 2)
        changed = np.zeros(len(geometries), np.bool_)
        changed[row[[one is not other for one, other in zip(new, parts, strict=True)]]] = True
        return _regrouped(geometries, new[changed[row]], row[changed[row]], changed), changed

    def _sizes(self, parts: Geometries) -> Floats:
        """The area of each polygon or closed line, in minimums; infinite for other parts."""
        dimension, areas = shapely.get_dimensions(parts), shapely.area(parts)
        loops = (dimension == 1) & shapely.is_closed(parts)
        simple = loops & (shapely.get_num_coordinates(parts) > 3)
        simple[simple] = shapely.is_simple(parts[simple])
        xy, line = shapely.get_coordinates(parts[simple], return_index=True)
        areas[simple] = shapely.area(shapely.polygons(shapely.linearrings(xy, indices=line)))
        areas[loops & ~simple] = shapely.area(shapely.convex_hull(parts[loops & ~simple]))
        if self.least.on_ground and len(parts):
            centres = shapely.bounds(parts).reshape(-1, 2, 2).mean(axis=1)
            areas *= ground_area_scale(self.crs, centres)
        return np.where(
            ((dimension == 2) | loops) & ~np.isnan(areas), areas / self.least.value, np.inf
        )

    def _merged(
        self, parts: Geometries, row: Ints, kind: Ints, sizes: Floats, small: Flags
    ) -> Geometries:
        """Each polygon with the specks that it takes in, and None for those."""
        paths = Paths.of(parts)
        noded = self._noded(paths, row)
        part = paths.part[groups_of(noded.bounds)]
        copy = ((noded.edge >= 0) & (part != part[noded.edge])).nonzero()[0]
        edges = edges_of(noded.points, noded.bounds)[copy]
        lengths = np.hypot(edges.real / self.unit.real, edges.imag / self.unit.imag)
        pairs = np.column_stack([part[copy], part[noded.edge[copy]]])
        order = pairs.ravel().argsort(kind="stable")
        borders = (
            bounds_from(np.bincount(pairs.ravel(), minlength=len(parts))),
            pairs[:, ::-1].ravel()[order],
            lengths.repeat(2)[order],
        )
        # Equal specks take turns by their places, so that the order of the rows changes nothing.
        specks = small.nonzero()[0]
        specks = specks[np.lexsort((*shapely.bounds(parts[specks]).T, sizes[specks].round(6)))]
        host, small = np.arange(len(parts)), small.copy()
        _absorb(specks, *borders, kind.astype(np.int64), sizes.copy(), small, host)
        result = np.where((host == np.arange(len(parts))) & ~small, parts, _GONE)
        members = ((np.bincount(host)[host] > 1) & ~small[host]).nonzero()[0]
        if len(members):
            is_exact = self.noise is None or paths.has_ordinates or sizes_of(noded.bounds).min() < 4
            shapes = parts if is_exact else paths.rebuilt(noded.points, noded.bounds)
            members = members[host[members].argsort(kind="stable")]
            hosts, group = np.unique(host[members], return_inverse=True)
            groups = shapely.multipolygons(shapes[members], indices=group)
            result[hosts] = _unions(groups, is_coverage=self.noise is None)
        return result

    def _noded(self, paths: Paths, row: Ints) -> Noded:
        noded = Noded.of(paths.points, paths.bounds)
        if self.noise is None:
            return noded
        sizes, none = sizes_of(paths.bounds), np.zeros(len(paths.points), np.bool_)
        exact = EXACT * float(np.spacing(np.abs(as_xy(paths.points)).max()))
        widths = (2 * shapely.area(paths.parts) / shapely.length(paths.parts))[paths.part]
        widths = np.minimum(self.noise, WIDEST_HAIRLINE * widths).clip(exact)
        noding = node(noded, exact, widths.repeat(sizes), none, none, np.full(len(sizes), -1))
        widths, rows = (widths * ~noding.tangled).repeat(sizes), row[paths.part].repeat(sizes)
        return closed(noding.noded, widths, rows, none, ~none, noding.crowded)[0]

    def _filled(self, polygons: Geometries, may_be_islands: Flags) -> Geometries:
        """The polygons without their small holes, but for those in which something remains."""
        holed = (shapely.get_num_interior_rings(polygons) > 0).nonzero()[0]
        rings, owner = shapely.get_rings(polygons[holed], return_index=True)
        holes = (np.diff(owner, prepend=-1) == 0).nonzero()[0]
        insides = shapely.polygons(rings[holes])
        small = self._sizes(insides) < _SMALL
        if not small.any():
            return polygons
        islands = shapely.STRtree(shapely.point_on_surface(polygons[may_be_islands]))
        kept = np.ones(len(rings), np.bool_)
        kept[holes[small]] = False
        kept[holes[small][islands.query(insides[small], "contains")[0]]] = True
        result, changed = polygons.copy(), np.isin(owner, owner[~kept])
        shapely.polygons(rings[kept & changed], indices=holed[owner[kept & changed]], out=result)
        return result


def _unions(groups: Geometries, *, is_coverage: bool) -> Geometries:
    """Each multipolygon's parts as one. GEOS is far quicker if they share their vertices."""
    unions = np.full(len(groups), None)
    with suppress(shapely.errors.GEOSException):
        unions = shapely.coverage_union_all(groups[:, None], axis=1)
    sound = shapely.get_type_id(unions) == GeometryType.POLYGON
    if not is_coverage:
        sound &= shapely.is_valid(unions)
        sound &= np.isclose(shapely.area(unions), shapely.area(groups), 1e-9, 0)
    for at in (~sound).nonzero()[0]:
        parts = shapely.get_parts(groups[at])
        unions[at] = shapely.union_all(shapely.make_valid(parts, method="structure"))
    return unions


def _regrouped(geometries: Geometries, parts: Geometries, row: Ints, changed: Flags) -> Geometries:
    """The geometries with these parts in place of the changed rows' own."""
    result, (parts, source) = np.where(changed, _GONE, geometries), single_parts(parts)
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


@helper
def _host_of(host: Ints, part: int) -> int:
    while host[part] != part:
        host[part] = host[host[part]]
        part = host[part]
    return part


@kernel
def _absorb(
    specks: Ints,
    bounds: Ints,
    neighbours: Ints,
    lengths: Floats,
    kind: Ints,
    sizes: Floats,
    small: Flags,
    host: Ints,
) -> None:
    """Give each speck in turn, if it is still one, to the neighbour with most of its border.

    Each polygon's `host` is left as the one that holds it, which is `small` if it has to go.
    """
    following, shared = np.arange(len(host)), np.zeros(len(host))  # a cycle of each host's parts
    around = np.empty(len(host), np.int64)
    for speck in specks:
        if host[speck] != speck or not small[speck]:
            continue
        count, part = 0, speck
        while True:
            for at in range(bounds[part], bounds[part + 1]):
                other = _host_of(host, neighbours[at])
                if other != speck and lengths[at] > 0:
                    around[count] = other
                    count += shared[other] == 0
                    shared[other] += lengths[at]
            part = following[part]
            if part == speck:
                break
        if not count:
            continue
        best = around[0]
        for other in around[1:count]:
            lead = shared[other] / shared[best] - 1
            if lead > 1e-3 or (lead > -1e-3 and sizes[other] > sizes[best]):
                best = other
        for other in around[:count]:
            if kind[other] == kind[best] and sizes[other] > sizes[best]:
                best = other
        around[count] = speck
        for other in around[: count + 1]:
            shared[other] = 0
            if other != best and (other == speck or kind[other] == kind[best]):
                host[other] = best
                following[other], following[best] = following[best], following[other]
                sizes[best] += sizes[other]
                small[best] &= small[other] and sizes[best] < _SMALL
    for part in range(len(host)):
        host[part] = _host_of(host, part)
