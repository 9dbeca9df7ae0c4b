"""The straight runs of a traced layer's borders, and how they meet."""

from dataclasses import dataclass, replace

import numpy as np

from nig_gis.core.arrays import OBLIQUE, Flags, Floats, Ints, Points, groups_of, running
from nig_gis.core.caching import cached_property
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.input.paths import SMOOTH
from nig_gis.curves.shape.cells import Cells
from nig_gis.curves.shape.runs import Runs, straight_runs, with_stops

_SHARPEST_PASS = np.radians(55)  # of a border through a junction
_INSET = 5.0  # bands of a wall that go to the curve beyond it, which needs them to bend in


@dataclass(frozen=True)
class Joints:
    """The runs of a layer's borders, and the nodes at which they meet.

    Arrays of shape (runs, 2) are by the start and the end of each run.
    """

    runs: Runs
    point: Ints  # (runs, 2): the nearest one of the borders
    inset: Ints  # (runs, 2): likewise, a little way into the run
    node: Ints  # (runs, 2): a junction, or a later number within an arc
    direction: Points  # on the ground

    @classmethod
    def of(cls, borders: Borders, cells: Cells) -> "Joints":
        points, smooth = cells.ruler.to_working(borders.points), borders.role == SMOOTH
        steps, bounds, nearest = with_stops(
            cells.steps(points, borders.bounds), borders.bounds, cells.band
        )
        order, opens = straight_runs(steps, bounds, smooth, borders.lone_loops, cells.band)
        first = opens.nonzero()[0]
        arc = groups_of(bounds)[first]
        last = np.minimum(np.append(first[1:], len(steps)), bounds[arc + 1] - 1)
        ends = np.column_stack([first, last])
        outermost = ends == np.column_stack([bounds[arc], bounds[arc + 1] - 1])
        inner = len(borders.fixed) + np.arange(len(first))[:, None] + np.arange(2)
        runs = Runs.of(np.append(0, steps[order].cumsum()), first, last, cells.band)
        runs = replace(runs, band=cells.unit)
        point, node = nearest[order[ends]], np.where(outermost, borders.junction[arc], inner)
        along = running(np.abs(steps[order]))
        depth = np.minimum(_INSET * cells.band, np.diff(along[ends]) / 2)
        inset = along.searchsorted(along[ends] + depth * np.array([1, -1]) - 0.2371)
        inset = nearest[order[inset.clip(ends[:, :1], ends[:, 1:])]]
        return cls(runs, point, inset, node, cells.on_ground(runs.direction, points[point[:, 0]]))

    def total(self, values: Floats | Ints | Flags) -> Floats:
        """By end: the sum of these values, by run or by end, over all the ends at its node."""
        by_end = values.ravel() if values.ndim == 2 else values.repeat(2)
        return np.bincount(self.node.ravel(), by_end).astype(np.float64)[self.node]

    @cached_property
    def degree(self) -> Ints:
        """By end: how many runs end at its node."""
        return np.bincount(self.node.ravel())[self.node]

    @cached_property
    def inner(self) -> Flags:
        """By end: whether just one other run ends there."""
        return self.degree == 2

    @cached_property
    def lines(self) -> tuple[Floats, Floats]:
        return self.runs.lines()

    @cached_property
    def partner(self) -> Ints:
        """By end: the one, numbered 2 × run + end, that its border goes on into; or else itself.

        At a junction those are two that choose each other as the straightest way on.
        """
        ends, node = np.arange(self.node.size), self.node.ravel()
        partner = np.where(self.inner.ravel(), self.total(ends.reshape(-1, 2)).ravel() - ends, ends)
        partner, meeting = partner.astype(np.int64), (self.degree.ravel() > 2).nonzero()[0]
        meeting = meeting[node[meeting].argsort(kind="stable")]
        outward, least = self._outward.ravel()[meeting], np.full(len(meeting), _SHARPEST_PASS)
        for step in -3, -2, -1, 1, 2, 3:  # four borders at most meet on a grid
            other = np.roll(meeting, step)
            turn = np.abs(np.angle(-np.roll(outward, step) * outward.conjugate()))
            turn = (turn + 1e-4 * (np.roll(outward, step) * OBLIQUE).real).round(7)
            better = (node[other] == node[meeting]) & (turn < least)
            partner[meeting[better]], least[better] = other[better], turn[better]
        return np.where(partner[partner] == ends, partner, ends).reshape(-1, 2)

    @cached_property
    def passes(self) -> Flags:
        """By end: whether it has a partner."""
        return self.partner != np.arange(self.node.size).reshape(-1, 2)

    @cached_property
    def _outward(self) -> Points:
        return (self.direction / np.abs(self.direction))[:, None] * np.array([1, -1])

    @cached_property
    def turns(self) -> tuple[Floats, Floats]:
        """By end: the turn to the left, and the length of the shorter partner; or else zeros."""
        outward, lengths = self._outward, self.runs.lengths
        turns = np.angle(-outward.ravel()[self.partner] * outward.conjugate()) * np.array([-1, 1])
        shorter = np.minimum(lengths[:, None], lengths[self.partner >> 1])
        return turns * self.passes, shorter * self.passes
