"""Keeping each ring's area, by pushing arcs sideways as little as will do."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, cross, ends_of
from nig_gis.core.caching import cached_property
from nig_gis.core.kernels import helper, kernel
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.input.paths import Paths

_LEAK = 20.0  # allowed errors: more needs fewer sweeps, and leaves more to the next push
_FULL_SWEEPS = 3  # over every ring, before only those that lack too much are looked at
_OVERSHOOT = 1.3  # in the later sweeps, which speeds them up among thin rings
_BLOCK = 32  # rings: a sweep skips each block whose areas have not changed since the last
AREA_PROMISE, AREA_ERROR = 1e-3, 6e-4  # of a ring: what users are told, and what a fit may keep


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
        elsewhere: Floats | float,
        allowed: Floats,
        outer: Flags,
    ) -> "Areas":
        homes = points[ends_of(borders.bounds)]
        shares = swept(points, borders.bounds, homes, globe)
        # What the shares leave out of a ring's area is the polygon of its junctions.
        corners = homes[borders.use_arc[:, None], borders.use_backward[:, None] ^ np.arange(2)]
        parts = np.add.reduceat(shares[borders.use_arc] * borders.use_sign, borders.use_bounds[:-1])
        owed = (
            wanted - elsewhere - parts - ring_areas(corners.ravel(), 2 * borders.use_bounds, globe)
        )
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
        uses = (borders.use_arc, borders.use_sign, borders.use_bounds, *self._next_uses)
        return _pressures(*uses, gain * self.softness, lacking.copy(), left, steps) * self.softness

    @cached_property
    def _next_uses(self) -> tuple[Ints, Ints]:
        """By use: the next of the same arc, in a circle, and the path of each."""
        return _circles(self.borders.use_arc, len(self.shares)), self.borders.use_path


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


@helper
def swept_by(arc: int, points: Points, bounds: Ints, homes: Points, globe: complex) -> float:
    """An arc's share of area."""
    first, last, origin = bounds[arc], bounds[arc + 1] - 1, homes[arc, 0]
    total = closing_area(homes, arc, points[first], points[last], globe)
    parallel = parallel_of(origin, globe)
    for at in range(first, last):
        total += edge_area(
            origin, parallel, points[np.uint64(at)], points[np.uint64(at + 1)], globe
        )
    return total


@kernel
def swept(points: Points, bounds: Ints, homes: Points, globe: complex) -> Floats:
    shares = np.empty(len(homes))
    for arc in range(len(homes)):
        shares[arc] = swept_by(arc, points, bounds, homes, globe)
    return shares


@kernel
def _circles(arc: Ints, arcs: int) -> Ints:
    following, latest = np.arange(len(arc)), np.full(arcs, -1)
    for use in range(len(arc)):
        before = latest[arc[use]]
        if before >= 0:
            following[use], following[before] = following[before], use
        latest[arc[use]] = use
    return following


@kernel
def _pressures(
    arc: Ints,
    sign: Floats,
    bounds: Ints,
    following: Ints,
    path: Ints,
    gain: Floats,
    lacking: Floats,
    allowed: Floats,
    sweeps: int,
) -> Floats:
    """Raise each ring's pressure in turn until it has its area, and return the net one on each arc.

    Unlike a solver for all rings at once, this lets no ring's trouble change a distant one.
    """
    inverse, leak, net = np.zeros(len(lacking)), np.zeros(len(lacking)), np.zeros(len(gain))
    for ring in range(len(lacking)):
        total = 0.0
        for use in range(bounds[ring], bounds[ring + 1]):
            total += gain[arc[use]]
        # Each ring leaks a little, by its allowed error. That bounds the pressure where two rings
        # differ by a mere sliver, and keeps its effects local, so that few sweeps are needed.
        leak[ring] = min(_LEAK * allowed[ring], 0.02 * total)
        if total < allowed[ring] < np.inf:  # no push could harm it, so it yields to thin neighbours
            leak[ring] = allowed[ring]
        inverse[ring] = 1 / (total + leak[ring]) if total > 0 and allowed[ring] < np.inf else 0.0
    stirred = np.ones(len(lacking) // _BLOCK + 1, np.bool_)  # by block of rings
    for sweep in range(sweeps):
        is_late, settled = sweep >= _FULL_SWEEPS, True
        overshoot = _OVERSHOOT if is_late else 1.0
        for block in range(len(stirred)):
            if not stirred[block]:
                continue
            stirred[block] = False
            for ring in range(block * _BLOCK, min((block + 1) * _BLOCK, len(lacking))):
                enough = allowed[ring] if is_late else 0.0
                if inverse[ring] == 0 or not abs(lacking[ring]) > enough:
                    continue
                step, settled = lacking[ring] * inverse[ring] * overshoot, False
                lacking[ring] -= step * leak[ring]
                for use in range(bounds[ring], bounds[ring + 1]):
                    net[arc[use]] += sign[use] * step
                    moved, other = sign[use] * step * gain[arc[use]], use
                    while True:
                        lacking[path[other]] -= sign[other] * moved
                        stirred[path[other] // _BLOCK] = True
                        other = following[other]
                        if other == use:
                            break
        if settled:
            break
    return net
