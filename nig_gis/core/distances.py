"""Distances as users give them, and the ground length of a layer's unit."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS, Transformer

from nig_gis.core.errors import InputError

_METRES_IN = {
    name: metres
    for names, metres in [
        ("mm", 0.001),
        ("cm", 0.01),
        ("m metre metres meter meters", 1.0),
        ("km kilometre kilometres kilometer kilometers", 1000.0),
        ("ft foot feet", 0.3048),
        ("yd yard yards", 0.9144),
        ("mi mile miles", 1609.344),
    ]
    for name in names.split()
}
_MOST_GROUND_PER_MAP = 4.0
_NUMBER_AND_UNIT = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z]*)\s*")


@dataclass(frozen=True)
class Distance:
    """A length in ground metres, or else in the unit of a layer that is not in degrees."""

    value: float
    on_ground: bool

    def in_layer_units(self, crs: CRS | None, at: NDArray[np.floating]) -> float:
        """The length in a projected layer's own unit, near the point `at`."""
        if not self.on_ground:
            return self.value
        return self.value / math.sqrt(ground_scale(crs, np.reshape(at, (1, 2))).prod())

    def describe(self, crs: CRS | None) -> str:
        """The length and its unit, for a summary line."""
        number = f"{self.value:.0f}" if self.value >= 1e4 else f"{self.value:.4g}"
        return f"{number} {'m' if self.on_ground else unit_name(crs)}"


def parse_distance(given: float | str, name: str, crs: CRS | None) -> Distance:
    """Read the option `name`: a positive number, or a string such as "10m" or "2 km"."""
    found = _NUMBER_AND_UNIT.fullmatch(str(given).lower())
    if not found or (found[2] and found[2] not in _METRES_IN):
        raise InputError(
            f"{name} must be a number such as 2.5, or one with a unit (mm, cm, m, km, ft, yd, mi)"
            f" such as 10m, not {given!r}."
        )
    value, unit = float(found[1]), found[2]
    if not 0 < value < math.inf:
        raise InputError(f"{name} must be a positive distance, not {given}.")
    if unit and crs is None:
        raise InputError(
            f"{name} is {given!r}, but the layer has no CRS to measure that in:"
            " set its CRS, or give a bare number in the layer's own unit."
        )
    if unit and crs is not None and crs.geodetic_crs is None:
        return Distance(value * _METRES_IN[unit] / crs.axis_info[0].unit_conversion_factor, False)
    return Distance(value * _METRES_IN.get(unit, 1.0), bool(unit) or in_degrees(crs))


def in_degrees(crs: CRS | None) -> bool:
    """Whether coordinates are longitude and latitude."""
    return crs is not None and crs.is_geographic


def unit_name(crs: CRS | None) -> str:
    """The unit of a bare number for a layer in this CRS."""
    if crs is None:
        return "units"
    name = "metre" if crs.is_geographic else crs.axis_info[0].unit_name
    return {"metre": "m", "foot": "ft", "US survey foot": "ft"}.get(name, name)


def ground_scale(crs: CRS | None, xy: NDArray[np.floating]) -> NDArray[np.float64]:
    """Ground metres per layer unit along x and along y, as an (n, 2) array, at the points."""
    if crs is None or (geod := crs.get_geod()) is None:
        raise InputError("The layer has no CRS that ties it to the ground: set its CRS.")
    unit = crs.axis_info[0].unit_conversion_factor
    if crs.is_geographic:
        latitude = xy[:, 1] * unit
        squeeze = 1 - geod.es * np.sin(latitude) ** 2
        east = geod.a * np.abs(np.cos(latitude)) / np.sqrt(squeeze)
        return unit * np.column_stack([east, geod.a * (1 - geod.es) / squeeze**1.5])
    step = 1 / unit
    to_degrees = _to_degrees(crs)
    here = to_degrees.transform(xy[:, 0], xy[:, 1])
    ahead = [to_degrees.transform(*(xy + offset).T) for offset in ([step, 0], [0, step])]
    (east, _, across), (north, _, up) = (geod.inv(*here, *there) for there in ahead)
    # Where the axes are not square on the ground, some diagonal is stretched by more than either.
    shear = np.sqrt(1 + np.abs(np.cos(np.radians(north - east))))
    scale = np.column_stack([across, up]) * (shear / step)[:, None]
    if not np.isfinite(here).any():
        raise InputError(f"The layer's coordinates lie outside its CRS, {crs.name}: check the CRS.")
    # At the rim and the poles of a world map the scale is unknown, or has no bound.
    return np.fmin(scale, _MOST_GROUND_PER_MAP * unit)


@lru_cache(maxsize=16)
def _to_degrees(crs: CRS) -> Transformer:
    degrees = CRS.from_dict({"proj": "longlat", **_ellipsoid(crs)})
    return Transformer.from_crs(crs, degrees, always_xy=True)


def _ellipsoid(crs: CRS) -> dict[str, float]:
    geod = crs.get_geod()
    return {"a": geod.a, "b": geod.b} if geod else {}
