"""Telling a traced layer's walls from its curves, and finding the corners between them.

Any staircase falls into straight runs. Those of a curve bow, and turn little for their length,
while walls meet abruptly and often squarely. Runs that meet tend to be of one kind.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nig_gis.core.arrays import Flags, Floats, Ints, Points, groups_of, least_of
from nig_gis.curves.graph.borders import Borders
from nig_gis.curves.input.paths import SMOOTH
from nig_gis.curves.shape.cells import Cells
from nig_gis.curves.shape.runs import Runs, straight_runs, with_stops

# Where a wall runs into a curve; a corner near the vertex; and one that is the vertex itself.
WALL_END, CORNER, EXACT_CORNER = 1, 2, 3

# The log odds of a wall for each unit of a clue, as `python -m benchmarks.corners fit` prints them.
WEIGHTS = {
    "run": -0.91,
    "length": 2.10,
    "great length": -0.70,
    "bow": -1.36,
    "bow into turns": 2.31,
    "turn": 0.22,
    "abrupt": -0.64,
    "gradual": 0.57,
    "square": 0.87,
    "play": -0.37,
    "sharper end": -0.75,
    "squarer end": -0.48,
    "onward": -0.12,
    "shorter": -0.50,
    "gentle": 0.16,
    "long abrupt": 0.90,
    "bow into long": -0.97,
    "junction": 0.06,
    "square junction": 0.08,
    "length to junction": -0.47,
}
PERSUASION = (2.60, 1.82)  # the most that one run tells another: within an arc, and at a junction
_DOUBT = 0.5  # log odds: more keeps more lakes round, and loses more small buildings
_HEARSAY = 4  # runs over which odds are passed on

_CURVE_TURN = 9.0  # radians × bands: the runs of a curve seldom turn by more for their length
_LEAST_TURN = np.radians(35)  # from a wall into a curve: less is rounded, as a tangent


@dataclass(frozen=True)
class Joints:
    """The runs of a layer's borders, and the nodes at which they meet.

    Arrays of shape (runs, 2) are by the start and the end of each run.
    """

    runs: Runs
    point: Ints  # (runs, 2): the nearest one of the borders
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
        point, node = nearest[order[ends]], np.where(outermost, borders.junction[arc], inner)
        return cls(runs, point, node, cells.on_ground(runs.direction, points[point[:, 0]]))

    def total(self, values: Floats | Flags) -> Floats:
        """By end: the sum of these values, by run or by end, over all the ends at its node."""
        by_end = values.ravel() if values.ndim == 2 else values.repeat(2)
        return np.bincount(self.node.ravel(), by_end).astype(np.float64)[self.node]

    @cached_property
    def inner(self) -> Flags:
        """By end: whether just one other run ends there."""
        return np.bincount(self.node.ravel())[self.node] == 2

    @cached_property
    def turns(self) -> tuple[Floats, Floats]:
        """By end: the turn into the longest other run there, leftwards, and the shorter length."""
        lengths, node = self.runs.lengths.repeat(2), self.node.ravel()
        other = longest_other(node, lengths)
        outward = (self.direction[:, None] * np.array([1, -1])).ravel()
        turns = np.angle(-outward[other] / outward).reshape(-1, 2) * np.array([-1, 1])
        shorter = np.minimum(lengths, lengths[other]) * (other != np.arange(len(node)))
        return turns, shorter.reshape(-1, 2)

    def clues(self) -> dict[str, Floats]:
        """By run: all that the odds of its being a wall are judged from."""
        (turns, shorter), inner, runs = self.turns, self.inner, self.runs
        length, bows, turn = np.log(runs.lengths.clip(1)), runs.lines()[1], np.abs(turns)
        abrupt = np.log(np.maximum(turn * shorter / _CURVE_TURN, 0.3)) * inner
        # How much likelier the angle is among right angles, as closely as runs this long show it.
        spread = np.hypot(0.9 / shorter.clip(0.5), 0.03)
        askew = np.where(inner | (turn > np.pi / 4), turn - np.pi / 2, turn) / spread
        square = np.log(0.5 + 0.5 * np.exp(-(askew**2) / 2) / spread.clip(0, 1))
        return {
            "run": np.ones(len(length)),
            "length": length,
            "great length": np.maximum(length - 2.5, 0),
            "bow": np.abs(bows),
            "bow into turns": bows * (np.sign(turns) * inner).sum(axis=1),
            "turn": (turn * inner).sum(axis=1),
            "abrupt": abrupt.clip(0, 1.5).sum(axis=1),
            "gradual": abrupt.clip(None, 0).sum(axis=1),
            "square": (square * inner).sum(axis=1),
            "play": np.log(runs.play * runs.lengths.clip(1) ** 2 + 0.3),
            "sharper end": abrupt.max(axis=1).clip(0, 2),
            "squarer end": (square * inner).max(axis=1),
            "onward": np.abs((turns.clip(-0.5, 0.5) * inner).sum(axis=1)),
            "shorter": (np.log(shorter.clip(1)) * inner).sum(axis=1),
            "gentle": ((turn < 0.3) * inner).sum(axis=1),
            "long abrupt": (abrupt.clip(0, 1.5) * np.log(shorter.clip(1))).sum(axis=1),
            "bow into long": bows * (np.sign(turns) * inner).sum(axis=1) * length,
            "junction": (~inner).sum(axis=1),
            "square junction": (square * ~inner).sum(axis=1),
            "length to junction": length * (~inner).sum(axis=1),
        }

    def odds(self, own: Floats, persuasion: Sequence[float]) -> Floats:
        """The log odds of each run's being a wall: its `own`, and what its neighbours pass on."""
        heard, most = np.zeros(self.node.shape), np.where(self.inner, *persuasion)
        for _ in range(_HEARSAY):
            told = (own[:, None] + heard[:, ::-1]).clip(-most, most)
            heard = (self.total(told) - told).clip(-most, most)
        return own + heard[:, 0] + heard[:, 1]

    def walls(self) -> Flags:
        own = np.sum([WEIGHTS[name] * clue for name, clue in self.clues().items()], axis=0)
        return self.odds(own, PERSUASION) > _DOUBT


def longest_other(node: Ints, lengths: Floats) -> Ints:
    """For each end: the end of the longest other run at its node, or itself if there is none."""
    ends, count = np.arange(len(node)), node.max(initial=0) + 1

    def longest(among: Floats) -> Ints:
        best = among == -least_of(count, node, -among)[node]
        return least_of(count, node[best], ends[best])[node].astype(np.int64)

    first = longest(lengths.round(6))
    return np.where(first == ends, longest(np.where(first == ends, -1, lengths.round(6))), first)


def traced_corners(borders: Borders, cells: Cells) -> Ints:
    """By point of the borders: WALL_END, CORNER, EXACT_CORNER, or else zero."""
    kinds = np.zeros(len(borders.points), np.int8)
    if not (borders.role == SMOOTH).any():
        return kinds
    joints = Joints.of(borders, cells)
    walls, (turns, shorter) = joints.walls(), joints.turns
    abrupt = (np.abs(turns) > _LEAST_TURN) & (np.abs(turns) * shorter > _CURVE_TURN)
    fixed = np.append(borders.fixed, np.zeros(len(walls) + 1, np.bool_))[joints.node]
    sharp = walls[:, None] & ((joints.total(walls) > 1) | abrupt & joints.inner | fixed)
    along_cells = np.abs(joints.runs.lines()[0]).max(axis=1) < 1e-6
    exact = sharp & (joints.total(~(walls & along_cells)) == 0)
    kinds[joints.point[sharp.any(axis=1)]] = WALL_END
    kinds[joints.point[sharp]], kinds[joints.point[exact]] = CORNER, EXACT_CORNER
    return kinds
