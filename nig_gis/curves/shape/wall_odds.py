"""Telling a traced layer's walls from its curves.

Any staircase falls into straight runs. Those of a curve bow, and turn little for their length,
while walls meet abruptly and often squarely. Runs that meet tend to be of one kind.
"""

from collections.abc import Sequence

import numpy as np

from nig_gis.core.arrays import Flags, Floats
from nig_gis.curves.input.survey import LONG_RUN
from nig_gis.curves.shape.cells import Cells
from nig_gis.curves.shape.joints import Joints

# The log odds of a wall for each unit of a clue, as `python -m benchmarks.corners fit` prints them.
WEIGHTS = {
    "run": -2.11,
    "length": 1.93,
    "great length": -1.33,
    "lengths around": 1.51,
    "shorter at turns": -1.00,
    "bow": -0.91,
    "bow with turns": 1.11,
    "gradual turns": 0.67,
    "most abrupt turn": 1.54,
    "square turns": 1.17,
    "squarest turn": -0.72,
    "junctions": 2.43,
    "passes": -0.82,
    "bends at passes": -0.21,
    "junctions around": -1.70,
    "length to junctions": -1.25,
    "length between junctions": 0.83,
}
# The most that a run hears: from its partner, from others if it has none, and if it has one.
PERSUASION = (2.52, 2.16, 1.4)
# In log odds and in bands. More keeps more ponds round, and loses more small buildings.
_SURE_ODDS, _SURE_LENGTH = 2.5, 8.0
_HEARSAY = 4  # runs over which odds are passed on

CURVE_TURN = 9.0  # radians × bands: the runs of a curve seldom turn by more for their length


def clues_of(joints: Joints) -> dict[str, Floats]:
    """By run: all that the odds of its being a wall are judged from."""
    (turns, shorter), inner, runs = joints.turns, joints.inner, joints.runs
    length, bows, turn = np.log(runs.lengths.clip(1)), joints.lines[1], np.abs(turns)
    abrupt = np.log(np.maximum(turn * shorter / CURVE_TURN, 0.3)) * inner
    # How much likelier the angle is among right angles, as closely as runs this long show it.
    spread = np.hypot(0.9 / shorter.clip(0.5), 0.03)
    askew = np.minimum(((turn - np.pi / 2) / spread) ** 2 / 2, 30)
    square = np.log(0.5 + 0.5 * np.exp(-askew) / spread.clip(0, 1)) * inner
    junctions = _both(~inner)
    return {
        "run": np.ones(len(length)),
        "length": length,
        "great length": np.maximum(length - 2.5, 0),
        "lengths around": _around(joints, length),
        "shorter at turns": _both(np.log(shorter.clip(1)) * inner),
        "bow": np.abs(bows),
        "bow with turns": bows * _both(np.sign(turns.round(6))),
        "gradual turns": _both(abrupt.clip(None, 0)),
        "most abrupt turn": np.maximum(*abrupt.T).clip(0, 2),
        "square turns": _both(square),
        "squarest turn": np.maximum(*square.T),
        "junctions": junctions,
        "passes": _both(joints.passes & ~inner),
        "bends at passes": _both(np.minimum(turn / spread, 4) * ~inner),
        "junctions around": _around(joints, junctions),
        "length to junctions": length * junctions,
        "length between junctions": np.maximum(length - 2, 0) * (junctions == 2),
    }


def _around(joints: Joints, values: Floats) -> Floats:
    """By run: the mean of the values of those within hearsay, mirrored at a dead end."""
    heard, others = np.zeros(joints.node.shape), (joints.degree - 1).clip(1)
    for _ in range(_HEARSAY):
        told = values[:, None] + heard[:, ::-1]
        heard = np.where(joints.degree > 1, (joints.total(told) - told) / others, told)
    return _both(heard) / (2 * _HEARSAY)


def odds_of(joints: Joints, own: Floats, persuasion: Sequence[float]) -> Floats:
    """The log odds of each run's being a wall: its `own`, and what its neighbours pass on."""
    heard, (onward, to_stem, from_stem) = np.zeros(joints.node.shape), persuasion
    most = np.where(joints.passes, from_stem, to_stem)
    for _ in range(_HEARSAY):
        told = (own[:, None] + heard[:, ::-1]).clip(-onward, onward)
        heard = told.ravel()[joints.partner] * joints.passes
        heard += (joints.total(told) - told - heard).clip(-most, most)
    return own + _both(heard)


def walls_among(joints: Joints, cells: Cells) -> Flags:
    """The runs that are likely walls, and that such runs link to a sure one nearby."""
    shortest = max(_SURE_LENGTH, LONG_RUN * cells.tolerance)
    own = np.sum([WEIGHTS[name] * clue for name, clue in clues_of(joints).items()], axis=0)
    odds = odds_of(joints, own, PERSUASION)
    walls = (odds > _SURE_ODDS) & (joints.runs.lengths > shortest)
    for _ in range(_HEARSAY):
        beside = np.where(joints.passes, walls[joints.partner >> 1], joints.total(walls) > 0)
        walls |= (odds > 0) & (_both(beside) > 0)
    return walls


def _both(by_end: Floats | Flags) -> Floats:
    return np.add(*by_end.T, dtype=np.float64)
