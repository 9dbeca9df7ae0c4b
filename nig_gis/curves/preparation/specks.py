"""Removing what is under a minimum area from a layer, without opening a gap in a coverage."""

from dataclasses import dataclass

import numpy as np
import shapely
from pyproj import CRS

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    bounds_from,
    sizes_of,
)
from nig_gis.core.distances import Area, ground_area_scale
from nig_gis.core.geometries import Geometries, single_parts
from nig_gis.core.kernels import kernel
from nig_gis.curves.graph.noding import Noded
from nig_gis.curves.input.paths import Paths
from nig_gis.curves.preparation.polygons import (
    GONE,
    common_borders,
    inner_points,
    regrouped,
    unions,
    without_hairlines,
)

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
        new = np.where(small, GONE, parts)
        polygons = (shapely.get_dimensions(parts) == 2).nonzero()[0]
        if small[polygons].any():
            near = polygons[self._near(parts[polygons], small[polygons])]
            new[near] = self._merged(*(each[near] for each in (parts, row, kind, sizes, small)))
        new[polygons] = self._filled(new[polygons], sizes[polygons] < 2)
        changed = np.zeros(len(geometries), np.bool_)
        changed[row[[one is not other for one, other in zip(new, parts, strict=True)]]] = True
        return regrouped(geometries, new[changed[row]], row[changed[row]], changed), changed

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

    def _near(self, polygons: Geometries, small: Flags) -> Ints:
        """The polygons that may border a speck, and so take part."""
        boxes = shapely.bounds(polygons[small]) + (self.noise or 0.0) * np.array([-1, -1, 1, 1])
        return np.unique(shapely.STRtree(polygons).query(shapely.box(*boxes.T))[1])

    def _merged(
        self, parts: Geometries, row: Ints, kind: Ints, sizes: Floats, small: Flags
    ) -> Geometries:
        """Each polygon with the specks that it takes in, and None for those."""
        paths = Paths.of(parts)
        if self.noise is None:
            noded = Noded.of(paths.points, paths.bounds)
        else:
            noded = without_hairlines(paths, row, self.noise)
        part, beside, lengths = common_borders(paths, noded, self.unit)
        order = part.argsort(kind="stable")
        bounds = bounds_from(np.bincount(part, minlength=len(parts)))
        borders = bounds, beside[order], lengths[order]
        # Equal specks take turns by their places, so that the order of the rows changes nothing.
        specks = small.nonzero()[0]
        specks = specks[np.lexsort((*shapely.bounds(parts[specks]).T, sizes[specks].round(6)))]
        host, small = np.arange(len(parts)), small.copy()
        _absorb(specks, *borders, kind.astype(np.int64), sizes.copy(), small, host)
        result = np.where((host == np.arange(len(parts))) & ~small, parts, GONE)
        members = ((np.bincount(host)[host] > 1) & ~small[host]).nonzero()[0]
        if len(members):
            shapes = parts if self.noise is None else _as_noded(paths, noded)
            members = members[host[members].argsort(kind="stable")]
            hosts, group = np.unique(host[members], return_inverse=True)
            groups = shapely.multipolygons(shapes[members], indices=group)
            result[hosts] = unions(groups, is_coverage=self.noise is None)
        return result

    def _filled(self, polygons: Geometries, may_be_islands: Flags) -> Geometries:
        """The polygons without their small holes, but for those in which something remains."""
        holed = (shapely.get_num_interior_rings(polygons) > 0).nonzero()[0]
        rings, owner = shapely.get_rings(polygons[holed], return_index=True)
        holes = (np.diff(owner, prepend=-1) == 0).nonzero()[0]
        insides = shapely.polygons(rings[holes])
        small = self._sizes(insides) < _SMALL
        if not small.any():
            return polygons
        islands = shapely.STRtree(inner_points(polygons[may_be_islands]))
        kept = np.ones(len(rings), np.bool_)
        kept[holes[small]] = False
        kept[holes[small][islands.query(insides[small], "contains")[0]]] = True
        result, changed = polygons.copy(), np.isin(owner, owner[~kept])
        shapely.polygons(rings[kept & changed], indices=holed[owner[kept & changed]], out=result)
        return result


def _as_noded(paths: Paths, noded: Noded) -> Geometries:
    """The polygons with their noded rings, but for those that would lose a ring, or Z or M."""
    sizes = sizes_of(noded.bounds)
    stays = shapely.has_z(paths.parts) | shapely.has_m(paths.parts)
    stays[paths.part[sizes < 4]] = True
    # GEOS builds no ring of under four points, so the last is repeated.
    copies = np.ones(len(noded.points), np.int64)
    copies[noded.bounds[1:] - 1] += (4 - sizes).clip(0)
    shapes = paths.rebuilt(noded.points.repeat(copies), bounds_from(sizes.clip(4)))
    return np.where(stays, paths.parts, shapes)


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

    Each polygon's `host` is kept as the one that holds it, which is `small` if it has to go.
    """
    following, shared = np.arange(len(host)), np.zeros(len(host))  # a cycle of each host's parts
    around = np.empty(len(host), np.int64)
    for speck in specks:
        if host[speck] != speck or not small[speck]:
            continue
        count, part = 0, speck
        while True:
            for at in range(bounds[part], bounds[part + 1]):
                other = host[neighbours[at]]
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
                part = other
                while host[part] != best:
                    host[part], part = best, following[part]
                following[other], following[best] = following[best], following[other]
                sizes[best] += sizes[other]
                small[best] &= small[other] and sizes[best] < _SMALL
