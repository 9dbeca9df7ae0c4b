"""The `transform` of a quantised topology, which takes whole numbers to coordinates."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from nig_gis.core.arrays import Floats, Ints

_EXACT_DIGITS = 14  # of a double, with one to spare for the arithmetic


@dataclass(frozen=True)
class Transform:
    scale: tuple[float, float]
    translate: tuple[float, float]

    @classmethod
    def of_grid(cls, step: Decimal, xy: Floats) -> "Transform":
        """Multiples of `step`, counted from the lower left corner of these coordinates."""
        x, y = (float(round(low / float(step)) * step) for low in xy.min(axis=0).tolist())
        return cls((float(step), float(step)), (x, y))

    def quantised(self, xy: Floats) -> Ints:
        return np.rint((xy - self.translate) / self.scale).astype(np.int64)

    def applied(self, positions: Ints | Floats) -> Floats:
        """The coordinates, by the very arithmetic that the specification gives every reader."""
        return positions * np.array(self.scale) + self.translate

    def decimals(self, positions: Ints | Floats) -> Floats:
        """The same without the error in their last bit, if they are short decimals."""
        xy, numbers = self.applied(positions), (*self.scale, *self.translate)
        places = max(-int(Decimal(repr(number)).as_tuple().exponent) for number in numbers)
        digits = places + np.log10(np.abs(xy).max(initial=1))
        is_short = digits <= _EXACT_DIGITS and (positions == np.rint(positions)).all()
        return xy.round(places) + 0.0 if is_short else xy
