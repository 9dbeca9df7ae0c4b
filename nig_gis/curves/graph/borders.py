"""The layer as a planar graph: each border exists once, as an arc between two junctions."""

from dataclasses import dataclass, replace

import numpy as np

from nig_gis.core.arrays import (
    OBLIQUE,
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    ends_of,
    groups_of,
    least_of,
    oriented,
    ranges,
    sizes_of,
)
from nig_gis.core.caching import cached_property
from nig_gis.curves.graph.noding import Noded
from nig_gis.curves.input.paths import CARRY, LOCK, SMOOTH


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
        return self._alone & (self.role == SMOOTH)

    @cached_property
    def loose_points(self) -> Flags:
        """The arcs that are carried points, and touch nothing. They are no obstacle to a curve."""
        return self._alone & (self.role == CARRY) & (sizes_of(self.bounds) == 2)

    @property
    def dead_ends(self) -> Flags:
        """The arc ends, as (arcs, 2), at which a line or a needle turns back on itself."""
        alone = np.bincount(self.junction.ravel())[self.junction] == 1
        return alone & ~self.fixed[self.junction] & (self.role == SMOOTH)[:, None]

    @property
    def _alone(self) -> Flags:
        first, last = self.junction.T
        alone = np.bincount(self.junction.ravel())[first] == 2
        return alone & (first == last) & ~self.fixed[first]

    def least_by_arc(self, values: Floats) -> Floats:
        """By arc: the least of these values of the paths that run along it."""
        return least_of(len(self.role), self.use_arc, values[self.use_path])

    def arcs_of(self, paths: Flags) -> Flags:
        """The arcs that these paths run along."""
        arcs = np.zeros(len(self.role), np.bool_)
        arcs[self.use_arc[paths[self.use_path]]] = True
        return arcs

    def paths_on(self, arcs: Flags) -> Flags:
        """The paths that run along any of these arcs."""
        return np.logical_or.reduceat(arcs[self.use_arc], self.use_bounds[:-1])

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
        sizes = self.use_sizes(bounds)
        starts = np.where(self.use_backward, bounds[self.use_arc], bounds[self.use_arc + 1] - sizes)
        index, use_bounds = oriented(starts, sizes, self.use_backward)
        return index, use_bounds[self.use_bounds]

    def use_sizes(self, bounds: Ints) -> Ints:
        """The vertices that each use adds to its path: it starts where the one before stopped."""
        sizes = sizes_of(bounds)[self.use_arc] - 1
        sizes[self.use_bounds[:-1]] += 1
        return sizes


def cut_into_arcs(
    noded: Noded, roles: Ints, *, cuts: Flags, ends: Flags, fixed: Flags, sharp: Flags
) -> tuple[Borders, Ints, Ints]:
    """Cut the paths at their junctions.

    Also returns the point that each path now starts at, and that each of the arcs' points is.

    `roles` are by each edge's first point. The flags mark points: `cuts` must be junctions, `ends`
    stay put if nothing else is smoothed there, `fixed` always do, and `sharp` stay corners.
    """
    vertex, edge, bounds = noded.vertex, noded.edge, noded.bounds
    role = np.zeros(len(vertex) + 1, np.int8)
    role[edge[roles == SMOOTH]] = SMOOTH
    role[edge[roles == LOCK]] = LOCK

    edges = noded.distinct_edges
    tips = np.concatenate([vertex[edges], vertex[edges + 1]])
    end_role = np.concatenate([role[edges], role[edges]])
    carried, smooth, locks = (
        np.bincount(tips[end_role == r], minlength=len(vertex)) for r in range(3)
    )
    cut, is_fixed, is_sharp = np.zeros((3, len(vertex)), np.bool_)
    is_sharp[vertex[sharp]] = is_fixed[vertex[fixed]] = True
    cut[vertex[sharp | fixed | cuts]] = True
    is_fixed[vertex[ends]] |= smooth[vertex[ends]] == 1
    is_fixed |= locks > 0
    degree = carried + smooth + locks
    cut |= (degree == 1) | (degree > 2) | (locks == 1) | (smooth == 1)

    first, last = bounds[:-1], bounds[1:] - 1
    closed = (vertex[first] == vertex[last]) & (edge[first] != edge[last - 1])
    cut[vertex[first[~closed]]] = cut[vertex[last[~closed]]] = True
    cut[vertex[1:][edge[1:] == edge[:-1]]] = True  # a line that turns back on itself
    cut[vertex[_loop_starts(noded, ~np.logical_or.reduceat(cut[vertex], first))]] = True

    at = cut[vertex].nonzero()[0]
    start = at[at.searchsorted(first)]
    halves = np.column_stack([last - start, start - first + 1])
    turned = ranges(
        np.column_stack([start, np.where(start == first, last, first)]).ravel(), halves.ravel()
    )
    paths = replace(noded, points=noded.points[turned], vertex=vertex[turned], edge=edge[turned])
    borders, index = _arcs(paths, cut, role, is_fixed, is_sharp)
    return borders, start, turned[index]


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


def _arcs(paths: Noded, cut: Flags, role: Ints, fixed: Flags, sharp: Flags) -> tuple[Borders, Ints]:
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
    ends = paths.vertex[index[ends_of(bounds)]]
    borders = Borders(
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
    return borders, index
