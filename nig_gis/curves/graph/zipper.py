"""Zipping a hairline up, from a corner at which its two sides meet.

A zip can shorten a gap but never cut it in two, and it never joins rows that were apart.
"""

import numpy as np

from nig_gis.core.arrays import (
    OBLIQUE,
    Flags,
    Floats,
    Ints,
    Points,
    least_of,
    nearest_on,
    norm,
    offset_from,
    run_bounds,
)
from nig_gis.core.kernels import helper, kernel
from nig_gis.core.neighbours import components
from nig_gis.curves.graph.contacts import centres_of, fractions_along
from nig_gis.curves.graph.noding import Noded


class Zipper:
    """The edges by some contacts, in order round each vertex.

    Half-edges 2k and 2k + 1 run along edge k and back. Vertices are numbered among these alone.
    """

    def __init__(self, noded: Noded, close: Ints, row: Ints, held: Flags, pins: Points) -> None:
        """`close` are the edges in contact, and `pins` are vertices that must stay.

        The rest is by edge: its polygon's row or -1, and whether it is locked.
        """
        self.noded, edges = noded, noded.distinct_edges
        busy = np.zeros(len(noded.points), np.bool_)
        busy[noded.vertex[close]] = busy[noded.vertex[close + 1]] = True
        first, second = noded.vertex[edges], noded.vertex[edges + 1]
        self.edges = edges = edges[(busy[first] | busy[second]) & (first != second)]
        self.vertices, tail = np.unique(
            noded.vertex[np.column_stack([edges, edges + 1])], return_inverse=True
        )
        self.tail, self.head = tail.ravel(), tail[:, ::-1].ravel()
        self.points, self.busy = noded.points[self.vertices], busy[self.vertices]
        self.held, self.pinned = held[edges], np.isin(self.points, pins)

        order = np.lexsort((np.angle(self.points[self.head] - self.points[self.tail]), self.tail))
        fans, turned = run_bounds(self.tail[order]), np.roll(order, -1)
        turned[fans[1:] - 1] = order[fans[:-1]]
        self.left, self.right = np.empty((2, len(order)), np.int64)
        self.left[order], self.right[turned] = turned, order

        chosen = np.zeros(len(busy) + 1, np.bool_)
        chosen[edges] = True
        copies = (chosen[noded.edge] & (row >= 0)).nonzero()[0]
        copies = copies[noded.edge[copies].argsort(kind="stable")]
        self.owners = np.append(noded.edge[copies].searchsorted(edges), len(copies))
        self.rows = row[copies].astype(np.int64)

    def zipped(self, reach: Floats) -> tuple[Noded, int, Ints]:
        """The paths with each hairline zipped as far as it stays within `reach`, by edge.

        Also returns the number of zips, and the edges at which one has failed to close.
        """
        points, tail, reach = self.points, self.tail, reach[self.edges]
        free = np.where(self.held, 0.0, np.where(np.diff(self.owners) > 0, reach, np.inf))
        leeway = least_of(len(points), tail, free.repeat(2)).clip(0, reach.max()) * ~self.pinned
        steps = np.empty((2 * len(tail), 3), np.int64)
        fans = (tail, self.left, self.right, self.busy)
        zips, count = _zip(points, leeway, *fans, reach, self.held, self.owners, self.rows, steps)
        mover, other, half = steps[:count].T
        merges = half < 0
        centre = self._centres(mover[merges], other[merges], mover, leeway, reach)

        bent, place = half[~merges] & ~1, points[centre[mover[~merges]]]
        along = fractions_along(points[centre[tail[bent]]], points[centre[tail[bent + 1]]], place)
        failed = np.zeros(len(points), np.bool_)
        failed[mover[~merges][np.abs(along - 0.5) > 0.5 + 1e-9]] = True
        failed[mover[merges][centre[mover[merges]] != centre[other[merges]]]] = True
        moved = np.arange(len(self.noded.points))
        moved[self.vertices] = self.vertices[centre]
        result = self.noded.snapped(moved, self.edges[bent >> 1], place)
        return result, int(zips), self.edges[failed[tail].nonzero()[0] >> 1]

    def _centres(self, a: Ints, b: Ints, movers: Ints, leeway: Floats, reach: Floats) -> Ints:
        """Where each vertex goes if those linked a–b merge, and none moves more than its leeway."""
        points, tail, head = self.points, self.tail, self.head
        touched = np.zeros(len(points), np.bool_)
        touched[movers] = touched[b] = True
        # Where several hairlines meet they leave tiny edges, and all of those go together.
        tiny = (np.abs(points[head] - points[tail]) <= reach.repeat(2)) & touched[tail]
        a, b = np.append(a, tail[tiny]), np.append(b, head[tiny])
        rank = np.where(
            leeway > 0, np.bincount(tail) + 1e6 * (1 - leeway / reach.max().clip(1e-300)), np.inf
        )
        group, members = components(len(points), a, b), np.bincount(np.append(a, b)).nonzero()[0]
        members = members[np.lexsort(((points[members] * -OBLIQUE).real, rank[members]))]
        first = np.empty(len(points), np.int64)
        first[group[members]] = members  # the last write wins
        a, b = np.append(a, members), np.append(b, first[group[members]])
        near = (a != b) & (np.abs(points[a] - points[b]) <= np.maximum(leeway[a], leeway[b]))
        return centres_of(points, a[near], b[near], rank)


@helper
def _strangers(owners: Ints, rows: Ints, one: int, other: int) -> bool:
    """Whether two edges bound no row in common. What lies between a row's own edges is real."""
    for a in range(owners[one], owners[one + 1]):
        for b in range(owners[other], owners[other + 1]):
            if rows[a] == rows[b]:
                return False
    return True


@kernel
def _zip(
    points: Points,
    leeway: Floats,
    tail: Ints,
    left: Ints,
    right: Ints,
    busy: Flags,
    reach: Floats,
    held: Flags,
    owners: Ints,
    rows: Ints,
    steps: Ints,
) -> tuple[int, int]:
    """Walk along both sides of each corner for as long as they stay within reach of each other.

    A step is (vertex, vertex, -1) for two that merge, and (vertex, -1, half-edge) for one that an
    edge is bent to. Returns the number of zips, and of steps.
    """
    zips = count = 0
    walker = np.full(len(tail), len(tail))  # by half-edge: the corner whose zip passed its left
    kept = np.zeros(len(tail) + 1, np.bool_)
    for corner in range(len(tail)):
        one, other, first, last = corner, left[corner], count, points[tail[corner]]
        if kept[walker[one]] or kept[walker[other ^ 1]] or not busy[tail[one]]:
            continue
        length, width, whole, kept[corner] = 0.0, 0.0, False, True
        while one != other and count + 1 < len(steps):
            limit = min(reach[one >> 1], reach[other >> 1])
            if limit == 0 or not _strangers(owners, rows, one >> 1, other >> 1):
                break
            a, b = tail[one ^ 1], tail[other ^ 1]
            whole = a == b
            if whole:
                break
            here, there = points[tail[one]], points[tail[other]]
            # Each end, against what is left of the other side.
            a_near = norm(offset_from(points[a], there, points[b])) <= limit
            b_near = norm(offset_from(points[b], here, points[a])) <= limit
            a_first = norm(points[a] - last) <= norm(points[b] - last)
            if norm(points[a] - points[b]) <= min(limit, max(leeway[a], leeway[b])):
                step = (a, b, -1)
            elif a_near and a_first:
                behind = nearest_on(points[a], there, points[b]) == 0
                step = (a, tail[other], -1) if behind else (a, -1, other)
            elif b_near and not a_first:
                behind = nearest_on(points[b], here, points[a]) == 0
                step = (b, tail[one], -1) if behind else (b, -1, one)
            else:
                break
            if step[2] >= 0 and held[step[2] >> 1]:
                break
            steps[count, 0], steps[count, 1], steps[count, 2] = step
            count += 1
            length, width, last = length + norm(points[step[0]] - last), limit, points[step[0]]
            if step[0] == a:
                walker[one], one = corner, right[one ^ 1]
            if step[0] == b or step[1] == b:
                walker[other ^ 1], other = corner, left[other ^ 1]
            whole = one == other ^ 1 or kept[walker[one]] or kept[walker[other ^ 1]]
            if whole or not (busy[tail[one]] and busy[tail[other]]):
                break
        kept[corner] = count > first and (whole or length > 2 * width)
        zips, count = zips + kept[corner], count if kept[corner] else first
        if kept[corner] and whole:
            walker[one] = walker[other ^ 1] = corner
    return zips, count
