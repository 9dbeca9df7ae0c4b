"""The tree of boxes that both jobs search, and the Hilbert curve that orders its leaves."""

import numpy as np

from nig_gis.core.arrays import Floats, Ints
from nig_gis.core.kernels import helper, kernel


@helper
def hilbert_key(x: int, y: int, bits: int) -> int:
    """How far along a Hilbert curve a cell is, in a square of 2 ** `bits` cells a side."""
    key = 0
    for bit in range(bits - 1, -1, -1):
        east, north = x >> bit & 1, y >> bit & 1
        key = key << 2 | (3 * east ^ north)
        swap, flip = (x ^ y) & (north - 1), -east & (north - 1)
        x, y = x ^ swap ^ flip, y ^ swap ^ flip
    return key


@kernel
def box_tree(boxes: Floats, order: Ints) -> Floats:
    """Boxes of a complete four-way tree in heap order, with the leaves as its last level.

    A box is west, south, east and north. Node n has the children 4n + 1 to 4n + 4. The leaves are
    `boxes` in this `order`, and then empty ones, whose west is infinite.
    """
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
