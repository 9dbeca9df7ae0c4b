"""From a drawing of the leaders to one of the layer's own arcs, narrowing bundles if need be."""

import numpy as np

from nig_gis.core.arrays import Ints, ends_of, least_of
from nig_gis.curves.draw.clusters import joined
from nig_gis.curves.draw.polylines import Polylines
from nig_gis.curves.draw.samples import Samples
from nig_gis.curves.draw.strands import Strands
from nig_gis.curves.graph.bundles import Bundles
from nig_gis.curves.graph.graph import Graph

_NARROWING = 0.4  # of a bundle's width, at its first fault; later ones take more
_LEAST_GAP = 8  # hairs, between strands


class Unbundling:
    def __init__(self, graph: Graph, bundles: Bundles, slots: Ints) -> None:
        """`slots` are the bounds of each leader's slots."""
        self._graph, self._ends = graph, ends_of(slots)
        self._given = graph.subject.ruler.to_working(graph.leaders.points)
        self._strands = Strands.of(bundles, graph.leaders, self._given)
        self._widths = np.ones(slots[-1])  # by knot: the share of a bundle's width that it keeps
        self._faults = np.zeros(len(graph.leaders.fixed), np.int64)  # by junction

    def arcs(self, leaders: Polylines, drawn: Samples) -> Polylines:
        graph, junction = self._graph, self._graph.leaders.junction
        at_junctions = least_of(len(self._faults), junction, self._widths[self._ends])
        self._widths[self._ends] = at_junctions[junction]
        widths = np.interp(drawn.parameters, np.arange(len(self._widths)), self._widths)
        beside = self._strands.beside(
            leaders, graph.leaders.bounds, widths, _LEAST_GAP * graph.topology.hair
        )
        return joined(
            graph, self._strands, beside, self._given, leaders, self._faults, at_junctions
        )

    def mend(self, drawn: Samples, vertices: Ints) -> None:
        """Narrow the bundles, and draw the clusters exactly, at these of the leaders' vertices."""
        junction = np.full(len(drawn.points), -1)
        junction[ends_of(drawn.bounds)] = self._graph.leaders.junction
        self._faults[junction[vertices][junction[vertices] >= 0]] += 1
        parameters = drawn.parameters[vertices]
        knots = np.append(np.floor(parameters), np.ceil(parameters)).astype(np.int64)
        self._widths[knots] *= _NARROWING * np.sqrt(self._widths[knots])
