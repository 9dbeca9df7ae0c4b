"""Z and M: each vertex takes those of the place on its own path that it came from."""

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    edges_of,
    groups_of,
    opens_edge,
    ranges,
    running,
)
from nig_gis.curves.draw.polylines import SAME_PLACE
from nig_gis.curves.graph.graph import Graph


class _Measured:
    """All paths end to end on one axis, a unit apart, each as long as its arcs are together."""

    def __init__(self, graph: Graph) -> None:
        subject, borders = graph.subject, graph.borders
        paths, working = subject.paths, subject.ruler.to_working(borders.points)
        arcs = np.add.reduceat(np.abs(edges_of(working, borders.bounds)), borders.bounds[:-1])
        self.use_lengths = arcs[borders.use_arc]
        self.totals = np.add.reduceat(self.use_lengths, borders.use_bounds[:-1])
        self.origins = running(self.totals + 1)
        self.use_starts = running(self.use_lengths, borders.use_bounds)  # from the first arc
        self.path = groups_of(paths.bounds)
        given = running(np.abs(edges_of(subject.working, paths.bounds)), paths.bounds)
        # Closing hairlines changes a path's length a little.
        self.given = given * (self.totals / given[paths.bounds[1:] - 1].clip(1e-300))[self.path]


def breaks_in_ordinates(graph: Graph) -> tuple[Ints, Floats]:
    """The arc, and the distance along it, of each vertex at which Z or M changes its pace."""
    paths, borders = graph.subject.paths, graph.borders
    if paths.ordinates is None:
        return np.empty(0, np.int64), np.empty(0)
    measured, values = _Measured(graph), np.nan_to_num(paths.ordinates)
    at = np.arange(len(values))
    first, last = paths.bounds[:-1], paths.bounds[1:] - 1
    before, after = at - 1, at + 1
    before[first], after[last] = np.maximum(last - 1, first), np.minimum(first + 1, last)
    behind, ahead = (
        (measured.given[b] - measured.given[a]) % measured.totals[measured.path].clip(1e-300)
        for a, b in ((before, at), (at, after))
    )
    share = (behind / (behind + ahead).clip(1e-300))[:, None]
    expected = values[before] + share * (values[after] - values[before])
    steps = np.abs(values - values[before]) + np.abs(values[after] - values)
    upright = (np.minimum(behind, ahead) == 0)[:, None] & (steps > 0)
    chosen = ((np.abs(values - expected) > 1e-6 * steps) | upright).any(axis=1)

    path = measured.path[chosen]
    along = (measured.given[chosen] - graph.path_starts[path]) % measured.totals[path].clip(1e-300)
    starts = measured.use_starts + measured.origins[borders.use_path]
    use = starts.searchsorted(along + measured.origins[path], "right") - 1
    along -= measured.use_starts[use]
    return borders.use_arc[use], np.where(
        borders.use_backward[use], measured.use_lengths[use] - along, along
    )


def drawn_ordinates(
    graph: Graph, values: Floats, arc_bounds: Ints, source: Floats
) -> tuple[Ints, Floats]:
    """How often each vertex of the chained arcs is written, and its Z and M each time.

    `values` are the given ones. Where a path rises on one spot, as a bore does, its vertex there
    is repeated at each height.
    """
    paths, borders, measured = graph.subject.paths, graph.borders, _Measured(graph)
    (index, bounds), sizes = borders.chained(arc_bounds), borders.use_sizes(arc_bounds)
    path = groups_of(bounds)
    origin = measured.use_starts + measured.use_lengths * borders.use_backward
    along = origin.repeat(sizes) + borders.use_sign.repeat(sizes) * source[index]
    along += graph.path_starts[path]
    along -= measured.totals[path] * (along > measured.totals[path] + SAME_PLACE)
    turned = graph.path_starts > 0
    along[bounds[1:][turned] - 1] = along[bounds[:-1][turned]]
    along = along.clip(0, measured.totals[path]) + measured.origins[path]

    given = measured.given + measured.origins[measured.path]
    repeats: Flags = np.zeros(len(given), np.bool_)
    repeats[1:] = (given[1:] == given[:-1]) & (np.nan_to_num(np.diff(values, axis=0)) == 0).all(
        axis=1
    )
    given, values = given[~repeats], values[~repeats]
    # A vertex takes over those that were at its place, unless the vertex before it has.
    low, high = (given.searchsorted(along + reach) for reach in (-2 * SAME_PLACE, 2 * SAME_PLACE))
    upright = (high - low > 1) & (given[low.clip(0, len(given) - 1)] == given[high - 1])
    upright &= paths.dimension[path] == 1
    again = np.append(False, (low[1:] == low[:-1]) & upright[:-1]) & upright
    copies = np.where(upright & ~again, high - low, 1)
    point_like = again & ~opens_edge(bounds) & (measured.totals[path] == 0)
    copies[point_like] = 0
    at = np.interp(along, given, np.arange(len(given)))
    at = np.where(high > low, np.clip(np.rint(at), low, high - 1), at)
    at = np.where(upright & ~again, low, at).repeat(copies) + ranges(np.zeros_like(copies), copies)
    below, above = values[np.floor(at).astype(np.int64)], values[np.ceil(at).astype(np.int64)]
    return copies, below + (above - below) * (at % 1)[:, None]
