"""The places that no warp layer may move."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import NO_POINTS, Points, bounds_from, groups_of, sizes_of
from nig_gis.core.neighbours import within
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.input.paths import LOCK
from nig_gis.curves.input.ruler import Ruler
from nig_gis.curves.shape.spline import Spline


@dataclass(frozen=True)
class Anchors:
    """What no layer may move: the slots of locked arcs, and the fixed junctions."""

    starts: Points
    stops: Points

    @classmethod
    def of(cls, start: Spline, borders: Borders, ruler: Ruler) -> "Anchors":
        fixed = ruler.to_working(borders.homes[borders.fixed])
        slots = (borders.role == LOCK).repeat(sizes_of(start.bounds))
        slots[start.bounds[1:] - 1] = False
        at = slots.nonzero()[0]
        starts = np.concatenate([start.knots[at], start.controls[at], fixed])
        return cls(starts, np.concatenate([start.controls[at], start.knots[at + 1], fixed]))

    def plus(self, starts: Points, stops: Points) -> "Anchors":
        return Anchors(np.append(self.starts, starts), np.append(self.stops, stops))

    def near(self, points: Points, reach: float) -> "Anchors":
        """Those within `reach` of the points, or all of them if they are too few to matter."""
        if 16 * len(self.starts) < len(points):
            return self
        chosen = within(self.starts, np.abs(self.stops - self.starts) + reach, points)
        return Anchors(self.starts[chosen], self.stops[chosen])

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
