"""Where the probability lies, found by splitting squares, in the same time for any layer."""

from dataclasses import dataclass

import numpy as np

from nig_gis.core.arrays import Points
from nig_gis.zones.kernel.scene import Floats
from nig_gis.zones.locate.meanings import Meaning, enclosing, log_chance
from nig_gis.zones.raster.grid import Bounds

# A square that may hold more of the probability than this is split. Less finds a tighter window,
# and takes longer.
_HEAVY = 0.004
_MOST_ROUNDS = 12  # Each finds detail a quarter as wide, and takes one more evaluation.
# Around a window, so that a map shows the probability die away. More coarsens its cells.
_MARGIN = 0.1
_SLACK = 0.5  # Of a square's side. Less is quicker, and can miss a narrow peak.


def _lattice(count: int) -> Points:
    steps = (np.arange(count) + 0.5) / count - 0.5
    return (steps + 1j * steps[:, None]).ravel()


_FIRST, _PARTS = _lattice(32), _lattice(4)


@dataclass(frozen=True)
class Squares:
    """Squares that tile the ground, the likeliest first."""

    centres: Points
    sides: Floats
    mass: Floats

    def window(self, share: float) -> Bounds:
        """Bounds around the fewest squares that hold this share of the probability."""
        count = int(self.mass.cumsum().searchsorted(share)) + 1
        x, y, half = self.centres.real[:count], self.centres.imag[:count], self.sides[:count] / 2
        west = (x - half).min()
        south = (y - half).min()
        east = (x + half).max()
        north = (y + half).max()
        margin = _MARGIN * min(east - west, north - south)
        return west - margin, south - margin, east + margin, north + margin


def search(meanings: list[Meaning], layer: Bounds) -> Squares:
    """Cover all that the meanings reach or, if they reach everywhere, the layer."""
    boxes = [meaning.box for meaning in meanings if meaning.box is not None]
    west, south, east, north = enclosing(boxes) if boxes else layer
    side = max(east - west, north - south)
    new = complex(west + east, south + north) / 2 + side * _FIRST
    new_sides = np.full(len(_FIRST), side / 32)
    centres, sides, logs = new[:0], new_sides[:0], new_sides[:0]
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        logs = np.concatenate([logs, log_chance(meanings, new, _SLACK * new_sides)])
        centres, sides = np.concatenate([centres, new]), np.concatenate([sides, new_sides])
        mass = np.exp(logs - logs.max()) * sides**2
        heavy = mass > _HEAVY * mass.sum()
        if not (heavy.any() and rounds_left):
            break
        new = (centres[heavy, None] + sides[heavy, None] * _PARTS).ravel()
        new_sides = np.repeat(sides[heavy] / 4, len(_PARTS))
        centres, sides, logs = centres[~heavy], sides[~heavy], logs[~heavy]
    order = np.argsort(-logs)
    return Squares(centres[order], sides[order], mass[order] / mass.sum())
