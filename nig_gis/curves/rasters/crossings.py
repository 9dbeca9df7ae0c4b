"""Moving a patch's outline from the cell edges to where the scores of its two sides are equal.

An outline gets a point on each line between two cell centres that it crosses, and one in each
square of four centres that it passes. Each point stays inside its own line or square, so outlines
can neither cross nor part, whatever the scores are. Scores are interpolated by Catmull-Rom cubics.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nig_gis.core.arrays import Flags, Ints, Points, bounds_from, norm, opens_edge, times
from nig_gis.core.kernels import helper, kernel, over_ranges
from nig_gis.core.neighbours import first_equal
from nig_gis.core.patches import FALLING, RISING, Codes, Patches, Rings

Scores = NDArray[np.float32]

_CLEAR = 0.03  # cells, that a crossing keeps from a centre
_BULGE = 0.5  # of the chord between two crossings


@dataclass(frozen=True)
class Crossings:
    patches: Patches
    scores: Scores  # as `Meaning.scores`
    unscored: int  # 1 if the first class has no scores, else 0
    outside: Flags  # by cell, rim included: no tile covers it

    def winning_diagonals(self) -> Ints:
        """By saddle: the diagonal whose class scores most in the middle, or 0 if another does."""
        (at, diagonals), codes = self.patches.saddles, self.patches.codes
        joins = np.zeros_like(diagonals)
        _join(codes, self.scores, self.unscored, at, diagonals, joins)
        return joins

    def outlines(self, rings: Rings) -> tuple[Points, Ints]:
        """New points for rings that have every corner, as column + i × row, and their bounds."""
        nodes, opens = rings.nodes, opens_edge(rings.bounds)
        middles = np.where(opens, (nodes + np.roll(nodes, -1)) / 2, nodes)
        ends = rings.bounds[1:] - 1
        middles[ends] = middles[rings.bounds[:-1]]
        cut_off = np.zeros(len(nodes), np.complex128)
        cut_off[rings.joined] = rings.turns()
        # Each point is found once, for all the rings that share it.
        crossings, on_frame = np.empty_like(nodes), np.empty(len(nodes), np.bool_)
        grid = (self.patches.codes, self.outside, self.scores, self.unscored)
        first = first_equal(middles)
        own = (first == np.arange(len(first))).nonzero()[0]
        over_ranges(_cross, len(own), own, *grid, middles, crossings, on_frame, grain=1 << 15)
        crossings, on_frame = crossings[first], on_frame[first]

        before = np.arange(len(nodes)) - 1
        before[rings.bounds[:-1]] = ends - 1
        first, places = first_equal(nodes + cut_off / 4), np.empty_like(nodes)
        own = (first == np.arange(len(first))).nonzero()[0]
        weights = np.array([opens & ~on_frame, opens & ~on_frame[before]])
        total = weights[0] * (crossings - nodes) + weights[1] * (crossings[before] - nodes)
        count = np.bincount(first, weights.sum(axis=0))[own].clip(1)
        real, imag = (np.bincount(first, part)[own] / count for part in (total.real, total.imag))
        places[own] = real + 1j * imag
        chords = np.abs(crossings - crossings[before])
        over_ranges(_settle, len(own), own, *grid, nodes, cut_off, chords, places, grain=1 << 14)

        idle = on_frame & on_frame[before] & (middles + middles[before] == 2 * nodes)
        kept = np.column_stack([~idle, opens & ~on_frame]).ravel()
        points = np.column_stack([places[first], crossings]).ravel()[kept]
        return points, bounds_from(kept)[2 * rings.bounds]


@helper
def _lead(scores: Scores, unscored: int, one: int, other: int, row: int, column: int) -> float:
    """By how much one code outscores another in a cell, whose place counts the rim."""
    a, b = one - 1 - unscored, other - 1 - unscored
    first = np.float64(scores[a, row - 1, column - 1]) if a >= 0 else 0.0
    return first - (scores[b, row - 1, column - 1] if b >= 0 else 0.0)


@helper
def _cubic(a: float, b: float, c: float, d: float, t: float) -> tuple[float, float]:
    """The value and the slope at t, from b at 0 to c at 1."""
    first, second, third = (c - a) / 2, a - 2.5 * b + 2 * c - d / 2, (d - a) / 2 + 1.5 * (b - c)
    return b + t * (first + t * (second + t * third)), first + t * (2 * second + 3 * t * third)


@helper
def _root(a: float, b: float, c: float, d: float) -> float:
    """Where the cubic falls through zero between b and c."""
    low, high = 0.0, 1.0
    for _ in range(12):
        middle = (low + high) / 2
        if _cubic(a, b, c, d, middle)[0] > 0:
            low = middle
        else:
            high = middle
    return (low + high) / 2


@helper
def _shore(codes: Codes, outside: Flags, row: int, column: int, down: int, right: int) -> float:
    """Where nodata begins between a cell and the next, by the mean of the edges to each side."""
    height, width = codes.shape
    is_first = codes[row, column] > 0
    total, weights, offsets = 0.0, 3.0, np.zeros(2, np.int64)
    for reach in range(1, 3):
        for side in range(2):
            along, found = reach * (2 * side - 1), False
            for step in (0, -1, 1):
                offset = offsets[side] + step
                r, c = row + along * right + offset * down, column + along * down + offset * right
                if found or not (0 <= r < height - down and 0 <= c < width - right):
                    continue
                near, far = codes[r, c] > 0, codes[r + down, c + right] > 0
                if near == is_first != far and not (outside[r, c] or outside[r + down, c + right]):
                    offsets[side], found = offset, True
            if not found:
                return 0.5 + total / weights
        total += (3 - reach) * (offsets[0] + offsets[1])
        weights += 2 * (3 - reach)
    return 0.5 + total / weights


@kernel
def _cross(
    start: int,
    stop: int,
    chosen: Ints,
    codes: Codes,
    outside: Flags,
    scores: Scores,
    unscored: int,
    middles: Points,
    crossings: Points,
    on_frame: Flags,
) -> None:
    """Move the middle of each cell edge along the line between the centres on its two sides."""
    for at in chosen[start:stop]:
        x, y = middles[at].real, middles[at].imag
        right = int(x == np.floor(x))
        down, row, column = 1 - right, int(y + 0.5), int(x + 0.5)
        one, other = codes[row, column], codes[row + down, column + right]
        on_frame[at] = outside[row, column] or outside[row + down, column + right]
        if on_frame[at]:
            share = 0.5
        elif one == 0 or other == 0:
            share = _shore(codes, outside, row, column, down, right)
        else:
            b = _lead(scores, unscored, one, other, row, column)
            c = _lead(scores, unscored, one, other, row + down, column + right)
            a, d = 2 * b - c, 2 * c - b
            if codes[row - down, column - right]:
                a = _lead(scores, unscored, one, other, row - down, column - right)
            if codes[row + 2 * down, column + 2 * right]:
                d = _lead(scores, unscored, one, other, row + 2 * down, column + 2 * right)
            share = _root(a, b, c, d)
        share = min(max(share, _CLEAR), 1 - _CLEAR) - 0.5
        crossings[at] = complex(x + share * right, y + share * down)


@helper
def _gather(
    codes: Codes,
    scores: Scores,
    unscored: int,
    one: int,
    other: int,
    row: int,
    column: int,
    leads: NDArray[np.float64],
) -> None:
    """The leads in the 4 × 4 cells round the square whose first cell is this one."""
    for i in range(4):
        for j in range(4):
            r, c = row + i - 1, column + j - 1
            if codes[r, c]:
                leads[i, j] = _lead(scores, unscored, one, other, r, c)
            else:  # carry on the slope across the square
                near_r, near_c = min(max(r, row), row + 1), min(max(c, column), column + 1)
                near = _lead(scores, unscored, one, other, near_r, near_c)
                far = _lead(scores, unscored, one, other, 2 * near_r - r, 2 * near_c - c)
                leads[i, j] = 2 * near - far


@helper
def _bicubic(leads: NDArray[np.float64], place: complex) -> tuple[float, complex]:
    """The value and the gradient at a place, counted from the middle of the square."""
    x, y = place.real + 0.5, place.imag + 0.5
    a, slope_a = _cubic(leads[0, 0], leads[0, 1], leads[0, 2], leads[0, 3], x)
    b, slope_b = _cubic(leads[1, 0], leads[1, 1], leads[1, 2], leads[1, 3], x)
    c, slope_c = _cubic(leads[2, 0], leads[2, 1], leads[2, 2], leads[2, 3], x)
    d, slope_d = _cubic(leads[3, 0], leads[3, 1], leads[3, 2], leads[3, 3], x)
    value, downward = _cubic(a, b, c, d, y)
    return value, complex(_cubic(slope_a, slope_b, slope_c, slope_d, y)[0], downward)


@kernel
def _join(
    codes: Codes, scores: Scores, unscored: int, saddles: Ints, diagonals: Ints, joins: Ints
) -> None:
    leads = np.empty((4, 4))
    for at in range(len(saddles)):
        row, column = saddles[at] // codes.shape[1] - 1, saddles[at] % codes.shape[1] - 1
        falling = (codes[row, column], codes[row + 1, column + 1])
        rising = (codes[row, column + 1], codes[row + 1, column])
        if min(min(falling), min(rising)) == 0:
            continue
        for diagonal, own, others in ((FALLING, falling, rising), (RISING, rising, falling)):
            wins = diagonals[at] & diagonal > 0
            for other in others:
                _gather(codes, scores, unscored, own[0], other, row, column, leads)
                wins &= _bicubic(leads, 0j)[0] >= 0
            if wins:
                joins[at] = diagonal


@helper
def _level(leads: NDArray[np.float64], pairs: int, place: complex) -> complex:
    """The place nearby at which all leads are least, by Gauss-Newton steps."""
    edge = 0.5 - _CLEAR / 3
    for _ in range(2 if pairs == 1 else 4):
        xx = xy = yy = 0.0
        pull = 0j
        for pair in range(pairs):
            value, slope = _bicubic(leads[pair], place)
            xx, xy, yy = xx + slope.real**2, xy + slope.real * slope.imag, yy + slope.imag**2
            pull += times(slope, value)
        damping = 0.01 * (xx + yy)
        xx, yy = xx + damping, yy + damping
        determinant = xx * yy - xy * xy
        if not 0 < determinant < np.inf:
            break
        x = place.real - (yy * pull.real - xy * pull.imag) / determinant
        y = place.imag - (xx * pull.imag - xy * pull.real) / determinant
        place = complex(min(max(x, -edge), edge), min(max(y, -edge), edge))
    return place


@kernel
def _settle(
    start: int,
    stop: int,
    chosen: Ints,
    codes: Codes,
    outside: Flags,
    scores: Scores,
    unscored: int,
    nodes: Points,
    cut_off: Points,
    chords: NDArray[np.float64],
    places: Points,
) -> None:
    """Place each square's point. `places` holds the mean of its crossings, from its middle."""
    leads = np.empty((4, 4, 4))
    ring = ((0, 0), (0, 1), (1, 1), (1, 0))
    for at in chosen[start:stop]:
        row, column, mean, way = int(nodes[at].imag), int(nodes[at].real), places[at], cut_off[at]
        beyond, voids = 0, 0
        for corner in range(4):
            r, c = row + ring[corner][0], column + ring[corner][1]
            beyond += outside[r, c] << corner
            voids += codes[r, c] == 0
        if beyond:  # slide along a straight frame, and hold its corners
            place = complex(mean.real * (beyond in (3, 12)), mean.imag * (beyond in (6, 9)))
        elif voids:
            place = mean
        else:
            pairs = 0
            for corner in range(4):
                (r, c), (s, d) = ring[corner], ring[(corner + 1) & 3]
                one, other = codes[row + r, column + c], codes[row + s, column + d]
                # A ring that only rounds one of the cells has only that cell's borders.
                if one != other and (way == 0 or way == complex(2 * c - 1, 2 * r - 1)):
                    _gather(codes, scores, unscored, one, other, row, column, leads[pairs])
                    pairs += 1
            place = _level(leads, pairs if pairs > 2 else 1, mean)
            if pairs < 3 and norm(place - mean) > _BULGE * chords[at]:
                place = mean + times(place - mean, _BULGE * chords[at] / norm(place - mean))
            if way != 0 and place.real * way.real + place.imag * way.imag < _CLEAR:
                place = mean
        places[at] = nodes[at] + place
