"""Closing the gaps and overlaps between neighbours that are narrower than a given width.

Where neighbours fit, their edges cancel. The edges that remain enclose every gap and overlap, so
only the polygons at the narrow ones are overlaid, and put together again from the faces.
"""

from dataclasses import dataclass

import numpy as np
import shapely

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    as_xy,
    groups_of,
    pair_keys,
    ranges,
    run_bounds,
)
from nig_gis.core.distances import parse_distance
from nig_gis.core.errors import InputError
from nig_gis.core.geometries import Geometries, single_parts
from nig_gis.curves.graph.noding import Noded
from nig_gis.curves.input.paths import Paths
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.input.setting import Setting
from nig_gis.curves.preparation.locks import NO_LOCKS, Locks
from nig_gis.curves.preparation.parts import OUTWARD, Parts
from nig_gis.curves.preparation.polygons import (
    common_borders,
    inner_points,
    noded_rings,
    regrouped,
    rounding_error,
    unions,
)

_NOBODY = -1
_SNAP = 64  # rounding errors
_LOCK_REACH = 1e-4  # widths
_MARGIN = 4  # widths
_SLIVERS_DEEP = 3  # a sliver's owner may hang on that of the next, where three polygons overlap


def sliver_width(setting: Setting, clean: float | str) -> complex | None:
    """The widest sliver along x and y, or None if the layer can have none."""
    survey, crs = setting.survey, setting.ruler.crs
    distance = parse_distance(clean, "clean", crs, survey.cell)
    return None if survey.traced else Ruler.over(setting.points, distance, crs).unit


def cleaned(
    geometries: Geometries,
    width: complex,
    locks: Locks = NO_LOCKS,
    chunk: int = 0,
    near: Parts | None = None,
) -> tuple[Geometries, Flags]:
    """The valid geometries without slivers up to `width` along x and y, and those changed.

    For one `chunk` of a layer, `near` are its polygons and those round them, with none `lacking`.
    """
    every, changed = Parts.of(geometries, chunk), np.zeros(len(geometries), np.bool_)
    own = every.polygons
    if shapely.has_z(own.shapes).any() or shapely.has_m(own.shapes).any():
        raise InputError("clean would lose the layer's Z or M values: drop them first.")
    near = near or own
    if len(np.unique(near.row)) < 2:
        return geometries, changed
    overlay, is_own = _Overlay.of(near, width, locks), np.isin(near.number, own.number)
    slivers, dirty = overlay.slivers()
    if not (dirty & is_own).any():
        return geometries, changed
    faces, owner = overlay.shared_out(slivers, dirty)
    faces, row = faces[is_own[owner]], near.own_row[owner[is_own[owner]]]
    order = row.argsort(kind="stable")
    rows, group = np.unique(row[order], return_inverse=True)
    merged = unions(shapely.multipolygons(faces[order], indices=group), is_coverage=True)
    changed[rows] = True
    spared = every.taken(changed[every.own_row] & ~np.isin(every.number, near.number[dirty]))
    parts, row = np.append(merged, spared.shapes), np.append(rows, spared.own_row)
    order = row.argsort(kind="stable")
    return regrouped(geometries, parts[order], row[order], changed), changed


def surroundings(shapes: Geometries, width: complex) -> Floats:
    """The boxes in which all must be known to clean these shapes."""
    return shapely.bounds(shapes) + _MARGIN * np.tile([width.real, width.imag], 2) * OUTWARD


def lacking(own: Parts, near: Parts, boxes: Floats, width: complex) -> Floats:
    """More boxes, where a sliver that bears on the `own` polygons runs on out of these ones.

    `near` are all the polygons that meet the boxes.
    """
    if not len(own.number):
        return boxes[:0]
    overlay, known = _Overlay.of(near, width, NO_LOCKS), shapely.union_all(shapely.box(*boxes.T))
    # A gap that is narrow as far as it is known may yet be closed, or may open out.
    gaps = single_parts(np.array([known - shapely.union_all(near.shapes)]))[0]
    slivers = np.append(gaps[~overlay.is_wide(gaps)], overlay.slivers()[0])
    tree, reached = shapely.STRtree(slivers), own.shapes
    for _ in range(_SLIVERS_DEEP):
        reached = slivers[np.unique(tree.query(reached, "dwithin", 4 * overlay.snap)[1])]
    shapely.prepare(known)
    short = reached[~shapely.covers(known, shapely.box(*surroundings(reached, width / 2).T))]
    # Each is followed for as far again, so that a long one takes few rounds.
    more = surroundings(short, width)
    return more + np.tile(more[:, 2:] - more[:, :2], 2) * OUTWARD


@dataclass(frozen=True)
class _Overlay:
    """Single polygons, with a vertex wherever their rings meet."""

    parts: Geometries
    row: Ints  # of each part
    width: complex
    snap: float  # the distance within which rings are taken to touch
    noded: Noded  # each ring has its polygon on its left
    part: Ints  # of each point
    snapped: Ints  # the parts that snapping has changed
    locks: Locks

    @classmethod
    def of(cls, parts: Parts, width: complex, locks: Locks) -> "_Overlay":
        paths = Paths.of(shapely.orient_polygons(parts.shapes))
        snap = _SNAP * rounding_error(paths.points)
        noded, bent = noded_rings(paths, snap)
        part = paths.part[groups_of(noded.bounds)]
        return cls(parts.shapes, parts.row, width, snap, noded, part, paths.part[bent], locks)

    def slivers(self) -> tuple[Geometries, Flags]:
        """The narrow gaps and overlaps between rows, and the parts that are to change."""
        noded = self.noded
        at = (noded.edge >= 0).nonzero()[0]
        way = np.where(noded.vertex[at] == noded.vertex[noded.edge[at]], 1, -1)
        faces = self._faces(np.bincount(noded.edge[at], way).nonzero()[0])
        points = inner_points(faces)
        face, part = _holders(self.parts, points)
        covers = np.bincount(face, minlength=len(faces))
        chosen = (covers != 1) | self._is_thread(faces)
        chosen[chosen] = ~self.is_wide(faces[chosen])
        # A third polygon may cut a wide overlap into narrow faces.
        overlaps = self._overlaps(face[covers[face] > 2], part[covers[face] > 2])
        chosen[_holders(overlaps[self.is_wide(overlaps)], points)[0]] = False
        chosen[chosen] = ~self._is_locked(faces[chosen])
        faces = faces[chosen]
        part, face = shapely.STRtree(faces).query(self.parts, "dwithin", 4 * self.snap)
        # A narrow hole that only its own row reaches is no gap between neighbours.
        rows = np.bincount(np.unique([face, self.row[part]], axis=1)[0], minlength=len(faces))
        dirty = np.zeros(len(self.parts), np.bool_)
        dirty[part[rows[face] > 1]] = dirty[self.snapped] = True
        return faces[rows > 1], dirty

    def _overlaps(self, face: Ints, part: Ints) -> Geometries:
        """The pieces in which any two parts overlap that cover the same face."""
        order, keys = face.argsort(kind="stable"), np.empty(0, np.int64)
        face, part = face[order], part[order]
        for step in range(1, np.bincount(face).max(initial=0)):
            pairs = np.column_stack([part[:-step], part[step:]])[face[:-step] == face[step:]]
            keys = np.union1d(keys, pair_keys(pairs))
        one, other = np.divmod(keys, 1 << 32)
        pieces, _ = single_parts(shapely.intersection(self.parts[one], self.parts[other]))
        return pieces[shapely.area(pieces) > 0]

    def shared_out(self, slivers: Geometries, dirty: Flags) -> tuple[Geometries, Ints]:
        """The faces of the `dirty` parts and the slivers, once for each part that is to have it."""
        edges = self.noded.edge[dirty[self.part]]
        faces, chosen = self._faces(np.unique(edges[edges >= 0])), dirty.nonzero()[0]
        points = inner_points(faces)
        face, part = _holders(self.parts[chosen], points)
        self._check(self.parts[chosen], part, shapely.area(faces)[face])
        part, is_loose = chosen[part], self._is_thread(faces)
        is_loose[_holders(slivers, points)[0]] = True
        # A part's largest face stays its own, even if all of it is overlapped.
        areas = shapely.area(faces) / (self.width.real * self.width.imag)
        order = np.lexsort((-areas[face], is_loose[face], part))
        cores = order[run_bounds(part[order])[:-1]]
        # Overlaps may cut off crumbs, which would be left as parts of their own.
        crumbs = face[(areas[face] < 1) & (np.bincount(face)[face] == 1)]
        is_loose[crumbs[~self._is_locked(faces[crumbs])]] = True
        kept = ~is_loose[face]
        kept[cores] = True
        is_loose[face[cores]] = False

        owner = np.full(len(faces), _NOBODY)
        owner[face[kept]] = part[kept]
        self._spread(faces, owner, is_loose, face * len(self.parts) + part)
        kept |= (owner == _NOBODY)[face]
        given = (is_loose & (owner != _NOBODY)).nonzero()[0]
        return faces[np.append(face[kept], given)], np.append(part[kept], owner[given])

    def _check(self, parts: Geometries, part: Ints, areas: Floats) -> None:
        """Refuse faces that do not add up to their parts, as when noding has missed a crossing."""
        errors = np.bincount(part, areas, len(parts)) - shapely.area(parts)
        wrong = np.abs(errors) > 8 * self.snap * shapely.length(parts)
        if wrong.any():
            x, y = shapely.get_coordinates(parts[wrong])[0]
            raise InputError(
                f"clean cannot overlay the polygon at ({x:.9g}, {y:.9g}) with its neighbours:"
                " round the coordinates first, or leave clean out."
            )

    def _spread(self, faces: Geometries, owner: Ints, is_loose: Flags, claims: Ints) -> None:
        """Give each loose face to the part with most of its border, first of those that held it.

        `claims` has face × parts + part, for each part that covers a face.
        """
        paths, count = Paths.of(faces), len(self.parts)
        face, beside, lengths = common_borders(
            paths, Noded.of(paths.points, paths.bounds), self.width
        )
        while True:
            waiting = is_loose[face] & (owner[face] == _NOBODY)
            face, beside, lengths = face[waiting], beside[waiting], lengths[waiting]
            keys, offered = face * count + owner[beside], owner[beside] != _NOBODY
            if (claimed := offered & np.isin(keys, claims)).any():
                offered = claimed
            if not offered.any():
                return
            keys, offer = np.unique(keys[offered], return_inverse=True)
            taken, taker = np.divmod(keys, count)
            # Ties go by place, so that the order of the rows changes nothing.
            shares = np.bincount(offer, lengths[offered]).round(9)
            order = np.lexsort((*shapely.bounds(self.parts[taker]).T, -shares, taken))
            best = order[run_bounds(taken[order])[:-1]]
            owner[taken[best]] = taker[best]

    def _faces(self, edges: Ints) -> Geometries:
        """The polygons that these distinct edges enclose. GEOS is quicker with long lines."""
        vertex = self.noded.vertex
        degree = np.bincount(np.append(vertex[edges], vertex[edges + 1]), minlength=len(vertex))
        starts = ((np.diff(edges, prepend=-2) != 1) | (degree[vertex[edges]] != 2)).nonzero()[0]
        sizes = np.diff(starts, append=len(edges)) + 1
        xy = as_xy(self.noded.points[ranges(edges[starts], sizes)])
        lines = shapely.linestrings(xy, indices=np.arange(len(sizes)).repeat(sizes))
        return shapely.get_parts(shapely.polygonize(lines))

    def _is_locked(self, faces: Geometries) -> Flags:
        reach = max(4 * self.snap, _LOCK_REACH * abs(self.width))
        return self.locks.along(faces, reach) & ~self._is_thread(faces)

    def _is_thread(self, faces: Geometries) -> Flags:
        """Whether each face is too thin for a point in it to tell which parts cover it."""
        return shapely.area(faces) < self.snap * shapely.length(faces)

    def is_wide(self, faces: Geometries) -> Flags:
        """Whether a circle as wide as the slivers may be fits in each face."""
        faces = shapely.transform(faces, lambda xy: xy / (self.width.real, self.width.imag))
        wide = shapely.area(faces) > np.pi / 4
        unsure, large = wide.copy(), faces[wide]
        unsure[wide] = (
            shapely.distance(shapely.point_on_surface(large), shapely.boundary(large)) < 0.5
        )
        wide[unsure] = ~shapely.is_empty(shapely.buffer(faces[unsure], -0.5))
        return wide


def _holders(polygons: Geometries, points: Geometries) -> tuple[Ints, Ints]:
    """Pairs of a face and a polygon that covers it, given a point inside each face."""
    polygon, face = shapely.STRtree(points).query(polygons, "intersects")
    return face, polygon
