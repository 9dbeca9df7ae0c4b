"""Closing the hairline gaps and overlaps that rounding and digitising leave between neighbours.

Each is zipped up from a corner at which its two sides meet. A zip can shorten a gap but never cut
it in two, and it never joins rows that were apart.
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
from nig_gis.core.neighbours import components, first_equal
from nig_gis.curves.graph.contacts import Contacts, centres_of
from nig_gis.curves.graph.noding import Noded

_PASSES = 2  # hairlines that lie side by side close one after another
_TRIES = 8


def closed(
    noded: Noded, widths: Floats, rows: Ints, locked: Flags, due: Flags
) -> tuple[Noded, int]:
    """The paths with their hairlines closed, and how many those were.

    The arrays are by given edge: the widest hairline that may close beside it, its polygon's row
    or else -1, whether it is locked, and whether its own hairlines are to be closed now.
    """
    count, pins = 0, None
    for _ in range(_PASSES):
        row = np.where(noded.edge >= 0, rows[noded.origin], -1)
        reach = least_of(len(row), noded.edge[row >= 0], widths[noded.origin][row >= 0])
        # Closing must not bring a line or a lock that runs along one row into touch with another.
        reach[(reach == np.inf) | noded.on_any_copy(row < 0)] = 0
        contacts = noded.contacts(reach)
        if not ((contacts.gap > 0) & (contacts.gap <= reach[contacts.pairs].max(1)[:, None])).any():
            break
        reach = _clear_of_others(noded, contacts, reach, row)
        held, wanted = (noded.on_any_copy(flags[noded.origin]) for flags in (locked, due))
        pins = _ends_of_short_borders(noded, reach, row) if pins is None else pins
        for _ in range(_TRIES):
            zipped, zips = _zipped(noded, contacts, reach, row, held, wanted, pins)
            if not zips or not len(spoiled := _spoiled(noded, zipped, rows)):
                break
            reach[noded.edge[np.isin(noded.origin, spoiled) & (noded.edge >= 0)]] = 0
        else:
            break
        if not zips:
            break
        noded, count = zipped, count + int(zips)
    return noded, count


def _ends_of_short_borders(noded: Noded, reach: Floats, row: Ints) -> Points:
    """The ends of shared edges so short that merging them would lose two rows their border."""
    edges, points = noded.distinct_edges, noded.points
    degree = np.bincount(noded.vertex[np.append(edges, edges + 1)], minlength=len(points))
    edges = edges[np.bincount(noded.edge[row >= 0], minlength=len(points))[edges] > 1]
    edges = edges[np.abs(points[edges + 1] - points[edges]) < 2 * reach[edges]]
    ends = noded.vertex[np.column_stack([edges, edges + 1])]
    return points[ends[(degree[ends] > 2).any(axis=1)].ravel()]


def _clear_of_others(noded: Noded, contacts: Contacts, reach: Floats, row: Ints) -> Floats:
    """Lower the reach of edges that could sweep over a point, a line or a small feature."""
    vertex, edges = noded.vertex, noded.distinct_edges
    ends = np.append(vertex[edges], vertex[edges + 1])
    polygonal = np.tile(noded.on_any_copy(row >= 0)[edges], 2)
    own = least_of(len(reach), ends[polygonal], np.tile(reach[edges], 2)[polygonal])
    line_edges = np.bincount(ends[~polygonal], minlength=len(reach))
    own[(own == np.inf) | (line_edges == 1)] = 0
    apart = contacts.gap > 0
    (near, edge), gap = contacts.chosen(apart), contacts.gap[apart]
    near = vertex[near]
    # A line that crosses a hairline has a vertex on each side of it, and is no obstacle.
    sweeps, pokes = own[near] < gap, (reach[edge] < gap) & (line_edges[near] < 2)
    room = least_of(len(reach), near[pokes], gap[pokes] / 2)
    reach = np.minimum(reach, least_of(len(reach), edge[sweeps], gap[sweeps] / 2))
    reach[edges] = np.minimum(reach[edges], room[ends].reshape(2, -1).min(axis=0))
    return reach


def _spoiled(before: Noded, after: Noded, rows: Ints) -> Ints:
    """The given edges that cross another after zipping, or touch their own row, and did not."""
    contacts = after.contacts(0.0)
    crossed = after.origin[contacts.pairs[contacts.crosses]]
    if len(crossed):
        contacts = before.contacts(0.0)
        earlier = before.origin[contacts.pairs[contacts.crosses]]
        crossed = crossed[~np.isin(crossed, earlier).all(axis=1)]
    if len(pinches := _pinches(after, rows)):
        pinches = pinches[~np.isin(after.points[pinches], before.points[_pinches(before, rows)])]
    there = np.isin(after.vertex, after.vertex[pinches]).nonzero()[0]
    return np.concatenate([crossed.ravel(), after.origin[there], after.origin[there - 1]])


def _pinches(noded: Noded, rows: Ints) -> Ints:
    """The points at which a polygon's boundary comes to a vertex for a second time."""
    row = rows[noded.origin]
    counted = ((row >= 0) & (noded.edge >= 0)).nonzero()[0]
    return counted[
        first_equal(noded.vertex[counted] + 1j * row[counted]) != np.arange(len(counted))
    ]


def _zipped(
    noded: Noded,
    contacts: Contacts,
    reach: Floats,
    row: Ints,
    held: Flags,
    due: Flags,
    pins: Points,
) -> tuple[Noded, int]:
    points, vertex, edges = noded.points, noded.vertex.astype(np.int64), noded.distinct_edges
    # Half-edges 2k and 2k + 1 run along edge k and back. Only those by a contact are needed.
    busy = np.zeros(len(points), np.bool_)
    close = contacts.pairs[(contacts.gap > 0).sum(axis=1) > 0].ravel()
    busy[vertex[close]] = busy[vertex[close + 1]] = True
    ends = np.column_stack([vertex[edges], vertex[edges + 1]])
    chosen = busy[ends].any(axis=1) & (ends[:, 0] != ends[:, 1])
    edges, tail = edges[chosen], ends[chosen].ravel()
    head = tail.reshape(-1, 2)[:, ::-1].ravel()
    order = np.lexsort((np.angle(points[head] - points[tail]), tail))
    fans, turned = run_bounds(tail[order]), np.roll(order, -1)
    turned[fans[1:] - 1] = order[fans[:-1]]
    left, right = np.empty((2, len(order)), np.int64)
    left[order], right[turned] = turned, order

    copies = (np.isin(noded.edge, edges) & (row >= 0)).nonzero()[0]
    copies = copies[noded.edge[copies].argsort(kind="stable")]
    owners = np.append(noded.edge[copies].searchsorted(edges), len(copies))
    free = np.where(held[edges], 0.0, np.where(np.diff(owners) > 0, reach[edges], np.inf))
    leeway = least_of(len(points), tail, free.repeat(2))  # by vertex: how far it may move
    leeway[tail[np.isin(points[tail], pins)]] = 0

    steps = np.empty((2 * len(tail), 3), np.int64)
    fan = (tail, left, right, busy)
    sides = (reach[edges], held[edges], due[edges], owners, row[copies].astype(np.int64))
    zips, count = _zip(points, leeway, *fan, *sides, steps)
    if not zips:
        return noded, 0
    mover, other, half = steps[:count].T
    merges = half < 0
    touched = np.zeros(len(points), np.bool_)
    touched[mover] = touched[other[merges]] = True
    # Where several hairlines meet they leave tiny edges, and all of those go together.
    tiny = (np.abs(points[head] - points[tail]) <= reach[edges].repeat(2)) & touched[tail]
    a, b = np.append(mover[merges], tail[tiny]), np.append(other[merges], head[tiny])
    rank = np.where(leeway > 0, np.bincount(tail, minlength=len(points)), np.inf)
    group, members = components(len(points), a, b), np.append(a, b)
    members = members[np.lexsort(((points[members] * -OBLIQUE).real, rank[members]))]
    first = np.empty(len(points), np.int64)
    first[group[members]] = members  # the last write wins
    a, b = np.append(a, members), np.append(b, first[group[members]])
    near = (a != b) & (
        np.abs(points[a] - points[b]) <= np.maximum(leeway[a], leeway[b]).clip(0, reach.max())
    )
    centre = centres_of(points, a[near], b[near], rank)
    zipped = noded.snapped(centre, edges[half[~merges] >> 1], points[centre[mover[~merges]]])
    return _without_spurs(zipped, noded.origin[row >= 0], reach.max()), zips


def _without_spurs(noded: Noded, polygonal: Ints, longest: float) -> Noded:
    """Drop the tiny there-and-back edges that zipping folds out of the `polygonal` given edges."""
    points = noded.points
    tips = (
        (points[2:] == points[:-2]) & (noded.edge[:-2] >= 0) & (noded.edge[1:-1] >= 0)
    ).nonzero()[0] + 1
    tips = tips[
        (np.abs(points[tips] - points[tips - 1]) <= longest)
        & np.isin(noded.origin[tips], polygonal)
    ]
    if not len(tips):
        return noded
    points = points.copy()
    points[tips] = points[tips - 1]
    return Noded.of(points, noded.bounds, noded.origin)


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
    due: Flags,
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
        while one != other and count + 1 < len(steps) and (due[one >> 1] or due[other >> 1]):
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
