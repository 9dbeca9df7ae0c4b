"""A tile's view of a layer, beyond whose rim lie borders that it does not see."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, opens_edge
from nig_gis.core.neighbours import near_any
from nig_gis.curves.input.ruler import Ruler

# Tolerances from the rim. Within this, curves would show that they are pinned there, so they wait.
MARGIN = 8.0
# And within this, what is not seen may matter, so no hairline is closed.
HEM = 4.0
# Nearer faults of the map are in what will be drawn again, and are mostly the hem's doing.
HEEDED = 6.5


@dataclass(frozen=True)
class Window:
    """All is in the working plane."""

    ruler: Ruler
    box: Floats  # left, bottom, right and top, which may be infinite
    bridges: Points  # (n, 2): the ends of long edges that run out of the box, and are not seen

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
        if len(self.bridges):
            inner = self._holds(points, 1.1 * (margin + np.abs(np.diff(self.bridges)).max()))
            edges = (clear & ~(inner & np.roll(inner, -1))).nonzero()[0]
            scales = self.ruler.scales(self.bridges.ravel()).view(np.float32).reshape(-1, 4)
            near = near_any(
                points[edges], points[edges + 1], self.bridges, margin / scales.min(axis=1)
            )
            clear[edges[near]] = False
        return clear
