"""The outlines cut into short spans, each of which gives a curve one control point."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import (
    Flags,
    Floats,
    Ints,
    Points,
    bounds_from,
    groups_of,
    sizes_of,
    times,
)
from nig_gis.core.caching import cached_property
from nig_gis.core.kernels import kernel, over_groups
from nig_gis.curves.shape.outlines import Outlines

MEAN, ON_EDGE = -2, -1  # in place of the vertex that an exact span stands for

_QUANTUM, _FEWEST_QUANTA = 2.0**-32, 2**16  # shorter lengths need all their digits


def whole_quanta(lengths: Floats) -> Floats:
    """Lengths whose sums are exact, so that an arc's spans do not depend on the arcs before it."""
    quanta = np.rint(lengths / _QUANTUM)
    return np.where(quanta < _FEWEST_QUANTA, lengths, quanta * _QUANTUM)


@dataclass(frozen=True)
class Spans:
    outlines: Outlines
    along: Floats  # at each outline point: the running length, in tolerances or raster cells
    bounds: Ints  # of each arc's spans
    starts: Floats  # on the scale of `along`
    lengths: Floats
    scale: Floats  # the size of the detail that is smoothed away here
    vertex: Ints

    @classmethod
    def even(
        cls,
        outlines: Outlines,
        along: Floats,
        length: float,
        scale: Floats,
        locked: Flags,
        *,
        whole: bool,
    ) -> "Spans":
        """Spans of about `length`, or of the arc's own `scale` where that is smaller.

        A `locked` arc, which nothing will bend, is one span.
        """
        bounds = outlines.bounds
        starts, lengths = along[bounds[:-1]], along[bounds[1:] - 1] - along[bounds[:-1]]
        arcs = cls(
            outlines,
            along,
            np.arange(len(bounds)),
            starts,
            lengths,
            scale,
            np.full(len(scale), MEAN, np.int32),
        )
        pieces = np.maximum(np.floor(lengths / length + 0.5371), 1)
        if not whole:
            pieces = np.maximum(pieces, np.ceil(lengths / scale - 0.2371))
        else:  # whole fractions of a raster's cell edges
            pieces *= np.ceil(1 / scale - 1e-3)
        return arcs._divided(np.where(locked, 1, pieces).astype(np.int64), scale)

    @property
    def arc(self) -> Ints:
        return groups_of(self.bounds)

    @cached_property
    def means(self) -> tuple[Points, Ints]:
        """Each span's mean point, or its vertex if it is exact, and the edge at its middle."""
        means = np.empty(len(self.starts), np.complex128)
        edge = np.empty(len(self.starts), np.int32)
        outline = (self.outlines.points, self.outlines.bounds, self.along)
        own = (self.bounds, self.starts, self.lengths, self.vertex, means, edge)
        over_groups(_means, self.bounds, *outline, *own)
        return means, edge

    def halved(self, chosen: Flags, *, rescale: bool = True) -> "Spans":
        """Cut the chosen spans in two, and smooth less there if `rescale` is set."""
        finer = np.minimum(self.scale, self.lengths) / 2
        return self._divided(1 + chosen, np.where(chosen & rescale, finer, self.scale))

    def made_exact(self, chosen: Flags) -> "Spans":
        """Replace the chosen spans by one for each outline vertex in them."""
        at = chosen.nonzero()[0]
        arc, inner = self.arc[at], self.outlines.bounds
        low, high = inner[arc] + 1, inner[arc + 1] - 1
        stops = np.where(
            at + 1 == self.bounds[arc + 1], np.inf, self.starts.take(at + 1, mode="clip")
        )
        first = self.along.searchsorted(self.starts[at]).clip(low, high)
        count = self.along.searchsorted(stops).clip(low, high) - first
        pieces, vertex = np.ones(len(chosen), np.int64), self.vertex.copy()
        pieces[at], vertex[at] = np.maximum(count, 1), np.where(count > 0, first, ON_EDGE)
        place = bounds_from(pieces)
        rank = np.arange(place[-1]) - place[:-1].repeat(pieces)
        vertex, starts = vertex.repeat(pieces) + rank.astype(np.int32), self.starts.repeat(pieces)
        stops = (self.starts + self.lengths).repeat(pieces)
        later = rank.nonzero()[0]
        starts[later] = stops[later - 1] = (
            self.along[vertex[later] - 1] + self.along[vertex[later]]
        ) / 2
        return Spans(
            self.outlines,
            self.along,
            place[self.bounds],
            starts,
            stops - starts,
            self.scale.repeat(pieces),
            vertex,
        )

    def _divided(self, pieces: Ints, scale: Floats) -> "Spans":
        place = bounds_from(pieces)
        lengths = whole_quanta(self.lengths / pieces).repeat(pieces)
        starts = self.starts.repeat(pieces) + lengths * (
            np.arange(place[-1]) - place[:-1].repeat(pieces)
        )
        return Spans(
            self.outlines,
            self.along,
            place[self.bounds],
            starts,
            lengths,
            scale.astype(np.float32).repeat(pieces),
            self.vertex.repeat(pieces),
        )

    def sources(self) -> Floats:
        """How far along the input's arc each half slot of a spline on these spans lies."""
        source, inner = self.outlines.source, self.outlines.bounds
        before = np.append(0, source[inner[1:] - 1].cumsum())
        total = source + before[:-1].repeat(sizes_of(inner))
        middles = np.where(
            self.vertex >= 0, self.along[self.vertex.clip(0)], self.starts + self.lengths / 2
        )
        found = (
            np.interp(np.column_stack([self.starts, middles]), self.along, total)
            - before[self.arc, None]
        )
        return np.insert(found, self.bounds[1:], np.diff(before)[:, None], axis=0).ravel()


@kernel
def _means(
    first_arc: int,
    last_arc: int,
    points: Points,
    point_bounds: Ints,
    along: Floats,
    bounds: Ints,
    starts: Floats,
    lengths: Floats,
    vertex: Ints,
    means: Points,
    middle_edge: Ints,
) -> None:
    for arc in range(first_arc, last_arc):
        edge, last_edge = point_bounds[arc], point_bounds[arc + 1] - 2
        for span in range(bounds[arc], bounds[arc + 1]):
            low, high = starts[span], starts[span] + lengths[span]
            origin, total, weight = points[edge], 0j, 0.0
            middle_edge[span] = edge
            while True:
                a, b = max(low, along[edge]), min(high, along[edge + 1])
                if b > a:
                    share = (0.5 * (a + b) - along[edge]) / (along[edge + 1] - along[edge])
                    total += times(
                        points[edge] - origin + times(points[edge + 1] - points[edge], share), b - a
                    )
                    weight += b - a
                if 2 * along[edge] <= low + high:
                    middle_edge[span] = edge
                if edge == last_edge or along[edge + 1] > high:
                    break
                edge += 1
            means[span] = origin + times(total, 1 / weight) if weight else origin
            if vertex[span] >= 0:
                means[span] = points[vertex[span]]
