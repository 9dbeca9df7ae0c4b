"""Kernels that thin each ring into walls and group the walls into the faces a person would name.

A ring is its rows of `edges`; vertex i starts edge i, and indices wrap around the ring.
"""

import math

import numpy as np
from numpy.typing import NDArray

from nig_gis.core.arrays import dot, offset_from
from nig_gis.core.kernels import helper, kernel
from nig_gis.zones.kernel.scene import AX, AY, Floats, Ints, larger, smaller

Marks = NDArray[np.int8]

# What a vertex is. Each kind is also all of those before it, apart from DROPPED.
DROPPED, BEND, BREAK, PINNED, NEW_OWNER = range(5)

# The least turn that starts a face. More would miss a 45° chamfer, and less splits bays and bends.
CORNER = math.radians(42)

# Lengths, as shares of the feature's size.
_TOLERANCE = 0.03  # Of a wall from the outline. More ignores more noise, and loses real steps.
_SHORTEST_FACE = 1 / 8  # More gives fewer faces, and takes those of porches and short returns.
_SHORTEST_OWNER = 0.01  # More hides larger specks of a neighbour, and then real bits of its wall.
# A straight side, or one edge of it. Less takes a curve's chords for sides; more misses short ones.
_LONG_WALL, _LONG_EDGE = 0.5, 0.28

_RIGHT_ANGLE = math.pi / 2
# A convex ring keeps every side up to these. Looser ones give a round tank a face for each edge.
_PLAIN_CORNER, _PLAIN_SIDES = math.radians(5), 12
# A corner turns by the first at one drawn vertex, or by the second between walls. Less of either
# finds blunter corners, and breaks curves.
_SHARP, _TIGHT = math.radians(35), math.radians(70)
# Faces merge within the first, and split past the second. More gives fewer, with vaguer bearings.
_IN_LINE, _WIDEST_FACE = math.radians(30), math.radians(95)


@kernel(_nrt=False)
def mark_rings(
    start: int,
    stop: int,
    ring_stop: Ints,
    is_shell: NDArray[np.bool_],
    edges: Floats,
    size: Floats,
    owner: Ints,
    marks: Marks,
    plain: NDArray[np.bool_],
    links: Ints,
    work: Floats,
) -> None:
    """Mark every vertex of rings start to stop, and which rings are plain convex shapes."""
    for ring in range(start, stop):
        a, b = ring_stop[ring - 1] if ring else 0, ring_stop[ring]
        xy, sizes, mark, link, scratch = edges[a:b], size[a:b], marks[a:b], links[a:b], work[a:b]
        shared = _pin_owners(xy, sizes, owner[a:b], mark)
        plain[ring] = is_shell[ring] and not shared and _mark_plain(xy, sizes[0], mark)
        if plain[ring]:
            continue
        _thin(xy, sizes, mark, link, scratch)
        if _pin_rounded_corners(xy, sizes, mark, link, 1.0 if is_shell[ring] else -1.0):
            _thin(xy, sizes, mark, link, scratch)
        _break_at_corners(xy, mark, link)
        _split_curved_faces(xy, mark, link)
        _join_faces(xy, sizes, mark, link, scratch)


@helper
def _after(i: int, count: int) -> int:
    return i + 1 if i + 1 < count else 0


@helper
def _distance(xy: Floats, a: int, b: int) -> float:
    dx, dy = xy[b, AX] - xy[a, AX], xy[b, AY] - xy[a, AY]
    return math.sqrt(dx * dx + dy * dy)


@helper
def _turn(xy: Floats, a: int, b: int, c: int) -> float:
    """The turn at b on the way from a to c: positive to the right, which is convex."""
    ux, uy = xy[b, AX] - xy[a, AX], xy[b, AY] - xy[a, AY]
    vx, vy = xy[c, AX] - xy[b, AX], xy[c, AY] - xy[b, AY]
    return math.atan2(uy * vx - ux * vy, ux * vx + uy * vy)


@helper
def _drawn_turn(xy: Floats, i: int) -> float:
    return _turn(xy, i - 1, i, _after(i, len(xy)))


@helper
def _deviation(xy: Floats, a: int, b: int) -> float:
    """The farthest that the outline between two vertices strays from the segment joining them."""
    start, end = complex(xy[a, AX], xy[a, AY]), complex(xy[b, AX], xy[b, AY])
    worst, i = 0.0, _after(a, len(xy))
    while i != b:
        offset = offset_from(complex(xy[i, AX], xy[i, AY]), start, end)
        worst, i = larger(worst, dot(offset, offset)), _after(i, len(xy))
    return math.sqrt(worst)


@helper
def _link(mark: Marks, link: Ints, least: int) -> tuple[int, int]:
    """Link each vertex marked `least` or more to the one before and after; give first and count."""
    first, last, count = -1, -1, 0
    for i in range(len(mark)):
        if mark[i] >= least:
            if count:
                link[last, 1], link[i, 0] = i, last
            first, last, count = first if count else i, i, count + 1
    if count:
        link[last, 1], link[first, 0] = first, last
    return first, count


@helper
def _unlink(link: Ints, i: int) -> None:
    link[link[i, 0], 1], link[link[i, 1], 0] = link[i, 1], link[i, 0]


@helper
def _pin_owners(xy: Floats, size: Floats, owner: Ints, mark: Marks) -> bool:
    """Pin where the feature changes, after giving mere specks to the feature before them."""
    count, first = len(xy), 0
    while first < count and owner[first] == owner[first - 1]:
        first += 1
    start, length = first, 0.0
    for step in range(first, first + count if first < count else 0):
        i, after = step % count, (step + 1) % count
        length += _distance(xy, i, after)
        if owner[after] != owner[i]:
            if length < _SHORTEST_OWNER * size[i]:
                for j in range(start, step + 1):
                    owner[j % count] = owner[(start - 1) % count]
            start, length = step + 1, 0.0
    shared = False
    for i in range(count):
        mark[i] = NEW_OWNER if owner[i] != owner[i - 1] else BEND
        shared |= owner[i] != owner[i - 1]
    return shared


@helper
def _mark_plain(xy: Floats, size: float, mark: Marks) -> bool:
    """Make each side a face, if the ring is convex with few corners and straight sides."""
    corners, first, last, bent, straight = 0, 0, 0, 0.0, True
    for i in range(len(xy)):
        turn = _drawn_turn(xy, i)
        if turn >= _PLAIN_CORNER:
            straight &= corners == 0 or _deviation(xy, last, i) <= _TOLERANCE * size
            first, last, corners = first if corners else i, i, corners + 1
        else:
            bent += abs(turn)
    if not (straight and 3 <= corners <= _PLAIN_SIDES and bent < 2 * _PLAIN_CORNER):
        return False
    if _deviation(xy, last, first) > _TOLERANCE * size:
        return False
    for i in range(len(xy)):
        mark[i] = BREAK if _drawn_turn(xy, i) >= _PLAIN_CORNER else DROPPED
    return True


@helper
def _thin(xy: Floats, size: Floats, mark: Marks, link: Ints, cost: Floats) -> None:
    """Drop unpinned vertices, those that matter least first, while walls stay within tolerance."""
    for i in range(len(xy)):
        mark[i] = larger(mark[i], np.int8(BEND))
        cost[i] = -1.0
    i, left = _link(mark, link, BEND)
    for level in range(14, -1, -1):
        share, unchanged = _TOLERANCE * 0.7**level, 0
        while unchanged < left and left > 3:
            before, after = link[i, 0], link[i, 1]
            if mark[i] == BEND and cost[i] < 0:
                cost[i] = _deviation(xy, before, after)
            if mark[i] == BEND and cost[i] <= share * size[i]:
                _unlink(link, i)
                mark[i], cost[before], cost[after] = DROPPED, -1.0, -1.0
                # Skipping the neighbour keeps spans even, and so the work near n log n.
                i, left, unchanged = link[after, 1], left - 1, 0
            else:
                i, unchanged = after, unchanged + 1


@helper
def _wall_turn(xy: Floats, link: Ints, i: int) -> float:
    return _turn(xy, link[i, 0], i, link[i, 1])


@helper
def _is_sharp(xy: Floats, link: Ints, i: int) -> bool:
    """Whether walls meet in a corner that was drawn as one, not as a curve."""
    return abs(_wall_turn(xy, link, i)) >= CORNER and abs(_drawn_turn(xy, i)) >= _SHARP


@helper
def _is_long(xy: Floats, size: Floats, link: Ints, wall: int) -> bool:
    """Whether a wall is a straight side, and too long to be a chord of a curve."""
    longest, i = 0.0, wall
    while i != link[wall, 1]:
        longest, i = larger(longest, _distance(xy, i, _after(i, len(xy)))), _after(i, len(xy))
    return longest >= _LONG_EDGE * size[wall] or _distance(xy, wall, i) >= _LONG_WALL * size[wall]


@helper
def _pin_extreme(xy: Floats, mark: Marks, a: int, b: int, heading: float, sense: float) -> None:
    """Pin where the outline from a to b, turning right (sense 1) or left, takes this heading."""
    nx, ny = -sense * math.sin(heading), sense * math.cos(heading)
    best, farthest, i = a, -math.inf, a
    while True:
        i = _after(i, len(xy))
        reach = (xy[i, AX] - xy[a, AX]) * nx + (xy[i, AY] - xy[a, AY]) * ny
        if reach > farthest:
            best, farthest = i, reach
        if i == b:
            break
    mark[best] = larger(mark[best], np.int8(PINNED))


@helper
def _pin_rounded_corners(xy: Floats, size: Floats, mark: Marks, link: Ints, sense: float) -> bool:
    """Pin the middle of each curve between long walls, or the diagonal extremes of a round ring."""
    first, count = _link(mark, link, BEND)
    i, anchor, turned, pinned, cornered = first, -1, 0.0, False, False
    for step in range(2 * count):
        if mark[i] == NEW_OWNER or _is_sharp(xy, link, i):
            anchor, cornered = -1, True
        turned += _wall_turn(xy, link, i)
        if _is_long(xy, size, link, i):
            if step >= count and anchor >= 0 and anchor != i and abs(turned) >= CORNER:
                end = link[anchor, 1]
                heading = math.atan2(xy[end, AY] - xy[anchor, AY], xy[end, AX] - xy[anchor, AX])
                breaks = larger(1, int(abs(turned) / _RIGHT_ANGLE + 0.5))
                for j in range(breaks):
                    there = heading - turned * (j + 0.5) / breaks
                    _pin_extreme(xy, mark, anchor, link[i, 1], there, 1.0 if turned > 0 else -1.0)
                pinned = True
            anchor, turned = i, 0.0
        i = link[i, 1]
    if not (pinned or cornered):
        for j in range(4):
            _pin_extreme(xy, mark, first, first, (j + 0.5) * _RIGHT_ANGLE, sense)
    return pinned or not cornered


@helper
def _break_at_corners(xy: Floats, mark: Marks, link: Ints) -> None:
    first, _ = _link(mark, link, BEND)
    broken = False
    for i in range(len(xy)):
        if mark[i] == BEND and (_is_sharp(xy, link, i) or abs(_wall_turn(xy, link, i)) >= _TIGHT):
            mark[i] = BREAK
        broken |= mark[i] >= BREAK
    if not broken:
        mark[first] = BREAK


@helper
def _split_curved_faces(xy: Floats, mark: Marks, link: Ints) -> None:
    """Split a face whose walls' headings span over a right angle into equal ranges of heading."""
    for start in range(len(xy)):
        if mark[start] < BREAK:
            continue
        heading, low, high, i = 0.0, 0.0, 0.0, link[start, 1]
        while mark[i] < BREAK:
            heading += _wall_turn(xy, link, i)
            low, high, i = smaller(low, heading), larger(high, heading), link[i, 1]
        if high - low <= _WIDEST_FACE:
            continue
        span = (high - low) * 1.000001 / math.ceil((high - low) / _WIDEST_FACE)
        heading, i = 0.0, link[start, 1]
        while mark[i] < BREAK:
            before, heading = heading, heading + _wall_turn(xy, link, i)
            if int((before - low) / span) != int((heading - low) / span):
                mark[i] = BREAK
            i = link[i, 1]


@helper
def _join_faces(xy: Floats, size: Floats, mark: Marks, link: Ints, length: Floats) -> None:
    """Join short faces to a neighbour, shortest first, and then faces that are in line."""
    first, faces = _link(mark, link, BREAK)
    face = first
    for step in range(first, first + len(xy)):
        i = step % len(xy)
        if mark[i] >= BREAK:
            face, length[i] = i, 0.0
        length[face] += _distance(xy, i, _after(i, len(xy)))
    for level in range(4, -1, -1):
        for i in range(len(xy)):
            if faces > 3 and mark[i] >= BREAK and length[i] < _SHORTEST_FACE * size[i] / 2**level:
                gone = _weaker_end(mark, link, length, i, _SHORTEST_FACE * size[i])
                if gone >= 0:
                    length[link[gone, 0]] += length[gone]
                    _unlink(link, gone)
                    mark[gone], faces = BEND, faces - 1
    for i in range(len(xy)):
        if faces > 3 and mark[i] == BREAK and abs(_wall_turn(xy, link, i)) < _IN_LINE:
            _unlink(link, i)
            mark[i], faces = BEND, faces - 1


@helper
def _weaker_end(mark: Marks, link: Ints, length: Floats, face: int, short: float) -> int:
    """The end at which a short face joins: towards another short one, else the longer one."""
    before, after = link[face, 0], link[face, 1]
    if mark[face] == NEW_OWNER or mark[after] == NEW_OWNER:
        return face if mark[face] != NEW_OWNER else after if mark[after] != NEW_OWNER else -1
    if smaller(length[before], length[after]) < short:
        return face if length[before] < length[after] else after
    return face if length[before] > length[after] else after
