"""The fitted curves as polylines with few vertices, drawn more closely wherever that is asked."""

from itertools import pairwise

import numpy as np

from nig_gis.core.arrays import Flags, Ints, Points, Singles, opens_edge, ranges, sizes_of
from nig_gis.curves.draw.balance import balanced, freedom_of
from nig_gis.curves.draw.polylines import Polylines
from nig_gis.curves.draw.samples import Fineness, Samples
from nig_gis.curves.draw.vertices import vertices
from nig_gis.curves.graph.areas import Areas
from nig_gis.curves.input.paths import LOCK, SMOOTH
from nig_gis.curves.network.network import Network

_SLOTS_AT_ONCE = 400_000  # samples take far more memory than the vertices chosen from them
_SMALL_RING = 6.0  # square tolerances
_LEEWAY_KEPT = 0.35  # at each fault


class Leaders:
    """`drawn` holds the vertices as chosen, before they are pushed to keep the `areas`."""

    def __init__(
        self,
        network: Network,
        fineness: Fineness,
        areas: Areas | None,
        halves: Points | None,
        slack: Singles,
    ) -> None:
        """`halves` are the curves at every half slot, if they are already known."""
        self.network, self.fineness, self.areas = network, fineness, areas
        self._required = network.required.nonzero()[0] + 0.5
        self._leeway = network.scale.copy()  # by slot: how readily its vertices leave the curve
        self._slack = slack
        self._push = np.zeros(len(network.borders.role))
        slots = network.start.bounds
        firsts = slots.searchsorted(np.arange(0, slots[-1], _SLOTS_AT_ONCE))
        cuts = dict.fromkeys([*firsts.tolist(), len(slots) - 1])
        self.drawn = Samples.chained(
            [self._trace(np.arange(a, b), halves) for a, b in pairwise(cuts)]
        )

    def lines(self) -> tuple[Polylines, Flags | None]:
        """The pushed polylines, and the rings that still lack their area, if areas are kept."""
        drawn, points, lacking = self.drawn, self.drawn.points, None
        freedom = freedom_of(drawn, self.network.borders, self._leeway)
        if self.areas is not None:
            points, lacking = balanced(
                points, drawn.bounds, freedom, self.areas, self._push, sparing=True
            )
        source, host = self.network.source_at(drawn.parameters), np.arange(len(points))
        return Polylines(
            drawn.bounds, points, host, source, freedom, np.full(len(points), -1)
        ), lacking

    def fill_small_rings(self) -> None:
        """Give more vertices to the rings that have too few to keep their area near the curve."""
        if (areas := self.areas) is None:
            return
        drawn, borders, sizes = self.drawn, self.network.borders, sizes_of(self.drawn.bounds)
        freedom = freedom_of(drawn, borders, self._leeway)
        pushed = balanced(drawn.points, drawn.bounds, freedom, areas, self._push)[0]
        moved = np.maximum.reduceat(np.abs(pushed - drawn.points), drawn.bounds[:-1])
        far = moved > 0.6 * self.fineness.sag * self.fineness.slack
        rings = borders.paths_on(far)
        arcs = borders.arcs_of(rings & (areas.sizes < _SMALL_RING)) | far & (sizes < 12)
        arcs &= borders.role == SMOOTH
        self.split(ranges(drawn.bounds[:-1][arcs], sizes[arcs] - 1))

    def tighten(self, first: Ints, last: Ints) -> None:
        """Keep closer to the curve from each of these vertices to the other."""
        first, last = (self.drawn.parameters[each].astype(np.int64) for each in (first, last))
        self._leeway[ranges(first, last - first + 1)] *= _LEEWAY_KEPT

    def split(self, edges: Ints) -> None:
        """Put a vertex in the middle of these edges, unless they are locked."""
        drawn = self.drawn
        arcs = drawn.arcs_of(edges)
        chosen = (self.network.borders.role[arcs] != LOCK) & opens_edge(drawn.bounds)[edges]
        if chosen.any():
            arcs, edges = np.unique(arcs[chosen]), edges[chosen]
            low, high = drawn.parameters[edges], drawn.parameters[edges + 1]
            self._required = np.unique(
                np.concatenate([self._required, low, (low + high) / 2, high])
            )
            self.drawn = drawn.replaced(arcs, self._trace(arcs))

    def _trace(self, arcs: Ints, halves: Points | None = None) -> Samples:
        network, slots = self.network, self.network.start.bounds
        first, last = (self._required.searchsorted(slots[arcs + end]) for end in (0, 1))
        required = self._required[ranges(first, last - first)]
        samples = Samples.of(network, arcs, self.fineness, self._leeway, required, halves)
        return vertices(network, arcs, samples, self.fineness, required, self._leeway, self._slack)
