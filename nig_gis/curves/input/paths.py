"""Geometries as flat paths of vertices, and the same geometries again with new paths."""

from collections.abc import Iterator
from dataclasses import dataclass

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
    sizes_of,
)
from nig_gis.core.geometries import Geometries, single_parts

# What happens to a path. Where paths of different roles coincide, the highest role wins.
CARRY, SMOOTH, LOCK = 0, 1, 2


@dataclass(frozen=True)
class Paths:
    """A path for each ring, line and point of some geometries, in their order."""

    geometries: Geometries
    parts: Geometries
    part_row: Ints
    part: Ints  # of each path
    points: Points
    bounds: Ints
    dimension: Ints  # of each path's part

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
        points = as_points(shapely.get_coordinates(parts))
        return cls(geometries, parts, part_row, part, points, bounds_from(sizes), dimension[part])

    @property
    def row(self) -> Ints:
        return self.part_row[self.part]

    @property
    def is_hole(self) -> Flags:
        return np.concatenate([[False], self.part[1:] == self.part[:-1]])[: len(self.part)]

    @property
    def has_ordinates(self) -> bool:
        return bool(shapely.has_z(self.parts).any() or shapely.has_m(self.parts).any())

    @property
    def ordinates(self) -> Floats:
        """Z and M of every vertex, NaN where absent."""
        return shapely.get_coordinates(self.parts, include_z=True, include_m=True)[:, 2:]

    def rebuilt(self, points: Points, bounds: Ints, extra: Floats | None = None) -> Geometries:
        """The geometries with each path replaced, and with `extra` as their Z and M."""
        parts = self._parts(points, bounds)
        if extra is not None:
            self._restore_ordinates(parts, points, bounds, extra)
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


def _count(number: int) -> bytes:
    return number.to_bytes(4, "little")


def _refilled(geometry: shapely.Geometry, parts: Iterator[shapely.Geometry]) -> shapely.Geometry:
    if geometry.is_empty:
        return geometry
    if not hasattr(geometry, "geoms"):
        return next(parts)
    members = [_refilled(member, parts) for member in geometry.geoms]
    return _GATHER.get(shapely.get_type_id(geometry), shapely.geometrycollections)(members)
