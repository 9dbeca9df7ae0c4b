"""The layer as a planar graph: each border exists once, as an arc between two junctions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    groups_of,
    ranges,
    sizes_of,
)
from nig_gis.curves.graph.noding import Noded
from nig_gis.curves.input.paths import LOCK, SMOOTH

# Ties are broken along this direction, which no grid follows, so that rounding never decides.
OBLIQUE = 0.8660254 - 0.4713j


@dataclass(frozen=True)
class Borders:
    """Arcs, the junctions at their ends, and each path as a chain of arcs.

    End 2a is the start of arc a, and end 2a + 1 is where it stops.
    """

    points: Points
    bounds: Ints
    role: Ints
    junction: Ints  # (arcs, 2)
    fixed: Flags  # by junction
    sharp: Flags  # by junction: no curve runs smoothly through it
    use_arc: Ints
    use_backward: Flags
    use_bounds: Ints  # of each path

    @cached_property
    def use_path(self) -> Ints:
        return groups_of(self.use_bounds)

    @cached_property
    def use_sign(self) -> Floats:
        return 1.0 - 2.0 * self.use_backward

    @cached_property
    def homes(self) -> Points:
        """Where each junction lies in the input."""
        homes = np.empty(len(self.fixed), np.complex128)
        homes[self.junction[:, 0]] = self.points[self.bounds[:-1]]
        homes[self.junction[:, 1]] = self.points[self.bounds[1:] - 1]
        return homes

    @cached_property
    def lone_loops(self) -> Flags:
        """The arcs that are whole rings to smooth, and touch nothing."""
        first, last = self.junction.T
        alone = np.bincount(self.junction.ravel())[first] == 2
        return alone & (first == last) & ~self.fixed[first] & (self.role == SMOOTH)

    def rearranged(self, order: Ints, flip: Flags) -> "Borders":
        """Take the arcs in `order`, reversed where `flip` is set."""
        source, bounds = oriented(self.bounds[order], sizes_of(self.bounds)[order], flip)
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order))
        junction = self.junction[order]
        return replace(
            self,
            points=self.points[source],
            bounds=bounds,
            role=self.role[order],
            junction=np.where(flip[:, None], junction[:, ::-1], junction),
            use_arc=rank[self.use_arc],
            use_backward=self.use_backward ^ flip[rank[self.use_arc]],
        )

    def chained(self, bounds: Ints) -> tuple[Ints, Ints]:
        """For polylines along the arcs, the indices of each path's vertices, and their bounds."""
        arc, backward = self.use_arc, self.use_backward
        shared = np.ones(len(arc), np.int64)  # a use starts where the one before it stopped
        shared[self.use_bounds[:-1]] = 0
        starts = bounds[arc] + shared * ~backward
        index, use_bounds = oriented(starts, sizes_of(bounds)[arc] - shared, backward)
        return index, use_bounds[self.use_bounds]


def oriented(starts: Ints, sizes: Ints, backward: Flags) -> tuple[Ints, Ints]:
    """Like `ranges`, with some ranges reversed, and their bounds."""
    bounds = bounds_from(sizes)
    steps = (1 - 2 * backward.astype(np.int64)).repeat(sizes)
    first = np.where(backward, starts + sizes - 1, starts)
    last = np.where(backward, starts, starts + sizes - 1)
    steps[bounds[1:-1]] = first[1:] - last[:-1]
    steps[:1] = first[:1]
    return steps.cumsum(out=steps), bounds


def cut_into_arcs(noded: Noded, roles: Ints, locked: Flags, corners: Flags) -> tuple[Borders, Ints]:
    """Cut the paths at their junctions. Also returns the point at which each path now starts.

    `locked` marks edges, by their first point, that stay put whatever their path's role, and
    `corners` marks points that stay sharp.
    """
    vertex, edge, bounds = noded.vertex, noded.edge, noded.bounds
    role = np.zeros(len(vertex) + 1, np.int8)
    path_role = roles.astype(np.int8).repeat(sizes_of(bounds))
    role[edge[path_role == SMOOTH]] = SMOOTH
    role[edge[locked | (path_role == LOCK)]] = LOCK

    edges = noded.distinct_edges()
    ends = np.concatenate([vertex[edges], vertex[edges + 1]])
    end_role = np.concatenate([role[edges], role[edges]])
    carried, smooth, locks = (
        np.bincount(ends[end_role == r], minlength=len(vertex)) for r in range(3)
    )
    sharp = np.zeros(len(vertex), np.bool_)
    sharp[vertex[corners]] = True
    fixed = sharp | (locks > 0) | (smooth == 1)
    degree = carried + smooth + locks
    cut = (degree == 1) | (degree > 2) | (locks == 1) | sharp

    first, last = bounds[:-1], bounds[1:] - 1
    closed = (vertex[first] == vertex[last]) & (edge[first] != edge[last - 1])
    cut[vertex[first[~closed]]] = cut[vertex[last[~closed]]] = True
    cut[vertex[1:][edge[1:] == edge[:-1]]] = True  # a line that turns back on itself
    cut[vertex[_loop_starts(noded, ~np.logical_or.reduceat(cut[vertex], first))]] = True

    cuts = cut[vertex].nonzero()[0]
    start = cuts[cuts.searchsorted(first)]
    halves = np.column_stack([last - start, start - first + 1])
    turned = ranges(
        np.column_stack([start, np.where(start == first, last, first)]).ravel(), halves.ravel()
    )
    turned_paths = Noded(noded.points[turned], bounds, vertex[turned], edge[turned])
    return _arcs(turned_paths, cut, role, fixed, sharp), start


def _loop_starts(noded: Noded, loops: Flags) -> Ints:
    """A start for each ring that has no junction, in a flat place, whichever way it was drawn."""
    first, sizes = noded.bounds[:-1][loops], sizes_of(noded.bounds)[loops] - 1
    if not len(first):
        return first
    index, starts = ranges(first, sizes), bounds_from(sizes)[:-1]
    before = index - 1
    before[starts] += sizes
    reach = np.abs(noded.points[index + 1] - noded.points[before])
    flattest = reach >= 0.9993 * np.maximum.reduceat(reach, starts).repeat(sizes)
    along = np.where(flattest, (noded.points[index] * OBLIQUE).real, np.inf)
    return index[along == np.minimum.reduceat(along, starts).repeat(sizes)]


def _arcs(paths: Noded, cut: Flags, role: Ints, fixed: Flags, sharp: Flags) -> Borders:
    points, edge = paths.points, paths.edge
    is_cut = cut[paths.vertex]
    cuts = is_cut.nonzero()[0]
    is_cut[paths.bounds[1:] - 1] = False
    opens = is_cut[cuts[:-1]]
    start, stop = cuts[:-1][opens], cuts[1:][opens]
    loop = points[stop] == points[start]
    backward = ((points[stop - loop] - points[start + loop]) * OBLIQUE).real < 0
    backward &= stop - start > loop
    key = np.where(backward, edge[stop - 1], edge[start])

    owner = np.empty(len(points), np.int64)
    owner[key] = np.arange(len(key))
    owner = owner[key]
    # Arcs are ordered by where they lie, so that nothing later depends on the order of the rows.
    own = (owner == np.arange(len(key))).nonzero()[0]
    first = np.where(backward, stop - 1, start)[own]
    near, far = points[first] + points[first + 1], points[start[own]] + points[stop[own]]
    own = own[((near + 0.37 * far) * OBLIQUE).real.argsort()]
    number = np.empty(len(key), np.int64)
    number[own] = np.arange(len(own))
    index, bounds = oriented(start[own], (stop - start + 1)[own], backward[own])
    ends = paths.vertex[index[np.column_stack([bounds[:-1], bounds[1:] - 1])]]
    return Borders(
        points=points[index],
        bounds=bounds,
        role=role[key[own]].astype(np.int64),
        junction=(cut.cumsum() - 1)[ends],
        fixed=fixed[cut],
        sharp=sharp[cut],
        use_arc=number[owner],
        use_backward=backward,
        use_bounds=start.searchsorted(paths.bounds),
    )
