"""Finding what lies near what: equal points, overlapping boxes and points within a radius."""

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, dot
from nig_gis.core.kernels import helper, kernel, over_ranges

_LEAF = 8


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
    if len(points) and len(centres):
        bits, cell = (8 * len(centres)).bit_length(), 2.0 * radii.max()
        heads, chain = np.full(1 << bits, -1, np.int32), np.empty(4 * len(centres), np.int32)
        _enlist(centres, cell, heads, chain, bits)
        over_ranges(
            _within,
            len(points),
            points,
            radii,
            centres,
            cell,
            heads,
            chain,
            bits,
            found,
            grain=1 << 16,
        )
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


def near_pairs(a: Points, b: Points, c: Points, items: Ints, pad: float) -> Ints:
    """The pairs (i, j) of `items` whose triangles a, b, c have boxes within `pad` of each other.

    Items rise, and run along chains: i and i + 1 are neighbours there, and are never a pair.
    """
    starts, boxes, keys = _leaves(a, b, c, items)
    order = keys.argsort()
    tree = _tree(boxes, order)
    found = over_ranges(_pairs, len(order), a, b, c, starts, order, tree, pad, grain=2048)
    return np.concatenate(found) if found else np.empty((0, 2), np.int64)


@helper
def _box(a: complex, b: complex, c: complex) -> tuple[float, float, float, float]:
    return (
        min(a.real, b.real, c.real),
        min(a.imag, b.imag, c.imag),
        max(a.real, b.real, c.real),
        max(a.imag, b.imag, c.imag),
    )


@helper
def _overlap(boxes: Floats, at: int, left: float, bottom: float, right: float, top: float) -> bool:
    across = (boxes[at, 0] <= right) & (boxes[at, 2] >= left)
    return across & (boxes[at, 1] <= top) & (boxes[at, 3] >= bottom)


@kernel
def _leaves(a: Points, b: Points, c: Points, items: Ints) -> tuple[Ints, Floats, Ints]:
    """Short runs of consecutive items: their (start, stop), boxes and places on a Hilbert curve."""
    runs, boxes = np.empty((len(items), 2), np.int64), np.empty((len(items), 4))
    count, low_x, low_y, high_x, high_y = 0, np.inf, np.inf, -np.inf, -np.inf
    for at in range(len(items)):
        item = items[at]
        left, bottom, right, top = _box(a[item], b[item], c[item])
        if count == 0 or item != runs[count - 1, 1] or item - runs[count - 1, 0] == _LEAF:
            runs[count, 0] = item
            count += 1
            low_x, low_y = min(low_x, left), min(low_y, bottom)
            high_x, high_y = max(high_x, left), max(high_y, bottom)
        else:
            left, bottom = min(left, boxes[count - 1, 0]), min(bottom, boxes[count - 1, 1])
            right, top = max(right, boxes[count - 1, 2]), max(top, boxes[count - 1, 3])
        runs[count - 1, 1] = item + 1
        boxes[count - 1, 0], boxes[count - 1, 1] = left, bottom
        boxes[count - 1, 2], boxes[count - 1, 3] = right, top
    keys = np.empty(count, np.int64)
    scale = 0xFFFFF / max(high_x - low_x, high_y - low_y, 1e-300)
    for leaf in range(count):
        x = min(int((0.5 * (boxes[leaf, 0] + boxes[leaf, 2]) - low_x) * scale), 0xFFFFF)
        y = min(int((0.5 * (boxes[leaf, 1] + boxes[leaf, 3]) - low_y) * scale), 0xFFFFF)
        x, y, key = max(x, 0), max(y, 0), 0
        for bit in range(19, -1, -1):
            east, north = x >> bit & 1, y >> bit & 1
            key = key << 2 | (3 * east ^ north)
            swap, flip = (x ^ y) & (north - 1), -east & (north - 1)
            x, y = x ^ swap ^ flip, y ^ swap ^ flip
        keys[leaf] = key
    return runs[:count], boxes[:count], keys


@kernel
def _tree(boxes: Floats, order: Ints) -> Floats:
    """Boxes of a complete four-way tree in heap order, with the leaves as its last level."""
    width = 1
    while width < len(order):
        width *= 4
    inner = (width - 1) // 3
    tree = np.empty((inner + width, 4))
    for node in range(len(tree) - 1, -1, -1):
        for side in range(4):
            sign = 1.0 if side < 2 else -1.0
            least = np.inf
            if node < inner:
                for child in range(4 * node + 1, 4 * node + 5):
                    least = min(least, sign * tree[child, side])
            elif node - inner < len(order):
                least = sign * boxes[order[node - inner], side]
            tree[node, side] = sign * least
    return tree


@kernel
def _pairs(
    start: int,
    stop: int,
    a: Points,
    b: Points,
    c: Points,
    runs: Ints,
    order: Ints,
    tree: Floats,
    pad: float,
) -> Ints:
    inner = (len(tree) - 1) // 4
    pairs, count = np.empty((4096, 2), np.int64), 0
    stack, own = np.empty(256, np.int64), np.empty((_LEAF, 4))
    for rank in range(start, stop):
        first, last = runs[order[rank], 0], runs[order[rank], 1]
        for item in range(first, last):
            at = item - first
            own[at, 0], own[at, 1], own[at, 2], own[at, 3] = _box(a[item], b[item], c[item])
        node = inner + rank
        left, bottom = tree[node, 0] - pad, tree[node, 1] - pad
        right, top = tree[node, 2] + pad, tree[node, 3] + pad
        # Only leaves later in the tree are searched: the right-hand siblings on the way up.
        stack[0], depth = node, 1
        while node:
            for sibling in range(node + 1, (node + 3) // 4 * 4 + 1):
                stack[depth] = sibling
                depth += _overlap(tree, sibling, left, bottom, right, top)
            node = (node - 1) // 4
        while depth:
            depth -= 1
            node = stack[depth]
            if node < inner:
                for child in range(4 * node + 1, 4 * node + 5):
                    stack[depth] = child
                    depth += _overlap(tree, child, left, bottom, right, top)
                continue
            if count + _LEAF * _LEAF >= len(pairs):
                pairs = np.concatenate((pairs, pairs))
            leaf = order[node - inner]
            for other in range(runs[leaf, 0], runs[leaf, 1]):
                x0, y0, x1, y1 = _box(a[other], b[other], c[other])
                if x0 > right or x1 < left or y0 > top or y1 < bottom:
                    continue
                for item in range(first, other - 1 if node - inner == rank else last):
                    pairs[count, 0], pairs[count, 1] = item, other
                    near = _overlap(own, item - first, x0 - pad, y0 - pad, x1 + pad, y1 + pad)
                    count += near & (abs(item - other) > 1)
    return pairs[:count]
