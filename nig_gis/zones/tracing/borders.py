"""The borders between labels, as a plane graph drawn through a quadtree's leaves.

A *crossing* is where a border passes between two linked nodes, and a *hub* is where several meet
inside a leaf. Borders run with the lower label on their left.
"""

import math
from typing import NamedTuple

import numpy as np

from nig_gis.core.arrays import bounds_from
from nig_gis.core.kernels import helper, kernel
from nig_gis.zones.kernel.scene import Floats, Indices, Ints
from nig_gis.zones.tracing.quadtree import LEAF, Nodes, Quadtree, Squares

_NONE = -1
# Of a leaf's side: a crossing this near to a straight line is left out. More gives fewer vertices,
# and rougher curves.
_STRAIGHT = 1 / 150
# Crossings in one straight segment. More saves few vertices, and the time grows with its square.
_LONGEST_RUN = 64
# Of a leaf's side: hubs keep this far inside. Less places them better, and leaves slivers.
_RIM = 0.01


class Borders(NamedTuple):
    """Segments between points."""

    xy: Floats
    start: Indices
    end: Indices
    left: Ints
    right: Ints
    region: Indices
    # For each region that was traced: its number, and a place and its label.
    traced: Indices
    origin: Floats
    origin_label: Ints


def join_borders(parts: list[Borders]) -> Borders:
    """One set of borders, from those of several trees."""
    shifts = bounds_from(np.array([len(part.xy) for part in parts]))[:-1]
    moved = (
        p._replace(start=p.start + s, end=p.end + s) for p, s in zip(parts, shifts, strict=True)
    )
    return Borders._make(map(np.concatenate, zip(*moved, strict=True)))


def trace_borders(tree: Quadtree) -> Borders:
    """Part every two linked nodes whose labels differ."""
    nodes, leaves = tree.nodes, np.flatnonzero(tree.squares.child[: tree.count] == LEAF)
    number = np.full((tree.node_count, 2), _NONE, np.int32)
    ends, root, mixed = _find_crossings(nodes, tree.squares, leaves, number)
    near, far, label = nodes.xy[ends[:, 0]], nodes.xy[ends[:, 1]], nodes.label[ends]
    region = tree.region[root]
    share = tree.labeller.border_between(near, far, label[:, 0].copy(), region)
    xy = near + share[:, None] * (far - near)
    before, after, hubs = _connect(nodes, tree.squares, mixed, number, len(xy))
    corners = nodes.xy[tree.squares.corner[hubs][:, [0, 2]]].reshape(-1, 4)
    xy = np.r_[xy, _place_hubs(xy, before, after, corners)]
    # No border may move across a node, since another may pass just beyond it.
    leeway = np.minimum(_STRAIGHT, np.minimum(share, 1 - share) / 4) * abs(far - near).max(axis=1)
    segments = _straighten(xy, before, after, leeway)
    used, ends = np.unique(segments[:, :2], return_inverse=True)
    (start, end), crossing = ends.reshape(-1, 2).T, segments[:, 2]
    left, right = np.sort(label[crossing]).T
    origin = tree.squares.corner[: len(tree.region), 0]
    known = tree.region, nodes.xy[origin], nodes.label[origin]
    return Borders(xy[used], start, end, left, right, region[crossing], *known)


@kernel
def _find_crossings(
    nodes: Nodes, squares: Squares, leaves: Indices, number: Ints
) -> tuple[Ints, Ints, Indices]:
    """Each crossing's two nodes and its root, and the leaves that have any.

    `number` gets each crossing's, by its western or southern node and its axis.
    """
    ends, root = np.empty((2 * len(number), 2), np.int32), np.empty(2 * len(number), np.int32)
    mixed, count, kept = np.empty(len(leaves), np.intp), 0, 0
    for leaf in leaves:
        corner, is_mixed = squares.corner[leaf], False
        node = corner[0]
        for way in range(4):
            while node != corner[(way + 1) % 4]:
                after = nodes.link[node, way]
                if nodes.label[node] != nodes.label[after]:
                    low, is_mixed = node if way < 2 else after, True
                    if number[low, way % 2] == _NONE:
                        number[low, way % 2], root[count] = count, squares.root[leaf]
                        ends[count, 0], ends[count, 1] = node, after
                        count += 1
                node = after
        mixed[kept] = leaf
        kept += is_mixed
    return ends[:count], root[:count], mixed[:kept]


@kernel
def _connect(
    nodes: Nodes, squares: Squares, leaves: Indices, number: Ints, crossings: int
) -> tuple[Indices, Indices, Indices]:
    """The point before and after each crossing, and the leaves of the hubs, which follow them."""
    before, after = np.full(crossings, _NONE), np.full(crossings, _NONE)
    hubs, hub_count = np.empty(len(leaves), np.intp), 0
    rim = np.empty((crossings, 3), np.intp)  # Anticlockwise: crossing, label before and after.
    for leaf in leaves:
        corner, count = squares.corner[leaf], 0
        node = corner[0]
        for way in range(4):
            while node != corner[(way + 1) % 4]:
                ahead = nodes.link[node, way]
                if nodes.label[node] != nodes.label[ahead]:
                    rim[count, 0] = number[node if way < 2 else ahead, way % 2]
                    rim[count, 1], rim[count, 2] = nodes.label[node], nodes.label[ahead]
                    count += 1
                node = ahead
        # A label on both sides of a run is a thin wedge, which a hub would pinch into shards.
        first = 0 if rim[0, 1] == rim[1, 2] else 1
        if count == 2 or (count == 4 and rim[first, 1] == rim[first + 1, 2]):
            for i in range(first, count, 2):
                a, b = rim[i, 0], rim[(i + 1) % count, 0]
                enters, exits = (a, b) if rim[i, 1] < rim[i, 2] else (b, a)
                after[enters], before[exits] = exits, enters
            continue
        for i in range(count):
            (after if rim[i, 1] < rim[i, 2] else before)[rim[i, 0]] = crossings + hub_count
        hubs[hub_count], hub_count = leaf, hub_count + 1
    return before, after, hubs[:hub_count]


def _place_hubs(xy: Floats, before: Indices, after: Indices, leaves: Floats) -> Floats:
    """Where in each leaf the borders that come to it would meet, if they went straight on."""
    count, size = len(xy), leaves[:, 2:] - leaves[:, :2]
    arriving, leaving = np.flatnonzero(after >= count), np.flatnonzero(before >= count)
    crossing, hub = np.r_[arriving, leaving], np.r_[after[arriving], before[leaving]] - count
    other = np.r_[before[arriving], after[leaving]]
    other = np.where((other >= 0) & (other < count), other, crossing)
    x, y = ((xy[crossing] - leaves[hub, :2]) / size[hub]).T
    dx, dy = ((xy[other] - xy[crossing]) / size[hub]).T
    # A short step gives no direction, and then the hub is only drawn towards the crossing.
    scale, pull = 1 / (dx**2 + dy**2 + 0.002), 1e-3
    xx, xy_, yy = dy**2 * scale + pull, -dx * dy * scale, dx**2 * scale + pull
    sums = xx, xy_, yy, xx * x + xy_ * y, xy_ * x + yy * y
    xx, xy_, yy, x, y = (np.bincount(hub, values, len(leaves)) for values in sums)
    place = np.column_stack([yy * x - xy_ * y, xx * y - xy_ * x]) / (xx * yy - xy_**2)[:, None]
    return leaves[:, :2] + size * place.clip(_RIM, 1 - _RIM)


@kernel
def _straighten(xy: Floats, before: Indices, after: Indices, tolerance: Floats) -> Indices:
    """Rows of a segment's start, its end, and a crossing on it. Open lines go first, then loops."""
    count, rows = len(before), 0
    segments, seen = np.empty((2 * count, 3), np.intp), np.zeros(count, np.bool_)
    line = np.empty(count + 2, np.intp)
    for turn in range(2 * count):
        first = point = turn % count
        if seen[first] or (turn < count and 0 <= before[first] < count):
            continue
        line[0], length = before[first], int(before[first] >= count)
        while 0 <= point < count and not seen[point]:
            line[length], seen[point] = point, True
            length, point = length + 1, after[point]
        line[length] = point
        length, start = length + (point >= 0), 0
        while start < length - 1:
            # Two borders between the same two hubs must not become one, so no line goes whole.
            end, last = start + 1, min(start + _LONGEST_RUN, length - 1 - (start == 0))
            while end < last and _is_straight(xy, line[start : end + 2], tolerance):
                end += 1
            segments[rows, 0], segments[rows, 1], segments[rows, 2] = line[start], line[end], first
            rows, start = rows + 1, end
    return segments[:rows]


@helper
def _is_straight(xy: Floats, points: Indices, tolerance: Floats) -> bool:
    x, y = xy[points[0], 0], xy[points[0], 1]
    dx, dy = xy[points[-1], 0] - x, xy[points[-1], 1] - y
    length, straight = math.sqrt(dx * dx + dy * dy), True
    for i in range(1, len(points) - 1):
        aside = (xy[points[i], 0] - x) * dy - (xy[points[i], 1] - y) * dx
        straight &= abs(aside) < tolerance[points[i]] * length
    return straight
