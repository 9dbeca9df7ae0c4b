"""Users' distances as multiples of the tolerance, and the fineness of drawing that they ask for."""

from dataclasses import dataclass, replace

import numpy as np

from nig_gis.core.arrays import Points
from nig_gis.core.distances import Cell, parse_distance
from nig_gis.curves.draw.samples import DEFAULT_FINENESS, Fineness
from nig_gis.curves.input import limits
from nig_gis.curves.input.options import Density
from nig_gis.curves.input.ruler import Ruler

_MOST_SLACK = 25  # half the tolerance
_LEAST_SAG = 1e-5  # tolerances


@dataclass(frozen=True)
class Scale:
    ruler: Ruler
    cell: Cell | None
    place: Points  # a working point at which the map's scale is typical
    length: float  # in tolerances, of all that one process is to draw

    def in_tolerances(self, given: float | str, name: str) -> float:
        distance = parse_distance(given, name, self.ruler.crs, self.cell)
        return self.ruler.in_tolerances(distance, self.place)

    def fineness(self, density: Density) -> Fineness:
        fineness = DEFAULT_FINENESS
        if density.deviation is not None:
            asked = self.in_tolerances(density.deviation, "deviation")
            sag = max(asked * DEFAULT_FINENESS.sag / 0.02, _LEAST_SAG)
            self.check_density("deviation", sag, self.length / np.sqrt(8 * sag), 0.5)
            fine = min(sag, fineness.sag)
            fineness = replace(fineness, sag=fine, slack=min(sag / fine, _MOST_SLACK))
        if density.spacing is not None:
            longest = self.in_tolerances(density.spacing, "spacing")
            self.check_density("spacing", longest, 2 * self.length / longest)
            fineness = replace(fineness, longest=0.98 * longest)
        return fineness

    def check_density(self, name: str, size: float, vertices: float, power: float = 1) -> None:
        distance = size * self.ruler.tolerance.value
        limits.check_density(name, distance, self.ruler.unit_name, vertices, power)
