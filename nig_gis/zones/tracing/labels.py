"""What tracing asks of the model.

A *region* is a feature, by its position, or the outside, which comes after them. A region's labels
carry on past its edge, so that the borders between them cross it and can be cut there exactly.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nig_gis.zones.kernel.field import Field
from nig_gis.zones.kernel.ground import nearest_walls
from nig_gis.zones.kernel.scene import Floats, Indices, Ints
from nig_gis.zones.kernel.sweep import BISECTIONS
from nig_gis.zones.kernel.yards import Yards

_GROWTH = 1 / 8  # Of the spacing, with the distance from the walls.


class Samples(NamedTuple):
    """What is known at each of some places."""

    label: Ints
    spacing: Floats  # How finely a border there is traced.
    clearance: Floats  # At least how far it is from the ground that is wanted.


@dataclass(frozen=True)
class Labeller:
    """Labels the outside by its faces and, if there are `yards`, features by their walls."""

    faces: Field
    yards: Yards | None
    outside: int  # Its number as a region.
    spacing: Floats  # By label, near its wall.
    coarsest: float
    reach: float  # How far from the layer the ground is wanted.

    def at(self, xy: Floats, region: Indices) -> Samples:
        label, distance = np.empty(len(xy), np.int32), np.empty(len(xy))
        clearance, outside = np.zeros(len(xy)), region == self.outside
        found = self.faces.at_points(xy[outside], ranks=1, bands=1)
        label[outside], signed = found.zone[0, 0], found.bands[0, 0]
        distance[outside], clearance[outside] = (
            abs(signed),
            np.maximum(-signed, signed - self.reach),
        )
        if self.yards is not None:
            label[~outside], distance[~outside] = nearest_walls(
                self.yards, xy[~outside], region[~outside]
            )
        spacing = np.maximum(self.spacing[label], _GROWTH * distance)
        return Samples(label, np.minimum(spacing, self.coarsest), clearance)

    def border_between(self, near: Floats, far: Floats, label: Ints, region: Indices) -> Floats:
        """The share of each way from `near` to `far` at which the label stops being `label`."""
        share, way, outside = np.full(len(near), 0.5), far - near, region == self.outside
        share[outside] = self.faces.border_between(near[outside], far[outside], label[outside])
        if self.yards is None:
            return share
        rows = np.flatnonzero(~outside)
        for turn in range(BISECTIONS):
            xy = near[rows] + share[rows, None] * way[rows]
            same = nearest_walls(self.yards, xy, region[rows])[0] == label[rows]
            share[rows] += np.where(same, 0.25, -0.25) / 2**turn
        return share
