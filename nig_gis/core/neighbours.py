"""Finding what lies near what: equal points, edges that meet and points within a radius."""

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, cross, dot, offset_from
from nig_gis.core.box_tree import box_tree, hilbert_key
from nig_gis.core.kernels import helper, kernel, over_ranges

_LEAF = 8  # edges: more make the tree smaller, and each pair of leaves slower
_NO_FLAGS: Flags = np.empty(0, np.bool_)
_KEY_BITS = 20  # along each axis, of a leaf's place


@helper
def hashed(a: int, b: int, bits: int) -> np.int64:
    mixed = np.uint64(a) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32)) ^ np.uint64(b)) * np.uint64(0xD6E8FEB86659FD93)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(mixed >> np.uint64(64 - bits))


def first_equal(points: Points) -> Ints:
    """For each point, the index of the first that equals it."""
    bits = (3 * len(points) // 2 + 2).bit_length()
    first = np.empty(len(points), np.int32)
    _first_equal(
        np.ascontiguousarray(points).view(np.int64), np.full(1 << bits, -1, np.int32), bits, first
    )
    return first


@helper
def _unsigned_zero(word: int) -> int:
    return word if word << 1 else 0


@kernel
def _first_equal(words: Ints, table: Ints, bits: int, first: Ints) -> None:
    for item in range(len(first)):
        x, y = _unsigned_zero(words[2 * item]), _unsigned_zero(words[2 * item + 1])
        slot = hashed(x, y, bits)
        while table[slot] >= 0 and (
            _unsigned_zero(words[2 * table[slot]]) != x
            or _unsigned_zero(words[2 * table[slot] + 1]) != y
        ):
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot] = item
        first[item] = table[slot]


def components(count: int, a: Ints, b: Ints) -> Ints:
    """For each of `count` items, the lowest item that the links a–b connect it to."""
    root = np.arange(count)
    _link(root, np.ascontiguousarray(a, np.int64), np.ascontiguousarray(b, np.int64))
    return root


@kernel
def _link(root: Ints, a: Ints, b: Ints) -> None:
    for link in range(len(a)):
        one, other = a[link], b[link]
        while root[one] != root[other]:
            if root[one] < root[other]:
                one, other = other, one
            above = root[one]
            root[one] = root[other]
            one = above
    for item in range(len(root)):
        root[item] = root[root[item]]


def within(points: Points, radii: Floats, centres: Points) -> Flags:
    """Whether each point has one of the centres within its radius."""
    found = np.zeros(len(points), np.bool_)
    if not (len(points) and len(centres)):
        return found
    largest = radii.max()
    # A grid that suits the largest radius would crowd far too many centres round the small ones.
    if (small := radii < largest / (8 if len(points) < 4096 else 2)).any():
        for chosen in small, ~small:
            found[chosen] = within(points[chosen], radii[chosen], centres)
    elif largest > 0:
        bits, cell = (8 * len(centres)).bit_length(), 2.0 * largest
        grid = (cell, np.full(1 << bits, -1, np.int32), np.empty(4 * len(centres), np.int32), bits)
        _enlist(centres, *grid)
        over_ranges(_within, len(points), points, radii, centres, *grid, found, grain=1 << 16)
    return found


@kernel
def _enlist(centres: Points, cell: float, heads: Ints, chain: Ints, bits: int) -> None:
    """List each centre in the four cells nearest to it."""
    for entry in range(len(chain)):
        centre = centres[entry >> 2]
        column = int(np.floor(centre.real / cell - 0.5)) + (entry & 1)
        row = int(np.floor(centre.imag / cell - 0.5)) + (entry >> 1 & 1)
        slot = hashed(column, row, bits)
        chain[entry], heads[slot] = heads[slot], entry


@kernel
def _within(
    start: int,
    stop: int,
    points: Points,
    radii: Floats,
    centres: Points,
    cell: float,
    heads: Ints,
    chain: Ints,
    bits: int,
    found: Flags,
) -> None:
    for item in range(start, stop):
        point = points[item]
        entry = heads[
            hashed(int(np.floor(point.real / cell)), int(np.floor(point.imag / cell)), bits)
        ]
        while entry >= 0 and not found[item]:
            gap = centres[entry >> 2] - point
            found[item] = dot(gap, gap) <= radii[item] * radii[item]
            entry = chain[entry]


def near_any(starts: Points, stops: Points, others: Points, reach: Floats | float) -> Flags:
    """Whether each segment comes within the `reach` of one of the `others`, given as (n, 2)."""
    near = np.zeros(len(starts), np.bool_)
    ends = np.append(np.column_stack([starts, stops]), others)
    reaches = np.append(np.zeros(len(starts)), np.broadcast_to(reach, len(others))).repeat(2)
    pairs = near_pairs(ends, np.arange(0, len(ends), 2), reaches, new=reaches > 0) // 2
    found = pairs[pairs.max(axis=1) >= len(starts)].min(axis=1)
    near[found[found < len(starts)]] = True
    return near


def near_pairs(
    points: Points,
    edges: Ints,
    reach: Floats | float,
    *,
    most: float = np.inf,
    new: Flags | None = None,
) -> Ints:
    """The pairs of `edges`, named by their first points, that come within reach of each other.

    `reach` is one distance, or one for each point, and a pair has the greater of its two. Edges
    rise, and edges i and i + 1 are never a pair. The search ends early with over `most` pairs.
    If some points are marked as `new`, pairs without one of their edges may be left out.
    """
    reach = np.atleast_1d(np.asarray(reach, np.float64))
    runs, boxes, wanted = _leaves(points, edges, reach, _NO_FLAGS if new is None else new)
    leaves, keys = _useful_leaves(boxes, wanted)
    order = leaves[keys.argsort()]
    arrays = (points, reach, runs, order, box_tree(boxes, order), wanted[order], not wanted.all())
    found = [0]

    def search(start: int, stop: int) -> Ints:
        pairs = _pairs(start, stop, *arrays, float(most - sum(found)))
        found.append(len(pairs))
        return pairs

    pieces = over_ranges(search, len(order), grain=2048)
    return np.concatenate(pieces) if pieces else np.empty((0, 2), np.int64)


@helper
def crosses(a: complex, b: complex, c: complex, d: complex) -> bool:
    """Whether the segments a–b and c–d cross, at a point that is an end of neither."""
    if not cross(d - c, a - c) * cross(d - c, b - c) < 0:
        return False
    return cross(b - a, c - a) * cross(b - a, d - a) < 0


@helper
def _within_reach(a: complex, b: complex, c: complex, d: complex, reach: float) -> bool:
    one, other = cross(b - a, c - a), cross(b - a, d - a)
    if one * other > 0 and min(one * one, other * other) > reach * reach * dot(b - a, b - a):
        return False
    if a in (c, d) or b in (c, d) or crosses(a, b, c, d):
        return True
    first, second = offset_from(a, c, d), offset_from(b, c, d)
    third, fourth = offset_from(c, a, b), offset_from(d, a, b)
    least = min(dot(first, first), dot(second, second), dot(third, third), dot(fourth, fourth))
    return least <= reach * reach


@helper
def _box(points: Points, edge: int, reach: Floats) -> tuple[float, float, float, float]:
    a, b = points[np.uint64(edge)], points[np.uint64(edge + 1)]
    pad = reach[np.uint64(min(edge, len(reach) - 1))]
    return (
        min(a.real, b.real) - pad,
        min(a.imag, b.imag) - pad,
        max(a.real, b.real) + pad,
        max(a.imag, b.imag) + pad,
    )


@helper
def _overlap(boxes: Floats, at: int, left: float, bottom: float, right: float, top: float) -> bool:
    box = np.uint64(at)
    across = (boxes[box, 0] <= right) & (boxes[box, 2] >= left)
    return across & (boxes[box, 1] <= top) & (boxes[box, 3] >= bottom)


@kernel
def _leaves(points: Points, items: Ints, reach: Floats, new: Flags) -> tuple[Ints, Floats, Flags]:
    """Short runs of consecutive items: their (start, stop), their boxes, and which hold a new one.

    With no flags, all are new.
    """
    runs, boxes = np.empty((len(items), 2), np.int64), np.empty((len(items), 4))
    wanted, count, at = np.empty(len(items), np.bool_), 0, 0
    while at < len(items):
        first, stop, is_new = items[at], items[at], len(new) == 0
        left, bottom, right, top = np.inf, np.inf, -np.inf, -np.inf
        while at < len(items) and items[np.uint64(at)] == stop and stop - first < _LEAF:
            x0, y0, x1, y1 = _box(points, stop, reach)
            left, bottom, right, top = min(left, x0), min(bottom, y0), max(right, x1), max(top, y1)
            is_new = is_new or new[np.uint64(stop)]
            at, stop = at + 1, stop + 1
        runs[count, 0], runs[count, 1], wanted[count] = first, stop, is_new
        boxes[count, 0], boxes[count, 1] = left, bottom
        boxes[count, 2], boxes[count, 3] = right, top
        count += 1
    return runs[:count], boxes[:count], wanted[:count]


@helper
def _cell(value: float, low: float, scale: float) -> int:
    return max(min(int((value - low) * scale), (1 << _KEY_BITS) - 1), 0)


@kernel
def _useful_leaves(boxes: Floats, wanted: Flags) -> tuple[Ints, Ints]:
    """The leaves that share a cell of a coarse grid with a wanted one, and their Hilbert keys."""
    west, south, east, north, is_all = np.inf, np.inf, -np.inf, -np.inf, True
    for leaf in range(len(boxes)):
        west, south = min(west, boxes[leaf, 0]), min(south, boxes[leaf, 1])
        east, north = max(east, boxes[leaf, 2]), max(north, boxes[leaf, 3])
        is_all &= wanted[leaf]
    scale, bits = (1 << _KEY_BITS) / max(east - west, north - south, 1e-300), 0
    while not is_all and 4**bits < len(boxes):
        bits += 1
    shift, taken = _KEY_BITS - bits, np.zeros(1 << 2 * bits, np.bool_)
    leaves, keys, count = np.empty(len(boxes), np.int64), np.empty(len(boxes), np.int64), 0
    for is_marking in True, False:  # the wanted leaves' cells are marked, and then looked up
        for leaf in range(len(boxes)):
            if is_marking and (is_all or not wanted[leaf]):
                continue
            left, right = _cell(boxes[leaf, 0], west, scale), _cell(boxes[leaf, 2], west, scale)
            bottom, top = _cell(boxes[leaf, 1], south, scale), _cell(boxes[leaf, 3], south, scale)
            is_useful = wanted[leaf]
            for row in range(bottom >> shift, (top >> shift) + 1):
                for column in range(left >> shift, (right >> shift) + 1):
                    taken[row << bits | column] |= is_marking
                    is_useful |= taken[row << bits | column]
            if is_useful and not is_marking:
                leaves[count] = leaf
                keys[count] = hilbert_key((left + right) >> 1, (bottom + top) >> 1, _KEY_BITS)
                count += 1
    return leaves[:count], keys[:count]


@kernel
def _pairs(
    start: int,
    stop: int,
    points: Points,
    reach: Floats,
    runs: Ints,
    order: Ints,
    tree: Floats,
    wanted: Flags,
    both_ways: bool,
    most: float,
) -> Ints:
    inner, last_reach = (len(tree) - 1) // 4, len(reach) - 1
    pairs, count = np.empty((4096, 2), np.int64), 0
    stack, own = np.empty(256, np.int64), np.empty((_LEAF, 4))
    for rank in range(start, stop):
        if count > most:
            break
        if not wanted[rank]:
            continue
        first, last = runs[order[rank], 0], runs[order[rank], 1]
        for item in range(first, last):
            at = item - first
            own[at, 0], own[at, 1], own[at, 2], own[at, 3] = _box(points, item, reach)
        node = inner + rank
        left, bottom, right, top = tree[node, 0], tree[node, 1], tree[node, 2], tree[node, 3]
        # Siblings are searched on the way up. Earlier leaves that are wanted have had their turn.
        stack[0], depth = node, 1
        while node:
            youngest = (node + 3) // 4 * 4
            for sibling in range(youngest - 3 if both_ways else node + 1, youngest + 1):
                stack[depth] = sibling
                depth += _overlap(tree, sibling, left, bottom, right, top) & (sibling != node)
            node = (node - 1) // 4
        while depth:
            depth -= 1
            node = stack[depth]
            if node < inner:
                for child in range(4 * node + 1, 4 * node + 5):
                    stack[depth] = child
                    depth += _overlap(tree, child, left, bottom, right, top)
                continue
            if node - inner < rank and wanted[node - inner]:
                continue
            if count + _LEAF * _LEAF >= len(pairs):
                pairs = np.concatenate((pairs, pairs))
            leaf = order[node - inner]
            for other in range(runs[leaf, 0], runs[leaf, 1]):
                x0, y0, x1, y1 = _box(points, other, reach)
                if x0 > right or x1 < left or y0 > top or y1 < bottom:
                    continue
                for item in range(first, other - 1 if node - inner == rank else last):
                    if _overlap(own, item - first, x0, y0, x1, y1) and abs(item - other) > 1:
                        limit = max(reach[min(item, last_reach)], reach[min(other, last_reach)])
                        pairs[count, 0], pairs[count, 1] = item, other
                        count += _within_reach(
                            points[item], points[item + 1], points[other], points[other + 1], limit
                        )
    return pairs[:count]
