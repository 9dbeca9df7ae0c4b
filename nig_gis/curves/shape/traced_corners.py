"""Telling a traced layer's walls from its curves, and finding the corners between them.

Any staircase falls into straight runs. Those of a curve bow, and turn little for their length,
while walls meet abruptly and often squarely. Runs that meet tend to be of one kind.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from nig_gis.core.arrays import OBLIQUE, Flags, Floats, Ints, Points, ends_of, groups_of, running
from nig_gis.curves.graph.borders import Borders, cut_into_arcs
from nig_gis.curves.graph.noding import Noded
from nig_gis.curves.input.paths import SMOOTH
from nig_gis.curves.input.survey import LONG_RUN
from nig_gis.curves.shape.cells import Cells
from nig_gis.curves.shape.runs import Runs, straight_runs, with_stops

# Where a wall runs into a curve; a corner near the vertex; and one that is the vertex itself.
_WALL_END, _CORNER, _EXACT_CORNER = 1, 2, 3

# The log odds of a wall for each unit of a clue, as `python -m benchmarks.corners fit` prints them.
WEIGHTS = {
    "run": -1.92,
    "length": 1.45,
    "great length": -0.82,
    "lengths around": 1.85,
    "shorter at turns": -0.96,
    "bow": -0.92,
    "bow with turns": 1.18,
    "gradual turns": 0.73,
    "most abrupt turn": 1.67,
    "square turns": 1.20,
    "squarest turn": -0.72,
    "junctions": 1.78,
    "passes": -0.87,
    "bends at passes": -0.22,
    "junctions around": -1.23,
    "length to junctions": -1.03,
}
# The most that a run hears: from its partner, from others if it has none, and if it has one.
PERSUASION = (2.37, 1.83, 1.16)
# In log odds and in bands. More keeps more ponds round, and loses more small buildings.
_SURE_ODDS, _SURE_LENGTH = 3.0, 8.0
_HEARSAY = 4  # runs over which odds are passed on

_CURVE_TURN = 9.0  # radians × bands: the runs of a curve seldom turn by more for their length
_SHARPEST_PASS = np.radians(55)  # of a border through a junction
_INSET = 5.0  # bands of a wall that go to the curve beyond it, which needs them to bend in
_LEAST_TURN = np.radians(35)  # from a wall into a curve: less is rounded, as a tangent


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
        steps, bounds, nearest = with_stops(cells.steps(points, borders.bounds), borders.bounds)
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

    def clues(self) -> dict[str, Floats]:
        """By run: all that the odds of its being a wall are judged from."""
        (turns, shorter), inner, runs = self.turns, self.inner, self.runs
        length, bows, turn = np.log(runs.lengths.clip(1)), self.lines[1], np.abs(turns)
        abrupt = np.log(np.maximum(turn * shorter / _CURVE_TURN, 0.3)) * inner
        # How much likelier the angle is among right angles, as closely as runs this long show it.
        spread = np.hypot(0.9 / shorter.clip(0.5), 0.03)
        askew = np.minimum(((turn - np.pi / 2) / spread) ** 2 / 2, 30)
        square = np.log(0.5 + 0.5 * np.exp(-askew) / spread.clip(0, 1)) * inner
        junctions = _both(~inner)
        return {
            "run": np.ones(len(length)),
            "length": length,
            "great length": np.maximum(length - 2.5, 0),
            "lengths around": self._around(length),
            "shorter at turns": _both(np.log(shorter.clip(1)) * inner),
            "bow": np.abs(bows),
            "bow with turns": bows * _both(np.sign(turns.round(6))),
            "gradual turns": _both(abrupt.clip(None, 0)),
            "most abrupt turn": np.maximum(*abrupt.T).clip(0, 2),
            "square turns": _both(square),
            "squarest turn": np.maximum(*square.T),
            "junctions": junctions,
            "passes": _both(self.passes & ~inner),
            "bends at passes": _both(np.minimum(turn / spread, 4) * ~inner),
            "junctions around": self._around(junctions),
            "length to junctions": length * junctions,
        }

    def _around(self, values: Floats) -> Floats:
        """By run: the mean of the values of those within hearsay."""
        heard, others = np.zeros(self.node.shape), (self.degree - 1).clip(1)
        for _ in range(_HEARSAY):
            told = values[:, None] + heard[:, ::-1]
            heard = (self.total(told) - told) / others
        return _both(heard) / (2 * _HEARSAY)

    def odds(self, own: Floats, persuasion: Sequence[float]) -> Floats:
        """The log odds of each run's being a wall: its `own`, and what its neighbours pass on."""
        heard, (onward, to_stem, from_stem) = np.zeros(self.node.shape), persuasion
        most = np.where(self.passes, from_stem, to_stem)
        for _ in range(_HEARSAY):
            told = (own[:, None] + heard[:, ::-1]).clip(-onward, onward)
            heard = told.ravel()[self.partner] * self.passes
            heard += (self.total(told) - told - heard).clip(-most, most)
        return own + _both(heard)

    def walls(self, shortest: float) -> Flags:
        """The runs that are likely walls, and that such runs link to a sure one nearby.

        A sure one is longer than `shortest` bands.
        """
        own = np.sum([WEIGHTS[name] * clue for name, clue in self.clues().items()], axis=0)
        odds = self.odds(own, PERSUASION)
        walls = (odds > _SURE_ODDS) & (self.runs.lengths > shortest)
        for _ in range(_HEARSAY):
            beside = np.where(self.passes, walls[self.partner >> 1], self.total(walls) > 0)
            walls |= (odds > 0) & (_both(beside) > 0)
        return walls


def _both(by_end: Floats | Flags) -> Floats:
    return np.add(*by_end.T, dtype=np.float64)


def cut_at_corners(
    noded: Noded, roles: Ints, cells: Cells | None, *, cuts: Flags, ends: Flags, surveyed: Flags
) -> tuple[Borders, Ints, Ints]:
    """`cut_into_arcs`, with `surveyed` corners kept in place unless they join traced walls."""
    cut = partial(cut_into_arcs, noded, roles, ends=ends)
    if cells is None:
        return cut(cuts=cuts, fixed=surveyed, sharp=surveyed)
    unmarked = np.zeros_like(surveyed)
    borders, starts, index = cut(cuts=cuts, fixed=unmarked, sharp=unmarked)
    held = index[ends_of(borders.bounds)[borders.fixed[borders.junction]]]
    surveyed = surveyed & ~np.isin(noded.vertex, noded.vertex[held], kind="table")
    found, kinds = _traced_corners(borders, cells), np.zeros(len(surveyed), np.int8)
    if not (found.any() or surveyed.any()):
        return borders, starts, index
    np.maximum.at(kinds, noded.vertex[index[found > 0]], found[found > 0])
    kinds[surveyed & (kinds[noded.vertex] < _CORNER)] = _EXACT_CORNER
    return cut(cuts=cuts | (kinds > 0), fixed=kinds == _EXACT_CORNER, sharp=kinds >= _CORNER)


def _traced_corners(borders: Borders, cells: Cells) -> Ints:
    """By point of the borders: _WALL_END, _CORNER, _EXACT_CORNER, or else zero."""
    kinds = np.zeros(len(borders.points), np.int8)
    if not (borders.role == SMOOTH).any():
        return kinds
    joints = Joints.of(borders, cells)
    walls = joints.walls(max(_SURE_LENGTH, LONG_RUN * cells.tolerance))
    turns, shorter = joints.turns
    abrupt = (np.abs(turns) > _LEAST_TURN) & (np.abs(turns) * shorter > _CURVE_TURN)
    abrupt &= joints.inner
    fixed = np.append(borders.fixed, np.zeros(len(walls) + 1, np.bool_))[joints.node]
    sharp = walls[:, None] & ((joints.total(walls) > 1) | abrupt | fixed)
    along_cells = np.abs(joints.lines[0]).max(axis=1) < 1e-6
    exact = sharp & (joints.total(~(walls & along_cells)) == 0)
    kinds[joints.inset[sharp[:, ::-1] & ~sharp & joints.passes]] = _WALL_END
    kinds[joints.point[sharp]], kinds[joints.point[exact]] = _CORNER, _EXACT_CORNER
    return kinds
