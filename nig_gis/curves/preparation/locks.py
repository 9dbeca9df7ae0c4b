"""Which shapes lie along a lock, and so are left as they are."""

from dataclasses import dataclass

import numpy as np
import shapely

from nig_gis.core.arrays import Flags, Floats, as_xy, opens_edge, sizes_of
from nig_gis.core.geometries import Geometries
from nig_gis.curves.input.paths import Paths

_SHORTEST_RUN = 4  # reaches: a lock that is near for less only touches


@dataclass(frozen=True)
class Locks:
    edges: Floats  # by edge: two ends, which are one for a point

    @classmethod
    def of(cls, lock: Geometries | None) -> "Locks":
        if lock is None or not shapely.get_num_coordinates(lock).any():
            return NO_LOCKS
        paths = Paths.of(lock)
        opens = opens_edge(paths.bounds)
        first = (opens | (sizes_of(paths.bounds) == 1).repeat(sizes_of(paths.bounds))).nonzero()[0]
        xy = as_xy(paths.points)
        return cls(np.stack([xy[first], xy[first + opens[first]]], axis=1))

    def __bool__(self) -> bool:
        return len(self.edges) > 0

    def near(self, shapes: Geometries, reach: float) -> Flags:
        found = np.zeros(len(shapes), np.bool_)
        found[shapely.STRtree(self._lines(shapes, reach)).query(shapes, "dwithin", reach)[0]] = True
        return found

    def along(self, shapes: Geometries, reach: float) -> Flags:
        """Whether a lock runs along each shape, or through it, or lies in it."""
        lines, found = self._lines(shapes, reach), np.zeros(len(shapes), np.bool_)
        shape, line = shapely.STRtree(lines).query(shapes, "dwithin", reach)
        touched, own = np.unique(shape, return_inverse=True)
        widened = shapely.buffer(shapes[touched], reach, quad_segs=1)[own]
        inside = shapely.length(shapely.intersection(widened, lines[line]))
        enough = np.minimum(_SHORTEST_RUN * reach, 0.99 * shapely.length(lines[line]))
        found[shape[inside >= enough]] = True
        return found

    def _lines(self, shapes: Geometries, reach: float) -> Geometries:
        if not (self and len(shapes)):
            return np.empty(0, object)
        low, high = shapely.total_bounds(shapes).reshape(2, 2)
        meets = (self.edges.min(axis=1) <= high + reach) & (self.edges.max(axis=1) >= low - reach)
        edges = self.edges[meets.all(axis=1)]
        is_point = (edges[:, 0] == edges[:, 1]).all(axis=1)
        return np.where(is_point, shapely.points(edges[:, 0]), shapely.linestrings(edges))


NO_LOCKS = Locks(np.empty((0, 2, 2)))
