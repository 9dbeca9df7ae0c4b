"""What is being smoothed: a layer's paths, with their roles, areas and lengths."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, as_xy
from nig_gis.core.caching import cached_property
from nig_gis.core.neighbours import first_equal
from nig_gis.curves.graph.areas import Areas, error_scales, ring_areas
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.graph.topology import Topology
from nig_gis.curves.graph.window import HEEDED, Window
from nig_gis.curves.input.paths import SMOOTH, BarePaths
from nig_gis.curves.input.ruler import Ruler

# In steps of the coordinates' last digit.
_HAIR = 3  # edges this close count as touching
_THINNEST_RING = 4000  # rounding would change a thinner ring's area by more than is allowed


@dataclass(frozen=True)
class Excerpt:
    """What a tile must know, because its paths are fragments and some of them are drawn already."""

    window: Window | None  # unless all that is left to draw is here
    loose_ends: Flags  # (paths, 2): the path goes on from there, unseen
    is_rough: Flags  # by path: none of it will be final, so its area is only a guide
    done: Flags  # by edge
    owes: Flags  # by edge: an earlier tile has counted on where it will be drawn
    pins: Points  # the places at which a drawn stretch ends, and is to be continued
    headings: Points  # in the working plane, in which to leave each


@dataclass(frozen=True)
class Subject:
    """The paths of the layer, of those carried along, and of the locks.

    In a tile, a path may be a fragment. Its area, length and width are still the whole path's.
    """

    paths: BarePaths
    roles: Ints  # by path
    ruler: Ruler
    area_error: float  # that a ring may keep, as a share of its area; infinite if areas are free
    areas: Floats
    lengths: Floats  # in tolerances
    widths: Floats  # the mean width of a ring; infinite for other paths
    allowances: Floats  # the error in area that each may keep
    elsewhere: Floats | float = 0.0  # the part of its area that a fragment is not to enclose
    excerpt: Excerpt | None = None

    @classmethod
    def of(cls, paths: BarePaths, roles: Ints, ruler: Ruler, area_error: float) -> "Subject":
        working, bounds = ruler.to_working(paths.points), paths.bounds
        areas = ring_areas(working, bounds, ruler.globe)
        lengths = ruler.lengths_of(working, bounds)
        plain = ring_areas(working, bounds) if ruler.globe else areas
        widths = np.where(paths.is_ring, 2 * np.abs(plain) / lengths.clip(1e-300), np.inf)
        scales = error_scales(areas, paths.part, paths.is_hole).clip(1e-300)
        allowances = np.where(paths.is_ring & (roles == SMOOTH), area_error, np.inf) * scales
        return cls(paths, roles, ruler, area_error, areas, lengths, widths, allowances)

    @property
    def window(self) -> Window | None:
        return self.excerpt.window if self.excerpt else None

    def binding(self, rings: Flags) -> Flags:
        """Those of the rings whose area must be right now."""
        return rings & ~self.excerpt.is_rough if self.excerpt else rings

    def headings_at(self, places: Points) -> Points:
        """The direction in which to go on from each that is a pin, and zero for the others."""
        if not self.excerpt or not len(pins := self.excerpt.pins):
            return np.zeros(len(places), np.complex128)
        pin = first_equal(np.append(pins, places))[len(pins) :]
        return np.append(self.excerpt.headings, 0)[np.minimum(pin, len(pins))]

    def heeded(self, faults: Points) -> Points:
        """Those of these working places that are not at a tile's rim, where all is redone."""
        if not self.window or not len(faults):
            return faults
        return faults[
            self.window.clear(faults.repeat(2), 2 * np.arange(len(faults) + 1), HEEDED)[::2]
        ]

    @property
    def working(self) -> Points:
        return self.ruler.to_working(self.paths.points)

    @cached_property
    def last_digit(self) -> float:
        """The step between neighbouring numbers at the layer's coordinates, in working units."""
        xy, unit = as_xy(self.paths.points), self.ruler.unit
        largest = (np.abs(xy[:, axis]).max() for axis in range(2))
        return float(max(np.spacing(np.array([*largest])) / [unit.real, unit.imag]))

    @property
    def is_ring(self) -> Flags:
        return self.paths.is_ring

    @property
    def is_smoothed(self) -> Flags:
        return self.roles == SMOOTH

    @cached_property
    def is_polygon(self) -> Flags:
        """Whether each path is a ring of one of the layer's own polygons."""
        return (self.paths.dimension == 2) & self.is_smoothed

    @cached_property
    def too_thin(self) -> Flags:
        """The rings that could not be drawn anywhere else with the digits that there are."""
        return self.widths < _THINNEST_RING * self.last_digit

    @cached_property
    def allowed_errors(self) -> Floats:
        """By path: the error in area that it may keep."""
        return np.where(self.too_thin, np.inf, self.allowances)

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
            self.elsewhere,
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
