"""A layer's planar graph, with the map and the areas that every drawing of it must keep."""

from dataclasses import dataclass, replace

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints
from nig_gis.core.caching import cached_property
from nig_gis.curves.graph.areas import Areas, ring_areas
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.graph.bundles import Bundles
from nig_gis.curves.graph.gaps import Gaps
from nig_gis.curves.graph.subject import Subject
from nig_gis.curves.graph.topology import Topology

# In widths. Straightening a longer ribbon as a whole would sweep it across its neighbours.
_LONGEST_RIBBON = 60.0
_SHORTEST_RIBBON = 0.3  # tolerances: a hairline would else be cut into countless spans
_FIRM_GAP = 0.4  # tolerances wide


@dataclass(frozen=True)
class Graph:
    subject: Subject
    leaders: Borders  # the arcs that are fitted: the layer's own, with each bundle as one
    bundles: Bundles | None
    path_starts: Floats  # by path: how far along it its first arc starts; empty without Z or M
    unsmoothed: Floats  # by path: the length, in tolerances, that a check forced to stay as it was
    tangled: Flags  # by path: it crosses others with no junction
    hairlines: int  # that were closed

    @property
    def borders(self) -> Borders:
        """The layer's own arcs."""
        return self.bundles.borders if self.bundles else self.leaders

    @cached_property
    def topology(self) -> Topology:
        return (
            self.subject.topology_of(self.borders, self.tangled)
            if self.bundles
            else self.leader_topology
        )

    @property
    def topology_with_points(self) -> Topology:
        """The map, in which the carried points too hold edges to their sides."""
        if (present := self.topology.present).all():
            return self.topology
        return self.subject.topology_of(self.borders, self.tangled, np.ones_like(present))

    @cached_property
    def leader_topology(self) -> Topology:
        return self.subject.topology_of(self.leaders, self.tangled)

    @cached_property
    def gaps(self) -> Gaps:
        return (
            Gaps.of(self.subject, self.borders, self.topology) if self.bundles else self.leader_gaps
        )

    @cached_property
    def leader_gaps(self) -> Gaps:
        return Gaps.of(self.subject, self.leaders, self.leader_topology)

    @cached_property
    def areas(self) -> Areas | None:
        return self.subject.areas_along(self.borders) if self.bundles else self.leader_areas

    @cached_property
    def leader_areas(self) -> Areas | None:
        """The areas between the leaders. A ring that is mostly within bundles has none there."""
        areas = self.subject.areas_along(self.leaders, *self._between_leaders)
        # The sides of a thin gap give way last, or it would bulge between its junctions.
        yielding = (self._gap_sizes[1] / _FIRM_GAP).clip(0.01, 1) ** 2
        return areas and replace(areas, softness=areas.softness * yielding)

    def ring_sizes(self, *, gaps: bool) -> tuple[Floats, Floats]:
        """By leader: the length of the shortest ring on it, and the mean width of the thinnest.

        A line counts there and back. If `gaps` count as rings, smoothing does not round them out.
        """
        subject, leaders = self.subject, self.leaders
        lengths = np.where(subject.is_smoothed, subject.lengths * (2 - subject.is_ring), np.inf)
        widths = np.where(subject.is_smoothed & ~self._between_leaders[1], subject.widths, np.inf)
        lengths, widths = leaders.least_by_arc(lengths), leaders.least_by_arc(widths)
        if gaps:
            lengths, widths = np.minimum([lengths, widths], self._gap_sizes)
        ribbons = np.maximum(_LONGEST_RIBBON * widths, np.minimum(lengths / 20, _SHORTEST_RIBBON))
        return np.minimum(lengths, ribbons), widths

    def rearranged(self, order: Ints, flip: Flags) -> "Graph":
        """The same graph with the leaders in `order`, reversed where `flip` is set."""
        graph = replace(self, leaders=self.leaders.rearranged(order, flip))
        # Fill in the cached properties that are quicker to carry over than to work out again.
        vars(graph)["leader_topology"] = self.leader_topology.rearranged(graph.leaders, order, flip)
        vars(graph)["_between_leaders"] = self._between_leaders
        return graph

    @cached_property
    def _gap_sizes(self) -> tuple[Floats, Floats]:
        return self.leader_gaps.sizes()

    @cached_property
    def _between_leaders(self) -> tuple[Floats, Flags]:
        """Each path's area without what lies within bundles, and whether that is under half."""
        areas, ruler = self.subject.areas, self.subject.ruler
        if not self.bundles:
            return areas, np.zeros(len(areas), np.bool_)
        for borders, sign in (self.borders, -1), (self.leaders, 1):
            index, bounds = borders.chained(borders.bounds)
            areas = areas + sign * ring_areas(
                ruler.to_working(borders.points)[index], bounds, ruler.globe
            )
        return areas, areas * self.subject.areas < 0.5 * self.subject.areas**2
