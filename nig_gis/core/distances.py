"""Distances and areas as users give them, and the ground length of a layer's unit."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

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
_SQUARE_METRES_IN = {
    **{f"{name}2": metres**2 for name, metres in _METRES_IN.items()},
    **dict.fromkeys(["ha", "hectare", "hectares"], 1e4),
    **dict.fromkeys(["ac", "acre", "acres"], 4046.8564224),
}
_CELLS = "px"
_MOST_GROUND_PER_MAP = 4.0
_STEP_IN_RADIANS = 1e-6
# Longitudes may run from 0 to 360 and beyond; latitudes may overshoot a pole by rounding.
_LARGEST_DEGREES = np.array([720, 90.001])
# GDAL's names for them, also as a Shapefile's .prj spells them.
_UNDEFINED = re.compile(r"(GCS_)?Undefined.(geographic|Cartesian).SRS", re.IGNORECASE)
_NUMBER_AND_UNIT = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*([a-z]+2?|)\s*")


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


@dataclass(frozen=True)
class Area:
    """An area in square metres on the ground, or else in the layer's coordinates."""

    value: float
    on_ground: bool


@dataclass(frozen=True)
class Cell:
    """A cell of the raster that a layer came from, which is what "px" means."""

    side: float  # the longer one, in the unit of a bare number
    area: Area


def parse_distance(
    given: float | str, name: str, crs: CRS | None, cell: Cell | None = None
) -> Distance:
    """Read the option `name`: a positive number, or a string such as "10m", "2 km" or "2px"."""
    value, unit = _parse(given, name, _METRES_IN, "(mm, cm, m, km, ft, yd, mi) such as 10m")
    if not 0 < value < math.inf:
        raise InputError(f"{name} must be a positive distance, not {given}.")
    if unit == _CELLS:
        return Distance(value * _known_cell(cell, given, name).side, in_degrees(crs))
    if unit and (metres := _local_unit(crs, given, name)):
        return Distance(value * _METRES_IN[unit] / metres, False)
    return Distance(value * _METRES_IN.get(unit, 1.0), bool(unit) or in_degrees(crs))


def parse_area(given: float | str, name: str, crs: CRS | None, cell: Cell | None = None) -> Area:
    """Read the option `name`: a number, or a string such as "500m2", "1 ha" or "9px"."""
    value, unit = _parse(given, name, _SQUARE_METRES_IN, "(m2, ha, km2, ft2, ac, mi2) such as 1ha")
    if not 0 <= value < math.inf:
        raise InputError(f"{name} must be an area of zero or more, not {given}.")
    if unit == _CELLS:
        area = _known_cell(cell, given, name).area
        return Area(value * area.value, area.on_ground)
    if unit and (metres := _local_unit(crs, given, name)):
        return Area(value * _SQUARE_METRES_IN[unit] / metres**2, False)
    return Area(value * _SQUARE_METRES_IN.get(unit, 1.0), bool(unit) or in_degrees(crs))


def _parse(given: object, name: str, units: dict[str, float], examples: str) -> tuple[float, str]:
    found = _NUMBER_AND_UNIT.fullmatch(str(given).lower().replace("²", "2").replace("^2", "2"))
    if not found or found[2] not in ("", _CELLS, *units):
        raise InputError(
            f"{name} must be a number such as 2.5, or one with a unit {examples}, not {given!r}."
        )
    return float(found[1]), found[2]


def _known_cell(cell: Cell | None, given: object, name: str) -> Cell:
    if cell is None:
        raise InputError(
            f"{name} is {given!r}, but no raster cells are known here: give it in another unit."
        )
    return cell


def _local_unit(crs: CRS | None, given: object, name: str) -> float | None:
    """The metres in the unit of a CRS that has no place on a globe; None for one that has."""
    if (crs := known_crs(crs)) is None:
        raise InputError(
            f"{name} is {given!r}, but the layer has no CRS to measure that in:"
            " set its CRS, or give a bare number in the layer's own unit."
        )
    return crs.axis_info[0].unit_conversion_factor if crs.geodetic_crs is None else None


def known_crs(crs: CRS | None) -> CRS | None:
    """None for a CRS that only stands in for a missing one, as a GeoPackage's 0 and -1 do."""
    if crs is None or _UNDEFINED.fullmatch(crs.name):
        return None
    return crs if crs.axis_info and crs.axis_info[0].unit_conversion_factor > 0 else None


def in_degrees(crs: CRS | None) -> bool:
    """Whether coordinates are longitude and latitude, in any angular unit."""
    if crs is None or not (crs.is_geographic or _is_planetocentric(crs)):
        return False
    return known_crs(crs) is not None


def degrees_per_unit(crs: CRS | None) -> float:
    """The degrees in a unit of longitude or latitude, such as 0.9 for grads; else 1."""
    if crs is None or not in_degrees(crs):
        return 1.0
    return round(math.degrees(crs.axis_info[0].unit_conversion_factor), 12)


def past_the_globe(coordinates: NDArray[np.floating], crs: CRS | None) -> bool:
    """Whether any of the (n, 2) points is too large to be a longitude and a latitude."""
    return bool((np.abs(coordinates) * degrees_per_unit(crs) > _LARGEST_DEGREES).any())


def plain_lonlat(crs: CRS) -> CRS:
    """An angular CRS on which a projection can be built: itself, unless it is an unusual one."""
    if crs.is_derived:  # a rotated pole
        return crs.source_crs or crs
    return crs if _is_plain(crs) else _lonlat(crs)


def longitude_first(crs: CRS) -> CRS:
    """The CRS with x as longitude, where pyproj's `always_xy` would leave x as latitude."""
    if not in_degrees(crs) or _is_plain(crs) or crs.axis_info[0].direction != "north":
        return crs
    definition = crs.to_json_dict()
    axes = definition["coordinate_system"]["axis"]
    axes[:2] = axes[1::-1]
    return CRS({key: value for key, value in definition.items() if key != "id"})


def _is_plain(crs: CRS) -> bool:
    return crs.is_geographic and any(axis.direction == "east" for axis in crs.axis_info)


def _is_planetocentric(crs: CRS) -> bool:
    """Whether latitude is the angle at the body's centre, and not that of the plumb line."""
    return crs.type_name == "Geodetic CRS" and "latitude" in str(crs.axis_info).lower()


def unit_name(crs: CRS | None) -> str:
    """The unit of a bare number for a layer in this CRS."""
    if (crs := known_crs(crs)) is None:
        return "units"
    name = "metre" if in_degrees(crs) else crs.axis_info[0].unit_name
    return {"metre": "m", "foot": "ft", "US survey foot": "ft"}.get(name, name)


def ground_scale(crs: CRS | None, xy: NDArray[np.floating]) -> NDArray[np.float64]:
    """Ground metres per layer unit along x and along y, as an (n, 2) array, at the points."""
    scale, angle = _axes_on_ground(crs, xy)
    if crs is None or in_degrees(crs):
        return scale
    # Where the axes are not square on the ground, some diagonal is stretched by more than either.
    scale *= np.sqrt(1 + np.abs(np.cos(angle)))[:, None]
    # At the rim and the poles of a world map the scale is unknown, or has no bound.
    return np.fmin(scale, _MOST_GROUND_PER_MAP * crs.axis_info[0].unit_conversion_factor)


def ground_area_scale(crs: CRS | None, xy: NDArray[np.floating]) -> NDArray[np.float64]:
    """Square metres of ground per square unit of the layer at the points; NaN off the globe."""
    scale, angle = _axes_on_ground(crs, xy)
    return scale.prod(axis=1) * np.abs(np.sin(angle))


def _axes_on_ground(crs: CRS | None, xy: NDArray[np.floating]) -> tuple[NDArray[np.float64], Any]:
    """Ground metres per layer unit along x and along y, and the angle between the two."""
    if (crs := known_crs(crs)) is None or (geod := crs.get_geod()) is None:
        raise InputError("The layer has no CRS that ties it to the ground: set its CRS.")
    unit = crs.axis_info[0].unit_conversion_factor
    if in_degrees(crs):
        return unit * _metres_per_radian(crs, xy), math.pi / 2
    step = 1 / unit
    to_degrees = _to_degrees(crs)
    here = to_degrees.transform(xy[:, 0], xy[:, 1])
    ahead = [to_degrees.transform(*(xy + offset).T) for offset in ([step, 0], [0, step])]
    (east, _, across), (north, _, up) = (geod.inv(*here, *there) for there in ahead)
    if not np.isfinite(here).any():
        raise InputError(f"The layer's coordinates lie outside its CRS, {crs.name}: check the CRS.")
    return np.column_stack([across, up]) / step, np.radians(north - east)


def _metres_per_radian(crs: CRS, lonlat: NDArray[np.floating]) -> NDArray[np.float64]:
    """Along the parallel and along the meridian of an angular CRS."""
    geod: Any = crs.get_geod()
    latitude = lonlat[:, 1] * crs.axis_info[0].unit_conversion_factor
    cos, sin, flat = np.abs(np.cos(latitude)), np.sin(latitude), 1 - geod.es
    if _is_planetocentric(crs):
        radius = geod.b / np.sqrt(1 - geod.es * cos**2)
        slope = geod.es * sin * cos / (1 - geod.es * cos**2)
        return radius[:, None] * np.column_stack([cos, np.hypot(1, slope)])
    if crs.is_derived and geod.es:
        return _measured_per_radian(crs, lonlat)
    squeeze = 1 - geod.es * sin**2
    return geod.a * np.column_stack([cos / np.sqrt(squeeze), flat / squeeze**1.5])


def _measured_per_radian(crs: CRS, lonlat: NDArray[np.floating]) -> NDArray[np.float64]:
    """A rotated pole's parallels cut across the ellipsoid's, so steps are taken on the ground."""
    geod: Any = crs.get_geod()
    step = _STEP_IN_RADIANS / crs.axis_info[0].unit_conversion_factor
    x, y = lonlat.T
    places = (x, y), (x + step, y), (x, y - np.copysign(step, y))
    here, *ahead = (_to_degrees(crs).transform(*place) for place in places)
    return np.column_stack([geod.inv(*here, *there)[2] for there in ahead]) / _STEP_IN_RADIANS


@lru_cache(maxsize=16)
def _to_degrees(crs: CRS) -> Transformer:
    return Transformer.from_crs(crs, _lonlat(crs), always_xy=True)


def _lonlat(crs: CRS) -> CRS:
    """Degrees east and north on the CRS's own ellipsoid."""
    geod: Any = crs.get_geod()
    return CRS.from_dict({"proj": "longlat", "a": geod.a, "b": geod.b})
