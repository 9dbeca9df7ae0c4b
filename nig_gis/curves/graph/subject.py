"""What is being smoothed: a layer's paths, with their roles, areas and lengths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from nig_gis.core.arrays import Flags, Floats, Ints, Points, as_xy, edges_of
from nig_gis.curves.graph.areas import Areas, error_scales, ring_areas
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.graph.topology import Topology
from nig_gis.curves.input.paths import SMOOTH, Paths
from nig_gis.curves.input.ruler import Ruler

# In steps of the coordinates' last digit.
_HAIR = 3  # edges this close count as touching
_THINNEST_RING = 4000  # rounding would change a thinner ring's area by more than is allowed


@dataclass(frozen=True)
class Subject:
    """The paths of the layer, then of those carried along, then of the locks."""

    paths: Paths
    roles: Ints  # by path
    ruler: Ruler
    area_error: float  # that a ring may keep, as a share of its area; infinite if areas are free
    due: Flags | bool = True  # by path: it is not merely a neighbour in another's turn

    @property
    def working(self) -> Points:
        return self.ruler.to_working(self.paths.points)

    @cached_property
    def last_digit(self) -> float:
        """The step between neighbouring numbers at the layer's coordinates, in working units."""
        xy, unit = as_xy(self.paths.points), self.ruler.unit
        largest = (np.abs(xy[:, axis]).max() for axis in range(2))
        return float(max(np.spacing(np.array([*largest])) / [unit.real, unit.imag]))

    @cached_property
    def is_ring(self) -> Flags:
        """Whether each path encloses an area: a polygon's ring, or a closed, simple line."""
        paths = self.paths
        is_ring, lines = paths.dimension == 2, paths.dimension == 1
        is_ring[lines] = shapely.is_ring(paths.parts[paths.part[lines]])
        return is_ring

    @property
    def is_smoothed(self) -> Flags:
        return self.roles == SMOOTH

    @cached_property
    def is_polygon(self) -> Flags:
        """Whether each path is a ring of one of the layer's own polygons."""
        return (self.paths.dimension == 2) & self.is_smoothed

    @cached_property
    def areas(self) -> Floats:
        return ring_areas(self.working, self.paths.bounds, self.ruler.globe)

    @cached_property
    def lengths(self) -> Floats:
        """The length of each path, in tolerances."""
        working = self.working
        edges = self.ruler.measured(edges_of(working, self.paths.bounds), working)
        return np.add.reduceat(np.abs(edges), self.paths.bounds[:-1])

    @cached_property
    def widths(self) -> Floats:
        """The mean width of each ring; infinite for other paths."""
        areas = ring_areas(self.working, self.paths.bounds) if self.ruler.globe else self.areas
        return np.where(self.is_ring, 2 * np.abs(areas) / self.lengths.clip(1e-300), np.inf)

    @cached_property
    def too_thin(self) -> Flags:
        """The rings that could not be drawn anywhere else with the digits that there are."""
        return self.widths < _THINNEST_RING * self.last_digit

    @cached_property
    def allowed_errors(self) -> Floats:
        """By path: the error in area that it may keep."""
        scales = error_scales(self.areas, self.paths.part, self.paths.is_hole).clip(1e-300)
        kept = self.is_ring & self.is_smoothed & ~self.too_thin
        return np.where(kept, self.area_error, np.inf) * scales

    def outer_arcs(self, borders: Borders) -> Flags:
        """The arcs that have a polygon on one side only."""
        counted = self.is_polygon[borders.use_path]
        return np.bincount(borders.use_arc[counted], minlength=len(borders.role)) == 1

    def areas_along(
        self, borders: Borders, wanted: Floats | None = None, free: Flags | bool = False
    ) -> Areas | None:
        """The areas to keep, if any are: the paths' own unless others are `wanted`."""
        if self.area_error == np.inf:
            return None
        return Areas.of(
            borders,
            self.ruler.to_working(borders.points),
            self.ruler.globe,
            self.areas if wanted is None else wanted,
            np.where(free, np.inf, self.allowed_errors),
            self.outer_arcs(borders),
        )

    def topology_of(
        self, borders: Borders, tangled: Flags, present: Flags | None = None
    ) -> Topology:
        """The map that the arcs form in the working plane, or the `present` ones alone."""
        present = ~borders.loose_points if present is None else present
        topology = Topology.of(borders, self.is_ring, tangled, present)
        return topology.mapped(self.ruler.to_working, _HAIR * self.last_digit)
