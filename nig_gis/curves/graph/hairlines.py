"""Closing the hairline gaps and overlaps that rounding and digitising leave between neighbours."""

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, ends_of, least_of, sizes_of
from nig_gis.core.neighbours import first_equal
from nig_gis.curves.graph.contacts import Contacts
from nig_gis.curves.graph.noding import Noded
from nig_gis.curves.graph.sides import hashes
from nig_gis.curves.graph.zipper import Zipper

WIDEST_HAIRLINE = 0.15  # tolerances, and of the mean width of a ring beside it

_PASSES = 2  # hairlines that lie side by side close one after another
_TRIES = 8


def closed(
    noded: Noded, widths: Floats, rows: Ints, locked: Flags, crowded: Flags
) -> tuple[Noded, int]:
    """The paths with their hairlines closed, and how many those were.

    The arrays are by given edge: the widest hairline that may close beside it, its polygon's row
    or else -1, whether it is locked, and whether anything lies near it.
    """
    count, pins = 0, None
    for _ in range(_PASSES if crowded.any() else 0):
        row = np.where(noded.edge >= 0, rows[noded.origin], -1)
        reach = least_of(len(row), noded.edge[row >= 0], widths[noded.origin][row >= 0])
        # Closing must not bring a line or a lock that runs along one row into touch with another.
        reach[(reach == np.inf) | noded.on_any_copy(row < 0)] = 0
        contacts = noded.contacts(reach, noded.distinct(crowded))
        if not contacts.misses(reach).any():
            break
        reach = _clear_of_others(noded, contacts, reach, row)
        held = noded.on_any_copy(locked[noded.origin])
        pins = _ends_of_short_borders(noded, reach, row) if pins is None else pins
        zipper = Zipper(noded, contacts.pairs.ravel(), row, held, pins)
        crossed = noded.origin[contacts.pairs[contacts.crosses]]
        pinched = noded.points[_pinches(noded, crowded, rows)]
        for _ in range(_TRIES):
            zipped, zips, failed = zipper.zipped(reach)
            if not zips:
                return noded, count
            zipped = without_spurs(zipped, rows, reach.max())
            spoiled = np.zeros(len(rows), np.bool_)
            spoiled[_spoiled(zipped, crowded, rows, crossed, pinched)] = True
            if not (len(failed) or spoiled.any()):
                noded, count = zipped, count + zips
                break
            reach[failed] = reach[noded.on_any_copy(spoiled[noded.origin])] = 0
    return noded, count


def _ends_of_short_borders(noded: Noded, reach: Floats, row: Ints) -> Points:
    """The ends of borders so short that merging them would leave two rows without one."""
    edges, points, owned = noded.distinct_edges, noded.points, row >= 0
    edges = edges[np.bincount(noded.edge[owned], minlength=len(points))[edges] > 1]
    owners = np.zeros(len(points), np.int64)
    np.add.at(owners, noded.edge[owned], hashes(row[owned].astype(np.int64)))
    short = np.abs(np.diff(points)[edges]) < 2 * reach[edges]
    edges = edges[short][~np.isin(owners[edges[short]], owners[edges[~short]])]
    # What starts at a crossing is a scrap that noding has made, and no border of the input's.
    given = np.zeros(len(points), np.bool_)
    given[noded.vertex[np.diff(noded.origin, prepend=-1) != 0]] = True
    ends = np.column_stack([edges, edges + 1])
    return points[ends[given[noded.vertex[ends]].all(axis=1)].ravel()]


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


def _spoiled(zipped: Noded, crowded: Flags, rows: Ints, crossed: Ints, pinched: Points) -> Ints:
    """The given edges that now cross another or touch their own row, unless they did before."""
    contacts = zipped.contacts(0.0, zipped.distinct(crowded))
    crossing = zipped.origin[contacts.pairs[contacts.crosses]]
    pinches = _pinches(zipped, crowded, rows)
    pinches = pinches[~np.isin(zipped.points[pinches], pinched)]
    there = np.isin(zipped.vertex, zipped.vertex[pinches]).nonzero()[0]
    crossing = crossing[~np.isin(crossing, crossed).all(axis=1)]
    return np.concatenate([crossing.ravel(), zipped.origin[there], zipped.origin[there - 1]])


def _pinches(noded: Noded, crowded: Flags, rows: Ints) -> Ints:
    """The points by `crowded` edges at which a polygon's boundary comes for a second time."""
    row, busy = rows[noded.origin], np.zeros(len(noded.points), np.bool_)
    near = crowded[noded.origin]
    busy[noded.vertex[near]] = busy[noded.vertex[1:][near[:-1]]] = True
    counted = (busy[noded.vertex] & (row >= 0) & (noded.edge >= 0)).nonzero()[0]
    return counted[
        first_equal(noded.vertex[counted] + 1j * row[counted]) != np.arange(len(counted))
    ]


def without_spurs(noded: Noded, rows: Ints, longest: float) -> Noded:
    """Drop the tiny there-and-back edges that snapping or zipping folds out of a polygon's ring."""
    while True:
        points, (first, last) = noded.points, ends_of(noded.bounds).T
        behind = np.roll(points, 1)
        behind[first] = np.where(points[first] == points[last], points[last - 1], np.nan)
        tips = ((behind == np.roll(points, -1)) & (noded.edge >= 0)).nonzero()[0]
        tips = tips[(np.abs(points - behind)[tips] <= longest) & (rows[noded.origin[tips]] >= 0)]
        tips = tips[sizes_of(noded.bounds)[last.searchsorted(tips)] > 4]
        if not len(tips):
            return noded
        points = points.copy()
        points[tips] = behind[tips]
        starts = np.isin(first, tips)
        points[last[starts]] = points[first[starts]]
        noded = Noded.of(points, noded.bounds, noded.origin)
