"""How far each path moved: the Hausdorff distance between its two drawings."""

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, dot, offset_from, stretched, times
from nig_gis.core.kernels import helper, kernel, over_groups
from nig_gis.curves.input.ruler import Ruler, Scales

_BLOCK = 16  # edges in a box: more make fewer boxes to test, and each slower to search
_NEARBY = 6  # edges that are tried before the boxes are


def shifts(
    before: tuple[Points, Ints],
    after: tuple[Points, Ints],
    measured: Flags,
    ruler: Ruler,
    limit: float,
    least: float = 0.0,
) -> tuple[Floats, Points]:
    """Each path's largest shift in tolerances, and the places where it is over `limit`.

    Both drawings are (points, bounds) in the working plane. Vertices and edge middles are measured.
    A shift under `least` counts as that, which saves the search for it.
    """
    largest, places = np.full(len(before[1]) - 1, least * least), []
    for (points, bounds), other in ((before, after), (after, before)):
        over = np.zeros(len(points), np.bool_)
        arrays = (points, bounds, ruler.scales(points), *other, measured)
        over_groups(_farthest, bounds, *arrays, limit, largest, over)
        places.append(points[over])
    return np.sqrt(largest), np.concatenate(places)


@helper
def _squared(point: complex, others: Points, edge: int, scale: complex) -> float:
    gap = offset_from(
        0j,
        stretched(others[np.uint64(edge)] - point, scale),
        stretched(others[np.uint64(edge + 1)] - point, scale),
    )
    return dot(gap, gap)


@kernel
def _farthest(
    first_path: int,
    last_path: int,
    points: Points,
    bounds: Ints,
    scales: Scales,
    others: Points,
    other_bounds: Ints,
    measured: Flags,
    limit: float,
    largest: Floats,
    over: Flags,
) -> None:
    """Raise `largest` to each path's greatest squared distance from the same path of `others`.

    A point matters only if no edge is nearer than the record so far, and the edge that was nearest
    to the point before it usually is. Only the others need a full search. A point with room to
    spare vouches for those within that room.
    """
    for path in range(first_path, last_path):
        if not measured[path]:
            continue
        first, stop = other_bounds[path], other_bounds[path + 1] - 1
        boxes = np.empty(((stop - first + _BLOCK - 1) // _BLOCK, 4))
        for block in range(len(boxes)):
            left, bottom, right, top = np.inf, np.inf, -np.inf, -np.inf
            for point in others[
                first + block * _BLOCK : min(first + (block + 1) * _BLOCK, stop) + 1
            ]:
                left, bottom = min(left, point.real), min(bottom, point.imag)
                right, top = max(right, point.real), max(top, point.imag)
            boxes[block, 0] = left
            boxes[block, 1] = bottom
            boxes[block, 2] = right
            boxes[block, 3] = top
        record, edge, safe, room = largest[path], first, 0j, -1.0
        stride = max((stop - first) // (bounds[path + 1] - bounds[path]) // 2, 1)
        for half in range(2 * bounds[path], 2 * bounds[path + 1] - 1):
            at = np.uint64(half >> 1)
            point, scale = times(points[at] + points[np.uint64((half + 1) >> 1)], 0.5), scales[at]
            if dot(stretched(point - safe, scale), stretched(point - safe, scale)) <= room:
                continue
            enough, best = min(record, limit * limit), np.inf
            for nearby in range(edge, min(edge + _NEARBY * stride, stop), stride):
                squared = _squared(point, others, nearby, scale)
                if squared < best:
                    best, edge = squared, nearby
                if best <= enough:
                    break
            home = (edge - first) // _BLOCK
            for turn in range(len(boxes)):
                if best <= enough:
                    break
                block = home + ((turn + 1) >> 1 if turn & 1 else -(turn >> 1))
                block += len(boxes) if block < 0 else -len(boxes) if block >= len(boxes) else 0
                x = (
                    max(boxes[block, 0] - point.real, point.real - boxes[block, 2], 0.0)
                    * scale.real
                )
                y = (
                    max(boxes[block, 1] - point.imag, point.imag - boxes[block, 3], 0.0)
                    * scale.imag
                )
                if x * x + y * y < best:
                    for other in range(
                        first + block * _BLOCK, min(first + (block + 1) * _BLOCK, stop)
                    ):
                        squared = _squared(point, others, other, scale)
                        if squared < best:
                            best, edge = squared, other
            record, safe = max(record, best), point
            room = (np.sqrt(enough) - np.sqrt(best)) ** 2 if best < enough else -1.0
            over[at] |= best > limit * limit
        largest[path] = record
