"""Searches among a layer's edges: whose each stretch of outline is, and what faces it closely."""

import math

import numpy as np

from nig_gis.core.kernels import kernel, over_ranges
from nig_gis.zones.kernel.index import STACK, Index, gather, index_edges, nearest
from nig_gis.zones.kernel.scene import AX, AY, BX, BY, UX, UY, Floats, Indices, Ints, frame

# Edges that face each other across a sliver. A smaller angle closes wedges too, and real notches.
_FACING = math.cos(math.radians(160))


def owners_of(edges: Floats, features: Index, feature: Indices, gap: float) -> Ints:
    """For each of the outline's edges, the first feature that runs along it, or else the nearest.

    `feature` is that of each edge that was indexed.
    """
    owner = np.empty(len(edges), np.int32)
    arrays = np.ascontiguousarray(edges), features, feature[features.row]
    over_ranges(_find_owners, len(edges), *arrays, gap, owner, grain=1 << 14)
    return owner


def facing_pairs(edges: Floats, gap: float) -> tuple[Indices, Indices]:
    """Pairs of edges that face each other, where the second may come within `gap` of the first."""
    found = over_ranges(_find_facing, len(edges), edges, index_edges(edges), gap, grain=1 << 14)
    near, far = np.concatenate(found).T
    order = np.lexsort((far, near))
    return near[order], far[order]


@kernel
def _find_owners(
    start: int, stop: int, edges: Floats, index: Index, feature: Indices, gap: float, owner: Ints
) -> None:
    stack, found, last = np.empty(STACK, np.intp), np.empty(len(feature), np.intp), np.intp(-1)
    for i in range(start, stop):
        ax, ay, bx, by = edges[i, AX], edges[i, AY], edges[i, BX], edges[i, BY]
        depth = min(gap, math.hypot(bx - ax, by - ay)) / 100
        x, y = (ax + bx) / 2 + depth * edges[i, UY], (ay + by) / 2 - depth * edges[i, UX]
        first = len(feature)
        for edge in found[: gather(index, x, y, 2 * depth, stack, found)]:
            s, past_a, past_b = frame(index.edges, edge, x, y)
            if -2 * depth <= s <= 0 and max(past_a, past_b) <= 0 and feature[edge] < first:
                first, last = feature[edge], edge
        if first == len(feature):
            last = nearest(index, x, y, math.inf, last, stack)[0]
        owner[i] = feature[last]


@kernel
def _find_facing(start: int, stop: int, edges: Floats, index: Index, gap: float) -> Indices:
    stack, found = np.empty(STACK, np.intp), np.empty(len(edges), np.intp)
    pairs, count, others = np.empty((64, 2), np.intp), 0, index.edges
    for i in range(start, stop):
        ax, ay, bx, by = edges[i, AX], edges[i, AY], edges[i, BX], edges[i, BY]
        radius = math.hypot(bx - ax, by - ay) / 2 + gap
        for j in found[: gather(index, (ax + bx) / 2, (ay + by) / 2, radius, stack, found)]:
            if edges[i, UX] * others[j, UX] + edges[i, UY] * others[j, UY] >= _FACING:
                continue
            s_a = frame(edges, i, others[j, AX], others[j, AY])[0]
            s_b = frame(edges, i, others[j, BX], others[j, BY])[0]
            if min(s_a, s_b) <= gap and max(s_a, s_b) >= -gap:
                if count == len(pairs):
                    pairs = np.concatenate((pairs, pairs))
                pairs[count, 0], pairs[count, 1], count = i, index.row[j], count + 1
    return pairs[:count]
