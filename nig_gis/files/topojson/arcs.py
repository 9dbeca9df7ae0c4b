"""Cutting rings and lines into arcs, so that what they share is stored once."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Ints,
    Points,
    bounds_from,
    ends_of,
    groups_of,
    opens_edge,
    pair_keys,
    ranges,
    sizes_of,
)
from nig_gis.core.neighbours import first_equal


@dataclass(frozen=True)
class Arcs:
    """Polylines from junction to junction, and those that each path runs along."""

    points: Points
    bounds: Ints
    uses: Ints  # an arc's number, or ~number where the path runs against it
    use_bounds: Ints  # of each path's uses

    @classmethod
    def of(cls, points: Points, bounds: Ints, is_ring: Flags) -> "Arcs":
        """The arcs of these paths, which share a border wherever they share its vertices."""
        vertex = first_equal(points)
        is_junction = _junctions(vertex, bounds, is_ring)
        vertex = vertex[_from_junctions(is_junction[vertex], bounds, is_ring)]
        cuts, opens = is_junction[vertex], opens_edge(bounds)
        starts, stops = (cuts & opens).nonzero()[0], (cuts & np.roll(opens, 1)).nonzero()[0]
        # Nothing branches between junctions, so an arc is known by the edge at either end.
        first = vertex[starts].astype(np.int64) << 32 | vertex[starts + 1]
        last = vertex[stops].astype(np.int64) << 32 | vertex[stops - 1]
        _, earliest, key = np.unique(
            np.minimum(first, last), return_index=True, return_inverse=True
        )
        stored = np.sort(earliest)
        arc, sizes = stored.searchsorted(earliest)[key], stops[stored] - starts[stored] + 1
        return cls(
            points[vertex[ranges(starts[stored], sizes)]],
            bounds_from(sizes),
            np.where(first == first[stored][arc], arc, ~arc),
            starts.searchsorted(bounds),
        )


def _junctions(vertex: Ints, bounds: Ints, is_ring: Flags) -> Flags:
    """By vertex: whether paths part, turn back or end there. Every ring gets at least one."""
    ends = ends_of(bounds)
    first, last = ends.T
    before, after = np.roll(vertex, 1), np.roll(vertex, -1)
    before[first], after[last] = vertex[last - 1], vertex[first + 1]
    beside = pair_keys(np.column_stack([before, after]))
    is_junction = np.zeros(len(vertex), np.bool_)
    turns_back = (after == before) | (after == vertex)
    is_junction[vertex[(beside != beside[vertex]) | turns_back]] = True
    is_junction[vertex[ends[~is_ring]]] = True
    uncut = ~np.logical_or.reduceat(is_junction[vertex], first)
    is_junction[np.minimum.reduceat(vertex, first)[uncut]] = True
    return is_junction


def _from_junctions(cuts: Flags, bounds: Ints, is_ring: Flags) -> Ints:
    """An order of the points in which each ring starts and ends at the first of its `cuts`."""
    path, at = groups_of(bounds), cuts.nonzero()[0]
    start = at[at.searchsorted(bounds[:-1])] - bounds[:-1]
    offset, period = bounds[path], sizes_of(bounds) - is_ring.astype(np.int64)
    along: Ints = np.arange(len(path)) - offset + start[path]
    return offset + along % period[path]
