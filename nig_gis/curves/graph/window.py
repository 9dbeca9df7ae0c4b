"""A tile's view of a layer, beyond whose rim lie borders that it does not see."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, opens_edge
from nig_gis.core.neighbours import near_pairs
from nig_gis.curves.input.ruler import Ruler

# Tolerances from the rim. Within this, curves would show that they are pinned there, so they wait.
MARGIN = 8.0
# And within this, what is not seen may matter, so no fault is heeded.
HEM = 4.0
_SHORT_BRIDGE = 2.0  # tolerances: it lies well within the hem
_BESIDE = 0.015  # tolerances: about the widest hairline


@dataclass(frozen=True)
class Window:
    """All is in the working plane."""

    ruler: Ruler
    box: Floats  # left, bottom, right and top, which may be infinite
    bridges: Points  # (n, 2): the ends of the edges that run out of the box, and are not seen
    is_raw: Flags  # by bridge: it is still to be drawn

    def _holds(self, points: Points, margin: float) -> Flags:
        """Whether each point lies so many tolerances inside the rim."""
        left, bottom, right, top = self.box
        scales = 1 + 1j if self.ruler.uniform else self.ruler.scales(points)
        x, y, across, up = points.real, points.imag, margin / scales.real, margin / scales.imag
        return (x >= left + across) & (x <= right - across) & (y >= bottom + up) & (y <= top - up)

    def clear(self, points: Points, bounds: Ints, margin: float) -> Flags:
        """By edge: whether it keeps so many tolerances from the rim, and from the bridges."""
        clear = self._holds(points, margin)
        clear[:-1] &= clear[1:]
        clear &= opens_edge(bounds)
        long = self.bridges[self._lengths > _SHORT_BRIDGE]
        clear[self._near(points, clear.nonzero()[0], long, margin)] = False
        return clear

    def beside_bridges(self, points: Points, bounds: Ints) -> Flags:
        """The edges that run along a raw bridge, as where only one neighbour has a vertex.

        They seem to have nothing on that side, and area lost to it could never be made up.
        """
        beside = np.zeros(len(points), np.bool_)
        edges = self._outer(points, opens_edge(bounds).nonzero()[0], self.bridges, 0.0)
        middles = ((points[edges] + points[edges + 1]) / 2).repeat(2)
        found = self._near(middles, 2 * np.arange(len(edges)), self.bridges[self.is_raw], _BESIDE)
        beside[edges[found // 2]] = True
        return beside

    @property
    def _lengths(self) -> Floats:
        starts, stops = self.bridges.T
        return np.abs(self.ruler.measured(stops - starts, starts.copy()))

    def _outer(self, points: Points, edges: Ints, bridges: Points, margin: float) -> Ints:
        """Those of the edges that are near enough to the rim for one of the bridges to matter."""
        inner = self._holds(points, 1.1 * (margin + np.abs(np.diff(bridges)).max(initial=0)))
        return edges[~(inner[edges] & inner[edges + 1])]

    def _near(self, points: Points, edges: Ints, bridges: Points, margin: float) -> Ints:
        """Those of the edges that come within so many tolerances of one of the bridges."""
        if not len(bridges):
            return edges[:0]
        edges = self._outer(points, edges, bridges, margin)
        ends = np.append(points[np.column_stack([edges, edges + 1])], bridges)
        scales = self.ruler.scales(bridges.ravel()).view(np.float32).reshape(-1, 4).min(axis=1)
        reach = np.append(np.zeros(len(edges)), margin / scales).repeat(2)
        pairs = near_pairs(ends, np.arange(0, len(ends), 2), reach, new=reach > 0) // 2
        near = pairs[pairs.max(axis=1) >= len(edges)].min(axis=1)
        return edges[near[near < len(edges)]]
