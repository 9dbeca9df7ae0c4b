"""The places that no warp layer may move."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import NO_POINTS, Points, bounds_from, groups_of, opens_edge, sizes_of
from nig_gis.core.neighbours import within
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.input.paths import LOCK
from nig_gis.curves.input.ruler import Ruler


@dataclass(frozen=True)
class Anchors:
    """What no layer may move: the edges of locked arcs, and the fixed junctions."""

    starts: Points
    stops: Points
    zero: complex = 0j  # on which the layers' grids hang

    @classmethod
    def of(cls, borders: Borders, ruler: Ruler) -> "Anchors":
        edges = (
            (borders.role == LOCK).repeat(sizes_of(borders.bounds)) & opens_edge(borders.bounds)
        ).nonzero()[0]
        ends = (
            np.append(borders.points[edges + end], borders.homes[borders.fixed]) for end in (0, 1)
        )
        starts, stops = map(ruler.to_working, ends)
        return cls(starts, stops, ruler.zero)

    def plus(self, starts: Points, stops: Points) -> "Anchors":
        return Anchors(np.append(self.starts, starts), np.append(self.stops, stops), self.zero)

    def near(self, points: Points, reach: float) -> "Anchors":
        """The stretches of them within about `reach` of the points."""
        bounds = bounds_from(
            (np.abs(self.stops - self.starts) / max(reach, 1)).astype(np.int64) + 1
        )
        own = groups_of(bounds)
        steps = (self.stops - self.starts)[own] / sizes_of(bounds)[own]
        starts = self.starts[own] + steps * (np.arange(len(own)) - bounds[own])
        chosen = (
            within(starts, np.abs(steps) + reach, points)
            if 16 * len(own) > len(points)
            else slice(None)
        )
        return Anchors(starts[chosen], (starts + steps)[chosen], self.zero)

    def points(self, spacing: float) -> Points:
        """Points that come within a quarter of `spacing` of every anchor."""
        if not len(self.starts):
            return NO_POINTS
        steps = self.stops - self.starts
        bounds = bounds_from((np.abs(steps) * (2.02 / spacing)).astype(np.int64) + 1)
        own = groups_of(bounds)
        return self.starts[own] + steps[own] * (
            (np.arange(len(own)) - bounds[own] + 0.5) / sizes_of(bounds)[own]
        )
