"""Drawing the borders of each bundle beside their leader, in order and at their own distances."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    dot,
    edges_of,
    least_of,
    norm,
    ranges,
    rightward,
    sizes_of,
    times,
    unit,
)
from nig_gis.core.kernels import helper, kernel
from nig_gis.core.neighbours import first_equal
from nig_gis.curves.draw.polylines import Polylines
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.graph.bundles import Bundles

_MOST_WIDENING = 2.0  # a bundle widens as its leader shortens, to keep the areas within it
_PUSH_OF_GAP = 0.7


@dataclass(frozen=True)
class Strands:
    """Each strand's leader, and its distance to the right of each of that leader's given edges."""

    leader: Ints
    backward: Flags
    first_run: Ints  # the one by the leader's first vertex
    bounds: Ints  # of each strand's edges
    offsets: Floats  # (edges, 2): near the start of the leader's edge, and near its end
    sources: Floats  # (edges, 2): how far along its own arc the strand is there
    order: Ints  # the strands, leader by leader and from left to right
    leader_bounds: Ints  # in `order`
    node: Ints  # by run: a leader vertex that it lies by
    radius: Floats  # by leader vertex: that of all the runs there
    lengths: Floats  # by leader vertex: that of the edge after it

    @classmethod
    def of(cls, bundles: Bundles, leaders: Borders, given: Points) -> "Strands":
        """`given` are the leaders' points in the working plane."""
        leader = leaders.use_arc[bundles.strand_use]
        backward = leaders.use_backward[bundles.strand_use] ^ bundles.strand_flip
        sizes, counts = sizes_of(leaders.bounds)[leader] - 1, sizes_of(bundles.strand_bounds)
        bounds = bounds_from(sizes)
        entry = (bundles.arc_runs[:-1] - bounds[bundles.strand_bounds[:-1]]).repeat(counts)
        first_run = entry + bounds[:-1] + sizes * backward
        edge = ranges(leaders.bounds[leader], sizes)
        lengths = np.abs(edges_of(given, leaders.bounds))
        # A strand passes from one run's last point to the next one's first.
        flipped, rank = backward.repeat(sizes), edge - leaders.bounds[leader].repeat(sizes)
        run = first_run.repeat(sizes) + np.where(flipped, -rank, rank + 1)
        start = bundles.run_bounds[run] - ~flipped
        stop = start + np.where(flipped, -1, 1) * (lengths[edge] > 0)

        vertex, runs = first_equal(given), bundles.run_bounds
        node = first_equal(np.append(given, bundles.nodes))[len(given) :]
        apart = np.abs(bundles.points - bundles.nodes.repeat(sizes_of(runs)))
        radius = -least_of(len(given), node, -np.maximum.reduceat(apart, runs[:-1]))[vertex]

        heading = (given[edge + 1] - given[edge]) / lengths[edge].clip(1e-300)
        a, b = ((bundles.points[at] - given[edge]) * heading.conjugate() for at in (start, stop))
        # Offsets are read clear of the runs, where all strands are side by side and so in order.
        clear = np.minimum(
            1.2 * np.column_stack([radius[edge], radius[edge + 1]]), lengths[edge, None] / 2
        )
        clear[:, 1] = lengths[edge] - clear[:, 1]
        shares = ((clear - a.real[:, None]) / (b.real - a.real).clip(1e-300)[:, None]).clip(0, 1)
        offsets = -(a.imag[:, None] + shares * (b.imag - a.imag)[:, None])
        offsets[(radius[edge] == 0) & (radius[edge + 1] == 0)] = 0
        area = np.add.reduceat(offsets.sum(axis=1) * lengths[edge], bounds[:-1])
        return cls(
            leader,
            backward,
            first_run,
            bounds,
            offsets,
            np.column_stack([bundles.source[start], bundles.source[stop]]),
            np.lexsort((area, leader)),
            bounds_from(np.bincount(leader, minlength=len(leaders.role))),
            node.astype(np.int64),
            radius,
            lengths,
        )

    def beside(
        self, drawn: Polylines, given_bounds: Ints, narrowing: Floats, least: float
    ) -> Polylines:
        """A polyline for each strand, in its leader's direction, with a vertex by each of `drawn`.

        `narrowing` scales the offsets at each vertex, and strands stay at least `least` apart.
        """
        sizes = sizes_of(drawn.bounds)[self.leader]
        result = drawn.taken(ranges(drawn.bounds[self.leader], sizes), bounds_from(sizes))
        _place(
            self.order,
            self.leader_bounds,
            self.bounds,
            self.offsets,
            self.sources,
            given_bounds,
            self.lengths,
            drawn.bounds,
            drawn.points,
            drawn.source,
            narrowing,
            least,
            result.bounds,
            result.points,
            result.source,
            result.freedom,
        )
        return result


@helper
def _mean(offsets: Floats, first: int, along: Floats, edge: int, low: float, high: float) -> float:
    """The mean offset between two distances along the leader, from the `edge` that holds `low`."""
    total = weight = 0.0
    for at in range(edge, len(along) - 1):
        a, b = max(low, along[at]), min(high, along[at + 1])
        share = min(max((0.5 * (a + b) - along[at]) / (along[at + 1] - along[at]), 0.0), 1.0)
        length = max(b - a, 1e-100)
        total += length * (offsets[first + at, 0] * (1 - share) + offsets[first + at, 1] * share)
        weight += length
        if along[at + 1] >= high:
            break
    return total / weight


@kernel
def _place(
    order: Ints,
    leader_bounds: Ints,
    edge_bounds: Ints,
    offsets: Floats,
    sources: Floats,
    given_bounds: Ints,
    lengths: Floats,
    drawn_bounds: Ints,
    drawn: Points,
    drawn_source: Floats,
    narrowing: Floats,
    least: float,
    bounds: Ints,
    points: Points,
    source: Floats,
    freedom: Floats,
) -> None:
    for leader in range(len(leader_bounds) - 1):
        first, last = drawn_bounds[leader], drawn_bounds[leader + 1] - 1
        along = np.zeros(given_bounds[leader + 1] - given_bounds[leader])
        for at in range(1, len(along)):
            along[at] = along[at - 1] + max(lengths[given_bounds[leader] + at - 1], 1e-100)
        length = 1e-300
        for at in range(first, last):
            length += norm(drawn[at + 1] - drawn[at])
        widening, opening, edge = min(along[-1] / length, _MOST_WIDENING), 0, 0
        for at in range(first + 1, last):
            here = drawn_source[at]
            low, high = (drawn_source[at - 1] + here) / 2, (here + drawn_source[at + 1]) / 2
            while opening < len(along) - 2 and along[opening + 1] <= low:
                opening += 1
            while edge < len(along) - 2 and along[edge + 1] <= here:
                edge += 1
            share = min(max((here - along[edge]) / (along[edge + 1] - along[edge]), 0.0), 1.0)
            before, after = unit(drawn[at] - drawn[at - 1]), unit(drawn[at + 1] - drawn[at])
            mitre = times(rightward(before + after), 1 / max(1 + dot(before, after), 0.5))
            previous, neighbour = -np.inf, -1
            for rank in range(leader_bounds[leader], leader_bounds[leader + 1]):
                strand = order[rank]
                own, vertex = edge_bounds[strand], bounds[strand] + at - first
                offset = _mean(offsets, own, along, opening, low, high) * widening * narrowing[at]
                offset = max(offset, previous + least)
                points[vertex] += times(mitre, offset)
                source[vertex] = (
                    sources[own + edge, 0] * (1 - share) + sources[own + edge, 1] * share
                )
                if neighbour >= 0:
                    room = _PUSH_OF_GAP * (offset - previous - least)
                    freedom[vertex] = min(freedom[vertex], room)
                    freedom[neighbour] = min(freedom[neighbour], room)
                previous, neighbour = offset, vertex
