"""A tree of boxes over edges, which kernels search for what is near a box, a point or a ray."""

from typing import NamedTuple

import numpy as np

from nig_gis.core.box_tree import box_tree, hilbert_key
from nig_gis.core.kernels import helper, kernel, over_ranges
from nig_gis.zones.kernel.scene import (
    AX,
    AY,
    BX,
    BY,
    UX,
    UY,
    Floats,
    Indices,
    distance_to,
    larger,
    smaller,
)

STACK = 128  # Room for the nodes that a search has yet to visit.

_FAN = 4  # Children of a node in `box_tree`, and edges in a leaf.
_BITS = 22  # Of a Hilbert key, by axis. More tell closer points apart, and take longer.


class Index(NamedTuple):
    """Edges in the tree's own order, by which searches name them."""

    edges: Floats
    row: Indices  # Where each was among the edges given.
    boxes: Floats  # See `box_tree`.


def index_edges(edges: Floats) -> Index:
    """Index rows of AX, AY, BX, BY, UX, UY."""
    row = nearby_order(edges[:, :BX] + edges[:, BX:UX])
    edges = np.ascontiguousarray(edges[row, : UY + 1])
    a, b, first = edges[:, :BX], edges[:, BX:UX], np.arange(0, len(edges), _FAN)
    low, high = (side.reduceat(side(a, b), first) for side in (np.minimum, np.maximum))
    return Index(edges, row, box_tree(np.hstack([low, high]), np.arange(len(first))))


def nearby_order(xy: Floats) -> Indices:
    """An order of finite points along a Hilbert curve, so that each is near the one before."""
    if len(xy) < 2:
        return np.arange(len(xy))
    # A stray point far away must not squeeze the others into one cell.
    low, high = np.quantile(xy[:: len(xy) // 1024 + 1], [0.01, 0.99], axis=0)
    side = 4 * float((high - low).max()) or 1.0
    keys, (west, south) = np.empty(len(xy), np.int64), (low + high - side) / 2
    over_ranges(_curve, len(xy), np.array(xy, order="C"), west, south, side, keys, grain=1 << 16)
    return keys.argsort(kind="stable" if len(xy) < 1 << 16 else None)


def nearest_edges(index: Index, xy: Floats, limit: float) -> Indices:
    """The place in the index of each point's nearest edge, or -1 if none is within `limit`."""
    order, found = nearby_order(xy), np.empty(len(xy), np.intp)
    over_ranges(_nearest_edges, len(xy), index, xy[order], limit, order, found, grain=1 << 14)
    return found


@helper
def gather(index: Index, x: float, y: float, radius: float, stack: Indices, found: Indices) -> int:
    """List in `found` the edges of every leaf within `radius` of a point, and count them."""
    count, pending, stack[0] = 0, 1, 0
    while pending:
        pending -= 1
        node = stack[pending]
        start, stop = _leaf_edges(index, node)
        for edge in range(start, stop):
            found[count] = edge
            count += 1
        for child in range(_FAN * node + 1, _FAN * node + 1 + _FAN * (start < 0)):
            stack[pending] = child
            pending += _squared_gap(index.boxes, child, x, y) <= radius * radius
    return count


@helper
def nearest(
    index: Index, x: float, y: float, limit: float, guess: int, stack: Indices
) -> tuple[int, float]:
    """The nearest edge within `limit`, or -1, and its distance. A good guess prunes the search."""
    best, least = -1, limit
    if guess >= 0 and distance_to(index.edges, guess, x, y) < least:
        best, least = guess, distance_to(index.edges, guess, x, y)
    pending, stack[0] = 1, 0
    while pending:
        pending -= 1
        node = stack[pending]
        start, stop = _leaf_edges(index, node)
        for edge in range(start, stop):
            distance = distance_to(index.edges, edge, x, y)
            if distance < least:
                best, least = edge, distance
        for child in range(_FAN * node + 1, _FAN * node + 1 + _FAN * (start < 0)):
            stack[pending] = child
            pending += _squared_gap(index.boxes, child, x, y) < least * least
    return best, least


@helper
def first_hit(
    index: Index, ray: tuple[float, float, float, float], reach: float, solid: bool, stack: Indices
) -> tuple[int, float]:
    """The first edge within `reach` along a ray (x, y, dx, dy), or -1, and how far it is.

    If the edges bound `solid` shapes, the answer is any edge at which the ray enters one.
    """
    x, y, dx, dy = ray
    edges, boxes = index.edges, index.boxes
    per_x, per_y = 1 / (dx or 1e-300), 1 / (dy or 1e-300)
    best, pending, stack[0] = -1, 1, 0
    while pending and not (solid and best >= 0):
        pending -= 1
        node = stack[pending]
        start, stop = _leaf_edges(index, node)
        for edge in range(start, stop):
            ax, ay = edges[edge, AX] - x, edges[edge, AY] - y
            left_a = dx * ay - dy * ax
            left_b = dx * (edges[edge, BY] - y) - dy * (edges[edge, BX] - x)
            across = dx * edges[edge, UY] - dy * edges[edge, UX]
            far = (ax * edges[edge, UY] - ay * edges[edge, UX]) / across
            if left_a * left_b <= 0 and 0 <= far < reach and (across > 0 or not solid):
                best, reach = edge, far
        for child in range(_FAN * node + 1, _FAN * node + 1 + _FAN * (start < 0)):
            west, east = (boxes[child, 0] - x) * per_x, (boxes[child, 2] - x) * per_x
            south, north = (boxes[child, 1] - y) * per_y, (boxes[child, 3] - y) * per_y
            enters = larger(larger(smaller(west, east), smaller(south, north)), 0.0)
            leaves = smaller(smaller(larger(west, east), larger(south, north)), reach)
            stack[pending] = child
            pending += (enters <= leaves) & (boxes[child, 0] <= boxes[child, 2])
    return best, reach


@helper
def _leaf_edges(index: Index, node: int) -> tuple[int, int]:
    """The range of a leaf's edges; for any other node, an empty range below zero."""
    start = (node - (len(index.boxes) - 1) // _FAN) * _FAN
    return start, start if start < 0 else min(start + _FAN, len(index.edges))


@helper
def _squared_gap(boxes: Floats, node: int, x: float, y: float) -> float:
    dx = larger(larger(boxes[node, 0] - x, x - boxes[node, 2]), 0.0)
    dy = larger(larger(boxes[node, 1] - y, y - boxes[node, 3]), 0.0)
    return dx * dx + dy * dy


@kernel(_nrt=False)
def _curve(
    start: int, stop: int, xy: Floats, west: float, south: float, side: float, keys: Indices
) -> None:
    last = (1 << _BITS) - 1.0
    for i in range(start, stop):
        x = int(smaller(larger((xy[i, 0] - west) / side * last, 0.0), last))
        y = int(smaller(larger((xy[i, 1] - south) / side * last, 0.0), last))
        keys[i] = hilbert_key(x, y, _BITS)


@kernel
def _nearest_edges(
    start: int, stop: int, index: Index, xy: Floats, limit: float, row: Indices, found: Indices
) -> None:
    stack, edge = np.empty(STACK, np.intp), np.intp(-1)
    for i in range(start, stop):
        edge = found[row[i]] = nearest(index, xy[i, 0], xy[i, 1], limit, edge, stack)[0]
