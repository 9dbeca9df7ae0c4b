"""Removing what is under a minimum area from a layer, without opening a gap in a coverage.

Each step takes some of a layer's parts and those near them, so that partitions can take it apart.
Only `absorbed` needs all the specks at once, since they form chains, and it needs no geometry.
"""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from pyproj import CRS

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    as_xy,
    bounds_from,
    groups_of,
    sizes_of,
)
from nig_gis.core.distances import Area, ground_area_scale, parse_area
from nig_gis.core.errors import EmptyLayerError
from nig_gis.core.geometries import Geometries
from nig_gis.core.kernels import kernel
from nig_gis.curves.graph.noding import Noded
from nig_gis.curves.input.paths import Paths
from nig_gis.curves.input.setting import Setting
from nig_gis.curves.preparation.locks import Locks
from nig_gis.curves.preparation.parts import Parts
from nig_gis.curves.preparation.polygons import (
    GONE,
    common_borders,
    inner_points,
    regrouped,
    shared_edges,
    unions,
    without_hairlines,
)

_SMALL = 1 - 1e-6  # of the minimum, so that rounding does not remove what just meets it
_LEAST_REACH = 1e-6  # tolerances
_ALONE = -1


@dataclass(frozen=True)
class SizedParts(Parts):
    kind: Ints
    size: Floats  # in minimums
    small: Flags  # it is to join another, or else to go
    held: Flags  # by a lock, so that it may join another but not go
    host: Ints  # the number of the part that holds it and others, or `_ALONE`
    changed: Flags

    @property
    def specks(self) -> "SizedParts":
        return self.taken(self.small).polygons

    @property
    def holed(self) -> "SizedParts":
        return self.taken(shapely.get_num_interior_rings(self.shapes) > 0)

    @property
    def islets(self) -> "SizedParts":
        """The polygons that may lie in a small hole."""
        return self.taken(self.size < 2).polygons

    @property
    def members(self) -> "SizedParts":
        return self.taken((self.host != _ALONE) & ~self.small)


@dataclass(frozen=True)
class Links:
    """Specks and their neighbours without their shapes, and each piece of a speck's borders."""

    patches: SizedParts
    places: Floats  # their bounds
    speck: Ints
    beside: Ints
    lengths: Floats


def nothing_left(min_area: float | str | None) -> EmptyLayerError:
    return EmptyLayerError(f"Nothing is as large as min_area, {min_area}: lower it.")


@dataclass(frozen=True)
class Sieve:
    least: Area
    crs: CRS | None
    keep_rows: bool
    noise: float | None  # the widest gap across which polygons are neighbours; None if noded
    unit: complex  # the lengths along x and y that are equal on the ground
    locks: Locks

    @classmethod
    def of(
        cls, setting: Setting, min_area: float | str, keep_rows: bool, locks: Locks
    ) -> "Sieve | None":
        survey, ruler = setting.survey, setting.ruler
        least = parse_area(min_area, "min_area", ruler.crs, survey.cell)
        noise = None if survey.traced else survey.noise(ruler)
        return cls(least, ruler.crs, keep_rows, noise, ruler.unit, locks) if least.value else None

    @property
    def reach(self) -> float:
        """The distance within which shapes touch."""
        return max(self.noise or 0.0, _LEAST_REACH * abs(self.unit))

    def sifted(self, geometries: Geometries, kinds: Ints | None) -> tuple[Geometries, Flags]:
        """The valid geometries without their specks, None where nothing is left, and those changed.

        Polygons whose rows are of one of the `kinds` become one when they come to share a border.
        """
        patches = self.patches(geometries, 0, kinds)
        near = patches.polygons.meeting(patches.specks.boxes(self.reach))
        noded, links = self.linked(near, near)
        noded = settled(noded, absorbed([links]))
        patches = self.merged(patches, noded, noded.members)
        return self.finished(geometries, patches, patches.islets)

    def patches(self, geometries: Geometries, chunk: int, kinds: Ints | None = None) -> SizedParts:
        parts = Parts.of(geometries, chunk)
        sizes, kind = self._sizes(parts.shapes), parts.row if kinds is None else kinds[parts.row]
        small, none = sizes < _SMALL, np.zeros(len(sizes), np.bool_)
        if self.keep_rows and len(sizes):
            order = np.lexsort((sizes, kind))
            small[order[np.append(np.diff(kind[order]) != 0, True)]] = False
        held = none.copy()
        held[small] = self.locks.along(parts.shapes[small], self.reach)
        small &= ~held | (shapely.get_dimensions(parts.shapes) == 2)
        table = parts.shapes, parts.number, parts.row, kind.astype(np.int64)
        return SizedParts(*table, sizes, small, held, np.full(len(sizes), _ALONE), none)

    def linked(self, own: SizedParts, near: SizedParts) -> tuple[SizedParts, Links]:
        """The `own` polygons noded with those `near` them, which include them, and their links."""
        if not len(own.number):
            return own, Links(own, own.boxes(), own.number, own.number, own.size)
        paths, at, shapes = Paths.of(near.shapes), near.number.searchsorted(own.number), own.shapes
        if self.noise is None:
            noded = Noded.of(paths.points, paths.bounds)
        else:
            row = np.unique(near.row, return_inverse=True)[1]
            noded = without_hairlines(paths, row, self.noise)
            shapes = _as_noded(paths, noded)[at]
        small = own.small & ~self._fenced(paths, noded, near.held)[at]
        part, beside, lengths = common_borders(paths, noded, self.unit)
        chosen = np.isin(part, at[small])
        borders = near.number[part[chosen]], near.number[beside[chosen]], lengths[chosen]
        bare = replace(own, shapes=np.full(len(at), None), small=small)
        return replace(own, shapes=shapes), Links(bare, own.boxes(), *borders)

    def _fenced(self, paths: Paths, noded: Noded, held: Flags) -> Flags:
        """The parts that have a locked border with another, which merging might erase."""
        fenced = np.zeros(len(held), np.bool_)
        if held.any():
            part, copy = paths.part[groups_of(noded.bounds)], shared_edges(paths, noded)
            copy = copy[held[part[copy]] | held[part[noded.edge[copy]]]]
            start, stop = noded.points[copy], noded.points[copy + 1]
            for share in (0.25, 0.75):
                probes = shapely.points(as_xy(start + share * (stop - start)))
                locked = self.locks.near(probes, self.reach)
                copy, start, stop = copy[locked], start[locked], stop[locked]
            fenced[part[copy]] = fenced[part[noded.edge[copy]]] = True
        return fenced

    def merged(self, patches: SizedParts, near: SizedParts, members: SizedParts) -> SizedParts:
        """The patches with the `members` that they host, and None for those that go or are taken.

        `near` are those of them that took part, as they were `settled`.
        """
        gone, at = patches.small.copy(), patches.number.searchsorted(near.number)
        gone[at] = near.small | ((near.host != _ALONE) & (near.host != near.number))
        shapes, changed = np.where(gone, GONE, patches.shapes), gone
        if len(members.number):
            members = members.taken(members.host.argsort(kind="stable"))
            hosts, group = np.unique(members.host, return_inverse=True)
            groups = shapely.multipolygons(members.shapes, indices=group)
            at = patches.number.searchsorted(hosts)
            shapes[at], changed[at] = unions(groups, is_coverage=self.noise is None), True
        return replace(patches, shapes=shapes, changed=changed)

    def finished(
        self, geometries: Geometries, patches: SizedParts, islets: SizedParts
    ) -> tuple[Geometries, Flags]:
        """The rows of these `merged` patches without their small holes, and those that changed."""
        shapes, filled = self._filled(patches.shapes, islets.shapes)
        row, changed = patches.own_row, np.zeros(len(geometries), np.bool_)
        changed[row[patches.changed]] = changed[row[filled]] = True
        return regrouped(geometries, shapes[changed[row]], row[changed[row]], changed), changed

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

    def _filled(self, shapes: Geometries, islets: Geometries) -> tuple[Geometries, Ints]:
        """The shapes without the small holes that hold no islet or lock, and those that had any."""
        holed = (shapely.get_num_interior_rings(shapes) > 0).nonzero()[0]
        rings, owner = shapely.get_rings(shapes[holed], return_index=True)
        holes = (np.diff(owner, prepend=-1) == 0).nonzero()[0]
        insides = shapely.polygons(rings[holes])
        small = self._sizes(insides) < _SMALL
        small[small] = ~self.locks.along(insides[small], self.reach)
        if not small.any():
            return shapes, holed[:0]
        islands = shapely.STRtree(inner_points(islets))
        kept = np.ones(len(rings), np.bool_)
        kept[holes[small]] = False
        kept[holes[small][islands.query(insides[small], "contains")[0]]] = True
        result, changed = shapes.copy(), np.isin(owner, owner[~kept])
        shapely.polygons(rings[kept & changed], indices=holed[owner[kept & changed]], out=result)
        return result, holed[owner[~kept]]


def absorbed(links: list[Links]) -> SizedParts:
    """The patches of a whole layer's links, each with its host, and `small` if it is to go."""
    patches = SizedParts.joined([each.patches for each in links])
    places, speck, beside, lengths = (
        np.concatenate([getattr(each, name) for each in links])
        for name in ("places", "speck", "beside", "lengths")
    )
    count, small, order = len(places), patches.small.copy(), speck.argsort(kind="stable")
    bounds = bounds_from(np.bincount(patches.number.searchsorted(speck), minlength=count))
    borders = bounds, patches.number.searchsorted(beside[order]), lengths[order]
    # Equal specks take turns by their places, so that the order of the rows changes nothing.
    specks, host = small.nonzero()[0], np.arange(count)
    specks = specks[np.lexsort((*places[specks].T, patches.size[specks].round(6)))]
    _absorb(specks, *borders, patches.kind, patches.size.copy(), small, host)
    small[host[patches.held]] = False
    hosts = np.where(np.bincount(host)[host] > 1, patches.number[host], _ALONE)
    return replace(patches, small=small[host], host=hosts)


def settled(patches: SizedParts, fates: SizedParts) -> SizedParts:
    """The patches with what `absorbed` has decided for them."""
    return replace(fates.taken(fates.number.searchsorted(patches.number)), shapes=patches.shapes)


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
