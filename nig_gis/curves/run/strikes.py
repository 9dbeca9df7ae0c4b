"""The places where earlier attempts at a fit broke a promise."""

from dataclasses import dataclass, field

import numpy as np

from nig_gis.core.arrays import Floats, Ints, Points
from nig_gis.core.neighbours import within

STRIKES_TO_LOCK = 6


@dataclass
class Strikes:
    """Each strike nearby halves the scale of smoothing, and at six a place is locked.

    Late strikes reach ever farther, so the last resort is the input itself.
    """

    places: list[Points] = field(default_factory=list)

    def at(self, points: Points, radius: float = 1.5, reach: Floats | float = 0.0) -> Ints:
        count = np.zeros(len(points), np.int64)
        for attempt, places in enumerate(self.places):
            radii = reach + np.full(len(points), radius * 2.0 ** max(attempt - 12, 0))
            count += within(points, radii, places)
        return count
