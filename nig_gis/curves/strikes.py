"""The places where earlier attempts at a fit broke a promise."""

from dataclasses import dataclass, field

import numpy as np

from nig_gis.curves.arrays import Floats, Ints, Points
from nig_gis.curves.neighbours import within

STRIKES_TO_LOCK = 3


@dataclass
class Strikes:
    """Each strike nearby halves the scale of smoothing, and at three a place is locked.

    Late strikes reach ever farther, so the last resort is the input itself.
    """

    places: list[Points] = field(default_factory=list)

    def at(self, points: Points, reach: Floats | float = 0.0) -> Ints:
        count = np.zeros(len(points), np.int64)
        for attempt, places in enumerate(self.places):
            radius = reach + np.full(len(points), 1.5 * 2.0 ** max(attempt - 7, 0))
            count += within(points, radius, places)
        return count
