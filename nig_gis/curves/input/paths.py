"""Geometries as flat paths of vertices, and the same geometries again with new paths."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import shapely
from shapely import GeometryType

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    as_points,
    as_xy,
    bounds_from,
    groups_of,
    oriented,
    sizes_of,
)
from nig_gis.core.geometries import Geometries, hollowed, single_parts
from nig_gis.core.kernels import helper, kernel, over_groups

# What happens to a path. Where paths of different roles coincide, the highest role wins.
CARRY, SMOOTH, LOCK = 0, 1, 2


@dataclass(frozen=True)
class Arrangement:
    """How some paths were taken from the geometries' own."""

    order: Ints  # by path: which of those it is
    backward: Flags
    start: Ints  # how many vertices along it a closed one now starts

    def index(self, bounds: Ints) -> tuple[Ints, Ints]:
        """The arranged paths' vertices among those of paths with these bounds, and their bounds."""
        own = bounds_from(sizes_of(bounds)[self.order])
        index = np.empty(own[-1], np.int64)
        over_groups(_arrange, own, own, bounds[self.order], self.backward, self.start, index)
        return index, own


@dataclass(frozen=True)
class BarePaths:
    """Rings, lines and points, without the geometries that they came from."""

    points: Points
    bounds: Ints
    ordinates: Floats | None  # Z and M by point, NaN where absent, if any path has them
    row: Ints
    part: Ints
    dimension: Ints  # of each path's part
    is_hole: Flags
    is_ring: Flags  # it encloses an area: a polygon's ring, or a closed, simple line

    def __sizeof__(self) -> int:
        """Dask spills by this."""
        return sum(getattr(value, "nbytes", 0) for value in vars(self).values())

    @property
    def has_ordinates(self) -> Flags:
        if self.ordinates is None:
            return np.zeros(len(self.row), np.bool_)
        return ~np.isnan(np.fmax(*self.ordinates[self.bounds[:-1]].T))

    def bare(self) -> "BarePaths":
        return BarePaths(*(getattr(self, each.name) for each in fields(BarePaths)))

    def canonical_arrangement(self, *ties: Floats | Points) -> Arrangement:
        """An order, and a direction, for the paths that depend on nothing but their places.

        All later arithmetic is then the same to the last digit, however the layer was written.
        `ties` order the paths that start alike.
        """
        start, backward = np.zeros(len(self.part), np.int64), np.zeros(len(self.part), np.bool_)
        keys = np.empty((3, len(self.part)), np.complex128)
        # M rises from the start of a closed line, which must therefore stay its start.
        turns = (self.dimension == 2) | ~self.has_ordinates
        over_groups(
            _canonical_starts, self.bounds, self.points, self.bounds, turns, start, backward, keys
        )
        order = np.lexsort((*ties, self.is_hole, self.dimension, *keys[::-1]))
        return Arrangement(order, backward[order], start[order])


# Calls a function on the paths of each chunk of a layer's rows, wherever those are kept.
Gather = Callable[[Callable[[BarePaths], Any]], list[Any]]


@dataclass(frozen=True)
class Paths(BarePaths):
    """A path for each ring, line and point of some geometries."""

    geometries: Geometries
    parts: Geometries
    part_row: Ints
    arrangement: Arrangement | None = None  # if they are not as in the geometries

    @classmethod
    def of(cls, geometries: Geometries) -> "Paths":
        parts, part_row = single_parts(geometries)
        dimension = shapely.get_dimensions(parts).astype(np.int64)
        # Copying rings out is slow, and only polygons with holes need it.
        holed = (shapely.get_num_interior_rings(parts) > 0).nonzero()[0]
        part, sizes = np.arange(len(parts)), shapely.get_num_coordinates(parts)
        if len(holed):
            rings, ring_part = shapely.get_rings(parts[holed], return_index=True)
            sizes[holed] = 0
            part = np.concatenate([part, holed[ring_part]])
            sizes = np.concatenate([sizes, shapely.get_num_coordinates(rings)])
            order = part.argsort(kind="stable")
            order = order[sizes[order] > 0]
            part, sizes = part[order], sizes[order]
        is_ring, lines = dimension == 2, dimension == 1
        is_ring[lines] = shapely.is_ring(parts[lines])
        ordinates = None
        if shapely.has_z(parts).any() or shapely.has_m(parts).any():
            ordinates = shapely.get_coordinates(parts, include_z=True, include_m=True)[:, 2:]
        return cls(
            points=as_points(shapely.get_coordinates(parts)),
            bounds=bounds_from(sizes),
            ordinates=ordinates,
            row=part_row[part],
            part=part,
            dimension=dimension[part],
            is_hole=np.diff(part, prepend=-1) == 0,
            is_ring=is_ring[part],
            geometries=geometries,
            parts=parts,
            part_row=part_row,
        )

    def canonical(self) -> "Paths":
        return self.arranged(self.canonical_arrangement())

    def arranged(self, arrangement: Arrangement) -> "Paths":
        order, (index, bounds) = arrangement.order, arrangement.index(self.bounds)
        return replace(
            self,
            points=self.points[index],
            bounds=bounds,
            ordinates=None if self.ordinates is None else self.ordinates[index],
            row=self.row[order],
            part=self.part[order],
            dimension=self.dimension[order],
            is_hole=self.is_hole[order],
            is_ring=self.is_ring[order],
            arrangement=arrangement,
        )

    def hollowed(self) -> "Paths":
        """The same, with no more of the geometries than `rebuilt` needs: most give their kind."""
        if self.ordinates is not None:
            return self
        return replace(self, geometries=hollowed(self.geometries), parts=hollowed(self.parts))

    @property
    def given_order(self) -> tuple[Ints, Flags]:
        """The paths in the order of the geometries, and which of those run against theirs."""
        if self.arrangement is None:
            return np.arange(len(self.part)), np.zeros(len(self.part), np.bool_)
        order = np.empty_like(self.arrangement.order)
        order[self.arrangement.order] = np.arange(len(order))
        return order, self.arrangement.backward[order]

    def as_given(self, bounds: Ints) -> tuple[Ints, Ints]:
        """For new paths with these bounds: their vertices and bounds in the geometries' order."""
        order, backward = self.given_order
        return oriented(bounds[order], sizes_of(bounds)[order], backward)

    def rebuilt(self, points: Points, bounds: Ints, extra: Floats | None = None) -> Geometries:
        """The geometries with each path replaced, and with `extra` as their Z and M."""
        order, (index, bounds) = self.given_order[0], self.as_given(bounds)
        given = replace(
            self,
            part=self.part[order],
            dimension=self.dimension[order],
            is_hole=self.is_hole[order],
        )
        points, extra = points[index], None if extra is None else extra[index]
        del index  # one polygon may have millions of vertices
        parts = given._parts(points, bounds)
        if extra is not None:
            given._restore_ordinates(parts, points, bounds, extra)
        result = self.geometries.copy()
        kind = shapely.get_type_id(self.geometries)[self.part_row]
        single = kind < GeometryType.MULTIPOINT
        result[self.part_row[single]] = parts[single]
        for several, gather in _GATHER.items():
            if (chosen := kind == several).any():
                gather(parts[chosen], indices=self.part_row[chosen], out=result)
        mixed = kind == GeometryType.GEOMETRYCOLLECTION
        members = iter(parts[mixed])
        for row in dict.fromkeys(self.part_row[mixed].tolist()):
            result[row] = _refilled(self.geometries[row], members)
        return result

    def _parts(self, points: Points, bounds: Ints) -> Geometries:
        parts = np.empty(len(self.parts), object)
        sizes = sizes_of(bounds)
        kind = shapely.get_type_id(self.parts)[self.part]
        for each in set(kind.tolist()):
            chosen = kind == each
            xy = as_xy(points if chosen.all() else points[chosen.repeat(sizes)])
            own, part = bounds_from(sizes[chosen]), self.part[chosen]
            if each == GeometryType.POLYGON:
                shell = ~self.is_hole[chosen]
                offsets = (own, np.append(shell.nonzero()[0], len(shell)))
                parts[part[shell]] = shapely.from_ragged_array(GeometryType.POLYGON, xy, offsets)
            elif each == GeometryType.POINT:
                parts[part] = shapely.points(xy[own[:-1]])
            else:
                build = (
                    shapely.linearrings if each == GeometryType.LINEARRING else shapely.linestrings
                )
                parts[part] = build(xy, indices=groups_of(own))
        return parts

    def _restore_ordinates(
        self, parts: Geometries, points: Points, bounds: Ints, extra: Floats
    ) -> None:
        """Shapely's array constructors cannot make M, so these parts are built from WKB."""
        table = np.column_stack([as_xy(points), extra]).astype("<f8")
        has = np.column_stack([shapely.has_z(self.parts), shapely.has_m(self.parts)])
        first = np.searchsorted(self.part, np.arange(len(parts) + 1))
        for part in np.flatnonzero(has.any(axis=1)):
            z, m = has[part].tolist()
            blocks = [
                table[bounds[path] : bounds[path + 1], [True, True, z, m]]
                for path in range(first[part], first[part + 1])
            ]
            dimension = int(self.dimension[first[part]])
            body = b"".join(_count(len(block)) + block.tobytes() for block in blocks)
            body = [blocks[0][0].tobytes(), body, _count(len(blocks)) + body][dimension]
            built = shapely.from_wkb(b"\1" + _count(dimension + 1 + 1000 * z + 2000 * m) + body)
            parts[part] = (
                shapely.LinearRing(built) if parts[part].geom_type == "LinearRing" else built
            )


_GATHER = {
    GeometryType.MULTIPOINT: shapely.multipoints,
    GeometryType.MULTILINESTRING: shapely.multilinestrings,
    GeometryType.MULTIPOLYGON: shapely.multipolygons,
}


@helper
def _before(a: complex, b: complex) -> bool:
    return a.real < b.real or (a.real == b.real and a.imag < b.imag)


@kernel
def _canonical_starts(
    first_path: int,
    last_path: int,
    points: Points,
    bounds: Ints,
    turns: Flags,
    start: Ints,
    backward: Flags,
    keys: Points,
) -> None:
    """Start each closed path at its least vertex, and run each the way that is least first."""
    for path in range(first_path, last_path):
        first, steps = bounds[path], bounds[path + 1] - bounds[path] - 1
        closed, least = points[first] == points[first + steps], 0
        for at in range(steps if closed and turns[path] else 0):
            least = at if _before(points[first + at], points[first + least]) else least
        ahead, behind, period = least, least + steps, steps if closed and steps else steps + 1
        for key in range(3):
            one, other = points[first + ahead % period], points[first + behind % period]
            if one != other and not start[path]:
                backward[path], start[path] = _before(other, one), 1
            keys[key, path] = other if backward[path] else one
            while ahead < least + steps and points[first + ahead % period] == one:
                ahead += 1
            while behind > least and points[first + behind % period] == other:
                behind -= 1
        start[path] = least


@kernel
def _arrange(
    first_path: int,
    last_path: int,
    bounds: Ints,
    given: Ints,
    backward: Flags,
    start: Ints,
    index: Ints,
) -> None:
    for path in range(first_path, last_path):
        steps = bounds[path + 1] - bounds[path] - 1
        for at in range(steps + 1):
            along = start[path] + (steps - at if backward[path] else at)
            index[bounds[path] + at] = given[path] + (
                along - steps if start[path] and along >= steps else along
            )


def _count(number: int) -> bytes:
    return number.to_bytes(4, "little")


def _refilled(geometry: shapely.Geometry, parts: Iterator[shapely.Geometry]) -> shapely.Geometry:
    if geometry.is_empty:
        return geometry
    if not hasattr(geometry, "geoms"):
        return next(parts)
    members = [_refilled(member, parts) for member in geometry.geoms]
    return _GATHER.get(shapely.get_type_id(geometry), shapely.geometrycollections)(members)
