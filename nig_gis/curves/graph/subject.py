"""What is being smoothed: a layer's paths, with their roles, areas and lengths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from nig_gis.core.arrays import Flags, Floats, Ints, Points
from nig_gis.curves.graph.areas import Areas, error_scales, ring_areas
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.input.paths import SMOOTH, Paths
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.shape.outlines import edges_of


@dataclass(frozen=True)
class Subject:
    """The paths of the layer, then of those carried along, then of the locks."""

    paths: Paths
    roles: Ints  # by path
    ruler: Ruler
    area_error: float  # that a ring may keep, as a share of its area; infinite if areas are free

    @property
    def working(self) -> Points:
        return self.ruler.to_working(self.paths.points)

    @cached_property
    def is_ring(self) -> Flags:
        """Whether each path encloses an area: a polygon's ring, or a closed, simple line."""
        paths = self.paths
        is_ring, lines = paths.dimension == 2, paths.dimension == 1
        is_ring[lines] = shapely.is_ring(paths.parts[paths.part[lines]])
        return is_ring

    @cached_property
    def areas(self) -> Floats:
        return ring_areas(self.working, self.paths.bounds)

    @cached_property
    def lengths(self) -> Floats:
        """The length of each path, in tolerances."""
        working = self.working
        edges = self.ruler.measured(edges_of(working, self.paths.bounds), working)
        return np.add.reduceat(np.abs(edges), self.paths.bounds[:-1])

    @cached_property
    def allowed_errors(self) -> Floats:
        """By path: the error in area that it may keep."""
        scales = error_scales(self.areas, self.paths.part, self.paths.is_hole).clip(1e-300)
        return np.where(self.is_ring & (self.roles == SMOOTH), self.area_error, np.inf) * scales

    def outer_arcs(self, borders: Borders) -> Flags:
        """The arcs that have a polygon on one side only."""
        counted = ((self.paths.dimension == 2) & (self.roles == SMOOTH))[borders.use_path]
        return np.bincount(borders.use_arc[counted], minlength=len(borders.role)) == 1

    def shortest_rings(self, borders: Borders) -> Floats:
        """By arc: the length of the shortest ring on it. A line counts there and back."""
        return self._least(borders, self.lengths * (2 - self.is_ring))

    def narrowest_rings(self, borders: Borders) -> Floats:
        """By arc: the mean width of the thinnest ring on it."""
        return self._least(
            borders,
            np.where(self.is_ring, 2 * np.abs(self.areas) / self.lengths.clip(1e-300), np.inf),
        )

    def _least(self, borders: Borders, values: Floats) -> Floats:
        least = np.full(len(borders.role), np.inf)
        np.minimum.at(
            least, borders.use_arc, np.where(self.roles == SMOOTH, values, np.inf)[borders.use_path]
        )
        return least

    def areas_along(self, borders: Borders) -> Areas | None:
        """The areas to keep, if any are."""
        if self.area_error == np.inf:
            return None
        working = self.ruler.to_working(borders.points)
        return Areas.of(borders, working, self.areas, self.allowed_errors, self.outer_arcs(borders))
