"""What tracing asks of the model.

A *region* is a feature, by its position, or a tile of the outside; those come after the features.
A region's labels carry on past its edge, so that borders cross it and can be cut there exactly.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nig_gis.zones.kernel.field import Field
from nig_gis.zones.kernel.ground import nearest_walls
from nig_gis.zones.kernel.scene import Floats, Indices, Ints
from nig_gis.zones.kernel.sweep import BISECTIONS
from nig_gis.zones.kernel.yards import Yards

# Of the spacing, with the distance from the walls. More is quicker, and coarser far out.
_GROWTH = 1 / 8


class Spacing(NamedTuple):
    """How finely borders are traced."""

    near: Floats  # By label, at its wall.
    coarsest: float

    def at(self, label: Ints, distance: Floats) -> Floats:
        return np.minimum(np.maximum(self.near[label], _GROWTH * distance), self.coarsest)


class Samples(NamedTuple):
    """What is known at each of some places."""

    label: Ints
    distance: Floats  # From the nearest wall.
    clearance: Floats  # At least how far it is from the ground that is wanted.


@dataclass(frozen=True)
class FaceLabels:
    """The outside's faces, on the calling thread, as far as `reach` from the layer."""

    field: Field
    reach: float

    def at(self, xy: Floats, region: Indices) -> Samples:
        found = self.field.at_points(xy, ranks=1, bands=1, threads=False)
        signed = found.bands[0, 0].astype(float)
        return Samples(found.zone[0, 0], abs(signed), np.maximum(-signed, signed - self.reach))

    def border_between(self, near: Floats, far: Floats, label: Ints, region: Indices) -> Floats:
        """The share of each way from `near` to `far` at which the label stops being `label`."""
        return self.field.border_between(near, far, label)


@dataclass(frozen=True)
class YardLabels:
    """Each feature's own walls, with the same methods."""

    yards: Yards

    def at(self, xy: Floats, region: Indices) -> Samples:
        return Samples(*nearest_walls(self.yards, xy, region), np.zeros(len(xy)))

    def border_between(self, near: Floats, far: Floats, label: Ints, region: Indices) -> Floats:
        share = np.full(len(near), 0.5)
        for turn in range(BISECTIONS):
            found = nearest_walls(self.yards, near + share[:, None] * (far - near), region)[0]
            share += np.where(found == label, 0.25, -0.25) / 2**turn
        return share


Labeller = FaceLabels | YardLabels
