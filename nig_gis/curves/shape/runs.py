"""Straight runs in a staircase of cell edges, at any angle, and the line that each follows.

A run is straight if one line passes within half a band of all its vertices, along each axis. With
a band of one cell, that is a line between the same cell centres. It exists if some heading leads
from every vertex to within a band of every later one.

A heading is an angle in quarter turns, measured round a diamond to spare the arctangent.
"""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    cross,
    dot,
    groups_of,
    norm,
    times,
    unit,
)
from nig_gis.core.caching import cached_property
from nig_gis.core.kernels import helper, kernel, over_groups, over_ranges

_MOST_EDGES = 512  # of a run: longer ones save a vertex, but their cost grows as the square
# In runs, for each band of root-sum-square misfit. More breaks runs nearer to the true corners,
# but cuts a wall that is just off an axis into its steps.
_COST_OF_MISFIT = 0.25
_SEAM = 2  # runs on each side of a ring's start, which are found again
# A corner can lie beside the middle of an edge at which the staircase turns back, so a run may stop
# up to this many cells from such an edge's ends. More finds flatter corners, slowly.
_INTO_APEX = 6
_ROOMY_BAND = 1.2  # cells: a wider band holds such an edge, and stops would swallow short walls


def with_stops(steps: Points, bounds: Ints, band: float) -> tuple[Points, Ints, Ints]:
    """Cut edges wherever a run may stop. Also returns the given point nearest to each new one."""
    cells = np.rint(np.abs(steps)).astype(np.int64).clip(1)
    onward = (np.roll(steps, 1) * np.roll(steps, -1).conjugate()).real > 0
    reach = np.where(onward | (band > _ROOMY_BAND), 0, _INTO_APEX)
    pieces = np.minimum(cells, 2 * reach + 1)
    place = bounds_from(pieces)
    edge = groups_of(place)
    rank, reach = np.arange(len(edge)) - place[edge], reach[edge]
    lengths = 1 + (cells - pieces)[edge] * (rank == reach)
    return (steps / cells)[edge] * lengths, place[bounds], edge + (2 * rank > pieces[edge])


def straight_runs(
    steps: Points, bounds: Ints, chosen: Flags, loops: Flags, band: float
) -> tuple[Ints, Flags]:
    """Cut the chosen polylines, given as their edges in cells, into the fewest straight runs.

    Returns the points in an order that starts each of the `loops` with a run, and marks those in
    that order at which a run starts.
    """
    order, opens = np.arange(len(steps)), np.zeros(len(steps), np.bool_)
    over_groups(_cut, bounds, steps, bounds, chosen, loops, band, order, opens)
    return order, opens


@dataclass(frozen=True)
class Runs:
    """Stretches of staircases, in cells."""

    points: Points
    first: Ints
    last: Ints
    band: float
    limits: Points  # (runs, 2): the most clockwise direction that fits, and the least; else zero
    direction: Points

    @classmethod
    def of(cls, points: Points, first: Ints, last: Ints, band: float) -> "Runs":
        limits = np.zeros((len(first), 2), np.complex128)
        direction = np.empty(len(first), np.complex128)
        over_ranges(_aim, len(first), points, first, last, band, limits, direction, grain=1 << 13)
        return cls(points, first, last, band, limits, direction)

    @classmethod
    def between_corners(cls, points: Points, first: Ints, last: Ints, band: float) -> "Runs":
        """Like `of`, less what end edges may have of the next runs, where that bends these."""
        runs = cls.of(points.copy(), first, last, band)
        for ends in [first], [last], [first, last]:
            bent, shorter = (~runs.is_straight).nonzero()[0], points.copy()
            for end in ends:
                edge = points[end + (1 if end is first else -1)] - points[end]
                shorter[end] += edge * np.minimum(0.5, _INTO_APEX / np.abs(edge).clip(1))
            tried = cls.of(shorter, first[bent], last[bent], band)
            runs.limits[bent], runs.direction[bent] = tried.limits, tried.direction
            for end in first[bent], last[bent]:
                runs.points[end] = shorter[end]
        return runs

    @property
    def is_straight(self) -> Flags:
        return self.limits[:, 0] != 0

    @cached_property
    def lengths(self) -> Floats:
        """In bands."""
        return np.abs(self.points[self.last] - self.points[self.first]) / self.band

    def admit(self, directions: Points) -> Flags:
        """Whether a line in each of these directions would fit."""
        sides = (self.limits.conjugate() * directions[:, None]).imag
        return (sides[:, 0] > 0) & (sides[:, 1] < 0)

    def lines(self) -> tuple[Floats, Floats]:
        """How far left each line lies of its run's two ends, and the run's middle of its line."""
        offsets, bows = np.empty((len(self.first), 2)), np.empty(len(self.first))
        arrays = (self.points, self.first, self.last, self.direction, self.band, offsets, bows)
        over_ranges(_place, len(bows), *arrays, grain=1 << 14)
        return offsets, bows


@helper
def _headings(vector: complex, band: float, near: float) -> tuple[float, float]:
    """The range of headings, on the lap of `near`, that lead to within a band of a vector's end."""
    x, y, quarter = vector.real, vector.imag, 0.0
    if abs(y) > abs(x):
        x, y, quarter = y, -x, 1.0
    if x < 0:
        x, y, quarter = -x, -y, quarter + 2
    if x <= band:
        return -np.inf, np.inf
    quarter += 4 * np.rint((near - quarter) / 4)
    low, high = y - band, y + band
    return (
        quarter + low / (x + np.copysign(band, low) + abs(low)),
        quarter + high / (x - np.copysign(band, high) + abs(high)),
    )


@helper
def _heading(vector: complex) -> float:
    return _headings(vector, 0.0, 0.0)[0] if vector else 0.0


@helper
def _direction(heading: float) -> complex:
    heading = (heading + 1) % 4 - 1
    rise = heading if heading < 1 else 2 - heading
    return unit(complex(np.copysign(1 - abs(rise), 1 - heading), rise))


@helper
def _moments(a: complex, b: complex) -> tuple[float, complex, complex, float]:
    """The integrals of 1, 2z, 3z² and 3|z|² along an edge: whole numbers on a grid, so exact."""
    length = norm(b - a)
    square, size = a * a + a * b + b * b, dot(a, a) + dot(a, b) + dot(b, b)
    return length, times(a + b, length), times(square, length), size * length


@helper
def _spread(length: float, total: complex, square: complex, size: float) -> tuple[complex, float]:
    """From `_moments`: the square of the best line's direction, and the sum of squares off it."""
    share = 0.75 / max(length, 1e-300)
    axis = square - times(total * total, share)
    return axis, max(size - share * dot(total, total) - norm(axis), 0.0) / 6


@helper
def _link(points: Points, first: int, last: int, band: float, before: Ints) -> None:
    """For each point after `first`: where the last run starts, on the cheapest way there."""
    count = last - first + 1
    table, sums = np.empty((count, 5)), np.empty((count, 2), np.complex128)
    low, high, cost, length, size = 0, 1, 2, 3, 4
    table[0, cost] = table[0, length] = table[0, size] = 0.0
    sums[0, 0] = sums[0, 1] = 0
    origin, earliest, heading = points[first], 0, _heading(points[first + 1] - points[first])
    for stop in range(1, count):
        edge = _moments(points[first + stop - 1] - origin, points[first + stop] - origin)
        table[stop, length] = table[stop - 1, length] + edge[0]
        sums[stop, 0], sums[stop, 1] = sums[stop - 1, 0] + edge[1], sums[stop - 1, 1] + edge[2]
        table[stop, size] = table[stop - 1, size] + edge[3]
        table[stop - 1, low], table[stop - 1, high] = -np.inf, np.inf
        earliest, right, left = max(earliest, stop - _MOST_EDGES), -np.inf, np.inf
        for start in range(stop - 1, earliest - 1, -1):
            pair = _headings(points[first + stop] - points[first + start], band, heading)
            right = max(right, max(table[start, low], pair[0]))
            left = min(left, min(table[start, high], pair[1]))
            if right > left:
                earliest = start + 1
                break
            table[start, low], table[start, high] = right, left
        if table[earliest, high] < np.inf:
            heading = (table[earliest, low] + table[earliest, high]) / 2
        best = np.inf
        for start in range(earliest, stop):
            if table[start, cost] < best:
                misfit = _spread(
                    table[stop, length] - table[start, length],
                    sums[stop, 0] - sums[start, 0],
                    sums[stop, 1] - sums[start, 1],
                    table[stop, size] - table[start, size],
                )[1]
                total = table[start, cost] + _COST_OF_MISFIT * np.sqrt(misfit) / band
                if total < best - 1e-4:  # rounding must not break a tie
                    best, before[first + stop] = total, first + start
        table[stop, cost] = best + 1


@kernel
def _cut(
    first_arc: int,
    last_arc: int,
    steps: Points,
    bounds: Ints,
    chosen: Flags,
    loops: Flags,
    band: float,
    order: Ints,
    opens: Flags,
) -> None:
    for arc in range(first_arc, last_arc):
        if not chosen[arc]:
            continue
        base, count = bounds[arc], bounds[arc + 1] - bounds[arc] - 1
        size = (1 + loops[arc]) * count + 1
        points, before = np.zeros(size, np.complex128), np.zeros(size, np.int64)
        for at in range(size - 1):
            points[at + 1] = points[at] + steps[base + at % count]
        _link(points, 0, count, band, before)
        start = 0
        if loops[arc]:
            runs, at = 0, count
            while at:
                runs, at = runs + 1, before[at]
            seam, resume, at = min(_SEAM, runs // 2), 0, count
            for run in range(runs - 1, -1, -1):
                at = before[at]
                resume = at if run == max(runs - 1 - seam, seam) else resume
                start = at if run == seam else start
            _link(points, resume, start + count, band, before)
            for at in range(count + 1):
                order[base + at] = base + (start + at) % count
        at = start + count
        while at > start:
            at = before[at]
            opens[base + at - start] = True


@kernel
def _aim(
    start: int,
    stop: int,
    points: Points,
    first: Ints,
    last: Ints,
    band: float,
    limits: Points,
    direction: Points,
) -> None:
    """Take the direction of least squares, but from the middle half of those that fit."""
    for run in range(start, stop):
        origin, low, high = points[first[run]], -np.inf, np.inf
        length, total, square, size = 0.0, 0j, 0j, 0.0
        chord = points[last[run]] - origin
        direction[run], heading = unit(chord) if chord else 1, _heading(chord)
        if not chord or last[run] - first[run] > _MOST_EDGES:
            continue
        for at in range(first[run] + 1, last[run] + 1):
            for earlier in range(first[run], at):
                pair = _headings(points[at] - points[earlier], band, heading)
                low, high = max(low, pair[0]), min(high, pair[1])
            if low > high:
                break
            edge = _moments(points[at - 1] - origin, points[at] - origin)
            length, total = length + edge[0], total + edge[1]
            square, size = square + edge[2], size + edge[3]
        if low > high:
            continue
        if high == np.inf:
            limits[run, 0], limits[run, 1] = chord * (1 - 1j), chord * (1 + 1j)
            continue
        limits[run, 0], limits[run, 1] = _direction(low), _direction(high)
        best = unit(np.sqrt(_spread(length, total, square, size)[0]))
        best = best if dot(best, chord) > 0 else -best
        right, left = _direction((3 * low + high) / 4), _direction((low + 3 * high) / 4)
        inside = left if cross(best, left) < 0 else best
        direction[run] = right if cross(right, best) <= 0 else inside


@kernel
def _place(
    start: int,
    stop: int,
    points: Points,
    first: Ints,
    last: Ints,
    direction: Points,
    band: float,
    offsets: Floats,
    bows: Floats,
) -> None:
    """Take the line that leaves equal areas on both sides, or else the nearest that fits."""
    for run in range(start, stop):
        origin, back = points[first[run]], direction[run].conjugate()
        end = (points[last[run]] - origin) * back
        area = bow = lowest = highest = 0.0
        a, length = 0j, max(end.real, 1e-9)
        for at in range(first[run] + 1, last[run] + 1):
            b = (points[at] - origin) * back
            lowest, highest = min(lowest, b.imag), max(highest, b.imag)
            share = (b.real - a.real) / length
            area += share * (a.imag + b.imag) / 2
            for point, weight in (a, 1.0), (times(a + b, 0.5), 4.0), (b, 1.0):  # Simpson's rule
                t = 2 * point.real / length - 1
                bow += weight / 6 * share * point.imag * (1 - 3 * t * t)
            a = b
        half = max(band * (abs(back.real) + abs(back.imag)), highest - lowest) / 2
        offset = min(max(area, highest - half), lowest + half)
        offsets[run, 0], offsets[run, 1], bows[run] = offset, offset - end.imag, 3.75 * bow / band
