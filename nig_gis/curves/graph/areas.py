"""Keeping each ring's area, by pushing arcs sideways as little as will do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, cross
from nig_gis.core.kernels import helper, kernel
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.input.paths import Paths

_LEAK = 20.0
AREA_ERROR = 6e-4  # the promise is 1e-3


@dataclass(frozen=True)
class Areas:
    """Signed areas in the working plane, weighted to be those on the ground if it is in degrees.

    An arc's share is the area that it sweeps as seen from its first junction's home, closed to its
    last one's. Changes in those shares add up to the change of every ring, however junctions move.
    """

    borders: Borders
    globe: complex  # as `Ruler.globe`
    homes: Points  # (arcs, 2)
    shares: Floats  # of the input's arcs
    owed: Floats  # by path: what snapping took from it
    allowed: Floats  # by path: the error that it may keep, or infinity
    sizes: Floats  # by path: its area, or infinity if that is free
    softness: Floats  # by arc

    @classmethod
    def of(
        cls,
        borders: Borders,
        points: Points,
        globe: complex,
        wanted: Floats,
        allowed: Floats,
        outer: Flags,
    ) -> "Areas":
        homes = points[np.column_stack([borders.bounds[:-1], borders.bounds[1:] - 1])]
        shares = swept(points, borders.bounds, homes, globe)
        # What the shares leave out of a ring's area is the polygon of its junctions.
        corners = homes[borders.use_arc, borders.use_backward.astype(np.int64)]
        parts = np.add.reduceat(shares[borders.use_arc] * borders.use_sign, borders.use_bounds[:-1])
        owed = wanted - parts - ring_areas(corners, borders.use_bounds, globe)
        sizes = np.where(allowed < np.inf, np.abs(wanted), np.inf)
        # Inner borders give way first, so that an outline does not show where they meet it.
        return cls(borders, globe, homes, shares, owed, allowed, sizes, np.where(outer, 1.0, 6.0))

    def lacking(self, shares: Floats) -> Floats:
        """By path: the area that it lacks if the arcs have these shares."""
        borders = self.borders
        change = (self.shares - shares)[borders.use_arc] * borders.use_sign
        return np.add.reduceat(change, borders.use_bounds[:-1]) + self.owed

    def lacking_on(self, points: Points, bounds: Ints) -> Floats:
        """By path: the area that it lacks on these polylines along the arcs."""
        return self.lacking(swept(points, bounds, self.homes, self.globe))

    def misshapen(self, points: Points, bounds: Ints, share: float) -> Flags:
        """The arcs of the rings whose area is off by more than `share` on these polylines."""
        return self.borders.arcs_of(np.abs(self.lacking_on(points, bounds)) > share * self.sizes)

    def pushes(self, lacking: Floats, gain: Floats, slack: float = 0.0, steps: int = 400) -> Floats:
        """By arc: the push to its right that makes up what is lacking, if one unit adds `gain`.

        A ring may be left lacking a strip `slack` wide, for a later push to make up.
        """
        borders, left = self.borders, 0.3 * self.allowed
        if slack:
            left = np.maximum(left, slack * np.minimum(np.sqrt(self.sizes), self.sizes))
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


def row_areas(paths: Paths, areas: Floats) -> Floats:
    """Each row's area, from those of its paths."""
    signs = np.where(paths.is_hole, -1.0, 1.0) * (paths.dimension == 2)
    return np.bincount(paths.row, signs * np.abs(areas), len(paths.geometries)).astype(np.float64)


def ring_areas(points: Points, bounds: Ints, globe: complex = 0j) -> Floats:
    return swept(points, bounds, points[bounds[:-1]].repeat(2).reshape(-1, 2), globe)


@helper
def ground_weight(point: complex, globe: complex) -> float:
    """The ground area of a unit square here, against that of one on the equator."""
    square = (globe.real + globe.imag * point.imag) ** 2  # the cosine's series is the quicker
    return max(1 - square * (1 / 2 - square * (1 / 24 - square * (1 / 720 - square / 40320))), 0.0)


@helper
def parallel_of(origin: complex, globe: complex) -> complex:
    """The cosine of the origin's latitude, plus i times its sine."""
    latitude = globe.real + globe.imag * origin.imag
    return complex(np.cos(latitude), np.sin(latitude)) if globe.imag else 1 + 0j


@helper
def edge_area(origin: complex, parallel: complex, a: complex, b: complex, globe: complex) -> float:
    """What the edge a–b adds to the area of a ring. `origin` is near the ring, for precision."""
    if not globe.imag:
        return cross(a - origin, b - origin) / 2
    # Over an edge, the mean of sin(latitude) − sin(origin's latitude), with no digits cancelled.
    half = globe.imag * (b.imag - a.imag) / 2
    rise = globe.imag * ((a.imag - origin.imag) + (b.imag - origin.imag)) / 2
    if abs(rise) < 0.1:
        square = rise * rise
        sine = rise * (1 - square * (1 / 6 - square * (1 / 120 - square / 5040)))
        versine = square * (1 / 2 - square * (1 / 24 - square / 720))
    else:
        sine, versine = np.sin(rise), 1 - np.cos(rise)
    mean = parallel.real * sine - parallel.imag * versine
    shortfall = (
        np.sin(half) / half - 1 if abs(half) > 0.01 else half * half * (half * half / 120 - 1 / 6)
    )
    mean += (parallel.imag + mean) * shortfall
    return (a.real - b.real) * mean / globe.imag


@helper
def closing_area(homes: Points, arc: int, start: complex, stop: complex, globe: complex) -> float:
    """What leads from an arc's `stop` back to its `start`, by way of its junctions' homes."""
    first, last = homes[arc, 0], homes[arc, 1]
    parallel, area = parallel_of(first, globe), 0.0
    for a, b in (stop, last), (last, first), (first, start):
        area += edge_area(first, parallel, a, b, globe)
    return area


@kernel
def swept(points: Points, bounds: Ints, homes: Points, globe: complex) -> Floats:
    shares = np.empty(len(homes))
    for arc in range(len(homes)):
        first, last = bounds[arc], bounds[arc + 1] - 1
        total = closing_area(homes, arc, points[first], points[last], globe)
        parallel = parallel_of(homes[arc, 0], globe)
        for at in range(first, last):
            total += edge_area(homes[arc, 0], parallel, points[at], points[at + 1], globe)
        shares[arc] = total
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
        if total < allowed[ring] < np.inf:  # no push could harm it, so it yields to thin neighbours
            leak[ring] = allowed[ring]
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
