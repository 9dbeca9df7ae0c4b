"""Keeping each ring's area, by pushing arcs sideways as little as will do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, cross
from nig_gis.core.kernels import kernel
from nig_gis.curves.graph.borders import Borders

_LEAK = 20.0
AREA_ERROR = 6e-4  # the promise is 1e-3


@dataclass(frozen=True)
class Areas:
    """Signed areas in the working plane.

    An arc's share is the area that it sweeps as seen from its first junction's home, closed to its
    last one's. Changes in those shares add up to the change of every ring, however junctions move.
    """

    borders: Borders
    homes: Points  # (arcs, 2)
    shares: Floats  # of the input's arcs
    owed: Floats  # by path: what snapping took from it
    allowed: Floats  # by path: the error that it may keep, or infinity
    sizes: Floats  # by path: its area, or infinity if that is free
    softness: Floats  # by arc

    @classmethod
    def of(
        cls, borders: Borders, points: Points, wanted: Floats, allowed: Floats, outer: Flags
    ) -> "Areas":
        homes = points[np.column_stack([borders.bounds[:-1], borders.bounds[1:] - 1])]
        shares = swept(points, borders.bounds, homes)
        # What the shares leave out of a ring's area is the polygon of its junctions.
        corners = homes[borders.use_arc, borders.use_backward.astype(np.int64)]
        corners -= corners[borders.use_bounds[:-1]][borders.use_path]
        chords = (homes[:, 1] - homes[:, 0])[borders.use_arc] * borders.use_sign
        parts = shares[borders.use_arc] * borders.use_sign + (corners.conjugate() * chords).imag / 2
        owed = wanted - np.add.reduceat(parts, borders.use_bounds[:-1])
        sizes = np.where(allowed < np.inf, np.abs(wanted), np.inf)
        # Inner borders give way first, so that an outline does not show where they meet it.
        return cls(borders, homes, shares, owed, allowed, sizes, np.where(outer, 1.0, 6.0))

    def lacking(self, shares: Floats) -> Floats:
        """By path: the area that it lacks if the arcs have these shares."""
        borders = self.borders
        change = (self.shares - shares)[borders.use_arc] * borders.use_sign
        return np.add.reduceat(change, borders.use_bounds[:-1]) + self.owed

    def misshapen(self, points: Points, bounds: Ints, share: float) -> Flags:
        """The arcs of the rings whose area is off by more than `share` on these polylines."""
        return self.arcs_of(
            np.abs(self.lacking(swept(points, bounds, self.homes))) > share * self.sizes
        )

    def arcs_of(self, paths: Flags) -> Flags:
        arcs = np.zeros(len(self.shares), np.bool_)
        arcs[self.borders.use_arc[paths[self.borders.use_path]]] = True
        return arcs

    def pushes(self, lacking: Floats, gain: Floats, slack: float = 0.0, steps: int = 400) -> Floats:
        """By arc: the push to its right that makes up what is lacking, if one unit adds `gain`.

        A ring may be left lacking `slack` times the root of its area, for a later push to make up.
        """
        borders, left = self.borders, 0.6 * self.allowed
        if slack:
            left = np.maximum(left, slack * np.sqrt(self.sizes))
        arcs, use_arc = self._in_ring_order
        uses = (use_arc, borders.use_sign, borders.use_bounds)
        pushes = np.empty(len(gain))
        pushes[arcs] = _pressures(*uses, (gain * self.softness)[arcs], lacking.copy(), left, steps)
        return pushes * self.softness

    @cached_property
    def _in_ring_order(self) -> tuple[Ints, Ints]:
        """The arcs in the order of their last use, which suits the cache, and each use's arc."""
        use_arc, last = self.borders.use_arc, np.empty(len(self.shares), np.int64)
        last[use_arc] = np.arange(len(use_arc))
        is_last = last[use_arc] == np.arange(len(use_arc))
        return use_arc[is_last], (is_last.cumsum() - 1)[last[use_arc]].astype(np.uint32)


def error_scales(areas: Floats, part: Ints, is_hole: Flags) -> Floats:
    """The area against which each ring's error counts: less if it bounds a thin polygon."""
    size = np.abs(areas)
    net = np.bincount(part, np.where(is_hole, -size, size))
    share = np.abs(net) / np.maximum(np.bincount(part, size), 1e-300)
    return size * share[part]


def ring_areas(points: Points, bounds: Ints) -> Floats:
    return swept(points, bounds, points[bounds[:-1]].repeat(2).reshape(-1, 2))


@kernel
def swept(points: Points, bounds: Ints, homes: Points) -> Floats:
    shares = np.empty(len(homes))
    for arc in range(len(homes)):
        origin, last = homes[arc, 0], bounds[arc + 1] - 1
        total = cross(points[last] - origin, homes[arc, 1] - origin)
        for at in range(bounds[arc], last):
            total += cross(points[at] - origin, points[at + 1] - origin)
        shares[arc] = total / 2
    return shares


@kernel
def _pressures(
    arc: Ints,
    sign: Floats,
    bounds: Ints,
    gain: Floats,
    lacking: Floats,
    allowed: Floats,
    steps: int,
) -> Floats:
    """Find each ring's pressure by conjugate gradients, and return the net one on each arc."""
    rings = len(lacking)
    inverse, direction, effect = np.zeros(rings), np.zeros(rings), np.zeros(rings)
    leak = np.zeros(rings)
    net, step_net = np.zeros(len(gain)), np.zeros(len(gain))
    for ring in range(rings):
        total = 0.0
        for use in range(bounds[ring], bounds[ring + 1]):
            total += gain[arc[use]]
        # Each ring leaks a little, by its allowed error. That bounds the pressure where two rings
        # differ by a mere sliver, and keeps its effects local, so that few steps are needed.
        leak[ring] = min(_LEAK * allowed[ring], 0.02 * total)
        inverse[ring] = 1 / (total + leak[ring]) if total > 0 and allowed[ring] < np.inf else 0.0
    previous = np.inf
    for _ in range(steps):
        size, done = 0.0, True
        for ring in range(rings):
            size += lacking[ring] ** 2 * inverse[ring]
            done &= (abs(lacking[ring]) <= allowed[ring]) | (inverse[ring] == 0)
        if done:
            break
        for each in range(len(gain)):
            step_net[each] = 0.0
        for ring in range(rings):
            direction[ring] = lacking[ring] * inverse[ring] + size / previous * direction[ring]
            for use in range(bounds[ring], bounds[ring + 1]):
                step_net[arc[use]] += sign[use] * direction[ring]
        curvature = 0.0
        for ring in range(rings):
            total = leak[ring] * direction[ring]
            for use in range(bounds[ring], bounds[ring + 1]):
                total += sign[use] * gain[arc[use]] * step_net[arc[use]]
            effect[ring] = total
            curvature += total * direction[ring]
        if not curvature > 0:
            break
        previous, step = size, size / curvature
        for ring in range(rings):
            lacking[ring] -= step * effect[ring]
        for each in range(len(gain)):
            net[each] += step * step_net[each]
    return net
